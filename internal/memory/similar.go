package memory

import (
	"slices"

	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

const (
	// maxSimilar is how many existing facts an answer shows, and for how many new resources they are looked for.
	maxSimilar = 3
	// duplicateShare is the part of all their keywords that two notes have in common if one may repeat the other.
	duplicateShare = 0.8
)

// resembling returns the current resources whose texts have much of another, but for some.
func (r *recaller) resembling(text string, except []store.ID) []search.Hit {
	words := search.Keywords(search.Words(text), r.Language)
	if len(words) == 0 {
		return nil
	}
	// A long text costs no more than a long search, and is known by its longest words.
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	words = words[:min(len(words), searchWords)]
	hits := r.index.Search(r.Source, search.Query{Words: words, Limit: maxSimilar, Exact: true, Weigh: func(id store.ID) float64 {
		if r.declared[id] || slices.Contains(except, id) || r.outdated(id) {
			return 0
		}
		return 1
	}})
	least := min((len(words)+1)/2, 2+len(words)/4) // half the keywords of a short text, and a quarter of a long one
	return slices.DeleteFunc(hits, func(h search.Hit) bool { return h.Matched < least })
}

// similar is resembling for an answer.
func (r *recaller) similar(text string, except []store.ID) (hits []sif.Hit) {
	for _, h := range r.resembling(text, except) {
		hits = append(hits, r.hit(h.Resource, nil, true))
	}
	return hits
}

// sameNote returns a current note that says all that a new one does. A private one does not stand for a shared one.
func (r *recaller) sameNote(n sif.Note) (rdf.Term, bool) {
	dict := r.Graph.Dict()
	text, known := dict.Lookup(rdf.NewString(n.Text))
	if !known {
		return rdf.Term{}, false
	}
	for _, id := range r.subjects(text, r.comments...) {
		lacks := func(t rdf.Triple) bool {
			p, _ := dict.Lookup(t.P)
			o, known := dict.Lookup(t.O)
			return !known || !r.Graph.Has(store.Triple{S: id, P: p, O: o})
		}
		onlyPrivate := r.private[id] && r.unreviewed[id] == nil
		if !r.outdated(id) && (n.Private || !onlyPrivate) && !slices.ContainsFunc(noteTriples(r.term(id), n), lacks) {
			return r.term(id), true
		}
	}
	return rdf.Term{}, false
}

// A newText is the labels and the comments of a resource that gains one.
type newText struct {
	subject store.ID
	text    string
	// known holds the resource itself and what it supersedes, which are no news to its author.
	known []string
}

func (t *checkedDraft) newTexts() (texts []newText) {
	src := t.base.source(t.closure)
	for _, triple := range slices.Concat(t.change.Add[:min(len(t.change.Add), maxDuplicateChecks)], t.difference.Add[:min(len(t.difference.Add), maxDuplicateChecks)]) {
		if src.Fields[triple.P] < search.Text || slices.ContainsFunc(texts, func(n newText) bool { return n.subject == triple.S }) {
			continue
		}
		n := newText{triple.S, src.Text(triple.S), []string{t.terms.Term(triple.S).Value}}
		for _, p := range t.base.supersedes {
			for _, older := range src.Graph.Match(triple.S, p, store.Any) {
				n.known = append(n.known, t.terms.Term(older.O).Value)
			}
		}
		texts = append(texts, n)
		if len(texts) == maxSimilar {
			break
		}
	}
	return texts
}

// similarIn returns the facts of a view that read like those of the change.
func (t *checkedDraft) similarIn(v *view) (hits []sif.Hit) {
	for _, n := range t.newTexts() {
		for _, h := range t.recaller(v).similar(n.text, t.references(v, n.known)) {
			if len(hits) < maxSimilar && !slices.ContainsFunc(hits, func(other sif.Hit) bool { return other.URI == h.URI }) {
				hits = append(hits, h)
			}
		}
	}
	return hits
}

// warnOfRepeatedNotes is warnOfDuplicates for notes, which have a text and no label.
func (t *checkedDraft) warnOfRepeatedNotes() {
	r := t.recaller(t.base.shared())
	for _, n := range t.newTexts() {
		if !t.closure.Asserted().Has(store.Triple{S: n.subject, P: r.rdfType, O: r.note}) {
			continue
		}
		stems := r.stems(search.Words(n.text))
		for _, h := range r.resembling(n.text, t.references(r.view, n.known)) {
			others := r.stems(search.Words(r.Text(h.Resource)))
			all := len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(stems, others)))))
			if common := len(stems) + len(others) - all; float64(common) >= duplicateShare*float64(all) {
				t.warnings.add(sif.PossibleDuplicate, func() sif.Finding {
					f := t.findingAt(store.Triple{S: n.subject}, "If this one corrects it, say so with supersedes.", "%s says nearly the same as %s", t.name(n.subject), t.name(h.Resource))
					f.Related = r.term(h.Resource).Value
					return f
				})
			}
		}
	}
}
