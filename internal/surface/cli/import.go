package cli

import (
	"cmp"
	"os"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/sif"
)

func (p *program) importRows() *cobra.Command {
	var r app.ImportRequest
	var renamed, ignored []string
	cmd := p.onDomain(&cobra.Command{
		Use: "import DOMAIN ENTITY FILE", Short: "Create the rows of a CSV, TSV, xlsx or JSON file",
		Long: `Create the rows of a CSV, TSV, xlsx, JSON or JSON Lines file, as one transaction or one proposal.
The FILE "-" is standard input.`,
		Example: `  ontogate import vet Owner owners.csv --dry-run
  ontogate import vet Owner owners.xlsx --on-existing update --column "E-mail address=email"`,
	}, func(v invocation) (err error) {
		if err := r.MapColumns(renamed, ignored); err != nil {
			return err
		}
		r.Entity = v.args[0]
		r.File = p.in
		if v.args[1] != "-" {
			f, err := os.Open(v.args[1])
			if err != nil {
				return err
			}
			defer f.Close()
			r.Name = v.args[1]
			r.File = f
		}
		bar := p.rowsBar("writing")
		r.Progress = func(done, rows int) {
			bar.ChangeMax(rows + 1) // the commit is still to come
			_ = bar.Set(done)       // a terminal that has gone needs no progress
		}
		imported := v.d.Import(v, v.who, r)
		_ = bar.Clear()
		if err := p.print(imported, func(t *text) { t.imported(v.d.ID, imported) }); err != nil {
			return err
		}
		return exitFor(imported.Response.Status)
	})
	flags := cmd.Flags()
	flags.StringVar((*string)(&r.OnExisting), "on-existing", "", "update or skip a row that exists (default: refuse the file)")
	flags.StringSliceVar(&r.On, "on", nil, "the unique properties by which rows are matched (default: the key)")
	flags.BoolVar(&r.DryRun, "dry-run", false, "show what it would do and change nothing")
	flags.StringArrayVar(&renamed, "column", nil, "HEADING=PROPERTY, for a heading that does not name its property")
	flags.StringArrayVar(&ignored, "ignore", nil, "a heading whose column is left out")
	flags.StringVar(&r.DateOrder, "date-order", "", "dmy or mdy, for dates such as 01/02/2024")
	flags.StringVar(&r.DecimalMark, "decimal-mark", "", "point or comma, for numbers such as 1.250")
	flags.StringVar(&r.Sheet, "sheet", "", "the sheet of a workbook")
	flags.StringVar(&r.Encoding, "encoding", "", "that of a file which is not Unicode, such as windows-1252")
	flags.StringVar(&r.Reason, "reason", "", "why, for the reviewer and the audit log")
	flags.StringVar(&r.IdempotencyKey, "idempotency-key", "", "a repeat with the same key returns the first result")
	completeFlag(cmd, "on-existing", sif.UpdateExisting, sif.SkipExisting)
	completeFlag(cmd, "date-order", "dmy", "mdy")
	completeFlag(cmd, "decimal-mark", "point", "comma")
	return cmd
}

// rowsBar returns a progress bar, which only a terminal shows.
func (p *program) rowsBar(doing string) *progressbar.ProgressBar {
	errs, isFile := p.errs.(*os.File)
	return progressbar.NewOptions(1, progressbar.OptionSetWriter(p.errs), progressbar.OptionSetDescription(doing),
		progressbar.OptionSetVisibility(isFile && term.IsTerminal(int(errs.Fd()))))
}

func (t *text) imported(domain string, imported app.Imported) {
	response := imported.Response
	if len(response.Errors) == 0 {
		columns := [][]string{{"column", "property"}}
		for _, c := range imported.Columns {
			columns = append(columns, []string{c.Heading, cmp.Or(c.Property, "(left out)")})
		}
		t.table("", columns)
		t.line("")
		t.line("%d created, %d updated, %d skipped", imported.Created, imported.Updated, imported.Skipped)
	}
	if response.DryRun && len(response.Results) > 0 {
		t.rows("  ", response.Results[0].Rows)
	}
	response.Results = nil
	t.response(domain, response)
}

func (p *program) exportRows() *cobra.Command {
	var r app.ExportRequest
	cmd := p.onDomain(&cobra.Command{
		Use: "export DOMAIN FILE", Short: "Write all the rows of a find as CSV or JSON Lines",
		Long:    `Write all the rows of the find in a FILE of JSON or YAML to standard output. The FILE "-" is standard input.`,
		Example: `  echo '[{op: find, entity: Owner}]' | ontogate export vet - > owners.csv`,
	}, func(v invocation) (err error) {
		if r.Text, err = p.readFile(v.args[0], v.d.Workspace.Config.Limits.RequestBytes); err != nil {
			return err
		}
		r.YAML = isYAML(v.args[0], r.Text)
		_, err = v.d.Export(v, v.who, r, p.out)
		return asAnswered(err)
	})
	cmd.Flags().StringVar((*string)(&r.Format), "format", string(tabular.CSV), "csv or jsonl")
	completeFlag(cmd, "format", tabular.Formats()...)
	return cmd
}
