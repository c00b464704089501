package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/surface/api"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/standin"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

type content struct {
	Content map[string]struct{ Schema *jsonschema.Schema }
}

type openAPI struct {
	Paths map[string]map[string]struct {
		OperationID string
		Security    []json.RawMessage
		RequestBody content
		Responses   map[string]content
	}
	Components struct{ Schemas map[string]*jsonschema.Schema }
}

// checker returns what holds a body to one of the document's schemas. It is stricter than they are: a field that they do not name is an error.
func (d *openAPI) checker(t *testing.T) func(*jsonschema.Schema, string) error {
	root := &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{}, Defs: d.Components.Schemas}
	for _, s := range root.Defs {
		s.AdditionalProperties = &jsonschema.Schema{Not: new(jsonschema.Schema)}
	}
	for _, methods := range d.Paths {
		for _, op := range methods {
			for _, c := range append(slices.Collect(maps.Values(op.Responses)), op.RequestBody) {
				if s := c.Content["application/json"].Schema; s != nil {
					root.Properties[fmt.Sprintf("%p", s)] = s
				}
			}
		}
	}
	resolved, err := root.Resolve(nil)
	testspace.Must(t, err)
	return func(schema *jsonschema.Schema, text string) error {
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		return resolved.Validate(map[string]any{fmt.Sprintf("%p", schema): value})
	}
}

// TestOpenAPIDescribesTheRealRoutes calls every operation of the document, and holds the bodies in both directions to its schemas.
func TestOpenAPIDescribesTheRealRoutes(t *testing.T) {
	t.Parallel()
	model := standin.Start(standin.Reply{Calls: []standin.Call{{Name: "submit_sif", Arguments: `{"operations": [{"op": "create", "entity": "Owner", "data": {"email": "a@b.example", "name": "A"}}]}`}}}, standin.Reply{Text: "Done."})
	defer model.Close()
	dir := testspace.Dir(t, "vet", "team")
	testspace.Edit(t, dir, "domains/team/domain.yaml", "review:", "review:\n  notify: [{email: {to: desk@example.org}}]")
	w := testspace.Open(t, dir, app.Options{Env: testspace.Env(model.Env(config.OpenAI))})
	open := server.Handler(w, server.Options{NoAuth: true})
	guarded := server.Handler(w, server.Options{})
	var d openAPI
	served := httptest.NewRecorder()
	guarded.ServeHTTP(served, httptest.NewRequest(http.MethodGet, api.OpenAPIPath, nil))
	testspace.Must(t, json.Unmarshal([]byte(strings.ReplaceAll(served.Body.String(), "#/components/schemas/", "#/$defs/")), &d))

	conforms := d.checker(t)
	if conforms(d.Paths["/healthz"]["get"].Responses["200"].Content["application/json"].Schema, `{"status": 1}`) == nil {
		t.Fatal("anything conforms")
	}

	const note = `{"ttl": "note:N a t:Pitfall ; rdfs:label \"Mind the gap N\" ; t:about service:ledger .", "reason": "Seen"}`
	const deletion = `{"reason": "Gone", "operations": [{"op": "delete", "entity": "Appointment", "filters": {"pet.name": {"eq": "Haggis"}, "status": "booked"}}]}`
	var id string // of the last proposal or conversation
	ids := regexp.MustCompile(`"(?:proposal|conversation)":"([\w-]+)"`)
	called := map[string]bool{}
	for i, line := range []string{
		"200 GET /api/domains", "200 GET /healthz", "200 GET /readyz", "200 GET /metrics", "200 GET /openapi.json",
		"200 GET vet", "200 GET vet/schema", "404 GET none",
		`200 POST vet/sif?trace=true {"operations": [{"op": "find", "entity": "Pet", "relations": [{"rel": "visits", "limit": 1}], "sort": [{"field": "name"}]},
			{"op": "find", "entity": "Pet", "aggregate": {"fn": "count"}}]}`,
		`422 POST vet/sif {"operations": [{"op": "find", "entity": "Pat"}]}`,
		"200 POST vet/import/{entity}?dryRun&ignore=x&ignore=y email,name,x,y\nz@b.example,Z,,", "422 POST vet/import/{entity} email,nam\nz@b.example,Z",
		`200 POST vet/export {"operations": [{"op": "find", "entity": "Pet"}]}`, `422 POST vet/export {"operations": [{"op": "find", "entity": "Pat"}]}`,
		"202 POST vet/sif " + deletion, "200 GET vet/proposals/{id}", `200 POST vet/proposals/{id}/reject {"comment": "No"}`, "409 POST vet/proposals/{id}/approve",
		"202 POST vet/sif " + deletion, `200 POST vet/proposals/{id}/withdraw {"comment": "The wrong one"}`, "409 POST vet/proposals/{id}/withdraw",
		"202 POST vet/sif " + deletion, `200 POST vet/proposals/reject {"ids": ["{id}"]}`, `404 POST vet/proposals/approve {"ids": ["none"]}`,
		"202 POST vet/sif " + deletion, `200 POST vet/proposals/{id}/approve {"revision": 1}`, `409 POST vet/proposals/{id}/settle {"applied": true}`,
		"200 GET vet/proposals?limit=1", "202 POST vet/proposals/{id}/revert", "409 POST vet/audit/{seq}/undo",
		`404 POST vet/audit/undo {"by": "nobody", "since": "1h", "except": [1]}`,
		"200 POST team/memory/lint " + note, `422 POST team/memory/ingest {"ttl": "note:a a t:Nope ."}`,
		"202 POST team/memory/ingest " + note, "200 GET team/proposals/{id}/statements", `200 POST team/proposals/{id}/edit {"rename": {"note:N": "note:renamed"}}`,
		`200 POST team/proposals/approve {"ids": ["{id}"]}`, "202 POST team/proposals/{id}/revert",
		`202 POST team/memory/remember {"text": "Mind the gap", "about": ["ledger"]}`, "200 GET team/memory/changes",
		"200 GET team/memory/search?q=gap", "200 GET team/memory/describe?uri=service:ledger&why=true", "200 GET team/memory/stats",
		"200 GET team/memory/export", "200 GET team/memory/ontology?format=jsonld", "200 GET team/sparql?query=ASK%7B%7D", "200 POST team/sparql query=DESCRIBE+note:renamed",
		`200 POST vet/chat {"message": "Add A"}`, "200 GET vet/conversations", "200 GET vet/conversations/{id}",
		`200 POST vet/erase {"text": "Rex", "yes": true}`, `409 POST vet/erase {"entity": "Pet", "key": "2"}`,
		"200 GET vet/audit", "200 GET team/audit", "200 GET team/outbox", "200 POST team/outbox/retry {}",
		"200 POST vet/provision/plan", "200 POST vet/provision/build", `200 POST vet/provision/install/drop {"yes": true}`, "200 POST vet/provision/reconcile",
		`200 POST vet/provision/install {"allowDestructive": false}`, "200 POST vet/provision/install/seed", "200 POST vet/provision/reconcile",
	} {
		words := append(strings.SplitN(line, " ", 4), "")
		method := words[1]
		target := words[2]
		body := strings.ReplaceAll(words[3], "{id}", id)
		path, _, _ := strings.Cut(target, "?")
		if target[0] != '/' {
			target = "/api/domains/" + target
			path = api.Prefix + strings.TrimLeft(path, "abcdefghijklmnopqrstuvwxyz")
		}
		op, described := d.Paths[path][strings.ToLower(method)]
		called[op.OperationID] = true
		if !described {
			t.Fatalf("%s is not described", line)
		}
		request := httptest.NewRequest(method, strings.NewReplacer("{id}", id, "{seq}", "1", "{entity}", "Owner").Replace(target), strings.NewReader(body))
		anonymous := httptest.NewRecorder()
		guarded.ServeHTTP(anonymous, request.Clone(t.Context()))
		if (anonymous.Code == 401) != (len(op.Security) > 0) {
			t.Errorf("%s: without a token it answers %d", line, anonymous.Code)
		}
		if takes := op.RequestBody.Content["application/json"].Schema; takes == nil {
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		} else if err := conforms(takes, body); body != "" && err != nil {
			t.Errorf("%s: the request: %v", line, err)
		}
		answer := httptest.NewRecorder()
		open.ServeHTTP(answer, request)
		if strconv.Itoa(answer.Code) != words[0] {
			t.Fatalf("step %d, %s: %d %s", i, line, answer.Code, answer.Body)
		}
		response, listed := op.Responses[words[0]]
		if !listed && answer.Code >= 400 {
			response = op.Responses["default"]
		}
		mediaType, _, _ := mime.ParseMediaType(answer.Header().Get("Content-Type"))
		if gives, listed := response.Content[mediaType]; !listed {
			t.Errorf("%s: %s is not described", line, mediaType)
		} else if gives.Schema != nil {
			if err := conforms(gives.Schema, answer.Body.String()); err != nil {
				t.Errorf("%s: %.600v", line, err)
			}
		}
		if m := ids.FindStringSubmatch(answer.Body.String()); m != nil && method == "POST" {
			id = m[1]
		}
	}
	var names []string
	for path, methods := range d.Paths {
		for method, op := range methods {
			if op.OperationID == "" || !called[op.OperationID] || slices.Contains(names, op.OperationID) {
				t.Errorf("%s %s needs a line of its own in api.forms, and a call here", method, path)
			}
			names = append(names, op.OperationID)
		}
	}
}
