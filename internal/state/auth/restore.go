package auth

import (
	"context"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/state"
)

// CarryOver ends in a backup the credentials that the store which it replaces has ended. A session or an invitation
// stays only if that store still has it. It returns the valid tokens that it does not know, and so may have been revoked.
func CarryOver(ctx context.Context, tx *state.Tx, replaced state.Querier, now time.Time) (revived []Token, _ error) {
	later, err := List(ctx, replaced, "")
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, t := range later {
		known[t.ID] = true
		if t.Revoked.IsZero() {
			continue
		}
		if err := copyRevoked(ctx, tx, replaced, t); err != nil {
			return nil, err
		}
	}
	tokens, err := List(ctx, tx, "")
	if err != nil {
		return nil, err
	}
	revived = slices.DeleteFunc(tokens, func(t Token) bool {
		_, invalid := t.Credential(now)
		return known[t.ID] || invalid != nil
	})
	return revived, endSessionsMissingFrom(ctx, tx, replaced)
}

// copyRevoked also adds a token that is younger than the backup, so that it stays revoked if a newer backup is restored next.
func copyRevoked(ctx context.Context, tx *state.Tx, from state.Querier, t Token) error {
	var hash string
	if _, err := from.Get(ctx, "SELECT hash FROM ontogate_tokens WHERE id = $1", state.Args(t.ID), &hash); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "INSERT INTO ontogate_tokens (hash, "+columns+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (id) DO UPDATE SET revoked = excluded.revoked",
		hash, t.ID, t.Domain, t.User, t.Role, t.Reviewer, t.Admin, state.Millis(t.Created), state.Millis(t.Expires), state.Millis(t.Revoked), t.Claims.Key())
	return err
}

func endSessionsMissingFrom(ctx context.Context, tx *state.Tx, replaced state.Querier) error {
	var ended []string
	err := tx.Query(ctx, "SELECT hash FROM ontogate_sessions", nil, func(row state.Scanner) error {
		var hash string
		if err := row.Scan(&hash); err != nil {
			return err
		}
		found, err := replaced.Get(ctx, "SELECT 1 FROM ontogate_sessions WHERE hash = $1", state.Args(hash), new(int))
		if !found {
			ended = append(ended, hash)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, hash := range ended {
		if _, err := tx.Exec(ctx, "DELETE FROM ontogate_sessions WHERE hash = $1", hash); err != nil {
			return err
		}
	}
	return nil
}
