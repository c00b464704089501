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
	// Pool is the most connections to a database, and LockTimeout how long a statement waits
	// for another's lock. Each is zero for the adapter's default.
	Pool        int
	LockTimeout time.Duration
	// Headers go with each request to an HTTP source.
	Headers map[string]string
	// Session holds, by name, the templates of the settings that tell the store who calls.
	// The engine works them out for each transaction, and hands them to a [Configurer].
	Session map[string]string
	// Location is the domain's time zone.
	Location *time.Location
	// StoreLocation is the zone of the times that an unmanaged database keeps without one. If it is nil, they are in UTC.
	StoreLocation *time.Location
	// Entities are the roots of the families that the source holds, with the
	// link entities and the engine's own.
	Entities []*ontology.Entity
	// Mappings holds, by the name of a root, what the domain says about where it is stored.
	Mappings map[string]Mapping
	// Embed returns the embedding of a text. It is nil if the workspace has no endpoint for that.
	Embed func(ctx context.Context, text string) ([]float32, error)
}

// A Mapping binds a family of entities to what already exists in a store. What
// it leaves out is named after the entity or property: in snake_case in a
// database, and as it stands in an HTTP source.
type Mapping struct {
	// Table is the table or collection, as written: `pets`, `public."Pets"`.
	Table string
	// Columns holds the exceptions, by the name of a property.
	Columns map[string]Column
	// Ignore names the columns that are left out on purpose, and so are no drift.
	Ignore []string
	// HTTP holds the requests of an HTTP source, by find, get, create, update or delete.
	HTTP map[string]Request
}

// A Request is how an HTTP source does one thing.
type Request struct {
	Method string
	// Path follows the source's URL. {NAME} stands for the value of that part of the key.
	Path string
	// Rows is the dotted path to the row or rows in the reply; empty for the reply itself.
	Rows string
	// Filters gives the query parameter that filters by a property.
	Filters map[string]string
	// Next is the dotted path to the next page's URL or, if Cursor is set, to the value of that query parameter.
	Next, Cursor string
	// A service that gives no Next has one of three query parameters. Page numbers the pages, from one or, if ZeroBased, from zero.
	// Offset counts the rows before a page, and After is the key of the last of them.
	Page, Offset, After string
	ZeroBased           bool
	// Ignore names the fields and headers of a reply that only look like an error or a sign of more rows.
	Ignore []string
}

// A Column is where a property is stored.
type Column struct {
	Name string
	// Expression is SQL that gives the value of a read-only property, in place of Name.
	Expression string
	// Type is how MongoDB stores the value, where the property's type does not
	// tell: "objectId", "string" or "double". An HTTP source takes "string", to
	// send a number as one. It is empty for the usual way.
	Type string
	// Format is how an existing SQLite table spells the column's times or booleans. If it is empty, the first rows tell.
	Format string
	// Codes holds, for each member of a value set, the integer as which an existing SQL table stores it.
	Codes map[string]int64
	// BlankIsNull says that such a table has an empty text for no value.
	BlankIsNull bool
	// Vector names the pgvector column of an existing table that holds the embedding of the text.
	Vector string
}
