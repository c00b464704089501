package exec

import (
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/source"
)

// The native functions report what can be pushed down to a store. A node of
// an unknown type cannot, and the evaluator or [rewriter.rewrite] then refuses it.

// selecting returns the store as its Select is asked, which takes more kinds of nodes than its Find.
func (c *conn) selecting() *conn {
	wider := *c
	_, wider.selects = c.tx.(source.Selector)
	wider.selects = wider.selects && c.Queries
	return &wider
}

// joins reports whether the store can follow the hop's relation itself. Its joins would not see pending rows.
func (s *Session) joins(c *conn, hop source.Hop) bool {
	return c.Joins && len(s.pending) == 0 && s.Home(hop.Relation.To) == c.store
}

func (s *Session) nativeHop(c *conn, hop source.Hop) bool {
	return s.joins(c, hop) && s.nativeCond(c, hop.Where)
}

func (s *Session) nativeField(c *conn, f source.Field) bool {
	for _, hop := range f.Via {
		if !s.nativeHop(c, hop) {
			return false
		}
	}
	if f.Formula != nil {
		_, isSingle := f.Formula.(source.Single)
		return c.selects && !isSingle && s.nativeParts(c, func(r formula.Rewriter) { r.InField(f) })
	}
	return f.Rollup == nil || (s.nativeHop(c, f.Rollup.Over) && (f.Rollup.Of == nil || s.nativeField(c, *f.Rollup.Of)))
}

func (s *Session) nativeFields(c *conn, fields []source.Field) bool {
	return !slices.ContainsFunc(fields, func(f source.Field) bool { return !s.nativeField(c, f) })
}

func (s *Session) nativeCond(c *conn, cond source.Cond) bool {
	foreign := func(part source.Cond) bool { return !s.nativeCond(c, part) }
	switch cond := cond.(type) {
	case nil:
		return true
	case source.And:
		return !slices.ContainsFunc(cond, foreign)
	case source.Or:
		return !slices.ContainsFunc(cond, foreign)
	case source.Not:
		return s.nativeCond(c, cond.Cond)
	case source.Related:
		return s.nativeHop(c, cond.Hop)
	case source.Versus:
		return c.selects && s.nativeField(c, cond.Left) && s.nativeField(c, cond.Right)
	case source.Member:
		return s.nativeBlock(c, cond.Of) && s.nativeField(c, cond.Field)
	}
	f, known := fieldOf(cond)
	return known && (c.selects || f.Via == nil) && s.nativeField(c, f)
}

// nativeBlock reports whether a block, and all that it builds on, lies within a store that selects.
func (s *Session) nativeBlock(c *conn, block *source.Select) bool {
	_, held := s.held[block]
	if !c.selects || held || chunks(block.Where) != nil {
		return false
	}
	if e := block.Entity; e != nil && (s.Home(e) != c.store || s.overlaid(e.Root())) {
		return false
	}
	return !slices.ContainsFunc(block.From, func(input *source.Select) bool { return !s.nativeBlock(c, input) }) &&
		s.nativeParts(c, func(r formula.Rewriter) { r.Block(block) })
}

func (s *Session) nativeParts(c *conn, visit func(formula.Rewriter)) bool {
	native := true
	visit(formula.Rewriter{
		Field: func(f source.Field) source.Field {
			native = native && s.nativeField(c, f)
			return f
		},
		Cond: func(cond source.Cond) source.Cond {
			native = native && s.nativeCond(c, cond)
			return cond
		},
	})
	return native
}

// fieldOf returns the field that a condition compares with values, if it is one of those kinds.
func fieldOf(cond source.Cond) (_ source.Field, known bool) {
	switch cond := cond.(type) {
	case source.IsNull:
		return cond.Field, true
	case source.In:
		return cond.Field, true
	case source.Compare:
		return cond.Field, true
	}
	return source.Field{}, false
}

// isPlain reports whether a condition has only the nodes that any store's Find may be given.
func isPlain(cond source.Cond) bool {
	return everyLeaf(cond, func(leaf source.Cond) bool {
		if related, ok := leaf.(source.Related); ok {
			return isPlain(related.Hop.Where)
		}
		f, known := fieldOf(leaf)
		return known && f.Via == nil && isPlainField(f)
	})
}

func isPlainField(f source.Field) bool {
	if slices.ContainsFunc(f.Via, func(hop source.Hop) bool { return hop.Relation.Many || !isPlain(hop.Where) }) {
		return false
	}
	r := f.Rollup
	return f.Formula == nil && (r == nil || (isPlain(r.Over.Where) && (r.Of == nil || isPlainField(*r.Of))))
}

func isPlainQuery(q *source.Query) bool {
	return isPlain(q.Where) && !slices.ContainsFunc(widen(q).Fields, func(f source.Field) bool { return !isPlainField(f) })
}

// isLocalizable reports whether a condition is plain but for what lies behind its hops, which lists of keys can stand for.
func isLocalizable(cond source.Cond) bool {
	return everyLeaf(cond, func(leaf source.Cond) bool {
		_, isRelated := leaf.(source.Related)
		f, known := fieldOf(leaf)
		return isRelated || (known && f.Via == nil && f.Formula == nil)
	})
}

// everyLeaf reports whether a test holds for all the conditions that And, Or and Not combine.
func everyLeaf(cond source.Cond, holds func(source.Cond) bool) bool {
	fails := func(part source.Cond) bool { return !everyLeaf(part, holds) }
	switch cond := cond.(type) {
	case nil:
		return true
	case source.And:
		return !slices.ContainsFunc(cond, fails)
	case source.Or:
		return !slices.ContainsFunc(cond, fails)
	case source.Not:
		return everyLeaf(cond.Cond, holds)
	}
	return holds(cond)
}
