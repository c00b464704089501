package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/api"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// The values of [api.Authenticator.NoAuth].
const noAuth, tokens = true, false

// A client sends requests to the API of a workspace.
type client struct {
	t *testing.T
	*app.Workspace
	mux *http.ServeMux
	// domain is the one whose path "~" stands for.
	domain string
}

func newClient(t *testing.T, noAuth bool, opts app.Options, domains ...string) client {
	c := client{t, testspace.Open(t, testspace.Dir(t, domains...), opts), http.NewServeMux(), domains[0]}
	api.Mount(c.mux, api.Authenticator{Workspace: c.Workspace, NoAuth: noAuth})
	return c
}

// want sends "METHOD PATH BODY" with headers of the form "Name: value". The answer must have that
// status, and that text in its headers or its body. It returns the body.
func (c client) want(status int, text, request string, headers ...string) string {
	c.t.Helper()
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	r := httptest.NewRequestWithContext(c.t.Context(), method, strings.Replace(path, "~", "/api/domains/"+c.domain, 1), strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	w := httptest.NewRecorder()
	c.mux.ServeHTTP(w, r)
	if all := fmt.Sprint(w.Header(), w.Body); w.Code != status || !strings.Contains(all, text) {
		c.t.Errorf("%.200s %v\n got %d %.700s\nwant %d with %s", request, headers, w.Code, all, status, text)
	}
	return w.Body.String()
}

func proposalOf(t *testing.T, body string) string {
	var r sif.Response
	testspace.Must(t, json.Unmarshal([]byte(body), &r))
	return r.Proposal
}

const (
	countMatters = `POST ~/sif [{"op": "find", "entity": "Matter", "aggregate": {"fn": "count"}}]`
	writeOff     = `POST ~/sif [{"op": "transition", "entity": "Invoice", "filters": {"invoiceNumber": "INV-2024-0003"}, "transition": "WriteOff"}]`
	meridian     = "legal@meridian-foods.example"
)

// eachRoute calls a function with "METHOD PATH" for every route of a domain.
func eachRoute(visit func(route api.Route, request string)) {
	for _, route := range api.Routes() {
		visit(route, route.Method+" ~"+strings.Replace(route.Path, "{id}", "nothing", 1))
	}
}

func TestStatuses(t *testing.T) {
	t.Parallel()
	s := newClient(t, noAuth, app.Options{}, "legal", "vet")
	s.want(200, `"id":"vet"`, "GET /api/domains")
	s.want(200, `"name":"Engage"`, "GET ~")
	s.want(200, `"MatterNote"`, "GET ~/schema")
	s.want(200, `"value":9`, countMatters)
	s.want(200, `"value":2`, countMatters, "X-Role: Client", "X-User-Id: "+meridian)
	s.want(200, `"value":9`, "POST ~/sif - {op: find, entity: Matter, aggregate: {fn: count}}", "Content-Type: application/yaml")
	s.want(200, `"query":"SELECT`, strings.Replace(countMatters, "/sif", "/sif?trace", 1))
	s.want(400, "not valid JSON", "POST ~/sif {")
	s.want(400, "not valid JSON", "POST ~/sif")
	s.want(400, "Did you mean state?", "GET ~/proposals?stat=pending")
	s.want(400, "from 1 to 1000", "GET ~/audit?limit=0")
	s.want(403, "no role", countMatters, "X-Role: intern")
	s.want(403, "has none", countMatters, "X-Role: client")
	s.want(404, "Did you mean legal?", "GET /api/domains/legla")
	s.want(404, "no domain", "GET /api/domains/..%2Flegal")
	s.want(404, "no such route", "GET ~/nothing")
	s.want(405, "Use POST", "GET ~/sif")
	s.want(413, "limits.requestBytes", "POST ~/sif "+strings.Repeat(" ", 5<<20))
	s.want(422, "limits.nesting", "POST ~/sif "+strings.Repeat("[", 100_000))
	s.want(422, "limits.operations", "POST ~/sif ["+strings.Repeat(`{"op": "create", "entity": "Task"},`, 200)+`{"op": "find", "entity": "Task"}]`)
	s.want(422, "unknown_entity", `POST ~/sif [{"op": "find", "entity": "Case"}]`)

	first := proposalOf(t, s.want(202, `"pending"`, writeOff))
	second := proposalOf(t, s.want(202, `"pending"`, writeOff))
	s.want(200, first, "GET ~/proposals?state=pending")
	s.want(200, `"written_off"`, "GET ~/proposals/"+first)
	s.want(400, "Did you mean comment?", "POST ~/proposals/"+first+`/approve {"coment": "x"}`)
	s.want(409, "revision 1, not 2", "POST ~/proposals/"+first+`/approve {"revision": 2}`)
	s.want(200, `"comment":"Fine"`, "POST ~/proposals/"+first+`/approve {"revision": 1, "comment": "Fine"}`)
	s.want(409, `"state":"approved"`, "POST ~/proposals/"+first+"/reject")
	s.want(409, `"state":"stale"`, `POST ~/proposals/approve {"ids": ["`+second+`"]}`)
	s.want(404, "no proposal", "POST ~/proposals/nothing/approve")
	s.want(200, `"status":"stale"`, "GET ~/audit?kind=decision&since=1h")

	s.want(200, `"current":true`, "POST ~/provision/reconcile")
	s.want(400, `\"yes\": true`, "POST ~/provision/install/drop")
	s.want(200, `"matter"`, `POST ~/provision/install/drop {"yes": true}`)
	s.want(200, `"tables":[`, "POST ~/provision/install")
	s.want(200, `"inserts":`, "POST ~/provision/install/seed")
	s.want(200, `"value":9`, countMatters)
}

func TestTheHistoryOfARowAndItsErasure(t *testing.T) {
	t.Parallel()
	s := newClient(t, noAuth, app.Options{}, "vet")
	kinds := func(query, want string) {
		t.Helper()
		var page app.AuditPage
		testspace.Must(t, json.Unmarshal([]byte(s.want(200, `"records"`, "GET ~/audit?"+query)), &page))
		var got []string
		for _, r := range page.Records {
			got = append(got, r.Kind)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", query, got, want)
		}
	}
	s.want(200, "Fido", `POST ~/sif [{"op": "create", "entity": "Pet", "data": {"name": "Fido", "species": "dog", "owner": "ann@mail.example"}}]`)
	s.want(200, "Fido", `POST ~/sif [{"op": "find", "entity": "Pet"}]`, "X-User-Id: omar")
	id := proposalOf(t, s.want(202, `"pending"`, `POST ~/sif [{"op": "delete", "entity": "Pet", "filters": {"name": "Fido"}}]`, "X-User-Id: bot"))
	s.want(200, `"approved"`, "POST ~/proposals/"+id+"/approve", "X-User-Id: miriam")
	kinds("entity=Pet&key=10", "decision write read write")
	kinds("user=bot", "decision write")
	kinds("user=miriam", "decision")
	kinds("proposal="+id, "decision write")
	kinds("since=1h&user=omar", "read")
	kinds("since=2999-01-01", "")

	s.want(400, "Did you mean text?", `POST ~/erase {"txt": "Fido"}`)
	s.want(200, `{"stores":[{"store":"proposals"`, `POST ~/erase {"entity": "Pet", "key": 10}`)
	s.want(200, "Fido", "GET ~/proposals/"+id)
	s.want(200, `{"id":"`, `POST ~/erase {"entity": "Pet", "key": "10", "yes": true}`)
	kinds("entity=Pet&key=10", "")
	if log := s.want(200, `"kind":"erasure"`, "GET ~/audit"); strings.Contains(log, "Fido") {
		t.Errorf("the log still has the name: %s", log)
	}
}

func TestACommandIsCalled(t *testing.T) {
	t.Parallel()
	s := newClient(t, noAuth, app.Options{}, "retail")
	const cancel = `POST ~/sif [{"op": "call", "command": "cancel_order", "args": {"order": "A-1002", "reason": "no longer needed"}}]`
	s.want(422, `"code":"not_found"`, cancel, "X-Role: customer", "X-User-Id: theo")
	s.want(200, `"status":"cancelled"`, cancel, "X-Role: customer", "X-User-Id: ines")
}

func TestEveryRouteRefusesOtherMethodsAndParameters(t *testing.T) {
	t.Parallel()
	s := newClient(t, noAuth, app.Options{}, "team")
	eachRoute(func(route api.Route, request string) {
		s.want(400, `no parameter \"colour\"`, request+"?colour=red")
		s.want(405, route.Method, "DELETE"+strings.TrimPrefix(request, route.Method))
	})
	s.want(405, "Allow:[POST]", "GET ~/sif")
	s.want(405, "Allow:[GET]", "POST ~/schema")
	s.want(405, "Allow:[GET, POST]", "PUT ~/sparql")
	s.want(404, "no such route", "DELETE ~/nothing")
}

func TestParameters(t *testing.T) {
	t.Parallel()
	s := newClient(t, noAuth, app.Options{}, "legal")
	for query, status := range map[string]int{
		"limit=1": 200, "limit=1000": 200, "limit=1001": 400, "limit=-1": 400, "limit=1.5": 400, "limit=ten": 400,
		"after=0": 200, "after=-1": 400, "after=9223372036854775808": 400,
		"limit=1&limit=2": 400, "state=%zz": 400, "state=pending;limit=1": 400,
	} {
		s.want(status, "Cache-Control:[no-store]", "GET ~/proposals?"+query)
	}
	for query, traced := range map[string]bool{"": false, "?trace": true, "?trace=true": true, "?trace=1": true, "?trace=false": false} {
		if body := s.want(200, "", strings.Replace(countMatters, "/sif", "/sif"+query, 1)); strings.Contains(body, "SELECT") != traced {
			t.Errorf("%q gave %s", query, body)
		}
	}
	s.want(400, "true or false", strings.Replace(countMatters, "/sif", "/sif?trace=maybe", 1))
}

func TestBodiesAtTheirLimit(t *testing.T) {
	t.Parallel()
	const limit = 4096
	s := newClient(t, noAuth, app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_LIMITS_REQUEST_BYTES": fmt.Sprint(limit)})}, "legal", "team")
	for _, c := range []struct{ request, body, mediaType string }{
		{"POST ~/sif", `[{"op": "find", "entity": "Task"}]`, "application/json"},
		{"POST ~/outbox/retry", `{}`, "application/json"},
		{"POST /api/domains/team/sparql", "ASK {}", "application/sparql-query"},
	} {
		request := fmt.Sprintf("%s %-*s", c.request, limit, c.body)
		s.want(200, "", request, "Content-Type: "+c.mediaType)
		s.want(413, "limits.requestBytes", request+" ", "Content-Type: "+c.mediaType)
	}
	for body, text := range map[string]string{`{"ids": [`: "cannot be read", `[]`: "not a list", `{"id": []}`: "Did you mean ids?", `{"ids": [], "ids": []}`: "twice"} {
		s.want(400, text, "POST ~/outbox/retry "+body)
	}
}

func TestContentNegotiation(t *testing.T) {
	t.Parallel()
	s := newClient(t, noAuth, app.Options{}, "team")
	const query = "GET ~/sparql?query=SELECT+*+%7B%7D"
	for accept, mediaType := range map[string]string{
		"":                          "application/sparql-results+json",
		"application/json":          "application/sparql-results+json",
		"text/csv, */*;q=0.5":       "text/csv",
		"text/*, text/csv;q=0":      "text/tab-separated-values",
		"text/html, */*;q=0.8, ;;;": "application/sparql-results+json",
	} {
		s.want(200, "Content-Type:["+mediaType, query, "Accept: "+accept)
	}
	s.want(200, "Content-Type:[text/csv", query+"&format=CSV", "Accept: application/json")
	s.want(200, "", query+"&default-graph-uri=ontogate://provenance&default-graph-uri=ontogate://provenance")
	s.want(400, "Did you mean csv?", query+"&format=cvs")
	s.want(406, "none of the types", query, "Accept: image/png")
}
