// Package graph serves the entities that live in a domain's memory. A row is a
// resource, and a many-to-many pair is one statement. Reads see what the rules
// infer; writes change only assertions.
package graph

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/binding"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Source is a memory as a store of rows.
type Source struct{ Memory *memory.Memory }

// Capabilities is part of [source.Source].
func (Source) Capabilities(context.Context) (source.Capabilities, error) {
	return source.Capabilities{Transactions: true}, nil
}

// Ping is part of [source.Source].
func (s Source) Ping(ctx context.Context) error { return classify(s.Memory.Follow(ctx)) }

// Close is part of [source.Source].
func (Source) Close() error { return nil }

// Begin is part of [source.Source].
func (s Source) Begin(ctx context.Context, mode source.Mode) (source.Tx, error) {
	work, err := s.Memory.Begin(ctx, mode == source.WriteAlone)
	if err != nil {
		return nil, classify(err)
	}
	return &Tx{
		work: work, ctx: ctx, writes: mode >= source.Write, last: map[*ontology.Property]int64{},
		record: func(context.Context, *state.Tx) error { return nil },
	}, nil
}

// classify words an error as the engine expects it.
func classify(err error) error {
	findings, refused := errors.AsType[sif.Findings](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, memory.ErrConcurrentChange):
		return &source.Error{Failure: source.Contended, Err: err}
	case !refused:
		return &source.Error{Failure: source.Unreachable, Err: err}
	}
	var errs sif.Errors
	for _, f := range findings {
		errs = append(errs, &sif.Error{Code: f.Code, Message: f.Message, Hint: f.Hint})
	}
	return errs
}

// A Tx is a unit of work on the memory. Besides [source.Tx], it has the methods that
// the engine and the gate need of a memory, which package app asserts at compile time.
type Tx struct {
	work   *memory.Work
	ctx    context.Context
	writes bool
	// last holds the highest integer that was seen or given for each generated property.
	last map[*ontology.Property]int64

	preview  *sif.FactsDiff
	proposal sif.Proposal
	record   func(context.Context, *state.Tx) error
}

func (t *Tx) rows(ctx context.Context, write bool) (*binding.Rows, error) {
	if write && !t.writes {
		return nil, errors.New("a write in a unit of work that only reads")
	}
	rows, err := t.work.Rows(ctx)
	return rows, classify(err)
}

func (t *Tx) Find(ctx context.Context, q *source.Query) (found [][]sif.Value, _ error) {
	rows, err := t.rows(ctx, false)
	if err != nil {
		return nil, err
	}
	root := q.Entity.Root()
	among := source.Candidates(q.Where)
	start := time.Now()
	add := func(value func(name string) sif.Value) bool {
		row := make([]sif.Value, len(q.Fields))
		for i, f := range q.Fields {
			row[i] = value(f.Property.Name)
		}
		found = append(found, row)
		return len(found) < q.Limit && (len(found)%1024 > 0 || ctx.Err() == nil)
	}
	if root.Link != nil {
		for from, to := range rows.Pairs(root, among) {
			if pair := (source.Row{"from": from, "to": to}); !add(func(name string) sif.Value { return pair[name] }) {
				break
			}
		}
	} else {
		for s, e := range rows.Scan(root, among) {
			if !add(func(name string) sif.Value { return rows.Value(e, s, name) }) {
				break
			}
		}
	}
	if source.Tracing(ctx) {
		source.Trace(ctx, pattern(rows, root, among), nil, len(found), start)
	}
	return found, ctx.Err()
}

// Keys lets the engine page through all the rows of a family without loading them.
func (t *Tx) Keys(ctx context.Context, root *ontology.Entity, offset, limit int) ([]sif.Value, error) {
	rows, err := t.rows(ctx, false)
	if err != nil {
		return nil, err
	}
	return rows.Keys(root, offset, limit), nil
}

// Score lets the engine order rows by a text property. Each row is a key and that text.
func (t *Tx) Score(ctx context.Context, root *ontology.Entity, found [][]sif.Value, to string) ([]float64, error) {
	rows, err := t.rows(ctx, false)
	if err != nil {
		return nil, err
	}
	resources := make([]rdf.Term, len(found))
	texts := make([]string, len(found))
	for i, row := range found {
		resources[i] = rows.Name(root, source.Row{root.Key[0].Name: row[0]})
		texts[i], _ = row[1].(string)
	}
	scores, err := t.work.Nearness(ctx, resources, texts, to)
	if err != nil && ctx.Err() == nil {
		return nil, &source.Error{Failure: source.Unreachable, Message: "the embeddings of the texts cannot be had", Err: err}
	}
	return scores, err
}

// pattern says, in the manner of SPARQL, what a find looked up.
func pattern(rows *binding.Rows, root *ontology.Entity, among map[string][]sif.Value) string {
	parts := []string{"?row a " + rows.Class(root).String()}
	if root.Link != nil {
		parts[0] = "?from " + rows.Link(root.Link).String() + " ?to"
	}
	for _, p := range root.Stored() {
		const spelled = 5
		var terms []string
		for _, v := range among[p.Name][:min(spelled, len(among[p.Name]))] {
			terms = append(terms, rows.Term(p, v).String())
		}
		if len(among[p.Name]) > spelled {
			terms = append(terms, "…")
		}
		if len(terms) > 0 && p.Name != ontology.TypeName {
			if root.Link == nil {
				parts = append(parts, "?row "+rows.Predicate(p).String()+" ?"+p.Name)
			}
			parts = append(parts, "VALUES ?"+p.Name+" { "+strings.Join(terms, " ")+" }")
		}
	}
	return strings.Join(parts, " . ")
}

func pair(rows *binding.Rows, link *ontology.Entity, key source.Row) rdf.Triple {
	return rdf.Triple{S: rows.Term(link.Key[0], key["from"]), P: rows.Link(link.Link), O: rows.Term(link.Key[1], key["to"])}
}

func (t *Tx) Insert(ctx context.Context, root *ontology.Entity, row source.Row) (source.Row, error) {
	rows, err := t.rows(ctx, true)
	if err != nil {
		return nil, err
	}
	if root.Link != nil {
		t.change(ctx, rows, []rdf.Triple{pair(rows, root, row)}, nil)
		return row, nil
	}
	e := root
	if i := slices.IndexFunc(root.Tree(), func(e *ontology.Entity) bool { return e.Name == row[ontology.TypeName] }); i >= 0 {
		e = root.Tree()[i]
	}
	row = t.generate(rows, e, row)
	s := rows.Mint(e, row)
	if id, known := rows.Graph.Dict().Lookup(s); known && rows.TypeOf(root, id) != nil && rows.Value(rows.TypeOf(root, id), id, root.Key[0].Name) != nil {
		return nil, &source.Error{Failure: source.Duplicate}
	}
	add := []rdf.Triple{{S: s, P: rdf.Type, O: rows.Class(e)}}
	for _, p := range e.Properties {
		if v := row[p.Name]; v != nil && p.Rollup == nil && p.Name != ontology.TypeName {
			add = append(add, rdf.Triple{S: s, P: rows.Predicate(p), O: rows.Term(p, v)})
		}
	}
	t.change(ctx, rows, add, nil)
	return row, nil
}

// generate numbers a new row. It never gives a number that a row has had, or an id whose IRI has a history.
func (t *Tx) generate(rows *binding.Rows, e *ontology.Entity, given source.Row) source.Row {
	row := maps.Clone(given)
	for _, p := range e.Properties {
		if p.Type != ontology.Integer || (p.Generate != ontology.GenerateID && p.Generate != ontology.GenerateDatabase) {
			continue
		}
		last, scanned := t.last[p]
		if n, set := row[p.Name].(int64); set {
			if scanned {
				t.last[p] = max(last, n)
			}
			continue
		}
		if !scanned {
			for s, e := range rows.Scan(e.Root(), nil) {
				n, _ := rows.Value(e, s, p.Name).(int64)
				last = max(last, n)
			}
			for _, v := range t.FormerValues(e.Root(), p) {
				n, _ := v.(int64)
				last = max(last, n)
			}
		}
		for used := true; used; used = slices.Contains(e.Key, p) && t.work.Used(rows.Mint(e, row)) {
			last++
			row[p.Name] = last
		}
		t.last[p] = last
	}
	return row
}

// FormerValues returns the values of a property that the rows of a family once had.
func (t *Tx) FormerValues(root *ontology.Entity, p *ontology.Property) []sif.Value {
	return t.work.FormerValues(root, p)
}

func locate(rows *binding.Rows, root *ontology.Entity, key source.Row) (store.ID, *ontology.Entity, error) {
	for s, e := range rows.Having(root, root.Key, key) {
		return s, e, nil
	}
	return 0, nil, &source.Error{Failure: source.Rejected, Message: "a row of " + root.Name + " was only inferred, and no longer follows from the rest"}
}

func (t *Tx) Update(ctx context.Context, root *ontology.Entity, key, changes source.Row) error {
	rows, err := t.rows(ctx, true)
	if err != nil {
		return err
	}
	s, e, err := locate(rows, root, key)
	if err != nil {
		return err
	}
	var add []rdf.Triple
	var remove []store.Triple
	for _, p := range e.Properties {
		v, changed := changes[p.Name]
		if !changed || p.Name == ontology.TypeName {
			continue
		}
		var object rdf.Term
		if v != nil {
			object = rows.Term(p, v)
			add = append(add, rdf.Triple{S: rows.Graph.Dict().Term(s), P: rows.Predicate(p), O: object})
		}
		asserted := rows.Stated(s, p)
		if v == nil && len(asserted) == 0 && rows.Value(e, s, p.Name) != nil {
			return inferred(p.Name + " of this " + e.Name)
		}
		for _, old := range asserted {
			if rows.Graph.Dict().Term(old.O) != object {
				remove = append(remove, old)
			}
		}
	}
	t.change(ctx, rows, add, remove)
	return nil
}

func inferred(what string) error {
	return &sif.Error{Code: sif.Conflict, Message: what + " is inferred by a rule, so it cannot be removed", Hint: "Change what it follows from."}
}

// Delete takes with a row all that is asserted of its resource, be it a property of its entity or not.
func (t *Tx) Delete(ctx context.Context, root *ontology.Entity, key source.Row) error {
	rows, err := t.rows(ctx, true)
	if err != nil {
		return err
	}
	if root.Link != nil {
		// One that is inferred goes when the row at its end does.
		if statement := rows.Graph.Dict().Encode(pair(rows, root, key)); rows.Asserted.Has(statement) {
			t.change(ctx, rows, nil, []store.Triple{statement})
		}
		return nil
	}
	s, e, err := locate(rows, root, key)
	if err != nil {
		return err
	}
	asserted := rows.Asserted.Match(s, store.Any, store.Any)
	if len(asserted) == 0 {
		return inferred("this " + e.Name)
	}
	t.change(ctx, rows, nil, asserted)
	return nil
}

func (t *Tx) change(ctx context.Context, rows *binding.Rows, add []rdf.Triple, remove []store.Triple) {
	start := time.Now()
	t.work.Change(add, remove)
	if !source.Tracing(ctx) {
		return
	}
	var lines []string
	for _, triple := range remove {
		lines = append(lines, "- "+rows.Graph.Dict().Decode(triple).String())
	}
	for _, triple := range add {
		lines = append(lines, "+ "+triple.String())
	}
	source.Trace(ctx, strings.Join(lines, "\n"), nil, 1, start)
}

// Inferred reports whether a pair of linked rows is not asserted, but follows from rules.
func (t *Tx) Inferred(ctx context.Context, link *ontology.Entity, key source.Row) (bool, error) {
	rows, err := t.rows(ctx, false)
	if err != nil {
		return false, err
	}
	return !rows.Asserted.Has(rows.Graph.Dict().Encode(pair(rows, link, key))), nil
}

// Ask answers a guard's query on the graph as the batch has left it so far.
func (t *Tx) Ask(ctx context.Context, query string, bind map[string]sif.Value) (bool, error) {
	return t.work.Ask(ctx, query, bind)
}

// Validate holds the writes to the memory's shapes and rules.
func (t *Tx) Validate(ctx context.Context) (err error) {
	t.preview, err = t.work.Preview(ctx)
	return classify(err)
}

// Preview returns the statements of the writes that were validated, and what follows from them.
func (t *Tx) Preview() *sif.FactsDiff { return t.preview }

// Share makes the commit that of a proposal, with record in its transaction of the state store.
func (t *Tx) Share(p sif.Proposal, record func(context.Context, *state.Tx) error) {
	t.proposal = p
	t.record = record
}

func (t *Tx) Commit(ctx context.Context) error {
	if !t.writes {
		return nil
	}
	var reached bool
	var unrecorded error
	err := t.work.Commit(ctx, t.proposal, func(ctx context.Context, tx *state.Tx) error {
		reached = true
		unrecorded = t.record(ctx, tx)
		return unrecorded
	})
	if err != nil && reached && unrecorded == nil {
		return &source.Error{Failure: source.Uncertain, Err: err}
	}
	return cmp.Or(unrecorded, classify(err))
}

func (t *Tx) Rollback() { t.work.End(context.WithoutCancel(t.ctx)) }
