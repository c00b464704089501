package review

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// openKind shows every proposal whole, apart from those whose body says otherwise, and applies nothing.
type openKind struct {
	store *Store
	// recoverErr is what Recover returns.
	recoverErr error
}

func (*openKind) MayWithdraw(*Stored) error { return nil }

func (*openKind) SeesAll(context.Context, *access.Visibility) bool { return false }

func (*openKind) Show(_ context.Context, s *Stored, _ *access.Visibility) (sif.Proposal, bool, error) {
	return s.Proposal, string(s.Body) != "hidden", nil
}

func (*openKind) Recheck(context.Context, *Stored, *access.Visibility, *sif.Proposal) error {
	return nil
}

func (k *openKind) Approve(ctx context.Context, s *Stored, who access.Principal, d sif.Decision) error {
	return k.store.DB.Write(ctx, k.store.Domain, func(tx *state.Tx) error {
		return k.store.Decide(ctx, tx, sif.StateApproved, Ending{ID: s.ID, Decision: &d, Entry: audit.New(audit.Decision, "", who, k.store.Now())})
	})
}

func (k *openKind) Recover(context.Context) error { return k.recoverErr }

func (*openKind) Settle(context.Context, *Stored, access.Principal, bool, sif.Decision) error {
	return errors.ErrUnsupported
}

type fixture struct {
	*Inbox
	t    *testing.T
	kind *openKind
	now  time.Time
}

var (
	agent    = access.Principal{Caller: sif.Caller{User: "bot", Role: "staff"}}
	reviewer = access.Principal{Caller: sif.Caller{User: "rita", Role: "staff"}, Reviewer: true}
)

func newFixture(t *testing.T) *fixture {
	db, err := state.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	f := &fixture{t: t, now: time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)}
	store := &Store{DB: db, Domain: "shop", Now: func() time.Time { return f.now }, Expires: time.Hour, MaxPending: 10}
	f.kind = &openKind{store: store}
	f.Inbox = &Inbox{Store: store, Policy: new(access.Policy), Sources: f.kind, Kinds: map[string]Kind{"test": f.kind}}
	return f
}

func (f *fixture) write(work func(context.Context, *state.Tx) error) error {
	return f.Store.DB.Write(f.t.Context(), "shop", func(tx *state.Tx) error { return work(f.t.Context(), tx) })
}

func (f *fixture) add(body string, rules ...access.ApprovalRule) string {
	d := Draft{ID: NewID(), Kind: "test", Caller: agent.Caller, Rules: rules, Body: []byte(body)}
	f.want(nil, f.write(func(ctx context.Context, tx *state.Tx) error { return f.Store.Add(ctx, tx, d) }))
	return d.ID
}

func (f *fixture) want(want, got error) {
	f.t.Helper()
	if !errors.Is(got, want) {
		f.t.Fatalf("got %v, want %v", got, want)
	}
}

func (f *fixture) state(id string) sif.State {
	p, err := f.Get(f.t.Context(), reviewer, id)
	f.want(nil, err)
	return p.State
}

func (f *fixture) approve(who access.Principal, id string, revision int) error {
	_, err := f.Approve(f.t.Context(), who, id, sif.Decision{Revision: revision})
	return err
}

func (f *fixture) reject(id string) error {
	_, err := f.Reject(f.t.Context(), reviewer, id, sif.Decision{})
	return err
}

func TestAProposalIsDecidedOnceAndLogged(t *testing.T) {
	f := newFixture(t)
	approved := f.add("{}")
	rejected := f.add("{}")
	f.want(fault.Forbidden, f.approve(agent, approved, 0))
	f.want(nil, f.approve(reviewer, approved, 0))
	f.want(nil, f.reject(rejected))
	for _, id := range []string{approved, rejected} {
		f.want(fault.Conflict, f.approve(reviewer, id, 0))
		f.want(fault.Conflict, f.reject(id))
	}
	records, err := audit.List(t.Context(), f.Store.DB, "shop", audit.Filter{Limit: 10, Oldest: true})
	if err != nil || len(records) != 2 || records[0].Status != "approved" || records[1].Proposal != rejected {
		t.Errorf("got %+v, %v", records, err)
	}
}

func TestADecisionIsForTheRevisionThatWasSeen(t *testing.T) {
	f := newFixture(t)
	id := f.add("{}", access.ApprovalRule{FourEyes: true})
	revise := func(of int) error {
		return f.write(func(ctx context.Context, tx *state.Tx) error {
			return f.Store.Revise(ctx, tx, id, Revision{Of: of, Editor: "Rita ", Body: []byte("{}")})
		})
	}
	f.want(nil, revise(1))
	f.want(fault.Conflict, revise(1))
	f.want(fault.Forbidden, f.approve(reviewer, id, 2)) // she has edited it
	kim := access.Principal{Caller: sif.Caller{User: "kim"}, Reviewer: true}
	f.want(fault.Conflict, f.approve(kim, id, 1))
	f.want(nil, f.approve(kim, id, 2))
}

func TestAClaimHoldsOffRejectionAndExpiry(t *testing.T) {
	f := newFixture(t)
	id := f.add("{}")
	f.want(nil, f.Store.Claim(t.Context(), id, 1, f.now.Add(2*time.Hour)))
	f.want(fault.Conflict, f.reject(id))
	f.now = f.now.Add(90 * time.Minute)
	if got := f.state(id); got != sif.StatePending {
		t.Fatalf("while it is claimed it is %s", got)
	}

	// The claim has lapsed, but until the source answers, it may have been applied.
	f.now = f.now.Add(time.Hour)
	f.kind.recoverErr = errors.New("the source is away")
	f.want(fault.Unavailable, f.reject(id))
	f.kind.recoverErr = nil
	if got := f.state(id); got != sif.StateExpired {
		t.Errorf("in the end it is %s", got)
	}
}

func TestAnAttemptIsSettledOnlyOnceItIsOver(t *testing.T) {
	f := newFixture(t)
	id := f.add("{}")
	begin := func(ctx context.Context, tx *state.Tx) error {
		return f.Store.BeginAttempt(ctx, tx, id, 1, []byte("{}"), f.now.Add(time.Minute))
	}
	notApplied := func(ctx context.Context, tx *state.Tx) error {
		return f.Store.RecordNotApplied(ctx, tx, Ending{ID: id, Entry: audit.New(audit.Decision, "", reviewer, f.now)})
	}
	f.want(fault.Conflict, f.write(notApplied))
	f.want(nil, f.write(begin))
	f.want(fault.Conflict, f.write(begin))
	f.want(nil, f.write(func(ctx context.Context, tx *state.Tx) error { return f.Store.AbortAttempt(ctx, tx, id, []byte("{}")) }))
	f.want(nil, f.write(begin))
	f.want(fault.Conflict, f.approve(reviewer, id, 0))
	f.want(fault.Conflict, f.write(notApplied))
	f.now = f.now.Add(2 * time.Minute)
	f.want(nil, f.write(notApplied))
	if got := f.state(id); got != sif.StateRejected {
		t.Errorf("it is %s", got)
	}
}

func TestPagesLeaveOutWhatIsHidden(t *testing.T) {
	f := newFixture(t)
	var want []string
	for i := range 9 {
		if i%3 == 0 {
			want = slices.Insert(want, 0, f.add("{}"))
			continue
		}
		hidden := f.add("hidden")
		_, err := f.Get(t.Context(), reviewer, hidden)
		f.want(fault.NotFound, err)
		f.want(fault.Forbidden, f.approve(reviewer, hidden, 0))
	}
	first, err := f.List(t.Context(), reviewer, Filter{Limit: 2})
	f.want(nil, err)
	second, err := f.List(t.Context(), reviewer, Filter{Limit: 2, After: first.Next})
	f.want(nil, err)
	var got []string
	for _, p := range slices.Concat(first.Proposals, second.Proposals) {
		got = append(got, p.ID)
	}
	if !slices.Equal(got, want) || second.Next != 0 {
		t.Errorf("got %v, want %v", got, want)
	}
	for who, want := range map[access.Principal]int{reviewer: 3, agent: 9, {Caller: reviewer.Caller}: 0} {
		if pulse, err := f.Pulse(t.Context(), who); pulse.Waiting != want || err != nil {
			t.Errorf("%v: %d wait, want %d (%v)", who, pulse.Waiting, want, err)
		}
	}
}

func TestTheRulesOfFormat1AreTakenApart(t *testing.T) {
	for why, withoutCondition := range map[string]string{
		"every change to the memory": "every change to the memory",
		"any write of any entity":    "any write of any entity",
		"update or Issue of Invoice when row.note == 'out of stock when sold'": "update or Issue of Invoice",
	} {
		rule := storedRule{Why: why}.upgrade()
		if rule.Show(access.AllData).Why != why || rule.Show(access.WholeDiff).Why != withoutCondition {
			t.Errorf("%s: got %+v", why, rule)
		}
	}
}
