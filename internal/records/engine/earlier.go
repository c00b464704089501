package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

const (
	maxNamedFinds = 16
	// maxBlocks bounds those of one operation, with each use of an earlier find written out.
	maxBlocks = 200
)

// An earlier is a find with a name, whose result later operations of its batch use. A column is added to it when one of them reads that.
type earlier struct {
	op    *sif.Op
	index int
	// namespace has the names of its result. Unless it is open, only those of columns can be read.
	namespace namespace
	columns   []namedTerm
	open      bool
	order     []ordering
	// masked holds the columns that it returns masked, and so keeps from later operations.
	masked []namedTerm

	// result is its last block, at that depth. It is nil if the find has a mistake.
	result *source.Select
	depth  int
	blocks int // in its chain, written out

	used bool
	// writesBefore counts the batch's writes before it. If another comes before a use, its rows are held.
	writesBefore int
	held         bool
}

func (e *earlier) String() string { return e.op.As }

func (e *earlier) names() []string {
	if e.open {
		return e.namespace.names()
	}
	return nearest.Names(e.columns)
}

// export returns a term of the find as a block over its result reads it.
func (e *earlier) export(t term) term {
	t = e.namespace.carry(t, e.depth)
	if t.ofRow {
		t.Field = formula.Pass(e.result, t.Field)
		t.size = 1
	}
	t.depth = 0
	t.fraction = nil
	return t
}

// lookup resolves a name that is none of the columns, for a find that starts from this one.
func (e *earlier) lookup(user namespace, name, path string) (term, bool) {
	if c, isMasked := named(e.masked, name); isMasked {
		user.failMaskedColumn(e, c, path)
		return term{}, false
	}
	if !e.open {
		user.fail(sif.UnknownField, path, nearest.Hint(name, user.names()), "the result of %s has no %s", e, nearest.Clip(name))
		return term{}, false
	}
	own := e.namespace
	own.toMany = true
	t, ok := own.resolveRows(name, path)
	switch {
	case !ok:
	case t.many != nil:
		user.fail(sif.UnknownField, path, `Start from the entity, and keep the same rows with a filter such as {"id": {"in": {"from": …, "field": "id"}}}.`,
			"%s.%s leads to many rows, which cannot be followed from a result", t.many.From.Name, t.many.Name)
	case t.depth > e.depth:
		user.fail(sif.UnknownField, path, "List it in the fields of that find.", "the result of %s has no %s", e, nearest.Clip(name))
	default:
		return e.export(t), true
	}
	return t, false
}

// use returns the earlier find of a name, or nil after an error.
func (p *planner) use(name, path string) *earlier {
	e, ok := named(p.finds, name)
	if !ok {
		hint := `Give an earlier find of this batch "as": NAME.`
		if len(p.finds) > 0 {
			hint = nearest.Hint(name, nearest.Names(p.finds))
		}
		p.fail(sif.NotFound, path, hint, "no earlier find is named %q", nearest.Clip(name))
		return nil
	}
	e.used = true
	e.held = e.held || e.writesBefore < p.writes
	p.blocks += e.blocks
	if p.blocks > maxBlocks {
		p.fail(sif.LimitExceeded, path, "Use fewer earlier finds, or each less often.", "written out, this operation would have more than %d parts", maxBlocks)
		return nil
	}
	if e.result == nil {
		return nil
	}
	return e
}

// earlierColumn resolves an operand that names an earlier find, as a block over the result reads it.
func (p *planner) earlierColumn(o sif.Operand, path string) (term, *source.Select, bool) {
	e := p.use(o.From, at(path, "from"))
	if e == nil {
		return term{}, nil, false
	}
	if o.Field == "" && len(e.columns) == 1 {
		o.Field = e.columns[0].name
	}
	t, ok := namespace{frame: &frame{planner: p, input: e}}.comparable(o.Field, at(path, "field"))
	return t, formula.Over(e.result), ok
}

// single resolves an operand that stands for the one value of an earlier find.
func (p *planner) single(o sif.Operand, path string) (term, bool) {
	t, block, ok := p.earlierColumn(o, path)
	if !ok {
		return t, false
	}
	t = asText(t)
	value := formula.Add(block, t.Field)
	value.Formula = source.Single{Of: block}
	value.Property = formula.Like(value.Property)
	return term{Field: value, reach: reach{size: 1}, display: t.display}, true
}

// declareFind gives a find its name. Until it has been planned, a use of it fails without a further error.
func (p *planner) declareFind(op *sif.Op) *earlier {
	e := &earlier{op: op, index: *cmp.Or(p.index, new(0)), writesBefore: p.writes}
	if len(p.finds) == maxNamedFinds {
		p.fail(sif.LimitExceeded, "as", "Split the batch.", "a batch may have %d finds with a name", maxNamedFinds)
	}
	p.newName(op.As, "as", slices.Concat(nearest.Names(p.finds), slices.Collect(maps.Keys(p.refs))))
	return e
}

// entityOf returns the entity that a frame's rows come from, through any earlier finds.
func (f *frame) entityOf() *ontology.Entity {
	for f.input != nil {
		f = f.input.namespace.frame
	}
	return f.entity
}
