package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
)

// The headers that repeat parts of a request's body, for proxies to route by.
const (
	headerRevision = "Mcp-Protocol-Version"
	headerMethod   = "Mcp-Method"
	headerName     = "Mcp-Name"
)

// headerSession is what a legacy client repeats from the answer to its initialize.
const headerSession = "Mcp-Session-Id"

// smallBody is how much of a body is read before its request is admitted. A cancellation must not wait behind what it cancels.
const smallBody = 16 << 10

// HTTP is the transport of streamable HTTP. It keeps nothing between requests, so any replica can answer any
// request. Its zero value is ready to use, and it is safe for concurrent use.
type HTTP struct{ cancellations cancellations }

// Serve answers one request of a principal. It relies on its caller to check Host and Origin. If it returns an error, it has written nothing.
func (h *HTTP) Serve(w http.ResponseWriter, r *http.Request, d *app.Domain, who access.Principal) error {
	s, err := newServer(d, who)
	if err != nil {
		return err
	}
	x := exchange{server: s, transport: h, w: w, r: r, revision: r.Header.Get(headerRevision)}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		x.send(http.StatusMethodNotAllowed, errorResponse(nil, errorf(codeInvalidRequest, "use POST: this server has no sessions, and no stream to GET")))
		return nil
	}
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		x.send(http.StatusUnsupportedMediaType, errorResponse(nil, errorf(codeInvalidRequest, "Content-Type must be application/json")))
		return nil
	}
	m, err := x.readBody()
	defer limit.Leave(x.r.Context())
	if err != nil {
		return err
	}
	if batch := x.batch(m); len(batch) > 0 {
		limit.Leave(x.r.Context()) // each element is admitted by itself
		x.serveBatch(batch)
	} else {
		x.serveOne(m)
	}
	return nil
}

// readBody admits a request with a large body before it keeps that. It reads to the end even
// of one that is refused, because the id that a refusal must repeat may come last.
func (x *exchange) readBody() (*message, error) {
	w := x.set.Domain.Workspace
	m := &message{workspace: w}
	buffer := make([]byte, 1024)
	size, err := io.CopyBuffer(m, io.LimitReader(x.r.Body, smallBody), buffer)
	if err == nil && size == smallBody {
		var ctx context.Context
		ctx, m.turnedAway = x.set.Domain.Admit(x.r.Context(), x.who)
		x.r = x.r.WithContext(ctx)
		_, err = io.Copy(m, io.LimitReader(limit.Metered(ctx, x.r.Body), 16*int64(w.Config.Limits.RequestBytes)))
	}
	if err != nil {
		return nil, fault.New(fault.Malformed, "Send it again.", "the body ended early")
	}
	return m, nil
}

// An exchange is one HTTP request and its response.
type exchange struct {
	server
	transport *HTTP
	w         http.ResponseWriter
	r         *http.Request
	// revision is that of the header. Clients before 2025-06-18 send none.
	revision string
}

func (x exchange) modern() bool { return x.revision >= firstModernRevision }

func (x exchange) serveOne(m *message) {
	r, refusal := m.decode()
	switch {
	case r == nil && refusal.errorCode != 0 && m.turnedAway == nil && m.exceededLimit() != nil:
		x.send(http.StatusRequestEntityTooLarge, refusal)
		return
	case r == nil:
		x.send(x.status(refusal), refusal)
		return
	}
	switch e := x.validate(r); {
	case e != nil:
		refusal := errorResponse(r.ID, e)
		x.send(x.status(refusal), refusal)
	case r.ID == nil:
		x.notified(r)
		x.w.WriteHeader(http.StatusAccepted)
	case r.Method == methodListen:
		x.declineSubscription(subscription{id: r.ID})
	default:
		if r.Method == methodInitialize {
			x.w.Header().Set(headerSession, rand.Text())
		}
		answer := x.answer(r, limit.Admitted(x.r.Context()))
		x.send(x.status(answer), answer)
	}
}

// answer runs a valid request, once it is admitted. A modern client cancels it by disconnecting.
// The legacy revisions say that a disconnect does not, and have a notification for that.
func (x exchange) answer(r *request, admitted bool) response {
	ctx := x.r.Context()
	if !x.modern() {
		var done func()
		ctx, done = x.transport.cancellations.track(context.WithoutCancel(ctx), x.name(r.ID))
		defer done()
	}
	if !admitted {
		var err error
		if ctx, err = x.set.Domain.Admit(ctx, x.who); err != nil {
			return r.fail(x.set.Domain.Workspace, err)
		}
		defer limit.Leave(ctx)
	}
	return x.respond(ctx, r)
}

func (x exchange) name(id json.RawMessage) requestName {
	return requestName{domain: x.set.Domain.ID, caller: x.who.Caller, session: x.r.Header.Get(headerSession), id: string(id)}
}

// notified handles a notification, of which only a cancellation has an effect.
func (x exchange) notified(r *request) {
	if r.Method == methodCancelled {
		x.transport.cancellations.cancel(x.name(r.Params.RequestID))
	}
}

// validate checks that the headers agree with the body, and then applies [request.validate].
func (x exchange) validate(r *request) *rpcError {
	if e := checkRevision(x.revision); e != nil || r.ID == nil {
		return e
	}
	inBody := r.Params.Meta.ProtocolVersion
	switch {
	case inBody == "" && x.modern():
		return errorf(codeInvalidParams, "params._meta lacks io.modelcontextprotocol/protocolVersion")
	case inBody != "" && inBody != x.revision:
		return headerMismatch(headerRevision, inBody)
	case x.modern() && x.r.Header.Get(headerMethod) != r.Method:
		return headerMismatch(headerMethod, r.Method)
	}
	if name := r.target(); x.modern() && name != "" && decodeHeader(x.r.Header.Get(headerName)) != name {
		return headerMismatch(headerName, name)
	}
	return r.validate()
}

// target returns the tool, prompt or resource that a request names, if any.
func (r *request) target() string {
	switch r.Method {
	case methodCallTool, methodGetPrompt:
		return r.Params.Name
	case methodReadResource:
		return r.Params.URI
	}
	return ""
}

func headerMismatch(header, inBody string) *rpcError {
	return errorf(codeHeaderMismatch, "the header %s must be %q, as in the body", header, nearest.Clip(inBody))
}

// decodeHeader reads the form =?base64?…?=, in which clients send a value that is not plain ASCII. A broken one gives "".
func decodeHeader(value string) string {
	encoded, hasPrefix := strings.CutPrefix(value, "=?base64?")
	encoded, hasSuffix := strings.CutSuffix(encoded, "?=")
	if !hasPrefix || !hasSuffix {
		return value
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return ""
	}
	return string(decoded)
}

// status returns the HTTP status for a response. Legacy clients read the error of a valid request only from a 200.
func (x exchange) status(answer response) int {
	switch answer.errorCode {
	case codeBusy:
		return http.StatusTooManyRequests
	case codeParseError, codeInvalidRequest, codeHeaderMismatch, codeUnsupportedVersion:
		return http.StatusBadRequest
	case codeInvalidParams:
		if x.modern() {
			return http.StatusBadRequest
		}
	case codeMethodNotFound:
		if x.modern() {
			return http.StatusNotFound
		}
	}
	return http.StatusOK
}

func (x exchange) setContentType(mediaType string) {
	x.w.Header().Set("Content-Type", mediaType)
	x.w.Header().Set("Cache-Control", "no-store")
}

func (x exchange) send(status int, answer response) {
	x.setContentType("application/json")
	x.w.Header().Set("Content-Length", strconv.Itoa(len(answer.text)))
	if answer.retryAfter > 0 {
		x.w.Header().Set("Retry-After", strconv.Itoa(answer.retryAfter))
	}
	x.w.WriteHeader(status)
	_, _ = x.w.Write(answer.text) // a client that has gone needs no answer
}

// declineSubscription acknowledges none of the notifications that were asked for, and ends the stream.
func (x exchange) declineSubscription(s subscription) {
	x.setContentType("text/event-stream")
	fmt.Fprintf(x.w, "event: message\ndata: %s\n\nevent: message\ndata: %s\n\n", s.acknowledgment(), s.end())
}

// batch returns the elements of a message that is a JSON-RPC batch, in a revision that has those.
func (x exchange) batch(m *message) (elements []json.RawMessage) {
	if x.revision <= lastBatchRevision && m.exceededLimit() == nil && bytes.HasPrefix(m.content(), []byte("[")) && m.outerCommas < x.set.Domain.Workspace.Config.Limits.Operations {
		_ = json.Unmarshal(m.content(), &elements) // without elements, it is refused as a single message
	}
	return elements
}

// serveBatch answers the requests in order. It writes each response at once, so memory does not grow with their number.
func (x exchange) serveBatch(batch []json.RawMessage) {
	x.setContentType("application/json")
	separator := "["
	for _, element := range batch {
		if x.r.Context().Err() != nil {
			return
		}
		m := &message{workspace: x.set.Domain.Workspace}
		_, _ = m.Write(element)
		r, answer := m.decode()
		if r != nil && r.ID == nil {
			x.notified(r)
			continue
		}
		if r != nil {
			if e := x.validate(r); e != nil {
				answer = errorResponse(r.ID, e)
			} else {
				answer = x.answer(r, false)
			}
		}
		fmt.Fprintf(x.w, "%s%s", separator, answer.text)
		separator = ","
	}
	if separator == "[" { // it held only notifications
		x.w.WriteHeader(http.StatusAccepted)
		return
	}
	fmt.Fprint(x.w, "]")
}
