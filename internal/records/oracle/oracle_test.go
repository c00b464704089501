// Package oracle_test holds a plain, slow interpreter of finds over rows in memory, and tests that the engine agrees with it.
// The interpreter follows docs/questions.md and docs/intents.md, and shares no code with engine, exec or formula.
//
// A failure names its question by a number, which -question takes to ask just that one and show its statements.
package oracle_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

var (
	firstQuestion = flag.Uint64("question", 0, "the number of the first question")
	questionCount = flag.Int("questions", 0, "how many questions to ask, if not as many as the mode of the tests says")
)

type question struct {
	number uint64
	ops    []sif.Op
	want   *table
}

func (w *world) questions(n int) (all []question) {
	if *firstQuestion > 0 || *questionCount > 0 {
		n = max(1, *questionCount)
	}
	for i := range uint64(n) {
		number := max(1, *firstQuestion) + i
		ops := w.question(number)
		all = append(all, question{number, ops, w.answer(ops)})
	}
	return all
}

// worlds runs a test in a zone with summer time and, in full mode, also where the clocks change at midnight or by half an hour.
func worlds(t *testing.T, test func(*testing.T, *world)) {
	zones := []string{"America/New_York", "America/Santiago", "Australia/Lord_Howe"}
	for i, zone := range zones[:testmode.Rounds(1, 1, len(zones))] {
		t.Run(zone[slices.Index([]byte(zone), '/')+1:], func(t *testing.T) { test(t, newWorld(t, zone, uint64(i+1))) })
	}
}

// ask returns the rows of a batch's last find. Unless it has a limit, it reads them in pages of some size, and calls between after each.
func ask(t *testing.T, d *trial.Domain, ops []sif.Op, size int, between func()) (rows []sif.Row, _ error) {
	ops = slices.Clone(ops)
	last := &ops[len(ops)-1]
	paged := last.Limit == nil
	if paged {
		last.Limit = &size
	}
	for range 1000 {
		r := d.Submit(t.Context(), batch(t, ops...))
		for _, statement := range r.Trace {
			if *firstQuestion > 0 && *questionCount == 0 {
				t.Log(statement.Query, statement.Args)
			}
		}
		if r.Status != sif.OK {
			return nil, fmt.Errorf("%s: %w", r.Status, r.Errors)
		}
		result := r.Results[len(ops)-1]
		rows = append(rows, result.Rows...)
		if !paged || !result.More {
			return rows, nil
		}
		last.After = result.Next
		between()
	}
	return nil, fmt.Errorf("the pages do not end")
}

// agree asks each question, and every third in pages.
func agree(t *testing.T, d *trial.Domain, questions []question) {
	failures := 0
	for _, q := range questions {
		size := 1000
		if q.number%3 == 0 {
			size = len(q.want.rows)/3 + 1
		}
		got, err := ask(t, d, q.ops, size, func() {})
		if err == nil {
			err = q.want.differs(got)
		}
		if err != nil {
			t.Errorf("question %d: %v\n%s", q.number, err, asJSON(t, q.ops))
			failures++
		}
		if failures > 10 {
			t.FailNow()
		}
	}
}

// differs returns the first difference between the oracle's rows and the engine's.
func (t *table) differs(got []sif.Row) error {
	if len(got) != len(t.rows) {
		return fmt.Errorf("got %d rows, want %d", len(got), len(t.rows))
	}
	for i, want := range t.rows {
		for _, name := range t.columns {
			if !slices.Contains(got[i].Names, name) {
				return fmt.Errorf("the rows lack %s", name)
			}
			if err := t.types[name].differs(got[i].Get(name), want.values[name]); err != nil {
				return fmt.Errorf("row %d, %s: %w", i, name, err)
			}
		}
	}
	return nil
}

func (t valueType) differs(got sif.Value, want value) error {
	if nested, ok := want.(*table); ok {
		rows, _ := got.([]sif.Row)
		if one, ok := got.(sif.Row); ok {
			rows = append(rows, one)
		}
		return nested.differs(rows)
	}
	spelt := sif.Format(got)
	same := got == nil && want == nil
	switch {
	case got == nil || want == nil:
	case t.kind == float:
		f, ok := got.(float64)
		same = ok && math.Abs(f-want.(float64)) <= 1e-9*max(1, math.Abs(f))
	case t.kind == document:
		var a, b any
		same = json.Unmarshal([]byte(spelt), &a) == nil && json.Unmarshal([]byte(want.(string)), &b) == nil && reflect.DeepEqual(a, b)
	case t.anyScale:
		same = parseRat(spelt) != nil && t.compare(parseRat(spelt), want) == 0
	default:
		same = spelt == t.spell(want)
	}
	if !same {
		return fmt.Errorf("got %#v, want %s", got, t.spell(want))
	}
	return nil
}

// regional returns the world as the role of that name sees it from the first region.
func (w *world) regional() *world {
	seen := &world{calendar: w.calendar, tables: map[string]*table{}, tagged: w.tagged}
	for name, filters := range map[string]sif.Filters{
		"Region":   {"id": sif.Is(int64(1))},
		"Customer": {"region": sif.Is(int64(1))},
		"Sale":     {"customer.region": sif.Is(int64(1)), "status": {sif.Ne: "cancelled"}},
		"Line":     {"sale.customer.region": sif.Is(int64(1))},
		"Product":  {"stock": {sif.Ne: nil}, "id": {sif.Ne: int64(2)}},
		"Tag":      {"id": {sif.Ne: int64(1)}},
	} {
		own := *w.tables[name]
		own.rows = filter(own.rows, w.input(sif.Op{Entity: name}, nil).where(filters, nil).holds)
		seen.tables[name] = &own
	}
	return seen
}

// Each store answers as the oracle does, and a scoped caller as the oracle does on that caller's rows alone.
func TestTheEngineAgreesWithTheOracle(t *testing.T) {
	worlds(t, func(t *testing.T, w *world) {
		questions := w.questions(testmode.Rounds(40, 240, 2000))
		scoped := w.regional().questions(testmode.Rounds(20, 80, 1000))
		// both asks one in so many of the questions.
		both := func(t *testing.T, d *trial.Domain, share int) {
			agree(t, d, questions[:(len(questions)+share-1)/share])
			d.Caller = sif.Caller{Role: "regional", User: "1"}
			t.Run("scoped", func(t *testing.T) { agree(t, d, scoped[:(len(scoped)+share-1)/share]) })
		}
		sqlite := database(testserver.SQLite)
		layouts := map[string][]store{"functions": {functions}, "memory": {memoryGraph}, "two sources": {sqlite, database(testserver.Postgres)}}
		for name, newURL := range testserver.Databases {
			layouts[name] = []store{database(newURL)}
		}
		for name, stores := range layouts {
			t.Run(name, func(t *testing.T) {
				d := w.shop(t, stores...)
				if name == "mongodb" { // which takes many statements for a question
					both(t, d, 4)
					return
				}
				both(t, d, 1)
				if name != "sqlite" && (name != "postgres" || !testmode.Full()) {
					return
				}
				for split, l := range splits(d.Opened[0]) {
					t.Run(split, func(t *testing.T) { both(t, w.load(t, l.store), 2) })
				}
			})
		}
	})
}

// splits returns the ways of dividing the work between an SQL source and the engine.
func splits(s source.Source) map[string]limited {
	all := map[string]limited{
		"only Find": {Source: s},
		"no joins":  {s, source.Capabilities{Queries: true}, math.MaxInt},
	}
	for depth := range testmode.Rounds(2, 5, 9) {
		all[fmt.Sprint("depth ", depth)] = limited{s, source.Capabilities{Queries: true, Joins: true}, depth}
	}
	return all
}

// The copy's rows keep their keys of rows that it lacks, as a scoped caller's do.
func TestAScopedAnswerIsThatOfACopyWithOnlyTheCallersRows(t *testing.T) {
	worlds(t, func(t *testing.T, w *world) {
		seen := w.regional()
		unlinked := *w
		unlinked.tagged = filter(w.tagged, func(pair [2]int) bool {
			return slices.Contains(seen.tables["Product"].rows, w.tables["Product"].rows[pair[0]-1]) && slices.Contains(seen.tables["Tag"].rows, w.tables["Tag"].rows[pair[1]-1])
		})
		var tables map[string]source.Funcs
		copied := unlinked.shop(t, func(t *testing.T, config source.Config) source.Source {
			tables = trial.MemTables(config)
			return serve(t, config, tables)
		})
		for name, all := range w.tables {
			for _, r := range filter(all.rows, func(r *row) bool { return !slices.Contains(seen.tables[name].rows, r) }) {
				must(t, tables[name].Delete(t.Context(), source.Row{"id": int64(toInt(r.values["id"]))}))
			}
			if n := len(seen.tables[name].rows); n == 0 || n == len(all.rows) {
				t.Fatalf("the scope leaves %d of the %d rows of %s", n, len(all.rows), name)
			}
		}
		full := w.shop(t, database(testserver.SQLite))
		full.Caller = sif.Caller{Role: "regional", User: "1"}
		questions := seen.questions(testmode.Rounds(20, 150, 2000))
		agree(t, full, questions)
		agree(t, copied, questions)
	})
}

// Between pages, other sales come, change and go. Those that stay are each read once, in their order.
func TestPagesAddUpWhileOthersWrite(t *testing.T) {
	w := newWorld(t, "America/New_York", 1)
	sales := w.tables["Sale"]
	stores := map[string]store{"functions": functions, "sqlite": database(testserver.SQLite), "postgres": database(testserver.Postgres)}
	for name, newURL := range testserver.Databases {
		if testmode.Full() {
			stores[name] = database(newURL)
		}
	}
	for name, s := range stores {
		t.Run(name, func(t *testing.T) {
			d := w.shop(t, s)
			g := &generator{Rand: rand.New(rand.NewPCG(1, 2)), world: w}
			var others []int
			next := 0
			write := func() {
				next-- // so that among equal rows they come first, where they would move an offset
				op := sales.create(randomRow(g.Rand, sales, next))
				switch {
				case len(others) > 5:
					op = sif.Op{Op: sif.Delete, Entity: "Sale", Filters: byID(others[0])}
					others = others[1:]
				case len(others) > 0 && g.oneIn(3):
					delete(op.Data, "id")
					op = sif.Op{Op: sif.Update, Entity: "Sale", Filters: byID(pick(g.Rand, others...)), Data: op.Data}
				default:
					others = append(others, next)
				}
				d.Must(t, batch(t, op))
			}
			for range testmode.Rounds(3, 10, 100) {
				op := sif.Op{Op: sif.Find, Entity: "Sale", Fields: []string{"id"}}
				v := g.vocabulary(w.input(op, nil))
				v.names = filter(v.names, func(name string) bool { return !rollups.MatchString(name) })
				g.computeSome(&op, &v, g.IntN(3), false)
				op.Sort = g.sorts(v, g.IntN(3))
				got, err := ask(t, d, []sif.Op{op}, 3+g.IntN(4), write)
				if err == nil {
					err = w.find(op, nil).differs(filter(got, func(r sif.Row) bool { return r.Get("id").(int64) > 0 }))
				}
				if err != nil {
					t.Errorf("%v\n%s", err, asJSON(t, op))
				}
			}
		})
	}
}

// rollups matches the values that change with other sales.
var rollups = regexp.MustCompile("saleCount|paidTotal|usual|lastDue")
