// Package mcp serves a domain's tools, resources and persona over the Model Context Protocol.
//
// One dispatcher, [server.respond], answers the requests of every revision of the protocol.
// The two transports, [Stdio] and [HTTP], add only framing, cancellation and notifications.
package mcp

import (
	"context"
	"errors"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/surface/tools"
)

// Surface is how the audit log names this interface.
const Surface = "mcp"

// The methods that code outside [methods] refers to.
const (
	methodInitialize   = "initialize"
	methodPing         = "ping"
	methodCancelled    = "notifications/cancelled"
	methodCallTool     = "tools/call"
	methodGetPrompt    = "prompts/get"
	methodReadResource = "resources/read"
)

// A method is one kind of request.
type method struct {
	// handle returns the result as a JSON object. An *[rpcError] goes to the client as it is.
	handle func(server, context.Context, *params) ([]byte, error)
	// legacyOnly and modernOnly mark a method that only those revisions have.
	legacyOnly, modernOnly bool
}

var methods = map[string]method{
	methodInitialize:           {handle: server.initialize, legacyOnly: true},
	methodPing:                 {handle: server.ping, legacyOnly: true},
	"server/discover":          {handle: server.discover, modernOnly: true},
	methodListen:               {modernOnly: true},
	"tools/list":               {handle: server.listTools},
	methodCallTool:             {handle: server.callTool},
	"prompts/list":             {handle: server.listPrompts},
	methodGetPrompt:            {handle: server.getPrompt},
	"resources/list":           {handle: server.listResources},
	"resources/templates/list": {handle: server.listResourceTemplates},
	methodReadResource:         {handle: server.readResource},
}

// validate applies the protocol's rules for a request that hold on every transport.
func (r *request) validate() *rpcError {
	if e := checkRevision(r.Params.Meta.ProtocolVersion); e != nil {
		return e
	}
	m, known := methods[r.Method]
	switch {
	case !known:
		return errorf(codeMethodNotFound, "there is no method %q", nearest.Clip(r.Method))
	case m.legacyOnly && r.modern():
		return errorf(codeMethodNotFound, "the protocol has no method %q since %s", r.Method, firstModernRevision)
	case m.modernOnly && !r.modern():
		return errorf(codeMethodNotFound, "the protocol has no method %q before %s", r.Method, firstModernRevision)
	case r.paramsError != nil:
		return r.paramsError
	case r.modern() && r.Params.Meta.ClientCapabilities == nil:
		return errorf(codeInvalidParams, "params._meta lacks io.modelcontextprotocol/clientCapabilities")
	case r.Params.Cursor != "":
		return errorf(codeInvalidParams, "the cursor is not valid: every list has one page")
	case r.Method == methodListen && r.Params.Notifications == nil:
		return errorf(codeInvalidParams, "params.notifications is missing")
	}
	return nil
}

// A server answers one principal from one version of a domain. It lives for one request.
type server struct {
	set *tools.Set
	who access.Principal
	// notifies says that the transport tells its client of edits.
	notifies bool
}

func newServer(d *app.Domain, who access.Principal) (server, error) {
	role, err := d.RoleOf(who)
	if err != nil {
		return server{}, err
	}
	return server{set: tools.For(d, role), who: who}, nil
}

// respond answers a valid request for any method but [methodListen].
func (s server) respond(ctx context.Context, r *request) response {
	result, err := methods[r.Method].handle(s, ctx, &r.Params)
	if err != nil {
		return r.fail(s.set.Domain.Workspace, err)
	}
	return r.succeed(result, s.set.Domain.Name)
}

// succeed answers with a result in the form of the request's revision. The title is the server's.
func (r *request) succeed(result []byte, title string) response {
	if !r.modern() {
		return resultResponse(r.ID, result, nil)
	}
	return resultResponse(r.ID, result, modernMembers(meta{ServerInfo: serverInfo(title)}))
}

// fail answers with an error, worded for a caller. A tool call that is valid fails in its result, which the model reads.
func (r *request) fail(w *app.Workspace, err error) response {
	if e, ok := errors.AsType[*rpcError](err); ok {
		return errorResponse(r.ID, e)
	}
	if r.Method == methodCallTool {
		return r.succeed(encodeToolResult(tools.Failure(w, err)), "")
	}
	if errors.Is(err, fault.Busy) {
		return errorResponse(r.ID, refusal(codeBusy, err))
	}
	return errorResponse(r.ID, errorf(codeInternalError, "%v", w.Explain(err).Errors))
}

// A cacheHint tells a client how it may reuse a result.
type cacheHint struct {
	TTLMillis int    `json:"ttlMs"`
	Scope     string `json:"cacheScope"`
}

// uncached is the hint of every result: it depends on the caller's role, and an edit may change it at any time.
var uncached = cacheHint{Scope: "private"}

// An introduction is what a client learns first, from initialize or from server/discover.
type introduction struct {
	Capabilities struct {
		Tools     listCapability `json:"tools"`
		Prompts   listCapability `json:"prompts"`
		Resources listCapability `json:"resources"`
	} `json:"capabilities"`
	Instructions string `json:"instructions"`
}

// A listCapability says that the server has a list, and whether it announces changes to it.
type listCapability struct {
	ListChanged bool `json:"listChanged,omitempty"`
}

func (s server) introduction() introduction {
	i := introduction{Instructions: s.set.Instructions()}
	i.Capabilities.Tools.ListChanged = s.notifies
	i.Capabilities.Prompts.ListChanged = s.notifies
	i.Capabilities.Resources.ListChanged = s.notifies
	return i
}

func (s server) initialize(_ context.Context, p *params) ([]byte, error) {
	return doc.Marshal(struct {
		ProtocolVersion string         `json:"protocolVersion"`
		ServerInfo      implementation `json:"serverInfo"`
		introduction
	}{negotiate(p.ProtocolVersion), serverInfo(s.set.Domain.Name), s.introduction()})
}

func (s server) discover(context.Context, *params) ([]byte, error) {
	return doc.Marshal(struct {
		SupportedVersions []string `json:"supportedVersions"`
		introduction
		cacheHint
	}{revisions, s.introduction(), uncached})
}

func (server) ping(context.Context, *params) ([]byte, error) { return []byte("{}"), nil }
