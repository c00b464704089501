package optimizer

import (
	"math"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

const (
	// Up to this many operands, each is tried as the start of the join.
	maxExhaustiveStarts = 10
	// pathFanOut is the guess at how many nodes a path reaches from one.
	pathFanOut = 20
)

// An operand of a join is one triple pattern, or any pattern but a join.
type operand struct {
	triple      *algebra.Triple
	pattern     algebra.Pattern
	binds       algebra.Scope
	cardinality cardinality // of a triple
}

func operands(p algebra.Pattern, into []operand) []operand {
	switch p := p.(type) {
	case *algebra.BGP:
		for i := range p.Triples {
			into = append(into, operand{triple: &p.Triples[i]})
		}
	case *algebra.Join:
		for _, part := range p.Parts {
			into = operands(part, into)
		}
	default:
		into = append(into, operand{pattern: p})
	}
	return into
}

func (b *builder) join(parts []operand) {
	for i := range parts {
		part := &parts[i]
		if t := part.triple; t != nil {
			vars := algebra.SetOf(t.S.Var, t.P.Var, t.O.Var)
			part.binds = algebra.Scope{Possible: vars, Certain: vars}
		} else {
			part.binds = b.scopes.Of(part.pattern)
		}
	}
	if len(parts) > 1 {
		parts = b.order(parts)
	}
	for _, part := range parts {
		if part.triple != nil {
			b.narrow(part.triple, part.binds.Certain)
			b.emit(Scan{part.triple, b.intervalOf(part.triple)}, part.binds)
		} else {
			b.add(part.pattern)
		}
	}
}

// order returns the cheapest of the greedy orders.
func (b *builder) order(parts []operand) []operand {
	for i := range parts {
		if parts[i].triple != nil {
			parts[i].cardinality = b.within(b.cardinalityOf(parts[i].triple), parts[i].triple)
		}
	}
	best := slices.Clone(parts)
	lowest := b.greedy(best, 0)
	if len(parts) > maxExhaustiveStarts {
		return best
	}
	candidate := make([]operand, len(parts))
	for first := range parts {
		copy(candidate, parts)
		candidate[0], candidate[first] = candidate[first], candidate[0]
		if cost := b.greedy(candidate, 1); cost < lowest {
			lowest = cost
			best, candidate = candidate, best
		}
	}
	return best
}

// greedy sorts all but the first few parts so that each adds the fewest rows.
// It returns the cost: the probes made and the rows read.
func (b *builder) greedy(parts []operand, keep int) (cost float64) {
	pairs := b.equalities()
	bound := withEquals(b.bound.Certain, pairs)
	rows := 1.0
	fanOut := func(part *operand) float64 {
		if part.triple != nil {
			return part.cardinality.fanOut(part.triple, bound)
		}
		return b.estimate(part.pattern, bound)
	}
	for i := range parts {
		next := i
		least := fanOut(&parts[i])
		for j := i + 1; i >= keep && j < len(parts); j++ {
			if n := fanOut(&parts[j]); n < least {
				next = j
				least = n
			}
		}
		parts[i], parts[next] = parts[next], parts[i]
		// A probe costs a few times as much as reading on.
		cost += rows * (3 + least)
		// No estimate may promise so few rows that a cross join after it looks free.
		rows = max(rows*least, min(rows, 1))
		bound = withEquals(bound.Union(parts[i].binds.Certain), pairs)
	}
	return cost
}

// estimate guesses how many solutions p has for one binding of bound. It affects only the
// order of joins, and is infinite for an unknown pattern.
func (b *builder) estimate(p algebra.Pattern, bound algebra.VarSet) float64 {
	rows := math.Inf(1)
	switch p := p.(type) {
	case *algebra.BGP:
		if len(p.Triples) == 0 {
			return 1
		}
		for i := range p.Triples {
			rows = min(rows, b.cardinalityOf(&p.Triples[i]).fanOut(&p.Triples[i], bound))
		}
	case *algebra.Join:
		for _, part := range p.Parts {
			rows = min(rows, b.estimate(part, bound))
		}
	case *algebra.Union:
		rows = 0
		for _, part := range p.Parts {
			rows += b.estimate(part, bound)
		}
	case *algebra.LeftJoin:
		return b.estimate(p.Left, bound)
	case *algebra.Minus:
		return b.estimate(p.Left, bound)
	case *algebra.Filter:
		return b.estimate(p.Input, bound)
	case *algebra.Extend:
		return b.estimate(p.Input, bound)
	case *algebra.Graph:
		return (&builder{planner: b.planner}).estimate(p.Input, bound)
	case *algebra.Values:
		if slices.ContainsFunc(p.Vars, bound.Has) {
			return 0.5
		}
		return float64(len(p.Rows))
	case *algebra.Group:
		if len(p.Keys) == 0 {
			return 1
		}
		return b.estimate(p.Input, bound)
	case *algebra.Select:
		rows = b.estimate(p.Input, bound.Intersect(b.scopes.Of(p).Possible))
		if p.Limit >= 0 {
			return min(rows, float64(p.Limit))
		}
	}
	return rows
}

// A cardinality has the matches of a pattern's constants, and how many distinct
// terms each of its places is taken to have.
type cardinality struct{ matches, subjects, predicates, objects float64 }

func (s cardinality) fanOut(t *algebra.Triple, bound algebra.VarSet) float64 {
	rows := s.matches
	if bound.Has(t.S.Var) {
		rows /= s.subjects
	}
	if bound.Has(t.P.Var) {
		rows /= s.predicates
	}
	if bound.Has(t.O.Var) {
		rows /= s.objects
	}
	return rows
}

func (b *builder) cardinalityOf(t *algebra.Triple) cardinality {
	s, ok := b.cardinalities[t]
	if !ok {
		if b.cardinalities == nil {
			b.cardinalities = map[*algebra.Triple]cardinality{}
		}
		s = measure(b.data, t)
		b.cardinalities[t] = s
	}
	return s
}

func measure(data *store.Graph, t *algebra.Triple) cardinality {
	if t.Path != nil {
		nodes := 1e5
		if data != nil {
			nodes = float64(data.Len() + 1)
		}
		return cardinality{nodes * pathFanOut, nodes, 1, nodes}.guess(t)
	}
	if data == nil {
		return cardinality{1e6, 1e5, 10, 1e4}.guess(t)
	}
	var ids [3]store.ID
	for i, node := range [...]*algebra.Node{&t.S, &t.P, &t.O} {
		if node.Var == 0 {
			var known bool
			ids[i], known = data.Dict().Lookup(node.Term)
			if !known {
				return cardinality{0, 1, 1, 1}
			}
		}
	}
	stats := data.Stats(ids[1])
	return cardinality{float64(data.Count(ids[0], ids[1], ids[2])), float64(max(stats.Subjects, 1)), 10, float64(max(stats.Objects, 1))}
}

// guess narrows s by the constants of t, where they cannot be counted.
func (s cardinality) guess(t *algebra.Triple) cardinality {
	if t.S.Var == 0 {
		s.matches /= s.subjects
	}
	if t.P.Var == 0 {
		s.matches /= s.predicates
	}
	if t.O.Var == 0 {
		s.matches /= s.objects
	}
	return s
}
