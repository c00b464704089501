package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// cond returns a condition as SQL that can be joined to others by AND. The SQL may be NULL
// where the condition is false, which matters only under a Not. A node of an unknown type
// fails the query.
func (q *query) cond(s *tableRef, c source.Cond) string {
	each := func(c source.Cond) string { return q.cond(s, c) }
	switch c := c.(type) {
	case source.And:
		return joinConds(c, " AND ", "1 = 1", each)
	case source.Or:
		return joinConds(c, " OR ", "1 = 0", each)
	case source.Not:
		switch inner := c.Cond.(type) {
		case source.IsNull:
			return q.field(s, inner.Field).orNull() + " IS NOT NULL"
		case source.Related:
			if s.joined[inner.Hop.Relation] == nil {
				return "NOT " + q.exists(s, inner.Hop)
			}
		case source.Member:
			if q.d.traits().antiJoins {
				return "NOT " + q.member(s, inner)
			}
		}
		return "(" + q.cond(s, c.Cond) + ") IS NOT TRUE"
	case source.IsNull:
		o := q.field(s, c.Field)
		if o.zeroIsNull { // spelled so that an index serves
			return "(" + o.raw + " IS NULL OR " + o.raw + " < '0001-01-01')"
		}
		return o.orNull() + " IS NULL"
	case source.Compare:
		o := q.field(s, c.Field)
		switch {
		case c.Field.Formula != nil && c.Op == sif.Eq && c.Value == true:
			return o.raw
		case (c.Op == sif.StartsWith || c.Op == sif.Contains) && o.codes != nil:
			return q.in(o, o.codes.matching(sif.Format(c.Value), c.Op == sif.StartsWith))
		case c.Op == sif.StartsWith && c.Collated && o.lowerIndexed:
			return q.lowerPrefix(o, sif.Format(c.Value))
		case c.Op == sif.StartsWith || c.Op == sif.Contains:
			return q.d.search(q, o.ordered(), sif.Format(c.Value), c.Op == sif.StartsWith)
		case c.Collated || (o.typeOrder && c.Op != sif.Eq):
			o = o.collated()
		}
		return q.compare(o, c.Op, o.toStored(c.Value))
	case source.In:
		o := q.field(s, c.Field)
		if c.Collated {
			o = o.collated()
		}
		return q.in(o, c.Values)
	case source.Related:
		return q.related(s, c.Hop)
	case source.Versus:
		left, right := q.sides(q.field(s, c.Left), q.field(s, c.Right), c.Collated)
		return left + q.operator(c.Op) + right
	case source.Member:
		return q.member(s, c)
	}
	q.fail(fmt.Errorf("unknown condition %T", c))
	return ""
}

// joinConds joins conditions by an operator, or returns empty if there are none.
func joinConds(conds []source.Cond, operator, empty string, write func(source.Cond) string) string {
	terms := make([]string, len(conds))
	for i, c := range conds {
		terms[i] = write(c)
	}
	return joinTerms(terms, operator, empty)
}

func joinTerms(terms []string, operator, empty string) string {
	const flat = 16 // SQLite refuses a long chain, but not a balanced tree
	half := len(terms) / 2
	switch {
	case len(terms) == 0:
		return empty
	case len(terms) > flat:
		return "(" + joinTerms(terms[:half], operator, empty) + operator + joinTerms(terms[half:], operator, empty) + ")"
	}
	return "(" + strings.Join(terms, operator) + ")"
}

// sides returns two operands of one type as they compare with each other.
func (q *query) sides(a, b operand, collated bool) (left, right string) {
	switch t := a.property.Type; {
	case collated && a.own != nil && b.own != nil && a.collatesAs(b.column):
		return a.collated().exact(), b.collated().exact()
	case (t.Textual() || t == ontology.UUID) && (a.existing != nil || b.existing != nil || a.codes != nil || b.codes != nil):
		return q.text(a), q.text(b)
	case t == ontology.DateTime && a.zone != b.zone:
		return q.d.instant(q, a), q.d.instant(q, b)
	}
	return a.orderedOrNull(), b.orderedOrNull()
}

// collatesAs reports whether the database's own rules compare two existing columns with each other.
func (c *column) collatesAs(other *column) bool {
	return c.comparisonClass == other.comparisonClass || (!c.typeOrder && !other.typeOrder && c.existing.collation == other.existing.collation)
}

func (q *query) member(s *tableRef, m source.Member) string {
	if q.d.traits().listsMembers {
		q.decline()
	}
	values := q.input(formula.Over(m.Of))
	left, right := q.sides(q.field(s, m.Field), q.field(values, formula.Column(m.Of, 0)), m.Collated)
	if q.d.traits().antiJoins {
		return "EXISTS (SELECT 1" + values.from() + " WHERE " + left + " = " + right + ")"
	}
	return left + " IN (SELECT " + q.subqueryHint + right + values.from() + ")"
}

var comparisons = map[sif.Operator]string{sif.Eq: " = ", sif.Gt: " > ", sif.Gte: " >= ", sif.Lt: " < ", sif.Lte: " <= "}

func (q *query) operator(op sif.Operator) string {
	if comparisons[op] == "" {
		q.fail(fmt.Errorf("unknown operator %q", op))
	}
	return comparisons[op]
}

func (q *query) compare(o operand, op sif.Operator, v sif.Value) string {
	q.checkFinite(v)
	if o.zeroIsNull && (op == sif.Lt || op == sif.Lte) {
		return q.indexedComparison(o, op, v) + " AND " + o.orNull() + " IS NOT NULL"
	}
	return q.indexedComparison(o.forValues(v), op, v)
}

// indexedComparison writes an exact comparison in a way that an index can serve.
func (q *query) indexedComparison(o operand, op sif.Operator, v sif.Value) string {
	operator := q.operator(op)
	narrow := q.rangeBounds(o, op, v)
	if narrow != "" && o.exactRange {
		return narrow
	}
	left := o.ordered()
	if op == sif.Eq {
		left = o.exact()
		if o.indexProbe != "" {
			narrow = o.raw + " = " + o.indexProbe.apply(q.value(v))
		}
	}
	text := left + operator + o.parameter.apply(q.value(v))
	if narrow != "" {
		return narrow + " AND " + text
	}
	return text
}

// rangeBounds returns bounds on the raw column that an index can serve, or nothing if the
// column has no rawRange for v.
func (q *query) rangeBounds(o operand, op sif.Operator, v sif.Value) string {
	if o.rawRange == nil {
		return ""
	}
	from, to := o.rawRange(v)
	if from == nil {
		return ""
	}
	if o.exactRange && (op == sif.Gt || op == sif.Lt) {
		from, to = to, from
	}
	var bounds []string
	if op != sif.Lt && op != sif.Lte {
		bounds = append(bounds, o.raw+" >= "+o.parameter.apply(q.bind(from)))
	}
	if op != sif.Gt && op != sif.Gte {
		bounds = append(bounds, o.raw+" < "+o.parameter.apply(q.bind(to)))
	}
	return strings.Join(bounds, " AND ")
}

func (q *query) in(o operand, values []sif.Value) string {
	values = slices.Clone(values)
	for i, v := range values {
		q.checkFinite(v)
		values[i] = o.toStored(v)
	}
	if len(values) == 0 {
		return "1 = 0"
	}
	if len(values) == 1 {
		return q.compare(o, sif.Eq, values[0])
	}
	if o.noLists {
		return "(" + q.in(o, values[:len(values)/2]) + " OR " + q.in(o, values[len(values)/2:]) + ")"
	}
	o = o.forValues(values...)
	text := q.d.inList(q, o.exact(), o.parameter, values)
	if o.indexProbe != "" {
		return q.d.inList(q, o.raw, o.indexProbe, values) + " AND " + text
	}
	return text
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// lowerPrefix searches as the index on lower(column) was made for. Only a plan for this very prefix can use that.
func (q *query) lowerPrefix(o operand, prefix string) string {
	return customPlanMark + "lower(" + o.raw + ") LIKE lower(" + q.bind(likeEscapes.Replace(prefix)+"%") + "::text)"
}
