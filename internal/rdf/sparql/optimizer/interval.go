package optimizer

import (
	"math"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// intervalOf returns where the object of t must lie to pass the filters that will follow its scan, or nil if none
// compares it with a number or a time. The filters still run: an interval holds more than passes them.
func (b *builder) intervalOf(t *algebra.Triple) *store.Interval {
	if t.Path != nil || t.S.Var == 0 || t.P.Var != 0 || t.O.Var == 0 {
		return nil
	}
	everything := store.Interval{Low: float32(math.Inf(-1)), High: float32(math.Inf(1))}
	in := everything
	for _, c := range b.pending {
		if c.placed || !c.needs.Has(t.O.Var) || !slices.Contains([]string{"<", "<=", "=", ">=", ">"}, c.expr.Op) {
			continue
		}
		variable := c.expr.Args[0]
		bound := c.expr.Args[1]
		below := byte('<')
		above := byte('>')
		if variable.Op == algebra.OpTerm {
			variable, bound = bound, variable
			below, above = above, below
		}
		position, ordered := xsd.Parse(bound.Term).Position()
		if variable.Op != algebra.OpVar || bound.Op != algebra.OpTerm || !ordered {
			continue
		}
		if c.expr.Op[0] != below {
			in.Low = max(in.Low, position)
		}
		if c.expr.Op[0] != above {
			in.High = min(in.High, position)
		}
	}
	if in == everything {
		return nil
	}
	return &in
}

// within narrows the matches of t to those in its interval.
func (b *builder) within(s cardinality, t *algebra.Triple) cardinality {
	in := b.intervalOf(t)
	if in == nil || b.data == nil || s.matches == 0 {
		return s
	}
	p, _ := b.data.Dict().Lookup(t.P.Term) // it has matches
	s.matches = min(s.matches, float64(b.data.CountInterval(p, *in)))
	return s
}
