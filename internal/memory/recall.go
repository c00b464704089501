package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

// A recaller words what a view holds, for one request.
type recaller struct {
	*view
	m *Memory
	// now is the time by which notes expire.
	now time.Time
}

func (m *Memory) recaller(v *view) *recaller { return &recaller{v, m, m.opts.Now()} }

// recall returns the principal's own view or, as of some time, the shared graph as it was then.
func (m *Memory) recall(ctx context.Context, who access.Principal, q auditedRequest, asOf string) (*recaller, error) {
	s, then, err := m.readAsOf(ctx, who, q, asOf)
	if err != nil {
		return nil, err
	} else if asOf != "" {
		return &recaller{s.shared(), m, then}, nil
	}
	ctx, cancel := m.withTimeLimit(ctx, 0)
	defer cancel()
	v, err := m.viewOf(ctx, s, m.opts.Policy.For(who))
	return m.recaller(v), m.explain(err)
}

func (r *recaller) expired(id store.ID) bool {
	at := r.expiry(id)
	return !at.IsZero() && !r.now.Before(at)
}

func (r *recaller) outdated(id store.ID) bool { return r.expired(id) || len(r.successors(id)) > 0 }

// shortName returns what [Memory.resource] reads as a term, or a literal's text.
func (m *Memory) shortName(t rdf.Term) string {
	if prefix, local, ok := m.abbreviator.Split(t.Value); ok && t.Kind == rdf.IRI {
		return prefix + ":" + local
	}
	return fullName(t)
}

func fullName(t rdf.Term) string {
	if t.Kind == rdf.Blank {
		return t.String()
	}
	return t.Value
}

const (
	// excerptRunes is how much of a text a hit repeats, and maxValues how many of a list.
	excerptRunes, maxValues = 300, 8
	// hitsWithFacts is how many of the best hits come with the properties that a question names.
	hitsWithFacts = 2
)

// hit words a resource. A long text is cut around some words.
func (r *recaller) hit(id store.ID, words []string, brief bool) sif.Hit {
	name := fullName
	if brief {
		name = r.m.shortName
	}
	first := func(ids []store.ID) string { return strings.Join(r.names(ids[:min(1, len(ids))], name), "") }
	h := sif.Hit{
		URI: name(r.term(id)), Types: r.names(r.sorted(objects(r.Stated.Match(id, r.rdfType, store.Any))), name),
		Label: excerpt(r.labelIn(r.Graph, id), words), State: first(r.objects(id, r.states...)), Date: first(r.objects(id, r.dates...)),
		Source: first(r.objects(id, r.sources...)), About: r.names(r.objects(id, r.about...), name), Tags: r.names(r.objects(id, r.tags...), name),
		SupersededBy: r.names(r.successors(id), name), Expired: r.expired(id), Unreviewed: r.unreviewed[id] != nil, Private: r.private[id],
	}
	var texts []string
	for _, text := range r.objects(id, r.comments...) {
		texts = append(texts, r.term(text).Value)
	}
	h.Text = excerpt(strings.Join(texts, " "), words)
	location := r.m.opts.Domain.Location
	if at := r.learnt(id); h.Date == "" && !at.IsZero() {
		h.Date = at.In(location).Format(time.DateOnly)
	}
	if at := r.expiry(id); !at.IsZero() {
		h.Expires = at.In(location).Format(time.RFC3339)
	}
	if !brief {
		h.Match = excerpt(r.bestMatch(id, words), words)
	} else if strings.HasSuffix(h.URI, ":"+h.Label) {
		h.Label = ""
	}
	return h
}

func objects(triples []store.Triple) []store.ID {
	ids := make([]store.ID, len(triples))
	for i, t := range triples {
		ids[i] = t.O
	}
	return ids
}

func excerpt(text string, words []string) string {
	if utf8.RuneCountInString(text) > excerptRunes {
		return search.Excerpt(text, words, excerptRunes)
	}
	return text
}

// names words the first few of some terms, and counts the rest.
func (r *recaller) names(ids []store.ID, name func(rdf.Term) string) (names []string) {
	for _, id := range ids[:min(maxValues, len(ids))] {
		names = append(names, excerpt(name(r.term(id)), nil))
	}
	if rest := len(ids) - maxValues; rest > 0 {
		names = append(names, fmt.Sprintf("and %d more", rest))
	}
	return names
}

// bestMatch returns the first of a resource's labels, keys and comments that has the most of some words.
func (r *recaller) bestMatch(id store.ID, words []string) (best string) {
	wanted := r.stems(words)
	most := -1
	for _, p := range slices.Concat(r.labels, r.keys, r.comments) {
		for _, o := range r.objects(id, p) {
			text := r.term(o).Value
			count := len(slices.DeleteFunc(r.stems(search.Words(text)), func(stem string) bool { return !slices.Contains(wanted, stem) }))
			if count > most {
				best = text
				most = count
			}
		}
	}
	return best
}

// factsNamed returns a resource's values for the properties that some words name, as "owns" names owner, in both
// directions; and the short values that have one of the words.
func (r *recaller) factsNamed(id store.ID, words []string) (facts map[string][]string) {
	const shortestStem, longestEnding = 3, 2
	stems := r.stems(words)
	asked := func(part string) bool {
		return slices.ContainsFunc(stems, func(stem string) bool {
			return len(stem) >= shortestStem && strings.HasPrefix(part, stem) && len(part) <= len(stem)+longestEnding
		})
	}
	label := r.labelIn(r.Graph, id)
	valueAsked := func(value store.ID) bool {
		return r.term(value).Value != label && slices.ContainsFunc(r.stems(search.Words(r.term(value).Value)), func(stem string) bool { return slices.Contains(stems, stem) })
	}
	add := func(name string, ids []store.ID) {
		if len(ids) > 0 && facts == nil {
			facts = map[string][]string{}
		}
		if len(ids) > 0 {
			facts[name] = r.names(ids, r.m.shortName)
		}
	}
	for _, p := range r.named {
		named := slices.ContainsFunc(p.stems, asked) && !r.declared[id]
		if named || r.Fields[p.id] == search.Topic && slices.ContainsFunc(r.objects(id, p.id), valueAsked) {
			add(r.m.shortName(r.term(p.id)), r.objects(id, p.id))
		}
		if named {
			add("is "+r.m.shortName(r.term(p.id))+" of", r.subjects(id, p.id))
		}
	}
	return facts
}
