package vocabulary

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/rules"
)

var shTargetClass, shPath = rdf.NewIRI(rdf.SHNS + "targetClass"), rdf.NewIRI(rdf.SHNS + "path")

// commonTerms holds the standard terms that rules and shapes use most, by namespace.
var commonTerms = map[string][]string{
	rdf.NS:     {"type", "first", "rest", "value", "Property"},
	rdf.RDFSNS: {"subClassOf", "subPropertyOf", "domain", "range", "label", "comment", "seeAlso", "Class"},
	rdf.OWLNS:  {"inverseOf", "sameAs", "equivalentClass", "equivalentProperty", "TransitiveProperty", "SymmetricProperty", "Class"},
}

// A use is a place where a file takes a term for a class or a property.
type use struct {
	term  rdf.Term
	class bool
	at    doc.Position
}

func usesIn(patterns []rdf.Triple, at doc.Position) (uses []use) {
	for _, t := range patterns {
		uses = append(uses, use{t.P, false, at})
		if t.P == rdf.Type {
			uses = append(uses, use{t.O, true, at})
		}
	}
	return slices.DeleteFunc(uses, func(u use) bool { return u.term.Kind != rdf.IRI })
}

// checkRuleTerms reports the terms that would silently keep a rule from firing, or its
// conclusions from being found. Rules may still have terms of their own, which
// they conclude and, as they are undeclared, no one can assert.
func (l *loader) checkRuleTerms(all []*rules.Rule) {
	var read, concluded []use
	for _, r := range all {
		body, head := r.Patterns()
		at := doc.Position{File: r.File, Line: r.Line}
		read = append(read, usesIn(body, at)...)
		concluded = append(concluded, usesIn(head, at)...)
	}
	mentioned := l.mentioned()
	derived := map[rdf.Term]bool{}
	for _, u := range concluded {
		derived[u.term] = true
		if !mentioned[u.term] {
			l.reportTypo(&l.problems, u, "the rule concludes")
		}
	}
	reported := map[use]bool{}
	for _, u := range read {
		if mentioned[u.term] || derived[u.term] || reported[u] {
			continue
		}
		reported[u] = true
		if !l.reportTypo(&l.problems, u, "the rule reads") && !isStandard(u.term) {
			l.problems.Add(u.at, l.Suggest(u.term.Value, u.class), "the rule reads %s, which the ontology does not declare and no rule concludes", l.Prefixes.Format(u.term))
		}
	}
}

// checkShapeTerms warns only of likely typos, as a file of shapes may be written for more
// than this ontology.
func (l *loader) checkShapeTerms() {
	if len(l.problems) > 0 {
		return
	}
	mentioned := l.mentioned()
	for _, u := range l.uses {
		if u.term.Kind == rdf.IRI && !mentioned[u.term] {
			mentioned[u.term] = true // once is enough
			l.reportTypo(&l.Warnings, u, "the shape is about")
		}
	}
}

// mentioned returns every term of the ontology, declared or merely used.
func (l *loader) mentioned() map[rdf.Term]bool {
	terms := map[rdf.Term]bool{}
	for _, t := range l.Ontology {
		terms[t.S] = true
		terms[t.P] = true
		terms[t.O] = true
	}
	return terms
}

// reportTypo reports a term that is one edit away from another of its namespace, and says whether it did.
func (l *loader) reportTypo(to *doc.Problems, u use, user string) bool {
	name := localName(u.term.Value)
	declared := l.Properties
	namespace := strings.TrimSuffix(u.term.Value, name)
	if u.class {
		declared = l.Classes
	}
	names := slices.Clone(commonTerms[namespace])
	for _, iri := range slices.Sorted(maps.Keys(declared)) {
		if other, ok := strings.CutPrefix(iri, namespace); ok {
			names = append(names, other)
		}
	}
	i := slices.IndexFunc(names, func(other string) bool { return nearest.Typo(name, other) })
	if i < 0 || slices.Contains(names, name) {
		return false
	}
	to.Add(u.at, "Did you mean "+l.Prefixes.Format(rdf.NewIRI(namespace+names[i]))+"? If not, declare it.",
		"%s %s, which the ontology does not declare", user, l.Prefixes.Format(u.term))
	return true
}

func isStandard(t rdf.Term) bool {
	return slices.ContainsFunc([]string{rdf.NS, rdf.RDFSNS, rdf.OWLNS, PROV, Reserved}, func(ns string) bool { return strings.HasPrefix(t.Value, ns) })
}
