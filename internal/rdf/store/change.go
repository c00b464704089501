package store

import (
	"slices"
	"sync"
)

// A Change is a set of triples to add and a set to remove.
type Change struct{ Add, Remove []Triple }

// Empty reports whether c names no triple.
func (c Change) Empty() bool { return len(c.Add)+len(c.Remove) == 0 }

// The delta is folded into the base when it outgrows this share of it. The
// rebuild is linear, so its cost per changed triple is the same at any size.
const (
	deltaShare = 16
	deltaFloor = 256
)

func (g *Graph) deltaLimit() int { return max(deltaFloor, len(g.base.sorted[spo])/deltaShare) }

// Effect returns the part of c that would alter g, sorted and without
// duplicates. A triple that c both adds and removes ends up removed.
func (g *Graph) Effect(c Change) Change {
	add, remove := sortedSet(c.Add), sortedSet(c.Remove)
	add = slices.DeleteFunc(add, func(t Triple) bool {
		i := spo.search(remove, spo.key(t))
		return i < len(remove) && remove[i] == t || g.Has(t)
	})
	return Change{add, slices.DeleteFunc(remove, func(t Triple) bool { return !g.Has(t) })}
}

func sortedSet(triples []Triple) []Triple {
	triples = slices.Clone(triples)
	spo.sort(triples)
	return slices.Compact(triples)
}

// Apply returns g with c.Add and without c.Remove; g itself stays as it is.
// The cost follows the size of c and not that of g.
func (g *Graph) Apply(c Change) *Graph {
	if len(c.Add) > g.deltaLimit() {
		return g.merge(newIndex(slices.Clone(c.Add))).Apply(Change{Remove: c.Remove})
	}
	c = g.Effect(c)
	if c.Empty() {
		return g
	}
	var add, restore, remove, withdraw []Triple
	for _, t := range c.Add {
		if g.removed[spo].has(t) {
			restore = append(restore, t)
		} else {
			add = append(add, t)
		}
	}
	for _, t := range c.Remove {
		if g.added[spo].has(t) {
			withdraw = append(withdraw, t)
		} else {
			remove = append(remove, t)
		}
	}
	next := *g
	for o := range orders {
		next.added[o] = g.added[o].with(o, add, withdraw)
		next.removed[o] = g.removed[o].with(o, remove, restore)
	}
	if !g.scratch && next.added[spo].len()+next.removed[spo].len() > g.deltaLimit() {
		return next.Compact()
	}
	return &next
}

// Compact returns the same triples with no delta, the form that reads fastest.
// Apply does this by itself from time to time.
func (g *Graph) Compact() *Graph {
	if !g.changed() {
		return g
	}
	return g.merge(&index{})
}

// Union returns g with the triples of other, whose IDs must be good in g's
// dictionary. It is Apply, without sorting again what other has sorted.
func (g *Graph) Union(other *Graph) *Graph {
	if other.Len() <= g.deltaLimit() {
		return g.Apply(Change{Add: other.Match(Any, Any, Any)})
	}
	return g.merge(other.Compact().base)
}

// merge returns g and more as one base, in a single pass over each order.
func (g *Graph) merge(more *index) *Graph {
	x := &index{}
	var wg sync.WaitGroup
	for o := range orders {
		wg.Go(func() {
			rest := more.sorted[o]
			all := make([]Triple, 0, g.Len()+len(rest))
			g.runs(everything(o), func(run []Triple) bool {
				if len(run) > 0 {
					n := o.search(rest, o.key(run[len(run)-1]))
					all, rest = o.merge(all, run, rest[:n]), rest[n:]
				}
				return true
			})
			x.set(o, slices.Compact(append(all, rest...)))
		})
	}
	wg.Wait()
	return &Graph{dict: g.dict, base: x, scratch: g.scratch}
}

// Scratch returns g over d, which is g's dictionary or a later fork of it, for
// trying out changes that will be dropped. Small changes to it never pay for
// a compaction, and with a fork their new terms never reach g's dictionary.
func (g *Graph) Scratch(d *Dict) *Graph {
	next := *g
	next.dict, next.scratch = d, true
	return &next
}
