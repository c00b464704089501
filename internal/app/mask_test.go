package app_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

// secretMark is in each part of a club's values that the role support has masked.
const secretMark = "qz"

func (d dice) secret() string { return fmt.Sprint(secretMark, d.IntN(1<<(1+d.IntN(9)))) }

// openClub opens a club in which only the masked parts of values are left to chance. It has proposals, of which one is stale.
func openClub(t *testing.T, d dice, url string) *app.Domain {
	club := testspace.Domain(t, testspace.Open(t, testspace.Dir(t, "testdata/club"), app.Options{
		Env: testspace.Env(map[string]string{"CLUB": url, "ONTOGATE_SMTP_HOST": "127.0.0.1", "ONTOGATE_SMTP_FROM": "club@x.example"}),
		Now: func() time.Time { return time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC) },
	}), "club")
	run := func(status sif.Status, operations string) sif.Response {
		for strings.Contains(operations, "#") {
			operations = strings.Replace(operations, "#", d.secret(), 1)
		}
		return testspace.Want(t, club, status, "["+operations+"]")
	}
	run(sif.OK, `{op: create, entity: Member, data: {name: Ann, email: a#@x.example, card: c#4242}, as: ann},
		{op: create, entity: Member, data: {name: Bo, email: a#@x.example, card: c#4242}, resolve: {sponsor: {ref: ann}}},
		{op: create, entity: Child, data: {name: Cy, email: c#@y.example, guardian: g#@y.example, sponsor: 2}, as: cy},
		{op: create, entity: Member, data: {name: Di, email: d#@x.example, card: c#0005}},
		{op: create, entity: Team, data: {name: red}, as: red},
		{op: link, relation: teams, from: {ref: ann}, to: {ref: red}}, {op: link, relation: teams, from: {ref: cy}, to: {ref: red}}`)
	contact := run(sif.Pending, "{op: create, entity: Contact, data: {name: Ed, city: Oslo, phone: p#7788}}")
	staff := testspace.As(club, "", "rita")
	_, err := club.Inbox.Approve(t.Context(), staff, contact.Proposal, sif.Decision{})
	testspace.Must(t, err)
	run(sif.Pending, "{op: update, entity: Member, filters: {id: 1}, data: {card: new#4242}}, {op: transition, entity: Member, filters: {id: 1}, transition: Suspend}")
	stale := run(sif.Pending, "{op: transition, entity: Member, filters: {id: 4}, transition: Suspend}")
	run(sif.OK, "{op: update, entity: Member, filters: {id: 4}, data: {email: dnew#@x.example}}")
	if p, _ := club.Inbox.Approve(t.Context(), staff, stale.Proposal, sif.Decision{}); p.State != sif.StateStale {
		t.Fatalf("the proposal is %s", p.State)
	}
	return club
}

func TestAMaskedValueIsOnlyReturned(t *testing.T) {
	t.Parallel()
	club := openClub(t, newDice(1), "embedded")
	support := testspace.As(club, "support", "bot")
	const refused = "refused forbidden"
	for _, c := range [][2]string{
		{"{op: find, entity: Member, limit: 1}", `[{"id":1,"_type":"Member","name":"Ann","email":"a•••@x.example","card":"••••4242","sponsor":null,"status":"active"}]`},
		{"{op: find, entity: Child, fields: [GUARDIAN, card, sponsor.sponsor.email]}", `[{"guardian":"g•••@y.example","card":null,"sponsor.sponsor.email":"a•••@x.example"}]`},
		{"{op: find, entity: Team, relations: [{rel: members, fields: [card]}]}", `[{"name":"red","members":[{"card":"••••4242"},{"card":null}]}]`},
		{"{op: find, entity: Contact}", `[{"name":"Ed","city":"Oslo","phone":"••••7788"}]`},
		{"{op: find, entity: Member, fields: [email], compute: [{as: n, fn: rowNumber, sort: [{field: id}]}], limit: 1}", `[{"email":"a•••@x.example"}]`},
		{"{op: find, entity: Member, filters: {email: null}}", refused},
		{"{op: find, entity: Member, sort: [{field: sponsor.card}]}", refused},
		{"{op: find, entity: Member, aggregate: {fn: count, by: [email]}}", refused},
		{"{op: find, entity: Team, aggregate: {fn: max, field: members.card}}", refused},
		{"{op: find, entity: Member, compute: [{as: c, fn: coalesce, of: [card, name]}]}", refused},
		{"{op: find, entity: Member, fields: [name, email], as: m}, {op: find, from: m, fields: [email]}", refused},
		{"{op: find, entity: Member, fields: [name, email], as: m}, {op: find, from: m}", refused},
		{"{op: find, entity: Member, fields: [name, email], as: m}, {op: find, from: m, fields: [name], limit: 1}", `[{"name":"Ann"}]`},
		{"{op: find, entity: Member, fields: [login]}", "refused unknown_field"},
		{"{op: find, entity: Member, fields: [reach]}", "refused unknown_field"},
		{"{op: find, entity: Team, fields: [firstCard]}", "refused unknown_field"},
		{"{op: update, entity: Member, filters: {id: 1}, data: {email: new@x.example}}", refused},
		{"{op: create, entity: Member, data: {name: Flo, email: flo@x.example}, onExisting: skip, on: [email]}", refused},
		{"{op: create, entity: Member, rows: [{id: 1, email: new@x.example}], onExisting: update}", refused},
		{"{op: create, entity: Member, rows: [{name: Flo, sponsor.email: flo@x.example}]}", refused},
		{"{op: create, entity: Member, data: {name: Flo, email: a•••@x.example}}", "refused invalid_value"},
		{"{op: create, entity: Member, data: {name: Flo, email: flo@x.example}}", `[{"id":5,"_type":"Member","name":"Flo","email":"f•••@x.example","card":null,"sponsor":null,"status":"active"}]`},
	} {
		r := testspace.Run(club, support, "["+c[0]+"]")
		if got := trial.Gist(t, r); got != c[1] {
			t.Errorf("%s\n got %s %v\nwant %s", c[0], got, r.Errors, c[1])
		}
	}
	for batch, want := range map[string]string{
		"{op: update, entity: Member, filters: {id: 1}, data: {name: Nobody}}":         "a•••@x.example needs a name.",
		"{op: update, entity: Member, filters: {name: {ne: Flo}}, data: {name: Twin}}": "Member 1 (Ann a•••@x.example); Member 2 (Bo a•••@x.example); Child 3 (g•••@y.example)",
		"{op: create, entity: Member, rows: [{id: 1, card: '7'}], onExisting: update}": "exists, and its card is masked",
		"{op: call, command: change_card, args: {member: 1, card: ••••4242}}":          "would store a masked value of card",
		"{op: call, command: change_card, args: {member: 3, card: '123456'}}":          `"status":"ok"`,
		"{op: call, command: look_up, args: {member: 2}}":                              "Call a•••@x.example instead.",
	} {
		if got := testspace.JSON(t, testspace.Run(club, support, "["+batch+"]")); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", batch, got, want)
		}
	}
	if seen := oversight(t, club, support); !strings.Contains(seen, `"masked":["email","card"]`) || !strings.Contains(seen, `"label":"Di d•••@x.example"`) {
		t.Errorf("as a reviewer it is shown no masked change:\n%s", seen)
	}
}

func TestAnExportIsMaskedAndCannotOverwriteTheValues(t *testing.T) {
	t.Parallel()
	club := openClub(t, newDice(1), "embedded")
	support := testspace.As(club, "support", "bot")
	var file strings.Builder
	_, err := club.Export(t.Context(), support, app.ExportRequest{Text: []byte("[{op: find, entity: Member, fields: [id, email], limit: 1}]"), YAML: true}, &file)
	if err != nil || !strings.Contains(file.String(), "1,a•••@x.example") {
		t.Fatalf("exported %q, %v", &file, err)
	}
	back := club.Import(t.Context(), support, app.ImportRequest{Entity: "Member", Name: "members.csv", File: strings.NewReader(file.String()), OnExisting: sif.UpdateExisting})
	if got := testspace.JSON(t, back.Response); back.Response.Status != sif.Refused || !strings.Contains(got, "this is a masked value of email") {
		t.Errorf("imported again: %s", got)
	}
}

// A store without transactions tells what it has filled in only once the result has been made.
func TestWhatAServiceFillsInIsMaskedToo(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id": "a", "holder": "Ann", "number": "4000056655665556"}`)
	}))
	defer service.Close()
	s := site.Open(t, "cards", map[string]string{
		"domain.yaml": `
name: Cards
ontology: cards.yaml
mapping: mapping.yaml
sources: {primary: {url: "${env.CARDS}"}}
roles: {support: {allow: {Card: {verbs: [find, create], mask: {number: last4}}}}}`,
		"cards.yaml":   "entities: {Card: {key: id, properties: {id: {type: string, generate: database}, holder: string, number: string}}}",
		"mapping.yaml": "Card: {http: {get: {path: '/cards/{id}'}, create: {path: /cards}}}",
	}, map[string]string{"CARDS": service.URL})
	s.Expect(`{"op": "create", "entity": "Card", "data": {"holder": "Ann"}}`, `[{"id":"a","holder":"Ann","number":"••••5556"}]`)
}

// clubOperation returns an operation that puts some name to some use, often with a guess at a masked value.
func (d dice) clubOperation() string {
	return strings.NewReplacer(
		"NAME", d.one("name", "id", "email", "card", "guardian", "login", "reach", "sponsor.email", "sponsor.name", "teams.firstCard", "sponsored.card", "email:year", "card.x"),
		"ENTITY", d.one("Member", "Member", "Child"), "ID", d.one("1", "2", "3", "4"), "OPERATOR", d.one("eq", "ne", "lt", "gte", "contains", "startsWith"),
		"GUESS", d.one("a"+d.secret()+"@x.example", "c"+d.secret()+"4242", d.secret(), "Ann", "Nobody", "a•••@x.example"),
	).Replace(d.one(
		"{op: find, entity: ENTITY, limit: 2}",
		"{op: find, entity: ENTITY, fields: [name, NAME], limit: 1}",
		"{op: find, entity: ENTITY, filters: {NAME: {OPERATOR: GUESS}}}",
		"{op: find, entity: ENTITY, either: [{id: ID}, {name: {OPERATOR: {field: NAME}}}]}",
		"{op: find, entity: ENTITY, fields: [NAME], sort: [{field: NAME}], limit: 1}",
		"{op: find, entity: ENTITY, fields: [NAME], having: {NAME: {OPERATOR: GUESS}}}",
		"{op: find, entity: ENTITY, aggregate: {fn: count, by: [NAME]}}",
		"{op: find, entity: ENTITY, aggregate: {fn: max, field: NAME}}",
		"{op: find, entity: ENTITY, compute: [{as: c, fn: coalesce, of: [NAME, name]}], fields: [NAME, c]}",
		"{op: find, entity: ENTITY, compute: [{as: c, fn: rank, sort: [{field: NAME}]}], fields: [NAME, c]}",
		"{op: find, entity: ENTITY, fields: [NAME], as: m}, {op: find, from: m}",
		"{op: find, entity: ENTITY, as: m}, {op: find, from: m, fields: [NAME], sort: [{field: NAME}]}",
		"{op: find, entity: ENTITY, fields: [NAME], as: m}, {op: find, entity: Member, filters: {name: {in: {from: m}}}}",
		"{op: find, entity: Team, relations: [{rel: members, fields: [NAME], relations: [{rel: sponsor}]}]}",
		"{op: find, entity: Team, relations: [{rel: members, filters: {NAME: GUESS}, sort: [{field: NAME}]}]}",
		"{op: find, entity: Contact}",
		"{op: find, entity: Contact, similar: {field: phone, text: GUESS}}",
		"{op: update, entity: Contact, filters: {name: Ed}, data: {city: Bergen}}",
		"{op: update, entity: ENTITY, filters: {id: ID}, data: {NAME: GUESS}}",
		"{op: update, entity: ENTITY, filters: {NAME: {OPERATOR: GUESS}}, data: {name: Ann}}",
		"{op: update, entity: Member, filters: {id: 4}, resolve: {sponsor: {filters: {NAME: {OPERATOR: GUESS}}}}}",
		"{op: create, entity: ENTITY, data: {NAME: GUESS}}",
		"{op: create, entity: Member, rows: [{id: ID, NAME: GUESS}], onExisting: update}",
		"{op: create, entity: Member, rows: [{NAME: GUESS}], onExisting: skip, on: [NAME]}",
		"{op: transition, entity: ENTITY, filters: {id: ID}, transition: Suspend}",
		"{op: delete, entity: ENTITY, filters: {id: ID}}",
		"{op: unlink, relation: teams, from: {entity: Member, filters: {id: ID}}, to: {entity: Team, filters: {name: red}}}",
		"{op: call, command: look_up, args: {member: ID}}",
	))
}

func TestMaskedPartsChangeNoAnswer(t *testing.T) {
	for name, newURL := range map[string]func(testing.TB) string{"sqlite": testserver.SQLite, "postgres": testserver.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for round := range uint64(testspace.Rounds(1, 1, 20)) {
				compareClubs(t, newDice(100+round), openClub(t, newDice(2*round), newURL(t)), openClub(t, newDice(2*round+1), newURL(t)))
			}
		})
	}
}

func compareClubs(t *testing.T, d dice, first, second *app.Domain) {
	staff := testspace.As(first, "", "")
	if whole := oversight(t, first, staff); !strings.Contains(whole, secretMark) || whole == oversight(t, second, staff) {
		t.Fatal("the two clubs are the same")
	}
	support := testspace.As(first, "support", "bot")
	for _, club := range []*app.Domain{first, second} {
		if seen := oversight(t, club, support); strings.Contains(seen, secretMark) {
			t.Fatalf("as a reviewer it is told\n%s", seen)
		}
	}
	counts := map[sif.Status]int{}
	for range 400 {
		batch := fmt.Sprintf("{dryRun: %t, operations: [%s]}", d.IntN(3) == 0, d.clubOperation())
		answer := func(club *app.Domain) (string, sif.Status) {
			r := testspace.Run(club, support, batch)
			r.Proposal = ""
			return testspace.JSON(t, r), r.Status
		}
		a, status := answer(first)
		if b, _ := answer(second); a != b || status == sif.Failed {
			t.Fatalf("%s\n%s\n%s", batch, a, b)
		}
		counts[status]++
	}
	if counts[sif.OK] < 80 || counts[sif.Pending] < 10 || counts[sif.Refused] < 80 {
		t.Errorf("the batches reach too little: %v", counts)
	}
	if a, b := oversight(t, first, support), oversight(t, second, support); a != b {
		same := 0
		for same < min(len(a), len(b)) && a[same] == b[same] {
			same++
		}
		t.Fatalf("as a reviewer it is told\n%.1000s\n%.1000s", a[max(0, same-500):], b[max(0, same-500):])
	}
}
