package vocabulary

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// guard parses and checks an ask guard. A misspelt term or variable would silently match
// nothing, or anything.
func (l *loader) guard(g *ontology.Guard) {
	q, err := sparql.Parse(g.Ask, sparql.ParseOptions{Base: l.Base, Prefixes: l.Prefixes})
	if err != nil {
		l.problems.Add(g.Pos, "", "the guard's query, %v", err)
		return
	}
	if q.Form() != sparql.Ask {
		l.problems.Add(g.Pos, "Write ASK { … }.", "the guard's query is a %s", q.Form())
		return
	}
	l.Guards[g.Ask] = q
	names := q.Algebra().Names
	for _, name := range slices.Sorted(maps.Keys(g.Bind)) {
		if !slices.Contains(names, Variable(name)) {
			l.problems.Add(g.Pos, nearest.Hint(Variable(name), slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !rdf.IsLocalName(n) })),
				"the guard binds %s, which its query does not use", name)
		}
	}
	uses, err := usesOf(q)
	if err != nil {
		l.problems.Add(g.Pos, "", "the guard's query has an %v", err)
	}
	for _, u := range uses {
		if l.undeclared(u) {
			l.problems.Add(g.Pos, l.Suggest(u.term.Value, u.class), "the guard asks about %s, which the ontology does not declare", l.Prefixes.Format(u.term))
		}
	}
}

// Variable returns the name of a variable without the ? or $ that it may be written with.
func Variable(name string) string { return strings.TrimLeft(name, "?$") }

// usesOf returns the classes and the properties that a query names, once each.
func usesOf(q *sparql.Query) (uses []use, _ error) {
	add := func(t rdf.Term, class bool) {
		if u := (use{term: t, class: class}); t.Kind == rdf.IRI && !slices.Contains(uses, u) {
			uses = append(uses, u)
		}
	}
	var addPath func(*algebra.Path)
	addPath = func(p *algebra.Path) {
		if p != nil {
			add(p.IRI, false)
			for _, part := range p.Parts {
				addPath(part)
			}
		}
	}
	err := algebra.Visitor{Pattern: func(p algebra.Pattern) {
		if bgp, ok := p.(*algebra.BGP); ok {
			for _, t := range bgp.Triples {
				add(t.P.Term, false)
				addPath(t.Path)
				if t.P.Term == rdf.Type {
					add(t.O.Term, true)
				}
			}
		}
	}}.WalkPattern(q.Algebra().Select)
	return uses, err
}

func (v *Vocabulary) undeclared(u use) bool {
	return !isStandard(u.term) && !v.Classes[u.term.Value] && !v.Properties[u.term.Value]
}

// Undeclared warns of the first few terms of a query that the ontology does not declare, and that are not in use all the same.
func (v *Vocabulary) Undeclared(q *sparql.Query, inUse func(rdf.Term) bool) (warnings []sif.Finding) {
	const most = 5
	uses, _ := usesOf(q) // running the query reports what cannot be walked
	for _, u := range uses {
		if len(warnings) < most && v.undeclared(u) && !inUse(u.term) {
			warnings = append(warnings, sif.Finding{
				Code: sif.UnknownTerm, Message: "the ontology does not declare " + v.Prefixes.Format(u.term), Hint: v.Suggest(u.term.Value, u.class),
			})
		}
	}
	return warnings
}
