package api

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
)

func sparqlProtocol(r *request, m *memory.Memory) (any, error) {
	params, err := r.sparqlParameters()
	if err != nil {
		return nil, err
	}
	if params.Has("update") {
		return sparqlUpdate(r, m, params)
	} else if len(params["query"]) != 1 {
		return nil, fault.New(fault.Malformed, "Give one `query` parameter, or POST it as application/sparql-query.", "the request has %d queries", len(params["query"]))
	}
	q, err := m.QueryAsOf(r.Context(), r.who, params.Get("query"), params.Get("asOf"))
	if err != nil {
		return nil, err
	}
	q.From(slices.DeleteFunc(params["default-graph-uri"], func(iri string) bool { return iri == rdflibDefaultGraph }), params["named-graph-uri"])
	for _, warning := range q.Warnings() {
		r.w.Header().Add(WarningHeader, strconv.QuoteToASCII(warning.String()))
	}
	named := ""
	for _, name := range formatParameters {
		named = cmp.Or(named, params.Get(name))
	}
	if q.Tabular() {
		return negotiate(r, named, tableFormats, func(out *stream, f results.Format) error { return q.WriteTable(r.Context(), out, f) })
	}
	if f, known := syntax.FormatNamed(named); known {
		named = string(f)
	}
	return negotiate(r, named, graphFormats, func(out *stream, f syntax.Format) error { return q.WriteGraph(r.Context(), out, f) })
}

const (
	// WarningHeader carries each warning about a query, since no format of results has a place for one.
	WarningHeader = "Ontogate-Warning"
	// rdflibDefaultGraph is how rdflib names the default graph.
	rdflibDefaultGraph = "urn:x-rdflib:default"
)

// formatParameters are those by which clients name a format.
var formatParameters = []string{"format", "output", "results"}

func sparqlUpdate(r *request, m *memory.Memory, params url.Values) (any, error) {
	switch {
	case MayOnlyQuery(r.d.Workspace, r.Request):
		return nil, fault.New(fault.Forbidden, "", "a page of an origin in sparql.origins may only query")
	case len(params["update"]) > 1 || params.Has("query") || params.Has("asOf") || params.Has("using-graph-uri") || params.Has("using-named-graph-uri"):
		return nil, fault.New(fault.Malformed, "Give one `update`, and at most a `reason`.", "an update is of the default graph as it is now")
	}
	return factsReply(m.Update(r.Context(), r.who, params.Get("update"), params.Get("reason")))
}

// MayOnlyQuery reports whether a request is for a SPARQL endpoint, and comes from a page that the settings allow to query it.
func MayOnlyQuery(w *app.Workspace, r *http.Request) bool {
	isEndpoint, _ := path.Match("/api/domains/*/sparql", r.URL.EscapedPath()) // the pattern is valid
	return isEndpoint && slices.Contains(w.Config.SPARQLOrigins, r.Header.Get("Origin"))
}

// AllowQueries answers a request that [MayOnlyQuery] with the headers of CORS. The page must bring its own token: a browser's session is not shared.
func AllowQueries(w http.ResponseWriter, r *http.Request, next http.Handler) {
	w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	w.Header().Set("Access-Control-Expose-Headers", WarningHeader)
	w.Header().Add("Vary", "Origin")
	if r.Method != http.MethodOptions {
		r.Header.Del("Cookie")
		next.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST")
	w.Header().Set("Access-Control-Allow-Headers", "Accept, Authorization, Content-Type")
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}

// sparqlParameters gathers those of the URL and of the body.
func (r *request) sparqlParameters() (url.Values, error) {
	params := r.URL.Query()
	most := r.d.Workspace.Config.Limits.RequestBytes
	if r.Method != http.MethodPost {
		return params, nil
	}
	body, err := r.body(most)
	switch mediaType := r.mediaType(); {
	case err != nil:
		return nil, err
	case len(body) > most:
		return nil, fault.New(fault.TooLarge, "", "the body has more than %d bytes (limits.requestBytes)", most)
	case mediaType == "application/sparql-update":
		params.Add("update", string(doc.Text(body)))
		return params, nil
	case mediaType == "application/sparql-query":
		params.Add("query", string(doc.Text(body)))
		return params, nil
	case mediaType != "application/x-www-form-urlencoded":
		return nil, fault.New(fault.Malformed, "Use application/sparql-query, application/sparql-update or application/x-www-form-urlencoded.", "a query cannot come as %q", nearest.Clip(mediaType))
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, fault.New(fault.Malformed, "Encode it as query=…, or send it as application/sparql-query.", "the body is not a form")
	}
	for name, values := range form {
		params[name] = append(params[name], values...)
	}
	return params, nil
}

// The first of each list is the default.
var (
	tableFormats = []results.Format{results.JSON, results.XML, results.CSV, results.TSV}
	graphFormats = []syntax.Format{syntax.Turtle, syntax.NTriples, syntax.JSONLD, syntax.NQuads, syntax.TriG, syntax.RDFXML}
)

// A format is a syntax of RDF, of SPARQL results or of rows.
type format interface {
	~string
	MediaType() string
}

func (r *request) graph(write func(*stream, syntax.Format) error) (any, error) {
	return negotiate(r, r.URL.Query().Get("format"), graphFormats, write)
}

// negotiate streams an answer in the format that is named, or else in the one that Accept prefers.
func negotiate[F format](r *request, named string, formats []F, write func(*stream, F) error) (any, error) {
	var chosen F
	var names []string
	best := 0.0
	for _, f := range formats {
		names = append(names, string(f))
		quality := acceptQuality(r.Header.Values("Accept"), f.MediaType())
		if named == "" && quality > best || strings.EqualFold(named, string(f)) {
			chosen = f
			best = quality
		}
	}
	if chosen == "" && named != "" {
		return nil, fault.New(fault.Malformed, nearest.Hint(named, names), "this answer has no format %q", nearest.Clip(named))
	} else if chosen == "" {
		err := fault.New(fault.Malformed, "Accept "+formats[0].MediaType()+", or name a format: "+nearest.List(names)+".", "the answer has none of the types in Accept")
		return reply{http.StatusNotAcceptable, r.d.Workspace.Explain(err)}, nil
	}
	out := &stream{w: r.w, mediaType: chosen.MediaType(), patience: r.d.Workspace.Config.Limits.Time}
	err := write(out, chosen)
	switch {
	case err == nil:
		_ = out.flush() // a client that has gone needs no answer
	case out.started:
		panic(http.ErrAbortHandler) // the client must not mistake a truncated body for a complete one
	}
	return nil, err
}

// acceptQuality returns the quality that an Accept header gives a type, by its most specific range that fits.
func acceptQuality(accept []string, mediaType string) (quality float64) {
	ranges := strings.Join(accept, ",")
	if strings.TrimSpace(ranges) == "" {
		return 1
	}
	mediaType, _, _ = strings.Cut(mediaType, ";")
	family, _, _ := strings.Cut(mediaType, "/")
	_, suffix, _ := strings.Cut(mediaType, "+")
	best := 0
	for part := range strings.SplitSeq(ranges, ",") {
		name, params, _ := mime.ParseMediaType(part) // a range that cannot be read fits nothing
		if specific := slices.Index([]string{"*/*", family + "/*", "application/" + suffix, mediaType}, name) + 1; specific > best {
			var err error
			if quality, err = strconv.ParseFloat(params["q"], 64); err != nil {
				quality = 1
			}
			best = specific
		}
	}
	return quality
}

// maxBufferedBytes is how much of a body is buffered before the status is sent, so that an early error still gets its own.
const maxBufferedBytes = 64 << 10

// A stream writes the body of a successful answer, after buffering its start.
type stream struct {
	w         http.ResponseWriter
	mediaType string
	// patience is how long a write may wait for a client that does not read, while its query holds memory.
	patience time.Duration
	buffered []byte
	started  bool
}

func (s *stream) Write(p []byte) (int, error) {
	if !s.started && len(s.buffered)+len(p) <= maxBufferedBytes {
		s.buffered = append(s.buffered, p...)
		return len(p), nil
	}
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(s.patience)) // not every writer has a connection
	if err := s.flush(); err != nil {
		return 0, err
	}
	return s.w.Write(p)
}

func (s *stream) flush() (err error) {
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", s.mediaType)
		s.w.Header().Set("Cache-Control", "no-store")
		s.w.Header().Add("Vary", "Accept")
		_, err = s.w.Write(s.buffered)
	}
	return err
}
