package sparql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
)

// These lie close together, compare across types, or have no order.
const orderedLiterals = `-1 0 -0.0e0 1 01 1.0 0.1 "0.1"^^xsd:float 1e-1 16777216 16777217 "16777216"^^xsd:float 9007199254740993 1e300 1e301
	"INF"^^xsd:double "-INF"^^xsd:float "NaN"^^xsd:double "5"^^xsd:int "x"^^xsd:integer "5" true :n1 1704067200
	"2024-01-01"^^xsd:date "2024-01-02"^^xsd:date "2024-01-02+14:00"^^xsd:date "2023-12-31Z"^^xsd:date "12024-01-01"^^xsd:date "2024"^^xsd:gYear
	"2024-01-01T00:00:00Z"^^xsd:dateTime "2024-01-01T00:00:00.5Z"^^xsd:dateTime "2024-01-01T09:00:00+09:00"^^xsd:dateTime "2024-01-01T20:00:00"^^xsd:dateTime`

func TestAnIndexedComparisonEqualsOneRowByRow(t *testing.T) {
	seeds := testmode.Rounds(200, 1000, 10_000)
	answered := 0
	for seed := range uint64(seeds) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		dict := store.NewDict()
		random := func(n int) (triples []store.Triple) {
			var text strings.Builder
			for range n {
				fmt.Fprintln(&text, g.pick(":n1 :n2 :n3"), g.pick(":p :p :q"), g.pick(orderedLiterals), ".")
			}
			for _, triple := range parseTurtle(t, text.String()) {
				triples = append(triples, dict.Encode(triple))
			}
			return triples
		}
		data := sparql.Dataset{Default: store.New(dict, random(80)).Apply(store.Change{Add: random(g.IntN(40)), Remove: random(g.IntN(40))})}
		var conditions []string
		for range 1 + g.IntN(2) {
			sides := []string{g.pick("?v ?v ?v ?w"), g.pick(orderedLiterals)}
			g.Shuffle(2, func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
			conditions = append(conditions, sides[0]+" "+g.pick("< <= = >= >")+" "+sides[1])
		}
		pattern := []string{"?s :p ?v . ?s :q ?w", "?s :p ?v OPTIONAL { ?s :q ?w }", "?s :q ?w OPTIONAL { ?t :p ?v }", "{ ?s :p ?v } UNION { ?s :q ?w }"}[g.IntN(4)]
		answer := func(condition string) (rows []string) {
			q, err := sparql.Parse("SELECT ?s ?v ?w { "+pattern+" FILTER("+condition+") }", options)
			if err == nil {
				err = q.Select(t.Context(), data, sparql.Options{}, func(row []rdf.Term) error {
					rows = append(rows, fmt.Sprint(row))
					return nil
				})
			}
			if err != nil {
				t.Fatal(err)
			}
			slices.Sort(rows)
			return rows
		}
		condition := strings.Join(conditions, " && ")
		got := answer(condition)
		if want := answer("false || " + condition); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s FILTER(%s)\ngot  %v\nwant %v", seed, pattern, condition, got, want)
		}
		answered += min(1, len(got))
	}
	if answered < seeds/3 {
		t.Errorf("only %d of %d queries had solutions", answered, seeds)
	}
}
