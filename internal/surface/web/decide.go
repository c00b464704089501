package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/sif"
)

// A flash reports the result of a submitted form.
type flash struct {
	Done     string
	Href     string
	Failures []failure
	// Tried are the ids that leave the selection, and Decided those whose comments have been sent.
	Tried, Decided []string
}

// A failure is a proposal that could not be decided, and why.
type failure struct {
	Summary, Href string
	Problems      []problem
}

// decide approves or rejects the proposals that the form names as ID:REVISION, oldest first, each by itself.
func (v *viewRequest) decide() error {
	if err := v.readForm(); err != nil {
		return err
	}
	ids, revisions, err := v.chosenProposals()
	if err != nil {
		return err
	}
	decide := v.d.Inbox.Approve
	done := "Approved"
	if verdict := v.PostForm.Get("verdict"); verdict == "reject" {
		decide = v.d.Inbox.Reject
		done = "Rejected"
	} else if verdict != "approve" || len(ids) == 0 {
		return fault.New(fault.Malformed, "Select some, and press Approve or Reject.", "no proposal was chosen")
	}
	next, err := v.nextProposal(ids)
	if err != nil {
		return err
	}
	f := flash{Tried: ids}
	for _, id := range ids {
		comment := strings.TrimSpace(v.PostForm.Get("comment."+id) + "\n" + v.PostForm.Get("comment"))
		p, err := decide(v.Context(), v.who, id, sif.Decision{Comment: comment, Revision: revisions[id]})
		if err == nil {
			f.Decided = append(f.Decided, id)
			f.Done = done + ": " + p.Summary
			f.Href = v.inboxLink("branches/" + p.ID)
			continue
		}
		outcome := v.d.Outcome(v.Context(), v.who, id, p, err)
		failed := failure{Summary: id, Problems: problemsOf(outcome.Errors)}
		if outcome.Proposal != nil {
			failed.Summary = outcome.Summary
			failed.Href = v.inboxLink("branches/" + outcome.ID)
			next = outcome.ID
		}
		f.Failures = append(f.Failures, failed)
	}
	if len(f.Decided) > 1 {
		f.Done = done + " " + count(len(f.Decided), "proposal")
		f.Href = ""
	}
	return v.showInbox(next, &f, nil)
}

// chosenProposals returns the ids in the form, oldest first, and the revision that was seen of each.
func (v *viewRequest) chosenProposals() (ids []string, revisions map[string]int, _ error) {
	revisions = map[string]int{}
	for _, choice := range v.PostForm["proposal"] {
		id, text, _ := strings.Cut(choice, ":")
		revision, err := strconv.Atoi(text)
		if err != nil || revision < 1 {
			return nil, nil, fault.New(fault.Malformed, "Reload the page.", "the form does not say which revision was seen")
		}
		revisions[id] = revision
	}
	ids = sortedKeys(revisions)
	return ids, revisions, v.d.Inbox.OldestFirst(v.Context(), ids)
}

// nextProposal returns the proposal to open after deciding the chosen ones: the next in the list, or "" for the first.
func (v *viewRequest) nextProposal(chosen []string) (string, error) {
	q, err := v.inboxQuery()
	if err != nil || len(chosen) > 1 {
		return "", err
	}
	q.Limit++ // the first of the next page moves up
	list, err := v.d.Inbox.Search(v.Context(), v.who, q)
	if i := slices.IndexFunc(list.Proposals, func(p sif.Proposal) bool { return p.ID == chosen[0] }); i >= 0 && i+1 < len(list.Proposals) {
		return list.Proposals[i+1].ID, nil
	}
	return "", err
}

func (v *viewRequest) settle() error {
	if err := v.readForm(); err != nil {
		return err
	}
	applied, err := strconv.ParseBool(v.PostForm.Get("applied"))
	if err != nil {
		return fault.New(fault.Malformed, "", "the form does not say whether the write was applied")
	}
	_, err = v.d.Inbox.Settle(v.Context(), v.who, v.PathValue("id"), applied, sif.Decision{Comment: v.PostForm.Get("comment")})
	return v.showInbox(v.PathValue("id"), nil, err)
}

func (v *viewRequest) revert() error {
	if err := v.readForm(); err != nil {
		return err
	}
	response, err := v.d.Revert(v.Context(), v.who, v.PathValue("id"), v.PostForm.Get("comment"))
	switch {
	case err != nil:
	case response.Status == sif.Pending:
		return v.redirect(v.base() + "branches/" + response.Proposal)
	case response.Status == sif.Refused:
		err = sif.Findings(response.Errors)
	default:
		err = fault.New(fault.Conflict, "", "nothing of this change is left to revert")
	}
	return v.showInbox(v.PathValue("id"), nil, err)
}
