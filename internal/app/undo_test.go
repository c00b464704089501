package app_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// shopRows returns all rows and links of the shop.
func shopRows(t *testing.T, d *app.Domain) string {
	t.Helper()
	return testspace.JSON(t, testspace.Want(t, d, sif.OK, `[{op: find, entity: Customer}, {op: find, entity: Clerk}, {op: find, entity: Tag},
		{op: find, entity: Product, relations: [{rel: tags}]}, {op: find, entity: Order, limit: 999}, {op: find, entity: Line, limit: 999}, {op: find, entity: Review, limit: 999}]`))
}

func openShopOf(t *testing.T, seed string, env map[string]string) *app.Domain {
	dir := testspace.Dir(t, shop)
	testspace.Write(t, dir, "domains/shop/seed.yaml", seed)
	return testspace.Domain(t, testspace.Open(t, dir, app.Options{Resident: true, Env: testspace.Env(env), Now: func() time.Time { return time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC) }}), "shop")
}

// wrote runs a batch as a user, has it approved if need be, and returns its record, or zero if it changed nothing.
func wrote(t *testing.T, d *app.Domain, user, batch string) int64 {
	t.Helper()
	r := testspace.Run(d, testspace.As(d, "", user), batch)
	if r.Status == sif.Pending {
		decide(t, d, r.Proposal)
	}
	if last := logged(t, d, audit.Filter{Limit: 1})[0]; len(last.Changes) > 0 {
		return last.Seq
	}
	return 0
}

func decide(t *testing.T, d *app.Domain, id string) {
	t.Helper()
	role := ""
	if d.ID == "shop" {
		role = "boss"
	}
	if p, err := d.Inbox.Approve(t.Context(), testspace.As(d, role, "approver"), id, sif.Decision{}); err != nil {
		t.Fatal(err, p.Difference)
	}
}

// undo returns the proposals of an undo, or else its errors.
func undo(t *testing.T, d *app.Domain, who access.Principal, r app.UndoRequest) (proposals []string, refusal string) {
	t.Helper()
	undone, err := d.Undo(t.Context(), who, r)
	if err != nil {
		return nil, err.Error()
	} else if undone.Status != sif.Pending {
		return undone.Proposals, undone.Errors.Error()
	}
	return undone.Proposals, ""
}

// undone has some writes taken back, and returns the last of the proposals.
func undone(t *testing.T, d *app.Domain, r app.UndoRequest) (last sif.Proposal) {
	t.Helper()
	proposals, refusal := undo(t, d, testspace.As(d, "", "rae"), r)
	if refusal != "" {
		t.Fatalf("%+v: %s", r, refusal)
	}
	for _, id := range proposals {
		decide(t, d, id)
		last = readProposal(t, d, testspace.As(d, "", "rae"), id)
	}
	return last
}

func records(seqs ...int64) app.UndoRequest { return app.UndoRequest{Records: seqs} }

func wantNoUndo(t *testing.T, d *app.Domain, who access.Principal, r app.UndoRequest, want string) {
	t.Helper()
	if proposals, refusal := undo(t, d, who, r); len(proposals) > 0 || !strings.Contains(refusal, want) {
		t.Errorf("%+v gave %v %q, want %q", r, proposals, refusal, want)
	}
}

// write returns a random operation that may change the shop's first source.
func (d dice) write() string {
	product := "{entity: Product, filters: {sku: " + d.value("sku") + "}}"
	switch d.IntN(10) {
	case 0:
		return fmt.Sprintf("{op: %s, relation: tags, from: %s, to: {entity: Tag, filters: {name: tools}}}", d.one("link", "unlink"), product)
	case 1:
		return fmt.Sprintf("{op: update, entity: Product, filters: {sku: %s}, data: {%s}}", d.value("sku"), d.one("stock: {add: 3}", "price: {multiply: 1.07}", "cost: null", "price: {add: 0.01}, size: small"))
	case 2:
		return d.one("{op: delete, entity: Clerk, filters: {email: di@x}}", "{op: delete, entity: Tag, filters: {name: tools}}", "{op: create, entity: Clerk, data: {email: ed@x, name: Ed, badge: B1}}")
	case 3:
		return fmt.Sprintf("{op: transition, transition: %s, entity: Order, filters: {number: %s}}", d.one("Empty", "Refund", "Place"), d.value("number"))
	}
	for {
		// A placed order's lines cannot be created, and so not restored.
		op := strings.Replace(d.operation(), "delete, entity: Order, filters: {", "delete, entity: Order, either: [{status: cart}], filters: {", 1)
		if !strings.Contains(op, "op: find") && !strings.Contains(op, "delete, entity: Line") {
			return op
		}
	}
}

func TestAWriteAndItsUndoChangeNothing(t *testing.T) {
	t.Parallel()
	for name, store := range map[string]func(testing.TB) string{"sqlite": testserver.SQLite, "postgres": testserver.Postgres, "mysql": testserver.MySQL, "mongo": testserver.Mongo} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dice := newDice(7)
			seed, _, _ := strings.Cut(world(dice), "- {op: create, entity: Secret")
			d := openShopOf(t, seed, map[string]string{"SHOP_PRIMARY": store(t)})
			start := shopRows(t, d)
			undos := 0
			for round := range testspace.Rounds(4, 8, 80) {
				user := fmt.Sprint("agent", round)
				var states []string
				var seqs []int64
				for len(seqs) < 4 {
					before := shopRows(t, d)
					if seq := wrote(t, d, user, "["+dice.write()+dice.one("", ", "+dice.write())+"]"); seq != 0 && shopRows(t, d) != before {
						states = append(states, before)
						seqs = append(seqs, seq)
					}
				}
				for i := 3; i >= round%4; i-- {
					undone(t, d, records(seqs[i]))
					undos++
					if got := shopRows(t, d); got != states[i] {
						t.Fatalf("after the undo of record %d:\n got %s\nwant %s", seqs[i], got, states[i])
					}
				}
				if round%4 > 0 {
					undone(t, d, app.UndoRequest{By: user, Since: time.Unix(1, 0)})
				}
				if got := shopRows(t, d); got != start {
					t.Fatalf("after the undo of all that %s did:\n got %s\nwant %s", user, got, start)
				}
			}
			if _, err := d.VerifyAudit(t.Context(), ""); err != nil || undos == 0 {
				t.Error(err, undos)
			}
		})
	}
}

const undoSeed = `
- {op: create, entity: Customer, data: {email: ann@x, name: Ann, risk: 1}}
- {op: create, entity: Clerk, data: {email: di@x, name: Di}}
- {op: create, entity: Product, data: {sku: axe, name: Axe, price: 120, cost: 50}}
- {op: create, entity: Tag, data: {name: tools}}
- {op: create, entity: Order, data: {number: O-1, customer: ann@x, clerk: di@x}}
- {op: create, entity: Line, data: {order: O-1, product: axe}}
`

func onAxe(data string) string {
	return "[{op: update, entity: Product, filters: {sku: axe}, data: {" + data + "}}]"
}

func onOrder(op string) string { return "[{entity: Order, filters: {number: O-1}, op: " + op + "}]" }

func TestAnUndoNamesWhatHasChangedSince(t *testing.T) {
	t.Parallel()
	const tag = "[{op: %s, relation: tags, from: {entity: Product, filters: {sku: axe}}, to: {entity: Tag, filters: {name: tools}}}]"
	const newClerk = "[{op: create, entity: Clerk, data: {email: ed@x, name: Ed}}]"
	for _, c := range [][3]string{
		{onAxe("name: Adze, size: small"), onAxe("name: Hatchet"), `Product "axe" has been changed since, in name`},
		{onAxe("stock: {add: 5}"), onAxe("stock: 4"), "stock"},
		{onOrder("update, data: {note: a}"), onOrder("delete"), `Order "O-1" has been deleted since`},
		{onOrder("update, data: {clerk: null}"), "[{op: delete, entity: Clerk, filters: {email: di@x}}]", `the earlier clerk of Order "O-1" no longer exists`},
		{newClerk, "[{op: update, entity: Clerk, filters: {email: ed@x}, data: {badge: B7}}]", "has been changed since, in badge"},
		{newClerk, onOrder("update, data: {clerk: ed@x}"), `Clerk "ed@x" has come to be referred to, by Order.clerk`},
		{"[{op: delete, entity: Tag, filters: {name: tools}}]", "[{op: create, entity: Tag, data: {name: tools}}]", `Tag "tools" exists again`},
		{fmt.Sprintf(tag, "link"), fmt.Sprintf(tag, "unlink"), "has been removed since"},
		{"[{op: update, entity: Line, filters: {order: O-1}, data: {quantity: 2}}]", onOrder("transition, transition: Place"), "The order is placed"},
	} {
		d := openShopOf(t, undoSeed, nil)
		start := shopRows(t, d)
		first := wrote(t, d, "al", c[0])
		second := wrote(t, d, "bo", c[1])
		between := shopRows(t, d)
		wantNoUndo(t, d, testspace.As(d, "", "rae"), records(first), c[2])
		if shopRows(t, d) != between {
			t.Errorf("a refused undo of %s has written", c[0])
		}
		undone(t, d, records(second, first))
		if got := shopRows(t, d); got != start {
			t.Errorf("%s and %s, undone together:\n got %s\nwant %s", c[0], c[1], got, start)
		}
	}
}

func TestAnAddIsTakenBackBySubtraction(t *testing.T) {
	t.Parallel()
	d := openShopOf(t, undoSeed, nil)
	first := wrote(t, d, "al", onAxe("stock: {add: 5}, name: Adze"))
	wrote(t, d, "bo", onAxe("stock: {add: 100}, cost: 60"))
	proposals, _ := undo(t, d, testspace.As(d, "", "rae"), records(first))
	wrote(t, d, "bo", onAxe("stock: {add: 1000}"))
	decide(t, d, proposals[0])
	wantText(t, "the axe", json.RawMessage(shopRows(t, d)), `"name":"Axe"`, `"cost":"60.00"`, `"stock":1110`)
}

func TestAnAddIsNotTakenFromAnotherRowWithItsKey(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/bins/domain.yaml", "{name: Bins, ontology: o.yaml}")
	testspace.Write(t, dir, "domains/bins/o.yaml", "entities: {Bin: {key: code, properties: {code: string, stock: integer}}}")
	d := testspace.Domain(t, testspace.Open(t, dir, app.Options{}), "bins")
	wrote(t, d, "al", "[{op: create, entity: Bin, data: {code: a, stock: 1}}]")
	add := wrote(t, d, "al", "[{op: update, entity: Bin, filters: {code: a}, data: {stock: {add: 5}}}]")
	removal := wrote(t, d, "al", "[{op: delete, entity: Bin, filters: {code: a}}]")
	another := wrote(t, d, "al", "[{op: create, entity: Bin, data: {code: a, stock: 50}}]")
	wantNoUndo(t, d, testspace.As(d, "", "rae"), records(add), "another has that key now")
	undone(t, d, records(another, removal))
	undone(t, d, records(add))
	wantText(t, "the bin", testspace.Want(t, d, sif.OK, "[{op: find, entity: Bin}]"), `"stock":1}`)
}

func TestADropEndsAnUndo(t *testing.T) {
	t.Parallel()
	d := openShopOf(t, undoSeed, nil)
	before := wrote(t, d, "al", onAxe("stock: {add: 5}"))
	provisioner, err := d.Provisioner(testspace.As(d, "", "rae"))
	testspace.Must(t, err)
	_, err = provisioner.Drop(t.Context())
	testspace.Must(t, err)
	_, err = provisioner.Seed(t.Context())
	testspace.Must(t, err)
	wrote(t, d, "al", onAxe("stock: {add: 1}"))
	wantNoUndo(t, d, testspace.As(d, "", "rae"), records(before), "have been dropped since")
	undone(t, d, app.UndoRequest{By: "al", Since: time.Unix(1, 0)})
	wantText(t, "the axe", json.RawMessage(shopRows(t, d)), `"stock":10,`)
}

func TestAWriteIsUndoneAtMostOnce(t *testing.T) {
	t.Parallel()
	d := openShopOf(t, undoSeed, nil)
	rae := testspace.As(d, "", "rae")
	seq := wrote(t, d, "al", onAxe("stock: {add: 5}"))
	made := make(chan string, 6)
	var racers sync.WaitGroup
	for range cap(made) {
		racers.Go(func() {
			if proposals, _ := undo(t, d, rae, records(seq)); len(proposals) > 0 {
				made <- proposals[0]
			}
		})
	}
	racers.Wait()
	if len(made) != 1 {
		t.Fatalf("%d proposals undo one write", len(made))
	}
	_, err := d.Inbox.Reject(t.Context(), rae, <-made, sif.Decision{})
	testspace.Must(t, err)
	p := undone(t, d, records(seq))
	wantNoUndo(t, d, rae, records(seq), "has been undone already, by the proposal "+p.ID)
	wantNoUndo(t, d, rae, app.UndoRequest{By: "al", Since: time.Unix(1, 0)}, "al has made no write since then that can be undone")
	wantText(t, "the axe", json.RawMessage(shopRows(t, d)), `"stock":10,`)

	redo, err := d.Revert(t.Context(), rae, p.ID, "")
	testspace.Must(t, err)
	decide(t, d, redo.Proposal)
	wantText(t, "the axe", json.RawMessage(shopRows(t, d)), `"stock":15,`)
}

func TestAnUndoInheritsWhoMayDecideAndRunsNoAction(t *testing.T) {
	t.Parallel()
	d := openShopOf(t, undoSeed, nil)
	start := shopRows(t, d)
	wrote(t, d, "al", onOrder("transition, transition: Place"))
	refund := wrote(t, d, "al", onOrder("transition, transition: Refund"))
	proposals, _ := undo(t, d, testspace.As(d, "boss", "rae"), records(refund-1)) // the record that proposed it stands for it
	for want, who := range map[string]access.Principal{"only the role boss": testspace.As(d, "staff", "sam"), "a second person": testspace.As(d, "boss", "rae")} {
		if _, err := d.Inbox.Approve(t.Context(), who, proposals[0], sif.Decision{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v approved with %v, want %q", who.Caller, err, want)
		}
	}
	decide(t, d, proposals[0])
	wrote(t, d, "al", onOrder("transition, transition: Ship"))
	testspace.Eventually(t, "the review that shipping asks for is written", func() bool { return strings.Contains(shopRows(t, d), "How was O-1?") })

	result, err := d.Undo(t.Context(), testspace.As(d, "", "rae"), app.UndoRequest{By: "al", Since: time.Unix(1, 0)})
	if err != nil || len(result.Proposals) != 2 || len(result.Left) != 1 {
		t.Fatalf("%+v, %v; want a proposal for each source, and the refund left out", result, err)
	}
	wantText(t, "the proposal", readProposal(t, d, testspace.As(d, "", "rae"), result.Proposals[1]), `"irreversible":["what the action askForReview has sent or done (once)"]`, `"why":"every undo"`)
	for _, id := range result.Proposals {
		decide(t, d, id)
	}
	if got := shopRows(t, d); got != start {
		t.Errorf("got %s\nwant %s", got, start)
	}
}

func TestAnUndoIsForAReviewerWhoSeesAllOfIt(t *testing.T) {
	t.Parallel()
	d := openShopOf(t, undoSeed, nil)
	ann := testspace.As(d, "customer", "ann@x")
	note := wrote(t, d, "al", onOrder("update, data: {note: a}"))
	flag := wrote(t, d, "al", onOrder("update, data: {flag: x}"))
	order := wrote(t, d, "al", "[{op: create, entity: Order, data: {customer: ann@x}}]")
	agent := testspace.As(d, "", "al")
	agent.Reviewer = false
	wantNoUndo(t, d, agent, records(note), "this credential cannot undo")
	wantNoUndo(t, d, ann, records(flag), "cannot see all of record")
	wantNoUndo(t, d, ann, records(order), "cannot see all of record") // the delete would take the hidden flag
	wantNoUndo(t, d, ann, app.UndoRequest{By: "al", Since: time.Unix(1, 0)}, "cannot see all that al did")
	wantNoUndo(t, d, testspace.As(d, "", "rae"), records(1), "is no write")
	wantNoUndo(t, d, testspace.As(d, "", "rae"), records(999), "there is no record 999")
	wantNoUndo(t, d, testspace.As(d, "", "rae"), app.UndoRequest{By: "al"}, "name both")

	later := wrote(t, d, "bo", onOrder("update, data: {note: b}"))
	wantNoUndo(t, d, ann, records(note), "A reviewer who sees every row is told which")
	if proposals, refusal := undo(t, d, ann, records(later)); len(proposals) != 1 {
		t.Error(refusal)
	}
}

func TestAnUndoOfAUserCanLeaveRecordsOut(t *testing.T) {
	t.Parallel()
	d := openShopOf(t, undoSeed, nil)
	name := wrote(t, d, "al", onAxe("name: Adze"))
	wrote(t, d, "al", onOrder("update, data: {note: wrong}"))
	wrote(t, d, "bo", onAxe("name: Hatchet"))
	all := app.UndoRequest{By: "al", Since: time.Unix(1, 0)}
	wantNoUndo(t, d, testspace.As(d, "", "rae"), all, fmt.Sprint("record ", name))
	all.Except = []int64{name}
	undone(t, d, all)
	wantText(t, "the shop", json.RawMessage(shopRows(t, d)), `"name":"Hatchet"`, `"note":null`)
}

func TestRetentionEndsAnUndo(t *testing.T) {
	t.Parallel()
	d := openShopOf(t, undoSeed, nil)
	rae := testspace.As(d, "", "rae")
	first := wrote(t, d, "al", onAxe("name: Adze"))
	second := wrote(t, d, "al", onAxe("size: small"))
	proposals, _ := undo(t, d, rae, records(second))
	tomorrow := d.Workspace.Now().Add(24 * time.Hour)
	testspace.Must(t, audit.Erase(t.Context(), d.Workspace.DB, d.ID, tomorrow, tomorrow))
	wantNoUndo(t, d, rae, records(first), "retention has erased")
	wantOutcome(t, d, proposals[0], "retention has erased")
	wrote(t, d, "al", onAxe("cost: 1"))
	wantText(t, "the proposal", undone(t, d, app.UndoRequest{By: "al", Since: time.Unix(1, 0)}), "the writes whose images retention has erased (2)")
}
