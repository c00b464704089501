package api

import (
	"math"
	"net/http"
	"strconv"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

func undoRoutes() []Route {
	return []Route{
		{Method: http.MethodPost, Path: "/audit/{seq}/undo", Summary: "Propose the inverse of a write", handle: undoRecord},
		{Method: http.MethodPost, Path: "/audit/undo", Summary: "Propose the inverse of all that a user did since a time", handle: undoByUser},
		{Method: http.MethodPost, Path: "/proposals/{id}/revert", Summary: "Propose the inverse of an approved proposal", handle: revert},
	}
}

// An undoRequest is the body that undoes one write.
type undoRequest struct {
	Reason string `json:"reason,omitempty"`
}

// An undoByUserRequest is the body that undoes what a user did.
type undoByUserRequest struct {
	By     string  `json:"by"`
	Since  string  `json:"since"`
	Except []int64 `json:"except,omitempty"`
	Reason string  `json:"reason,omitempty"`
}

func undoRecord(r *request) (any, error) {
	seq, err := strconv.ParseInt(r.PathValue("seq"), 10, 64)
	if err != nil {
		return nil, fault.New(fault.Malformed, "GET /audit shows it as seq.", "%q is not the number of a record", nearest.Clip(r.PathValue("seq")))
	}
	undo := app.UndoRequest{Records: []int64{seq}}
	if err := r.read(func(in doc.Reader) doc.Fields { return doc.Fields{"reason": in.Text(&undo.Reason)} }); err != nil {
		return nil, err
	}
	return r.undo(undo)
}

func undoByUser(r *request) (any, error) {
	var undo app.UndoRequest
	var since string
	err := r.read(func(in doc.Reader) doc.Fields {
		return doc.Fields{"by": in.Text(&undo.By), "since": in.Text(&since), "reason": in.Text(&undo.Reason), "except": in.List(func(n *doc.Node) {
			var seq int
			in.Int(&seq, 1, math.MaxInt)(n)
			undo.Except = append(undo.Except, int64(seq))
		})}
	})
	if err == nil && since != "" {
		undo.Since, err = audit.Since(since, r.d.Workspace.Now().In(r.d.Location))
	}
	if err != nil {
		return nil, err
	}
	return r.undo(undo)
}

func (r *request) undo(undo app.UndoRequest) (any, error) {
	undone, err := r.d.Undo(r.Context(), r.who, undo)
	return reply{statusOf(undone.Status), undone}, err
}

func revert(r *request) (any, error) {
	var d sif.Decision
	if err := r.read(func(in doc.Reader) doc.Fields { return decisionFields(in, &d) }); err != nil {
		return nil, err
	}
	return factsReply(r.d.Revert(r.Context(), r.who, r.PathValue("id"), d.Comment))
}
