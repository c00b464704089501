// Package source is the contract between the engine and a store of records.
//
// An adapter translates and holds no policy. By the time it is called, the
// engine has validated every name and value, confined the query to the caller's
// rows, and turned inheritance, many-to-many relations, cascades, counters and
// receipts into plain reads and writes of rows. What an adapter cannot do it
// leaves out of its [Capabilities], and the engine does it or refuses it.
//
// Package sourcetest checks an adapter against this contract.
package source

import (
	"context"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Source is one store. It is safe for concurrent use.
type Source interface {
	// Capabilities says what the store can do. The engine asks for each batch,
	// so the answer should be cheap once it is known.
	Capabilities(ctx context.Context) (Capabilities, error)
	// Begin starts a unit of work, which ends with Commit or Rollback.
	Begin(ctx context.Context, mode Mode) (Tx, error)
	// Ping reports whether the store answers and is ready for its ontology.
	Ping(ctx context.Context) error
	Close() error
}

// Capabilities are what a source does itself. The zero value is a store that
// can only list rows and write one at a time.
type Capabilities struct {
	// Transactions: writes are atomic and serializable, and can be rolled back.
	// Without it the engine holds a write back until every check has passed,
	// and allows writes to one row in a batch.
	Transactions bool
	// Queries: Find honours Where, Sort, Limit, Offset and Per exactly, and Tx
	// implements [Aggregator] or [Selector]. Without it, Where is a hint: Find may return
	// more rows than match, in any order, and the engine does the rest.
	Queries bool
	// Joins: conditions and fields may follow relations between this source's
	// entities ([Related], [Field.Via], [Field.Rollup]). It needs Queries.
	Joins bool
	// Supports reports whether Find, Create, Update or Delete is possible for a
	// family of entities. Nil means that all are.
	Supports func(root *ontology.Entity, verb sif.Verb) bool
}

// Mode is what a unit of work is for.
type Mode int

// The modes.
const (
	// ReadOnce makes a single call of Find, Aggregate or Select, so it needs no snapshot.
	ReadOnce Mode = iota
	// Read sees one snapshot and cannot write.
	Read
	// Write is serializable. It may lose a race, and then fails with [Contended].
	Write
	// WriteAlone is Write after a lost race. It should wait until the source's
	// other writers are done and hold off new ones, so that it cannot lose again.
	WriteAlone
)

// A Row holds values by the names of their properties.
type Row map[string]sif.Value

// A Tx is a unit of work, used by one goroutine. Each entity that it is given
// is the root of its family, and has the properties that its Stored method lists.
type Tx interface {
	// Find returns a list of values for each row, in the order of q.Fields.
	Find(ctx context.Context, q *Query) ([][]sif.Value, error)
	// Insert adds a row. A property that row lacks takes the store's default.
	// It returns at least the key and the values that the store generated.
	Insert(ctx context.Context, entity *ontology.Entity, row Row) (Row, error)
	// Update sets some properties of the row with that key; never the key itself.
	Update(ctx context.Context, entity *ontology.Entity, key, changes Row) error
	// Delete removes the row with that key.
	Delete(ctx context.Context, entity *ontology.Entity, key Row) error
	// Commit returns once the writes are durable.
	Commit(ctx context.Context) error
	// Rollback discards the writes. After Commit it does nothing.
	Rollback()
}

// A BulkInserter is the [Tx] of a source with transactions that can add many rows at once.
type BulkInserter interface {
	// InsertAll is Insert for each row in turn. It returns each with all its values as they are stored, or
	// nil if they are stored as given. It may return [ErrDeclined] before it has written any. After any other
	// error the engine rolls back, and inserts the rows one at a time to find the one at fault.
	InsertAll(ctx context.Context, entity *ontology.Entity, rows []Row) ([]Row, error)
}

// An Aggregator is the [Tx] of a source that groups rows by itself, for one measure at a time.
type Aggregator interface {
	// Aggregate returns, for each group, the values of a.By and then the
	// aggregate. Without By there is exactly one group.
	Aggregate(ctx context.Context, a *Aggregate) ([][]sif.Value, error)
}
