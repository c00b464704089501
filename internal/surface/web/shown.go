package web

import (
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// People filter, search and sort by what a page shows: a row's label, yes and no, and times in the domain's zone.

// readShown is the inverse of [viewRequest.format]. What it cannot read stays a text, for the engine to judge.
func (v *viewRequest) readShown(p *ontology.Property, text string) sif.Value {
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case p == nil:
	case p.Type == ontology.Boolean && (word == "yes" || word == "no"):
		return word == "yes"
	case p.Type == ontology.DateTime:
		if t, ok := readTime(text, v.d.Location); ok {
			return t
		}
	}
	return text
}

// readTime reads a time as pages show it, as a browser's field sends it, or in RFC 3339.
func readTime(text string, zone *time.Location) (time.Time, bool) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{"2006-01-02 15:04", "2006-01-02 15:04:05", "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		for _, suffix := range []string{"", " MST"} {
			// An abbreviation of another zone would be read as UTC.
			if t, err := time.ParseInLocation(layout+suffix, text, zone); err == nil && (t.Location() == zone || t.Location() == time.UTC) {
				return t, true
			}
		}
	}
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	return t, err == nil
}

// shownLabel returns the properties by which the caller is shown an entity's rows and can look for them, or none if that is by their keys.
func (v *viewRequest) shownLabel(e *ontology.Entity) []*ontology.Property {
	if !v.role.Can(e, sif.Find) {
		return nil
	}
	var label []*ontology.Property
	for _, p := range e.Label {
		if v.role.Sees(e, p) {
			label = append(label, p)
		}
	}
	return label
}

// labelFilters looks for a text in the parts of a label, each under a prefix, and in two parts as a whole name.
func labelFilters(prefix string, label []*ontology.Property, operator sif.Operator, text string) (either anyOf) {
	label = slices.DeleteFunc(slices.Clone(label), func(p *ontology.Property) bool { return !p.Type.Textual() })
	for i, p := range label {
		if i == 0 || operator == sif.Contains {
			either = append(either, sif.Filters{prefix + p.Name: {operator: text}})
		}
	}
	if first, last, ok := strings.Cut(text, " "); ok && len(label) == 2 {
		either = append(either, sif.Filters{prefix + label[0].Name: {operator: first}, prefix + label[1].Name: {operator: strings.TrimPrefix(last, "· ")}})
	}
	return either
}

// textFilters looks for a text in a property or, if that is a relation, in the label of its row.
func (v *viewRequest) textFilters(path string, p *ontology.Property, operator sif.Operator, text string) anyOf {
	if p != nil && p.Relation != nil {
		if either := labelFilters(path+".", v.shownLabel(p.Relation.To), operator, text); either != nil {
			return either
		}
	}
	return anyOf{{path: {operator: text}}}
}

// searchFilters looks for a text in a row's key, its label, its other texts, and all that some columns show.
func (v *viewRequest) searchFilters(e *ontology.Entity, text string, columns ...*ontology.Property) (either anyOf) {
	text = strings.TrimSpace(text)
	label := v.shownLabel(e)
	either = labelFilters("", label, sif.Contains, text)
	for _, p := range v.role.Properties(e) {
		shown := slices.Contains(columns, p) || slices.Contains(e.Key, p)
		switch {
		case p.Rollup != nil || (slices.Contains(label, p) && p.Type.Textual()):
		case p.Relation != nil && shown && slices.ContainsFunc(v.shownLabel(p.Relation.To), func(p *ontology.Property) bool { return p.Type.Textual() }):
			either = append(either, v.textFilters(p.Name, p, sif.Contains, text)...)
		case p.Values != nil:
			members := slices.DeleteFunc(slices.Clone(p.Values.Members), func(m string) bool { return !strings.Contains(strings.ToLower(m), strings.ToLower(text)) })
			if shown && len(members) > 0 {
				either = append(either, sif.Filters{p.Name: oneOf(valuesOf(members))})
			}
		case p.Type.Textual() && (shown || p.Relation == nil):
			either = append(either, sif.Filters{p.Name: {sif.Contains: text}})
		case shown && p.Type != ontology.JSON:
			if value, err := p.Parse(v.readShown(p, text)); err == nil {
				either = append(either, sif.Filters{p.Name: sif.Is(value)})
			}
		}
	}
	return either
}

func valuesOf(texts []string) (values []sif.Value) {
	for _, text := range texts {
		values = append(values, text)
	}
	return values
}

// sortBy orders by a property or, if that is a relation, by the label of its row.
func (v *viewRequest) sortBy(e *ontology.Entity, path string, descending bool) (order []sif.Sort) {
	by := sif.Sort{Field: path, Dir: sif.Asc}
	if descending {
		by.Dir = sif.Desc
	}
	if p := v.propertyAt(e, path); p != nil && p.Relation != nil {
		for _, part := range v.shownLabel(p.Relation.To) {
			order = append(order, sif.Sort{Field: path + "." + part.Name, Dir: by.Dir})
		}
	}
	if order == nil {
		order = []sif.Sort{by}
	}
	return order
}

// rowsNamed returns the values of a property in the rows that some texts name, each by that value or by its label,
// and how each text is shown. A text that names no row of the caller's may still be the value of one.
func (v *viewRequest) rowsNamed(e *ontology.Entity, by *ontology.Property, texts []string) (values []sif.Value, shown []string, _ error) {
	shown = slices.Clone(texts)
	for i, text := range texts {
		text = strings.TrimSpace(text)
		var rows []sif.Row
		value, notValue := by.Parse(strings.TrimPrefix(text, humanize(e.Name)+" "))
		if notValue == nil {
			values = append(values, value)
		}
		if !v.role.Can(e, sif.Find) || !v.role.Sees(e, by) {
			continue
		}
		if notValue == nil {
			results, err := v.find(sif.Op{Entity: e.Name, Filters: sif.Filters{by.Name: sif.Is(value)}, Fields: v.labelFields(e, by), Limit: new(1)})
			if err != nil {
				return nil, shown, err
			}
			rows = results[0].Rows
		}
		if len(rows) > 0 {
			shown[i] = v.label(e, rows[0])
			continue
		}
		rows, err := v.rowsLabelled(e, by, text)
		if err != nil {
			return nil, shown, err
		}
		for _, row := range rows {
			shown[i] = v.label(e, row)
			values = append(values, row.Get(by.Name))
		}
	}
	return values, shown, nil
}

// rowsLabelled returns the rows whose label is a text, in any letter case.
func (v *viewRequest) rowsLabelled(e *ontology.Entity, by *ontology.Property, text string) ([]sif.Row, error) {
	label := v.shownLabel(e)
	var either anyOf
	part := func(p *ontology.Property, text string) sif.Condition {
		if p.Type.Textual() && p.Values == nil {
			return sif.Condition{sif.StartsWith: text}
		} else if value, err := p.Parse(v.readShown(p, text)); err == nil {
			return sif.Is(value)
		}
		return nil
	}
	for _, p := range label { // the others may be null
		if whole := part(p, text); whole != nil {
			either = append(either, sif.Filters{p.Name: whole})
		}
	}
	// The first part ends at one of the spaces. If there are two, the second is what remains.
	for at, r := range text {
		if r != ' ' || len(label) < 2 || len(either) == maxAlternatives {
			continue
		}
		parts := sif.Filters{label[0].Name: part(label[0], text[:at])}
		if len(label) == 2 {
			parts[label[1].Name] = part(label[1], strings.TrimPrefix(text[at+1:], "· "))
		}
		if parts[label[0].Name] != nil && (len(label) > 2 || parts[label[1].Name] != nil) {
			either = append(either, parts)
		}
	}
	if either == nil {
		return nil, nil
	}
	results, err := v.find(sif.Op{Entity: e.Name, Either: either, Fields: v.labelFields(e, by), Limit: new(v.pageSize(v.Workspace.Config.Limits.InList))})
	if err != nil {
		return nil, err
	} else if results[0].More {
		return nil, fault.New(fault.Malformed, "Give its key, or use “contains”.", "too many rows of %s have a label like %q", e.Name, nearest.Clip(text))
	}
	return slices.DeleteFunc(results[0].Rows, func(row sif.Row) bool { return !strings.EqualFold(v.label(e, row), text) }), nil
}
