package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
)

// A Catalog describes the tables and views that a database already has.
type Catalog struct {
	Tables []*Table
	// Zone is the one that the database's sessions are in.
	Zone      Zone
	returning bool
}

// A Table is an existing table or view.
type Table struct {
	Namespace, Name, Comment string
	// Visible says that the name needs no namespace.
	Visible bool
	View    bool
	// Unreadable says why the table cannot be read, if it cannot.
	Unreadable string
	// Triggered says that a trigger runs on each insert.
	Triggered bool
	// Policies says that it has row-level security, and PoliciesApply that the connected user is subject to that.
	Policies, PoliciesApply bool
	Columns                 []*Column
	Key                     []string
	Unique                  [][]string
	Foreign                 []*ForeignKey

	nonTransactional bool
}

// A Column is a column of an existing table.
type Column struct {
	Name, Comment string
	// Native is the type as the database spells it, and Type its counterpart, or empty.
	Native    string
	Type      ontology.Type
	Scale     int
	MaxLength int
	Values    []string
	Nullable  bool
	// Default says that an insert may leave it out. Serial says that it then counts
	// up, and Computed that it can never be written.
	Default, Serial, Computed bool
	// AnyScale says that a decimal keeps the places that it is given, and Zoneless that a time is kept without a zone.
	AnyScale, Zoneless bool
	// Format is how SQLite's rows spell the times or booleans, and Blank says that some have an empty text for no value.
	Format string
	Blank  bool
	// Contradicted says that Type comes from the values, which do not fit the declared one.
	Contradicted bool

	base               string // the type without its length, or what a domain is made of
	charset, collation string
	// qualifiedCollation is the collation as SQL, if it is not the default one.
	qualifiedCollation string
	// sortsByCodePoint and inexactEquality describe the collation. The second says that it
	// treats some different texts as equal.
	sortsByCodePoint, inexactEquality bool
	indexed, lowerIndexed             bool
	// inSessionZone says that it holds instants, which the database shows on the clock of a zone other than UTC.
	inSessionZone bool
	// hasNumbers says that a column without a fixed type holds some.
	hasNumbers bool
	// anyType says that the declared type is the one for every kind of value, as TEXT is in SQLite.
	anyType bool
	// typeNotEnforced says that the column may hold values of any type, as in SQLite, and
	// hasMismatchedValues that the sampled rows do.
	typeNotEnforced, hasMismatchedValues bool
}

// A ForeignKey points from some columns at those of another table.
type ForeignKey struct {
	Columns          []string
	Namespace, Table string
	To               []string
	OnDelete         ontology.OnDelete
	// Partial says that only some partitions of the table have it.
	Partial bool
}

// Catalog describes all that the database holds.
func (s *Source) Catalog(ctx context.Context) (Catalog, error) { return s.catalog(ctx, nil) }

func (s *Source) catalog(ctx context.Context, only layout.Schema) (c Catalog, err error) {
	err = s.withConnection(ctx, func(t *tx) error {
		c, err = s.dialect.catalog(ctx, t, only)
		return err
	})
	return c, err
}

// table finds a mapped table. As in SQL, a name may be in another letter case.
func (c Catalog) table(t *layout.Table) *Table {
	return findByName(c.Tables, func(existing *Table, equal func(a, b string) bool) bool {
		return equal(existing.Name, t.Name) && ((t.Namespace == "" && existing.Visible) || equal(existing.Namespace, t.Namespace))
	})
}

func (t *Table) column(name string) *Column {
	return findByName(t.Columns, func(c *Column, equal func(a, b string) bool) bool { return equal(c.Name, name) })
}

// findByName returns the first item that matches with names compared exactly or, failing
// that, in any letter case.
func findByName[T any](list []*T, match func(*T, func(a, b string) bool) bool) *T {
	for _, equal := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if i := slices.IndexFunc(list, func(item *T) bool { return match(item, equal) }); i >= 0 {
			return list[i]
		}
	}
	return nil
}

// addIndex records an index. An empty column name stands for an expression, and such an
// index is never taken for a key.
func (t *Table) addIndex(columns []string, primary, unique bool) {
	if c := t.column(columns[0]); c != nil {
		c.indexed = true
	}
	switch {
	case slices.Contains(columns, ""):
	case primary:
		t.Key = columns
	case unique:
		t.Unique = append(t.Unique, columns)
	}
}

func onDelete(rule string) ontology.OnDelete {
	switch rule {
	case "CASCADE", "c":
		return ontology.Cascade
	case "SET NULL", "n":
		return ontology.Clear
	}
	return ontology.Restrict
}

// groupRows groups consecutive rows whose first n cells are equal.
func groupRows(rows [][]string, n int) (groups [][][]string) {
	for i, row := range rows {
		if i == 0 || !slices.Equal(row[:n], rows[i-1][:n]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], row)
	}
	return groups
}

func cellsAt(rows [][]string, i int) (cells []string) {
	for _, row := range rows {
		cells = append(cells, row[i])
	}
	return cells
}

// Drift lists where the database differs from the ontology and its mapping.
func (s *Source) Drift(ctx context.Context) ([]layout.Drift, error) {
	catalog, err := s.catalog(ctx, s.schema)
	if err != nil {
		return nil, err
	}
	var drift []layout.Drift
	for i, t := range s.schema {
		report := func(property string, breaking bool, format string, args ...any) {
			drift = append(drift, layout.Drift{Entity: t.Entity, Property: property, Problem: fmt.Sprintf(format, args...), Breaking: breaking})
		}
		existing := catalog.table(t)
		switch {
		case existing != nil:
			e := s.config.Entities[i]
			inserts := !e.ReadOnly && !s.config.ReadOnly && !existing.View && !existing.Triggered
			compareTable(e, t, existing, inserts, report)
			if !e.InferredKey { // which is checked against the rows
				compareKey(t, existing, report)
			}
			reportUnmapped(t, existing, s.config.Mappings[t.Entity].Ignore, inserts, e.Link != nil, report)
		case !t.Internal():
			report("", true, "the table %s does not exist", t.Name)
		case s.config.Mappings[t.Entity].Table != "":
			report("", true, "the table %s does not exist; create it with: %s", t.Name, strings.Join(s.Statements([]layout.Alteration{{New: t}}), "; "))
		}
	}
	inferred, err := s.inferredDrift(ctx, catalog)
	return slices.Concat(drift, inferred, s.zoneDrift(catalog)), err
}

// A driftReporter records one difference between a table and its mapping.
type driftReporter func(property string, breaking bool, format string, args ...any)

// reportUnmapped reports the columns that the mapping neither uses nor ignores. A junction may have any that fill themselves.
func reportUnmapped(t *layout.Table, existing *Table, ignore []string, inserts, junction bool, report driftReporter) {
	known := map[*Column]bool{}
	for _, c := range t.Columns {
		known[existing.column(c.Name)] = true
		if c.Vector != "" {
			known[existing.column(c.Vector)] = true
		}
	}
	for _, name := range ignore {
		known[existing.column(name)] = true
	}
	for _, c := range existing.Columns {
		switch {
		case known[c]:
		case inserts && c.NeedsValue():
			report("", true, "the column %s.%s needs a value and is not mapped, so rows cannot be created", t.Name, c.Name)
		case !junction:
			report("", false, "the column %s.%s is not mapped", t.Name, c.Name)
		}
	}
}

// compareTable reports where the mapped columns differ. inserts says that rows are created,
// and that no trigger completes them.
func compareTable(e *ontology.Entity, t *layout.Table, existing *Table, inserts bool, report driftReporter) {
	for _, c := range t.Columns {
		if c.Vector != "" && vectorColumn(existing, c) == nil {
			report(c.Property, true, "the table %s has no column %s of type vector or halfvec", t.Name, c.Vector)
		}
		found := existing.column(c.Name)
		switch {
		case c.Expression != "":
		case found == nil:
			report(c.Property, true, "the column %s.%s does not exist", t.Name, c.Name)
		case c.Codes != nil:
			if !readableAs(found.Type, ontology.Integer) {
				report(c.Property, true, "the column %s.%s is of type %s, not integer", t.Name, c.Name, found.Native)
			}
		case found.hasMismatchedValues && !readableAs(found.Type, c.Type):
			report(c.Property, true, "the column %s.%s holds values that are not of type %s", t.Name, c.Name, c.Type)
		case !found.anyType && !readableAs(found.Type, c.Type):
			report(c.Property, !found.typeNotEnforced, "the column %s.%s is of type %s, not %s", t.Name, c.Name, found.Native, c.Type)
		case c.Type == ontology.Decimal && found.Type == c.Type && found.Scale != c.Scale && !found.AnyScale && strings.Contains(found.Native, "("):
			report(c.Property, found.Scale < c.Scale, "the column %s.%s has %d decimal places, not %d", t.Name, c.Name, found.Scale, c.Scale)
		case c.Values != nil && found.Values != nil && !slices.Equal(c.Values, slices.Sorted(slices.Values(found.Values))):
			report(c.Property, false, "the column %s.%s takes the values %s", t.Name, c.Name, strings.Join(found.Values, ", "))
		case !c.Required && c.RequiredIn == nil && inserts && found.NeedsValue() && !c.Blank && !isFilledIn(e, c.Property):
			report(c.Property, false, "the column %s.%s needs a value, but the property is not required", t.Name, c.Name)
		}
	}
}

// compareKey reports a key that the table does not keep unique.
func compareKey(t *layout.Table, existing *Table, report driftReporter) {
	isKey := func(columns []string) bool {
		return slices.EqualFunc(slices.Sorted(slices.Values(columns)), slices.Sorted(slices.Values(t.Key())), strings.EqualFold)
	}
	if !existing.View && len(t.Key()) > 0 && !isKey(existing.Key) && !slices.ContainsFunc(existing.Unique, isKey) {
		report("", false, "nothing in the table %s keeps the key (%s) unique", t.Name, strings.Join(t.Key(), ", "))
	}
}

// isFilledIn reports whether a new row gets a value for a property that its intent leaves out.
func isFilledIn(e *ontology.Entity, property string) bool {
	p := e.Property(property)
	return p != nil && (p.Default != nil || p.DefaultFrom != "" || p.Touch || p == e.SoftDelete)
}

// NeedsValue reports whether an insert must give the column a value, unless a trigger does.
func (c *Column) NeedsValue() bool { return !c.Nullable && !c.Default && !c.Serial && !c.Computed }

// readableAs reports whether a column of one type can be read as a property of another.
func readableAs(column, property ontology.Type) bool {
	switch {
	case column == property, property.Textual() && (column.Textual() || column == "" || column == ontology.UUID):
		return true
	case property == ontology.UUID, property == ontology.JSON:
		return column.Textual()
	case property == ontology.Boolean, column == ontology.Boolean:
		return column == ontology.Integer || property == ontology.Integer
	}
	return (column.Numeric() && property.Numeric()) || (column.Temporal() && property.Temporal())
}
