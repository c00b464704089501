package engine

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// unify converts terms that are alternatives to one type. Text that is written out takes that of the others, if it can.
func (ns namespace) unify(terms []term, path string) bool {
	isText := func(t term) bool { return !t.ofRow && t.kind() == ontology.String }
	model := terms[max(0, slices.IndexFunc(terms, func(t term) bool { return !isText(t) && !t.inJSON }))]
	for i, t := range terms {
		text, _ := formula.ValueOf(t.Field)
		v, err := model.Property.Parse(text)
		switch {
		case t.inJSON && model.kind().Numeric():
			terms[i] = ns.asNumber(t)
		case t.inJSON:
			terms[i] = asText(t)
		case isText(t) && text != nil && err == nil && model.kind() != ontology.JSON && (v == text || !model.kind().Textual()):
			terms[i] = constant(formula.Like(model.Property), v)
		}
	}
	common := *terms[0].Property
	for _, t := range terms {
		before := common
		var ok bool
		common, ok = formula.Common(&before, t.Property)
		if !ok {
			ns.fail(sif.InvalidValue, path, "Make them all numbers, all text or all dates. A path leads to a value inside JSON.",
				"these values are of the types %s and %s, which do not go together", before.Type, t.typeName())
			return false
		}
	}
	for i, t := range terms {
		terms[i].Field = formula.As(t.Field, common, ns.zone())
		terms[i].whole = t.isWhole() && formula.IsWhole(&common)
	}
	return true
}

// choice plans a case.
func (ns namespace) choice(c *sif.Computed, path string) (term, bool) {
	if len(c.Cases) == 0 || len(c.Cases) > maxFormulaSize {
		ns.fail(sif.Malformed, at(path, "cases"), `Write "cases": [{"filters": {…}, "value": …}], "else": ….`, "case needs 1 to %d cases", maxFormulaSize)
		return term{}, false
	}
	before := len(ns.errs)
	whens := make([]clause, len(c.Cases))
	var values []term
	var given []int // the cases whose value is not null; that after the last is else
	for i, b := range append(slices.Clone(c.Cases), sif.Branch{Value: c.Else}) {
		valuePath := at(path, "else")
		if i < len(whens) {
			here := fmt.Sprintf("%s[%d]", at(path, "cases"), i)
			valuePath = at(here, "value")
			whens[i] = ns.selection(b.Filters, b.Either, here)
			if len(b.Filters)+len(b.Either) == 0 {
				ns.fail(sif.Required, at(here, "filters"), `Give it filters, or make its value the "else".`, "this case has no condition")
			}
		}
		if b.Value != nil {
			t, _ := ns.literalOperand(b.Value, valuePath)
			values = append(values, t)
			given = append(given, i)
		}
	}
	if values == nil {
		ns.fail(sif.Required, at(path, "cases[0].value"), "Give each case a value.", "all the values are null")
	}
	failed := len(ns.errs) > before || slices.ContainsFunc(whens, func(c clause) bool { return c.Cond == nil }) ||
		slices.ContainsFunc(values, func(t term) bool { return t.Property == nil })
	if failed || !ns.unify(values, at(path, "cases")) {
		return term{}, false
	}
	return ns.choose(whens, values, given), true
}

func (ns namespace) choose(whens []clause, values []term, given []int) term {
	t := term{display: values[0].display}
	for _, when := range whens {
		t.reach = t.and(when.reach)
	}
	t.reach = t.and(ns.together(t.depth, pointers(values)...))
	common := *values[0].Property
	adopted := false
	for _, v := range values {
		common, _ = formula.Common(new(common), v.Property)
		adopted = adopted || v.Property.Adopted
		if v.display != t.display {
			t.display = display{}
		}
	}
	common.Adopted = adopted && !common.Type.Textual()
	thens := slices.Repeat([]source.Field{formula.Constant(&common, nil)}, len(whens)+1)
	for n, i := range given {
		thens[i] = values[n].Field
	}
	choice := source.Choice{Else: thens[len(whens)]}
	for i, when := range whens {
		choice.Branches = append(choice.Branches, source.Branch{When: ns.lift(when, t.depth), Then: thens[i]})
	}
	t.Field = source.Field{Property: new(common), Formula: choice}
	return t
}
