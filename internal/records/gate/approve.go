package gate

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// errDecided ends an approval that another decision has got ahead of.
var errDecided = fault.New(fault.Conflict, "", "the proposal has just been decided by someone else")

// Approve is part of [review.Kind]. It runs the batch again as its caller, under the roles
// and guards of now, and commits only if that does what was reviewed.
func (g *Gate) Approve(ctx context.Context, s *review.Stored, who access.Principal, d sif.Decision) error {
	b, err := decodeBody(s)
	if err != nil {
		return err
	}
	run := &batchRun{Gate: g, who: who, request: b.Request, approving: s, undo: b.Undo, intent: intentOf(b.Request)}
	ctx, cancel := run.detached(ctx)
	defer cancel()
	if err := g.Proposals.Claim(ctx, s.ID, d.Revision, g.Now().Add(run.timeLimit()+time.Second)); err != nil {
		return err
	}
	g.Step("claimed")
	differs, err := run.apply(ctx, b, d)

	// The time for the batch may be up, and its outcome must still be recorded.
	ctx, cancel = run.detached(ctx)
	defer cancel()
	relay := g.Relay
	if errors.Is(err, errDecided) {
		relay = g.Recover // the other approval may be another process's
	}
	relayErr := relay(ctx)
	switch {
	case differs != nil:
		return g.markStale(ctx, s, who, d, differs)
	case engine.Failed(err, source.Uncertain):
		return fault.New(fault.Unavailable, "Look at it again shortly: it is never applied twice.", "the store's answer was lost, so the proposal %s may have been applied", s.ID)
	case err != nil:
		releaseErr := g.DB.Write(ctx, g.Domain.ID, func(tx *state.Tx) error { return g.Proposals.Release(ctx, tx, s.ID) })
		return errors.Join(g.explain(err), releaseErr)
	case relayErr != nil:
		g.Log.Warn("a receipt waits to be relayed", "domain", g.Domain.ID, "error", relayErr)
		return fault.New(fault.Unavailable, "It will show as approved shortly.", "the proposal %s was applied, but that is not recorded yet", s.ID)
	}
	return nil
}

// apply commits the batch of the proposal that is being approved, unless it returns a difference or an error.
func (r *batchRun) apply(ctx context.Context, b *proposalBody, d sif.Decision) (differs *difference, _ error) {
	plan, err := r.planProposal(ctx, b)
	if err != nil {
		return r.differenceOfRefusal(err)
	}
	plan.MarkReviewed()
	err = r.Engine.Transact(ctx, plan, &r.trace, func(tx *engine.Tx) error {
		// As for an idempotency key, the receipt is looked for before the state.
		applied, err := tx.FindReceipt(approvalName(r.approving.ID))
		if err != nil || applied != nil {
			return cmp.Or(err, errDecided)
		}
		if err := r.checkStillPending(ctx, r.DB); err != nil {
			return err
		}
		var outcome *engine.Outcome
		outcome, differs, err = r.runAndCompare(tx, plan, b)
		if outcome == nil {
			return err
		}
		// The rules may have been edited while it waited.
		if err := review.Entitled(r.who, &r.approving.Proposal, access.ShowRules(r.currentRules(outcome), access.PartOfDiff)); err != nil {
			return err
		}
		_, err = r.commit(ctx, tx, plan.Writes(), func() *receipt { return r.approvalReceipt(plan.Writes(), outcome, d) })
		return err
	})
	return differs, err
}

func (r *batchRun) approvalReceipt(s *domain.Source, outcome *engine.Outcome, d sif.Decision) *receipt {
	entry := audit.New(audit.Decision, string(sif.StateApproved), r.who, r.Now())
	entry.Proposal = r.approving.ID
	entry.Proposer = r.approving.Caller
	entry.Comment = d.Comment
	entry.Intent = r.intent
	entry.Trace = r.trace
	entry.Undoes = r.undo.records()
	receipt := r.newReceipt(entry, s, outcome, sif.Response{})
	receipt.Decision = &d
	receipt.Results = outcome.Results
	return receipt
}

// checkStillPending returns [errDecided] if the run is an approval, and its proposal no longer waits.
func (r *batchRun) checkStillPending(ctx context.Context, q state.Querier) error {
	if r.approving == nil {
		return nil
	}
	s, err := r.Proposals.Load(ctx, q, r.approving.ID)
	if err != nil {
		return stateStoreFailure(err)
	}
	if s.State != sif.StatePending {
		return errDecided
	}
	return nil
}

// differenceOfRefusal turns a refusal into a difference. Any other error may pass, so it leaves the proposal pending.
func (g *Gate) differenceOfRefusal(err error) (*difference, error) {
	if errors.Is(err, engine.ErrUnverified) {
		return nil, fault.New(fault.Unavailable, "Nothing was applied. Approve it again once the guard's service answers.", "a guard of this batch gave no answer")
	}
	response := g.Engine.Answer(err)
	if response.Status != sif.Refused {
		return nil, err
	}
	return &difference{Refused: response.Errors}, nil
}

func (g *Gate) markStale(ctx context.Context, s *review.Stored, who access.Principal, d sif.Decision, differs *difference) error {
	body, err := editBody(s, func(b *proposalBody) { b.Difference = differs })
	if err != nil {
		return err
	}
	entry := audit.New(audit.Decision, "", who, g.Now())
	entry.Errors = sif.Errors{{Code: sif.Stale, Message: strings.Join(differs.allLines(), "; ")}}
	return g.DB.Write(ctx, g.Domain.ID, func(tx *state.Tx) error {
		return g.Proposals.Decide(ctx, tx, sif.StateStale, review.Ending{ID: s.ID, Decision: &d, Body: body, Entry: entry})
	})
}
