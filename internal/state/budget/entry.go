package budget

import (
	"context"
	"math/big"

	"github.com/ontogate/ontogate/internal/state"
)

// An entry is the row of one spender, budget and slot, without its amount.
type entry struct {
	domain, spender, budget string
	slot                    int64
	measured                string
	latest, expires         int64
}

// save stores what change makes of the row's amount, which is zero for a new row. Its times never go back.
func (e entry) save(ctx context.Context, tx *state.Tx, change func(stored *big.Rat) *big.Rat) error {
	text := "0"
	var latest, expires int64
	_, err := tx.Get(ctx, "SELECT amount, latest, expires FROM ontogate_budgets WHERE domain = $1 AND spender = $2 AND budget = $3 AND slot = $4",
		state.Args(e.domain, e.spender, e.budget, e.slot), &text, &latest, &expires)
	if err != nil {
		return err
	}
	stored, err := parseAmount(text)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO ontogate_budgets (domain, spender, budget, slot, measured, amount, latest, expires) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (domain, spender, budget, slot) DO UPDATE SET amount = excluded.amount, latest = excluded.latest, expires = excluded.expires`,
		e.domain, e.spender, e.budget, e.slot, e.measured, change(stored).RatString(), max(latest, e.latest), max(expires, e.expires))
	return err
}

func larger(a, b *big.Rat) *big.Rat {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}

// CarryOver adds to a backup what has been spent in the store that it replaces.
func CarryOver(ctx context.Context, tx *state.Tx, replaced state.Querier) error {
	return replaced.Query(ctx, "SELECT domain, spender, budget, slot, measured, amount, latest, expires FROM ontogate_budgets", nil, func(row state.Scanner) error {
		var e entry
		var text string
		if err := row.Scan(&e.domain, &e.spender, &e.budget, &e.slot, &e.measured, &text, &e.latest, &e.expires); err != nil {
			return err
		}
		later, err := parseAmount(text)
		if err != nil {
			return err
		}
		return e.save(ctx, tx, func(stored *big.Rat) *big.Rat { return larger(stored, later) })
	})
}
