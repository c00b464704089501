package store

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// An Interval holds the numbers and times whose [xsd.Value.Position] is from Low to High, both included.
type Interval struct{ Low, High float32 }

// A valueIndex sorts the triples of one predicate by the value of their object, if that is a number or a time.
// It is built when a query first asks for a range of them.
type valueIndex struct {
	once    sync.Once
	entries []valueEntry
}

type valueEntry struct {
	position float32
	// at is the triple's place among those of its predicate.
	at uint32
}

// ScanInterval yields each triple of a predicate whose object is in an interval, in no stated order. It may yield others of the predicate too.
func (g *Graph) ScanInterval(p ID, in Interval) iter.Seq[Triple] {
	return func(yield func(Triple) bool) {
		sp := spanOf(Any, p, Any)
		base := g.base.find(sp)
		entries := g.baseWithin(p, in)
		if 2*len(entries) > len(base) { // the order of subjects is kinder to the joins that follow
			g.scan(Any, p, Any, yield)
			return
		}
		for _, e := range entries {
			if t := base[e.at]; !g.removed[spo].has(t) && !yield(t) {
				return
			}
		}
		for run := g.added[pso].from(sp); len(run) > 0; run = g.added[pso].from(span{pso, pso.key(run[len(run)-1]).next(), sp.hi}) {
			for _, t := range run {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// CountInterval estimates how many triples of a predicate have their object in an interval.
func (g *Graph) CountInterval(p ID, in Interval) int {
	return len(g.baseWithin(p, in)) + g.added[pso].count(spanOf(Any, p, Any))
}

func (g *Graph) baseWithin(p ID, in Interval) []valueEntry {
	triples := g.base.find(spanOf(Any, p, Any))
	if len(triples) == 0 {
		return nil
	}
	stored, ok := g.base.byValue.Load(p)
	if !ok {
		stored, _ = g.base.byValue.LoadOrStore(p, new(valueIndex))
	}
	x := stored.(*valueIndex)
	x.once.Do(func() { x.entries = sortByValue(g.dict, triples) })
	from := x.entries[sort.Search(len(x.entries), func(i int) bool { return x.entries[i].position >= in.Low }):]
	return from[:sort.Search(len(from), func(i int) bool { return from[i].position > in.High })]
}

func sortByValue(d *Dict, triples []Triple) (entries []valueEntry) {
	for i, t := range triples {
		if position, ok := xsd.Parse(d.Term(t.O)).Position(); ok {
			entries = append(entries, valueEntry{position, uint32(i)})
		}
	}
	slices.SortFunc(entries, func(a, b valueEntry) int { return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.at, b.at)) })
	return slices.Clone(entries) // without the room that appending has left
}
