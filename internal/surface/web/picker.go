package web

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A picker is a text field that suggests rows. In a filter it takes their labels. In a form it must name
// exactly one, and two rows may have one label, so there it takes a pick: "Rex (7)".

const pickerRows = 20

// choices renders the labels of some rows that hold a text or, with the parameter "by", their picks.
func (v *viewRequest) choices() error {
	e, err := v.pathEntity()
	if err != nil {
		return err
	}
	op := sif.Op{Entity: e.Name, Fields: v.labelFields(e), Limit: new(v.pageSize(pickerRows))}
	by := e.Property(v.param("by"))
	if by != nil {
		op.Fields = v.labelFields(e, by)
	}
	if text := strings.TrimSpace(v.param("q")); text != "" {
		op.Either = labelFilters("", v.shownLabel(e), sif.Contains, text)
		if op.Either == nil {
			op.Either = v.searchFilters(e, text)
		} else if by != nil && by.Type.Textual() && by.Values == nil && v.role.Sees(e, by) {
			op.Either = append(op.Either, sif.Filters{by.Name: {sif.StartsWith: text}})
		}
	}
	results, err := v.find(op)
	if err != nil {
		return err
	}
	var texts []string
	for _, row := range results[0].Rows {
		if by == nil {
			texts = append(texts, v.label(e, row))
		} else if row.Get(by.Name) != nil {
			texts = append(texts, v.pick(e, by, row))
		}
	}
	slices.Sort(texts)
	return v.renderFragment("options", slices.Compact(texts))
}

func (v *viewRequest) pick(e *ontology.Entity, by *ontology.Property, row sif.Row) string {
	label := strings.Join(strings.Fields(v.label(e, row)), " ")
	value := sif.Format(row.Get(by.Name))
	if label == value || label == humanize(e.Name)+" "+value {
		return value
	}
	return label + " (" + value + ")"
}

// rowBy returns the row that has a value, or nil if the caller finds none.
func (v *viewRequest) rowBy(e *ontology.Entity, by *ontology.Property, value sif.Value) *sif.Row {
	typed, err := by.Parse(value)
	if err != nil || !v.role.Reads(e, by) {
		return nil
	}
	results, err := v.find(sif.Op{Entity: e.Name, Filters: sif.Filters{by.Name: sif.Is(typed)}, Fields: v.labelFields(e, by), Limit: new(1)})
	if err != nil || len(results[0].Rows) == 0 { // the write will say what is wrong with the store
		return nil
	}
	return &results[0].Rows[0]
}

// pickOf returns the pick of the row that has a value, or else the value.
func (v *viewRequest) pickOf(e *ontology.Entity, by *ontology.Property, value sif.Value) string {
	if row := v.rowBy(e, by, value); row != nil {
		return v.pick(e, by, *row)
	}
	return sif.Format(value)
}

// maxPickParentheses is how many of a text's last "(" are tried as the start of a value.
const maxPickParentheses = 3

// picked returns the value of the row that a text names: as a value, as a pick, or as a label that only one row has.
func (v *viewRequest) picked(e *ontology.Entity, by *ontology.Property, text string) (sif.Value, error) {
	if !v.role.Reads(e, by) || v.rowBy(e, by, text) != nil {
		return text, nil
	}
	body, closed := strings.CutSuffix(text, ")")
	end := len(body)
	for range maxPickParentheses {
		end = strings.LastIndex(body[:end], " (")
		if !closed || end < 0 {
			break
		}
		if row := v.rowBy(e, by, body[end+len(" ("):]); row != nil && v.pick(e, by, *row) == text {
			return row.Get(by.Name), nil
		}
	}
	rows, err := v.rowsLabelled(e, by, text)
	name := strings.ToLower(humanize(e.Name))
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, fault.New(fault.NotFound, "Choose one from the list.", "there is no %s %q", name, nearest.Clip(text))
	case len(rows) > 1:
		return nil, fault.New(fault.Malformed, "Choose one from the list.", "%d rows are called %q", len(rows), nearest.Clip(text))
	}
	return rows[0].Get(by.Name), nil
}
