package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// irreversible is what an undo cannot take back of its writes. It holds no value of any row.
type irreversible struct {
	// Deliveries counts them by action.
	Deliveries  map[string]int   `json:"deliveries,omitempty"`
	SideEffects []sif.SideEffect `json:"sideEffects,omitempty"`
	// Unmapped names the entities whose deleted rows may have had columns that the domain does not know.
	Unmapped []string `json:"unmapped,omitempty"`
	// Automatic names the properties, as Entity.property, that the database set by itself.
	Automatic []string `json:"automatic,omitempty"`
	// ErasedChanges counts those that an erasure has touched, and Lost the writes whose images retention has erased.
	ErasedChanges int `json:"erasedChanges,omitempty"`
	Lost          int `json:"lost,omitempty"`
}

func (g *Gate) irreversibleOf(writes []audit.Record, lost []int64) irreversible {
	rest := irreversible{Deliveries: map[string]int{}, Lost: len(lost)}
	unmapped := map[string]bool{}
	automatic := map[string]bool{}
	for _, w := range writes {
		for _, action := range w.Deliveries {
			rest.Deliveries[action]++
		}
		rest.addSideEffects(w.SideEffects)
		s := g.sourceNamed(w.Source)
		for _, c := range w.Changes {
			e := g.Domain.Ontology.Entity(c.Entity)
			switch {
			case c.Erased:
				rest.ErasedChanges++
			case c.Op == sif.Delete && s != nil && !s.Managed && e != nil && e.SoftDelete == nil:
				unmapped[c.Entity] = true
			case c.Before != nil:
				for _, name := range c.Automatic {
					automatic[c.Entity+"."+name] = true
				}
			}
		}
	}
	rest.Unmapped = slices.Sorted(maps.Keys(unmapped))
	rest.Automatic = slices.Sorted(maps.Keys(automatic))
	return rest
}

// addSideEffects adds up the rows of those that are alike.
func (rest *irreversible) addSideEffects(effects []sif.SideEffect) {
	for _, effect := range effects {
		i := slices.IndexFunc(rest.SideEffects, func(other sif.SideEffect) bool {
			other.Rows = effect.Rows
			return other == effect
		})
		if i < 0 {
			rest.SideEffects = append(rest.SideEffects, effect)
		} else {
			rest.SideEffects[i].Rows += effect.Rows
		}
	}
}

// showIrreversible words it for a reader who sees the whole diff.
func (g *Gate) showIrreversible(ctx context.Context, vis *access.Visibility, rest irreversible) (lines []string) {
	for _, action := range slices.Sorted(maps.Keys(rest.Deliveries)) {
		lines = append(lines, fmt.Sprintf("what the action %s has sent or done (%s)", action, times(rest.Deliveries[action])))
	}
	for _, effect := range rest.SideEffects {
		if vis.SeesSideEffects(ctx, g.Engine.EntitiesOf(effect)) {
			lines = append(lines, "a side effect of the write: "+effect.String())
		} else {
			lines = append(lines, "a side effect of the write, which this caller may not see")
		}
	}
	switch {
	case len(rest.Automatic) > 0 && vis.SeesAllRecords(ctx):
		lines = append(lines, "what the database set by itself: "+nearest.List(rest.Automatic))
	case len(rest.Automatic) > 0:
		lines = append(lines, "values that the database set by itself")
	}
	if len(rest.Unmapped) > 0 {
		lines = append(lines, fmt.Sprintf("the columns of %s that the domain does not map, if there are any: they get their defaults", nearest.List(rest.Unmapped)))
	}
	if rest.ErasedChanges > 0 {
		lines = append(lines, fmt.Sprintf("the changes to rows that have been erased (%d)", rest.ErasedChanges))
	}
	if rest.Lost > 0 {
		lines = append(lines, fmt.Sprintf("the writes whose images retention has erased (%d)", rest.Lost))
	}
	return lines
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprint(n, " times")
}
