package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A literal is a value in a plan. Whatever it holds, it is never read as an operator.
type literal struct {
	value sif.Value
	// volatile says that the value would differ if the batch ran again: it comes from the clock or a generator.
	volatile bool
	// claimed says that it comes from a claim of the caller, and so is matched exactly, whatever the collation.
	claimed bool
	// unknown says that a template is only being checked.
	unknown bool
}

// An expander works out a text with ${…} in it, as a value for a property.
type expander func(text string, prop *ontology.Property) (literal, error)

// evaluator expands templates. What they read of rows is noted in reads, if that is not nil.
func (e *Engine) evaluator(scope *expr.Scope, vars *expr.Vars, reads *readSet) expander {
	return func(text string, prop *ontology.Property) (literal, error) {
		template, err := scope.Template(text)
		if err != nil {
			return literal{}, err
		}
		if reads != nil {
			reads.reset()
		}
		v, err := template.Eval(vars)
		return literal{
			value: e.inZone(v, prop), volatile: template.Clock() || (reads != nil && reads.volatile),
			claimed: template.ReadsClaims() || (reads != nil && reads.claimed),
		}, err
	}
}

// inZone makes a time into its day, or a date into its start, if the property holds the other.
func (e *Engine) inZone(v sif.Value, p *ontology.Property) sif.Value {
	switch v := v.(type) {
	case time.Time:
		if p != nil && p.Type == ontology.Date {
			return sif.Date(v.In(e.domain.Location).Format(time.DateOnly))
		}
	case sif.Date:
		if start, err := time.ParseInLocation(time.DateOnly, string(v), e.domain.Location); err == nil && p != nil && p.Type == ontology.DateTime {
			return start.UTC()
		}
	}
	return v
}

// templateChecker checks templates without evaluating them.
func (e *Engine) templateChecker(scope *expr.Scope) expander {
	return func(text string, prop *ontology.Property) (literal, error) {
		template, err := scope.Template(text)
		if err == nil && !template.Fits(prop.Type) {
			err = fmt.Errorf("%s does not yield a value for %s, whose type is %s", text, prop.Name, prop.Type)
		}
		return literal{unknown: true}, err
	}
}

// recording keeps in values what expand yields, for [frozen].
func recording(expand expander, values *sif.Row) expander {
	return func(text string, prop *ontology.Property) (literal, error) {
		v, err := expand(text, prop)
		if !slices.Contains(values.Names, text) {
			values.Names = append(values.Names, text)
			values.Values = append(values.Values, v.value)
		}
		return v, err
	}
}

// frozen expands templates to the values that they had earlier.
func frozen(values sif.Row) expander {
	return func(text string, _ *ontology.Property) (literal, error) {
		return literal{value: values.Get(text), claimed: strings.Contains(text, "caller.claims")}, nil
	}
}
