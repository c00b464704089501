package engine

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// deleteAll deletes rows, which may refer to each other.
func (t *Tx) deleteAll(v *view, records []*record) error {
	for _, r := range records {
		r.toDelete = true
	}
	for _, r := range records {
		if err := t.delete(v, r); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tx) delete(v *view, r *record) error {
	if r.deleted {
		return nil
	}
	r.deleted = true // ends a cycle of cascades
	c := t.change(v, sif.Delete, r)
	c.after = nil
	// Reviewers, checks and approval rules see the row with all that depends on it.
	c.rollupsBefore = t.readRollups(c)
	if t.storeErr != nil {
		return t.storeErr
	}
	if err := t.runChecks(c); err != nil {
		return err
	}
	if err := t.matchApprovals(c, beforeWrite); err != nil {
		return err
	}
	cause := t.cause
	t.cause = "onDelete"
	defer func() { t.cause = cause }()
	// Cascades come first: they may take rows with them that would otherwise restrict.
	for _, cascades := range []bool{true, false} {
		for _, rel := range r.entity.Referrers {
			if (rel.OnDelete == ontology.Cascade) == cascades {
				if err := t.applyOnDelete(v, r, rel); err != nil {
					return err
				}
			}
		}
	}
	return t.apply(c)
}

// applyOnDelete deletes or clears the rows that refer to r through a relation, or refuses the delete.
func (t *Tx) applyOnDelete(v *view, r *record, rel *ontology.Relation) error {
	key := r.values[rel.Remote.Name]
	// A row that is only marked stays where it is, so nothing need be done to those that refer to it, unless they are marked with it.
	staysReferable := r.deletesSoftly() && (rel.OnDelete != ontology.Cascade || rel.From.SoftDelete == nil)
	if key == nil || staysReferable {
		return nil
	}
	pointing := collatedEquals(rel.Local, key)
	// The store's own cascade would remove marked rows too, and all that depends on them.
	orphans := !r.deletesSoftly() && rel.OnDelete == ontology.Cascade
	all := t.allRows(rel.From)
	all.withDeleted = orphans
	referrers, err := t.load(all, pointing, t.engine.opts.Limits.RowsWritten+1)
	if err != nil {
		return err
	}
	// Those that the operation deletes anyway only have to go first.
	for _, other := range referrers {
		other.orphaned = other.orphaned || orphans
		if other.toDelete {
			if err := t.delete(v, other); err != nil {
				return err
			}
		}
	}
	referrers = slices.DeleteFunc(referrers, func(other *record) bool { return other.deleted })
	if len(referrers) == 0 {
		return nil
	}
	if rel.From.Link != nil && t.engine.home(rel.From) == t.plan.writes {
		return t.unlinkAll(v, referrers)
	}
	verb := sif.Delete
	if rel.OnDelete == ontology.Clear {
		verb = sif.Update
	}
	// What the caller could not do to a row outright, it cannot do through another.
	forbidden := rel.OnDelete == ontology.Restrict || rel.From.Link != nil ||
		slices.ContainsFunc(referrers, func(other *record) bool { return !v.can(other.entity, verb) })
	if mine := v.table(rel.From, verb).allowing(access.Need{Verb: verb}); !forbidden && mine.filtered() {
		if forbidden, err = t.exists(all, source.All(pointing, not(mine.permitted()))); err != nil {
			return err
		}
	}
	if forbidden {
		return stillReferenced(v, r, rel)
	}
	if verb == sif.Delete {
		return t.deleteAll(v, referrers)
	}
	for _, other := range referrers {
		c := t.change(v, sif.Update, other)
		c.set(rel.Local, nil, "")
		if err := t.apply(c); err != nil {
			return err
		}
	}
	return nil
}

func stillReferenced(v *view, r *record, rel *ontology.Relation) error {
	name := "a row that depends on it"
	if v.role.Grant(r.entity) != nil {
		name = r.describe(v)
	}
	if link := rel.From.Link; link != nil && slices.Contains(v.role.Relations(link.From), link) {
		return refuse(sif.Conflict, "", "Unlink it first, in a batch of its own.", "%s is still linked by %s.%s", name, link.From.Name, link.Name)
	}
	if !slices.Contains(v.role.Relations(rel.From), rel) {
		return refuse(sif.Conflict, "", "", "other rows still refer to %s", name)
	}
	return refuse(sif.Conflict, "", fmt.Sprintf("Delete them, or change their %s, first.", rel.Name), "rows of %s still refer to %s", rel.From.Name, name)
}

func (t *Tx) unlinkAll(v *view, pairs []*record) error {
	for _, pair := range pairs {
		var ends [2]*record
		for i, end := range pair.entity.Relations {
			var err error
			if ends[i], err = pair.related(end); err != nil {
				return err
			}
			if ends[i] == nil { // in a store that does not keep its own relations
				ends[i] = &record{tx: t, entity: end.To, values: source.Row{end.Remote.Name: pair.values[end.Name]}}
			}
		}
		if err := t.applyLink(v, sif.Unlink, pair, ends[0], ends[1]); err != nil {
			return err
		}
	}
	return nil
}
