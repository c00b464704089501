package rules

import (
	"math/bits"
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
	for _, r := range st.rules {
		if r.stage == st.number && st.alive() {
			st.solver(r, known, known, out.conclude).run()
		}
	}
	inferred := st.saturate(input, known, out)
	if st.err != nil {
		return facts{}
	}
	return input.apply(store.Change{Add: inferred})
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
				if st.tick() && !out.holds(t) && !s.runFrom(head, t) {
					out.offer(t)
				}
			}
		}
	}
	st.fromAbsences(c.Remove, known, complete, out)

	gained := st.saturate(rest, complete, out)
	if len(doubted) > 0 {
		regained := newFacts(st.dict, gained)
		doubted = slices.DeleteFunc(doubted, regained.has)
		gained = slices.DeleteFunc(gained, output.has)
	}
	return store.Change{Add: gained, Remove: doubted}
}

// doubt returns the triples of output that are no longer input, or have a derivation that c breaks.
func (st *stage) doubt(before, after, output facts, c store.Change) []store.Triple {
	known, complete := viewOf(output), viewOf(before)
	seen := map[store.Triple]bool{}
	out := st.harvest(0, func(t store.Triple) bool { return !seen[t] && !after.has(t) })
	out.unlimited = true // they are all in output
	for _, t := range c.Remove {
		out.offer(t)
	}
	st.fromAbsences(c.Add, known, complete, out)
	var doubted []store.Triple
	for round := out.take(); len(round) > 0 && st.alive(); round = out.take() {
		for _, t := range round {
			seen[t] = true
		}
		doubted = append(doubted, round...)
		st.fromDelta(known, viewOf(newFacts(st.dict, round)), known, complete, out)
	}
	return doubted
}

// saturate adds what out holds to start, and applies the rules to each round's
// news until there are none (semi-naive evaluation). It returns all that it added.
func (st *stage) saturate(start facts, complete view, out *harvest) (added []store.Triple) {
	earlier := newFacts(st.dict, nil)
	for rounds := 1; st.alive(); rounds++ {
		round := out.take()
		if len(round) == 0 {
			break
		}
		if st.computes && rounds > st.limits.Rounds {
			st.exceed(out.last, st.limits.Rounds, "rounds of inference")
			break
		}
		delta := newFacts(st.dict, round)
		all := viewOf(start, earlier, delta)
		out.wanted = func(t store.Triple) bool { return !all.has(t) }
		st.fromDelta(viewOf(start, earlier), viewOf(delta), all, complete, out)
		switch added = append(added, round...); {
		case len(out.found) == 0:
		case earlier.len() == 0:
			earlier = delta
		default:
			earlier = earlier.apply(store.Change{Add: round})
		}
	}
	return added
}

// fromDelta finds the conclusions with a premise in delta. The premises to the
// left of the first such come from old, so that none is found twice.
func (st *stage) fromDelta(old, delta, all, complete view, out *harvest) {
	for _, r := range st.rules {
		for i, p := range r.body {
			if delta.count(instantiate(p, r.constants)) == 0 || st.err != nil {
				continue
			}
			s := st.solver(r, all, complete, out.conclude)
			for j := range i {
				s.sources[j] = old
			}
			s.sources[i] = delta
			s.run()
		}
	}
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

// A harvest gathers the wanted conclusions of one round, each once.
type harvest struct {
	*evaluation
	wanted    func(store.Triple) bool
	found     map[store.Triple]struct{}
	size      int // of the closure, with all that was ever found
	unlimited bool
	last      *Rule // to conclude something new
	// recent remembers some of what was offered. Rules conclude the same triple
	// many times in a row, and this turns most of them away without a search.
	recent []store.Triple
	shift  int
}

func (e *evaluation) harvest(size int, wanted func(store.Triple) bool) *harvest {
	h := &harvest{evaluation: e, wanted: wanted, size: size, found: map[store.Triple]struct{}{}}
	h.resize(64)
	return h
}

func (h *harvest) resize(slots int) {
	h.recent, h.shift = make([]store.Triple, slots), 64-bits.TrailingZeros(uint(slots))
}

func (h *harvest) conclude(s *solver) bool {
	for _, head := range s.rule.head {
		if !h.offer(instantiate(head, s.values)) {
			continue
		}
		if h.last = s.rule.Rule; h.size-h.asserted > h.limits.Inferred && !h.unlimited {
			h.exceed(h.last, h.limits.Inferred, "inferred triples")
			return false
		}
	}
	return true
}

// offer reports whether t is wanted and new.
func (h *harvest) offer(t store.Triple) bool {
	const mix, mostSlots = 0x9E3779B97F4A7C15, 1 << 14
	slot := &h.recent[((uint64(t.S)<<32|uint64(t.O))*mix+uint64(t.P))*mix>>h.shift]
	if *slot == t {
		return false
	}
	*slot = t
	if len(h.recent) < mostSlots && h.steps > 16*len(h.recent) {
		h.resize(4 * len(h.recent))
	}
	if !h.wanted(t) || h.holds(t) {
		return false
	}
	h.found[t] = struct{}{}
	h.size++
	return true
}

func (h *harvest) holds(t store.Triple) bool {
	_, ok := h.found[t]
	return ok
}

// take returns the round's conclusions, and starts the next round.
func (h *harvest) take() []store.Triple {
	round := make([]store.Triple, 0, len(h.found))
	for t := range h.found {
		round = append(round, t)
	}
	h.found = map[store.Triple]struct{}{}
	return round
}
