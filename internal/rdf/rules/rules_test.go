package rules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
)

var prefixes = rdf.Prefixes{"": "urn:x:", "rdf": rdf.NS, "rdfs": rdf.RDFSNS, "xsd": rdf.XSDNS}

const (
	subClass    = "[subClass: (?c rdfs:subClassOf ?d) (?x rdf:type ?c) -> (?x rdf:type ?d)]\n"
	subProperty = "[subProperty: (?p rdfs:subPropertyOf ?q) (?x ?p ?y) -> (?x ?q ?y)]\n"
	transitive  = "[transitive: (?a :p ?b) (?b :p ?c) -> (?a :p ?c)]\n"
	orphan      = "[orphan: (?x rdf:type :S) noValue(?x :owner) -> (?x rdf:type :Orphan)]\n"
)

func compile(text string) (*Program, error) {
	rules, err := Parse("", text, prefixes)
	if err != nil {
		return nil, err
	}
	return Compile(rules)
}

func graph(t testing.TB, d *store.Dict, turtle string) *store.Graph {
	t.Helper()
	triples, err := syntax.Parse(turtle, syntax.Turtle, syntax.Options{Prefixes: prefixes})
	if err != nil {
		t.Fatal(err)
	}
	return store.FromTriples(d, triples)
}

func infer(t *testing.T, rules, data string, limits Limits) (*Closure, error) {
	t.Helper()
	program, err := compile(rules)
	if err != nil {
		t.Fatal(err)
	}
	return program.Infer(t.Context(), graph(t, store.NewDict(), data), limits)
}

func triples(g *store.Graph) []store.Triple { return g.Match(store.Any, store.Any, store.Any) }

func quads(d *store.Dict, triples []store.Triple) (all []rdf.Quad) {
	for _, t := range triples {
		all = append(all, rdf.Quad{Triple: d.Decode(t)})
	}
	return all
}

func TestConclusions(t *testing.T) {
	for name, c := range map[string]struct{ rules, data, want string }{
		"cycle":            {transitive, ":a :p :b . :b :p :a .", ":a :p :a . :b :p :b ."},
		"backward":         {"(?b :q ?a) <- (?a :p ?b) .", ":a :p :b .", ":b :q :a ."},
		"as saved":         {"\uFEFF@prefix e:<urn:x:>.\r\n# one\r\n// two\r\n-> tableAll().\r\n[->(e:a urn:x:p 'x'@EN)(e:a <urn:x:q> \"1\"^^xsd:int)]", "", `:a :p "x"@en ; :q "1"^^xsd:int .`},
		"nested":           {"[(?p :inverse ?q) -> [(?y ?q ?x) <- (?x ?p ?y)]]", ":p :inverse :q . :a :p :b .", ":b :q :a ."},
		"repeated":         {"[(?x :p ?x) (?x :q *) -> (?x :r :loop)]", ":a :p :a, :b ; :q 1 . :b :p :a ; :q 1 .", ":a :r :loop ."},
		"by value":         {"[(?x :n 7) sum(3 4 7.0) -> (?x :is :seven)]", `:a :n "07"^^xsd:int . :b :n 8 .`, ":a :is :seven ."},
		"noValue by value": {"[(?x :i 5) -> (?x :is :five)] [(?x :i ?n) noValue(?x :i 5) -> (?x :is :other)]", `:a :i "5"^^xsd:int . :b :i 6 .`, ":a :is :five . :b :is :other ."},
		"a join by value":  {"[(?x :i ?n) (?y :j ?n) -> (?x :meets ?y)]", `:a :i 5 . :b :j "5"^^xsd:int . :c :j 5.0 . :d :j 5e0 . :e :j "5" .`, ":a :meets :b, :c ."},
		"a date and a dateTime": {
			"[(?x :on ?d) (?y :at ?t) lessThan(?d ?t) -> (?x :before ?y)]",
			":a :on '2024-01-01'^^xsd:date . :b :at '2024-03-01T10:00:00Z'^^xsd:dateTime . :c :at '2023-03-01T10:00:00Z'^^xsd:dateTime .", ":a :before :b .",
		},
		"literal as subject": {
			"[(?x :name ?n) -> (?n :of ?x)] [(?n :of ?x) (?n :of ?y) notEqual(?x ?y) -> (?x :twin ?y)]",
			":a :name 'n' . :b :name 'n' .", ":a :twin :b . :b :twin :a .",
		},
		"comparison": {
			"[greaterThan(?n 2) le(?n 3.5) (?x :n ?n) -> (?x :in :range)] [(?x :n ?d) lessThan(?d '2024-01-01'^^xsd:date) -> (?x :in :past)]",
			":a :n 2 . :b :n 3.5e0 . :c :n 'x' . :d :n '2023-12-31'^^xsd:date .", ":b :in :range . :d :in :past .",
		},
		"arithmetic": {
			"[(:a :n ?n) sum(?n 0.1 ?s) difference(?n 9 ?d) product(?n ?n ?p) quotient(?n 2 ?q) quotient(?n 2.0 ?h) min(?n 1 ?l) max(?n 1 ?m) addOne(?n ?o)" +
				" -> (:a :r ?s) (:a :r ?d) (:a :r ?p) (:a :r ?q) (:a :r ?h) (:a :r ?l) (:a :r ?m) (:a :r ?o)] [quotient(1 0 ?x) -> (:a :bad ?x)]",
			":a :n 7 .", ":a :r 7.1, -2, 49, 3, 3.5, 1, 7, 8 .",
		},
		"strings": {
			`[(?x :mail ?m) regex(?m '(\\w+)@(.*)' ?user ?host) strConcat(?user ' at ' ?host ?s) uriConcat('urn:x:' ?host ?i) -> (?x :says ?s) (?x :host ?i)]`,
			":a :mail 'ann@org' . :b :mail ' bo@org' .", ":a :says 'ann at org' ; :host :org .",
		},
		"type tests": {
			"[(?x :v ?v) isDType(?v xsd:byte) -> (?x :is :byte)] [(?x :v ?v) notLiteral(?v) notBNode(?v) -> (?x :is :iri)]",
			":a :v 7 . :b :v 300 . :c :v '7' . :d :v :e . :f :v [] .", ":a :is :byte . :d :is :iri .",
		},
		"skolem": {"[(?x :p ?y) makeSkolem(?k ?y) -> (?x :key ?k)]", ":a :p 1 . :b :p 1 . :c :p 2 .", ":a :key _:k . :b :key _:k . :c :key [] ."},
		"list": {
			"[(?x :of ?l) listContains(?l ?m) -> (?x :has ?m)] [(?s ?p ?o) isLiteral(?p) -> (:leak :is ?p)]",
			":a :of (:b :c) . :d :not (:e) .", ":a :has :b, :c .",
		},
		"noValue among generic rules": {
			orphan + subClass + subProperty,
			":a a :T . :b a :S ; :boss :c . :T rdfs:subClassOf :S . :boss rdfs:subPropertyOf :owner . :Orphan rdfs:subClassOf :Risk .",
			":a a :S, :Orphan, :Risk . :b :owner :c .",
		},
		"noValue on noValue": {
			"[(?x rdf:type :S) noValue(?x rdf:type :Orphan) -> (?x :is :fine)]" + orphan,
			":a a :S . :b a :S ; :owner :c .", ":a a :Orphan . :b :is :fine .",
		},
	} {
		t.Run(name, func(t *testing.T) {
			closure, err := infer(t, c.rules, c.data, Limits{})
			if err != nil {
				t.Fatal(err)
			}
			d := closure.Graph().Dict()
			got := quads(d, slices.DeleteFunc(slices.Clone(triples(closure.Graph())), closure.Asserted().Has))
			if !rdf.Isomorphic(got, quads(d, triples(graph(t, d, c.want)))) {
				t.Errorf("inferred %v", got)
			}
		})
	}
}

func TestLoadErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"[(?a :p ?b) -> (?a :q ?c)]":                             "the conclusion uses ?c",
		"[(?a :p ?b) lessThan(?b ?c) -> (?a :q ?b)]":             "lessThan uses ?c",
		"[(?a :p ?b) greaterthan(?b 1) -> (?a :q ?b)]":           "Did you mean greaterThan?",
		"[(?a :p ?b) now(?t) -> (?a :q ?t)]":                     "now is not supported",
		"[(?a :p ?b) sum(?b 1) -> (?a :q ?b)]":                   "sum takes 3 arguments, not 2",
		"[(?a :p ?b) regex(?b '(') -> (?a :q ?b)]":               "RE2",
		"[(?a :p ?b) regex(?b 'x' ?g) -> (?a :q ?g)]":            "0 groups",
		"[(?a :p ?b) -> remove(0)]":                              "remove cannot be used in a conclusion",
		"[(?a :p all(?b)) -> (?a :q ?b)]":                        "functors",
		"[(?a foaf:p ?b) -> (?a :q ?b)]":                         `"foaf:" is not declared`,
		"[(?a :p) -> (?a :q 1)]":                                 "has 2 terms",
		"[(?a :p name) -> (?a :q 1)]":                            `"name" is not a term`,
		"[(?a :p 'x) -> (?a :q 1)]":                              "not closed",
		"[(?a :p ?b) -> (?a :q ?b)":                              "found the end of the input",
		"[(?a :p ?b) -> ]":                                       "concludes nothing",
		"@include <RDFS>.":                                       "@include is not supported",
		"[(?a :p ?b) noValue(?a :q) -> (?a :q ?b)]":              "depends on its own conclusions",
		"[" + strings.Repeat("(?a :p ?b)", 65) + "->(:a :b :c)]": "more than 64 conditions",
	} {
		_, err := compile("# first line\n" + text)
		if located := new(Error); !errors.As(err, &located) || located.Line != 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s on line 2", text, err, want)
		}
	}
}

func TestNoValueThatTheOntologyTurnsOnItselfIsRefused(t *testing.T) {
	closure, err := infer(t, subProperty+"[(?x :p ?y) noValue(?x :owner) -> (?x :default :nobody)]", ":a :p :b .", Limits{})
	if err != nil {
		t.Fatal(err)
	}
	link := graph(t, closure.Graph().Dict(), ":default rdfs:subPropertyOf :owner .")
	_, _, err = closure.Apply(t.Context(), store.Change{Add: triples(link)})
	if located := new(Error); !errors.As(err, &located) || located.Line != 2 {
		t.Errorf("got %v, want an error on line 2", err)
	}
}

func TestRunawayRulesStop(t *testing.T) {
	var many strings.Builder
	for i := range 500 {
		fmt.Fprintf(&many, ":a :n %d .", i)
	}
	for _, c := range []struct {
		rules, data string
		limits      Limits
		want        string
	}{
		{"[up: (?x :n ?n) addOne(?n ?m) -> (?x :n ?m)]", ":a :n 1 .", Limits{}, `rule "up" passed the limit of 10001 rounds`},
		{"[up: (?x :n ?n) makeSkolem(?y ?x) -> (?y :n ?n)]", ":a :n 1 .", Limits{}, "rounds"},
		{"[up: (?x :n ?n) strConcat(?n ?n ?m) -> (?x :n ?m)]", ":a :n 1 .", Limits{Text: 1 << 20}, "bytes of computed terms"},
		{"[up: (:a :n ?x) (:a :n ?y) -> (?x :with ?y)]", many.String(), Limits{Inferred: 1000}, "1000 inferred triples"},
	} {
		_, err := infer(t, c.rules, c.data, c.limits)
		if limit := new(LimitError); !errors.As(err, &limit) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.rules, err, c.want)
		}
	}

	program, err := compile("[(:a :n ?v) (:a :n ?w) (:a :n ?x) (:a :n ?y) (:a :n ?z) -> (:a :is :busy)]")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := program.Infer(ctx, graph(t, store.NewDict(), many.String()), Limits{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a cross join ended with %v", err)
	}
}

func TestALongChainCostsNoMoreThanItsPairs(t *testing.T) {
	const links = 200
	var chain strings.Builder
	for i := range links {
		fmt.Fprintf(&chain, ":n%d :p :n%d .", i, i+1)
	}
	for _, rule := range []string{transitive, "[(?p :is :transitive) (?b ?p ?c) (?a ?p ?b) -> (?a ?p ?c)]"} {
		program, err := compile(rule)
		if err != nil {
			t.Fatal(err)
		}
		ctx := &polled{Context: t.Context()}
		closure, err := program.Infer(ctx, graph(t, store.NewDict(), chain.String()+":p :is :transitive ."), Limits{})
		if err != nil {
			t.Fatal(err)
		}
		// The context is polled once a round, and every 1,024 steps. All ways to each pair would be 1,300 polls.
		if got, polls := closure.Graph().Len()-1, ctx.polls.Load(); got != links*(links+1)/2 || polls > 2*links {
			t.Errorf("%s: %d pairs in %d polls", rule, got, polls)
		}
	}
}

type polled struct {
	context.Context
	polls atomic.Int64
}

func (p *polled) Err() error {
	p.polls.Add(1)
	return nil
}

func TestAPreviewLeavesNothingBehind(t *testing.T) {
	closure, err := infer(t, "[(?x :n ?n) addOne(?n ?m) -> (?x :next ?m)]", ":a :n 1 .", Limits{})
	if err != nil {
		t.Fatal(err)
	}
	d := closure.Graph().Dict()
	terms := d.Len()
	fork := d.Fork()
	_, effect, err := closure.Scratch(fork).Apply(t.Context(), store.Change{
		Add: triples(graph(t, fork, ":b :n 5 .")), Remove: triples(closure.Asserted()),
	})
	if err != nil || !slices.Equal(effect.Add, triples(graph(t, fork, ":b :n 5 ; :next 6 ."))) || !slices.Equal(effect.Remove, triples(closure.Graph())) {
		t.Errorf("gains %v, loses %v, error %v", quads(fork, effect.Add), quads(fork, effect.Remove), err)
	}
	if d.Len() != terms || closure.Graph().Len() != 2 {
		t.Error("the preview changed the closure or its dictionary")
	}
}

func TestExplain(t *testing.T) {
	closure, err := infer(t, subClass+orphan, ":a a :T . :T rdfs:subClassOf :S . :S rdfs:subClassOf :T .", Limits{})
	if err != nil {
		t.Fatal(err)
	}
	d := closure.Graph().Dict()
	var show func(*Derivation) string
	show = func(why *Derivation) string {
		text := prefixes.Format(d.Term(why.Triple.S)) + prefixes.Format(d.Term(why.Triple.O))
		if why.Rule != nil {
			var premises []string
			for _, premise := range why.Premises {
				premises = append(premises, show(premise))
			}
			text += fmt.Sprint(" by ", why.Rule, premises, len(why.Absent))
		}
		return text
	}
	why, err := closure.Explain(t.Context(), triples(graph(t, d, ":a a :Orphan ."))[0])
	if want := ":a:Orphan by orphan [:a:S by subClass [:T:S :a:T] 0] 1"; err != nil || show(why) != want {
		t.Errorf("got %s, %v; want %s", show(why), err, want)
	}
	if _, err := closure.Explain(t.Context(), triples(graph(t, d, ":b a :S ."))[0]); !errors.Is(err, ErrNotInClosure) {
		t.Errorf("an unknown triple gives %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("@prefix e: <urn:e:> .\n" + subProperty + orphan)
	f.Add(`[a: (?x :p ?l) listContains(?l ?m) regex(?m '(.)' ?g) sum(?m 1.5 ?s) -> [(?x :q ?s) <- makeSkolem(?k ?g)]] -> (:a :b "c"@en).`)
	f.Fuzz(func(t *testing.T, text string) {
		program, err := compile(text)
		if err != nil {
			if located := new(Error); !errors.As(err, &located) || located.Line < 1 {
				t.Fatalf("no line in %v", err)
			}
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		base := graph(t, store.NewDict(), ":a a :S ; :p (1 'x') .")
		if closure, err := program.Infer(ctx, base, Limits{Inferred: 200, Text: 1 << 12}); err == nil && closure.Graph().Len() < base.Len() {
			t.Fatal("the closure lost an assertion")
		}
	})
}
