package sql

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A mysqlTracker names the triggers and cascades that may fire, from the catalog: MySQL counts no rows by table for a transaction.
type mysqlTracker struct {
	tx *tx
	// visited holds the writes whose triggers have been looked up, and followed those whose foreign keys have.
	visited, followed map[tableVerb]bool
	found             []sif.SideEffect
}

func (*mysql) newTracker(t *tx) effectTracker {
	return &mysqlTracker{tx: t, visited: map[tableVerb]bool{}, followed: map[tableVerb]bool{}}
}

const mysqlTriggers = `SELECT trigger_name, action_statement FROM information_schema.triggers
WHERE event_object_schema = coalesce(nullif(?, ''), database()) AND event_object_table = ? AND event_manipulation = ?`

// mysqlReferrers lists the foreign keys that point at a table: name, table, what it does on delete and on update, and columns.
const mysqlReferrers = `SELECT r.constraint_name, if(r.constraint_schema = database(), r.table_name, concat(r.constraint_schema, '.', r.table_name)), r.delete_rule, r.update_rule, group_concat(k.column_name)
FROM information_schema.referential_constraints r JOIN information_schema.key_column_usage k
  ON k.constraint_schema = r.constraint_schema AND k.constraint_name = r.constraint_name AND k.table_name = r.table_name AND k.referenced_table_name IS NOT NULL
WHERE r.constraint_schema = coalesce(nullif(?, ''), database()) AND k.table_schema = coalesce(nullif(?, ''), database()) AND r.referenced_table_name = ?
GROUP BY 1, 2, 3, 4`

var (
	mysqlEvents = map[sif.Verb]string{sif.Create: "INSERT", sif.Update: "UPDATE", sif.Delete: "DELETE"}
	// mysqlWrite finds the statements in a trigger's body that write to a table.
	mysqlWrite = regexp.MustCompile("(?i)\\b(insert|replace|update|delete)\\s+(?:(?:low_priority|quick|ignore|into|from)\\s+)*(?:`([^`]+)`|([\\pL\\pN_$]+))(?:\\s*\\.\\s*(?:`([^`]+)`|([\\pL\\pN_$]+)))?(\\s*=)?")
	mysqlVerbs = map[string]sif.Verb{"insert": sif.Create, "replace": sif.Create, "update": sif.Update, "delete": sif.Delete}
)

func (m *mysqlTracker) track(ctx context.Context, target *table, verb sif.Verb, _ int, columns []string, statement func() error) error {
	write := tableVerb{target.plainName, verb}
	if err := m.findTriggers(ctx, write); err != nil {
		return err
	}
	// Only an indexed column can be the target of a foreign key.
	mayBeReferenced := slices.ContainsFunc(columns, func(name string) bool { return target.columns[name] != nil && target.columns[name].indexed })
	if verb == sif.Delete || mayBeReferenced {
		if err := m.findCascades(ctx, write, true); err != nil {
			return err
		}
	}
	return statement()
}

// splitName takes a [table.plainName] apart. The schema is empty for the session's own.
func splitName(plainName string) (schema, name string) {
	if schema, name, qualified := strings.Cut(plainName, "."); qualified {
		return schema, name
	}
	return "", plainName
}

// findTriggers names the triggers of a write, with the tables that their bodies write to, and follows those.
func (m *mysqlTracker) findTriggers(ctx context.Context, write tableVerb) error {
	if m.visited[write] {
		return nil
	}
	m.visited[write] = true
	schema, name := splitName(write.table)
	triggers, err := m.tx.queryStrings(ctx, mysqlTriggers, schema, name, mysqlEvents[write.verb])
	for _, trigger := range triggers {
		cause := "trigger " + trigger[0]
		writes := tablesWrittenBy(trigger[1])
		if len(writes) == 0 {
			m.found = append(m.found, sif.SideEffect{Cause: cause})
		}
		for _, next := range writes {
			m.found = append(m.found, sif.SideEffect{Cause: cause, Table: next.table, Op: next.verb})
			err = cmp.Or(err, m.findTriggers(ctx, next), m.findCascades(ctx, next, false))
		}
	}
	return err
}

func tablesWrittenBy(body string) (writes []tableVerb) {
	for _, match := range mysqlWrite.FindAllStringSubmatch(body, -1) {
		if match[6] != "" { // ON DUPLICATE KEY UPDATE column = …
			continue
		}
		name := strings.TrimSuffix(match[2]+match[3]+"."+match[4]+match[5], ".")
		writes = append(writes, tableVerb{name, mysqlVerbs[strings.ToLower(match[1])]})
	}
	return writes
}

// findCascades names the foreign keys that act on a write, and follows them; they fire no triggers. If the engine
// makes the write, it leaves out those that will find nothing to do.
func (m *mysqlTracker) findCascades(ctx context.Context, write tableVerb, byEngine bool) error {
	if m.followed[write] || write.verb == sif.Create {
		return nil
	}
	m.followed[write] = true
	schema, name := splitName(write.table)
	keys, err := m.tx.queryStrings(ctx, mysqlReferrers, schema, schema, name)
	for _, key := range keys {
		next := tableVerb{key[1], sif.Update}
		rule := key[3]
		if write.verb == sif.Delete {
			rule = key[2]
		}
		if rule == "RESTRICT" || rule == "NO ACTION" || (byEngine && m.isSettled(write, key[1], key[4])) {
			continue
		}
		if write.verb == sif.Delete && rule == "CASCADE" {
			next.verb = sif.Delete
		}
		m.found = append(m.found, sif.SideEffect{Cause: "foreign key " + key[0], Table: next.table, Op: next.verb})
		err = cmp.Or(err, m.findCascades(ctx, next, false))
	}
	return err
}

// isSettled reports whether a foreign key is a relation of the ontology, and the engine's write leaves it no row to act on.
func (m *mysqlTracker) isSettled(write tableVerb, tableName, columnName string) bool {
	mapped := m.tx.binding.tableNamed(tableName)
	if mapped == nil {
		return false
	}
	i := slices.IndexFunc(m.tx.config.Entities, func(e *ontology.Entity) bool { return e.Name == mapped.Entity })
	return slices.ContainsFunc(m.tx.config.Entities[i].Stored(), func(p *ontology.Property) bool {
		r := p.Relation
		switch {
		case r == nil || !strings.EqualFold(mapped.Column(p.Name).Name, columnName):
			return false
		case write.verb == sif.Update:
			return !r.ByUnique() // a key never changes
		}
		return r.From.SoftDelete == nil || r.OnDelete == ontology.Cascade // only a cascade reaches marked rows
	})
}

// interception finds nothing: a trigger here can change a row or fail, but never skip it.
func (*mysqlTracker) interception(context.Context, *table, sif.Verb) (interception, error) {
	return interception{}, nil
}

func (*mysqlTracker) noteIntercepted(*table, sif.Verb) {}

// keyDefault reads the table's definition, since information_schema garbles the strings in an expression.
func (*mysql) keyDefault(ctx context.Context, t *tx, target *table, c *column) (keyDefault, error) {
	if c.serial {
		return keyDefault{serial: true}, nil
	}
	rows, err := t.queryStrings(ctx, "SHOW CREATE TABLE "+target.name)
	if e, ok := errors.AsType[*source.Error](err); ok && e.Failure == source.Rejected { // the user has rights on columns only
		return keyDefault{}, nil
	} else if err != nil {
		return keyDefault{}, err
	}
	items, _ := mysqlLexer.splitTable(rows[0][1])
	for _, item := range items {
		list := mysqlLexer.tokens(item)
		start := list.find("DEFAULT") + 1
		if list[0].text != c.name || start == 0 {
			continue
		}
		list = list[start:]
		if end := list.find("ON", "COMMENT"); end >= 0 {
			list = list[:end]
		}
		// An expression over other columns has no value outside its row. A zero is there for a trigger to replace.
		readsRow := slices.ContainsFunc(list, func(word token) bool { return word.text[0] == '`' })
		if !readsRow && !list[0].is("'0'") {
			return keyDefault{expression: item[list[0].start:list[len(list)-1].end]}, nil
		}
	}
	return keyDefault{}, nil
}

func (m *mysqlTracker) effects(context.Context, bool) ([]sif.SideEffect, error) { return m.found, nil }
