// Package sparql answers SPARQL 1.1 queries over graphs in memory.
//
// A query passes through the packages below this one: parser, algebra,
// optimizer, eval and results. It can only read what its Dataset supplies:
// SERVICE is refused, and FROM fetches nothing. An [Update] says what it would change.
package sparql

import (
	"context"
	"fmt"
	"io"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/eval"
	"github.com/ontogate/ontogate/internal/rdf/sparql/parser"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

type (
	// ParseOptions give a query its base IRI and predeclared prefixes.
	ParseOptions = parser.Options
	// A SyntaxError says where a query is wrong and why.
	SyntaxError = parser.Error
	// Form is the kind of answer that a query asks for.
	Form = algebra.Form
	// Options give one evaluation its bindings and limits.
	Options = eval.Options
	// A Dataset is what a query reads.
	Dataset = eval.Dataset
	// NamedGraphs supplies graphs when a query needs them.
	NamedGraphs = eval.NamedGraphs
	// GraphMap is a fixed set of named graphs.
	GraphMap = eval.GraphMap
	// A Graph is a set of triples that may be computed as it is read.
	Graph = eval.Graph
)

// The query forms.
const (
	Select    = algebra.FormSelect
	Ask       = algebra.FormAsk
	Construct = algebra.FormConstruct
	Describe  = algebra.FormDescribe
)

// Causes to match with errors.Is. A query whose context ends returns the
// context's cause.
var (
	ErrUpdate  = parser.ErrUpdate
	ErrService = parser.ErrService
	ErrMemory  = eval.ErrMemory
)

// Stored returns g as a named graph.
func Stored(g *store.Graph) Graph { return eval.Stored(g) }

// FromStore returns the dataset of stored graphs.
func FromStore(data store.Dataset) Dataset {
	named := GraphMap{}
	for name, g := range data.Named {
		named[name] = Stored(g)
	}
	return Dataset{Default: data.Default, Named: named}
}

// A Query is a parsed query. It can be run many times, also concurrently.
type Query struct{ parsed *algebra.Query }

// Parse reads a query. Its error is a *SyntaxError.
func Parse(text string, opts ParseOptions) (*Query, error) {
	parsed, err := parser.Parse(text, opts)
	if err != nil {
		return nil, err
	}
	return &Query{parsed}, nil
}

// Form tells which of Select, Ask and Triples answers q.
func (q *Query) Form() Form { return q.parsed.Form }

// Algebra returns q's translation, which the caller must not change.
func (q *Query) Algebra() *algebra.Query { return q.parsed }

// Vars returns the names of the columns of Select, without "?".
func (q *Query) Vars() []string {
	names := make([]string, len(q.parsed.Select.Vars))
	for i, v := range q.parsed.Select.Vars {
		names[i] = q.parsed.Names[v]
	}
	return names
}

// Select passes each solution of a SELECT query to yield, and stops at yield's
// first error. An unbound variable is the zero term. The terms may be kept, but
// the slice is used again and must not be changed.
func (q *Query) Select(ctx context.Context, data Dataset, opts Options, yield func(row []rdf.Term) error) error {
	if q.Form() != Select {
		return q.wrongForm("SELECT")
	}
	return eval.Select(ctx, q.parsed, data, opts, yield)
}

// Ask answers an ASK query.
func (q *Query) Ask(ctx context.Context, data Dataset, opts Options) (bool, error) {
	if q.Form() != Ask {
		return false, q.wrongForm("ASK")
	}
	return eval.Ask(ctx, q.parsed, data, opts)
}

// Triples passes each triple of a CONSTRUCT or DESCRIBE query to yield, once,
// and stops at yield's first error.
func (q *Query) Triples(ctx context.Context, data Dataset, opts Options, yield func(rdf.Triple) error) error {
	switch q.Form() {
	case Construct:
		return eval.Construct(ctx, q.parsed, data, opts, yield)
	case Describe:
		return eval.Describe(ctx, q.parsed, data, opts, yield)
	}
	return q.wrongForm("CONSTRUCT or DESCRIBE")
}

// Write streams the answer of a SELECT or ASK query to w. If the query fails
// part way, the document is left without its end.
func (q *Query) Write(ctx context.Context, w io.Writer, format results.Format, data Dataset, opts Options) error {
	if q.Form() == Ask {
		answer, err := q.Ask(ctx, data, opts)
		if err != nil {
			return err
		}
		return results.WriteBoolean(w, format, answer)
	}
	out, err := results.NewWriter(w, format, q.Vars())
	if err != nil {
		return err
	}
	if err := q.Select(ctx, data, opts, out.Row); err != nil {
		return err
	}
	return out.Close()
}

func (q *Query) wrongForm(want string) error {
	return fmt.Errorf("the query is %s, where %s is needed", q.Form(), want)
}
