package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A RecordedWrite is the changes of one audit record, in the order in which they were made.
type RecordedWrite struct {
	Seq     int64
	Changes []sif.Change
}

// An undo is the one operation of a plan that takes recorded changes back, the newest first.
type undo struct {
	view     *view
	inverses []inverse
}

// An inverse takes one recorded change back.
type inverse struct {
	recordedChange
	seq int64
	// added and automatic are those of the [sif.Change].
	added, automatic []string
}

// An undoConflict says why a change can no longer be taken back. It names no value.
type undoConflict string

func (c undoConflict) Error() string { return string(c) }

func conflictf(format string, args ...any) error { return undoConflict(fmt.Sprintf(format, args...)) }

// PlanUndo returns a plan that takes writes to one source back, given oldest first. It runs through the
// ordinary write path with the author's rights, so checks and approval rules apply. No action runs.
func (e *Engine) PlanUndo(caller sif.Caller, s *domain.Source, writes []RecordedWrite) (*Plan, error) {
	u := &undo{view: e.authorView(caller, e.now())}
	u.view.rights = undoRights
	plan := &Plan{view: u.view, writes: e.stores[s], ops: []operation{u}, reviewed: true}
	for _, w := range slices.Backward(writes) {
		for _, c := range slices.Backward(w.Changes) {
			r, err := e.parseChange(c)
			if err == nil && e.home(r.entity) != plan.writes {
				err = fmt.Errorf("%s is no longer in the source %s", c.Entity, s.Name)
			}
			if err != nil {
				return nil, sif.Errors{{Code: sif.Conflict, Path: recordPath(w.Seq), Message: err.Error()}}
			}
			u.inverses = append(u.inverses, inverse{recordedChange: r, seq: w.Seq, added: c.Added, automatic: c.Automatic})
		}
	}
	return plan, nil
}

func recordPath(seq int64) string { return fmt.Sprint("record ", seq) }

// Invert returns what an undo of a change would show, if nothing has changed since.
func Invert(c sif.Change) sif.Change {
	opposites := map[sif.Verb]sif.Verb{sif.Create: sif.Delete, sif.Delete: sif.Create, sif.Link: sif.Unlink, sif.Unlink: sif.Link}
	inverted := sif.Change{Op: sif.Update, Entity: c.Entity, Relation: c.Relation, Key: c.Key, Before: c.After, After: c.Before}
	if opposite, has := opposites[c.Op]; has {
		inverted.Op = opposite
	}
	return inverted
}

func (*undo) bind(*binder) {} // its view has no scope

// run goes on after a conflict, so that one answer names them all.
func (u *undo) run(t *Tx) (sif.Result, error) {
	var conflicts sif.Errors
	for _, inv := range u.inverses {
		t.written = 0
		err := u.takeBack(t, inv)
		conflict, isConflict := errors.AsType[undoConflict](err)
		refused := refusal(err)
		switch {
		case isConflict:
			conflicts = append(conflicts, &sif.Error{Code: sif.Conflict, Path: recordPath(inv.seq), Message: string(conflict)})
		case err != nil && conflicts != nil: // it may only follow from a change that was passed over
			return sif.Result{}, conflicts
		case refused != nil:
			refused.Path = recordPath(inv.seq)
			return sif.Result{}, sif.Errors{refused}
		case err != nil:
			return sif.Result{}, err
		}
		if len(conflicts) == maxErrors {
			break
		}
	}
	if conflicts != nil {
		return sif.Result{}, conflicts
	}
	return sif.Result{}, nil
}

func (u *undo) takeBack(t *Tx, inv inverse) error {
	switch {
	case inv.entity.Link != nil:
		return u.relink(t, inv)
	case inv.after == nil:
		return u.restore(t, inv)
	}
	found, err := t.load(t.allRows(inv.entity), equalTo(inv.entity.Key, inv.after), 1)
	switch {
	case err != nil:
		return err
	case len(found) == 0 || found[0].entity != inv.entity:
		return conflictf("%s has been deleted since", inv.row())
	case inv.before == nil:
		return u.remove(t, inv, found[0])
	}
	return u.revert(t, inv, found[0])
}

// row names the row by its key.
func (inv inverse) row() string {
	r := record{entity: inv.entity, values: inv.after}
	if inv.after == nil {
		r.values = inv.before
	}
	return inv.entity.Name + " " + nearest.Clip(r.keyText())
}

// owns reports whether a value of the row is the write's own doing. The others follow from it, in the engine or in the store.
func (inv inverse) owns(p *ontology.Property, r *record) bool {
	setByStore := slices.Contains(inv.automatic, p.Name) || r.volatile[p.Name] == generatedValueMark
	return p.Rollup == nil && p.Compute == "" && !p.Touch && !setByStore
}

func (inv inverse) changedSince(properties []string) error {
	if len(properties) == 0 {
		return nil
	}
	return conflictf("%s has been changed since, in %s", inv.row(), nearest.List(properties))
}

// revert takes an update or a transition back.
func (u *undo) revert(t *Tx, inv inverse, r *record) error {
	c := t.change(u.view, sif.Update, r)
	var changed []string
	for _, p := range r.entity.Properties {
		before := inv.before[p.Name]
		after := inv.after[p.Name]
		var err error
		switch {
		case before == after || !inv.owns(p, r):
		case slices.Contains(inv.added, p.Name) && r.values[p.Name] != nil:
			err = c.subtract(p, before, after)
		case r.values[p.Name] != after:
			changed = append(changed, p.Name)
		default:
			err = u.put(t, inv, c, p, before)
		}
		if err != nil {
			return err
		}
	}
	if err := inv.changedSince(changed); err != nil || len(c.assigned) == 0 {
		return err
	}
	return u.apply(t, c)
}

// subtract takes an add back, and leaves what others have added since.
func (c *change) subtract(p *ontology.Property, before, after sif.Value) error {
	a := assignment{path: "data", property: p}
	if from, isFloat := before.(float64); isFloat {
		a.value = from - after.(float64)
	} else {
		x, _ := decimal.Parse(sif.Format(before)) // only finite numbers can be added to
		y, _ := decimal.Parse(sif.Format(after))
		if _, err := decimal.Context.Sub(x, x, y); err != nil {
			return err
		}
		a.value = x.Text('f')
	}
	untouched := c.before[p.Name] == after
	err := c.add(a)
	if untouched && err == nil { // floats do not come back exactly
		c.after[p.Name] = before
	}
	return err
}

// put gives a property its earlier value. A row that it names must exist, or be restored by this undo.
func (u *undo) put(t *Tx, inv inverse, c *change, p *ontology.Property, v sif.Value) error {
	c.set(p, v, "")
	rel := p.Relation
	if rel == nil || v == nil {
		return nil
	}
	exists, err := t.exists(t.everyRow(rel.To), collatedEquals(rel.Remote, v))
	restoresIt := func(other inverse) bool {
		return other.after == nil && other.entity.Is(rel.To) && other.before[rel.Remote.Name] == v
	}
	if err != nil || exists || slices.ContainsFunc(u.inverses, restoresIt) {
		return err
	}
	return conflictf("the earlier %s of %s no longer exists", p.Name, inv.row())
}

// remove takes a create back. No cascade may follow, as that would take rows which the write did not make.
func (u *undo) remove(t *Tx, inv inverse, r *record) error {
	var changed []string
	for _, p := range r.entity.Properties {
		if inv.owns(p, r) && r.values[p.Name] != inv.after[p.Name] {
			changed = append(changed, p.Name)
		}
	}
	if err := inv.changedSince(changed); err != nil {
		return err
	}
	for _, rel := range r.entity.Referrers {
		if r.values[rel.Remote.Name] == nil {
			continue
		}
		referrers, err := t.load(t.allRows(rel.From), collatedEquals(rel.Local, r.values[rel.Remote.Name]), 2)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(referrers, func(other *record) bool { return other != r }) {
			return conflictf("%s has come to be referred to, by %s", inv.row(), referrerName(rel))
		}
	}
	if err := t.checkVerbSupported(&write{entity: r.entity, verb: sif.Delete}); err != nil {
		return err
	}
	return t.deleteAll(u.view, []*record{r})
}

func referrerName(rel *ontology.Relation) string {
	if link := rel.From.Link; link != nil {
		return link.From.Name + "." + link.Name
	}
	return rel.From.Name + "." + rel.Name
}

// restore takes a delete back: it creates the row again with its key, or takes the mark off one that was only marked.
func (u *undo) restore(t *Tx, inv inverse) error {
	e := inv.entity
	holders, err := t.load(t.everyRow(e.Root()), equalTo(e.Key, inv.before), 1)
	if err != nil {
		return err
	}
	c := t.change(u.view, sif.Create, &record{tx: t, entity: e, values: source.Row{}})
	c.before = nil
	if len(holders) > 0 {
		if c.marked, err = t.markedImage(inv, holders[0]); err != nil {
			return err
		}
	} else if atomic, _ := t.Atomic(); !atomic && e.Key[0].Generate != "" { // the load has opened the store
		return conflictf("%s cannot come back with its key, since its store chooses the keys", inv.row())
	}
	for _, p := range e.Properties {
		if p.Rollup != nil || (p.Touch && c.marked != nil) {
			continue
		}
		if err := u.put(t, inv, c, p, inv.before[p.Name]); err != nil {
			return err
		}
	}
	return u.apply(t, c)
}

// markedImage returns the values of the row that has the key of a deleted one, if it is that row with a soft delete's mark.
func (t *Tx) markedImage(inv inverse, holder *record) (source.Row, error) {
	mark := inv.entity.SoftDelete
	if mark == nil || holder.entity != inv.entity || holder.values[mark.Name] == nil || holder.values[mark.Name] == false {
		return nil, conflictf("%s exists again", inv.row())
	}
	var changed []string
	for _, p := range inv.entity.Properties {
		if p != mark && inv.owns(p, holder) && !p.Type.Temporal() && holder.values[p.Name] != inv.before[p.Name] {
			changed = append(changed, p.Name)
		}
	}
	delete(t.records, holder.id())
	return holder.values, inv.changedSince(changed)
}

// relink takes a link or an unlink back.
func (u *undo) relink(t *Tx, inv inverse) error {
	verb := sif.Unlink
	pair := &record{tx: t, entity: inv.entity, values: inv.after}
	if inv.after == nil {
		verb = sif.Link
		pair.values = inv.before
	}
	name := fmt.Sprintf("the link %s.%s of %s", inv.entity.Link.From.Name, inv.entity.Link.Name, nearest.Clip(pair.keyText()))
	var ends [2]*record
	for i, end := range inv.entity.Relations {
		var err error
		if ends[i], err = pair.related(end); err != nil {
			return err
		} else if ends[i] == nil {
			return conflictf("an end of %s has been deleted since", name)
		}
	}
	found, err := t.load(t.allRows(inv.entity), pair.identity(), 1)
	switch {
	case err != nil:
		return err
	case verb == sif.Link && len(found) > 0:
		return conflictf("%s has been made again since", name)
	case verb == sif.Unlink && len(found) == 0:
		return conflictf("%s has been removed since", name)
	case verb == sif.Unlink:
		pair = found[0]
	}
	return t.applyLink(u.view, verb, pair, ends[0], ends[1])
}

func (u *undo) apply(t *Tx, c *change) error {
	if err := t.checkVerbSupported(&write{entity: c.record.entity, verb: c.verb}); err != nil {
		return err
	}
	return t.apply(c)
}
