package api

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

func reviewRoutes() []Route {
	approve := (*review.Inbox).Approve
	reject := (*review.Inbox).Reject
	return []Route{
		{Method: http.MethodGet, Path: "/proposals", Summary: "List proposals, newest first", Query: []string{"state", "limit", "after"}, handle: listProposals},
		{Method: http.MethodGet, Path: "/proposals/{id}", Summary: "One proposal, with its diff", handle: func(r *request) (any, error) {
			return r.d.Inbox.Get(r.Context(), r.who, r.PathValue("id"))
		}},
		{Method: http.MethodPost, Path: "/proposals/{id}/approve", Summary: "Approve a proposal", handle: decideOne(approve)},
		{Method: http.MethodPost, Path: "/proposals/{id}/reject", Summary: "Reject a proposal", handle: decideOne(reject)},
		{Method: http.MethodPost, Path: "/proposals/{id}/withdraw", Summary: "Take back a proposal of the caller's own", handle: decideOne((*review.Inbox).Withdraw)},
		{Method: http.MethodPost, Path: "/proposals/{id}/settle", Summary: "Say whether a write of unknown outcome was applied", handle: settle},
		{Method: http.MethodPost, Path: "/proposals/approve", Summary: "Approve several proposals", handle: decideMany(approve)},
		{Method: http.MethodPost, Path: "/proposals/reject", Summary: "Reject several proposals", handle: decideMany(reject)},
		{
			Method: http.MethodGet, Path: "/audit", Summary: "Read the audit log, newest first", handle: listAudit,
			Query: []string{"kind", "status", "user", "role", "proposal", "conversation", "entity", "key", "since", "limit", "before"},
		},
	}
}

func listProposals(r *request) (any, error) {
	limit, err := r.limit()
	after, badAfter := r.number("after", 0, 0, math.MaxInt64)
	if err := errors.Join(err, badAfter); err != nil {
		return nil, err
	}
	return r.d.Inbox.List(r.Context(), r.who, review.Filter{State: sif.State(r.URL.Query().Get("state")), After: after, Limit: limit})
}

// A decideFunc approves, rejects or withdraws one proposal.
type decideFunc func(*review.Inbox, context.Context, access.Principal, string, sif.Decision) (sif.Proposal, error)

func decisionFields(r doc.Reader, d *sif.Decision) doc.Fields {
	return doc.Fields{"comment": r.Text(&d.Comment), "revision": r.Int(&d.Revision, 0, math.MaxInt32)}
}

// decisionReply answers a decision with the proposal, also when that is stale or was decided before.
func (r *request) decisionReply(p sif.Proposal, err error) (any, error) {
	if !errors.Is(err, fault.Conflict) {
		return p, err
	}
	return reply{http.StatusConflict, r.d.Outcome(r.Context(), r.who, r.PathValue("id"), p, err)}, nil
}

func decideOne(decide decideFunc) func(*request) (any, error) {
	return func(r *request) (any, error) {
		var d sif.Decision
		if err := r.read(func(in doc.Reader) doc.Fields { return decisionFields(in, &d) }); err != nil {
			return nil, err
		}
		return r.decisionReply(decide(r.d.Inbox, r.Context(), r.who, r.PathValue("id"), d))
	}
}

// An outcomeList is the body of a decision on several proposals.
type outcomeList struct {
	Proposals []app.Outcome `json:"proposals"`
}

func decideMany(decide decideFunc) func(*request) (any, error) {
	return func(r *request) (any, error) {
		var ids []string
		var d sif.Decision
		if err := r.read(func(in doc.Reader) doc.Fields {
			return doc.Fields{"ids": in.Texts(&ids), "comment": in.Text(&d.Comment)}
		}); err != nil {
			return nil, err
		}
		if len(ids) == 0 || len(ids) > 1000 {
			return nil, fault.New(fault.Malformed, `Send {"ids": […]}.`, "ids must name from 1 to 1000 proposals")
		}
		status := http.StatusOK
		outcomes := []app.Outcome{}
		for _, id := range ids {
			p, err := decide(r.d.Inbox, r.Context(), r.who, id, d)
			outcomes = append(outcomes, r.d.Outcome(r.Context(), r.who, id, p, err))
			if err != nil && status == http.StatusOK {
				status = Status(err)
			}
		}
		return reply{status, outcomeList{outcomes}}, nil
	}
}

func settle(r *request) (any, error) {
	var d sif.Decision
	var applied *bool
	err := r.read(func(in doc.Reader) doc.Fields {
		fields := decisionFields(in, &d)
		fields["applied"] = func(n *doc.Node) {
			applied = new(bool)
			in.Bool(applied)(n)
		}
		return fields
	})
	if err == nil && applied == nil {
		err = fault.New(fault.Malformed, `Look in the store, and send {"applied": true} or {"applied": false}.`, "the body does not say whether the write was applied")
	}
	if err != nil {
		return nil, err
	}
	return r.decisionReply(r.d.Inbox.Settle(r.Context(), r.who, r.PathValue("id"), *applied, d))
}

func listAudit(r *request) (any, error) {
	q := r.URL.Query()
	f := audit.Filter{Kind: q.Get("kind"), Status: q.Get("status"), User: q.Get("user"), Role: q.Get("role"), Proposal: q.Get("proposal"), Conversation: q.Get("conversation")}
	var bad [3]error
	f.Limit, bad[0] = r.limit()
	f.Before, bad[1] = r.number("before", 0, 0, math.MaxInt64)
	if q.Has("since") {
		f.Since, bad[2] = audit.Since(q.Get("since"), r.d.Workspace.Now().In(r.d.Location))
	}
	if err := errors.Join(bad[:]...); err != nil {
		return nil, err
	}
	subject, err := r.d.AuditSubject(r.who, q.Get("entity"), q["key"])
	if err != nil {
		return nil, err
	}
	return r.d.AuditOf(r.Context(), r.who, subject, f)
}
