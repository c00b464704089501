package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A namespace says what names mean at one place of a find, and what they may stand for there.
type namespace struct {
	*frame
	// grouped makes them the names of the groups, and not of the rows.
	grouped bool
	// declared hides the names that the find defines from a definition of the author's.
	declared bool
	// toMany and windows admit terms that follow a to-many relation, or read a window.
	toMany, windows bool
	// measuring makes a condition on a to-many path hold only where that leads to a row.
	measuring bool
	// semijoins lets a filter on a path be a condition on related rows, which any store can be asked.
	semijoins bool
}

// base returns the depth of the terms that read no window.
func (ns namespace) base() int {
	if ns.grouped {
		return 1
	}
	return 0
}

// A namedTerm is a column of a result.
type namedTerm struct {
	name string
	term
}

func (n namedTerm) String() string { return n.name }

// resolve returns what a name stands for here, or reports why it cannot be used.
func (ns namespace) resolve(name, path string) (term, bool) {
	t, ok := ns.resolveRows(name, path)
	if ok && t.rows != nil {
		ns.fail(sif.UnknownField, path, fmt.Sprintf("Name one of their properties, as in %q, or count them.", name+"."+ns.someProperty(t.rows.To)),
			"%s stands for rows, not for a value", nearest.Clip(name))
		return t, false
	}
	return t, ok
}

func (p *planner) someProperty(e *ontology.Entity) string {
	if all := p.role.Properties(e); len(all) > 0 {
		return all[0].Name
	}
	return "…"
}

// resolveRows is resolve, where a name may also stand for the rows of a to-many relation.
func (ns namespace) resolveRows(name, path string) (term, bool) {
	if name == "" {
		ns.fail(sif.Required, path, nearest.Hint("", ns.names()), "a field must be named")
		return term{}, false
	}
	t, ok := ns.lookup(name, path)
	switch {
	case !ok:
	case t.many != nil && !ns.toMany:
		ns.failToMany(t.many, name, path)
	case t.depth > ns.base() && !ns.windows:
		ns.fail(sif.Malformed, path, `Filter on it with "having". To group or measure it, give this find an "as", and start a second one "from" it.`,
			"%s looks at other rows, so it is known only after the filters and the groups", nearest.Clip(name))
	default:
		return t, true
	}
	return t, false
}

func (ns namespace) failToMany(r *ontology.Relation, name, path string) {
	steps := ns.stepsAlong(ns.entity, strings.Split(name, "."))
	if steps == "" {
		steps = ns.stepsAlong(r.From, []string{r.Name})
	}
	hint := fmt.Sprintf(`To filter by them or return them, use %s. To count or sum them, use a measure of "aggregate".`, steps)
	ns.fail(sif.UnknownField, path, hint, "%s.%s leads to many rows, and only an aggregate's by and measures follow such a path", r.From.Name, r.Name)
}

// stepsAlong spells the relation steps that stand for a filter on a path: one for each relation up to the last to-many. Without such a one it returns "".
func (p *planner) stepsAlong(e *ontology.Entity, parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	r, ok := named(p.role.Relations(e), parts[0])
	if !ok {
		return ""
	}
	inside := p.stepsAlong(r.To, parts[1:])
	if inside == "" && !r.Many {
		return ""
	}
	if inside == "" {
		inside = fmt.Sprintf(`"filters": {%q: …}`, nearest.Clip(cmp.Or(strings.Join(parts[1:], "."), p.someProperty(r.To))))
	}
	return fmt.Sprintf(`"relations": [{"rel": %q, %s}]`, r.Name, inside)
}

// names lists what can be named here, for a hint.
func (ns namespace) names() (names []string) {
	switch {
	case ns.grouped:
		names = nearest.Names(ns.groups.columns)
	case ns.input != nil:
		names = ns.input.names()
	default:
		names = nearest.Names(ns.role.Properties(ns.entity))
	}
	return append(names, ns.definedNames()...)
}

func (ns namespace) definedNames() []string {
	return append(nearest.Names(ns.computed), nearest.Names(ns.role.Definitions(ns.entity))...)
}

// columns returns the terms that have names of their own here, which may hold dots and colons.
func (ns namespace) columns() []namedTerm {
	switch {
	case ns.grouped && ns.declared:
		return ns.groups.columns[:len(ns.groups.keys)]
	case ns.grouped:
		return ns.groups.columns
	case ns.input != nil:
		return ns.input.columns
	}
	return nil
}

func (ns namespace) column(name string) (term, bool) {
	c, ok := named(ns.columns(), name)
	if ok && !ns.grouped {
		return ns.input.export(c.term), true
	}
	return c.term, ok
}

func (ns namespace) lookup(name, path string) (term, bool) {
	if t, ok := ns.column(name); ok {
		return t, true
	}
	if i := strings.LastIndex(name, ":"); i >= 0 {
		return ns.dated(name[:i], name[i+1:], path)
	}
	if c, ok := named(ns.computed, name); ok && !ns.declared {
		return ns.define(c, path)
	}
	if d, ok := named(ns.role.Definitions(ns.entity), name); ok {
		return ns.definition(d, path)
	}
	for i := strings.LastIndex(name, "."); i > 0; i = strings.LastIndex(name[:i], ".") {
		if t, ok := ns.column(name[:i]); ok && (t.refers != nil || t.kind() == ontology.JSON) {
			return ns.beyond(t, strings.Split(name[i+1:], "."), path)
		}
	}
	if t, ok := ns.clock(name); ok && !slices.ContainsFunc(ns.names(), func(other string) bool { return strings.EqualFold(other, name) }) {
		return t, true
	}
	return ns.stored(name, path)
}

// stored looks up what is neither defined by the find nor by the author.
func (ns namespace) stored(name, path string) (term, bool) {
	switch {
	case ns.grouped && ns.isOfRows(name):
		ns.fail(sif.UnknownField, path, fmt.Sprintf(`Add it to "by", or measure it, as in {"as": "highest", "fn": "max", "field": %q}. The groups have: %s.`,
			nearest.Clip(name), nearest.List(nearest.Names(ns.groups.columns))), "%s is a value of a row, and this is about groups", nearest.Clip(name))
	case ns.grouped:
		ns.fail(sif.UnknownField, path, nearest.Hint(name, ns.names()), "the groups have no %s", nearest.Clip(name))
	case ns.groups != nil && ns.groups.isMeasure(name) && !ns.isOfRows(name):
		ns.failMeasure(name, path)
	default:
		return ns.ofRows(name, path)
	}
	return term{}, false
}

// ofRows looks a name up in the entity, or in the result of the earlier find.
func (f *frame) ofRows(name, path string) (term, bool) {
	ns := namespace{frame: f}
	if f.input == nil {
		return ns.follow(f.entity, nil, strings.Split(name, "."), path)
	}
	if t, ok := ns.column(name); ok {
		return t, true
	}
	return f.input.lookup(ns, name, path)
}

func (f *frame) isOfRows(name string) bool {
	return f.quietly(func() bool {
		_, ok := f.ofRows(name, "")
		return ok
	})
}

func (ns namespace) failMeasure(name, path string) {
	ns.fail(sif.UnknownField, path, `Filter on it with "having". To group or measure it, give this find an "as", and start a second one "from" it.`,
		"%s is a value of a group, and this is about rows", nearest.Clip(name))
}

// quietly runs a part of planning for its answer, and drops the errors that it reports.
func (p *planner) quietly(try func() bool) bool {
	before := len(p.errs)
	ok := try()
	p.errs = p.errs[:before]
	return ok
}

// clock returns today's date in the domain's zone, or the time.
func (p *planner) clock(word string) (term, bool) {
	switch strings.ToLower(word) {
	case "today":
		return parseAs(ontology.Date, p.now.Format(time.DateOnly))
	case "now":
		return parseAs(ontology.DateTime, p.now)
	}
	return term{}, false
}

var (
	periods   = []sif.Unit{sif.Hour, sif.Day, sif.Week, sif.Month, sif.Quarter, sif.Year}
	dateParts = []sif.Unit{sif.Weekday, sif.HourOfDay, sif.MonthOfYear}
)

// dated looks up a name that ends in a colon and a suffix.
func (ns namespace) dated(name, suffix, path string) (term, bool) {
	units := slices.Concat(periods, dateParts)
	i := slices.IndexFunc(units, func(u sif.Unit) bool { return strings.EqualFold(string(u), suffix) })
	if strings.Contains(name, ":") && i >= 0 {
		ns.fail(sif.InvalidValue, path, "Keep one.", "%s has two suffixes", nearest.Clip(name+":"+suffix))
		return term{}, false
	}
	t, ok := ns.lookup(name, path)
	if !ok {
		return t, false
	}
	if call, _ := t.Formula.(source.Call); t.inJSON && i < 0 && len(call.Parts) > 0 { // the colon is part of a key
		call.Parts = slices.Clone(call.Parts)
		call.Parts[len(call.Parts)-1] += ":" + suffix
		t.Formula = call
		return t, true
	}
	return ns.dateUnit(t, suffix, path)
}

// dateUnit returns the period or the part of a date that a suffix names.
func (p *planner) dateUnit(t term, suffix, path string) (term, bool) {
	units := slices.Concat(periods, dateParts)
	if t.kind() == ontology.Date {
		units = slices.DeleteFunc(units, func(u sif.Unit) bool { return u == sif.Hour || u == sif.HourOfDay })
	}
	switch i := slices.IndexFunc(units, func(u sif.Unit) bool { return strings.EqualFold(string(u), suffix) }); {
	case !t.kind().Temporal():
		p.fail(sif.InvalidValue, path, "Remove it.", ":%s applies to a date or a datetime, and the type of %s is %s", nearest.Clip(suffix), t.Property.Name, t.typeName())
	case i < 0:
		p.fail(sif.InvalidValue, path, "Use one of: :"+strings.Join(words(units), ", :")+".", "a %s has no :%s", t.kind(), nearest.Clip(suffix))
	case slices.Contains(periods, units[i]):
		return p.cut(t, units[i]), true
	default:
		return p.apply(t, source.Call{Fn: source.Part, Unit: units[i]}), true
	}
	return t, false
}

func words[T ~string](items []T) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return texts
}

// beyond follows the rest of a path from a column that holds JSON, or the key of a row.
func (ns namespace) beyond(column term, parts []string, path string) (term, bool) {
	if column.refers == nil {
		return extract(column, parts, ontology.JSON), true
	}
	targets := ns.table(column.refers.To, sif.Find, path)
	if targets == nil {
		return term{}, false
	}
	if p := column.Property; p.Relation == nil { // the relation, as it starts from the column
		p.Relation = new(*column.refers)
		p.Relation.Local = p
	}
	t, ok := ns.follow(column.refers.To, []source.Hop{{Relation: column.Property.Relation, Where: targets}}, parts, path)
	if ok && t.many != nil {
		ns.fail(sif.UnknownField, path, fmt.Sprintf(`Start from "entity": %q, and keep its rows with {"in": {"from": …}}.`, t.many.From.Name),
			"%s.%s leads to many rows, which cannot be followed from a result", t.many.From.Name, t.many.Name)
		return t, false
	}
	t.depth = column.depth
	return t, ok
}

// follow resolves a path from the rows of e, to which some hops have led.
func (ns namespace) follow(e *ontology.Entity, via []source.Hop, parts []string, path string) (term, bool) {
	var many *ontology.Relation
	finish := func(t term, ok bool) (term, bool) {
		if via != nil {
			t.Via = via
			t.ofRow = true
			t.many = many
			t.fraction = nil
		}
		return t, ok
	}
	for relations := len(via); ; relations++ {
		name := parts[0]
		parts = parts[1:]
		prop, isProperty := named(ns.role.Properties(e), name)
		d, isDefined := named(ns.role.Definitions(e), name)
		r, isRelation := named(ns.role.Relations(e), name)
		switch last := len(parts) == 0; {
		case isProperty && last:
			return finish(fieldTerm(ns.read(e, prop)), true)
		case isProperty && prop.Type == ontology.JSON:
			t, _ := finish(fieldTerm(ns.read(e, prop)), true)
			return extract(t, parts, ontology.JSON), true
		case isDefined && last:
			return finish(ns.rows(e).derivedOfRow(d, path))
		case !isRelation:
			ns.failName(e, name, last, via == nil, path)
			return term{}, false
		case relations == ns.limits.RelationDepth:
			ns.report(path, limit.Exceeded("relationDepth", "Use a shorter path.", "the path follows more than %d relations", ns.limits.RelationDepth))
			return term{}, false
		}
		hops := ns.hops(e, r, path)
		if hops == nil {
			return term{}, false
		}
		via = append(via, hops...)
		e = r.To
		if r.Many && many == nil {
			many = r
		}
		if len(parts) == 0 && !r.Many && len(e.Key) == 1 { // the far side of a one-to-one relation reads as its key too
			parts = []string{e.Key[0].Name}
		} else if len(parts) == 0 {
			t := fieldTerm(source.Field{Property: hops[len(hops)-1].Relation.Remote})
			t.rows = r
			return finish(t, true)
		}
	}
}

// hops returns the way along a relation to the caller's rows at its far end, or nil if it may not find them.
func (p *planner) hops(from *ontology.Entity, r *ontology.Relation, path string) []source.Hop {
	targets := p.table(r.To, sif.Find, path)
	if targets == nil {
		return nil
	}
	p.recordJoin(from, r, r.To)
	return append([]source.Hop{firstHop(r, targets)}, throughLink(r, source.Field{}).Via...)
}

// failName reports a part of a path that e does not have.
func (ns namespace) failName(e *ontology.Entity, name string, isLast, isFirst bool, path string) {
	defined := nearest.Names(ns.role.Definitions(e))
	if isFirst {
		defined = ns.definedNames()
	}
	_, nearProperty := nearest.Name(name, nearest.Names(ns.role.Properties(e)))
	switch near, ok := nearest.Name(name, defined); {
	case !isLast:
		ns.relation(e, name, path)
	case ok && !nearProperty:
		ns.fail(sif.UnknownField, path, "Did you mean "+near+"?", "%s has no property %s", e.Name, nearest.Clip(name))
	default:
		ns.property(e, name, path)
	}
}

// field returns how a property of e is read, and records the use. A rollup covers only the caller's rows.
func (p *planner) field(e *ontology.Entity, prop *ontology.Property) source.Field {
	p.recordRead(e, prop)
	f := source.Field{Property: prop}
	r := prop.Rollup
	if r == nil {
		return f
	}
	// A role that cannot find the rows does not have the rollup, so this reports nothing.
	if rows := p.table(r.Relation.To, sif.Find, ""); rows != nil {
		p.recordJoin(e, r.Relation, r.Relation.To)
		f.Rollup = &source.Rollup{Over: firstHop(r.Relation, source.All(p.rows(r.Relation.To).filters(r.Filters, "filters").Cond, rows)), Fn: r.Fn}
		if r.Of != nil {
			f.Rollup.Of = new(throughLink(r.Relation, p.field(r.Relation.To, r.Of)))
		}
	}
	return f
}
