package store

import (
	"slices"
	"sync"
)

// An index holds a set of triples as three sorted arrays. It never changes.
type index struct {
	sorted [orders][]Triple
	// starts[o][id] is where the triples whose first place is id begin in sorted[o].
	// It is nil where the table would dwarf the triples.
	starts [orders][]uint32

	statsOnce sync.Once
	stats     map[ID]Stats
	// These hold a *valueIndex and a *buckets by a predicate's ID, once a query has needed them.
	byValue, bySubject sync.Map
}

// newIndex sorts triples, which it takes over, and drops duplicates.
func newIndex(triples []Triple) *index {
	x := &index{}
	var top Triple
	for _, t := range triples {
		top = Triple{max(top.S, t.S), max(top.P, t.P), max(top.O, t.O)}
	}
	if !worthStartTable(len(triples), max(top.S, top.P, top.O)) {
		spo.sort(triples)
		x.sorted[spo] = slices.Compact(triples)
		for _, o := range []order{pso, ops} {
			x.sorted[o] = slices.Clone(x.sorted[spo])
			o.sort(x.sorted[o])
		}
		return x
	}
	// Stable counting sorts, least significant place first. Each order is one
	// more pass over the one before it.
	spare := make([]Triple, len(triples))
	table := make([]uint32, max(top.S, top.P, top.O)+2)
	countingSort(spare, triples, ops, table[:top.O+2])
	countingSort(triples, spare, pso, table[:top.P+2])
	countingSort(spare, triples, spo, table[:top.S+2])
	x.set(spo, slices.Compact(spare))
	n := len(x.sorted[spo])
	if cap(spare) > n+n/8 {
		x.sorted[spo] = slices.Clone(x.sorted[spo])
	}
	if cap(triples) > n+n/8 {
		triples = make([]Triple, n)
	}
	x.sorted[pso] = triples[:n]
	x.sorted[ops] = make([]Triple, n)
	x.starts[pso] = countingSort(x.sorted[pso], x.sorted[spo], pso, make([]uint32, top.P+2))
	x.starts[ops] = countingSort(x.sorted[ops], x.sorted[pso], ops, table[:top.O+2])
	return x
}

// set takes the sorted triples of one order.
func (x *index) set(o order, sorted []Triple) {
	x.sorted[o] = sorted
	if len(sorted) == 0 {
		return
	}
	if top := o.first(sorted[len(sorted)-1]); worthStartTable(len(sorted), top) {
		x.starts[o] = startsOf(sorted, o, make([]uint32, top+2))
	}
}

// worthStartTable reports whether a table indexed by ID, up to top, is small enough beside
// that many triples.
func worthStartTable(triples int, top ID) bool { return triples > 0 && int(top)/16 <= triples }

// startsOf counts triples, sorted or not, into a table that has an entry to spare past the highest ID.
func startsOf(triples []Triple, o order, starts []uint32) []uint32 {
	clear(starts)
	for _, t := range triples {
		starts[o.first(t)+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	return starts
}

// countingSort copies src to dst, stably sorted by o's first place, and returns table filled with the starts.
func countingSort(dst, src []Triple, o order, table []uint32) []uint32 {
	next := startsOf(src, o, table)
	for _, t := range src {
		at := &next[o.first(t)]
		dst[*at] = t
		*at++
	}
	// Each entry has advanced to the start of the following one.
	copy(next[1:], next)
	next[0] = 0
	return next
}

// find returns the triples of sp.
func (x *index) find(sp span) []Triple {
	run := x.sorted[sp.order]
	o := sp.order
	first := int(sp.lo.major >> 32)
	if first == 0 {
		return run
	}
	if starts := x.starts[o]; starts != nil {
		if first+1 >= len(starts) {
			return nil
		}
		run = run[starts[first]:starts[first+1]]
		if uint32(sp.lo.major) == 0 {
			return run[:len(run):len(run)]
		}
	}
	run = run[o.search(run, sp.lo):]
	// Most matches are short: gallop to the end and spare the far cache lines.
	from := 0
	to := 1
	for to <= len(run) && o.key(run[to-1]).less(sp.hi) {
		from = to
		to *= 2
	}
	end := from + o.search(run[from:min(to-1, len(run))], sp.hi)
	return run[:end:end]
}

// values is find for a subject and a predicate, the commonest probe of a join. Most subjects have so
// few triples that reading through them beats a binary search, whose every step is a mispredicted branch.
func (x *index) values(s, p ID) []Triple {
	const few = 64
	starts := x.starts[spo]
	if int(s)+1 >= len(starts) || starts[s+1]-starts[s] > few {
		return x.find(spanOf(s, p, Any))
	}
	run := x.sorted[spo][starts[s]:starts[s+1]]
	from := 0
	for from < len(run) && run[from].P < p {
		from++
	}
	to := from
	for to < len(run) && run[to].P == p {
		to++
	}
	return run[from:to:to]
}

// Stats describes the triples of one predicate, for choosing a join order.
type Stats struct {
	// Triples is exact.
	Triples int
	// Subjects and Objects count distinct terms. They are estimates once a graph has been changed.
	Subjects, Objects int
}

func (x *index) statsOf(p ID) Stats {
	x.statsOnce.Do(func() {
		all := &Stats{}
		of := map[ID]*Stats{Any: all}
		var last Triple
		var current *Stats
		for _, t := range x.sorted[pso] {
			if t.P != last.P {
				current = &Stats{}
				of[t.P] = current
			}
			if t.P != last.P || t.S != last.S {
				current.Subjects++
			}
			last = t
		}
		last = Triple{}
		for _, t := range x.sorted[ops] {
			if t.O != last.O {
				all.Objects++
			}
			if t.O != last.O || t.P != last.P {
				of[t.P].Objects++
			}
			last = t
		}
		last = Triple{}
		for _, t := range x.sorted[spo] {
			if t.S != last.S {
				all.Subjects++
			}
			last = t
		}
		x.stats = make(map[ID]Stats, len(of))
		for id, s := range of {
			x.stats[id] = *s
		}
	})
	return x.stats[p]
}
