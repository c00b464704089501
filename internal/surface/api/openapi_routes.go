package api

import (
	"net/http"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/records/provision"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/surface/chat"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/sif"
)

// A routeSpec describes the bodies of a route: as JSON, by a value of the Go type, and in other media types.
type routeSpec struct {
	id                          string
	request, response           any
	requestTypes, responseTypes []string
	optional, public            bool // the body may be left out; no credential is needed
	// otherStatuses holds the bodies of statuses other than 200. Any status but 202 may bring a [sif.Response] instead.
	otherStatuses map[int]any
}

func mediaTypes[F format](formats []F) (types []string) {
	for _, f := range formats {
		types = append(types, f.MediaType())
	}
	return types
}

// The bodies that handlers read field by field.
type (
	decisionRequest struct {
		Comment  string `json:"comment,omitempty"`
		Revision int    `json:"revision,omitempty"`
	}
	decisionsRequest struct {
		IDs     []string `json:"ids"`
		Comment string   `json:"comment,omitempty"`
	}
	settleRequest struct {
		Applied bool `json:"applied"`
		decisionRequest
	}
	chatRequest struct {
		Message      string `json:"message"`
		Conversation string `json:"conversation,omitempty"`
	}
	installRequest struct {
		AllowDestructive bool `json:"allowDestructive,omitempty"`
	}
	dropRequest struct {
		Yes bool `json:"yes"`
	}
	retryRequest struct {
		IDs []string `json:"ids,omitempty"`
	}
)

// routeSpecs describes each [Route], by its method and path.
func routeSpecs() map[string]routeSpec {
	rdf := mediaTypes(graphFormats)
	answers := append(mediaTypes(tableFormats), mediaTypes(graphFormats)...)
	uploads := mediaTypes(graphFormats)
	staged := map[int]any{http.StatusAccepted: sif.FactsResponse{}, http.StatusUnprocessableEntity: sif.FactsResponse{}}
	decided := map[int]any{http.StatusConflict: app.Outcome{}}
	undone := map[int]any{http.StatusAccepted: app.Undone{}, http.StatusUnprocessableEntity: app.Undone{}}
	imported := map[int]any{http.StatusAccepted: app.Imported{}, http.StatusUnprocessableEntity: app.Imported{}, http.StatusServiceUnavailable: app.Imported{}}
	several := map[int]any{}
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		several[status] = outcomeList{}
	}
	return map[string]routeSpec{
		"GET ":        {id: "describeDomain", response: domainDescription{}},
		"GET /schema": {id: "getBatchSchema", response: describe.Schema{}},
		"POST /sif":   {id: "submitBatch", request: sif.Batch{}, requestTypes: []string{"application/yaml"}, response: sif.Response{}, otherStatuses: map[int]any{http.StatusAccepted: sif.Response{}}},

		"POST /import/{entity}": {id: "importRows", requestTypes: rowFileTypes, response: app.Imported{}, otherStatuses: imported},
		"POST /export":          {id: "exportRows", request: sif.Batch{}, requestTypes: []string{"application/yaml"}, responseTypes: mediaTypes(tabular.Formats())},

		"GET /proposals":                {id: "listProposals", response: review.Page{}},
		"GET /proposals/{id}":           {id: "getProposal", response: sif.Proposal{}},
		"POST /proposals/{id}/approve":  {id: "approveProposal", request: decisionRequest{}, optional: true, response: sif.Proposal{}, otherStatuses: decided},
		"POST /proposals/{id}/reject":   {id: "rejectProposal", request: decisionRequest{}, optional: true, response: sif.Proposal{}, otherStatuses: decided},
		"POST /proposals/{id}/withdraw": {id: "withdrawProposal", request: decisionRequest{}, optional: true, response: sif.Proposal{}, otherStatuses: decided},
		"POST /proposals/{id}/settle":   {id: "settleProposal", request: settleRequest{}, response: sif.Proposal{}, otherStatuses: decided},
		"POST /proposals/approve":       {id: "approveProposals", request: decisionsRequest{}, response: outcomeList{}, otherStatuses: several},
		"POST /proposals/reject":        {id: "rejectProposals", request: decisionsRequest{}, response: outcomeList{}, otherStatuses: several},
		"POST /audit/{seq}/undo":        {id: "undoWrite", request: undoRequest{}, optional: true, response: app.Undone{}, otherStatuses: undone},
		"POST /audit/undo":              {id: "undoWritesOfUser", request: undoByUserRequest{}, response: app.Undone{}, otherStatuses: undone},
		"GET /audit":                    {id: "listAuditRecords", response: app.AuditPage{}},

		"POST /memory/lint":              {id: "lintFacts", request: sif.Facts{}, requestTypes: uploads, response: sif.FactsResponse{}, otherStatuses: map[int]any{http.StatusUnprocessableEntity: sif.FactsResponse{}}},
		"POST /memory/ingest":            {id: "proposeFacts", request: sif.Facts{}, requestTypes: uploads, response: sif.FactsResponse{}, otherStatuses: staged},
		"POST /memory/remember":          {id: "rememberNote", request: sif.Note{}, response: sif.FactsResponse{}, otherStatuses: staged},
		"GET /memory/changes":            {id: "listMemoryChanges", response: memory.Changes{}},
		"GET /memory/search":             {id: "searchMemory", response: sif.Hits{}},
		"GET /memory/describe":           {id: "describeResource", response: memory.Description{}},
		"GET /memory/export":             {id: "exportMemory", responseTypes: rdf},
		"GET /memory/ontology":           {id: "getMemoryOntology", responseTypes: rdf},
		"GET /memory/stats":              {id: "getMemoryStats", response: memory.Stats{}},
		"GET /sparql":                    {id: "querySparql", responseTypes: answers},
		"POST /sparql":                   {id: "postSparql", requestTypes: []string{"application/sparql-query", "application/sparql-update", "application/x-www-form-urlencoded"}, responseTypes: answers, otherStatuses: staged},
		"GET /proposals/{id}/statements": {id: "listStatements", response: statementPage{}},
		"POST /proposals/{id}/edit":      {id: "editProposal", request: sif.Edit{}, response: sif.Proposal{}, otherStatuses: map[int]any{http.StatusConflict: app.Outcome{}, http.StatusUnprocessableEntity: sif.FactsResponse{}}},
		"POST /proposals/{id}/revert":    {id: "revertProposal", request: decisionRequest{}, optional: true, response: sif.FactsResponse{}, otherStatuses: staged},

		"POST /chat":              {id: "chat", request: chatRequest{}, response: chat.Outcome{}, responseTypes: []string{eventStream}, otherStatuses: map[int]any{http.StatusServiceUnavailable: chat.Outcome{}}},
		"GET /conversations":      {id: "listConversations", response: conversationList{}},
		"GET /conversations/{id}": {id: "getConversation", response: chat.Conversation{}},

		"POST /provision/plan":         {id: "planStores", response: provision.Topology{}},
		"POST /provision/build":        {id: "buildStores", response: provision.Blueprint{}},
		"POST /provision/reconcile":    {id: "reconcileStores", response: provision.Reconciliation{}},
		"POST /provision/install":      {id: "installStores", request: installRequest{}, optional: true, response: provision.Installed{}, otherStatuses: map[int]any{http.StatusConflict: installRefusal{}}},
		"POST /provision/install/seed": {id: "seedStores", response: app.Seeded{}},
		"POST /provision/install/drop": {id: "dropStores", request: dropRequest{}, response: provision.Dropped{}},
		"GET /outbox":                  {id: "listDeliveries", response: app.Deliveries{}},
		"POST /outbox/retry":           {id: "retryDeliveries", request: retryRequest{}, optional: true, response: app.Retried{}},
		"POST /erase":                  {id: "erase", request: app.EraseRequest{}, response: app.Erased{}},
	}
}

// Health is the answer of /healthz and /readyz.
type Health struct {
	Status string `json:"status"`
}

// serverRoutes lists what can be asked of the server as a whole, each with GET.
var serverRoutes = []struct {
	path, summary string
	routeSpec
}{
	{"/api/domains", "The domains that the credential is valid for", routeSpec{id: "listDomains", response: domainList{}}},
	{"/healthz", "Whether the process answers", routeSpec{id: "getHealth", response: Health{}, public: true}},
	{"/readyz", "Whether its state store can be written", routeSpec{id: "getReadiness", response: Health{}, public: true, otherStatuses: map[int]any{http.StatusServiceUnavailable: Health{}}}},
	{"/metrics", "Metrics for Prometheus", routeSpec{id: "getMetrics", responseTypes: []string{"text/plain"}}},
	{OpenAPIPath, "This document", routeSpec{id: "getOpenAPI", response: map[string]any{}, public: true}},
}

// parameterTypes holds the types of the parameters that are not text.
var parameterTypes = map[string]string{
	"limit": "integer", "offset": "integer", "after": "integer", "before": "integer", "tokens": "integer",
	"trace": "boolean", "dryRun": "boolean", "why": "boolean", "retract": "boolean", "restore": "boolean", "outdated": "boolean",
}
