package exec

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

type (
	predicate  func(row []sif.Value) bool
	expression func(row []sif.Value) sif.Value
)

// A compiler turns conditions and formulas into functions of a row. It keeps the first error, and a node that it does not know is one.
type compiler struct {
	*Session
	ctx context.Context
	// column returns where a row has a field that is read and not worked out.
	column func(source.Field) int
	err    error
}

func (c *compiler) fail(err error) { c.err = cmp.Or(c.err, err) }

// Matcher returns the test of a condition on the stored values of one row.
func (s *Session) Matcher(ctx context.Context, cond source.Cond) (func(source.Row) bool, error) {
	var names []string
	c := compiler{Session: s, ctx: ctx, column: func(f source.Field) int {
		names = append(names, f.Property.Name)
		return len(names) - 1
	}}
	holds := c.cond(cond)
	values := make([]sif.Value, len(names))
	return func(row source.Row) bool {
		for i, name := range names {
			values[i] = row[name]
		}
		return holds(values)
	}, c.err
}

func (c *compiler) cond(cond source.Cond) predicate {
	switch cond := cond.(type) {
	case nil:
		return func([]sif.Value) bool { return true }
	case source.And:
		return c.quantify(cond, false)
	case source.Or:
		return c.quantify(cond, true)
	case source.Not:
		inner := c.cond(cond.Cond)
		return func(row []sif.Value) bool { return !inner(row) }
	case source.IsNull:
		value := c.value(cond.Field)
		return func(row []sif.Value) bool { return value(row) == nil }
	case source.In:
		return c.among(cond.Field, cond.Values)
	case source.Member:
		rows, err := c.collect(c.stream(c.ctx, cond.Of, false))
		c.fail(err)
		return c.among(cond.Field, Distinct(rows, 0))
	case source.Compare:
		return c.compare(cond)
	case source.Versus:
		left := c.value(cond.Left)
		right := c.value(cond.Right)
		return func(row []sif.Value) bool { return compares(left(row), cond.Op, right(row)) }
	case source.Related:
		count := source.Field{Property: ontology.Aggregated(sif.Count, nil), Rollup: &source.Rollup{Over: cond.Hop, Fn: sif.Count}}
		return c.compare(source.Compare{Field: count, Op: sif.Gt, Value: int64(0)})
	}
	c.fail(fmt.Errorf("unknown condition %T", cond))
	return func([]sif.Value) bool { return false }
}

// quantify gives decisive if any of the conditions does, and otherwise its opposite.
func (c *compiler) quantify(conds []source.Cond, decisive bool) predicate {
	parts := make([]predicate, len(conds))
	for i, cond := range conds {
		parts[i] = c.cond(cond)
	}
	return func(row []sif.Value) bool {
		return slices.ContainsFunc(parts, func(part predicate) bool { return part(row) == decisive }) == decisive
	}
}

func (c *compiler) among(f source.Field, values []sif.Value) predicate {
	set := make(map[sif.Value]bool, len(values))
	for _, v := range values {
		set[identity(v)] = true
	}
	value := c.value(f)
	return func(row []sif.Value) bool { return set[identity(value(row))] }
}

func (c *compiler) compare(cond source.Compare) predicate {
	value := c.value(cond.Field)
	if cond.Op != sif.Contains && cond.Op != sif.StartsWith {
		return func(row []sif.Value) bool { return compares(value(row), cond.Op, cond.Value) }
	}
	part := source.Fold(sif.Format(cond.Value))
	has := strings.Contains
	if cond.Op == sif.StartsWith {
		has = strings.HasPrefix
	}
	return func(row []sif.Value) bool {
		v := value(row)
		return v != nil && has(source.Fold(sif.Format(v)), part)
	}
}

func compares(a sif.Value, op sif.Operator, b sif.Value) bool {
	if a == nil || b == nil {
		return false
	}
	switch order := ontology.Compare(a, b); {
	case order < 0:
		return op == sif.Lt || op == sif.Lte
	case order > 0:
		return op == sif.Gt || op == sif.Gte
	}
	return op == sif.Eq || op == sif.Lte || op == sif.Gte
}

// value is [compiler.cell] without the rank of a text.
func (c *compiler) value(f source.Field) expression {
	cell := c.cell(f)
	return func(row []sif.Value) sif.Value { return unranked(cell(row)) }
}

func (c *compiler) cells(fields []source.Field) func(row []sif.Value) []sif.Value {
	parts := make([]expression, len(fields))
	for i, f := range fields {
		parts[i] = c.cell(f)
	}
	return func(row []sif.Value) []sif.Value {
		cells := make([]sif.Value, len(parts))
		for i, part := range parts {
			cells[i] = part(row)
		}
		return cells
	}
}

// cell returns the value of a field, which may be [ranked].
func (c *compiler) cell(f source.Field) expression {
	if f.Formula == nil || f.Via != nil {
		i := c.column(f)
		return func(row []sif.Value) sif.Value { return row[i] }
	}
	switch n := f.Formula.(type) {
	case source.Constant:
		return func([]sif.Value) sif.Value { return n.Value }
	case source.Choice:
		return c.choice(n)
	case source.Call:
		if formula.Known(n.Fn) {
			return c.call(n, f.Property)
		}
	}
	c.fail(fmt.Errorf("unknown formula %+v", f.Formula))
	return func([]sif.Value) sif.Value { return nil }
}

func (c *compiler) call(call source.Call, result *ontology.Property) expression {
	args := make([]expression, len(call.Args))
	for i, arg := range call.Args {
		args[i] = c.value(arg)
	}
	in := formula.Invocation{Call: call, Values: make([]sif.Value, len(args)), Result: result, Zone: c.Location}
	return func(row []sif.Value) sif.Value {
		for i, arg := range args {
			in.Values[i] = arg(row)
		}
		return formula.Apply(in)
	}
}

func (c *compiler) choice(choice source.Choice) expression {
	var whens []predicate
	var thens []expression
	for _, b := range choice.Branches {
		whens = append(whens, c.cond(b.When))
		thens = append(thens, c.value(b.Then))
	}
	otherwise := c.value(choice.Else)
	return func(row []sif.Value) sif.Value {
		for i, when := range whens {
			if when(row) {
				return thens[i](row)
			}
		}
		return otherwise(row)
	}
}
