package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
)

const (
	// sampledRows is how many rows of a table are read to learn about its values.
	sampledRows = " LIMIT 10000"
	// sampledMixedRows takes its place for a table that holds rows of several kinds, of which some may be rare.
	sampledMixedRows = " LIMIT 100000"
)

func (s *Source) qualifiedName(t *Table) string {
	quote := s.dialect.traits().quoteName
	if t.Namespace == "" {
		return quote(t.Name)
	}
	return quote(t.Namespace) + "." + quote(t.Name)
}

func (s *Source) ask(ctx context.Context, text string) (rows [][]string, err error) {
	err = s.withConnection(ctx, func(t *tx) error {
		rows, err = t.queryStrings(ctx, text)
		return err
	})
	return rows, err
}

// Sample calls each with the values that some columns have in a table's first rows, except for nulls.
func (s *Source) Sample(ctx context.Context, table *Table, columns []*Column, each func(c *Column, value string)) error {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	text := "SELECT " + s.dialect.traits().quoteNames(names) + " FROM " + s.qualifiedName(table) + sampledRows
	return s.withConnection(ctx, func(t *tx) error {
		_, err := t.query(ctx, nil, text, nil, func(cells [][]byte) error {
			for i, cell := range cells {
				if cell != nil {
					each(columns[i], string(cell))
				}
			}
			return nil
		})
		return err
	})
}

// Kinds returns up to most of the values that a column has in a table's first rows, as sorted text.
func (s *Source) Kinds(ctx context.Context, table *Table, c *Column, most int) ([]string, error) {
	rows, err := s.ask(ctx, fmt.Sprintf("SELECT DISTINCT v FROM (SELECT %s AS v FROM %s%s) sample WHERE v IS NOT NULL LIMIT %d",
		s.dialect.traits().quoteName(c.Name), s.qualifiedName(table), sampledMixedRows, most))
	return slices.Sorted(slices.Values(cellsAt(rows, 0))), err
}

// Identifies reports whether a table has rows, and some columns tell them all apart without a null.
func (s *Source) Identifies(ctx context.Context, table *Table, columns []*Column) (bool, error) {
	rows, err := s.ask(ctx, "SELECT 1 FROM "+s.qualifiedName(table)+" LIMIT 1")
	if len(rows) == 0 {
		return false, err
	}
	for _, limit := range []string{sampledRows, ""} { // most guesses fail on the first rows, cheaply
		if example, err := s.badKey(ctx, table, columns, limit); example != nil || err != nil {
			return false, err
		}
	}
	return true, nil
}

// badKey returns values of some columns that several rows have or that include a null, or nil if there are none.
func (s *Source) badKey(ctx context.Context, table *Table, columns []*Column, limit string) ([]string, error) {
	var names []string
	for _, c := range columns {
		names = append(names, s.dialect.traits().quoteName(c.Name))
	}
	rows, err := s.ask(ctx, fmt.Sprintf("SELECT %[1]s FROM (SELECT %[1]s FROM %[2]s%[3]s) sample GROUP BY %[1]s HAVING COUNT(*) > 1 OR %[4]s IS NULL LIMIT 1",
		strings.Join(names, ", "), s.qualifiedName(table), limit, strings.Join(names, " IS NULL OR ")))
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}

// ReadableAs reports whether a property of that type can be mapped to the column.
func (c *Column) ReadableAs(t ontology.Type) bool { return readableAs(c.Type, t) }

// TableNames lists the tables and views as a mapping would name them, without reading their rows.
func (s *Source) TableNames(ctx context.Context) ([]string, error) {
	text := map[string]string{
		"sqlite": `SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`,
		"mysql":  `SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type <> 'SEQUENCE'`,
		"postgres": `SELECT CASE WHEN visible THEN name::text ELSE namespace || '.' || name END FROM (` +
			strings.ReplaceAll(postgresTables, "$1", "NULL") + `) listed (id, namespace, name, comment, visible)`,
	}[s.Kind()]
	rows, err := s.ask(ctx, text)
	return cellsAt(rows, 0), err
}

// Find returns the table that a mapping names, or nil.
func (c Catalog) Find(t *layout.Table) *Table { return c.table(t) }
