package formula

import (
	"github.com/ontogate/ontogate/source"
)

// A Rewriter copies a field or a condition with each of its direct parts replaced. Its functions
// decide whether to go deeper. It looks neither into hops nor into other blocks.
type Rewriter struct {
	Field func(source.Field) source.Field
	Cond  func(source.Cond) source.Cond // it is never given nil
}

// Leaves returns a rewriter that goes through all conditions, and through the formulas of the row itself, to the fields in them.
func Leaves(leaf func(source.Field) source.Field) Rewriter {
	var r Rewriter
	r.Cond = func(c source.Cond) source.Cond { return r.InCond(c) } //nolint:gocritic // a method value would copy r before it is complete
	r.Field = func(f source.Field) source.Field {
		if f.Formula == nil || f.Via != nil {
			return leaf(f)
		}
		return r.InField(f)
	}
	return r
}

// InField rewrites the parts of a field's formula.
func (r Rewriter) InField(f source.Field) source.Field {
	switch n := f.Formula.(type) {
	case source.Call:
		n.Args = each(n.Args, r.Field)
		f.Formula = n
	case source.Choice:
		n.Branches = each(n.Branches, func(b source.Branch) source.Branch {
			return source.Branch{When: r.Where(b.When), Then: r.Field(b.Then)}
		})
		n.Else = r.Field(n.Else)
		f.Formula = n
	case source.Measure:
		n.Of = r.optional(n.Of)
		n.Where = r.Where(n.Where)
		f.Formula = n
	case source.Window:
		n.Of = r.optional(n.Of)
		n.Per = each(n.Per, r.Field)
		n.Sort = r.Sort(n.Sort)
		f.Formula = n
	}
	return f
}

// InCond rewrites the parts of a condition.
func (r Rewriter) InCond(cond source.Cond) source.Cond {
	switch c := cond.(type) {
	case source.And:
		return source.And(each(c, r.Where))
	case source.Or:
		return source.Or(each(c, r.Where))
	case source.Not:
		return source.Not{Cond: r.Where(c.Cond)}
	case source.IsNull:
		return source.IsNull{Field: r.Field(c.Field)}
	case source.Compare:
		c.Field = r.Field(c.Field)
		return c
	case source.In:
		c.Field = r.Field(c.Field)
		return c
	case source.Member:
		c.Field = r.Field(c.Field)
		return c
	case source.Versus:
		c.Left = r.Field(c.Left)
		c.Right = r.Field(c.Right)
		return c
	}
	return cond
}

// Where rewrites a condition that may be nil.
func (r Rewriter) Where(cond source.Cond) source.Cond {
	if cond == nil {
		return nil
	}
	return r.Cond(cond)
}

// Sort rewrites the fields of a sort.
func (r Rewriter) Sort(orders []source.Order) []source.Order {
	return each(orders, func(o source.Order) source.Order { return source.Order{Field: r.Field(o.Field), Desc: o.Desc} })
}

// Block returns a copy of a block with its condition, columns and sort rewritten.
func (r Rewriter) Block(s *source.Select) *source.Select {
	block := *s
	block.Where = r.Where(s.Where)
	block.Columns = each(s.Columns, func(c source.Output) source.Output {
		return source.Output{Property: c.Property, Value: r.Field(c.Value)}
	})
	block.Sort = r.Sort(s.Sort)
	return &block
}

func (r Rewriter) optional(f *source.Field) *source.Field {
	if f == nil {
		return nil
	}
	return new(r.Field(*f))
}

func each[T any](items []T, change func(T) T) []T {
	if items == nil {
		return nil
	}
	changed := make([]T, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
