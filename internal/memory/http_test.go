package memory_test

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestRoutes(t *testing.T) {
	t.Parallel()
	s := open(t, testspace.Dir(t, "testdata/fleet", "vet"), "fleet", app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_LIMITS_QUERY_BYTES": "200000"})})
	first := s.commit(harbour, "")
	waiting := s.stage(`:x a :Vessel ; rdfs:label "X" .`, "")
	web := httptest.NewServer(server.Handler(s.d.Workspace, server.Options{NoAuth: true}))
	defer web.Close()
	const (
		turtle, form, query = "text/turtle; charset=utf-8", "application/x-www-form-urlencoded", "application/sparql-query"
		tows                = "SELECT ?v { :ada :tows ?v } ORDER BY ?v"
		everything          = "{ ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
	)
	get := func(text string) string { return "GET /sparql?query=" + url.QueryEscape(text) }
	for _, c := range []struct{ request, contentType, accept, body, want string }{
		{"POST /memory/ingest?reason=why", turtle, "", ":a a :Port .", `202 application/json {"status":"pending"`},
		{"POST /memory/ingest?retract", turtle, "", ":ada :tows :bea .", `"added":0,"removed":1`},
		{"POST /memory/ingest", "application/json", "", `{"ttl": ":oslo a :Port ."}`, `200 application/json {"status":"unchanged"}`},
		{"POST /memory/ingest", form, "", `{"ttl": ":a a :Prot ."}`, `422 application/json {"status":"refused","errors":[{"code":"unknown_term"`},
		{"POST /memory/ingest", form, "", ":a a :Port .", "text/turtle"},
		{"POST /memory/ingest", "application/json", "", `{"turtle": "x"}`, "400"},
		{"POST /memory/ingest", "application/json", "", "", "400"},
		{"POST /memory/lint", "application/ld+json", "", `{"@id": "https://fleet.example/q", "@type": "https://fleet.example/Port"}`, `200 application/json {"status":"ok","added":1`},
		{"GET /memory/search?q=oslo", "", "", "", `{"results":[{"uri":"https://fleet.example/oslo","types":["https://fleet.example/Port"],"label":"Oslo","match":"Oslo","score":`},
		{"GET /memory/search?q=oslo&asOf=2001-01-01", "", "", "", `{"results":[]}`},
		{"GET /memory/search?class=:Port&tokens=10", "", "", "", `"more":true`},
		{"GET /memory/changes?since=1h", "", "", "", `{"changes":[{"id":"` + first},
		{"POST /memory/remember", "application/json", "", `{"text": "Ada leaks", "about": ["Ada"]}`, `202 application/json {"status":"pending"`},
		{"GET /memory/describe?uri=:ada&why", "", "", "", `"rule":"chain","why":[`},
		{"GET /memory/describe?uri=:x", "", "", "", "404"},
		{"GET /memory/export", "", "application/n-triples", "", "200 application/n-triples <https://fleet.example/"},
		{"GET /memory/export?format=rdf", "", "", "", "200 application/rdf+xml"},
		{"GET /memory/ontology", "", "*/*", "", ":VesselShape"},
		{"GET /memory/stats", "", "", "", `"asserted":12,"inferred":2`},
		{"GET /../vet/memory/stats", "", "", "", "has no memory"},

		{get(tows), "", "", "", "200 application/sparql-results+json"},
		{get(tows), "", "application/json", "", "200 application/sparql-results+json"},
		{get(tows), "", "text/csv;q=0.5, application/sparql-results+xml", "", "200 application/sparql-results+xml"},
		{get(tows), "", "image/png", "", "406"},
		{"POST /sparql", query, "text/tab-separated-values", tows, "?v\n<https://fleet.example/bea>\n<https://fleet.example/cleo>\n"},
		{"POST /sparql", form, "text/csv", "query=" + url.QueryEscape(tows), "v\r\nhttps://fleet.example/bea\r\n"},
		{get("CONSTRUCT WHERE { :ada :tows ?v }"), "", "", "", ":tows :bea"},
		{get("ASK { ?a a prov:Activity }") + "&default-graph-uri=ontogate://provenance", "", "", "", "true"},
		{get("SELECT ?v {"), "", "", "", "400"},
		{"GET /sparql", "", "", "", "400"},
		{"POST /sparql", "application/sparql-update", "", "INSERT DATA { :b a :Port }", `202 application/json {"status":"pending"`},
		{"POST /sparql", form, "", "update=CLEAR+ALL", "400"},
		{"GET /sparql?update=CLEAR+ALL", "", "", "", "400"},
		{get("SELECT * { SERVICE <" + web.URL + "> { ?s ?p ?o } }"), "", "", "", "SERVICE is not accepted"},
		{get("SELECT * FROM <" + web.URL + "> { ?s ?p ?o }"), "", "", "", "never fetches"},
		{get("SELECT * " + everything + " ORDER BY ?c ?f"), "", "", "", "413"},
		// An answer that fails after it has begun does not end as if it were whole.
		{get("SELECT DISTINCT * " + everything), "", "text/csv", "", "unexpected EOF"},

		{"GET /proposals/" + waiting, "", "", "", `"facts":{"added":2`},
		{"GET /proposals/" + waiting + "/statements", "", "", "", `"new":true`},
		{"POST /proposals/" + waiting + "/edit", "", "", `{"delete": [{"subject": ":x", "predicate": "rdfs:label", "object": "'X'"}]}`, `422 application/json {"status":"refused"`},
		{"POST /proposals/" + waiting + "/edit", "", "", `{"revision": 1, "rename": {":x": ":y"}}`, `"revision":2`},
		{"POST /proposals/" + waiting + "/edit", "", "", `{"revision": 1, "rename": {":y": ":z"}}`, "409"},
		{"POST /proposals/" + waiting + "/revert", "", "", "", "409"},
		{"POST /proposals/" + first + "/revert", "", "", `{"comment": "wrong"}`, `"removed":12`},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		status, mediaType, body := send(method, web.URL+"/api/domains/fleet"+path, c.body, "Content-Type", c.contentType, "Accept", c.accept)
		if got := fmt.Sprint(status, " ", mediaType, " ", body); !strings.Contains(got, c.want) || (len(c.want) == 3 && got[:3] != c.want) {
			t.Errorf("%s %s\n got %.400s\nwant %s", c.request, c.body, got, c.want)
		}
	}
}
