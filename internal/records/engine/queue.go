package engine

import (
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// New rows that have passed all that comes before the store wait in a queue, so that the store can take many at once.
// Any query or other write empties it first, so nothing reads a state that lacks them. What comes after the store
// then runs for each in turn. That sees the later rows too, so rows are queued only where it reads no row but its own.

// mayQueue reports whether the new rows of a write fare the same when they are stored together.
func (t *Tx) mayQueue(w *write) bool {
	e := w.entity
	if _, ok := t.Store().(source.BulkInserter); !ok {
		return false
	}
	if w.view.skipsRules() {
		return true
	}
	readsOthers := func(check *ontology.Check) bool {
		return slices.Contains(check.On, sif.Create) && (check.Guard.Check == "" || !t.engine.readsOwnValues(e, check.Guard.Check))
	}
	ruleReadsOthers := func(rule *domain.Approval) bool {
		return rule.When != "" && rule.Matches(e, sif.Create, "") && !t.engine.readsOwnValues(e, rule.When)
	}
	return len(e.Then[sif.Create]) == 0 && !slices.ContainsFunc(e.Checks, readsOthers) && !slices.ContainsFunc(t.engine.domain.Approvals, ruleReadsOthers)
}

// readsOwnValues reports whether a new row of e can change nothing that an expression reads about another one:
// it follows no relation but stored ones to other families, and reads no rollup.
func (e *Engine) readsOwnValues(entity *ontology.Entity, expression string) bool {
	program, err := e.domain.Exprs.Compile(entity, expression)
	if err != nil {
		return false
	}
	for _, name := range program.Reads {
		if p := entity.Property(name); p == nil || p.Rollup != nil {
			return false
		}
	}
	for _, s := range program.Selects {
		p := s.Entity.Property(s.Name)
		if p == nil || p.Rollup != nil || (p.Relation != nil && p.Relation.To.Root() == entity.Root()) {
			return false
		}
	}
	return true
}

// insertFailedHere reports whether the next change is among those that an earlier attempt could not store together.
func (t *Tx) insertFailedHere() bool {
	return t.plan.failedInsert != nil && len(t.changes)+len(t.queue) >= *t.plan.failedInsert
}

// flush stores the queued rows, and finishes their changes.
func (t *Tx) flush() error {
	if len(t.queue) == 0 {
		return nil
	}
	queue := t.queue
	t.queue = nil
	reads := t.reads // an expression may be under way
	defer func() { t.reads = reads }()
	together, err := t.storeTogether(queue)
	if err != nil {
		return err
	}
	for _, c := range queue {
		if !together {
			err = t.store(c)
		}
		if err == nil {
			err = t.finish(c, nil)
		}
		if err != nil {
			return atRow(c.record.place, err)
		}
	}
	return nil
}

// ofNoRow lists the failures that no single row is at fault for.
var ofNoRow = []source.Failure{source.Contended, source.Unreachable, source.Behind, source.Unsupported}

// storeTogether is [Tx.store] for several new rows, and reports whether their store has taken them so.
// A store that refuses them does not say which, so the batch starts over, and then stores them one at a time.
func (t *Tx) storeTogether(queue []*change) (bool, error) {
	if len(queue) == 1 {
		return false, nil
	}
	rows := make([]source.Row, len(queue))
	for i, c := range queue {
		rows[i] = c.after
	}
	stored, err := t.session.InsertAll(t.ctx, queue[0].record.entity, rows)
	switch {
	case errors.Is(err, source.ErrDeclined):
		return false, nil
	case err != nil && (t.ctx.Err() != nil || slices.ContainsFunc(ofNoRow, func(f source.Failure) bool { return Failed(err, f) })):
		return false, err
	case err != nil:
		t.plan.failedInsert = new(len(t.changes))
		return false, &source.Error{Failure: source.Contended, Err: err}
	}
	for i, c := range queue {
		if stored != nil {
			t.takeGenerated(c, stored[i])
		}
		c.record.values = c.after
		c.record.volatile = c.volatile
		t.records[c.record.id()] = c.record
	}
	return true, nil
}
