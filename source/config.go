package source

import (
	"context"
	"time"

	"github.com/ontogate/ontogate/ontology"
)

// An Opener returns the source that a configuration describes. It should not
// wait for the store: one that is down must not keep the others from working.
type Opener func(ctx context.Context, config Config) (Source, error)

// A Config is what a domain says about one of its sources.
type Config struct {
	Domain string
	Name   string
	URL    string
	// Managed says that ontogate creates and migrates the store's tables.
	Managed  bool
	ReadOnly bool
	// Headers go with each request to an HTTP source.
	Headers map[string]string
	// Location is the domain's time zone.
	Location *time.Location
	// Entities are the roots of the families that the source holds, with the
	// link entities and the engine's own.
	Entities []*ontology.Entity
	// Mappings holds, by the name of a root, what the domain says about where it is stored.
	Mappings map[string]Mapping
}

// A Mapping binds a family of entities to what already exists in a store. What
// it leaves out is named after the entity or property, in snake_case.
type Mapping struct {
	// Table is the table or collection, as written: `pets`, `public."Pets"`.
	Table string
	// Columns holds the exceptions, by the name of a property.
	Columns map[string]Column
}

// A Column is where a property is stored.
type Column struct {
	Name string
	// Expression is SQL that gives the value of a read-only property, in place of Name.
	Expression string
}
