package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// rowsPerQuery is how many rows' later records are asked for at once, and how many of those are read at a time.
const rowsPerQuery = 500

// reusedKeys returns a conflict for each write that added to a row whose key another row has taken since.
// An add is taken back from whatever number is there, so the values do not show that.
func (u *undoRun) reusedKeys(ctx context.Context) (conflicts sif.Errors, _ error) {
	firstAdd := map[string]int64{}
	for _, w := range slices.Backward(u.writes) {
		for _, c := range w.Changes {
			if len(c.Added) > 0 && !c.Erased {
				firstAdd[audit.RowName(c.Entity, c.Key.Values...)] = w.Seq
			}
		}
	}
	for rows := range slices.Chunk(slices.Sorted(maps.Keys(firstAdd)), rowsPerQuery) {
		for f := (audit.Filter{Rows: rows, After: u.writes[0].Seq, Oldest: true, Limit: rowsPerQuery}); ; {
			later, err := audit.List(ctx, u.Workspace.DB, u.ID, f)
			if err != nil {
				return nil, err
			} else if len(later) == 0 {
				break
			}
			f.After = later[len(later)-1].Seq
			for _, r := range later {
				conflict, err := u.takesKey(ctx, r, firstAdd)
				if err != nil {
					return nil, err
				} else if conflict != nil {
					conflicts = append(conflicts, conflict)
				}
			}
		}
	}
	return conflicts, nil
}

// takesKey returns a conflict if a record has created one of some rows after it was added to, and that create stands.
func (u *undoRun) takesKey(ctx context.Context, r audit.Record, firstAdd map[string]int64) (*sif.Error, error) {
	undoneWith := slices.ContainsFunc(u.writes, func(w audit.Record) bool { return w.Seq == r.Seq })
	if r.Payload == nil || len(r.Undoes) > 0 || undoneWith {
		return nil, nil
	}
	for _, c := range r.Changes {
		added := firstAdd[audit.RowName(c.Entity, c.Key.Values...)]
		if c.Op != sif.Create || added == 0 || added > r.Seq {
			continue
		}
		undo, err := u.gate.UndoOf(ctx, u.Workspace.DB, r.Seq)
		if err != nil || (undo != nil && undo.State == sif.StateApproved) {
			return nil, err
		}
		return &sif.Error{Code: sif.Conflict, Path: fmt.Sprint("record ", added), Message: "its " + c.Entity + " has been deleted since, and another has that key now"}, nil
	}
	return nil, nil
}
