package memory_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/testutil/testprocess"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// published opens a memory on files of the data set, which the descriptor names as DIR/FILE.
func published(t *testing.T, folder, descriptor string) (_ *site, dir string) {
	t.Parallel()
	dir = filepath.Join(testserver.Dataset(t, "vocabularies"), folder)
	workspace := testspace.Dir(t)
	testspace.Write(t, workspace, "domains/d/domain.yaml", "name: D\nmemory: "+strings.ReplaceAll(descriptor, "DIR", dir))
	return open(t, workspace, "d", app.Options{}), dir
}

func (s *site) upload(text []byte, format syntax.Format) sif.FactsResponse {
	s.t.Helper()
	r, err := s.Propose(s.t.Context(), s.agent, memory.Request{Add: memory.Text{Reader: bytes.NewReader(text), Name: "example", Format: format}})
	testspace.Must(s.t, err)
	return r
}

func TestSchemaOrg(t *testing.T) {
	s, dir := published(t, "schema.org", `{ontologies: [DIR/schemaorg-current-http.ttl],
  documents: {"https://schema.org": DIR/schemaorgcontext.jsonld}, base: "https://example.org/", entailment: rdfs}`)
	examples, err := os.ReadFile(filepath.Join(dir, "examples.jsonl"))
	testspace.Must(t, err)
	accepted := 0
	for example := range bytes.Lines(examples) {
		if r := s.upload(example, syntax.JSONLD); r.Status != sif.Pending {
			t.Errorf("%s%v", example, r.Errors)
		} else {
			s.approve(r.Proposal)
			accepted++
		}
	}
	equal(t, "examples", accepted, 30)
	equal(t, "by its schema:name", s.recall("Madonna with a long neck", all)[0].Types[0], "schema:Painting")
	equal(t, "by a superclass", s.recall("beachwear gifts", memory.SearchOptions{Class: "schema:Organization"})[0].Label, "Beachwalk Beachwear & Giftware")
	contains(t, s.uris("postal address", memory.SearchOptions{Class: "owl:Class", Limit: 3}), "schema:PostalAddress")
	outline, _ := s.connect().call("describe_domain")
	contains(t, outline, "are too many to list. Find one with memory_search")
}

// As published, its shapes want even a text to be a node.
func TestTheShapesOfSchemaOrg(t *testing.T) {
	s, _ := published(t, "schema.org", "{ontologies: [DIR/schemaorg-current-http.ttl], shapes: [DIR/schemaorg-shapes.shacl]}")
	s.stage("<urn:a> a schema:Person ; schema:knows [ a schema:Person ] .", "")
	equal(t, "a literal for a person", codes(s.propose(sif.Facts{TTL: "<urn:a> a schema:Person ; schema:knows 5 ."}).Errors), "shape_violation")
}

func TestBrick(t *testing.T) {
	s, dir := published(t, "brick", "{ontologies: [DIR/Brick.ttl], shapes: [DIR/Brick.ttl], entailment: owl-rl}")
	stats, err := s.Stats(t.Context(), s.agent)
	testspace.Must(t, err)
	contains(t, strings.Join(stats.Warnings, "\n"), "the import <http://datashapes.org/dash> is not fetched", "SHACL rules (sh:rule) are not run, and 5934 are left out")
	files, err := filepath.Glob(filepath.Join(dir, "examples/*.ttl"))
	testspace.Must(t, err)
	accepted := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		testspace.Must(t, err)
		r := s.upload(text, syntax.Turtle)
		// Its units of measure are declared by an import.
		declared := func(f sif.Finding) bool {
			return f.Code != sif.UnknownTerm && !strings.HasSuffix(f.Message, "must be an instance of qudt:Unit")
		}
		if r.Status == sif.Pending {
			s.approve(r.Proposal)
			accepted++
		} else if slices.ContainsFunc(r.Errors, declared) {
			t.Errorf("%s is refused for more than its terms: %v", file, r.Errors)
		}
	}
	equal(t, "the examples that use only what it declares", accepted, 2)
	equal(t, "a class among 1,500", s.uris("supply air temperature sensor", memory.SearchOptions{Class: "owl:Class", Limit: 1}), "brick:Supply_Air_Temperature_Sensor")
	equal(t, "a wrong link", codes(s.propose(sif.Facts{TTL: "<urn:a> a brick:VAV ; brick:hasPoint <urn:b> . <urn:b> a brick:Chiller ."}).Errors) != "", true)
}

// library opens testdata/library, whose ontology uses each construct of OWL 2 RL.
func library(t *testing.T) *site {
	t.Parallel()
	return open(t, testspace.Dir(t, "testdata/library"), "library", app.Options{})
}

func TestOWLRLAgreesWithOwlrl(t *testing.T) {
	s := library(t)
	const oracle = `
import sys, owlrl, rdflib
g = rdflib.Graph()
for file in sys.argv[1:]: g.parse(file)
owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(g)
for s, p, o in g:
    trivial = isinstance(o, rdflib.BNode) or o == rdflib.OWL.Thing or (p == rdflib.OWL.sameAs and s == o)
    if isinstance(s, rdflib.URIRef) and s.startswith("urn:i:") and not trivial: print(s.n3(), p.n3(), o.n3())
`
	want := slices.Sorted(strings.Lines(testserver.Python(t, oracle, "testdata/library/library.ttl", "testdata/library/facts.ttl")))
	q, err := s.Query(t.Context(), s.agent, `CONSTRUCT { ?s ?p ?o } { ?s ?p ?o
		FILTER (isIRI(?s) && STRSTARTS(STR(?s), "urn:i:") && !isBlank(?o) && ?o != owl:Thing && !(?p = owl:sameAs && ?s = ?o)) }`)
	testspace.Must(t, err)
	var got []string
	testspace.Must(t, q.Triples(t.Context(), func(triple rdf.Triple) error {
		got = append(got, strings.TrimSuffix(triple.String(), " .")+"\n")
		return nil
	}))
	slices.Sort(got)
	sameLines(t, "the facts", strings.Join(got, ""), strings.Join(want, ""))
	if len(want) < 100 {
		t.Errorf("the oracle has only %d facts", len(want))
	}
}

func TestEntailmentExplainsAndRefuses(t *testing.T) {
	s := library(t)
	contains(t, testspace.JSON(t, s.describe("i:emma")), `"rule":"prp-inv1"`, `"rule":"cax-sco"`)
	for ttl, rule := range map[string]string{
		"i:emma a :Person .":                     "cax-dw",
		"i:emma :isbn '2' .":                     "prp-fp",
		"i:jane owl:differentFrom i:austen .":    "eq-diff1",
		"i:emma :cites i:emma .":                 "prp-irp",
		"i:new a :Novel, :Atlas .":               "cax-adc",
		"i:new a :Anonymous ; :author i:homer .": "cls-maxc1",
	} {
		r := s.propose(sif.Facts{TTL: ttl})
		contains(t, fmt.Sprint(ttl, codes(r.Errors), r.Errors), "inconsistent", "By the rule "+rule)
	}
	s.stage("<urn:header> a owl:Ontology ; owl:imports <urn:other> . i:n a owl:NamedIndividual ; :cites ( i:emma ) .", "")
	equal(t, "a dct:title", s.uris("census", all), "i:census")
	equal(t, "a prefLabel before an altLabel", s.uris("verse", all), "i:poetry i:lyric")
	equal(t, "its label", s.recall("verse", all)[1].Label, "Lyric")
}

func TestImportsAreReadOrReported(t *testing.T) {
	s := library(t)
	contains(t, fmt.Sprint(s.propose(sif.Facts{TTL: "i:x a :Dataset ."}).Errors), "dct:title of i:x must have at least 1 value")
	out, err := s.program("").Command("check").CombinedOutput()
	testspace.Must(t, err)
	contains(t, string(out), "library.shapes", "the import <https://library.example/elsewhere> is not fetched", "Did you mean :Book?", "Did you mean sh:maxLength?")

	const files = "rdf validate --shapes testdata/library/library.shapes --data -"
	for flags, want := range map[string]string{
		"": "the import <https://library.example/datasets> is not fetched",
		"--document https://library.example/datasets=testdata/library/datasets.shapes": "sh:conforms false",
	} {
		cmd := testprocess.Program{Dir: "."}.Command(strings.Fields(files + " " + flags)...)
		cmd.Stdin = strings.NewReader("<urn:x> a <https://library.example/Dataset> .")
		out, _ := cmd.CombinedOutput() // it fails if the data does not conform
		contains(t, string(out), want)
	}
}
