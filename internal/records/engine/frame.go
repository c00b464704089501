package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/source"
)

// A frame is the rows that one find, step or target is about, with the names that it defines and the blocks that work them out.
// The first block reads the rows. The groups, if there are any, are the input of the second, and each level of windows adds one.
type frame struct {
	*planner
	// The rows are those of entity or, if that is nil, the result of input.
	entity *ontology.Entity
	input  *earlier

	computed []*computed
	derived  map[*ontology.Definition]*computed
	groups   *grouping // nil without an aggregate
	blocks   []*source.Select
	// reads are the properties that the authorizers are told of for it.
	reads []*ontology.Property
}

// rows returns the names of the rows of an entity, for a selection that defines none of its own.
func (p *planner) rows(e *ontology.Entity) namespace {
	return namespace{frame: &frame{planner: p, entity: e}, semijoins: true}
}

// read is [planner.field] for a property that the frame names.
func (f *frame) read(e *ontology.Entity, prop *ontology.Property) source.Field {
	if f.recordsUses && !slices.Contains(f.reads, prop) {
		f.reads = append(f.reads, prop)
	}
	return f.field(e, prop)
}

// block returns the block at a depth, and adds those that are missing.
func (f *frame) block(depth int) *source.Select {
	for len(f.blocks) <= depth {
		switch n := len(f.blocks); {
		case n > 0:
			f.blocks = append(f.blocks, formula.Over(f.blocks[n-1]))
		case f.input != nil:
			f.blocks = append(f.blocks, formula.Over(f.input.result))
		default:
			f.blocks = append(f.blocks, &source.Select{Entity: f.entity})
		}
	}
	return f.blocks[depth]
}

// carry returns a term as a later block reads it, through a column of each block on the way.
func (f *frame) carry(t term, depth int) term {
	for ; t.depth < depth && t.ofRow; t.depth++ {
		t.Field = formula.Pass(f.block(t.depth), t.Field)
		t.size = 1
	}
	return t
}

// together carries terms to the first block that can read them all, and no earlier than least. It returns what they depend on.
func (f *frame) together(least int, terms ...*term) reach {
	all := reach{depth: least}
	for _, t := range terms {
		all.depth = max(all.depth, t.depth)
	}
	for _, t := range terms {
		*t = f.carry(*t, all.depth)
		all = all.and(t.reach)
	}
	return all
}

// A clause is a condition with what it depends on. Its Cond is nil if it always holds.
type clause struct {
	source.Cond
	reach
}

// lift returns a condition as a later block reads it.
func (f *frame) lift(c clause, depth int) source.Cond {
	if c.depth >= depth || !c.ofRow {
		return c.Cond
	}
	return formula.Leaves(func(leaf source.Field) source.Field {
		return f.carry(term{Field: leaf, reach: reach{depth: c.depth, ofRow: true}}, depth).Field
	}).Where(c.Cond)
}

// liftAll lifts clauses to the first block that can read them all.
func (f *frame) liftAll(clauses []clause) (conds []source.Cond, all reach) {
	for _, c := range clauses {
		all = all.and(c.reach)
	}
	for _, c := range clauses {
		conds = append(conds, f.lift(c, all.depth))
	}
	return conds, all
}

// allOf returns the clause that all of some hold.
func (f *frame) allOf(clauses ...clause) clause {
	conds, all := f.liftAll(clauses)
	return clause{source.All(conds...), all}
}
