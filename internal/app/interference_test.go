package app_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// Each observer is Ann, kept to her own rows in another way. Two worlds differ only in
// what she may not see, so all that she is told must be the same in both.
var observers = []struct {
	role string
	// minWrites is how many of a round's batches must write, for the round to show anything.
	minWrites int
}{
	{"customer", 10}, // by scopes and hidden properties
	{"member", 10},   // by an authorizer
	{"shopper", 10},  // by the entries that find, whatever those that write have
	{"courier", 3},   // by having no find, so that her own rows' flags are secret too
}

const moreRoles = `  member:
    memory: [read]
    allow:
      Person: {verbs: [find], hide: [risk]}
      Product: {verbs: [find], hide: [cost]}
      Order: {verbs: [find, create, update, delete, transition], transitions: [Place], hide: [flag, clerk]}
      Line: {verbs: [find, create, update, delete]}
      Review: {verbs: [find, create, update]}
      Tag: {verbs: [find]}
      Secret: {verbs: [find]}
  shopper:
    identity: Customer
    allow:
      Customer: [{verbs: [find], scope: self, hide: [risk]}, {verbs: [update], scope: all, readOnly: [name]}]
      Product: {verbs: [find], scope: all, hide: [cost], where: {listed: true}}
      Order: [{verbs: [find, create], scope: customer, hide: [flag]}, {verbs: [update, delete, transition], transitions: [Place], scope: all}]
      Line: [{verbs: [find], scope: order.customer}, {verbs: [create, update, delete, call], scope: all}]
      Review: [{verbs: [find, create], scope: author}, {verbs: [update], scope: all, where: {stars: {lt: 4}}}]
      Tag: {verbs: [find], scope: all}
  courier:
    identity: Customer
    allow:
      Customer: {verbs: [update], scope: self}
      Product: {verbs: [create], scope: all, where: {listed: true}}
      Order: {verbs: [create, update, delete, transition], transitions: [Place], scope: customer}
      Line: {verbs: [create, update, delete], scope: order.customer}
      Review: {verbs: [create, update], scope: author}
memory: {namespace: "https://shop.example/terms#", base: "https://shop.example/", entities: [Secret]}
approvals:`

// confineMembers gives the role member the rows that a customer's scopes give.
func confineMembers(_ context.Context, plan sif.Plan) (sif.Ruling, error) {
	if plan.Caller.Role != "member" {
		return sif.Ruling{Allow: true}, nil
	}
	user := sif.Is(plan.Caller.User)
	return sif.Ruling{
		Allow: !slices.ContainsFunc(plan.Uses, func(u sif.Use) bool { return u.Entity == "Clerk" || u.Entity == "Secret" }),
		Where: map[string]sif.Filters{
			"Customer": {"email": user}, "Order": {"customer": user}, "Line": {"order.customer": user},
			"Review": {"author": user}, "Product": {"listed": sif.Is(true)},
		},
	}, nil
}

// notAnns reads every row that is not Ann's, and what she may not write of her own.
const notAnns = `[{op: find, entity: Person, filters: {email: {ne: ann@x}}}, {op: find, entity: Customer, fields: [name, risk]},
	{op: find, entity: Product, fields: [sku, name, price, cost, stock, listed], relations: [{rel: tags}]},
	{op: find, entity: Order, filters: {customer: {ne: ann@x}}}, {op: find, entity: Line, filters: {order.customer: {ne: ann@x}}},
	{op: find, entity: Review, filters: {author: {ne: ann@x}}}]`

func TestHiddenDataChangesNoAnswer(t *testing.T) {
	for _, o := range observers {
		t.Run(o.role+"/sqlite", func(t *testing.T) {
			t.Parallel()
			checkNonInterference(t, o.role, o.minWrites, testspace.Rounds(1, 3, 30), testserver.SQLite)
		})
		t.Run(o.role+"/mongodb", func(t *testing.T) {
			t.Parallel()
			checkNonInterference(t, o.role, o.minWrites, testspace.Rounds(1, 1, 4), testserver.Mongo)
		})
	}
}

func openWorld(t *testing.T, d dice, url string) *app.Domain {
	dir := testspace.Dir(t, shop)
	testspace.Write(t, dir, "domains/shop/seed.yaml", world(d))
	testspace.Edit(t, dir, "domains/shop/domain.yaml", "approvals:", moreRoles)
	testspace.Edit(t, dir, "domains/shop/domain.yaml", `staff: {allow:`, `staff: {memory: [read, propose], allow:`)
	testspace.Edit(t, dir, "domains/shop/shop.ontology.yaml", "  Tag:", "  Secret: {key: name, properties: {name: string, text: string}}\n  Tag:")
	w := testspace.Open(t, dir, app.Options{
		Env:         testspace.Env(map[string]string{"SHOP_PRIMARY": url}),
		Now:         func() time.Time { return time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC) },
		Authorizers: []access.Authorizer{confineMembers},
	})
	shop := testspace.Domain(t, w, "shop")
	workBehindAnnsBack(t, d, shop)
	return shop
}

// workBehindAnnsBack fills the inbox, the audit log and the outbox with what Ann may not see.
func workBehindAnnsBack(t *testing.T, d dice, shop *app.Domain) {
	for range 1 + d.IntN(3) {
		testspace.Want(t, shop, sif.OK, fmt.Sprintf("[{op: update, entity: Order, filters: {number: O-2024-009}, data: {note: n%d}}]", d.IntN(99)))
		testspace.Want(t, shop, sif.Pending, fmt.Sprintf("[{op: update, entity: Product, filters: {sku: saw}, data: {stock: %d}}]", d.IntN(3)))
		testspace.Want(t, shop, sif.Pending, fmt.Sprintf("[{op: create, entity: Secret, data: {name: new, text: t%d}}]", d.IntN(99)))
		testspace.Want(t, shop, sif.Pending, "[{op: delete, entity: Clerk, filters: {email: di@x}}]")
		testspace.Want(t, shop, sif.OK, fmt.Sprintf("[{op: find, entity: Order, filters: {flag: f%d}}]", d.IntN(99)))
	}
	// Whichever of these is legal; Ship puts a batch into the outbox.
	for _, transition := range []string{"Place", "Ship"} {
		testspace.Run(shop, testspace.As(shop, "", ""), "["+move("O-2024-009", transition)+"]")
	}
	m, err := shop.Graph()
	testspace.Must(t, err)
	facts := fmt.Sprintf(`<https://shop.example/Secret/s0> <http://www.w3.org/2000/01/rdf-schema#comment> "Oslo %d" .`, d.IntN(99))
	r, err := m.Propose(t.Context(), testspace.As(shop, "", ""), memory.Turtle(sif.Facts{TTL: facts}))
	if err != nil || r.Status != sif.Pending {
		t.Fatal(r, err)
	}
}

// oversight returns all that a reviewer and administrator can read beside the records, without ids and positions.
func oversight(t *testing.T, d *app.Domain, who access.Principal) string {
	ctx := t.Context()
	who.Surface = "http"
	var seen []string
	note := func(v any, err error) { seen = append(seen, fmt.Sprint(testspace.JSON(t, v), err)) }

	inbox, err := d.Inbox.List(ctx, who, review.Filter{Limit: 1000})
	testspace.Must(t, err)
	for _, head := range inbox.Proposals {
		p, err := d.Inbox.Get(ctx, who, head.ID)
		p.ID = ""
		note(p, err)
	}
	pulse, err := d.Inbox.Pulse(ctx, who)
	note(pulse.Waiting, err)
	log, err := d.Audit(ctx, who, audit.Filter{Limit: 10000})
	testspace.Must(t, err)
	var records []string
	for _, r := range log.Records {
		records = append(records, fmt.Sprint(r.Kind, r.Status, r.Caller, testspace.JSON(t, r.Payload)))
	}
	note(slices.Sorted(slices.Values(records)), nil) // reads are logged in bursts
	note(d.Outbox(ctx, who, "", 100))

	m, err := d.Graph()
	testspace.Must(t, err)
	note(m.Search(ctx, who, "Oslo", memory.SearchOptions{}))
	note(m.Stats(ctx, who))
	note(m.Describe(ctx, who, "https://shop.example/Secret/s0", memory.DescribeOptions{}))
	var graph strings.Builder
	note(nil, m.Export(ctx, who, &graph, syntax.NTriples))
	query, err := m.Query(ctx, who, "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } UNION { GRAPH <ontogate://provenance> { ?s ?p ?o } } }")
	if err == nil {
		err = query.WriteTable(ctx, &graph, results.JSON)
	}
	note(graph.String(), err)
	return strings.Join(seen, "\n")
}

func checkNonInterference(t *testing.T, role string, minWrites, rounds int, newURL func(testing.TB) string) {
	counts := map[string]int{}
	for round := range uint64(rounds) {
		var worlds [2]*app.Domain
		var before [2]string
		others := func(i int) string {
			return testspace.JSON(t, testspace.Want(t, worlds[i], sif.OK, strings.ReplaceAll(notAnns, "\t", " ")))
		}
		for i := range worlds {
			worlds[i] = openWorld(t, newDice(2*round+uint64(i)), newURL(t))
			before[i] = others(i)
		}
		staff := testspace.As(worlds[0], "", "")
		if before[0] == before[1] || oversight(t, worlds[0], staff) == oversight(t, worlds[1], staff) {
			t.Fatal("the two worlds are the same")
		}
		ann := testspace.As(worlds[0], role, "ann@x")
		d := newDice(100 + round)
		for range 250 {
			batch := "[" + d.operation() + "]"
			if d.IntN(5) == 0 {
				batch = "[" + d.operation() + ", " + d.operation() + "]"
			}
			var answers [2]string
			var r sif.Response
			for i, w := range worlds {
				r = testspace.Run(w, ann, batch)
				r.Proposal = ""
				answers[i] = testspace.JSON(t, r)
			}
			if answers[0] != answers[1] || r.Status == sif.Failed {
				t.Fatalf("round %d: %s\n%s\n%s", round, batch, answers[0], answers[1])
			}
			counts[string(r.Status)]++
			if r.Status != sif.OK || !strings.Contains(answers[0], `"count"`) {
				continue
			}
			counts["wrote"]++
			for i := range worlds {
				if after := others(i); after != before[i] {
					t.Fatalf("round %d: %s changed rows outside its scope:\n%s\n%s", round, batch, before[i], after)
				}
			}
		}
		first := strings.Split(oversight(t, worlds[0], ann), "\n")
		second := strings.Split(oversight(t, worlds[1], ann), "\n")
		for i, line := range first {
			if len(first) != len(second) || line != second[i] {
				t.Fatalf("round %d: as a reviewer she is told\n%.3000s\n%.3000s", round, line, second[min(i, len(second)-1)])
			}
		}
	}
	if counts["wrote"] < minWrites*rounds || counts["refused"] < 25*rounds {
		t.Errorf("the batches reach too little: %v", counts)
	}
}
