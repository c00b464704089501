package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// Revert proposes the inverse of an approved change, whether that came as statements or as intents.
func (m *Memory) Revert(ctx context.Context, who access.Principal, id, reason string) (sif.FactsResponse, error) {
	id = strings.ToLower(strings.TrimSpace(nearest.Clip(id)))
	reason = strings.TrimSpace(reason)
	if reason != "" {
		reason = ": " + reason
	}
	p := &proposalRun{Memory: m, vis: m.opts.Policy.For(who), audited: auditedRequest{Revert: id, Facts: sif.Facts{Reason: "Revert " + id + reason}}}
	p.privileges = privileges{ReviewersRevert: p.vis.MayDecide() == nil, Restore: true}
	return p.answer(ctx, p.revert(ctx, id))
}

func (p *proposalRun) revert(ctx context.Context, id string) error {
	if err := cmp.Or(p.vis.MayReadMemory(ctx), refuseCredential("the reason", p.audited.Reason)); err != nil {
		return err
	}
	if err := p.vis.MayProposeFacts(ctx); err != nil && p.vis.MayDecide() != nil {
		return err
	}
	if logged, err := p.log.Has(ctx, p.opts.DB, state.Text(id)); err != nil {
		return err
	} else if !logged {
		other, err := p.loadProposal(ctx, id)
		if err != nil {
			return err
		}
		if !p.vis.SeesProposal(other.Caller, other.Kind == Kind || p.vis.SeesAllRecords(ctx)) {
			return review.NotFound(id)
		}
		return fault.New(fault.Conflict, "Only an approved change of the memory can be reverted.", "the proposal %s is %s, and has not changed the memory", other.ID, other.State)
	}
	s, err := p.current(ctx)
	if err != nil {
		return err
	}
	d := p.draft(s, false)
	made, err := p.log.Load(ctx, p.opts.DB, id, d.terms)
	if err != nil {
		return err
	}
	d.change = store.Change{Add: made.Remove, Remove: made.Add}
	outdated := d.checkPreconditions(s.seq(), "Revert that change first, or propose the statements that you want.")
	d.dropNoOps()
	if d.change.Empty() { // it has been undone already
		p.response = sif.FactsResponse{Status: sif.Unchanged}
		return nil
	} else if outdated != nil {
		return outdated
	}
	ctx, cancel := p.withTimeLimit(ctx, len(made.Add)+len(made.Remove))
	defer cancel()
	return p.stage(ctx, d)
}

// RevertedBy returns the change that undid an approved one, or nil while some of that still holds.
func (m *Memory) RevertedBy(ctx context.Context, who access.Principal, id string) (*journal.Change, error) {
	if err := m.opts.Policy.For(who).MayReadMemory(ctx); err != nil {
		return nil, err
	}
	s, err := m.current(ctx)
	if err != nil {
		return nil, m.explain(err)
	}
	made, err := m.log.Load(ctx, m.opts.DB, id, s.dict.Fork())
	if err != nil {
		return nil, m.explain(err)
	}
	statements := slices.Concat(made.Add, made.Remove)
	if len(statements) == 0 || slices.ContainsFunc(made.Add, s.asserts) || slices.ContainsFunc(made.Remove, func(t store.Triple) bool { return !s.asserts(t) }) {
		return nil, nil
	}
	for _, e := range s.ledger.About(statements[0].S) {
		if e.Triple == statements[0] {
			return cmp.Or(s.ledger.Ended(e), s.ledger.Began(e)), nil
		}
	}
	return nil, nil
}
