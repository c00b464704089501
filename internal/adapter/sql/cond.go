package sql

import (
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// cond writes a condition that can be joined to others by AND. It may be null
// where the contract's is false, which matters only under a Not.
func (q *query) cond(s *scope, c source.Cond) string {
	switch c := c.(type) {
	case source.And:
		return q.junction(s, c, " AND ", "1 = 1")
	case source.Or:
		return q.junction(s, c, " OR ", "1 = 0")
	case source.Not:
		switch inner := c.Cond.(type) {
		case source.IsNull:
			return q.field(s, inner.Field).orNull() + " IS NOT NULL"
		case source.Related:
			return "NOT " + q.cond(s, inner)
		}
		return "(" + q.cond(s, c.Cond) + ") IS NOT TRUE"
	case source.IsNull:
		o := q.field(s, c.Field)
		if o.zeroIsNull { // spelled so that an index serves
			return "(" + o.raw + " IS NULL OR " + o.raw + " < '0001-01-01')"
		}
		return o.raw + " IS NULL"
	case source.Compare:
		return q.compare(q.field(s, c.Field), c.Op, c.Value)
	case source.In:
		return q.in(q.field(s, c.Field), c.Values)
	case source.Related:
		to := q.scope(c.Hop.Relation.To)
		where := q.reaches(s, to, c.Hop)
		return "EXISTS (SELECT 1" + to.from() + " WHERE " + where + ")"
	}
	q.fail(fmt.Errorf("unknown condition %T", c))
	return ""
}

func (q *query) junction(s *scope, conds []source.Cond, operator, empty string) string {
	const flat = 16 // SQLite refuses a long chain, but not a balanced tree
	switch half := len(conds) / 2; {
	case len(conds) == 0:
		return empty
	case len(conds) > flat:
		return "(" + q.junction(s, conds[:half], operator, empty) + operator + q.junction(s, conds[half:], operator, empty) + ")"
	}
	parts := make([]string, len(conds))
	for i, c := range conds {
		parts[i] = q.cond(s, c)
	}
	return "(" + strings.Join(parts, operator) + ")"
}

var comparisons = map[sif.Operator]string{sif.Eq: " = ", sif.Gt: " > ", sif.Gte: " >= ", sif.Lt: " < ", sif.Lte: " <= "}

func (q *query) compare(o operand, op sif.Operator, v sif.Value) string {
	if op == sif.Contains || op == sif.StartsWith {
		return q.d.search(q, o.ordered(), sif.Format(v), op == sif.StartsWith)
	}
	if o.zeroIsNull && (op == sif.Lt || op == sif.Lte) {
		return q.bound(o, op, v) + " AND " + o.orNull() + " IS NOT NULL"
	}
	return q.bound(o.beside(v), op, v)
}

// bound writes an exact comparison in a way that an index can serve.
func (q *query) bound(o operand, op sif.Operator, v sif.Value) string {
	narrow := q.within(o, op, v)
	if narrow != "" && o.tight {
		return narrow
	}
	left := o.ordered()
	if op == sif.Eq {
		if left = o.exact(); o.probe != "" {
			narrow = o.raw + " = " + o.probe.of(q.value(v))
		}
	}
	text := left + comparisons[op] + o.parameter.of(q.value(v))
	if narrow != "" {
		return narrow + " AND " + text
	}
	return text
}

// within bounds the column itself, if it has a span.
func (q *query) within(o operand, op sif.Operator, v sif.Value) string {
	if o.span == nil {
		return ""
	}
	from, to := o.span(v)
	if from == nil {
		return ""
	}
	if o.tight && (op == sif.Gt || op == sif.Lt) {
		from, to = to, from
	}
	var bounds []string
	if op != sif.Lt && op != sif.Lte {
		bounds = append(bounds, o.raw+" >= "+o.parameter.of(q.bind(from)))
	}
	if op != sif.Gt && op != sif.Gte {
		bounds = append(bounds, o.raw+" < "+o.parameter.of(q.bind(to)))
	}
	return strings.Join(bounds, " AND ")
}

func (q *query) in(o operand, values []sif.Value) string {
	if len(values) == 1 {
		return q.compare(o, sif.Eq, values[0])
	}
	o = o.beside(values...)
	text := q.d.among(q, o.exact(), o.parameter, values)
	if o.probe != "" {
		return q.d.among(q, o.raw, o.probe, values) + " AND " + text
	}
	return text
}
