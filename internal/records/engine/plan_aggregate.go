package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// These keep a statement within what every store can parse.
const (
	maxGroups   = 8 // names in by
	maxMeasures = 32
)

// shortMeasure is the name of the one measure of an aggregate in its short form.
const shortMeasure = "value"

// A grouping is a find's aggregate.
type grouping struct {
	given *sif.Aggregate
	// keys are what the rows are grouped by, as the rows have them.
	keys     []term
	measures []*measure
	// columns are the keys and then the measures that the find lists, as the groups have them.
	columns []namedTerm
	// declared holds those of the author's measures that are read.
	declared map[*ontology.Definition]term
}

// A measure reduces the rows of each group.
type measure struct {
	fn    sif.Function
	of    *source.Field // nil to count rows
	where source.Cond
	p     term // of a percentile
	// column is where the groups have its value.
	column *ontology.Property
	path   string
}

func (g *grouping) isMeasure(name string) bool {
	return slices.ContainsFunc(g.given.Measures, func(m sif.Measure) bool { return strings.EqualFold(m.As, name) })
}

// groupTerm returns a column of the groups.
func groupTerm(column *ontology.Property, d display) term {
	return term{Field: source.Field{Property: column}, reach: reach{depth: 1, ofRow: true, size: 1}, display: d}
}

// aggregate plans the keys and measures of a find, and reports whether the groups have all that it names.
func (f *frame) aggregate(given *sif.Aggregate) bool {
	g := f.groups
	before := len(f.errs)
	g.keys = namespace{frame: f, toMany: true}.keys(given.By, "aggregate.by")
	for i, key := range g.keys {
		column := groupTerm(formula.Like(key.Property), key.display)
		column.refers = key.refers
		if _, twice := named(g.columns, given.By[i]); twice || (given.Fn != "" && strings.EqualFold(given.By[i], shortMeasure)) {
			f.fail(sif.Malformed, fmt.Sprintf("aggregate.by[%d]", i), `Each group and measure comes back under a name of its own, which "measures" can choose.`,
				"the name %s would appear twice in a row", nearest.Clip(given.By[i]))
		}
		g.columns = append(g.columns, namedTerm{given.By[i], column})
	}
	switch short := given.Fn != "" || given.Field != "" || given.P != nil; {
	case short && len(given.Measures) > 0:
		f.fail(sif.Malformed, "aggregate.fn", `Move it into "measures", with an "as".`, "an aggregate has either fn or measures")
	case short || len(given.Measures)+len(given.By) == 0:
		f.listMeasure(&sif.Measure{As: shortMeasure, Fn: given.Fn, Field: given.Field, P: given.P}, "aggregate")
	case len(given.Measures) > maxMeasures:
		f.fail(sif.LimitExceeded, "aggregate.measures", "Remove some.", "there are %d measures, and may be %d", len(given.Measures), maxMeasures)
	default:
		for i := range given.Measures {
			m := &given.Measures[i]
			path := fmt.Sprintf("aggregate.measures[%d]", i)
			if f.newName(m.As, at(path, "as"), slices.Concat(nearest.Names(g.columns), nearest.Names(f.computed))) {
				f.listMeasure(m, path)
			}
		}
	}
	if given.Fill && len(f.errs) == before && len(g.periods()) != 1 {
		f.fail(sif.Malformed, "aggregate.fill", `Have exactly one such name in "by", as in "placed:month".`, "fill adds the missing periods of a date")
	}
	return len(f.errs) == before && len(g.keys) == len(given.By)
}

// periods returns the keys that are periods of time.
func (g *grouping) periods() (keys []int) {
	for i, key := range g.keys {
		if key.period != "" || key.kind() == ontology.Date {
			keys = append(keys, i)
		}
	}
	return keys
}

// listMeasure adds a measure to the result. One without fn is the author's, which its field or else its name names.
func (f *frame) listMeasure(given *sif.Measure, path string) {
	ns := namespace{frame: f, grouped: true, windows: true}
	name := cmp.Or(given.Field, given.As)
	var t term
	var ok bool
	switch d, isDefined := named(f.role.Definitions(f.entity), name); {
	case given.Fn != "":
		t, ok = ns.measure(given, clause{}, path)
	case !isDefined || d.OfRow():
		hint := nearest.Hint("", words(sif.MeasureFunctions()))
		if declared := slices.DeleteFunc(slices.Clone(f.role.Definitions(f.entity)), (*ontology.Definition).OfRow); len(declared) > 0 {
			hint += " Without fn, a measure is one of: " + nearest.List(nearest.Names(declared)) + "."
		}
		f.fail(sif.Malformed, at(path, "fn"), hint, "the measure needs a valid fn")
	case len(given.Filters)+len(given.Either) == 0:
		t, ok = ns.definition(d, path)
	case d.Measure == nil:
		f.fail(sif.Malformed, at(path, "filters"), "Move them to the filters of the find.", "%s is made of several measures, and takes no filters", d.Name)
	default:
		ns.declared = true
		t, ok = ns.measure(d.Measure, namespace{frame: f, toMany: true, measuring: true}.selection(given.Filters, given.Either, path), path)
	}
	if ok {
		f.groups.columns = append(f.groups.columns, namedTerm{given.As, t})
	}
}

func (ns namespace) declaredMeasure(d *ontology.Definition, path string) (t term, ok bool) {
	g := ns.groups
	t, ok = g.declared[d]
	if ok {
		return t, true
	}
	t, ok = ns.measure(d.Measure, clause{}, path)
	if ok {
		g.declared[d] = t
	}
	return t, ok
}

// measure plans a measure of the rows that also meet a clause.
func (ns namespace) measure(given *sif.Measure, also clause, path string) (term, bool) {
	rows := namespace{frame: ns.frame, declared: ns.declared, toMany: true, measuring: true}
	before := len(ns.errs)
	m := &measure{fn: given.Fn, path: path, where: source.All(rows.selection(given.Filters, given.Either, path).Cond, also.Cond)}
	if !slices.Contains(sif.MeasureFunctions(), m.fn) {
		ns.fail(sif.Malformed, at(path, "fn"), nearest.Hint(string(m.fn), words(sif.MeasureFunctions())), "the measure needs a valid fn")
		return term{}, false
	}
	ns.percentile(m, given)
	var of term
	if m.fn != sif.Count || (given.Field != "" && given.Field != "*") {
		var ok bool
		of, ok = rows.measured(m, given.Field, at(path, "field"))
		if !ok {
			return term{}, false
		}
		m.of = &of.Field
		m.where = source.All(m.where, reached(of, false))
	}
	if len(ns.errs) > before {
		return term{}, false
	}
	byOrder := (m.fn == sif.Min || m.fn == sif.Max) && of.hasOrder()
	if byOrder {
		m.of = new(ns.memberOrdinal(of).Field)
	}
	m.column = formula.Measure(m.fn, m.of, nil).Property
	if m.fn == sif.Percentile {
		m.column = formula.Like(arithmetic(sif.Multiply, *m.of, m.p.Field).Property)
	}
	m.column.Name = cmp.Or(given.As, shortMeasure)
	ns.groups.measures = append(ns.groups.measures, m)
	t := groupTerm(m.column, reducedDisplay(m.fn, of))
	if byOrder {
		t = member(t, of.Property)
	}
	return t, true
}

// measured resolves what a measure works on. Related rows can be counted, and are distinct by themselves.
func (ns namespace) measured(m *measure, name, path string) (term, bool) {
	if m.fn != sif.Count && m.fn != sif.CountDistinct {
		t, ok := ns.resolve(name, path)
		if ok {
			t = ns.reducible(m.fn, t, path)
		}
		return t, ok
	}
	t, ok := ns.resolveRows(name, path)
	if ok && t.rows != nil {
		m.fn = sif.Count
	} else if ok {
		t = ns.reducible(m.fn, t, path)
	}
	return t, ok
}

// percentile reads a measure's p, and makes a median the percentile that it is.
func (ns namespace) percentile(m *measure, given *sif.Measure) {
	const mostPlaces = 6
	p := given.P
	switch {
	case p != nil && m.fn != sif.Percentile:
		ns.fail(sif.Malformed, at(m.path, "p"), `Remove it, or use "fn": "percentile".`, "%s takes no p", m.fn)
		return
	case m.fn == sif.Median:
		m.fn = sif.Percentile
		p = "0.5"
	case m.fn != sif.Percentile:
		return
	}
	var ok bool
	m.p, ok = parseAs(ontology.Decimal, p)
	v, _ := formula.ValueOf(m.p.Field)
	if !ok || m.p.Property.Scale > mostPlaces || ontology.Compare(v, sif.Decimal("0")) < 0 || ontology.Compare(v, sif.Decimal("1")) > 0 {
		ns.fail(sif.InvalidValue, at(m.path, "p"), `Write "p": 0.9 for the 90th.`, "percentile needs a p from 0 to 1, with at most %d places", mostPlaces)
	}
}
