package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

// Decidable returns an error unless the principal may decide a proposal that is in the wanted state,
// at that revision unless it is zero. WholeDiff says whether the principal can see all that it does.
func Decidable(vis *access.Visibility, s *Stored, wholeDiff bool, want sif.State, revision int) error {
	if err := vis.MayDecide(); err != nil {
		return err
	}
	if !wholeDiff {
		return fault.New(fault.Forbidden, "Decide it in a role that can.", "the role %s cannot see all that the proposal %s does", vis.Caller.Role, s.ID)
	}
	if err := s.Expect(want, revision); err != nil {
		return err
	}
	return Entitled(vis.Principal, &s.Proposal, access.ShowRules(s.ApprovalRules, access.PartOfDiff))
}

// Entitled returns an error unless a principal meets the `by` and the `fourEyes` of every rule.
func Entitled(who access.Principal, p *sif.Proposal, rules []sif.Rule) error {
	isDecider := func(user string) bool { return strings.EqualFold(strings.TrimSpace(user), strings.TrimSpace(who.User)) }
	for _, r := range rules {
		switch {
		case len(r.By) > 0 && !slices.Contains(r.By, who.Role):
			return fault.New(fault.Forbidden, "", "only the role %s may decide the proposal %s", strings.Join(r.By, " or "), p.ID)
		case r.FourEyes && isDecider(""):
			return fault.New(fault.Forbidden, "Name the user who decides.", "the proposal %s needs a second person, and this caller has no user", p.ID)
		case r.FourEyes && (isDecider(p.Caller.User) || slices.ContainsFunc(p.Editors, isDecider)):
			return fault.New(fault.Forbidden, "Ask someone else.", "the proposal %s needs a second person, and %s proposed or edited it", p.ID, who.User)
		}
	}
	return nil
}

// decidable returns a proposal that passes [Decidable].
func (in *Inbox) decidable(ctx context.Context, vis *access.Visibility, id string, want sif.State, d sif.Decision) (*Stored, error) {
	if tooLong := limit.Note("comment", d.Comment); tooLong != nil {
		return nil, tooLong
	}
	if err := vis.MayDecide(); err != nil {
		return nil, err
	}
	if err := in.Expire(ctx); err != nil {
		return nil, err
	}
	s, err := in.load(ctx, id)
	if err != nil {
		return nil, err
	}
	_, whole, err := in.Kinds[s.Kind].Show(ctx, s, vis)
	if err != nil {
		return nil, err
	}
	return s, Decidable(vis, s, whole, want, d.Revision)
}

// Approve applies a proposal and returns it as it then is. If that is not approved, the error says so too.
func (in *Inbox) Approve(ctx context.Context, who access.Principal, id string, d sif.Decision) (sif.Proposal, error) {
	vis := in.Policy.For(who)
	s, err := in.decidable(ctx, vis, id, sif.StatePending, d)
	if err != nil {
		return sif.Proposal{}, err
	}
	if err := in.Kinds[s.Kind].Approve(ctx, s, who, in.Store.Stamp(who, s, d)); err != nil {
		return sif.Proposal{}, err
	}
	p, err := in.showDecided(ctx, vis, s.ID)
	switch {
	case err != nil:
		return p, err
	case p.State == sif.StateStale:
		return p, fault.New(fault.Stale, "Nothing was applied. The agent can propose it again.", "the proposal %s is stale: it would no longer do what it shows", s.ID)
	}
	return p, (&Stored{Proposal: p}).Expect(sif.StateApproved, 0)
}

// Reject ends a proposal without applying it.
func (in *Inbox) Reject(ctx context.Context, who access.Principal, id string, d sif.Decision) (sif.Proposal, error) {
	vis := in.Policy.For(who)
	s, err := in.decidable(ctx, vis, id, sif.StatePending, d)
	if err != nil {
		return sif.Proposal{}, err
	}
	return in.discard(ctx, vis, s, sif.StateRejected, d)
}

// Withdraw ends a pending proposal of the principal's own without applying it.
func (in *Inbox) Withdraw(ctx context.Context, who access.Principal, id string, d sif.Decision) (sif.Proposal, error) {
	if tooLong := limit.Note("comment", d.Comment); tooLong != nil {
		return sif.Proposal{}, tooLong
	}
	if err := in.Expire(ctx); err != nil {
		return sif.Proposal{}, err
	}
	vis := in.Policy.For(who)
	_, s, _, err := in.show(ctx, vis, id)
	if err != nil {
		return sif.Proposal{}, err
	}
	if !vis.Owns(s.Caller) {
		return sif.Proposal{}, fault.New(fault.Forbidden, "Reject it, or act as its proposer.", "the proposal %s is another caller's", s.ID)
	}
	if err := cmp.Or(in.Kinds[s.Kind].MayWithdraw(s), s.Expect(sif.StatePending, d.Revision)); err != nil {
		return sif.Proposal{}, err
	}
	return in.discard(ctx, vis, s, sif.StateWithdrawn, d)
}

// discard ends a pending proposal that no interrupted approval has applied.
func (in *Inbox) discard(ctx context.Context, vis *access.Visibility, s *Stored, to sif.State, d sif.Decision) (sif.Proposal, error) {
	if s.claims > 0 && in.Sources.Recover(ctx) != nil {
		return sif.Proposal{}, fault.New(fault.Unavailable, "Try again when its store answers.", "an approval of the proposal %s was interrupted, and may have been applied", s.ID)
	}
	d = in.Store.Stamp(vis.Principal, s, d)
	if err := in.Store.discard(ctx, s, to, vis.Principal, &d); err != nil {
		return sif.Proposal{}, err
	}
	return in.showDecided(ctx, vis, s.ID)
}

// Settle records what a person has found out about a write whose outcome is unknown.
func (in *Inbox) Settle(ctx context.Context, who access.Principal, id string, applied bool, d sif.Decision) (sif.Proposal, error) {
	vis := in.Policy.For(who)
	s, err := in.decidable(ctx, vis, id, sif.StateUnknown, d)
	if err != nil {
		return sif.Proposal{}, err
	}
	if err := in.Sources.Settle(ctx, s, who, applied, in.Store.Stamp(who, s, d)); err != nil {
		return sif.Proposal{}, err
	}
	return in.showDecided(ctx, vis, s.ID)
}

// showDecided returns a proposal to the principal who has just decided it.
func (in *Inbox) showDecided(ctx context.Context, vis *access.Visibility, id string) (sif.Proposal, error) {
	s, err := in.Store.Load(ctx, in.Store.DB, id)
	if err != nil {
		return sif.Proposal{}, err
	}
	p, _, err := in.Kinds[s.Kind].Show(ctx, s, vis)
	return p, err
}

// Expire ends the proposals that have waited too long.
func (in *Inbox) Expire(ctx context.Context) error {
	interrupted, err := in.Store.Expire(ctx)
	for _, s := range interrupted {
		if in.Sources.Recover(ctx) == nil {
			err = errors.Join(err, in.Store.expire(ctx, s))
		}
	}
	return err
}
