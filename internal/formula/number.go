package formula

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Databases raise an error where a float overflows or underflows. So a float takes part in arithmetic
// only below MaxFloat, and as zero below its inverse; and it becomes a decimal only below MaxRounded.
const (
	MaxFloat   = 1e150
	MaxRounded = 1e30
)

// A quotient has four more places than its dividend, within these bounds.
const leastQuotientScale, mostQuotientScale = 6, 28

// halfAway rounds halves away from zero, as people and SQL do.
var halfAway = func() *apd.Context {
	c := decimal.Context.WithPrecision(decimal.Context.Precision)
	c.Rounding = apd.RoundHalfUp
	return c
}()

// arithmeticType is a float if an argument is one, and otherwise a decimal: a product of integers need not fit in one.
func arithmeticType(c source.Call) ontology.Property {
	result := ontology.Property{Type: ontology.Decimal}
	for _, arg := range c.Args {
		p := arg.Property
		if p.Type == ontology.Float {
			return ontology.Property{Type: ontology.Float}
		}
		result.MorePlaces = result.MorePlaces || p.MorePlaces
		if c.Fn == sif.Multiply {
			result.Scale += p.Scale
		} else {
			result.Scale = max(result.Scale, p.Scale)
		}
	}
	if c.Fn == sif.Divide {
		return ontology.Property{Type: ontology.Decimal, Scale: min(max(c.Args[0].Property.Scale+4, leastQuotientScale), mostQuotientScale)}
	}
	return result
}

// Exact sets d to an integer or a decimal, and reports whether that is finite.
func Exact(d *apd.Decimal, v sif.Value) bool {
	if i, ok := v.(int64); ok {
		d.SetInt64(i)
		return true
	}
	_, _, err := d.SetString(sif.Format(v))
	return err == nil && d.Form == apd.Finite
}

// Decimal returns a number as a value of a decimal property, rounded half away from zero.
func Decimal(d *apd.Decimal, p *ontology.Property) sif.Value {
	if p.MorePlaces {
		return sif.Decimal(decimal.Pad(d, p.Scale))
	}
	var rounded apd.Decimal
	if _, err := halfAway.Quantize(&rounded, d, int32(-p.Scale)); err != nil {
		return nil
	}
	rounded.Negative = rounded.Negative && !rounded.IsZero()
	return sif.Decimal(rounded.Text('f'))
}

// asFloat returns a number as it takes part in the arithmetic of floats.
func asFloat(v sif.Value) sif.Value {
	f, isFloat := v.(float64)
	if !isFloat {
		f, _ = strconv.ParseFloat(sif.Format(v), 64) // which gives an infinity for what is too large
	}
	switch size := math.Abs(f); {
	case size < 1/MaxFloat:
		return 0.0
	case size < MaxFloat:
		return f
	}
	return nil
}

func arithmetic(in Invocation) sif.Value {
	if in.Result.Type == ontology.Float {
		return floatArithmetic(in)
	}
	var a, b, result apd.Decimal
	if !Exact(&a, in.Values[0]) || !Exact(&b, in.Values[len(in.Values)-1]) {
		return sif.Decimal(decimal.NaN)
	}
	var err error
	switch in.Fn {
	case sif.Plus:
		_, err = decimal.Context.Add(&result, &a, &b)
	case sif.Subtract:
		_, err = decimal.Context.Sub(&result, &a, &b)
	case sif.Multiply:
		_, err = decimal.Context.Mul(&result, &a, &b)
	case sif.Divide: // cut after one more place, so that it is rounded only once
		places := int32(in.Result.Scale + 1)
		a.Exponent += places
		_, err = decimal.Context.QuoInteger(&result, &a, &b)
		result.Exponent -= places
	default:
		result.Abs(&a)
	}
	if err != nil {
		return nil
	}
	return Decimal(&result, in.Result)
}

func floatArithmetic(in Invocation) sif.Value {
	a, hasA := asFloat(in.Values[0]).(float64)
	b, hasB := asFloat(in.Values[len(in.Values)-1]).(float64)
	if !hasA || !hasB || (in.Fn == sif.Divide && b == 0) {
		return nil
	}
	result := math.Abs(a)
	switch in.Fn {
	case sif.Plus:
		result = a + b
	case sif.Subtract:
		result = a - b
	case sif.Multiply:
		result = a * b
	case sif.Divide:
		result = a / b
	}
	if result == 0 {
		return 0.0 // and not -0
	}
	return result
}

func round(in Invocation) sif.Value {
	var d apd.Decimal
	f, isFloat := in.Values[0].(float64)
	switch finite := Exact(&d, in.Values[0]); {
	case in.Args[0].Property.Type == ontology.Float && (!isFloat || math.Abs(f) >= MaxRounded):
		return nil
	case !finite:
		return in.Values[0]
	}
	return Decimal(&d, in.Result)
}
