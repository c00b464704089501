package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

func usage(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s\nUsage: %s\nSee `%s --help`", problem, cmd.UseLine(), cmd.CommandPath())
}

// checkArgs validates a command's arguments against its Use line, where [X] is optional and X... may repeat.
func checkArgs(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return usage(cmd, strings.TrimSuffix(names[len(args)], "...")+" is missing")
	case len(args) > len(names) && !strings.Contains(cmd.Use, "..."):
		return usage(cmd, fmt.Sprintf("%q is one argument too many", args[len(names)]))
	}
	return nil
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, c := range commands {
		names = append(names, c.Name())
	}
	cmd := &cobra.Command{Use: name, Short: short, Example: commands[0].Example, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return fmt.Errorf("%s has no command %q. %s", name, args[0], nearest.Hint(args[0], names))
	}}
	cmd.AddCommand(commands...)
	return cmd
}

// An invocation is one run of a command on a domain: its context, the open domain and the caller.
type invocation struct {
	context.Context
	d   *app.Domain
	who access.Principal
	// args are those that follow the domain.
	args []string
	// release lets go of d early. A command that stays calls it, and acquires the newest version for each request.
	release func()
}

// onDomain wires up a command whose first argument is a domain. It adds --role, --user and --claim, and keeps the domain open while work runs.
func (p *program) onDomain(cmd *cobra.Command, work func(invocation) error) *cobra.Command {
	caller := p.callerFlags(cmd)
	cmd.Args = checkArgs
	cmd.ValidArgsFunction = p.completeDomain
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return p.inWorkspace(cmd.Context(), func(w *app.Workspace) error {
			d, err := w.Acquire(args[0])
			if err != nil {
				return err
			}
			release := sync.OnceFunc(d.Release)
			defer release()
			who := d.Local(*caller, app.CLI)
			if _, err := app.LocalRole(d.Domain, caller.Role); err != nil && caller.Role != "" {
				return err
			}
			return work(invocation{cmd.Context(), d, who, args[1:], release})
		})
	}
	return cmd
}

func (p *program) inWorkspace(ctx context.Context, work func(*app.Workspace) error) error {
	w, err := app.Open(ctx, p.dir, p.opts)
	if err != nil {
		return err
	}
	err = work(w)
	closing := w.Close()
	if closing != nil && errors.As(err, new(exitError)) {
		return closing
	}
	return errors.Join(err, closing)
}

func (p *program) callerFlags(cmd *cobra.Command) *sif.Caller {
	caller := new(sif.Caller)
	cmd.Flags().StringVar(&caller.Role, "role", "", "the caller's role (default: the domain's defaultRole)")
	cmd.Flags().StringVar(&caller.User, "user", "", "the caller's user id")
	cmd.Flags().Var(claimsFlag{&caller.Claims}, "claim", "a claim of the caller, such as org=7; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("role", p.completeRole) // it was just defined
	return caller
}

// A claimsFlag adds one claim each time it is given.
type claimsFlag struct{ *sif.Claims }

func (claimsFlag) Type() string { return "NAME=VALUE" }

func (f claimsFlag) Set(pair string) (err error) {
	*f.Claims, err = access.ParseClaims(append(f.Pairs(), pair))
	return err
}

func (p *program) domainNames() []string {
	f, err := app.Read(p.dir, p.opts)
	if err != nil {
		return nil
	}
	names, _ := f.Names() // a completion has nowhere to report
	return names
}

func (p *program) completeDomain(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	switch {
	case len(args) == 0:
		return p.domainNames(), cobra.ShellCompDirectiveNoFileComp
	case strings.Contains(cmd.Use, "FILE"):
		return nil, cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func (p *program) completeRole(_ *cobra.Command, args []string, _ string) (roles []string, _ cobra.ShellCompDirective) {
	if f, err := app.Read(p.dir, p.opts); err == nil {
		for _, name := range args {
			if d, err := f.Load(name); err == nil {
				roles = append(roles, nearest.Names(d.Roles)...)
			}
		}
	}
	return roles, cobra.ShellCompDirectiveNoFileComp
}

// completeFlag registers the values that a shell offers for a flag.
func completeFlag[T ~string](cmd *cobra.Command, flag string, values ...T) {
	var words []string
	for _, v := range values {
		words = append(words, string(v))
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// readFile reads a file, or standard input for "-". It stops one byte after maxBytes, so that the caller can tell that it is too large.
func (p *program) readFile(name string, maxBytes int) ([]byte, error) {
	in := p.in
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	return io.ReadAll(io.LimitReader(in, int64(maxBytes)+1))
}

// addLimitFlag adds --limit to a command that lists.
func addLimitFlag(cmd *cobra.Command, to *int) {
	cmd.Flags().IntVar(to, "limit", 100, "how many to list at most")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *to < 1 || *to > 1e6 {
			return usage(cmd, "--limit must be from 1 to 1000000")
		}
		return nil
	}
}
