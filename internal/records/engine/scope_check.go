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
	entity *ontology.Entity
	keys   map[string]bool
}

// snapshotScope lists the caller's rows of each entity whose scope leads through the row that
// is about to change, so that [Tx.checkScope] can tell whether the change has moved any.
// Deletes need none: onDelete decides about the rows that depended on the deleted one.
func (t *Tx) snapshotScope(c *change) (snapshots []scopeSnapshot, _ error) {
	if c.verb == sif.Delete || (c.cause != "" && c.verb == sif.Unlink) {
		return nil, nil
	}
	for _, e := range c.view.role.Entities() {
		if e.Abstract || len(e.Key) == 0 || !c.mayAffectScope(c.view.table(e, anyVerb).rowFilter(e), nil) {
			continue
		}
		keys, err := t.visibleKeys(c, e)
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, scopeSnapshot{e, keys})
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

// visibleKeys lists the caller's rows of exactly the type e, apart from the row that is being changed and the new ones that are not yet checked.
func (t *Tx) visibleKeys(c *change, e *ontology.Entity) (map[string]bool, error) {
	q := source.Query{Limit: t.session.Held + 1}
	if len(e.Subtypes) > 0 {
		q.Where = ofTypes(e, []*ontology.Entity{e})
	}
	for _, p := range e.Key {
		q.Fields = append(q.Fields, source.Field{Property: p})
	}
	rows, err := t.query(c.view.table(e, anyVerb), q)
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

// An unscopedRow was outside its caller's scope when the operation at index created it. A later one may bring it in.
type unscopedRow struct {
	record *record
	view   *view
	index  int
}

func (t *Tx) isUnscoped(r *record) bool {
	return slices.ContainsFunc(t.unscoped, func(waiting unscopedRow) bool { return waiting.record == r })
}

// checkInside refuses a row that is outside a view's scope.
func (t *Tx) checkInside(v *view, r *record) error {
	mine := v.table(r.entity, anyVerb)
	if mine.rowFilter(r.entity) == nil {
		return nil
	}
	if inside, err := t.exists(mine, r.identity()); inside || err != nil {
		return err
	}
	return outsideScope(r)
}

func outsideScope(r *record) error {
	return refuse(sif.Forbidden, "", "A row must stay one that the caller can find.", "this would put the %s outside the caller's rows", r.entity.Name)
}

// checkUnscoped refuses a batch that ends with a new row outside its caller's scope.
func (t *Tx) checkUnscoped() error {
	for _, waiting := range t.unscoped {
		if err := t.checkInside(waiting.view, waiting.record); err != nil {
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
		return outsideScope(r)
	case c.after != nil && c.ends == nil && !t.isUnscoped(r):
		err := t.checkInside(c.view, r)
		if e := refusal(err); e != nil && e.Code == sif.Forbidden && c.before == nil {
			t.unscoped = append(t.unscoped, unscopedRow{r, c.view, t.index})
		} else if err != nil {
			return err
		}
	}
	for _, before := range snapshots {
		after, err := t.visibleKeys(c, before.entity)
		if err != nil {
			return err
		}
		if !maps.Equal(before.keys, after) {
			return refuse(sif.Forbidden, "", "", "this would change which rows of %s are the caller's", before.entity.Name)
		}
	}
	return nil
}
