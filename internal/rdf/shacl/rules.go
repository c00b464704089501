package shacl

import (
	"fmt"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
)

// noteRules warns of the SHACL rules of the shapes graph, and finds the properties that they conclude.
func (c *compiler) noteRules() {
	rules := c.match(rdf.Term{}, sh("rule"), rdf.Term{})
	if len(rules) > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("SHACL rules (sh:rule) are not run, and %d are left out", len(rules)))
	}
	c.concluded = map[rdf.Term]bool{}
	for _, rule := range rules {
		for _, predicate := range c.values(rule.O, sh("predicate")) {
			c.concluded[predicate] = true
		}
		for _, text := range c.values(rule.O, sh("construct")) {
			if q, err := sparql.Parse(text.Value, sparql.ParseOptions{Prefixes: c.declaredPrefixes(rule.O)}); err == nil { // it is left out either way
				for _, t := range q.Algebra().Template {
					c.concluded[t.P.Term] = true
				}
			}
		}
	}
}

// LeftToRules reports whether a result is the lack of a value that a SHACL rule might have given.
func (s *Shapes) LeftToRules(r Result) bool {
	return r.Component == sh("MinCountConstraintComponent") && r.Path != nil && !r.Path.IRI.IsZero() && s.concluded[r.Path.IRI]
}
