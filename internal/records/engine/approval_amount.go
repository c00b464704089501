package engine

import (
	"math/big"
	"slices"

	"github.com/ontogate/ontogate/internal/domain"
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

// dropMatchesWithinAmounts forgets the matches of each rule whose amount the batch does not go over.
func (t *Tx) dropMatchesWithinAmounts() {
	for _, rule := range t.engine.domain.Approvals {
		if rule.Over != nil && !t.goesOver(rule) {
			t.matched = slices.DeleteFunc(t.matched, func(m match) bool { return m.rule == rule })
		}
	}
}

// goesOver reports whether the batch exceeds the amount of a rule. What cannot be counted does.
func (t *Tx) goesOver(rule *domain.Approval) bool {
	type write struct {
		change  *change
		subject *record
	}
	counted := map[write]bool{} // a write may match both before and after it is made
	rows := map[*record]bool{}
	total := new(big.Rat)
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
			return true
		}
		total.Add(total, m.amount)
	}
	others := 0
	for _, effect := range t.outcome.SideEffects {
		if !t.engine.matchesSideEffect(rule, effect) {
			continue
		}
		if effect.Rows == 0 || rule.Over.Sum != nil {
			return true
		}
		others += effect.Rows
	}
	if rule.Over.Sum == nil {
		return len(rows)+others > rule.Over.Rows
	}
	return total.Cmp(exactly(rule.Over.Limit)) > 0
}
