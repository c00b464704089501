package memory

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// Kind is the kind of the proposals that hold statements.
const Kind = "memory"

// format is the version of the bodies of proposals.
const format = 2

// A body is what a proposal shows. Its statements in full are in the journal's blocks.
type body struct {
	Format int `json:"format"`
	// At is the change of the log after which Diff was worked out.
	At         int64          `json:"at"`
	Diff       *sif.FactsDiff `json:"diff"`
	Difference []string       `json:"difference,omitempty"`
	// EmptyReplaced is [draft.emptyReplaced].
	EmptyReplaced []subjectPredicate `json:"emptyReplaced,omitempty"`
	// After is [draft.after]. Shares is the private note that it makes a shared one.
	After  []string `json:"after,omitempty"`
	Shares string   `json:"shares,omitempty"`
	privileges
}

// privileges are what a proposal may do beyond its proposer's ordinary statements. An amendment forfeits them.
type privileges struct {
	// ReviewersRevert needs no right to propose: a reviewer may revert in any role that reads the memory.
	ReviewersRevert bool `json:"revert,omitempty"`
	// Restore lets it bring back rows in any state. A revert has it, and an administrator's restore.
	Restore bool `json:"restore,omitempty"`
}

func (p privileges) origin() origin {
	if p.Restore {
		return fromRestore
	}
	return fromCaller
}

func (b *body) encode() []byte {
	b.Format = format
	encoded, _ := json.Marshal(b) // it holds only text and numbers
	return encoded
}

func bodyOf(s *review.Stored) (*body, error) {
	b := &body{Diff: new(sif.FactsDiff)}
	err := json.Unmarshal(s.Body, b)
	if b.Format > format {
		return nil, fault.New(fault.Conflict, "Upgrade ontogate.", "the proposal %s has format %d, and this ontogate knows formats up to %d", s.ID, b.Format, format)
	}
	return b, err
}

// end decides a proposal, and removes its marks so that later ones are not warned of it.
func (m *Memory) end(ctx context.Context, tx *state.Tx, to sif.State, e review.Ending) error {
	if err := m.opts.Proposals.Decide(ctx, tx, to, e); err != nil {
		return err
	}
	return saveMarks(ctx, tx, e.ID, nil)
}

// MayWithdraw is part of [review.Kind].
func (m *Memory) MayWithdraw(*review.Stored) error { return nil }

// SeesAll is part of [review.Kind].
func (m *Memory) SeesAll(ctx context.Context, vis *access.Visibility) bool {
	return vis.SeesMemory(ctx)
}

// Show is part of [review.Kind]. A caller who cannot read the memory sees only the statements that it proposed.
func (m *Memory) Show(ctx context.Context, s *review.Stored, vis *access.Visibility) (p sif.Proposal, whole bool, _ error) {
	b, err := bodyOf(s)
	if err != nil {
		return p, false, m.explain(err)
	}
	p = s.Proposal
	p.Rules = access.ShowRules(s.ApprovalRules, access.PartOfDiff)
	if !vis.SeesMemory(ctx) {
		if vis.Owns(s.Caller) {
			p.Facts = &sif.FactsDiff{Added: b.Diff.Added, Removed: b.Diff.Removed, Add: b.Diff.Add, Retract: b.Diff.Retract}
		}
		return p, false, nil
	}
	p.Rules = access.ShowRules(s.ApprovalRules, access.WholeDiff)
	if len(p.Rules) > 0 && vis.SeesAllRecords(ctx) {
		p.Rules = access.ShowRules(s.ApprovalRules, access.AllData)
	}
	p.Facts = b.Diff
	p.Difference = b.Difference
	return p, true, nil
}

// maxRecheckedStatements is the size of the largest proposal that is validated again each time it is read.
const maxRecheckedStatements = 20_000

// Recheck is part of [review.Kind]. It runs the checks of an approval, and brings the inferences and the warnings up to date.
func (m *Memory) Recheck(ctx context.Context, s *review.Stored, _ *access.Visibility, p *sif.Proposal) error {
	b, err := bodyOf(s)
	if err != nil {
		return m.explain(err)
	}
	ctx, cancel := m.withTimeLimit(ctx, 0)
	defer cancel()
	t, err := m.rehearse(ctx, s, b)
	if findings, stale := asFindings(err); stale {
		p.Current = new(false)
		p.Difference = describeDifference(findings)
		p.Facts.Errors = findings
	} else if err != nil { // it must still be shown, so that it can be rejected
		m.opts.Log.Warn("it is not known whether a proposal is still current", "domain", m.log.Domain, "proposal", s.ID, "error", err)
	} else if t != nil {
		p.Current = new(true)
		t.warn()
		refreshConsequences(p.Facts, t.diff())
	}
	return nil
}

// rehearse is revalidate on a fork of the dictionary. Of a large proposal it checks only the preconditions, and returns nil.
func (m *Memory) rehearse(ctx context.Context, s *review.Stored, b *body) (*checkedDraft, error) {
	base, err := m.current(ctx)
	if err != nil {
		return nil, err
	}
	large := b.Diff.Added+b.Diff.Removed > maxRecheckedStatements
	if large && (base.seq() == b.At || b.Diff.Removed+len(b.EmptyReplaced) == 0) {
		return nil, nil
	}
	d := m.draft(base, false)
	if err := d.load(ctx, s.ID, b); err != nil {
		return nil, err
	}
	if large {
		return nil, d.checkPreconditions(b.At, "")
	}
	earlier, err := m.stillWaiting(ctx, b.After)
	if err != nil {
		return nil, err
	}
	for _, w := range earlier {
		d.assume(w)
	}
	return d.revalidate(ctx, s, b)
}

func refreshConsequences(diff, now *sif.FactsDiff) {
	diff.Inferred = now.Inferred
	diff.Lost = now.Lost
	diff.Infer = now.Infer
	diff.Lose = now.Lose
	for _, w := range now.Warnings {
		if !slices.ContainsFunc(diff.Warnings, func(known sif.Finding) bool { return known.Message == w.Message }) {
			diff.Warnings = append(diff.Warnings, w)
		}
	}
}

func describeDifference(findings sif.Findings) (lines []string) {
	for _, f := range findings {
		if f.Code == sif.Stale {
			lines = append(lines, f.String())
		} else {
			lines = append(lines, "now refused: "+f.String())
		}
	}
	return lines
}

// load makes the draft that of a stored proposal.
func (d *draft) load(ctx context.Context, id string, b *body) (err error) {
	d.emptyReplaced = b.EmptyReplaced
	d.change, d.editors, err = d.log.LoadWithEditors(ctx, d.opts.DB, id, d.terms)
	return err
}

// revalidate checks a proposal, which the draft has loaded, against the memory and the domain as they now are.
// If it is stale, the error is [sif.Findings].
func (d *draft) revalidate(ctx context.Context, s *review.Stored, b *body) (*checkedDraft, error) {
	if err := d.checkPreconditions(b.At, ""); err != nil {
		return nil, err
	}
	d.dropNoOps()
	t, err := d.validate(ctx, b.origin())
	if err != nil {
		return nil, err
	}
	if err := t.checkRulesKnown(s); err != nil || b.ReviewersRevert {
		return t, err
	}
	err = t.authorize(ctx, d.opts.Policy.For(access.Principal{Caller: s.Caller}))
	if errors.Is(err, fault.Forbidden) {
		return nil, sif.Findings{{Code: sif.Forbidden, Message: "its proposer may no longer propose these facts"}}
	}
	return t, err
}

// Approve is part of [review.Kind]. It checks the statements against the memory as it now is.
func (m *Memory) Approve(ctx context.Context, s *review.Stored, who access.Principal, decision sif.Decision) error {
	b, err := bodyOf(s)
	if err != nil {
		return m.explain(err)
	}
	ctx, cancel := m.withTimeLimit(ctx, b.Diff.Added+b.Diff.Removed)
	defer cancel()
	return m.explain(m.retryOnConflict(ctx, func(base *snapshot) error { return m.approve(ctx, base, s, b, who, decision) }))
}

func (m *Memory) approve(ctx context.Context, base *snapshot, seen *review.Stored, b *body, who access.Principal, decision sif.Decision) error {
	d := m.draft(base, true)
	if err := d.load(ctx, seen.ID, b); err != nil {
		return err
	}
	count := len(d.change.Add) + len(d.change.Remove)
	t, err := d.revalidate(ctx, seen, b)
	findings, stale := asFindings(err)
	if err != nil && !stale {
		return err
	}
	if stale {
		if err := m.checkOrder(ctx, seen.ID, b); err != nil {
			return err
		}
	}
	end := func(to sif.State, b *body) func(context.Context, *state.Tx) error {
		return func(ctx context.Context, tx *state.Tx) error {
			entry := audit.New(audit.Decision, "", who, m.opts.Now())
			entry.Source = Source
			if stale {
				entry.Errors = sif.Errors{{Code: sif.Stale, Message: findings.Error()}}
			} else if err := m.endPrivacy(ctx, tx, seen.Caller, b); err != nil {
				return err
			}
			return m.end(ctx, tx, to, review.Ending{ID: seen.ID, Decision: &decision, Body: b.encode(), Entry: entry})
		}
	}
	if stale {
		outdated := *b
		outdated.Difference = describeDifference(findings)
		return m.write(ctx, end(sif.StateStale, &outdated))
	}
	applied := &body{At: base.seq(), Diff: t.diff(), Shares: b.Shares, privileges: b.privileges}
	applied.Diff.Warnings = b.Diff.Warnings
	change := journal.Change{
		ID: seen.ID, Proposed: seen.Created, Proposer: seen.Caller, Reason: seen.Reason,
		Approved: decision.Time, Approver: decision.Caller, Comment: decision.Comment,
	}
	return t.commit(ctx, change, len(d.change.Add)+len(d.change.Remove) == count, end(sif.StateApproved, applied))
}

// checkOrder keeps a proposal from turning stale only because one that it builds on has yet to be decided.
func (m *Memory) checkOrder(ctx context.Context, id string, b *body) error {
	earlier, err := m.stillWaiting(ctx, b.After)
	if err != nil || len(earlier) == 0 {
		return err
	}
	return fault.New(fault.Conflict, "Decide that one first.", "the proposal %s builds on %s, which is still waiting", id, earlier[len(earlier)-1].id)
}
