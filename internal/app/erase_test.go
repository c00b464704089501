package app_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const createAnnAndBob = `{idempotencyKey: first, operations: [
	{op: create, entity: Member, data: {first: Ann, last: Quist, email: ann@mail.example, city: Bern}},
	{op: create, entity: Member, data: {first: Bob, last: Stern, email: bob@mail.example, city: Bern}}]}`

var (
	ann       = app.EraseRequest{Entity: "Member", Key: "1"}
	annsTexts = []string{"Quist", "ann@mail.example"}
)

// gymOfTwo has the members Ann and Bob.
func gymOfTwo(t *testing.T, env map[string]string, opts app.Options) *gym {
	t.Parallel()
	g := openGym(t, env, opts)
	g.run(sif.OK, createAnnAndBob)
	return g
}

func (g *gym) deleteAnn() { g.commit(`[{op: delete, entity: Member, filters: {id: 1}}]`) }

func (g *gym) records(f audit.Filter) []audit.Record {
	f.Limit = 100
	page, err := g.Audit(g.Context(), g.staff, f)
	testspace.Must(g.T, err)
	return page.Records
}

func (g *gym) wantKept(table string, texts ...string) {
	g.Helper()
	for _, text := range texts {
		if holders(g.contents(), text)[table] == "" {
			g.Errorf("%s has lost %s", table, text)
		}
	}
}

func TestErasuresThatAreRefused(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.commit(`[{op: create, entity: Coach, data: {handle: kim, name: Kim}}]`)
	for r, want := range map[app.EraseRequest]string{
		{}:                             "nothing is named",
		{Text: " "}:                    "nothing is named",
		{Text: "Ann", URI: "Coach/x"}:  "one row, one resource or one text",
		{Entity: "Member"}:             "not of a whole entity",
		{Key: "1"}:                     "a key alone",
		{Entity: "Membr", Key: "1"}:    "no entity",
		{Entity: "Member", Key: "one"}: `"one"`,
		ann:                            "still in its source",
		{Entity: "Coach", Key: "kim"}:  "still in its source",
		{Text: "a."}:                   "at least 3",
		{Text: "EMAIL"}:                "part of email",
		{Text: "gym.example"}:          "part of https://gym.example",
		{URI: "rdfs:label"}:            "term of the ontology",
	} {
		r.Yes = true
		if _, err := g.Erase(t.Context(), g.staff, r); fault.KindOf(err) == "" || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", r, err, want)
		}
	}
	reviewer := g.staff
	reviewer.Admin = false
	if _, err := g.Erase(t.Context(), reviewer, app.EraseRequest{Text: "Quist"}); fault.KindOf(err) != fault.Forbidden {
		t.Errorf("a reviewer's preview: %v", err)
	}
	scoped := g.staff
	scoped.Role = "cashier"
	scoped.Surface = "http"
	if _, err := g.Erase(t.Context(), scoped, app.EraseRequest{Text: "Quist"}); fault.KindOf(err) != fault.Forbidden {
		t.Errorf("the preview of an administrator with a scope: %v", err)
	}
	if records := g.records(audit.Filter{Kind: audit.Erasure}); len(records) > 0 {
		t.Errorf("the log has %s", testspace.JSON(t, records))
	}
}

func TestAPreviewChangesNothing(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.note(g.staff, sif.Note{Text: "Is left-handed", About: []string{"Member/1"}})
	g.deleteAnn()
	before := g.contents()
	preview, err := g.Erase(t.Context(), g.staff, ann)
	testspace.Must(t, err)
	const want = `{"stores":[{"store":"changes to the memory","places":1},{"store":"proposals","places":1},{"store":"idempotent answers","places":1},` +
		`{"store":"deliveries","places":1,"cancelled":1},{"store":"audit records","places":3}],` +
		`"everywhere":["Member's label","Member.email","Member.first","Member.last","og:text"],"shared":["Member.city"]}`
	if got := testspace.JSON(t, preview); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	after := g.contents()
	for _, table := range state.Tables() {
		if before[table] != after[table] {
			t.Errorf("%s has changed", table)
		}
	}
}

func TestAnErasureCancelsWhatWaitsAndKeepsTheRest(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	hers := g.run(sif.Pending, `[{op: update, entity: Member, filters: {id: 1}, data: {city: Zug}}]`).Proposal
	his := g.run(sif.Pending, `[{op: update, entity: Member, filters: {id: 2}, data: {city: Zug}}]`).Proposal
	g.run(sif.OK, `[{op: find, entity: Member}]`)
	g.deleteAnn()
	g.erase(ann)
	g.wantGone(annsTexts...)

	if p, err := g.Inbox.Get(t.Context(), g.staff, hers); err != nil || p.State != sif.StateRejected {
		t.Errorf("her proposal is %s: %v", p.State, err)
	}
	g.must(g.Retry(t.Context(), g.staff))
	cancelled, err := g.Outbox(t.Context(), g.staff, outbox.Cancelled, 10)
	if err != nil || len(cancelled.Messages) != 2 { // her welcome, and the notice of her proposal
		t.Errorf("cancelled: %s, %v", testspace.JSON(t, cancelled), err)
	}
	g.approve(his)

	repeated := testspace.JSON(t, g.run(sif.OK, createAnnAndBob))
	if strings.Contains(repeated, "Quist") || !strings.Contains(repeated, "Stern") {
		t.Errorf("the idempotency key answers %s", repeated)
	}
	for key, want := range map[string]int{"1": 0, "2": 4} {
		subject, err := g.AuditSubject(g.staff, "Member", []string{key})
		testspace.Must(t, err)
		if page, err := g.AuditOf(t.Context(), g.staff, subject, audit.Filter{Limit: 10}); err != nil || len(page.Records) != want {
			t.Errorf("the member %s has %d records, want %d: %v", key, len(page.Records), want, err)
		}
	}
	if _, err := g.Replay(t.Context(), filepath.Join(t.TempDir(), "replayed")); err == nil || !strings.Contains(err.Error(), "an erasure has removed values") {
		t.Errorf("replay: %v", err)
	}
}

func TestNamesakesKeepTheirValues(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.run(sif.OK, `[{op: create, entity: Member, data: {first: Ann, last: Quist-Berg, email: jo.ann@mail.example}}]`)
	g.commit(`[{op: create, entity: Coach, data: {handle: kim, name: Kim Roe}}, {op: create, entity: Coach, data: {handle: kim-2, name: Kim Roe Senior}}]`)
	g.deleteAnn()
	g.commit(`[{op: delete, entity: Coach, filters: {handle: kim}}]`)
	g.erase(ann)
	g.erase(app.EraseRequest{Entity: "Coach", Key: "kim"})
	g.wantGone(`"Quist"`, `"ann@mail.example`, `"Kim Roe"`, `Coach/kim>`)
	g.wantKept("ontogate_audit", `"first":"Ann","last":"Quist-Berg","email":"jo.ann@mail.example"`, "Ann Quist-Berg", `"handle":"kim-2","name":"Kim Roe Senior"`)
	if graph := g.export(); !strings.Contains(graph, `Coach/kim-2> <https://gym.example/terms#name> "Kim Roe Senior"`) {
		t.Error(graph)
	}
}

func TestARowThatWasOnlyProposedIsErased(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.run(sif.Pending, `[{op: create, entity: Coach, data: {handle: kasimir, name: Olgenberg}}, {op: create, entity: Coach, data: {handle: lou, name: Peters}}]`)
	g.erase(app.EraseRequest{URI: "Coach/kasimir"})
	g.wantGone("kasimir", "Olgenberg")
	g.wantKept("ontogate_proposals", "Peters")
}

func TestACallThatNamesTheRowLosesItsArguments(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.run(sif.OK, `{dryRun: true, operations: [{op: call, command: change_phone, args: {member: 1, phone: Rehearsed}}]}`)
	g.run(sif.Refused, `[{op: call, command: change_phone, args: {Member: "1", phone: Turned down, extra: 1}}]`)
	g.run(sif.Refused, `[{op: call, command: change_phone, args: {member: 2, phone: Not hers, extra: 1}}]`)
	g.deleteAnn()
	g.erase(ann)
	g.wantGone("Rehearsed", "Turned down")
	g.wantKept("ontogate_audit", "Not hers")
}

func TestANameThatIsAKeywordLeavesBatchesWhole(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.run(sif.OK, `[{op: update, entity: Member, filters: {id: 1}, data: {first: Max, phone: Desc}}]`)
	id := g.run(sif.Pending, `[{op: update, entity: Member, filters: {id: 2}, data: {city: Zug}},
		{op: find, entity: Payment, aggregate: {fn: max, field: amount}}, {op: find, entity: Payment, sort: [{field: amount, dir: desc}]}]`).Proposal
	g.deleteAnn()
	g.erase(ann)
	g.approve(id)
	g.wantKept("ontogate_audit", "fn: max", "dir: desc")
}

func TestErasureLeavesABudgetSpent(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	const pay = `[{op: create, entity: Refund, data: {amount: 60, to: %s}}]`
	g.run(sif.OK, pay, "Quist")
	g.erase(app.EraseRequest{Text: "Quist"})
	g.run(sif.Pending, pay, "Stern")
}

func TestARowThatWasAnonymisedCanBeErased(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.run(sif.OK, `[{op: update, entity: Member, filters: {id: 1}, data: {first: Former, last: Someone, email: null}}]`)
	if done := g.erase(ann); len(done.Notices) != 1 || !strings.Contains(done.Notices[0], "still in its source") {
		t.Errorf("the notices are %q", done.Notices)
	}
	g.wantGone(annsTexts...)
	g.wantKept("primary.db", "Someone")
}

func TestTextsThatBecomeTheSameAreAssertedOnce(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	for _, change := range []string{`INSERT DATA { <x> rdfs:comment "By Quist", "By Stern" }`, `INSERT DATA { <x> rdfs:comment "By QUIST" }`, `DELETE DATA { <x> rdfs:comment "By Quist" }`} {
		response, err := g.memory().Update(t.Context(), g.staff, change, "")
		testspace.Must(t, err)
		g.approve(response.Proposal)
	}
	for _, step := range []struct {
		text string
		left int
	}{{"Quist", 2}, {"Stern", 1}} {
		g.erase(app.EraseRequest{Text: step.text})
		stats, err := g.memory().Stats(t.Context(), g.staff)
		if graph := g.export(); err != nil || stats.Asserted != step.left || strings.Count(graph, `"By [erased]"`) != 1 {
			t.Errorf("without %s, %d are asserted: %v\n%s", step.text, stats.Asserted, err, graph)
		}
	}
}

func TestAWriteIsStillUndoneOnceAfterAnErasure(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.run(sif.OK, `[{op: update, entity: Member, filters: {city: Bern}, expect: 2, data: {city: Chur}}]`)
	write := app.UndoRequest{Records: []int64{g.records(audit.Filter{Kind: audit.Write})[0].Seq}}
	undone, err := g.Undo(t.Context(), g.staff, write)
	testspace.Must(t, err)
	g.approve(undone.Proposals[0])
	g.deleteAnn()
	deletion := app.UndoRequest{Records: []int64{g.records(audit.Filter{Kind: audit.Write})[0].Seq}}
	g.erase(ann)
	if _, err := g.Undo(t.Context(), g.staff, write); err == nil || !strings.Contains(err.Error(), "undone already") {
		t.Errorf("a second undo: %v", err)
	}
	if undone, err := g.Undo(t.Context(), g.staff, deletion); err == nil && undone.Status == sif.Pending {
		t.Error("her deletion can be undone")
	}
}

func TestAReadThatIsLoggedLateIsRedacted(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	replica := g.reopen()
	replica.run(sif.OK, `[{op: find, entity: Member, filters: {email: ann@mail.example}}]`)
	g.deleteAnn()
	g.erase(ann)
	if reads := replica.records(audit.Filter{Kind: audit.Read}); len(reads) != 1 || !reads[0].Redacted {
		t.Errorf("the reads are %s", testspace.JSON(t, reads))
	}
	g.wantGone(annsTexts...)
}

func TestOnlyAnErasureMayRedactARecord(t *testing.T) {
	g := gymOfTwo(t, nil, app.Options{})
	g.deleteAnn()
	seq := g.records(audit.Filter{Kind: audit.Write})[1].Seq
	stored := func() (payload string) {
		g.must(g.Workspace.DB.Get(t.Context(), "SELECT payload FROM ontogate_audit WHERE seq = $1", state.Args(seq), &payload))
		return payload
	}
	original := stored()
	g.erase(ann)
	for payload, want := range map[string]string{original: "put back", strings.ReplaceAll(stored(), "Stern", "[erased]"): "was edited"} {
		testspace.Must(t, g.Workspace.DB.Write(t.Context(), g.ID, func(tx *state.Tx) error {
			_, err := tx.Exec(t.Context(), "UPDATE ontogate_audit SET payload = $1 WHERE seq = $2", payload, seq)
			return err
		}))
		if _, err := g.VerifyAudit(t.Context(), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAServerFinishesAnInterruptedErasure(t *testing.T) {
	for _, step := range []string{"erasure begun", "erasure recorded"} {
		t.Run(step, func(t *testing.T) {
			g := gymOfTwo(t, nil, app.Options{Step: func(name string) {
				if name == step {
					panic(step)
				}
			}})
			g.deleteAnn()
			func() {
				defer func() { _ = recover() }()
				g.erase(ann)
			}()
			if len(holders(g.contents(), annsTexts...)) == 0 {
				t.Fatal("nothing is left to do")
			}
			g.opts.Step = nil
			g.opts.Resident = true
			g.reopen()
			testspace.Eventually(t, "it is done", func() bool { return strings.Contains(g.contents()["ontogate_erasures"], "\ndone\n") })
			g.wantGone(annsTexts...)
		})
	}
}

func TestARestoreRepeatsLaterErasures(t *testing.T) {
	for name, location := range map[string]func(testing.TB) string{"sqlite": func(testing.TB) string { return "embedded" }, "postgres": testserver.Postgres} {
		t.Run(name, func(t *testing.T) {
			g := gymOfTwo(t, map[string]string{"ONTOGATE_STATE": location(t)}, app.Options{})
			g.note(g.staff, sif.Note{Text: "Is left-handed", About: []string{"Member/1"}})
			g.deleteAnn()
			g.records(audit.Filter{})
			taken, err := g.Workspace.Backup(t.Context(), t.TempDir())
			testspace.Must(t, err)
			g.erase(ann)
			for range 2 {
				testspace.Must(t, g.Workspace.Close())
				done, err := app.Restore(t.Context(), g.dir, g.opts, taken.Backup, "", true)
				if err != nil || !slices.Equal(done.Erased, []string{"gym"}) {
					t.Fatal(done.Erased, err)
				}
				if found := holders(g.files(), annsTexts...); len(found) > 0 {
					t.Errorf("the restore has left %q", found)
				}
				g = g.reopen()
				g.wantGone(append(annsTexts, "left-handed")...)
				g.wantKept("ontogate_audit", "Stern")
			}
		})
	}
}
