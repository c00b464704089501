package syntax_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
)

const (
	ex     = "http://example.org/"
	rdfTag = `<rdf:RDF xmlns:rdf="` + rdf.NS + `" xmlns:ex="` + ex + `">`
)

var (
	prefixes = rdf.Prefixes{"ex": ex, "": ex + "empty/", "xsd": rdf.XSDNS, "rdf": rdf.NS, "urn": ex + "urn#"}
	writable = []syntax.Format{syntax.Turtle, syntax.NTriples, syntax.TriG, syntax.NQuads, syntax.JSONLD}
)

func read(r io.Reader, f syntax.Format, opts syntax.Options) (quads []rdf.Quad, err error) {
	_, err = syntax.Read(r, f, opts, func(s syntax.Statement) error {
		quads = append(quads, s.Quad)
		return nil
	})
	return quads, err
}

func write(t *testing.T, f syntax.Format, quads []rdf.Quad, opts syntax.WriteOptions) string {
	t.Helper()
	b := store.NewBuilder(store.NewDict())
	for _, q := range quads {
		b.Add(q)
	}
	var out strings.Builder
	if err := syntax.Write(&out, f, b.Dataset(), opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func checkRoundTrip(t *testing.T, f syntax.Format, quads []rdf.Quad) {
	t.Helper()
	text := write(t, f, quads, syntax.WriteOptions{Prefixes: prefixes})
	got, err := read(strings.NewReader(text), f, syntax.Options{})
	if err != nil || !rdf.Isomorphic(got, quads) {
		t.Fatalf("%s does not give back %v (error: %v):\n%s", f, quads, err, text)
	}
}

func randomQuads(rng *rand.Rand, named bool) (quads []rdf.Quad) {
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	iri := func() rdf.Term {
		return rdf.NewIRI(pick(ex, ex+"empty/", ex+"urn#", "urn:x:", "http://[::1]/") + pick("", "a", "1", "b.", "é", "a/b", "%20", "-", "true"))
	}
	blanks := 1 + rng.IntN(12)
	node := func() rdf.Term {
		if rng.IntN(3) == 0 {
			return iri()
		}
		return rdf.NewBlank(fmt.Sprint("n", rng.IntN(blanks)))
	}
	object := func() rdf.Term {
		text := pick("", "1", "01", "1.", "1.0", "-1e3", "true", "a\"\"\"b\\", "\r\n\t\x00\x7f", "日本 😀", "<&>")
		return []rdf.Term{
			node(), node(), node(), rdf.Nil, rdf.Type, rdf.NewString(text), rdf.NewLangString(text, pick("en", "de-CH-1996")),
			rdf.NewLiteral(text, pick(rdf.XSDInteger, rdf.XSDDecimal, rdf.XSDDouble, rdf.XSDBoolean, ex+"type", "urn:type")),
		}[rng.IntN(8)]
	}
	for i := range rng.IntN(14) {
		var graph rdf.Term
		if named && rng.IntN(2) == 0 {
			graph = node()
		}
		add := func(s, p, o rdf.Term) {
			quads = append(quads, rdf.Quad{Triple: rdf.Triple{S: s, P: p, O: o}, G: graph})
		}
		last := object()
		for j := range rng.IntN(14) * rng.IntN(2) { // a list, proper only if it ends in nil
			cell := rdf.NewBlank(fmt.Sprint("cell", i, "_", j))
			if j == 0 && rng.IntN(3) > 0 {
				last = rdf.Nil
			}
			add(cell, rdf.First, object())
			add(cell, rdf.Rest, last)
			last = cell
		}
		add(node(), []rdf.Term{iri(), iri(), rdf.Type, rdf.First, rdf.Rest}[rng.IntN(5)], last)
	}
	return quads
}

func TestWritingThenReadingGivesTheGraphBack(t *testing.T) {
	for i, f := range writable {
		for seed := range uint64(testmode.Rounds(30, 300, 3000)) {
			checkRoundTrip(t, f, randomQuads(rand.New(rand.NewPCG(seed, 1)), i >= 2))
		}
	}
}

func TestRDFXMLIsWrittenOrRefusedWhole(t *testing.T) {
	written := 0
	for seed := range uint64(testmode.Rounds(100, 300, 3000)) {
		quads := randomQuads(rand.New(rand.NewPCG(seed, 1)), false)
		b := store.NewBuilder(store.NewDict())
		for _, q := range quads {
			b.Add(q)
		}
		var out strings.Builder
		err := syntax.Write(&out, syntax.RDFXML, b.Dataset(), syntax.WriteOptions{})
		if _, refused := errors.AsType[*syntax.UnwritableError](err); refused && out.Len() == 0 {
			continue
		}
		written += min(1, len(quads))
		checkRoundTrip(t, syntax.RDFXML, quads)
	}
	if written < 5 {
		t.Errorf("only %d graphs were written", written)
	}
}

func TestXMLTakesTheUsualNamesOfEncodings(t *testing.T) {
	for _, name := range []string{"utf8", "UTF8", "utf-8"} {
		triples, err := syntax.Parse(`<?xml version="1.0" encoding="`+name+`"?>`+rdfTag+`<rdf:Description ex:p="Zoë"/></rdf:RDF>`, syntax.RDFXML, syntax.Options{})
		if err != nil || triples[0].O.Value != "Zoë" {
			t.Errorf("%s: %v, %v", name, triples, err)
		}
	}
}

func TestAChainDeeperThanTheLimitIsStillWritten(t *testing.T) {
	var quads []rdf.Quad
	for i := range 2 * syntax.DefaultMaxDepth {
		quads = append(quads, rdf.Quad{Triple: rdf.Triple{
			S: rdf.NewBlank(fmt.Sprint("n", i)), P: rdf.NewIRI(fmt.Sprint(ex, i)), O: rdf.NewBlank(fmt.Sprint("n", i+1)),
		}})
	}
	checkRoundTrip(t, syntax.Turtle, quads)
}

func TestTurtleIsWrittenForPeople(t *testing.T) {
	const text = `@prefix ex: <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .

ex:ada a ex:Engineer, ex:Person ;
  rdfs:label "Ada"@en ;
  ex:address [
    ex:city "London" ;
    ex:since "1835-07-08"^^xsd:date
  ] ;
  ex:scores ( 1 2.50 true ) .

[] ex:about [ ex:name "notes" ] .
`
	quads, err := read(strings.NewReader(text), syntax.Turtle, syntax.Options{})
	if err != nil {
		t.Fatal(err)
	}
	offered := rdf.Prefixes{"ex": ex, "rdfs": rdf.RDFSNS, "xsd": rdf.XSDNS, "owl": rdf.OWLNS}
	if got := write(t, syntax.Turtle, quads, syntax.WriteOptions{Prefixes: offered}); got != text {
		t.Errorf("got:\n%s", got)
	}
}

func TestBlankNodeLabels(t *testing.T) {
	opts := syntax.Options{Prefixes: prefixes, BlankPrefix: "new", KeepLabel: func(label string) bool { return label == "kept" }}
	for f, text := range map[syntax.Format]string{
		syntax.Turtle: "_:kept ex:p _:other .",
		syntax.JSONLD: `{"@id": "_:kept", "ex:p": {"@id": "_:other"}}`,
		syntax.RDFXML: rdfTag + `<rdf:Description rdf:nodeID="kept"><ex:p rdf:nodeID="other"/></rdf:Description></rdf:RDF>`,
	} {
		quads, err := read(strings.NewReader(text), f, opts)
		if err != nil {
			t.Fatal(err)
		}
		if got := write(t, syntax.Turtle, quads, syntax.WriteOptions{KeepLabels: true}); got != "_:kept <http://example.org/p> _:new1 .\n" {
			t.Errorf("%s: got %s", f, got)
		}
	}
	first, _ := syntax.Parse("_:a <urn:p> 1 .", syntax.Turtle, syntax.Options{})
	second, _ := syntax.Parse("_:a <urn:p> 1 .", syntax.Turtle, syntax.Options{})
	if first[0].S == second[0].S {
		t.Error("two readings share a blank node")
	}
}

func TestLinesSurviveHowAFileIsSavedAndRead(t *testing.T) {
	const text = "# note\nex:a ex:p 1 ;\n\n  ex:q '''x\ny''', [\n ex:r 2 ] ."
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
		var lines []int
		_, err := syntax.Read(iotest.OneByteReader(strings.NewReader(saved)), syntax.Turtle, syntax.Options{Prefixes: prefixes},
			func(s syntax.Statement) error {
				lines = append(lines, s.Line)
				return nil
			})
		if err != nil || !slices.Equal(lines, []int{2, 4, 5, 6}) {
			t.Errorf("%q: lines %v, error %v", saved, lines, err)
		}
	}
}

func TestOtherSyntaxesAgreeWithTriG(t *testing.T) {
	for _, c := range []struct {
		format     syntax.Format
		text, want string
	}{
		{syntax.JSONLD, `{"@context": {"@vocab": "` + ex + `", "parent": {"@reverse": "child"}, "steps": {"@container": "@list"}},
			"@id": "ex:g", "@graph": {"@id": "ex:a", "@type": "T", "parent": {"@id": "ex:b"}, "steps": [1, 2.5, true],
			"raw": {"@type": "@json", "@value": {"b": "<", "a": 1}}, "name": {"@value": "A", "@language": "en"}}}`,
			`ex:g { ex:a a ex:T ; ex:steps (1 2.5E0 true) ; ex:raw '{"a":1,"b":"<"}'^^rdf:JSON ; ex:name "A"@en . ex:b ex:child ex:a }`},
		{syntax.RDFXML, `<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE rdf:RDF [<!ENTITY ex "` + ex + `"> <!ENTITY a "&ex;a">]>` +
			rdfTag + "<ex:T rdf:about='&a;' ex:name='caf\xe9'/></rdf:RDF>", `ex:a a ex:T ; ex:name "café" .`},
	} {
		got, err := read(strings.NewReader(c.text), c.format, syntax.Options{Prefixes: prefixes})
		want, wantErr := read(strings.NewReader(c.want), syntax.TriG, syntax.Options{Prefixes: prefixes})
		if err != nil || wantErr != nil || !rdf.Isomorphic(got, want) {
			t.Errorf("%s: got %v, %v; want %v, %v", c.format, got, err, want, wantErr)
		}
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	for _, c := range []struct {
		format     syntax.Format
		text, want string
	}{
		{syntax.Turtle, "ex:a ex:p 1\nex:b ex:p 2 .", `line 2, column 1: expected "." to end the statement`},
		{syntax.Turtle, "ex:é foaf:name 1 .", `line 1, column 6: the prefix "foaf:" is not declared`},
		{syntax.Turtle, "<a> ex:p 1 .", "line 1, column 1: the IRI <a> is relative"},
		{syntax.Turtle, "ex:a ex:p <urn:a b> .", "column 17: an IRI cannot hold ' '; write it as %20"},
		{syntax.Turtle, "ex:a ex:p '''x\n\n", "opens on line 1 is never closed"},
		{syntax.Turtle, "\nex:a ex:p 'caf\xe9' .", "line 2, column 15: the text is not UTF-8"},
		{syntax.Turtle, "ex:a ex:p 1 .\x00ex:b", "line 1, column 14: expected a subject"},
		{syntax.Turtle, "ex:a ex:p " + strings.Repeat("[ ex:p (", 1e5), "deeper than the limit of 128"},
		{syntax.NTriples, "<urn:a> <urn:p>\n<urn:b> .", "found the end of the line"},
		{syntax.RDFXML, `<Ontology xmlns="` + rdf.OWLNS + `" ontologyIRI="urn:o"><Declaration/></Ontology>`, "this is OWL/XML"},
		{syntax.Turtle, `<< <a:s> <a:p> <a:o> >> <a:q> 1 .`, "RDF-star"},
		{syntax.Turtle, `<a:s> <a:p> <a:o> {| <a:q> 1 |} .`, "RDF-star"},
		{syntax.NTriples, `<a:s> <a:p> <<( <a:s> <a:p> <a:o> )>> .`, "RDF-star"},
		{syntax.RDFXML, rdfTag + strings.Repeat("<ex:T><ex:p>", 1e5), "deeper than the limit of 128"},
		{syntax.RDFXML, rdfTag + "\n<ex:T>", "<ex:T>, which opens on line 2, is never closed"},
		{syntax.RDFXML, `<!DOCTYPE x [<!ENTITY a "` + strings.Repeat("a", 600) + `"><!ENTITY b "&a;&a;">]><x/>`, "entity b is longer than the limit"},
		{syntax.RDFXML, `<!DOCTYPE x [<!ENTITY a SYSTEM "other.xml">]>` + rdfTag + `<ex:T ex:p="&a;"/></rdf:RDF>`, "invalid character entity &a;"},
		{syntax.JSONLD, strings.Repeat("[", 1e5), "deeper than the limit of 128"},
		{syntax.JSONLD, "{\n  \"ex:p\": 1,}", "line 2, column 13: this is not JSON"},
		{syntax.JSONLD, `{"@context": "context.jsonld", "ex:p": 1}`, "context.jsonld> is never fetched"},
		{syntax.JSONLD, `"context.jsonld"`, "an object or an array"},
		{syntax.JSONLD, `{"@id": "ex:a", "name": 1}`, `nor defined in "@context"`},
		{syntax.JSONLD, `{"@id": "a", "ex:p": 1}`, `"a" is not an absolute IRI`},
		{syntax.JSONLD, `{"ex:p": 1, "ex:p": 2}`, "appears twice"},
		{syntax.JSONLD, `{"ex:p": 9007199254740993}`, "would lose digits"},
	} {
		_, err := read(strings.NewReader(c.text), c.format, syntax.Options{Prefixes: prefixes})
		if located := new(syntax.Error); !errors.As(err, &located) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestAFailedReadIsNotAnEnd(t *testing.T) {
	for _, f := range append(writable, syntax.RDFXML) {
		broken := io.MultiReader(strings.NewReader("\n\n\n\n"), iotest.ErrReader(io.ErrClosedPipe))
		if _, err := read(broken, f, syntax.Options{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", f, err)
		}
	}
}

func TestTheCallerCanStopAtAnyStatement(t *testing.T) {
	for format, text := range map[syntax.Format]string{
		syntax.TriG:   `ex:g { ex:a ex:p [], [ ex:q ( 1 [] ( [ ex:r "x"@en ] ) ) ] ; a _:b } ( 1 ) ex:p 2 .`,
		syntax.NQuads: "_:a <urn:p> _:b <urn:g> .\n_:a <urn:p> \"x\" .",
		syntax.JSONLD: `{"@id": "ex:g", "@graph": {"ex:p": {"@list": [1, {"ex:q": 2}]}}}`,
		syntax.RDFXML: rdfTag + `<ex:T ex:a="b"><ex:p rdf:ID="r" rdf:parseType="Collection"><ex:U/><ex:V/></ex:p></ex:T></rdf:RDF>`,
	} {
		opts := syntax.Options{Base: ex, Prefixes: prefixes}
		all, err := read(strings.NewReader(text), format, opts)
		if err != nil || len(all) < 2 {
			t.Fatalf("%s: got %v, %v", format, all, err)
		}
		for last := 1; last <= len(all); last++ {
			calls := 0
			_, err := syntax.Read(strings.NewReader(text), format, opts, func(syntax.Statement) error {
				calls++
				if calls == last {
					return io.ErrShortWrite
				}
				return nil
			})
			if !errors.Is(err, io.ErrShortWrite) || calls != last {
				t.Errorf("%s, stopped at statement %d: got %d calls and %v", format, last, calls, err)
			}
		}
	}
}

func TestFormatNamed(t *testing.T) {
	for name, want := range map[string]syntax.Format{"TTL": syntax.Turtle, "Text/Turtle; charset=utf-8": syntax.Turtle, "owl": syntax.RDFXML, "csv": ""} {
		if got, _ := syntax.FormatNamed(name); got != want {
			t.Errorf("FormatNamed(%q) = %q, want %q", name, got, want)
		}
	}
}

// fuzz checks that whatever a reader accepts can be written and read back.
func fuzz(f *testing.F, format syntax.Format, seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		quads, err := read(strings.NewReader(text), format, syntax.Options{Base: ex, Prefixes: prefixes})
		if err == nil && len(quads) < 40 {
			checkRoundTrip(t, syntax.TriG, quads)
			checkRoundTrip(t, syntax.NQuads, quads)
		}
	})
}

func FuzzTurtle(f *testing.F) {
	fuzz(f, syntax.Turtle, `@base <a/> . PREFIX p: <#> <../b> a p:c\.d%20 ; :p [ :q ( 1 -2.5e3 true ) ], '''x\u00e9'''@en, "1"^^xsd:int, _:b .`)
}

func FuzzTriG(f *testing.F) {
	fuzz(f, syntax.TriG, `{ :a :b :c } GRAPH _:g { [] :b () . } :g { :a :b 1 }`)
}

func FuzzNTriples(f *testing.F) { fuzz(f, syntax.NTriples, "_:a <urn:p> \"\\U0001F600\"@en . # c\n") }

func FuzzNQuads(f *testing.F) { fuzz(f, syntax.NQuads, `<urn:a> <urn:p> "1"^^<urn:t> _:g .`) }

func FuzzRDFXML(f *testing.F) {
	fuzz(f, syntax.RDFXML, rdfTag+`<ex:T rdf:ID="a" xml:lang="en"><rdf:li rdf:parseType="Collection"><ex:U/></rdf:li>`+
		`<ex:p rdf:parseType="Literal"><ex:b c="d"/></ex:p><ex:q rdf:nodeID="n" ex:r="s"/></ex:T></rdf:RDF>`)
}

func FuzzJSONLD(f *testing.F) {
	fuzz(f, syntax.JSONLD, `{"@context": {"@vocab": "urn:v:", "l": {"@container": "@list"}}, "@id": "a", "@graph": [{"l": [1, {"@value": "x", "@language": "en"}]}]}`)
}
