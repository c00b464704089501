package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/state/outbox"
)

func (p *program) outbox() *cobra.Command {
	return group("outbox", "Follow the webhooks, mails and actions that come after a commit", p.outboxList(), p.outboxRetry())
}

func (p *program) outboxList() *cobra.Command {
	var state string
	var maxCount int
	cmd := p.onDomain(&cobra.Command{
		Use: "list DOMAIN", Short: "List deliveries, newest first", Example: "  ontogate outbox list legal --state failed",
	}, func(v invocation) error {
		list, err := v.d.Outbox(v, v.who, strings.ToLower(state), maxCount)
		if err != nil {
			return err
		}
		return p.print(list, func(t *text) {
			table := [][]string{{"ID", "ACTION", "STATE", "CREATED", "ATTEMPTS", "PROBLEM"}}
			for _, m := range list.Messages {
				table = append(table, []string{m.ID, m.Action, m.State, formatTime(m.Created), fmt.Sprint(m.Attempts), m.Error})
			}
			t.table("", table)
			if list.More {
				t.line("There are older ones. Raise --limit to see them.")
			}
			if list.Held {
				t.line("Deliveries are held. `ontogate outbox retry %s` resumes them.", v.d.ID)
			}
		})
	})
	cmd.Flags().StringVar(&state, "state", "", "only those that are pending, delivered, failed or cancelled")
	addLimitFlag(cmd, &maxCount)
	completeFlag(cmd, "state", outbox.Pending, outbox.Delivered, outbox.Failed, outbox.Cancelled)
	return cmd
}

func (p *program) outboxRetry() *cobra.Command {
	return p.onDomain(&cobra.Command{
		Use: "retry DOMAIN [ID...]", Short: "Try deliveries again now: those named, or all that have not arrived",
		Example: "  ontogate outbox retry legal",
	}, func(v invocation) error {
		done, err := v.d.Retry(v, v.who, v.args...)
		if err != nil {
			return err
		}
		return p.print(done, func(t *text) { t.line("Due again: %s.", plural(int(done.Count), "message")) })
	})
}
