package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A batchRun is one batch on its way from its arrival to its audit record, on one goroutine.
type batchRun struct {
	*Gate
	// who sent the batch or, for an approval, who approves it. The batch runs as request.Caller.
	who     access.Principal
	request engine.Request
	// intent is the batch as the audit log keeps it.
	intent json.RawMessage
	trace  []sif.Statement
	// seen lists the rows that the results show, if nothing is committed.
	seen []sif.Seen
	// idempotencyID is the name under which the answer is stored, or empty; batchHash tells the batch from any other.
	idempotencyID, batchHash string
	// audited says that the audit entry has been written with the commit or the proposal.
	audited bool
	// approving is the proposal that the batch is run for, or nil.
	approving *review.Stored
	// undo, unless it is nil, takes the place of the batch's operations.
	undo *undoBody
	// preview is nil unless the batch is being previewed, or has been.
	preview *previewing
	// progress is that of an [Import].
	progress func(rows int)
}

// answer runs the batch, and logs it.
func (r *batchRun) answer(ctx context.Context, s Submission) sif.Response {
	response, err := r.run(ctx, s)
	return r.logged(ctx, response, err)
}

// logged returns the answer to a run, and logs it unless its write has done that. What cannot be logged is not served.
func (r *batchRun) logged(ctx context.Context, response sif.Response, err error) sif.Response {
	if err != nil {
		proposal := response.Proposal // of a write whose outcome is unknown
		response = r.Engine.Answer(r.explainForImport(err))
		response.Proposal = proposal
	}
	if r.audited {
		return response
	}
	if err := r.Reads.Add(ctx, r.auditEntry(response)); err != nil {
		return r.Engine.Answer(stateStoreFailure(err))
	}
	return response
}

func (r *batchRun) run(ctx context.Context, s Submission) (sif.Response, error) {
	if err := limit.AwaitTurn(ctx, len(s.Text)); err != nil {
		return sif.Response{}, err
	}
	memory := r.Limits.Reserve()
	defer memory.Release()
	if err := memory.Charge(valueBytes * min(doc.MostValues(s.Text), r.Limits.Values)); err != nil {
		return sif.Response{}, err
	}
	malformed := r.parse(s)
	if len(malformed) > 0 && len(r.request.Batch.Operations) == 0 {
		return sif.Response{}, malformed
	}
	limited, cancel := context.WithTimeout(ctx, r.timeLimit())
	defer cancel()
	plan, planErr := r.Engine.Plan(limited, r.request)
	if len(malformed) > 0 {
		return sif.Response{}, mergeErrors(malformed, planErr)
	}
	r.setIdempotencyID()
	if planErr == nil && plan.Writes() != nil {
		return r.write(ctx, plan)
	}
	// The first answer to an idempotency key stands even if the batch would no longer be valid.
	if _, invalid := errors.AsType[sif.Errors](planErr); invalid || planErr == nil {
		earlier, err := r.storedAnswer(limited, r.DB)
		if err != nil {
			return sif.Response{}, err
		}
		if earlier != nil {
			return *earlier, nil
		}
	}
	if planErr != nil {
		return sif.Response{}, planErr
	}
	return r.read(limited, plan)
}

// read runs a plan that only finds.
func (r *batchRun) read(ctx context.Context, plan *engine.Plan) (sif.Response, error) {
	response := sif.Response{Status: sif.OK, DryRun: r.request.Batch.DryRun}
	err := r.Engine.Transact(ctx, plan, &r.trace, func(tx *engine.Tx) error {
		outcome, err := tx.Run()
		if err == nil {
			response.Results = outcome.Results
			r.seen = outcome.Seen
		}
		return err
	})
	if err != nil || r.idempotencyID == "" {
		return response, err
	}
	// To read again does no harm, so a large answer is not worth its place in the state store.
	if text, err := response.MarshalJSON(); err != nil || len(text) > audit.MaxReadBytes {
		return response, err
	}
	response, _, err = r.answerOnce(ctx, response, func(*state.Tx) error { return nil })
	return response, err
}

// write runs a plan that writes, and commits it unless it is a repeat or a dry run, or needs a person.
func (r *batchRun) write(callerCtx context.Context, plan *engine.Plan) (response sif.Response, err error) {
	ctx, cancel := r.detached(callerCtx)
	defer cancel()
	ctx, writer := r.writers[plan.Writes()].join(ctx, r.who.Caller)
	defer writer.leave()
	stopWatching := context.AfterFunc(callerCtx, writer.hangUp)
	defer stopWatching()
	r.Step("received")
	limit.CountWrite(ctx)
	plan.ReportProgress(r.progress)
	if err := cmp.Or(r.refuseCredential(plan), r.preview.loadKey(ctx, r.Gate)); err != nil {
		return response, err
	}
	var proposed *rehearsal
	var earlier *sif.Response
	err = r.Engine.Transact(ctx, plan, &r.trace, func(tx *engine.Tx) (err error) {
		if _, err := tx.Atomic(); err != nil { // which waits for the transaction
			return err
		}
		writer.began()
		earlier, err = r.earlierWrite(ctx, tx)
		if earlier != nil || err != nil {
			return err
		}
		outcome, err := tx.Run()
		writer.finish()
		if err = cmp.Or(err, callerCtx.Err(), ctx.Err()); err != nil {
			return err
		}
		r.Step("ran")
		isPreview, err := r.preview.observe(tx, plan, outcome)
		if err != nil {
			return err
		}
		response = sif.Response{Status: sif.OK, DryRun: r.request.Batch.DryRun || isPreview, Results: outcome.Results}
		reserved, err := r.charge(ctx, tx, outcome, response.DryRun)
		if err != nil {
			return err
		}
		r.seen = slices.Concat(outcome.Seen, outcome.Echoed)
		needsApproval := len(outcome.Rules) > 0
		switch {
		case response.DryRun:
			response.NeedsApproval = needsApproval
			r.advise(ctx, &response, statementsOf(tx, plan))
		case needsApproval:
			tx.ClearGenerated()
			proposed = rehearsalOf(tx, plan, outcome)
		default:
			applied := response
			response, err = r.commit(ctx, tx, plan.Writes(), func() *receipt {
				done := r.newReceipt(r.auditEntry(applied), plan.Writes(), outcome, applied)
				done.Reserved = reserved
				return done
			})
			if !r.audited && !engine.Failed(err, source.Uncertain) {
				r.release(ctx, reserved)
			}
		}
		return err
	})
	switch {
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		return sif.Response{}, context.Cause(ctx)
	case err != nil:
		return response, err
	case earlier != nil:
		return *earlier, nil
	case proposed != nil:
		return r.propose(ctx, proposed)
	case r.idempotencyID != "", r.request.Import != nil:
		// Only the state store can tell a repeat that writes to another source, or to none.
		// The receipt of an import may take longer than a worker has.
		if err := r.relayFrom(ctx, plan.Writes()); err != nil {
			r.Log.Warn("a receipt waits to be relayed", "domain", r.Domain.ID, "error", err)
		}
	}
	return response, nil
}

// auditEntry returns the entry of the batch, without what it changed.
func (r *batchRun) auditEntry(response sif.Response) audit.Entry {
	kind := audit.Read
	if r.undo != nil || slices.ContainsFunc(r.request.Batch.Operations, func(op sif.Op) bool { return r.Domain.Ontology.Writes(op.Op, op.Command) }) {
		kind = audit.Write
	}
	status := string(response.Status)
	if response.DryRun {
		status = "dry_run"
	}
	e := audit.New(kind, status, r.who, r.Now())
	e.Proposal = response.Proposal
	e.Intent = r.intent
	e.Errors = response.Errors
	e.Trace = r.trace
	if len(response.Results) > 0 {
		e.Seen = r.seen
	}
	e.Undoes = r.undo.records()
	r.withholdCredential(&e)
	return e
}

// visibleTrace returns the native queries that the caller may see. Those of writes
// name every column, and include the queries of guards and actions.
func (r *batchRun) visibleTrace(ctx context.Context) []sif.Statement {
	vis := r.Policy.For(r.who)
	switch {
	case !vis.SeesNativeQueries():
		return nil
	case vis.SeesAllRecords(ctx):
		return r.trace
	}
	return slices.DeleteFunc(slices.Clone(r.trace), func(s sif.Statement) bool { return r.request.Batch.Operations[s.Index].Op != sif.Find })
}
