package source

import (
	"context"

	"github.com/ontogate/ontogate/ontology"
)

// A Purger is a [Source] that can remove many of the engine's own rows at once.
type Purger interface {
	// Purge deletes the rows that match, in a transaction of its own. Nothing depends on their being gone,
	// so that need be neither serializable nor durable.
	Purge(ctx context.Context, entity *ontology.Entity, where Cond) error
}
