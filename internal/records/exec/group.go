package exec

import (
	"math"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

var (
	errTooLarge  = sif.Error{Code: sif.Unsupported, Message: "the sum is too large for its type", Hint: "Sum fewer rows."}
	errNotFinite = sif.Error{Code: sif.Unsupported, Message: "a value to be summed is NaN or infinite", Hint: "Leave out its row with a filter."}
)

// accumulatorBytes is about the size of an accumulator.
const accumulatorBytes = 128

// An accumulator reduces values one by one, in constant space unless it counts the distinct ones.
type accumulator struct {
	count    int64
	exact    apd.Decimal
	float    float64
	best     sif.Value
	distinct map[sif.Value]struct{}
}

// add takes a value in, and passes over null. It returns by how many bytes it has grown.
func (a *accumulator) add(fn sif.Function, v sif.Value) (grown int, _ error) {
	if v == nil {
		return 0, nil
	}
	a.count++
	switch f, isFloat := v.(float64); {
	case fn == sif.Count:
	case fn == sif.CountDistinct:
		if a.distinct == nil {
			a.distinct = map[sif.Value]struct{}{}
		}
		before := len(a.distinct)
		a.distinct[identity(v)] = struct{}{}
		return (len(a.distinct) - before) * sizeOf([]sif.Value{v}), nil
	case fn == sif.Min || fn == sif.Max:
		if a.best == nil || (compareValues(v, a.best) < 0) == (fn == sif.Min) {
			a.best = v
		}
	case isFloat:
		a.float += f
	default:
		var term apd.Decimal
		if !formula.Exact(&term, v) {
			return 0, new(errNotFinite)
		}
		_, err := decimal.Context.Add(&a.exact, &a.exact, &term)
		return 0, err
	}
	return 0, nil
}

// value returns the result so far, as a value of its type.
func (a *accumulator) value(fn sif.Function, result *ontology.Property) (sif.Value, error) {
	switch {
	case fn == sif.Count:
		return a.count, nil
	case fn == sif.CountDistinct:
		return int64(len(a.distinct)), nil
	case fn == sif.Min || fn == sif.Max || (fn == sif.Avg && a.count == 0):
		return a.best, nil
	case math.IsInf(a.float, 0):
		return nil, new(errTooLarge)
	case result.Type == ontology.Float && fn == sif.Avg:
		return a.float / float64(a.count), nil
	case result.Type == ontology.Float:
		return a.float, nil
	case fn == sif.Avg:
		return sif.Decimal(decimal.Average(&a.exact, a.count, result.Scale)), nil
	case result.Type == ontology.Decimal:
		return sif.Decimal(decimal.Pad(&a.exact, result.Scale)), nil
	}
	total, err := a.exact.Int64()
	if err != nil {
		return nil, new(errTooLarge)
	}
	return total, nil
}

// Reduce aggregates values to one of the result's type.
func Reduce(fn sif.Function, result *ontology.Property, values []sif.Value) (sif.Value, error) {
	var a accumulator
	for _, v := range values {
		if _, err := a.add(fn, v); err != nil {
			return nil, err
		}
	}
	return a.value(fn, result)
}

// measured returns what a row gives to a measure or a window: its value, true if rows are counted, or null if it does not count.
func (c *compiler) measured(of *source.Field, where source.Cond) expression {
	value := func([]sif.Value) sif.Value { return true }
	if of != nil {
		value = c.cell(*of)
	}
	holds := c.cond(where)
	return func(row []sif.Value) sif.Value {
		if !holds(row) {
			return nil
		}
		return value(row)
	}
}

// group reduces rows to one for each combination of the fields that come before the measures.
func (c *compiler) group(fields []source.Field, in stream) stream {
	type group struct {
		key      []sif.Value
		measures []accumulator
	}
	var fns []sif.Function
	var values []expression
	for _, f := range fields {
		if m, ok := f.Formula.(source.Measure); ok {
			fns = append(fns, m.Fn)
			values = append(values, c.measured(m.Of, m.Where))
		}
	}
	keys := len(fields) - len(fns)
	keyOf := c.cells(fields[:keys])
	return func(emit sink) error {
		var groups []*group
		byKey := map[string]*group{}
		var buffer []byte
		groupOf := func(key []sif.Value) (_ *group, grown int) {
			buffer = appendKey(buffer[:0], key)
			if g := byKey[string(buffer)]; g != nil {
				return g, 0
			}
			g := &group{key, make([]accumulator, len(fns))}
			byKey[string(buffer)] = g
			groups = append(groups, g)
			return g, 2*sizeOf(key) + accumulatorBytes*(1+len(fns))
		}
		if keys == 0 {
			groupOf(nil)
		}
		err := in(func(row []sif.Value) error {
			g, grown := groupOf(keyOf(row))
			for i, fn := range fns {
				more, err := g.measures[i].add(fn, values[i](row))
				if err != nil {
					return err
				}
				grown += more
			}
			return c.Memory.Charge(grown)
		})
		if err != nil {
			return err
		}
		for _, g := range groups {
			row := g.key
			for i, fn := range fns {
				v, err := g.measures[i].value(fn, fields[keys+i].Property)
				if err != nil {
					return err
				}
				row = append(row, v)
			}
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	}
}

// fill adds, for each combination of the other keys, the periods that are missing between the first and the last of all.
func (s *Session) fill(block *source.Select, in stream) stream {
	f := block.Fill
	return func(emit sink) error {
		rows, err := s.collect(in)
		if err != nil {
			return err
		}
		periods := Distinct(rows, f.Period)
		if len(periods) == 0 {
			return streamOf(rows)(emit)
		}
		first := slices.MinFunc(periods, ontology.Compare)
		last := slices.MaxFunc(periods, ontology.Compare)
		present := map[string]bool{}
		for _, row := range rows {
			present[string(appendKey(nil, row[:f.Keys]))] = true
		}
		filled := map[string]bool{}
		for _, row := range slices.Clone(rows) {
			key := slices.Clone(row[:f.Keys])
			key[f.Period] = nil
			series := string(appendKey(nil, key))
			if filled[series] {
				continue
			}
			filled[series] = true
			for at := first; compares(at, sif.Lte, last); at = formula.NextPeriod(at, block.Columns[f.Period].Property, f.Unit, s.Location) {
				key[f.Period] = at
				if !present[string(appendKey(nil, key))] {
					rows = append(rows, slices.Concat(key, f.Empty))
				}
				if len(rows) > s.Held {
					return limit.Exceeded("rowsHeld", "Filter the dates, or group by a longer period.", "filling the periods would give more than %d rows", s.Held)
				}
			}
		}
		return streamOf(rows)(emit)
	}
}
