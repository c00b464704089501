package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// table is how a plan reaches the rows of an entity. It checks the verb against the role,
// records the use for the authorizers, and returns a node that stands for the caller's scope.
// If the verb is not allowed, it reports that and returns nil.
//
// The node must be a conjunct of every condition that selects rows of e, or [binder] rejects the plan.
func (p *planner) table(e *ontology.Entity, verb sif.Verb, path string) *table {
	if verb != anyVerb && verb != sif.Call && !p.allowed(e, verb, path) {
		return nil
	}
	tb := p.view.table(e, verb)
	tb.planner = p
	p.recordRead(e, nil)
	return tb
}

// A binder finishes a plan, once the authorizers have ruled: it replaces each table node with
// its scope. It fails closed on rows that are selected without a table of its own planner,
// and on a node that it does not know. Either is a bug in the planner, never the caller's mistake.
type binder struct {
	planner *planner
	// bound holds the blocks that it has finished. Several operations may share one.
	bound map[*source.Select]bool
	err   error
}

func (p *planner) binder() *binder { return &binder{planner: p} }

// bind finishes operations that the planner has made without errors.
func (p *planner) bind(ops ...operation) error {
	b := p.binder()
	for _, op := range ops {
		op.bind(b)
	}
	return b.err
}

func (b *binder) reject(format string, args ...any) source.Cond {
	b.err = cmp.Or(b.err, fmt.Errorf("the plan is unsafe: "+format, args...))
	return noRows
}

// where binds a condition that selects rows of e.
func (b *binder) where(e *ontology.Entity, cond source.Cond) source.Cond {
	conjuncts, isAnd := cond.(source.And)
	if !isAnd {
		conjuncts = source.And{cond}
	}
	if !slices.ContainsFunc(conjuncts, func(c source.Cond) bool { return confines(c, e) }) {
		return b.reject("it reads %s without a scope", e.Name)
	}
	return b.cond(cond, e)
}

// confines reports whether a conjunct limits the rows of e to those of a table.
func confines(cond source.Cond, e *ontology.Entity) bool {
	switch cond := cond.(type) {
	case *table:
		return cond.entity.Root() == e.Root()
	case source.Related:
		return e.Link != nil // a pair has the scope of its far end, which is checked in turn
	}
	return matchesNothing(cond)
}

// cond binds a condition on rows of e, which is nil if the condition is only a part of their selection.
func (b *binder) cond(cond source.Cond, e *ontology.Entity) source.Cond {
	switch c := cond.(type) {
	case nil:
		return nil
	case *table:
		if e == nil || c.planner != b.planner {
			return b.reject("it has a table of %s that its planner did not put there", c.entity.Name)
		}
		return c.scope()
	case source.And:
		var all source.Cond
		for _, part := range c {
			all = source.All(all, b.cond(part, e))
		}
		return all
	case source.Or:
		alternatives := make(source.Or, len(c))
		for i, part := range c {
			alternatives[i] = b.cond(part, nil)
		}
		return alternatives
	case source.Not:
		return source.Not{Cond: b.cond(c.Cond, nil)}
	case source.IsNull, source.Compare, source.In, source.Versus:
		return b.parts().InCond(c)
	case source.Member:
		b.block(c.Of)
		return b.parts().InCond(c)
	case source.Related:
		c.Hop = b.hop(c.Hop)
		if c.Hop.Where == nil && c.Hop.Relation.From.Link != nil {
			return nil // every pair has both of its ends
		}
		return c
	}
	return b.reject("it has a condition of the unknown type %T", cond)
}

func (b *binder) hop(hop source.Hop) source.Hop {
	hop.Where = b.where(hop.Relation.To, hop.Where)
	return hop
}

func (b *binder) field(f source.Field) source.Field {
	f.Via = slices.Clone(f.Via)
	for i, hop := range f.Via {
		// The hop from a pair to its end needs no scope of its own: the pair was selected by it.
		if hop.Relation.From.Link == nil {
			f.Via[i] = b.hop(hop)
		}
	}
	if f.Rollup != nil {
		rollup := source.Rollup{Over: b.hop(f.Rollup.Over), Fn: f.Rollup.Fn}
		if f.Rollup.Of != nil {
			rollup.Of = new(b.field(*f.Rollup.Of))
		}
		f.Rollup = &rollup
	}
	switch n := f.Formula.(type) {
	case nil, source.Constant:
	case source.Single:
		b.block(n.Of)
	case source.Call, source.Choice, source.Measure, source.Window:
		f = b.parts().InField(f)
	default:
		b.reject("it has a formula of the unknown type %T", n)
	}
	return f
}

// parts binds the parts of a formula or a comparison. A condition that has come to nothing always holds.
func (b *binder) parts() formula.Rewriter {
	return formula.Rewriter{Field: b.field, Cond: func(c source.Cond) source.Cond {
		if bound := b.cond(c, nil); bound != nil {
			return bound
		}
		return source.And{}
	}}
}

// block binds a block in place, with all that it builds on.
func (b *binder) block(block *source.Select) {
	if b.bound[block] {
		return
	}
	if b.bound == nil {
		b.bound = map[*source.Select]bool{}
	}
	b.bound[block] = true
	where := block.Where
	block.Where = nil
	*block = *b.parts().Block(block)
	block.Where = b.input(block.Entity, block.From, where)
}

// input binds the condition on the rows of some blocks or, if there are none, of an entity.
func (b *binder) input(e *ontology.Entity, from []*source.Select, where source.Cond) source.Cond {
	if len(from) == 0 {
		return b.where(e, where)
	}
	for _, block := range from {
		b.block(block)
	}
	return b.cond(where, nil)
}

func (b *binder) sort(orders []source.Order) {
	for i := range orders {
		orders[i].Field = b.field(orders[i].Field)
	}
}

func (b *binder) shape(s *shape) {
	for i := range s.fields {
		s.fields[i] = b.field(s.fields[i])
	}
	for _, step := range s.steps {
		step.where = b.where(step.relation.To, step.where)
		b.sort(step.sort)
		b.shape(step.shape)
	}
}

func (b *binder) target(t *target) {
	if t != nil && t.ref == nil {
		t.where = b.cond(t.where, nil) // its table goes with it to [Tx.load]
	}
}

func (f *find) bind(b *binder) {
	if f.named != nil {
		b.block(f.named.result)
	}
	if f.shape == nil {
		return
	}
	b.shape(f.shape)
	b.sort(f.query.Sort)
	f.query.Fields = f.shape.fields
	f.query.Where = b.input(f.query.Entity, f.inputs, f.query.Where)
}

func (w *write) bind(b *binder) {
	b.target(w.target)
	b.target(w.from)
	b.target(w.to)
	for _, a := range w.data {
		b.target(a.lookup)
	}
	if w.bulk != nil {
		w.bulk.bind(b)
	}
	if w.shape != nil {
		b.shape(w.shape)
	}
}
