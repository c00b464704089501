package rdfcmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/shacl"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
)

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate --shapes FILE --data FILE...",
		Short:   "Check data against SHACL shapes",
		Long:    "Check data against SHACL shapes, and print the standard report in Turtle. Exits 1 if the data does not conform.",
		Example: "  ontogate rdf validate --shapes shapes.ttl --data ontology.ttl people.ttl > report.ttl",
	}
	in := newFiles(cmd)
	timeout := newDeadline(cmd)
	data := in.data()
	shapeFiles := in.define("shapes", "RDF `FILE` of SHACL shapes; several are merged")
	requireFlags(cmd, "shapes", "data")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.assignArgs(args, 0, data)
		shapesGraph, err := in.graphWithImports(shapeFiles.paths)
		if err != nil {
			return err
		}
		graph, err := in.graph(data.paths)
		if err != nil {
			return err
		}
		shapes, err := shacl.Compile(shapesGraph, shacl.Options{Prefixes: in.prefixes})
		if err != nil {
			return fmt.Errorf("%s: %w", shapeFiles, err)
		}
		for _, warning := range shapes.Warnings {
			cmd.PrintErrf("warning: %s\n", warning)
		}
		if !shapes.HasTargets() {
			cmd.PrintErrf("warning: no shape in %s has a target, so any data conforms\n", shapeFiles)
		}
		var report *shacl.Report
		if err := timeout.run(cmd.Context(), func(ctx context.Context) error {
			report, err = shapes.Validate(ctx, graph)
			return err
		}); err != nil {
			return err
		}
		in.declare(rdf.Prefixes{"sh": rdf.SHNS})
		if err := in.write(syntax.Turtle, store.Dataset{Default: store.FromTriples(store.NewDict(), report.Triples())}); err != nil {
			return err
		}
		if !report.Conforms() {
			return nonconformity(report.Results)
		}
		return nil
	}
	return cmd
}

// A nonconformity is the error of `rdf validate`: the results of a report that does not conform.
type nonconformity []shacl.Result

func (nonconformity) ExitCode() int { return 1 }

func (n nonconformity) Error() string {
	const maxListed = 10
	lines := []string{"the data does not conform:"}
	for _, result := range n[:min(maxListed, len(n))] {
		lines = append(lines, result.Message)
	}
	if len(n) > maxListed {
		lines = append(lines, fmt.Sprintf("and %d more in the report", len(n)-maxListed))
	}
	return strings.Join(lines, "\n  ")
}
