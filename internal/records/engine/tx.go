package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/spans"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

const (
	// maxAttempts is how often a batch runs before a serialization failure is reported.
	maxAttempts = 10
	// Once a batch has failed serializeAfter times, the writers of its store are serialized for serializeFor:
	// under contention a queue gets more done than retries do. A single failure is more often chance.
	serializeAfter = 3
	serializeFor   = time.Second
)

// A Tx is one attempt to run a plan, for one goroutine.
type Tx struct {
	ctx     context.Context
	engine  *Engine
	plan    *Plan
	session *exec.Session
	author  *view // for guards, actions and the transaction's own reads
	index   int   // of the operation that is running
	written int   // rows, by that operation
	steps   int   // of commands and actions, by that operation

	records  map[rowID]*record // every row that it has loaded or written
	created  map[*write]*record
	counters map[string]*counter
	reads    readSet
	// storeErr is a store's failure during an expression, which would otherwise pass for the expression's own.
	storeErr error
	// cause is what the changes that are being made follow from, and depth how many actions deep.
	cause string
	depth int
	// command names the one whose steps are running, if any.
	command string
	// masking says that the expression which is being evaluated is part of a message.
	masking bool
	// worded is the last refusal of a step that has been put into words for the caller.
	worded *sif.Error

	// queue holds the new rows that have yet to be stored, and lookahead what has been read for the rows of a create at once.
	queue     []*change
	lookahead *lookahead

	changes  []*change
	unscoped []unscopedRow
	// matched holds the approval rules that apply; recheck, those whose condition a later write may still make true.
	matched, recheck []match
	// stepReads holds the stable values that went into the volatile ones of commands, and those that a rule about a call has read.
	stepReads []read
	// calls holds the rules about commands that apply.
	calls   []*domain.Approval
	newRows int // numbers the generated keys, for their placeholders
	// generated holds the values that generators gave, and provisional the places in the results that show one.
	generated   map[generatedValue]bool
	provisional []*sif.Value
	// generatedProperties holds the properties that have been given a generated value or the time, in any row.
	generatedProperties map[*ontology.Property]bool
	deliveryPins        []Pin

	// watched holds the checks over rollups that have been tried, and invariants those of them that held.
	watched    map[invariant]bool
	invariants []invariant

	outcome Outcome
}

// Transact calls work with a transaction, and again if that loses a race.
// What work does not commit is rolled back. Native queries are added to trace unless that is nil.
func (e *Engine) Transact(ctx context.Context, plan *Plan, trace *[]sif.Statement, work func(*Tx) error) error {
	for attempt := 1; ; attempt++ {
		err := e.attempt(ctx, plan, trace, work)
		if !Failed(err, source.Contended) || attempt == maxAttempts || ctx.Err() != nil {
			return err
		}
		if plan.writes != nil && attempt >= serializeAfter {
			plan.writes.serializedUntil.Store(time.Now().Add(serializeFor).UnixNano())
		}
		if trace != nil {
			*trace = nil
		}
	}
}

func (e *Engine) attempt(ctx context.Context, plan *Plan, trace *[]sif.Statement, work func(*Tx) error) error {
	t := &Tx{ctx: ctx, engine: e, plan: plan, session: e.session(plan.view), created: plan.created}
	defer t.session.Close()
	if trace != nil {
		t.ctx = source.WithTracer(ctx, func(s sif.Statement) {
			if plan.imported {
				if len(*trace) == importedStatements {
					return
				}
				s = withoutRows(s)
			}
			s.Index = t.index
			s.Source = t.session.Active.Name
			*trace = append(*trace, s)
			spans.Statement(ctx, e.schemes[s.Source], s)
		})
	}
	switch {
	case plan.writes != nil:
		t.session.Writes = &plan.writes.Store
		t.session.Mode = source.Write
		if time.Now().UnixNano() < plan.writes.serializedUntil.Load() {
			t.session.Mode = source.WriteAlone
		}
		t.prepareRecords()
	case plan.single():
		t.session.Writes = &plan.reads[0].Store
		t.session.Mode = source.ReadOnce
	}
	// Batches that wait for connections in the same order cannot hold each other up for good.
	if len(plan.reads) > 1 {
		for _, s := range slices.SortedFunc(slices.Values(plan.reads), func(a, b *store) int { return strings.Compare(a.Name, b.Name) }) {
			if _, err := t.session.Open(t.ctx, &s.Store); err != nil {
				return err
			}
		}
	}
	return work(t)
}

// prepareRecords readies the transaction to hold records, which one that only finds does without.
func (t *Tx) prepareRecords() {
	if t.records == nil {
		t.author = t.engine.authorView(t.plan.view.caller, t.plan.view.now)
		t.records = map[rowID]*record{}
	}
	if t.created == nil {
		t.created = map[*write]*record{}
	}
}

func (e *Engine) session(v *view) *exec.Session {
	return &exec.Session{
		Home:     func(entity *ontology.Entity) *exec.Store { return &e.home(entity).Store },
		Location: e.domain.Location, Held: e.opts.Limits.RowsHeld, Memory: e.opts.Limits.Reserve(), Settings: v.settings,
	}
}

// single reports whether the plan is one query of one store, which needs no snapshot, provided that its steps are joined to that.
func (p *Plan) single() bool {
	if len(p.ops) != 1 || len(p.reads) != 1 || p.view.identityMayRepeat() {
		return false
	}
	// A scope may lead into another store.
	if (len(p.view.grantFilters) > 0 || len(p.view.authorizerFilters) > 0) && len(p.view.engine.stores) > 1 {
		return false
	}
	f, isFind := p.ops[0].(*find)
	// A store that does not join is given a snapshot all the same.
	return isFind && f.oneStatement && !slices.ContainsFunc(f.shape.steps, func(s *step) bool { return len(s.shape.steps) > 0 })
}

// Atomic reports whether the store that the plan writes to has transactions.
func (t *Tx) Atomic() (bool, error) {
	can, err := t.session.Open(t.ctx, t.session.Writes)
	return can.Transactions, err
}

// Run runs the plan's operations.
func (t *Tx) Run() (*Outcome, error) {
	if err := t.checkSupported(); err != nil {
		return nil, err
	}
	if err := t.checkIdentity(t.plan.view); err != nil {
		return nil, err
	}
	t.outcome.Results = make([]sif.Result, len(t.plan.ops))
	for i, op := range t.plan.ops {
		t.index = i
		t.written = 0
		t.steps = 0
		var err error
		t.outcome.Results[i], err = op.run(t)
		if err == nil && t.plan.writes != nil {
			err = t.countSideEffects(i == len(t.plan.ops)-1)
		}
		if err != nil {
			return nil, &opError{index: i, err: err}
		}
	}
	if t.plan.writes == nil {
		return &t.outcome, nil
	}
	if err := t.checkUnscoped(); err != nil {
		return nil, err
	}
	if err := t.checkInvariants(); err != nil {
		return nil, err
	}
	if err := t.finishApprovals(); err != nil {
		return nil, err
	}
	if err := t.saveCounters(); err != nil {
		return nil, err
	}
	t.describeChanges()
	t.withholdValues()
	if memory := t.memory(); memory != nil {
		return &t.outcome, memory.Validate(t.ctx)
	}
	return &t.outcome, nil
}

// checkSupported refuses what the store cannot do, before anything runs.
func (t *Tx) checkSupported() error {
	if t.plan.writes == nil {
		return nil
	}
	can, err := t.session.Open(t.ctx, t.session.Writes)
	if err != nil {
		return err
	}
	if t.plan.dryRun && !can.Transactions {
		return refuse(sif.Unsupported, "dryRun", "Send it without dryRun.", "this batch writes to a store without transactions, which cannot rehearse it")
	}
	for i, op := range t.plan.ops {
		if w, ok := op.(*write); ok {
			if err := t.checkVerbSupported(w); err != nil {
				return &opError{index: i, err: err}
			}
		}
	}
	return nil
}

func (t *Tx) checkVerbSupported(w *write) error {
	can, err := t.session.Open(t.ctx, t.session.Writes)
	if err == nil && can.Supports != nil && !can.Supports(w.entity.Root(), storeVerb(w.verb)) {
		return refuse(sif.Unsupported, "op", "", "the store of %s does not support %s", w.entity.Name, w.verb)
	}
	if err == nil && w.bulk != nil && w.bulk.onExisting == sif.UpdateExisting {
		return t.checkVerbSupported(&write{verb: sif.Update, entity: w.entity})
	}
	return err
}

// storeVerb returns what a verb does to a stored row.
func storeVerb(verb sif.Verb) sif.Verb {
	switch verb {
	case sif.Transition:
		return sif.Update
	case sif.Link:
		return sif.Create
	case sif.Unlink:
		return sif.Delete
	}
	return verb
}

// Commit makes the writes durable. The outcome then also shows what the store generated only now.
func (t *Tx) Commit() error {
	generated, err := t.session.Commit(t.ctx)
	if err != nil || len(generated) == 0 {
		return err
	}
	fill := func(row *sif.Row) {
		for i, name := range row.Names {
			if v, ok := generated[name]; ok {
				row.Values[i] = v
			}
		}
	}
	// Only a store without transactions generates this late, and it writes one row.
	for _, result := range t.outcome.Results {
		if result.Op != sif.Find && result.Op != sif.Call && len(result.Rows) > 0 {
			fill(&result.Rows[0])
			t.plan.view.maskRow(result.Entity, result.Rows[0])
		}
		for i := range result.Rows {
			if result.Op == sif.Call && t.awaitsKey(result.Entity, result.Rows[i]) {
				fill(&result.Rows[i])
				t.plan.view.maskRow(result.Entity, result.Rows[i])
			}
		}
	}
	for i := range t.outcome.Changes {
		if c := &t.outcome.Changes[i]; c.After != nil {
			fill(&c.Key)
			fill(c.After)
		}
	}
	for _, d := range t.outcome.Deliveries {
		if d.Event != nil {
			fill(&d.Event.Row)
		}
	}
	return nil
}

// awaitsKey reports whether a row that a command returns is the new one, which alone has null for its key.
func (t *Tx) awaitsKey(entity string, row sif.Row) bool {
	return slices.ContainsFunc(t.engine.domain.Ontology.Entity(entity).Key, func(p *ontology.Property) bool {
		return p.Generate != "" && slices.Contains(row.Names, p.Name) && row.Get(p.Name) == nil
	})
}
