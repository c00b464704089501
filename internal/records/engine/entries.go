package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A role may have several entries for an entity. The planner asks whether any allows a write.
// This file asks whether the row is in one that does.

// need returns what an entry must allow for the write.
func (w *write) need() access.Need {
	n := access.Need{Verb: w.verb, Transition: w.transition}
	for _, a := range w.data {
		if a.path != "entity" { // as is the owner, which the engine fills in
			n.Given = append(n.Given, a.property)
		}
	}
	return n
}

// changeBy returns the change that a create or an update is to make.
func (t *Tx) changeBy(w *write, r *record) *change {
	c := t.change(w.view, w.verb, r)
	if w.view.hasSeveralEntries(r.entity) {
		c.given = w.need().Given
	}
	return c
}

// bounds returns the rows that a change must leave its own among. A transition may take it out of the entry that allows it,
// as from a draft that can be edited to an order that cannot: the author has chosen where it leads.
func (c *change) bounds() *table {
	rows := c.view.table(c.record.entity, anyVerb)
	if c.verb == sif.Transition || !c.view.hasSeveralEntries(c.record.entity) {
		return rows
	}
	return rows.allowing(access.Need{Verb: c.verb, Given: c.given})
}

// closedTables returns the rows of exactly the type e that a change may take others out of, but not bring others into:
// those of each entry that writes, and those that commands take.
func (c *change) closedTables(e *ontology.Entity) (tables []*table) {
	if c.verb == sif.Transition || !c.view.hasSeveralEntries(e) {
		return nil
	}
	for _, entry := range c.view.role.Grant(e).Entries {
		if entry.Writes() && entry.Confined() {
			rows := c.view.table(e, anyVerb)
			rows.only = func(other *access.Entry) bool { return other == entry }
			tables = append(tables, rows)
		}
	}
	return append(tables, c.view.table(e, sif.Call))
}

// hasSeveralEntries reports whether the view has more than one entry for exactly the type e.
func (v *view) hasSeveralEntries(e *ontology.Entity) bool {
	grant := v.role.Grant(e)
	return grant != nil && len(grant.Entries) > 1
}

// allowing returns the rows of the table that are in an entry which meets a need.
func (tb *table) allowing(n access.Need) *table {
	narrowed := *tb
	narrowed.only = func(e *access.Entry) bool { return e.Allows(n) }
	return &narrowed
}

// entryAllows reports whether one of some rows is in an entry that meets a need. A new row that is not yet in the caller's scope has until the batch ends.
func (t *Tx) entryAllows(v *view, n access.Need, rows ...*record) (bool, error) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r *record) bool { return !v.role.Can(r.entity, n.Verb) })
	for _, r := range rows {
		if !v.hasSeveralEntries(r.entity) {
			return true, nil
		}
		if inside, err := t.contains(v.table(r.entity, anyVerb).allowing(n), r); inside || err != nil {
			return inside, err
		}
	}
	i := slices.IndexFunc(rows, t.isUnscoped)
	if i >= 0 {
		t.unscoped = append(t.unscoped, unscopedRow{rows[i], v.table(rows[i].entity, anyVerb).allowing(n), t.index})
	}
	return i >= 0, nil
}
