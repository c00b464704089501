// Writes measures 64 callers who write at once: through ontogate, and straight to the database.
// It fails on any error and on any lost write.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/bench/rig"
	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

const (
	callers  = 64
	accounts = 10_000
	// turns is how often the two sides take over from each other, so that both meet the same machine.
	turns = 6
)

var (
	postgres = flag.String("postgres", "", "an empty database, for both records and state; without it, SQLite")
	duration = flag.Duration("time", time.Minute, "for each side of each job")
	profile  = flag.String("cpuprofile", "", "a file for the profile of the updates, which leaves out the proposals")
	ctx      = context.Background()
)

func main() {
	flag.Parse()
	ballast := make([]byte, 16<<20) // as `ontogate serve` has
	defer runtime.KeepAlive(ballast)
	dir := rig.NewDir(*postgres)
	create(dir)
	// Two workspaces have their own connections, as two processes have.
	var domains [2]*app.Domain
	var direct [2]databases
	for i := range domains {
		domains[i] = rig.Open(ctx, dir, "bank", app.Options{Resident: true})
		rig.Install(ctx, domains[i])
		direct[i] = connect(domains[i])
	}
	if *profile == "" {
		compareProposals(domains, direct)
	}
	rig.StartProfile(*profile)
	defer pprof.StopCPUProfile()
	measureChain(domains, compareUpdates(domains, direct))
	rig.Must(errors.Join(domains[0].Workspace.Close(), domains[1].Workspace.Close(), os.RemoveAll(dir)))
}

func compareProposals(domains [2]*app.Domain, direct [2]databases) {
	compare(domains[0], "a proposal", func(caller, n int) error {
		return submit(domains[caller%2], fmt.Sprint(caller, "-", n/100), sif.Pending, `{"op": "delete", "entity": "Account", "filters": {"id": %d}}`)
	}, func(caller, n int) error { return direct[caller%2].propose(fmt.Sprint(caller, "-", n/100)) }, func(ours, _ int64) {
		stored, err := review.Count(ctx, domains[0].Workspace.DB, "bank", review.Filter{})
		rig.Must(err)
		mustEqual("proposals", int64(stored), ours)
		mustEqual("audit records", auditRecords(domains[0], sif.Pending), ours)
	})
}

func compareUpdates(domains [2]*app.Domain, direct [2]databases) (rate float64) {
	return compare(domains[0], "an update", func(caller, _ int) error {
		return submit(domains[caller%2], "", sif.OK, `{"op": "update", "entity": "Account", "filters": {"id": %d}, "data": {"balance": {"add": 1}}}`)
	}, func(caller, _ int) error { return direct[caller%2].update(1 + rand.IntN(accounts)) }, func(ours, theirs int64) {
		var sum int64
		rig.Must(direct[0].records.QueryRow("SELECT CAST(sum(balance) AS bigint) FROM account").Scan(&sum))
		mustEqual("the balances' sum", sum, ours+theirs)
		mustEqual("audit records", auditRecords(domains[0], sif.OK), ours)
	})
}

func create(dir string) {
	var seed strings.Builder
	for i := range accounts {
		fmt.Fprintf(&seed, "- {op: create, entity: Account, data: {id: %d, balance: 0}}\n", i+1)
	}
	rig.WriteDomain(dir, "bank", map[string]string{
		"domain.yaml": `{name: Bank, ontology: bank.yaml, seed: [seed.yaml], approvals: [{entity: Account, verbs: [delete]}], sources: {primary: {url: "${env.ONTOGATE_STATE:-embedded}"}}}`,
		"bank.yaml":   "entities: {Account: {properties: {balance: integer}}}",
		"seed.yaml":   seed.String(),
	})
}

func submit(d *app.Domain, user string, want sif.Status, operation string) error {
	r := d.Submit(ctx, d.Local(sif.Caller{User: user}, app.CLI), app.Submission{Text: fmt.Appendf(nil, "["+operation+"]", 1+rand.IntN(accounts))})
	if r.Status != want {
		return fmt.Errorf("%s: %w", r.Status, r.Errors)
	}
	return nil
}

func auditRecords(d *app.Domain, status sif.Status) (n int64) {
	_, err := d.VerifyAudit(ctx, "")
	rig.Must(err)
	_, err = d.Workspace.DB.Get(ctx, "SELECT count(*) FROM ontogate_audit WHERE domain = $1 AND kind = $2 AND status = $3", state.Args(d.ID, audit.Write, string(status)), &n)
	rig.Must(err)
	return n
}

func mustEqual(what string, got, want int64) {
	if got != want {
		log.Fatalf("%s: %d, for %d acknowledged writes", what, got, want)
	}
}

// A side is one way to do a job.
type side struct {
	write   func(caller, n int) error
	done    atomic.Int64
	took    time.Duration
	slowest [callers]time.Duration
}

func (s *side) run() {
	var all sync.WaitGroup
	start := time.Now()
	for caller := range callers {
		all.Go(func() {
			for began := time.Now(); began.Sub(start) < *duration/turns; began = time.Now() {
				rig.Must(s.write(caller, int(s.done.Add(1))))
				s.slowest[caller] = max(s.slowest[caller], time.Since(began))
			}
		})
	}
	all.Wait()
	s.took += time.Since(start)
}

func (s *side) rate() float64 { return float64(s.done.Load()) / s.took.Seconds() }

// compare prints a row of the table, and returns ontogate's rate.
func compare(d *app.Domain, job string, through, straight func(caller, n int) error, verify func(ours, theirs int64)) float64 {
	ours := &side{write: through}
	theirs := &side{write: straight}
	for range turns {
		ours.run()
		// What is left to relay counts as ontogate's time.
		start := time.Now()
		_, err := d.Audit(ctx, d.Local(sif.Caller{}, app.CLI), audit.Filter{Limit: 1})
		rig.Must(err)
		ours.took += time.Since(start)
		theirs.run()
	}
	verify(ours.done.Load(), theirs.done.Load())
	fmt.Printf("| %s | %s | %.0f | %.0f | %.2f | %.1f s |\n", rig.StoreName(*postgres), job, ours.rate(), theirs.rate(), ours.rate()/theirs.rate(), slices.Max(ours.slowest[:]).Seconds())
	return ours.rate()
}
