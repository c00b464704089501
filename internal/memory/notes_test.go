package memory_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// notebook opens the team example, in which notes may need no review.
func notebook(t *testing.T, autoApprove bool, opts app.Options) *site {
	t.Parallel()
	dir := testspace.Dir(t, "team")
	if autoApprove {
		testspace.Edit(t, dir, "domains/team/domain.yaml", "memory:\n", "memory:\n  autoApprove: [{classes: [og:Note], roles: [agent]}]\n")
	}
	return open(t, dir, "team", opts)
}

// as returns the site with another user for its agent.
func (s *site) as(user string) *site {
	other := *s
	other.agent.User = user
	return &other
}

func (s *site) remember(n sif.Note, want sif.Status) sif.FactsResponse {
	s.t.Helper()
	r, err := s.Remember(s.t.Context(), s.agent, n)
	if err != nil || r.Status != want {
		s.t.Fatalf("%v: got %s (%v), want %s", n, testspace.JSON(s.t, r), err, want)
	}
	return r
}

func (s *site) recall(text string, opts memory.SearchOptions) []sif.Hit {
	s.t.Helper()
	opts.Brief = true
	hits, err := s.Search(s.t.Context(), s.agent, text, opts)
	testspace.Must(s.t, err)
	return hits.Results
}

// uris spells what a search finds.
func (s *site) uris(text string, opts memory.SearchOptions) string {
	s.t.Helper()
	var uris []string
	for _, h := range s.recall(text, opts) {
		uris = append(uris, h.URI)
	}
	return strings.Join(uris, " ")
}

// stored reports whether the audit log, a proposal or a private note has a text.
func (s *site) stored(text string) (where []string) {
	s.t.Helper()
	_, err := s.d.VerifyAudit(s.t.Context(), "") // which flushes it
	testspace.Must(s.t, err)
	for _, column := range []string{"ontogate_audit.payload", "ontogate_proposals.head", "ontogate_proposals.body", "ontogate_memory_notes.note"} {
		table, _, _ := strings.Cut(column, ".")
		testspace.Must(s.t, s.d.Workspace.DB.Query(s.t.Context(), "SELECT "+column+" FROM "+table, nil, func(row state.Scanner) error {
			var value []byte
			err := row.Scan(&value)
			if strings.Contains(string(value), text) {
				where = append(where, table)
			}
			return err
		}))
	}
	return slices.Compact(where)
}

var all memory.SearchOptions

func TestANoteIsFoundByItsAuthorAtOnceAndByOthersOnceApproved(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		other := s.as("eve")
		r := s.remember(sif.Note{Text: "Run make proto, or the linter fails", About: []string{"payments", "Team/money"}, Tags: []string{"Build"}, Source: "Makefile"}, sif.Pending)
		hit := s.recall("why is the linter failing?", all)[0]
		equal(t, "its author's hit", fmt.Sprint(hit.URI, hit.Unreviewed, hit.About, hit.Source), fmt.Sprint(r.URI, true, []string{"service:payments", "team:money"}, "Makefile"))
		equal(t, "another's search", other.uris("linter", all), "")
		_, err := other.Describe(t.Context(), other.agent, r.URI, memory.DescribeOptions{})
		equal(t, "another's description", fault.KindOf(err), fault.NotFound)
		equal(t, "the same again", s.remember(sif.Note{Text: "Run make proto, or the linter fails"}, sif.Unchanged).URI, r.URI)
		equal(t, "among the notes of its service", s.describe("service:payments").Notes[0].URI, r.URI)

		s.approve(r.Proposal)
		equal(t, "once approved", other.recall("linter", all)[0].Unreviewed || s.recall("linter", all)[0].Unreviewed, false)
		equal(t, "by tag", other.uris("", memory.SearchOptions{Tag: "build"}), r.URI)
		equal(t, "by class and topic", other.uris("", memory.SearchOptions{Class: "og:Note", About: "Service/payments"}), "note:money-in-cents note:webhooks-repeat "+r.URI)
		equal(t, "by entity", other.uris("idempotency", memory.SearchOptions{Class: "Incident"}), "incident:INC-001")

		again := other.remember(sif.Note{Text: "The linter fails: run make proto"}, sif.Pending)
		equal(t, "a repeat", codes(again.Warnings)+" "+again.Similar[0].URI, "possible_duplicate "+r.URI)
		_, err = s.d.Inbox.Reject(t.Context(), s.person, again.Proposal, sif.Decision{Comment: "known"})
		testspace.Must(t, err)
		equal(t, "once rejected", other.uris("linter", all), r.URI)
		contains(t, codes(other.remember(sif.Note{Text: "The linter fails: run make proto"}, sif.Pending).Warnings), "previously_rejected")
	})
}

func TestNotesThatAreSupersededOrExpireComeOnlyWhenAskedFor(t *testing.T) {
	clock := new(testspace.Clock)
	s := notebook(t, true, app.Options{Now: clock.Now})
	old := s.remember(sif.Note{Text: "We freeze on Tuesday"}, sif.OK)
	equal(t, "what contradicts it", s.remember(sif.Note{Text: "We freeze on Friday", Private: true}, sif.OK).Similar[0].URI, old.URI)
	s.propose(sif.Facts{Forget: []string{s.uris("friday", all)}})
	contradiction := s.remember(sif.Note{Text: "We freeze on Thursday this week", Expires: "7d", Supersedes: []string{old.URI}}, sif.OK)
	equal(t, "superseded", s.uris("freeze", all), contradiction.URI)
	equal(t, "when asked for", s.recall("tuesday", memory.SearchOptions{Outdated: true})[0].SupersededBy[0], contradiction.URI)
	clock.Skip(8 * 24 * time.Hour)
	equal(t, "expired", s.uris("freeze", all), "")
	equal(t, "when asked for", s.recall("thursday", memory.SearchOptions{Outdated: true})[0].Expired, true)
	equal(t, "before it expired", s.uris("freeze", memory.SearchOptions{AsOf: "2d"}), contradiction.URI)
	fresh := s.remember(sif.Note{Text: "No freeze in May"}, sif.OK)
	equal(t, "since", s.uris("", memory.SearchOptions{Since: "1d"}), fresh.URI)
}

func TestBadNotes(t *testing.T) {
	s := notebook(t, false, app.Options{})
	for want, n := range map[string]sif.Note{
		"has no text":            {Text: " ... "},
		"up to 8000 bytes":       {Text: strings.Repeat("word ", 2000)},
		"another encoding":       {Text: "Zo\xeb"},
		`nothing is called`:      {Text: "x", About: []string{"src/main.go"}},
		"nothing is known about": {Text: "x", Supersedes: []string{"og:note-none"}},
		"expires is not a time":  {Text: "x", Expires: "soon"},
		"have expired already":   {Text: "x", Expires: "2001-01-01"},
		"has no private note":    {Share: "note:webhooks-repeat"},
	} {
		r, err := s.Remember(t.Context(), s.agent, n)
		contains(t, fmt.Sprint(err, r.Errors), want)
	}
	_, err := s.Remember(t.Context(), s.as("").agent, sif.Note{Text: "x", Private: true})
	contains(t, fmt.Sprint(err), "needs a user")
	_, err = s.Remember(t.Context(), testspace.As(s.d, "reader", "eve"), sif.Note{Text: "x"})
	equal(t, "a reader", fault.KindOf(err), fault.Forbidden)
	equal(t, "a misspelt IRI", codes(s.remember(sif.Note{Text: "x", About: []string{"service:paymnts"}}, sif.Pending).Warnings), "undescribed_target")
}

func TestAPrivateNoteIsItsOwnersAlone(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		const text = "I prefer tabs"
		r := s.remember(sif.Note{Text: text, Private: true, About: []string{"auth"}}, sif.OK)
		s.remember(sif.Note{Text: text + " a lot", Private: true, About: []string{"nothing"}}, sif.Refused)
		equal(t, "its owner, in another process", s.another().recall("tabs", all)[0].Private, true)
		equal(t, "a reviewer", s.as("ann").uris("tabs", all), "")
		s.expect(`SELECT ?s { ?s og:text ?text }`, "")
		equal(t, "where its text is", fmt.Sprint(s.stored(text)), "[ontogate_memory_notes]")
		equal(t, "a shared note about it", codes(s.remember(sif.Note{Text: "x", About: []string{r.URI}}, sif.Refused).Errors), "forbidden")
		equal(t, "another forgets it", codes(s.as("eve").propose(sif.Facts{Forget: []string{r.URI}}).Errors), "not_found")
		equal(t, "its owner does", s.propose(sif.Facts{Forget: []string{r.URI}}).Status, sif.OK)
		equal(t, "afterwards", s.uris("tabs", all)+fmt.Sprint(s.stored(text)), "[]")

		r = s.remember(sif.Note{Text: "Staging sleeps at night", Private: true}, sif.OK)
		shared := s.remember(sif.Note{Share: r.URI}, sif.Pending)
		equal(t, "while sharing waits", s.uris("staging", all)+s.as("eve").uris("staging", all), r.URI)
		s.approve(shared.Proposal)
		equal(t, "once shared", s.as("eve").uris("staging", all), r.URI)
		equal(t, "its private copy", s.recall("staging", all)[0].Private, false)
	})
}

func TestAProposalMayBuildOnItsProposersOwn(t *testing.T) {
	s := notebook(t, false, app.Options{})
	first := s.stage(`service:fraud a t:Service ; t:name "fraud" ; t:owner team:money .`, "")
	const link = "service:checkout t:dependsOn service:fraud ."
	equal(t, "another's", codes(s.as("eve").propose(sif.Facts{TTL: link}).Errors), "shape_violation")
	second := s.stage(link, "")
	equal(t, "a note about it", codes(s.remember(sif.Note{Text: "It scores risk", About: []string{"fraud"}}, sif.Pending).Warnings), "")
	equal(t, "as its reviewer sees it", *s.show(second).Current, true)
	_, err := s.d.Inbox.Approve(t.Context(), s.person, second, sif.Decision{})
	contains(t, fmt.Sprint(err), "builds on "+first)
	s.approve(first)
	s.approve(second)

	orphan := s.stage(`service:spam a t:Service ; t:name "spam" ; t:owner team:money .`, "")
	second = s.stage("service:checkout t:dependsOn service:spam .", "")
	equal(t, "forgetting what waits", s.propose(sif.Facts{Forget: []string{"service:spam"}}).Proposal, orphan)
	equal(t, "withdraws it", s.show(orphan).State, sif.StateWithdrawn)
	_, err = s.d.Inbox.Approve(t.Context(), s.person, second, sif.Decision{})
	equal(t, "what was built on that", fault.KindOf(err), fault.Stale)
}

func TestIntentsAreToldOfSimilarFactsAndFoundWhileTheyWait(t *testing.T) {
	s := notebook(t, false, app.Options{})
	r := testspace.Run(s.d, s.agent, "[{op: create, entity: Decision, data: {title: Every charge carries an idempotency key, rationale: Zebras}}]")
	equal(t, "the answer", fmt.Sprintln(r.Status, codes(r.Warnings), r.Similar[0].URI), "pending possible_duplicate decision:ADR-003\n")
	contains(t, testspace.JSON(t, r), `"warnings":[{"code":"possible_duplicate"`, `"similar":[{"uri":"decision:ADR-003"`)
	hit := s.recall("zebras", all)[0]
	equal(t, "a row whose number is not final", fmt.Sprint(hit.URI[:2], hit.Unreviewed), "_:true")
	equal(t, "another's search", s.as("eve").uris("zebras", all), "")
}

func TestAutomaticApproval(t *testing.T) {
	s := notebook(t, true, app.Options{})
	mine := s.remember(sif.Note{Text: "Deploys take ten minutes"}, sif.OK)
	equal(t, "another's search", s.as("eve").uris("deploys minutes", memory.SearchOptions{Limit: 1}), mine.URI)
	s.expect(`SELECT ?role { GRAPH <ontogate://provenance> { [] og:proposal "`+mine.Proposal+`" ; og:approver/og:role ?role } }`, `"autoApprove"`)
	equal(t, "its proposal", s.show(mine.Proposal).State, sif.StateApproved)
	s.as("eve").remember(sif.Note{Text: "An hour, now", Supersedes: []string{mine.URI}}, sif.Pending)
	equal(t, "with a warning", codes(s.as("eve").remember(sif.Note{Text: "Deploys take ten minutes!"}, sif.Pending).Warnings), "possible_duplicate")
	for _, f := range []sif.Facts{
		{TTL: `service:x a t:Service ; t:name "x" ; t:owner team:money .`},
		{TTL: `og:note-a a og:Note ; og:text "A" . service:auth t:alias "sso" .`},
		{TTL: `og:note-b a og:Note ; og:text "B" ; owl:sameAs service:auth .`},
		{TTL: `note:webhooks-repeat t:about service:auth .`},
		{Forget: []string{mine.URI}},
	} {
		equal(t, fmt.Sprint(f), s.propose(f).Status, sif.Pending)
	}
	r, err := s.Revert(t.Context(), s.person, mine.Proposal, "")
	testspace.Must(t, err)
	s.approve(r.Proposal)
}

func TestACredentialIsRefusedBeforeItIsStored(t *testing.T) {
	s := notebook(t, false, app.Options{})
	key := "ghp_" + strings.Repeat("aB3dE6", 6)
	update, err := s.Update(t.Context(), s.agent, `INSERT DATA { service:auth t:alias "`+key+`" }`, "")
	testspace.Must(t, err)
	for _, r := range []sif.FactsResponse{
		s.remember(sif.Note{Text: "Deploy with\n" + key}, sif.Refused), s.remember(sif.Note{Text: "x", Source: key, Private: true}, sif.Refused),
		s.propose(sif.Facts{TTL: `service:auth t:alias "` + key + `" .`}), s.propose(sif.Facts{TTL: `service:auth t:alias "sso" .`, Reason: key}), update,
	} {
		equal(t, "the code", codes(r.Errors), "credential")
	}
	equal(t, "in bad Turtle", codes(s.propose(sif.Facts{TTL: key}).Errors), "syntax")
	equal(t, "an intent", testspace.Run(s.d, s.agent, "[{op: create, entity: Team, data: {name: x, mission: "+key+"}}]").Errors[0].Code, sif.Credential)
	equal(t, "a wrong one", testspace.Run(s.d, s.agent, "[{op: create, entity: Team, data: {name: "+key+"}}]").Status, sif.Refused)
	s.recall(key, all)
	equal(t, "where it is", fmt.Sprint(s.stored(key[:20])), "[]")
}

func TestForgetAndMerge(t *testing.T) {
	s := notebook(t, false, app.Options{})
	s.commit(`service:pay a t:Service ; t:name "pay" ; t:owner team:shop ; t:alias "the till" ; t:dependsOn service:auth, service:payments .
		service:catalog t:dependsOn service:pay .`, "")
	r := s.propose(sif.Facts{Merge: &sif.Merge{From: "service:pay", Into: "service:payments"}})
	equal(t, "before the review", s.uris("till", memory.SearchOptions{AsOf: "0s"}), "service:pay")
	s.approve(r.Proposal)
	s.expect("SELECT ?p { { service:pay ?p ?o } UNION { ?s ?p service:pay } }", "")
	s.expect(`SELECT ?owner ?alias { service:catalog t:dependsOn service:payments . service:payments t:owner ?owner ; t:alias ?alias ; t:dependsOn service:auth
		FILTER NOT EXISTS { service:payments t:dependsOn service:payments } }`, `team:money "the till"`)

	s.approve(s.propose(sif.Facts{Forget: []string{"service:auth"}}).Proposal)
	s.expect("SELECT ?p { { service:auth ?p ?o } UNION { ?s ?p service:auth } }", "")
	equal(t, "nothing to forget", codes(s.propose(sif.Facts{Forget: []string{"service:auth"}}).Errors), "not_found")
	equal(t, "nothing to merge into", codes(s.propose(sif.Facts{Merge: &sif.Merge{From: "service:ledger", Into: "service:auth"}}).Errors), "not_found")
}

func TestStatementsWriteOnlyTheRowsThatTheRoleMay(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "team")
	testspace.Edit(t, dir, "domains/team/domain.yaml", "roles:\n", `roles:
  scribe: {allow: {"*": {verbs: [find]}, Service: {verbs: [find, update], readOnly: [tier]}}, memory: [read, propose]}
  blind: {allow: {}, memory: [propose]}
`)
	s := open(t, dir, "team", app.Options{})
	scribe := testspace.As(s.d, "scribe", "sam")
	scribe.Reviewer = false
	for f, want := range map[[2]string]string{
		{`team:x a t:Team ; t:name "x" .`}:                                       "may not create rows of Team",
		{`service:auth t:dependsOn service:ledger .`}:                            "may not link rows of Service",
		{`service:auth t:tier "standard" .`, `service:auth t:tier "critical" .`}: "tier of Service is read-only",
		{`service:event-bus t:language "Java" .`}:                                "pending",
	} {
		r, err := s.Propose(t.Context(), scribe, memory.Turtle(sif.Facts{TTL: f[0], Retract: f[1]}))
		contains(t, fmt.Sprint(r.Status, err), want)
	}
	s.remember(sif.Note{Text: "Another's"}, sif.Pending)
	for who, want := range map[access.Principal]int{scribe: 1, s.person: 2} {
		stats, err := s.Stats(t.Context(), who)
		testspace.Must(t, err)
		equal(t, "the proposals that "+who.User+" counts", stats.Pending, want)
	}

	s.agent = testspace.As(s.d, "blind", "bob")
	equal(t, "what a role that cannot read learns", len(s.remember(sif.Note{Text: "The card processor repeats its webhooks"}, sif.Pending).Similar), 0)
	equal(t, "by a name", codes(s.remember(sif.Note{Text: "x", About: []string{"payments"}}, sif.Refused).Errors), "not_found")
	for _, f := range []sif.Facts{{Forget: []string{"service:auth"}}, {Merge: &sif.Merge{From: "service:auth", Into: "service:ledger"}}} {
		_, err := s.Propose(t.Context(), s.agent, memory.Turtle(f))
		equal(t, "by forgetting or merging", fault.KindOf(err), fault.Forbidden)
	}
	_, err := s.Update(t.Context(), s.agent, "INSERT { og:note-a og:text ?o } WHERE { ?s t:summary ?o }", "")
	equal(t, "by a WHERE", fault.KindOf(err), fault.Forbidden)
}

func TestQuestionsAreAnsweredInOneShortCall(t *testing.T) {
	s := notebook(t, false, app.Options{})
	s.approve(s.remember(sif.Note{Text: "Our retention policy keeps logs for 30 days"}, sif.Pending).Proposal)
	a := s.connect()
	for question, want := range map[string]string{
		"Who owns payments?":                       `"t:owner":["team:money"]`,
		"What depends on the ledger?":              `"is t:dependsOn of":["service:checkout","service:payments","service:storefront"]`,
		"Which service is written in Kotlin?":      `"t:language":["Kotlin"]`,
		"ADR-003":                                  `"uri":"decision:ADR-003"`,
		"policies":                                 "retention policy",
		"checkout order mail":                      `"supersededBy":["decision:ADR-002"]`,
		"How are amounts of money represented?":    "integer minor units",
		"Why were customers charged twice?":        "timed out but succeeded",
		"Can I trust the catalog's stock levels?":  "Good for display only",
		"How should I write a database migration?": "previous release must keep working",
		"Who knows about Kafka in production?":     `"uri":"person:zoe"`,
		"What is the big Postgres?":                `"uri":"service:orders-db"`,
	} {
		text, _ := a.call("memory_search", "text", question)
		first := result[sif.Hits](a, "memory_search", "text", question).Results[0]
		if !strings.Contains(testspace.JSON(t, first), want) || len(text) > 400*memory.BytesPerToken {
			t.Errorf("%s: %d bytes, and %s is not in the first of\n%s", question, len(text), want, text)
		}
	}
	text, _ := a.call("memory_describe", "uri", "payments")
	contains(t, text, `"t:owner":["team:money"]`, "Look its id up before acting on it.")
	if len(text) > 1200 || strings.Contains(text, "https://") {
		t.Errorf("a description of %d bytes: %s", len(text), text)
	}
	r := result[sif.FactsResponse](a, "memory_remember", "text", "Flaky: TestRefund", "about", []string{"payments"})
	equal(t, "found at once", result[sif.Hits](a, "memory_search", "text", "what is flaky?").Results[0].URI, r.URI)
	text, _ = a.call("memory_changes")
	contains(t, text, `og:text \"Our retention policy`)
	text, _ = a.call("memory_query", "sparql", "SELECT * { ?s t:dependOn ?o }")
	contains(t, text, `"warnings":[{"code":"unknown_term"`, "Did you mean t:dependsOn?")
}
