package memory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A schema is what all the snapshots of a memory share: the dictionary, the ontology, and the IDs of the terms that matter.
type schema struct {
	// rewrites is the log's when the dictionary was begun. It holds no term that those erasures have removed.
	rewrites int64
	dict     *store.Dict
	ontology *store.Graph
	declared map[store.ID]bool // the classes and the properties
	searched *search.Schema
	// named lists the properties with the stems of their names, by which a question may ask for them.
	named []namedProperty

	rdfType, note, expires              store.ID
	labels, keys, comments              []store.ID
	about, tags, sources, states, dates []store.ID
	supersedes, supersededBy            []store.ID
}

type namedProperty struct {
	id    store.ID
	stems []string
}

func newSchema(v *vocabulary.Vocabulary) *schema {
	dict := store.NewDict()
	ids := func(terms []rdf.Term) (all []store.ID) {
		for _, t := range terms {
			all = append(all, dict.Intern(t))
		}
		return all
	}
	g := &schema{
		dict: dict, ontology: store.FromTriples(dict, v.Ontology), declared: map[store.ID]bool{},
		rdfType: dict.Intern(rdf.Type), note: dict.Intern(vocabulary.Note), expires: dict.Intern(vocabulary.Expires),
		labels: ids(v.Labels), keys: ids(v.Keys), comments: ids(v.Comments),
		about: ids(v.About), tags: ids(v.Tags), sources: ids(v.Sources), states: ids(v.States), dates: ids(v.Dates),
		supersedes: ids(v.Supersedes), supersededBy: ids(v.SupersededBy),
	}
	g.searched = &search.Schema{Fields: map[store.ID]search.Field{}, Terms: g.declared, Language: v.Language}
	set := func(field search.Field, properties ...[]store.ID) {
		for _, p := range slices.Concat(properties...) {
			g.searched.Fields[p] = field
		}
	}
	set(search.Mention, []store.ID{g.rdfType}, ids(v.Relations))
	set(search.Topic, g.about, g.tags, ids(v.Values))
	set(search.Text, g.comments)
	set(search.Key, g.keys)
	set(search.Label, g.labels)
	set(search.Alias, ids(v.Aliases))
	for iri := range v.Classes {
		g.declared[dict.Intern(rdf.NewIRI(iri))] = true
	}
	shown := slices.Concat(g.labels, g.keys, g.comments, g.about, g.tags, g.sources, g.states, g.dates)
	for _, iri := range slices.Sorted(maps.Keys(v.Properties)) {
		id := dict.Intern(rdf.NewIRI(iri))
		g.declared[id] = true
		if !slices.Contains(shown, id) {
			g.named = append(g.named, namedProperty{id, g.stems(search.Words(search.Name(iri)))})
		}
	}
	return g
}

// stems returns those of the keywords among some words.
func (g *schema) stems(words []string) (stems []string) {
	for _, word := range search.Keywords(words, g.searched.Language) {
		stems = append(stems, search.Stem(word, g.searched.Language))
	}
	return slices.Compact(slices.Sorted(slices.Values(stems)))
}

func (g *schema) source(c *rules.Closure) search.Source {
	return search.Source{Schema: g.searched, Graph: c.Graph(), Stated: c.Asserted()}
}

// labelIn takes the best property that a resource has a label in, then no language or English, and then the first in order.
func (g *schema) labelIn(graph *store.Graph, id store.ID) string {
	foreign := func(t rdf.Term) int {
		if t.Lang == "" || t.Lang == "en" || strings.HasPrefix(t.Lang, "en-") {
			return 0
		}
		return 1
	}
	for _, p := range g.labels {
		var best rdf.Term
		for _, triple := range graph.Match(id, p, store.Any) {
			if t := graph.Dict().Term(triple.O); best.IsZero() || cmp.Or(foreign(t)-foreign(best), rdf.Compare(t, best)) < 0 {
				best = t
			}
		}
		if !best.IsZero() {
			return best.Value
		}
	}
	return ""
}

// withoutOntologyRetractions leaves out of a change the retractions of what the ontology says anyway.
func (g *schema) withoutOntologyRetractions(c store.Change) store.Change {
	if slices.ContainsFunc(c.Remove, g.ontology.Has) {
		c.Remove = slices.DeleteFunc(slices.Clone(c.Remove), g.ontology.Has)
	}
	return c
}
