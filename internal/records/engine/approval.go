package engine

import (
	"math/big"
	"slices"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A match is an approval rule and a row that a change of the batch is about.
type match struct {
	rule    *domain.Approval
	change  *change
	subject *record
	read    []read // by the rule's condition
	// amount is what it adds to the sum of a rule that has one.
	amount *big.Rat
}

// A phase is one of the two moments at which the condition of an approval rule is evaluated.
type phase int

const (
	beforeWrite phase = iota
	afterWrite
)

// matchApprovals notes the rules that a change matches.
func (t *Tx) matchApprovals(c *change, when phase) error {
	noRow := c.ends == nil && ((when == beforeWrite && c.before == nil) || (when == afterWrite && c.after == nil))
	if noRow || c.view.skipsRules() {
		return nil
	}
	subjects := c.ends
	transition := ""
	if subjects == nil {
		subjects = []*record{c.record}
	}
	if c.transition != nil {
		transition = c.transition.Name
	}
	for _, rule := range t.engine.domain.Approvals {
		for _, subject := range subjects {
			if !rule.Matches(subject.entity, c.verb, transition) {
				continue
			}
			m := match{rule: rule, change: c, subject: subject}
			matched, err := t.evaluate(m)
			if err != nil {
				return err
			}
			if !matched && when == afterWrite {
				t.recheck = append(t.recheck, m)
			}
		}
	}
	return nil
}

// evaluate notes a match if the rule's condition holds now, or cannot be evaluated.
func (t *Tx) evaluate(m match) (bool, error) {
	if m.rule.When != "" {
		vars := m.change.vars()
		if m.change.ends != nil {
			vars.Row = m.subject
			vars.Old = m.subject
		}
		holds, err := t.holds(m.rule.When, t.engine.domain.Exprs.Over(m.subject.entity), vars)
		if t.storeErr != nil || (err == nil && !holds) {
			return false, t.storeErr
		}
		m.read = t.reads.values
	}
	if over := m.rule.Over; over != nil && over.Sum != nil {
		m.amount = t.amountOf(m)
	}
	t.matched = append(t.matched, m)
	return true, t.storeErr
}

// matchCall notes the rules that a call matches, before its steps run. A condition that cannot be evaluated counts as true.
func (in *interpreter) matchCall(command *ontology.Command, params names) error {
	t := in.tx
	for _, rule := range t.engine.domain.Approvals {
		if rule.Command != command {
			continue
		}
		if rule.When != "" {
			if holds, err := t.holds(rule.When, params.scope, in.varsOf(params)); err == nil && !holds {
				continue
			}
			t.stepReads = append(t.stepReads, t.reads.values...)
		}
		t.calls = append(t.calls, rule)
	}
	return t.storeErr
}

// finishApprovals tries the conditions once more, as later writes may have made
// them true, and puts the rules that matched into the outcome.
func (t *Tx) finishApprovals() error {
	for _, m := range t.recheck {
		if !m.subject.deleted && m.change != t.changes[len(t.changes)-1] {
			if _, err := t.evaluate(m); err != nil {
				return err
			}
		}
	}
	exceeded := t.applyAmounts()
	o := &t.outcome
	if t.plan.writes.config.URL == domain.Graph && !t.plan.view.skipsRules() && len(t.changes) > 0 {
		o.Rules = append(o.Rules, access.ApprovalRule{Memory: true})
	}
	var rules []*domain.Approval
	for _, m := range t.matched {
		if !slices.Contains(rules, m.rule) {
			rules = append(rules, m.rule)
			o.Rules = append(o.Rules, m.rule.Stored())
		}
		for _, r := range m.read {
			if c := m.change; r.record == c.record && r.property.Rollup != nil && !c.showsWholeRow() {
				c.rollupsAfter = with(source.Row{r.property.Name: r.value}, c.rollupsAfter)
				c.rollupsBefore = c.rollupsAfter
			}
		}
	}
	for _, rule := range t.engine.domain.Approvals {
		matches := func(effect sif.SideEffect) bool {
			return t.engine.matchesSideEffect(rule, effect) && (rule.Over == nil || slices.Contains(exceeded, rule))
		}
		if !slices.Contains(rules, rule) && (slices.Contains(t.calls, rule) || slices.ContainsFunc(o.SideEffects, matches)) {
			o.Rules = append(o.Rules, rule.Stored())
		}
	}
	return t.storeErr
}
