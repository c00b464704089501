package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
)

func (p *program) erase() *cobra.Command {
	var r app.EraseRequest
	cmd := p.onDomain(&cobra.Command{
		Use: "erase DOMAIN", Short: "Remove a row's, a resource's or a text's traces from all that ontogate stores",
		Long: `Remove the values of a row, of a resource or a text from all that ontogate stores: the audit log, proposals,
receipts, answers, deliveries, chats and the memory. Delete the row in its source first. Without --yes, it only says what it would do.`,
		Example: "  ontogate erase shop --entity Customer --key 42\n  ontogate erase team --uri person:ann --yes\n  ontogate erase shop --text ann@example.org --yes",
	}, func(v invocation) error {
		done, err := v.d.Erase(v, v.who, r)
		if err != nil {
			return err
		}
		return p.print(done, func(t *text) { t.erased(done) })
	})
	flags := cmd.Flags()
	flags.StringVar(&r.Entity, "entity", "", "the entity of the row")
	flags.StringVar(&r.Key, "key", "", "the key of the row, whose parts have commas between them")
	flags.StringVar(&r.URI, "uri", "", "a resource of the memory")
	flags.StringVar(&r.Text, "text", "", "a text, in any letter case and punctuation")
	flags.BoolVar(&r.Yes, "yes", false, "erase, which cannot be undone")
	return cmd
}

func (t *text) erased(done app.Erased) {
	table := [][]string{{"STORE", "PLACES", "CANCELLED"}}
	for _, s := range done.Stores {
		table = append(table, []string{s.Store, fmt.Sprint(s.Places), fmt.Sprint(s.Cancelled)})
	}
	if len(done.Stores) == 0 {
		t.line("No store holds any of it.")
	} else {
		t.table("", table)
	}
	if len(done.Everywhere) > 0 {
		t.line("Wherever it stands: %s", strings.Join(done.Everywhere, ", "))
	}
	if len(done.Shared) > 0 {
		t.line("Only in what is about it, since others have the same: %s", strings.Join(done.Shared, ", "))
	}
	for _, notice := range done.Notices {
		t.line("%s", notice)
	}
	if done.ID != "" {
		t.line("The erasure %s is complete. Backups from before it still hold the data.", done.ID)
	} else {
		t.line("Nothing has changed. Add --yes to erase, which cannot be undone.")
	}
}
