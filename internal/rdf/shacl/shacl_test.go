package shacl_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/shacl"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
)

var prefixes = rdf.Prefixes{"": "http://example.org/", "sh": rdf.SHNS, "xsd": rdf.XSDNS, "rdf": rdf.NS, "rdfs": rdf.RDFSNS, "owl": rdf.OWLNS}

func parse(t testing.TB, turtle string) []rdf.Triple {
	t.Helper()
	triples, err := syntax.Parse(turtle, syntax.Turtle, syntax.Options{Prefixes: prefixes, BlankPrefix: "b"})
	if err != nil {
		t.Fatalf("%v in\n%s", err, turtle)
	}
	return triples
}

func graph(t testing.TB, turtle string) *store.Graph {
	t.Helper()
	return store.FromTriples(store.NewDict(), parse(t, turtle))
}

func compile(t testing.TB, turtle string) *shacl.Shapes {
	t.Helper()
	shapes, err := shacl.Compile(graph(t, turtle), shacl.Options{Prefixes: prefixes})
	if err != nil {
		t.Fatalf("%v in\n%s", err, turtle)
	}
	return shapes
}

func validate(t *testing.T, shapes *shacl.Shapes, data *store.Graph) []shacl.Result {
	t.Helper()
	report, err := shapes.Validate(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	return report.Results
}

func messages(results []shacl.Result) string {
	var lines []string
	for _, r := range results {
		lines = append(lines, r.Message)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestMessages(t *testing.T) {
	data := graph(t, `:a :n 12 ; :max 5 ; :name "A"@en, "B"@en ; :owns :b . :b :n "x"^^xsd:integer .`)
	for constraint, want := range map[string]string{
		`sh:property [ sh:path :email ; sh:minCount 1 ]`:                                                                    `:email of :a must have at least 1 value, and has 0`,
		`sh:property [ sh:path :n ; sh:maxInclusive 9 ]`:                                                                    `:n of :a is 12, which must be at most 9`,
		`sh:property [ sh:path :n ; sh:in (1 "two") ]`:                                                                      `:n of :a is 12, which must be one of 1, "two"`,
		`sh:property [ sh:path :n ; sh:lessThan :max ]`:                                                                     `:n of :a is 12, which must be less than 5, its :max`,
		`sh:property [ sh:path :name ; sh:uniqueLang true ]`:                                                                `:name of :a must have at most 1 value in the language "en", and has 2`,
		`sh:property [ sh:path (:owns :n) ; sh:datatype xsd:integer ]`:                                                      `:owns/:n of :a is "x"^^xsd:integer, which must be a valid xsd:integer`,
		`sh:closed true ; sh:ignoredProperties (:n :max :name)`:                                                             `:a must not have :owns; its properties are :n, :max, :name`,
		`sh:or ([ sh:class :Team ] :Person) . :Person sh:class :Person`:                                                     `:a must conform to one of [ sh:class :Team ], :Person`,
		`sh:class :T ; sh:message "Kein Team"@de, "is not a team"@en`:                                                       `:a: is not a team`,
		`sh:property [ sh:path :owns ; sh:node :T ] . :T sh:class :Thing`:                                                   `:owns of :a is :b, which must conform to :T: :b must be an instance of :Thing`,
		`sh:sparql [ sh:message "{?n} > {?m}" ; sh:select "SELECT $this ?n ?m { $this :n ?n ; :max ?m FILTER(?n > ?m) }" ]`: `:a: 12 > 5`,
	} {
		if got := messages(validate(t, compile(t, ":S sh:targetNode :a ; "+constraint+" ."), data)); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", constraint, got, want)
		}
	}
}

func TestIllFormedShapes(t *testing.T) {
	for constraint, want := range map[string]string{
		`sh:property [ sh:path :p ; sh:minCount "1" ]`: `sh:minCount is "1", and must be a whole number`,
		`sh:property [ sh:minCount 1 ]`:                `shape :S: its sh:property [ sh:minCount 1 ] has no sh:path`,
		`sh:minCount 1`:                                `sh:minCount needs a sh:path beside it`,
		`sh:path :p, :q`:                               `sh:path has 2 values`,
		`sh:path "p"`:                                  `sh:path is "p", and must be an IRI`,
		`sh:path _:p . _:p sh:inversePath _:p`:         `sh:path contains itself`,
		`sh:in :one`:                                   `sh:in is :one, and must be a list`,
		`sh:in _:l . _:l rdf:first 1 ; rdf:rest _:l`:   `must be a list`,
		`sh:pattern "("`:                               `missing closing )`,
		`sh:nodeKind sh:Iri`:                           `must be sh:IRI`,
		`sh:closed "yes"`:                              `must be true or false`,
		`sh:node 1`:                                    `1 stands where a shape is needed`,
		`sh:target [ sh:select "ASK {}" ]`:             `must select ?this`,
		`sh:sparql [ sh:select "SELECT $this {" ]`:     `sh:select: line 1, column 15`,
		`sh:sparql [ sh:select "ASK {}" ]`:             `sh:select holds a query of the form ASK`,
	} {
		_, err := shacl.Compile(graph(t, ":S sh:targetNode :a ; "+constraint+" ."), shacl.Options{Prefixes: prefixes})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", constraint, err, want)
		}
	}
}

func TestOntologyHierarchyCounts(t *testing.T) {
	shapes, err := shacl.Compile(
		graph(t, `:Agent a owl:Class, sh:NodeShape ; sh:property [ sh:path :knows ; sh:class :Agent ] .`),
		shacl.Options{Prefixes: prefixes, Ontology: graph(t, `:Engineer rdfs:subClassOf :Person . :Person rdfs:subClassOf :Agent .`)})
	if err != nil {
		t.Fatal(err)
	}
	got := messages(validate(t, shapes, graph(t, `:a a :Engineer ; :knows :b, :c . :b a :Intern . :Intern rdfs:subClassOf :Person .`)))
	if want := `:knows of :a is :c, which must be an instance of :Agent`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

const recursive = `:S sh:targetSubjectsOf :next ; sh:nodeKind sh:IRI ; sh:property [ sh:path :next ; sh:node :S ] .`

func links(n int, next func(i int) []int) string {
	var text strings.Builder
	for i := range n {
		for _, j := range next(i) {
			fmt.Fprintf(&text, ":n%d :next :n%d .\n", i, j)
		}
	}
	return text.String()
}

func TestRecursiveShapes(t *testing.T) {
	testmode.Slow(t)
	const long = 20_000
	ring := links(long, func(i int) []int { return []int{(i + 1) % long} })
	// There are 2^100 routes through this ladder, and each comes round again.
	ladder := links(100, func(i int) []int { return []int{(i + 1) % 100, (i + 2) % 100} })
	for _, c := range []struct {
		name, shapes, data string
		want               int
	}{
		{"a cycle conforms", recursive, ring, 0},
		{"one bad node fails all that reach it", recursive, ring + `:n5 :next "bad" . :apart :next :apart .`, long + 1},
		{"shared nodes are checked once", recursive, ladder, 0},
		{"a property shape within itself", `:P sh:targetNode :n0 ; sh:path :next ; sh:nodeKind sh:IRI ; sh:property :P .`, ladder + `:n50 :next 1 .`, 1},
		{"negation without a cycle", `:Even sh:targetNode :n0, :n1, :n2 ; sh:property [ sh:path :next ; sh:not :Even ] .`,
			links(4, func(i int) []int { return []int{i + 1} }), 1},
	} {
		if got := validate(t, compile(t, c.shapes), graph(t, c.data)); len(got) != c.want {
			t.Errorf("%s: got %d results, want %d", c.name, len(got), c.want)
		}
	}
	liar := compile(t, `:S sh:targetNode :a ; sh:property [ sh:path :next ; sh:not :S ] .`)
	if _, err := liar.Validate(t.Context(), graph(t, `:a :next :a .`)); err == nil || !strings.Contains(err.Error(), ":a is on a cycle") {
		t.Errorf("a cycle through sh:not gave %v", err)
	}
}

func TestCancellation(t *testing.T) {
	data := graph(t, links(100, func(i int) []int { return []int{(i + 1) % 100, (i + 2) % 100} }))
	for _, shapes := range []string{
		`:S sh:targetNode :n0 ; ` + strings.Repeat("sh:property [ sh:path :next ; ", 60) + strings.Repeat("]", 60) + " .",
		`:S sh:targetNode :n0 ; sh:sparql [ sh:select "SELECT $this { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?n ?o . ?p ?q ?r FILTER(RAND() > 1) }" ] .`,
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if _, err := compile(t, shapes).Validate(ctx, data); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%.60s: got %v", shapes, err)
		}
		cancel()
	}
}

func FuzzShapes(f *testing.F) {
	f.Add(recursive + ` :a :next :a, 1 .`)
	f.Add(`:S sh:targetClass :C ; sh:closed true ; sh:xone (:S [ sh:in (1) ]) ; sh:property [ sh:path (:p [ sh:zeroOrMorePath :q ]) ;
		sh:pattern "a" ; sh:qualifiedValueShape :S ; sh:qualifiedMinCount 1 ; sh:sparql [ sh:select "SELECT $this { $this $PATH ?value }" ] ] . :a a :C ; :p "b" .`)
	f.Fuzz(func(t *testing.T, turtle string) {
		triples, err := syntax.Parse(turtle, syntax.Turtle, syntax.Options{Prefixes: prefixes})
		if err != nil {
			return
		}
		g := store.FromTriples(store.NewDict(), triples)
		shapes, err := shacl.Compile(g, shacl.Options{})
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if report, err := shapes.Validate(ctx, g); err == nil && len(report.Triples()) < 2+len(report.Results) {
			t.Error("the report lacks some of its results")
		}
	})
}

func TestWhatIsNotCheckedIsAWarning(t *testing.T) {
	shapes, err := shacl.Compile(graph(t, `:S sh:targetNode :a ; sh:property [ sh:path :p ; sh:mincount 1 ], [ sh:path :q ; sh:mincount 1 ] ;
		sh:target [ a :Custom ] ; sh:rule [ a sh:TripleRule ], [ a sh:SPARQLRule ] .`), shacl.Options{Prefixes: prefixes})
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Join(shapes.Warnings, "\n")
	for _, want := range []string{"in :S: sh:mincount is not a property of shapes", "Did you mean sh:minCount?", "has no sh:select", "2 are left out"} {
		if strings.Count(got, want) != 1 {
			t.Errorf("%q is not once in\n%s", want, got)
		}
	}
}

func TestASPARQLTargetSelects(t *testing.T) {
	shapes, err := shacl.Compile(graph(t, `:S sh:target [ sh:select "SELECT ?this { ?this :age ?n FILTER (?n < 18) }" ] ;
		sh:property [ sh:path :guardian ; sh:minCount 1 ] .`), shacl.Options{Prefixes: prefixes})
	if err != nil {
		t.Fatal(err)
	}
	after := graph(t, ":child :age 9 . :adult :age 40 .")
	report, err := shapes.Validate(t.Context(), after)
	if err != nil || len(report.Results) != 1 || !strings.HasSuffix(report.Results[0].Focus.Value, "child") {
		t.Fatalf("got %v, %v", report, err)
	}
	change := store.Change{Add: after.Match(store.Any, store.Any, store.Any)}
	diff, err := shapes.ValidateChange(t.Context(), store.New(after.Dict(), nil), after, change)
	if err != nil || len(diff.Introduced()) != 1 {
		t.Errorf("as a change: %v, %v", diff, err)
	}
}
