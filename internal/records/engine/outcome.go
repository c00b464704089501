package engine

import (
	"maps"
	"reflect"
	"slices"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An Outcome is what a batch did.
type Outcome struct {
	Results    []sif.Result
	Changes    []sif.Change
	Deliveries []Delivery
	// Seen lists the rows that the results of finds and calls show, and Echoed those that the results of writes do.
	Seen, Echoed []sif.Seen
	// SideEffects are what the store wrote by itself.
	SideEffects []sif.SideEffect
	// Rules are the approval rules that it matched. If there are any, it needs a person.
	Rules []access.ApprovalRule
	// Charges are what it would spend of its caller's budgets, if it commits without review.
	Charges []Charge
}

// describeChanges puts the changes into the outcome.
func (t *Tx) describeChanges() {
	t.outcome.Changes = slices.Grow(t.outcome.Changes, len(t.changes))
	var names []string // of the last image, which the next one may share
	for _, c := range t.changes {
		e := c.record.entity
		values := c.after
		if values == nil {
			values = c.before
		}
		out := sif.Change{Op: c.verb, Entity: e.Name, Cause: c.cause, Command: c.command}
		for _, p := range e.Key {
			out.Key.Names = append(out.Key.Names, p.Name)
			out.Key.Values = append(out.Key.Values, values[p.Name])
		}
		if c.ends != nil {
			out.Entity = e.Link.From.Name
			out.Relation = e.Link.Name
			out.Label = c.ends[0].label(t.author) + " → " + c.ends[1].label(t.author)
		} else {
			out.Label = label(e, func(p *ontology.Property) sif.Value { return values[p.Name] })
			out.Before = rowImage(e, with(c.before, c.rollupsBefore))
			out.After = rowImage(e, with(c.after, c.rollupsAfter))
			if out.After != nil {
				if slices.Equal(out.After.Names, names) {
					out.After.Names = names
				}
				names = slices.Clip(out.After.Names)
			}
			out.Provisional = c.provisional()
			out.Added = c.added
			out.Automatic = c.automatic
		}
		if c.transition != nil {
			out.Transition = c.transition.Name
		}
		t.outcome.Changes = append(t.outcome.Changes, out)
	}
}

// with returns a row with more values, and nil for no row.
func with(row, more source.Row) source.Row {
	if row != nil && len(more) > 0 {
		row = maps.Clone(row)
		maps.Copy(row, more)
	}
	return row
}

// ClearGenerated takes the generated values out of the results, as they will be others once the batch is approved.
func (t *Tx) ClearGenerated() {
	for _, cell := range t.provisional {
		*cell = nil
	}
}

// provisional names the values of a change that may be others when it is approved.
func (c *change) provisional() (names []string) {
	for _, p := range c.record.entity.Properties {
		if c.volatile[p.Name] != "" || slices.Contains(c.volatileRollups, p.Name) || (c.transition != nil && c.isBaseOfAdd(p)) {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}

// TrimUpdates leaves of each updated row what its proposal pins: the key, the label, and the values that change.
// The rest is not shown, since it may change while the proposal waits.
func (e *Engine) TrimUpdates(changes []sif.Change) []sif.Change {
	trimmed := slices.Clone(changes)
	for i, c := range changes {
		entity := e.domain.Ontology.Entity(c.Entity)
		if c.Op != sif.Update || entity == nil {
			continue
		}
		shown := func(name string) bool {
			p := entity.Property(name)
			return p == nil || p.Rollup != nil || p.Name == ontology.TypeName || slices.Contains(entity.Key, p) || slices.Contains(entity.Label, p) ||
				slices.Contains(c.Provisional, name) || !reflect.DeepEqual(c.Before.Get(name), c.After.Get(name))
		}
		trimmed[i].Before = selectValues(c.Before, shown)
		trimmed[i].After = selectValues(c.After, shown)
	}
	return trimmed
}

// selectValues returns the values of a row whose names keep admits, and nil for no row.
func selectValues(row *sif.Row, keep func(name string) bool) *sif.Row {
	if row == nil {
		return nil
	}
	kept := new(sif.Row)
	for i, name := range row.Names {
		if keep(name) {
			kept.Names = append(kept.Names, name)
			kept.Values = append(kept.Values, row.Values[i])
		}
	}
	return kept
}
