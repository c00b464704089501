// Command stores times finds with one relation step beside the native queries that give the same answers.
package main

import (
	"context"
	"embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/sif"
)

//go:embed shop
var domainFiles embed.FS

var (
	sales     = flag.Int("sales", 1_000_000, "rows of the large table; the small one has a tenth")
	only      = flag.String("stores", "postgres,mongo,adopted", "the stores to measure")
	duration  = flag.Duration("time", 3*time.Second, "how long to measure each case")
	caseCount = flag.Int("shapes", len(findCases), "how many of the finds to measure")
	keep      = flag.Bool("keep", false, "keep the database, for the next run to use")
	profile   = flag.String("profile", "", "write a CPU profile to this file")
)

const (
	database = "ontogate_bench"
	// A town has 100 customers and a day 1,000 sales, when there are a million.
	towns, days = 1000, 1000
)

type customer struct {
	ID    int64  `json:"id" bson:"id"`
	Name  string `json:"name" bson:"name"`
	Town  int64  `json:"town" bson:"town"`
	Sales []sale `json:"sales,omitempty" bson:"sales,omitempty"`
}

type sale struct {
	ID       int64     `json:"id" bson:"id"`
	Status   string    `json:"status" bson:"status"`
	Total    money     `json:"total" bson:"total"`
	Customer *customer `json:"customer,omitempty" bson:"buyer,omitempty"`
}

var statuses = []string{"open", "paid", "paid", "shipped", "returned", "paid", "shipped"}

// A findCase is a find with a number in it, which differs from call to call.
type findCase struct{ name, find string }

const (
	saleFields = `"fields":["id","status","total"]`
	paidSales  = `"entity":"Sale","filters":{"day":%d,"status":"paid"},` + saleFields + `,"relations":[{"rel":"customer"}]`
)

// The cases, by their index.
const (
	byDay = iota
	byDayFixed
	byTown
	byCustomer
	byTotal
)

var findCases = []findCase{
	{"50 paid sales of a day, each with its customer", paidSales},
	{"the same, beside a statement with the status built in", paidSales},
	{"50 customers of a town, each with its 10 sales", `"entity":"Customer","filters":{"town":%d},"relations":[{"rel":"sales",` + saleFields + `}]`},
	{"a day's sales to a tenth of the towns", `"entity":"Sale","filters":{"day":%d},` + saleFields + `,"relations":[{"rel":"customer","filters":{"town":{"lt":100}}}]`},
	{"the sales of one total, without an index", `"entity":"Sale","filters":{"total":%d},` + saleFields + `,"relations":[{"rel":"customer"}]`},
}

// A store is a database with its own driver.
type store interface {
	// fill loads the rows, unless they are there, and indexes town and day.
	fill(ctx context.Context) error
	// ask runs the case of that index, and returns a list of sales or of customers.
	ask(ctx context.Context, shape, n int) (any, error)
	close(ctx context.Context, drop bool) error
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	fmt.Println("| store | find | native | ontogate | ratio | queries |\n|---|---|--:|--:|--:|--:|")
	for name := range strings.SplitSeq(*only, ",") {
		run := compare
		if name == "adopted" {
			run = compareAdopted
		}
		if err := run(context.Background(), name); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func compare(ctx context.Context, name string) error {
	open := map[string]func(ctx context.Context, server, address string) (store, error){"postgres": openPostgres, "mongo": openMongo}[name]
	server := os.Getenv("ONTOGATE_TEST_" + strings.ToUpper(name))
	u, err := url.Parse(server)
	if open == nil || server == "" || err != nil {
		return fmt.Errorf("no such server: run bench/stores/run, with postgres, mongo or adopted")
	}
	u.Path = "/" + database
	native, err := open(ctx, server, u.String())
	if err != nil {
		return err
	}
	defer func() {
		if err := native.close(ctx, !*keep); err != nil {
			log.Print(err)
		}
	}()
	dir, err := os.MkdirTemp("", "ontogate-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(filepath.Join(dir, app.DomainsDir), domainFiles); err != nil {
		return err
	}
	env := map[string]string{"SHOP_URL": u.String()}
	w, err := app.Open(ctx, dir, app.Options{Resident: true, Env: func(name string) (string, bool) { return env[name], env[name] != "" }})
	if err != nil {
		return err
	}
	defer w.Close()
	d, err := install(ctx, w)
	if err == nil {
		err = native.fill(ctx)
	}
	if err != nil {
		return err
	}
	stop, err := startProfile()
	if err != nil {
		return err
	}
	defer stop()
	for i, s := range findCases[:min(max(*caseCount, 0), len(findCases))] {
		if i == byDayFixed && name == "mongo" { // which has no prepared statements
			continue
		}
		figures, err := measure(ctx, d, s.find, func(n int) (any, error) { return native.ask(ctx, i, n) })
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Printf("| %s | %s | %s |\n", name, s.name, figures)
	}
	return nil
}

// startProfile profiles the CPU until stop is called, if that was asked for.
func startProfile() (stop func(), _ error) {
	if *profile == "" {
		return func() {}, nil
	}
	file, err := os.Create(*profile)
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		_ = file.Close() // a profile that is cut short does not open
	}, pprof.StartCPUProfile(file)
}

func install(ctx context.Context, w *app.Workspace) (*app.Domain, error) {
	d, err := w.Acquire("shop")
	if err != nil {
		return nil, err
	}
	p, err := d.Provisioner(d.Local(sif.Caller{}, app.CLI))
	if err == nil {
		_, err = p.Install(ctx, false)
	}
	return d, err
}

// measure lets the two sides take turns, each going first half the time. The
// first rounds are not timed, but have to give equal answers.
func measure(ctx context.Context, d *app.Domain, find string, native func(n int) (any, error)) (string, error) {
	const checked, least = 3, 7
	who := d.Local(sif.Caller{}, app.CLI)
	queries := 0
	var times [2][]time.Duration
	end := time.Now().Add(*duration)
	for round := 0; round < checked+least || time.Now().Before(end); round++ {
		n := (round*37 + 1) % days
		batch := []byte(`{"operations":[{"op":"find",` + fmt.Sprintf(find, n) + `}]}`)
		var theirs any
		var ours sif.Response
		var err error
		sides := [2]func(){
			func() { theirs, err = native(n) },
			func() { ours = d.Submit(ctx, who, app.Submission{Text: batch, Trace: round == 0}) },
		}
		for _, side := range [2]int{round % 2, 1 - round%2} {
			start := time.Now()
			sides[side]()
			times[side] = append(times[side], time.Since(start))
		}
		if err != nil {
			return "", err
		}
		if ours.Status != sif.OK {
			return "", ours.Errors
		}
		queries = max(queries, len(ours.Trace))
		if round < checked {
			want, _ := json.Marshal(theirs)
			if got, _ := json.Marshal(ours.Results[0].Rows); string(got) != string(want) || len(ours.Results[0].Rows) == 0 {
				return "", fmt.Errorf("the answers are empty or differ:\n%.500s\n%.500s", want, got)
			}
		}
	}
	theirs := median(times[0][checked:])
	ours := median(times[1][checked:])
	return fmt.Sprintf("%.2f ms | %.2f ms | %.2f | %d", theirs, ours, ours/theirs, queries), nil
}

func median(times []time.Duration) (milliseconds float64) {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// Both stores get the same rows, which a multiplicative hash scatters over the days and customers.

func nthCustomer(i int) (id int64, name string, town int64) {
	return int64(i + 1), fmt.Sprint("Customer ", i+1), int64(i * 7 % towns)
}

func nthSale(i int) (id, day int64, status, total string, customer int64) {
	cents := i * 7919 % 100_000
	return int64(i + 1), int64(uint32(i) * 2654435761 >> 8 % days), statuses[i%len(statuses)], fmt.Sprintf("%d.%02d", cents/100, cents%100), int64(i*104729%(*sales/10) + 1)
}
