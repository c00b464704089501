package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

const (
	defaultHits = 10
	searchBytes = 1000
	searchWords = 128
	// BytesPerToken turns a budget of tokens into one of JSON. Tokenizers get more than that into a token.
	BytesPerToken = 3
	// What a score is multiplied by: for a term of the ontology, and for what has been superseded or has expired.
	termWeight, outdatedWeight = 0.4, 0.85
)

// SearchOptions narrow a search. The zero value takes the ten best of all that is current.
type SearchOptions struct {
	// Class takes its subclasses too. About is a resource, as a note would name it.
	Class, About, Tag string
	// Since keeps what the memory has learnt something of from a time on.
	Since string
	AsOf  string
	// Outdated also takes the notes that have expired or are superseded.
	Outdated bool
	// Tokens, unless it is zero, is about how large the answer may be.
	Limit, Tokens int
	// Brief words the hits for a model.
	Brief bool
}

// Search ranks the resources that a principal can recall by a question or some keywords. It changes no score.
func (m *Memory) Search(ctx context.Context, who access.Principal, text string, opts SearchOptions) (sif.Hits, error) {
	hits, _, err := m.search(ctx, who, text, opts, 0, 0)
	return hits, err
}

const (
	// MaxCountedHits is where [Memory.SearchPage] stops counting.
	MaxCountedHits = 10_000
	// maxFusedHits takes its place in a search by meaning, to which every text is somewhat near.
	maxFusedHits = 100
)

// SearchPage is [Memory.Search] from an offset, with the number of all hits.
func (m *Memory) SearchPage(ctx context.Context, who access.Principal, text string, opts SearchOptions, offset int) (_ sif.Hits, total int, _ error) {
	if m.opts.Embeddings.On() {
		return m.search(ctx, who, text, opts, offset, maxFusedHits)
	}
	return m.search(ctx, who, text, opts, offset, MaxCountedHits)
}

// search ranks as many hits as it is to return or to count, whichever is more.
func (m *Memory) search(ctx context.Context, who access.Principal, text string, opts SearchOptions, offset, counted int) (_ sif.Hits, total int, _ error) {
	hits := sif.Hits{Results: []sif.Hit{}}
	r, err := m.recall(ctx, who, auditedRequest{Search: cmp.Or(text[:min(len(text), searchBytes)], "*")}, opts.AsOf)
	if err != nil {
		return hits, 0, err
	}
	limit, err := m.pageSize(opts.Limit, defaultHits)
	if err != nil {
		return hits, 0, err
	}
	words := search.Words(text[:min(len(text), searchBytes)])
	switch filtered := opts.Class+opts.About+opts.Tag+opts.Since != ""; {
	case len(text) > searchBytes || len(words) > searchWords:
		return hits, 0, fault.New(fault.TooLarge, "Ask one short question.", "a search takes up to %d words in %d bytes", searchWords, searchBytes)
	case len(words) == 0 && !filtered:
		return hits, 0, fault.New(fault.Malformed, "Give a question, some words or a filter.", "the text to search for has no letter or digit")
	}
	q := search.Query{Words: words, Limit: max(limit+1, counted)}
	if q.Weigh, err = r.filter(opts); err != nil {
		return hits, 0, err
	}
	if r.omitted > 0 {
		hits.Notices = append(hits.Notices, fmt.Sprintf("%d of your waiting proposals are too large to be searched before they are approved.", r.omitted))
	}
	if m.opts.Embeddings.On() && len(words) > 0 {
		var notice string
		q.Meaning, notice = m.meaningOf(ctx, r.view, who, text)
		if notice != "" {
			hits.Notices = append(hits.Notices, notice)
		}
	}
	found := r.rank(q)
	hits.More = len(found) > offset+limit
	for i, h := range page(found, offset, limit) {
		hit := r.hit(h.Resource, words, opts.Brief)
		if i < hitsWithFacts {
			hit.Facts = r.factsNamed(h.Resource, words)
		}
		if !opts.Brief {
			hit.Score = h.Score
		}
		hits.Results = append(hits.Results, hit)
	}
	if opts.Tokens > 0 {
		fit(&hits, words, opts.Tokens*BytesPerToken)
	}
	return hits, len(found), nil
}

func (m *Memory) pageSize(requested, fallback int) (int, error) {
	switch maximum := m.opts.Limits.Rows; {
	case requested < 0 || requested > maximum:
		return 0, fault.New(fault.Malformed, "", "limit must be from 1 to %d (limits.rows)", maximum)
	case requested == 0:
		return min(fallback, maximum), nil
	}
	return requested, nil
}

// filter returns the weight of each resource in a search, which is zero if it is left out.
func (r *recaller) filter(opts SearchOptions) (func(store.ID) float64, error) {
	var tests []func(store.ID) bool
	dict := r.Graph.Dict()
	if opts.Class != "" {
		test, err := r.classFilter(opts.Class)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if opts.About != "" {
		term, err := r.m.reference(r.view, opts.About)
		if err != nil {
			return nil, err
		}
		about, known := dict.Lookup(term)
		tests = append(tests, func(id store.ID) bool { return known && r.Stated.Count(id, store.Any, about) > 0 })
	}
	if tag := strings.TrimSpace(opts.Tag); tag != "" {
		tests = append(tests, func(id store.ID) bool {
			return slices.ContainsFunc(r.objects(id, r.tags...), func(o store.ID) bool { return strings.EqualFold(dict.Term(o).Value, tag) })
		})
	}
	if opts.Since != "" {
		since, err := r.m.parseTime("since", opts.Since, from)
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(id store.ID) bool { return !r.learnt(id).Before(since) })
	}
	notes := r.withSubclasses(r.note)
	return func(id store.ID) float64 {
		switch {
		case slices.ContainsFunc(tests, func(test func(store.ID) bool) bool { return !test(id) }):
			return 0
		case r.declared[id]:
			return termWeight
		case !r.outdated(id):
			return 1
		case opts.Outdated || !r.has(id, []store.ID{r.rdfType}, notes):
			return outdatedWeight
		}
		return 0
	}, nil
}

// classFilter also takes an entity by its name, and owl:Class and rdf:Property for the terms of the ontology, however it declares them.
func (r *recaller) classFilter(name string) (func(store.ID) bool, error) {
	vocab := r.m.vocab
	class := r.m.resource(name)
	if e := r.m.opts.Domain.Ontology.Entity(strings.TrimSpace(name)); e != nil && vocab.Binding.Holds(e) {
		class = vocab.Binding.Class(e)
	}
	switch class.Value {
	case rdf.OWLNS + "Class", rdf.RDFSNS + "Class":
		return func(id store.ID) bool { return vocab.Classes[r.term(id).Value] }, nil
	case rdf.NS + "Property":
		return func(id store.ID) bool { return vocab.Properties[r.term(id).Value] }, nil
	}
	id, known := r.Graph.Dict().Lookup(class)
	if !known || !vocab.Classes[class.Value] && r.Graph.Count(store.Any, r.rdfType, id) == 0 {
		return nil, fault.New(fault.NotFound, vocab.Suggest(class.Value, true), "the ontology declares no class %s", nearest.Clip(name))
	}
	classes := r.withSubclasses(id)
	return func(id store.ID) bool { return r.has(id, []store.ID{r.rdfType}, classes) }, nil
}

// rank runs a query with the weight of usage.
func (r *recaller) rank(q search.Query) []search.Hit {
	u := &r.m.usage
	now := r.m.opts.Now().UnixMilli()
	u.mu.RLock()
	defer u.mu.RUnlock()
	if len(u.stored)+len(u.flushing)+len(u.unflushed) > 0 {
		q.Boost = func(id store.ID) float64 { return u.boost(r.term(id).Value, now) }
	}
	return r.index.Search(r.Source, q)
}

// fit drops the last hits until the answer has at most so many bytes of JSON. If one is still too large, it shortens its text.
func fit(hits *sif.Hits, words []string, budget int) {
	size := func(v any) int {
		text, _ := doc.Marshal(v) // it holds only text and numbers
		return len(text)
	}
	all := hits.Results
	used := size(sif.Hits{More: true, Notices: hits.Notices})
	for i, h := range all {
		used += size(h) + 1
		if used > budget && i > 0 {
			hits.Results = all[:i]
			hits.More = true
			return
		}
		if used > budget {
			const shortest = 40
			all[0].Facts = nil
			all[0].Text = search.Excerpt(h.Text, words, max(shortest, utf8.RuneCountInString(h.Text)-(used-budget)))
			hits.Results = all[:1]
			hits.More = true
			return
		}
	}
}
