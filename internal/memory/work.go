package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/internal/memory/binding"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Work is a snapshot with the changes of one batch on top, for one goroutine.
// It checks no permission, since the engine has. It ends with [Work.End].
type Work struct {
	m     *Memory
	base  *snapshot
	terms *store.Dict
	// closure lacks only the changes in unapplied.
	closure   *rules.Closure
	rows      *binding.Rows
	unapplied []store.Change
	made      []store.Change
	exclusive bool
}

// Begin starts a unit of work. An exclusive one blocks the other writers, so that its commit meets no conflict.
func (m *Memory) Begin(ctx context.Context, exclusive bool) (_ *Work, err error) {
	w := &Work{m: m, exclusive: exclusive}
	if exclusive {
		if err := m.commitLock.lock(ctx); err != nil {
			return nil, err
		}
		err = m.reserve(ctx, 0)
	}
	if err == nil {
		w.base, err = m.current(ctx)
	}
	if err != nil {
		w.End(ctx)
		return nil, err
	}
	w.terms = w.base.dict.Fork()
	w.closure = w.base.closure.Scratch(w.terms)
	w.rows = m.rows(w.closure)
	w.rows.Origin = w.base.graph()
	return w, nil
}

// End discards what was not committed.
func (w *Work) End(ctx context.Context) {
	if w.exclusive {
		w.m.release(ctx)
		w.m.commitLock.unlock()
	}
	w.exclusive = false
}

// Rows returns the graph as the changes so far leave it, with what follows from them.
func (w *Work) Rows(ctx context.Context) (*binding.Rows, error) {
	if len(w.unapplied) > 0 {
		closure, _, err := w.closure.Apply(ctx, w.base.withoutOntologyRetractions(mergeChanges(w.unapplied)))
		if isRuleError(err) {
			return nil, ruleFailure(err)
		} else if err != nil {
			return nil, err
		}
		w.closure = closure
		w.rows = w.m.rows(closure)
		w.unapplied = nil
	}
	return w.rows, nil
}

// Change adds statements and retracts others, which must be different ones.
func (w *Work) Change(add []rdf.Triple, remove []store.Triple) {
	c := store.Change{Remove: slices.Clone(remove)}
	for _, t := range add {
		c.Add = append(c.Add, w.terms.Encode(t))
	}
	w.unapplied = append(w.unapplied, c)
	w.made = append(w.made, c)
}

// Used reports whether anything was ever asserted about a resource.
func (w *Work) Used(resource rdf.Term) bool {
	id, known := w.terms.Lookup(resource)
	return known && len(w.base.ledger.About(id)) > 0
}

// FormerValues returns the values of a property that the rows of a family have lost, in the log or in this work.
func (w *Work) FormerValues(root *ontology.Entity, p *ontology.Property) (values []sif.Value) {
	predicate := w.terms.Intern(w.rows.Predicate(p))
	var retracted []store.Triple
	for _, e := range w.base.ledger.RetractedWith(predicate) {
		retracted = append(retracted, e.Triple)
	}
	for _, c := range w.made {
		retracted = append(retracted, c.Remove...)
	}
	classes := map[store.ID]bool{}
	for _, e := range root.Tree() {
		classes[w.terms.Intern(w.rows.Class(e))] = true
	}
	// Entities may share a predicate.
	wasRow := func(s store.ID) bool {
		return strings.HasPrefix(w.terms.Term(s).Value, w.rows.Folder(root)) ||
			slices.ContainsFunc(w.base.ledger.About(s), func(e journal.Entry) bool { return e.P == w.base.rdfType && classes[e.O] })
	}
	for _, t := range retracted {
		if t.P == predicate && wasRow(t.S) {
			values = append(values, w.rows.Read(p, t.O))
		}
	}
	return values
}

// Preview validates the changes, and describes them for a reviewer. If they are refused, the error is [sif.Findings].
func (w *Work) Preview(ctx context.Context) (*sif.FactsDiff, error) {
	d := &draft{Memory: w.m, base: w.base, terms: w.terms, change: mergeChanges(w.made)}
	d.dropNoOps()
	t, err := d.validate(ctx, fromIntents)
	if err != nil {
		return nil, err
	}
	t.warn()
	diff := t.diff()
	diff.Similar = t.similarIn(w.base.shared())
	return diff, nil
}

// Commit logs the changes as those of a proposal with its decision, in one transaction with
// record. If the memory has changed since the work began, the error is [ErrConcurrentChange].
func (w *Work) Commit(ctx context.Context, p sif.Proposal, record func(context.Context, *state.Tx) error) error {
	d := w.m.draft(w.base, true)
	made := mergeChanges(w.made)
	adopt := func(triples []store.Triple) []store.Triple {
		for i, t := range triples {
			triples[i] = d.terms.Encode(w.terms.Decode(t))
		}
		return triples
	}
	d.change = store.Change{Add: adopt(made.Add), Remove: adopt(made.Remove)}
	d.dropNoOps()
	if !w.exclusive {
		if err := w.m.commitLock.lock(ctx); err != nil {
			return err
		}
		defer w.m.commitLock.unlock()
	}
	t, err := d.validate(ctx, fromIntents)
	if err != nil {
		return err
	}
	now := w.m.opts.Now()
	c := journal.Change{ID: p.ID, Proposed: p.Created, Proposer: p.Caller, Reason: p.Reason, Approved: now, Approver: p.Caller}
	if p.ID == "" {
		c.ID = review.NewID()
		c.Proposed = now
	}
	if p.Decision != nil {
		c.Approved = p.Decision.Time
		c.Approver = p.Decision.Caller
		c.Comment = p.Decision.Comment
	}
	return t.commit(ctx, c, false, record)
}

// Ask answers the query of a guard on the memory as it is.
func (m *Memory) Ask(ctx context.Context, query string, bind map[string]sif.Value) (bool, error) {
	w, err := m.Begin(ctx, false)
	if err != nil {
		return false, err
	}
	defer w.End(ctx)
	return w.Ask(ctx, query, bind)
}

// Ask answers the query of a guard. A value is bound as a literal, and an [expr.Row] as its resource.
func (w *Work) Ask(ctx context.Context, query string, bind map[string]sif.Value) (bool, error) {
	q := w.m.vocab.Guards[query]
	if q == nil {
		return false, errors.New("the query is not that of a guard")
	}
	rows, err := w.Rows(ctx)
	if err != nil {
		return false, err
	}
	options := w.m.queryOptions()
	options.Bindings = make(map[string]rdf.Term, len(bind))
	for name, v := range bind {
		var term rdf.Term
		if row, isRow := v.(expr.Row); isRow {
			key := source.Row{}
			for _, p := range row.Entity().Key {
				key[p.Name], err = row.Value(p)
				if err != nil || key[p.Name] == nil {
					return false, errors.Join(fmt.Errorf("bind %s: the row has no key yet", name), err)
				}
			}
			term = rows.Name(row.Entity(), key)
		} else {
			term = binding.Literal(v)
		}
		options.Bindings[vocabulary.Variable(name)] = term
	}
	return q.Ask(ctx, sparql.Dataset{Default: rows.Graph, Named: sparql.GraphMap{provenanceGraph: provenance{w.base}}}, options)
}
