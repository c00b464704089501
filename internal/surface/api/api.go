// Package api is the JSON interface over HTTP.
package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

// Surface is how the audit log names this interface.
const Surface = "http"

// Prefix is what the path of every [Route] follows.
const Prefix = "/api/domains/{domain}"

// A Route is one request that a caller can make of a domain.
type Route struct {
	Method, Path, Summary string
	// Query names the parameters that it takes. Any other is refused.
	Query []string
	// handle returns what to send as JSON, with 200 unless it is a [reply]; or nil if it has answered by itself.
	handle func(*request) (any, error)
}

// Routes lists the routes of a domain.
func Routes() []Route {
	return slices.Concat(recordRoutes(), fileRoutes(), reviewRoutes(), undoRoutes(), memoryRoutes(), chatRoutes(), adminRoutes())
}

// A request is an HTTP request with its authenticated caller, and the version of the domain that it holds.
type request struct {
	*http.Request
	w   http.ResponseWriter
	d   *app.Domain
	who access.Principal
}

// A reply is a body with its status.
type reply struct {
	status int
	body   any
}

// Mount adds the API to a mux.
func Mount(mux *http.ServeMux, a Authenticator) {
	for _, route := range Routes() {
		mux.HandleFunc(route.Method+" "+Prefix+route.Path, func(w http.ResponseWriter, r *http.Request) { a.serve(w, r, route) })
	}
	mux.HandleFunc("GET "+OpenAPIPath, func(w http.ResponseWriter, _ *http.Request) { Send(w, http.StatusOK, openAPI()) })
	mux.HandleFunc("GET /api/domains", a.listDomains)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		allowed := allowedMethods(mux, r)
		if len(allowed) == 0 {
			a.Fail(w, r, fault.New(fault.NotFound, "The routes are listed at /openapi.json.", "there is no such route"))
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		err := fault.New(fault.Malformed, "Use "+strings.Join(allowed, " or ")+".", "this route does not take %s", nearest.Clip(r.Method))
		Send(w, http.StatusMethodNotAllowed, a.Workspace.Explain(err))
	})
}

// allowedMethods returns those for which the request's path has a route.
func allowedMethods(mux *http.ServeMux, r *http.Request) (allowed []string) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		probe := *r
		probe.Method = method
		if _, pattern := mux.Handler(&probe); pattern != "/api/" {
			allowed = append(allowed, method)
		}
	}
	return allowed
}

// checkQuery refuses a query string of which a part would be ignored. The SPARQL protocol lets its graphs repeat,
// and its clients spell one format in several ways.
func (route Route) checkQuery(rawQuery string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return fault.New(fault.Malformed, "Join parameters with &, and write % as %25 and ; as %3B.", "the query string cannot be read")
	}
	for name, values := range query {
		switch {
		case !slices.Contains(route.Query, name):
			return fault.New(fault.Malformed, nearest.Hint(name, route.Query), "this route has no parameter %q", nearest.Clip(name))
		case len(values) > 1 && !slices.Contains(repeatable, name) && !strings.HasSuffix(name, "-graph-uri") && (route.Path != "/sparql" || !slices.Contains(formatParameters, name)):
			return fault.New(fault.Malformed, "Give it once.", "the parameter %q is given %d times", name, len(values))
		}
	}
	return nil
}

func (a Authenticator) serve(w http.ResponseWriter, r *http.Request, route Route) {
	d, who, err := a.Enter(r, r.PathValue("domain"), Surface)
	defer d.Release()
	if err == nil {
		err = route.checkQuery(r.URL.RawQuery)
	}
	if err == nil {
		r, err = Admit(r, d, who)
		defer limit.Leave(r.Context())
	}
	var body any
	if err == nil {
		body, err = route.handle(&request{r, w, d, who})
	}
	switch answer, ok := body.(reply); {
	case err != nil:
		a.Fail(w, r, err)
	case ok:
		Send(w, answer.status, answer.body)
	case body != nil:
		Send(w, http.StatusOK, body)
	}
}

// Send writes a body as JSON. A response that says when to try again gets the status 429.
func Send(w http.ResponseWriter, status int, body any) {
	if response, ok := body.(sif.Response); ok && response.RetryAfter > 0 {
		status = http.StatusTooManyRequests
		w.Header().Set("Retry-After", strconv.Itoa(response.RetryAfter))
	}
	text, err := doc.Marshal(body)
	if err != nil {
		panic(fmt.Errorf("encode a response: %w", err))
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // a client that has gone needs no answer
}

// Status returns the HTTP status for an error.
func Status(err error) int {
	_, many := errors.AsType[sif.Errors](err)
	if _, one := errors.AsType[*sif.Error](err); one || many {
		return http.StatusUnprocessableEntity
	}
	switch fault.KindOf(err) {
	case fault.Malformed:
		return http.StatusBadRequest
	case fault.Unauthenticated:
		return http.StatusUnauthorized
	case fault.Forbidden:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case fault.Conflict, fault.Stale:
		return http.StatusConflict
	case fault.Busy:
		return http.StatusTooManyRequests
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusServiceUnavailable
}

// Fail answers a request with an error.
func (a Authenticator) Fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, fault.Unauthenticated) {
		w.Header().Set("WWW-Authenticate", a.challenge(r))
	}
	Send(w, Status(err), a.Workspace.Explain(err))
}

// body returns the request's body, or as much of it as shows that it has more than so many bytes.
func (r *request) body(most int) ([]byte, error) {
	var text bytes.Buffer
	text.Grow(int(min(max(r.ContentLength, 0), int64(most))) + bytes.MinRead)
	if _, err := text.ReadFrom(io.LimitReader(r.Body, int64(most)+1)); err != nil {
		return nil, fault.New(fault.Malformed, "Send it again.", "the body ended early")
	}
	return text.Bytes(), nil
}

// read reads a body that is a JSON object with these fields, or empty.
func (r *request) read(fields func(doc.Reader) doc.Fields) error {
	limits := r.d.Workspace.Config.Limits
	text, err := r.body(limits.RequestBytes)
	switch {
	case len(text) > limits.RequestBytes:
		return fault.New(fault.TooLarge, "", "the body has more than %d bytes (limits.requestBytes)", limits.RequestBytes)
	case err != nil || strings.TrimSpace(string(text)) == "":
		return err
	}
	root, err := limits.ParseJSON(text)
	if errors.Is(err, fault.TooLarge) {
		return err
	} else if err != nil {
		return fault.New(fault.Malformed, "Send one JSON object.", "the body cannot be read: %v", err)
	}
	reader := doc.Reader{Problems: new(doc.Problems)}
	reader.Object(root, fields(reader))
	if len(*reader.Problems) > 0 {
		first := (*reader.Problems)[0]
		return fault.New(fault.Malformed, first.Hint, "%s", first.Message)
	}
	return nil
}

// flag returns a parameter that is true if it stands alone.
func (r *request) flag(name string) (bool, error) {
	query := r.URL.Query()
	if query.Get(name) == "" {
		return query.Has(name), nil
	}
	on, err := strconv.ParseBool(query.Get(name))
	if err != nil {
		return false, fault.New(fault.Malformed, "Use true or false.", "%s is not a boolean", name)
	}
	return on, nil
}

// number returns a parameter from least to most, or fallback if it is absent.
func (r *request) number(name string, fallback, least, most int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, fault.New(fault.Malformed, "", "%s must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}

// limit returns how many items of a list the caller asks for.
func (r *request) limit() (int, error) {
	n, err := r.number("limit", 100, 1, 1000)
	return int(n), err
}
