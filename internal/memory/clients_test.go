package memory_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func (s *site) endpoint() string {
	web := httptest.NewServer(server.Handler(s.d.Workspace, server.Options{NoAuth: true}))
	s.t.Cleanup(web.Close)
	return web.URL + "/api/domains/" + s.d.ID + "/sparql"
}

func TestRealSPARQLClients(t *testing.T) {
	s := fleet(t)
	s.commit(harbour, "")
	got := testserver.Python(t, `
import sys, rdflib, SPARQLWrapper as sw
from rdflib.plugins.stores.sparqlstore import SPARQLStore, SPARQLUpdateStore
url, ns = sys.argv[1], rdflib.Namespace("https://fleet.example/")
select, construct = "SELECT ?v { :ada :tows ?v }", "CONSTRUCT WHERE { :ada :tows ?v }"

def ask(query, format=None, method=sw.GET):
    client = sw.SPARQLWrapper(url)
    client.setQuery(query)
    client.setMethod(method)
    if format: client.setReturnFormat(format)
    return client.query()

print(len(ask(select).convert().getElementsByTagName("result")), len(ask(select, sw.JSON).convert()["results"]["bindings"]),
      len(ask(select, sw.CSV, sw.POST).convert().split()) - 1)
print(*[len(ask(construct, format).convert()) for format in (None, sw.RDFXML, sw.JSONLD)], len(rdflib.Graph().parse(data=ask(construct, sw.TURTLE).convert())))
graph = rdflib.Graph(SPARQLStore(url), identifier=rdflib.graph.DATASET_DEFAULT_GRAPH_ID)
print(len(graph.query(select)), len(graph.query(construct).graph), len(list(graph.objects(ns.ada, ns.tows))), len(rdflib.Dataset(SPARQLStore(url)).query(select)))
print(ask("INSERT DATA { :ada :tons 5 }", method=sw.POST).response.status)
rdflib.Graph(SPARQLUpdateStore(url, url), identifier=rdflib.graph.DATASET_DEFAULT_GRAPH_ID).add((ns.bea, ns.tons, rdflib.Literal(6)))
`, s.endpoint())
	equal(t, "the answers", got, "2 2 2\n2 2 2 2\n2 2 2 2\n202\n")
	equal(t, "what waits", s.rows(s.person, "SELECT ?s ?o { GRAPH ?g { ?s ?p ?o } }"), ":ada 5; :bea 6")
}

func TestAnUpdateBecomesAProposal(t *testing.T) {
	s := fleet(t)
	s.commit(harbour+":ada :tons 5 . :bea :tons 7 .", "")
	update := func(text string) (sif.FactsResponse, error) { return s.Update(t.Context(), s.agent, text, "weighed") }
	r, err := update(`INSERT DATA { :cleo :tons 9 } ;
		DELETE { ?v :tons ?old } INSERT { ?v :tons ?new ; :cargo [ rdfs:label "sand" ] } WHERE { ?v :tons ?old FILTER (?old > 5) BIND (?old + 1 AS ?new) } ;
		DELETE WHERE { :oslo rdfs:label ?label }`)
	testspace.Must(t, err)
	s.expect("SELECT * { ?v :tons ?n }", ":ada 5; :bea 7")
	s.commit(":ada :tons 50 .", "") // the WHERE is not evaluated again
	s.approve(r.Proposal)
	s.expect("SELECT * { ?v :tons ?n }", ":ada 5; :ada 50; :bea 8; :cleo 10")
	s.expect("SELECT (COUNT(DISTINCT ?c) AS ?n) { ?v :cargo ?c FILTER NOT EXISTS { :oslo rdfs:label ?label } }", "2")
	for text, want := range map[string]string{
		"INSERT DATA { :ada :ton 1 }":                             "Did you mean :tons?",
		"DELETE WHERE { :ada rdfs:label ?l }":                     "must have at least 1 value",
		"DELETE DATA { :ada :tows :cleo }":                        "It is inferred",
		"INSERT DATA { ?v :tons 1 }":                              "DATA cannot hold a variable",
		"INSERT DATA { GRAPH <urn:g> { :a :tons 1 } }":            "only the default graph",
		"DELETE { [] :tons 1 } WHERE {}":                          "cannot name a blank node",
		"LOAD <urn:elsewhere>":                                    "LOAD is about whole graphs",
		"INSERT DATA { :a :tons 1 } ; DELETE DATA { :a :tons 1 }": "unchanged",
	} {
		r, err := update(text)
		contains(t, fmt.Sprint(r.Status, r.Errors, r.Warnings, err), want)
	}
}

func TestAPageOfAListedOriginMayOnlyQuery(t *testing.T) {
	testmode.Slow(t)
	t.Parallel()
	chromium, err := browser.Find()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	var pages [2]string
	for i := range pages {
		page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><p>A query tool") }))
		defer page.Close()
		pages[i] = page.URL
	}
	s := open(t, testspace.Dir(t, "testdata/fleet"), "fleet", app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_SPARQL_ORIGINS": "https://a.example, " + pages[0]})})
	endpoint := s.endpoint()
	b := browser.Start(chromium, t.Fatal)
	defer b.Close()
	post := func(url, mediaType, body string) string {
		b.Until(fmt.Sprintf(`(window.answer = null, fetch(%q, {method: "POST", headers: {"Content-Type": %q}, body: %q})
			.then(r => r.status + " " + r.headers.get("Ontogate-Warning"), () => "blocked").then(a => window.answer = a), true)`, url, mediaType, body))
		b.Until("window.answer !== null")
		return browser.Eval[string](b, "window.answer")
	}
	const form = "application/x-www-form-urlencoded"
	b.Go(pages[0])
	equal(t, "as YASGUI asks", post(endpoint, form, "query=ASK{}"), "200 null")
	contains(t, post(endpoint, "application/sparql-query", "ASK { ?s :tow ?o }"), "200", "Did you mean :tows?")
	equal(t, "an update", post(endpoint, form, "update=INSERT DATA { :a a :Port }"), "403 null")
	equal(t, "another route", post(strings.Replace(endpoint, "sparql", "memory/remember", 1), "text/plain", `{"text": "x"}`), "blocked")
	b.Go(pages[1])
	equal(t, "another origin", post(endpoint, form, "query=ASK{}")+post(endpoint, form, "update=INSERT DATA { :a a :Port }"), "blockedblocked")
	equal(t, "what waits", s.rows(s.person, "SELECT * { GRAPH ?g { ?s ?p ?o } }"), "")
}
