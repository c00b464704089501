package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// A waitingProposal is what a pending proposal adds, as its proposer finds it. It is immutable.
type waitingProposal struct {
	id       string
	revision int
	created  time.Time
	// statements says that it holds statements, and not intents.
	statements bool
	add        []rdf.Triple
	tooLarge   bool
	// after is [body.After].
	after []string
}

// maxWaitingStatements is how many statements of its own proposals a caller finds, from the newest back.
const maxWaitingStatements = 20_000

// waitingOf returns a principal's pending proposals to the memory, the newest first.
func (m *Memory) waitingOf(ctx context.Context, vis *access.Visibility) (all []*waitingProposal, _ error) {
	f := review.Filter{State: sif.StatePending, Caller: &vis.Caller, Limit: m.opts.Limits.PendingProposals}
	heads, err := review.Heads(ctx, m.opts.DB, m.log.Domain, f)
	if err != nil || len(heads) == 0 {
		return nil, err
	}
	before := m.waiting.get(vis.Caller)
	current := make(map[string]*waitingProposal, len(heads))
	room := maxWaitingStatements
	for _, s := range heads {
		// The statements of a batch tell of the rows that it read.
		if m.overdue(s) || s.Kind != Kind && !vis.SeesMemory(ctx) {
			continue
		}
		w := before[s.ID]
		if w == nil || w.revision != s.Revision {
			if w, err = m.loadWaiting(ctx, s.ID); err != nil {
				return nil, err
			}
		}
		if len(w.add) > room {
			w = &waitingProposal{id: w.id, revision: w.revision, tooLarge: true}
		} else {
			current[s.ID] = w
		}
		room -= len(w.add)
		if len(w.add) > 0 || w.tooLarge {
			all = append(all, w)
		}
	}
	m.waiting.put(vis.Caller, current, maxCachedCallers)
	return all, nil
}

func (m *Memory) overdue(s *review.Stored) bool {
	return !s.Expires.IsZero() && !m.opts.Now().Before(s.Expires)
}

// loadWaiting returns a proposal without statements if it is not pending.
func (m *Memory) loadWaiting(ctx context.Context, id string) (*waitingProposal, error) {
	s, err := review.Load(ctx, m.opts.DB, m.log.Domain, id)
	if err != nil {
		return nil, err
	}
	w := &waitingProposal{id: id, revision: s.Revision, created: s.Created, statements: s.Kind == Kind}
	if s.State != sif.StatePending {
		return w, nil
	} else if !w.statements {
		diff, err := m.opts.Rehearsed(s)
		if diff != nil {
			w.add = m.withoutGeneratedKeys(id, diff.Add)
		}
		return w, err
	}
	b, err := bodyOf(s)
	if err != nil {
		return nil, err
	}
	w.after = b.After
	w.tooLarge = b.Diff.Added > maxWaitingStatements
	if w.tooLarge {
		return w, nil
	}
	dict := store.NewDict()
	change, err := m.log.Load(ctx, m.opts.DB, id, dict)
	for _, t := range change.Add {
		w.add = append(w.add, dict.Decode(t))
	}
	return w, err
}

// withoutGeneratedKeys reads the statements of a batch. A new row whose key is generated may get another when
// it is approved, so it becomes a blank node without one.
func (m *Memory) withoutGeneratedKeys(proposal string, statements []sif.Triple) (triples []rdf.Triple) {
	generated := map[rdf.Term]bool{}
	for _, e := range m.vocab.Binding.Held {
		for _, p := range e.Key {
			generated[m.vocab.Binding.Predicate(p)] = generated[m.vocab.Binding.Predicate(p)] || p.Generate != ""
		}
	}
	blanks := map[rdf.Term]rdf.Term{}
	for _, statement := range statements {
		if t, ok := fromSIF(statement); ok && generated[t.P] {
			blanks[t.S] = rdf.NewBlank(fmt.Sprint(proposal, "_", len(blanks)+1))
		} else if ok {
			triples = append(triples, t)
		}
	}
	for i, t := range triples {
		triples[i].S = cmp.Or(blanks[t.S], t.S)
		triples[i].O = cmp.Or(blanks[t.O], t.O)
	}
	return triples
}

// buildOn lets the draft refer to the resources that only some waiting proposals of its proposer describe.
func (d *draft) buildOn(waiting []*waitingProposal, except string) {
	if len(waiting) == 0 {
		return
	}
	undescribed := map[rdf.Term]bool{}
	for _, t := range d.change.Add {
		for _, id := range [...]store.ID{t.S, t.O} {
			if d.terms.Kind(id) == rdf.IRI && d.base.closure.Asserted().Count(id, store.Any, store.Any) == 0 {
				undescribed[d.terms.Term(id)] = true
			}
		}
	}
	for _, t := range d.change.Add {
		if t.P == d.base.rdfType {
			delete(undescribed, d.terms.Term(t.S))
		}
	}
	var needed []string
	for _, w := range waiting { // one comes before those that it builds on, which are older
		if w.id != except && (slices.Contains(needed, w.id) || slices.ContainsFunc(w.add, func(t rdf.Triple) bool { return undescribed[t.S] })) {
			needed = append(needed, w.after...)
			d.assume(w)
		}
	}
}

func (d *draft) assume(w *waitingProposal) {
	d.after = append(d.after, w.id)
	for _, t := range w.add {
		d.assumed = append(d.assumed, d.terms.Encode(t))
	}
}

// stillWaiting returns those of some proposals that have not been decided.
func (m *Memory) stillWaiting(ctx context.Context, ids []string) (waiting []*waitingProposal, _ error) {
	for _, id := range ids {
		w, err := m.loadWaiting(ctx, id)
		if err != nil && !review.Missing(err) {
			return nil, err
		} else if err == nil && len(w.add) > 0 {
			waiting = append(waiting, w)
		}
	}
	return waiting, nil
}
