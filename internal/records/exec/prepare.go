package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// prepare returns a chain in which all that a store could not look up has been: the single values of earlier
// finds, their columns where they come from elsewhere, and the rows of other stores that a condition asks about.
func (s *Session) prepare(ctx context.Context, block *source.Select) (*source.Select, error) {
	return s.prepareWith(ctx, block, false)
}

// prepareWith is prepare. With listAll, it also looks up the columns of earlier finds that are in the same store.
func (s *Session) prepareWith(ctx context.Context, block *source.Select, listAll bool) (*source.Select, error) {
	if _, held := s.held[block]; held {
		return block, nil
	}
	c, err := s.origin(ctx, block)
	if err != nil {
		return nil, err
	}
	p := &preparer{Session: s, ctx: ctx, conn: c.selecting(), listAll: listAll}
	p.parts = formula.Rewriter{Field: p.field, Cond: p.cond}
	prepared := p.parts.Block(block)
	prepared.From = slices.Clone(block.From)
	for i, input := range block.From {
		if p.err == nil {
			prepared.From[i], p.err = s.prepareWith(ctx, input, listAll)
		}
	}
	if p.err != nil || block.Entity == nil {
		return prepared, p.err
	}
	var local, rest source.Cond
	for _, part := range conjuncts(prepared.Where) {
		if isLocalizable(part) && (isPlain(part) || !s.nativeCond(p.conn, part)) {
			local = source.All(local, part)
		} else {
			rest = source.All(rest, part)
		}
	}
	local, err = s.localize(ctx, c, block.Entity, local)
	prepared.Where = source.All(local, rest)
	return prepared, err
}

// A preparer rewrites one block. It keeps the first error.
type preparer struct {
	*Session
	ctx     context.Context
	conn    *conn
	parts   formula.Rewriter
	listAll bool
	err     error
}

func (p *preparer) hop(hop source.Hop) source.Hop {
	hop.Where = p.parts.Where(hop.Where)
	return hop
}

func (p *preparer) field(f source.Field) source.Field {
	if single, ok := f.Formula.(source.Single); ok {
		return formula.Constant(f.Property, p.single(single.Of))
	}
	return formula.Fold(p.parts.InField(f), p.Location)
}

var errSeveralRows = sif.Error{
	Code: sif.Ambiguous, Message: "an earlier find that stands for one value has several rows",
	Hint: `Compare with "in", or give that find "limit": 1 or an aggregate without by.`,
}

func (p *preparer) single(block *source.Select) sif.Value {
	v, known := p.singles[block]
	if known || p.err != nil {
		return v
	}
	first := *block
	first.Limit = 2
	var rows [][]sif.Value
	rows, p.err = p.Select(p.ctx, &first)
	if len(rows) > 1 {
		p.err = new(errSeveralRows)
	}
	if len(rows) == 1 {
		v = rows[0][0]
	}
	if p.singles == nil {
		p.singles = map[*source.Select]sif.Value{}
	}
	p.singles[block] = v
	return v
}

func (p *preparer) cond(cond source.Cond) source.Cond {
	switch c := p.parts.InCond(cond).(type) {
	case source.Related:
		return source.Related{Hop: p.hop(c.Hop)}
	case source.Versus:
		return formula.Comparison(c, p.Location)
	case source.Member:
		return p.member(c)
	default:
		return c
	}
}

// member leaves a condition to a store that has both of its sides, and otherwise lists the values.
func (p *preparer) member(m source.Member) source.Cond {
	if p.err != nil {
		return m
	}
	of, err := p.prepare(p.ctx, m.Of)
	if err != nil || (!p.listAll && p.nativeBlock(p.conn, of)) {
		p.err = err
		m.Of = of
		return m
	}
	distinct := formula.Over(of)
	distinct.Grouped = true
	formula.Add(distinct, formula.Column(of, 0))
	rows, err := p.Select(p.ctx, distinct)
	p.err = cmp.Or(p.err, err)
	if len(rows) > p.Held && p.listAll { // the evaluator may hold more
		m.Of = of
		return m
	}
	if len(rows) > p.Held {
		p.err = p.tooLarge()
	}
	if values := Distinct(rows, 0); len(values) > 0 {
		return source.In{Field: m.Field, Values: values, Collated: m.Collated}
	}
	return source.Or{}
}
