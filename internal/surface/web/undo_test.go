package web_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func (s *site) retitle(user, task, title string) {
	s.Helper()
	if r := testspace.Run(s.d, testspace.As(s.d, "", user), "[{op: update, entity: Task, filters: {id: "+task+"}, data: {title: "+title+"}}]"); r.Status != sif.OK {
		s.Fatal(r.Errors)
	}
}

func TestARowsHistoryShowsWhoSawItAndUndoes(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	testspace.Run(s.d, testspace.As(s.d, "", "curious"), "[{op: find, entity: Task, filters: {id: 1}, fields: [title]}]")
	testspace.Run(s.d, testspace.As(s.d, "", "elsewhere"), "[{op: find, entity: Task, filters: {id: 2}}]")
	s.retitle("bot", "1", "Wrong")
	s.ask(s.home+"records/Task/readers?key=1", nil, 200, "curious as manager", "!elsewhere")
	b := s.browse()
	b.Go(s.home + "records/Task?key=1")
	b.See("#readers", "curious as manager")
	b.Click("#history button", "Undo")
	b.See("#pane", "Undo of record", "Wrong", "File the motion to compel")
	b.WaitLoaded()
	b.Press("a")
	b.See(".flash", "Approved")
	s.wantRows("{op: find, entity: Task, filters: {id: 1}}", "File the motion to compel")
	b.Go(s.home + "audit?user=bot")
	b.Click("td a", "Wrong")
	b.See(".notice", "This has been undone")
}

func TestAllThatAUserDidIsUndoneAroundItsConflicts(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	s.retitle("bot", "1", "Wrong")
	s.retitle("bot", "2", "Wrong")
	s.retitle("ann", "2", "Mended")
	deleted := s.proposeDelete(3, 3)
	s.approve(deleted)
	s.ask(s.home+"branches/"+deleted, nil, 200, "Propose to revert")
	b := s.browse()
	s.loadsMayFail = true
	b.Go(s.home + "audit?user=bot&since=1h")
	b.Click("#undo-user", "")
	b.See("[role=alert]", "Task 2 has been changed since, in title")
	b.Click("#undo-rest", "")
	b.See("#pane", "Undo of 2 writes")
	s.ask(s.home+"branches/"+deleted, nil, 200, "A proposal to undo this", "!Propose to revert")
	s.ask(s.home+"audit/undo", url.Values{"record": {"x"}}, 400)
}

func TestTheLogSaysWhatAnErasureHasRemoved(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	deleted := s.proposeDelete(1, 1)
	s.approve(deleted)
	_, err := s.d.Erase(t.Context(), s.agent, app.EraseRequest{Entity: "Task", Key: "1", Yes: true})
	testspace.Must(t, err)
	s.ask(s.home+"audit", nil, 200, "rased from proposals: 1", "!motion to compel")
	s.ask(s.home+"branches/"+deleted, nil, 200, ">erased<", "!motion to compel")
	log, err := s.d.Audit(t.Context(), s.agent, audit.Filter{Kind: audit.Decision, Limit: 1})
	testspace.Must(t, err)
	s.ask(fmt.Sprint(s.home, "audit/", log.Records[0].Seq), nil, 200, "An erasure has removed values", ">erased<")
}
