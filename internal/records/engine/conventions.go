package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file follows two conventions of applications: soft deletes, and a time of the last change.

// notDeleted returns the condition that no soft delete has marked a row of e, or nil if e has none.
func notDeleted(e *ontology.Entity) source.Cond {
	switch mark := e.SoftDelete; {
	case mark == nil:
		return nil
	case mark.Type == ontology.Boolean:
		return not(equals(mark, true))
	default:
		return equals(mark, nil)
	}
}

// everyRow is [Tx.allRows] with those that a soft delete has marked, whose keys and numbers are still taken.
func (t *Tx) everyRow(e *ontology.Entity) *table {
	rows := t.allRows(e)
	rows.withDeleted = true
	return rows
}

// deletesSoftly reports whether a delete only marks the row.
func (r *record) deletesSoftly() bool { return r.entity.SoftDelete != nil && !r.orphaned }

// storedBefore returns what the store holds before a change.
func (c *change) storedBefore() source.Row {
	if c.marked != nil {
		return c.marked
	}
	return c.before
}

// storedImage returns what the store holds after a change: for a soft delete, the row with its mark.
func (c *change) storedImage() source.Row {
	e := c.record.entity
	mark := e.SoftDelete
	if c.after != nil || !c.record.deletesSoftly() {
		return c.after
	}
	marked := maps.Clone(c.before)
	for _, p := range e.Properties {
		if p.Touch || p == mark {
			marked[p.Name] = c.now(p)
		}
	}
	if mark.Type == ontology.Boolean {
		marked[mark.Name] = true
	}
	return marked
}

// now returns the time of the batch as a value of a datetime property.
func (c *change) now(p *ontology.Property) sif.Value {
	v, _ := p.Parse(c.view.now.Truncate(time.Millisecond)) // any time is one
	return v
}

// applyConventions gives a new row a mark that is not set, and a new or altered row the time of the change.
func (c *change) applyConventions() {
	e := c.record.entity
	if mark := e.SoftDelete; mark != nil && c.before == nil && mark.Type == ontology.Boolean && c.view.rights != undoRights {
		c.set(mark, false, "")
	}
	for _, p := range e.Properties {
		if p.Touch && !slices.Contains(c.assigned, p.Name) && !maps.Equal(c.before, c.after) {
			assigned := c.assigned
			c.set(p, c.now(p), generatedValueMark)
			c.assigned = assigned // so that the time of another's write does not make a proposal stale
		}
	}
}
