package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An invariant is a check over a rollup, and a row for which it held before the batch wrote the rows under that rollup.
type invariant struct {
	check  *ontology.Check
	record *record
}

// watchInvariants finds the rows whose rollups a change is about to alter, and notes the checks that hold for them now.
// One that is false already is left alone, so that the rows under it can be repaired step by step.
func (t *Tx) watchInvariants(c *change) error {
	if c.view.skipsRules() {
		return nil
	}
	for _, rc := range t.engine.rollupChecks {
		for step, relation := range rc.Path {
			if !c.record.entity.Is(relation.To) || !c.altersAny(rc.Reads(step)) {
				continue
			}
			parents, err := t.rowsAbove(c, rc, step)
			if err != nil {
				return err
			}
			for _, parent := range parents {
				if err := t.watch(invariant{rc.Check, parent}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *change) altersAny(properties []*ontology.Property) bool {
	return c.before == nil || c.after == nil || slices.ContainsFunc(properties, c.alters)
}

// rowsAbove returns the rows of a check's entity from which its path leads to the changed row, as that is or as it will be.
func (t *Tx) rowsAbove(c *change, rc domain.RollupCheck, step int) ([]*record, error) {
	relation := rc.Path[step]
	keys := exec.Distinct([][]sif.Value{{c.before[relation.Remote.Name]}, {c.after[relation.Remote.Name]}}, 0)
	if len(keys) == 0 {
		return nil, nil
	}
	where := collatedAmong(source.Field{Property: relation.Local}, keys)
	for _, r := range slices.Backward(rc.Path[:step]) {
		where = related(r, where)
	}
	parents, err := t.load(t.allRows(rc.Entity), where, t.session.Held+1)
	if len(parents) > t.session.Held {
		return nil, limit.Exceeded("rowsHeld", "", "this write bears on a check of more than %d rows", t.session.Held)
	}
	return parents, err
}

func (t *Tx) watch(inv invariant) error {
	if t.watched[inv] || inv.record.toDelete {
		return nil
	}
	if t.watched == nil {
		t.watched = map[invariant]bool{}
	}
	t.watched[inv] = true
	holds, err := t.holds(inv.check.Guard.Check, t.engine.domain.Exprs.Over(inv.record.entity), &expr.Vars{Row: inv.record})
	if holds && err == nil {
		t.invariants = append(t.invariants, inv)
	}
	return t.storeErr
}

// checkInvariants refuses a batch that has turned a check over a rollup false. It runs at the end,
// so that one operation may break what the next one restores.
func (t *Tx) checkInvariants() error {
	for _, inv := range t.invariants {
		if inv.record.deleted {
			continue
		}
		if err := t.guard(inv.check.Guard, t.change(t.plan.view, sif.Update, inv.record), sif.CheckFailed, ""); err != nil {
			return err
		}
	}
	return nil
}
