package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

// A Summary is what a model needs to know of a resource: its facts by property, with prefixed names and without provenance.
type Summary struct {
	sif.Hit
	// Inferred holds those of its facts that rules conclude, and Waiting those in the caller's own proposals.
	Inferred map[string][]string `json:"inferred,omitempty"`
	Waiting  map[string][]string `json:"waiting,omitempty"`
	// Notes are the current ones about it.
	Notes []sif.Hit `json:"notes,omitempty"`
	// Retracted counts the facts that it once had.
	Retracted int `json:"retracted,omitempty"`
	// More says that facts or notes follow, at the offset Next.
	More bool `json:"more,omitempty"`
	Next int  `json:"next,omitempty"`
}

// Summarize is [Memory.Describe] in short.
func (m *Memory) Summarize(ctx context.Context, who access.Principal, uri string, opts DescribeOptions) (*Summary, error) {
	r, id, err := m.open(ctx, who, uri, &opts)
	if err != nil {
		return nil, err
	}
	notes := r.notesAbout(id)
	s := &Summary{Hit: r.hit(id, nil, true), Notes: r.noteHits(id, page(notes, opts.Offset, opts.Limit)), Retracted: len(r.base.retracted(id))}
	s.Text = "" // its facts have each comment whole
	s.About = nil
	s.Tags = nil
	s.Source = ""
	s.State = ""
	statements := slices.DeleteFunc(slices.Concat(r.Graph.Match(id, store.Any, store.Any), r.Graph.Match(store.Any, store.Any, id)), func(t store.Triple) bool {
		shown := t.P == r.rdfType && t.S == id && r.Stated.Has(t) && len(s.Types) <= maxValues
		derivedLabel := t.S == id && r.searched.Fields[t.P] == search.Label && !r.Stated.Has(t)
		return shown || derivedLabel || t.S != id && slices.Contains(r.about, t.P) && r.isNote(t.S)
	})
	slices.SortFunc(statements, func(a, b store.Triple) int {
		if (a.S == id) != (b.S == id) {
			return cmp.Compare(a.S^id, b.S^id) // its own first
		}
		return cmp.Or(r.compare(a.P, b.P), r.compare(a.S, b.S), r.compare(a.O, b.O))
	})
	statements = slices.Compact(statements)
	for _, t := range page(statements, opts.Offset, opts.Limit) {
		group := &s.Facts
		if slices.Contains(r.unreviewed[t.S], t) && r.base.graph().Count(id, store.Any, store.Any) > 0 {
			group = &s.Waiting
		} else if !r.Stated.Has(t) {
			group = &s.Inferred
		}
		if *group == nil {
			*group = map[string][]string{}
		}
		name := m.shortName(r.term(t.P))
		other := t.O
		if t.S != id {
			name = "is " + name + " of"
			other = t.S
		}
		(*group)[name] = append((*group)[name], r.valueOf(other))
	}
	s.More = max(len(statements), len(notes))-opts.Limit > opts.Offset
	if s.More {
		s.Next = opts.Offset + opts.Limit
	}
	return s, nil
}

func (v *view) compare(a, b store.ID) int {
	if a == b {
		return 0
	}
	return rdf.Compare(v.term(a), v.term(b))
}

// valueOf words a term, and adds a resource's label where its name does not say that.
func (r *recaller) valueOf(id store.ID) string {
	name := r.m.shortName(r.term(id))
	if label := r.labelIn(r.Graph, id); label != "" && !r.declared[id] && !strings.HasSuffix(name, ":"+label) {
		return name + " (" + nearest.Clip(label) + ")"
	}
	return name
}

func (r *recaller) isNote(id store.ID) bool {
	return r.has(id, []store.ID{r.rdfType}, r.withSubclasses(r.note)) || len(r.objects(id, r.comments...)) > 0
}

// notesAbout returns the current notes about a resource, the newest first.
func (r *recaller) notesAbout(id store.ID) []store.ID {
	notes := slices.DeleteFunc(r.subjects(id, r.about...), func(note store.ID) bool { return !r.isNote(note) || r.outdated(note) })
	learnt := make(map[store.ID]time.Time, len(notes))
	for _, note := range notes {
		learnt[note] = r.learnt(note)
	}
	slices.SortStableFunc(notes, func(a, b store.ID) int { return learnt[b].Compare(learnt[a]) })
	return notes
}

func (r *recaller) noteHits(about store.ID, notes []store.ID) (hits []sif.Hit) {
	name := r.m.shortName(r.term(about))
	for _, note := range notes {
		h := r.hit(note, nil, true)
		h.About = slices.DeleteFunc(h.About, func(other string) bool { return other == name })
		hits = append(hits, h)
	}
	return hits
}
