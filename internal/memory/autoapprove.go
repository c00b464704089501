package memory

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// autoApprover stands in the provenance where a reviewer would.
var autoApprover = sif.Caller{Role: "autoApprove"}

// needsNoReview reports whether memory.autoApprove covers a change that has been checked for warnings: it only
// adds new resources of the classes that the caller's role is trusted with, and supersedes nothing of another's.
func (t *checkedDraft) needsNoReview(caller sif.Caller) bool {
	var classes []store.ID
	for _, a := range t.opts.Domain.Memory.AutoApprove {
		if slices.ContainsFunc(a.Roles, func(role string) bool { return strings.EqualFold(role, caller.Role) }) {
			for _, class := range a.Classes {
				classes = append(classes, t.base.withSubclasses(t.terms.Intern(t.resource(class)))...)
			}
		}
	}
	if len(classes) == 0 || len(t.change.Remove)+len(t.difference.Remove)+len(t.warnings.list)+len(t.rules)+len(t.after) > 0 {
		return false
	}
	isNew := func(id store.ID) bool {
		return t.base.graph().Count(id, store.Any, store.Any)+t.base.graph().Count(store.Any, store.Any, id)+len(t.base.ledger.About(id)) == 0
	}
	for _, triple := range t.change.Add {
		types := t.closure.Asserted().Match(triple.S, t.base.rdfType, store.Any)
		if !isNew(triple.S) || len(types) == 0 || slices.ContainsFunc(types, func(c store.Triple) bool { return !slices.Contains(classes, c.O) }) {
			return false
		}
	}
	caller.Claims = sif.Claims{} // the log does not keep them
	own := func(id store.ID) bool {
		entries := t.base.ledger.About(id)
		return isNew(id) || len(entries) > 0 && !slices.ContainsFunc(entries, func(e journal.Entry) bool { return t.base.ledger.Began(e).Proposer != caller })
	}
	sameAs := t.terms.Intern(rdf.NewIRI(rdf.OWLNS + "sameAs")) // which would make its statements those of another
	return !slices.ContainsFunc(t.difference.Add, func(triple store.Triple) bool {
		return triple.P == sameAs || slices.Contains(t.base.supersedes, triple.P) && !own(triple.O) || slices.Contains(t.base.supersededBy, triple.P) && !own(triple.S)
	})
}

// errNeedsReview says that a change is to be staged after all, as the memory has moved on.
var errNeedsReview = errors.New("the change needs a review")

// approveAtOnce commits a change that needs no review, with a proposal that is approved from the start and notifies nobody.
func (p *proposalRun) approveAtOnce(ctx context.Context, checked *checkedDraft, id string) error {
	proposals := *p.opts.Proposals
	proposals.Notify = nil
	proposals.MaxPending = math.MaxInt
	return p.retryOnConflict(ctx, func(base *snapshot) error {
		d := p.draft(base, true)
		for _, triple := range checked.change.Add {
			d.change.Add = append(d.change.Add, d.terms.Encode(checked.terms.Decode(triple)))
		}
		d.dropNoOps()
		t, err := d.validate(ctx, fromCaller)
		if err != nil {
			return err
		}
		t.warn()
		if d.change.Empty() || !t.needsNoReview(p.vis.Caller) {
			return errNeedsReview
		}
		decision := proposals.Stamp(access.Principal{Caller: autoApprover}, &review.Stored{}, sif.Decision{Comment: "approved without a person, by memory.autoApprove"})
		b := &body{At: base.seq(), Diff: t.diff(), Shares: p.shared}
		change := journal.Change{
			ID: id, Proposed: decision.Time, Proposer: p.vis.Caller, Reason: p.audited.Reason,
			Approved: decision.Time, Approver: autoApprover, Comment: decision.Comment,
		}
		return t.commit(ctx, change, false, func(ctx context.Context, tx *state.Tx) error {
			draft := review.Draft{ID: id, Kind: Kind, Caller: p.vis.Caller, Reason: p.audited.Reason, Summary: t.summary(), Body: b.encode()}
			if err := cmp.Or(proposals.Add(ctx, tx, draft), p.endPrivacy(ctx, tx, p.vis.Caller, b)); err != nil {
				return err
			}
			return p.end(ctx, tx, sif.StateApproved, review.Ending{ID: id, Decision: &decision, Entry: p.entry(audit.Decision, "", p.vis.Principal, p.audited)})
		})
	})
}

// endPrivacy deletes the private note that an approved proposal has shared, if it has.
func (m *Memory) endPrivacy(ctx context.Context, tx *state.Tx, proposer sif.Caller, b *body) error {
	if b.Shares == "" {
		return nil
	}
	return deleteNote(ctx, tx, m.log.Domain, proposer.User, b.Shares)
}
