package web

import (
	"encoding/base64"
	"encoding/csv"
	"html/template"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/internal/surface/web/chart"
)

// A grouped is a result with groups and measures, which can be seen as a table or as charts. It is the data of the template "grouped".
type grouped struct {
	Table *table
	Bars  []chart.Bars
	Lines []*chart.Lines
	// View is the one that is shown at first: table, bars or lines.
	View string
	// CSV is a data URL of the table.
	CSV template.URL
}

// groupedOf takes the first columns of a table for its groups, and each further one that holds numbers for a measure.
// It returns nil if there is nothing to draw.
func groupedOf(t *table, groups int) *grouped {
	if t == nil || groups == 0 || groups >= len(t.Columns) {
		return nil
	}
	g := &grouped{Table: t, View: "table", CSV: csvURL(t)}
	for i, c := range t.Columns {
		if i < groups || !c.Numeric {
			continue
		}
		points := make([]chart.Point, len(t.Rows))
		for j, row := range t.Rows {
			points[j].Text = row[i].Text
			for _, group := range row[:groups] {
				points[j].Groups = append(points[j].Groups, strings.TrimSpace(group.Text+" "+group.Note))
			}
		}
		g.Bars = append(g.Bars, chart.BarsOf(c.Name, points))
		if lines := chart.LinesOf(c.Name, points); lines != nil {
			g.Lines = append(g.Lines, lines)
		}
	}
	return g
}

// groupsOf returns how many of a result's first columns are groups: those that its intent names or, if that builds on
// an earlier find, those before the first number.
func groupsOf(intent *doc.Node, t *table) int {
	by := member(member(intent, "aggregate"), "by")
	switch {
	case t == nil:
		return 0
	case by.Kind == doc.String:
		return 1
	case len(by.Items) > 0 || member(intent, "from").Kind != doc.String:
		return len(by.Items)
	}
	return max(1, slices.IndexFunc(t.Columns, func(c column) bool { return c.Numeric }))
}

func csvURL(t *table) template.URL {
	var text strings.Builder
	w := csv.NewWriter(&text)
	var line []string
	for _, c := range t.Columns {
		line = append(line, tabular.Inert(c.Name))
	}
	_ = w.Write(line) // a builder takes anything
	for _, row := range t.Rows {
		for i, c := range row {
			line[i] = tabular.Inert(c.Text)
			if c.Class == nullClass {
				line[i] = ""
			}
		}
		_ = w.Write(line)
	}
	w.Flush()
	return template.URL("data:text/csv;charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(text.String())))
}
