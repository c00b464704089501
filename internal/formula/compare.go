package formula

import (
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Comparison returns the plainest condition that means the same as one between two fields. A constant
// becomes a value, and a period a range of the date that it is cut from: any store can answer those, by its indexes.
func Comparison(v source.Versus, zone *time.Location) source.Cond {
	value, constant := ValueOf(v.Right)
	call, _ := v.Left.Formula.(source.Call)
	switch {
	case !constant:
		return v
	case value == nil:
		return source.Or{}
	case call.Fn == source.Cut && v.Left.Via == nil:
		return inPeriod(call, v.Op, Constant(v.Left.Property, value), zone)
	}
	return source.Compare{Field: v.Left, Op: v.Op, Value: value, Collated: v.Collated}
}

// inPeriod compares the period of a date with one that is given by its start.
func inPeriod(cut source.Call, op sif.Operator, period source.Field, zone *time.Location) source.Cond {
	date := cut.Args[0]
	// A bound that lies beyond the calendar is nil.
	bound := func(v sif.Value, op sif.Operator, holdsBeyond bool) source.Cond {
		if v != nil && date.Property.Type != period.Property.Type {
			v = instant(clock(v, zone), zone)
		}
		switch {
		case v != nil:
			return source.Compare{Field: date, Op: op, Value: v}
		case holdsBeyond:
			return source.Not{Cond: source.IsNull{Field: date}}
		}
		return source.Or{}
	}
	start, _ := ValueOf(period)
	next := NextPeriod(start, period.Property, cut.Unit, zone)
	switch op {
	case sif.Gte:
		return bound(start, sif.Gte, true)
	case sif.Lt:
		return bound(start, sif.Lt, false)
	case sif.Gt:
		return bound(next, sif.Gte, false)
	case sif.Lte:
		return bound(next, sif.Lt, true)
	}
	return source.All(bound(start, sif.Gte, true), bound(next, sif.Lt, true))
}

// Common returns the type to which the values of two properties can both be converted, if there is one.
func Common(a, b *ontology.Property) (_ ontology.Property, ok bool) {
	either := func(t ontology.Type) bool { return a.Type == t || b.Type == t }
	isText := func(p *ontology.Property) bool { return p.Type.Textual() || p.Type == ontology.UUID }
	common := ontology.Property{Type: a.Type}
	switch {
	case a.Type.Numeric() && b.Type.Numeric() && either(ontology.Float):
		common.Type = ontology.Float
	case a.Type.Numeric() && b.Type.Numeric() && either(ontology.Decimal):
		common = ontology.Property{Type: ontology.Decimal, Scale: max(a.Scale, b.Scale), MorePlaces: a.MorePlaces || b.MorePlaces}
	case a.Type.Temporal() && b.Type.Temporal() && either(ontology.DateTime):
		common.Type = ontology.DateTime
	case isText(a) && isText(b) && (a.Type != b.Type || a.Type.Textual()):
		common.Type = ontology.String
		if a.Values == b.Values {
			common.Values = a.Values
		}
	default:
		return common, a.Type == b.Type && a.Type != ontology.JSON
	}
	return common, true
}

// As returns a field whose values are those of a type that [Common] has given.
func As(f source.Field, to ontology.Property, zone *time.Location) source.Field {
	p := f.Property
	sameType := p.Type == to.Type || (p.Type.Textual() && to.Type.Textual())
	if sameType && (p.Scale == to.Scale || to.MorePlaces) {
		return f
	}
	return Fold(Typed(source.Call{Fn: source.Convert, Args: []source.Field{f}}, to), zone)
}
