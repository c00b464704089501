package sql

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A tableRef is one occurrence of a table in a statement, with its alias and the tables joined to it.
type tableRef struct {
	table *table
	alias string
	// inputs holds the columns of a subquery that stands in place of the table.
	inputs map[*ontology.Property]operand
	// leftJoins lead from here to the rows that fields are read from.
	leftJoins []join
	// innerJoins are listed in FROM, and joined by conditions in the WHERE clause.
	innerJoins []innerJoin
	// read says that an inner join's table is named outside its own conditions.
	read bool
	// used, unless it is nil, collects the columns that the statement names.
	used map[string]bool

	// What the WHERE clause makes sure of, and so need not be asked twice: that the row meets
	// some conditions, that it has the rows in joined, and that it leads back to the one it was reached from.
	meets  []source.Cond
	joined map[*ontology.Relation]*tableRef
	back   join
}

type join struct {
	hop source.Hop
	to  *tableRef
	on  string
	// nested says that the condition needs the joins of its own table.
	nested bool
}

type innerJoin struct {
	from     *tableRef
	relation *ontology.Relation
	to       *tableRef
}

func (q *query) newAlias() string {
	q.aliases++
	return "t" + strconv.Itoa(q.aliases)
}

func (q *query) newTableRef(e *ontology.Entity) *tableRef {
	return &tableRef{table: q.table(e), alias: q.newAlias()}
}

// from is the FROM clause, once every field has been written.
func (s *tableRef) from() string {
	text := " FROM " + s.withLeftJoins()
	for _, j := range s.innerJoins {
		text += ", " + j.to.withLeftJoins()
	}
	return text
}

func (s *tableRef) withLeftJoins() string { return s.table.from + " " + s.alias + s.leftJoinClauses() }

func (s *tableRef) leftJoinClauses() (text string) {
	for _, j := range s.leftJoins {
		if j.nested {
			text += " LEFT JOIN (" + j.to.withLeftJoins() + ") ON " + j.on
		} else {
			text += " LEFT JOIN " + j.to.table.from + " " + j.to.alias + " ON " + j.on + j.to.leftJoinClauses()
		}
	}
	return text
}

// isToOne reports whether the database makes sure that a relation leads to at most one row.
func (q *query) isToOne(r *ontology.Relation) bool {
	if q.t.config.Managed {
		return len(r.To.Key) == 1 && r.To.Key[0] == r.Remote
	}
	return q.t.binding.toOne[r]
}

// maxInnerJoins keeps a join small enough to plan quickly, and well below SQLite's 64 tables.
const maxInnerJoins = 10

// where returns the WHERE clause of a find or a write, or nothing if the condition is nil.
func (q *query) where(root *tableRef, c source.Cond) string {
	if c != nil && (!q.d.traits().probesEachRow || !q.t.config.Managed) { // only there is a relation sure to be indexed
		return " WHERE " + q.cond(root, c)
	}
	q.require(root, root, c)
	return q.required(root)
}

// require notes that the rows of s must meet a condition.
//
// A Related to one row becomes an inner join in place of an EXISTS. A planner that probes each row can then start from
// the joined table: from a caller's row to the few rows in their scope. And a block reads its fields from the same join.
func (q *query) require(root, s *tableRef, c source.Cond) {
	all, isAnd := c.(source.And)
	related, isRelated := c.(source.Related)
	switch r := related.Hop.Relation; {
	case isAnd:
		for _, part := range all {
			q.require(root, s, part)
		}
	case s.implies(c):
	case isRelated && s.joined[r] != nil:
		q.require(root, s.joined[r], related.Hop.Where)
	case isRelated && q.isToOne(r) && len(root.innerJoins) < maxInnerJoins:
		q.require(root, q.innerJoin(root, s, r), related.Hop.Where)
	default:
		s.meets = append(s.meets, c)
	}
}

func (q *query) innerJoin(root, s *tableRef, r *ontology.Relation) *tableRef {
	to := q.newTableRef(r.To)
	root.innerJoins = append(root.innerJoins, innerJoin{s, r, to})
	if s.joined == nil {
		s.joined = map[*ontology.Relation]*tableRef{}
	}
	s.joined[r] = to
	return to
}

// required writes the WHERE clause of all that require has noted. It comes after the fields, and before FROM is written.
func (q *query) required(root *tableRef) string {
	terms := map[*tableRef][]string{}
	addConditions := func(s *tableRef) {
		for _, c := range s.meets {
			terms[s] = append(terms[s], q.cond(s, c))
		}
	}
	addConditions(root)
	for _, j := range root.innerJoins {
		terms[j.to] = []string{q.joinCondition(j.from, j.to, source.Hop{Relation: j.relation})}
		addConditions(j.to)
	}
	for i, j := range slices.Backward(root.innerJoins) {
		if j.to.read || !q.d.traits().semiJoins {
			j.from.read = true
			terms[j.from] = append(terms[j.from], terms[j.to]...)
			continue
		}
		terms[j.from] = append(terms[j.from], "EXISTS (SELECT 1"+j.to.from()+" WHERE "+joinTerms(terms[j.to], " AND ", "")+")")
		root.innerJoins = slices.Delete(root.innerJoins, i, i+1)
	}
	if terms[root] == nil {
		return ""
	}
	return " WHERE " + joinTerms(terms[root], " AND ", "")
}

// implies reports whether the WHERE clause is known to keep only rows that meet a condition. A scope is
// the usual one: each table has its own, and that of an order's lines repeats that of the order.
func (s *tableRef) implies(c source.Cond) bool {
	switch c := c.(type) {
	case nil:
		return true
	case source.And:
		return !slices.ContainsFunc(c, func(part source.Cond) bool { return !s.implies(part) })
	case source.Related:
		to := s.joined[c.Hop.Relation]
		if s.back.hop.Relation == c.Hop.Relation {
			to = s.back.to
		}
		if to != nil && to.implies(c.Hop.Where) {
			return true
		}
	case source.Member: // columns of subqueries may look alike, and be different
		return false
	}
	return s.inputs == nil && slices.ContainsFunc(s.meets, func(met source.Cond) bool { return reflect.DeepEqual(met, c) })
}

// related is the condition that a hop reaches a row.
func (q *query) related(s *tableRef, hop source.Hop) string {
	if to := s.joined[hop.Relation]; to != nil {
		rest := q.remaining(to, hop.Where)
		to.read = to.read || rest != nil
		return joinTerms(rest, " AND ", "1 = 1")
	}
	if !q.selecting || !q.isToOne(hop.Relation) {
		return q.exists(s, hop)
	}
	to := q.leftJoin(s, source.Hop{Relation: hop.Relation})
	terms := []string{q.column(to, hop.Relation.Remote).raw + " IS NOT NULL"}
	return joinTerms(append(terms, q.remaining(to, hop.Where)...), " AND ", "")
}

func (q *query) exists(s *tableRef, hop source.Hop) string {
	to := q.newTableRef(hop.Relation.To)
	where := q.joinCondition(s, to, hop)
	return "EXISTS (SELECT " + q.subqueryHint + "1" + to.from() + " WHERE " + where + ")"
}

// leftJoin returns the table that a hop leads to. Equal hops share one join.
func (q *query) leftJoin(s *tableRef, hop source.Hop) *tableRef {
	if to := s.joined[hop.Relation]; to != nil && to.implies(hop.Where) {
		to.read = true
		return to
	}
	for _, j := range s.leftJoins {
		if j.hop.Relation == hop.Relation && reflect.DeepEqual(j.hop.Where, hop.Where) {
			return j.to
		}
	}
	to := q.newTableRef(hop.Relation.To)
	outerHint := q.subqueryHint
	q.subqueryHint = q.d.traits().outerJoinHint
	on := q.joinCondition(s, to, hop)
	q.subqueryHint = outerHint
	s.leftJoins = append(s.leftJoins, join{hop: hop, to: to, on: on, nested: to.leftJoins != nil})
	return to
}

// joinCondition is the condition under which a hop leads from one row to another.
func (q *query) joinCondition(from, to *tableRef, hop source.Hop) string {
	r := hop.Relation
	terms := []string{equate(q.column(from, r.Local), q.column(to, r.Remote), r)}
	for _, pair := range r.On[min(1, len(r.On)):] {
		terms = append(terms, equate(q.column(from, pair.Local), q.column(to, pair.Remote), r))
	}
	addConstants := func(s *tableRef, where []ontology.Constant) {
		for _, c := range where {
			terms = append(terms, q.cond(s, source.Compare{Field: source.Field{Property: c.Property}, Op: sif.Eq, Value: c.Value}))
		}
	}
	addConstants(from, r.Where)
	addConstants(to, r.Inverse.Where)
	if q.selecting && from.inputs == nil && hop.Where != nil {
		to.back = join{hop: source.Hop{Relation: r.Inverse}, to: from}
	}
	return strings.Join(append(terms, q.remaining(to, hop.Where)...), " AND ")
}

// remaining returns, as one term or none, the parts of a condition that are not implied.
func (q *query) remaining(s *tableRef, c source.Cond) []string {
	if all, isAnd := c.(source.And); isAnd && q.selecting {
		c = source.All(slices.DeleteFunc(slices.Clone(all), s.implies)...)
	}
	if s.implies(c) {
		return nil
	}
	return []string{q.cond(s, c)}
}

// equate is the condition that the columns at the two ends of a relation are equal.
func equate(local, remote operand, r *ontology.Relation) string {
	exact := remote.exact() + " = " + local.exact()
	switch {
	case r.Refers() && slices.Contains(local.looseKeys, remote.column), r.Inverse.Refers() && slices.Contains(remote.looseKeys, local.column):
		return remote.collated().exact() + " = " + local.collated().exact()
	case local.comparisonClass != remote.comparisonClass:
		return remote.ordered() + " = " + local.ordered() // two collations may not even compare
	case remote.indexProbe != "" || remote.exactRange:
		return remote.raw + " = " + local.raw + " AND " + exact
	}
	return exact
}
