package memory

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/internal/memory/binding"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// checkInvariants refuses statements that turn a check over a rollup from true to false, as the engine refuses such a batch.
// A check that is false already is left alone, so that the rows under it can be repaired step by step.
// A new row counts as having had no rows under it, unless it is restored.
func (t *checkedDraft) checkInvariants(before, after *binding.Rows, restored map[store.ID]bool) {
	type invariant struct {
		check *ontology.Check
		row   store.ID
	}
	seen := map[invariant]bool{}
	for _, rc := range t.rollupChecks() {
		if !after.Holds(rc.Entity) {
			continue // a rollup stays within one source
		}
		for _, s := range t.rowsAbove(rc.Rollup, before, after) {
			now := graphRow{rows: after, entity: after.RowType(rc.Entity, s), subject: s, aggregate: t.opts.Aggregate}
			if now.entity == nil || restored[s] || seen[invariant{rc.Check, s}] {
				continue
			}
			seen[invariant{rc.Check, s}] = true
			was := graphRow{rows: before, entity: before.RowType(rc.Entity, s), subject: s, aggregate: t.opts.Aggregate}
			if was.entity == nil {
				was = now
				was.childless = true
			}
			t.checkInvariant(rc.Check.Guard, was, now)
		}
	}
}

func (t *checkedDraft) checkInvariant(guard *ontology.Guard, was, now graphRow) {
	holds := func(row graphRow) (bool, error) {
		program, err := t.opts.Domain.Exprs.Compile(row.entity, guard.Check)
		if err != nil {
			return false, err
		}
		return program.Holds(&expr.Vars{Row: row})
	}
	refuse := func(code sif.Code, hint, message string) {
		t.errors.add(code, func() sif.Finding {
			return t.findingAt(store.Triple{S: now.subject}, hint, "%s: %s", t.name(now.subject), message)
		})
	}
	var outside bool
	was.leftMemory = &outside
	now.leftMemory = &outside
	held, _ := holds(was) // one that cannot be evaluated does not hold
	still, _ := holds(now)
	if outside {
		refuse(sif.Forbidden, "Use an intent for it, with submit_sif.", "a check over the rows that this writes also reads records outside the memory")
	} else if held && !still {
		message := t.opts.Domain.Exprs.Over(now.entity).Message(guard.Message, &expr.Vars{Row: now})
		refuse(sif.CheckFailed, "", cmp.Or(message, "the guard "+guard.Name+" does not allow this"))
	}
}

// rowsAbove returns the rows whose rollup the change may alter, in the order of their IDs.
func (t *checkedDraft) rowsAbove(rollup *ontology.Property, before, after *binding.Rows) []store.ID {
	relation := rollup.Rollup.Relation
	children := t.changedRows(relation.To, before, after)
	if of := rollup.Rollup.Of; of != nil && of.Rollup != nil {
		children = append(children, t.rowsAbove(of, before, after)...)
	}
	var parents []store.ID
	for _, child := range children {
		parents = append(parents, before.Related(child, relation.Inverse)...)
		parents = append(parents, after.Related(child, relation.Inverse)...)
	}
	slices.Sort(parents)
	return slices.Compact(parents)
}

// changedRows returns the rows of e at either end of a statement that the graph gains or loses, inferred ones included.
func (t *checkedDraft) changedRows(e *ontology.Entity, before, after *binding.Rows) (rows []store.ID) {
	seen := map[store.ID]bool{}
	for _, triples := range [][]store.Triple{t.difference.Add, t.difference.Remove, t.change.Add, t.change.Remove} {
		for _, triple := range triples {
			for _, s := range [...]store.ID{triple.S, triple.O} {
				if !seen[s] && (before.TypeOf(e, s) != nil || after.TypeOf(e, s) != nil) {
					rows = append(rows, s)
				}
				seen[s] = true
			}
		}
	}
	return rows
}

// An aggregator works out a rollup from the rows that it covers.
type aggregator = func(rollup *ontology.Property, rows []source.Row) (sif.Value, error)

// A graphRow is a row of the memory as an [expr.Row].
type graphRow struct {
	rows      *binding.Rows
	entity    *ontology.Entity
	subject   store.ID
	aggregate aggregator
	// childless makes its rollups those of a row that has just been created.
	childless bool
	// leftMemory is set when an expression follows a relation into another source, which only the engine can read.
	leftMemory *bool
}

func (r graphRow) Entity() *ontology.Entity { return r.entity }

func (r graphRow) Value(p *ontology.Property) (sif.Value, error) {
	if p.Rollup == nil {
		return r.rows.Value(r.entity, r.subject, p.Name), nil
	}
	if r.childless {
		return r.aggregate(p, nil)
	}
	var rows []source.Row
	for _, child := range r.related(p.Rollup.Relation) {
		row := source.Row{}
		for _, input := range p.Rollup.Reads() {
			var err error
			if row[input.Name], err = child.Value(input); err != nil {
				return nil, err
			}
		}
		rows = append(rows, row)
	}
	return r.aggregate(p, rows)
}

func (r graphRow) Related(relation *ontology.Relation) (rows []expr.Row, _ error) {
	if !r.rows.Holds(relation.To) {
		*r.leftMemory = true
		return nil, errors.New(relation.To.Name + " is not in the memory")
	}
	related := r.related(relation)
	slices.SortFunc(related, func(a, b graphRow) int {
		key := relation.To.Key[0].Name
		x := r.rows.Value(a.entity, a.subject, key)
		y := r.rows.Value(b.entity, b.subject, key)
		m, _ := x.(int64)
		n, _ := y.(int64)
		return cmp.Or(cmp.Compare(m, n), cmp.Compare(sif.Format(x), sif.Format(y)))
	})
	for _, row := range related {
		rows = append(rows, row)
	}
	return rows, nil
}

func (r graphRow) related(relation *ontology.Relation) (related []graphRow) {
	for _, s := range r.rows.Related(r.subject, relation) {
		related = append(related, graphRow{rows: r.rows, entity: r.rows.RowType(relation.To, s), subject: s, aggregate: r.aggregate, leftMemory: r.leftMemory})
	}
	return related
}
