// Package rdfcmd is "ontogate rdf": the graph engine on plain files, with no workspace.
package rdfcmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/rdf/syntax"
)

// Command returns the rdf command. An error that calls for an exit status of
// its own has a method ExitCode() int.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rdf",
		Short: "Convert, query, validate and reason over RDF files",
		Long: `Convert, query, validate and reason over RDF files. No workspace is needed, and nothing is fetched.

A file's extension gives its syntax: .ttl, .nt, .nq, .trig, .jsonld, or .rdf and .owl for RDF/XML.
"-" is standard input, read as Turtle unless --from says otherwise.`,
		Example: "  ontogate rdf convert people.rdf --to ttl",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, sub := range []*cobra.Command{convertCommand(), queryCommand(), validateCommand(), inferCommand()} {
		sub.SilenceUsage = true
		cmd.AddCommand(sub)
	}
	return cmd
}

// requireFlags marks flags that were just defined, which cannot fail.
func requireFlags(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		_ = cmd.MarkFlagRequired(name)
	}
}

func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func outputFormat(name string) (syntax.Format, error) {
	format, ok := syntax.FormatNamed(name)
	if !ok {
		return "", fmt.Errorf("a graph cannot be written as %q; use --to ttl, nt, nq, trig, jsonld or rdf", name)
	}
	return format, nil
}

// A deadline is the --timeout flag. It bounds the work on a graph, not the reading of it.
type deadline struct{ limit time.Duration }

func newDeadline(cmd *cobra.Command) *deadline {
	d := &deadline{}
	cmd.Flags().DurationVar(&d.limit, "timeout", 30*time.Second, "time allowed once the files are read; 0 for no limit")
	return d
}

func (d *deadline) run(ctx context.Context, work func(context.Context) error) error {
	if d.limit == 0 {
		return work(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, d.limit)
	defer cancel()
	err := work(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("stopped at the time limit of %v; look for patterns that share no variable, or raise --timeout", d.limit)
	}
	return err
}
