package journal

import (
	"context"

	"github.com/ontogate/ontogate/internal/state"
)

// This file is what an erasure needs of the log, which nothing else may change.

// Unlogged returns the ids of the proposals that have statements and are not in the log.
func (l Log) Unlogged(ctx context.Context, q state.Querier) (ids []string, _ error) {
	err := q.Query(ctx, `SELECT id FROM ontogate_memory_blocks b WHERE domain = $1 AND part = 0
		AND NOT EXISTS (SELECT 1 FROM ontogate_memory_log l WHERE l.domain = b.domain AND l.id = b.id) ORDER BY id`, state.Args(l.Domain), func(row state.Scanner) error {
		var id string
		err := row.Scan(&id)
		ids = append(ids, id)
		return err
	})
	return ids, err
}

// Reword replaces the reason and the comment of a change.
func (l Log) Reword(ctx context.Context, tx *state.Tx, c Change) error {
	_, err := tx.Exec(ctx, "UPDATE ontogate_memory_log SET reason = $3, comment = $4 WHERE domain = $1 AND id = $2", l.Domain, c.ID, c.Reason, c.Comment)
	return err
}

// MarkRewritten tells every process that what it has derived from the log is void.
func (l Log) MarkRewritten(ctx context.Context, tx *state.Tx) error {
	_, err := tx.Exec(ctx, `INSERT INTO ontogate_memory_heads (domain, seq, flushes, reserved_by, reserved_until, rewrites) VALUES ($1, 0, 0, '', 0, 1)
		ON CONFLICT (domain) DO UPDATE SET rewrites = ontogate_memory_heads.rewrites + 1`, l.Domain)
	return err
}
