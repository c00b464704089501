package sql

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An effectTracker finds out what a database writes by itself during one transaction.
type effectTracker interface {
	// track runs a statement that writes so many rows of a table. Columns are those that an update sets.
	track(ctx context.Context, target *table, verb sif.Verb, rows int, columns []string, statement func() error) error
	// interception says what may come between such a statement and its row.
	interception(ctx context.Context, target *table, verb sif.Verb) (interception, error)
	// noteIntercepted says that the statement which is being tracked has not written its row itself.
	noteIntercepted(target *table, verb sif.Verb)
	// effects returns them with Table set, and Entity not yet.
	effects(ctx context.Context, final bool) ([]sif.SideEffect, error)
}

var _ source.SideEffectReporter = (*tx)(nil)

// tracked runs a statement that writes one row of the domain under the transaction's tracker.
func (t *tx) tracked(ctx context.Context, q *query, target *table, verb sif.Verb, columns []string, statement func() error) error {
	if q.err != nil {
		return q.err
	}
	if target.Internal() {
		return statement()
	}
	return t.startTracker().track(ctx, target, verb, 1, columns, statement)
}

func (t *tx) startTracker() effectTracker {
	if t.tracker == nil {
		t.tracker = t.dialect.newTracker(t)
	}
	return t.tracker
}

// SideEffects is part of [source.SideEffectReporter].
func (t *tx) SideEffects(ctx context.Context, final bool) ([]sif.SideEffect, error) {
	if t.tracker == nil {
		return nil, nil
	}
	found, err := t.tracker.effects(ctx, final)
	var effects []sif.SideEffect
	for _, e := range found {
		mapped := t.binding.tableNamed(e.Table)
		if mapped != nil && mapped.Internal() {
			continue
		}
		if mapped != nil {
			e.Entity = mapped.Entity
			e.Table = ""
		}
		if !slices.Contains(effects, e) {
			effects = append(effects, e)
		}
	}
	slices.SortFunc(effects, func(a, b sif.SideEffect) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Entity, b.Entity), cmp.Compare(a.Op, b.Op), cmp.Compare(a.Cause, b.Cause))
	})
	return effects, err
}

// tableNamed returns the bound table with a [table.plainName], or nil. Of several
// entities on one table it returns the same one each time.
func (b *binding) tableNamed(name string) *table {
	for _, entity := range slices.Sorted(maps.Keys(b.tables)) {
		if t := b.tables[entity]; name != "" && t.plainName == name {
			return t
		}
	}
	return nil
}

// rowCounts counts written rows, by [table.plainName] and verb.
type rowCounts map[tableVerb]int

type tableVerb struct {
	table string
	verb  sif.Verb
}

func (c rowCounts) effects() (effects []sif.SideEffect) {
	for key, rows := range c {
		if rows > 0 {
			effects = append(effects, sif.SideEffect{Table: key.table, Op: key.verb, Rows: rows})
		}
	}
	return effects
}
