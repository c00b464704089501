package rdfcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

func inferCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "infer --rules FILE --data FILE...",
		Short:   "Print the data with all that rules conclude from it",
		Example: "  ontogate rdf infer --rules team.rules --data ontology.ttl people.ttl > closure.nt",
	}
	in := newFiles(cmd)
	timeout := newDeadline(cmd)
	data := in.data()
	reasoner := newReasoner(in)
	to := cmd.Flags().String("to", "nt", "`FORMAT` to write: ttl, nt, nq, trig or jsonld")
	requireFlags(cmd, "data")
	cmd.MarkFlagsOneRequired("rules", "entailment")
	completeFlag(cmd, "to", "ttl", "nt", "nq", "trig", "jsonld")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.assignArgs(args, 0, data)
		format, err := outputFormat(*to)
		if err != nil {
			return err
		}
		graph, err := in.graph(data.paths)
		if err != nil {
			return err
		}
		if err := timeout.run(cmd.Context(), func(ctx context.Context) error {
			graph, err = reasoner.closure(ctx, in, graph)
			return err
		}); err != nil {
			return err
		}
		return in.write(format, store.Dataset{Default: graph})
	}
	return cmd
}

// A reasoner holds the flags --rules, --entailment and --max-inferred.
type reasoner struct {
	files      *fileList
	entailment string
	limits     rules.Limits
}

func newReasoner(in *files) *reasoner {
	r := &reasoner{files: in.define("rules", "`FILE` of rules in Apache Jena's syntax; several run together")}
	in.cmd.Flags().StringVar(&r.entailment, "entailment", "", "also run the standard rules of a `REGIME`: rdfs or owl-rl")
	completeFlag(in.cmd, "entailment", rules.RDFS, rules.OWLRL)
	in.cmd.Flags().IntVar(&r.limits.Inferred, "max-inferred", 0, "most triples that rules may add (default: 2,000,000 and 20 for each triple read)")
	return r
}

// closure returns the graph with all that the rules infer. Rules may use the prefixes of the data.
func (r *reasoner) closure(ctx context.Context, in *files, graph *store.Graph) (*store.Graph, error) {
	var all []*rules.Rule
	if r.entailment != "" {
		standard, err := rules.Entailment(r.entailment, graph)
		if err != nil {
			return nil, err
		}
		all = standard
	}
	for _, path := range r.files.paths {
		text, name, err := in.text(path)
		if err != nil {
			return nil, err
		}
		parsed, err := rules.Parse(name, text, in.prefixes)
		if err != nil {
			return nil, err
		}
		all = append(all, parsed...)
	}
	program, err := rules.Compile(all)
	if err != nil {
		return nil, err
	}
	inferred, err := program.Infer(ctx, graph, r.limits)
	if limit, ok := errors.AsType[*rules.LimitError](err); ok && limit.Of == rules.InferredTriples {
		return nil, fmt.Errorf("%w, or raise --max-inferred", err)
	}
	if err != nil {
		return nil, err
	}
	return inferred.Graph(), nil
}
