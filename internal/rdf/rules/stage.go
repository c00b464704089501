package rules

import (
	"slices"

	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A stage is one stratum of a program: it closes its input under the rules that may run in
// it. It tests noValue against that input, which does not change, so within a stage
// inference is monotonic.
type stage struct {
	*evaluation
	number   int
	rules    []*boundRule
	computes bool
}

// infer returns the closure of input, which the rules of earlier stages already hold for.
func (st *stage) infer(input facts) facts {
	known := viewOf(input)
	out := st.collectorFor(input)
	out.runParallel(input.len(), func(out *collector) {
		for _, r := range st.rules {
			if r.stage == st.number && out.alive() {
				out.collect(out.solver(r, known, known, out.conclude))
			}
		}
	})
	inferred := st.saturate(input, known, out)
	if st.err != nil {
		return facts{}
	}
	return facts{
		input.visible.Union(inferred.bulk.visible, inferred.latest.visible),
		input.hidden.Union(inferred.bulk.hidden, inferred.latest.hidden),
	}
}

// collectorFor returns a collector of the conclusions that start lacks.
func (st *stage) collectorFor(start facts) *collector {
	known := viewOf(start)
	out := st.newCollector(start.len(), func(t store.Triple) bool { return !known.has(t) })
	out.transitive = transitivePredicatesOf(st.rules)
	return out
}

// update carries a change of the input through to the output, by deleting all
// that may have lost its support and deriving again what still has some (DRed).
func (st *stage) update(before, after, output facts, c store.Change) store.Change {
	overdeleted := st.overdelete(before, after, output, c)
	rest := output.scratch(st.dict).apply(store.Change{Remove: overdeleted})
	known := viewOf(rest)
	complete := viewOf(after)

	out := st.collectorFor(rest)
	for _, t := range c.Add {
		out.offer(t)
	}
	for _, r := range st.rules {
		if len(overdeleted) == 0 || !st.alive() {
			break
		}
		s := st.solver(r, known, complete, func(*solver) bool { return false })
		for _, t := range overdeleted {
			for _, head := range r.head {
				if !st.tick() || out.found.has(t) {
					continue
				}
				rederived := !s.runFrom(head, t) // the solver stops at its first solution
				if rederived {
					out.offer(t)
				}
			}
		}
	}
	st.fromAbsences(c.Remove, known, complete, out)

	added := st.saturate(rest, complete, out)
	gained := added.bulk.union(added.latest)
	return store.Change{Add: slices.DeleteFunc(gained.triples(), output.has), Remove: slices.DeleteFunc(overdeleted, gained.has)}
}

// overdelete is the first phase of DRed. It returns the triples of output that are no longer
// input, or have a derivation that c breaks.
func (st *stage) overdelete(before, after, output facts, c store.Change) []store.Triple {
	known := viewOf(output)
	complete := viewOf(before)
	overdeleted := newFacts(st.dict, nil)
	out := st.newCollector(0, func(t store.Triple) bool { return !overdeleted.has(t) && !after.has(t) })
	out.unlimited = true // they are all in output
	for _, t := range c.Remove {
		out.offer(t)
	}
	st.fromAbsences(c.Add, known, complete, out)
	for delta, _ := out.take(); delta.len() > 0 && st.alive(); delta, _ = out.take() {
		overdeleted = overdeleted.union(delta)
		triples := generations{known, viewOf(delta), known}
		st.fromDelta(triples, triples, complete, out)
	}
	return overdeleted.triples()
}

// saturate adds what out holds to start, and applies the rules to each round's new triples
// until there are none (semi-naive evaluation). It returns all that it added.
func (st *stage) saturate(start facts, complete view, out *collector) growingSet {
	added := newGrowingSet(st.dict)
	linked := newGrowingSet(st.dict)
	rounds := 0
	for delta, links := out.take(); delta.len() > 0 && st.alive(); delta, links = out.take() {
		rounds++
		if st.computes && rounds > st.limits.Rounds {
			st.failLimit(out.last, st.limits.Rounds, "rounds of inference")
			break
		}
		triples := generationsOf(start, added, delta)
		out.wanted = func(t store.Triple) bool { return !triples.all.has(t) }
		st.fromDelta(triples, generationsOf(start, linked, links), complete, out)
		added = added.with(delta)
		linked = linked.with(links)
	}
	return added
}

// generations splits the triples of a round into those from before it and those that are new in it.
type generations struct{ old, delta, all view }

func generationsOf(start facts, added growingSet, delta facts) generations {
	return generations{viewOf(start, added.bulk, added.latest), viewOf(delta), viewOf(start, added.bulk, added.latest, delta)}
}

// fromDelta finds the conclusions with a premise that is new. The premises to
// the left of the first such are old, so that none is found twice.
func (st *stage) fromDelta(triples, links generations, complete view, out *collector) {
	source := func(r *boundRule, premise int) *generations {
		if premise == r.link {
			return &links
		}
		return &triples
	}
	out.runParallel(triples.delta.count(store.Triple{}), func(out *collector) {
		for _, r := range st.rules {
			for i, p := range r.body {
				if source(r, i).delta.count(instantiate(p, r.constants)) == 0 || out.err != nil {
					continue
				}
				s := out.solver(r, nil, complete, out.conclude)
				for j := range r.body {
					s.sources[j] = source(r, j).all
					if j < i {
						s.sources[j] = source(r, j).old
					}
				}
				s.sources[i] = source(r, i).delta
				out.collect(s)
			}
		}
	})
}

// fromAbsences finds the conclusions that rest on the absence of one of triples.
func (st *stage) fromAbsences(triples []store.Triple, known, complete view, out *collector) {
	for _, r := range st.rules {
		for _, p := range r.absent {
			s := st.solver(r, known, complete, out.conclude)
			for _, t := range triples {
				if st.err != nil || !st.tick() {
					return
				}
				for object := range spellings(st.dict, t.O) {
					s.runFrom(p, store.Triple{S: t.S, P: t.P, O: object})
				}
			}
		}
	}
}
