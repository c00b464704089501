package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
)

// The error codes of JSON-RPC, and those that MCP adds.
const (
	codeParseError         = -32700
	codeInvalidRequest     = -32600
	codeMethodNotFound     = -32601
	codeInvalidParams      = -32602
	codeInternalError      = -32603
	codeBusy               = -32000 // of the range that JSON-RPC leaves to servers
	codeHeaderMismatch     = -32020
	codeUnsupportedVersion = -32022
)

// A request is a JSON-RPC request or, without an ID, a notification.
type request struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  params          `json:"params"`

	// paramsError is set if a member of Params has the wrong type.
	paramsError *rpcError
}

// params has the parameters of every method, so that a message is decoded in one pass.
type params struct {
	Name            string          `json:"name"`            // tools/call, prompts/get
	Arguments       json.RawMessage `json:"arguments"`       // tools/call
	URI             string          `json:"uri"`             // resources/read
	Cursor          string          `json:"cursor"`          // the lists
	ProtocolVersion string          `json:"protocolVersion"` // initialize
	Notifications   *listFilter     `json:"notifications"`   // subscriptions/listen
	RequestID       json.RawMessage `json:"requestId"`       // notifications/cancelled
	Meta            struct {
		ProtocolVersion    string    `json:"io.modelcontextprotocol/protocolVersion"`
		ClientCapabilities *struct{} `json:"io.modelcontextprotocol/clientCapabilities"`
	} `json:"_meta"`
}

// An rpcError is the error of a JSON-RPC response.
type rpcError struct {
	Code    int              `json:"code"`
	Message string           `json:"message"`
	Data    *versionMismatch `json:"data,omitempty"`

	retryAfter int // in seconds, with codeBusy
}

// refusal returns an error that was written for callers under a code.
func refusal(code int, cause error) *rpcError {
	e := errorf(code, "%v", cause)
	if busy, ok := errors.AsType[*fault.Error](cause); ok {
		e.retryAfter = busy.RetryAfter
	}
	return e
}

func errorf(code int, format string, args ...any) *rpcError {
	return &rpcError{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *rpcError) Error() string { return e.Message }

// A response is an encoded JSON-RPC response.
type response struct {
	text []byte
	// errorCode is zero if it has a result.
	errorCode  int
	retryAfter int
}

// errorResponse answers the request with that id, or with null if its id could not be read.
func errorResponse(id json.RawMessage, e *rpcError) response {
	return response{errorCode: e.Code, retryAfter: e.retryAfter, text: mustMarshal(struct {
		JSONRPC string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   *rpcError       `json:"error"`
	}{"2.0", id, e})}
}

// resultResponse answers with one object that has the members of result and then those of extra, which may be nil.
// It joins their text, because encoding/json would scan a page of rows once more.
func resultResponse(id json.RawMessage, result, extra []byte) response {
	if extra == nil {
		return response{text: slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte("}"))}
	}
	return response{text: slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result[:len(result)-1], []byte(","), extra[1:], []byte("}"))}
}

// notification encodes a message that expects no response.
func notification(method string, p subscriptionParams) []byte {
	return mustMarshal(struct {
		JSONRPC string             `json:"jsonrpc"`
		Method  string             `json:"method"`
		Params  subscriptionParams `json:"params"`
	}{"2.0", method, p})
}

// mustMarshal is for this package's own types, whose raw parts have been checked to be JSON.
func mustMarshal(v any) []byte {
	text, err := doc.Marshal(v)
	if err != nil {
		panic(fmt.Errorf("encode an MCP message: %w", err))
	}
	return text
}
