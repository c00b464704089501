package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// countSideEffects asks the store what it has written by itself, and charges the new rows to the running operation.
func (t *Tx) countSideEffects(final bool) error {
	reporter, reports := t.Store().(source.SideEffectReporter)
	if !reports || t.plan.view.skipsRules() {
		return nil
	}
	effects, err := reporter.SideEffects(t.ctx, final)
	if err != nil {
		return err
	}
	t.written += totalRows(effects) - totalRows(t.outcome.SideEffects)
	t.outcome.SideEffects = nil
	for _, e := range effects {
		t.outcome.SideEffects = append(t.outcome.SideEffects, t.inDomainWords(e))
	}
	return t.checkWritten("with those that the store's own triggers and cascades write")
}

func totalRows(effects []sif.SideEffect) (rows int) {
	for _, e := range effects {
		rows += e.Rows
	}
	return rows
}

// inDomainWords turns a write to a link table into a link or an unlink.
func (t *Tx) inDomainWords(e sif.SideEffect) sif.SideEffect {
	for _, root := range t.plan.writes.config.Entities {
		if root.Name != e.Entity || root.Link == nil {
			continue
		}
		e.Entity = root.Link.From.Name
		e.Relation = root.Link.Name
		if e.Op == sif.Create {
			e.Op = sif.Link
		} else {
			e.Op = sif.Unlink
		}
	}
	return e
}

// EntitiesOf returns the concrete entities whose rows a side effect may be about: none for a table outside the domain.
func (e *Engine) EntitiesOf(effect sif.SideEffect) []*ontology.Entity {
	entity := e.domain.Ontology.Entity(effect.Entity)
	if entity == nil {
		return nil
	}
	if r := entity.Relation(effect.Relation); r != nil {
		return slices.Concat(entity.Concrete(), r.To.Concrete())
	}
	return entity.Concrete()
}

// matchesSideEffect reports whether an approval rule covers what the store did by itself.
// The rows are not known, so the rule's condition cannot be evaluated, and counts as true.
func (e *Engine) matchesSideEffect(rule *domain.Approval, effect sif.SideEffect) bool {
	if rule.Entity == nil {
		return slices.Contains(rule.Verbs, effect.Op)
	}
	return slices.ContainsFunc(e.EntitiesOf(effect), func(entity *ontology.Entity) bool { return rule.Matches(entity, effect.Op, "") })
}
