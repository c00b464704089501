package web_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/standin"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestUnsavedEditsAreAskedAbout(t *testing.T) {
	s := newSite(t, "team", open, nil)
	s.loadsMayFail = true
	var ttl strings.Builder
	for i := range 25 {
		fmt.Fprintf(&ttl, "note:n%d a t:Note ; rdfs:label \"Note %[1]d.\" ; t:source \"s\" .\n", i)
	}
	id := s.proposeFacts(ttl.String(), "")
	b := s.browse()
	b.Go(s.home + "branches")
	b.Press("e")
	label := "textarea[data-was='Note 0.']"
	b.Fill(label, "Edited")
	b.Click("#edit [rel=next]", "")
	b.Click(".items input", "")
	b.Click(".bulk .primary", "")
	b.Click(".tabs a", "Approved")
	wantValue(b, label, "Edited")
	testspace.Eventually(t, "each way out has asked", func() bool { return len(b.Questions()) == 3 })
	s.wantState(id, sif.StatePending)

	s.offline.Store(true)
	b.Click("#save", "")
	b.See("#pane [role=alert]", "cannot be reached")
	s.offline.Store(false)
	b.Fill(label, "Edited again")
	b.Click("#save", "")
	b.See(".flash", "revision 2")
	b.Press("a")
	b.See(".items", "All clear")
	if facts := testspace.JSON(t, s.wantState(id, sif.StateApproved).Facts.Add); !strings.Contains(facts, "Edited again") || len(b.Questions()) != 3 {
		t.Errorf("asked %q, and approved %.300s", b.Questions(), facts)
	}
}

func TestACommentStaysUntilItIsSent(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	ids := []string{s.proposeDelete(1, 1), s.proposeDelete(2, 2), s.proposeDelete(3, 3)}
	b := s.browse()
	b.Go(s.home + "branches")
	b.Press("cStill needed⎋j")
	b.See("#pane", "Reason 2.")
	wantValue(b, "#one [name=comment]", "")
	b.Press("k")
	b.See("#pane", "Reason 3.")
	wantValue(b, "#one [name=comment]", "Still needed")
	b.Press("xjx")
	b.See("#pane", "Reason 2.")
	b.Press("cAsk first⎋R")
	b.See(".flash", "Rejected 2 proposals")
	wantValue(b, ".bulk [name=comment]", "")
	for i, want := range map[int]string{2: "Still needed\nAsk first", 1: "Ask first"} {
		if got := s.wantState(ids[i], sif.StateRejected).Decision.Comment; got != want {
			t.Errorf("the comment is %q, want %q", got, want)
		}
	}
}

func TestApprovingAfterTheSessionHasEnded(t *testing.T) {
	s := newSite(t, "legal", server.Options{}, nil)
	id := s.proposeDelete(1, 1)
	s.proposeDelete(2, 2)
	reviewer := auth.Token{Caller: sif.Caller{User: "miriam", Role: "manager"}, Reviewer: true}
	first, firstID := s.token(reviewer)
	second, _ := s.token(reviewer)
	b := s.browse()
	b.Go(s.home + "branches")
	b.Fill("[name=token]", first)
	b.Press("\r")
	b.See("#pane", "Reason 2.")
	b.Press("j")
	b.See("#pane", "Reason 1.")
	b.Press("cFine⎋")
	_, err := s.d.Workspace.RevokeToken(t.Context(), s.agent, firstID)
	testspace.Must(t, err)
	b.Press("a")
	b.See(".lobby", "nothing was approved")
	b.Fill("[name=token]", second)
	b.Press("\r")
	b.See(".banner", "nothing was approved")
	b.See("#pane", "Reason 1.")
	wantValue(b, "#one [name=comment]", "Fine")
	s.wantState(id, sif.StatePending)
}

func TestAChatMessageIsSentOnceAndNeverLost(t *testing.T) {
	held := make(chan struct{})
	model := standin.Start(standin.Reply{Text: "All done.", Wait: held})
	t.Cleanup(model.Close)
	s := newSite(t, "legal", open, model.Env(config.Anthropic))
	s.loadsMayFail = true
	b := s.browse()
	b.Go(s.home + "chat")
	s.offline.Store(true)
	b.Fill("#composer textarea", "A long question")
	b.Press("\r")
	b.See("#messages", "cannot be reached")
	wantValue(b, "#composer textarea", "A long question")
	s.offline.Store(false)
	b.Go(s.home + "chat")
	wantValue(b, "#composer textarea", "A long question")

	setClock(b, 1000)
	at := browser.Eval[float64](b, "send.getBoundingClientRect().x")
	b.Click("#send", "")
	b.See("#messages .user", "A long question")
	if moved := browser.Eval[float64](b, "document.getElementById('stop').getBoundingClientRect().x") - at; moved > 8 || moved < -8 {
		t.Fatalf("Stop is %v pixels from where Send was, so this is no double click", moved)
	}
	b.Click("#stop", "")
	close(held)
	b.See("#messages", "All done.")
	b.WaitLoaded()
	if strings.Contains(text(b), "stopped") {
		t.Error("the second click has stopped the turn")
	}
}

func TestACheckedFileCanBeProposed(t *testing.T) {
	s := newSite(t, "team", open, nil)
	dir := t.TempDir()
	testspace.Write(t, dir, "notes.ttl", `note:a a t:Pitfall ; rdfs:label "From a file" .`)
	b := s.browse()
	b.Go(s.home + "import")
	b.Upload("[name=file]", filepath.Join(dir, "notes.ttl"))
	b.Click("[name=lint]", "")
	b.See(".notice", "This conforms")
	b.Click("#propose", "")
	b.See("#pane", "From a file", "pending")
}

func TestAPageSendsNothingAsSomeoneElse(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	s.loadsMayFail = true
	b := s.browse()
	b.Go(s.home + "act")
	b.Fill("[name=user][required]", "legal@meridian.example")
	b.Press("\r")
	b.See("[role=alert]", `No Client has the email "legal@meridian.example"`)
	b.Click("button", "Meridian Foods")
	b.See(".acting", meridian)
	b.Go(s.home + "chat")
	const batch = `[{"op":"create","entity":"Task","data":{"matter":"MTR-2023-001","title":"Unintended"}}]`
	b.Fill("#composer textarea", batch)
	browser.Eval[bool](b, "fetch('act', {method: 'POST', body: new URLSearchParams({role: 'manager'})}).then(() => { window.switched = true }), true") // as another tab would
	b.Until("window.switched")
	b.Click("#send", "")
	b.See("#messages", "Nothing was done", "as client, and you are now manager")
	pulse(b)
	b.See(".caller", "manager")
	b.Click(".banner a", "Reload")
	b.Until("document.body.dataset.caller === 'manager'")
	wantValue(b, "#composer textarea", batch)
	if rows := testspace.Want(t, s.d, sif.OK, "[{op: find, entity: Task, filters: {title: Unintended}}]").Results[0].Rows; len(rows) > 0 {
		t.Error("it ran as the manager")
	}
}
