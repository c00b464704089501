package sql

import (
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
)

// ddl writes the definitions that the dialects share.
type ddl struct {
	*traits
	dialect dialect
	// deferred ends a foreign key. The engine orders a batch by what it means, not by what points where.
	deferred string
}

const deferrable = " DEFERRABLE INITIALLY DEFERRED"

func (d ddl) column(t *layout.Table, c *layout.Column) string {
	text := d.name(c.Name) + " " + d.dialect.columnType(t, c)
	if c.Required {
		return text + " NOT NULL"
	}
	return text
}

// createTable defines a table with its key and the further clauses.
func (d ddl) createTable(name string, t *layout.Table, clauses ...string) string {
	var lines []string
	for _, c := range t.Columns {
		lines = append(lines, d.column(t, c))
	}
	for _, c := range constraints(t, nil, layout.Key) {
		lines = append(lines, d.constraint(c))
	}
	return "CREATE TABLE " + d.name(name) + " (\n  " + strings.Join(append(lines, clauses...), ",\n  ") + "\n)"
}

// constraint defines a key or a foreign key.
func (d ddl) constraint(c layout.Constraint) string {
	if c.Kind == layout.Key {
		return "CONSTRAINT " + d.name(c.Name) + " PRIMARY KEY (" + d.names(c.Columns) + ")"
	}
	return "CONSTRAINT " + d.name(c.Name) + " FOREIGN KEY (" + d.names(c.Columns) + ") REFERENCES " + d.name(c.Table) + " (" + d.name(c.Column) + ")" + d.deferred
}

// createIndexes defines the indexes that t has and old, which may be nil, lacks.
func (d ddl) createIndexes(t, old *layout.Table) (statements []string) {
	for _, c := range constraints(t, old, layout.Unique, layout.Index) {
		statements = append(statements, "CREATE "+indexKind(c)+d.name(c.Name)+" ON "+d.name(t.Name)+" ("+d.names(c.Columns)+")")
	}
	return statements
}

func indexKind(c layout.Constraint) string {
	if c.Kind == layout.Unique {
		return "UNIQUE INDEX "
	}
	return "INDEX "
}

func (d ddl) alterTable(name, clause string) string {
	return "ALTER TABLE " + d.name(name) + " " + clause
}

// renameTables goes by way of spare names, so that two tables can trade theirs.
func (d ddl) renameTables(alterations []layout.Alteration) []string {
	var away, back []string
	for i, a := range alterations {
		if a.Old != nil && a.New != nil && a.Old.Name != a.New.Name {
			away = append(away, d.alterTable(a.Old.Name, "RENAME TO "+d.name(spare(i))))
			back = append(back, d.alterTable(spare(i), "RENAME TO "+d.name(a.New.Name)))
		}
	}
	return append(away, back...)
}

// reshapeColumns drops, renames and adds the columns of a table that has its new name.
func (d ddl) reshapeColumns(a layout.Alteration) []string {
	var first, last []string
	for _, c := range a.Dropped() {
		first = append(first, d.alterTable(a.New.Name, "DROP COLUMN "+d.name(c.Name)))
	}
	for i, c := range a.New.Columns {
		switch from := a.From[c.Name]; from {
		case c.Name:
		case "":
			last = append(last, d.alterTable(a.New.Name, "ADD COLUMN "+d.column(a.New, c)))
		default:
			first = append(first, d.alterTable(a.New.Name, "RENAME COLUMN "+d.name(from)+" TO "+d.name(spare(i))))
			last = append(last, d.alterTable(a.New.Name, "RENAME COLUMN "+d.name(spare(i))+" TO "+d.name(c.Name)))
		}
	}
	return append(first, last...)
}

func spare(i int) string { return "_ontogate_spare_" + strconv.Itoa(i) }

// constraints returns those of some kinds that t has and other lacks. Either may be nil.
func constraints(t, other *layout.Table, kinds ...layout.Kind) (list []layout.Constraint) {
	if t == nil {
		return nil
	}
	for _, kind := range kinds {
		for _, c := range t.Constraints {
			if c.Kind == kind && !other.Has(c) {
				list = append(list, c)
			}
		}
	}
	return list
}
