package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const signInPage = "<h1>Sign in</h1>"

func TestFirstLinksOfTwoWorkspacesOnOneHost(t *testing.T) {
	t.Parallel()
	first := serve(t, testspace.Dir(t, "legal"), "legal", server.Options{}, app.Options{})
	second := serve(t, testspace.Dir(t, "legal"), "legal", server.Options{}, app.Options{})
	second.client = first.client
	for _, s := range []*site{first, second} {
		secret, err := s.d.Workspace.Invite(t.Context())
		testspace.Must(t, err)
		s.ask(s.root+"/signin?invitation="+secret, nil, 200, "admin as manager")
	}
	second.ask(second.home+"act", url.Values{"role": {"client"}, "user": {meridian}}, 200, "as client")
	first.ask(first.home, nil, 200, "admin as manager")
	second.ask(second.root+"/signout", url.Values{}, 200, signInPage)
	first.ask(first.home, nil, 200, "admin as manager")

	w := first.d.Workspace
	tokens, err := w.Tokens(t.Context(), "")
	testspace.Must(t, err)
	_, err = w.RevokeToken(t.Context(), first.agent, tokens[0].ID)
	testspace.Must(t, err)
	var revocation int
	_, err = w.DB.Get(t.Context(), "SELECT seq FROM ontogate_audit_heads WHERE domain = 'legal'", nil, &revocation)
	testspace.Must(t, err)
	auditor, _ := first.token(auth.Token{Reviewer: true})
	first.ask(first.root+"/signin", url.Values{"token": {auditor}}, 200)
	first.ask(first.home+"audit/"+strconv.Itoa(revocation-1), nil, 200, "created", "token "+tokens[0].ID)
	first.ask(first.home+"audit/"+strconv.Itoa(revocation), nil, 200, "revoked", "token "+tokens[0].ID)
}

func TestSessions(t *testing.T) {
	t.Parallel()
	var clock testspace.Clock
	dir := testspace.Dir(t, "legal")
	with := app.Options{Now: clock.Now, Env: testspace.Env(map[string]string{"ONTOGATE_STATE": testserver.Postgres(t)})}
	s := serve(t, dir, "legal", server.Options{}, with)
	replica := serve(t, dir, "legal", server.Options{}, with)
	id := s.propose("[{op: delete, entity: Task, filters: {id: 1}}]")
	approval := url.Values{"verdict": {"approve"}, "proposal": {id + ":1"}}
	s.ask(s.home+"branches", approval, 200, signInPage)

	token, tokenID := s.token(auth.Token{Caller: sif.Caller{User: meridian, Role: "client"}})
	signIn := url.Values{"token": {" " + token + "\n"}}
	s.ask(s.root+"/signin?next=//elsewhere.invalid/", signIn, 200, "Connect an agent", "!"+token)
	s.ask(replica.home+"records/Matter", nil, 200, "Meridian", "!Vasquez")
	home, _ := url.Parse(s.home) // it is the test's own
	workspace, err := s.d.Workspace.ID(t.Context())
	testspace.Must(t, err)
	s.client.Jar.SetCookies(home, []*http.Cookie{{Name: "ontogate_as_" + workspace, Value: "role=manager"}})
	s.ask(s.home+"records/Matter", nil, 200, "!Vasquez")
	s.ask(s.home+"act", url.Values{"role": {"manager"}}, 403)
	s.ask(s.home+"audit", nil, 403)
	s.ask(s.home+"branches", approval, 200, "cannot decide")
	s.ask(s.home+"chat/run", url.Values{"text": {`[{"op":"find","entity":"Matter"}]`}}, 200, "Meridian", "!SELECT")
	s.ask(s.root+"/api/domains/legal", nil, 401) // a session is for pages alone
	s.wantState(id, sif.StatePending)

	clock.Skip(8 * 24 * time.Hour)
	s.ask(s.home, nil, 200, signInPage)
	s.ask(s.root+"/signin", signIn, 200, "!"+signInPage)
	_, err = replica.d.Workspace.RevokeToken(t.Context(), s.agent, tokenID)
	testspace.Must(t, err)
	s.ask(s.home, nil, 200, signInPage)

	secret, err := s.d.Workspace.Invite(t.Context())
	testspace.Must(t, err)
	if again, err := replica.d.Workspace.Invite(t.Context()); again != "" || err != nil {
		t.Errorf("a second invitation: %q, %v", again, err)
	}
	s.client.Jar.SetCookies(home, []*http.Cookie{{Name: "ontogate_session_" + workspace, Value: secret, Path: "/"}, {Name: "ontogate_as_" + workspace, MaxAge: -1}})
	s.ask(s.home, nil, 200, signInPage)
	s.ask(replica.root+"/signin?invitation="+secret, nil, 200, "admin as manager")
	replica.ask(replica.root+"/signin?invitation="+secret, nil, 200, "has been used")
	stolen := s.client.Jar.Cookies(home)
	s.ask(s.root+"/signout", url.Values{}, 200, signInPage)
	s.client.Jar.SetCookies(home, stolen)
	s.ask(s.home, nil, 200, signInPage)
}

func TestEveryLinkLeadsToAPage(t *testing.T) {
	for _, domain := range []string{"legal", "vet", "team"} {
		t.Run(domain, func(t *testing.T) {
			s := newSite(t, domain, open, nil)
			links := regexp.MustCompile(`(?:href|data-load)="([^"]+)`)
			values := regexp.MustCompile(`=[^&]{5,}|/\d\d+`)
			base, _ := url.Parse(s.home) // it is the test's own
			seen := map[string]bool{}
			for queue := []string{s.home}; len(queue) > 0; queue = queue[1:] {
				for _, m := range links.FindAllStringSubmatch(s.ask(queue[0], nil, 200, "!ZgotmplZ", "!&lt;nil&gt;", "!notice bad"), -1) {
					to, err := base.Parse(html.UnescapeString(m[1]))
					testspace.Must(t, err)
					to.Fragment = ""
					shape := to.String()
					if !to.Query().Has("view") {
						shape = values.ReplaceAllString(shape, "=")
					}
					if !seen[shape] {
						seen[shape] = true
						queue = append(queue, to.String())
					}
				}
			}
			if len(seen) < 40 {
				t.Errorf("only %d pages were found", len(seen))
			}
		})
	}
}

func TestLists(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	var batch strings.Builder
	for i := range 30 {
		fmt.Fprintf(&batch, "- {op: create, entity: Task, data: {matter: MTR-2024-006, title: Bulk %02d}}\n", i)
	}
	testspace.Want(t, s.d, sif.OK, batch.String())
	tasks := s.home + "records/task?"
	s.ask(tasks+"q=BULK&sort=-title", nil, 200, "Bulk 29", "Bulk 05", "!Bulk 04", "!Chase", "Meridian supplier agreements", "offset=25")
	s.ask(tasks+"q=BULK&sort=-title&offset=25", nil, 200, "Bulk 04", "!Bulk 05", `!rel="next"`)
	s.ask(tasks+"dueDate.gte=2024-06-14&field=dueDate&op=lt&value=2024-06-20", nil, 200, "File the motion", "Circulate", "!Book a court", "!Collect pay")
	s.ask(tasks+"field=assignee&op=null", nil, 200, "Bulk 00", "!Chase")
	s.ask(tasks+"dueDate.eq=soon", nil, 200, "YYYY-MM-DD", "!Bulk")
	s.ask(tasks+"matter.title.contains=SUPPLIER", nil, 200, "Bulk 00", "!File the motion")
	s.ask(tasks+"offset=-1", nil, 400)
	s.ask(s.home+"records/Matter?team.has=tom@hartwell-okafor.example", nil, 200, "MTR-2023-001", "!MTR-2023-002")
	s.ask(s.home+"records/Matter?key=MTR-2024-006", nil, 200, "Bulk 05", "!Bulk 06", "records/Task?matter.eq=MTR-2024-006")
	s.ask(s.home+"records/Staff?key=tom@hartwell-okafor.example", nil, 200, "IL-6340086")
	s.ask(s.home+"records/Tsak", nil, 404, "Did you mean Task?")
	testspace.Want(t, s.d, sif.OK, "[{op: transition, entity: Task, filters: {id: 2}, transition: Start}]")
	s.ask(tasks+"key=2", nil, 200, "From here: Complete, Cancel", `<del><span class="badge info">open</span></del>`)
	s.ask(s.home+"sparql?query=SELEC", nil, 200, "notice bad")
	s.ask(s.home+"sparql?download=csv&query="+url.QueryEscape("SELECT ?n { party:polar l:name ?n }"), nil, 200, "n\r\nPolar Logistics\r\n")
}

func TestALongFactShowsTheWordsThatChange(t *testing.T) {
	s := newSite(t, "team", open, nil)
	comment := `note:n rdfs:comment "` + strings.Repeat("It is slow. ", 20) + `Wait %s seconds." .`
	s.approve(s.proposeFacts(`note:n a t:Note ; rdfs:label "N" ; t:source "s" . `+fmt.Sprintf(comment, "30"), ""))
	m, err := s.d.Graph()
	testspace.Must(t, err)
	response, err := m.Propose(t.Context(), s.agent, memory.Turtle(sif.Facts{Retract: fmt.Sprintf(comment, "30"), TTL: fmt.Sprintf(comment, "<3>")}))
	testspace.Must(t, err)
	s.ask(s.home+"branches/"+response.Proposal, nil, 200, "<del>30</del>", "<ins>&lt;3&gt;</ins>", "unchanged words")
}

func TestALargeProposalIsPaged(t *testing.T) {
	s := newSite(t, "team", open, nil)
	var ttl strings.Builder
	for i := range 450 {
		fmt.Fprintf(&ttl, "service:ledger t:alias \"alias %d\" . note:n%[1]d a t:Note ; rdfs:label \"Title %[1]d\" ; t:source \"Note %[1]d.\" .\n", i)
	}
	page := s.home + "branches/" + s.proposeFacts(ttl.String(), "")
	s.ask(page+"/pane", nil, 200, "1,800 statements to add", "alias 24<", "!alias 25<", "All 450 statements", "Note 18.", "!Note 19.", "1–20 of 451", "!/pane?")
	s.ask(page+"?offset=440", nil, 200, "Note 449.", "!Note 438.")
	s.ask(page+"?offset=0&lines=400", nil, 200, "alias 449<", "!alias 399<", "401–450 of 450")
}

func TestADecisionHoldsForTheRevisionSeen(t *testing.T) {
	s := newSite(t, "team", open, nil)
	id := s.proposeFacts(`service:ledger t:alias "books", "accounts" .`, "")
	statement := `{"subject":"service:ledger","predicate":"t:alias","object":"\"books\""}`
	edit := url.Values{"revision": {"1"}, "statement.0.0": {statement}, "delete.0.0": {"on"}}
	s.ask(s.home+"branches/"+id+"/edit", edit, 200, "revision 2")
	s.ask(s.home+"branches/"+id+"/edit", edit, 200, "at revision 2, not 1", `!name="delete.0.0" checked`)
	s.ask(s.home+"branches", url.Values{"verdict": {"approve"}, "proposal": {id + ":1"}}, 200, "at revision 2, not 1")
	s.ask(s.home+"branches", url.Values{"verdict": {"approve"}, "proposal": {id}}, 400)
	s.wantState(id, sif.StatePending)
	s.approve(id)
	s.ask(s.home+"branches/"+id+"/revert", url.Values{"comment": {"Wrong"}}, 200, "1 to retract", "accounts")
}

func TestTheSwitchAndThePolicy(t *testing.T) {
	s := newSite(t, "vet", open, nil)
	response, err := s.client.Get(s.home)
	testspace.Must(t, err)
	defer response.Body.Close()
	if policy := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	off := serve(t, testspace.Dir(t, "vet"), "vet", open, app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_WEB_ENABLED": "false"})})
	off.ask(off.home, nil, 404)
	off.ask(off.root+"/api/domains/vet", nil, 200)
}

func TestAMemoryEntityIsPagedWithoutHoldingItsRows(t *testing.T) {
	s := newSite(t, "legal", open, map[string]string{"ONTOGATE_LIMITS_ROWS_HELD": "40"})
	for _, prefix := range []string{"b", "a"} {
		var ttl strings.Builder
		for i := range 24 {
			fmt.Fprintf(&ttl, `party:%s%02d a l:Party ; l:handle "%[1]s%02[2]d" ; l:name "Named %[1]s%02[2]d" .`+"\n", prefix, 23-i)
		}
		s.approve(s.proposeFacts(ttl.String(), ""))
		s.ask(s.home+"records/Party", nil, 200, "Named "+prefix+"23", "!Coldline")
	}
	s.ask(s.home+"records/Party?offset=25", nil, 200, "Named b01", "!Named b00", "Coldline", "!Frostway")
	s.ask(s.home+"records/Party?offset=99", nil, 200, "No rows")
}

func TestWhatWentWrongComesToAPerson(t *testing.T) {
	t.Parallel()
	s := serve(t, testspace.Dir(t, "legal"), "legal", open, app.Options{Resident: true})
	testspace.Want(t, s.d, sif.OK, "[{op: transition, entity: Invoice, filters: {invoiceNumber: INV-2024-0004}, transition: Issue}]")
	testspace.Eventually(t, "the mail is listed", func() bool { return strings.Contains(s.ask(s.home+"audit", nil, 200), "smtp.host") })
	s.ask(s.home+"audit/retry", url.Values{}, 200, "Audit log")
	s.ask(s.home+"audit/retry", url.Values{"delivery": {"none"}}, 404)

	id := s.propose("[{op: delete, entity: Task, filters: {id: 1}}]")
	s.ask(s.home+"branches", nil, 200, "!state=unknown")
	testspace.Must(t, s.d.Workspace.DB.Write(t.Context(), "legal", func(tx *state.Tx) error {
		stored, err := review.Load(t.Context(), tx, "legal", id)
		testspace.Must(t, err)
		body := append([]byte(`{"attempt":{},`), stored.Body[1:]...) // as a lost answer leaves it
		return s.d.Inbox.Store.BeginAttempt(t.Context(), tx, id, 0, body, time.Time{})
	}))
	s.ask(s.home+"branches/"+id, nil, 200, "state=unknown", "It was not applied")
	s.ask(s.home+"branches/"+id+"/settle", url.Values{"applied": {"false"}}, 200, "!state=unknown", "!notice bad")
}
