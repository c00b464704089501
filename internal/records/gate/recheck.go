package gate

import (
	"context"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// recheckTimeout bounds the rehearsal that reading a proposal causes, which may wait for the source's writers.
const recheckTimeout = 5 * time.Second

// Recheck is part of [review.Kind]. It rehearses the batch as an approval would, and rolls it back.
func (g *Gate) Recheck(ctx context.Context, s *review.Stored, vis *access.Visibility, p *sif.Proposal) error {
	b, err := decodeBody(s)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, min(recheckTimeout, g.Limits.Time))
	defer cancel()
	differs, err := g.rehearseAgain(limited, b)
	if err != nil {
		g.Log.Warn("it is not known whether a proposal is still current", "domain", g.Domain.ID, "proposal", s.ID, "error", err)
		return nil
	}
	p.Current = new(differs == nil)
	if differs != nil {
		p.Difference, err = g.showDifference(ctx, vis, p, differs)
	}
	return err
}

// rehearseAgain returns how the batch of a proposal would now differ, or nil.
func (g *Gate) rehearseAgain(ctx context.Context, b *proposalBody) (differs *difference, _ error) {
	plan, err := g.planProposal(ctx, b)
	if err != nil {
		return g.differenceOfRefusal(err)
	}
	plan.MarkReviewed()
	err = g.Engine.Transact(ctx, plan, nil, func(tx *engine.Tx) (err error) {
		_, differs, err = g.runAndCompare(tx, plan, b)
		return err
	})
	return differs, err
}

// runAndCompare runs the batch of a proposal. It returns either the outcome, which is what was reviewed, or how it differs.
func (g *Gate) runAndCompare(tx *engine.Tx, plan *engine.Plan, b *proposalBody) (*engine.Outcome, *difference, error) {
	outcome, err := tx.Run()
	if err != nil {
		differs, err := g.differenceOfRefusal(err)
		return nil, differs, err
	}
	if differs := b.compare(rehearsalOf(tx, plan, outcome)); differs != nil {
		return nil, differs, nil
	}
	return outcome, nil, nil
}
