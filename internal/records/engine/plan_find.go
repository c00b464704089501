package engine

import (
	"cmp"
	"fmt"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A find returns a page of rows or of groups, or one value.
type find struct {
	// query asks for the page. Its Limit is one more, to learn whether rows follow.
	query source.Query
	// inputs, if set, is what the query reads in place of its entity's rows: groups, windows, or an earlier find.
	inputs []*source.Select
	shape  *shape // nil if it returns nothing, and is only there for later operations
	paging paging
	// similar, if set, orders the rows in place of the query's sort.
	similar *exec.Similar
	// isValue says that the result is the one value of the one row.
	isValue bool
	// named is set if it has a name.
	named *earlier
	// oneStatement says that a store which has all of its rows needs no more than one query for its blocks.
	oneStatement bool
}

// A draft is a find whose names have been resolved.
type draft struct {
	// namespace has the names of its result.
	namespace
	op    *sif.Op
	out   output
	order []ordering
	// last is the block that filters, sorts and pages the result, at that depth.
	last  *source.Select
	depth int
	// grains counts the blocks that read its rows.
	grains int
}

func (p *planner) find(op *sif.Op) operation {
	var named *earlier
	if op.As != "" {
		named = p.declareFind(op)
		defer func() { p.finds = append(p.finds, named) }()
	}
	before := len(p.errs)
	f := p.frame(op)
	if f == nil {
		return nil
	}
	d := f.draft(op, named != nil)
	rows := p.limit(op.Limit, p.limits.DefaultRows, "")
	p.checkOffset(op)
	similar := d.similar()
	if d == nil || len(p.errs) > before {
		return nil
	}
	planned := &find{query: source.Query{Entity: f.entityOf()}, named: named, similar: similar}
	if named == nil || op.Fields != nil {
		d.page(planned, rows)
	}
	if named != nil {
		d.keep(named, planned)
	}
	return planned
}

func (p *planner) checkOffset(op *sif.Op) {
	const onePage = "an aggregate without by returns one row, so there is nothing to page"
	switch oneRow := op.Aggregate != nil && len(op.Aggregate.By) == 0; {
	case op.Offset < 0:
		p.fail(sif.InvalidValue, "offset", "Use 0 or more.", "the offset is negative")
	case oneRow && op.Offset > 0:
		p.fail(sif.Malformed, "offset", "Remove it.", onePage)
	case oneRow && op.After != "":
		p.fail(sif.Malformed, "after", "Remove it.", onePage)
	}
}

// frame returns what a find starts from, or nil after an error.
func (p *planner) frame(op *sif.Op) *frame {
	switch from := op.From; {
	case from == nil:
		if e := p.entity(op.Entity, "entity"); e != nil {
			return &frame{planner: p, entity: e}
		}
	case from.Ref == "" || from.Entity != "" || len(from.Filters)+len(from.Either)+len(from.Relations) > 0:
		p.fail(sif.Malformed, "from", `Write "from": NAME, where an earlier find has "as": NAME.`, "the from of a find is the name of an earlier one")
	case op.Entity != "":
		p.fail(sif.Malformed, "entity", `Remove entity. To keep rows of it by the earlier result, filter with {"in": {"from": …, "field": …}}.`, "from stands in place of entity")
	case len(op.Relations) > 0:
		p.fail(sif.Malformed, "relations", `Start from the entity, and keep the same rows with a filter such as {"id": {"in": {"from": …, "field": "id"}}}.`, "the result of a find has no relations")
	default:
		switch input := p.use(from.Ref, "from"); {
		case input == nil:
		case input.masked != nil && op.Fields == nil && op.Aggregate == nil:
			p.failMaskedColumn(input, input.masked[0], "from")
		default:
			return &frame{planner: p, input: input}
		}
	}
	return nil
}

// draft resolves the names of a find, and puts its conditions into its blocks. It returns nil after an error that leaves it without a result.
func (f *frame) draft(op *sif.Op, isNamed bool) *draft {
	var scope source.Cond
	if f.entity != nil {
		rows := f.table(f.entity, sif.Find, "entity")
		if rows == nil {
			return nil
		}
		scope = rows
	}
	if op.Aggregate != nil {
		f.groups = &grouping{given: op.Aggregate, declared: map[*ontology.Definition]term{}}
	}
	f.declareComputed(op.Compute)
	filters := namespace{frame: f, semijoins: f.entity != nil}.selection(op.Filters, op.Either, "")
	matches, steps := f.steps(f.entity, op.Relations, "", "")
	f.block(0).Where = source.All(filters.Cond, scope, matches)

	d := &draft{namespace: namespace{frame: f, grouped: op.Aggregate != nil, windows: true}, op: op, grains: 1}
	if d.grouped {
		steps = nil // they only select rows
		if !f.aggregate(op.Aggregate) {
			return nil
		}
	}
	d.resolveResult(steps, isNamed)
	if d.grouped {
		d.grains = f.buildGroups()
	}
	return d
}

// resolveResult plans what a find returns, in what order, and its having.
func (d *draft) resolveResult(steps []*step, isNamed bool) {
	op := d.op
	fields := op.Fields
	switch {
	case fields != nil && len(fields) == 0 && d.grouped:
		fields = nil
	case fields != nil && len(fields)+len(steps) == 0:
		d.fail(sif.Malformed, "fields", `Leave fields out for all of them, or count with "aggregate": {"fn": "count"}.`, "fields is empty, so the rows would be too")
	}
	for _, c := range d.computed {
		if !d.grouped || c.planned[false] == nil {
			d.resolve(c.name, c.path)
		}
	}
	if !isNamed || fields != nil || d.grouped {
		d.out = d.output(fields, steps, "")
	}
	d.order = d.completed(d.namespace.order(op.Sort, ""))
	having := d.clauses(op.Having, "having")

	d.depth = max(d.base(), len(d.blocks)-1)
	for _, c := range d.computed { // a window is read in the block after its own
		if t := c.planned[d.grouped]; t != nil {
			d.depth = max(d.depth, t.depth)
		}
	}
	for _, c := range d.derived {
		if t := c.planned[d.grouped]; t != nil {
			d.depth = max(d.depth, t.depth)
		}
	}
	for _, c := range having {
		depth := d.base()
		if c.depth > depth {
			depth = d.depth
		}
		d.block(depth).Where = source.All(d.block(depth).Where, d.lift(c, depth))
	}
	d.last = d.block(d.depth)
}

// page makes a find return a page of the result.
func (d *draft) page(f *find, rows int) {
	op := d.op
	f.shape = d.shape(d.out, d.depth)
	f.query.Where = d.last.Where
	f.query.Sort = d.sortAt(d.depth, d.order)
	f.query.Limit = rows + 1
	f.inputs = d.last.From
	f.isValue = d.grouped && op.Aggregate.Fn != "" && len(op.Aggregate.By)+len(op.Fields)+len(op.Having) == 0 && len(d.out.columns) == 1
	f.oneStatement = f.similar == nil && d.grains == 1 && (!d.grouped || !op.Aggregate.Fill)

	f.paging = paging{caller: d.caller, offset: op.Offset}
	for _, e := range d.finds {
		if e.index < *d.index && e.used {
			f.paging.ops = append(f.paging.ops, e.op)
		}
	}
	f.paging.ops = append(f.paging.ops, op)
	if f.similar == nil && d.placesRows() {
		for _, o := range f.query.Sort {
			f.paging.columns = append(f.paging.columns, f.shape.column(o.Field))
		}
	}
	if op.After != "" {
		values, ok := f.paging.resume(op.After, f.query.Sort)
		if !ok {
			d.fail(sif.InvalidValue, "after", "Send the find that gave it again, unchanged but for after and limit. Leave after out to start anew.", "this is no next of this find and this caller")
		} else if values != nil {
			f.query.Where = source.All(f.query.Where, exec.After(f.query.Sort, values))
		}
	}
	f.query.Offset = f.paging.offset
	f.query.Fields = f.shape.fields
}

// keep makes the result available to later operations: all of it, unless the find states a limit or where it starts.
func (d *draft) keep(e *earlier, f *find) {
	offset := d.op.Offset
	if f.shape != nil {
		d.last.Where = f.query.Where
		offset = f.query.Offset
	}
	e.namespace = d.namespace
	for _, c := range d.out.columns {
		if c.mask == "" {
			e.columns = append(e.columns, c)
		} else {
			e.masked = append(e.masked, c)
		}
	}
	e.open = !d.grouped && d.op.Fields == nil
	e.order = d.order
	e.result = d.last
	e.depth = d.depth
	e.blocks = (d.planner.blocks+1)*d.grains + d.depth
	if d.op.Limit != nil || offset > 0 {
		e.result.Sort = d.sortAt(d.depth, d.order)
		e.result.Offset = offset
		e.result.Limit = *cmp.Or(d.op.Limit, new(0))
	}
}

// blockOf returns a query of some inputs as a block.
func blockOf(q *source.Query, inputs []*source.Select) *source.Select {
	block := &source.Select{From: inputs, Where: q.Where, Sort: q.Sort, Limit: q.Limit, Offset: q.Offset}
	for _, field := range q.Fields {
		formula.Add(block, field)
	}
	return block
}

func (p *planner) limit(given *int, fallback int, path string) int {
	switch {
	case given == nil:
		return min(fallback, p.limits.Rows)
	case *given < 1:
		p.fail(sif.InvalidValue, at(path, "limit"), fmt.Sprintf("Use 1 to %d, or leave it out.", p.limits.Rows), "the limit is %d", *given)
	case *given > p.limits.Rows:
		p.report(at(path, "limit"), limit.Exceeded("rows", "Page with after, or ask for an aggregate.", "the limit is %d, and may be %d", *given, p.limits.Rows))
	}
	return *given
}
