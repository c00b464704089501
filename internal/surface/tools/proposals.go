package tools

import (
	"context"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/sif"
)

func (s *Set) proposals() []Tool {
	if !s.changes() && (s.Domain.Memory == nil || !s.Role.MemoryPropose) {
		return nil
	}
	return []Tool{{
		Name: "proposal_status", Title: "Check proposals", ReadOnly: true, run: proposalStatus,
		Description: "Says what became of a proposal of yours, with the reviewer's comment and the results, or lists your newest.",
		Schema:      describe.Object(map[string]*describe.Schema{"id": describe.Of("string", "Leave it out for the list.")}),
	}, {
		Name: "proposal_withdraw", Title: "Withdraw a proposal", run: proposalWithdraw,
		Description: "Takes back a pending proposal of yours.",
		Schema:      describe.Object(map[string]*describe.Schema{"id": describe.Of("string", ""), "comment": describe.Of("string", "")}, "id"),
	}}
}

func proposalWithdraw(ctx context.Context, c call) (Result, error) {
	var id string
	var d sif.Decision
	if err := c.read(func(r doc.Reader) doc.Fields { return doc.Fields{"id": r.Text(&id), "comment": r.Text(&d.Comment)} }); err != nil {
		return Result{}, err
	}
	if id == "" {
		return Result{}, fault.New(fault.Malformed, "proposal_status lists yours.", "the id of the proposal is missing")
	}
	p, err := c.Domain.Inbox.Withdraw(ctx, c.who, id, d)
	if err != nil {
		return Result{}, err
	}
	return answer(struct {
		ID      string    `json:"id"`
		State   sif.State `json:"state"`
		Summary string    `json:"summary,omitempty"`
	}{p.ID, p.State, p.Summary})
}

// maxListedProposals is how many proposals a model is shown at once.
const maxListedProposals = 50

func proposalStatus(ctx context.Context, c call) (Result, error) {
	var id string
	if err := c.read(func(r doc.Reader) doc.Fields { return doc.Fields{"id": r.Text(&id)} }); err != nil {
		return Result{}, err
	}
	if id == "" {
		page, err := c.Domain.Inbox.List(ctx, c.who, review.Filter{Limit: maxListedProposals})
		if err != nil {
			return Result{}, err
		}
		return answer(struct {
			Proposals []sif.Proposal `json:"proposals"`
			More      bool           `json:"more"`
		}{page.Proposals, page.Next != 0})
	}
	p, err := c.Domain.Inbox.Get(ctx, c.who, id)
	if err != nil {
		return Result{}, err
	}
	// The model wrote the operations, and the diff is for the reviewer.
	p.Operations = nil
	p.Changes = nil
	p.Deliveries = nil
	p.Basis = nil
	if p.Facts != nil {
		p.Facts = &sif.FactsDiff{Added: p.Facts.Added, Removed: p.Facts.Removed, Inferred: p.Facts.Inferred, Lost: p.Facts.Lost}
	}
	text, err := truncateResults(p.Results, c.Domain.Workspace.Config.Limits.ResultBytes, func(results []sif.Result) ([]byte, error) {
		p.Results = results
		return doc.Marshal(p)
	})
	return Result{JSON: text}, err
}
