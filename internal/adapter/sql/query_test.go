package sql

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// A txUse is one use of a transaction.
type txUse func(*testing.T, *tx) error

func find(q *source.Query) txUse {
	return func(t *testing.T, tx *tx) error {
		_, err := tx.Find(t.Context(), q)
		return err
	}
}

// aggregate groups the rows of an entity by all of some columns but the measures.
func aggregate(e *ontology.Entity, columns ...source.Field) txUse {
	block := &source.Select{Entity: e, Grouped: true}
	for _, f := range columns {
		formula.Add(block, f)
	}
	return func(t *testing.T, tx *tx) error {
		return tx.Select(t.Context(), block, func([]sif.Value) error { return nil })
	}
}

func TestGoldenSQL(t *testing.T) {
	for kind, url := range dialectURLs {
		t.Run(kind, func(t *testing.T) {
			s := openShop(t, url, nil)
			r := s.record()
			tx := s.beginWrite(t)
			var got strings.Builder
			fmt.Fprintf(&got, "-- the tables\n%s;\n", strings.Join(s.createStatements(), ";\n"))
			for _, c := range goldenCases(s) {
				r.sent = nil
				must(t, c.call(t, tx))
				fmt.Fprintf(&got, "\n-- %s\n", c.name)
				for _, sent := range r.sent {
					fmt.Fprintf(&got, "%s;\n", sent.text)
					for _, arg := range sent.args {
						fmt.Fprintf(&got, "--   %#v\n", arg)
					}
				}
			}
			file := "testdata/" + kind + ".golden.sql"
			if *update {
				must(t, os.WriteFile(file, []byte(got.String()), 0o644))
			}
			want, err := os.ReadFile(file)
			must(t, err)
			if got.String() != string(want) {
				t.Errorf("the SQL differs from %s; run with -update and read the diff. Got:\n%s", file, got.String())
			}
		})
	}
}

type goldenCase struct {
	name string
	call txUse
}

func goldenCases(s *shop) []goldenCase {
	id := field(s.order, "id")
	total := field(s.order, "total")
	note := field(s.order, "note")
	placed := field(s.order, "placed")
	name := field(s.customer, "name")
	toCustomer := s.order.Relation("customer")
	toOrders := s.customer.Relation("orders")
	customerName := source.Field{Via: []source.Hop{{Relation: toCustomer}}, Property: name.Property}
	spent := source.Field{Property: s.customer.Property("spent"), Rollup: &source.Rollup{Over: source.Hop{Relation: toOrders}, Fn: sif.Sum, Of: &total}}
	large := source.Compare{Field: total, Op: sif.Gte, Value: sif.Decimal("99.50")}
	ann := source.Compare{Field: name, Op: sif.Eq, Value: "Ann"}
	noon := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	key := source.Row{"id": int64(7)}
	orders := func(where source.Cond) txUse { return find(findIDs(s.order, where)) }
	return []goldenCase{
		{"a decimal and a datetime", orders(source.And{large, source.Compare{Field: placed, Op: sif.Lt, Value: noon}})},
		{"an empty And holds, an empty Or does not", orders(source.Or{source.And{}, source.Or{}})},
		{"Not keeps nulls", orders(source.Not{Cond: large})},
		{"null and not null", orders(source.Or{source.IsNull{Field: note}, source.Not{Cond: source.IsNull{Field: total}}})},
		{"a list", orders(source.In{Field: note, Values: []sif.Value{"a", `b"`, `c\`}})},
		{"a search knows no wildcards", orders(source.Compare{Field: note, Op: sif.StartsWith, Value: "5%.B"})},
		{"a to-one relation", orders(source.Related{Hop: source.Hop{Relation: toCustomer, Where: ann}})},
		{"no related row", find(findIDs(s.customer, source.Not{Cond: source.Related{Hop: source.Hop{Relation: toOrders, Where: large}}}))},
		{"a page with a field of a related row", find(&source.Query{
			Entity: s.order, Fields: []source.Field{id, customerName}, Sort: []source.Order{{Field: total, Desc: true}, {Field: id}}, Limit: 10, Offset: 20,
		})},
		{"a subquery in the condition of an outer join", find(&source.Query{Entity: s.order, Limit: 10, Fields: []source.Field{{
			Via: []source.Hop{{Relation: toCustomer, Where: source.Related{Hop: source.Hop{Relation: toOrders}}}}, Property: name.Property,
		}}})},
		{"nulls last", find(&source.Query{Entity: s.order, Fields: []source.Field{id}, Sort: []source.Order{{Field: note}, {Field: id}}, Limit: 10})},
		{"a rollup", find(&source.Query{Entity: s.customer, Fields: []source.Field{spent}, Limit: 10})},
		{"the first rows of each customer", find(&source.Query{
			Entity: s.order, Fields: []source.Field{id}, Sort: []source.Order{{Field: id}}, Per: toCustomer.Local, PerLimit: 2, Limit: 10,
		})},
		{"an exact average", aggregate(s.order, formula.Measure(sif.Avg, &total, nil))},
		{"a count by month", aggregate(s.order, formula.Call(source.Call{Fn: source.Cut, Unit: sif.Month, Args: []source.Field{placed}}), formula.Measure(sif.Count, nil, nil))},
		{"a filtered sum of quotients", aggregate(s.order, formula.Measure(sif.Sum, new(formula.Call(source.Call{Fn: sif.Divide, Args: []source.Field{total, id}})), source.IsNull{Field: note}))},
		{"insert", func(t *testing.T, tx *tx) error {
			_, err := tx.Insert(t.Context(), s.customer, source.Row{"id": int64(1), "name": "Ann", "vip": true})
			return err
		}},
		{"update", func(t *testing.T, tx *tx) error {
			return tx.Update(t.Context(), s.order, key, source.Row{"note": nil, "total": sif.Decimal("1.00")})
		}},
		{"delete", func(t *testing.T, tx *tx) error { return tx.Delete(t.Context(), s.order, key) }},
	}
}

// awkwardText has each character that means something in SQL, in a driver's placeholders or in a template.
const awkwardText = "zebra'\"`\\; -- /* ? $1 @ {x,y} %_"

func TestValuesNeverBecomeSQL(t *testing.T) {
	for kind, url := range dialectURLs {
		t.Run(kind, func(t *testing.T) {
			s := openShop(t, url, nil)
			r := s.record()
			tx := s.beginWrite(t)
			// statements returns the SQL of every kind of call, with text for each value.
			statements := func(text string) (texts []string) {
				r.sent = nil
				note := field(s.order, "note")
				conds := []source.Cond{source.In{Field: note, Values: []sif.Value{text, text + "2"}}}
				for _, op := range []sif.Operator{sif.Eq, sif.Gt, sif.Gte, sif.Lt, sif.Lte, sif.Contains, sif.StartsWith} {
					conds = append(conds, source.Compare{Field: note, Op: op, Value: text})
				}
				must(t, find(findIDs(s.order, source.Or(conds)))(t, tx))
				_, err := tx.Insert(t.Context(), s.order, source.Row{"id": int64(1), "note": text})
				must(t, err)
				must(t, tx.Update(t.Context(), s.order, source.Row{"id": int64(1)}, source.Row{"note": text}))
				for _, sent := range r.sent {
					texts = append(texts, sent.text)
				}
				return texts
			}
			// Both have the same letters, since a search expands those that fold to several.
			got := statements(awkwardText)
			want := statements("zebra 1 x y !")
			if len(got) != 3 || !slices.Equal(got, want) {
				t.Errorf("the SQL depends on the values:\n%q\n%q", got, want)
			}

			r.sent = nil
			long := source.In{Field: field(s.order, "note"), Values: slices.Repeat([]sif.Value{awkwardText}, 1000)}
			must(t, find(findIDs(s.order, long))(t, tx))
			if text := r.sent[0].text; strings.Contains(text, "zebra") {
				t.Errorf("a long list is in the SQL: %.200s", text)
			}
		})
	}
}

// A seed may write a row before the one that it refers to.
func TestARowThatComesEarlyIsHeldToOtherForeignKeys(t *testing.T) {
	for _, kind := range []string{"mariadb", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			address := testserver.SQL[kind](t)
			s := openShop(t, address, nil)
			s.install(t)
			testserver.Exec(t, address, "CREATE TABLE issued (id bigint PRIMARY KEY); INSERT INTO issued VALUES (1); ALTER TABLE `order` ADD CONSTRAINT zz FOREIGN KEY (id) REFERENCES issued (id)")
			tx := s.beginWrite(t)
			_, err := tx.Insert(t.Context(), s.order, source.Row{"id": int64(1), "customer": int64(7)})
			must(t, err)
			_, err = tx.Insert(t.Context(), s.order, source.Row{"id": int64(2), "customer": int64(7)})
			if e, ok := errors.AsType[*source.Error](err); !ok || e.Failure != source.Referenced {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAwkwardNamesAndValuesRoundTrip(t *testing.T) {
	mappings := map[string]source.Mapping{"Order": {
		Table:   "or\"d`er's @ ?",
		Columns: map[string]source.Column{"note": {Name: "select \"a\" `b` $1"}, "total": {Name: "@;--"}},
	}}
	for kind, database := range testserver.SQL {
		t.Run(kind, func(t *testing.T) {
			s := openShop(t, database(t), mappings)
			s.install(t)
			tx := s.beginWrite(t)
			_, err := tx.Insert(t.Context(), s.order, source.Row{"id": int64(1), "note": awkwardText, "total": sif.Decimal("0.10")})
			must(t, err)
			_, err = tx.RunFixture(t.Context(), "fixture.sql", []byte("SELECT 1"))
			must(t, err)
			note := field(s.order, "note")
			q := findIDs(s.order, source.And{
				source.In{Field: note, Values: []sif.Value{awkwardText, "other"}},
				source.Compare{Field: note, Op: sif.Contains, Value: awkwardText[3:]},
			})
			q.Fields = []source.Field{note, field(s.order, "total")}
			got, err := tx.Find(t.Context(), q)
			must(t, err)
			if want := [][]sif.Value{{awkwardText, sif.Decimal("0.10")}}; !reflect.DeepEqual(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// An unknownCond is a condition of a type that no adapter knows.
type unknownCond struct{ source.And }

func TestUnknownNodesFailTheQuery(t *testing.T) {
	for kind, url := range dialectURLs {
		s := openShop(t, url, nil)
		r := s.record()
		tx := s.beginWrite(t)
		total := field(s.order, "total")
		hop := source.Hop{Relation: s.order.Relation("customer"), Where: unknownCond{}}
		orders := func(where source.Cond) txUse { return find(findIDs(s.order, where)) }
		for name, c := range map[string]txUse{
			"at the top":   orders(unknownCond{}),
			"in And":       orders(source.And{unknownCond{}}),
			"in Or":        orders(source.Or{source.And{}, unknownCond{}}),
			"in Not":       orders(source.Not{Cond: unknownCond{}}),
			"in Related":   orders(source.Related{Hop: hop}),
			"nil in Or":    orders(source.Or{nil}),
			"in a path":    orders(source.IsNull{Field: source.Field{Via: []source.Hop{hop}, Property: s.customer.Property("name")}}),
			"an operator":  orders(source.Compare{Field: total, Op: sif.Ne, Value: sif.Decimal("1.00")}),
			"an aggregate": aggregate(s.order, formula.Measure("mode", &total, nil)),
		} {
			r.sent = nil
			if err := c(t, tx); err == nil || !strings.Contains(err.Error(), "unknown") || r.sent != nil {
				t.Errorf("%s, %s: got %v, and sent %v", kind, name, err, r.sent)
			}
		}
	}
}
