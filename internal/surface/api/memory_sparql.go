package api

import (
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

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
	if len(params["query"]) != 1 {
		return nil, fault.New(fault.Malformed, "Give one `query` parameter, or POST it as application/sparql-query.", "the request has %d queries", len(params["query"]))
	}
	q, err := m.Query(r.Context(), r.who, params.Get("query"))
	if err != nil {
		return nil, err
	}
	q.From(params["default-graph-uri"], params["named-graph-uri"])
	if !q.Tabular() {
		return negotiate(r, params.Get("format"), graphFormats, func(out *stream, f syntax.Format) error { return q.WriteGraph(r.Context(), out, f) })
	}
	return negotiate(r, params.Get("format"), tableFormats, func(out *stream, f results.Format) error { return q.WriteTable(r.Context(), out, f) })
}

// sparqlParameters gathers those of the URL and of the body.
func (r *request) sparqlParameters() (url.Values, error) {
	params := r.URL.Query()
	most := r.d.Workspace.Config.Limits.RequestBytes
	if r.Method != http.MethodPost {
		return params, nil
	}
	readOnly := fault.New(fault.Malformed, "Propose the facts at /memory/ingest.", "SPARQL Update is not accepted: queries only read")
	body, err := r.body(most)
	switch mediaType := r.mediaType(); {
	case err != nil:
		return nil, err
	case len(body) > most:
		return nil, fault.New(fault.TooLarge, "", "the body has more than %d bytes (limits.requestBytes)", most)
	case mediaType == "application/sparql-update":
		return nil, readOnly
	case mediaType == "application/sparql-query":
		params.Add("query", string(doc.Text(body)))
		return params, nil
	case mediaType != "application/x-www-form-urlencoded":
		return nil, fault.New(fault.Malformed, "Use application/sparql-query or application/x-www-form-urlencoded.", "a query cannot come as %q", nearest.Clip(mediaType))
	}
	form, err := url.ParseQuery(string(body))
	if form.Has("update") {
		return nil, readOnly
	} else if err != nil {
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
	graphFormats = []syntax.Format{syntax.Turtle, syntax.NTriples, syntax.JSONLD, syntax.NQuads, syntax.TriG}
)

// A format is a syntax of RDF or of SPARQL results.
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
