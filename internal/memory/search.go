package memory

import (
	"context"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

const (
	defaultHits = 10
	searchBytes = 1000
	searchWords = 64
	// matchRunes is how much of a text a hit repeats.
	matchRunes = 300
)

// Search finds resources by their labels and comments. A limit of zero is the default. It changes no score.
func (m *Memory) Search(ctx context.Context, who access.Principal, text string, limit int) (sif.Hits, error) {
	hits, _, err := m.search(ctx, who, text, 0, limit, 0)
	return hits, err
}

// MaxCountedHits is where [Memory.SearchPage] stops counting.
const MaxCountedHits = 10_000

// SearchPage is [Memory.Search] from an offset, with the number of all hits.
func (m *Memory) SearchPage(ctx context.Context, who access.Principal, text string, offset, limit int) (_ sif.Hits, total int, _ error) {
	return m.search(ctx, who, text, offset, limit, MaxCountedHits)
}

// search ranks as many hits as it is to return or to count, whichever is more.
func (m *Memory) search(ctx context.Context, who access.Principal, text string, offset, limit, counted int) (_ sif.Hits, total int, _ error) {
	hits := sif.Hits{Results: []sif.Hit{}}
	s, err := m.read(ctx, who, auditedRequest{Search: text[:min(len(text), searchBytes)]})
	if err != nil {
		return hits, 0, err
	}
	if limit, err = m.pageSize(limit, defaultHits); err != nil {
		return hits, 0, err
	}
	words := search.Words(text[:min(len(text), searchBytes)])
	switch {
	case len(text) > searchBytes || len(words) > searchWords:
		return hits, 0, fault.New(fault.TooLarge, "Search for a few distinctive words.", "a search takes up to %d words in %d bytes", searchWords, searchBytes)
	case len(words) == 0:
		return hits, 0, fault.New(fault.Malformed, "Give some words of a label or a comment.", "the text to search for has no letter or digit")
	}
	results, suggestions := m.rank(s, words, max(limit, counted))
	page := func(all []search.Hit) []search.Hit { return all[min(offset, len(all)):min(offset+limit, len(all))] }
	for _, h := range page(results) {
		hits.Results = append(hits.Results, m.hit(s, h, words))
	}
	for _, h := range page(suggestions) {
		hits.Suggestions = append(hits.Suggestions, m.hit(s, h, words))
	}
	return hits, len(results) + len(suggestions), nil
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

func (m *Memory) rank(s *snapshot, words []string, limit int) (results, suggestions []search.Hit) {
	u := &m.usage
	now := m.opts.Now().UnixMilli()
	u.mu.RLock()
	defer u.mu.RUnlock()
	unused := len(u.stored)+len(u.flushing)+len(u.unflushed) == 0
	return search.Corpus{Index: s.index, Graph: s.graph(), Labels: s.labels, Comments: s.comments, Boost: func(id store.ID) float64 {
		if s.declared[id] {
			return 0
		} else if unused {
			return 1
		}
		return u.boost(s.dict.Term(id).Value, now)
	}}.Search(words, limit)
}

func (m *Memory) hit(s *snapshot, h search.Hit, words []string) sif.Hit {
	resource := m.node(s, h.Resource)
	hit := sif.Hit{URI: resource.URI(), Label: resource.Label, Match: s.dict.Term(h.Literal).Value, Score: h.Score}
	for _, text := range []*string{&hit.Label, &hit.Match} {
		if utf8.RuneCountInString(*text) > matchRunes {
			*text = search.Excerpt(*text, words, matchRunes)
		}
	}
	for _, t := range s.closure.Asserted().Match(h.Resource, s.rdfType, store.Any) {
		hit.Types = append(hit.Types, s.dict.Term(t.O).Value)
	}
	return hit
}
