package web

import (
	"cmp"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// An option is a value with its name, for a select or a hidden field.
type option struct{ Value, Name string }

// A choice is a select for a parameter of the address, which may be left open.
type choice struct {
	Name, Chosen string
	Options      []string
}

func (v *viewRequest) choice(name string, options []string) choice {
	return choice{name, v.param(name), options}
}

// A control is the fields for a condition on one property.
type control struct {
	Operators []option
	// Type is that of the input, unless there are Choices.
	Type    string
	Choices []string
	// Picker is the address that suggests rows, and Zone that of a time of day.
	Picker, Zone string
}

var timeOperatorNames = map[string]string{"gte": "is on or after", "lte": "is on or before", "gt": "is after", "lt": "is before"}

func operatorName(p *ontology.Property, operator string) string {
	if p != nil && p.Type.Temporal() && timeOperatorNames[operator] != "" {
		return timeOperatorNames[operator]
	}
	return cmp.Or(operatorNames[operator], operator)
}

// filterControl renders the operators and the field that fit the property which the form has chosen.
func (v *viewRequest) filterControl() error {
	e, err := v.pathEntity()
	if err != nil {
		return err
	}
	p := v.propertyAt(e, v.param("field"))
	if p == nil {
		return fault.New(fault.NotFound, "", "%s has no property %q", e.Name, nearest.Clip(v.param("field")))
	}
	c := control{Type: "text"}
	operators := []string{"eq", "ne"}
	ordered := []string{"eq", "ne", "gte", "lte", "gt", "lt"}
	switch {
	case p.Relation != nil:
		if v.shownLabel(p.Relation.To) != nil || p.Type.Textual() {
			operators = append(operators, "contains", "startsWith")
		}
		if v.role.Can(p.Relation.To, sif.Find) {
			c.Picker = listLink(p.Relation.To) + "/choices"
		}
	case p.Values != nil:
		c.Choices = p.Values.Members
	case p.Type == ontology.Boolean:
		c.Choices = []string{"yes", "no"}
	case p.Type.Textual():
		operators = []string{"contains", "eq", "ne", "startsWith"}
	case p.Type.Numeric():
		c.Type = "number"
		operators = ordered
	case p.Type.Temporal():
		c.Type = "date"
		operators = ordered
	case p.Type == ontology.JSON:
		operators = nil
	}
	if p.Type == ontology.DateTime {
		c.Zone = v.d.Location.String()
	}
	for _, operator := range append(operators, "null", "notNull") {
		c.Operators = append(c.Operators, option{operator, operatorName(p, operator)})
	}
	return v.renderFragment("control", c)
}

// addFilter answers the form with the address of the list that has its filter too.
func (v *viewRequest) addFilter() error {
	query := v.URL.Query()
	operator := cmp.Or(query.Get("op"), "eq")
	param := query.Get("field") + "." + operator
	value := query.Get("value")
	if operator == "null" || operator == "notNull" {
		value = "true"
	} else if value != "" && query.Get("time") != "" {
		value += " " + query.Get("time")
	}
	switch {
	case value == "" || slices.Contains(query[param], value):
	case slices.Contains(repeatable, operator):
		query.Add(param, value)
	default:
		query.Set(param, value)
	}
	return v.redirect(linkWith(v.URL.EscapedPath(), query, "field", "", "op", "", "value", "", "time", ""))
}
