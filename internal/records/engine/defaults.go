package engine

import (
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// applyDefaults gives a new row the values that its intent left out. Defaults that are expressions come last, and see all before them.
func (t *Tx) applyDefaults(c *change) (err error) {
	for _, expressions := range []bool{false, true} {
		for _, p := range c.record.entity.Properties {
			_, given := c.after[p.Name]
			switch {
			case expressions != (p.DefaultFrom != ""):
			case p.Generate != "" && c.after[p.Name] == nil:
				err = t.generateValue(c, p)
			case given:
			case expressions:
				err = t.applyDefaultExpression(c, p)
			case p.Default != nil:
				err = t.applyDefault(c, assignment{path: "entity", property: p, literal: literal{value: p.Default}})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tx) applyDefaultExpression(c *change, p *ontology.Property) error {
	draft := &record{tx: t, entity: c.record.entity, values: c.after, volatile: c.volatile}
	value, err := t.engine.evaluator(t.engine.domain.Exprs.Over(p.Entity), &expr.Vars{Row: draft, Caller: c.view.caller, Now: c.view.now}, &t.reads)(p.DefaultFrom, p)
	switch {
	case t.storeErr != nil:
		return t.storeErr
	case err != nil:
		return c.redactError(p, refuse(sif.Required, at("data", p.Name), "Give it a value.", "the default of %s cannot be worked out for this row", p.Name))
	}
	return t.applyDefault(c, assignment{path: "entity", property: p, literal: value})
}

func (t *Tx) applyDefault(c *change, a assignment) (err error) {
	p := a.property
	if a.value == "" && p.Relation != nil {
		a.value = nil // the user of a caller who has none
	}
	a.value, err = fit(p, a.value, a.path)
	if err == nil && a.value == nil && p.Required {
		err = refuse(sif.Required, at("data", p.Name), describeType(p), "%s has no default for this caller", p.Name)
	}
	if err == nil && a.value != nil && p.Relation != nil {
		a.targets = t.allRows(p.Relation.To) // the author chose it, not the caller
		err = t.point(c, a)
	} else if err == nil {
		err = t.assign(c, []assignment{a})
	}
	return c.redactError(p, err)
}
