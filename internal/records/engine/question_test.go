package engine_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

var shopFiles = map[string]string{"domain.yaml": `
name: Shop
ontology: shop.yaml
sources: {primary: "go:shop"}
defaultRole: owner
roles:
  owner: {allow: {"*": {verbs: ["*"]}}}
  clerk:
    allow:
      Buyer: {verbs: [find]}
      Sale: {verbs: [find], hide: [cost, takings], where: {size: {lte: medium}}}
`, "shop.yaml": `
valueSets: {Size: [small, medium, large]}
entities:
  Buyer:
    properties:
      name: string
      born: date
      vip: boolean
      prefs: json
      token: uuid
      bigSales: {type: integer, rollup: {fn: count, path: sales, filters: {sales.size: {gte: medium}}}}
      dearSales: {type: integer, rollup: {fn: count, path: sales, filters: {cost: {gt: 1}}}}
  Sale:
    properties: {price: decimal, cost: decimal, size: Size, at: datetime, weight: float}
    relations: {buyer: {to: Buyer, inverse: sales}}
    measures:
      takings: {fn: sum, field: price}
      profit: {fn: sum, field: margin}
      sold: {fn: count}
    derived:
      margin: {fn: subtract, of: [price, cost]}
      double: {fn: multiply, of: [price, 2]}
      profitPerSale: {fn: divide, of: [profit, sold], places: 2}
`}

func openShop(t *testing.T) *trial.Domain {
	d := trial.Load(t, shopFiles, nil, func(config source.Config) source.Source {
		s, err := source.Serve(trial.MemTables(config))(context.Background(), config)
		if err != nil {
			t.Fatal(err)
		}
		return s
	})
	for _, create := range []string{
		`"Buyer","data":{"name":"Ann"}`, `"Buyer","data":{"name":"Bo"}`, `"Buyer","data":{"name":"Cy"}`,
		`"Sale","data":{"buyer":1,"price":3,"cost":1,"size":"small"}`, `"Sale","data":{"buyer":1,"price":5,"cost":2,"size":"medium"}`,
		`"Sale","data":{"buyer":1,"price":20,"cost":9,"size":"large"}`,
	} {
		d.Must(t, trial.Batch(`{"op":"create","entity":`+create+`}`))
	}
	return d
}

// ask writes a batch of finds from YAML, in which each find of Sale leaves out its entity.
func ask(t *testing.T, finds ...string) string {
	for i, find := range finds {
		if !strings.HasPrefix(find, "entity") && !strings.HasPrefix(find, "from") {
			find = "entity: Sale, " + find
		}
		finds[i] = "{op: find, " + find + "}"
	}
	text := "[" + strings.Join(finds, ", ") + "]"
	node, err := doc.ParseYAML([]byte(text), doc.DefaultDepth)
	if err != nil {
		t.Fatal(text, err)
	}
	return string(node.JSON())
}

func TestFollowingAHintGivesABatchThatRuns(t *testing.T) {
	d := openShop(t)
	const count = "aggregate: {by: [buyer], measures: [{as: n, fn: count}]}"
	// Each case is a wrong find, the path of its error, words of the hint, and the find that they lead to. Two finds are joined by " ; ".
	for _, c := range [][4]string{
		{"filters: {size: {like: m%}}", "filters.size.like", "startsWith", "filters: {size: {startsWith: m}}"},
		{"filters: {price: {between: [1, 2]}}", "filters.price.between", `"gte"`, "filters: {price: {gte: 1, lte: 2}}"},
		{"filters: {price: {$gt: 1}}", "filters.price.$gt", "Did you mean gt?", "filters: {price: {gt: 1}}"},
		{"filters: {price: {isNull: true}}", "filters.price.isNull", "Write null", "filters: {price: null}"},
		{"filters: {buyer: {name: Ann}}", "filters.buyer.name", `"buyer.name"`, "filters: {buyer.name: Ann}"},
		{"entity: Buyer, filters: {prefs: {contains: red}}", "filters.prefs.contains", `"prefs.someKey"`, "entity: Buyer, filters: {prefs.someKey: {contains: red}}"},
		{"entity: Buyer, filters: {prefs: red}", "filters.prefs", `"has"`, "entity: Buyer, filters: {prefs: {has: red}}"},
		{"entity: Buyer, sort: prefs", "sort[0].field", `"prefs.someKey"`, "entity: Buyer, sort: prefs.someKey"},
		{"entity: Buyer, aggregate: {fn: max, field: prefs.age}", "aggregate.field", `"add"`, "entity: Buyer, compute: [{as: age, fn: add, of: [prefs.age, 0]}], aggregate: {fn: max, field: age}"},
		{"entity: Buyer, filters: {sales.price: 3}", "filters.sales.price", `"rel": "sales"`, "entity: Buyer, relations: [{rel: sales, filters: {price: 3}}]"},
		{"entity: Buyer, aggregate: {fn: sum, field: sales}", "aggregate.field", `"sales.id"`, "entity: Buyer, aggregate: {fn: sum, field: sales.id}"},
		{"filters: {n: {gt: 1}}, " + count, "filters.n", `"having"`, "having: {n: {gt: 1}}, " + count},
		{"having: {price: {gt: 1}}, " + count, "having.price", `"by"`, "having: {price: {gt: 1}}, aggregate: {by: [buyer, price], fn: count}"},
		{"sort: m, " + count, "sort[0].field", "n", "sort: n, " + count},
		{"compute: [{as: x, fn: divide, of: [price, n]}], " + count, "compute[0].of[0]", `"fn": "max"`,
			"compute: [{as: x, fn: divide, of: [highest, n]}], aggregate: {measures: [{as: n, fn: count}, {as: highest, fn: max, field: price}]}"},
		{"compute: [{as: r, fn: rank, sort: price}], filters: {r: 1}", "filters.r", `"having"`, "compute: [{as: r, fn: rank, sort: price}], having: {r: 1}"},
		{"compute: [{as: r, fn: rank, sort: price}], aggregate: {by: [r]}", "aggregate.by[0]", `"from"`, "as: a, compute: [{as: r, fn: rank, sort: price}] ; from: a, aggregate: {by: [r]}"},
		{"compute: [{as: r, fn: rank}]", "compute[0].sort", `"sort"`, "compute: [{as: r, fn: rank, sort: [{field: price, dir: desc}]}]"},
		{"compute: [{as: a, fn: abs, of: [b]}, {as: b, fn: abs, of: [a]}]", "compute[1].of[0]", "properties", "compute: [{as: a, fn: abs, of: [b]}, {as: b, fn: abs, of: [price]}]"},
		{"compute: [{as: price, fn: abs, of: [price]}]", "compute[0].as", `"price2"`, "compute: [{as: price2, fn: abs, of: [price]}]"},
		{"compute: [{as: x, fn: subtract, of: [now, at]}]", "compute[0].of[0]", `"elapsed"`, "compute: [{as: x, fn: elapsed, of: [at, now], unit: day}]"},
		{"compute: [{as: x, fn: elapsed, of: [at, now]}]", "compute[0].unit", "day", "compute: [{as: x, fn: elapsed, of: [at, now], unit: days}]"},
		{"compute: [{as: x, fn: sum, of: [price, cost]}]", "compute[0].of", `"add"`, "compute: [{as: x, fn: add, of: [price, cost]}]"},
		{"compute: [{as: x, fn: shift, of: [at, price], unit: day}]", "compute[0].of[1]", "Round", "compute: [{as: r, fn: round, of: [price]}, {as: x, fn: shift, of: [at, r], unit: day}]"},
		{"compute: [{as: x, fn: coalesce, of: [size, 1]}]", "compute[0].of", "all text", "compute: [{as: x, fn: coalesce, of: [size, {value: one}]}]"},
		{"aggregate: {fn: percentile, field: price, p: 90}", "aggregate.p", `"p": 0.9`, "aggregate: {fn: percentile, field: price, p: 0.9}"},
		{"aggregate: {by: [size], fn: count, fill: true}", "aggregate.fill", ":month", `aggregate: {by: ["at:month"], fn: count, fill: true}`},
		{`entity: Buyer, fields: ["born:hour"]`, "fields[0]", ":weekday", `entity: Buyer, fields: ["born:weekday"]`},
		{"fields: [takings]", "fields[0]", `[{"as": "takings"}]`, "aggregate: {measures: [{as: takings}]}"},
		{"aggregate: {measures: [{as: revenue}]}", "aggregate.measures[0].fn", "takings", "aggregate: {measures: [{as: takings}]}"},
		{"from: sales", "from", `"as"`, "as: sales ; from: sales"},
		{"as: a, " + count + " ; from: a, fields: [m]", "fields[0]", "n", "as: a, " + count + " ; from: a, fields: [n]"},
		{"entity: Buyer, as: a ; from: a, aggregate: {fn: count, field: sales}", "aggregate.field", `{"in": {"from"`,
			"entity: Buyer, as: a ; entity: Buyer, filters: {id: {in: {from: a, field: id}}}, aggregate: {fn: count, field: sales}"},
		{"filters: {price: {gt: {field: at}}}", "filters.price.gt", "own type", "filters: {price: {gt: {field: cost}}}"},
		{"after: abc", "after", "Leave after out", "limit: 50"},
	} {
		r := d.Submit(t.Context(), ask(t, strings.Split(c[0], " ; ")...))
		if r.Status != sif.Refused || len(r.Trace) > 0 || r.Errors[0].Path != c[1] || !strings.Contains(r.Errors[0].Hint, c[2]) {
			t.Errorf("%s: %s %v", c[0], r.Status, r.Errors)
		}
		d.Must(t, ask(t, strings.Split(c[3], " ; ")...))
	}
}

func TestAHintNamesOnlyOperatorsThatTheTypeTakes(t *testing.T) {
	d := openShop(t)
	word := regexp.MustCompile(`[a-zA-Z]+`)
	for name, value := range map[string]string{
		"price": "1", "size": "small", "at": "today", "weight": "1", "buyer.born": "today", "buyer.vip": "true",
		"buyer.prefs": "x", "buyer.name": "x", "buyer.token": "00000000-0000-1000-8000-0000000000ff",
	} {
		try := func(op sif.Operator) sif.Response {
			operand := value
			if strings.HasSuffix(string(op), "InOrder") || op == sif.In || op == sif.NotIn {
				operand = "[" + value + "]"
			}
			return d.Submit(t.Context(), ask(t, fmt.Sprintf("filters: {%s: {%s: %s}}", name, op, operand)))
		}
		for _, op := range sif.Operators() {
			for _, e := range try(op).Errors {
				for _, offered := range word.FindAllString(strings.NewReplacer("as in ", "", `{"ne": null}`, "").Replace(e.Hint), -1) {
					if slices.Contains(sif.Operators(), sif.Operator(offered)) && try(sif.Operator(offered)).Status != sif.OK {
						t.Errorf("%s on %s is answered with %q, and %s is refused too", op, name, e.Hint, offered)
					}
				}
			}
		}
	}
}

func TestTheSizeOfAQuestionIsBounded(t *testing.T) {
	d := openShop(t)
	numbered := func(n int, format string) []string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i+1, i)
		}
		return items
	}
	list := func(n int, format string) string { return "[" + strings.Join(numbered(n, format), ", ") + "]" }
	measures := func(n int) []string {
		return []string{"aggregate: {measures: " + list(n, "{as: m%d_%d, fn: count}") + "}"}
	}
	computed := func(n int) []string { return []string{"compute: " + list(n, "{as: c%d, fn: add, of: [price, %d]}")} }
	doubled := func(n int) []string {
		return []string{"compute: [{as: c0, fn: abs, of: [price]}, " + list(n, "{as: c%d, fn: add, of: [c%[2]d, c%[2]d]}")[1:]}
	}
	chained := func(n int) []string {
		return append([]string{"as: f0"}, append(numbered(n-1, "from: f%[2]d, as: f%[1]d"), fmt.Sprint("from: f", n-1))...)
	}
	branching := func(n int) []string {
		return append([]string{"as: f0"}, numbered(n, "from: f%[2]d, as: f%[1]d, filters: {id: {in: {from: f%[2]d, field: id}}}")...)
	}
	for _, c := range []struct {
		finds func(int) []string
		most  int
	}{{measures, 32}, {computed, 32}, {doubled, 7}, {chained, 16}, {branching, 6}} {
		d.Must(t, ask(t, c.finds(c.most)...))
		d.Expect(t, ask(t, c.finds(c.most+1)...), "refused limit_exceeded")
	}
}

func TestDefinitionsAreBoundInTheCallersView(t *testing.T) {
	d := openShop(t)
	d.Expect(t, ask(t, "aggregate: {measures: [takings, profitPerSale, {as: small, field: takings, filters: {size: small}}]}"), `[{"takings":"28.00","profitPerSale":"5.33","small":"3.00"}]`)
	d.Expect(t, ask(t, "filters: {margin: {gt: 2}}, sort: {field: margin, dir: desc}, fields: [margin]"), `[{"margin":"11.00"},{"margin":"3.00"}]`)
	d.Expect(t, ask(t, "entity: Buyer, limit: 1, fields: [bigSales, dearSales]"), `[{"bigSales":2,"dearSales":2}]`)
	d.Expect(t, ask(t, "entity: Buyer, aggregate: {fn: sum, field: sales.margin}"), `"16.00"`)

	d.Caller.Role = "clerk"
	if got := nearest.Names(d.Role("clerk").Definitions(d.Ontology.Entity("Sale"))); !slices.Equal(got, []string{"sold", "double"}) {
		t.Errorf("the clerk has %v", got)
	}
	d.Expect(t, ask(t, "aggregate: {measures: [sold, {as: all, fn: sum, field: double}]}"), `[{"sold":2,"all":"16.00"}]`)
	d.Expect(t, ask(t, "entity: Buyer, limit: 1, fields: [bigSales]"), `[{"bigSales":1}]`)
	for _, find := range []string{"fields: [margin]", "aggregate: {by: [size]}, having: {profitPerSale: 1}", "aggregate: {by: [size]}, sort: takings", "entity: Buyer, fields: [dearSales]"} {
		d.Expect(t, ask(t, find), "refused unknown_field")
	}
}

func TestACursorIsOfItsFindAndCaller(t *testing.T) {
	d := openShop(t)
	const buyers = "entity: Buyer, fields: [name], sort: {field: name, dir: desc}, "
	next := d.Must(t, ask(t, buyers+"limit: 1")).Results[0].Next
	d.Expect(t, ask(t, buyers+"after: "+next), `[{"name":"Bo"},{"name":"Ann"}]`)
	d.Expect(t, ask(t, "entity: Buyer, fields: [name], sort: name, after: "+next), "refused invalid_value")
	d.Caller.Role = "clerk"
	d.Expect(t, ask(t, buyers+"after: "+next), "refused invalid_value")
}
