package api

import (
	"cmp"
	"errors"
	"math"
	"mime"
	"net/http"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/sif"
)

func memoryRoutes() []Route {
	withMemory := func(handle func(*request, *memory.Memory) (any, error)) func(*request) (any, error) {
		return func(r *request) (any, error) {
			m, err := r.d.Graph()
			if err != nil {
				return nil, err
			}
			return handle(r, m)
		}
	}
	get := http.MethodGet
	post := http.MethodPost
	facts := []string{"reason", "amend", "retract", "restore"}
	searched := []string{"q", "class", "about", "tag", "since", "asOf", "outdated", "limit", "tokens"}
	protocol := []string{"query", "default-graph-uri", "named-graph-uri", "format", "output", "results", "asOf"}
	return []Route{
		{Method: post, Path: "/memory/lint", Summary: "Check facts without staging them", Query: facts, handle: withMemory(propose(true))},
		{Method: post, Path: "/memory/ingest", Summary: "Propose facts", Query: facts, handle: withMemory(propose(false))},
		{Method: post, Path: "/memory/remember", Summary: "Propose a note, or store a private one", handle: withMemory(remember)},
		{Method: get, Path: "/memory/search", Summary: "Rank resources by a question or some words", Query: searched, handle: withMemory(search)},
		{Method: get, Path: "/memory/changes", Summary: "What was added and retracted", Query: []string{"since", "limit"}, handle: withMemory(changes)},
		{Method: get, Path: "/memory/describe", Summary: "A resource's facts, and where each comes from", Query: []string{"uri", "why", "asOf", "offset", "limit"}, handle: withMemory(describeResource)},
		{Method: get, Path: "/memory/export", Summary: "The assertions, as RDF", Query: []string{"format"}, handle: withMemory(func(r *request, m *memory.Memory) (any, error) {
			return r.graph(func(out *stream, f syntax.Format) error { return m.Export(r.Context(), r.who, out, f) })
		})},
		{Method: get, Path: "/memory/ontology", Summary: "The ontology and the shapes, as RDF", Query: []string{"format"}, handle: withMemory(func(r *request, m *memory.Memory) (any, error) {
			return r.graph(func(out *stream, f syntax.Format) error { return m.Ontology(r.who, out, f) })
		})},
		{Method: get, Path: "/memory/stats", Summary: "Count the facts", handle: withMemory(func(r *request, m *memory.Memory) (any, error) { return m.Stats(r.Context(), r.who) })},
		{Method: get, Path: "/sparql", Summary: "Query the memory, by the SPARQL 1.1 Protocol", Query: protocol, handle: withMemory(sparqlProtocol)},
		{Method: post, Path: "/sparql", Summary: "Query the memory, or propose an update, by the SPARQL 1.1 Protocol", Query: append(protocol, "reason"), handle: withMemory(sparqlProtocol)},
		{Method: get, Path: "/proposals/{id}/statements", Summary: "All the statements of a proposal, by subject", Query: []string{"offset", "limit"}, handle: withMemory(statements)},
		{Method: post, Path: "/proposals/{id}/edit", Summary: "Change the statements of a proposal", handle: withMemory(edit)},
	}
}

func (r *request) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // one that cannot be read is none
	return mediaType
}

func factsReply(response sif.FactsResponse, err error) (any, error) {
	if response.Status == sif.Unchanged {
		return response, err
	}
	return reply{statusOf(response.Status), response}, err
}

func propose(lint bool) func(*request, *memory.Memory) (any, error) {
	return func(r *request, m *memory.Memory) (any, error) {
		request, err := r.facts()
		if err != nil {
			return nil, err
		}
		request.Lint = lint
		return factsReply(m.Propose(r.Context(), r.who, request))
	}
}

// facts reads a body of RDF, which the parameters go with, or else of JSON.
func (r *request) facts() (request memory.Request, _ error) {
	query := r.URL.Query()
	mediaType := r.mediaType()
	format, isRDF := syntax.FormatNamed(mediaType)
	if !isRDF || mediaType == "application/json" {
		var f sif.Facts
		if len(query) > 0 {
			return request, fault.New(fault.Malformed, "Put them in the JSON, or send RDF with its Content-Type.", "parameters go only with a body of RDF")
		}
		err := r.read(func(in doc.Reader) doc.Fields { return memory.FactsFields(in, &f) })
		if errors.Is(err, fault.Malformed) && !strings.Contains(mediaType, "json") {
			err = fault.New(fault.Malformed, `Send {"ttl": …}, or RDF with a Content-Type such as text/turtle.`, "the body is not facts in JSON, and %q is no type of RDF", nearest.Clip(mediaType))
		}
		return memory.Turtle(f), err
	}
	retract, badRetract := r.flag("retract")
	restore, badRestore := r.flag("restore")
	request = memory.Request{Add: memory.Text{Reader: r.Body, Name: "ttl", Format: format}, Reason: query.Get("reason"), Amend: query.Get("amend"), Restore: restore}
	if retract {
		request.Add = memory.Text{}
		request.Retract = memory.Text{Reader: r.Body, Name: "retract", Format: format}
	}
	if most := r.d.Workspace.Config.Limits.UploadBytes; r.ContentLength > int64(most) {
		return request, fault.New(fault.TooLarge, "Split it.", "the body has more than %d bytes (limits.uploadBytes)", most)
	}
	return request, cmp.Or(badRetract, badRestore)
}

func remember(r *request, m *memory.Memory) (any, error) {
	var n sif.Note
	if err := r.read(func(in doc.Reader) doc.Fields { return memory.NoteFields(in, &n) }); err != nil {
		return nil, err
	}
	return factsReply(m.Remember(r.Context(), r.who, n))
}

func search(r *request, m *memory.Memory) (any, error) {
	limit, badLimit := r.number("limit", 0, 1, int64(r.d.Workspace.Config.Limits.Rows))
	tokens, badTokens := r.number("tokens", 0, 1, math.MaxInt32)
	outdated, badFlag := r.flag("outdated")
	if err := cmp.Or(badLimit, badTokens, badFlag); err != nil {
		return nil, err
	}
	query := r.URL.Query()
	return m.Search(r.Context(), r.who, query.Get("q"), memory.SearchOptions{
		Class: query.Get("class"), About: query.Get("about"), Tag: query.Get("tag"), Since: query.Get("since"), AsOf: query.Get("asOf"),
		Outdated: outdated, Limit: int(limit), Tokens: int(tokens),
	})
}

func changes(r *request, m *memory.Memory) (any, error) {
	limit, err := r.number("limit", 0, 1, int64(r.d.Workspace.Config.Limits.Rows))
	if err != nil {
		return nil, err
	}
	return m.Changes(r.Context(), r.who, r.URL.Query().Get("since"), int(limit))
}

func describeResource(r *request, m *memory.Memory) (any, error) {
	uri := r.URL.Query().Get("uri")
	why, badWhy := r.flag("why")
	offset, badOffset := r.number("offset", 0, 0, math.MaxInt32)
	limit, badLimit := r.number("limit", 0, 1, int64(r.d.Workspace.Config.Limits.Rows))
	if err := cmp.Or(badWhy, badOffset, badLimit); err != nil {
		return nil, err
	} else if uri == "" {
		return nil, fault.New(fault.Malformed, "Add ?uri=IRI, with a # in it as %23.", "the request names no resource")
	}
	return m.Describe(r.Context(), r.who, uri, memory.DescribeOptions{Why: why, AsOf: r.URL.Query().Get("asOf"), Offset: int(offset), Limit: int(limit)})
}

// A statementPage is some of a proposal's statements, and how many subjects it has in all.
type statementPage struct {
	Subjects []memory.Subject `json:"subjects"`
	Total    int              `json:"total"`
}

func statements(r *request, m *memory.Memory) (any, error) {
	offset, badOffset := r.number("offset", 0, 0, math.MaxInt32)
	limit, badLimit := r.number("limit", 0, 1, int64(r.d.Workspace.Config.Limits.Rows))
	if err := cmp.Or(badOffset, badLimit); err != nil {
		return nil, err
	}
	subjects, total, err := m.Statements(r.Context(), r.who, r.PathValue("id"), int(offset), int(limit))
	return statementPage{subjects, total}, err
}

func edit(r *request, m *memory.Memory) (any, error) {
	var e sif.Edit
	if err := r.read(func(in doc.Reader) doc.Fields { return memory.EditFields(in, &e) }); err != nil {
		return nil, err
	}
	p, err := m.Edit(r.Context(), r.who, r.PathValue("id"), e)
	if findings, refused := errors.AsType[sif.Findings](err); refused {
		return factsReply(sif.FactsResponse{Status: sif.Refused, Errors: findings}, nil)
	}
	return r.decisionReply(p, err)
}
