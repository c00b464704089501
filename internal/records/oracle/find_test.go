package oracle_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ontogate/ontogate/sif"
)

// answer interprets a batch of finds, and returns the result of the last.
func (w *world) answer(ops []sif.Op) (result *table) {
	earlier := map[string]*table{}
	for _, op := range ops {
		result = w.find(op, earlier)
		earlier[op.As] = result
	}
	return result
}

func (w *world) input(op sif.Op, earlier map[string]*table) *scope {
	s := &scope{world: w, table: w.tables[op.Entity], computed: op.Compute, earlier: earlier}
	if op.From != nil {
		s.table = earlier[op.From.Ref]
	}
	return s
}

// candidates returns the rows or groups of a find before having, and the scope of their names.
func (w *world) candidates(op sif.Op, earlier map[string]*table) (*scope, []*row) {
	s := w.input(op, earlier)
	rows := s.matching(s.table.rows, op.Filters, op.Either, op.Relations)
	if op.Aggregate == nil {
		return s, rows
	}
	groups := s.on(s.aggregate(rows, *op.Aggregate))
	slices.SortFunc(groups.table.rows, groups.ordering(nil, op.Aggregate.By...))
	groups.computed = filter(op.Compute, func(c sif.Computed) bool { return !slices.Contains(op.Aggregate.By, c.As) })
	return groups, groups.table.rows
}

func (w *world) find(op sif.Op, earlier map[string]*table) *table {
	s, rows := w.candidates(op, earlier)
	having := s.conditions(op.Having)
	s.windowRows = filter(rows, allOf(filter(having, func(c expr) bool { return !c.windowed })...).holds)
	rows = filter(s.windowRows, allOf(having...).holds)
	slices.SortStableFunc(rows, s.ordering(op.Sort))
	rows = rows[min(op.Offset, len(rows)):]
	if op.Limit != nil {
		rows = rows[:min(*op.Limit, len(rows))]
	}
	return s.output(rows, op.Fields, op.Relations)
}

func (s *scope) matching(rows []*row, filters sif.Filters, either []sif.Filters, steps []sif.Step) []*row {
	rows = filter(rows, s.where(filters, either).holds)
	for _, step := range steps {
		if match := matchOf(step); match != sif.Optional {
			rows = filter(rows, func(r *row) bool {
				_, reached := s.reach(r, step)
				return len(reached) > 0 == (match == sif.Some)
			})
		}
	}
	return rows
}

func matchOf(step sif.Step) sif.Match {
	switch {
	case step.Match != "":
		return step.Match
	case step.Filters != nil, step.Either != nil, slices.ContainsFunc(step.Relations, func(nested sif.Step) bool { return matchOf(nested) != sif.Optional }):
		return sif.Some
	}
	return sif.Optional
}

func (s *scope) reach(r *row, step sif.Step) (*scope, []*row) {
	rel := s.table.entity.Relation(step.Rel)
	target := s.on(s.tables[rel.To.Name])
	return target, target.matching(s.related(r, rel), step.Filters, step.Either, step.Relations)
}

// output works out the fields of rows. The value of a step that has fields is a table.
func (s *scope) output(rows []*row, fields []string, steps []sif.Step) *table {
	if fields == nil {
		fields = s.table.columns
	}
	result := &table{key: s.table.key}
	for range rows {
		result.rows = append(result.rows, &row{map[string]value{}})
	}
	for _, name := range fields {
		e := s.name(name)
		if inside := e.inside; inside != nil {
			e = derive(valueType{kind: document}, func(b binding) value {
				if encoded, _ := json.Marshal(inside(b)); string(encoded) != "null" {
					return string(encoded)
				}
				return nil
			})
		}
		result.add(name, e.valueType)
		for i, r := range rows {
			result.rows[i].values[name] = e.of(r)
		}
	}
	for _, step := range filter(steps, func(step sif.Step) bool { return len(step.Fields) > 0 }) {
		result.add(step.Rel, valueType{})
		for i, r := range rows {
			target, reached := s.reach(r, step)
			slices.SortFunc(reached, target.ordering(step.Sort, "id"))
			limit := 20
			if step.Limit != nil {
				limit = *step.Limit
			}
			result.rows[i].values[step.Rel] = target.output(reached[:min(limit, len(reached))], step.Fields, step.Relations)
		}
	}
	return result
}

// A measure gives the value of a group, from the bindings that belong to it.
type measure struct {
	valueType
	hops []hop
	of   func([]binding) value
}

func (s *scope) measure(m sif.Measure) measure {
	s = new(*s)
	s.measuring = true
	where := s.where(m.Filters, m.Either)
	if m.Fn == "" {
		name := m.Field
		if name == "" {
			name = m.As
		}
		declared := s.table.entity.Definition(name)
		if declared.Derived != nil {
			return s.derivedMeasure(*declared.Derived)
		}
		m = *declared.Measure
		where = allOf(where, s.where(m.Filters, m.Either))
	}
	field := constant(integer, whole(1))
	if m.Field != "" {
		field = s.name(m.Field)
	}
	if slices.Contains([]sif.Function{sif.Sum, sif.Avg, sif.Median, sif.Percentile}, m.Fn) {
		field = field.number()
	}
	if field.counted == nil {
		field.counted = []string{""}
	}
	p := big.NewRat(1, 2)
	if m.P != nil {
		p = parseRat(fmt.Sprint(m.P))
	}
	typ := reduced(m.Fn, field.valueType)
	return measure{typ, slices.Concat(field.hops, where.hops), func(members []binding) value {
		values := map[string]value{}
		for _, b := range filter(members, func(b binding) bool { return where.eval(b) == true && field.reached(b) }) {
			identity := ""
			for _, path := range field.counted {
				identity += fmt.Sprintf("%p ", b[path])
			}
			values[identity] = field.eval(b)
		}
		return reduce(m.Fn, field.valueType, typ, p, slices.Collect(maps.Values(values)))
	}}
}

func (s *scope) derivedMeasure(c sif.Computed) measure {
	a := s.measure(sif.Measure{As: c.Of[0].(string)})
	b := s.measure(sif.Measure{As: c.Of[1].(string)})
	combine := func(members []binding) expr {
		return arithmetic(c.Fn, constant(a.valueType, a.of(members)), constant(b.valueType, b.of(members)), c.Places)
	}
	return measure{combine(nil).valueType, slices.Concat(a.hops, b.hops), func(members []binding) value { return combine(members).eval(nil) }}
}

func (s *scope) aggregate(rows []*row, a sif.Aggregate) *table {
	groups := &table{key: a.By}
	var keys []expr
	var hops []hop
	for _, name := range a.By {
		key := s.name(name)
		keys = append(keys, key)
		hops = append(hops, key.hops...)
		groups.add(name, key.valueType)
	}
	known := map[string]*row{}
	groupOf := func(key func(i int) value) *row {
		values := map[string]value{}
		identity := ""
		for i, name := range a.By {
			values[name] = key(i)
			identity += fmt.Sprintf("%t %q ", values[name] == nil, keys[i].spell(values[name]))
		}
		if known[identity] == nil {
			known[identity] = &row{values}
			groups.rows = append(groups.rows, known[identity])
		}
		return known[identity]
	}
	split := func(more []hop) map[*row][]binding {
		members := map[*row][]binding{}
		for _, r := range rows {
			for _, b := range bindings(r, slices.Concat(hops, more)) {
				group := groupOf(func(i int) value { return keys[i].eval(b) })
				members[group] = append(members[group], b)
			}
		}
		return members
	}
	split(nil)
	if len(keys) == 0 {
		groupOf(nil)
	}
	if a.Fill {
		period := slices.IndexFunc(keys, func(key expr) bool { return key.period != "" })
		for _, start := range s.periods(keys[period].valueType, groups.column(a.By[period])) {
			for _, other := range slices.Clone(groups.rows) {
				groupOf(func(i int) value {
					if i == period {
						return start
					}
					return other.values[a.By[i]]
				})
			}
		}
	}
	for _, m := range a.Measures {
		bound := s.measure(m)
		groups.add(m.As, bound.valueType)
		members := split(bound.hops)
		for _, group := range groups.rows {
			group.values[m.As] = bound.of(members[group])
		}
	}
	return groups
}

// periods returns all from the first of some to the last.
func (s *scope) periods(typ valueType, some []value) (all []time.Time) {
	first, found := reduce(sif.Min, typ, typ, nil, some).(time.Time)
	last, _ := reduce(sif.Max, typ, typ, nil, some).(time.Time)
	for t := first; found && !t.After(last); t = s.shift(t, typ.kind, 1, typ.period) {
		all = append(all, t)
	}
	return all
}
