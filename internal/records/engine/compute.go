package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// compute brings the computed properties of a row up to date.
func (t *Tx) compute(c *change) error {
	e := c.record.entity
	for _, p := range t.engine.computed[e] {
		v, err := t.engine.Recompute(e, p, c.after)
		if err != nil {
			return c.redactError(p, err)
		}
		placeholder := ""
		for _, input := range t.engine.domain.Inputs(p) {
			if text := c.volatile[input]; strings.HasPrefix(text, relativeMark) {
				placeholder = relativeMark + ", computed anew"
			} else if text != "" && placeholder == "" {
				placeholder = generatedValueMark
			}
		}
		c.set(p, v, placeholder)
	}
	return nil
}

// Recompute returns the value of a computed property for a row. It is null if an input is, unless the expression copes.
func (e *Engine) Recompute(entity *ontology.Entity, p *ontology.Property, row source.Row) (sif.Value, error) {
	program, err := e.domain.Exprs.Compile(p.Entity, p.Compute)
	if err != nil {
		return nil, err
	}
	v, err := program.Eval(&expr.Vars{Row: plainRow{entity, row}})
	if err != nil && !slices.ContainsFunc(program.Reads, func(name string) bool { return row[name] == nil }) {
		return nil, refuse(sif.InvalidValue, "data", "", "%s cannot be computed: %v", p.Name, err)
	}
	if v == nil && p.Required {
		return nil, refuse(sif.Required, "data", "Give "+strings.Join(slices.Compact(slices.Sorted(slices.Values(program.Reads))), " and ")+".", "%s cannot be computed", p.Name)
	}
	if n, err := decimal.Parse(sif.Format(v)); err == nil && (p.Type == ontology.Decimal || p.Type == ontology.Integer) {
		v = decimal.Round(n, p.Scale)
	}
	return fit(p, e.inZone(v, p), "data")
}

// A plainRow is a row apart from any store.
type plainRow struct {
	entity *ontology.Entity
	values source.Row
}

func (r plainRow) Entity() *ontology.Entity                      { return r.entity }
func (r plainRow) Value(p *ontology.Property) (sif.Value, error) { return r.values[p.Name], nil }
func (r plainRow) Related(rel *ontology.Relation) ([]expr.Row, error) {
	return nil, fmt.Errorf("%s leads to another row", rel.Name)
}

// computeOrder returns the computed properties of an entity, each after its inputs, and those that depend on themselves.
func (e *Engine) computeOrder(entity *ontology.Entity) (ordered, circular []*ontology.Property) {
	waiting := slices.DeleteFunc(slices.Clone(entity.Properties), func(p *ontology.Property) bool { return p.Compute == "" })
	for {
		ready := slices.IndexFunc(waiting, func(p *ontology.Property) bool {
			return !slices.ContainsFunc(waiting, func(input *ontology.Property) bool { return slices.Contains(e.domain.Inputs(p), input.Name) })
		})
		if ready < 0 {
			return ordered, waiting
		}
		ordered = append(ordered, waiting[ready])
		waiting = slices.Delete(waiting, ready, ready+1)
	}
}
