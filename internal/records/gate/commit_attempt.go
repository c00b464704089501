package gate

import (
	"context"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/budget"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An attemptCommitter is a write-ahead record, for a source that has no place for receipts. The write
// is first stored as a proposal whose state is unknown. If the process dies or the source's
// answer is lost, that is what remains, until a person settles it.
type attemptCommitter struct{}

func (attemptCommitter) commit(ctx context.Context, r *batchRun, tx *engine.Tx, describe func() *receipt) (sif.Response, error) {
	receipt := describe()
	id := review.NewID()
	if r.approving != nil {
		id = r.approving.ID
	}
	inDoubt := sif.Response{Status: sif.Unknown, Proposal: id, Errors: sif.Errors{{
		Code: sif.Unavailable, Message: "this batch was sent to its store, and it is not known yet whether it was applied",
		Hint: "Do not send it under another key. Ask again shortly; if it stays so, a person must settle the proposal.",
	}}}
	earlier, first, err := r.answerOnce(ctx, inDoubt, func(stateTx *state.Tx) error { return r.beginAttempt(ctx, stateTx, id, receipt) })
	if err != nil || !first {
		return earlier, err
	}
	r.Step("attempt recorded")
	failure := tx.Commit()
	r.Step("committed")
	if failure == nil {
		receipt = describe()
	}

	// The time for the batch may be up, and its outcome must still be recorded.
	ctx, cancel := r.detached(ctx)
	defer cancel()
	err = r.DB.Write(ctx, r.Domain.ID, func(stateTx *state.Tx) error { return r.endAttempt(ctx, stateTx, id, receipt, failure) })
	if err != nil {
		r.Log.Error("the outcome of a write could not be recorded, so its proposal stays unknown", "domain", r.Domain.ID, "proposal", id, "applied", failure == nil, "error", err)
	}
	r.Wake()
	if engine.Failed(failure, source.Uncertain) {
		return inDoubt, failure
	}
	r.audited = failure == nil
	return receipt.response, failure
}

func (r *batchRun) beginAttempt(ctx context.Context, tx *state.Tx, id string, attempt *receipt) error {
	deadline, _ := ctx.Deadline() // a seed has none, and so no claim
	until := r.Now().Add(time.Until(deadline))
	if r.approving == nil {
		draft, err := r.draft(id, &proposalBody{Request: r.request, Changes: attempt.Entry.Changes, SideEffects: attempt.Entry.SideEffects, Attempt: attempt})
		if err != nil {
			return err
		}
		return r.Proposals.AddAttempt(ctx, tx, draft, until)
	}
	body, err := editBody(r.approving, func(b *proposalBody) { b.Attempt = attempt })
	if err != nil {
		return err
	}
	return r.Proposals.BeginAttempt(ctx, tx, id, attempt.Decision.Revision, body, until)
}

// endAttempt records how the source's commit went.
func (r *batchRun) endAttempt(ctx context.Context, tx *state.Tx, id string, attempt *receipt, failure error) error {
	if engine.Failed(failure, source.Uncertain) {
		return r.Proposals.Release(ctx, tx, id)
	}
	if r.approving == nil {
		if err := r.Proposals.RemoveAttempt(ctx, tx, id); err != nil {
			return err
		}
	}
	switch {
	case failure == nil:
		return r.recordReceipts(ctx, tx, attempt)
	case r.approving != nil:
		return r.Proposals.AbortAttempt(ctx, tx, id, r.approving.Body)
	}
	return r.deleteAnswer(ctx, tx, attempt.Answer)
}

// Settle is part of [review.Sources]. A write that was applied gets its audit record and its deliveries.
// One that was not is rejected, and its idempotency key and what it spent of a budget are free again.
func (g *Gate) Settle(ctx context.Context, seen *review.Stored, who access.Principal, applied bool, d sif.Decision) error {
	defer g.Wake()
	var unspent *budget.Reservation
	err := g.DB.Write(ctx, g.Domain.ID, func(tx *state.Tx) error {
		s, err := g.Proposals.LoadUnsettled(ctx, tx, seen.ID)
		if err != nil {
			return err
		}
		if s.Restored != nil {
			return g.settleRestoredAs(ctx, tx, s.ID, who, applied, d)
		}
		var attempt *receipt
		body, err := editBody(s, func(b *proposalBody) {
			attempt = b.Attempt
			b.Attempt = nil
			if applied {
				b.Results = attempt.Results
			}
		})
		if err != nil {
			return err
		}
		ending := review.Ending{ID: s.ID, Decision: &d, Body: body, Entry: audit.New(audit.Decision, "", who, g.Now())}
		if !applied {
			unspent = attempt.Reserved
			if err := g.deleteAnswer(ctx, tx, attempt.Answer); err != nil {
				return err
			}
			return g.Proposals.RecordNotApplied(ctx, tx, ending)
		}
		attempt.Entry.Proposal = s.ID
		if err := g.recordReceipts(ctx, tx, attempt); err != nil {
			return err
		}
		return g.Proposals.RecordApplied(ctx, tx, ending)
	})
	if err == nil {
		g.release(ctx, unspent)
	}
	return err
}
