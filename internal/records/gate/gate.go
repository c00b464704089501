// Package gate takes a batch from its arrival to its audit record: it runs it
// through the engine, and then commits it, answers it from an earlier run, or
// stores it as a proposal for a person.
//
// A write and its audit record are in different stores, and no transaction spans
// both. A [committer] bridges that gap, in the way that the written source allows.
package gate

import (
	"context"
	"log/slog"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/budget"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Options are what a gate is made of. All must be set.
type Options struct {
	Domain    *domain.Domain
	Policy    *access.Policy
	Engine    *engine.Engine
	DB        *state.DB
	Proposals *review.Store
	// Reads takes the audit entries of the batches that write nothing.
	Reads  *audit.Buffer
	Limits limit.Set
	Now    func() time.Time
	Log    *slog.Logger
	// Wake says that there may be receipts to relay or messages to deliver.
	Wake func()
	// Step is called at each point of a write where a crash leaves something different behind.
	Step func(name string)
}

// A Gate serves one version of a domain. It is safe for concurrent use.
type Gate struct {
	Options
	committers map[*domain.Source]committer
	writers    map[*domain.Source]*writerSet
	relay      relayState
	ledger     budget.Ledger
}

// New returns the gate of a domain whose sources are open.
func New(opts Options) *Gate {
	g := &Gate{Options: opts, ledger: ledgerOf(opts), committers: map[*domain.Source]committer{}, writers: map[*domain.Source]*writerSet{}}
	for _, s := range opts.Domain.Sources {
		g.committers[s] = committerFor(s)
		g.writers[s] = &writerSet{lockTime: opts.Limits.LockTime, writers: map[*writer]struct{}{}}
	}
	return g
}

// A Submission is a caller's batch as it arrives.
type Submission struct {
	// Text is the batch in JSON, or in YAML if that is set. If it is nil, Batch has it.
	Text  []byte
	YAML  bool
	Batch sif.Batch
	// ReadOnly refuses any verb but find.
	ReadOnly bool
	DryRun   bool
	// Previewed, unless it is empty, is the [Preview.Stamp] of what the batch must do.
	Previewed string
	// Trace asks for the native queries, which only an administrator gets.
	Trace bool
}

// Submit runs a batch with its caller's rights, and says how that went.
func (g *Gate) Submit(ctx context.Context, who access.Principal, s Submission) sif.Response {
	run := &batchRun{Gate: g, who: who, request: engine.Request{Batch: s.Batch, Caller: who.Caller}, preview: heldTo(s.Previewed)}
	response := run.answer(ctx, s)
	if s.Trace {
		response.Trace = run.visibleTrace(ctx)
	}
	return response
}

// ActionSurface is the [access.Principal.Surface] of the batches that come out of the outbox.
const ActionSurface = "outbox"

// SubmitAction runs the operations of an action that write to another source than the batch which
// triggered it, with the author's rights. The id of the delivery makes a repeat harmless.
func (g *Gate) SubmitAction(ctx context.Context, deliveryID string, request engine.Request) sif.Response {
	request.Rights = engine.AuthorRights
	request.Batch.IdempotencyKey = deliveryID
	run := &batchRun{Gate: g, who: access.Principal{Caller: request.Caller, Surface: ActionSurface}, request: request}
	return run.answer(ctx, Submission{})
}

// stateStoreFailure marks an error of the state store, so that the caller is told which store is away.
func stateStoreFailure(err error) error {
	if _, forCallers := fault.Response(err); forCallers || err == nil {
		return err
	}
	return &source.Error{Failure: source.Unreachable, Message: "the state store cannot be reached, and nothing was written", Err: err}
}

// detached returns the context for a write. A caller who hangs up must not interrupt a commit, whose outcome would be unknown.
func (g *Gate) detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), g.Limits.Time)
}
