package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
)

func (p *program) backup() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use: "backup", Short: "Write the state store and the embedded sources to one archive",
		Long: `Write the state store and the embedded sources to one archive, also while servers run.
The domains' files, and sources with a URL of their own, are not in it.`,
		Example: "  ontogate backup\n  ontogate backup --to s3://backups/ontogate", Args: checkArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return p.inWorkspace(cmd.Context(), func(w *app.Workspace) error {
				taken, err := w.Backup(cmd.Context(), to)
				if err != nil {
					return err
				}
				return p.print(taken, func(t *text) {
					t.line("Wrote %s: the state store and %s, in %s.", taken.Backup, plural(len(taken.Sources), "embedded source"), plural(int(taken.Bytes), "byte"))
				})
			})
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "a folder or s3://BUCKET/PREFIX (default: the bucket or backup.dir of the settings, or else backups/)")
	_ = cmd.MarkFlagDirname("to") // it was just defined
	return cmd
}

func (p *program) restore() *cobra.Command {
	var yes bool
	var identityFile string
	cmd := &cobra.Command{
		Use: "restore [FROM]", Short: "Replace what the workspace stores with a backup",
		Long: `Replace what the workspace stores with a backup, all or nothing. No other process may be using it.
FROM is a backup's path or s3:// URL, or a place whose newest backup is taken; by default, where ` + "`ontogate backup`" + ` writes.`,
		Example: "  ontogate restore s3://backups/ontogate\n  ONTOGATE_STATE=postgres://… ontogate restore --yes", Args: checkArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			done, err := app.Restore(cmd.Context(), p.dir, p.opts, strings.Join(args, ""), identityFile, yes)
			if err != nil {
				return err
			}
			return p.print(done, func(t *text) {
				t.line("Restored %s, of %s.", done.Backup, formatTime(done.Created))
				if len(done.Held) > 0 {
					t.line("Deliveries are held in %s, since some may have been made after it. `ontogate outbox retry DOMAIN` resumes them.", strings.Join(done.Held, ", "))
				}
				if len(done.Erased) > 0 {
					t.line("Later erasures are repeated in %s. If an erased row is back in an embedded source, delete it and erase it again.", strings.Join(done.Erased, ", "))
				}
				if len(done.Tokens) == 0 {
					return
				}
				t.line("It has brought back these tokens. If one was revoked after the backup, run `ontogate token revoke ID` again.")
				table := [][]string{{"ID", "DOMAIN", "CALLER", "CREATED"}}
				for _, token := range done.Tokens {
					table = append(table, []string{token.ID, token.Domain, formatCaller(token.Caller), formatTime(token.Created)})
				}
				t.table("", table)
			})
		},
	}
	cmd.Flags().StringVar(&identityFile, "identity", "", "the file of the age key that opens an encrypted backup (default: restore.identityFile)")
	cmd.Flags().BoolVar(&yes, "yes", false, "replace the data that the workspace holds")
	return cmd
}
