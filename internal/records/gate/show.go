package gate

import (
	"context"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// SeesAll is part of [review.Kind].
func (g *Gate) SeesAll(ctx context.Context, vis *access.Visibility) bool {
	return vis.SeesAllRecords(ctx)
}

// Show is part of [review.Kind].
func (g *Gate) Show(ctx context.Context, s *review.Stored, vis *access.Visibility) (_ sif.Proposal, wholeDiff bool, _ error) {
	b, err := decodeBody(s)
	if err != nil {
		return sif.Proposal{}, false, err
	}
	return g.show(ctx, s, b, vis)
}

func (g *Gate) show(ctx context.Context, s *review.Stored, b *proposalBody, vis *access.Visibility) (_ sif.Proposal, wholeDiff bool, _ error) {
	p := s.Proposal
	detail, err := g.showChanges(ctx, vis, b, &p)
	if err != nil {
		return sif.Proposal{}, false, g.explain(err)
	}
	p.Rules = access.ShowRules(s.ApprovalRules, detail)
	for _, d := range b.Deliveries {
		shown, err := g.showDelivery(ctx, vis, d, detail)
		if err != nil {
			return sif.Proposal{}, false, g.explain(err)
		}
		p.Deliveries = append(p.Deliveries, shown)
		p.Actions = append(p.Actions, describeDelivery(d.Delivery, !shown.Withheld))
	}
	if b.Statements != nil && vis.SeesMemory(ctx) {
		p.Facts = b.Statements
	}
	// The operations of an action are the author's, although they run in a caller's name.
	sentByReader := vis.Owns(s.Caller) && b.Request.Rights == engine.CallerRights
	p.Undoes = b.Undo.records()
	if b.Undo != nil && detail >= access.WholeDiff {
		p.Irreversible = g.showIrreversible(ctx, vis, b.Undo.Irreversible)
	}
	if b.Undo == nil && (sentByReader || detail == access.AllData) {
		p.Operations = b.Request.Batch.Operations
		p.Results = b.Results
	}
	for _, pin := range b.Fingerprint {
		if pin.Kind == engine.PinRead && detail == access.AllData {
			p.Basis = append(p.Basis, pin.String())
		}
	}
	if b.Difference != nil && detail >= access.WholeDiff {
		if p.Difference, err = g.showDifference(ctx, vis, &p, b.Difference); err != nil {
			return sif.Proposal{}, false, err
		}
	}
	return p, detail >= access.WholeDiff, nil
}

// showChanges puts into p what the reader may see of the changes and of the store's side effects, and says how much that is.
func (g *Gate) showChanges(ctx context.Context, vis *access.Visibility, b *proposalBody, p *sif.Proposal) (detail access.Detail, err error) {
	p.Changes = b.Changes
	detail = access.AllData
	if !vis.SeesAllRecords(ctx) {
		var whole bool
		if p.Changes, whole, err = g.Engine.Redact(ctx, vis, b.Changes); err != nil {
			return detail, err
		}
		p.Summary = Summarize(g.Domain.Ontology, p.Changes)
		detail = access.PartOfDiff
		if whole {
			detail = access.WholeDiff
		}
	}
	for _, effect := range b.SideEffects {
		if vis.SeesSideEffects(ctx, g.Engine.EntitiesOf(effect)) {
			p.SideEffects = append(p.SideEffects, effect)
		} else if detail == access.WholeDiff {
			detail = access.PartOfDiff
		}
	}
	if p.State != sif.StateApproved {
		p.Changes = g.Engine.TrimUpdates(p.Changes)
	}
	return detail, nil
}

// showDelivery gives the recipients and the content to a reader who may read all that they were made from.
func (g *Gate) showDelivery(ctx context.Context, vis *access.Visibility, d proposedDelivery, detail access.Detail) (shown sif.Delivery, err error) {
	readable := detail == access.AllData
	if detail == access.WholeDiff && d.Review != nil {
		readable, err = g.Engine.ReadsSources(ctx, vis, d.Review.Sources)
	}
	shown = sif.Delivery{Action: d.Action, Withheld: !readable}
	if !readable {
		return shown, err
	}
	switch {
	case d.Mail != nil:
		shown.To = d.Mail.To
		shown.Subject = d.Mail.Subject
		shown.Body = d.Mail.Body
	case d.Event != nil:
		shown.Row = &d.Event.Row
	case d.Batch != nil && detail == access.AllData:
		shown.Operations = d.Batch.Batch.Operations
		shown.Values = &d.Batch.Values
	case d.Batch != nil: // the operations may name what the role does not have
		shown.Values = &d.Batch.Values
	}
	if d.Review != nil {
		shown.Provisional = d.Review.Provisional
		if d.Review.Origin != "" && vis.SeesInfrastructure() {
			shown.To = []string{d.Review.Origin}
		}
	}
	return shown, nil
}

// describeDelivery says in a few words what a delivery is.
func describeDelivery(d engine.Delivery, withRecipients bool) string {
	if d.Mail != nil && withRecipients {
		return d.Action + ": mail to " + nearest.List(d.Mail.To)
	}
	return d.Action
}

// explain words an error of the engine for someone who did not send a batch.
func (g *Gate) explain(err error) error {
	if fault.KindOf(err) != "" {
		return err
	}
	return fault.FromResponse(g.Engine.Answer(err))
}
