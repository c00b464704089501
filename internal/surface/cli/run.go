package cli

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/sif"
)

func (p *program) run() *cobra.Command {
	var s app.Submission
	cmd := p.onDomain(&cobra.Command{
		Use: "run DOMAIN FILE", Short: "Submit a batch of intents",
		Long: `Submit a batch of intents, in JSON or YAML. The FILE "-" is standard input.`,
		Example: `  ontogate run legal batch.json --dry-run
  echo '[{op: find, entity: Matter}]' | ontogate run legal -`,
	}, func(v invocation) (err error) {
		if s.Text, err = p.readFile(v.args[0], v.d.Workspace.Config.Limits.RequestBytes); err != nil {
			return err
		}
		s.YAML = isYAML(v.args[0], s.Text)
		response := v.d.Submit(v, v.who, s)
		if err := p.print(response, func(t *text) { t.response(v.d.ID, response) }); err != nil {
			return err
		}
		return exitFor(response.Status)
	})
	cmd.Flags().BoolVar(&s.DryRun, "dry-run", false, "show the results and change nothing")
	cmd.Flags().BoolVar(&s.Trace, "trace", false, "show the native queries")
	return cmd
}

// isYAML goes by the extension. Without one, a batch is JSON if it starts as JSON does: with a quoted key.
func isYAML(name string, text []byte) bool {
	if extension := strings.ToLower(filepath.Ext(name)); slices.Contains([]string{".json", ".yaml", ".yml"}, extension) {
		return extension != ".json"
	}
	return !bytes.HasPrefix(bytes.TrimLeft(doc.Text(text), "[{ \t\r\n"), []byte(`"`))
}

func exitFor(status sif.Status) error {
	switch status {
	case sif.Refused:
		return refused
	case sif.Failed, sif.Unknown:
		return failed
	}
	return nil
}

func (t *text) response(domain string, r sif.Response) {
	for i, result := range r.Results {
		if i > 0 {
			t.line("")
		}
		t.result(result)
	}
	if len(r.Trace) > 0 {
		t.line("")
		t.trace(r.Trace)
	}
	t.advice(r.Warnings, r.Similar)
	switch {
	case len(r.Errors) > 0:
		t.line("%s:", strings.ToUpper(string(r.Status[:1]))+string(r.Status[1:]))
		t.errors(r.Errors)
	case r.Status == sif.Pending:
		t.line("")
		t.line("Nothing is written yet: this waits for a person. See `ontogate review show %s %s`.", domain, r.Proposal)
	case r.NeedsApproval:
		t.line("")
		t.line("This was a dry run. The batch would wait for a person.")
	case r.DryRun:
		t.line("")
		t.line("This was a dry run, and nothing was written.")
	}
}

func (t *text) trace(statements []sif.Statement) {
	for _, s := range statements {
		t.line("[%d] %s, %s, %.2f ms", s.Index, s.Source, plural(s.Rows, "row"), s.Millis)
		t.line("    %s", s.Query)
		if len(s.Args) > 0 {
			args, _ := doc.Marshal(s.Args) // they are values of rows
			t.line("    %s", args)
		}
	}
}

func (t *text) result(r sif.Result) {
	head := string(r.Op) + " " + cmp.Or(r.Command, r.Relation, r.Entity)
	switch {
	case r.Values != nil:
		t.line("%s:", head)
		r.Rows = []sif.Row{*r.Values}
	case r.Op == sif.Call && r.Rows == nil:
		t.line("%s", head)
	case r.Created+r.Updated+r.Unchanged > 0:
		t.line("%s: %d created, %d updated, %d unchanged", head, r.Created, r.Updated, r.Unchanged)
	case r.Op != sif.Find && r.Op != sif.Call:
		t.line("%s: %s", head, plural(r.Count, "row"))
	case r.Rows == nil && r.As != "":
		t.line("%s: kept as %s", head, r.As)
	case r.Rows == nil:
		t.line("%s: %s", head, literal(r.Value))
	case r.More:
		t.line("%s: %s, and more follow", head, plural(len(r.Rows), "row"))
	default:
		t.line("%s: %s", head, plural(len(r.Rows), "row"))
	}
	t.rows("  ", r.Rows)
	if r.Next != "" {
		t.line("  The next page is after: %s", r.Next)
	}
	if len(r.Truncated) > 0 {
		t.line("  These steps have more rows than their limit: %s", strings.Join(r.Truncated, ", "))
	}
}

// rows writes a table, or an outline if the rows hold related rows.
func (t *text) rows(indent string, rows []sif.Row) {
	var names []string
	for _, row := range rows {
		for i, name := range row.Names {
			if _, nested := stepRows(row.Values[i]); nested {
				t.outline(indent, rows)
				return
			}
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	table := [][]string{names}
	for _, row := range rows {
		cells := make([]string, len(names))
		for i, name := range names {
			cells[i] = sif.Format(row.Get(name))
		}
		table = append(table, cells)
	}
	if len(rows) > 0 {
		t.table(indent, table)
	}
}

func (t *text) outline(indent string, rows []sif.Row) {
	for n, row := range rows {
		if n > 0 {
			t.line("")
		}
		var own [][]string
		for i, name := range row.Names {
			if _, nested := stepRows(row.Values[i]); !nested {
				own = append(own, []string{name, sif.Format(row.Values[i])})
			}
		}
		t.table(indent, own)
		for i, name := range row.Names {
			if below, nested := stepRows(row.Values[i]); nested {
				t.line("%s%s: %s", indent, name, plural(len(below), "row"))
				t.rows(indent+"  ", below)
			}
		}
	}
}

func stepRows(v sif.Value) ([]sif.Row, bool) {
	if one, ok := v.(sif.Row); ok {
		return []sif.Row{one}, true
	}
	many, ok := v.([]sif.Row)
	return many, ok
}
