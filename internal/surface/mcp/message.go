package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/surface/tools"
	"github.com/ontogate/ontogate/sif"
)

const (
	// maxNesting is the depth past which a message is not decoded. Below it, a tool applies limits.nesting to its arguments.
	maxNesting = 1000
	// maxEnvelopeBytes leaves room for a method and an id.
	maxEnvelopeBytes = 4096
)

// A message collects the bytes of one JSON-RPC message as they arrive. It keeps the outermost object
// apart, so that a request that is too large, too deep or not JSON can still be refused by its id.
type message struct {
	workspace *app.Workspace

	text     []byte // empty once it is too large
	envelope []byte // the text, with all that is nested left empty
	size     int
	// turnedAway, unless it is nil, is why the request was not admitted. Its text is then not kept.
	turnedAway error
	// outerCommas counts those between the elements of the outermost value.
	outerCommas int

	depth, deepest  int
	quoted, escaped bool
}

// Write never fails.
func (m *message) Write(p []byte) (int, error) {
	m.size += len(p)
	if m.size <= m.workspace.Config.Limits.RequestBytes && m.turnedAway == nil {
		m.text = append(m.text, p...)
	} else {
		m.text = nil
	}
	for _, c := range p {
		outer := m.depth <= 1
		switch {
		case m.escaped:
			m.escaped = false
		case m.quoted:
			m.quoted = c != '"'
			m.escaped = c == '\\'
		case c == '"':
			m.quoted = true
		case c == '{' || c == '[':
			m.depth++
			m.deepest = max(m.deepest, m.depth)
		case c == '}' || c == ']':
			m.depth--
		case c == ',' && outer:
			m.outerCommas++
		}
		if (outer || m.depth <= 1) && len(m.envelope) < maxEnvelopeBytes {
			m.envelope = append(m.envelope, c)
		}
	}
	return len(p), nil
}

// content returns the text without a byte order mark or surrounding space.
func (m *message) content() []byte { return trim(m.text) }

func trim(text []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))) }

// exceededLimit returns the limit that the message is past, if any.
func (m *message) exceededLimit() *sif.Error {
	limits := m.workspace.Config.Limits
	switch {
	case m.size > limits.RequestBytes:
		return limit.Exceeded("requestBytes", "Split it.", "the request has more than %d bytes", limits.RequestBytes)
	case m.deepest > maxNesting:
		return limit.Exceeded("nesting", "Flatten it.", "the request nests more than %d levels deep", min(limits.Nesting, maxNesting))
	}
	return nil
}

// decode returns the request or notification that the message holds, or else nil and the response that refuses it.
func (m *message) decode() (*request, response) {
	if m.turnedAway != nil {
		return nil, m.refuse(codeBusy, m.turnedAway)
	}
	if cause := m.exceededLimit(); cause != nil {
		return nil, m.refuse(codeInvalidRequest, cause)
	}
	r := new(request)
	err := json.Unmarshal(m.content(), r)
	mistyped, isJSON := errors.AsType[*json.UnmarshalTypeError](err)
	if isJSON && strings.HasPrefix(mistyped.Field, "params") {
		r.paramsError = errorf(codeInvalidParams, "%s cannot be a JSON %s", mistyped.Field, mistyped.Value)
		err = nil
	}
	if err == nil && r.JSONRPC == "2.0" && r.Method != "" && (r.ID == nil || validID(r.ID)) {
		return r, response{}
	}
	code := codeInvalidRequest
	if err != nil && !isJSON {
		code = codeParseError
	}
	return nil, m.refuse(code, &sif.Error{
		Code: sif.Malformed, Message: "the text is not one JSON-RPC request",
		Hint: `Send one JSON object with "jsonrpc": "2.0", a method, and a string or a number as its id; on stdio, as one line.`,
	})
}

// validID reports whether a JSON value is a string or a number.
func validID(id json.RawMessage) bool {
	return len(id) > 0 && strings.IndexByte(`"-0123456789`, id[0]) >= 0
}

// refuse answers a tool call with a result, so that the model reads the cause, and anything else with an error.
func (m *message) refuse(code int, cause error) response {
	var outer request
	_ = json.Unmarshal(trim(m.envelope), &outer) // what cannot be read stays empty
	switch {
	case !validID(outer.ID):
		return errorResponse(nil, refusal(code, cause))
	case outer.Method == methodCallTool:
		// The request's revision is not known. Legacy clients ignore the members of a modern result.
		return resultResponse(outer.ID, encodeToolResult(tools.Failure(m.workspace, cause)), modernMembers(meta{}))
	}
	return errorResponse(outer.ID, refusal(code, cause))
}
