package engine

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// apply writes a change, with all that must hold before and after it.
func (t *Tx) apply(c *change) error {
	t.written++
	if err := t.checkWritten("cascades and actions included"); err != nil {
		return err
	}
	if c.after != nil && c.ends == nil {
		c.applyConventions()
		if err := t.compute(c); err != nil {
			return err
		}
		if err := t.checkUnique(c); err != nil {
			return err
		}
	}
	t.lookahead.note(c)
	if err := t.matchApprovals(c, beforeWrite); err != nil {
		return err
	}
	if err := t.watchInvariants(c); err != nil {
		return err
	}
	snapshots, err := t.snapshotScope(c)
	if err != nil {
		return err
	}
	if c.before != nil || c.ends != nil {
		if err := t.checkRuling(c); err != nil {
			return err
		}
	}
	if c.mayQueue && len(snapshots) == 0 {
		t.queue = append(t.queue, c)
		return nil
	}
	if err := t.flush(); err != nil {
		return err
	}
	if err := t.store(c); err != nil {
		return err
	}
	return t.finish(c, snapshots)
}

// checkWritten refuses an operation that has written more rows than it may.
func (t *Tx) checkWritten(counting string) error {
	switch limits := &t.engine.opts.Limits; {
	case t.plan.imported && t.written > limits.ImportRows:
		return limit.Exceeded("importRows", "Split the file.", "an import may write %d rows, %s", limits.ImportRows, counting)
	case !t.plan.imported && t.written > limits.RowsWritten:
		return limit.Exceeded("rowsWritten", "Write the rows that depend on it first, in smaller operations.", "one operation may write %d rows, %s", limits.RowsWritten, counting)
	}
	return nil
}

// finish is the part of [Tx.apply] that follows once the store has the change.
func (t *Tx) finish(c *change, snapshots []scopeSnapshot) error {
	r := c.record
	t.changes = append(t.changes, c)
	t.noteGeneratedProperties(c)
	if err := t.checkScope(c, snapshots); err != nil {
		return err
	}
	if c.after == nil {
		r.deleted = true
		delete(t.records, r.id())
	} else if err := t.runChecks(c); err != nil {
		return err
	}
	if c.after != nil && c.ends == nil {
		if err := t.checkRuling(c); err != nil {
			return err
		}
	}
	if err := t.matchApprovals(c, afterWrite); err != nil || !c.altersAny(r.entity.Properties) {
		return err
	}
	return t.runActions(r.entity.Then[storeVerb(c.verb)], c)
}

// store sends a change to its source, and brings the record up to date.
func (t *Tx) store(c *change) error {
	r := c.record
	if err := t.retireNumbers(r.entity, c.before, c.after); err != nil {
		return err
	}
	generated, err := t.session.Write(t.ctx, r.entity, c.storedBefore(), c.storedImage())
	if err != nil || c.after == nil {
		return err
	}
	t.takeGenerated(c, generated)
	r.values = c.after
	// A store that others manage may have defaults and triggers.
	atomic, _ := t.Atomic() // the write has opened the store
	if atomic && !t.plan.writes.config.Managed && c.ends == nil {
		delete(t.records, r.id())
		found, err := t.load(t.allRows(r.entity), r.identity(), 1)
		if err != nil {
			return err
		}
		if len(found) > 0 {
			t.takeGenerated(c, found[0].values)
		}
	}
	t.records[r.id()] = r
	r.volatile = c.volatile
	return nil
}

// takeGenerated puts the values into a change that its store has set by itself.
func (t *Tx) takeGenerated(c *change, stored source.Row) {
	for _, p := range c.record.entity.Properties {
		v, ok := stored[p.Name]
		if !ok || v == c.after[p.Name] {
			continue
		}
		assigned := c.assigned
		if !slices.Contains(assigned, p.Name) && (c.before != nil || p.Type.Temporal()) {
			c.automatic = append(c.automatic, p.Name)
		}
		t.generate(c, p, v)
		// A timestamp such as updated_at may change in one run of the batch but not in another, so it is not pinned at all.
		if c.before != nil && p.Type.Temporal() {
			c.assigned = assigned
		}
	}
}

// uniqueSets returns the key of an entity, and its other sets of properties on which no two rows agree.
func uniqueSets(e *ontology.Entity) [][]*ontology.Property {
	return append([][]*ontology.Property{e.Key}, e.Root().Unique...)
}

// checkUnique refuses a duplicate in the ontology's words. A store without transactions reports its own.
func (t *Tx) checkUnique(c *change) error {
	e := c.record.entity
	if atomic, err := t.Atomic(); !atomic {
		return err
	}
	for _, set := range uniqueSets(e) {
		cannotClash := func(p *ontology.Property) bool {
			return c.after[p.Name] == nil || (p.Generate != "" && c.volatile[p.Name] != "")
		}
		if !slices.ContainsFunc(set, c.alters) || slices.ContainsFunc(set, cannotClash) || t.lookahead.isVacant(e, set, c.after) {
			continue
		}
		taken, err := t.exists(t.allRows(e.Root()), equalTo(set, c.after))
		if err != nil {
			return err
		}
		if !taken {
			continue
		}
		var values []string
		path := "data"
		for _, p := range set {
			if c.view.reads(e, p) {
				values = append(values, p.Name+" "+nearest.Clip(quote(c.after[p.Name])))
				path = at("data", p.Name)
			}
		}
		if len(values) < len(set) {
			values = []string{"such values"}
		}
		hint := "Find that row and use it, or choose another value."
		if t.plan.imported && c.before == nil && c.cause == "" && !c.view.skipsRules() {
			hint = "If it is not earlier in this file, update or skip it with --on-existing."
		}
		return refuse(sif.Conflict, path, hint, "there is already a row like this %s, with %s", e.Name, strings.Join(values, " and "))
	}
	return nil
}

// runChecks runs the entity's checks that apply to a change.
func (t *Tx) runChecks(c *change) error {
	for _, check := range c.record.entity.Checks {
		if slices.Contains(check.On, storeVerb(c.verb)) {
			if err := t.guard(check.Guard, c, sif.CheckFailed, ""); err != nil {
				return err
			}
		}
	}
	return nil
}
