// Import measures the import of a CSV file: through ontogate until its audit record is in the log,
// and as plain multi-row INSERTs into the same table. It fails unless both leave the same rows.
package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/bench/rig"
	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

var (
	postgres = flag.String("postgres", "", "an empty database, for both records and state; without it, SQLite")
	rows     = flag.Int("rows", 100_000, "in the file")
	turns    = flag.Int("turns", 5, "how often each side runs; the median counts")
	profile  = flag.String("cpuprofile", "", "a file for the profile")
	ctx      = context.Background()
)

const (
	cities = 200
	// perInsert is how many rows a plain INSERT has.
	perInsert = 250
	ontology  = `entities:
  City: {key: code, properties: {code: string}}
  Customer:
    key: id
    label: name
    properties:
      id: integer
      email: {type: string, required: true, unique: true}
      name: {type: string, required: true, maxLength: 100}
      born: date
      points: {type: integer, min: 0}
    relations:
      city: {to: City, inverse: customers}
`
)

func main() {
	flag.Parse()
	rig.StartProfile(*profile)
	defer pprof.StopCPUProfile()
	file := customers()
	var ours, plain []time.Duration
	for turn := range *turns {
		took, ourRows := measure(fmt.Sprint("ours", turn), func(d *app.Domain, _ *sql.DB) { importFile(d, file) })
		ours = append(ours, took)
		took, plainRows := measure(fmt.Sprint("plain", turn), func(_ *app.Domain, db *sql.DB) { insert(db, file) })
		plain = append(plain, took)
		if ourRows != plainRows {
			rig.Must(fmt.Errorf("the import has left %s, and the INSERTs %s", ourRows, plainRows))
		}
	}
	fmt.Printf("| %s | %.2f s | %.2f s | %.1f |\n", rig.StoreName(*postgres), median(ours), median(plain), median(ours)/median(plain))
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}

func customers() []byte {
	random := rand.New(rand.NewPCG(1, 1))
	file := []byte("id,email,name,born,points,city\n")
	for i := range *rows {
		name := strconv.FormatUint(random.Uint64(), 36)
		born := time.Unix(random.Int64N(1<<30), 0).UTC().Format(time.DateOnly)
		file = fmt.Appendf(file, "%d,%s@example.org,%s %s,%s,%d,c%d\n", i+1, name, name[:5], name[3:], born, random.IntN(10_000), random.IntN(cities))
	}
	return file
}

// measure times one side in a new domain, and sums up the rows that it has left.
func measure(name string, side func(*app.Domain, *sql.DB)) (took time.Duration, summary string) {
	dir := rig.NewDir(*postgres)
	d, provisioner := open(dir, name)
	driver := "pgx"
	address := *postgres
	if address == "" {
		driver = "sqlite3"
		address = "file:" + d.Workspace.EmbeddedPath(d.ID, "primary") + "?_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_txlock=immediate"
	}
	db, err := sql.Open(driver, address)
	rig.Must(err)
	runtime.GC()
	start := time.Now()
	side(d, db)
	took = time.Since(start)
	rig.Must(db.QueryRow(`SELECT count(*) || ' ' || sum(points) || ' ' || max(email) || ' ' || max(name) || ' ' || max(born) || ' ' || count(DISTINCT city) FROM customer`).Scan(&summary))
	rig.Must(db.Close())
	_, err = provisioner.Drop(ctx)
	rig.Must(err)
	d.Release()
	rig.Must(errors.Join(d.Workspace.Close(), os.RemoveAll(dir)))
	return took, summary
}

func open(dir, name string) (*app.Domain, *app.Provisioner) {
	seed := "code\n"
	for i := range cities {
		seed += fmt.Sprintf("c%d\n", i)
	}
	rig.WriteDomain(dir, name, map[string]string{
		"domain.yaml": `{name: Shop, ontology: shop.yaml, seed: [cities.csv], sources: {primary: {url: "${env.ONTOGATE_STATE:-embedded}"}}}`,
		"shop.yaml":   ontology,
		"cities.csv":  seed,
	})
	d := rig.Open(ctx, dir, name, app.Options{})
	return d, rig.Install(ctx, d)
}

func importFile(d *app.Domain, file []byte) {
	imported := d.Import(ctx, d.Local(sif.Caller{}, app.CLI), app.ImportRequest{Entity: "Customer", Name: "customers.csv", File: bytes.NewReader(file)})
	if imported.Created != *rows {
		log.Fatal(imported.Response.Errors)
	}
	logged, err := d.Workspace.DB.Get(ctx, "SELECT 1 FROM ontogate_audit WHERE domain = $1 AND kind = 'write' AND status = 'ok'", state.Args(d.ID), new(int))
	if err != nil || !logged {
		log.Fatal("the import is not in the audit log ", err)
	}
}

// insert reads the file, and sends its rows in one transaction, through a statement that is prepared once.
func insert(db *sql.DB, file []byte) {
	records, err := csv.NewReader(bytes.NewReader(file)).ReadAll()
	rig.Must(err)
	tx, err := db.Begin()
	rig.Must(err)
	prepared := map[int]*sql.Stmt{}
	for chunk := range slices.Chunk(records[1:], perInsert) {
		if prepared[len(chunk)] == nil {
			prepared[len(chunk)], err = tx.Prepare(statement(records[0], len(chunk)))
			rig.Must(err)
		}
		var args []any
		for _, cell := range slices.Concat(chunk...) {
			args = append(args, cell)
		}
		_, err = prepared[len(chunk)].Exec(args...)
		rig.Must(err)
	}
	rig.Must(tx.Commit())
}

func statement(columns []string, rows int) string {
	tuples := make([]string, rows)
	for i := range tuples {
		marks := slices.Repeat([]string{"?"}, len(columns))
		for j := range marks {
			if *postgres != "" {
				marks[j] = fmt.Sprint("$", i*len(columns)+j+1)
			}
		}
		tuples[i] = "(" + strings.Join(marks, ",") + ")"
	}
	return "INSERT INTO customer (" + strings.Join(columns, ", ") + ") VALUES " + strings.Join(tuples, ",")
}
