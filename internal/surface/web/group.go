package web

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A list is grouped by the parameters "by" and "measure". A group is a property or, for a time, property:unit.
// A measure is "count", one that the entity declares, or function:property.

const groupRows = 200

var measureNames = map[sif.Function]string{sif.Sum: "Sum of", sif.Avg: "Average", sif.Median: "Median", sif.Min: "Lowest", sif.Max: "Highest"}

// A grouping is the choices of the form that groups a list, and those that the address has made.
type grouping struct {
	Groups, Measures []option
	By, Measure      []string
}

// Chosen returns the group at a place, or "".
func (g grouping) Chosen(i int) string { return append(slices.Clone(g.By), "", "")[i] }

// Measured reports whether a measure is among those chosen.
func (g grouping) Measured(value string) bool {
	return slices.Contains(g.Measure, value) || (len(g.Measure) == 0 && value == "count")
}

func (v *viewRequest) groupingOf(e *ontology.Entity) grouping {
	given := func(name string) []string {
		return slices.Compact(slices.DeleteFunc(v.URL.Query()[name], func(value string) bool { return value == "" }))
	}
	g := grouping{By: given("by"), Measure: given("measure"), Measures: []option{{"count", "Number of rows"}}}
	for _, d := range v.declaredMeasures(e) {
		g.Measures = append(g.Measures, option{d.Name, humanize(d.Name)})
	}
	for _, p := range v.role.Properties(e) {
		name := humanize(p.Name)
		isKey := len(e.Key) == 1 && e.Key[0] == p
		switch {
		case isKey || p.Type == ontology.JSON || p.Type == ontology.Text:
		case p.Type.Temporal():
			for _, unit := range []sif.Unit{sif.Day, sif.Week, sif.Month, sif.Quarter, sif.Year} {
				g.Groups = append(g.Groups, option{p.Name + ":" + string(unit), name + ", by " + string(unit)})
			}
		default:
			g.Groups = append(g.Groups, option{p.Name, name})
		}
		for _, fn := range []sif.Function{sif.Sum, sif.Avg, sif.Median, sif.Min, sif.Max} {
			if p.Type.Numeric() && p.Relation == nil && !slices.Contains(e.Key, p) {
				g.Measures = append(g.Measures, option{string(fn) + ":" + p.Name, measureNames[fn] + " " + strings.ToLower(name)})
			}
		}
	}
	return g
}

// declaredMeasures returns the measures of an entity that the caller has, with what is derived from them.
func (v *viewRequest) declaredMeasures(e *ontology.Entity) []*ontology.Definition {
	return slices.DeleteFunc(slices.Clone(v.role.Definitions(e)), func(d *ontology.Definition) bool {
		return d.OfRow() || (d.Derived != nil && slices.Contains(sif.WindowFunctions(), d.Derived.Fn))
	})
}

// measureOf returns the measure that a value of the parameter stands for. Its name is the value, as far as a name can be.
func measureOf(value string) sif.Measure {
	fn, field, ofProperty := strings.Cut(value, ":")
	switch {
	case ofProperty:
		return sif.Measure{As: fn + "_of_" + field, Fn: sif.Function(fn), Field: field}
	case value == "count":
		return sif.Measure{As: "number_of_rows", Fn: sif.Count}
	}
	return sif.Measure{As: value}
}

func nameAmong(options []option, value string) string {
	if i := slices.IndexFunc(options, func(o option) bool { return o.Value == value }); i >= 0 {
		return options[i].Name
	}
	return value
}

// groupedList completes a list's view with its groups in place of its rows: those of a time in its order, and others the largest first.
func (v *viewRequest) groupedList(e *ontology.Entity, view *listView) error {
	g := view.Grouping
	if len(g.Measure) == 0 {
		g.Measure = []string{"count"}
	}
	op := sif.Op{Entity: e.Name, Aggregate: &sif.Aggregate{By: g.By}}
	t := &table{Whole: true}
	for _, by := range g.By {
		t.Columns = append(t.Columns, column{Name: nameAmong(g.Groups, by)})
	}
	for _, value := range g.Measure {
		op.Aggregate.Measures = append(op.Aggregate.Measures, measureOf(value))
		t.Columns = append(t.Columns, column{Name: nameAmong(g.Measures, value), Numeric: true})
	}
	overTime := slices.ContainsFunc(g.By, func(by string) bool { return strings.Contains(by, ":") })
	if len(g.By) > 0 {
		op.Limit = new(v.pageSize(groupRows))
	}
	if len(g.By) > 0 && !overTime {
		op.Sort = []sif.Sort{{Field: op.Aggregate.Measures[0].As, Dir: sif.Desc}}
	}
	result, err := v.findListed(e, op, view)
	if err != nil {
		return err
	}
	for _, row := range result.Rows {
		t.Rows = append(t.Rows, v.groupCells(e, g.By, row))
	}
	v.resolveReferences()
	view.Table = t
	view.MoreGroups = result.More
	view.Grouped = groupedOf(t, len(g.By))
	switch {
	case view.Grouped == nil:
	case !overTime:
		view.Grouped.Lines = nil
		view.Grouped.View = "bars"
	case view.Grouped.Lines == nil:
		view.Grouped.View = "bars"
	default:
		view.Grouped.View = "lines"
	}
	return nil
}

func (v *viewRequest) groupCells(e *ontology.Entity, by []string, row sif.Row) (cells []*cell) {
	for i, value := range row.Values {
		var p *ontology.Property // nil for a period and for a measure
		if i < len(by) {
			p = e.Property(by[i])
		}
		c := v.value(e, p, value)
		if p != nil && p.Relation != nil && value != nil {
			c.Class = keyedClass
		}
		cells = append(cells, c)
	}
	return cells
}

// A measureFigure is the value of a declared measure over all the caller's rows.
type measureFigure struct{ Entity, Name, Description, Value, Href string }

// measures renders the declared measures. It loads after the overview, because they may read whole tables.
func (v *viewRequest) measures() error {
	var view struct {
		Figures  []measureFigure
		Problems []problem
	}
	for _, e := range v.entities() {
		own := slices.DeleteFunc(v.declaredMeasures(e), func(d *ontology.Definition) bool { return d.Entity != e && v.role.Can(d.Entity, sif.Find) })
		for _, d := range own {
			f := measureFigure{Entity: humanize(e.Name), Name: humanize(d.Name), Description: d.Description, Href: link(listLink(e), "measure", d.Name)}
			results, err := v.find(sif.Op{Entity: e.Name, Aggregate: &sif.Aggregate{Measures: []sif.Measure{{As: d.Name}}}})
			if err == nil {
				f.Value = inZone(figure(sif.Format(results[0].Rows[0].Values[0])), v.d.Location)
			} else if outage := v.problems(err)[0]; !slices.Contains(view.Problems, outage) {
				view.Problems = append(view.Problems, outage)
			}
			view.Figures = append(view.Figures, f)
		}
	}
	return v.renderFragment("measures", view)
}
