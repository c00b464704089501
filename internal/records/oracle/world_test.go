package oracle_test

import (
	_ "embed" // for the ontology
	"encoding/json"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // for the zones

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

//go:embed shop.ontology.yaml
var shopOntology string

// A table holds the rows of an entity, or the result of a find. Their order settles ties.
type table struct {
	entity  *ontology.Entity // nil for a result
	columns []string
	types   map[string]valueType
	key     []string
	rows    []*row
}

type row struct{ values map[string]value }

func (t *table) add(column string, typ valueType) {
	if t.types == nil {
		t.types = map[string]valueType{}
	}
	if _, known := t.types[column]; !known {
		t.columns = append(t.columns, column)
	}
	t.types[column] = typ
}

// A world is all the rows of the shop. Those of each table have the ids 1, 2, and so on.
type world struct {
	calendar
	tables map[string]*table
	tagged [][2]int // products with their tags
}

// entities lists the tables, each after those that it refers to, with their numbers of rows.
var entities = []struct {
	name string
	rows int
}{{"Region", 3}, {"Customer", 12}, {"Sale", 26}, {"Tag", 5}, {"Product", 8}, {"Line", 36}}

var (
	words    = []string{"ann", "Ann", "ann ", "Émile", "emile", "Straße", "STRASSE", "50%_off", "a\\b", "z😀z", "10", "9", "it's"}
	profiles = []string{
		`{"age":31,"home":{"city":"Oslo"},"likes":["tea",3]}`, `{"age":7.25,"home":{"city":"oslo "},"likes":["Tea"]}`, `{"age":-2,"likes":[]}`,
		`{"age":"old","home":"none","likes":"tea"}`, `{"age":null,"home":{"city":true}}`, `{"age":31,"home":{"city":12},"likes":[["tea"],"3"]}`, `[1]`,
	}
	// days are those of the rows' dates: the ends of months and years, and changes of the clocks in the zones of the tests.
	days = []string{
		"2023-10-01", "2023-11-05", "2023-12-31", "2024-01-01", "2024-01-31", "2024-02-10", "2024-02-29", "2024-03-09", "2024-03-10", "2024-03-31",
		"2024-04-07", "2024-09-08", "2024-10-06", "2024-11-03",
	}
)

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func newWorld(t *testing.T, zone string, seed uint64) *world {
	location, err := time.LoadLocation(zone)
	must(t, err)
	shop, err := ontology.Parse("shop.ontology.yaml", []byte(shopOntology))
	must(t, err)
	w := &world{calendar: calendar{location, time.Date(2024, 4, 1, 2, 30, 0, 0, time.UTC)}, tables: map[string]*table{}}
	r := rand.New(rand.NewPCG(seed, 0))
	for _, e := range entities {
		tab := &table{entity: shop.Entity(e.name), key: []string{"id"}}
		w.tables[e.name] = tab
		for _, p := range tab.entity.Properties {
			tab.add(p.Name, w.typeOf(p))
		}
		for range e.rows {
			tab.rows = append(tab.rows, randomRow(r, tab, len(tab.rows)+1))
		}
	}
	for product := range len(w.tables["Product"].rows) {
		for _, tag := range r.Perm(len(w.tables["Tag"].rows) - 1)[:r.IntN(4)] {
			w.tagged = append(w.tagged, [2]int{product + 1, tag + 1})
		}
	}
	return w
}

func (w *world) typeOf(p *ontology.Property) valueType {
	kinds := map[ontology.Type]kind{
		ontology.String: text, ontology.Text: text, ontology.Float: float, ontology.Boolean: boolean,
		ontology.Date: date, ontology.DateTime: instant, ontology.JSON: document,
	}
	typ := valueType{kind: kinds[p.Type], scale: p.Scale, whole: p.Type == ontology.Integer}
	if p.Values != nil {
		typ.members = p.Values.Members
	}
	if p.Relation != nil {
		typ.target = w.tables[p.Relation.To.Name]
	}
	return typ
}

func randomRow(r *rand.Rand, tab *table, id int) *row {
	values := map[string]value{}
	for _, p := range tab.entity.Stored() {
		if r.IntN(7) > 0 {
			values[p.Name] = randomValue(r, tab.types[p.Name])
		}
	}
	values["id"] = whole(id)
	return &row{values}
}

// randomValue draws from few values, so that there are ties. Its floats add up exactly in any order.
func randomValue(r *rand.Rand, typ valueType) value {
	switch {
	case typ.target != nil && len(typ.target.rows) == 0:
		return nil
	case typ.target != nil:
		return pick(r, typ.target.rows...).values["id"]
	case typ.members != nil:
		return pick(r, typ.members...)
	case typ.whole:
		return whole(r.IntN(11) - 2)
	}
	midnight, _, _ := parseTime(pick(r, days...))
	switch typ.kind {
	case exact:
		return roundAway(big.NewRat(pick[int64](r, 0, 125, 2500, 10000, -3335, 19995, r.Int64N(900000)), 1000), typ.scale)
	case float:
		return float64(r.IntN(40)-8) / 4
	case text:
		return pick(r, words...)
	case boolean:
		return r.IntN(2) == 0
	case date:
		return midnight
	case instant:
		return midnight.Add(time.Duration(r.IntN(20)-2)*30*time.Minute - pick(r, 0, 0, time.Millisecond))
	}
	return pick(r, profiles...)
}

// related returns the rows that a relation leads to.
func (w *world) related(from *row, rel *ontology.Relation) []*row {
	return filter(w.tables[rel.To.Name].rows, func(to *row) bool {
		if rel.Through == nil {
			local := from.values[rel.Local.Name]
			remote := to.values[rel.Remote.Name]
			return local != nil && remote != nil && toInt(local) == toInt(remote)
		}
		pair := [2]int{toInt(from.values["id"]), toInt(to.values["id"])}
		if rel.From.Name == "Tag" {
			slices.Reverse(pair[:])
		}
		return slices.Contains(w.tagged, pair)
	})
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(x T) bool { return !keep(x) })
}

// literal returns a value as a batch gives it.
func (t valueType) literal(v value) sif.Value {
	switch {
	case v == nil || t.kind == boolean:
		return v
	case t.numeric():
		return json.Number(t.spell(v))
	case t.kind == document:
		return sif.JSON(v.(string))
	}
	return t.spell(v)
}

func (t *table) create(r *row) sif.Op {
	data := sif.Data{}
	for name, v := range r.values {
		data[name] = t.types[name].literal(v)
	}
	return sif.Op{Op: sif.Create, Entity: t.entity.Name, Data: data}
}

func byID(id int) sif.Filters { return sif.Filters{"id": sif.Is(id)} }

// writes returns the operations that fill a store.
func (w *world) writes() (ops []sif.Op) {
	for _, e := range entities {
		for _, r := range w.tables[e.name].rows {
			ops = append(ops, w.tables[e.name].create(r))
		}
	}
	for _, pair := range w.tagged {
		ops = append(ops, sif.Op{
			Op: sif.Link, Relation: "tags",
			From: &sif.Lookup{Entity: "Product", Filters: byID(pair[0])}, To: &sif.Lookup{Entity: "Tag", Filters: byID(pair[1])},
		})
	}
	return ops
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
