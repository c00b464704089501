// Command tpch times the queries of TPC-H as batches, beside their SQL on the same PostgreSQL database. Run it from the repository's root.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/sif"
)

var (
	scale   = flag.Int("scale", 1, "the scale factor")
	runs    = flag.Int("runs", 3, "how often each side runs each query")
	only    = flag.String("queries", "", "the numbers of the queries to run, with commas between; all by default")
	keep    = flag.Bool("keep", false, "keep the database, for the next run to use")
	explain = flag.Bool("sql", false, "also print the statements of each batch")

	//go:embed queries.txt
	queries string
)

const database = "ontogate_tpch"

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	server := os.Getenv("ONTOGATE_TEST_POSTGRES")
	u, err := url.Parse(server)
	if err != nil || server == "" {
		return errors.New("no server: run bench/tpch/run")
	}
	admin, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	_, missing := admin.Exec(ctx, "ALTER DATABASE "+database+" RESET ALL")
	if missing != nil {
		_, err = admin.Exec(ctx, "CREATE DATABASE "+database)
	}
	if err == nil { // for both sides. ontogate turns jit off in its own sessions
		_, err = admin.Exec(ctx, fmt.Sprintf("ALTER DATABASE %s SET work_mem = '64MB'; ALTER DATABASE %[1]s SET jit = off", database))
	}
	if err != nil {
		return err
	}
	if !*keep {
		defer func() {
			_, dropped := admin.Exec(ctx, "DROP DATABASE "+database+" WITH (FORCE)")
			err = errors.Join(err, dropped)
		}()
	}
	u.Path = "/" + database
	conn, err := pgx.Connect(ctx, u.String())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, empty := conn.Exec(ctx, "SELECT FROM regions"); empty != nil {
		if err := load(ctx, conn); err != nil {
			return err
		}
	}
	return compare(ctx, conn, u.String())
}

// A role is one way of running the queries, with the conditions that its scope adds to their SQL.
type role struct {
	caller sif.Caller
	scope  map[string]string
	ratios []float64
}

var scopeMark = regexp.MustCompile(`\{(\w+) (\w+)\}`)

func (r *role) sql(query string) string {
	return scopeMark.ReplaceAllStringFunc(query, func(mark string) string {
		m := scopeMark.FindStringSubmatch(mark)
		if r.scope == nil {
			return "true"
		}
		return m[2] + "." + r.scope[m[1]]
	})
}

func regionalScope() map[string]string {
	nations := "nation_id IN (SELECT id FROM nations WHERE region_id IN (SELECT id FROM regions WHERE name = '" + region + "'))"
	customers := "customer_id IN (SELECT id FROM customers WHERE " + nations + ")"
	return map[string]string{"customer": nations, "order": customers, "line": "order_id IN (SELECT id FROM orders WHERE " + customers + ")"}
}

func compare(ctx context.Context, conn *pgx.Conn, address string) error {
	dir, err := os.MkdirTemp("", "ontogate-tpch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w, err := open(ctx, dir, address)
	if err != nil {
		return err
	}
	defer w.Close()
	d, err := w.Acquire("tpch")
	if err != nil {
		return err
	}
	defer d.Release()
	roles := []*role{{}, {caller: sif.Caller{Role: "regional", User: region}, scope: regionalScope()}}
	fmt.Println("| query | SQL | ontogate | ratio | SQL, one region | ontogate, scoped | ratio |\n|--:|--:|--:|--:|--:|--:|--:|")
	for _, section := range strings.Split(queries, "\n== ")[1:] {
		number, rest, _ := strings.Cut(section, "\n")
		query, batch, _ := strings.Cut(rest, "\n--\n")
		if *only != "" && !slices.Contains(strings.Split(*only, ","), number) {
			continue
		}
		line := "| " + number
		for _, r := range roles {
			theirs, ours, err := measure(ctx, conn, r.sql(query), d, r.caller, batch)
			if err != nil {
				return fmt.Errorf("query %s as %+v: %w", number, r.caller, err)
			}
			r.ratios = append(r.ratios, ours/theirs)
			line += fmt.Sprintf(" | %.0f ms | %.0f ms | %.2f", theirs, ours, ours/theirs)
		}
		fmt.Println(line + " |")
	}
	fmt.Printf("| geometric mean | | | %.2f | | | %.2f |\n", geometricMean(roles[0].ratios), geometricMean(roles[1].ratios))
	fmt.Printf("| worst | | | %.2f | | | %.2f |\n", slices.Max(roles[0].ratios), slices.Max(roles[1].ratios))
	return nil
}

func geometricMean(ratios []float64) float64 {
	sum := 0.0
	for _, r := range ratios {
		sum += math.Log(r)
	}
	return math.Exp(sum / float64(len(ratios)))
}

// measure lets the two sides take turns at going first, wants equal answers, and returns the median milliseconds of each.
func measure(ctx context.Context, conn *pgx.Conn, query string, d *app.Domain, caller sif.Caller, batch string) (theirs, ours float64, err error) {
	var times [2][]time.Duration
	for round := range *runs {
		var want [][][]byte
		var got sif.Response
		sides := [2]func(){
			func() {
				result := conn.PgConn().ExecParams(ctx, query, nil, nil, nil, nil).Read()
				want = result.Rows
				err = result.Err
			},
			func() {
				got = d.Submit(ctx, d.Local(caller, app.CLI), app.Submission{Text: []byte(batch), YAML: true, Trace: *explain})
			},
		}
		for _, side := range [2]int{round % 2, 1 - round%2} {
			start := time.Now()
			sides[side]()
			times[side] = append(times[side], time.Since(start))
		}
		for _, s := range got.Trace {
			log.Printf("%s; -- %q", s.Query, s.Args)
		}
		if err == nil {
			err = check(got, want)
		}
		if err != nil {
			return 0, 0, err
		}
	}
	return median(times[0]), median(times[1]), nil
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return (times[len(times)/2] + times[(len(times)-1)/2]).Seconds() * 500
}

// check wants the same rows in the same order. An average or a quotient may have fewer places than PostgreSQL's, but six at least.
func check(got sif.Response, want [][][]byte) error {
	if got.Status != sif.OK {
		return got.Errors
	}
	last := got.Results[len(got.Results)-1]
	if last.Rows == nil {
		last.Rows = []sif.Row{{Values: []sif.Value{last.Value}}}
	}
	if len(last.Rows) != len(want) || len(want) == 0 {
		return fmt.Errorf("the batch has %d rows, and the SQL %d", len(last.Rows), len(want))
	}
	for i, row := range last.Rows {
		if !slices.EqualFunc(row.Values, want[i], sameCell) {
			return fmt.Errorf("row %d is %v, and in the SQL %s", i+1, row.Values, want[i])
		}
	}
	return nil
}

func sameCell(got sif.Value, want []byte) bool {
	text := sif.Format(got)
	_, places, _ := strings.Cut(text, ".")
	ours, _ := strconv.ParseFloat(text, 64)
	theirs, err := strconv.ParseFloat(string(want), 64)
	return text == string(want) || (err == nil && len(places) >= 6 && math.Abs(ours-theirs) <= 0.6e-6)
}
