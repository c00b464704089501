// Package store keeps RDF graphs in memory as immutable snapshots of integers.
//
// A Graph is a sorted, pointer-free base with a small persistent delta on top.
// Changing one returns another that shares nearly all of it, so readers never
// wait, and a proposed change is tried on a snapshot that is then dropped.
package store

import (
	"iter"

	"github.com/ontogate/ontogate/internal/rdf"
)

// A Graph is an immutable set of triples, safe for concurrent use.
//
// Matches of a pattern come sorted by ID: by subject, predicate and object,
// except that with only the object given they are by predicate and subject.
type Graph struct {
	dict *Dict
	base *index
	// added has nothing that base has; removed has only what base has.
	added, removed [orders]*tree
	scratch        bool
}

// New returns the graph of triples, whose IDs are d's and never Any. It takes
// the slice over, and drops duplicates.
func New(d *Dict, triples []Triple) *Graph { return &Graph{dict: d, base: newIndex(triples)} }

// FromTriples interns triples in d and returns their graph.
func FromTriples(d *Dict, triples []rdf.Triple) *Graph {
	encoded := make([]Triple, len(triples))
	for i, t := range triples {
		encoded[i] = d.Encode(t)
	}
	return New(d, encoded)
}

// Dict returns the dictionary of g's IDs.
func (g *Graph) Dict() *Dict { return g.dict }

// Len returns the number of triples.
func (g *Graph) Len() int { return len(g.base.sorted[spo]) + g.added[spo].len() - g.removed[spo].len() }

// Has reports whether g holds t, which must not contain Any.
func (g *Graph) Has(t Triple) bool {
	if len(g.base.find(spanOf(t.S, t.P, t.O))) > 0 {
		return !g.removed[spo].has(t)
	}
	return g.added[spo].has(t)
}

// Match returns the triples that fit a pattern. The caller must not change them.
// It costs a look-up and no copy, unless recent changes fall among the matches:
// to read only the start of a long range, use Scan.
func (g *Graph) Match(s, p, o ID) []Triple {
	if s != Any && p != Any && o == Any && !g.changed() {
		return g.base.values(s, p)
	}
	if p == Any && s != Any && o != Any {
		return g.between(s, o)
	}
	sp := spanOf(s, p, o)
	run := g.base.find(sp)
	if !g.changed() {
		return run
	}
	added := g.added[sp.order].from(sp)
	if len(added) == 0 && (len(run) == 0 || len(g.removed[sp.order].from(sp)) == 0) {
		return run
	}
	all := make([]Triple, 0, len(run)+g.added[sp.order].count(sp))
	g.runs(sp, func(run []Triple) bool {
		all = append(all, run...)
		return true
	})
	return all
}

// Scan yields what Match returns, and never copies a range.
func (g *Graph) Scan(s, p, o ID) iter.Seq[Triple] {
	return func(yield func(Triple) bool) {
		g.scan(s, p, o, yield)
	}
}

func (g *Graph) scan(s, p, o ID, yield func(Triple) bool) {
	each := func(run []Triple) bool {
		for _, t := range run {
			if !yield(t) {
				return false
			}
		}
		return true
	}
	if p == Any && s != Any && o != Any {
		each(g.between(s, o))
		return
	}
	g.runs(spanOf(s, p, o), each)
}

// Count returns the exact number of matches without reading them.
func (g *Graph) Count(s, p, o ID) int {
	if p == Any && s != Any && o != Any {
		return len(g.between(s, o))
	}
	sp := spanOf(s, p, o)
	n := len(g.base.find(sp))
	if g.changed() {
		n += g.added[sp.order].count(sp) - g.removed[sp.order].count(sp)
	}
	return n
}

// Stats describes the triples of predicate p or, for Any, the whole graph.
func (g *Graph) Stats(p ID) Stats {
	s := g.base.statsOf(p)
	s.Triples = g.Count(Any, p, Any)
	added := g.added[spanOf(Any, p, Any).order].count(spanOf(Any, p, Any))
	s.Subjects = min(s.Subjects+added, s.Triples)
	s.Objects = min(s.Objects+added, s.Triples)
	return s
}

// Triples yields every triple as terms.
func (g *Graph) Triples() iter.Seq[rdf.Triple] {
	return func(yield func(rdf.Triple) bool) {
		g.scan(Any, Any, Any, func(t Triple) bool { return yield(g.dict.Decode(t)) })
	}
}

func (g *Graph) changed() bool { return g.added[spo] != nil || g.removed[spo] != nil }

// between returns the triples from s to o. No order has them side by side, so
// it reads whichever end has fewer triples.
func (g *Graph) between(s, o ID) (found []Triple) {
	sp := spanOf(s, Any, Any)
	if g.Count(Any, Any, o) < g.Count(s, Any, Any) {
		sp = spanOf(Any, Any, o)
	}
	g.runs(sp, func(run []Triple) bool {
		for _, t := range run {
			if t.S == s && t.O == o {
				found = append(found, t)
			}
		}
		return true
	})
	return found
}

// runs yields the triples of sp in order, as stretches of the base and of the delta.
func (g *Graph) runs(sp span, yield func([]Triple) bool) {
	o := sp.order
	base := g.base.find(sp)
	if !g.changed() {
		yield(base)
		return
	}
	added := g.added[o].from(sp)
	removed := g.removed[o].from(sp)
	advance := func(t *tree, run []Triple) []Triple {
		if len(run) > 1 {
			return run[1:]
		}
		return t.from(span{o, o.key(run[0]).next(), sp.hi})
	}
	for len(added)+len(removed) > 0 {
		if len(removed) == 0 || len(added) > 0 && o.key(added[0]).less(o.key(removed[0])) {
			i := o.search(base, o.key(added[0]))
			if !yield(base[:i]) || !yield(added[:1]) {
				return
			}
			base = base[i:]
			added = advance(g.added[o], added)
		} else {
			i := o.search(base, o.key(removed[0]))
			if !yield(base[:i]) {
				return
			}
			base = base[i+1:]
			removed = advance(g.removed[o], removed)
		}
	}
	yield(base)
}
