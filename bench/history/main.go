// History measures the filters of a large audit log, and what a read pays for the keys that its record keeps.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/ontogate/ontogate/bench/rig"
	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

var (
	postgres = flag.String("postgres", "", "an empty database, for both records and state; without it, SQLite")
	records  = flag.Int("records", 1_000_000, "in the log that is filtered; none leaves the filters out")
	turns    = flag.Int("turns", 70, "how often the two sides take over from each other")
	profile  = flag.String("cpuprofile", "", "a file for the profile of the pages")
	ctx      = context.Background()
)

func main() {
	flag.Parse()
	ballast := make([]byte, 16<<20) // as `ontogate serve` has
	defer runtime.KeepAlive(ballast)
	dir := rig.NewDir(*postgres)
	d := open(dir)
	rig.StartProfile(*profile)
	comparePages(d)
	pprof.StopCPUProfile()
	if *records > 0 {
		compareFilters(d.Workspace.DB)
	}
	rig.Must(errors.Join(d.Workspace.Close(), os.RemoveAll(dir)))
}

const customers = 100_000

// open returns a domain with two equal tables. Of one it declares no key, so reads of that keep none.
func open(dir string) *app.Domain {
	driver := "pgx"
	location := *postgres
	url := location
	if url == "" {
		driver = "sqlite3"
		location = filepath.Join(dir, "shop.db")
		url = "sqlite:" + location
	}
	db, err := sql.Open(driver, location)
	rig.Must(err)
	for _, table := range []string{"keyed", "keyless"} {
		_, err := db.Exec(fmt.Sprintf(`CREATE TABLE %[1]s (id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, visits INTEGER);
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[2]d)
			INSERT INTO %[1]s SELECT i, 'Customer ' || i, 'customer' || i || '@mail.example', 'City ' || (i %% 100), i %% 7 FROM n; ANALYZE`, table, customers))
		rig.Must(err)
	}
	rig.Must(db.Close())
	const properties = "properties: {id: {type: integer, required: true}, name: string, email: string, city: string, visits: integer}"
	rig.WriteDomain(dir, "shop", map[string]string{
		"domain.yaml": fmt.Sprintf(`{name: Shop, ontology: shop.yaml, sources: {primary: {url: %q, managed: false}}}`, url),
		"shop.yaml":   "entities: {Keyed: {key: id, readOnly: true, " + properties + "}, Keyless: {key: none, readOnly: true, " + properties + "}}",
	})
	return rig.Open(ctx, dir, "shop", app.Options{})
}

// comparePages times the reads, and apart from them the logging, which a server does in the background.
func comparePages(d *app.Domain) {
	const reads = 250 // about as many as a busy server logs at once
	who := d.Local(sif.Caller{User: "reader"}, app.CLI)
	var waited [2]time.Duration
	total := alternate(func(side int) {
		start := time.Now()
		for range reads {
			after := rand.IntN(customers - 100) // no row follows the page, since only a key gives it a cursor
			batch := fmt.Appendf(nil, `[{"op": "find", "entity": %q, "filters": {"id": {"gt": %d, "lte": %d}}, "sort": [{"field": "id"}], "limit": 100}]`,
				[]string{"Keyed", "Keyless"}[side], after, after+100)
			r := d.Submit(ctx, who, app.Submission{Text: batch})
			if _, err := json.Marshal(r); err != nil || r.Status != sif.OK || len(r.Results[0].Rows) != 100 {
				log.Fatal(r, err)
			}
		}
		waited[side] += time.Since(start)
		page, err := d.Audit(ctx, who, audit.Filter{Limit: 1})
		rig.Must(err)
		if seen := page.Records[0].Seen; (len(seen) == 1 && len(seen[0].Keys) == 100) != (side == 0) {
			log.Fatal("the record keeps ", seen)
		}
	})
	report("a page of 100 rows, until it is answered", reads, waited)
	report("the same, with its logging and indexing", reads, total)
}

// alternate lets ontogate, which is side 0, and its peer take turns, and returns the total time of each.
func alternate(run func(side int)) (total [2]time.Duration) {
	for turn := range *turns {
		for i := range 2 {
			side := (turn + i) % 2
			start := time.Now()
			run(side)
			total[side] += time.Since(start)
		}
	}
	return total
}

// report prints the mean times of so many calls a turn.
func report(job string, calls int, total [2]time.Duration) {
	mean := func(side int) float64 { return total[side].Seconds() * 1000 / float64(calls**turns) }
	fmt.Printf("| %s | %s | %.2f | %.2f | %.2f |\n", rig.StoreName(*postgres), job, mean(0), mean(1), mean(0)/mean(1))
}
