package store

import (
	"math"
	"math/bits"
	"sync"
)

// A Prober finds the values of one predicate for many subjects, as a join does. It is for one goroutine.
//
// Each subject's triples lie elsewhere in memory, while those of a small predicate lie side by side and stay in the
// processor's cache. So after a few probes it goes by that predicate's buckets.
type Prober struct {
	graph     *Graph
	predicate ID
	probes    int
	buckets   *buckets
}

// A buckets divides the triples of one predicate by the IDs of their subjects. Those of s are in the one at (s-low)>>shift.
type buckets struct {
	once    sync.Once
	triples []Triple
	low     ID
	shift   int
	starts  []uint16
}

const probesBeforeBuckets, maxBucketed = 32, math.MaxUint16

// Prober returns one for a predicate.
func (g *Graph) Prober(p ID) *Prober { return &Prober{graph: g, predicate: p} }

// Match is [Graph.Match] for a subject, the predicate and any object.
func (x *Prober) Match(s ID) []Triple {
	b := x.buckets
	if b == nil {
		x.probes++
		if x.probes == probesBeforeBuckets {
			x.buckets = x.graph.bucketsOf(x.predicate)
		}
		return x.graph.Match(s, x.predicate, Any)
	}
	at := int(s-b.low) >> b.shift
	if s < b.low || at+1 >= len(b.starts) {
		return nil
	}
	return ofSubject(b.triples[b.starts[at]:b.starts[at+1]], s)
}

// bucketsOf returns nil for a predicate that has no triples or too many, or whose triples have changed.
func (g *Graph) bucketsOf(p ID) *buckets {
	sp := spanOf(Any, p, Any)
	triples := g.base.find(sp)
	if len(triples) == 0 || len(triples) > maxBucketed || g.added[pso].count(sp)+g.removed[pso].count(sp) > 0 {
		return nil
	}
	stored, _ := g.base.bySubject.LoadOrStore(p, new(buckets))
	b := stored.(*buckets)
	b.once.Do(func() { b.fill(triples) })
	return b
}

func (b *buckets) fill(triples []Triple) {
	b.triples = triples
	b.low = triples[0].S
	width := uint(triples[len(triples)-1].S - b.low)
	b.shift = bits.Len(width / uint(2*len(triples)))
	b.starts = make([]uint16, width>>b.shift+2)
	for _, t := range triples {
		b.starts[(t.S-b.low)>>b.shift+1]++
	}
	for i := 1; i < len(b.starts); i++ {
		b.starts[i] += b.starts[i-1]
	}
}

// ofSubject returns the triples of s among those of one predicate. Its binary search does not branch.
func ofSubject(run []Triple, s ID) []Triple {
	from := 0
	for n := len(run); n > 1; n -= n / 2 {
		isBelow := (int64(run[from+n/2-1].S) - int64(s)) >> 63 // all ones or none
		from += n / 2 & int(isBelow)
	}
	to := from
	for to < len(run) && run[to].S == s {
		to++
	}
	return run[from:to:to]
}
