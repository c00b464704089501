package web

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/surface/web/chart"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A cell is a value as it is shown. Href is always an address that this package has made.
type cell struct {
	Text, Href, Class string
	// Note follows the text in small type.
	Note string
	// Table is for rows within a row.
	Table *table
	// Words, if it is set, is shown in place of the text.
	Words wordDiff
}

// HTML renders the cell. It is Go and not a template for speed: cells are most of a large page.
func (c *cell) HTML() template.HTML {
	text := string(escapeText(c.Text))
	if c.Words != nil {
		text = string(c.Words.HTML())
	}
	if c.Class != "" {
		text = `<span class="` + c.Class + `">` + text + `</span>`
	}
	if c.Href != "" {
		text = `<a href="` + template.HTMLEscapeString(c.Href) + `">` + text + `</a>`
	}
	if c.Note != "" {
		text += ` <small>` + string(escapeText(c.Note)) + `</small>`
	}
	return template.HTML(text)
}

// A table is rows of cells under column headings.
type table struct {
	Columns []column
	Rows    [][]*cell
	// Whole says that the rows have no pages, so that no value may be cut.
	Whole bool
}

// A column is a table's heading. Href sorts by it.
type column struct {
	Name, Href string
	Sort       string // as aria-sort has it
	Numeric    bool
}

// Body renders the rows.
func (t *table) Body() template.HTML {
	var out strings.Builder
	for _, row := range t.Rows {
		out.WriteString("<tr>")
		for i, c := range row {
			if t.Columns[i].Numeric {
				out.WriteString(`<td class="numeric">`)
			} else {
				out.WriteString("<td>")
			}
			out.WriteString(string(c.HTML()) + "</td>")
		}
		out.WriteString("</tr>")
	}
	return template.HTML(out.String())
}

// nullClass marks a cell whose text stands for no value.
const nullClass = "null"

func null() *cell { return &cell{Text: chart.Null, Class: nullClass} }

// blank shows a null or an empty text.
func blank(value sif.Value) *cell {
	if value == nil {
		return null()
	}
	return &cell{Text: "empty", Class: nullClass}
}

// Long reports whether a field needs a line to itself.
func (c *cell) Long() bool { return len(c.Text) > 2*maxCellLength }

// find runs finds as the caller. It is the only path by which a page reads records.
func (v *viewRequest) find(ops ...sif.Op) (results []sif.Result, _ error) {
	for batch := range slices.Chunk(ops, v.Workspace.Config.Limits.Operations) {
		for i := range batch {
			batch[i].Op = sif.Find
		}
		r := v.d.Submit(v.Context(), v.who, app.Submission{Batch: sif.Batch{Operations: batch}, ReadOnly: true})
		if r.Status == sif.Refused {
			return nil, r.Errors
		} else if r.Status != sif.OK {
			return nil, fault.New(fault.Unavailable, r.Errors[0].Hint, "%s", r.Errors[0].Message)
		}
		results = append(results, r.Results...)
	}
	return results, nil
}

// pageSize keeps a page within the limit on a find's rows.
func (v *viewRequest) pageSize(wanted int) int { return min(wanted, v.Workspace.Config.Limits.Rows) }

// entities returns those that the caller may list.
func (v *viewRequest) entities() []*ontology.Entity {
	return slices.DeleteFunc(slices.Clone(v.role.Entities()), func(e *ontology.Entity) bool { return !v.role.Can(e, sif.Find) })
}

// visibleProperties keeps the properties that the caller is shown, if only masked.
func (v *viewRequest) visibleProperties(e *ontology.Entity, properties ...*ontology.Property) (kept []*ontology.Property) {
	for _, p := range properties {
		if v.role.Shows(e, p) && !slices.Contains(kept, p) {
			kept = append(kept, p)
		}
	}
	return kept
}

func names(properties []*ontology.Property) (list []string) {
	for _, p := range properties {
		list = append(list, p.Name)
	}
	return list
}

// labelFields returns the fields that a row's link and label need, and those of more that the caller may see.
func (v *viewRequest) labelFields(e *ontology.Entity, more ...*ontology.Property) []string {
	return names(v.visibleProperties(e, slices.Concat(e.Key, e.Label, more)...))
}

func (v *viewRequest) label(e *ontology.Entity, row sif.Row) string {
	join := func(properties []*ontology.Property) string {
		var parts []string
		for _, p := range properties {
			if value := row.Get(p.Name); value != nil {
				parts = append(parts, v.format(p, value))
			}
		}
		if len(properties) > 0 && slices.Contains(e.Key, properties[0]) {
			return strings.Join(parts, " · ")
		}
		return strings.Join(parts, " ") // as of a first and a last name
	}
	if len(e.Label) > 0 && join(e.Label) != "" && (len(e.Label) > 1 || e.Label[0].Type != ontology.Integer) {
		return join(e.Label)
	} else if len(e.Key) == 1 && e.Key[0].Type.Textual() {
		return cmp.Or(join(e.Key), humanize(e.Name))
	}
	return strings.TrimSpace(humanize(e.Name) + " " + join(e.Key))
}

func listLink(e *ontology.Entity) string { return "records/" + url.PathEscape(e.Name) }

// hasRowPages reports whether an entity's rows have pages of their own for the caller.
func (v *viewRequest) hasRowPages(e *ontology.Entity) bool {
	return len(e.Key) > 0 && len(v.visibleProperties(e, e.Key...)) == len(e.Key) && v.role.Can(e, sif.Find)
}

// rowLink returns the page of a row, or "" if the caller has no way to name it.
func (v *viewRequest) rowLink(e *ontology.Entity, row sif.Row) string {
	if !v.hasRowPages(e) {
		return ""
	}
	query := url.Values{}
	for _, p := range e.Key {
		if row.Get(p.Name) == nil {
			return ""
		}
		query.Add("key", sif.Format(row.Get(p.Name)))
	}
	return listLink(e) + "?" + query.Encode()
}

func (v *viewRequest) format(p *ontology.Property, value sif.Value) string {
	if typed, err := p.Parse(value); err == nil { // one from the log has lost its type
		value = typed
	}
	switch value := value.(type) {
	case time.Time:
		return formatTime(value, v.d.Location)
	case bool:
		if value {
			return "yes"
		}
		return "no"
	}
	return sif.Format(value)
}

// value shows a property's value. One that names another row gets that row's label before the page is sent.
func (v *viewRequest) value(e *ontology.Entity, p *ontology.Property, value sif.Value) *cell {
	if value == nil || value == "" {
		return blank(value)
	} else if p == nil { // the ontology no longer has it
		return &cell{Text: sif.Format(value)}
	}
	c := &cell{Text: v.format(p, value)}
	switch {
	case p.Relation != nil:
		v.addReference(c, p.Relation.To, p.Relation.Remote, value)
	case e.Lifecycle != nil && p == e.Lifecycle.Property:
		c.Class = "badge " + stateTone(e.Lifecycle, c.Text)
	case p.Values != nil || p.Name == ontology.TypeName:
		c.Class = "tag"
	case p.Type == ontology.JSON || p.Type == ontology.UUID:
		c.Class = "mono"
	case p.Type.Temporal():
		c.Class = "figures"
	}
	return c
}

// stateTone returns the CSS class of a lifecycle state: one each for the initial, an intermediate and a final state.
func stateTone(l *ontology.Lifecycle, state string) string {
	switch {
	case state == l.Initial:
		return "info"
	case slices.ContainsFunc(l.Transitions, func(t *ontology.Transition) bool { return slices.Contains(t.From, state) }):
		return "good"
	}
	return ""
}

// A reference is a cell that holds the key of another row, and will show that row's label.
type reference struct {
	cell   *cell
	entity *ontology.Entity
	by     *ontology.Property
	value  sif.Value
}

func (v *viewRequest) addReference(c *cell, e *ontology.Entity, by *ontology.Property, value sif.Value) {
	if typed, err := by.Parse(value); err == nil && v.role.Can(e, sif.Find) && v.role.Sees(e, by) {
		v.references = append(v.references, reference{c, e, by, typed})
	}
}

// resolveReferences gives references their labels and links, with one find for each entity. A row that cannot be found stays a bare key.
func (v *viewRequest) resolveReferences() {
	type target struct {
		entity *ontology.Entity
		by     *ontology.Property
	}
	waiting := map[target]map[sif.Value][]*cell{}
	for _, r := range v.references {
		to := target{r.entity, r.by}
		if waiting[to] == nil {
			waiting[to] = map[sif.Value][]*cell{}
		}
		waiting[to][r.value] = append(waiting[to][r.value], r.cell)
	}
	v.references = nil
	var ops []sif.Op
	var targets []target
	for to, cells := range waiting {
		for values := range slices.Chunk(slices.Collect(maps.Keys(cells)), v.pageSize(v.Workspace.Config.Limits.InList)) {
			ops = append(ops, sif.Op{Entity: to.entity.Name, Filters: sif.Filters{to.by.Name: {sif.In: values}}, Fields: v.labelFields(to.entity, to.by), Limit: new(len(values))})
			targets = append(targets, to)
		}
	}
	results, _ := v.find(ops...) // the keys still say which rows are meant
	for i, result := range results {
		to := targets[i]
		for _, row := range result.Rows {
			for _, c := range waiting[to][row.Get(to.by.Name)] {
				key := c.Text
				c.Text = v.label(to.entity, row)
				c.Href = v.rowLink(to.entity, row)
				if c.Class == keyedClass && !strings.Contains(c.Text, key) {
					c.Note = key
				}
			}
		}
	}
}

// keyedClass marks a reference that shows its key beside its label, since two rows may have one label.
const keyedClass = "keyed"

// columnsOf chooses up to limit properties for a list: label and key, the state, the required ones, then other short ones.
// Rows that have no page of their own show all their properties.
func (v *viewRequest) columnsOf(e *ontology.Entity, limit int, without *ontology.Property) []*ontology.Property {
	if !v.hasRowPages(e) {
		return v.role.Shown(e)
	}
	first := slices.Concat(e.Label, e.Key)
	if len(e.Key) > 0 && e.Key[0].Generate != "" && e.Key[0].Type.Textual() {
		first = slices.Concat(e.Key, e.Label)
	} else if len(e.Label) > 0 && len(e.Key) == 1 && !e.Key[0].Type.Textual() {
		first = slices.Clone(e.Label)
	}
	if e.Lifecycle != nil {
		first = append(first, e.Lifecycle.Property)
	}
	rest := slices.DeleteFunc(slices.Clone(e.Properties), func(p *ontology.Property) bool {
		return p == without || p.Type == ontology.Text || p.Type == ontology.JSON || slices.Contains(e.Key, p) || (p.Name == ontology.TypeName && len(e.Subtypes) == 0)
	})
	required := slices.DeleteFunc(slices.Clone(rest), func(p *ontology.Property) bool { return !p.Required })
	all := v.visibleProperties(e, slices.Concat(first, required, rest)...)
	if len(all) == 0 {
		all = e.Key
	}
	return all[:min(limit, len(all))]
}

// table builds the table of some rows. The first cell of each links to the row's page.
func (v *viewRequest) table(e *ontology.Entity, properties []*ontology.Property, rows []sif.Row) *table {
	t := &table{Whole: !v.hasRowPages(e)}
	for _, p := range properties {
		t.Columns = append(t.Columns, column{Name: humanize(p.Name), Numeric: len(t.Columns) > 0 && p.Type.Numeric() && p.Relation == nil})
	}
	for _, row := range rows {
		var cells []*cell
		page := v.rowLink(e, row)
		for i, p := range properties {
			var c *cell
			switch value := row.Get(p.Name); {
			case i > 0 || page == "":
				c = v.value(e, p, value)
			case value == nil || value == "":
				c = blank(value)
				c.Href = page
				c.Note = v.label(e, row)
			default:
				c = &cell{Text: v.format(p, value), Href: page, Class: "strong"}
			}
			cells = append(cells, c)
			if page != "" && len(c.Text) > 4*maxCellLength {
				c.Text = fmt.Sprintf("%.*s…", maxCellLength, c.Text)
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

// maxCellLength is how much of a long value a list shows. The row's page has all of it.
const maxCellLength = 80
