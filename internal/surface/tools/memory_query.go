package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/sif"
)

var errFull = errors.New("the result is full")

func memoryQuery(ctx context.Context, c call) (Result, error) {
	var text, asOf string
	err := c.read(func(r doc.Reader) doc.Fields { return doc.Fields{"sparql": r.Text(&text), "asOf": r.Text(&asOf)} })
	if err = cmp.Or(err, required("sparql", text)); err != nil {
		return Result{}, err
	}
	q, err := c.Memory().QueryAsOf(ctx, c.who, text, asOf)
	if err != nil {
		return Result{}, err
	}
	var out bytes.Buffer
	most := c.Domain.Workspace.Config.Limits.ResultBytes
	switch q.Form() {
	case sparql.Ask:
		err = q.WriteTable(ctx, &out, results.JSON)
	case sparql.Select:
		err = table(ctx, &out, q, most)
	default:
		return c.graph(ctx, q, most)
	}
	if err != nil {
		return Result{}, err
	}
	if warnings := q.Warnings(); len(warnings) > 0 {
		text, _ := doc.Marshal(warnings) // they hold only text
		out.Truncate(bytes.LastIndexByte(out.Bytes(), '}'))
		fmt.Fprintf(&out, `,"warnings":%s}`, text)
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, out.Bytes())
	return Result{JSON: compact.Bytes()}, err
}

// table writes SPARQL's JSON results, with "more" if they were cut at a row.
func table(ctx context.Context, out *bytes.Buffer, q *memory.Query, most int) error {
	var rows [][]rdf.Term
	size := 0
	err := q.Select(ctx, func(row []rdf.Term) error {
		for _, t := range row {
			size += len(t.Value)
		}
		size += 2
		if size > most {
			return errFull
		}
		rows = append(rows, slices.Clone(row))
		return nil
	})
	more := errors.Is(err, errFull)
	if err != nil && !more {
		return err
	}
	for ; ; rows, more = rows[:min(len(rows)-1, len(rows)*most/out.Len())], true {
		out.Reset()
		w, err := results.NewWriter(out, results.JSON, q.Vars())
		for i := 0; i < len(rows) && err == nil; i++ {
			err = w.Row(rows[i])
		}
		if err = cmp.Or(err, w.Close()); err != nil {
			return err
		}
		if more {
			out.Truncate(bytes.LastIndexByte(out.Bytes(), '}'))
			out.WriteString(`,"more":true}`)
		}
		if out.Len() <= most || len(rows) == 0 {
			return nil
		}
	}
}

func (c call) graph(ctx context.Context, q *memory.Query, most int) (Result, error) {
	var triples []rdf.Triple
	size := 0
	err := q.Triples(ctx, func(t rdf.Triple) error {
		// A line of N-Triples is longer than its Turtle, which leaves room for the prefixes.
		size += len(doc.AppendString(nil, t.String()))
		if size > most {
			return errFull
		}
		triples = append(triples, t)
		return nil
	})
	more := errors.Is(err, errFull)
	if err != nil && !more {
		return Result{}, err
	}
	var turtle bytes.Buffer
	options := syntax.WriteOptions{Prefixes: c.Memory().Vocabulary().Prefixes, KeepLabels: true}
	if err := syntax.Write(&turtle, syntax.Turtle, store.Dataset{Default: store.FromTriples(store.NewDict(), triples)}, options); err != nil {
		return Result{}, err
	}
	return answer(struct {
		TTL      string        `json:"ttl"`
		More     bool          `json:"more,omitempty"`
		Warnings []sif.Finding `json:"warnings,omitempty"`
	}{turtle.String(), more, q.Warnings()})
}
