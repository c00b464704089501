package oracle_test

import (
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/ontogate/ontogate/sif"
)

func (s *scope) compute(c sif.Computed) expr {
	var args []expr
	for _, v := range c.Of {
		args = append(args, s.operand(v))
	}
	if slices.Contains(sif.WindowFunctions(), c.Fn) {
		return s.window(c, args)
	}
	switch c.Fn {
	case sif.Plus, sif.Subtract, sif.Multiply, sif.Divide:
		result := args[0].number()
		for _, arg := range args[1:] {
			result = arithmetic(c.Fn, result, arg.number(), c.Places)
		}
		return result
	case sif.Abs:
		x := args[0].number()
		return strict(common(x.valueType, x.valueType), func(v []value) value { return x.hold(new(big.Rat).Abs(toRat(v[0]))) }, x)
	case sif.Round:
		return round(args[0].number(), *c.Places)
	case sif.Elapsed:
		return strict(integer, func(v []value) value {
			return whole(s.elapsed(v[0].(time.Time), args[0].kind, v[1].(time.Time), args[1].kind, c.Unit))
		}, args...)
	case sif.Shift:
		return strict(valueType{kind: args[0].kind}, func(v []value) value { return s.shift(v[0].(time.Time), args[0].kind, toInt(v[1]), c.Unit) }, args...)
	case sif.Length:
		return strict(integer, func(v []value) value { return whole(len([]rune(v[0].(string)))) }, args...)
	case sif.Substring:
		return strict(valueType{kind: text}, func(v []value) value {
			letters := []rune(v[0].(string))
			letters = letters[min(toInt(v[1])-1, len(letters)):]
			return string(letters[:min(toInt(v[2]), len(letters))])
		}, args...)
	case sif.Coalesce:
		var present []expr
		for _, arg := range args {
			present = append(present, condition(func(b binding) bool { return arg.eval(b) != nil }))
		}
		return s.choose(present, args)
	}
	var conditions []expr
	for _, branch := range c.Cases {
		conditions = append(conditions, s.where(branch.Filters, branch.Either))
		args = append(args, s.given(branch.Value, valueType{kind: text}))
	}
	if c.Else != nil {
		conditions = append(conditions, allOf())
		args = append(args, s.given(c.Else, valueType{kind: text}))
	}
	return s.choose(conditions, args)
}

// choose gives the value beside the first condition that holds.
func (s *scope) choose(conditions, values []expr) expr {
	typ := values[0].valueType
	for _, v := range values {
		typ = common(typ, v.valueType)
	}
	return derive(typ, func(b binding) value {
		i := slices.IndexFunc(conditions, func(c expr) bool { return c.eval(b) == true })
		if i < 0 {
			return nil
		}
		switch v := values[i].eval(b); {
		case v != nil && typ.kind == float:
			return toFloat(v)
		case v != nil && typ.kind == instant:
			return s.first(v.(time.Time), values[i].kind)
		default:
			return v
		}
	}, slices.Concat(conditions, values)...)
}

// hold returns a number as the type holds it.
func (t valueType) hold(r *big.Rat) value {
	if t.kind == float {
		return toFloat(r)
	}
	return r
}

func arithmetic(fn sif.Function, a, b expr, places *int) expr {
	typ := common(a.valueType, b.valueType)
	apply := map[sif.Function]func(z, x, y *big.Rat) *big.Rat{
		sif.Plus: (*big.Rat).Add, sif.Subtract: (*big.Rat).Sub, sif.Multiply: (*big.Rat).Mul, sif.Divide: (*big.Rat).Quo,
	}[fn]
	switch {
	case fn == sif.Multiply && (a.fraction != nil || b.fraction != nil):
		return arithmetic(sif.Divide, arithmetic(fn, a.part(0), b.part(0), nil), arithmetic(fn, a.part(1), b.part(1), nil), nil)
	case fn == sif.Divide && places != nil && typ.kind == float:
		return round(arithmetic(fn, a, b, nil), *places)
	case fn == sif.Multiply:
		typ.scale = a.scale + b.scale
	case fn == sif.Divide && places != nil:
		typ = valueType{kind: exact, scale: *places}
	case fn == sif.Divide:
		typ = valueType{kind: typ.kind, scale: max(6, a.scale+4), rounded: typ.kind == float}
	}
	e := strict(typ, func(v []value) value {
		if fn == sif.Divide && toRat(v[1]).Sign() == 0 {
			return nil
		}
		result := apply(new(big.Rat), toRat(v[0]), toRat(v[1]))
		if fn == sif.Divide && typ.kind == exact {
			result = roundAway(result, typ.scale)
		}
		return typ.hold(result)
	}, a, b)
	if fn == sif.Divide && places == nil && typ.kind == exact {
		e.fraction = []expr{a, b}
	}
	return e
}

// part returns the dividend or the divisor of a quotient. Any other value is itself over one.
func (e expr) part(i int) expr {
	if e.fraction == nil {
		e.fraction = []expr{e, constant(integer, whole(1))}
	}
	part := e.fraction[i]
	part.fraction = nil
	return part
}

func round(x expr, places int) expr {
	return strict(valueType{kind: exact, scale: places}, func(v []value) value {
		if f, isFloat := v[0].(float64); isFloat { // which is rounded as it is written
			return roundAway(parseRat(x.spell(f)), places)
		}
		return roundAway(v[0].(*big.Rat), places)
	}, x)
}

// reduced returns the type of what a measure makes of values.
func reduced(fn sif.Function, of valueType) valueType {
	switch fn {
	case sif.Count, sif.CountDistinct:
		return integer
	case sif.Sum:
		return common(of, of)
	case sif.Avg:
		return valueType{kind: of.kind, scale: of.scale + 4, rounded: of.kind == float}
	case sif.Median, sif.Percentile:
		return valueType{kind: of.kind, anyScale: true, rounded: of.kind == float}
	}
	of.target = nil
	return of
}

func reduce(fn sif.Function, of, result valueType, p *big.Rat, values []value) value {
	values = filter(values, func(v value) bool { return v != nil })
	slices.SortFunc(values, of.compare)
	sum := new(big.Rat)
	for _, v := range values {
		if of.numeric() {
			sum.Add(sum, toRat(v))
		}
	}
	switch n := len(values); {
	case fn == sif.Count:
		return whole(n)
	case fn == sif.CountDistinct:
		return whole(len(slices.CompactFunc(values, func(a, b value) bool { return of.compare(a, b) == 0 })))
	case fn == sif.Sum:
		return of.hold(sum)
	case n == 0:
		return nil
	case fn == sif.Min:
		return values[0]
	case fn == sif.Max:
		return values[n-1]
	case fn == sif.Avg && of.kind == float:
		return toFloat(sum) / float64(n)
	case fn == sif.Avg:
		return roundEven(sum.Quo(sum, whole(n)), result.scale)
	}
	position := new(big.Rat).Mul(p, whole(len(values)-1))
	i := int(math.Floor(toFloat(position)))
	gap := new(big.Rat).Sub(toRat(values[min(i+1, len(values)-1)]), toRat(values[i]))
	gap.Mul(gap, position.Sub(position, whole(i)))
	return of.hold(gap.Add(gap, toRat(values[i])))
}

// ordering compares rows by some names, with nulls last.
func (s *scope) ordering(sorts []sif.Sort, then ...string) func(a, b *row) int {
	sorts = slices.Clone(sorts)
	for _, name := range then {
		sorts = append(sorts, sif.Sort{Field: name})
	}
	var keys []expr
	var descending []bool
	for _, by := range sorts {
		key := s.name(by.Field)
		if key.inside != nil { // numbers come before texts
			keys = append(keys, once(key.number()))
			descending = append(descending, by.Dir == sif.Desc)
		}
		keys = append(keys, once(key))
		descending = append(descending, by.Dir == sif.Desc)
	}
	return func(a, b *row) int {
		for i, key := range keys {
			x := key.of(a)
			y := key.of(b)
			switch {
			case x == nil && y == nil:
			case x == nil:
				return 1
			case y == nil:
				return -1
			case key.compare(x, y) != 0 && descending[i]:
				return key.compare(y, x)
			case key.compare(x, y) != 0:
				return key.compare(x, y)
			}
		}
		return 0
	}
}

// once evaluates an expr without hops once for each row.
func once(e expr) expr {
	known := map[*row]value{}
	eval := e.eval
	e.eval = func(b binding) value {
		if _, ok := known[b[""]]; !ok {
			known[b[""]] = eval(b)
		}
		return known[b[""]]
	}
	return e
}

func (s *scope) window(c sif.Computed, args []expr) expr {
	of := constant(integer, whole(1))
	if len(args) > 0 {
		of = once(args[0])
	}
	if c.Fn == sif.Share {
		return arithmetic(sif.Divide, of, s.window(sif.Computed{Fn: sif.Sum, Per: c.Per}, args), c.Places)
	}
	typ := reduced(c.Fn, of.valueType)
	samePart := s.ordering(nil, c.Per...)
	byRank := s.ordering(c.Sort)
	e := derive(typ, func(b binding) value {
		me := b[""]
		part := filter(s.windowRows, func(r *row) bool { return samePart(r, me) == 0 })
		slices.SortStableFunc(part, byRank)
		var values []value
		for _, r := range part {
			values = append(values, of.of(r))
		}
		i := slices.Index(part, me)
		ahead := filter(part, func(r *row) bool { return byRank(r, me) < 0 })
		switch c.Fn {
		case sif.RowNumber:
			return whole(i + 1)
		case sif.Rank:
			return whole(len(ahead) + 1)
		case sif.DenseRank:
			return whole(len(slices.CompactFunc(ahead, func(a, b *row) bool { return byRank(a, b) == 0 })) + 1)
		case sif.Previous:
			return append([]value{nil}, values...)[i]
		case sif.Running:
			return reduce(sif.Sum, of.valueType, typ, nil, values[:i+1])
		}
		return reduce(c.Fn, of.valueType, typ, nil, values)
	})
	e.windowed = true
	return once(e)
}
