package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// fieldPrefix keeps the names of the ontology apart from those of a form's own inputs.
const fieldPrefix = "f."

// A formField is the input for one value, or a group of fields: those of a record, or the items of a list.
type formField struct {
	// Name is its path in the form, such as f.changes.0.item.
	Name, Label, Hint string
	Required, Focus   bool
	// Type is that of the input, or "textarea" or "select".
	Type    string
	Choices []string
	// Picker is the address that suggests rows.
	Picker, Placeholder string
	Text                string
	// Was, unless it is nil, is the text that an edit began with.
	Was      *string
	Parts    []*formField
	Many     bool
	Problems []problem

	property *ontology.Property
	// rows, if it is set, is the entity of the row that it names by the property by.
	rows *ontology.Entity
	by   *ontology.Property
	// newItem makes an item of a list.
	newItem func() *formField
}

// maxFormItems bounds the lists of a form.
const maxFormItems = 200

// paramField returns the empty field for a parameter of a command.
func (v *viewRequest) paramField(p *ontology.Param) *formField {
	f := v.propertyField(p.Property)
	switch {
	case p.Many:
		one := *p
		one.Many = false
		f.Many = true
		f.newItem = func() *formField { return v.paramField(&one) }
		for range max(1, min(p.MinItems, maxFormItems)) {
			f.addItem()
		}
	case p.Row != nil:
		v.namesRow(f, p.Row, p.Row.Key[0])
	}
	for _, part := range p.Fields {
		if !p.Many {
			f.Parts = append(f.Parts, v.paramField(part))
		}
	}
	f.rename(f.Name)
	return f
}

// propertyField returns the empty field whose control fits a property.
func (v *viewRequest) propertyField(p *ontology.Property) *formField {
	filled := p.Default != nil || p.DefaultFrom != ""
	f := &formField{Name: fieldPrefix + p.Name, Label: humanize(p.Name), Hint: p.Description, Required: p.Required && !filled, Type: "text", property: p}
	if p.Default != nil {
		f.Placeholder = v.format(p, p.Default)
	}
	switch {
	case p.Relation != nil:
		v.namesRow(f, p.Relation.To, p.Relation.Remote)
	case p.Values != nil:
		f.Type = "select"
		f.Choices = p.Values.Members
	case p.Type == ontology.Boolean:
		f.Type = "select"
		f.Choices = []string{"yes", "no"}
	case p.Type == ontology.Text || p.Type == ontology.JSON:
		f.Type = "textarea"
	case p.Type.Numeric():
		f.Type = "number"
	case p.Type == ontology.Date:
		f.Type = "date"
	case p.Type == ontology.DateTime:
		f.Type = "datetime-local"
		f.Hint = strings.TrimSpace(f.Hint + " In " + v.d.Location.String() + ".")
	}
	return f
}

func (v *viewRequest) namesRow(f *formField, e *ontology.Entity, by *ontology.Property) {
	f.Type = "text"
	f.rows = e
	f.by = by
	f.Placeholder = fmt.Sprintf("%s of the %s", humanize(by.Name), strings.ToLower(humanize(e.Name)))
	if v.role.Reads(e, by) {
		f.Picker = link(listLink(e)+"/choices", "by", by.Name)
		f.Placeholder = "Type to search"
	}
}

// rename gives a field its path, and its parts theirs.
func (f *formField) rename(name string) {
	f.Name = name
	for i, part := range f.Parts {
		if f.Many {
			part.Label = fmt.Sprint("No. ", i+1)
			part.rename(fmt.Sprint(name, ".", i))
		} else {
			part.rename(name + "." + part.property.Name)
		}
	}
}

func (f *formField) addItem() *formField {
	item := f.newItem()
	item.Hint = ""
	item.waive()
	f.Parts = append(f.Parts, item)
	f.rename(f.Name)
	return item
}

func (f *formField) focus() {
	f.Focus = true
	if f.Parts != nil {
		f.Parts[0].focus()
	}
}

// waive lets the browser send a field empty, as an item of a list that is not needed is left.
func (f *formField) waive() {
	f.Required = false
	for _, part := range f.Parts {
		part.waive()
	}
}

func findField(fields []*formField, name string) *formField {
	for _, f := range fields {
		if f.Name == name {
			return f
		} else if part := findField(f.Parts, name); part != nil {
			return part
		}
	}
	return nil
}

// fill takes the texts that were posted under a name, and reports whether it has any input there. It drops the empty items of lists.
func (f *formField) fill(posted url.Values, name string) (found bool) {
	switch {
	case f.Many:
		f.Parts = nil
		for i := range maxFormItems {
			item := f.addItem()
			present := item.fill(posted, fmt.Sprint(name, ".", i))
			if item.blank() {
				f.Parts = f.Parts[:len(f.Parts)-1]
			}
			if !present {
				break
			}
			found = true
		}
		if len(f.Parts) == 0 {
			f.addItem()
		}
		f.rename(f.Name)
	case f.Parts != nil:
		for _, part := range f.Parts {
			found = part.fill(posted, name+"."+part.property.Name) || found
		}
	case posted.Has(name):
		f.show(lineBreaks.Replace(posted.Get(name)))
		if f.Was != nil {
			f.Was = new(lineBreaks.Replace(posted.Get("was." + name)))
		}
		return true
	}
	return found
}

func (f *formField) blank() bool {
	return strings.TrimSpace(f.Text) == "" && !slices.ContainsFunc(f.Parts, func(part *formField) bool { return !part.blank() })
}

// show sets the text. One that the control would alter, such as NaN in a field for numbers, gets a plain control.
func (f *formField) show(text string) {
	f.Text = text
	_, notNumber := (&ontology.Property{Type: ontology.Float}).Parse(text)
	_, notDate := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	switch {
	case text == "":
	case f.Type == "select" && !slices.Contains(f.Choices, text):
		f.Choices = append(slices.Clone(f.Choices), text)
	case f.Type == "text" && strings.ContainsAny(text, "\r\n"):
		f.Type = "textarea"
	case f.Type == "number" && notNumber != nil, strings.HasPrefix(f.Type, "date") && notDate != nil:
		f.Type = "text"
	}
}

// preset shows a stored value in a field.
func (v *viewRequest) preset(f *formField, value sif.Value) {
	t, isTime := value.(time.Time)
	switch {
	case value == nil:
	case f.rows != nil:
		f.show(v.pickOf(f.rows, f.by, value))
	case isTime:
		f.show(strings.TrimSuffix(t.In(v.d.Location).Format("2006-01-02T15:04:05"), ":00")) // as browsers send it back
	default:
		f.show(lineBreaks.Replace(v.format(f.property, value)))
	}
}

// readFields returns the values of the fields that are filled in or changed, and whether all could be read.
func (v *viewRequest) readFields(fields []*formField) (data sif.Data, valid bool) {
	data = sif.Data{}
	valid = true
	for _, f := range fields {
		if (f.Was == nil && f.blank()) || (f.Was != nil && *f.Was == f.Text) {
			continue
		}
		value, ok := v.readField(f)
		data[f.property.Name] = value
		valid = valid && ok
	}
	return data, valid
}

func (v *viewRequest) readField(f *formField) (_ sif.Value, valid bool) {
	var value sif.Value
	var err error
	switch {
	case f.Many:
		items := make([]sif.Value, len(f.Parts))
		valid = true
		for i, item := range f.Parts {
			var ok bool
			items[i], ok = v.readField(item)
			valid = valid && ok
		}
		return items, valid
	case f.Parts != nil:
		return v.readFields(f.Parts)
	case f.blank():
	case f.rows != nil:
		value, err = v.picked(f.rows, f.by, strings.TrimSpace(f.Text))
	case f.property.Type == ontology.JSON:
		if _, err := doc.ParseJSON([]byte(f.Text), doc.DefaultDepth); err != nil {
			f.Problems = []problem{{Message: "This is not JSON: " + err.Error()}}
			return nil, false
		}
		value = sif.JSON(f.Text)
	default:
		value = v.readShown(f.property, f.Text)
	}
	f.Problems = v.problems(err)
	return value, err == nil
}

// inWords words an error of the engine for the field that it stands beside.
func (f *formField) inWords(e *sif.Error) string {
	if e.Code == sif.Required && f.blank() {
		return "This is needed."
	}
	return strings.TrimSpace(sentence(strings.TrimPrefix(e.Message, f.property.Name+": ")) + " " + hintForPeople(e))
}

// Unchosen names the empty option of a select.
func (f *formField) Unchosen() string {
	if f.Placeholder != "" && f.Was == nil {
		return f.Placeholder + " (by default)"
	}
	return cmp.Or(map[bool]string{true: "Choose…"}[f.Required], "—")
}
