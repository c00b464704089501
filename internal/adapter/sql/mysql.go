package sql

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// mysql is the dialect of MySQL and MariaDB.
type mysql struct {
	calculator
	lockTimeout time.Duration
	config      *driver.Config
	managed     bool
	// zone is that of the DATETIME columns.
	zone *time.Location
}

// binaryCollation is the collation that sorts by code point and does not ignore trailing
// spaces. MariaDB and MySQL name it differently, and each reads only its own comment.
const binaryCollation = "/*M! COLLATE utf8mb4_nopad_bin */ /*!80017 COLLATE utf8mb4_0900_bin */"

// A named lock serializes writers: serializable reads take locks here, so racing writers would
// mostly deadlock, and there is no lock that they could share. The subquery
// turns a lock that was not granted into an error.
const (
	mysqlLockName = "CONCAT('ontogate ', LEFT(DATABASE(), 55))"
	mysqlLock     = "SELECT IF(GET_LOCK(" + mysqlLockName + ", 86400), 1, (SELECT 1 UNION SELECT 2))"
)

var mysqlTraits = traits{
	kind: "mysql", remote: true, maxConnections: 16, quote: "`", placeholder: "?",
	nullsSortLow: true, defaultValues: "() VALUES ()", sortsBeforeJoining: true, maxDigits: 65, maxScale: 30, mayLackTransactions: true, listsMembers: true,
	beginAdmin: []string{mysqlLock, "SET autocommit = 0, foreign_key_checks = 0, lock_wait_timeout = DEFAULT, innodb_lock_wait_timeout = DEFAULT; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE"},
	// MySQL turns nested subqueries there into a semijoin that can match a row which it should not.
	outerJoinHint: "/*+ NO_SEMIJOIN() */ ",
	listTables:    "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()",
	listColumns:   "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ? ORDER BY ordinal_position",
	listIndexes:   "SELECT index_name FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = ?",
}

func newMySQL(config source.Config) (*mysql, error) {
	parsed, err := parseMySQLURL(config.URL)
	if err != nil {
		return nil, err
	}
	parsed.ClientFoundRows = true
	parsed.MultiStatements = true
	parsed.ParseTime = false
	parsed.Logger = new(driver.NopLogger)
	d := &mysql{calculator: calculator{mysqlSpelling}, config: parsed, lockTimeout: cmp.Or(config.LockTimeout, defaultLockTimeout), managed: config.Managed, zone: storeZone(config)}
	return d, nil
}

func (*mysql) traits() *traits { return &mysqlTraits }

func (*mysql) unlock() string { return "DO RELEASE_LOCK(" + mysqlLockName + ")" }

func (*mysql) begin(mode source.Mode) []string {
	switch mode {
	case source.ReadOnce:
		return nil
	case source.Read:
		return []string{"START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"}
	}
	return []string{mysqlLock + "; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; START TRANSACTION READ WRITE"}
}

func (*mysql) argument(v sif.Value) any { return driverValue(v, "2006-01-02 15:04:05.999999") }

// inList pads a short list to a power of two, so that few prepared statements serve every
// length. A long list would exceed the limit on parameters, and is written as numbers and
// hexadecimal strings, neither of which can be taken for SQL.
func (d *mysql) inList(q *query, expr string, each template, values []sif.Value) string {
	const short = 512
	var list []string
	if len(values) <= short {
		padded := 1 << bits.Len(uint(len(values)-1))
		for i := range padded {
			list = append(list, each.apply(q.value(values[min(i, len(values)-1)])))
		}
		return expr + " IN (" + strings.Join(list, ", ") + ")"
	}
	for _, v := range values {
		switch arg := d.argument(v).(type) {
		case int64:
			list = append(list, strconv.FormatInt(arg, 10))
		case float64:
			list = append(list, strconv.FormatFloat(arg, 'e', -1, 64))
		default:
			list = append(list, each.apply("_utf8mb4 X'"+hex.EncodeToString([]byte(sif.Format(arg)))+"'"))
		}
	}
	return expr + " IN (" + strings.Join(list, ",") + ")"
}

func (d *mysql) columnType(t *layout.Table, c *layout.Column) string {
	switch c.Type {
	case ontology.Integer:
		return "BIGINT"
	case ontology.Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", ontology.MaxDigits, c.Scale)
	case ontology.Float:
		return "DOUBLE"
	case ontology.Boolean:
		return "BOOLEAN"
	case ontology.Date:
		return "DATE"
	case ontology.DateTime:
		return "DATETIME(3)"
	}
	if width := d.textWidth(t, c); width <= mysqlIndexWidth {
		return fmt.Sprintf("VARCHAR(%d) CHARACTER SET utf8mb4 %s", width, binaryCollation)
	}
	return "LONGTEXT CHARACTER SET utf8mb4 " + binaryCollation
}

// mysqlIndexWidth is the most characters in all of an index's columns together.
const mysqlIndexWidth = 760

// textWidth returns how many characters a column holds, or 0 if it is not text. A declared index
// does not narrow it, but takes a prefix.
func (*mysql) textWidth(t *layout.Table, c *layout.Column) int {
	if c.Type == ontology.UUID {
		return 36
	}
	if !c.Type.Textual() && c.Type != ontology.JSON {
		return 0
	}
	width := math.MaxInt32
	for _, index := range t.Constraints {
		if columns := indexColumns(index); index.Declared == 0 && slices.Contains(columns, c.Name) {
			width = min(width, mysqlIndexWidth/len(columns))
		}
	}
	return width
}

// indexColumns returns the columns to declare for an index. A relation's index leaves out
// the key: InnoDB appends it anyway, and it then does not count towards the index's width.
func indexColumns(c layout.Constraint) []string {
	if c.Kind == layout.Index {
		return c.Columns[:max(c.Declared, 1)]
	}
	return c.Columns
}

func (d *mysql) alter(alterations []layout.Alteration) []string {
	return d.alterWith(alterations, mysqlAdditions{})
}

// rebuilds reports whether an alteration does more to a table than add to it.
func (d *mysql) rebuilds(w ddl, a layout.Alteration, additions mysqlAdditions) bool {
	return slices.ContainsFunc(d.alterClauses(w, a, additions), func(clause string) bool { return !strings.HasPrefix(clause, "ADD ") })
}

// alterWith changes each table in one statement, which is all that MySQL does atomically.
func (d *mysql) alterWith(alterations []layout.Alteration, additions mysqlAdditions) (statements []string) {
	w := ddl{&mysqlTraits, d, ""}
	// A column of a foreign key cannot change, nor its index be replaced, so those
	// from and to a table that loses or changes something are made anew.
	rebuilt := map[string]bool{}
	for _, a := range alterations {
		if a.Old != nil && a.New != nil {
			rebuilt[a.New.Name] = d.rebuilds(w, a, additions)
		}
	}
	references := func(t, other *layout.Table) []layout.Constraint {
		return slices.DeleteFunc(constraintsNotIn(t, nil, layout.Reference), func(c layout.Constraint) bool {
			return other.Has(c) && !rebuilt[t.Name] && !rebuilt[c.Table]
		})
	}
	for _, a := range alterations {
		for _, c := range references(a.Old, a.New) {
			statements = append(statements, w.alterTable(a.Old.Name, "DROP FOREIGN KEY "+w.quoteName(c.Name)))
		}
	}
	for _, a := range alterations {
		if a.New == nil {
			statements = append(statements, "DROP TABLE "+w.quoteName(a.Old.Name))
		}
	}
	statements = append(statements, w.renameTables(alterations)...)
	for _, a := range alterations {
		switch {
		case a.New == nil:
		case a.Old == nil:
			statements = append(statements, w.createTable(a.New.Name, a.New, d.indexClauses(w, "", a)...)+" ENGINE = InnoDB")
		case len(d.alterClauses(w, a, additions)) > 0:
			statements = append(statements, w.alterTable(a.New.Name, strings.Join(d.alterClauses(w, a, additions), ", ")))
		}
	}
	for _, a := range alterations {
		for _, c := range references(a.New, a.Old) {
			statements = append(statements, w.alterTable(a.New.Name, "ADD "+w.constraint(c)))
		}
	}
	return statements
}

func (d *mysql) indexClauses(w ddl, verb string, a layout.Alteration) (clauses []string) {
	for _, c := range constraintsNotIn(a.New, a.Old, layout.Unique, layout.Index) {
		var parts []string
		for _, name := range indexColumns(c) {
			part := w.quoteName(name)
			if prefix := mysqlIndexWidth / (c.Declared + 1); c.Declared > 0 && d.textWidth(a.New, a.New.Named(name)) > prefix {
				part += "(" + strconv.Itoa(prefix) + ")"
			}
			parts = append(parts, part)
		}
		clauses = append(clauses, verb+indexKind(c)+w.quoteName(c.Name)+" ("+strings.Join(parts, ", ")+")")
	}
	return clauses
}

// alterClauses returns the clauses of the one ALTER TABLE that turns a.Old into a.New,
// without its foreign keys.
func (d *mysql) alterClauses(w ddl, a layout.Alteration, additions mysqlAdditions) (clauses []string) {
	a = a.Swapped()
	if len(constraintsNotIn(a.Old, a.New, layout.Key)) > 0 {
		clauses = append(clauses, "DROP PRIMARY KEY")
	}
	for _, c := range constraintsNotIn(a.Old, a.New, layout.Unique, layout.Index) {
		clauses = append(clauses, "DROP INDEX "+w.quoteName(c.Name))
	}
	for _, c := range a.Dropped() {
		clauses = append(clauses, "DROP COLUMN "+w.quoteName(c.Name))
	}
	for _, c := range a.New.Columns {
		if old := a.Old.Named(a.From[c.Name]); old == nil {
			clauses = append(clauses, "ADD COLUMN "+w.column(a.New, c))
		} else if w.column(a.Old, old) != w.column(a.New, c) {
			clauses = append(clauses, "CHANGE COLUMN "+w.quoteName(old.Name)+" "+w.column(a.New, c)+additions.attributes[c])
		}
	}
	for _, c := range constraintsNotIn(a.New, a.Old, layout.Key) {
		clauses = append(clauses, "ADD "+w.constraint(c))
	}
	return slices.Concat(clauses, d.indexClauses(w, "ADD ", a), additions.clauses[a.New])
}
