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
	// MayWithdraw returns an error unless the proposal is its caller's to take back.
	MayWithdraw(s *Stored) error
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

	cache waitingCache
}

// A Page is part of a list of proposals.
type Page struct {
	Proposals []sif.Proposal `json:"proposals"`
	// Next, unless it is zero, is the [Filter.After] for those that follow.
	Next int64 `json:"next,omitempty"`
}

// List returns the principal's own proposals and, for a reviewer, those whose whole diff it can see.
func (in *Inbox) List(ctx context.Context, who access.Principal, f Filter) (Page, error) {
	if err := in.prepareList(ctx, f); err != nil {
		return Page{}, err
	}
	return in.list(ctx, in.Policy.For(who), Query{Filter: f}, in.heads)
}

// Search is [Inbox.List] for a page that calls [Inbox.Watch]. Of the pending proposals, it passes over those
// that were hidden from the principal when it last looked, so a long queue of others' proposals costs nothing.
func (in *Inbox) Search(ctx context.Context, who access.Principal, q Query) (Page, error) {
	if err := in.prepareList(ctx, q.Filter); err != nil {
		return Page{}, err
	}
	vis := in.Policy.For(who)
	if q.State != sif.StatePending || vis.OnlyProposalsOf() != nil || in.seesAll(ctx, vis) {
		return in.list(ctx, vis, q, in.heads)
	}
	visible, err := in.visiblePending(ctx, vis, 0)
	if err != nil {
		return Page{}, err
	}
	return in.list(ctx, vis, q, func(_ context.Context, f Filter) (candidates []*Stored, _ error) {
		for _, v := range visible {
			if (f.After == 0 || v.seq < f.After) && len(candidates) < f.Limit {
				candidates = append(candidates, &Stored{Proposal: sif.Proposal{ID: v.id}, Seq: v.seq})
			}
		}
		return candidates, nil
	})
}

func (in *Inbox) prepareList(ctx context.Context, f Filter) error {
	if f.State != "" && !slices.Contains(sif.States(), f.State) {
		return fault.New(fault.Malformed, "Use pending, approved, rejected, stale, expired, withdrawn or unknown.", "there is no state %q", nearest.Clip(string(f.State)))
	}
	return in.Expire(ctx)
}

func (in *Inbox) heads(ctx context.Context, f Filter) ([]*Stored, error) {
	return Heads(ctx, in.Store.DB, in.Store.Domain, f)
}

// list fills a page from the candidates that a filter selects. Of a candidate it needs only the id and the position.
func (in *Inbox) list(ctx context.Context, vis *access.Visibility, q Query, candidates func(context.Context, Filter) ([]*Stored, error)) (Page, error) {
	page := Page{Proposals: []sif.Proposal{}}
	f := q.Filter
	f.Caller = cmp.Or(vis.OnlyProposalsOf(), f.Caller)
	f.Limit++ // to learn whether more follow
	size := 0
	for {
		heads, err := candidates(ctx, f)
		if err != nil {
			return page, err
		}
		for _, s := range heads {
			p, matches, err := in.head(ctx, vis, s, q)
			switch {
			case Missing(err) || (err == nil && !matches):
				f.After = s.Seq
				continue
			case err != nil:
				return page, err
			case len(page.Proposals) == q.Limit || size > limit.PageBytes:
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

// head returns what a list shows of a proposal. It loads the body only if something may be hidden, or the query asks about it.
func (in *Inbox) head(ctx context.Context, vis *access.Visibility, s *Stored, q Query) (_ sif.Proposal, matches bool, _ error) {
	head := s.Proposal
	if kind := in.Kinds[s.Kind]; kind != nil {
		if !q.matchesHead(&head) {
			return head, false, nil
		} else if !q.readsDiff() && kind.SeesAll(ctx, vis) {
			head.Rules = access.ShowRules(s.ApprovalRules, access.AllData)
			return head, true, nil
		}
	}
	shown, s, _, err := in.show(ctx, vis, s.ID)
	if err != nil {
		return head, false, err
	}
	head = s.Proposal
	head.Summary = shown.Summary
	head.Rules = shown.Rules
	return head, q.matchesHead(&head) && q.matchesDiff(&shown), nil
}

// Head returns what a list shows of one proposal.
func (in *Inbox) Head(ctx context.Context, who access.Principal, id string) (sif.Proposal, error) {
	vis := in.Policy.For(who)
	s, err := in.Store.loadHead(ctx, id)
	if err != nil {
		return sif.Proposal{}, err
	} else if !vis.SeesProposal(s.Caller, true) {
		return sif.Proposal{}, NotFound(id)
	}
	p, _, err := in.head(ctx, vis, s, Query{})
	if err != nil {
		return sif.Proposal{}, err
	}
	return p, nil
}

// OldestFirst sorts the ids of proposals into the order in which they were made. Unknown ones come first.
func (in *Inbox) OldestFirst(ctx context.Context, ids []string) error {
	seqs := map[string]int64{}
	for _, id := range ids {
		if s, err := in.Store.loadHead(ctx, id); err == nil {
			seqs[id] = s.Seq
		} else if !Missing(err) {
			return err
		}
	}
	slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(seqs[a], seqs[b]) })
	return nil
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
