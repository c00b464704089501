package api

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ontogate/ontogate/internal/base/version"
	"github.com/ontogate/ontogate/sif"
)

// OpenAPIPath is where the API describes itself. That needs no credential, and says nothing of a workspace.
const OpenAPIPath = "/openapi.json"

// The parts of OpenAPI 3.1 that are used.
type (
	// A document is the root object.
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components struct {
			Schemas  components                   `json:"schemas"`
			Security map[string]map[string]string `json:"securitySchemes"`
		} `json:"components"`
	}
	// An operation is one method of one path.
	operation struct {
		ID         string                `json:"operationId"`
		Summary    string                `json:"summary"`
		Security   []map[string][]string `json:"security"`
		Parameters []parameter           `json:"parameters,omitempty"`
		Body       *payload              `json:"requestBody,omitempty"`
		Responses  map[string]*payload   `json:"responses"`
	}
	// A parameter is a part of the path or of the query string.
	parameter struct {
		Name     string      `json:"name"`
		In       string      `json:"in"`
		Required bool        `json:"required,omitempty"`
		Schema   *jsonSchema `json:"schema"`
	}
	// A payload is a request body or a response.
	payload struct {
		Description string           `json:"description,omitempty"`
		Required    bool             `json:"required,omitempty"`
		Content     map[string]media `json:"content"`
	}
	// A media is a payload in one media type.
	media struct {
		Schema *jsonSchema `json:"schema,omitempty"`
	}
)

var openAPI = sync.OnceValue(func() *document {
	d := &document{OpenAPI: "3.1.0", Paths: map[string]map[string]operation{}, Info: map[string]string{
		"title": "ontogate", "version": version.String(),
		"description": "The names that a batch may use depend on the domain and the role: " + Prefix + "/schema has them.",
	}}
	d.Components.Schemas = components{}
	d.Components.Security = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	specs := routeSpecs()
	for _, r := range Routes() {
		d.add(Route{Method: r.Method, Path: Prefix + r.Path, Summary: r.Summary, Query: r.Query}, specs[r.Method+" "+r.Path])
	}
	for _, g := range serverRoutes {
		d.add(Route{Method: http.MethodGet, Path: g.path, Summary: g.summary}, g.routeSpec)
	}
	return d
})

func (d *document) add(r Route, f routeSpec) {
	op := operation{ID: f.id, Summary: r.Summary, Security: []map[string][]string{}, Responses: map[string]*payload{
		"200":     d.payload(http.StatusText(http.StatusOK), f.responseTypes, f.response),
		"default": d.payload("Refused, or failed", nil, sif.Response{}),
	}}
	if !f.public {
		op.Security = append(op.Security, map[string][]string{"token": {}})
	}
	for status, body := range f.otherStatuses {
		p := d.payload(http.StatusText(status), nil, body)
		if status != http.StatusAccepted {
			p.Content[jsonType] = media{&jsonSchema{AnyOf: []*jsonSchema{p.Content[jsonType].Schema, op.Responses["default"].Content[jsonType].Schema}}}
		}
		op.Responses[strconv.Itoa(status)] = p
	}
	if f.request != nil || f.requestTypes != nil {
		op.Body = d.payload("", f.requestTypes, f.request)
		op.Body.Required = !f.optional
	}
	for part := range strings.SplitSeq(r.Path, "/") {
		if strings.HasPrefix(part, "{") {
			op.Parameters = append(op.Parameters, parameter{strings.Trim(part, "{}"), "path", true, &jsonSchema{Type: "string"}})
		}
	}
	for _, name := range r.Query {
		schema := &jsonSchema{Type: cmp.Or(parameterTypes[name], "string")}
		if slices.Contains(repeatable, name) {
			schema = &jsonSchema{Type: "array", Items: schema}
		}
		op.Parameters = append(op.Parameters, parameter{name, "query", false, schema})
	}
	if d.Paths[r.Path] == nil {
		d.Paths[r.Path] = map[string]operation{}
	}
	d.Paths[r.Path][strings.ToLower(r.Method)] = op
}

const jsonType = "application/json"

func (d *document) payload(description string, mediaTypes []string, asJSON any) *payload {
	p := &payload{Description: description, Content: map[string]media{}}
	for _, mediaType := range mediaTypes {
		mediaType, _, _ = strings.Cut(mediaType, ";")
		p.Content[mediaType] = media{}
	}
	if asJSON != nil {
		p.Content[jsonType] = media{d.Components.Schemas.of(reflect.TypeOf(asJSON))}
	}
	return p
}
