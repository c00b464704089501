package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/surface/chat"
	"github.com/ontogate/ontogate/sif"
)

// An event is a record of the audit log in one line.
type event struct {
	audit.Record
	Summary string
	Changes []change
	// About is the proposal that it made or decided, as that stands now. It is nil if the caller sees none.
	About *sif.Proposal
	// Undoable offers to take it back.
	Undoable bool
}

func (v *viewRequest) eventsOf(records []audit.Record) (events []event) {
	for _, r := range records {
		events = append(events, v.eventOf(r))
	}
	return events
}

// Credit says who did it: for a decision, both the proposer and the reviewer.
func (e event) Credit() string {
	switch {
	case e.Kind != audit.Decision || e.About == nil:
		return who(e.Caller)
	case e.Status == string(sif.StateExpired):
		return who(e.About.Caller)
	case e.Status == string(sif.StateWithdrawn):
		return who(e.Caller)
	case e.Status == string(sif.StateRejected):
		return who(e.About.Caller) + ", rejected by " + who(e.Caller)
	}
	return who(e.About.Caller) + ", approved by " + who(e.Caller)
}

// Badge shows the status. Of a write that had to wait, it shows what has become of it.
func (e event) Badge() template.HTML {
	switch {
	case e.Status != string(sif.Pending):
		return badge(e.Status)
	case e.About == nil:
		return badge("proposed")
	case e.About.State == sif.StatePending:
		return badge(e.Status)
	}
	return badge("proposed, since " + e.About.State)
}

func (v *viewRequest) eventOf(r audit.Record) event {
	e := event{Record: r, Summary: humanize(r.Kind)}
	if r.Proposal != "" {
		if p, err := v.d.Inbox.Head(v.Context(), v.who, r.Proposal); err == nil { // the record can be shown without it
			e.About = &p
		}
	}
	if r.Payload == nil {
		e.Summary += ", whose details have been erased"
		return e
	}
	intent := parseJSON(r.Intent)
	if intent.Kind == doc.String {
		if batch, err := doc.ParseYAML([]byte(intent.Text), doc.DefaultDepth); err == nil && batch != nil {
			intent = batch
		}
	}
	switch {
	case len(r.Undoes) > 0 && len(r.Changes) > 0:
		e.Summary = "Undo: " + v.d.Summarize(r.Changes)
	case len(r.Undoes) > 0:
		e.Summary = member(intent, "reason").Text
	case r.Erasure != nil:
		e.Summary = r.Erasure.Summary()
	case r.Version != nil:
		e.Summary = r.Version.Summary()
	case r.Kind == audit.Seed || r.Kind == audit.Provision:
		e.Summary += " " + r.Source
	case len(r.Changes) > 0:
		e.Summary = v.d.Summarize(r.Changes, r.Operations()...)
	case e.About != nil && intent.Member("edit") != nil:
		e.Summary = "Edit of the proposal to " + e.About.Summary
	case e.About != nil:
		e.Summary = e.About.Summary
	case r.Kind == audit.Decision:
		e.Summary = "Decision on a proposal that you cannot see"
	case intent.Member("operations") != nil || intent.Kind == doc.List:
		e.Summary = chat.Step{Tool: "batch", Arguments: intent.JSON()}.Summary()
	case intent.Member("ttl") != nil || intent.Member("retract") != nil || intent.Member("upload") != nil:
		e.Summary = strings.TrimSuffix("Facts: "+member(intent, "reason").Text, ": ")
	case len(intent.Items) > 0:
		e.Summary = strings.TrimSpace(fmt.Sprintf("%s %.80s", humanize(intent.Items[0].Key), intent.Items[0].Text))
	case r.Comment != "":
		e.Summary = r.Comment
	}
	return e
}

// auditView is the data of the template "audit".
type auditView struct {
	Query         url.Values
	Choices       []choice
	Key           string
	Events        []event
	Newest, Older string
	Problems      []problem
	// Failing are the deliveries that have failed, or wait after an attempt that did.
	Failing []outbox.Message
	Held    bool
	// UndoesUser says that the filters name a user and a time, and the caller may undo what was done since.
	UndoesUser bool
}

var statuses = []string{"ok", "pending", "refused", "failed", "unknown", "approved", "rejected", "stale", "expired", "withdrawn"}

func (v *viewRequest) audit() error {
	q := v.URL.Query()
	before, err := v.intParam("before")
	if err != nil {
		return err
	}
	f := audit.Filter{
		Kind: q.Get("kind"), Status: q.Get("status"), User: strings.TrimSpace(q.Get("user")), Role: q.Get("role"),
		Proposal: q.Get("proposal"), Conversation: q.Get("conversation"), Before: int64(before), Limit: 25,
	}
	if !q.Has("browsing") {
		f.SkipBrowsing = Surface
	}
	if since := strings.TrimSpace(q.Get("since")); since != "" {
		f.Since, err = audit.Since(since, v.Workspace.Now().In(v.d.Location))
	}
	var log app.AuditPage
	subject, badSubject := v.d.AuditSubject(v.who, q.Get("entity"), q["key"])
	err = cmp.Or(err, badSubject)
	if err == nil {
		log, err = v.d.AuditOf(v.Context(), v.who, subject, f)
	}
	if err != nil && fault.KindOf(err) != fault.Malformed {
		return err
	}
	view := auditView{Query: q, Key: strings.Join(q["key"], ","), Events: v.eventsOf(log.Records), Problems: v.problems(err)}
	view.UndoesUser = v.who.Reviewer && f.User != "" && !f.Since.IsZero() && len(log.Records) > 0
	view.Choices = []choice{v.choice("kind", audit.Kinds()), v.choice("status", statuses), v.choice("entity", nearest.Names(v.entities()))}
	if log.Next != 0 {
		view.Older = v.currentURL("before", strconv.FormatInt(log.Next, 10))
	}
	if before > 0 {
		view.Newest = v.currentURL("before", "")
	}
	for _, state := range []string{outbox.Failed, outbox.Pending} {
		list, err := v.d.Outbox(v.Context(), v.who, state, 20)
		if err != nil && fault.KindOf(err) != fault.Forbidden {
			return err
		}
		for _, m := range list.Messages {
			if m.Error != "" {
				view.Failing = append(view.Failing, m)
			}
		}
		view.Held = list.Held
	}
	return v.renderPage(page{Title: "Audit log", Section: "audit"}, "audit", view)
}

// auditRecordView is the data of the template "audit-record".
type auditRecordView struct {
	event
	Sent     string
	Problems []problem
	Queries  []query
	Pager    pager
	Standing app.UndoStanding
}

func (v *viewRequest) auditRecord() error {
	seq, _ := strconv.ParseInt(v.PathValue("seq"), 10, 62) // what is no number finds no record
	log, err := v.d.Audit(v.Context(), v.who, audit.Filter{Before: seq + 1, After: seq - 1, Limit: 1})
	if err != nil {
		return err
	} else if len(log.Records) == 0 || log.Records[0].Seq != seq {
		return fault.New(fault.NotFound, "", "there is no record %s", nearest.Clip(v.PathValue("seq")))
	}
	view := auditRecordView{event: v.eventOf(log.Records[0])}
	if view.Standing, err = v.d.UndoStanding(v.Context(), v.who, seq, ""); err != nil {
		return err
	}
	if p := view.Payload; p != nil {
		if intent := parseJSON(p.Intent); intent.Kind == doc.String {
			view.Sent = intent.Text
		} else {
			view.Sent = pretty(intent)
		}
		for _, s := range p.Trace {
			view.Queries = append(view.Queries, queryOf(s))
		}
		view.Problems = problemsOf(p.Errors)
		for i := range p.Changes {
			p.Changes[i].Provisional = nil // in the log they are final
		}
		if view.Changes, view.Pager, err = v.changes(p.Changes); err != nil {
			return err
		}
	}
	return v.renderPage(page{Title: "Record " + strconv.FormatInt(seq, 10), Section: "audit"}, "audit-record", view)
}

func (v *viewRequest) retry() error {
	if err := v.readForm(); err != nil {
		return err
	}
	if _, err := v.d.Retry(v.Context(), v.who, v.PostForm["delivery"]...); err != nil {
		return err
	}
	return v.redirect(v.base() + "audit")
}
