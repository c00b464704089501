package sql

import (
	"context"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A dialect is all that differs between the databases.
type dialect interface {
	traits() *traits

	dial(ctx context.Context) (link, error)
	// begin returns the statements that start a transaction.
	begin(mode source.Mode) []string
	// unlock returns the statement, if any, that ends a write after its commit or rollback.
	unlock() string
	// diagnose says what an error of the driver means.
	diagnose(err error) fault

	// access says how to compare a column's values exactly. Existing is nil in a
	// managed store, and has no type for a mapped expression.
	access(c *layout.Column, existing *Column) access
	// argument returns a value as the driver takes it: nil, a string, an int64 or a float64.
	argument(v sif.Value) any
	// among tests whether an expression is one of several values, each passed through the template.
	among(q *query, expr string, each template, values []sif.Value) string
	// search tests whether text holds or starts with a needle, in any letter case.
	search(q *query, text, needle string, atStart bool) string
	// total is the exact sum or average of integers or decimals, to that many places.
	total(fn sif.Function, of operand, scale int) string
	// day spells a date, or a datetime in the domain's zone, as YYYY-MM-DD.
	day(of operand) string

	// catalog describes existing tables. If only is not nil, others may be left out.
	catalog(ctx context.Context, t *tx, only layout.Schema) (Catalog, error)
	columnType(t *layout.Table, c *layout.Column) string
	alter(alterations []layout.Alteration) []string
}

// traits are the differences that need no code.
type traits struct {
	kind        string
	connections int32
	writers     int64
	remote      bool // each statement is a round trip
	quote       string
	// placeholder is followed by the parameter's number if numbered.
	placeholder string
	numbered    bool
	// lowNulls says that nulls sort before every value unless told otherwise.
	lowNulls bool
	// nullsLast says that NULLS LAST is understood, and indexedNullsLast that an index still serves then.
	nullsLast, indexedNullsLast bool
	noValues                    string // ends an INSERT of nothing but defaults
	sortsBeforeJoining          bool
	// probesEachRow says that the planner answers EXISTS for one outer row at a time, and never starts from the inner table.
	probesEachRow       bool
	mayLackTransactions bool
	atomicDDL           bool
	// ordinal, if there is one, numbers a transaction after all whose writes it sees, and reads nothing.
	ordinal string
	// administer starts a session that changes tables.
	administer []string
	listTables string
}

func (t *traits) name(identifier string) string {
	return t.quote + strings.ReplaceAll(identifier, t.quote, t.quote+t.quote) + t.quote
}

func (t *traits) names(identifiers []string) string {
	quoted := make([]string, len(identifiers))
	for i, identifier := range identifiers {
		quoted[i] = t.name(identifier)
	}
	return strings.Join(quoted, ", ")
}

// A template is SQL with @ wherever an expression goes. The empty one is the expression itself.
type template string

func (t template) of(expr string) string {
	if t == "" {
		return expr
	}
	return strings.ReplaceAll(string(t), "@", expr)
}

// An access says how to get the contract's semantics out of a column without
// giving up its indexes.
type access struct {
	// value turns the column into the property's value, whose equality is exact.
	value template
	// order makes the value compare in the contract's order.
	order template
	// sortsRaw says that the column itself is in that order too.
	sortsRaw bool
	// parameter types a value to be compared.
	parameter template
	// probe, if set, types a value so that the column itself equals it in at
	// least the rows that match, for an index to find.
	probe template
	// span, if set, gives bounds on the column itself: those that read as v lie in [from, to).
	// If it is tight no others do. Both are nil if it cannot tell.
	span  func(v sif.Value) (from, to any)
	tight bool
	// endless, if set, takes the place of value beside the first or last day of the calendar, as which infinities read.
	endless template
	// zeroIsNull says that the column may hold the date 0000-00-00, which reads as null.
	zeroIsNull bool
	// stored turns a value into what the column holds.
	stored template
	// write, if set, takes the place of the dialect's argument for a value to be stored.
	write func(v sif.Value) any
}
