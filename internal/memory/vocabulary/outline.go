package vocabulary

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// An Outline is what a model needs of a vocabulary to write facts and queries.
type Outline struct {
	// Prefixes are predeclared. Classes and Properties say, by name, what the ontology does of each.
	Prefixes   rdf.Prefixes      `json:"prefixes"`
	Classes    map[string]string `json:"classes,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	// Unlisted, in their place, says how to find the terms of a vocabulary that is too large to list.
	Unlisted string `json:"unlisted,omitempty"`
}

// Outline returns the declared terms. Without detail it only names them.
func (v *Vocabulary) Outline(detail bool) Outline {
	g := store.FromTriples(store.NewDict(), slices.Concat(v.Ontology, v.ShapeTriples))
	objects := func(s rdf.Term, predicate string) (terms []rdf.Term) {
		for _, t := range g.Match(g.Dict().Intern(s), g.Dict().Intern(rdf.NewIRI(predicate)), store.Any) {
			terms = append(terms, g.Dict().Term(t.O))
		}
		return terms
	}
	required := map[rdf.Term][]rdf.Term{} // by class
	for _, t := range v.ShapeTriples {
		if t.P.Value != rdf.SHNS+"targetClass" {
			continue
		}
		for _, property := range objects(t.S, rdf.SHNS+"property") {
			if slices.ContainsFunc(objects(property, rdf.SHNS+"minCount"), func(n rdf.Term) bool { return n.Value != "0" }) {
				required[t.O] = append(required[t.O], objects(property, rdf.SHNS+"path")...)
			}
		}
	}
	describe := func(declared map[string]bool) map[string]string {
		all := map[string]string{}
		for iri := range declared {
			term := rdf.NewIRI(iri)
			var parts []string
			say := func(words string, terms []rdf.Term) {
				var names []string
				for _, t := range terms {
					if t.Kind == rdf.IRI {
						names = append(names, v.Prefixes.Format(t))
					}
				}
				slices.Sort(names)
				if len(names) > 0 {
					parts = append(parts, words+" "+strings.Join(slices.Compact(names), ", "))
				}
			}
			say("a kind of", slices.Concat(objects(term, rdf.SubClassOf.Value), objects(term, rdf.SubPropertyOf.Value)))
			say("needs", required[term])
			say("from", objects(term, rdf.RDFSNS+"domain"))
			say("to", objects(term, rdf.RDFSNS+"range"))
			if comments := objects(term, rdf.Comment.Value); len(comments) > 0 {
				parts = append(parts, comments[0].Value)
			}
			if !detail {
				parts = nil
			}
			all[v.Prefixes.Format(term)] = strings.Join(parts, "; ")
		}
		return all
	}
	return Outline{Prefixes: maps.Clone(v.Prefixes), Classes: describe(v.Classes), Properties: describe(v.Properties)}
}
