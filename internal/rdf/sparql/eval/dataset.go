package eval

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A Dataset is what a query reads. Either part may be nil.
type Dataset struct {
	Default *store.Graph
	Named   NamedGraphs
}

// NamedGraphs supplies graphs when a query needs them. One evaluation asks each
// question at most once.
type NamedGraphs interface {
	// Names lists the graphs that a variable after GRAPH ranges over.
	Names(ctx context.Context) ([]rdf.Term, error)
	// Graph returns a graph, which Names need not list, or nil if there is none.
	Graph(ctx context.Context, name rdf.Term) (Graph, error)
}

// A Graph is a set of triples that may be computed as it is read.
type Graph interface {
	// Match yields each triple that fits, once, until yield returns false. The
	// zero term matches any. Match may be called again from within yield.
	Match(ctx context.Context, s, p, o rdf.Term, yield func(rdf.Triple) bool) error
}

// Stored returns g as a Graph. If g shares the dictionary of the default graph,
// and that has not grown since the query began, it is read at the same speed.
func Stored(g *store.Graph) Graph { return stored{g, g.Dict().Len()} }

type stored struct {
	graph *store.Graph
	terms int // no ID of the graph is higher
}

func (g stored) Match(_ context.Context, s, p, o rdf.Term, yield func(rdf.Triple) bool) error {
	var ids [3]id
	dict := g.graph.Dict()
	for i, term := range [...]rdf.Term{s, p, o} {
		if !term.IsZero() {
			var known bool
			ids[i], known = dict.Lookup(term)
			if !known {
				return nil
			}
		}
	}
	g.graph.Scan(ids[0], ids[1], ids[2])(func(t store.Triple) bool { return yield(dict.Decode(t)) })
	return nil
}

// GraphMap is a fixed set of named graphs.
type GraphMap map[rdf.Term]Graph

// Names implements NamedGraphs.
func (m GraphMap) Names(context.Context) ([]rdf.Term, error) {
	return slices.SortedFunc(maps.Keys(m), rdf.Compare), nil
}

// Graph implements NamedGraphs.
func (m GraphMap) Graph(_ context.Context, name rdf.Term) (Graph, error) { return m[name], nil }

// A graph is one of: a stored graph whose IDs are the run's, a view in terms,
// or the merge of any number of others.
type graph struct {
	stored *store.Graph
	view   Graph
	merge  []*graph
}

type dataset struct {
	Dataset
	terms int // how many the run's dictionary shares with the default graph's

	graphs map[id]*graph
	names  []id
	listed map[id]bool // nil until names is known
	closed bool        // by FROM or FROM NAMED: there is no graph but those listed
}

// open sets up the dataset and returns its default graph.
func (r *run) open(data Dataset) *graph {
	r.dataset = dataset{Dataset: data, terms: r.dict.Len()}
	from := r.opts.From
	fromNamed := r.opts.FromNamed
	if len(from)+len(fromNamed) == 0 {
		from = r.query.From
		fromNamed = r.query.FromNamed
	}
	if len(from)+len(fromNamed) == 0 {
		return &graph{stored: data.Default}
	}
	merged := &graph{}
	for i, name := range slices.Concat(from, fromNamed) {
		if g := r.named(r.intern(name)); g == nil {
			r.fail(fmt.Errorf("there is no graph %s here, and FROM never fetches one", name))
		} else if i < len(from) {
			merged.merge = append(merged.merge, g)
		}
	}
	r.list(fromNamed)
	r.dataset.closed = true
	if len(merged.merge) == 1 {
		return merged.merge[0]
	}
	return merged
}

func (r *run) list(names []rdf.Term) {
	d := &r.dataset
	d.listed = map[id]bool{}
	for _, name := range names {
		if n := r.intern(name); !d.listed[n] {
			d.names = append(d.names, n)
			d.listed[n] = true
		}
	}
}

func (r *run) graphNames() []id {
	if d := &r.dataset; d.listed == nil && d.Named != nil {
		names, err := d.Named.Names(r.ctx)
		if err != nil {
			r.fail(fmt.Errorf("list the named graphs: %w", err))
		}
		r.list(names)
	}
	return r.dataset.names
}

// named returns nil if the dataset has no such graph.
func (r *run) named(name id) *graph {
	d := &r.dataset
	if d.Named == nil || d.closed && !d.listed[name] {
		return nil
	}
	g, ok := d.graphs[name]
	if ok {
		return g
	}
	view, err := d.Named.Graph(r.ctx, r.dict.Term(name))
	s, isStored := view.(stored)
	switch {
	case err != nil:
		r.fail(fmt.Errorf("open graph %s: %w", r.dict.Term(name), err))
	case isStored && s.graph.Dict() == d.Default.Dict() && s.terms <= d.terms:
		g = &graph{stored: s.graph}
	case view != nil:
		g = &graph{view: view}
	}
	if d.graphs == nil {
		d.graphs = map[id]*graph{}
	}
	d.graphs[name] = g
	return g
}

// match calls yield, which must tick, for each triple that fits, and reports
// whether it got to the end.
func (r *run) match(g *graph, s, p, o id, yield func(store.Triple) bool) bool {
	// A range that recent changes touch is copied by Match, so a range that may
	// be long is read by Scan.
	if g.stored == nil || s == store.Any {
		return r.stream(g, s, p, o, yield)
	}
	return emitEach(g.stored.Match(s, p, o), yield)
}

func emitEach(triples []store.Triple, yield func(store.Triple) bool) bool {
	for _, t := range triples {
		if !yield(t) {
			return false
		}
	}
	return true
}

func (r *run) stream(g *graph, s, p, o id, yield func(store.Triple) bool) bool {
	switch {
	case g.stored != nil:
		return all(g.stored.Scan(s, p, o), yield)
	case g.view != nil:
		return r.matchView(g.view, s, p, o, yield)
	}
	for i, part := range g.merge {
		if !r.match(part, s, p, o, func(t store.Triple) bool {
			for _, earlier := range g.merge[:i] {
				if r.has(earlier, t.S, t.P, t.O) {
					return r.tick()
				}
			}
			return yield(t)
		}) {
			return false
		}
	}
	return true
}

// all passes triples to yield, and reports whether it got to the end.
func all(triples iter.Seq[store.Triple], yield func(store.Triple) bool) bool {
	for t := range triples {
		if !yield(t) {
			return false
		}
	}
	return true
}

func (r *run) matchView(view Graph, s, p, o id, yield func(store.Triple) bool) bool {
	more := true
	err := view.Match(r.ctx, r.dict.Term(s), r.dict.Term(p), r.dict.Term(o), func(t rdf.Triple) bool {
		more = more && yield(store.Triple{S: r.intern(t.S), P: r.intern(t.P), O: r.intern(t.O)})
		return more
	})
	if err != nil {
		return r.fail(err)
	}
	return more
}

func (r *run) has(g *graph, s, p, o id) bool {
	return !r.match(g, s, p, o, func(store.Triple) bool { return false })
}
