package oracle_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A binding holds a row under "", and under each to-many path one of the rows that it leads to, or nil.
type binding map[string]*row

// An expr is a value of a binding.
type expr struct {
	valueType
	eval func(binding) value
	// hops are the to-many paths that it needs in its binding, each after those that it goes through.
	hops []hop
	// counted names the rows of the binding for which it counts once.
	counted  []string
	windowed bool
	// fraction holds the operands of a quotient without places.
	fraction []expr
	// inside is set for a path into JSON, whose own eval gives text. It gives what is there, as encoding/json reads it.
	inside func(binding) any
}

type hop struct {
	path string
	rows func(binding) []*row
}

// derive returns an expr that reads others.
func derive(typ valueType, eval func(binding) value, inputs ...expr) expr {
	e := expr{valueType: typ, eval: eval}
	for _, in := range inputs {
		e.hops = append(e.hops, in.hops...)
		e.counted = append(e.counted, in.counted...)
		e.windowed = e.windowed || in.windowed
	}
	return e
}

// strict returns an expr that is null if one of its inputs is.
func strict(typ valueType, f func(v []value) value, inputs ...expr) expr {
	return derive(typ, func(b binding) value {
		var values []value
		for _, in := range inputs {
			values = append(values, in.eval(b))
		}
		if slices.Contains(values, nil) {
			return nil
		}
		return f(values)
	}, inputs...)
}

func constant(typ valueType, v value) expr { return derive(typ, func(binding) value { return v }) }

func (e expr) of(r *row) value { return e.eval(binding{"": r}) }

// reached reports whether its to-many paths lead to rows.
func (e expr) reached(b binding) bool {
	return !slices.ContainsFunc(e.hops, func(h hop) bool { return b[h.path] == nil })
}

// bindings returns each combination of a row's related rows.
func bindings(r *row, hops []hop) []binding {
	all := []binding{{"": r}}
	for _, h := range hops {
		if _, bound := all[0][h.path]; bound {
			continue
		}
		var longer []binding
		for _, b := range all {
			rows := h.rows(b)
			if len(rows) == 0 {
				rows = []*row{nil}
			}
			for _, related := range rows {
				b = maps.Clone(b)
				b[h.path] = related
				longer = append(longer, b)
			}
		}
		all = longer
	}
	return all
}

// A scope gives meaning to the names of a find.
type scope struct {
	*world
	table    *table
	computed []sif.Computed
	earlier  map[string]*table
	// measuring says that conditions are a measure's.
	measuring bool
	// windowRows are those that windows look at. They are set before the first is evaluated.
	windowRows []*row
}

func (s *scope) on(t *table) *scope { return &scope{world: s.world, table: t, earlier: s.earlier} }

func (s *scope) name(name string) expr {
	if i := slices.IndexFunc(s.computed, func(c sif.Computed) bool { return c.As == name }); i >= 0 {
		return s.compute(s.computed[i])
	}
	_, isColumn := s.table.types[name]
	switch i := strings.LastIndex(name, ":"); {
	case name == "now":
		return constant(valueType{kind: instant}, s.now)
	case name == "today":
		return constant(valueType{kind: date}, s.cut(s.now, instant, sif.Day))
	case i >= 0 && !isColumn:
		return s.datePart(s.name(name[:i]), sif.Unit(name[i+1:]))
	}
	return s.follow(place{table: s.table, row: func(b binding) *row { return b[""] }}, name)
}

func (s *scope) datePart(e expr, unit sif.Unit) expr {
	if !slices.Contains(sif.Units(), unit) {
		return strict(integer, func(v []value) value { return whole(s.part(v[0].(time.Time), e.kind, unit)) }, e)
	}
	typ := valueType{kind: date, period: unit}
	if unit == sif.Hour {
		typ.kind = instant
	}
	return strict(typ, func(v []value) value { return s.cut(v[0].(time.Time), e.kind, unit) }, e)
}

// A place is where the start of a path has led.
type place struct {
	table   *table
	path    string
	row     func(binding) *row
	hops    []hop
	counted string // the last to-many path
}

func (p place) value(typ valueType, get func(*row) value) expr {
	return expr{valueType: typ, hops: p.hops, counted: []string{p.counted}, eval: func(b binding) value {
		if r := p.row(b); r != nil {
			return get(r)
		}
		return nil
	}}
}

// step goes on from a place to the rows that next gives.
func (p place) step(name string, to *table, many bool, next func(*row) []*row) place {
	rows := func(b binding) []*row {
		if r := p.row(b); r != nil {
			return next(r)
		}
		return nil
	}
	q := place{table: to, path: p.path + "." + name, hops: p.hops, counted: p.counted}
	q.row = func(b binding) *row { return append(rows(b), nil)[0] }
	if many {
		q.hops = append(slices.Clone(p.hops), hop{q.path, rows})
		q.counted = q.path
		q.row = func(b binding) *row { return b[q.path] }
	}
	return q
}

func (s *scope) follow(p place, path string) expr {
	head, rest, _ := strings.Cut(path, ".")
	for _, column := range p.table.columns { // that of a result may have dots
		if after, ok := strings.CutPrefix(path+".", column+"."); ok && len(column) > len(head) {
			head = column
			rest = strings.TrimSuffix(after, ".")
		}
	}
	typ, isColumn := p.table.types[head]
	switch e := p.table.entity; {
	case e != nil && e.Definition(head) != nil:
		derived := s.on(p.table).compute(*e.Definition(head).Derived)
		return p.value(derived.valueType, derived.of)
	case !isColumn:
		rel := e.Relation(head)
		q := p.step(head, s.tables[rel.To.Name], true, func(r *row) []*row { return s.related(r, rel) })
		if rest == "" {
			rest = "id"
		}
		return s.follow(q, rest)
	case e != nil && e.Property(head).Rollup != nil:
		return p.value(typ, func(r *row) value { return s.rollup(r, e.Property(head)) })
	case rest != "" && typ.kind == document:
		return intoJSON(s.follow(p, head), strings.Split(rest, "."))
	case rest != "":
		return s.follow(p.step(head, s.tables[typ.target.entity.Name], false, func(r *row) []*row {
			return filter(s.tables[typ.target.entity.Name].rows, func(to *row) bool {
				return r.values[head] != nil && toInt(r.values[head]) == toInt(to.values["id"])
			})
		}), rest)
	}
	return p.value(typ, func(r *row) value { return r.values[head] })
}

func (s *scope) rollup(r *row, p *ontology.Property) value {
	target := s.on(s.tables[p.Rollup.Relation.To.Name])
	of := target.name("id")
	if p.Rollup.Of != nil {
		of = target.name(p.Rollup.Of.Name)
	}
	var values []value
	for _, related := range filter(s.related(r, p.Rollup.Relation), target.where(p.Rollup.Filters, nil).holds) {
		values = append(values, of.of(related))
	}
	return reduce(p.Rollup.Fn, of.valueType, s.typeOf(p), nil, values)
}

func intoJSON(whole expr, keys []string) expr {
	inside := func(b binding) (found any) {
		stored, _ := whole.eval(b).(string)
		decoder := json.NewDecoder(strings.NewReader(stored))
		decoder.UseNumber()
		_ = decoder.Decode(&found) // no text leaves it nil
		for _, key := range keys {
			object, _ := found.(map[string]any)
			found = object[key]
		}
		return found
	}
	e := derive(valueType{kind: text}, func(b binding) value { return scalarText(inside(b)) }, whole)
	e.inside = inside
	return e
}

func scalarText(found any) value {
	switch found.(type) {
	case string, json.Number, bool:
		return valueType{}.spell(found)
	}
	return nil
}

// number returns a path into JSON as a number, and any other expr as it is.
func (e expr) number() expr {
	if e.inside == nil {
		return e
	}
	return derive(valueType{kind: exact, anyScale: true}, func(b binding) value {
		if n, ok := e.inside(b).(json.Number); ok {
			return parseRat(string(n))
		}
		return nil
	}, e)
}

// operand reads one of a computed value's operands.
func (s *scope) operand(v sif.Value) expr {
	name, isText := v.(string)
	if !isText {
		return s.given(v, valueType{kind: text})
	}
	if t, typ, ok := parseTime(name); ok {
		return constant(typ, t)
	}
	return s.name(name)
}

// given reads a literal, or what stands for one, that meets a value of some type.
func (s *scope) given(v sif.Value, meets valueType) expr {
	switch v := v.(type) {
	case sif.Operand:
		if v.Value != nil {
			return s.given(v.Value, meets)
		}
		if v.From == "" {
			return s.name(v.Field)
		}
		earlier := s.earlier[v.From]
		return constant(earlier.types[v.Field], append(earlier.column(v.Field), nil)[0])
	case json.Number:
		_, places, _ := strings.Cut(string(v), ".")
		return constant(valueType{kind: exact, scale: len(places), whole: places == ""}, parseRat(string(v)))
	case int64:
		return constant(integer, whole(v))
	case sif.Decimal:
		return s.given(json.Number(v), meets)
	case string:
		if meets.temporal() {
			return s.operand(v)
		}
	}
	return constant(valueType{kind: meets.kind, members: meets.members}, v)
}

func (t *table) column(name string) (values []value) {
	for _, r := range t.rows {
		values = append(values, r.values[name])
	}
	return values
}
