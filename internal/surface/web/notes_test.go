package web_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestNotesAreWrittenSharedAndForgotten(t *testing.T) {
	s := newSite(t, "team", open, nil)
	b := s.browse()
	s.loadsMayFail = true
	b.Go(s.home + "act")
	b.Fill("[name=user]", "mei")
	b.Press("\r")
	b.See(".caller", "mei")
	b.Go(s.home + "notes")
	b.Click("summary", "New note")
	b.Fill("#note [name=text]", "Run <make proto> first")
	b.Fill("#note [name=about]", "paymnts")
	b.Click("#note [name=private]", "")
	b.Click("#note button", "")
	b.See(".notice.bad", "paymnts")
	wantValue(b, "#note [name=text]", "Run <make proto> first")
	b.Fill("#note [name=about]", "payments, ledger")
	b.Click("#note button", "")
	b.See(".note", "Run <make proto> first", "private", "about")
	s.ask(s.home+"notes", nil, 200, "!make proto")

	b.Click(".note button", "Share")
	testspace.Eventually(t, "it has asked", func() bool { return len(b.Questions()) == 1 })
	browser.Eval[bool](b, "window.confirm = () => true, true")
	b.Press("⎋") // so that the next click is no repeat
	b.Click(".note button", "Share")
	b.See("#pane", "make proto")
	b.WaitLoaded()
	b.Press("a")
	b.See(".flash", "Approved")
	s.ask(s.home+"notes?q=proto", nil, 200, "Run &lt;make proto&gt; first")
	b.Go(s.home + "notes?q=proto")
	b.Click(".note button", "Forget")
	b.See("#pane", "to retract")
}

func TestTheMemoryIsShownAsOfADate(t *testing.T) {
	t.Parallel()
	clock := new(testspace.Clock)
	s := serve(t, testspace.Dir(t, "legal"), "legal", open, app.Options{Now: clock.Now})
	then := "asOf=" + clock.Now().Add(48*time.Hour).Format(time.DateOnly)
	clock.Skip(5 * 24 * time.Hour)
	s.approve(s.proposeFacts(`party:zenith a l:Party ; l:handle "zenith" ; l:name "Zenith Freight" ; l:owns party:frostway .`, "Seen in a filing"))
	for _, page := range []string{"describe?uri=party:frostway", "assertions?class=l:Party", "search?q=zenith", "sparql?query=" + url.QueryEscape("SELECT * {?s l:name ?n}")} {
		s.ask(s.home+page, nil, 200, "Zenith Freight", "As of now")
		s.ask(s.home+page+"&"+then, nil, 200, "!Zenith Freight", "This is the memory as of", "!Propose a correction")
	}
	s.ask(s.home+"describe?uri=party:frostway&"+then, nil, 200, "describe?"+then+"&amp;uri=")
	s.ask(s.home+"assertions?asOf=someday", nil, 400, "is neither a time nor a change")
}
