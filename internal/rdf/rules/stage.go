package rules

import (
	"slices"

	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A stage closes its input under the rules that may run in it. It tests noValue
// against that input, which stands still, so within a stage more triples only
// ever mean more conclusions.
type stage struct {
	*evaluation
	number   int
	rules    []*boundRule
	computes bool
}

// infer returns the closure of input, which the rules of earlier stages already hold for.
func (st *stage) infer(input facts) facts {
	known := viewOf(input)
	out := st.harvest(input.len(), func(t store.Triple) bool { return !known.has(t) })
	out.share(input.len(), func(out *harvest) {
		for _, r := range st.rules {
			if r.stage == st.number && out.alive() {
				out.gather(out.solver(r, known, known, out.conclude))
			}
		}
	})
	inferred := st.saturate(input, known, out)
	if st.err != nil {
		return facts{}
	}
	return facts{input.shown.Union(inferred.shown), input.hidden.Union(inferred.hidden)}
}

// update carries a change of the input through to the output, by deleting all
// that may have lost its support and deriving again what still has some (DRed).
func (st *stage) update(before, after, output facts, c store.Change) store.Change {
	doubted := st.doubt(before, after, output, c)
	rest := output.scratch(st.dict).apply(store.Change{Remove: doubted})
	known, complete := viewOf(rest), viewOf(after)

	out := st.harvest(rest.len(), func(t store.Triple) bool { return !known.has(t) })
	for _, t := range c.Add {
		out.offer(t)
	}
	for _, r := range st.rules {
		if len(doubted) == 0 || !st.alive() {
			break
		}
		s := st.solver(r, known, complete, func(*solver) bool { return false })
		for _, t := range doubted {
			for _, head := range r.head {
				if st.tick() && !out.found.has(t) && !s.runFrom(head, t) {
					out.offer(t)
				}
			}
		}
	}
	st.fromAbsences(c.Remove, known, complete, out)

	gained := st.saturate(rest, complete, out)
	return store.Change{Add: slices.DeleteFunc(gained.triples(), output.has), Remove: slices.DeleteFunc(doubted, gained.has)}
}

// doubt returns the triples of output that are no longer input, or have a derivation that c breaks.
func (st *stage) doubt(before, after, output facts, c store.Change) []store.Triple {
	known, complete := viewOf(output), viewOf(before)
	doubted := newFacts(st.dict, nil)
	out := st.harvest(0, func(t store.Triple) bool { return !doubted.has(t) && !after.has(t) })
	out.unlimited = true // they are all in output
	for _, t := range c.Remove {
		out.offer(t)
	}
	st.fromAbsences(c.Add, known, complete, out)
	for delta := out.take(); delta.len() > 0 && st.alive(); delta = out.take() {
		doubted = doubted.union(delta)
		st.fromDelta(known, delta, known, complete, out)
	}
	return doubted.triples()
}

// saturate adds what out holds to start, and applies the rules to each round's
// news until there are none (semi-naive evaluation). It returns all that it added.
func (st *stage) saturate(start facts, complete view, out *harvest) facts {
	added, rounds := newFacts(st.dict, nil), 0
	for delta := out.take(); delta.len() > 0 && st.alive(); delta = out.take() {
		if rounds++; st.computes && rounds > st.limits.Rounds {
			st.exceed(out.last, st.limits.Rounds, "rounds of inference")
			break
		}
		all := viewOf(start, added, delta)
		out.wanted = func(t store.Triple) bool { return !all.has(t) }
		st.fromDelta(viewOf(start, added), delta, all, complete, out)
		added = added.union(delta)
	}
	return added
}

// fromDelta finds the conclusions with a premise in delta. The premises to the
// left of the first such come from old, so that none is found twice.
func (st *stage) fromDelta(old view, delta facts, all, complete view, out *harvest) {
	news := viewOf(delta)
	out.share(delta.len(), func(out *harvest) {
		for _, r := range st.rules {
			for i, p := range r.body {
				if news.count(instantiate(p, r.constants)) == 0 || out.err != nil {
					continue
				}
				s := out.solver(r, all, complete, out.conclude)
				for j := range i {
					s.sources[j] = old
				}
				s.sources[i] = news
				out.gather(s)
			}
		}
	})
}

// fromAbsences finds the conclusions that rest on the absence of one of triples.
func (st *stage) fromAbsences(triples []store.Triple, known, complete view, out *harvest) {
	for _, r := range st.rules {
		for _, p := range r.absent {
			s := st.solver(r, known, complete, out.conclude)
			for _, t := range triples {
				if st.err != nil || !st.tick() {
					return
				}
				s.runFrom(p, t)
			}
		}
	}
}
