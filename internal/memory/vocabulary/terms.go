package vocabulary

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/rdf"
)

// Terms is what an ontology declares, by IRI.
type Terms struct {
	Classes, Properties map[string]bool
	// Attributes are the properties that are declared not to lead to other resources.
	Attributes map[string]bool
}

func declaredIn(ontology []rdf.Triple) Terms {
	t := Terms{Classes: map[string]bool{}, Properties: map[string]bool{}, Attributes: map[string]bool{}}
	for _, s := range ontology {
		if s.S.Kind != rdf.IRI {
			continue
		}
		kind, isOWL := strings.CutPrefix(s.O.Value, rdf.OWLNS)
		iri := s.S.Value
		typed := s.P == rdf.Type
		switch {
		case s.P == rdf.SubClassOf, typed && (s.O.Value == rdf.OWLNS+"Class" || s.O.Value == rdf.RDFSNS+"Class"):
			t.Classes[iri] = true
		case s.P == rdf.SubPropertyOf:
			t.Properties[iri] = true
		case s.P.Value == rdf.RDFSNS+"domain", s.P.Value == rdf.RDFSNS+"range", typed && s.O.Value == rdf.NS+"Property":
			t.Properties[iri] = true
		case typed && isOWL && strings.HasSuffix(kind, "Property"):
			t.Properties[iri] = true
			t.Attributes[iri] = t.Attributes[iri] || kind == "DatatypeProperty" || kind == "AnnotationProperty"
		}
	}
	return t
}

// The terms of RDF, RDFS and OWL that instance data uses, which need no declaration.
var (
	standardProperties = standardTerms("type first rest value", "label comment seeAlso isDefinedBy", "sameAs differentFrom imports versionIRI versionInfo")
	standardClasses    = standardTerms("List", "Resource", "Ontology NamedIndividual Thing")
)

func standardTerms(ofRDF, ofRDFS, ofOWL string) map[string]bool {
	terms := map[string]bool{}
	for namespace, names := range map[string]string{rdf.NS: ofRDF, rdf.RDFSNS: ofRDFS, rdf.OWLNS: ofOWL} {
		for _, name := range strings.Fields(names) {
			terms[namespace+name] = true
		}
	}
	return terms
}

// Knows reports whether a statement may have this predicate.
func (t *Terms) Knows(predicate rdf.Term) bool {
	return t.Properties[predicate.Value] || standardProperties[predicate.Value]
}

// KnowsClass reports whether a resource may be stated to have this class.
func (t *Terms) KnowsClass(class rdf.Term) bool {
	return class.Kind == rdf.IRI && (t.Classes[class.Value] || standardClasses[class.Value])
}

// Suggest returns a hint that offers the nearest declared class or property in place of an IRI.
func (v *Vocabulary) Suggest(iri string, class bool) string {
	declared := slices.Sorted(maps.Keys(v.Classes))
	if !class {
		declared = append(slices.Sorted(maps.Keys(v.Properties)), rdf.Label.Value, rdf.Comment.Value)
	}
	// Of two terms with one name, that of the same namespace is meant.
	foreign := func(other string) int {
		if strings.TrimSuffix(other, localName(other)) == strings.TrimSuffix(iri, localName(iri)) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(declared, func(a, b string) int { return foreign(a) - foreign(b) })
	short := v.Prefixes.Abbreviator()
	names := make([]string, len(declared))
	locals := make([]string, len(declared))
	for i, known := range declared {
		names[i] = short.Format(rdf.NewIRI(known))
		locals[i] = localName(known)
	}
	if near, ok := nearest.Name(localName(iri), locals); ok {
		return "Did you mean " + names[slices.Index(locals, near)] + "?"
	}
	return "The ontology declares " + nearest.List(names) + "."
}

func localName(iri string) string { return iri[strings.LastIndexAny(iri, "#/:")+1:] }
