package web

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// undoView is the data of the template "undo-outcome".
type undoView struct {
	Proposals []sif.Proposal
	Conflicts []conflict
	Left      []string
	// Again holds the fields of a form that undoes a user's writes without those that conflict.
	Again []option
}

// A conflict is why a write cannot be undone. Record is zero if it is not about one.
type conflict struct {
	Message string
	Record  int64
}

// undo proposes the inverse of a record, or of what a user did. With nothing else to tell, it goes on to the proposal.
func (v *viewRequest) undo() error {
	request, err := v.undoRequest()
	if err != nil {
		return err
	}
	undone, err := v.d.Undo(v.Context(), v.who, request)
	if err != nil {
		return err
	} else if len(undone.Proposals) == 1 && len(undone.Errors)+len(undone.Left) == 0 {
		return v.redirect(v.base() + link("branches/"+undone.Proposals[0], noticeParam, "proposed"))
	}
	view := undoView{Left: undone.Left}
	for _, id := range undone.Proposals {
		p, err := v.d.Inbox.Head(v.Context(), v.who, id)
		if err != nil {
			return err
		}
		view.Proposals = append(view.Proposals, p)
	}
	except := request.Except
	for _, e := range undone.Errors {
		c := conflict{Message: e.Message}
		if _, err := fmt.Sscanf(e.Path, "record %d", &c.Record); err == nil {
			except = append(except, c.Record)
		}
		view.Conflicts = append(view.Conflicts, c)
	}
	if request.By != "" && len(except) > len(request.Except) {
		view.Again = []option{{request.By, "by"}, {v.PostForm.Get("since"), "since"}}
		for _, seq := range except {
			view.Again = append(view.Again, option{fmt.Sprint(seq), "except"})
		}
	}
	p := page{Title: "Undo", Section: "audit", Address: v.base() + "audit"}
	if len(undone.Proposals) == 0 {
		p.status = http.StatusConflict
	}
	return v.renderPage(p, "undo-outcome", view)
}

func (v *viewRequest) undoRequest() (r app.UndoRequest, err error) {
	if err := v.readForm(); err != nil {
		return r, err
	}
	r.By = strings.TrimSpace(v.PostForm.Get("by"))
	for name, numbers := range map[string]*[]int64{"record": &r.Records, "except": &r.Except} {
		for _, text := range v.PostForm[name] {
			seq, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return r, fault.New(fault.Malformed, "", "the form names no record")
			}
			*numbers = append(*numbers, seq)
		}
	}
	if since := strings.TrimSpace(v.PostForm.Get("since")); since != "" {
		r.Since, err = audit.Since(since, v.Workspace.Now().In(v.d.Location))
	}
	return r, err
}
