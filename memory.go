package ontogate

import (
	"context"
	"io"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/sif"
)

// withMemory calls use with the current version's memory, and who the caller is there.
func (d *Domain) withMemory(caller sif.Caller, use func(*memory.Memory, access.Principal) error) error {
	current, who, err := d.as(caller)
	if err != nil {
		return err
	}
	defer current.Release()
	m, err := current.Graph()
	if err != nil {
		return err
	}
	return use(m, who)
}

// Ingest proposes facts to the domain's memory. Facts that are refused are an answer, not an error.
func (d *Domain) Ingest(ctx context.Context, caller sif.Caller, facts sif.Facts) (response sif.FactsResponse, err error) {
	err = d.withMemory(caller, func(m *memory.Memory, who access.Principal) (err error) {
		response, err = m.Propose(ctx, who, memory.Turtle(facts))
		return err
	})
	return response, err
}

// Remember proposes a note to the domain's memory, or stores a private one.
func (d *Domain) Remember(ctx context.Context, caller sif.Caller, note sif.Note) (response sif.FactsResponse, err error) {
	err = d.withMemory(caller, func(m *memory.Memory, who access.Principal) (err error) {
		response, err = m.Remember(ctx, who, note)
		return err
	})
	return response, err
}

// Search returns the resources of the memory that best fit a question or some words: up to limit, for which zero stands for ten.
func (d *Domain) Search(ctx context.Context, caller sif.Caller, text string, limit int) (hits sif.Hits, err error) {
	err = d.withMemory(caller, func(m *memory.Memory, who access.Principal) (err error) {
		hits, err = m.Search(ctx, who, text, memory.SearchOptions{Limit: limit})
		return err
	})
	return hits, err
}

// Query runs a SPARQL query on the memory. It writes the answer of a SELECT or
// an ASK as SPARQL 1.1 JSON results, and that of a CONSTRUCT or a DESCRIBE as Turtle.
func (d *Domain) Query(ctx context.Context, caller sif.Caller, sparql string, w io.Writer) error {
	return d.withMemory(caller, func(m *memory.Memory, who access.Principal) error {
		q, err := m.Query(ctx, who, sparql)
		switch {
		case err != nil:
			return err
		case q.Tabular():
			return q.WriteTable(ctx, w, results.JSON)
		}
		return q.WriteGraph(ctx, w, syntax.Turtle)
	})
}
