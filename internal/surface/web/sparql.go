package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
)

// sparqlView is the data of the template "sparql".
type sparqlView struct {
	Query, Prefixes string
	Ran, More       bool
	Table           *table
	Answer          string // of an ASK
	Millis          float64
	Download        string
	Problems        []problem
	AsOf            asOfControl
}

const (
	defaultQuery = "SELECT ?class (COUNT(?thing) AS ?things)\nWHERE { ?thing a ?class }\nGROUP BY ?class\nORDER BY DESC(?things)"
	queryRows    = 500
)

var errPageFull = errors.New("the page is full")

func (v *viewRequest) sparql() error {
	m, err := v.d.Graph()
	if err != nil {
		return err
	} else if !v.seesMemory {
		return fault.New(fault.Forbidden, "", "the role %s cannot read the memory", v.role.Name)
	}
	text := lineBreaks.Replace(v.param("query"))
	view := sparqlView{Query: cmp.Or(text, defaultQuery), Ran: text != "", Prefixes: strings.Join(sortedKeys(m.Vocabulary().Prefixes), ": ") + ":"}
	view.AsOf = v.asOfControl()
	if view.Ran {
		start := time.Now()
		q, err := m.QueryAsOf(v.Context(), v.who, text, view.AsOf.Value)
		if err == nil && v.param("download") != "" && q.Tabular() {
			return v.download(v.d.ID+".csv", results.CSV.MediaType(), func(w io.Writer) error { return writeSpreadsheet(v.Context(), w, q) })
		} else if err == nil {
			err = v.answer(m, q, &view)
		}
		view.More = errors.Is(err, errPageFull)
		if !view.More {
			view.Problems = v.problems(err)
		}
		view.Millis = float64(time.Since(start).Microseconds()) / 1000
	}
	return v.renderPage(page{Title: "SPARQL", Section: "sparql"}, "sparql", view)
}

// writeSpreadsheet writes CSV in which an apostrophe keeps each text from being taken for a formula.
func writeSpreadsheet(ctx context.Context, w io.Writer, q *memory.Query) error {
	if q.Form() == sparql.Ask {
		return q.WriteTable(ctx, w, results.CSV)
	}
	table, err := results.NewWriter(w, results.CSV, q.Vars())
	if err != nil {
		return err
	}
	err = q.Select(ctx, func(row []rdf.Term) error {
		row = slices.Clone(row)
		for i, term := range row {
			row[i].Value = tabular.Inert(term.Value)
		}
		return table.Row(row)
	})
	if err != nil {
		return err
	}
	return table.Close()
}

func (v *viewRequest) answer(m *memory.Memory, q *memory.Query, view *sparqlView) error {
	if q.Form() == sparql.Ask {
		yes, err := q.Ask(v.Context())
		view.Answer = "No"
		if yes {
			view.Answer = "Yes"
		}
		return err
	}
	t := new(table)
	columns := []string{"subject", "predicate", "object"}
	view.Table = t
	if q.Tabular() {
		columns = q.Vars()
		view.Download = v.currentURL("download", "csv")
	}
	for _, name := range columns {
		t.Columns = append(t.Columns, column{Name: name})
	}
	namer := m.Namer(v.Context(), v.who)
	add := func(row []rdf.Term) error {
		if len(t.Rows) == queryRows {
			return errPageFull
		}
		cells := make([]*cell, len(row))
		for i, term := range row {
			cells[i] = null()
			if !term.IsZero() {
				cells[i] = v.nodeCell(namer.Node(term), true)
			}
		}
		t.Rows = append(t.Rows, cells)
		return nil
	}
	if q.Tabular() {
		return q.Select(v.Context(), add)
	}
	return q.Triples(v.Context(), func(t rdf.Triple) error { return add([]rdf.Term{t.S, t.P, t.O}) })
}
