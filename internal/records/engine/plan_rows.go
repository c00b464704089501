package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A bulk is the rows of a create that has several, or that is an upsert. The data of its write holds what resolve gives to all.
type bulk struct {
	rows    []plannedRow
	headers []*header
	// single says that its one row was given as data.
	single     bool
	onExisting sif.OnExisting
	// on is the set by which an upsert matches rows, and existing the rows that it may match.
	on       []*ontology.Property
	existing *table
}

// A plannedRow has a value for each column of its header.
type plannedRow struct {
	*header
	values []literal
}

// A header is what the rows that give the same names have in common. Names are resolved once for them all.
type header struct {
	names   []string
	columns []column
	// implied is what a new row is given besides.
	implied []assignment
	// incomplete, unless it is nil, says why these rows can only match rows that exist.
	incomplete *sif.Error
}

// A column is an assignment without its value. Its property is nil if its name was refused.
type column struct {
	assignment
	// fixed says that it cannot be written, so that its value must be the one which the row has anyway.
	fixed bool
	// comparable says that the caller may learn whether a row has the value already.
	comparable bool
}

// assignments appends those of the row's columns that keep admits.
func (r plannedRow) assignments(data []assignment, keep func(*column) bool) []assignment {
	for i := range r.columns {
		if c := &r.columns[i]; c.property != nil && keep(c) {
			data = append(data, c.assignment)
			data[len(data)-1].literal = r.values[i]
		}
	}
	return data
}

func (c *column) creates() bool { return !c.fixed }
func (c *column) updates() bool { return !c.fixed && !c.isKey() }
func (c *column) isKey() bool   { return slices.Contains(c.property.Entity.Key, c.property) }

func (b *bulk) bind(binder *binder) {
	for _, h := range b.headers {
		for _, a := range h.implied {
			binder.target(a.lookup)
		}
	}
}

// bulk plans a create with rows, or an upsert.
func (p *planner) bulk(w *write, op *sif.Op) {
	b := &bulk{onExisting: op.OnExisting, single: op.Rows == nil}
	w.bulk = b
	rows := op.Rows
	if b.single {
		row := sif.Row{Names: slices.Sorted(maps.Keys(op.Data))}
		for _, name := range row.Names {
			row.Values = append(row.Values, op.Data[name])
		}
		rows = []sif.Row{row}
	}
	if !p.checkBulk(op, rows) || !p.upsert(w, op) {
		return
	}
	before := len(p.errs)
	w.data = p.data(w, &sif.Op{Resolve: op.Resolve})
	b.rows = make([]plannedRow, 0, len(rows))
	headers := map[string]*header{}
	var h *header
	for i, row := range rows {
		first := len(p.errs)
		if first >= maxErrors {
			return
		}
		if h == nil || !slices.Equal(h.names, row.Names) {
			id := fmt.Sprintf("%q", row.Names)
			if headers[id] == nil {
				headers[id] = p.header(w, row.Names)
				b.headers = append(b.headers, headers[id])
			}
			h = headers[id]
		}
		b.rows = append(b.rows, p.row(w, h, row.Values))
		for _, e := range p.shownErrors()[first:] {
			if !b.single {
				e.Path = rowPathOf(i, e.Path)
			}
		}
	}
	if len(p.errs) == before {
		p.checkMatchable(w)
		p.recordRows(w)
	}
}

// checkBulk reports whether the fields of a create with rows, or of an upsert, go together.
func (p *planner) checkBulk(op *sif.Op, rows []sif.Row) bool {
	before := len(p.errs)
	switch {
	case op.Rows != nil && len(op.Data) > 0:
		p.fail(sif.Malformed, "data", "Put its values into each row.", "a create takes data or rows, not both")
	case op.Rows != nil && op.As != "":
		p.fail(sif.Malformed, "as", "Create that row in an operation of its own.", "as names one row, so it does not go with rows")
	case op.OnExisting == "" && len(op.On) > 0:
		p.fail(sif.Required, "onExisting", "Use update or skip.", "on says which rows exist already, and onExisting must say what becomes of them")
	case op.OnExisting != "" && op.OnExisting != sif.UpdateExisting && op.OnExisting != sif.SkipExisting:
		p.fail(sif.Malformed, "onExisting", "Use update or skip.", "%q is not valid here", nearest.Clip(string(op.OnExisting)))
	case len(rows) == 0:
		p.fail(sif.Required, "rows", `Write "rows": [{PROPERTY: VALUE}, …].`, "there are no rows")
	case !p.imported && len(rows) > p.limits.RowsWritten:
		p.report("rows", limit.Exceeded("rowsWritten", "Split it.", "one operation may write %d rows, not %d", p.limits.RowsWritten, len(rows)))
	}
	if i := slices.IndexFunc(rows, func(row sif.Row) bool { return len(row.Names) != len(row.Values) }); i >= 0 {
		p.fail(sif.Malformed, rowPathOf(i, ""), "", "the row has %d names and %d values", len(rows[i].Names), len(rows[i].Values))
	}
	return len(p.errs) == before
}

// upsert plans how rows are matched, and reports whether that has worked. It needs the verb of what it may do to a match.
func (p *planner) upsert(w *write, op *sif.Op) bool {
	b := w.bulk
	e := w.entity
	switch b.onExisting {
	case "":
		return true
	case sif.UpdateExisting:
		b.existing = p.table(e, sif.Update, "onExisting")
	default:
		b.existing = p.table(e, anyVerb, "onExisting")
	}
	b.on = e.Key
	if len(op.On) == 0 {
		return b.existing != nil
	}
	var on []*ontology.Property
	for _, name := range op.On {
		on = append(on, p.property(e, name, "on"))
	}
	for _, set := range uniqueSets(e) {
		if len(set) == len(on) && isSubset(set, on) {
			b.on = set
			return b.existing != nil
		}
	}
	if !slices.Contains(on, nil) {
		p.fail(sif.InvalidValue, "on", p.describeUniqueSets(e), "%s is neither the key of %s nor unique", strings.Join(nearest.Names(on), " and "), e.Name)
	}
	return false
}

func isSubset(part, whole []*ontology.Property) bool {
	return !slices.ContainsFunc(part, func(p *ontology.Property) bool { return !slices.Contains(whole, p) })
}

func (p *planner) describeUniqueSets(e *ontology.Entity) string {
	var sets []string
	for _, set := range uniqueSets(e) {
		if isSubset(set, p.role.Properties(e)) {
			sets = append(sets, strings.Join(nearest.Names(set), " with "))
		}
	}
	return "Rows can be matched on: " + nearest.List(sets) + "."
}

// checkMatchable refuses an upsert that could never match, and so would only make duplicates.
func (p *planner) checkMatchable(w *write) {
	for _, prop := range w.bulk.on {
		gives := func(h *header) bool {
			return assigns(h.implied, prop) || slices.ContainsFunc(h.columns, func(c column) bool { return c.property == prop })
		}
		derived := prop.Default != nil || prop.DefaultFrom != "" || prop.Compute != ""
		if !derived && !assigns(w.data, prop) && !slices.ContainsFunc(w.bulk.headers, gives) {
			p.fail(sif.Required, "on", p.describeUniqueSets(w.entity), "rows are matched on %s, which none of them gives", prop.Name)
		}
	}
}

// header resolves the names of a row.
func (p *planner) header(w *write, names []string) *header {
	h := &header{names: names}
	before := len(p.errs)
	given := slices.Clone(w.data)
	for _, name := range names {
		c := p.column(w, name)
		if c.property != nil && assigns(given, c.property) {
			p.fail(sif.Malformed, c.path, "Give it once.", "%s is set twice", c.property.Name)
		}
		if !c.fixed {
			given = append(given, c.assignment)
		}
		h.columns = append(h.columns, c)
	}
	named := len(p.errs)
	h.implied = p.complete(w.entity, given, p.errs[before:])
	if w.bulk.onExisting != "" && len(p.errs) > named {
		h.incomplete = p.errs[named]
		p.errs = p.errs[:named]
	}
	return h
}

// column resolves one name. A property that cannot be written may still say which row is meant. In an import
// any may stand that the caller can read, so that what was exported can come back.
func (p *planner) column(w *write, name string) column {
	e := w.entity
	c := column{assignment: assignment{path: at("data", name)}}
	own, by, isPath := strings.Cut(name, ".")
	prop, known := named(p.role.Properties(e), own)
	if known && (p.imported || w.bulk.onExisting != "") {
		c.comparable = p.maySearch(e, prop)
		tolerated := slices.Contains(w.bulk.on, prop) || (p.imported && c.comparable && prop.Rollup == nil)
		c.fixed = tolerated && !isPath && !p.quietly(func() bool { return p.settable(w, own, c.path) != nil })
	}
	if !c.fixed {
		prop = p.settable(w, own, c.path)
	}
	switch {
	case prop == nil:
		return c
	case prop.Relation != nil:
		c.targets = p.table(prop.Relation.To, anyVerb, c.path)
		if isPath {
			c.naming = p.naming(prop.Relation, c.targets, by, c.path)
		}
	case isPath:
		p.fail(sif.UnknownRelation, c.path, "Give its whole value.", "%s is a plain property, not a relation", prop.Name)
	}
	c.property = prop
	return c
}

// search plans a filter on a property for the sake of its checks: whether a row has a value tells that value.
func (p *planner) search(e *ontology.Entity, name, path string) *table {
	before := len(p.errs)
	found := p.lookup(e, &sif.Lookup{Filters: sif.Filters{name: sif.Is(nil)}}, path)
	for _, failure := range p.shownErrors()[min(before, maxErrors):] {
		failure.Path = path
	}
	if len(p.errs) > before {
		return nil
	}
	return found.table
}

func (p *planner) maySearch(e *ontology.Entity, prop *ontology.Property) bool {
	return p.quietly(func() bool { return p.search(e, prop.Name, "") != nil })
}

// row parses the values of a row.
func (p *planner) row(w *write, h *header, values []sif.Value) plannedRow {
	row := plannedRow{h, make([]literal, len(values))}
	for i := range h.columns {
		switch c := &h.columns[i]; {
		case c.property == nil:
		case c.fixed:
			row.values[i], _ = p.value(c.property, values[i], c.path)
		case c.naming != nil && values[i] != nil:
			row.values[i], _ = p.value(c.naming.by, values[i], c.path)
		default:
			row.values[i] = p.assignedValue(w, c.property, values[i], c.path).literal
		}
	}
	return row
}

// recordRows notes each row for the authorizers as the create, and the update, that it may turn out to be.
func (p *planner) recordRows(w *write) {
	if !p.recordsUses {
		return
	}
	for _, row := range w.bulk.rows {
		p.recordWrite(w.ofRow(row, sif.Create, nil))
		if w.bulk.onExisting == sif.UpdateExisting {
			p.recordWrite(w.ofRow(row, sif.Update, nil))
		}
	}
}

// ofRow returns the create or the update of one of a write's rows. Its data reuses the room of buffer.
func (w *write) ofRow(row plannedRow, verb sif.Verb, buffer []assignment) *write {
	one := &write{view: w.view, verb: verb, entity: w.entity, store: w.store}
	if verb == sif.Create {
		one.data = append(row.assignments(append(buffer[:0], w.data...), (*column).creates), row.implied...)
		return one
	}
	one.data = slices.DeleteFunc(append(buffer[:0], w.data...), func(a assignment) bool { return slices.Contains(w.entity.Key, a.property) })
	one.data = row.assignments(one.data, (*column).updates)
	return one
}
