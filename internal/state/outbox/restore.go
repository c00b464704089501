package outbox

import (
	"context"
	"encoding/json"

	"github.com/ontogate/ontogate/internal/state"
)

// CarryOver marks as delivered the messages of a backup that the store which it replaces has delivered. Continues
// says that the replaced store went on from the backup, so that a message which it lacks was delivered and pruned.
//
// A batch is left to run again: the restore may have undone its write, and if not, its idempotency key answers.
func CarryOver(ctx context.Context, tx *state.Tx, replaced state.Querier, domain string, continues bool) error {
	undelivered, err := query(ctx, tx, " WHERE domain = $1 AND state IN ('pending', 'failed')", state.Args(domain))
	if err != nil {
		return err
	}
	for _, m := range undelivered {
		var payload struct{ Batch *struct{} }
		if err := json.Unmarshal(m.Payload, &payload); err != nil {
			return err
		}
		var later string
		found, err := replaced.Get(ctx, "SELECT state FROM ontogate_outbox WHERE id = $1", state.Args(m.ID), &later)
		if err != nil {
			return err
		}
		delivered := later == Delivered || (continues && !found)
		if !delivered || payload.Batch != nil {
			continue
		}
		if _, err := tx.Exec(ctx, "UPDATE ontogate_outbox SET state = 'delivered', due = 0, leased_until = 0, error = '' WHERE id = $1", m.ID); err != nil {
			return err
		}
	}
	return nil
}
