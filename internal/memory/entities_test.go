package memory_test

import (
	"fmt"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

// intents runs operations whose gist has to be as wanted.
func (s *site) intents(operations, want string) sif.Response {
	s.t.Helper()
	r := testspace.Run(s.d, s.agent, "["+operations+"]")
	got := string(r.Status)
	if r.Status != sif.Pending {
		got = trial.Gist(s.t, r)
	}
	if got != want {
		s.t.Fatalf("%s\n got %s %v\nwant %s", operations, got, r.Errors, want)
	}
	return r
}

func (s *site) apply(operations string) string {
	s.t.Helper()
	return s.approve(s.intents(operations, "pending").Proposal).ID
}

func within(verb, from, to string) string {
	return fmt.Sprintf("{op: %s, relation: within, from: {entity: Place, filters: {code: %s}}, to: {entity: Place, filters: {code: %s}}}", verb, from, to)
}

func yard(t *testing.T) *site {
	t.Parallel()
	s := open(t, testspace.Dir(t, "testdata/yard"), "yard", app.Options{})
	s.apply(`{op: create, entity: Dock, data: {code: "a/1 é", title: North, depth: 9}}, {op: create, entity: Place, data: {code: b}},
		{op: create, entity: Place, data: {code: c}},` + within("link", `"a/1 é"`, "b") + "," + within("link", "b", "c"))
	s.intents("{op: create, entity: Worker, data: {name: ida, post: b}}, {op: create, entity: Worker, data: {name: joe}}, {op: find, entity: Worker, aggregate: {fn: count}}", "2")
	return s
}

func TestRowsAreResources(t *testing.T) {
	s := yard(t)
	s.expect("SELECT ?p ?l { ?p a geo:Site ; rdfs:label ?l }", `<https://ontogate.example/yard/Place/a%2F1%20é> "a/1 é North"; place:b "b"; place:c "c"`)
	s.commit(`<https://elsewhere.example/d> a yard:Dock ; yard:code "d" ; yard:area 2.5 ; geo:within place:b .`, "")
	s.intents("{op: find, entity: Place, filters: {area: 2.5}, fields: [_type, code, area], relations: [{rel: within, fields: [code]}]}",
		`[{"_type":"Dock","code":"d","area":"2.50","within":[{"code":"b"},{"code":"c"}]}]`)
	id := s.apply("{op: update, entity: Place, filters: {code: d}, data: {title: South, area: null}}")
	s.expect("SELECT ?l ?a { <https://elsewhere.example/d> rdfs:label ?l OPTIONAL { ?s yard:area ?a } }", `"d South" `)
	equal(t, "by its label", s.found("south"), "https://elsewhere.example/d")
	equal(t, "who proposed it", s.describe("https://elsewhere.example/d").Changes[id].Proposer.User, "bot")

	s.apply("{op: delete, entity: Place, filters: {code: d}}")
	s.expect("SELECT * { <https://elsewhere.example/d> ?p ?o }", "")
}

func TestInferredLinks(t *testing.T) {
	s := yard(t)
	const a = `"a/1 é"`
	s.intents(within("unlink", a, "c"), "refused conflict")
	s.apply(within("link", a, "c")) // it now holds by itself
	id := s.intents(within("unlink", "b", "c")+","+within("link", "c", "b"), "pending").Proposal
	equal(t, "the statements of a batch", fmt.Sprint(s.show(id).Facts.Added, s.show(id).Facts.Removed), "1 1")
	s.approve(id)
	s.expect("SELECT ?a { ?a geo:within place:c }", "<https://ontogate.example/yard/Place/a%2F1%20é>")
	// A guard sees the batch's own writes, and what follows from them.
	s.intents(within("link", "b", a)+", {op: update, entity: Place, filters: {code: c}, data: {area: 1}}", "refused check_failed")
}

func TestRelationsBetweenRecordsAndTheMemory(t *testing.T) {
	s := yard(t)
	s.apply(`{op: create, entity: Memo, as: m, data: {body: Oil the winch, secret: x, author: ida}}, {op: create, entity: Memo, data: {body: Sweep, author: joe}},
		{op: link, relation: readers, from: {ref: m}, to: {entity: Worker, filters: {name: joe}}}`)
	s.expect("SELECT ?m ?a ?r { ?m yard:author ?a ; yard:readers ?r }", "memo:1 worker:ida worker:joe")
	equal(t, "text is searched", s.found("winch"), "https://ontogate.example/yard/Memo/1")
	s.intents("{op: find, entity: Memo, filters: {author.post.code: b}, fields: [body]}", `[{"body":"Oil the winch"}]`)
	s.intents("{op: find, entity: Worker, filters: {name: joe}, fields: [name], relations: [{rel: reads, fields: [id]}]}", `[{"name":"joe","reads":[{"id":1}]}]`)
	s.intents("{op: create, entity: Worker, data: {name: kim, post: nowhere}}", "refused not_found")
	s.intents("{op: delete, entity: Place, filters: {code: b}}", "refused conflict")
	s.intents("{op: delete, entity: Worker, filters: {name: ida}}", "refused conflict")
	s.intents("{op: create, entity: Worker, data: {name: kim}}, {op: create, entity: Place, data: {code: e}}", "refused cross_source_write")

	id := s.intents("{op: delete, entity: Memo, filters: {id: 2}}", "pending").Proposal
	self := s.agent
	self.Reviewer = true
	_, err := s.d.Inbox.Approve(t.Context(), self, id, sif.Decision{})
	equal(t, "four eyes", fault.KindOf(err), fault.Forbidden)
	s.approve(id)
	// The memory links joe to a memo, and a batch writes to one store.
	s.intents("{op: delete, entity: Worker, filters: {name: joe}}", "refused conflict")

	s.agent = testspace.As(s.d, "hand", "joe")
	id = s.apply("{op: create, entity: Memo, data: {body: Paint}}")
	s.intents("{op: find, entity: Memo}", `[{"id":3,"body":"Paint","author":"joe"}]`)
	own, err := s.d.Inbox.Get(t.Context(), s.agent, id)
	testspace.Must(t, err)
	equal(t, "statements for a role without the memory", own.Facts, nil)
	_, err = s.Search(t.Context(), s.agent, "winch", all)
	equal(t, "its search", fault.KindOf(err), fault.Forbidden)
}

func TestStatementsCannotGetAroundAnEntitysRules(t *testing.T) {
	s := yard(t)
	s.commit(`permit:1 a yard:Permit ; yard:number 1 ; yard:state "asked" . memo:1 a yard:Memo ; yard:id 1 ; yard:author worker:ida .`, "")
	s.commit(`permit:1 yard:note "urgent" . place:c rdfs:comment "Windy." .`, "")
	granted := s.apply("{op: transition, entity: Permit, filters: {number: 1}, transition: Grant}")
	for _, c := range [][4]string{
		{`permit:1 yard:state "asked" .`, `permit:1 yard:state "granted" .`, "forbidden", "only by a transition"},
		{`permit:2 a yard:Permit ; yard:number 2 ; yard:state "granted" .`, "", "forbidden", "starts as asked"},
		{`permit:1 yard:stamp "x" .`, "", "forbidden", "read-only"},
		{`permit:1 yard:number 5 .`, "permit:1 yard:number 1 .", "forbidden", "never changes"},
		{`place:c yard:area 1.0 .`, "", "forbidden", "has checks"},
		{"", "memo:1 a yard:Memo ; yard:id 1 ; yard:author worker:ida .", "forbidden", "approval rule"},
		{"", `place:b a geo:Site ; yard:code "b" .`, "shape_violation", "geo:within"},
		{"", `place:c a geo:Site ; yard:code "c" . place:b geo:within place:c .`, "forbidden", "outside the memory"},
		{`gauge:g a yard:Gauge ; yard:name "g" ; yard:feet 1 ; yard:inches 99 .`, "", "forbidden", "computed"},
		{`permit:7 yard:stamp "ahead of its class" .`, "", "shape_violation", "only a row of Permit"},
		{`<urn:x> a geo:Site ; yard:code "b" .`, "", "shape_violation", "the same code"},
		{`place:e a geo:Site ; yard:code "e" ; yard:title "North" .`, "", "shape_violation", "the same title"},
		{`place:e a geo:Site ; yard:code "f" .`, "", "shape_violation", "Place/f"},
		{`place:e a geo:Site ; yard:code "e" ; yard:title "lower" .`, "", "shape_violation", "required form"},
		{`place:e a geo:Site ; yard:code "e" ; yard:area 1.234 .`, "", "shape_violation", "decimal places"},
		{`place:e a geo:Site ; yard:code "e" ; rdfs:comment "x" ; yard:readers worker:ida .`, "", "shape_violation shape_violation", "must not have"},
		{`<urn:x> a yard:Permit ; yard:number 01 ; yard:state "asked" .`, "", "shape_violation", "one spelling"},
		{`memo:2 a yard:Memo ; yard:id 2 ; yard:author <urn:ida> .`, "", "shape_violation", "no row of Worker"},
	} {
		r := s.propose(sif.Facts{TTL: c[0], Retract: c[1]})
		equal(t, c[0]+c[1], codes(r.Errors), c[2])
		contains(t, sif.Findings(r.Errors).Error(), c[3])
	}
	r, err := s.Revert(t.Context(), s.person, granted, "")
	testspace.Must(t, err)
	contains(t, sif.Findings(r.Errors).Error(), "Use an intent")
}

func TestABatchForTheMemoryIsCheckedAgainAndAppliedOnce(t *testing.T) {
	s := yard(t)
	const batch = "{idempotencyKey: k, operations: [{op: create, entity: Place, data: {code: e}}]}"
	first := testspace.Run(s.d, s.agent, batch).Proposal
	second := s.intents("{op: create, entity: Dock, data: {code: e}}", "pending").Proposal
	equal(t, "a repeat", testspace.Run(s.d, s.agent, batch).Proposal, first)
	s.another().approve(first)
	for id, want := range map[string]string{first: "conflict approved", second: "stale stale"} {
		_, err := s.d.Inbox.Approve(t.Context(), s.person, id, sif.Decision{})
		equal(t, "an approval", fmt.Sprint(fault.KindOf(err), " ", s.show(id).State), want)
	}
	_, err := s.d.VerifyAudit(t.Context(), "")
	testspace.Must(t, err)
}

func TestAReplayHasTheMemoryToo(t *testing.T) {
	s := yard(t)
	into := t.TempDir()
	s.commit(`place:c rdfs:comment "Windy." .`, "place:b geo:within place:c .")
	_, err := s.d.Replay(t.Context(), into)
	testspace.Must(t, err)
	const all = "SELECT * { { ?s ?p ?o } UNION { GRAPH <ontogate://provenance> { ?s ?p ?o } } }"
	copied := open(t, into, "yard", app.Options{})
	copied.expect(all, s.rows(s.agent, all))
	copied.intents("{op: find, entity: Worker, filters: {post.code: b}, fields: [name]}", `[{"name":"ida"}]`)
}

func TestAnApprovedOwnershipBarsAnEngagement(t *testing.T) {
	t.Parallel()
	s := open(t, testspace.Dir(t, "legal"), "legal", app.Options{})
	engage := func() sif.Response {
		return testspace.Run(s.d, s.agent, "{dryRun: true, operations: [{op: transition, entity: Matter, filters: {matterNumber: MTR-2024-005}, transition: Engage}]}")
	}
	for _, owned := range []string{"party:polar", "party:frostway"} { // which owns the first
		id := s.stage("party:coldline l:owns "+owned+" .", "")
		equal(t, "while the fact waits", engage().Status, sif.OK)
		s.another().approve(id)
		r := engage()
		equal(t, "once it is approved", trial.Gist(t, r), "refused guard_failed")
		contains(t, r.Errors.Error(), "adverse")
		s.commit("", "party:coldline l:owns "+owned+" .")
	}
	equal(t, "once it is retracted", engage().Status, sif.OK)
}

func TestTheExamplesOfTeamRun(t *testing.T) {
	t.Parallel()
	s := open(t, testspace.Dir(t, "team"), "team", app.Options{})
	stats, err := s.another().Stats(t.Context(), s.agent)
	testspace.Must(t, err)
	equal(t, "changes after a second seed", stats.Changes, 2)
	var statuses []sif.Status
	for _, e := range s.d.Examples {
		statuses = append(statuses, testspace.Run(s.d, s.agent, testspace.JSON(t, e.Operations)).Status)
	}
	equal(t, "statuses", fmt.Sprint(statuses), "[ok ok pending ok ok]")
}
