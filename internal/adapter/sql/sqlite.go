package sql

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// sqlite is the dialect of SQLite.
type sqlite struct {
	lockTimeout time.Duration
	path        string
	managed     bool
	// zone is the domain's, and storeZone that of the times which are stored without one.
	zone, storeZone *time.Location
	// timeLayout is how times are compared. It is of one length, so that they sort as text.
	timeLayout string
}

const (
	// sqliteTime is how a managed table stores times.
	sqliteTime = "2006-01-02T15:04:05.000Z"
	// preciseTime loses nothing of those in an existing table.
	preciseTime = "2006-01-02T15:04:05.000000000Z"
)

var sqliteTraits = traits{
	kind: "sqlite", maxConnections: 128, quote: `"`, placeholder: "?",
	nullsSortLow: true, nullsLast: true, indexedNullsLast: true, defaultValues: "DEFAULT VALUES", atomicDDL: true, probesEachRow: true, filterClause: true,
	// A table that is rebuilt must not take the references to it along.
	beginAdmin:  []string{"PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON; BEGIN IMMEDIATE"},
	listTables:  "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')",
	listColumns: "SELECT name FROM pragma_table_xinfo(?)",
	listIndexes: "SELECT name FROM pragma_index_list(?)",
}

func newSQLite(config source.Config) (*sqlite, error) {
	_, path, _ := strings.Cut(config.URL, ":")
	path = strings.TrimPrefix(path, "//")
	if path == "" || path == ":memory:" {
		return nil, errors.New("the URL names no file: write sqlite:PATH")
	}
	d := &sqlite{path: path, lockTimeout: cmp.Or(config.LockTimeout, sqliteLockTimeout), managed: config.Managed, zone: layout.Location(config), storeZone: storeZone(config), timeLayout: sqliteTime}
	if !d.managed {
		d.timeLayout = preciseTime
	}
	return d, nil
}

func (*sqlite) traits() *traits { return &sqliteTraits }

func (*sqlite) unlock() string { return "" }

func (*sqlite) begin(mode source.Mode) []string {
	switch mode {
	case source.ReadOnce:
		return nil
	case source.Read:
		return []string{"BEGIN"}
	}
	return []string{"BEGIN IMMEDIATE"}
}

// decimalCollation compares decimals that are kept as text. No table is declared with
// it, so other programs can still open the file.
const decimalCollation = " COLLATE ontogate_decimal"

func (d *sqlite) argument(v sif.Value) any { return driverValue(v, d.timeLayout) }

func (d *sqlite) inList(q *query, expr string, _ template, values []sif.Value) string {
	args := make([]any, len(values))
	for i, v := range values {
		args[i] = d.argument(v)
	}
	list, err := json.Marshal(args)
	if err != nil {
		q.fail(err)
	}
	return expr + " IN (SELECT +value FROM json_each(" + q.bind(string(list)) + "))"
}

func (*sqlite) search(q *query, text, needle string, atStart bool) string {
	if atStart {
		return "ontogate_starts(" + text + ", " + q.bind(source.Fold(needle)) + ")"
	}
	return "ontogate_contains(" + text + ", " + q.bind(source.Fold(needle)) + ")"
}

func (*sqlite) sumOrAverage(fn sif.Function, of operand, scale int, clause string) string {
	if fn == sif.Sum {
		return "ontogate_sum(" + of.exact() + ")" + clause
	}
	return "ontogate_avg(" + of.exact() + ", " + strconv.Itoa(scale) + ")" + clause
}

func (*sqlite) columnType(_ *layout.Table, c *layout.Column) string {
	switch c.Type {
	case ontology.Integer, ontology.Boolean:
		return "INTEGER"
	case ontology.Float:
		return "REAL"
	}
	return "TEXT"
}

func (d *sqlite) alter(alterations []layout.Alteration) []string {
	w := ddl{&sqliteTraits, d, deferrable}
	create := func(name string, t *layout.Table) string {
		var references []string
		for _, c := range constraintsNotIn(t, nil, layout.Reference) {
			references = append(references, w.constraint(c))
		}
		return w.createTable(name, t, references...)
	}
	// Every old name is given up before a new one is taken.
	var first, last []string
	for _, a := range alterations {
		switch {
		case a.New == nil:
			first = append(first, "DROP TABLE "+w.quoteName(a.Old.Name))
		case a.Old == nil:
			last = slices.Concat(last, []string{create(a.New.Name, a.New)}, w.createIndexes(a.New, nil))
		default:
			for _, c := range constraintsNotIn(a.Old, a.New, layout.Unique, layout.Index) {
				first = append(first, "DROP INDEX IF EXISTS "+w.quoteName(c.Name))
			}
			last = slices.Concat(last, w.addColumns(a), w.createIndexes(a.New, a.Old))
		}
	}
	return append(first, last...)
}

// onlyAdds reports whether SQLite can make an alteration without copying the table.
func onlyAdds(a layout.Alteration) bool {
	for _, c := range a.New.Columns {
		from := a.From[c.Name]
		addedRequired := from == "" && c.Required
		changed := from != "" && (from != c.Name || a.Old.Named(from).Required != c.Required)
		if addedRequired || changed {
			return false
		}
	}
	return len(a.Dropped()) == 0 &&
		len(constraintsNotIn(a.Old, a.New, layout.Key, layout.Reference)) == 0 &&
		len(constraintsNotIn(a.New, a.Old, layout.Key, layout.Reference)) == 0
}

// normalizeScript returns statements that rewrite the decimals and datetimes that a fixture
// has inserted. Managed tables compare them as text, which needs one format.
func (*sqlite) normalizeScript(schema layout.Schema) string {
	var script strings.Builder
	for _, t := range schema {
		for _, c := range t.Columns {
			name := sqliteTraits.quoteName(c.Name)
			var normal string
			switch c.Type {
			case ontology.Decimal:
				normal = "ontogate_round(" + name + ", " + strconv.Itoa(c.Scale) + ")"
			case ontology.DateTime:
				normal = "ontogate_time(" + name + ", '" + anyNumber + "')"
			default:
				continue
			}
			fmt.Fprintf(&script, "UPDATE %s SET %[2]s = %[3]s WHERE %[2]s <> %[3]s;", sqliteTraits.quoteName(t.Name), name, normal)
		}
	}
	return script.String()
}
