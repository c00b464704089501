package syntax

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// WriteOptions adjust writing.
type WriteOptions struct {
	// Prefixes abbreviate IRIs in Turtle, TriG and JSON-LD. Only those in use are declared.
	Prefixes rdf.Prefixes
	// KeepLabels writes every blank node with its label. Otherwise Turtle and
	// TriG write one that is referred to once in place, as [ … ] or ( … ).
	KeepLabels bool
}

// Write writes a dataset. Turtle, TriG and JSON-LD are sorted by term, for people
// and for diffs; N-Triples and N-Quads are streamed in the order of the store.
func Write(w io.Writer, f Format, ds store.Dataset, opts WriteOptions) error {
	graphs := []namedGraph{{graph: ds.Default}}
	for _, name := range slices.SortedFunc(maps.Keys(ds.Named), rdf.Compare) {
		graphs = append(graphs, namedGraph{name, ds.Named[name]})
	}
	if len(graphs) > 1 && (f == Turtle || f == NTriples || f == RDFXML) {
		return fmt.Errorf("%s cannot hold the named graph %v; write trig, nq or jsonld", f, graphs[1].name)
	}
	// A bufio.Writer keeps its first error for Flush to report.
	out := bufio.NewWriterSize(w, windowSize)
	dict := ds.Default.Dict()
	switch f {
	case NTriples, NQuads:
		for _, g := range graphs {
			for t := range g.graph.Scan(store.Any, store.Any, store.Any) {
				line := rdf.Quad{Triple: dict.Decode(t), G: g.name}.Append(out.AvailableBuffer())
				if _, err := out.Write(append(line, '\n')); err != nil {
					return err
				}
			}
		}
	case Turtle, TriG:
		writeTurtle(out, dict, graphs, opts)
	case JSONLD:
		writeJSONLD(out, dict, graphs, opts.Prefixes)
	case RDFXML:
		if err := writeRDFXML(out, ds.Default); err != nil {
			return err
		}
	default:
		return fmt.Errorf("%q is not an RDF syntax", f)
	}
	return out.Flush()
}

type namedGraph struct {
	name  rdf.Term
	graph *store.Graph
}

// sortedSubjects returns the subjects of g, IRIs before blank nodes.
func sortedSubjects(dict *store.Dict, g *store.Graph) (subjects []store.ID) {
	for t := range g.Scan(store.Any, store.Any, store.Any) {
		if len(subjects) == 0 || subjects[len(subjects)-1] != t.S {
			subjects = append(subjects, t.S)
		}
	}
	slices.SortFunc(subjects, func(a, b store.ID) int {
		x := dict.Term(a)
		y := dict.Term(b)
		return cmp.Or(cmp.Compare(y.Kind, x.Kind), strings.Compare(x.Value, y.Value))
	})
	return subjects
}

// sortedFacts returns what g says of subject: its types, label and comment, then the rest by term.
func sortedFacts(dict *store.Dict, g *store.Graph, subject store.ID) []store.Triple {
	leading := []rdf.Term{rdf.Comment, rdf.Label, rdf.Type}
	facts := slices.Clone(g.Match(subject, store.Any, store.Any))
	slices.SortFunc(facts, func(a, b store.Triple) int {
		if a.P == b.P {
			return rdf.Compare(dict.Term(a.O), dict.Term(b.O))
		}
		x := dict.Term(a.P)
		y := dict.Term(b.P)
		return cmp.Or(slices.Index(leading, y)-slices.Index(leading, x), rdf.Compare(x, y))
	})
	return facts
}

// eachTerm visits every term that is written, once.
func eachTerm(dict *store.Dict, graphs []namedGraph, visit func(rdf.Term)) {
	seen := map[store.ID]bool{}
	for _, g := range graphs {
		visit(g.name)
		for t := range g.graph.Scan(store.Any, store.Any, store.Any) {
			for _, id := range [...]store.ID{t.S, t.P, t.O} {
				if !seen[id] {
					seen[id] = true
					visit(dict.Term(id))
				}
			}
		}
	}
}

// isPrefix reports whether Turtle allows name before a colon.
func isPrefix(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return name == "" || rdf.IsNameStart(first) && rdf.IsLocalName(name)
}
