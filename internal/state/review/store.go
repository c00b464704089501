package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Store holds the proposals of one domain, and is the only code that moves one from a state to the next:
//
//	pending → approved, rejected, stale, expired, withdrawn
//	pending → unknown → approved, rejected, pending
//
// A method that takes a transaction needs one that holds the domain's lock. It reads the proposal
// again there, so what it checks cannot change before it saves. Who may ask for a move is [Inbox]'s business.
type Store struct {
	DB     *state.DB
	Domain string
	Now    func() time.Time
	// Notify is sent for each new proposal, with the address that Link gives for it.
	Notify []*ontology.Action
	Link   func(id string) string
	// Expires is how long a proposal waits, unless it is zero.
	Expires time.Duration
	// MaxPending is how many proposals one caller may have waiting.
	MaxPending int
}

// A Draft is what a new proposal is made of.
type Draft struct {
	ID, Kind        string
	Caller          sif.Caller
	Reason, Summary string
	Rules           []access.ApprovalRule
	Body            []byte
}

func (st *Store) now() time.Time { return st.Now().UTC().Truncate(time.Millisecond) }

func (st *Store) newStored(d Draft, in sif.State) *Stored {
	return &Stored{
		Proposal:      sif.Proposal{ID: d.ID, Kind: d.Kind, State: in, Revision: 1, Caller: d.Caller, Reason: d.Reason, Summary: d.Summary, Created: st.now()},
		ApprovalRules: d.Rules,
		Body:          d.Body,
	}
}

// Load returns a proposal, whoever asks.
func (st *Store) Load(ctx context.Context, q state.Querier, id string) (*Stored, error) {
	return Load(ctx, q, st.Domain, id)
}

// loadIn returns a proposal that is in a state, and at a revision unless that is zero.
func (st *Store) loadIn(ctx context.Context, tx *state.Tx, id string, want sif.State, revision int) (*Stored, error) {
	s, err := st.Load(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	return s, s.Expect(want, revision)
}

// Add stores a pending proposal, and notifies the reviewers. If the caller has too many, the error is a *[sif.Error].
func (st *Store) Add(ctx context.Context, tx *state.Tx, d Draft) error {
	if tooLong := limit.Note("reason", d.Reason); tooLong != nil {
		return tooLong
	}
	waiting, err := Count(ctx, tx, st.Domain, Filter{State: sif.StatePending, Caller: &d.Caller})
	if err != nil {
		return err
	}
	if waiting >= st.MaxPending {
		return limit.Exceeded("pendingProposals", "Wait until some are decided.", "the caller has %d proposals waiting already", waiting)
	}
	s := st.newStored(d, sif.StatePending)
	if st.Expires > 0 {
		s.Expires = s.Created.Add(st.Expires)
	}
	if err := st.notify(ctx, tx, s); err != nil {
		return err
	}
	return st.save(ctx, tx, s)
}

// A Revision replaces the content of a pending proposal.
type Revision struct {
	// Of is the revision that it was made from.
	Of      int
	Summary string
	// Reason is added to those that the proposal has, and Editor, unless it is empty, to its editors.
	Reason, Editor string
	Body           []byte
}

// Revise stores the next revision of a pending proposal.
func (st *Store) Revise(ctx context.Context, tx *state.Tx, id string, r Revision) error {
	s, err := st.loadIn(ctx, tx, id, sif.StatePending, r.Of)
	if err != nil {
		return err
	}
	if r.Reason != "" && !strings.Contains(s.Reason, r.Reason) {
		s.Reason = strings.TrimSpace(s.Reason + "\n" + r.Reason)
		if tooLong := limit.Note("reason", s.Reason); tooLong != nil {
			return tooLong
		}
	}
	if r.Editor != "" && !slices.Contains(s.Editors, r.Editor) {
		s.Editors = append(s.Editors, r.Editor)
	}
	s.Revision++
	s.Summary = r.Summary
	s.Body = r.Body
	return st.save(ctx, tx, s)
}

// Claim marks a pending proposal as being applied to a source, until a time at the latest.
// A claim keeps a rejection from slipping in between the last look at the state and the source's commit.
func (st *Store) Claim(ctx context.Context, id string, revision int, until time.Time) error {
	return st.DB.Write(ctx, st.Domain, func(tx *state.Tx) error {
		s, err := st.loadIn(ctx, tx, id, sif.StatePending, revision)
		if err != nil {
			return err
		}
		s.claim(until)
		return st.save(ctx, tx, s)
	})
}

// Release takes back one claim, of an approval that has certainly written nothing or of an attempt that is over.
func (st *Store) Release(ctx context.Context, tx *state.Tx, id string) error {
	s, err := st.Load(ctx, tx, id)
	if err != nil {
		return err
	}
	s.release()
	return st.save(ctx, tx, s)
}

// AddAttempt records a write that is about to be sent to a source without receipts, as a proposal whose
// state is unknown. If the process dies or the answer is lost, that is what remains.
func (st *Store) AddAttempt(ctx context.Context, tx *state.Tx, d Draft, until time.Time) error {
	s := st.newStored(d, sif.StateUnknown)
	s.claim(until)
	return st.save(ctx, tx, s)
}

// RemoveAttempt forgets what [Store.AddAttempt] has stored, once the outcome of the write is known.
func (st *Store) RemoveAttempt(ctx context.Context, tx *state.Tx, id string) error {
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_proposals WHERE id = $1 AND state = 'unknown'", id)
	return err
}

// BeginAttempt is [Store.AddAttempt] for the approval of a pending proposal.
func (st *Store) BeginAttempt(ctx context.Context, tx *state.Tx, id string, revision int, body []byte, until time.Time) error {
	s, err := st.loadIn(ctx, tx, id, sif.StatePending, revision)
	if err != nil {
		return err
	}
	s.claim(until)
	s.State = sif.StateUnknown
	s.Body = body
	return st.save(ctx, tx, s)
}

// AbortAttempt makes a proposal pending again, as its source has certainly not taken the write.
func (st *Store) AbortAttempt(ctx context.Context, tx *state.Tx, id string, body []byte) error {
	s, err := st.loadIn(ctx, tx, id, sif.StateUnknown, 0)
	if err != nil {
		return err
	}
	s.release()
	s.State = sif.StatePending
	s.Body = body
	return st.save(ctx, tx, s)
}

// LoadUnsettled returns a proposal of unknown outcome whose write is no longer under way.
func (st *Store) LoadUnsettled(ctx context.Context, tx *state.Tx, id string) (*Stored, error) {
	s, err := st.loadIn(ctx, tx, id, sif.StateUnknown, 0)
	if err == nil && s.claimed(st.Now()) {
		err = fault.New(fault.Conflict, "Try again once the time for a batch has passed (limits.time).", "the write of the proposal %s may still be under way", s.ID)
	}
	return s, err
}

// An Ending is what is recorded when a proposal reaches its final state.
type Ending struct {
	ID string
	// Decision is nil for an expiry. Its Revision, unless it is zero, must still be the proposal's.
	Decision *sif.Decision
	// Body, unless it is nil, replaces the proposal's.
	Body []byte
	// Entry goes into the audit log, completed with the state, the id and the decision's comment.
	Entry audit.Entry
}

// Decide ends a pending proposal: as approved, if it is applied in the same transaction; as stale; as rejected; or as withdrawn.
func (st *Store) Decide(ctx context.Context, tx *state.Tx, to sif.State, e Ending) error {
	s, err := st.loadIn(ctx, tx, e.ID, sif.StatePending, e.Decision.Revision)
	if err != nil {
		return err
	}
	if (to == sif.StateRejected || to == sif.StateWithdrawn) && s.claimed(st.Now()) {
		return errBeingApproved(s)
	}
	return st.end(ctx, tx, s, to, e)
}

// RecordApplied ends a proposal that a source is known to have applied, whatever was said of it meanwhile.
func (st *Store) RecordApplied(ctx context.Context, tx *state.Tx, e Ending) error {
	s, err := st.Load(ctx, tx, e.ID)
	if err != nil {
		return err
	}
	return st.end(ctx, tx, s, sif.StateApproved, e)
}

// RecordNotApplied rejects a proposal of unknown outcome that its source does not have.
func (st *Store) RecordNotApplied(ctx context.Context, tx *state.Tx, e Ending) error {
	s, err := st.LoadUnsettled(ctx, tx, e.ID)
	if err != nil {
		return err
	}
	return st.end(ctx, tx, s, sif.StateRejected, e)
}

// discard rejects, withdraws or expires a pending proposal, unless an approval has claimed it since it was seen.
// If it had claims then, the caller must have made sure that they applied nothing.
func (st *Store) discard(ctx context.Context, seen *Stored, to sif.State, who access.Principal, d *sif.Decision) error {
	return st.DB.Write(ctx, st.Domain, func(tx *state.Tx) error {
		s, err := st.loadIn(ctx, tx, seen.ID, sif.StatePending, seen.Revision)
		if err != nil {
			return err
		}
		if s.claimed(st.Now()) || s.claims > seen.claims {
			return errBeingApproved(s)
		}
		return st.end(ctx, tx, s, to, Ending{Decision: d, Entry: audit.New(audit.Decision, "", who, st.Now())})
	})
}

func errBeingApproved(s *Stored) error {
	return fault.New(fault.Conflict, "Look again in a minute.", "the proposal %s is being approved", s.ID)
}

func (st *Store) end(ctx context.Context, tx *state.Tx, s *Stored, to sif.State, e Ending) error {
	s.State = to
	s.Decision = e.Decision
	s.claims = 0
	s.Restored = nil
	if e.Body != nil {
		s.Body = e.Body
	}
	if err := st.save(ctx, tx, s); err != nil {
		return err
	}
	e.Entry.Status = string(to)
	e.Entry.Proposal = s.ID
	e.Entry.Proposer = s.Caller
	if e.Decision != nil {
		e.Entry.Comment = e.Decision.Comment
	}
	return audit.Append(ctx, tx, st.Domain, e.Entry)
}

// Stamp completes a decision on a proposal with who made it, and when.
func (st *Store) Stamp(who access.Principal, s *Stored, d sif.Decision) sif.Decision {
	return sif.Decision{Caller: who.Caller, Comment: d.Comment, Revision: s.Revision, Time: st.now()}
}

// Expire ends the proposals that have waited too long. It returns those that it had
// to leave because an approval of them was interrupted, and may have been applied.
func (st *Store) Expire(ctx context.Context) (interrupted []*Stored, _ error) {
	var overdue []*Stored
	err := st.DB.Query(ctx, "SELECT "+columns+" FROM ontogate_proposals WHERE domain = $1 AND state = 'pending' AND expires > 0 AND expires <= $2",
		state.Args(st.Domain, state.Millis(st.Now())), func(row state.Scanner) error {
			s, err := scan(row)
			overdue = append(overdue, s)
			return err
		})
	if err != nil {
		return nil, err
	}
	for _, s := range overdue {
		if s.claims > 0 {
			interrupted = append(interrupted, s)
		} else if err := st.expire(ctx, s); err != nil {
			return nil, err
		}
	}
	return interrupted, nil
}

// expire leaves alone a proposal that is being approved, or that another process has just ended.
func (st *Store) expire(ctx context.Context, s *Stored) error {
	err := st.discard(ctx, s, sif.StateExpired, access.Principal{}, nil)
	if err != nil && !errors.Is(err, fault.Conflict) {
		return fmt.Errorf("expire the proposal %s: %w", s.ID, err)
	}
	return nil
}
