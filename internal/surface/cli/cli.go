// Package cli is the command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/app/scaffold"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/version"
	"github.com/ontogate/ontogate/internal/records/provision"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/surface/cli/rdfcmd"
	"github.com/ontogate/ontogate/sif"
)

// A program holds the streams and global flags of one run of the command line. Its methods build the commands.
type program struct {
	opts      app.Options
	in        io.Reader
	out, errs io.Writer

	dir  string
	json bool
}

// Main runs the process's command line, and returns its exit status.
func Main(opts app.Options) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr, opts)
}

// Run runs a command line, and returns 0 for success, 1 for a refusal and 2 for anything else.
func Run(ctx context.Context, args []string, in io.Reader, out, errs io.Writer, opts app.Options) int {
	opts.LogTo = errs
	p := &program{opts: opts, in: in, out: out, errs: errs}
	root := p.root()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errs)
	refuseUnknownTopics(root)
	err := root.ExecuteContext(ctx)
	if err != nil && !errors.As(err, new(exitError)) {
		fmt.Fprintln(errs, "ontogate:", err)
	}
	return exitStatus(err)
}

// An exitError sets the exit status of a command that has already printed its result, so nothing more is printed.
type exitError int

const (
	refused exitError = 1
	failed  exitError = 2
)

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }
func (e exitError) ExitCode() int { return int(e) }

// A statusError is an error that is printed, and has an exit status other than that of its kind.
type statusError struct {
	error
	status exitError
}

func (e statusError) ExitCode() int { return int(e.status) }

// withStatus gives an error, unless it is nil, an exit status.
func withStatus(status exitError, err error) error {
	if err == nil {
		return nil
	}
	return statusError{err, status}
}

// asAnswered gives the error of a decision or a query the exit status of a refusal if HTTP would call it one.
func asAnswered(err error) error {
	if r, forCallers := fault.Response(err); forCallers && r.Status == sif.Refused {
		return withStatus(refused, err)
	}
	return err
}

func exitStatus(err error) int {
	var coded interface{ ExitCode() int }
	switch {
	case err == nil:
		return 0
	case errors.As(err, &coded):
		return coded.ExitCode()
	case errors.Is(err, fault.Forbidden), errors.Is(err, fault.Conflict), errors.Is(err, fault.TooLarge), errors.Is(err, scaffold.ErrExists),
		errors.As(err, new(*provision.Refusal)), errors.As(err, new(*audit.BrokenError)):
		return int(refused)
	}
	return int(failed)
}

func (p *program) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "ontogate",
		Short: "Agents propose, the engine decides, people approve",
		Long: `ontogate stands between AI agents and real data. An agent sends typed intents in the words of an
ontology; the engine checks them, confines them to the caller's rows, and holds risky ones for a person.

Results are tables on a terminal, and JSON when piped or with --json.
The exit status is 0 for done or pending, 1 for refused, and 2 for anything else.`,
		Example:      "  ontogate demo",
		Version:      version.String(),
		SilenceUsage: true, SilenceErrors: true,
	}
	root.PersistentFlags().StringVarP(&p.dir, "workspace", "C", ".", "the workspace's folder")
	root.PersistentFlags().BoolVar(&p.json, "json", false, "print JSON on a terminal too")
	_ = root.MarkPersistentFlagDirname("workspace") // it was just defined
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usage(cmd, err.Error()) })
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Build a domain", p.demo(), p.initialize(), p.check(), p.schema(), p.provision())
	section("Let agents work", p.run(), p.importRows(), p.exportRows(), p.serve(), p.mcp(), p.chat(), p.connect())
	section("Oversee", p.review(), p.audit(), p.outbox(), p.token())
	section("Keep the data", p.backup(), p.restore(), p.erase())
	section("Work with graphs", p.memory(), rdfcmd.Command())
	root.AddCommand(p.version())
	return root
}

// refuseUnknownTopics makes cobra's own two commands fail on a name that they do not know, where they print help and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // only then are its arguments checked
		}
	}
}

func (p *program) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  ontogate version", Args: checkArgs,
		RunE: func(*cobra.Command, []string) error {
			return p.print(struct {
				Version string `json:"version"`
			}{version.String()}, func(t *text) { t.line("ontogate %s", version.String()) })
		},
	}
}
