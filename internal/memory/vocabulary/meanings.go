package vocabulary

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/memory/binding"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/ontology"
)

// Meanings says which properties play each part in a search and in its hits. Each list includes their subproperties.
type Meanings struct {
	// Labels name a resource, the best first. Aliases are the ones among them that are lesser names.
	Labels, Aliases []rdf.Term
	Keys, Comments  []rdf.Term
	// Values are the other short texts of rows, and Relations the relations of rows.
	Values, Relations []rdf.Term

	About, Tags, Sources, States, Dates []rdf.Term
	Supersedes, SupersededBy            []rdf.Term
}

var usualPrefixes = rdf.Prefixes{
	"rdfs": rdf.RDFSNS, "skos": "http://www.w3.org/2004/02/skos/core#", "dct": "http://purl.org/dc/terms/", "dc": "http://purl.org/dc/elements/1.1/",
	"foaf": "http://xmlns.com/foaf/0.1/", "schema": "http://schema.org/", "schemas": "https://schema.org/", "og": Reserved,
}

func (l *loader) findMeanings() {
	below := map[rdf.Term][]rdf.Term{}
	for _, t := range l.Ontology {
		if t.P == rdf.SubPropertyOf && t.S.Kind == rdf.IRI {
			below[t.O] = append(below[t.O], t.S)
		}
	}
	mentioned := l.mentioned()
	mentioned[rdf.Label] = true
	mentioned[rdf.Comment] = true
	declared := slices.Sorted(maps.Keys(l.Properties))
	// named takes prefixed names, and bare ones that stand for a property of that name in any namespace.
	named := func(names string) (all []rdf.Term) {
		for _, name := range strings.Fields(names) {
			prefix, local, prefixed := strings.Cut(name, ":")
			if t := rdf.NewIRI(usualPrefixes[prefix] + local); prefixed && mentioned[t] {
				all = append(all, t)
			}
			for _, iri := range declared {
				if !prefixed && localName(iri) == name {
					all = append(all, rdf.NewIRI(iri))
				}
			}
		}
		return withSubproperties(all, below)
	}
	m := &l.Meanings
	m.Aliases = named("skos:altLabel skos:hiddenLabel schema:alternateName schemas:alternateName dct:alternative foaf:nick")
	m.Labels = named("skos:prefLabel rdfs:label schema:name schemas:name dct:title dc:title foaf:name schema:headline schemas:headline")
	m.Labels = append(slices.DeleteFunc(m.Labels, func(p rdf.Term) bool { return slices.Contains(m.Aliases, p) }), m.Aliases...)
	m.Keys = named("dct:identifier dc:identifier skos:notation schema:identifier schemas:identifier")
	m.Comments = named("og:text rdfs:comment dct:description dc:description dct:abstract skos:definition skos:note schema:description schemas:description")
	m.About = named("about dct:subject")
	m.Tags = named("tag keyword keywords")
	m.Sources = named("source")
	m.Dates = named("date issued created datePublished dateCreated")
	m.Supersedes = named("supersedes replaces")
	m.SupersededBy = named("supersededBy isReplacedBy")
	m.addEntities(l.Binding)
}

func (m *Meanings) addEntities(b *binding.Binding) {
	for _, root := range b.Held {
		if root.Link != nil {
			m.Relations = append(m.Relations, b.Link(root.Link))
			continue
		}
		for _, e := range root.Tree() {
			if e.Lifecycle != nil {
				m.States = append(m.States, b.Predicate(e.Lifecycle.Property))
			}
			for _, p := range e.Stored() {
				switch {
				case p.Name == ontology.TypeName || p.Generate == ontology.GenerateID:
				case p.Relation != nil:
					m.Relations = append(m.Relations, b.Predicate(p))
				case slices.Contains(e.Key, p):
					m.Keys = append(m.Keys, b.Predicate(p))
				case p.Type == ontology.String || p.Values != nil:
					m.Values = append(m.Values, b.Predicate(p))
				}
			}
		}
	}
}

func withSubproperties(all []rdf.Term, below map[rdf.Term][]rdf.Term) []rdf.Term {
	for i := 0; i < len(all); i++ {
		for _, sub := range below[all[i]] {
			if !slices.Contains(all, sub) {
				all = append(all, sub)
			}
		}
	}
	return all
}
