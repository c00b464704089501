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
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestSignInAndConverse(t *testing.T) {
	model := standin.Start()
	t.Cleanup(model.Close)
	env := model.Env(config.Anthropic)
	env["LEGAL_DOCUMENTS_URL"] = testserver.Mongo(t)
	s := newSite(t, "legal", server.Options{}, env)
	token, _ := s.token(auth.Token{Caller: sif.Caller{User: "miriam", Role: "manager"}, Admin: true})
	b := s.browse()
	b.Go(s.home + "chat")
	b.Fill("[name=token]", "ogt_wrong")
	b.Press("\r")
	b.See("[role=alert]", "not known")
	b.Fill("[name=token]", token)
	b.Press("\r")
	b.See(".topbar", "miriam as manager")

	held := make(chan struct{})
	model.Script(standin.Reply{Text: "Let me look.", Calls: []standin.Call{{Name: "read_sif", Arguments: `{"operations":[{"op":"find","entity":"Matter",
		"filters":{"matterNumber":"MTR-2023-001"},"fields":["title"],"relations":[{"rel":"notes"}]}]}`}}}, standin.Reply{Text: "There are **three** notes.", Wait: held})
	b.Fill("#composer textarea", "What is in the file?")
	b.Press("\r")
	trace := []string{`"entity": "Matter"`, `FROM "matter"`, "matter_note", "about_matter", "Gaps in the temperature logs"}
	b.See("#steps", trace...) // while the model has yet to answer
	close(held)
	b.See("#messages strong", "three")
	b.WaitLoaded()

	model.Script(standin.Reply{Calls: []standin.Call{{Name: "submit_sif", Arguments: `{"operations":[{"op":"create","entity":"Task","data":{"matter":"MTR-2023-001","title":"Call"}}]}`}}},
		standin.Reply{Text: "I have", Ending: standin.Stall})
	b.Fill("#composer textarea", "Add a task.")
	b.Press("\r")
	b.See("#messages", "I have")
	b.Fill("#composer textarea", "And another")
	b.Click("#stop", "")
	b.See("#messages .notice", "stopped", "This did commit: create Task.")
	b.Until(`document.querySelector("#composer textarea").value === "And another"`)
	b.See("#messages", "What is in the file?", "Let me look.", "three") // the page has been loaded again
	b.See("#steps", trace...)

	b.Click("[aria-label='Sign out']", "")
	b.See("h1", "Sign in")
	b.Go(s.home)
	b.See("h1", "Sign in")
}

func TestTheConsoleRunsExamples(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	b := s.browse()
	b.Go(s.home + "chat")
	b.See("#no-model", "ANTHROPIC_API_KEY")
	b.Click(".examples button", "Unpaid invoices")
	b.See("#steps", "SELECT", "INV-2024-0002")
	b.WaitLoaded()
	b.Click(".examples button", "Write an invoice off")
	b.Click("#send", "")
	b.See("#waiting", "1")
	b.Click("#messages a", "Review it")
	b.See("#pane", "INV-2024-0003", "issued", "written_off")
}

func TestEditAndApproveFacts(t *testing.T) {
	s := newSite(t, "team", open, nil)
	id := s.proposeFacts(`note:draft a t:Pitfall ; rdfs:label "Quiet huors" ; rdfs:comment "A guess" ; t:source """one
two""" ; t:about service:notifier .
		service:payments t:dependsOn service:notifier .`, "Seen in the code")
	b := s.browse()
	b.Go(s.home + "branches")
	b.See("#pane", "Seen in the code", "bot as agent", "checkout depends on notifier")

	label := "textarea[data-was='Quiet huors']"
	b.Press("e")
	b.Fill(label, strings.Repeat("long ", 50))
	b.Click("#save", "")
	b.See("#pane [role=alert]", "200")
	b.Until(`document.querySelector("` + label + `").value.startsWith('long')`)
	b.Click("[type=reset]", "")
	b.Until(`document.querySelector("` + label + `").value === 'Quiet huors' && !document.querySelector('.editing')`)

	b.Click(".drop:has([aria-label*='A guess'])", "")
	b.Fill(label, `Quiet "hours"`)
	b.Fill(".rename[data-was='note:draft']", "note:quiet")
	b.Click("#save", "")
	b.See(".flash", "revision 2")
	b.Press("c")
	b.Press("Checked")
	b.Click("#one .primary", "")
	b.See(".items", "All clear")
	if facts := testspace.JSON(t, s.wantState(id, sif.StateApproved).Facts.Add); strings.Contains(facts, "A guess") || strings.Contains(facts, "draft") || !strings.Contains(facts, `one\\ntwo`) {
		t.Errorf("approved %s", facts)
	}

	b.Press("/")
	b.Press("quiet hours\r")
	b.Click("a.row", `Quiet "hours"`)
	b.See("main", "https://team.example/Note/quiet")
	b.Click(".fact:has([title='t:about']) summary", "Known since")
	b.See(".provenance", "Edited by agent", "a proposal by bot as agent", "Checked") // its subject was renamed
	b.Click(".why summary", "subClass")
	b.See(".why svg", "is a Pitfall", "is a Note")

	b.Click("a", "Propose a correction")
	b.Fill("[name=ttl]", "note:quiet t:about service:ledger .")
	b.Click("#propose", "")
	b.See(".line.removed", "notifier")
	b.See(".line.added", "ledger")
}

func TestDecideManyAndMeetAStaleOne(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	var ids []string
	for task := 1; task <= 6; task++ {
		ids = append(ids, s.propose(fmt.Sprintf("{reason: Reason %d, operations: [{op: delete, entity: Task, filters: {id: %[1]d}}]}", task)))
	}
	testspace.Want(t, s.d, sif.OK, "[{op: update, entity: Task, filters: {id: 2}, data: {priority: low}}]")
	b := s.browse()
	b.Go(s.home + "branches")
	b.See("#pane", "Reason 6", "Circulate the second draft", "Priya Raman")
	b.Press("xjx")
	b.See("#pane", "Reason 5")
	b.See("#chosen", "2 selected")
	b.Press("A")
	b.See(".flash", "Approved 2 proposals")
	b.See("#pane", "Reason 4")
	b.Press("r")
	b.See(".flash", "Rejected")
	b.See("#pane", "Reason 3")

	b.Click("#all", "")
	b.Click(".bulk button", "Approve")
	b.See(".flash", "Approved 2 proposals", "stale")
	b.See("#pane", "Reason 2", "Nothing was applied", "priority")
	for i, state := range []sif.State{sif.StateApproved, sif.StateStale, sif.StateApproved, sif.StateRejected, sif.StateApproved, sif.StateApproved} {
		s.wantState(ids[i], state)
	}
	if left := testspace.Want(t, s.d, sif.OK, "[{op: find, entity: Task, filters: {id: {lte: 6}}, fields: [id]}]").Results[0].Rows; testspace.JSON(t, left) != `[{"id":2},{"id":4}]` {
		t.Errorf("the tasks left are %v", left)
	}
}

func TestImportAFile(t *testing.T) {
	s := newSite(t, "team", open, nil)
	dir := t.TempDir()
	b := s.browse()
	b.Go(s.home + "import")
	upload := func(text string) {
		testspace.Write(t, dir, "notes.ttl", text)
		b.Upload("[name=file]", filepath.Join(dir, "notes.ttl"))
		b.Click("#propose", "")
	}
	upload("\uFEFFnote:a a t:Pitfall ;\r\n  rdfs:label \"A\" ;\r\n\r\n  t:abuot service:ledger .\r\nnote:b a t:Pitfal .\r\n")
	b.See(".findings", "notes.ttl, line 4", "Did you mean t:about?", "t:abuot service:ledger .", "notes.ttl, line 5")
	upload("note:a a t:Pitfall ;\n rdfs:label \"A .\n")
	b.See(".findings", "notes.ttl, line 2", "syntax")
	upload(`note:a a t:Pitfall ; rdfs:label "From a file" .`)
	b.See("#pane", "From a file", "pending")
}

// crawl opens one page of each shape that links lead to, and calls look on it.
func crawl(s *site, b *browser.Browser, look func(address string), from ...string) (pages int) {
	const links = `[...document.querySelectorAll('a[href]')].map(a => new URL(a.getAttribute('href'), document.baseURI)).filter(u => u.pathname.startsWith('/d/') && !u.pathname.endsWith('/export'))
		.map(u => [u.pathname.replace(/audit\/\d+/, 'audit/') + [...u.searchParams].map(([k, v]) => k === 'view' ? v : k), u.origin + u.pathname + u.search])
		.filter(([, address]) => !/sort=|download=/.test(address))`
	seen := map[string]bool{}
	for ; len(from) > 0; from, pages = from[1:], pages+1 {
		b.Go(from[0])
		look(from[0])
		if unlabelled := browser.Eval[[]string](b, `[...document.querySelectorAll('input:not([type=hidden]), select, textarea, button:not([hidden])')]
			.filter(e => !e.labels.length && !e.ariaLabel && !e.textContent.trim()).map(e => e.outerHTML)`); len(unlabelled) > 0 {
			s.Errorf("%s has controls without a label: %v", from[0], unlabelled)
		}
		if browser.Eval[bool](b, "document.documentElement.scrollWidth > innerWidth") {
			s.Errorf("%s is wider than the window", from[0])
		}
		for _, link := range browser.Eval[[][2]string](b, links) {
			if !seen[link[0]] {
				seen[link[0]] = true
				from = append(from, link[1])
			}
		}
	}
	return pages
}

func TestAClientSeesOnlyItsOwn(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	foreign := s.propose("{reason: Tallgrass has closed, operations: [{op: transition, entity: Invoice, filters: {invoiceNumber: INV-2024-0003}, transition: WriteOff}]}")
	s.propose("[{op: transition, entity: Invoice, filters: {invoiceNumber: INV-2024-0002}, transition: WriteOff}]")
	facts := s.proposeFacts(`party:tallgrass l:owns party:kessler .`, "Tallgrass bought them")
	testspace.Want(t, s.d, sif.OK, "[{op: update, entity: Matter, filters: {status: active}, expect: 4, data: {strategy: Settle above all}}]")
	b := s.browse()
	b.Resize(390, 844, 1)
	b.Go(s.home)
	b.Click(".caller", "")
	b.Click("button", "Meridian Foods")
	b.See(".acting", meridian)

	others := []string{"Vasquez", "Northgate", "Tallgrass", "Birchwood", "Nakamura", "Coldline", "MTR-2023-002", "INV-2024-0003", "Settle above", "Assessment of damages", "Gaps in the temperature"}
	var all strings.Builder
	pages := crawl(s, b, func(address string) {
		shown := browser.Eval[string](b, "document.documentElement.outerHTML")
		all.WriteString(text(b))
		for _, other := range others {
			if strings.Contains(shown, other) {
				t.Errorf("%s shows %q", address, other)
			}
		}
	}, s.home, s.home+"search?q=a", s.home+"audit?browsing=on")
	if pages < 20 || !strings.Contains(all.String(), "Meridian supplier agreements") || !strings.Contains(all.String(), "INV-2024-0002") {
		t.Errorf("%d pages did not show the client's own rows", pages)
	}

	s.ask(s.home+"act", map[string][]string{"role": {"client"}, "user": {meridian}}, 200)
	for address, status := range map[string]int{
		"records/Matter?key=MTR-2023-002": 404, "records/MatterNote": 404, "branches/" + foreign: 404, "branches/" + facts + "/pane": 404,
		"assertions": 403, "describe?uri=party:x": 403, "sparql": 403, "export": 403, "import": 403, "records/Matter?strategy.contains=S": 200, "records/Matter?client.ne=CL-0001": 200,
	} {
		s.ask(s.home+address, nil, status, "!Tallgrass", "!Vasquez", "!Settle above")
	}
}

func TestMarkupStaysInert(t *testing.T) {
	const markup = `</textarea></title>"'><img src=/canary onerror=document.body.dataset.ran=1><script>document.body.dataset.ran=1</script>`
	const iri = "javascript:document.body.dataset.ran=1"
	elsewhere := standin.Start()
	t.Cleanup(elsewhere.Close)
	quoted := testspace.JSON(t, markup)
	model := standin.Start(
		standin.Reply{Calls: []standin.Call{{Name: "read_sif", Arguments: `{"reason":` + quoted + `,"operations":[{"op":"find","entity":"Task","filters":{"title":` + quoted + `}}]}`}, {Name: markup}}},
		standin.Reply{Text: fmt.Sprintf("%s\n\n<div>%[1]s</div>\n\n![chart](%s/canary.png) ![own](/canary.png) [click](%s) <%[3]s> [docs](https://docs.example/a)\n\n| a |\n|--:|\n| 1 |\n\nThe end.", markup, elsewhere.URL, iri)})
	t.Cleanup(model.Close)
	s := newSite(t, "legal", open, model.Env(config.OpenAI))
	testspace.Want(t, s.d, sif.OK, fmt.Sprintf("[{op: update, entity: Task, filters: {id: 1}, data: {title: %s}}]", quoted))
	rows := s.propose(fmt.Sprintf("{reason: %s, operations: [{op: delete, entity: Task, filters: {id: 1}}]}", quoted))
	s.approve(s.proposeFacts(fmt.Sprintf(`party:x a l:Party ; l:handle "x" ; l:name %s ; l:owns party:polar . <%s> rdfs:label %[1]s .`, quoted, iri), markup))
	facts := s.proposeFacts(fmt.Sprintf(`<%s> rdfs:comment %s, "pay\u202Eevil\u200B" .`, iri, quoted), markup)

	b := s.browse()
	check := func(where string) {
		if !strings.Contains(text(b), "onerror=") {
			t.Errorf("%s does not show the text", where)
		}
		if live := browser.Eval[[]string](b, `[...document.querySelectorAll('body img, body script, [onerror], [data-ran], [href^=javascript i]')].map(e => e.outerHTML.slice(0, 200))`); len(live) > 0 {
			t.Errorf("%s has %q", where, live)
		}
	}
	b.Go(s.home + "chat")
	b.Fill("#composer textarea", markup)
	b.Press("\r")
	b.See("#messages", "The end.", "[image: chart]", "docs (docs.example)")
	b.WaitLoaded()
	check("the live chat")
	for _, address := range []string{
		browser.Eval[string](b, "'chat' + location.search"), "", "records/Task", "records/Task?key=1", "records/Party?key=x", "branches/" + rows, "search?q=canary", "assertions",
		"describe?uri=party:polar", "describe?uri=" + iri, "sparql?query=SELECT+*+%7B%3Fs+rdfs:label+%3Fo%7D", "audit", "branches/" + facts,
	} {
		b.Go(s.home + address)
		check(address)
	}
	b.See("mark.invisible", "U+202E", "U+200B")
	for _, address := range b.Requests() {
		calendarIcon := strings.HasPrefix(address, "data:image/svg+xml;") // Chromium's own, in a date's field
		if !strings.HasPrefix(address, s.root) && !calendarIcon || strings.Contains(address, "/canary") {
			t.Errorf("the browser asked for %s", address)
		}
	}
}

func TestMenusAndValuesFitAPhone(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	b := s.browse()
	b.Resize(360, 740, 1)
	for _, page := range []string{"records/Matter?title.ne=" + strings.Repeat("x", 90), "assertions", "records/Hearing?key=1"} {
		b.Go(s.home + page)
		outside := browser.Eval[[]string](b, `document.querySelectorAll('main .dropdown').forEach(menu => menu.open = true),
			[...document.querySelectorAll('main .popup, .chip, dd')].filter(e => {
				const box = e.getBoundingClientRect();
				return box.left < 0 || box.right > innerWidth || e.scrollWidth > e.clientWidth;
			}).map(e => e.textContent)`)
		if len(outside) > 0 {
			t.Errorf("on %s these do not fit: %q", page, outside)
		}
	}
}
