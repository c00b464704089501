package app_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const (
	tillOntology = `
entities:
  Refund: {properties: {amount: decimal, note: string}}
  Memo: {properties: {text: string}}
commands:
  refund:
    params: {amount: decimal}
    steps: [{op: create, entity: Refund, data: {amount: "${amount}"}}]
    returns: {values: {paid: amount}}
`
	tillDomain = `
name: Till
ontology: till.yaml
sources: {primary: {url: "${env.TILL:-embedded}"}}
defaultRole: staff
roles:
  staff: {allow: {"*": {verbs: ["*"]}}, commands: ["*"]}
  boss: {allow: {"*": {verbs: ["*"]}}}
  auditor: {allow: {Refund: {verbs: [find]}}}
approvals:
  - {entity: Memo, verbs: [delete]}
  - {entity: Memo, verbs: [update], over: {rows: 2}, within: 1h}
  - {entity: Refund, when: "row.note != 'free'", over: {sum: amount, limit: 500, within: 1d}, by: [boss]}
`
)

// A till is a domain in which each user may refund 500 a day.
type till struct {
	*app.Domain
	t     *testing.T
	dir   string
	clock *testspace.Clock
}

func tillDir(t *testing.T) string {
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/till/domain.yaml", tillDomain)
	testspace.Write(t, dir, "domains/till/till.yaml", tillOntology)
	return dir
}

func openTill(t *testing.T, dir string, clock *testspace.Clock, opts app.Options) till {
	opts.Now = clock.Now
	return till{testspace.Domain(t, testspace.Open(t, dir, opts), "till"), t, dir, clock}
}

func refund(amount any) string {
	return fmt.Sprintf("{op: create, entity: Refund, data: {amount: %v}}", amount)
}

func (s till) want(status sif.Status, user, batch string) sif.Response {
	s.t.Helper()
	if strings.HasPrefix(batch, "{op:") {
		batch = "[" + batch + "]"
	}
	r := testspace.Run(s.Domain, testspace.As(s.Domain, "", user), batch)
	if r.Status != status {
		s.t.Fatalf("%s\ngot %s, want %s", batch, testspace.JSON(s.t, r), status)
	}
	return r
}

func (s till) wantWhy(role, id, want string) {
	s.t.Helper()
	p, err := s.Inbox.Get(s.t.Context(), testspace.As(s.Domain, role, "rita"), id)
	testspace.Must(s.t, err)
	if why := p.Rules[len(p.Rules)-1].Why; !strings.HasSuffix(why, want) {
		s.t.Errorf("the %s is told %q, want %q", role, why, want)
	}
}

func TestABudgetRollsForEachUser(t *testing.T) {
	t.Parallel()
	s := openTill(t, tillDir(t), new(testspace.Clock), app.Options{})
	s.want(sif.OK, "ann", refund(300))
	s.clock.Skip(12 * time.Hour)
	s.want(sif.OK, "ann", refund(-100)+", {op: update, entity: Refund, filters: {id: 1}, data: {amount: 220}}")
	held := s.want(sif.Pending, "ann", refund(20.5)).Proposal
	s.wantWhy("boss", held, "with amount over 500 per day: 20.5 more, and 480 of 500 spent in the last day")
	s.wantWhy("auditor", held, "any write of Refund beyond the caller's budget")
	if r := s.want(sif.Pending, "ann", "{op: call, command: refund, args: {amount: 21}}"); r.Results[0].Values != nil {
		t.Error("a command that waits gave its values")
	}

	// What a person approves, what the rule is not about, and what other users write spend nothing.
	_, err := s.Inbox.Approve(t.Context(), testspace.As(s.Domain, "boss", "rita"), held, sif.Decision{})
	testspace.Must(t, err)
	s.want(sif.OK, "ann", "{op: create, entity: Refund, data: {amount: 900, note: free}}")
	s.want(sif.OK, "bo", refund(500))
	s.want(sif.OK, "", refund(500))
	if r := testspace.Run(s.Domain, testspace.As(s.Domain, "boss", ""), "["+refund(1)+"]"); r.Status != sif.Pending {
		t.Errorf("callers without a user do not share a budget: %s", r.Status)
	}
	s.want(sif.OK, "ann", refund(20))
	waiting := s.want(sif.Pending, "ann", refund(0.01)).Proposal

	s.clock.Skip(12*time.Hour + time.Second)
	testspace.Must(t, s.Prune(t.Context()))
	s.want(sif.Pending, "ann", refund(301))
	s.want(sif.OK, "ann", refund(300))
	s.clock.Skip(25 * time.Hour)
	_, err = s.Inbox.Approve(t.Context(), testspace.As(s.Domain, "boss", "rita"), waiting, sif.Decision{})
	testspace.Must(t, err)
	testspace.Must(t, s.Prune(t.Context()))
	if found, err := s.Workspace.DB.Get(t.Context(), "SELECT 1 FROM ontogate_budgets", nil, new(int)); found || err != nil {
		t.Error("spending is kept beyond its window", err)
	}
}

func TestABudgetOfRows(t *testing.T) {
	t.Parallel()
	s := openTill(t, tillDir(t), new(testspace.Clock), app.Options{})
	s.want(sif.OK, "ann", "{op: create, entity: Memo, data: {text: a}}")
	edit := func(text string) string {
		return "{op: update, entity: Memo, filters: {id: 1}, data: {text: " + text + "}}"
	}
	s.want(sif.OK, "ann", edit("b"))
	s.want(sif.OK, "ann", edit("c"))
	s.wantWhy("boss", s.want(sif.Pending, "ann", edit("d")).Proposal, "over 2 rows per hour: 1 more, and 2 of 2 spent in the last hour")
	s.clock.Skip(time.Hour + time.Second)
	s.want(sif.OK, "ann", edit("d"))
}

func TestOnlyACommitSpends(t *testing.T) {
	t.Parallel()
	s := openTill(t, tillDir(t), new(testspace.Clock), app.Options{})
	dryRun := func(amount int) bool {
		return s.want(sif.OK, "ann", "{dryRun: true, operations: ["+refund(amount)+"]}").NeedsApproval
	}
	for range 3 {
		s.want(sif.OK, "ann", "{idempotencyKey: k, operations: ["+refund(400)+"]}")
		s.want(sif.Refused, "ann", refund(100)+", {op: delete, entity: Memo, filters: {id: 9}}")
		if dryRun(100) || !dryRun(101) {
			t.Fatal("a dry run does not say how the budget stands")
		}
	}

	// A weaker rule that holds the batch anyway does not take the decision from the budget's reviewers.
	const memo = ", {op: create, entity: Memo, as: m}, {op: delete, ref: m}"
	staff := testspace.As(s.Domain, "staff", "rita")
	if _, err := s.Inbox.Approve(t.Context(), staff, s.want(sif.Pending, "ann", refund(101)+memo).Proposal, sif.Decision{}); err == nil {
		t.Error("the budget's by was passed")
	}
	_, err := s.Inbox.Approve(t.Context(), staff, s.want(sif.Pending, "ann", refund(100)+memo).Proposal, sif.Decision{})
	testspace.Must(t, err)
	s.want(sif.OK, "ann", refund(100))
}

func TestEditingARuleKeepsWhatItHasCounted(t *testing.T) {
	t.Parallel()
	s := openTill(t, tillDir(t), new(testspace.Clock), app.Options{})
	s.want(sif.OK, "ann", refund(480))
	edit := func(file, old, with string) { testspace.Edit(t, s.dir, "domains/till/"+file, old, with) }
	for _, change := range []func(){
		func() { edit("domain.yaml", `"row.note != 'free'"`, `'!(row.note == "free")'`) },
		func() { edit("domain.yaml", "limit: 500, within: 1d}, by: [boss]", "limit: 490.00, within: 48h}") },
		func() {
			edit("till.yaml", "Refund: {properties: {amount: decimal,", "Refund: {properties: {total: {type: decimal, renamedFrom: amount}, amount: decimal,")
			edit("till.yaml", " amount: decimal,", "")
			edit("till.yaml", "data: {amount:", "data: {total:")
			edit("domain.yaml", "sum: amount", "sum: total")
		},
	} {
		change()
		edited := openTill(t, s.dir, s.clock, app.Options{})
		edited.want(sif.Pending, "ann", "{op: call, command: refund, args: {amount: 21}}")
		edited.want(sif.OK, "ann", "{op: call, command: refund, args: {amount: 1}}")
	}
}

func TestOnlyAWriteThatCertainlyFailedIsGivenBack(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	testserver.Exec(t, url, `CREATE TABLE memo (id serial PRIMARY KEY, text text);
		CREATE TABLE refund (id serial PRIMARY KEY, amount numeric(9, 2) UNIQUE DEFERRABLE INITIALLY DEFERRED, note text)`)
	proxy := testserver.NewProxy(t, url)
	dir := tillDir(t)
	testspace.Edit(t, dir, "domains/till/domain.yaml", `embedded}"`, `embedded}", managed: false`)
	s := openTill(t, dir, new(testspace.Clock), app.Options{Env: testspace.Env(map[string]string{"TILL": proxy.URL})})
	s.want(sif.OK, "ann", refund(50))
	s.want(sif.Refused, "ann", refund(50)) // by the commit
	proxy.CutAt("COMMIT\x00", false)
	unknown := s.want(sif.Unknown, "ann", refund(400)).Proposal
	proxy.Restore()
	s.wantWhy("boss", s.want(sif.Pending, "ann", refund(51)).Proposal, "450 of 500 spent in the last day")
	_, err := s.Inbox.Settle(t.Context(), testspace.As(s.Domain, "boss", "rita"), unknown, false, sif.Decision{})
	testspace.Must(t, err)
	s.want(sif.OK, "ann", refund(450))
}

// The first run stops between its reservation and its commit. The second must not become a proposal, which would pay again.
func TestARepeatDoesNotCompeteWithItsFirstRun(t *testing.T) {
	t.Parallel()
	const batch = "{idempotencyKey: k, operations: [{op: create, entity: Refund, data: {amount: 400}}]}"
	var s till
	var armed atomic.Bool
	var repeat sif.Response
	s = openTill(t, tillDir(t), new(testspace.Clock), app.Options{
		Env: testspace.Env(map[string]string{"TILL": testserver.Postgres(t)}),
		Step: func(name string) {
			if name == "receipt kept" && armed.Swap(false) {
				repeat = testspace.Run(s.Domain, testspace.As(s.Domain, "", "ann"), batch)
			}
		},
	})
	armed.Store(true)
	s.want(sif.OK, "ann", batch)
	if repeat.Status != sif.Failed || !repeat.Retryable {
		t.Errorf("the repeat got %s", testspace.JSON(t, repeat))
	}
	s.want(sif.OK, "ann", batch)
	s.want(sif.OK, "ann", refund(100))
}

func TestRacingCallersNeverOverspendABudget(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, env map[string]string) {
		env["TILL"] = env["SHOP_PRIMARY"]
		dir := tillDir(t)
		clock := new(testspace.Clock)
		opts := app.Options{Env: testspace.Env(env)}
		replicas := []till{openTill(t, dir, clock, opts), openTill(t, dir, clock, opts)}
		for round := range uint64(testspace.Rounds(1, 3, 30)) {
			user := fmt.Sprint("user", round)
			var paid atomic.Int64
			var callers sync.WaitGroup
			for caller := range uint64(8) {
				callers.Go(func() {
					d := newDice(8*round + caller)
					replica := replicas[caller%2]
					for range 4 {
						amount := 1 + d.IntN(120)
						batch := fmt.Sprintf("[{op: create, entity: Refund, data: {amount: %s%d, note: %s}}]", d.one("", "-"), amount, user)
						if testspace.Run(replica.Domain, testspace.As(replica.Domain, d.one("staff", "boss"), user), batch).Status == sif.OK {
							paid.Add(int64(amount))
						}
					}
				})
			}
			callers.Wait()
			r := replicas[0].want(sif.OK, user, "{op: find, entity: Refund, filters: {note: "+user+"}, compute: [{as: size, fn: abs, of: [amount]}], aggregate: {fn: sum, field: size}}")
			if stored := sif.Format(r.Results[0].Value); stored != fmt.Sprint(paid.Load(), ".00") || paid.Load() > 500 || paid.Load() < 250 {
				t.Fatalf("round %d: %d was acknowledged and %s stored, of a budget of 500", round, paid.Load(), stored)
			}
			// No more than that has been counted, either.
			replicas[1].want(sif.Pending, user, refund(501-paid.Load()))
			replicas[1].want(sif.OK, user, refund(500-paid.Load()))
		}
	})
}
