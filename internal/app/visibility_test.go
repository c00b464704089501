package app_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const staffOntology = `entities:
  Team: {key: name, properties: {name: string}}
  Person:
    label: name
    properties:
      name: string
      login: string
      salary: {type: integer, min: 0}
      nick: {type: string, unique: true}
    relations:
      team: {to: Team, inverse: people, onDelete: cascade}
      projects: {to: Team, many: true, inverse: helpers}
    lifecycle:
      property: status
      initial: hired
      transitions:
        Confirm: {from: [hired], to: confirmed, then: [announce]}
        Retire: {from: [confirmed], to: retired}
  Executive: {extends: Person, properties: {bonus: integer}}
  Note: {properties: {text: string}, relations: {author: {to: Person, inverse: notes}}}
actions:
  announce: {email: {to: all@example.org, subject: Welcome, body: "Earns ${row.salary}"}}`

const staffSeed = `
- {op: create, entity: Team, data: {name: core}}
- {op: create, entity: Person, data: {name: Ann, login: sam, salary: 41000, team: core}}
- {op: create, entity: Person, data: {name: Bo, login: sam, salary: 52000}}
- {op: create, entity: Person, data: {name: Cy, login: cy, salary: 63000}}
- {op: create, entity: Executive, data: {name: Eve, login: eve, salary: 74000, bonus: 990000, team: core}}
- {op: create, entity: Note, data: {text: Memo, author: 4}}
- {op: link, relation: projects, from: {entity: Person, filters: {name: Eve}}, to: {entity: Team, filters: {name: core}}}`

const staffRoles = `defaultRole: boss
roles:
  boss: {allow: {"*": {verbs: ["*"]}}}
  agent: {allow: {"*": {verbs: ["*"]}}}
  payroll: {allow: {Person: {verbs: [create, update, delete, transition]}}}
  mixed: {allow: {Person: {verbs: [find, update]}, Executive: {verbs: [update]}}}
  self:
    identity: {entity: Person, by: login}
    allow: {Person: {verbs: [find, update], scope: self}, Team: {verbs: [find], scope: all}}
approvals: [{entity: Person, verbs: [update], when: "row.nick == 'review'"}]`

// openStaff returns a domain in which the authorizer denies the role agent the uses that denied selects.
func openStaff(t *testing.T, denied func(sif.Use) bool) *app.Domain {
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/staff/domain.yaml", "name: Staff\nontology: o.yaml\nseed: [seed.yaml]\n"+staffRoles)
	testspace.Write(t, dir, "domains/staff/o.yaml", staffOntology)
	testspace.Write(t, dir, "domains/staff/seed.yaml", staffSeed)
	return testspace.Domain(t, testspace.Open(t, dir, app.Options{Authorizers: denying("agent", denied)}), "staff")
}

func denying(role string, denied func(sif.Use) bool) []access.Authorizer {
	if denied == nil {
		return nil
	}
	return []access.Authorizer{func(_ context.Context, plan sif.Plan) (sif.Ruling, error) {
		return sif.Ruling{Allow: plan.Caller.Role != role || !slices.ContainsFunc(plan.Uses, denied)}, nil
	}}
}

// wantText checks that a value's JSON has each part, or lacks it if the part starts with "!".
func wantText(t *testing.T, what string, v any, parts ...string) {
	t.Helper()
	text := testspace.JSON(t, v)
	for _, part := range parts {
		part, absent := strings.CutPrefix(part, "!")
		if strings.Contains(text, part) == absent {
			t.Errorf("%s: %q is present: %t\n%s", what, part, absent, text)
		}
	}
}

func wantAnswers(t *testing.T, d *app.Domain, who access.Principal, cases [][]string) {
	t.Helper()
	for _, c := range cases {
		wantText(t, c[0], testspace.Run(d, who, c[0]), c[1:]...)
	}
}

func TestASubtypeThatTheAuthorizerDeniesIsLeftOut(t *testing.T) {
	t.Parallel()
	d := openStaff(t, func(u sif.Use) bool { return u.Entity == "Executive" })
	agent := testspace.As(d, "agent", "")
	wantAnswers(t, d, agent, [][]string{
		{"[{op: find, entity: Person}]", "Ann", "Cy", "!Eve", "!990000"},
		{"[{op: find, entity: Executive}]", "forbidden"},
		{"[{op: find, entity: Person, aggregate: {fn: max, field: salary}}]", "63000"},
		{"[{op: find, entity: Team, relations: [{rel: people}, {rel: helpers}]}]", "Ann", "!Eve"},
		{"[{op: find, entity: Note, relations: [{rel: author}]}]", `"author":null`},
		{"[{op: find, entity: Note, filters: {author.name: Eve}}]", `"rows":[]`},
		{"[{op: update, entity: Person, filters: {name: Eve}, data: {salary: 1}}]", "not_found"},
		{"[{op: transition, entity: Person, filters: {name: Eve}, transition: Confirm}]", "not_found"},
		{"[{op: delete, entity: Person, filters: {name: Eve}}]", "not_found"},
		{"[{op: create, entity: Note, data: {author: 4}}]", "not_found"},
		{"[{op: unlink, relation: projects, from: {entity: Person, filters: {name: Eve}}, to: {entity: Team, filters: {name: core}}}]", "not_found"},
		{"[{op: delete, entity: Team, filters: {name: core}}]", "conflict"},
		{"[{op: update, entity: Person, filters: {salary: {gt: 0}}, expect: 3, data: {salary: {add: 1}}}]", `"count":3`},
	})
	wantText(t, "the executive", testspace.Want(t, d, sif.OK, "[{op: find, entity: Executive}]"), `"salary":74000`)

	id := testspace.Want(t, d, sif.Pending, "[{op: update, entity: Person, filters: {name: Eve}, data: {nick: review}}]").Proposal
	if _, err := d.Inbox.Get(t.Context(), agent, id); !errors.Is(err, fault.NotFound) {
		t.Errorf("a proposal about the executive: %v", err)
	}
	log, err := d.Audit(t.Context(), agent, audit.Filter{Limit: 100})
	testspace.Must(t, err)
	wantText(t, "the audit log", log, "41001", "!990000")
}

func TestAVerbThatIsDeniedOnASubtypeLeavesItsRowsReadable(t *testing.T) {
	t.Parallel()
	d := openStaff(t, func(u sif.Use) bool { return u.Entity == "Executive" && u.Op != sif.Find })
	wantAnswers(t, d, testspace.As(d, "agent", ""), [][]string{
		{"[{op: update, entity: Person, filters: {salary: {gt: 60000}}, data: {nick: x}}, {op: find, entity: Person}]", `"count":1`, "Eve"},
		{"[{op: unlink, relation: projects, from: {entity: Person, filters: {name: Eve}}, to: {entity: Team, filters: {name: core}}}]", "forbidden"},
	})
}

func TestAFieldThatTheAuthorizerDeniesIsNotInTheAuditLog(t *testing.T) {
	t.Parallel()
	d := openStaff(t, func(u sif.Use) bool { return slices.Contains(u.Fields, "salary") })
	log, err := d.Audit(t.Context(), testspace.As(d, "agent", ""), audit.Filter{Limit: 100})
	testspace.Must(t, err)
	wantText(t, "the audit log", log, "!41000")
}

func TestARoleWithoutFindLearnsNoStoredValue(t *testing.T) {
	t.Parallel()
	d := openStaff(t, nil)
	wantAnswers(t, d, testspace.As(d, "payroll", ""), [][]string{
		{"{dryRun: true, operations: [{op: update, entity: Person, filters: {id: {gt: 0}}, expect: 4, data: {login: x}}]}", `"count":4,"rows":[]`},
		{"[{op: update, entity: Person, filters: {name: Ann}, data: {salary: {add: 1}}}]", `"count":1,"rows":[]`},
		{"[{op: update, entity: Person, filters: {name: Ann}, data: {nick: review}}]", `"pending"`, `"rows":[]`},
		{"{dryRun: true, operations: [{op: delete, entity: Person, filters: {id: 3}}]}", `"count":1,"rows":[]`},
		{"{dryRun: true, operations: [{op: transition, entity: Person, filters: {id: 3}, transition: Confirm}]}", `"count":1,"rows":[]`},
		{"[{op: create, entity: Person, data: {name: Di}}]", `"rows":[{"id":5,"name":"Di"}]`},
		// Neither do its refusals tell one.
		{"[{op: update, entity: Person, filters: {id: 2}, data: {salary: {add: -100000}}}]", "invalid_value", "!48000"},
		{"[{op: transition, entity: Person, filters: {id: 2}, transition: Retire}]", "illegal_transition", "!hired", "!Bo"},
		{"[{op: delete, entity: Person, filters: {id: 4}}]", "conflict", "!Eve"},
		{"[{op: update, entity: Person, filters: {id: {in: [1, 2]}}, data: {login: x}}]", "ambiguous", "!Ann"},
		// Nor whether a filter matches.
		{"[{op: update, entity: Person, filters: {salary: {gt: 60000}}, data: {login: x}}]", "forbidden", "exact value of: id, name, nick"},
		{"[{op: update, entity: Person, filters: {id: 3, salary: 63000}, data: {login: x}}]", "forbidden"},
		{"[{op: update, entity: Person, filters: {name: {startsWith: A}}, data: {login: x}}]", "forbidden"},
	})
	payroll := testspace.As(d, "payroll", "")
	inbox, err := d.Inbox.List(t.Context(), payroll, review.Filter{Limit: 10})
	testspace.Must(t, err)
	approved, err := d.Inbox.Approve(t.Context(), testspace.As(d, "", ""), inbox.Proposals[0].ID, sif.Decision{})
	testspace.Must(t, err)
	own, err := d.Inbox.Get(t.Context(), payroll, approved.ID)
	testspace.Must(t, err)
	wantText(t, "its approved proposal", own, "approved", "!41001")

	wantAnswers(t, d, testspace.As(d, "mixed", ""), [][]string{
		{"[{op: update, entity: Person, filters: {id: {in: [3, 4]}}, expect: 2, data: {login: x}}]", `"count":2`, "Cy", "!Eve"},
		{"[{op: update, entity: Person, filters: {salary: {gt: 70000}}, data: {login: x}}]", "not_found"},
	})
}

func TestTheOutboxIsForThoseWhoSeeEveryRow(t *testing.T) {
	t.Parallel()
	for name, denied := range map[string]func(sif.Use) bool{
		"everything": func(sif.Use) bool { return true },
		"a subtype":  func(u sif.Use) bool { return u.Entity == "Executive" },
		"a field":    func(u sif.Use) bool { return slices.Contains(u.Fields, "salary") },
	} {
		d := openStaff(t, denied)
		testspace.Want(t, d, sif.OK, "[{op: transition, entity: Person, filters: {name: Eve}, transition: Confirm}]")
		admin := access.Principal{Caller: sif.Caller{Role: "agent"}, Admin: true, Surface: "http"}
		if list, err := d.Outbox(t.Context(), admin, "", 10); !errors.Is(err, fault.Forbidden) {
			t.Errorf("denied %s: got %s, %v", name, testspace.JSON(t, list), err)
		}
		if _, err := d.Retry(t.Context(), admin); !errors.Is(err, fault.Forbidden) {
			t.Errorf("denied %s: a retry gives %v", name, err)
		}
		admin.Role = "boss"
		list, err := d.Outbox(t.Context(), admin, "", 10)
		testspace.Must(t, err)
		wantText(t, "the outbox of one who is allowed everything", list, "Earns 74000")
	}
}

func TestAUserIDThatNamesSeveralRowsIsRefused(t *testing.T) {
	t.Parallel()
	d := openStaff(t, nil)
	sam := testspace.As(d, "self", "sam")
	wantAnswers(t, d, sam, [][]string{
		{"[{op: find, entity: Person}]", "forbidden", "several rows of Person have the caller's login", "!Ann"},
		{"[{op: find, entity: Team}]", "forbidden"},
		{"[{op: update, entity: Person, filters: {name: Bo}, data: {salary: 1}}]", "forbidden"},
	})
	if log, err := d.Audit(t.Context(), sam, audit.Filter{Limit: 100}); !errors.Is(err, fault.Forbidden) {
		t.Errorf("the audit log gives %s, %v", testspace.JSON(t, log), err)
	}
	wantAnswers(t, d, testspace.As(d, "self", "cy"), [][]string{{"[{op: find, entity: Person}]", "Cy", "!Ann"}})
	testspace.Want(t, d, sif.OK, "[{op: update, entity: Person, filters: {name: Bo}, data: {login: bo}}]")
	wantAnswers(t, d, sam, [][]string{{"[{op: find, entity: Person}]", "Ann", "!Bo"}})
}

func TestARoleThatReadsTheMemoryMustFindItsEntities(t *testing.T) {
	t.Parallel()
	for _, allow := range []string{`{Service: {verbs: [find]}}`, `{"*": {verbs: [find]}, Incident: {verbs: [create]}}`} {
		dir := testspace.Dir(t, "team")
		testspace.Edit(t, dir, "domains/team/domain.yaml", `{"*": {verbs: [find]}}`, allow)
		f, err := app.Read(dir, app.Options{})
		testspace.Must(t, err)
		if _, err := f.Load("team"); err == nil || !strings.Contains(err.Error(), "the role reader reads the whole memory, which holds the rows of Incident") {
			t.Errorf("%s: got %v", allow, err)
		}
	}
}

func TestTheMemoryIsWithheldWhereTheAuthorizerDeniesItsRows(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	incidents := denying("reader", func(u sif.Use) bool { return u.Entity == "Incident" })
	services := denying("agent", func(u sif.Use) bool { return u.Entity == "Service" && u.Op != sif.Find })
	d := testspace.Domain(t, testspace.Open(t, testspace.Dir(t, "team"), app.Options{Authorizers: slices.Concat(incidents, services)}), "team")
	m, err := d.Graph()
	testspace.Must(t, err)
	for role, want := range map[string]error{"reader": fault.Forbidden, "agent": nil} {
		who := testspace.As(d, role, "")
		_, searched := m.Search(ctx, who, "checkout", memory.SearchOptions{})
		_, queried := m.Query(ctx, who, "SELECT * { GRAPH <ontogate://provenance> { ?s ?p ?o } }")
		_, described := m.Describe(ctx, who, "team:money", memory.DescribeOptions{})
		for i, err := range []error{m.Export(ctx, who, io.Discard, syntax.Turtle), searched, queried, described} {
			if !errors.Is(err, want) {
				t.Errorf("%s, read %d: got %v", role, i, err)
			}
		}
	}
	wantAnswers(t, d, testspace.As(d, "reader", ""), [][]string{{"[{op: find, entity: Service}]", `"ok"`}})

	facts := memory.Turtle(sif.Facts{TTL: `service:fraud a t:Service ; t:name "fraud" ; t:owner team:money .`})
	if r, err := m.Propose(ctx, testspace.As(d, "agent", ""), facts); !errors.Is(err, fault.Forbidden) {
		t.Errorf("statements that create a denied row: %v, %v", r, err)
	}
}
