package app_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// openDesk opens a database of tickets whose own equality ignores letter case.
func openDesk(t *testing.T) *site.Site {
	url := testserver.SQLite(t)
	testserver.Exec(t, url, `CREATE TABLE org (name TEXT COLLATE NOCASE PRIMARY KEY);
		CREATE TABLE ticket (id INTEGER PRIMARY KEY, org TEXT COLLATE NOCASE REFERENCES org, title TEXT);
		INSERT INTO org VALUES ('acme'), ('bolt'); INSERT INTO ticket VALUES (1, 'acme', 'Door'), (2, 'bolt', 'Roof')`)
	return site.Open(t, "desk", map[string]string{
		"domain.yaml": `
name: Desk
ontology: desk.yaml
mapping: mapping.yaml
sources: {primary: {url: "${env.DESK}", managed: false}}
defaultRole: staff
roles:
  staff: {allow: {"*": {verbs: ["*"]}}, commands: ["*"]}
  tenant:
    allow:
      Ticket: {verbs: ["*"], where: {org: "${caller.claims.org}"}}
      Org: {verbs: [find], where: {name: "${caller.claims.org}"}}
approvals: [{entity: Ticket, verbs: [create], when: "row.title == 'Big'"}]
`,
		"mapping.yaml": "Ticket: {columns: {org: org}}",
		"desk.yaml": `
entities:
  Org: {key: name, properties: {name: string}}
  Ticket:
    properties: {title: string}
    relations: {org: {to: Org, inverse: tickets, default: "${caller.claims.org}"}}
    checks: [{check: "caller.claims['https://desk.example/plan'] != 'free'", on: [delete], message: Not on this plan.}]
commands:
  count:
    steps:
      - let: {mine: caller.claims.org}
      - {op: find, entity: Ticket, filters: {org: "${mine}"}, aggregate: {fn: count}, as: n}
    returns: {values: {n: n, trial: has(caller.claims.trial)}}
`,
	}, map[string]string{"DESK": url})
}

func withClaims(t *testing.T, d *app.Domain, role string, pairs ...string) access.Principal {
	claims, err := access.ParseClaims(pairs)
	testspace.Must(t, err)
	return d.Local(sif.Caller{User: "bot", Role: role, Claims: claims}, app.CLI)
}

func TestClaimsAreMatchedExactlyAndAMissingOneDenies(t *testing.T) {
	t.Parallel()
	s := openDesk(t)
	const titles = `{"op": "find", "entity": "Ticket", "fields": ["title"]}`
	const create = `{"op": "create", "entity": "Ticket", "data": {"title": "Lamp"}}`
	const remove = `{"op": "delete", "entity": "Ticket", "filters": {"id": 3}}`
	count := func() string { return testspace.JSON(t, s.Send(`[{"op": "call", "command": "count"}]`)) }

	s.Expect(`{"op": "find", "entity": "Ticket", "filters": {"org": "ACME"}, "fields": ["title"]}`, `[{"title":"Door"}]`)
	s.Expect(create, "refused required")
	if got := count(); !strings.Contains(got, "refused") {
		t.Errorf("a command without its claim: %s", got)
	}
	s.Who = withClaims(t, s.Domain, "tenant", "other=acme")
	s.Expect(titles, "refused forbidden")

	s.Who = withClaims(t, s.Domain, "tenant", "org=ACME")
	s.Expect(titles, "[]")
	s.Who = withClaims(t, s.Domain, "staff", "org=ACME")
	s.Expect(create, "refused not_found")
	if got := count(); !strings.Contains(got, `{"n":0,"trial":false}`) {
		t.Errorf("a step with a claim in another case: %s", got)
	}

	s.Who = withClaims(t, s.Domain, "tenant", "org=acme")
	s.Expect(create, `[{"id":3,"title":"Lamp","org":"acme"}]`)
	s.Expect(titles, `[{"title":"Door"},{"title":"Lamp"}]`)
	s.Expect(`{"op": "update", "entity": "Ticket", "filters": {"id": 3}, "data": {"org": "bolt"}}`, "refused not_found")
	s.Expect(remove, "refused check_failed")
	s.Who = withClaims(t, s.Domain, "tenant", "org=acme", "https://desk.example/plan=paid")
	s.Expect(remove, `[{"id":3,"title":"Lamp","org":"acme"}]`)
}

func TestCallersWhoDifferOnlyInAClaimShareNothing(t *testing.T) {
	t.Parallel()
	s := openDesk(t)
	ctx := t.Context()
	acme := withClaims(t, s.Domain, "tenant", "org=acme")
	bolt := withClaims(t, s.Domain, "tenant", "org=bolt")
	const batch = "{idempotencyKey: k, reason: %s, operations: [{op: create, entity: Ticket, data: {title: Big}}]}"
	first := testspace.Run(s.Domain, acme, strings.Replace(batch, "%s", "secret", 1)).Proposal
	second := testspace.Run(s.Domain, bolt, strings.Replace(batch, "%s", "other", 1)).Proposal
	if first == second {
		t.Fatal("they share an idempotency key")
	}
	for _, reviewer := range []bool{true, false} {
		bolt.Reviewer = reviewer
		page, err := s.Inbox.List(ctx, bolt, review.Filter{Limit: 9})
		if err != nil || len(page.Proposals) != 1 || page.Proposals[0].ID != second {
			t.Errorf("it lists %v, %v", page, err)
		}
		if _, err := s.Inbox.Withdraw(ctx, bolt, first, sif.Decision{}); !errors.Is(err, fault.NotFound) {
			t.Errorf("it withdrew another tenant's proposal: %v", err)
		}
	}
	log, err := s.Audit(ctx, bolt, audit.Filter{Limit: 99})
	if text := testspace.JSON(t, log); err != nil || strings.Contains(text, "secret") || !strings.Contains(text, "other") {
		t.Errorf("its audit log is %s, %v", text, err)
	}
	chat, err := s.Conversations(acme).Create(ctx, "Doors")
	testspace.Must(t, err)
	defer chat.Close()
	if list, err := s.Conversations(bolt).List(ctx); len(list) > 0 || err != nil {
		t.Errorf("it has the conversations %v, %v", list, err)
	}

	// The reviewer's own claim plays no part.
	_, err = s.Inbox.Approve(ctx, withClaims(t, s.Domain, "staff", "org=bolt"), first, sif.Decision{})
	testspace.Must(t, err)
	s.Expect(`{"op": "find", "entity": "Ticket", "filters": {"title": "Big"}, "fields": ["org"]}`, `[{"org":"acme"}]`)
}

func TestACredentialGivesItsClaims(t *testing.T) {
	t.Parallel()
	s := openDesk(t)
	w := s.Workspace
	want := withClaims(t, s.Domain, "tenant", "org=acme").Caller
	enter := func(c auth.Credential, err error) {
		t.Helper()
		testspace.Must(t, err)
		d, who, err := w.Enter(c, "desk", "http")
		testspace.Must(t, err)
		d.Release()
		if who.Caller != want {
			t.Errorf("the caller is %v", who.Caller)
		}
	}
	if _, err := s.CreateToken(t.Context(), s.Who, &auth.Token{Caller: sif.Caller{Role: "tenant"}}, 0); !errors.Is(err, fault.Forbidden) {
		t.Errorf("a token without the claim that its role needs: %v", err)
	}
	secret, err := s.CreateToken(t.Context(), s.Who, &auth.Token{Caller: want}, 0)
	testspace.Must(t, err)
	enter(w.Auth.Authenticate(t.Context(), secret))
	session, err := w.SignIn(t.Context(), secret)
	testspace.Must(t, err)
	enter(w.Auth.Resume(t.Context(), session.Secret))

	// Of a JWT, only those that the domain reads.
	jwt := auth.Credential{Domain: auth.AnyDomain, Roles: []string{"tenant"}, Stated: sif.NewClaims(map[string]string{"org": "acme", "jti": "1"})}
	jwt.User = "bot"
	enter(jwt, nil)
}
