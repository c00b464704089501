package sql

import (
	"context"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A dialect is all that differs between the databases.
type dialect interface {
	traits() *traits

	dial(ctx context.Context) (driverConn, error)
	// begin returns the statements that start a transaction.
	begin(mode source.Mode) []string
	// unlock returns the statement, if any, that ends a write after its commit or rollback.
	unlock() string
	// newTracker returns what finds out the side effects of a transaction's writes.
	newTracker(t *tx) effectTracker
	// keyDefault says how a key column is filled when an INSERT leaves it out.
	keyDefault(ctx context.Context, t *tx, target *table, c *column) (keyDefault, error)
	// classify says what an error of the driver means.
	classify(err error) errorClass

	// columnAccess says how to compare a column's values exactly. Existing is nil in a
	// managed store, and has no type for a mapped expression.
	columnAccess(c *layout.Column, existing *Column) columnAccess
	// asKey returns the template that makes a foreign key compare as the key does that it refers to, which is of another type or collation.
	asKey(key *Column) template
	// argument returns a value as the driver takes it: nil, a string, an int64 or a float64.
	argument(v sif.Value) any
	// inList tests whether an expression is one of several values, each passed through the template.
	inList(q *query, expr string, each template, values []sif.Value) string
	// search tests whether text holds or starts with a needle, in any letter case.
	search(q *query, text, needle string, atStart bool) string
	// sumOrAverage is the exact sum or average of integers or decimals, to that many places. The
	// clause, which may be empty, follows each aggregate function: a FILTER or an OVER.
	sumOrAverage(fn sif.Function, of operand, scale int, clause string) string
	// call spells a function of package formula, or declines the query.
	call(q *query, c source.Call, args []operand, result *ontology.Property) string
	// instant returns a datetime as a managed column holds it, and asText casts a UUID or a code.
	instant(q *query, o operand) string
	asText(expr string) string

	// catalog describes existing tables. If only is not nil, others may be left out.
	catalog(ctx context.Context, t *tx, only layout.Schema) (Catalog, error)
	columnType(t *layout.Table, c *layout.Column) string
	// alter returns the statements for alterations. Where DDL is atomic, they must rename nothing, and
	// on SQLite only add: carry does the rest.
	alter(alterations []layout.Alteration) []string
	// carry fills in a carrier's [layout.Carryover].
	carry(ctx context.Context, c *carrier) error
}

// traits are the differences between dialects that are plain data.
type traits struct {
	kind              string
	maxConnections    int32
	concurrentWriters bool
	remote            bool // each statement is a round trip
	quote             string
	// placeholder is followed by the parameter's number if numbered.
	placeholder string
	numbered    bool
	// nullsSortLow says that nulls sort before every value unless told otherwise.
	nullsSortLow bool
	// nullsLast says that NULLS LAST is understood, and indexedNullsLast that an index still serves then.
	nullsLast, indexedNullsLast bool
	defaultValues               string // ends an INSERT of nothing but defaults
	sortsBeforeJoining          bool
	// lateral says that a subquery can be run for each element of an array, and nonFinite that numbers may be NaN or infinite.
	lateral, nonFinite bool
	// antiJoins says that NOT EXISTS is planned as a join, and NOT IN is not. filterClause says that aggregates take FILTER.
	antiJoins, filterClause bool
	// listsMembers leaves it to the engine to list a column of an earlier find. MariaDB 10.11 gives wrong
	// rows for IN over some chains of subqueries, whichever of its optimizations are switched off.
	listsMembers bool
	// maxDigits and maxScale, unless they are zero, bound the decimals that it calculates with exactly.
	maxDigits, maxScale int
	// semiJoins says that a chain of tables which only filters is planned better as EXISTS than as inner joins,
	// where the planner underrates what it costs to follow one index after another.
	semiJoins bool
	// probesEachRow says that the planner answers EXISTS for one outer row at a time, and never starts from the inner table.
	probesEachRow       bool
	mayLackTransactions bool
	atomicDDL           bool
	// commitOrder, if the database has one, is an expression that numbers a transaction after
	// all those whose writes it sees, without reading a table.
	commitOrder string
	// beginPurge, unless it is nil, starts a transaction that cannot make another one lose a race.
	beginPurge []string
	// beginAdmin starts a session that may change tables.
	beginAdmin []string
	listTables string
	// outerJoinHint goes into an EXISTS in the condition of an outer join.
	outerJoinHint string
	// listColumns and listIndexes take the name of a table.
	listColumns, listIndexes string
}

// quoteName quotes an identifier, doubling any quote in it.
func (t *traits) quoteName(identifier string) string {
	return t.quote + strings.ReplaceAll(identifier, t.quote, t.quote+t.quote) + t.quote
}

func (t *traits) quoteNames(identifiers []string) string {
	quoted := make([]string, len(identifiers))
	for i, identifier := range identifiers {
		quoted[i] = t.quoteName(identifier)
	}
	return strings.Join(quoted, ", ")
}

// A template is SQL with @ wherever an expression goes. The empty one is the expression itself.
type template string

// apply returns the template with expr in place of each @.
func (t template) apply(expr string) string {
	if t == "" {
		return expr
	}
	return strings.ReplaceAll(string(t), "@", expr)
}

// A columnAccess holds the SQL that makes a column compare, sort and store values as package
// source requires, while its indexes stay usable. The zero value uses the column as it is.
type columnAccess struct {
	// value turns the column into the property's value, whose equality is exact.
	value template
	// order makes the value compare in the contract's order.
	order template
	// sortsRaw says that the column itself is in that order too.
	sortsRaw bool
	// parameter types a value to be compared.
	parameter template
	// indexProbe, if set, converts a value for an extra equality test on the raw column, which
	// an index can serve. That test holds for every matching row, and perhaps for others.
	indexProbe template
	// rawRange, if set, returns bounds on the raw column: every stored value that reads as v
	// lies in [from, to). With exactRange no other does. Both bounds are nil if it cannot tell.
	rawRange   func(v sif.Value) (from, to any)
	exactRange bool
	// ownParameter, if set, types a value so that the raw column compares with it as in the database's own queries:
	// by its collation, or in the order of its type if typeOrder is set. noMinMax says that MIN and MAX do not take that type.
	ownParameter        template
	typeOrder, noMinMax bool
	// noLists says that IN misreads parameters of its type, as MySQL does those of a TIME.
	noLists bool
	// lowerIndexed says that an index on lower(column) serves a search for a prefix.
	lowerIndexed bool
	// codes is set for a value set that is stored as integers. The rest is then the access to those.
	codes codes
	// zone is set for a column of times without a zone, which are on that zone's clock.
	zone *time.Location
	// clampedValue, if set, is value with PostgreSQL's infinities read as the first and last
	// moment of the calendar. No index serves it, so it is used only to compare with those two
	// days.
	clampedValue template
	// zeroIsNull says that the column may hold the date 0000-00-00, which reads as null.
	zeroIsNull bool
	// blankIsNull says the same of an empty text, and storesFloats that a decimal is kept only as precisely as a float.
	blankIsNull, storesFloats bool
	// stored turns a value into what the column holds.
	stored template
	// write, if set, takes the place of the dialect's argument for a value to be stored.
	write func(v sif.Value) any
}
