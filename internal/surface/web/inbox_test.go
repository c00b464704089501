package web_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func wantItems(b *browser.Browser, n int) {
	b.Until(fmt.Sprintf("document.querySelectorAll('.items li:has(a b)').length === %d", n))
}

func TestTheInboxFollowsAnotherReplica(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "legal")
	s := serve(t, dir, "legal", open, app.Options{})
	other := serve(t, dir, "legal", open, app.Options{})
	first := other.proposeDelete(1, 1)
	b := s.browse()
	b.Go(s.home + "branches")
	b.Press("x")
	facts := other.proposeFacts(`party:polar l:owns party:kessler, party:tallgrass .`, "New owners")
	b.See(".items", "New owners") // by polling alone
	b.See("#waiting", "2")
	b.See("#chosen", "1 selected")
	b.See("#pane", "Reason 1.")

	testspace.Want(t, other.d, sif.OK, "[{op: update, entity: Task, filters: {id: 1}, data: {priority: low}}]")
	pulse(b)
	b.See("#pane", "No longer current")
	_, err := other.d.Inbox.Reject(t.Context(), other.agent, first, sif.Decision{Comment: "Not now"})
	testspace.Must(t, err)
	pulse(b)
	b.See("#pane", "rejected", "Not now")
	wantItems(b, 1)
	b.See("#chosen", "Select all")

	b.Press("k")
	b.See("#pane", "New owners")
	m, err := other.d.Graph()
	testspace.Must(t, err)
	_, err = m.Edit(t.Context(), other.agent, facts, sif.Edit{Delete: []sif.Triple{{Subject: "party:polar", Predicate: "l:owns", Object: "party:kessler"}}})
	testspace.Must(t, err)
	pulse(b)
	b.See("#overtaken", "has changed")
	b.Press("a")
	b.See(".flash", "at revision 2, not 1")
}

// proposeSixty stages 40 deletes of tasks and, as another agent, 20 facts, in turns.
func proposeSixty(s *site) (ids []string) {
	var tasks strings.Builder
	for i := range 60 {
		fmt.Fprintf(&tasks, "- {op: create, entity: Task, data: {matter: MTR-2024-006, title: Chore %d}}\n", i)
	}
	created := testspace.Want(s.T, s.d, sif.OK, tasks.String()).Results
	for i := range 60 {
		s.agent.User = "bot"
		if i%3 < 2 {
			ids = append(ids, s.proposeDelete(int(created[i].Rows[0].Get("id").(int64)), i))
			continue
		}
		s.agent.User = "importer"
		ids = append(ids, s.proposeFacts(fmt.Sprintf(`party:p%d a l:Party ; l:handle "p%[1]d" ; l:name "Holding %[1]d" .`, i), fmt.Sprintf("Reason %d.", i)))
	}
	return ids
}

func TestSixtyProposalsByKeyboard(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	ids := proposeSixty(s)
	b := s.browse()
	b.Resize(1280, 420, 1)
	b.Go(s.home + "branches")
	b.Press("xj")
	b.See("#pane", "Reason 58.")
	b.Press("↓")
	b.Until("document.querySelector('.sheet').scrollTop > 0")
	b.Press("r")
	b.See("#pane", "Reason 57.")
	b.See("#chosen", "1 selected")

	b.Press(strings.Repeat("j", 28))
	b.See("#pane", "Reason 29.")
	b.Press("j")
	b.See("#pane", "Reason 28.")
	b.See("#chosen", "1 selected, 1 on other pages")
	b.Press("k")
	b.See("#pane", "Reason 29.")
	b.Press("j")
	b.See("#pane", "Reason 28.")
	b.Press("*A")
	b.See(".flash", "Approved 30 proposals")
	wantItems(b, 29)

	b.Press("fholding 3\r")
	wantItems(b, 3)
	b.Press("*R")
	b.See(".items", "Nothing matches")
	s.wantState(ids[59], sif.StateApproved)
	s.wantState(ids[58], sif.StateRejected)
	s.wantState(ids[57], sif.StatePending)
	s.wantState(ids[32], sif.StateRejected)
	s.wantState(ids[0], sif.StateApproved)
}

func TestSixtyProposalsOnAPhone(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	ids := proposeSixty(s)
	s.agent.User = "bot"
	writeOff := s.propose("[{op: transition, entity: Invoice, filters: {invoiceNumber: INV-2024-0003}, transition: WriteOff}]")
	for query, want := range map[string]int{"kind=memory": 20, "agent=IMPORT": 20, "verb=WriteOff": 1, "entity=Invoice&verb=delete": 0, "q=inv-2024-0003": 1, "q=chore+58": 1} {
		if got := strings.Count(s.ask(s.home+"branches?"+query, nil, 200), `aria-label="Select `); got != want {
			t.Errorf("%s lists %d, want %d", query, got, want)
		}
	}
	b := s.browse()
	b.Resize(390, 844, 1)
	b.Go(s.home + "branches")
	b.Click(".narrowing summary", "")
	b.Choose("select[name=entity]", "Task")
	b.Choose("select[name=verb]", "delete")
	b.Click(".narrowing button", "Apply")
	b.See(".chip", "Entity is Task", "Verb is delete")
	b.Click("#matching", "")
	b.See("#chosen", "40 selected, 10 on other pages")
	b.Click(".bulk button", "Approve")
	b.See(".flash", "Approved 40 proposals")
	if browser.Eval[bool](b, "(e => e.scrollHeight > e.clientHeight)(document.querySelector('.flash'))") {
		t.Error("the result is cut off")
	}
	b.Click(".items a", "Clear the filters")
	b.Click(".items a", "WriteOff Invoice INV-2024-0003 (total ")
	b.Click("#one button", "Reject")
	b.See("#pane", "Reason 59.")
	s.wantState(ids[0], sif.StateApproved)
	s.wantState(ids[2], sif.StatePending)
	s.wantState(writeOff, sif.StateRejected)
}

func TestAScopedReviewerOfALongQueue(t *testing.T) {
	t.Parallel()
	var clock testspace.Clock
	s := serve(t, testspace.Dir(t, "legal"), "legal", open, app.Options{Now: clock.Now})
	s.loadsMayFail = true
	for i := range 55 {
		s.proposeDelete(1, i)
	}
	writeOff := "{reason: %s, operations: [{op: transition, entity: Invoice, filters: {invoiceNumber: %[1]s}, transition: WriteOff}]}"
	s.propose(fmt.Sprintf(writeOff, "INV-2024-0002"))
	s.propose(fmt.Sprintf(writeOff, "INV-2024-0003"))
	b := s.browse()
	b.Go(s.home + "act")
	b.Click("button", "Meridian Foods")
	b.See("#waiting", "1")
	b.Go(s.home + "branches")
	wantItems(b, 1)

	// What has left the scope is hidden at once, and what has entered it is found by the page's polling.
	s.ask(s.home+"act", url.Values{"role": {"client"}, "user": {meridian}}, 200)
	testspace.Want(t, s.d, sif.OK, fmt.Sprintf(`[{op: update, entity: Client, filters: {name: Meridian Foods}, data: {email: old@meridian.example}},
		{op: update, entity: Client, relations: [{rel: matters, relations: [{rel: invoices, filters: {invoiceNumber: INV-2024-0003}}]}], data: {email: %s}}]`, meridian))
	s.ask(s.home+"branches", nil, 200, "!INV-2024-0002")
	clock.Skip(2 * time.Minute)
	pulse(b)
	b.See(".items", "INV-2024-0003")
	b.See("#overtaken")
	wantItems(b, 1)
}

func TestChangedWordsAreMarked(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	filler := strings.Repeat("The other side has yet to answer our last letter. ", 12)
	strategy := func(sum string) string {
		return fmt.Sprintf("{op: update, entity: Matter, filters: {matterNumber: MTR-2023-001}, data: {strategy: 'First. %sSettle for %s at once. %[1]sLast.'}}", filler, sum)
	}
	testspace.Want(t, s.d, sif.OK, "["+strategy("400k")+"]")
	s.propose("[" + strategy("40k") + `, {op: create, entity: Task, data: {matter: MTR-2023-001, title: New}}, {op: transition, entity: Task, filters: {id: 2}, transition: Start},
		{op: update, entity: Client, filters: {name: Meridian Foods}, data: {phone: "1"}}, {op: delete, entity: Task, filters: {id: 1}}]`)
	b := s.browse()
	b.Go(s.home + "branches")
	b.Until("document.querySelector('.title').innerText.startsWith('Delete Task')")
	b.Until("[...document.querySelectorAll('.words :is(del, ins)')].map(e => e.localName + e.innerText).join() === 'del400k,ins40k'")
	b.Until("!document.querySelector('.words').innerText.includes('First.')")
	b.Click(".unfold", "unchanged words")
	b.See(".words", "First.")
}

func TestRenameMergeAndRevertFacts(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	id := s.proposeFacts(`party:polar2 a l:Party ; l:handle "polar2" ; l:name "Polar Logistic" ; l:owns party:kessler .`, "")
	b := s.browse()
	b.Go(s.home + "branches")
	b.Press("e")
	for name, want := range map[string]string{"prty:x": "Did you mean party?", " ": "name is empty"} {
		b.Fill(".rename", name)
		b.Click("#save", "")
		b.See("#pane [role=alert]", want)
	}
	b.Click("button", "Use the existing one")
	b.See(".flash", "revision 2")
	b.See("#pane", "1 statement to add", "Polar Logistics")
	b.Press("a")
	b.Click(".flash a", "View")
	b.Click("button", "Propose to revert")
	b.See("#pane", "1 to retract")
	s.ask(s.home+"branches/"+id, nil, 200, "!has been reverted")
	b.Press("a")
	b.See(".items", "All clear")
	b.Go(s.home + "branches/" + id)
	b.See("#pane", "This has been reverted")
	s.ask(s.home+"branches/"+id, nil, 200, "!Propose to revert")
}
