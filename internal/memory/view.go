package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// A view is the memory as one caller recalls it: a snapshot, with that caller's waiting statements and private notes on top.
// It is immutable. No rule sees the private notes, and nothing in it comes from another caller's proposals or notes.
type view struct {
	*schema
	base *snapshot
	search.Source
	index search.Index
	// unreviewed holds the statements that wait, by subject, and noted the time of each own resource.
	unreviewed map[store.ID][]store.Triple
	private    map[store.ID]bool
	noted      map[store.ID]time.Time
	// omitted counts the waiting proposals that are too large to be in it.
	omitted int
	// key tells what it was made of.
	key string
}

// shared returns the view of a caller who has nothing of its own.
func (s *snapshot) shared() *view {
	return &view{schema: s.schema, base: s, Source: s.source(s.closure), index: s.index}
}

// maxCachedCallers is for how many callers the views and the waiting statements are kept.
const maxCachedCallers = 256

// viewOf returns the view of a principal who may read the memory.
func (m *Memory) viewOf(ctx context.Context, s *snapshot, vis *access.Visibility) (*view, error) {
	waiting, err := m.waitingOf(ctx, vis)
	if err != nil {
		return nil, err
	}
	key, err := m.notesVersion(ctx, vis.User)
	if err != nil {
		return nil, err
	} else if key == "" && len(waiting) == 0 {
		return s.shared(), nil
	}
	var parts strings.Builder
	for _, w := range waiting {
		fmt.Fprint(&parts, " ", w.id, w.revision)
	}
	key += parts.String()
	if v := s.views.get(vis.Caller); v != nil && v.key == key {
		return v, nil
	}
	notes, err := m.privateNotes(ctx, vis.User)
	if err != nil {
		return nil, err
	}
	v, err := s.personal(ctx, waiting, notes)
	if err == nil {
		v.key = key
		s.views.put(vis.Caller, v, maxCachedCallers)
	}
	return v, err
}

func (s *snapshot) personal(ctx context.Context, waiting []*waitingProposal, notes []privateNote) (*view, error) {
	v := &view{schema: s.schema, base: s, unreviewed: map[store.ID][]store.Triple{}, private: map[store.ID]bool{}, noted: map[store.ID]time.Time{}}
	dict := s.dict.Fork()
	var proposed, kept []store.Triple
	for _, w := range slices.Backward(waiting) {
		if w.tooLarge {
			v.omitted++
		}
		for _, statement := range w.add {
			if t := dict.Encode(statement); !s.closure.Asserted().Has(t) {
				proposed = append(proposed, t)
				v.unreviewed[t.S] = append(v.unreviewed[t.S], t)
				v.noted[t.S] = w.created
			}
		}
	}
	closure, difference, err := s.closure.Scratch(dict).Apply(ctx, store.Change{Add: proposed})
	switch {
	case isRuleError(err): // each proposal is within the limits, but not all of them together
		v.Source = search.Source{Schema: s.searched, Graph: s.graph().Scratch(dict), Stated: s.closure.Asserted().Scratch(dict)}
		kept = proposed
	case err != nil:
		return nil, err
	default:
		v.Source = s.source(closure)
	}
	for _, n := range notes {
		for _, statement := range n.triples() {
			kept = append(kept, dict.Encode(statement))
		}
		id := dict.Intern(rdf.NewIRI(n.iri))
		v.private[id] = true
		v.noted[id] = n.created
	}
	v.Graph = v.Graph.Apply(store.Change{Add: kept})
	v.Stated = v.Stated.Apply(store.Change{Add: kept})
	v.index = s.index.Beside(v.Source, proposed, kept, difference.Add, difference.Remove)
	return v, nil
}

func (v *view) term(id store.ID) rdf.Term { return v.Graph.Dict().Term(id) }

// find returns the ID of a resource that the view has statements about.
func (v *view) find(t rdf.Term) (store.ID, bool) {
	id, known := v.Graph.Dict().Lookup(t)
	return id, known && v.Graph.Count(id, store.Any, store.Any) > 0
}

// objects returns the values that a resource has for some properties, in the order of terms.
func (v *view) objects(id store.ID, properties ...store.ID) (objects []store.ID) {
	for _, p := range properties {
		for _, t := range v.Graph.Match(id, p, store.Any) {
			objects = append(objects, t.O)
		}
	}
	return v.sorted(objects)
}

// subjects is objects the other way round.
func (v *view) subjects(id store.ID, properties ...store.ID) (found []store.ID) {
	for _, p := range properties {
		found = append(found, subjects(v.Graph.Match(store.Any, p, id))...)
	}
	return v.sorted(found)
}

func (v *view) sorted(ids []store.ID) []store.ID {
	slices.SortFunc(ids, func(a, b store.ID) int { return rdf.Compare(v.term(a), v.term(b)) })
	return slices.Compact(ids)
}

// successors returns what supersedes a resource.
func (v *view) successors(id store.ID) []store.ID {
	all := append(v.subjects(id, v.supersedes...), v.objects(id, v.supersededBy...)...)
	return v.sorted(slices.DeleteFunc(all, func(other store.ID) bool { return other == id }))
}

// expiry returns when a resource expires, or the zero time.
func (v *view) expiry(id store.ID) (first time.Time) {
	for _, t := range v.Graph.Match(id, v.expires, store.Any) {
		if at, _ := xsd.Parse(v.term(t.O)).Time(); first.IsZero() || at.Before(first) {
			first = at
		}
	}
	return first
}

// learnt returns when a resource last gained a statement that still stands, or the zero time if it is only inferred.
func (v *view) learnt(id store.ID) time.Time {
	if at, own := v.noted[id]; own {
		return at
	}
	for _, e := range v.base.ledger.About(id) {
		if e.Stands() {
			return v.base.ledger.Began(e).Approved
		}
	}
	return time.Time{}
}

// withSubclasses returns a class and all that the ontology puts below it.
func (g *schema) withSubclasses(class store.ID) []store.ID {
	subClassOf := g.dict.Intern(rdf.SubClassOf)
	all := []store.ID{class}
	seen := map[store.ID]bool{class: true}
	for i := 0; i < len(all); i++ {
		for _, t := range g.ontology.Match(store.Any, subClassOf, all[i]) {
			if !seen[t.S] {
				seen[t.S] = true
				all = append(all, t.S)
			}
		}
	}
	return all
}

// has reports whether a resource has one of some values for one of some properties.
func (v *view) has(id store.ID, properties, values []store.ID) bool {
	return slices.ContainsFunc(properties, func(p store.ID) bool {
		return slices.ContainsFunc(v.Graph.Match(id, p, store.Any), func(t store.Triple) bool { return slices.Contains(values, t.O) })
	})
}
