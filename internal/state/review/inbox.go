package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

// A Kind knows what the proposals of one kind do. It depends on the [Store], and never on the [Inbox].
type Kind interface {
	// SeesAll reports whether the principal can see the whole of any such proposal, without looking at one.
	SeesAll(ctx context.Context, vis *access.Visibility) bool
	// Show returns the proposal with as much as the principal may see, and whether that is its whole diff.
	Show(ctx context.Context, s *Stored, vis *access.Visibility) (_ sif.Proposal, wholeDiff bool, _ error)
	// Recheck completes a pending proposal, which Show has returned whole, with whether it is still current.
	Recheck(ctx context.Context, s *Stored, vis *access.Visibility, p *sif.Proposal) error
	// Approve applies a pending proposal at most once, and has the [Store] end it as approved or as stale.
	// On an error it stays as it was.
	Approve(ctx context.Context, s *Stored, who access.Principal, d sif.Decision) error
}

// Sources resolves the writes that commit outside the state store, and so can be interrupted halfway.
type Sources interface {
	// Recover brings the state store up to date with all that the sources have committed.
	Recover(ctx context.Context) error
	// Settle ends a proposal of unknown outcome as a person says.
	Settle(ctx context.Context, s *Stored, who access.Principal, applied bool, d sif.Decision) error
}

// An Inbox lists, shows and decides the proposals of one domain, for those who may.
type Inbox struct {
	Store   *Store
	Policy  *access.Policy
	Kinds   map[string]Kind
	Sources Sources
}

// A Page is part of a list of proposals.
type Page struct {
	Proposals []sif.Proposal `json:"proposals"`
	// Next, unless it is zero, is the [Filter.After] for those that follow.
	Next int64 `json:"next,omitempty"`
}

// List returns the principal's own proposals and, for a reviewer, those whose whole diff it can see.
func (in *Inbox) List(ctx context.Context, who access.Principal, f Filter) (Page, error) {
	if f.State != "" && !slices.Contains(sif.States(), f.State) {
		return Page{}, fault.New(fault.Malformed, "Use pending, approved, rejected, stale, expired or unknown.", "there is no state %q", nearest.Clip(string(f.State)))
	}
	if err := in.Expire(ctx); err != nil {
		return Page{}, err
	}
	return in.list(ctx, in.Policy.For(who), f)
}

func (in *Inbox) list(ctx context.Context, vis *access.Visibility, f Filter) (Page, error) {
	page := Page{Proposals: []sif.Proposal{}}
	f.Caller = cmp.Or(vis.OnlyProposalsOf(), f.Caller)
	pageSize := f.Limit
	f.Limit++ // to learn whether more follow
	size := 0
	for {
		heads, err := Heads(ctx, in.Store.DB, in.Store.Domain, f)
		if err != nil {
			return page, err
		}
		for _, s := range heads {
			p, err := in.head(ctx, vis, s)
			switch {
			case Missing(err):
				f.After = s.Seq
				continue
			case err != nil:
				return page, err
			case len(page.Proposals) == pageSize || size > limit.PageBytes:
				page.Next = f.After
				return page, nil
			}
			page.Proposals = append(page.Proposals, p)
			size += len(p.Reason) + len(p.Summary)
			f.After = s.Seq
		}
		if len(heads) < f.Limit {
			return page, nil
		}
	}
}

// head returns what a list shows of a proposal. Only if something may be hidden does it load the body.
func (in *Inbox) head(ctx context.Context, vis *access.Visibility, s *Stored) (sif.Proposal, error) {
	head := s.Proposal
	if kind := in.Kinds[s.Kind]; kind != nil && kind.SeesAll(ctx, vis) {
		head.Rules = access.ShowRules(s.ApprovalRules, access.AllData)
		return head, nil
	}
	shown, _, _, err := in.show(ctx, vis, s.ID)
	head.Summary = shown.Summary
	head.Rules = shown.Rules
	return head, err
}

// maxRedactedToCount is how many proposals are redacted, one by one, just to count them.
const maxRedactedToCount = 50

// Waiting counts the pending proposals that the principal's list has. For a reviewer
// from whom some may be hidden, they are not counted if there are many.
func (in *Inbox) Waiting(ctx context.Context, who access.Principal) (n int, counted bool, err error) {
	if err := in.Expire(ctx); err != nil {
		return 0, false, err
	}
	vis := in.Policy.For(who)
	f := Filter{State: sif.StatePending, Caller: vis.OnlyProposalsOf(), Limit: maxRedactedToCount}
	if n, err = Count(ctx, in.Store.DB, in.Store.Domain, f); err != nil {
		return 0, false, err
	}
	someHidden := false
	for _, kind := range in.Kinds {
		someHidden = someHidden || (f.Caller == nil && !kind.SeesAll(ctx, vis))
	}
	switch {
	case !someHidden:
		return n, true, nil
	case n > maxRedactedToCount:
		return 0, false, nil
	}
	page, err := in.list(ctx, vis, f)
	return len(page.Proposals), err == nil, err
}

// Get returns a proposal as the principal may see it. Of one that waits, it says whether it is still current.
func (in *Inbox) Get(ctx context.Context, who access.Principal, id string) (sif.Proposal, error) {
	if err := in.Expire(ctx); err != nil {
		return sif.Proposal{}, err
	}
	vis := in.Policy.For(who)
	p, s, whole, err := in.show(ctx, vis, id)
	if err == nil && whole && p.State == sif.StatePending && !s.claimed(in.Store.Now()) {
		err = in.Kinds[s.Kind].Recheck(ctx, s, vis, &p)
	}
	return p, err
}

// show answers for a proposal that is not the principal's to see as for one that does not exist.
func (in *Inbox) show(ctx context.Context, vis *access.Visibility, id string) (_ sif.Proposal, _ *Stored, wholeDiff bool, _ error) {
	s, err := in.load(ctx, id)
	if err != nil {
		return sif.Proposal{}, nil, false, err
	}
	if !vis.SeesProposal(s.Caller, true) {
		return sif.Proposal{}, nil, false, NotFound(id)
	}
	p, whole, err := in.Kinds[s.Kind].Show(ctx, s, vis)
	if err == nil && !vis.SeesProposal(s.Caller, whole) {
		return sif.Proposal{}, nil, false, NotFound(id)
	}
	return p, s, whole, err
}

// load returns a proposal of a kind that the domain has. If an approval of it was interrupted, it first looks whether that was applied.
func (in *Inbox) load(ctx context.Context, id string) (*Stored, error) {
	s, err := in.Store.Load(ctx, in.Store.DB, id)
	switch {
	case err != nil:
		return nil, err
	case in.Kinds[s.Kind] == nil:
		return nil, NotFound(id)
	case s.claims == 0 || s.State != sif.StatePending:
		return s, nil
	}
	_ = in.Sources.Recover(ctx) // while a source is away, the proposal is shown as pending
	return in.Store.Load(ctx, in.Store.DB, id)
}
