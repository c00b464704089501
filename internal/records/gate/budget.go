package gate

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state/budget"
	"github.com/ontogate/ontogate/source"
)

func ledgerOf(opts Options) budget.Ledger {
	ledger := budget.Ledger{DB: opts.DB, Domain: opts.Domain.ID, Now: opts.Now}
	for _, rule := range opts.Domain.Approvals {
		if rule.HasBudget() {
			ledger.Budgets = append(ledger.Budgets, budgetOf(rule))
		}
	}
	return ledger
}

func budgetOf(rule *domain.Approval) budget.Budget {
	return budget.Budget{ID: rule.BudgetID(), Measured: rule.Measured(), Within: rule.Over.Within}
}

// charge holds a batch for review if it would overspend a budget. If it is to commit, what it spends is reserved first.
// A batch that another rule holds is checked too, or that rule's reviewers could decide in place of the budget's.
func (r *batchRun) charge(ctx context.Context, tx *engine.Tx, outcome *engine.Outcome, dryRun bool) (reserved *budget.Reservation, err error) {
	if len(outcome.Charges) == 0 {
		return nil, nil
	}
	batch := budget.Batch{User: r.request.Caller.User, Name: r.idempotencyID, Timeout: r.timeLimit()}
	for _, c := range outcome.Charges {
		most, _ := new(big.Rat).SetString(string(c.Rule.Over.Most())) // it was read as a number
		batch.Charges = append(batch.Charges, budget.Charge{Budget: budgetOf(c.Rule), Amount: c.Amount, Limit: most})
	}
	var excesses []budget.Excess
	if dryRun || len(outcome.Rules) > 0 {
		excesses, err = r.ledger.Check(ctx, batch)
	} else {
		reserved, excesses, err = r.ledger.Reserve(ctx, batch)
	}
	if errors.Is(err, budget.ErrUnderWay) { // a proposal of it could be applied a second time
		return nil, &source.Error{Failure: source.Contended, Message: "an earlier batch with this idempotencyKey may still be running", Err: err}
	}
	for _, excess := range excesses {
		c := outcome.Charges[excess.Index]
		rule := c.Rule.Stored()
		rule.Spent = fmt.Sprintf("%s more, and %s of %s spent in the last %s", digits(c.Amount), digits(excess.Spent), c.Rule.Over.Most(), c.Rule.Over.Window())
		tx.Hold(rule)
	}
	return reserved, stateStoreFailure(err)
}

// digits writes a sum of decimals exactly.
func digits(amount *big.Rat) string {
	places, _ := amount.FloatPrec()
	return amount.FloatString(places)
}

// release gives back what a batch that has certainly written nothing had reserved, if anything.
func (g *Gate) release(ctx context.Context, reserved *budget.Reservation) {
	if reserved == nil {
		return
	}
	ctx, cancel := g.detached(ctx)
	defer cancel()
	if err := g.ledger.Release(ctx, reserved); err != nil {
		g.Log.Warn("a batch wrote nothing, but its amount stays spent", "domain", g.Domain.ID, "error", err)
	}
}

// currentRules returns the rules that a reviewed batch matches now. Those include the budgets that held it, however much of them is left.
func (r *batchRun) currentRules(outcome *engine.Outcome) []access.ApprovalRule {
	rules := slices.Clone(outcome.Rules)
	for _, c := range outcome.Charges {
		now := c.Rule.Stored()
		if slices.ContainsFunc(r.approving.ApprovalRules, func(held access.ApprovalRule) bool { return held.Budget == now.Budget && held.Over == now.Over }) {
			rules = append(rules, now)
		}
	}
	return rules
}
