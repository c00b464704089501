package cli

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/records/provision"
)

func (p *program) provision() *cobra.Command {
	var destructive, yes bool
	install := provisionStep(p, "install", "Bring the managed sources up to the ontology", (*text).installed,
		func(v invocation, pr *app.Provisioner) (*provision.Installed, error) {
			return pr.Install(v, destructive)
		})
	install.Flags().BoolVar(&destructive, "allow-destructive", false, "also make the changes that lose data")
	drop := provisionStep(p, "drop", "Remove what ontogate has created, with its rows",
		func(t *text, d *provision.Dropped) { t.line("Dropped %s.", plural(len(d.Tables), "table")) },
		func(v invocation, pr *app.Provisioner) (*provision.Dropped, error) {
			if !yes {
				return nil, fault.New(fault.Conflict, "Add --yes to go ahead.", "this removes every row in the managed sources of %s", v.d.ID)
			}
			return pr.Drop(v)
		})
	drop.Flags().BoolVar(&yes, "yes", false, "go ahead")
	drop.Example += " --yes"
	return group("provision", "Make a domain's stores fit its ontology",
		provisionStep(p, "plan", "Show the tables that the ontology needs", (*text).topology,
			func(_ invocation, pr *app.Provisioner) (*provision.Topology, error) { return pr.Plan() }),
		provisionStep(p, "build", "Show their columns, constraints, indexes and DDL", (*text).blueprint,
			func(_ invocation, pr *app.Provisioner) (*provision.Blueprint, error) { return pr.Build() }),
		provisionStep(p, "reconcile", "Show how the stores differ from the ontology", (*text).reconciliation,
			func(v invocation, pr *app.Provisioner) (*provision.Reconciliation, error) { return pr.Reconcile(v) }),
		install,
		provisionStep(p, "seed", "Load the seed files, once", (*text).seeded,
			func(v invocation, pr *app.Provisioner) (app.Seeded, error) { return pr.Seed(v) }),
		drop,
	)
}

// provisionStep builds one subcommand of `ontogate provision`.
func provisionStep[T any](p *program, name, short string, render func(*text, T), run func(invocation, *app.Provisioner) (T, error)) *cobra.Command {
	var out string
	cmd := p.onDomain(&cobra.Command{Use: name + " DOMAIN", Short: short, Example: "  ontogate provision " + name + " legal"}, func(v invocation) error {
		provisioner, err := v.d.Provisioner(v.who)
		if err != nil {
			return err
		}
		result, err := run(v, provisioner)
		if err != nil {
			return err
		}
		err = p.print(result, func(t *text) { render(t, result) })
		if out != "" {
			var artifact bytes.Buffer
			err = errors.Join(err, writeJSON(&artifact, result), os.WriteFile(out, artifact.Bytes(), 0o666))
		}
		if r, ok := any(result).(*provision.Reconciliation); ok && err == nil && !r.Current {
			return refused
		}
		return err
	})
	cmd.Flags().StringVar(&out, "out", "", "also write the result to this file, as JSON")
	return cmd
}

func (t *text) topology(plan *provision.Topology) {
	table := [][]string{{"SOURCE", "TABLE", "HOLDS", "KEY", "POINTS AT"}}
	for _, s := range plan.Sources {
		for _, planned := range s.Tables {
			var targets []string
			for _, k := range planned.ForeignKeys {
				targets = append(targets, k.Entity)
			}
			table = append(table, []string{s.Name, planned.Name, strings.Join(planned.Entities, ", "), strings.Join(planned.Key, ", "), strings.Join(targets, ", ")})
		}
	}
	t.table("", table)
}

func (t *text) blueprint(b *provision.Blueprint) {
	for _, s := range b.Sources {
		t.line("-- %s (%s)", s.Name, s.Kind)
		if !s.Managed {
			t.line("-- It is not managed, so nothing is created there.")
		}
		for _, statement := range s.DDL {
			for line := range strings.SplitSeq(statement+";", "\n") {
				t.line("%s", strings.ReplaceAll(line, "\t", "  "))
			}
		}
	}
}

func (t *text) reconciliation(r *provision.Reconciliation) {
	if r.Current {
		t.line("The stores fit the ontology.")
	}
	for _, c := range r.Changes {
		t.line("%v", c)
	}
	for _, d := range r.Drift {
		t.line("%s: %s: %s", d.Source, strings.TrimSuffix(d.Entity+"."+d.Property, "."), d.Problem)
	}
	for _, n := range r.NewTables {
		t.line("%s: the table %s is not in the domain", n.Source, n.Table)
	}
}

func (t *text) installed(done *provision.Installed) {
	for _, c := range done.Changes {
		t.line("%v", c)
	}
	t.line("Made %s. The domain has %s.", plural(len(done.Changes), "change"), plural(len(done.Tables), "table"))
}

func (t *text) seeded(s app.Seeded) {
	t.line("Added %s, %s and %s.", plural(s.Inserts, "row"), plural(s.Documents, "document"), plural(s.Facts, "fact"))
	if len(s.Skipped) > 0 {
		t.line("Seeded before, and left alone: %s", strings.Join(s.Skipped, ", "))
	}
}
