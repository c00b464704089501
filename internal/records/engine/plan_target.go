package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A target names the rows that a write or a lookup is about: either the row of a create, or rows of a table.
type target struct {
	path   string
	ref    *write
	table  *table
	where  source.Cond
	expect int
	// implied says that the intent named no row, and means the one in the caller's scope.
	implied bool
}

// target plans the search for the rows that an update, a delete or a transition writes.
func (p *planner) target(rows *table, op *sif.Op) *target {
	e := rows.entity
	given := &sif.Lookup{Filters: op.Filters, Either: op.Either, Relations: op.Relations, Ref: op.Ref}
	if given.Filters != nil || given.Either != nil || given.Relations != nil || given.Ref != "" || op.Op == sif.Delete || op.Expect != nil {
		t := p.locate(rows, given, "")
		p.expect(t, op.Expect, "expect")
		return t
	}
	need := access.Need{Verb: op.Op}
	created := slices.DeleteFunc(slices.Clone(p.creates), func(c *write) bool { return !c.entity.Is(e) })
	switch {
	case len(created) == 1:
		return &target{ref: created[0], expect: 1}
	case len(created) > 1:
		p.fail(sif.TargetRequired, "", `Name one with "as" in its create, and give that name as "ref".`, "the batch has created %d rows of %s", len(created), e.Name)
	case p.role.Grant(e).Scoped() || p.role.Grant(e).Entries.For(need).Scoped():
		return &target{table: rows.allowing(need), expect: 1, implied: true}
	default:
		p.needTarget(e, "")
	}
	return nil
}

// expect sets how many rows a target must match, unless either is nil.
func (p *planner) expect(t *target, rows *int, path string) {
	if t == nil || rows == nil {
		return
	}
	t.expect = *rows
	if t.expect < 0 || (t.ref != nil && t.expect != 1) {
		p.fail(sif.InvalidValue, path, "Give the number of rows that the filters match.", "%d rows cannot be expected here", t.expect)
	} else if t.expect > p.limits.RowsWritten {
		p.report(path, limit.Exceeded("rowsWritten", "Split it with narrower filters.", "one operation may write %d rows, not %d", p.limits.RowsWritten, t.expect))
	}
}

func (p *planner) needTarget(e *ontology.Entity, path string) {
	p.fail(sif.TargetRequired, at(path, "filters"), filterHint(e), "this does not say which %s is meant", e.Name)
}

func filterHint(e *ontology.Entity) string {
	if len(e.Key) == 0 {
		return `Add "filters".`
	}
	return fmt.Sprintf(`Add "filters": {%q: …}.`, e.Key[0].Name)
}

// lookup plans the search for one row of e, or of the subtype that it names.
func (p *planner) lookup(e *ontology.Entity, given *sif.Lookup, path string) *target {
	e = p.narrower(e, given.Entity, at(path, "entity"))
	if e == nil {
		return nil
	}
	if given.Ref != "" {
		return p.created(e, given, path)
	}
	rows := p.table(e, sif.Find, path)
	if rows == nil {
		return nil
	}
	return p.locate(rows, given, path)
}

// created names the row of an earlier create.
func (p *planner) created(e *ontology.Entity, given *sif.Lookup, path string) *target {
	t := &target{path: at(path, "ref"), ref: p.ref(given.Ref, path), expect: 1}
	if len(given.Filters)+len(given.Either)+len(given.Relations) > 0 {
		p.fail(sif.Malformed, t.path, "Keep one.", "a row is named by ref or by filters, not by both")
	} else if t.ref != nil && t.ref.entity != nil && !t.ref.entity.Is(e) {
		p.fail(sif.InvalidValue, t.path, "", "%q is a row of %s, and one of %s is needed", nearest.Clip(given.Ref), t.ref.entity.Name, e.Name)
	}
	return t
}

func (p *planner) locate(rows *table, given *sif.Lookup, path string) *target {
	e := rows.entity
	if given.Ref != "" {
		t := p.created(e, given, path)
		if t.ref != nil && t.ref.bulk != nil { // its row may be one that was there, and that this verb does not reach
			t.table = rows
		}
		return t
	}
	before := len(p.errs)
	matches, _ := p.steps(e, given.Relations, path, "")
	where := source.All(p.rows(e).selection(given.Filters, given.Either, path).Cond, matches)
	// Whether a filter matches tells the value that it tests, so filtering is reading.
	rows.findable = !identifies(e, where)
	switch {
	case len(p.errs) > before:
	case where == nil:
		p.needTarget(e, path)
	case rows.findable && !p.can(e, sif.Find):
		p.fail(sif.Forbidden, at(path, "filters"), "Give the exact value of: "+nearest.List(nearest.Names(p.identifiers(e)))+".",
			"the role %s may not find %s, so it cannot search for the rows to %s", p.role.Name, e.Name, rows.verb)
	}
	return &target{path: at(path, "filters"), table: rows, where: where, expect: 1}
}

// isIdentifier reports whether rows of e are named by a property: it is unique, or part of the key or the label.
func isIdentifier(e *ontology.Entity, p *ontology.Property) bool {
	return slices.Contains(e.Key, p) || slices.Contains(e.Label, p) ||
		slices.ContainsFunc(e.Root().Unique, func(set []*ontology.Property) bool { return slices.Contains(set, p) })
}

func (p *planner) identifiers(e *ontology.Entity) []*ontology.Property {
	return slices.DeleteFunc(slices.Clone(p.role.Properties(e)), func(prop *ontology.Property) bool { return !isIdentifier(e, prop) })
}

// identifies reports whether a condition only names rows of e, so that a match reveals no more than that they exist.
// That holds for exact values of identifiers, and for any comparison of a key that is a generated number.
func identifies(e *ontology.Entity, cond source.Cond) bool {
	searches := func(part source.Cond) bool { return !identifies(e, part) }
	switch c := cond.(type) {
	case source.And:
		return !slices.ContainsFunc(c, searches)
	case source.Or:
		return !slices.ContainsFunc(c, searches)
	case source.In:
		return isIdentifier(e, c.Field.Property)
	case source.Compare:
		p := c.Field.Property
		serial := p.Type == ontology.Integer && p.Generate != "" && slices.Contains(e.Key, p)
		return serial || (c.Op == sif.Eq && isIdentifier(e, p))
	}
	return false
}

func (p *planner) ref(name, path string) *write {
	if p.refs[name] == nil {
		hint := `Name a created row with "as"; a row that exists already is found with filters.`
		if len(p.refs) > 0 {
			hint = nearest.Hint(name, slices.Sorted(maps.Keys(p.refs)))
		}
		p.fail(sif.NotFound, at(path, "ref"), hint, "no earlier create is named %q", nearest.Clip(name))
	}
	return p.refs[name]
}
