package engine

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// call plans a function of one row's values. Add, subtract, multiply and coalesce take any number of them.
func (ns namespace) call(c *sif.Computed, args []term, path string) (term, bool) {
	arity := formula.Arity(c.Fn)
	variadic := c.Fn == sif.Plus || c.Fn == sif.Subtract || c.Fn == sif.Multiply || c.Fn == sif.Coalesce
	if len(args) < arity || (len(args) > arity && !variadic) {
		ns.fail(sif.Malformed, at(path, "of"), "Write "+usage[c.Fn]+".", "%s takes %d in of, not %d", c.Fn, arity, len(args))
		return term{}, false
	}
	if !ns.checkOptions(c, path) || !ns.adapt(c, args, at(path, "of")) {
		return term{}, false
	}
	result := args[0]
	for next := 1; next == 1 || next < len(args); next += max(1, arity-1) {
		operands := append([]term{result}, args[next:next+arity-1]...)
		var mismatch *formula.Mismatch
		result, mismatch = ns.callOf(c, operands)
		if mismatch != nil {
			ns.failMismatch(c.Fn, operands[mismatch.Argument], mismatch.Needs, fmt.Sprintf("%s[%d]", at(path, "of"), mismatch.Argument+(next-1)*min(mismatch.Argument, 1)))
			return result, false
		}
	}
	return result, true
}

var usage = map[sif.Function]string{
	sif.Plus: `"of": [a, b, …]`, sif.Multiply: `"of": [a, b, …]`, sif.Coalesce: `"of": [a, b, …]`, sif.Subtract: `"of": [a, b, …]`, sif.Divide: `"of": [a, b]`,
	sif.Abs: `"of": [a]`, sif.Round: `"of": [a], "places": 2`, sif.Length: `"of": [text]`, sif.Substring: `"of": [text, start, length], where the first character is 1`,
	sif.Elapsed: `"of": [earlier, later], "unit": "day"`, sif.Shift: `"of": [date, -7], "unit": "day"`,
}

func (ns namespace) checkOptions(c *sif.Computed, path string) bool {
	switch {
	case c.Places != nil && (*c.Places < 0 || *c.Places > maxPlaces):
		ns.fail(sif.InvalidValue, at(path, "places"), fmt.Sprintf("Use 0 to %d.", maxPlaces), "a number cannot have %d places", *c.Places)
	case (c.Fn == sif.Elapsed || c.Fn == sif.Shift) && !slices.Contains(sif.Units(), c.Unit):
		ns.fail(sif.Required, at(path, "unit"), nearest.Hint("", words(sif.Units())), "%s needs a unit", c.Fn)
	default:
		return true
	}
	return false
}

// adapt gives operands the types that a function wants of them, where they can have those.
func (ns namespace) adapt(c *sif.Computed, args []term, path string) bool {
	switch c.Fn {
	case sif.Coalesce:
		return ns.unify(args, path)
	case sif.Length:
		args[0] = asText(args[0])
	case sif.Substring:
		args[0] = asText(args[0])
		for i, least := range []int64{1, 0} {
			v, _ := formula.ValueOf(args[1+i].Field)
			if n, ok := v.(int64); !ok || n < least || n > 1<<30 {
				ns.fail(sif.InvalidValue, fmt.Sprintf("%s[%d]", path, 1+i), "Write "+usage[c.Fn]+".", "this must be a whole number from %d", least)
				return false
			}
		}
	case sif.Shift, sif.Elapsed: // hours are counted from a date's first moment, unless it is up to another date
		for i, other := range []term{args[1], args[0]} {
			if args[i].kind() == ontology.Date && other.kind() != ontology.Date && formula.Shorter(c.Unit, sif.Day) {
				args[i] = args[i].with(formula.As(args[i].Field, ontology.Property{Type: ontology.DateTime}, ns.zone()))
			}
		}
	default:
		for i := range args {
			args[i] = ns.asNumber(args[i])
		}
	}
	return true
}

// callOf applies a function to as many operands as it takes.
func (ns namespace) callOf(c *sif.Computed, operands []term) (term, *formula.Mismatch) {
	if c.Fn == sif.Multiply && (operands[0].fraction != nil || operands[1].fraction != nil) {
		return ns.productOfFractions(operands[0], operands[1])
	}
	given := slices.Clone(operands)
	call := source.Call{Fn: c.Fn, Unit: c.Unit}
	t := term{reach: ns.together(0, pointers(operands)...), display: display{whole: c.Fn != sif.Divide}}
	t.size++
	for _, operand := range operands {
		call.Args = append(call.Args, operand.Field)
		t.whole = t.whole && operand.isWhole()
	}
	if mismatch := formula.Check(call); mismatch != nil {
		return t, mismatch
	}
	t.Field = formula.Call(call)
	first := operands[0]
	switch {
	case c.Places != nil && t.kind() == ontology.Decimal:
		t.Property.Scale = *c.Places
	case c.Fn == sif.Coalesce:
		common, _ := formula.Common(first.Property, operands[1].Property)
		t.Field = formula.Typed(call, common)
	}
	t.whole = t.whole || (c.Fn == sif.Round && t.Property.Scale == 0)
	t.whole = t.whole && formula.IsWhole(t.Property)
	// A month that is shifted by months is still one.
	keepsPeriod := c.Fn == sif.Shift && (c.Unit == first.period || (formula.Months[first.period] > 0 && !formula.Shorter(c.Unit, first.period)))
	if keepsPeriod || (c.Fn == sif.Coalesce && first.period == operands[1].period) {
		t.period = first.period
	}
	t.Field = formula.Fold(t.Field, ns.zone())
	if c.Places != nil && t.kind() == ontology.Float {
		return ns.callOf(&sif.Computed{Fn: sif.Round, Places: c.Places}, []term{t})
	}
	if c.Fn == sif.Divide && c.Places == nil && t.kind() == ontology.Decimal {
		t.fraction = given
	}
	return t, nil
}

// productOfFractions multiplies before it divides, so that a quotient's rounding is not multiplied too: a third of 100 is 33.333333, and not 33.333300.
func (ns namespace) productOfFractions(a, b term) (term, *formula.Mismatch) {
	var dividends, divisors []term
	for _, factor := range []term{a, b} {
		if factor.fraction != nil {
			divisors = append(divisors, factor.fraction[1])
			factor = factor.fraction[0]
		}
		factor.fraction = nil
		dividends = append(dividends, factor)
	}
	multiply := &sif.Computed{Fn: sif.Multiply}
	dividend, mismatch := ns.callOf(multiply, dividends)
	if mismatch != nil {
		return dividend, mismatch
	}
	if len(divisors) == 2 {
		divisors[0].fraction = nil
		divisors[1].fraction = nil
		divisors[0], _ = ns.callOf(multiply, divisors) // both are numbers
	}
	return ns.callOf(&sif.Computed{Fn: sif.Divide}, []term{dividend, divisors[0]})
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

func (ns namespace) failMismatch(fn sif.Function, t term, needs, path string) {
	hint := "Write " + usage[fn] + "."
	switch {
	case t.kind().Temporal() && (fn == sif.Plus || fn == sif.Subtract):
		hint = `For the time between two dates use "fn": "elapsed", and to move a date "fn": "shift", each with a unit.`
	case t.kind().Numeric() && fn == sif.Shift:
		hint += " Round a number that has places."
	}
	ns.fail(sif.InvalidValue, path, hint, "%s needs %s here, and the type of %s is %s", fn, needs, nearest.Clip(t.Property.Name), t.typeName())
}
