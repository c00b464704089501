package engine

import (
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A scopeSnapshot is the keys of the rows of one concrete type that the caller could see before a write.
type scopeSnapshot struct {
	rows *table
	keys map[string]bool
	// mayShrink says that rows may leave, since the caller still has them by another entry.
	mayShrink bool
}

// snapshotScope lists the caller's rows of each entity whose scope leads through the row that
// is about to change, so that [Tx.checkScope] can tell whether the change has moved any.
// Deletes need none: onDelete decides about the rows that depended on the deleted one.
func (t *Tx) snapshotScope(c *change) (snapshots []scopeSnapshot, _ error) {
	if c.verb == sif.Delete || (c.cause != "" && c.verb == sif.Unlink) {
		return nil, nil
	}
	for _, e := range c.view.role.Entities() {
		if e.Abstract || len(e.Key) == 0 {
			continue
		}
		for i, rows := range append([]*table{c.view.table(e, anyVerb)}, c.closedTables(e)...) {
			if !c.mayAffectScope(rows.rowFilter(e), nil) {
				continue
			}
			keys, err := t.visibleKeys(c, rows)
			if err != nil {
				return nil, err
			}
			snapshots = append(snapshots, scopeSnapshot{rows: rows, keys: keys, mayShrink: i > 0})
		}
	}
	return snapshots, nil
}

// mayAffectScope reports whether the change can alter a condition by way of a relation. The condition
// is about the rows that via leads to or, if that is nil, about the scoped rows themselves.
// For a condition that it does not know, the answer is yes.
func (c *change) mayAffectScope(cond source.Cond, via *ontology.Relation) bool {
	root := c.record.entity.Root()
	affectsField := func(f source.Field) bool {
		if f.Formula != nil || f.Via != nil {
			return true
		}
		if r := f.Rollup; r != nil {
			indirect := r.Of != nil && (r.Of.Via != nil || r.Of.Rollup != nil)
			return r.Over.Relation.To.Root() == root || indirect || c.mayAffectScope(r.Over.Where, r.Over.Relation)
		}
		return via != nil && via.To.Root() == root && c.before != nil && c.alters(f.Property)
	}
	affectsPart := func(part source.Cond) bool { return c.mayAffectScope(part, via) }
	switch cond := cond.(type) {
	case nil:
		return false
	case source.And:
		return slices.ContainsFunc(cond, affectsPart)
	case source.Or:
		return slices.ContainsFunc(cond, affectsPart)
	case source.Not:
		return affectsPart(cond.Cond)
	case source.IsNull:
		return affectsField(cond.Field)
	case source.Compare:
		return affectsField(cond.Field)
	case source.In:
		return affectsField(cond.Field)
	case source.Related:
		r := cond.Hop.Relation
		// Nothing points at a new row yet, but a new row may point back at others.
		pointsBack := !r.Stored() && r.To.Root() == root && slices.ContainsFunc(r.Inverse.Reads(), c.alters)
		// A key never changes, but another property that names the target may.
		renamed := r.ByUnique() && r.To.Root() == root && c.alters(r.Remote)
		affectsProperty := func(p *ontology.Property) bool { return affectsField(source.Field{Property: p}) }
		return pointsBack || renamed || slices.ContainsFunc(r.Reads(), affectsProperty) || c.mayAffectScope(cond.Hop.Where, r)
	}
	return true
}

// visibleKeys lists the rows of exactly a table's type, apart from the row that is being changed and the new ones that are not yet checked.
func (t *Tx) visibleKeys(c *change, from *table) (map[string]bool, error) {
	e := from.entity
	q := source.Query{Limit: t.session.Held + 1}
	if len(e.Subtypes) > 0 {
		q.Where = ofTypes(e, []*ontology.Entity{e})
	}
	for _, p := range e.Key {
		q.Fields = append(q.Fields, source.Field{Property: p})
	}
	rows, err := t.query(from, q)
	if err != nil {
		return nil, err
	}
	if len(rows) > t.session.Held {
		return nil, limit.Exceeded("rowsHeld", "", "this write bears on which rows the caller can see, and those are more than %d", t.session.Held)
	}
	keys := make(map[string]bool, len(rows))
	r := record{entity: e, values: source.Row{}}
	for _, row := range rows {
		for i, p := range e.Key {
			r.values[p.Name] = row[i]
		}
		keys[r.keyText()] = true
	}
	if c.record.entity == e {
		delete(keys, c.record.keyText())
	}
	for _, waiting := range t.unscoped {
		if waiting.record.entity == e {
			delete(keys, waiting.record.keyText())
		}
	}
	return keys, nil
}

// An unscopedRow was outside some rows of its caller's when the operation at index wrote it. A later one may bring it in.
type unscopedRow struct {
	record *record
	rows   *table
	index  int
}

func (t *Tx) isUnscoped(r *record) bool {
	return slices.ContainsFunc(t.unscoped, func(waiting unscopedRow) bool { return waiting.record == r })
}

// contains reports whether a row that exists is among those of a table of its type.
func (t *Tx) contains(rows *table, r *record) (bool, error) {
	if rows.rowFilter(r.entity) == nil {
		return true, nil
	}
	return t.exists(rows, r.identity())
}

// checkInside refuses a row that is not among those of a table.
func (t *Tx) checkInside(rows *table, r *record) error {
	if inside, err := t.contains(rows, r); inside || err != nil {
		return err
	}
	return outsideScope(rows)
}

func outsideScope(rows *table) error {
	hint := "A row must stay one that the caller can find."
	if rows.only != nil {
		hint = "It must be in an entry of the role that allows this write, with all of its values."
	}
	return refuse(sif.Forbidden, "", hint, "this would put the %s outside the caller's rows", rows.entity.Name)
}

// checkUnscoped refuses a batch that ends with a new row outside its caller's scope.
func (t *Tx) checkUnscoped() error {
	for _, waiting := range t.unscoped {
		if err := t.checkInside(waiting.rows, waiting.record); err != nil {
			return &opError{index: waiting.index, err: atRow(waiting.record.place, err)}
		}
	}
	return nil
}

// checkScope refuses a change that has moved its own row out of the caller's scope, or another row into or out of it.
// A new row has until the batch ends.
func (t *Tx) checkScope(c *change, snapshots []scopeSnapshot) error {
	r := c.record
	switch {
	case c.after == nil && t.isUnscoped(r): // or it would never be checked
		return outsideScope(c.view.table(r.entity, anyVerb))
	case c.after == nil || c.ends != nil:
	case t.isUnscoped(r):
		if rows := c.bounds(); rows.only != nil {
			t.unscoped = append(t.unscoped, unscopedRow{r, rows, t.index})
		}
	default:
		rows := c.bounds()
		err := t.checkInside(rows, r)
		if e := refusal(err); e != nil && e.Code == sif.Forbidden && c.before == nil {
			t.unscoped = append(t.unscoped, unscopedRow{r, rows, t.index})
		} else if err != nil {
			return err
		}
	}
	for _, before := range snapshots {
		after, err := t.visibleKeys(c, before.rows)
		if err != nil {
			return err
		}
		if before.mayShrink {
			maps.Copy(after, before.keys)
		}
		if !maps.Equal(before.keys, after) {
			return refuse(sif.Forbidden, "", "", "this would change which rows of %s are the caller's", before.rows.entity.Name)
		}
	}
	return nil
}
