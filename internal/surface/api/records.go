package api

import (
	"net/http"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/sif"
)

func recordRoutes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "", Summary: "The domain's vocabulary, as the caller's role sees it", handle: describeDomain},
		{Method: http.MethodGet, Path: "/schema", Summary: "The JSON Schema of a batch, for the caller's role", handle: schema},
		{Method: http.MethodPost, Path: "/sif", Summary: "Run a batch", Query: []string{"trace"}, handle: submit},
	}
}

// A domainDescription is the body of GET /api/domains/{domain}.
type domainDescription struct {
	describe.Domain
	Examples []domain.Example `json:"examples,omitempty"`
}

func describeDomain(r *request) (any, error) {
	role, err := r.d.RoleOf(r.who)
	if err != nil {
		return nil, err
	}
	return domainDescription{describe.Whole(r.d.Domain, role), r.d.ExamplesFor(r.Context(), r.who)}, nil
}

func schema(r *request) (any, error) {
	role, err := r.d.RoleOf(r.who)
	if err != nil {
		return nil, err
	}
	return describe.Batch(role), nil
}

func submit(r *request) (any, error) {
	trace, err := r.flag("trace")
	if err != nil {
		return nil, err
	}
	most := r.d.Workspace.Config.Limits.RequestBytes
	text, err := r.body(most)
	if err != nil {
		return nil, err
	}
	response := r.d.Submit(r.Context(), r.who, app.Submission{Text: text, YAML: strings.Contains(r.Header.Get("Content-Type"), "yaml"), Trace: trace})
	status := statusOf(response.Status)
	if status == http.StatusUnprocessableEntity {
		_, noRole := r.d.RoleOf(r.who)
		switch first := response.Errors[0]; {
		case len(text) > most:
			status = http.StatusRequestEntityTooLarge
		case first.Code == sif.Malformed && first.Index == nil && first.Path == "":
			status = http.StatusBadRequest
		case noRole != nil:
			status = http.StatusForbidden
		}
	}
	return reply{status, response}, nil
}

func statusOf(s sif.Status) int {
	switch s {
	case sif.Pending:
		return http.StatusAccepted
	case sif.Refused:
		return http.StatusUnprocessableEntity
	case sif.Failed, sif.Unknown:
		return http.StatusServiceUnavailable
	}
	return http.StatusOK
}
