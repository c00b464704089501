package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// stage validates a draft without no-ops, and stores it: as a new proposal, or as the next revision of one.
func (p *proposalRun) stage(ctx context.Context, d *draft) error {
	if err := p.assumeEarlier(ctx, d); err != nil {
		return err
	}
	t, err := d.validate(ctx, p.privileges.origin())
	if err != nil {
		return err
	}
	// A reviewer's edit or revert is not the proposer's write, and is decided by a person like any other.
	if p.audited.Edit == nil && !p.privileges.ReviewersRevert {
		if err := t.authorize(ctx, p.vis); err != nil {
			return err
		}
	}
	if p.revised != nil {
		if err := t.checkRulesKnown(p.revised); err != nil {
			return err
		}
	}
	if d.change.Empty() {
		p.response = sif.FactsResponse{Status: sif.Unchanged, Warnings: d.warnings.all()}
		if p.revised == nil || p.lint {
			return nil
		}
		return p.withdraw(ctx)
	}
	t.warn()
	id := review.NewID()
	marks := t.marks(p.vis.Caller)
	if p.revised != nil {
		id = p.revised.ID
	}
	similar, err := p.similarTo(ctx, t)
	if err != nil {
		return err
	}
	atOnce := p.revised == nil && !p.privileges.Restore && t.needsNoReview(p.vis.Caller)
	if p.lint || atOnce {
		err := p.opts.DB.Read(ctx, func(tx *state.Tx) error { return t.warnOfRepeats(ctx, tx, id, marks) })
		if p.lint || err != nil {
			p.respond(ctx, sif.OK, "", t, similar)
			return err
		}
	}
	if atOnce && len(t.warnings.list) == 0 {
		if err := p.approveAtOnce(ctx, t, id); !errors.Is(err, errNeedsReview) {
			p.logged = err == nil
			p.respond(ctx, sif.OK, id, t, similar)
			return err
		}
	} else if atOnce {
		t.warnings = findings{} // they are found again as it is stored
	}
	err = p.store(ctx, t, id, marks)
	p.respond(ctx, sif.Pending, id, t, similar)
	return err
}

// assumeEarlier lets a draft build on its proposer's waiting proposals. A reviewer's edit builds on those that the proposal did.
func (p *proposalRun) assumeEarlier(ctx context.Context, d *draft) error {
	if p.audited.Edit != nil {
		earlier, err := p.stillWaiting(ctx, p.after)
		d.buildOn(earlier, "")
		return err
	}
	waiting, err := p.waitingOf(ctx, p.vis)
	if p.revised != nil {
		d.buildOn(waiting, p.revised.ID)
	} else {
		d.buildOn(waiting, "")
	}
	return err
}

// similarTo returns what the caller can recall that reads like a change.
func (p *proposalRun) similarTo(ctx context.Context, t *checkedDraft) ([]sif.Hit, error) {
	if p.audited.Edit != nil || p.privileges.Restore || !p.vis.SeesMemory(ctx) {
		return nil, nil
	}
	v, err := p.viewOf(ctx, t.base, p.vis)
	if err != nil {
		return nil, err
	}
	return t.similarIn(v), nil
}

// store writes a proposal with its audit record.
func (p *proposalRun) store(ctx context.Context, t *checkedDraft, id string, marks []mark) error {
	d := t.draft
	blocks := journal.Encode(d.terms, d.change, d.editors)
	diff := t.diff()
	summary := t.summary()
	err := p.write(ctx, func(ctx context.Context, tx *state.Tx) error {
		if err := t.warnOfRepeats(ctx, tx, id, marks); err != nil {
			return err
		}
		diff.Warnings = t.warnings.all()
		b := &body{At: d.base.seq(), Diff: diff, EmptyReplaced: d.emptyReplaced, After: d.after, Shares: p.shared, privileges: p.privileges}
		if err := p.save(ctx, tx, id, summary, t.rules, b); err != nil {
			return err
		}
		if err := p.log.Save(ctx, tx, id, blocks); err != nil {
			return err
		}
		if err := saveMarks(ctx, tx, id, marks); err != nil {
			return err
		}
		entry := p.entry(audit.Write, sif.Pending, p.vis.Principal, p.audited)
		entry.Proposal = id
		return audit.Append(ctx, tx, p.log.Domain, entry)
	})
	p.logged = err == nil
	if len(p.opts.Proposals.Notify) > 0 {
		p.opts.Wake()
	}
	return err
}

func (p *proposalRun) respond(ctx context.Context, status sif.Status, id string, t *checkedDraft, similar []sif.Hit) {
	p.response = sif.FactsResponse{Status: status, Proposal: id, Added: new(len(t.change.Add)), Removed: new(len(t.change.Remove)), Warnings: []sif.Finding{}, Similar: similar}
	read := p.vis.SeesMemory(ctx)
	for _, w := range t.warnings.all() {
		// These tell of facts, and of other callers' proposals.
		if read || !slices.Contains([]sif.Code{sif.PossibleDuplicate, sif.DuplicatePending, sif.PreviouslyRejected, sif.UndescribedTarget}, w.Code) {
			p.response.Warnings = append(p.response.Warnings, w)
		}
	}
}

func (p *proposalRun) save(ctx context.Context, tx *state.Tx, id, summary string, rules []access.ApprovalRule, b *body) error {
	if p.revised == nil {
		return p.opts.Proposals.Add(ctx, tx, review.Draft{ID: id, Kind: Kind, Caller: p.vis.Caller, Reason: p.audited.Reason, Summary: summary, Rules: rules, Body: b.encode()})
	}
	next := review.Revision{Of: p.revised.Revision, Summary: summary, Reason: p.audited.Reason, Body: b.encode()}
	if p.audited.Edit != nil {
		next.Editor = cmp.Or(p.vis.User, p.vis.Caller.Role)
	}
	return p.opts.Proposals.Revise(ctx, tx, id, next)
}

// withdraw ends a proposal whose proposer has taken back all that it held.
func (p *proposalRun) withdraw(ctx context.Context) error {
	p.response.Proposal = p.revised.ID
	err := p.write(ctx, func(ctx context.Context, tx *state.Tx) error {
		decision := p.opts.Proposals.Stamp(p.vis.Principal, p.revised, sif.Decision{Comment: "amended to nothing"})
		return p.end(ctx, tx, sif.StateWithdrawn, review.Ending{ID: p.revised.ID, Decision: &decision, Entry: p.entry(audit.Decision, "", p.vis.Principal, p.audited)})
	})
	p.logged = err == nil
	return err
}
