package rules

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A solver finds the ways in which one rule's body holds.
//
// It has no plan: at each step it takes the pattern with the fewest matches,
// which the store counts at the price of a look-up. So a rule with a variable
// predicate reads its few schema triples first and then one range per
// predicate, and the same rule starts from the change when that is smaller.
type solver struct {
	*evaluation
	rule *boundRule
	// values has the ID at each position of the rule's terms, and Any for an unbound variable.
	values []store.ID
	// sources has what each pattern of the body is matched against.
	sources []view
	// complete is what noValue is tested against.
	complete view
	// found is called for each solution, and returns whether to go on.
	found func(*solver) bool
	// shard is the solver's part of the first long range that it reads.
	shard shard
	args  []rdf.Term
}

// A shard is the part of a range of triples that one of several workers reads. The zero
// shard is the whole range.
type shard struct{ index, count int }

// shardBlock is how many triples in a row go to one worker. Neighbours tend to lead to the same conclusions.
const shardBlock = 256

// A boundRule is a rule with its constants interned.
type boundRule struct {
	*Rule
	constants []store.ID
	stage     int
	link      int // see linkPremise
}

// solver prepares to match all of r's body against one view.
func (e *evaluation) solver(r *boundRule, source, complete view, found func(*solver) bool) *solver {
	return &solver{
		evaluation: e, rule: r, values: slices.Clone(r.constants),
		sources: slices.Repeat([]view{source}, len(r.body)), complete: complete, found: found,
	}
}

func instantiate(p pattern, values []store.ID) store.Triple {
	return store.Triple{S: values[p[0]], P: values[p[1]], O: values[p[2]]}
}

// run reports whether it went through every solution.
func (s *solver) run() bool {
	return s.solve(1<<len(s.rule.body)-1, 1<<(len(s.rule.calls)+len(s.rule.absent))-1)
}

// runFrom is run for the solutions in which p is t.
func (s *solver) runFrom(p pattern, t store.Triple) bool {
	copy(s.values, s.rule.constants)
	for i, id := range [...]store.ID{t.S, t.P, t.O} {
		if p[i] == wildcard {
			continue
		}
		if known := s.values[p[i]]; known != store.Any && known != id {
			return true
		}
		s.values[p[i]] = id
	}
	return s.run()
}

// solve matches the remaining patterns and conditions, which are bit sets of their indexes,
// and reports whether to go on.
func (s *solver) solve(patterns, conditions uint64) bool {
	for open := conditions; open != 0; open &= open - 1 {
		i := bits.TrailingZeros64(open)
		if i < len(s.rule.calls) {
			if c := &s.rule.calls[i]; c.joins && s.values[c.inputs[0]]|s.values[c.inputs[1]] != store.Any {
				return s.join(c.inputs[0], c.inputs[1], patterns, conditions&^(1<<i))
			} else if s.ready(c.inputs) {
				return s.call(c, patterns, conditions&^(1<<i))
			}
		} else if p := s.rule.absent[i-len(s.rule.calls)]; s.ready(p[:]) {
			return s.present(p) || s.solve(patterns, conditions&^(1<<i))
		}
	}
	if patterns == 0 {
		return s.found(s)
	}
	next := bits.TrailingZeros64(patterns)
	if patterns&(patterns-1) != 0 {
		fewest := math.MaxInt
		for open := patterns; open != 0; open &= open - 1 {
			i := bits.TrailingZeros64(open)
			n := s.sources[i].count(instantiate(s.rule.body[i], s.values))
			if n == 0 {
				return true
			}
			if n < fewest {
				next = i
				fewest = n
			}
		}
	}
	return s.match(next, patterns&^(1<<next), conditions)
}

func (s *solver) ready(positions []int) bool {
	return !slices.ContainsFunc(positions, func(i int) bool { return i != wildcard && s.values[i] == store.Any })
}

func (s *solver) match(i int, patterns, conditions uint64) bool {
	p := s.rule.body[i]
	values := s.values
	want := instantiate(p, values)
	// Every worker reads a short range in full, and looks for a long one under it.
	shared := s.shard
	divided := false
	n := 0
	if shared.count > 0 && s.sources[i].count(want) >= shardBlock*shared.count {
		s.shard = shard{}
		divided = true
	}
	for _, l := range s.sources[i] {
		for t := range l.Scan(want.S, want.P, want.O) {
			n++
			if divided && n/shardBlock%shared.count != shared.index {
				continue
			}
			if !s.tick() {
				return false
			}
			values[p[0]] = t.S
			values[p[1]] = t.P
			values[p[2]] = t.O
			// A variable that stands twice in p now holds its last value.
			consistent := values[p[0]] == t.S && values[p[1]] == t.P
			if !consistent || l.hidden && s.private(p, t) {
				continue
			}
			if !s.solve(patterns, conditions) {
				return false
			}
		}
	}
	values[p[0]] = want.S
	values[p[1]] = want.P
	values[p[2]] = want.O
	s.shard = shared
	return true
}

// private reports whether t is a helper's triple that p reaches through a variable.
func (s *solver) private(p pattern, t store.Triple) bool {
	return s.rule.constants[p[1]] == store.Any && s.dict.Kind(t.P) == rdf.Literal
}

// join makes two positions, of which one at least has a value, the same term or the same number.
func (s *solver) join(a, b int, patterns, conditions uint64) bool {
	if s.values[a] == store.Any {
		a, b = b, a
	}
	if s.values[b] != store.Any {
		same := s.values[a] == s.values[b] || slices.Contains(s.dict.Spellings(s.values[a]), s.values[b])
		return !same || s.solve(patterns, conditions)
	}
	more := true
	for spelling := range spellings(s.dict, s.values[a]) {
		s.values[b] = spelling
		more = more && s.solve(patterns, conditions)
	}
	s.values[b] = store.Any
	return more
}

// spellings yields each spelling of a number, and any other term as it is.
func spellings(dict *store.Dict, id store.ID) iter.Seq[store.ID] {
	return func(yield func(store.ID) bool) {
		if all := dict.Spellings(id); all != nil {
			slices.Values(all)(yield)
		} else {
			yield(id)
		}
	}
}

func (s *solver) present(p pattern) bool {
	want := instantiate(p, s.values)
	for object := range spellings(s.dict, want.O) {
		for _, l := range s.complete {
			for t := range l.Scan(want.S, want.P, object) {
				if !l.hidden || !s.private(p, t) {
					return true
				}
			}
		}
	}
	return false
}

func (s *solver) call(c *call, patterns, conditions uint64) bool {
	s.args = s.args[:0]
	for _, i := range c.inputs {
		s.args = append(s.args, s.dict.Term(s.values[i]))
	}
	if c.test != nil {
		return !c.test(s.args) || s.solve(patterns, conditions)
	}
	results := c.compute(s.args, s.patterns)
	if results == nil || len(results) < len(c.outputs) {
		return true
	}
	return s.bind(c.outputs, results, patterns, conditions)
}

// bind gives each output its result, or checks the value that a pattern gave it first.
func (s *solver) bind(outputs []int, results []rdf.Term, patterns, conditions uint64) bool {
	if len(outputs) == 0 {
		return s.solve(patterns, conditions)
	}
	i := outputs[0]
	if s.values[i] != store.Any {
		return s.dict.Term(s.values[i]) != results[0] || s.bind(outputs[1:], results[1:], patterns, conditions)
	}
	s.values[i] = s.intern(s.rule.Rule, results[0])
	more := s.err == nil && s.bind(outputs[1:], results[1:], patterns, conditions)
	s.values[i] = store.Any
	return more
}
