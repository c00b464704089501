package oracle_test

import (
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/text/cases"

	"github.com/ontogate/ontogate/sif"
)

func (e expr) holds(r *row) bool { return e.of(r) == true }

func condition(holds func(binding) bool, inputs ...expr) expr {
	return derive(valueType{kind: boolean}, func(b binding) value { return holds(b) }, inputs...)
}

func anyOf(conditions ...expr) expr {
	return condition(func(b binding) bool {
		return slices.ContainsFunc(conditions, func(c expr) bool { return c.eval(b) == true })
	}, conditions...)
}

func allOf(conditions ...expr) expr {
	return condition(func(b binding) bool {
		return !slices.ContainsFunc(conditions, func(c expr) bool { return c.eval(b) != true })
	}, conditions...)
}

func (s *scope) where(filters sif.Filters, either []sif.Filters) expr {
	all := s.conditions(filters)
	if either != nil {
		var alternatives []expr
		for _, f := range either {
			alternatives = append(alternatives, s.where(f, nil))
		}
		all = append(all, anyOf(alternatives...))
	}
	return allOf(all...)
}

func (s *scope) conditions(filters sif.Filters) (all []expr) {
	for _, name := range sortedKeys(filters) {
		for _, op := range sortedKeys(filters[name]) {
			test := s.test(s.name(name), op, filters[name][op])
			if s.measuring {
				test = allOf(test, condition(test.reached))
			}
			all = append(all, test)
		}
	}
	return all
}

var opposites = map[sif.Operator]sif.Operator{sif.Ne: sif.Eq, sif.NotIn: sif.In, sif.NotContains: sif.Contains, sif.NotContainsInOrder: sif.ContainsInOrder}

func (s *scope) test(left expr, op sif.Operator, v sif.Value) expr {
	if opposite, negated := opposites[op]; negated {
		positive := s.test(left, opposite, v)
		return condition(func(b binding) bool { return positive.eval(b) != true }, positive)
	}
	switch op {
	case sif.Eq, sif.Gt, sif.Gte, sif.Lt, sif.Lte:
		if quoted, _ := v.(string); left.inside != nil && op != sif.Eq && parseRat(quoted) != nil {
			asNumber := s.test(left, op, json.Number(quoted))
			asText := s.comparison(left, op, s.given(v, left.valueType))
			return anyOf(asNumber, allOf(s.test(left.number(), sif.Eq, nil), asText))
		}
		if v != nil {
			return s.comparison(left, op, s.given(v, left.valueType))
		}
		if left.inside != nil {
			return condition(func(b binding) bool { return left.inside(b) == nil }, left)
		}
		return condition(func(b binding) bool { return left.eval(b) == nil }, left)
	case sif.In:
		alternatives := []expr{condition(func(binding) bool { return false }, left)}
		if column, ok := v.(sif.Operand); ok {
			for _, member := range s.earlier[column.From].column(column.Field) {
				alternatives = append(alternatives, s.comparison(left, sif.Eq, constant(s.earlier[column.From].types[column.Field], member)))
			}
			return anyOf(alternatives...)
		}
		for _, member := range v.([]sif.Value) {
			alternatives = append(alternatives, s.test(left, sif.Eq, member))
		}
		return anyOf(alternatives...)
	case sif.Has:
		return condition(func(b binding) bool {
			list, _ := left.inside(b).([]any)
			return slices.ContainsFunc(list, func(element any) bool { return scalarText(element) == scalarText(v) })
		}, left)
	}
	return strict(valueType{kind: boolean}, func(values []value) value { return matches(values[0].(string), op, v) }, left)
}

func matches(s string, op sif.Operator, v sif.Value) bool {
	fold := cases.Fold().String
	s = fold(s)
	switch op {
	case sif.StartsWith:
		return strings.HasPrefix(s, fold(v.(string)))
	case sif.EndsWith:
		return strings.HasSuffix(s, fold(v.(string)))
	case sif.EqIgnoreCase:
		return s == fold(v.(string))
	case sif.Contains:
		return strings.Contains(s, fold(v.(string)))
	}
	for _, part := range v.([]sif.Value) {
		_, rest, found := strings.Cut(s, fold(part.(string)))
		if !found {
			return false
		}
		s = rest
	}
	return true
}

// span ranks the periods that a temporal value may stand for, the shortest first.
func (t valueType) span() int {
	if t.kind == date && t.period == "" {
		t.period = sif.Day
	}
	return slices.Index(sif.Units(), t.period)
}

func (s *scope) comparison(left expr, op sif.Operator, right expr) expr {
	if left.numeric() || right.numeric() {
		left = left.number()
		right = right.number()
	}
	if span := max(left.span(), right.span()); left.temporal() && span >= 0 {
		left = s.datePart(left, sif.Units()[span])
		right = s.datePart(right, sif.Units()[span])
	}
	return strict(valueType{kind: boolean}, func(v []value) value {
		order := common(left.valueType, right.valueType).compare(v[0], v[1])
		return map[sif.Operator]bool{sif.Eq: order == 0, sif.Gt: order > 0, sif.Gte: order >= 0, sif.Lt: order < 0, sif.Lte: order <= 0}[op]
	}, left, right)
}
