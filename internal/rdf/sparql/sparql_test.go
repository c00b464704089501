package sparql_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
)

var options = sparql.ParseOptions{Prefixes: rdf.Prefixes{"": "http://example.org/", "xsd": rdf.XSDNS}}

func ex(name string) rdf.Term { return rdf.NewIRI(options.Prefixes[""] + name) }

func parseTurtle(t testing.TB, text string) []rdf.Triple {
	t.Helper()
	triples, err := syntax.Parse(text, syntax.Turtle, syntax.Options{Prefixes: options.Prefixes, BlankPrefix: "b"})
	if err != nil {
		t.Fatal(err)
	}
	return triples
}

func dataset(t testing.TB, turtle string) sparql.Dataset {
	return sparql.Dataset{Default: store.FromTriples(store.NewDict(), parseTurtle(t, turtle))}
}

// run answers a query of any form, with "; " between rows and "-" for unbound.
func run(ctx context.Context, text string, data sparql.Dataset, opts sparql.Options) (string, error) {
	q, err := sparql.Parse(text, options)
	if err != nil {
		return "", err
	}
	var rows []string
	add := func(row []rdf.Term) error {
		cells := make([]string, len(row))
		for i, term := range row {
			cells[i] = options.Prefixes.Format(term)
			if term.IsZero() {
				cells[i] = "-"
			}
		}
		rows = append(rows, strings.Join(cells, " "))
		return nil
	}
	switch q.Form() {
	case sparql.Ask:
		found, err := q.Ask(ctx, data, opts)
		return fmt.Sprint(found), err
	case sparql.Select:
		err = q.Select(ctx, data, opts, add)
	default:
		err = q.Triples(ctx, data, opts, func(t rdf.Triple) error { return add([]rdf.Term{t.S, t.P, t.O}) })
	}
	return strings.Join(rows, "; "), err
}

func expect(t *testing.T, text string, data sparql.Dataset, opts sparql.Options, want string) {
	t.Helper()
	if got, err := run(t.Context(), text, data, opts); err != nil || got != want {
		t.Errorf("%.200s\ngot  %s (%v)\nwant %s", text, got, err, want)
	}
}

func TestExpressions(t *testing.T) {
	opts := sparql.Options{Now: func() time.Time { return time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) }}
	for expr, want := range map[string]string{
		`0.1 + 0.2`:                    `0.3`,
		`2 -1 * 3`:                     `-1`,
		`1 / 0`:                        `-`,
		`9223372036854775807 + 1`:      `9223372036854775808`,
		`1 + 1 = 2.0`:                  `true`,
		`1 + "a" = 1 + "a"`:            `-`,
		`1 IN (1 / 0, 1.0)`:            `true`,
		`2 NOT IN (1 / 0, 1.0)`:        `-`,
		`!"x"^^xsd:integer`:            `true`,
		`!"x"^^xsd:date`:               `-`,
		`"NaN"^^xsd:double < 1`:        `false`,
		`NOW()`:                        `"2030-01-02T03:04:05Z"^^xsd:dateTime`,
		`YEAR("2024-03-01"^^xsd:date)`: `2024`,
		`SECONDS("2024-03-01T10:00:01.25Z"^^xsd:dateTime)`:    `1.25`,
		`TIMEZONE("2024-03-01T10:00:00+05:30"^^xsd:dateTime)`: `"PT5H30M"^^xsd:dayTimeDuration`,
		`UCASE("straße"@de)`:                                  `"STRASSE"@de`,
		`SUBSTR("añob", 0, 3)`:                                `"añ"`,
		`SUBSTR("abc", 5)`:                                    `""`,
		`ENCODE_FOR_URI("a b+c~")`:                            `"a%20b%2Bc~"`,
		`IRI("no scheme")`:                                    `-`,
		`STRLANG("a", "not a tag")`:                           `-`,
		`REGEX("a", CONCAT("(", ""))`:                         `-`,
		`REPLACE("aXb"@en, "x", "$0$0", "i")`:                 `"aXXb"@en`,
		`"a\u0022b"`:                                          `"a\"b"`,
	} {
		expect(t, "SELECT ("+expr+" AS ?x) {}", sparql.Dataset{}, opts, want)
	}
}

func TestDateArithmetic(t *testing.T) {
	types := strings.NewReplacer("<T>", "^^xsd:dateTime", "<D>", "^^xsd:date", "<P>", "^^xsd:duration", "<S>", "^^xsd:dayTimeDuration")
	for _, c := range [][2]string{
		{`"2024-03-01T00:00:00+05:30"<T> - "P1DT0.5S"<S>`, `"2024-02-28T23:59:59.5+05:30"<T>`},
		{`"P1M"<P> + "2024-01-31T10:00:00"<T>`, `"2024-02-29T10:00:00"<T>`},
		{`"2024-02-29Z"<D> - "P1Y"<P>`, `"2023-02-28Z"<D>`},
		{`"2024-03-01"<D> - "PT1H"<S>`, `"2024-02-29"<D>`},
		{`"2024-03-01"<D> + "PT23H"<S> = "2024-03-01"<D>`, `true`},
		{`"2024-03-01"<D> - "2024-02-01"<D>`, `"P29D"<S>`},
		{`"2024-03-01"<D> - "2024-03-01"<D>`, `"PT0S"<S>`},
		{`"2024-03-01T00:00:00.75Z"<T> - "2024-03-01T02:00:11.25+01:00"<T>`, `"-PT1H10.5S"<S>`},
		{`"2024-03-01T00:00:10.25Z"<T> - "2024-03-01T00:00:00.25Z"<T>`, `"PT10S"<S>`},
		{`"2024-03-09"<D> - "2024-03-01"<D> > "P7D"<P>`, `true`},
		{`"2024-03-01"<D> + "P999999999Y"<P>`, `-`},
		{`"2024-03-01"<D> + "2024-03-01"<D>`, `-`},
		{`"2024-03-01"<D> + 1`, `-`},
	} {
		expect(t, "SELECT ("+types.Replace(c[0])+" AS ?x) {}", sparql.Dataset{}, sparql.Options{}, types.Replace(c[1]))
	}
}

func TestQueries(t *testing.T) {
	data := dataset(t, `:a :knows :b ; :address [ :city "Oslo" ; :near [ :city "Ski" ] ] . :b :age 7 .`)
	for text, want := range map[string]string{
		"\ufeff# as saved on Windows\r\nselect ?x\r\nwhere { :a :knows ?x }\r\n":            `:b`,
		`PREFIX : <http://other.example/> ASK { :a :knows ?x }`:                             `false`,
		`DESCRIBE ?x { :a :knows ?x }`:                                                      `:b :age 7`,
		`DESCRIBE :a :nobody`:                                                               `:a :knows :b; :a :address _:b1; _:b1 :city "Oslo"; _:b1 :near _:b2; _:b2 :city "Ski"`,
		`CONSTRUCT { ?n :of ?x . ?x :is :known } { ?x :age ?n ; ?p ?o }`:                    `:b :is :known`,
		`SELECT ?x { VALUES ?x { "b" 10 :a UNDEF 9.5 "a"@en 1e0 } } ORDER BY ?x`:            `-; :a; 1e0; 9.5; 10; "a"@en; "b"`,
		`SELECT ?x { VALUES ?x { 9007199254740993 9007199254740992 } } ORDER BY ?x`:         `9007199254740992; 9007199254740993`,
		`SELECT (COUNT(DISTINCT *) AS ?n) { ?s ?p [] . [] :city [] FILTER(isIRI(?s)) }`:     `3`,
		`SELECT ?x { :a :knows ?x } LIMIT 99999999999999999999 OFFSET 99999999999999999999`: ``,
	} {
		expect(t, text, data, sparql.Options{}, want)
	}
}

func TestAJoinThroughAFilterComparesValues(t *testing.T) {
	data := sparql.Dataset{Default: store.FromTriples(store.NewDict(), parseTurtle(t,
		`:a :p 1, "x", "y"@en, :n . :b :q 1.0, "x", "y", :n .`))}
	expect(t, `SELECT ?y { :a :p ?x . :b :q ?y FILTER(?x = ?y) } ORDER BY ?y`, data, sparql.Options{}, `:n; 1.0; "x"`)
}

func TestARangeOfDates(t *testing.T) {
	const values = `SELECT (STR(?d) AS ?x) { VALUES ?t { "2023-12-31" "2024-01-01" "2024-01-02" "2024-02-30" "12024-01-01" "2024-01-05Z" }
		BIND(STRDT(?t, <` + rdf.XSDDate + `>) AS ?d) FILTER(?d %s "2024-01-01"^^<` + rdf.XSDDate + `>) } ORDER BY ?x`
	for op, want := range map[string]string{
		"<":  `"2023-12-31"`,
		"<=": `"2023-12-31"; "2024-01-01"`,
		">":  `"12024-01-01"; "2024-01-02"; "2024-01-05Z"`,
		">=": `"12024-01-01"; "2024-01-01"; "2024-01-02"; "2024-01-05Z"`,
	} {
		expect(t, fmt.Sprintf(values, op), sparql.Dataset{}, sparql.Options{}, want)
	}
}

func TestBindingsStayTerms(t *testing.T) {
	const name = `" } UNION { ?who ?p ?o } #`
	data := dataset(t, `:a :name '`+name+`' . :b :name "Bo" .`)
	opts := sparql.Options{Bindings: map[string]rdf.Term{"name": rdf.NewString(name), "unused": ex("x")}}
	expect(t, `SELECT ?who { ?who :name $name }`, data, opts, ":a")
	expect(t, `SELECT ?who { { SELECT ?who { ?who :name ?n { FILTER(BOUND($name)) } FILTER(?n = $name) } } }`, data, opts, ":a")
}

func TestOnlyTheFirstRowsAreKept(t *testing.T) {
	data := ring(t, 300)
	small := sparql.Options{MaxMemory: 64 << 10}
	expect(t, `SELECT ?x ?y { ?a :rank ?x . ?b :rank ?y } ORDER BY DESC(?x) ?y OFFSET 1 LIMIT 2`, data, small, "299 1; 299 2")
	expect(t, `SELECT DISTINCT ?x { ?a :rank ?x . ?b :rank ?y } ORDER BY DESC(?x) LIMIT 3`, data, small, "299; 298; 297")
	expect(t, `SELECT (COUNT(*) AS ?n) { ?a :rank ?x . ?b :rank ?y }`, data, small, "90000")
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT ?x {\n  ?x foaf:name ?n }":                `line 2, column 6: the prefix foaf: is not declared`,
		`SELECT ?x { ?x :p "é" ?y }`:                      `line 1, column 23: expected "." or "}", found "?y"`,
		`SELECT ?x { ?x :p ?y `:                           `found the end of the query`,
		`SELECT ?x { ?x <p> ?y }`:                         `the IRI <p> is relative`,
		`SELECT ?x (COUNT(*) AS ?n) { ?x :p ?y }`:         `?x is neither grouped nor aggregated`,
		`ASK { FILTER(COUNT(*) > 1) }`:                    `COUNT is allowed only in SELECT, HAVING and ORDER BY`,
		`ASK { FILTER(lower(?x) = "a") }`:                 `SPARQL has no function "lower"`,
		`ASK { FILTER(:distance(1, 2)) }`:                 `there is no function <http://example.org/distance>`,
		`ASK { FILTER(REGEX(?x, "(a)\\1")) }`:             `back-references are not supported`,
		`ASK { FILTER(REGEX(?x, "\d")) }`:                 `write a backslash as \\`,
		"ASK { ?s ?p '\xff' }":                            `column 14: the query is not valid UTF-8`,
		`ASK FROM :elsewhere {}`:                          `there is no graph <http://example.org/elsewhere> here, and FROM never fetches one`,
		"ASK " + strings.Repeat("{", 100_000):             `nests deeper than 128 levels`,
		"ASK { FILTER" + strings.Repeat("(", 100_000):     `nests deeper than 128 levels`,
		"ASK { ?s " + strings.Repeat("(", 100_000):        `nests deeper than 128 levels`,
		"ASK { " + strings.Repeat("[ :p ", 100_000):       `nests deeper than 128 levels`,
		"ASK { FILTER(" + strings.Repeat("1 + ", 100_000): `more than 5000 patterns`,
	} {
		if _, err := run(t.Context(), text, sparql.Dataset{}, sparql.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s\ngot  %v\nwant %s", text, err, want)
		}
	}
	for text, want := range map[string]error{
		`PREFIX a: <x:> insert data { a:a a:b a:c }`: sparql.ErrUpdate,
		`DROP ALL`:                        sparql.ErrUpdate,
		`ASK { SERVICE SILENT :away {} }`: sparql.ErrService,
	} {
		if _, err := sparql.Parse(text, options); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}

// lazyGraphs lists :listed, also has :hidden, and logs what it is asked.
type lazyGraphs struct {
	dict  *store.Dict
	asked []string
}

var errBroken = errors.New("the log cannot be read")

func (l *lazyGraphs) Names(context.Context) ([]rdf.Term, error) {
	l.asked = append(l.asked, "names")
	return []rdf.Term{ex("listed")}, nil
}

func (l *lazyGraphs) Graph(_ context.Context, name rdf.Term) (sparql.Graph, error) {
	l.asked = append(l.asked, options.Prefixes.Format(name))
	if name == ex("broken") {
		return nil, errBroken
	}
	// These terms enter the shared dictionary after the query has begun.
	return sparql.Stored(store.FromTriples(l.dict, []rdf.Triple{{S: ex("a"), P: ex("in"), O: name}})), nil
}

func TestNamedGraphsAreOpenedOnDemand(t *testing.T) {
	for _, c := range []struct{ query, want, asked string }{
		{`SELECT ?o { :a :p ?o }`, "1; 2", ""},
		{`SELECT ?o { :a :p ?n GRAPH :hidden { :a :in ?o } }`, ":hidden; :hidden", ":hidden"},
		{`SELECT ?g { GRAPH ?g { :a :in ?g } }`, ":listed", "names :listed"},
		{`SELECT ?o FROM :hidden FROM :listed { :a ?p ?o }`, ":hidden; :listed", ":hidden :listed"},
	} {
		data := dataset(t, `:a :p 1, 2 .`)
		lazy := &lazyGraphs{dict: data.Default.Dict()}
		data.Named = lazy
		expect(t, c.query, data, sparql.Options{}, c.want)
		if !slices.Equal(lazy.asked, strings.Fields(c.asked)) {
			t.Errorf("%s asked for %v, want %s", c.query, lazy.asked, c.asked)
		}
	}
	data := sparql.Dataset{Named: &lazyGraphs{dict: store.NewDict()}}
	expect(t, `SELECT ?o FROM :listed { :a ?p ?o }`, data, sparql.Options{From: []rdf.Term{ex("hidden")}}, ":hidden")
	// A failure must not pass for "does not exist".
	got, err := run(t.Context(), `SELECT (1 AS ?x) { FILTER NOT EXISTS { GRAPH :broken { ?s ?p ?o } } }`, data, sparql.Options{})
	if got != "" || !errors.Is(err, errBroken) {
		t.Errorf("got %q, %v; want no row and %v", got, err, errBroken)
	}
}

func TestEveryFormatKeepsAwkwardText(t *testing.T) {
	q, err := sparql.Parse(`SELECT ?text ?unbound {}`, options)
	if err != nil {
		t.Fatal(err)
	}
	write := func(format results.Format, text string) ([]byte, error) {
		var out strings.Builder
		opts := sparql.Options{Bindings: map[string]rdf.Term{"text": rdf.NewString(text)}}
		err := q.Write(t.Context(), &out, format, sparql.Dataset{}, opts)
		return []byte(out.String()), err
	}
	const text = "a,\"b\"\t<c> & \\d\n]]> é\r 😀"
	for _, format := range []results.Format{results.JSON, results.XML, results.CSV, results.TSV} {
		out, err := write(format, text)
		got, readErr := readAnswer(format, out)
		if err != nil || readErr != nil || len(got.rows) != 1 || got.rows[0]["text"].Value != text {
			t.Errorf("%s: read %v from %q (%v, %v)", format, got, out, err, readErr)
		}
	}
	if out, err := write(results.XML, "\x00"); err == nil || len(out) > 0 {
		t.Errorf("XML took a NUL: %q, %v", out, err)
	}
	if _, err := write("html", ""); err == nil {
		t.Error("html passed for a format")
	}
}

func FuzzQuery(f *testing.F) {
	for _, seed := range []string{
		`SELECT DISTINCT ?a (SUM(?n) / 2 AS ?s) { ?a :p/(:p|^:q)* [ :n ?n ] FILTER(?n > 1e0) } GROUP BY ?a HAVING(COUNT(*) > 0) ORDER BY DESC(?s) LIMIT 2`,
		`CONSTRUCT { ?a :r (1 _:x) } { ?a ?p ?b OPTIONAL { ?b :n ?n } MINUS { ?a :q [] } VALUES ?p { :p UNDEF } }`,
		`BASE <http://example.org/> DESCRIBE ?g <a> { GRAPH ?g { ?s !(a|^:p) ?o } }`,
		`ASK { { SELECT * { ?a :n ?n } } UNION { BIND(REPLACE(STR(:a), "[a-z-[e]]\\d?", '''$0''', "i") AS ?x) } FILTER NOT EXISTS { ?a :q "\u00e9"@fr } }`,
	} {
		f.Add(seed)
	}
	data := dataset(f, `:a :p :b ; :n 1, 2.5 . :b :p :a ; :q "é"@fr, [] ; :n "2024-01-01T00:00:00Z"^^xsd:dateTime .`)
	data.Named = sparql.GraphMap{ex("g"): sparql.Stored(data.Default)}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := sparql.Parse(text, options); err != nil {
			if bad, ok := errors.AsType[*sparql.SyntaxError](err); !ok || bad.Line < 1 || bad.Column < 1 {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, _ = run(ctx, text, data, sparql.Options{MaxMemory: 1 << 20}) // it must return, with any error
	})
}

func FuzzUpdate(f *testing.F) {
	f.Add(`INSERT DATA { :a :p [ :n (1 2) ] } ; DELETE DATA { :a :n 1 }`)
	f.Add(`PREFIX x: <urn:x:> DELETE { ?a :n ?n } INSERT { ?a x:n ?m, _:b } WHERE { ?a :n ?n BIND(?n + 1 AS ?m) } ; DELETE WHERE { ?s :p ?o }`)
	data := dataset(f, `:a :p :b ; :n 1, 2.5 .`)
	f.Fuzz(func(t *testing.T, text string) {
		update, err := sparql.ParseUpdate(text, options)
		if err != nil {
			if bad, ok := errors.AsType[*sparql.SyntaxError](err); !ok || bad.Line < 1 || bad.Column < 1 {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		scratch := sparql.Dataset{Default: data.Default.Scratch(data.Default.Dict().Fork())}
		_, _ = update.Changes(ctx, scratch, sparql.Options{MaxMemory: 1 << 20}, func() rdf.Term { return rdf.NewBlank("b") }) // it must return
	})
}
