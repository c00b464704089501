// Package budget counts what each user writes without review, over a rolling window.
//
// An amount is reserved before its write commits, and stays spent unless it is released. So a crash
// or a lost answer can only make a budget smaller.
package budget

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/state"
)

// slots is how many parts a window is stored in, which bounds the rows that a write reads.
// An amount counts until the last one of its slot has left the window.
const slots = 1000

// A Budget is one rule's count of what each user has spent.
type Budget struct {
	ID string
	// Measured names what it counts, and then by its former names. It also takes what has been counted
	// of that under an id which the domain no longer has, so that editing a rule does not reset it.
	Measured []string
	Within   time.Duration
}

// A Charge is an amount for a budget, which with what has been spent may come to Limit.
type Charge struct {
	Budget
	Amount, Limit *big.Rat
}

// An Excess is a charge that does not fit.
type Excess struct {
	// Index is its place among the charges.
	Index int
	Spent *big.Rat
}

// A Ledger holds the budgets of one version of a domain.
type Ledger struct {
	DB      *state.DB
	Domain  string
	Budgets []Budget
	Now     func() time.Time
}

// A Batch is what is charged, and to whom.
type Batch struct {
	User    string
	Charges []Charge
	// Name, unless it is empty, is the same for each run of the batch. No run can commit after Timeout.
	Name    string
	Timeout time.Duration
}

// ErrUnderWay says that a batch does not fit, but that another run of it has reserved its amounts and may yet commit.
var ErrUnderWay = errors.New("another run of the batch is under way")

// A Reservation is what a batch has taken from its budgets.
type Reservation struct {
	ID      string  `json:"id"`
	Batch   string  `json:"batch,omitempty"`
	Spender string  `json:"spender"`
	Shares  []Share `json:"shares"`
}

// A Share is the part of a reservation that is in one budget.
type Share struct {
	Budget string   `json:"budget"`
	Slot   int64    `json:"slot"`
	Amount *big.Rat `json:"amount"`
}

// spenderOf keeps the user's id out of the table, so that erasing a person need not reset a budget.
func spenderOf(user string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(user))) }

func (l Ledger) lock(spender string) string { return "budget " + l.Domain + " " + spender }

// Check returns the charges of a batch that do not fit now, and spends nothing.
func (l Ledger) Check(ctx context.Context, b Batch) ([]Excess, error) {
	return l.excesses(ctx, l.DB, b, l.Now())
}

// Reserve spends all the charges of a batch or, if some do not fit, returns those and spends none.
func (l Ledger) Reserve(ctx context.Context, b Batch) (r *Reservation, excesses []Excess, err error) {
	err = l.DB.Write(ctx, l.lock(spenderOf(b.User)), func(tx *state.Tx) (err error) {
		now := l.Now()
		excesses, err = l.excesses(ctx, tx, b, now)
		if excesses != nil || err != nil {
			return err
		}
		r, err = l.spend(ctx, tx, b, now)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return r, excesses, nil
}

func (l Ledger) excesses(ctx context.Context, q state.Querier, b Batch, now time.Time) (excesses []Excess, _ error) {
	for i, c := range b.Charges {
		spent, err := l.spent(ctx, q, spenderOf(b.User), c.Budget, now)
		if err != nil {
			return nil, err
		}
		if new(big.Rat).Add(spent, c.Amount).Cmp(c.Limit) > 0 {
			excesses = append(excesses, Excess{i, spent})
		}
	}
	if excesses == nil || b.Name == "" {
		return excesses, nil
	}
	underWay, err := q.Get(ctx, "SELECT 1 FROM ontogate_budget_batches WHERE domain = $1 AND name = $2 AND expires > $3 LIMIT 1",
		state.Args(l.Domain, b.Name, state.Millis(now)), new(int))
	if underWay {
		return nil, ErrUnderWay
	}
	return excesses, err
}

func (l Ledger) spent(ctx context.Context, q state.Querier, spender string, b Budget, now time.Time) (*big.Rat, error) {
	total := new(big.Rat)
	err := q.Query(ctx, "SELECT budget, measured, amount FROM ontogate_budgets WHERE domain = $1 AND spender = $2 AND latest > $3",
		state.Args(l.Domain, spender, state.Millis(now.Add(-b.Within))), func(row state.Scanner) error {
			var id, measured, text string
			if err := row.Scan(&id, &measured, &text); err != nil {
				return err
			}
			inherited := slices.Contains(b.Measured, measured) && !slices.ContainsFunc(l.Budgets, func(other Budget) bool { return other.ID == id })
			if id != b.ID && !inherited {
				return nil
			}
			amount, err := parseAmount(text)
			total.Add(total, amount)
			return err
		})
	return total, err
}

func parseAmount(text string) (*big.Rat, error) {
	amount := new(big.Rat)
	return amount, amount.UnmarshalText([]byte(text))
}

func (l Ledger) spend(ctx context.Context, tx *state.Tx, b Batch, now time.Time) (*Reservation, error) {
	r := &Reservation{ID: rand.Text(), Batch: b.Name, Spender: spenderOf(b.User)}
	for _, c := range b.Charges {
		if slices.ContainsFunc(r.Shares, func(s Share) bool { return s.Budget == c.ID }) { // two limits on one count
			continue
		}
		share := Share{Budget: c.ID, Slot: state.Millis(now.Truncate(c.Within / slots)), Amount: c.Amount}
		r.Shares = append(r.Shares, share)
		e := entry{
			domain: l.Domain, spender: r.Spender, budget: c.ID, slot: share.Slot, measured: c.Measured[0],
			latest: state.Millis(now), expires: state.Millis(now.Add(c.Within)),
		}
		if err := e.save(ctx, tx, func(stored *big.Rat) *big.Rat { return stored.Add(stored, c.Amount) }); err != nil {
			return nil, err
		}
	}
	if b.Name == "" {
		return r, nil
	}
	_, err := tx.Exec(ctx, "INSERT INTO ontogate_budget_batches VALUES ($1, $2, $3, $4)", l.Domain, b.Name, r.ID, state.Millis(now.Add(b.Timeout)))
	return r, err
}

// Release gives a reservation back. It must be called at most once, and only if the batch is known to have written nothing.
func (l Ledger) Release(ctx context.Context, r *Reservation) error {
	return l.DB.Write(ctx, l.lock(r.Spender), func(tx *state.Tx) error {
		for _, share := range r.Shares {
			e := entry{domain: l.Domain, spender: r.Spender, budget: share.Budget, slot: share.Slot}
			err := e.save(ctx, tx, func(stored *big.Rat) *big.Rat { return larger(stored.Sub(stored, share.Amount), new(big.Rat)) })
			if err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, "DELETE FROM ontogate_budget_batches WHERE domain = $1 AND name = $2 AND reservation = $3", l.Domain, r.Batch, r.ID)
		return err
	})
}

// Prune deletes what has left both the window that it was spent in, and every window of now.
func (l Ledger) Prune(ctx context.Context, tx *state.Tx) error {
	now := l.Now()
	var longest time.Duration
	for _, b := range l.Budgets {
		longest = max(longest, b.Within)
	}
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_budgets WHERE domain = $1 AND expires <= $2 AND latest <= $3", l.Domain, state.Millis(now), state.Millis(now.Add(-longest)))
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "DELETE FROM ontogate_budget_batches WHERE domain = $1 AND expires <= $2", l.Domain, state.Millis(now))
	return err
}
