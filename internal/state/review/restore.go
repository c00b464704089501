package review

import (
	"context"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// batchKind is the only kind of proposal that can write outside the state store.
const batchKind = "records"

// A Doubt marks a proposal that was pending in a backup, and that its source may have applied since.
// Its state is unknown until the source, or else a person, has said.
type Doubt struct {
	// Backup is when the backup was taken, and ReceiptsKept whether sources kept proof of approvals by then.
	Backup       time.Time `json:"backup"`
	ReceiptsKept bool      `json:"receiptsKept,omitempty"`
	// Approval is the one that the replaced store had, or nil.
	Approval *sif.Decision `json:"approval,omitempty"`
	// NeedsPerson says that the source cannot tell.
	NeedsPerson bool `json:"needsPerson,omitempty"`
}

// CarryOver brings the undecided proposals of a backup up to date with the store that it replaces. Continues
// says that the replaced store went on from the backup, and so knows of every approval since.
func (st *Store) CarryOver(ctx context.Context, tx *state.Tx, replaced state.Querier, continues bool, doubt Doubt) error {
	undecided, err := st.heads(ctx, tx, "state IN ('pending', 'unknown')")
	if err != nil {
		return err
	}
	for _, head := range undecided {
		if head.State == sif.StateUnknown && head.Restored == nil {
			continue // an interrupted write, which waits for a person anyway
		}
		s, err := st.Load(ctx, tx, head.ID)
		if err != nil {
			return err
		}
		later, err := st.Load(ctx, replaced, s.ID)
		if Missing(err) {
			later = &Stored{Proposal: sif.Proposal{State: sif.StateUnknown}}
		} else if err != nil {
			return err
		}
		if err := st.carryOver(ctx, tx, s, later, continues, doubt); err != nil {
			return err
		}
	}
	return st.carryOverAttempts(ctx, tx, replaced)
}

func (st *Store) carryOver(ctx context.Context, tx *state.Tx, s, later *Stored, continues bool, doubt Doubt) error {
	if later.State == sif.StateRejected || later.State == sif.StateWithdrawn {
		entry := audit.New(audit.Decision, "", access.Principal{Caller: later.Decision.Caller}, later.Decision.Time)
		return st.end(ctx, tx, s, later.State, Ending{Decision: later.Decision, Entry: entry})
	}
	neverApplied := continues && later.claims == 0 && slices.Contains([]sif.State{sif.StatePending, sif.StateStale, sif.StateExpired}, later.State)
	if s.Kind != batchKind || (neverApplied && s.Restored == nil) {
		return nil
	}
	if s.Restored == nil { // or else the doubt of an earlier restore stands
		s.Restored = &doubt
	}
	s.Restored.NeedsPerson = false
	if later.State == sif.StateApproved {
		s.Restored.Approval = later.Decision
	} else if later.Restored != nil && later.Restored.Approval != nil {
		s.Restored.Approval = later.Restored.Approval
	}
	s.State = sif.StateUnknown
	s.claimedUntil = time.Time{} // no process runs during a restore
	return st.save(ctx, tx, s)
}

// carryOverAttempts copies the writes that were interrupted after the backup, which their sources may hold.
func (st *Store) carryOverAttempts(ctx context.Context, tx *state.Tx, replaced state.Querier) error {
	attempts, err := st.heads(ctx, replaced, "state = 'unknown'")
	if err != nil {
		return err
	}
	for _, head := range attempts {
		_, err := st.Load(ctx, tx, head.ID)
		if err == nil {
			continue
		}
		if !Missing(err) {
			return err
		}
		s, err := st.Load(ctx, replaced, head.ID)
		if err != nil {
			return err
		}
		if err := st.save(ctx, tx, s); err != nil {
			return err
		}
	}
	return nil
}

func (st *Store) heads(ctx context.Context, q state.Querier, condition string) (list []*Stored, _ error) {
	err := q.Query(ctx, "SELECT "+columns+" FROM ontogate_proposals WHERE domain = $1 AND "+condition+" ORDER BY seq", state.Args(st.Domain), func(row state.Scanner) error {
		s, err := scan(row)
		list = append(list, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

// Restored returns, without their bodies, the proposals with a [Doubt] that their sources have not been asked about.
func (st *Store) Restored(ctx context.Context) ([]*Stored, error) {
	list, err := st.heads(ctx, st.DB, "state = 'unknown'")
	return slices.DeleteFunc(list, func(s *Stored) bool { return s.Restored == nil || s.Restored.NeedsPerson }), err
}

// Claimed returns, without their bodies, the pending proposals whose approval is under way or was interrupted.
func (st *Store) Claimed(ctx context.Context) ([]*Stored, error) {
	return st.heads(ctx, st.DB, "state = 'pending' AND claims > 0")
}

// Reopen makes a proposal with a [Doubt] pending again, as its source does not have it.
func (st *Store) Reopen(ctx context.Context, tx *state.Tx, id string) error {
	s, err := st.loadIn(ctx, tx, id, sif.StateUnknown, 0)
	if err != nil {
		return err
	}
	s.State = sif.StatePending
	s.Restored = nil
	return st.save(ctx, tx, s)
}

// LeaveToPerson records that the source of a proposal with a [Doubt] cannot tell whether it was applied.
func (st *Store) LeaveToPerson(ctx context.Context, tx *state.Tx, id string) error {
	s, err := st.loadIn(ctx, tx, id, sif.StateUnknown, 0)
	if err != nil {
		return err
	}
	s.Restored.NeedsPerson = true
	return st.save(ctx, tx, s)
}
