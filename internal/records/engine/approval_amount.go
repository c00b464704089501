package engine

import (
	"math/big"
	"slices"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

// amountOf returns what a match adds to the sum of its rule: by how much an update changes the property, and for any
// other write the whole value. Either counts without its sign. It is nil if that is not a finite number.
func (t *Tx) amountOf(m match) *big.Rat {
	p := m.rule.Over.Sum
	c := m.change
	var before, after sif.Value
	switch {
	case c.verb == sif.Update && c.ends == nil:
		before = c.before[p.Name]
		after = c.after[p.Name]
	case c.verb != sif.Create || p.Rollup == nil: // nothing leads to a new row
		after, _ = m.subject.Value(p) // a failure is in t.storeErr
	}
	x := exactly(before)
	y := exactly(after)
	if x == nil || y == nil {
		return nil
	}
	return y.Abs(y.Sub(y, x))
}

// exactly returns a finite number, zero for null, and otherwise nil.
func exactly(v sif.Value) *big.Rat {
	if v == nil {
		return new(big.Rat)
	}
	n, _ := new(big.Rat).SetString(sif.Format(v))
	return n
}

// A Charge is what a batch adds to the budget of a rule. Alone, it is within the limit.
type Charge struct {
	Rule   *domain.Approval
	Amount *big.Rat
}

// applyAmounts forgets the matches of each rule whose amount the batch does not go over, and returns the rules that it does go over.
// What it adds to a budget goes into the outcome.
func (t *Tx) applyAmounts() (exceeded []*domain.Approval) {
	for _, rule := range t.engine.domain.Approvals {
		if rule.Over == nil {
			continue
		}
		total := t.total(rule)
		if total == nil || total.Cmp(exactly(rule.Over.Most())) > 0 {
			exceeded = append(exceeded, rule)
			continue
		}
		t.matched = slices.DeleteFunc(t.matched, func(m match) bool { return m.rule == rule })
		if rule.HasBudget() && total.Sign() > 0 {
			t.outcome.Charges = append(t.outcome.Charges, Charge{rule, total})
		}
	}
	return exceeded
}

// total returns the rows or the sum of the batch that a rule with an amount is about, or nil if they cannot be counted.
func (t *Tx) total(rule *domain.Approval) *big.Rat {
	type write struct {
		change  *change
		subject *record
	}
	counted := map[write]bool{} // a write may match both before and after it is made
	rows := map[*record]bool{}
	sum := new(big.Rat)
	for _, m := range t.matched {
		if m.rule != rule || counted[write{m.change, m.subject}] {
			continue
		}
		counted[write{m.change, m.subject}] = true
		rows[m.change.record] = true
		if rule.Over.Sum == nil {
			continue
		}
		if m.amount == nil {
			return nil
		}
		sum.Add(sum, m.amount)
	}
	others := 0
	for _, effect := range t.outcome.SideEffects {
		if !t.engine.matchesSideEffect(rule, effect) {
			continue
		}
		if effect.Rows == 0 || rule.Over.Sum != nil {
			return nil
		}
		others += effect.Rows
	}
	if rule.Over.Sum == nil {
		return big.NewRat(int64(len(rows)+others), 1)
	}
	return sum
}

// Hold makes a batch that has run wait for a person, by a rule whose budget it would overspend.
func (t *Tx) Hold(rule access.ApprovalRule) {
	t.outcome.Rules = append(t.outcome.Rules, rule)
	t.withholdValues()
}
