package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// maxConditions keeps the statement for one selection within what every store can parse.
const maxConditions = 500

// selection returns the condition that filters and either amount to.
func (ns namespace) selection(filters sif.Filters, either []sif.Filters, path string) clause {
	count := len(filters)
	for _, alternative := range either {
		count += max(1, len(alternative))
	}
	if count > maxConditions {
		ns.fail(sif.LimitExceeded, at(path, "either"), `List the values of one property with "in".`, "there are %d conditions here, and may be %d", count, maxConditions)
		return clause{}
	}
	all := ns.filters(filters, at(path, "filters"))
	if either == nil {
		return all
	}
	if len(either) == 0 {
		ns.fail(sif.Malformed, at(path, "either"), "List the alternatives, or leave either out.", "either is empty")
	}
	alternatives := make([]clause, len(either))
	for i, alternative := range either {
		here := fmt.Sprintf("%s[%d]", at(path, "either"), i)
		if len(alternative) == 0 {
			ns.fail(sif.Malformed, here, "Give it a condition, or remove it.", "this alternative is empty, so it would match every row")
		}
		alternatives[i] = ns.filters(alternative, here)
	}
	conds, reads := ns.liftAll(alternatives)
	return ns.allOf(all, clause{source.Or(conds), reads})
}

func (ns namespace) filters(filters sif.Filters, path string) clause {
	if len(filters) == 0 {
		return clause{}
	}
	return ns.allOf(ns.clauses(filters, path)...)
}

// clauses returns a clause for each name of some filters.
func (ns namespace) clauses(filters sif.Filters, path string) (clauses []clause) {
	if len(filters) > maxConditions {
		ns.fail(sif.LimitExceeded, path, "Remove some.", "there are %d conditions here, and may be %d", len(filters), maxConditions)
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		here := at(path, name)
		resolve := ns.resolve
		if testsOnlyForNull(filters[name]) {
			resolve = ns.resolveRows
		}
		if t, ok := resolve(name, here); ok {
			clauses = append(clauses, ns.condition(t, filters[name], here))
		}
	}
	return clauses
}

func testsOnlyForNull(c sif.Condition) bool {
	for _, v := range c {
		if v != nil {
			return false
		}
	}
	return true
}

// condition plans the operators that are given for one term.
func (ns namespace) condition(left term, c sif.Condition, path string) clause {
	if len(c) == 0 {
		ns.fail(sif.Malformed, path, `Give a value or an operator, such as {"gte": …}, or leave the filter out.`, "the condition is empty")
	}
	outer := ns.claimed
	ns.claimed = false
	defer func() { ns.claimed = outer }()
	tests := make([]test, 0, len(c))
	terms := []*term{&left}
	alone := true // it reads nothing of the row but left
	for _, op := range slices.Sorted(maps.Keys(c)) {
		if t, ok := ns.test(op, c[op], path); ok {
			tests = append(tests, t)
			if t.right != nil {
				terms = append(terms, t.right)
				alone = alone && !t.right.ofRow
			}
		}
	}
	result := clause{reach: ns.together(0, terms...)}
	var via []source.Hop
	if ns.semijoins && alone {
		via, left.Field = detach(left.Field)
	}
	ifNull := true
	for _, t := range tests {
		cond, null := ns.comparison(left, t)
		result.Cond = source.All(result.Cond, cond)
		ifNull = ifNull && null
	}
	if ns.measuring && left.rows == nil {
		for _, t := range terms {
			result.Cond = source.All(result.Cond, reached(*t, ifNull))
		}
	}
	if len(via) == 0 {
		return result
	}
	// A path that leads nowhere is null, so a condition that holds for null is the absence of a row that fails it.
	if ifNull {
		result.Cond = not(result.Cond)
	}
	for _, hop := range slices.Backward(via) {
		result.Cond = related(hop.Relation, source.All(hop.Where, result.Cond))
	}
	if ifNull {
		result.Cond = not(result.Cond)
	}
	return result
}

// detach splits a field into its path, and the field as the row at the end of that has it.
func detach(f source.Field) (via []source.Hop, _ source.Field) {
	call, _ := f.Formula.(source.Call)
	if f.Via != nil || len(call.Args) != 1 { // a function of one value is null where that is
		via = f.Via
		f.Via = nil
		return via, f
	}
	call.Args = slices.Clone(call.Args)
	via, call.Args[0] = detach(call.Args[0])
	f.Formula = call
	return via, f
}

// value reads what an intent gives for a property. It is not ok if that is invalid, or a template that is only being checked.
func (p *planner) value(prop *ontology.Property, raw sif.Value, path string) (v literal, ok bool) {
	v.value = raw
	var err error
	switch text := sif.Format(raw); {
	case p.expand == nil || !strings.Contains(text, "${"):
	case raw != text:
		err = &ontology.ValueError{Message: "${…} does not work inside a list or an object", Hint: `Make the whole value one "${…}".`}
	default:
		v, err = p.expand(text, prop)
		p.claimed = p.claimed || v.claimed
	}
	if err == nil && !v.unknown {
		v.value, err = prop.Parse(v.value)
	}
	if err != nil {
		p.report(path, invalid(prop, err))
		return literal{}, false
	}
	return v, !v.unknown
}

func invalid(prop *ontology.Property, err error) *sif.Error {
	e := &sif.Error{Code: sif.InvalidValue, Message: err.Error()}
	if misfit, ok := errors.AsType[*ontology.ValueError](err); ok {
		e.Message = misfit.Message
		e.Hint = misfit.Hint
	}
	if r := prop.Relation; r != nil && r.Remote != nil {
		e.Hint = fmt.Sprintf("It takes the %s of one %s. To name the row otherwise, filter on a path such as %q, or set it with resolve.",
			r.Remote.Name, r.To.Name, r.Name+".…")
	}
	return e
}
