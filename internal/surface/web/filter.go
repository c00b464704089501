package web

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A filter is one condition of a list, with the address of the list without it.
type filter struct{ Text, Without string }

// operatorNames words the operators of a list's address. All but has, null and notNull are those of a find.
var operatorNames = map[string]string{
	"eq": "is", "ne": "is not", "contains": "contains", "startsWith": "starts with", "has": "has",
	"gte": "is at least", "lte": "is at most", "gt": "is above", "lt": "is below", "null": "is empty", "notNull": "is not empty",
}

// repeatable are the operators that take several values. A row must meet one of them or, with ne, all.
var repeatable = []string{"eq", "ne", "contains", "startsWith", "has"}

// anyOf is filters of which a row must pass one.
type anyOf = []sif.Filters

// A listFilter is a parameter PATH.OPERATOR of a list's address.
type listFilter struct {
	path, operator string
	values         []string
	// property is nil if the caller has none at that path, which is for the engine to refuse.
	property *ontology.Property
}

func (f listFilter) is(operator sif.Operator, value sif.Value) sif.Filters {
	return sif.Filters{f.path: {operator: value}}
}

// propertyAt follows a path with dots, as far as the caller may.
func (v *viewRequest) propertyAt(e *ontology.Entity, path string) *ontology.Property {
	name, rest, nested := strings.Cut(path, ".")
	if r := e.Relation(name); nested && r != nil && slices.Contains(v.role.Relations(e), r) {
		return v.propertyAt(r.To, rest)
	} else if p := e.Property(path); p != nil && v.role.Sees(e, p) {
		return p
	}
	return nil
}

// applyFilters adds the address's filters, and further groups of alternatives, to a find. It returns the chips even if it fails.
func (v *viewRequest) applyFilters(e *ontology.Entity, op *sif.Op, groups ...anyOf) (chips []filter, failure error) {
	query := v.URL.Query()
	for _, param := range sortedKeys(query) {
		dot := strings.LastIndex(param, ".")
		if dot < 0 {
			continue
		}
		f := listFilter{path: param[:dot], operator: param[dot+1:], values: query[param], property: v.propertyAt(e, param[:dot])}
		shown := slices.Clone(f.values)
		var more []anyOf
		var err error
		if r := e.Relation(f.path); f.operator == "has" && r != nil && len(r.To.Key) == 1 {
			var keys []sif.Value
			keys, shown, err = v.rowsNamed(r.To, r.To.Key[0], f.values)
			op.Relations = append(op.Relations, sif.Step{Rel: f.path, Filters: sif.Filters{r.To.Key[0].Name: oneOf(keys)}, Fields: []string{}})
		} else if p := f.property; p != nil && p.Relation != nil && (f.operator == "eq" || f.operator == "ne") {
			var keys []sif.Value
			keys, shown, err = v.rowsNamed(p.Relation.To, p.Relation.Remote, f.values)
			more = f.among(keys)
		} else {
			more, err = v.conditions(f)
		}
		if err != nil {
			failure = err
		}
		groups = append(groups, more...)
		chips = append(chips, v.chips(f, shown)...)
	}
	if failure != nil {
		return chips, failure
	}
	return chips, requireAll(op, groups)
}

// chips returns one for each value of a filter.
func (v *viewRequest) chips(f listFilter, shown []string) (chips []filter) {
	for i, value := range shown {
		text := humanize(strings.ReplaceAll(f.path, ".", "_")) + " " + operatorName(f.property, f.operator)
		if i > 0 && f.operator != "ne" {
			text = "or " + text
		}
		if f.operator != "null" && f.operator != "notNull" {
			text += " " + value
		}
		query := v.URL.Query()
		query[f.path+"."+f.operator] = slices.Delete(slices.Clone(f.values), i, i+1)
		chips = append(chips, filter{text, strings.TrimSuffix(linkWith(v.URL.EscapedPath(), query, "offset", ""), "?")})
	}
	return chips
}

func oneOf(values []sif.Value) sif.Condition {
	if len(values) == 1 {
		return sif.Is(values[0])
	}
	return sif.Condition{sif.In: append([]sif.Value{}, values...)}
}

// among returns the condition of an eq or an ne with several values.
func (f listFilter) among(values []sif.Value) []anyOf {
	if f.operator == "eq" {
		return []anyOf{{{f.path: oneOf(values)}}}
	} else if len(values) == 0 {
		return nil
	}
	return []anyOf{{f.is(sif.NotIn, values)}}
}

// conditions translates a filter whose values are written as the pages show them.
func (v *viewRequest) conditions(f listFilter) ([]anyOf, error) {
	p := f.property
	operator := sif.Operator(f.operator)
	switch {
	case f.operator == "null":
		return []anyOf{{f.is(sif.Eq, nil)}}, nil
	case f.operator == "notNull":
		return []anyOf{{f.is(sif.Ne, nil)}}, nil
	case operator == sif.Contains || operator == sif.StartsWith:
		var either anyOf
		for _, text := range f.values {
			either = append(either, v.textFilters(f.path, p, operator, text)...)
		}
		return []anyOf{either}, nil
	case p != nil && p.Type == ontology.DateTime:
		return v.timeConditions(f)
	}
	values := make([]sif.Value, len(f.values))
	for i, text := range f.values {
		values[i] = v.readShown(p, text)
	}
	if operator == sif.Eq || operator == sif.Ne {
		return f.among(values), nil
	}
	return []anyOf{{f.is(operator, values[len(values)-1])}}, nil
}

// timeConditions takes a day without a time for all of that day in the domain's zone.
func (v *viewRequest) timeConditions(f listFilter) (groups []anyOf, _ error) {
	var equal anyOf
	for _, text := range f.values {
		start, err := time.ParseInLocation(time.DateOnly, strings.TrimSpace(text), v.d.Location)
		end := start.AddDate(0, 0, 1)
		var either anyOf
		switch operator := sif.Operator(f.operator); {
		case err != nil:
			t, ok := readTime(text, v.d.Location)
			if !ok {
				return nil, fault.New(fault.Malformed, "Write a day such as 2024-03-01, or a time such as 2024-03-01 09:30.", "%q is not a time", text)
			}
			either = anyOf{f.is(operator, t)}
		case operator == sif.Eq:
			either = anyOf{{f.path: {sif.Gte: start, sif.Lt: end}}}
		case operator == sif.Ne:
			either = anyOf{f.is(sif.Lt, start), f.is(sif.Gte, end), f.is(sif.Eq, nil)}
		case operator == sif.Gt:
			either = anyOf{f.is(sif.Gte, end)}
		case operator == sif.Lte:
			either = anyOf{f.is(sif.Lt, end)}
		default:
			either = anyOf{f.is(operator, start)}
		}
		if f.operator == "eq" {
			equal = append(equal, either...)
		} else {
			groups = append(groups, either)
		}
	}
	if equal != nil {
		groups = append(groups, equal)
	}
	return groups, nil
}

// maxAlternatives bounds what the groups of a list's filters multiply to.
const maxAlternatives = 200

// requireAll makes a find meet each of some groups. It has only one list of alternatives, which becomes their product.
func requireAll(op *sif.Op, groups []anyOf) error {
	errTooComplex := fault.New(fault.Malformed, "Remove one of them.", "these filters cannot be combined")
	for _, group := range groups {
		if len(group) == 1 {
			if both, ok := intersect(op.Filters, group[0]); ok {
				op.Filters = both
				continue
			}
		}
		if op.Either == nil {
			op.Either = group
			continue
		}
		var product anyOf
		for _, a := range op.Either {
			for _, b := range group {
				both, ok := intersect(a, b)
				if !ok || len(product) == maxAlternatives {
					return errTooComplex
				}
				product = append(product, both)
			}
		}
		op.Either = product
	}
	return nil
}

// intersect returns filters that hold where both do. It fails if they give one operator two values, unless those bound a time.
func intersect(a, b sif.Filters) (_ sif.Filters, ok bool) {
	both := sif.Filters{}
	maps.Copy(both, a)
	for path, condition := range b {
		merged := sif.Condition{}
		maps.Copy(merged, a[path])
		for operator, value := range condition {
			other, taken := merged[operator]
			bound, isTime := value.(time.Time)
			otherBound, _ := other.(time.Time)
			switch {
			case !taken || (value == nil && other == nil):
				merged[operator] = value
			case !isTime || operator == sif.Eq || operator == sif.Ne:
				return nil, false
			case bound.Before(otherBound) == (operator == sif.Lt || operator == sif.Lte):
				merged[operator] = value
			}
		}
		both[path] = merged
	}
	return both, true
}
