package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

func (p *program) review() *cobra.Command {
	approve := p.decision(&cobra.Command{
		Use: "approve DOMAIN ID...", Short: "Apply proposals, if they still do what they show",
		Example: `  ontogate review approve legal k3f9x2ab --user miriam --comment "Agreed by phone"`,
	}, func(v invocation, id string, d sif.Decision) (sif.Proposal, error) {
		return v.d.Inbox.Approve(v, v.who, id, d)
	})
	reject := p.decision(&cobra.Command{
		Use: "reject DOMAIN ID...", Short: "End proposals without applying them",
		Example: `  ontogate review reject legal k3f9x2ab --comment "Send a reminder first"`,
	}, func(v invocation, id string, d sif.Decision) (sif.Proposal, error) {
		return v.d.Inbox.Reject(v, v.who, id, d)
	})
	withdraw := p.decision(&cobra.Command{
		Use: "withdraw DOMAIN ID...", Short: "Take back proposals, as the caller who made them",
		Example: `  ontogate review withdraw legal k3f9x2ab --user assistant --comment "The wrong invoice"`,
	}, func(v invocation, id string, d sif.Decision) (sif.Proposal, error) {
		return v.d.Inbox.Withdraw(v, v.who, id, d)
	})
	return group("review", "Look at proposals, and decide them", p.reviewList(), p.reviewShow(), approve, reject, withdraw, p.revert(), p.settle())
}

func (p *program) reviewList() *cobra.Command {
	var f review.Filter
	var state string
	cmd := p.onDomain(&cobra.Command{
		Use: "list DOMAIN", Short: "List proposals, newest first", Example: "  ontogate review list legal --state pending",
	}, func(v invocation) error {
		f.State = sif.State(strings.ToLower(state))
		page, err := v.d.Inbox.List(v, v.who, f)
		if err != nil {
			return err
		}
		return p.print(page, func(t *text) {
			if len(page.Proposals) == 0 {
				t.line("There are no %s.", strings.TrimSpace(string(f.State)+" proposals"))
				return
			}
			table := [][]string{{"ID", "STATE", "CREATED", "FROM", "CHANGE", "REASON"}}
			for _, s := range page.Proposals {
				table = append(table, []string{s.ID, string(s.State), formatTime(s.Created), formatCaller(s.Caller), s.Summary, s.Reason})
			}
			t.table("", table)
			if page.Next != 0 {
				t.line("More follow with --after %d.", page.Next)
			}
		})
	})
	cmd.Flags().StringVar(&state, "state", "", "only those in this state")
	cmd.Flags().Int64Var(&f.After, "after", 0, "continue a list from this position")
	addLimitFlag(cmd, &f.Limit)
	completeFlag(cmd, "state", sif.States()...)
	return cmd
}

// singleOrList shapes a command's JSON: the proposal itself if there is one, as over HTTP, and otherwise a list.
func singleOrList[T any](proposals []T) any {
	if len(proposals) == 1 {
		return proposals[0]
	}
	return struct {
		Proposals []T `json:"proposals"`
	}{proposals}
}

func (p *program) reviewShow() *cobra.Command {
	return p.onDomain(&cobra.Command{
		Use: "show DOMAIN ID...", Short: "Show what proposals would change", Example: "  ontogate review show legal k3f9x2ab",
	}, func(v invocation) (err error) {
		proposals := make([]sif.Proposal, len(v.args))
		for i, id := range v.args {
			if proposals[i], err = v.d.Inbox.Get(v, v.who, id); err != nil {
				return err
			}
		}
		return p.print(singleOrList(proposals), func(t *text) {
			for i, proposal := range proposals {
				if i > 0 {
					t.line("")
				}
				t.proposal(v, proposal)
			}
		})
	})
}

// decision wires up a command that decides each proposal that it names. A failure does not stop the others.
func (p *program) decision(cmd *cobra.Command, decide func(invocation, string, sif.Decision) (sif.Proposal, error)) *cobra.Command {
	var d sif.Decision
	p.onDomain(cmd, func(v invocation) error {
		var outcomes []app.Outcome
		worst := 0
		for _, id := range v.args {
			proposal, err := decide(v, id, d)
			outcomes = append(outcomes, v.d.Outcome(v, v.who, id, proposal, err))
			worst = max(worst, exitStatus(asAnswered(err)))
		}
		err := p.print(singleOrList(outcomes), func(t *text) {
			for _, o := range outcomes {
				t.outcome(o)
			}
		})
		if err == nil && worst != 0 {
			return exitError(worst)
		}
		return err
	})
	cmd.Flags().StringVar(&d.Comment, "comment", "", "a comment for the agent and the audit log")
	cmd.Flags().IntVar(&d.Revision, "revision", 0, "refuse if the proposal is no longer at this revision")
	return cmd
}

func (t *text) outcome(o app.Outcome) {
	if len(o.Errors) == 0 {
		t.line("%s %s: %s", o.ID, o.State, o.Summary)
		return
	}
	for _, e := range o.Errors {
		t.line("%s: %s", o.ID, strings.TrimSpace(e.Message+". "+e.Hint))
	}
	for _, line := range cmp.Or(o.Proposal, new(sif.Proposal)).Difference {
		t.line("  %s", line)
	}
}

func (p *program) settle() *cobra.Command {
	var applied, notApplied bool
	cmd := p.decision(&cobra.Command{
		Use: "settle DOMAIN ID...", Short: "Say whether writes of unknown outcome were applied",
		Long: `Say whether writes of unknown outcome were applied, after looking in the store.
One that was gets its audit record and its deliveries. Nothing is sent to the store again.
A proposal that a restore has left unknown gets no deliveries, and is pending again if it was not applied.`,
		Example: "  ontogate review settle shop k3f9x2ab --applied",
	}, func(v invocation, id string, d sif.Decision) (sif.Proposal, error) {
		return v.d.Inbox.Settle(v, v.who, id, applied, d)
	})
	cmd.Flags().BoolVar(&applied, "applied", false, "the store has the write")
	cmd.Flags().BoolVar(&notApplied, "not-applied", false, "the store does not have it")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if applied == notApplied {
			return errors.New("look in the store, and then give either --applied or --not-applied")
		}
		return nil
	}
	return cmd
}
