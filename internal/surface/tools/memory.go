package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/memory"
	terms "github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/sif"
)

// Memory returns the domain's memory if the role may read it or propose to it, and otherwise nil.
func (s *Set) Memory() *memory.Memory {
	if m, err := s.Domain.Graph(); err == nil && (s.Role.MemoryRead || s.Role.MemoryPropose) {
		return m
	}
	return nil
}

func (s *Set) memory() (tools []Tool) {
	type fields = map[string]*describe.Schema
	text := func(description string) *describe.Schema { return describe.Of("string", description) }
	word := text("")
	words := describe.List(word, "")
	flag := func(description string) *describe.Schema { return describe.Of("boolean", description) }
	number := describe.Of("integer", "")
	if s.Memory() != nil && s.Role.MemoryRead {
		tools = append(tools, Tool{
			Name: "memory_search", Title: "Search the memory", ReadOnly: true, run: memorySearch,
			Description: "Ranks notes, facts and terms by a question or keywords. A time is a date, RFC 3339 or 7d ago.",
			Schema: describe.Object(fields{
				"text": word, "class": word, "about": word, "tag": word, "since": word, "asOf": word, "limit": number,
				"outdated": flag("Also superseded and expired notes."), "tokens": describe.Of("integer", "400 if left out."),
			}),
		}, Tool{
			Name: "memory_describe", Title: "Describe a resource", ReadOnly: true, run: memoryDescribe,
			Description: "Gives a resource's facts and notes.",
			Schema:      describe.Object(fields{"uri": word, "why": flag("With who said each, when, or which rule."), "asOf": word, "offset": number}, "uri"),
		}, Tool{
			Name: "memory_query", Title: "Query the memory", ReadOnly: true, run: memoryQuery,
			Description: "Runs a SPARQL query on the approved facts. Prefixes are predeclared. GRAPH <ontogate://provenance> is PROV-O.",
			Schema:      describe.Object(fields{"sparql": word, "asOf": word}, "sparql"),
		}, Tool{
			Name: "memory_changes", Title: "List changes", ReadOnly: true, run: memoryChanges,
			Description: "Lists what the memory gained and lost.", Schema: describe.Object(fields{"since": word}),
		})
	}
	if s.Memory() != nil && s.Role.MemoryPropose {
		facts := describe.Object(fields{
			"ttl": text("Turtle to add. Prefixes are predeclared."), "retract": text("Turtle to withdraw."), "forget": words,
			"merge":  describe.Object(fields{"from": word, "into": word}, "from", "into"),
			"reason": text("How you know."), "amend": text("A pending proposal of yours."),
		})
		notifies := len(s.Domain.Notify) > 0
		tools = append(tools, Tool{
			Name: "memory_remember", Title: "Remember a note", run: memoryRemember, OpenWorld: notifies,
			Description: "Remembers one thing, in plain text. You find it at once, and others once it is approved.",
			Schema: describe.Object(fields{
				"text": word, "about": describe.List(word, "IRIs, names or Entity/key."), "tags": words, "source": word, "supersedes": words,
				"expires": text("A date, or 14d."), "private": flag("For this user alone, without review."), "share": text("A private note to propose."),
			}),
		}, Tool{
			Name: "memory_lint", Title: "Check facts", ReadOnly: true, run: memoryPropose(true), Schema: facts,
			Description: "Checks as memory_ingest does, and stages nothing.",
		}, Tool{
			Name: "memory_ingest", Title: "Propose facts", run: memoryPropose(false), Schema: facts, OpenWorld: notifies,
			Description: "Proposes statements to add or retract, or resources or notes to forget or merge. To correct a fact, retract it and add the right one.",
		})
	}
	return tools
}

// outline returns the memory's vocabulary within so many bytes, or nil.
func (s *Set) outline(most int) *terms.Outline {
	if s.Memory() == nil {
		return nil
	}
	words := s.Memory().Vocabulary()
	for _, detail := range []bool{true, false} {
		outline := words.Outline(detail)
		if text, _ := json.Marshal(outline); len(text) <= most { // it holds only text
			return &outline
		}
	}
	return &terms.Outline{Prefixes: words.Prefixes, Unlisted: fmt.Sprintf(
		"%d classes and %d properties are too many to list. Find one with memory_search, with the class owl:Class or rdf:Property.", len(words.Classes), len(words.Properties))}
}

func required(name, value string) error {
	if value == "" {
		return &sif.Error{Code: sif.Required, Path: name, Message: name + " is missing"}
	}
	return nil
}

func memoryPropose(lint bool) func(context.Context, call) (Result, error) {
	return func(ctx context.Context, c call) (Result, error) {
		var f sif.Facts
		if err := c.read(func(r doc.Reader) doc.Fields { return memory.FactsFields(r, &f) }); err != nil {
			return Result{}, err
		}
		request := memory.Turtle(f)
		request.Lint = lint
		return factsAnswer(c.Memory().Propose(ctx, c.who, request))
	}
}

func factsAnswer(response sif.FactsResponse, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	result, err := answer(response)
	result.IsError = response.Status == sif.Refused
	return result, err
}

func memoryRemember(ctx context.Context, c call) (Result, error) {
	var n sif.Note
	if err := c.read(func(r doc.Reader) doc.Fields { return memory.NoteFields(r, &n) }); err != nil {
		return Result{}, err
	}
	return factsAnswer(c.Memory().Remember(ctx, c.who, n))
}

// defaultTokens is the budget of a search that gives neither that nor a limit.
const defaultTokens = 400

func memorySearch(ctx context.Context, c call) (Result, error) {
	var text string
	opts := memory.SearchOptions{Brief: true}
	limits := c.Domain.Workspace.Config.Limits
	err := c.read(func(r doc.Reader) doc.Fields {
		return doc.Fields{
			"text": r.Text(&text), "class": r.Text(&opts.Class), "about": r.Text(&opts.About), "tag": r.Text(&opts.Tag), "since": r.Text(&opts.Since),
			"asOf": r.Text(&opts.AsOf), "outdated": r.Bool(&opts.Outdated), "limit": r.Int(&opts.Limit, 1, limits.Rows), "tokens": r.Int(&opts.Tokens, 1, math.MaxInt32),
		}
	})
	if err != nil {
		return Result{}, err
	}
	most := limits.ResultBytes / memory.BytesPerToken
	switch {
	case opts.Tokens > 0:
		opts.Limit = cmp.Or(opts.Limit, min(limits.Rows, limits.DefaultRows))
	case opts.Limit > 0:
		opts.Tokens = most
	default:
		opts.Tokens = defaultTokens
	}
	opts.Tokens = min(opts.Tokens, most)
	hits, err := c.Memory().Search(ctx, c.who, text, opts)
	if err != nil {
		return Result{}, err
	}
	return answer(hits)
}

func memoryDescribe(ctx context.Context, c call) (Result, error) {
	var uri string
	opts := memory.DescribeOptions{Prefixed: true}
	err := c.read(func(r doc.Reader) doc.Fields {
		return doc.Fields{"uri": r.Text(&uri), "why": r.Bool(&opts.Why), "asOf": r.Text(&opts.AsOf), "offset": r.Int(&opts.Offset, 0, math.MaxInt32)}
	})
	if err = cmp.Or(err, required("uri", uri)); err != nil {
		return Result{}, err
	}
	return c.page(100, "Leave out why, or ask for a part with memory_query.", func(limit int) (description any, err error) {
		opts.Limit = limit
		if opts.Why {
			description, err = c.Memory().Describe(ctx, c.who, uri, opts)
		} else {
			description, err = c.Memory().Summarize(ctx, c.who, uri, opts)
		}
		opts.SkipUsage = true
		return description, err
	})
}

func memoryChanges(ctx context.Context, c call) (Result, error) {
	var since string
	if err := c.read(func(r doc.Reader) doc.Fields { return doc.Fields{"since": r.Text(&since)} }); err != nil {
		return Result{}, err
	}
	return c.page(20, "Ask with memory_query.", func(limit int) (any, error) { return c.Memory().Changes(ctx, c.who, since, limit) })
}

// page answers with a page of so many items, or of fewer if that is too large for a model.
func (c call) page(items int, hint string, read func(limit int) (any, error)) (Result, error) {
	limits := c.Domain.Workspace.Config.Limits
	for items := min(items, limits.Rows); items > 0; items /= 2 {
		page, err := read(items)
		if err != nil {
			return Result{}, err
		}
		if result, err := answer(page); err != nil || len(result.JSON) <= limits.ResultBytes {
			return result, err
		}
	}
	return Result{}, limit.Exceeded("resultBytes", hint, "the answer has more than %d bytes", limits.ResultBytes)
}
