package memory

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// The graphs that a query can name. GRAPH ?g ranges over the branches only.
var (
	provenanceGraph = rdf.NewIRI(vocabulary.Reserved + "provenance")
	usageGraph      = rdf.NewIRI(vocabulary.Reserved + "usage")
)

const branchPrefix = vocabulary.Reserved + "branch-"

// A Query is a SPARQL query on one snapshot. Each way of running it has limits.time.
type Query struct {
	m       *Memory
	parsed  *sparql.Query
	data    sparql.Dataset
	options sparql.Options
}

// Query reads a SPARQL query, in which the ontology's prefixes are predeclared.
func (m *Memory) Query(ctx context.Context, who access.Principal, text string) (*Query, error) {
	return m.QueryAsOf(ctx, who, text, "")
}

// QueryAsOf is [Memory.Query] on the graph as it was at a time, unless that is empty.
func (m *Memory) QueryAsOf(ctx context.Context, who access.Principal, text, asOf string) (*Query, error) {
	s, then, err := m.readAsOf(ctx, who, auditedRequest{SPARQL: text[:min(len(text), maxAuditedBytes)]}, asOf)
	if err != nil {
		return nil, err
	}
	parsed, err := sparql.Parse(text, m.parseOptions())
	if err != nil {
		return nil, syntaxFault(err)
	}
	q := &Query{m: m, parsed: parsed, data: sparql.Dataset{Default: s.graph(), Named: &graphs{m, s, m.opts.Policy.For(who)}}, options: m.queryOptions()}
	if asOf != "" {
		q.data.Named = pastGraphs{sparql.GraphMap{provenanceGraph: provenance{s}}}
		q.options.Now = func() time.Time { return then }
	}
	return q, nil
}

// pastGraphs can be named, and GRAPH ?g ranges over none of them: no branch is part of the past.
type pastGraphs struct{ sparql.GraphMap }

func (pastGraphs) Names(context.Context) ([]rdf.Term, error) { return nil, nil }

func (m *Memory) parseOptions() sparql.ParseOptions {
	return sparql.ParseOptions{Base: m.vocab.Base, Prefixes: m.vocab.Prefixes, MaxDepth: m.opts.Limits.Nesting}
}

func syntaxFault(err error) error {
	if mistake, ok := errors.AsType[*sparql.SyntaxError](err); ok && mistake.TooDeep {
		return fault.New(fault.TooLarge, "", "%v (limits.nesting)", err)
	} else if errors.Is(err, sparql.ErrUpdate) {
		return fault.New(fault.Malformed, "Propose the facts instead, or POST it to /sparql as an update.", "%v", err)
	}
	return fault.New(fault.Malformed, "", "%v", err)
}

// Warnings tell of the classes and properties of the query that can match nothing in the memory, and of the nearest that can.
func (q *Query) Warnings() []sif.Finding {
	g := q.data.Default
	return q.m.vocab.Undeclared(q.parsed, func(t rdf.Term) bool {
		id, known := g.Dict().Lookup(t)
		return known && g.Count(store.Any, id, store.Any)+g.Count(store.Any, store.Any, id) > 0
	})
}

func (m *Memory) queryOptions() sparql.Options {
	return sparql.Options{MaxMemory: int64(m.opts.Limits.QueryBytes), Budget: m.opts.Limits.Budget, Now: m.opts.Now}
}

// From replaces the query's FROM and FROM NAMED, if it is given any graph.
func (q *Query) From(merged, named []string) {
	for _, iri := range merged {
		q.options.From = append(q.options.From, rdf.NewIRI(iri))
	}
	for _, iri := range named {
		q.options.FromNamed = append(q.options.FromNamed, rdf.NewIRI(iri))
	}
}

// Form tells which of Select, Ask and Triples answers the query.
func (q *Query) Form() sparql.Form { return q.parsed.Form() }

// Tabular reports whether the query is a SELECT or an ASK, and not one that gives a graph.
func (q *Query) Tabular() bool { return q.Form() == sparql.Select || q.Form() == sparql.Ask }

// Vars returns the names of the columns of Select.
func (q *Query) Vars() []string { return q.parsed.Vars() }

// evaluate words the errors of evaluation. Those that the caller's own function or writer gave come back as they are.
func (m *Memory) evaluate(ctx context.Context, run func(ctx context.Context, own *error) error) error {
	ctx, cancel := m.withTimeLimit(ctx, 0)
	defer cancel()
	var own error
	switch err := run(ctx, &own); {
	case err == nil || own != nil:
		return own
	case ctx.Err() != nil || errors.Is(err, sparql.ErrMemory) || fault.KindOf(err) != "":
		return m.explain(err)
	default:
		return fault.New(fault.Malformed, "", "%v", err)
	}
}

// Select passes each solution to yield, and stops at its first error. An unbound variable is the zero term. The slice is used again.
func (q *Query) Select(ctx context.Context, yield func([]rdf.Term) error) error {
	return q.m.evaluate(ctx, func(ctx context.Context, own *error) error {
		return q.parsed.Select(ctx, q.data, q.options, func(row []rdf.Term) error {
			*own = yield(row)
			return *own
		})
	})
}

// Ask answers an ASK query.
func (q *Query) Ask(ctx context.Context) (answer bool, err error) {
	err = q.m.evaluate(ctx, func(ctx context.Context, _ *error) (err error) {
		answer, err = q.parsed.Ask(ctx, q.data, q.options)
		return err
	})
	return answer, err
}

// Triples passes each triple of a CONSTRUCT or a DESCRIBE to yield, and stops at its first error.
func (q *Query) Triples(ctx context.Context, yield func(rdf.Triple) error) error {
	return q.m.evaluate(ctx, func(ctx context.Context, own *error) error {
		return q.parsed.Triples(ctx, q.data, q.options, func(t rdf.Triple) error {
			*own = yield(t)
			return *own
		})
	})
}

// WriteTable streams the answer of a tabular query. If it fails part way, the document is left without its end.
func (q *Query) WriteTable(ctx context.Context, w io.Writer, format results.Format) error {
	if q.Form() == sparql.Ask {
		answer, err := q.Ask(ctx)
		if err != nil {
			return err
		}
		return results.WriteBoolean(w, format, answer)
	}
	table, err := results.NewWriter(w, format, q.Vars())
	if err == nil {
		err = q.Select(ctx, table.Row)
	}
	if err != nil {
		return err
	}
	return table.Close()
}

// WriteGraph writes the answer of any other query, once it is complete.
func (q *Query) WriteGraph(ctx context.Context, w io.Writer, format syntax.Format) error {
	graph := store.NewBuilder(q.data.Default.Dict().Fork())
	memory := q.m.opts.Limits.Reserve()
	defer memory.Release()
	err := q.Triples(ctx, func(t rdf.Triple) error {
		const tripleBytes = 160 // in the builder, the graph's indexes and the writer
		graph.Add(rdf.Quad{Triple: t})
		return q.m.explain(memory.Charge(tripleBytes))
	})
	if err != nil {
		return err
	}
	return q.m.writeGraph(w, format, graph.Dataset().Default, true)
}

// graphs are the named graphs as one principal sees them: a branch is its proposer's and the reviewers'.
type graphs struct {
	m    *Memory
	base *snapshot
	vis  *access.Visibility
}

func (g *graphs) open(s *review.Stored) bool {
	return s.Kind == Kind && s.State == sif.StatePending && !g.m.overdue(s) && g.vis.SeesProposal(s.Caller, true)
}

// Names is part of [sparql.NamedGraphs].
func (g *graphs) Names(ctx context.Context) (names []rdf.Term, _ error) {
	f := review.Filter{State: sif.StatePending, Caller: g.vis.OnlyProposalsOf(), Limit: 1 << 30}
	heads, err := review.Heads(ctx, g.m.opts.DB, g.m.log.Domain, f)
	for _, s := range heads {
		if g.open(s) {
			names = append(names, rdf.NewIRI(branchPrefix+s.ID))
		}
	}
	return names, g.m.explain(err)
}

// Graph is part of [sparql.NamedGraphs]. A branch holds the statements that its proposal adds.
func (g *graphs) Graph(ctx context.Context, name rdf.Term) (sparql.Graph, error) {
	id, isBranch := strings.CutPrefix(name.Value, branchPrefix)
	switch {
	case name == provenanceGraph:
		return provenance{g.base}, nil
	case name == usageGraph:
		return sparql.Stored(g.m.usage.graph(g.m.opts.Now())), nil
	case !isBranch:
		return nil, nil
	}
	s, err := review.Load(ctx, g.m.opts.DB, g.m.log.Domain, id)
	if review.Missing(err) || (err == nil && !g.open(s)) {
		return nil, nil
	} else if err != nil {
		return nil, g.m.explain(err)
	}
	dict := store.NewDict()
	change, err := g.m.log.Load(ctx, g.m.opts.DB, s.ID, dict)
	return sparql.Stored(store.New(dict, change.Add)), g.m.explain(err)
}
