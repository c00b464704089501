// Package layout says where a source keeps each entity and property, in terms
// that hold for every kind of store, and what a store must offer to be provisioned.
package layout

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
)

// A Schema is the tables of one source, in the order of their entities. Its
// JSON is a stored format: see [Manifest].
type Schema []*Table

// A Table holds the rows of a family of entities. In MongoDB it is a collection.
type Table struct {
	Entity      string       `json:"entity"`
	Namespace   string       `json:"namespace,omitempty"`
	Name        string       `json:"name"`
	Columns     []*Column    `json:"columns"`
	Constraints []Constraint `json:"constraints,omitempty"`
}

// A Column holds a property.
type Column struct {
	Property string        `json:"property"`
	Name     string        `json:"name"`
	Type     ontology.Type `json:"type"`
	Scale    int           `json:"scale,omitempty"`
	Values   []string      `json:"values,omitempty"`
	Required bool          `json:"required,omitempty"`
	// RequiredIn lists the entities that need a value, if not the whole family does.
	RequiredIn []string `json:"requiredIn,omitempty"`
	Compute    string   `json:"compute,omitempty"`
	// Target is the family whose keys the column holds.
	Target string `json:"target,omitempty"`
	// Expression and Native come from a mapping.
	Expression string `json:"expression,omitempty"`
	Native     string `json:"native,omitempty"`
	// Adopted is the property's, and Codes, Format, Blank and Vector are the mapping's. No managed store has them.
	Codes   map[string]int64 `json:"-"`
	Adopted bool             `json:"-"`
	Format  string           `json:"-"`
	Blank   bool             `json:"-"`
	Vector  string           `json:"-"`
}

// A Constraint is a key, an index or a foreign key. Its name ends in a digest
// of all that defines it, so two of one name are the same.
type Constraint struct {
	Name    string   `json:"name"`
	Kind    Kind     `json:"kind"`
	Columns []string `json:"columns"`
	// Table and Column are what a Reference points at.
	Table  string `json:"table,omitempty"`
	Column string `json:"column,omitempty"`
	// Declared is how many of an index's columns the ontology lists under `indexes`; the key follows them.
	Declared int `json:"declared,omitempty"`
	// Stale says that a column or key under it is being replaced, so it must be dropped and created again.
	Stale bool `json:"-"`
}

// Kind is what a constraint does.
type Kind string

// The kinds of constraint.
const (
	Key       Kind = "key"
	Unique    Kind = "unique"
	Index     Kind = "index"
	Reference Kind = "reference"
)

// Table returns the table of a family, or nil.
func (s Schema) Table(entity string) *Table {
	return first(s, func(t *Table) bool { return t.Entity == entity })
}

// Equal reports whether two schemas are the same but for order.
func (s Schema) Equal(other Schema) bool {
	return slices.Equal(s.definitions(), other.definitions())
}

// definitions returns a sorted line for each column and constraint.
func (s Schema) definitions() (list []string) {
	for _, t := range s {
		for _, c := range t.Columns {
			text, _ := json.Marshal(c) // cannot fail on strings and numbers
			list = append(list, t.Entity+" "+t.Name+" "+string(text))
		}
		for _, c := range t.Constraints {
			list = append(list, c.Name)
		}
	}
	slices.Sort(list)
	return list
}

// Internal reports whether the table is the engine's own, not the ontology's.
func (t *Table) Internal() bool { return strings.HasPrefix(t.Entity, "_") }

// Column returns the column of a property, or nil.
func (t *Table) Column(property string) *Column {
	return first(t.Columns, func(c *Column) bool { return c.Property == property })
}

// Named returns the column of that name, or nil.
func (t *Table) Named(name string) *Column {
	return first(t.Columns, func(c *Column) bool { return c.Name == name })
}

// Key returns the names of the key's columns.
func (t *Table) Key() []string {
	return first(t.Constraints, func(c Constraint) bool { return c.Kind == Key }).Columns
}

// Has reports whether the table, which may be nil, has the constraint.
func (t *Table) Has(c Constraint) bool {
	return t != nil && !c.Stale && slices.ContainsFunc(t.Constraints, func(own Constraint) bool { return own.Name == c.Name && !own.Stale })
}

// Declared returns the indexes that the ontology asks for.
func (t *Table) Declared() []Constraint {
	return slices.DeleteFunc(slices.Clone(t.Constraints), func(c Constraint) bool { return c.Declared == 0 })
}

// Leads reports whether an index begins with the column.
func (t *Table) Leads(column string) bool {
	return slices.ContainsFunc(t.Constraints, func(c Constraint) bool { return c.Kind != Reference && c.Columns[0] == column })
}

// Properties returns the properties that the named columns hold.
func (t *Table) Properties(columns []string) []string {
	names := make([]string, len(columns))
	for i, name := range columns {
		names[i] = t.Named(name).Property
	}
	return names
}

// Model returns an entity by which the table can be read and written when the
// ontology that it was made for is gone.
func (t *Table) Model() *ontology.Entity {
	e := &ontology.Entity{Name: t.Entity}
	for _, c := range t.Columns {
		e.Properties = append(e.Properties, &ontology.Property{Name: c.Property, Entity: e, Type: c.Type, Scale: c.Scale})
	}
	for _, name := range t.Properties(t.Key()) {
		e.Key = append(e.Key, e.Property(name))
	}
	return e
}

func first[T any](list []T, match func(T) bool) (none T) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return none
}
