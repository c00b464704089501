// Package memory is a domain's knowledge graph: proposing, reviewing and
// committing facts, and querying them.
//
// The truth is the log of approved changes in the state store (package journal).
// Each process derives an immutable snapshot from it, and compares the log's
// head with its own before each read. A change is validated on a snapshot outside
// any transaction, and commits only if the head has not moved since.
package memory

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/internal/base/credential"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedding"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// Options are the dependencies and settings of a memory. All must be set.
type Options struct {
	Domain     *domain.Domain
	Vocabulary *vocabulary.Vocabulary
	DB         *state.DB
	Proposals  *review.Store
	Reads      *audit.Buffer
	Policy     *access.Policy
	Limits     limit.Set
	// HalfLife is the time in which the weight of an open halves; zero for never.
	HalfLife time.Duration
	Now      func() time.Time
	Log      *slog.Logger
	// Aggregate works out a rollup from its rows as the engine does, which this layer may not import.
	Aggregate aggregator
	// Embeddings, if it is on, lets a search go by meaning too.
	Embeddings embedding.Endpoint
	// Rehearsed returns the statements that a proposal of intents amounts to, or nil. Waiting counts the pending proposals in a principal's inbox.
	Rehearsed func(*review.Stored) (*sif.FactsDiff, error)
	Waiting   func(context.Context, access.Principal) (int, error)
	// Wake says that there may be messages to deliver.
	Wake func()
	// Step is called at each point of a write where a crash leaves something different behind.
	Step func(name string)
}

// A Memory serves one version of a domain. It is safe for concurrent use. It reads its log when that is first needed.
//
// An error that a caller can act on is a *[fault.Error], or [sif.Findings] for a change that is refused.
type Memory struct {
	opts        Options
	vocab       *vocabulary.Vocabulary
	abbreviator rdf.Abbreviator
	log         journal.Log
	*readModel

	// waiting keeps the statements of each caller's pending proposals, by their ids.
	waiting cache[sif.Caller, map[string]*waitingProposal]
	usage   usage
	// rollupChecks returns the domain's, which it works out once.
	rollupChecks func() []domain.RollupCheck
}

// A readModel is what a process has derived from the log. The versions of a domain share it while their vocabularies agree.
type readModel struct {
	processID string // identifies this process when it reserves the next change

	latest atomic.Pointer[snapshot]
	// snapshotLock is held to replace latest. commitLock lets this process commit one change at a time.
	snapshotLock, commitLock contextMutex
	// rewrites is the last [journal.Head.Rewrites] that was heeded. snapshotLock guards it.
	rewrites int64
	// buildFailure caches why no snapshot could be built for that head of the log. snapshotLock guards it.
	buildFailure struct {
		seq int64
		err error
	}

	// past keeps a few snapshots by the number of their changes, and pastLock is held to make one.
	past     cache[int, *snapshot]
	pastLock contextMutex
	// filling is held while the texts of the graph get their vectors.
	filling sync.Mutex
}

// New returns a memory without touching the state store. It takes over the graph of the
// domain's version before, which may be nil, if that is the same.
func New(opts Options, before *Memory) *Memory {
	m := &Memory{
		opts: opts, vocab: opts.Vocabulary, abbreviator: opts.Vocabulary.Prefixes.Abbreviator(), log: journal.Log{Domain: opts.Domain.ID},
		readModel:    &readModel{processID: rand.Text(), snapshotLock: make(contextMutex, 1), commitLock: make(contextMutex, 1), pastLock: make(contextMutex, 1)},
		rollupChecks: sync.OnceValue(opts.Domain.RollupChecks),
		usage:        usage{halfLife: opts.HalfLife, stored: map[string]weight{}, unflushed: map[string]weight{}},
	}
	if before != nil && before.vocab.Fingerprint == m.vocab.Fingerprint {
		m.readModel = before.readModel
	}
	return m
}

// Held returns how many triples this process holds of the graph, which is zero until it is first read.
func (m *Memory) Held() int {
	if s := m.latest.Load(); s != nil {
		return s.graph().Len()
	}
	return 0
}

// Vocabulary returns the memory's ontology, shapes and rules, whoever asks.
func (m *Memory) Vocabulary() *vocabulary.Vocabulary { return m.vocab }

// A contextMutex is a mutex whose waiters give up when their context ends.
type contextMutex chan struct{}

func (mu contextMutex) lock(ctx context.Context) error {
	select {
	case mu <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (mu contextMutex) unlock() { <-mu }

// Source is how the audit log names the memory.
const Source = "memory"

// An auditedRequest is what the audit log keeps of a request.
type auditedRequest struct {
	SPARQL       string    `json:"sparql,omitempty"`
	Search       string    `json:"search,omitempty"`
	Describe     string    `json:"describe,omitempty"`
	Export       string    `json:"export,omitempty"`
	AsOf         string    `json:"asOf,omitempty"`
	ChangesSince string    `json:"changesSince,omitempty"`
	Note         *sif.Note `json:"note,omitempty"`
	// Private says what was done to private notes, in place of all the rest.
	Private string `json:"private,omitempty"`
	// Withheld, in place of all the rest, names the kind of credential that the request held.
	Withheld string `json:"withheld,omitempty"`
	Lint     bool   `json:"lint,omitempty"`
	Restore  bool   `json:"restore,omitempty"`
	sif.Facts
	Revert string    `json:"revert,omitempty"`
	Edit   *sif.Edit `json:"edit,omitempty"`
	// Upload is the size and the SHA-256 of a text that is too long to keep here. The proposal has its statements.
	Upload string `json:"upload,omitempty"`
}

func (m *Memory) entry(kind string, status sif.Status, who access.Principal, q auditedRequest) audit.Entry {
	e := audit.New(kind, string(status), who, m.opts.Now())
	e.Source = Source
	e.Intent, _ = json.Marshal(q.loggable()) // it holds only text
	return e
}

// loggable returns the request, unless it holds a credential.
func (q auditedRequest) loggable() auditedRequest {
	text, _ := doc.Marshal(q) // it holds only text
	if kind := credential.Find(string(text)); kind != "" {
		return auditedRequest{Withheld: kind}
	}
	return q
}

// read returns the snapshot from which a principal's request is answered, and logs the request unless it is empty.
func (m *Memory) read(ctx context.Context, who access.Principal, q auditedRequest) (*snapshot, error) {
	refusal := m.opts.Policy.For(who).MayReadMemory(ctx)
	status := sif.OK
	if refusal != nil {
		status = sif.Refused
	}
	if !reflect.ValueOf(q).IsZero() {
		if err := m.opts.Reads.Add(ctx, m.entry(audit.Read, status, who, q)); err != nil {
			return nil, m.explain(err)
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	s, err := m.current(ctx)
	return s, m.explain(err)
}

// explain words an error for a caller. What the state store says goes to the log, since it may name hosts.
func (m *Memory) explain(err error) error {
	_, refused := errors.AsType[sif.Findings](err)
	exceeded, overLimit := errors.AsType[*sif.Error](err)
	switch {
	case err == nil || refused || fault.KindOf(err) != "" || errors.Is(err, context.Canceled):
		return err
	case overLimit:
		return fault.New(fault.TooLarge, exceeded.Hint, "%s", exceeded.Message)
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Unavailable, "Ask for less at a time, or raise limits.time.", "this took more than %s (limits.time)", m.opts.Limits.Time)
	case errors.Is(err, sparql.ErrMemory):
		return fault.New(fault.TooLarge, "Narrow the query, or raise limits.queryBytes.", "the query needs more than %d bytes of memory (limits.queryBytes)", m.opts.Limits.QueryBytes)
	case isRuleError(err):
		return fault.New(fault.Unavailable, "Fix the domain's rules.", "the rules cannot be applied to the memory: %v", err)
	}
	m.opts.Log.Warn("the memory cannot use the state store", "domain", m.log.Domain, "error", err)
	return fault.New(fault.Unavailable, "Try again later. The cause is in the server's log.", "the memory's store cannot be used")
}

func isRuleError(err error) bool {
	_, exceeded := errors.AsType[*rules.LimitError](err)
	_, invalid := errors.AsType[*rules.Error](err)
	return exceeded || invalid
}

// statementsPerTimeLimit is how many statements a change may have for each limits.time that it takes.
const statementsPerTimeLimit = 250_000

// withTimeLimit sets the deadline for work on a change of that size.
func (m *Memory) withTimeLimit(ctx context.Context, statements int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, m.opts.Limits.Time*time.Duration(1+statements/statementsPerTimeLimit))
}

// write runs a transaction that a caller who hangs up cannot interrupt, since its outcome would be unknown.
func (m *Memory) write(ctx context.Context, work func(context.Context, *state.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.opts.Limits.Time)
	defer cancel()
	return m.opts.DB.Write(ctx, m.log.Domain, func(tx *state.Tx) error { return work(ctx, tx) })
}
