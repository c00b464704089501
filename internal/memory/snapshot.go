package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/ontogate/ontogate/internal/memory/binding"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

// A snapshot is the read model after some change of the log. It is immutable.
type snapshot struct {
	*schema
	ledger journal.Ledger
	// closure starts from the ontology and the assertions.
	closure *rules.Closure
	index   search.Index
	// instances keeps, by class, the sorted IDs of those that have been listed.
	instances sync.Map
	// views keeps those of the callers who have proposals or notes of their own.
	views cache[sif.Caller, *view]
}

func (s *snapshot) seq() int64 { return int64(len(s.ledger.Changes)) }

func (s *snapshot) graph() *store.Graph { return s.closure.Graph() }

// assertion returns the entry by which a statement is asserted, if it is.
func (s *snapshot) assertion(t store.Triple) (journal.Entry, bool) {
	for _, e := range s.ledger.About(t.S) {
		if e.Triple == t && e.Stands() {
			return e, true
		}
	}
	return journal.Entry{}, false
}

// asserts reports whether a statement is an assertion, which one of the ontology's may be too.
func (s *snapshot) asserts(t store.Triple) (asserted bool) {
	asserted = s.closure.Asserted().Has(t)
	if asserted && s.ontology.Has(t) {
		_, asserted = s.assertion(t)
	}
	return asserted
}

func (s *snapshot) label(id store.ID) string { return s.labelIn(s.graph(), id) }

// retracted returns the entries from and to a resource that no longer stand.
func (s *snapshot) retracted(id store.ID) []journal.Entry {
	entries := slices.DeleteFunc(s.ledger.About(id), func(e journal.Entry) bool { return e.Stands() || e.O == id })
	return append(entries, s.ledger.RetractedTo(id)...)
}

// successor returns the snapshot of the closure that a change has led to, still without a ledger.
func (s *snapshot) successor(closure *rules.Closure, change, difference store.Change) *snapshot {
	return &snapshot{schema: s.schema, closure: closure, index: s.index.With(s.source(closure), change.Add, change.Remove, difference.Add, difference.Remove)}
}

// apply returns the snapshot after a change, still without a ledger.
func (s *snapshot) apply(ctx context.Context, change store.Change) (*snapshot, error) {
	closure, difference, err := s.closure.Apply(ctx, s.withoutOntologyRetractions(change))
	if err != nil {
		return nil, err
	}
	return s.successor(closure, change, difference), nil
}

func (m *Memory) rows(c *rules.Closure) *binding.Rows {
	return m.vocab.Binding.Rows(c.Graph(), c.Asserted())
}

// Follow brings the read model up to the end of the log, so that the next reader need not.
func (m *Memory) Follow(ctx context.Context) error {
	_, err := m.current(ctx)
	return err
}

// current returns a snapshot that holds every change which was committed before the call.
func (m *Memory) current(ctx context.Context) (*snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var head journal.Head
	var err error
	if m.opts.DB.Postgres() {
		head, err = m.log.Head(ctx, m.opts.DB)
	} else { // a file does not hang, and watching a context costs more than this query
		head, err = m.log.Head(context.WithoutCancel(ctx), m.opts.DB)
	}
	if err == nil {
		err = m.pullUsage(ctx, head)
	}
	if err != nil {
		return nil, err
	}
	if s := m.latest.Load(); s != nil && s.seq() >= head.Seq && s.rewrites >= head.Rewrites {
		return s, nil
	}
	if err := m.snapshotLock.lock(ctx); err != nil {
		return nil, err
	}
	defer m.snapshotLock.unlock()
	if m.rewrites < head.Rewrites {
		m.dropDerived(head.Rewrites)
	}
	s := m.latest.Load()
	switch {
	case s != nil && s.seq() >= head.Seq:
		return s, nil
	case m.buildFailure.err != nil && m.buildFailure.seq == head.Seq:
		return nil, m.buildFailure.err
	case s == nil:
		s, err = m.build(ctx)
	default:
		s, err = m.extend(ctx, s)
	}
	if isRuleError(err) {
		m.buildFailure.seq = head.Seq
		m.buildFailure.err = err
	}
	if err != nil {
		return nil, err
	}
	m.latest.Store(s)
	return s, nil
}

// dropDerived lets go of all that was made of the log before an erasure. It needs snapshotLock.
func (m *Memory) dropDerived(rewrites int64) {
	m.rewrites = rewrites
	m.latest.Store(nil)
	m.buildFailure.err = nil
	m.past.clear()
	m.waiting.clear()
}

// build reads the whole log.
func (m *Memory) build(ctx context.Context) (*snapshot, error) {
	g := newSchema(m.vocab)
	g.rewrites = m.rewrites
	ledger := journal.NewLedger()
	err := m.log.Read(ctx, m.opts.DB, 0, g.dict, func(c journal.Change, statements store.Change) error {
		ledger = ledger.With(c, statements)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.derive(ctx, g, ledger)
}

// derive makes the snapshot of a ledger. The text index is made beside the closure, and then given what the rules added.
func (m *Memory) derive(ctx context.Context, g *schema, ledger journal.Ledger) (_ *snapshot, err error) {
	asserted := store.New(g.dict, append(ledger.Standing(g.ontology.Len()), g.ontology.Match(store.Any, store.Any, store.Any)...))
	indexed := make(chan search.Index, 1)
	go func() { indexed <- search.New(search.Source{Schema: g.searched, Graph: asserted, Stated: asserted}) }()
	s := &snapshot{schema: g, ledger: ledger}
	s.closure, err = m.vocab.Program.Infer(ctx, asserted, rules.Limits{})
	s.index = <-indexed
	if err != nil {
		return nil, err
	}
	var inferred []store.Triple
	for p, field := range g.searched.Fields {
		if field == search.Mention || s.graph().Count(store.Any, p, store.Any) == asserted.Count(store.Any, p, store.Any) {
			continue
		}
		for t := range s.graph().Scan(store.Any, p, store.Any) {
			if !asserted.Has(t) {
				inferred = append(inferred, t)
			}
		}
	}
	s.index = s.index.With(g.source(s.closure), inferred)
	return s, nil
}

// extend applies the changes that other processes have logged, as one.
func (m *Memory) extend(ctx context.Context, s *snapshot) (*snapshot, error) {
	var changes []journal.Change
	var statements []store.Change
	err := m.log.Read(ctx, m.opts.DB, s.seq(), s.dict, func(c journal.Change, made store.Change) error {
		changes = append(changes, c)
		statements = append(statements, made)
		return nil
	})
	if err != nil {
		return nil, err
	}
	next, err := s.apply(ctx, mergeChanges(statements))
	if err != nil {
		return nil, err
	}
	next.ledger = s.ledger
	// Nothing may fail from here on: a ledger is extended only once.
	for i, c := range changes {
		next.ledger = next.ledger.With(c, statements[i])
	}
	return next, nil
}

// mergeChanges returns one change that does what several do in turn.
func mergeChanges(changes []store.Change) (all store.Change) {
	retracted := map[store.Triple]int{} // by which change, last
	for i, c := range changes {
		for _, t := range c.Remove {
			retracted[t] = i + 1
		}
	}
	var restored []store.Triple
	for i, c := range changes {
		for _, t := range c.Add {
			if last := retracted[t]; last <= i {
				all.Add = append(all.Add, t)
				if last > 0 {
					restored = append(restored, t)
				}
			}
		}
	}
	for _, t := range restored {
		delete(retracted, t)
	}
	for t := range retracted {
		all.Remove = append(all.Remove, t)
	}
	return all
}
