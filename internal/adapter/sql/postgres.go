package sql

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// postgres is the dialect of PostgreSQL.
type postgres struct {
	// quiet holds the names of the tables where a write could set nothing off when that was last asked.
	quiet sync.Map
	calculator
	lockTimeout time.Duration // zero if the domain sets none
	config      *pgconn.Config
	managed     bool
	// searchPath is the one that the URL asks for, or empty.
	searchPath string
	// zone is that of the timestamps without one.
	zone *time.Location
	// pooled says that the connections go through a pooler such as PgBouncer. It may hand a
	// session to another program between transactions, so no state may be left in one.
	pooled atomic.Bool
}

// writeLock is the advisory lock that writers share: "ontogate" in ASCII.
const writeLock = "8029483127513117797"

var postgresTraits = traits{
	kind: "postgres", remote: true, maxConnections: 16, concurrentWriters: true, quote: `"`, placeholder: "$", numbered: true,
	lateral: true, antiJoins: true, semiJoins: true, filterClause: true, nonFinite: true, nullsLast: true, defaultValues: "DEFAULT VALUES", atomicDDL: true, commitOrder: "txid_current()",
	beginAdmin: []string{"BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(" + writeLock + "); SET CONSTRAINTS ALL IMMEDIATE"},
	// Two that delete the same rows in another order would deadlock, so they take turns.
	beginPurge:  []string{"BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; SET LOCAL synchronous_commit = off; SELECT pg_advisory_xact_lock(" + writeLock + " + 1)"},
	listTables:  "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())",
	listColumns: "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(quote_ident($1)) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
	listIndexes: "SELECT relname FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = to_regclass(quote_ident($1))",
}

func newPostgres(config source.Config) (*postgres, error) {
	d := &postgres{calculator: calculator{postgresSpelling}, managed: config.Managed, lockTimeout: config.LockTimeout, zone: storeZone(config)}
	if err := d.parseURL(config.URL); err != nil {
		return nil, err
	}
	return d, nil
}

func (*postgres) traits() *traits { return &postgresTraits }

const serializable = "BEGIN ISOLATION LEVEL SERIALIZABLE READ WRITE"

// begin takes the lock in a transaction of its own: a snapshot from before the
// wait would already be out of date. Behind a pooler no lock may outlast a
// transaction, so there a writer that had to wait may lose once more.
func (d *postgres) begin(mode source.Mode) []string {
	lock := "lock(" + writeLock + ")"
	switch mode {
	case source.ReadOnce:
		return nil
	case source.Read:
		return []string{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
	case source.Write:
		lock = "lock_shared(" + writeLock + ")"
	}
	if d.pooled.Load() {
		return []string{serializable + "; SELECT pg_advisory_xact_" + lock}
	}
	return []string{"BEGIN; SELECT pg_advisory_" + lock + "; COMMIT; " + serializable}
}

func (d *postgres) unlock() string {
	if d.pooled.Load() {
		return ""
	}
	return postgresUnlock
}

const postgresUnlock = "SELECT pg_advisory_unlock_all()"

var postgresTypes = map[ontology.Type]string{
	ontology.String: "text", ontology.Text: "text", ontology.Integer: "bigint", ontology.Decimal: "numeric", ontology.Float: "float8",
	ontology.Boolean: "boolean", ontology.Date: "date", ontology.DateTime: "timestamptz", ontology.UUID: "uuid", ontology.JSON: "text",
}

func (*postgres) argument(v sif.Value) any { return driverValue(v, "2006-01-02 15:04:05.999999Z") }

func (*postgres) inList(q *query, expr string, each template, values []sif.Value) string {
	array := q.postgresArray(values)
	if each == "@" { // of the column's own type
		return expr + " = ANY(" + array + ")"
	}
	const short = 200 // a longer list is joined, so that it is never searched once for each row
	array = each.apply(array) + "[]"
	if len(values) <= short {
		return expr + " = ANY(" + array + ")"
	}
	return expr + " IN (SELECT unnest((SELECT " + array + ")))"
}

// postgresArray binds some values as one array literal.
func (q *query) postgresArray(values []sif.Value) string {
	var list strings.Builder
	list.WriteByte('{')
	for i, v := range values {
		if i > 0 {
			list.WriteByte(',')
		}
		writeElement(&list, sif.Format(q.d.argument(v)))
	}
	return q.bind(list.String() + "}")
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// writeElement writes one quoted element of an array literal.
func writeElement(b *strings.Builder, text string) {
	b.WriteByte('"')
	_, _ = elementEscapes.WriteString(b, text) // a Builder cannot fail
	b.WriteByte('"')
}

// arrayOfJSON formats a JSON list as an array literal. The database refuses what any other
// JSON value gives.
func arrayOfJSON(v sif.Value) any {
	var b strings.Builder
	var write func(raw json.RawMessage)
	write = func(raw json.RawMessage) {
		var items []json.RawMessage
		isList := json.Unmarshal(raw, &items) == nil
		text := string(raw)
		switch {
		case text == "null":
			b.WriteString("NULL")
		case isList:
			b.WriteByte('{')
			for i, item := range items {
				if i > 0 {
					b.WriteByte(',')
				}
				write(item)
			}
			b.WriteByte('}')
		default:
			_ = json.Unmarshal(raw, &text) // anything but a string stays as it is written
			writeElement(&b, text)
		}
	}
	write(json.RawMessage(sif.Format(v)))
	return b.String()
}

func (*postgres) columnType(_ *layout.Table, c *layout.Column) string {
	switch c.Type {
	case ontology.String, ontology.Text:
		return `text COLLATE "C"`
	case ontology.Decimal:
		return fmt.Sprintf("numeric(%d, %d)", ontology.MaxDigits, c.Scale)
	case ontology.Float:
		return "double precision"
	case ontology.DateTime:
		return "timestamptz(3)"
	case ontology.JSON:
		return "json" // jsonb would reorder the keys
	}
	return postgresTypes[c.Type]
}

func (d *postgres) alter(alterations []layout.Alteration) (statements []string) {
	w := ddl{&postgresTraits, d, deferrable}
	add := func(more ...string) { statements = append(statements, more...) }
	for _, kind := range []layout.Kind{layout.Reference, layout.Key} {
		for _, a := range alterations {
			for _, c := range constraintsNotIn(a.Old, a.New, kind) {
				add(w.alterTable(a.Old.Name, "DROP CONSTRAINT IF EXISTS "+w.quoteName(c.Name)))
			}
		}
	}
	for _, a := range alterations {
		if a.New == nil {
			add("DROP TABLE " + w.quoteName(a.Old.Name))
			continue
		}
		for _, c := range constraintsNotIn(a.Old, a.New, layout.Unique, layout.Index) {
			add("DROP INDEX IF EXISTS " + w.quoteName(c.Name))
		}
	}
	for _, a := range alterations {
		switch {
		case a.New == nil:
			continue
		case a.Old == nil:
			add(w.createTable(a.New.Name, a.New))
		default:
			add(d.alterColumns(w, a)...)
			for _, c := range constraintsNotIn(a.New, a.Old, layout.Key) {
				add(w.alterTable(a.New.Name, "ADD "+w.constraint(c)))
			}
		}
		add(w.createIndexes(a.New, a.Old)...)
	}
	for _, a := range alterations {
		for _, c := range constraintsNotIn(a.New, a.Old, layout.Reference) {
			add(w.alterTable(a.New.Name, "ADD "+w.constraint(c)))
		}
	}
	return statements
}

// alterColumns changes columns in place, so that they keep their position, comments and grants.
func (d *postgres) alterColumns(w ddl, a layout.Alteration) (statements []string) {
	var clauses []string
	for _, c := range a.New.Columns {
		column := "ALTER COLUMN " + w.quoteName(c.Name)
		if staged, ok := a.Staged[c.Name]; ok {
			clauses = append(clauses, column+" TYPE "+d.columnType(a.New, c)+" USING "+w.quoteName(staged.Column))
		}
		switch old := a.Old.Named(a.From[c.Name]); {
		case old == nil || old.Required == c.Required:
		case c.Required:
			clauses = append(clauses, column+" SET NOT NULL")
		default:
			clauses = append(clauses, column+" DROP NOT NULL")
		}
	}
	if clauses != nil { // in one statement, which rewrites the table once
		statements = append(statements, w.alterTable(a.New.Name, strings.Join(clauses, ", ")))
	}
	for _, c := range a.Dropped() {
		statements = append(statements, w.alterTable(a.New.Name, "DROP COLUMN "+w.quoteName(c.Name)))
	}
	return append(statements, w.addColumns(a)...)
}
