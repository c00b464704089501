package cli

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

func (p *program) auditUndo() *cobra.Command {
	var request app.UndoRequest
	var since string
	cmd := p.onDomain(&cobra.Command{
		Use: "undo DOMAIN [SEQ...]", Short: "Propose the inverse of writes",
		Long:    "Propose the inverse of the writes with these numbers in the log, or of all that one user did since a time.\nNothing changes until the proposal is approved.",
		Example: "  ontogate audit undo legal 42\n  ontogate audit undo legal --by assistant --since 2h",
	}, func(v invocation) (err error) {
		for _, arg := range v.args {
			seq, err := strconv.ParseInt(arg, 10, 64)
			if err != nil {
				return fault.New(fault.Malformed, "`ontogate audit list` shows it as SEQ. For a proposal, use `ontogate review revert`.", "%q is not the number of a record", nearest.Clip(arg))
			}
			request.Records = append(request.Records, seq)
		}
		if since != "" {
			if request.Since, err = audit.Since(since, v.d.Workspace.Now().In(v.d.Location)); err != nil {
				return err
			}
		}
		undone, err := v.d.Undo(v, v.who, request)
		if err != nil {
			return err
		}
		return cmp.Or(p.print(undone, func(t *text) { t.undone(v.d.ID, undone) }), exitFor(undone.Status))
	})
	flags := cmd.Flags()
	flags.StringVar(&request.By, "by", "", "all that this user wrote, or had approved")
	flags.StringVar(&since, "since", "", "from this time on: 2024-03-01, or an age such as 2h")
	flags.Int64SliceVar(&request.Except, "except", nil, "leave these records out")
	flags.StringVar(&request.Reason, "reason", "", "why, for the reviewer")
	return cmd
}

func (t *text) undone(domain string, u app.Undone) {
	for _, id := range u.Proposals {
		t.waiting(domain, id)
	}
	var refusals []string
	for _, e := range u.Errors {
		refusals = append(refusals, e.Error())
	}
	t.section("This cannot be undone:", refusals)
	t.section("Left out:", u.Left)
}

func (t *text) waiting(domain, proposal string) {
	t.line("Nothing is undone yet: this waits for a person. See `ontogate review show %s %s`.", domain, proposal)
}

func (p *program) revert() *cobra.Command {
	var comment string
	cmd := p.onDomain(&cobra.Command{
		Use: "revert DOMAIN ID...", Short: "Propose the inverse of approved proposals",
		Example: `  ontogate review revert team k3f9x2ab --comment "That was the staging cluster"`,
	}, func(v invocation) error {
		var responses []sif.FactsResponse
		worst := 0
		for _, id := range v.args {
			r, err := v.d.Revert(v, v.who, id, comment)
			worst = max(worst, exitStatus(cmp.Or(asAnswered(err), exitFor(r.Status))))
			if err != nil {
				e := v.d.Workspace.Explain(err)
				r = sif.FactsResponse{Status: e.Status, Errors: []sif.Finding{{Code: e.Errors[0].Code, Message: e.Errors[0].Message, Hint: e.Errors[0].Hint}}}
			}
			responses = append(responses, r)
		}
		err := p.print(singleOrList(responses), func(t *text) {
			for _, r := range responses {
				if r.Status == sif.Pending && r.Added == nil { // of records, which have no statements to count
					t.waiting(v.d.ID, r.Proposal)
				} else {
					t.factsResponse(v.d.ID, r)
				}
			}
		})
		if err == nil && worst != 0 {
			return exitError(worst)
		}
		return err
	})
	cmd.Flags().StringVar(&comment, "comment", "", "why, for the reviewer")
	return cmd
}
