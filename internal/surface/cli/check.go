package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/surface/describe"
)

// A checkResult is the output of `ontogate check` for one domain.
type checkResult struct {
	Domain   string       `json:"domain"`
	OK       bool         `json:"ok"`
	Problems doc.Problems `json:"problems,omitempty"`
	Warnings doc.Problems `json:"warnings,omitempty"`
}

func (p *program) check() *cobra.Command {
	return &cobra.Command{
		Use: "check [DOMAIN]", Short: "Find every mistake in a domain's files, or in all domains'",
		Example: "  ontogate check legal", Args: checkArgs, ValidArgsFunction: p.completeDomain,
		RunE: func(_ *cobra.Command, names []string) error {
			f, err := app.Read(p.dir, p.opts)
			if err == nil && len(names) == 0 {
				names, err = f.Names()
			} else if err == nil {
				names[0], err = f.Name(names[0])
			}
			if err == nil {
				err = f.CheckMapping()
			}
			if errors.As(err, new(doc.Problems)) {
				return withStatus(refused, err)
			}
			if err != nil {
				return err
			}
			results := []checkResult{}
			ok := true
			for _, name := range names {
				d, err := f.Check(name)
				result := checkResult{Domain: name, OK: err == nil, Problems: app.ProblemsOf(name, err)}
				if result.OK {
					result.Warnings = f.Warnings(d)
				}
				results = append(results, result)
				ok = ok && err == nil
			}
			if err := p.printCheckResults(results, ok); err != nil || ok {
				return err
			}
			return refused
		},
	}
}

func (p *program) printCheckResults(results []checkResult, ok bool) error {
	for _, r := range results {
		if !r.OK && !p.humanOutput() { // for the log of a build
			p.note("%v", r.Problems)
		}
	}
	return p.print(struct {
		OK      bool          `json:"ok"`
		Domains []checkResult `json:"domains"`
	}{ok, results}, func(t *text) {
		if len(results) == 0 {
			t.line("There are no domains yet. Run `ontogate init NAME` to make one.")
		}
		for _, r := range results {
			for _, problem := range r.Problems {
				t.line("%v", problem)
			}
			for _, warning := range r.Warnings {
				t.line("warning: %v", warning)
			}
			if r.OK {
				t.line("%s: ok", r.Domain)
			} else {
				t.line("%s: %s", r.Domain, plural(len(r.Problems), "mistake"))
			}
		}
	})
}

func (p *program) schema() *cobra.Command {
	cmd := &cobra.Command{
		Use: "schema DOMAIN", Short: "Print the JSON Schema of submit_sif, as a role sees it",
		Example: "  ontogate schema legal --role client", Args: checkArgs, ValidArgsFunction: p.completeDomain,
	}
	caller := p.callerFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		f, err := app.Read(p.dir, p.opts)
		if err != nil {
			return err
		}
		d, err := f.Load(args[0])
		if err != nil {
			return err
		}
		role, err := app.LocalRole(d, caller.Role)
		if err != nil {
			return err
		}
		return writeJSON(p.out, describe.Batch(role))
	}
	return cmd
}
