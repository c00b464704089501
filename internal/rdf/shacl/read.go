package shacl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// matchTerms returns the triples that fit a pattern, where the zero term fits any.
func matchTerms(g *store.Graph, s, p, o rdf.Term) (triples []rdf.Triple) {
	// A stored graph neither fails nor waits.
	_ = sparql.Stored(g).Match(context.Background(), s, p, o, func(t rdf.Triple) bool {
		triples = append(triples, t)
		return true
	})
	return triples
}

func (c *compiler) match(s, p, o rdf.Term) []rdf.Triple { return matchTerms(c.graph, s, p, o) }

func (c *compiler) values(subject, predicate rdf.Term) (objects []rdf.Term) {
	for _, t := range c.match(subject, predicate, rdf.Term{}) {
		objects = append(objects, t.O)
	}
	return objects
}

// instances returns the SHACL instances of a class in the shapes graph.
func (c *compiler) instances(class rdf.Term) (nodes []rdf.Term) {
	for _, class := range closure(class, func(class rdf.Term) (below []rdf.Term) {
		for _, t := range c.match(rdf.Term{}, rdf.SubClassOf, class) {
			below = append(below, t.S)
		}
		return below
	}) {
		for _, t := range c.match(rdf.Term{}, rdf.Type, class) {
			nodes = append(nodes, t.S)
		}
	}
	return nodes
}

// closure returns start and all that next leads to, each once.
func closure[T comparable](start T, next func(T) []T) []T {
	found := []T{start}
	seen := map[T]bool{start: true}
	for i := 0; i < len(found); i++ {
		for _, item := range next(found[i]) {
			if !seen[item] {
				seen[item] = true
				found = append(found, item)
			}
		}
	}
	return found
}

// fail keeps the first error. Reading goes on with zero values.
func (c *compiler) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("shape %s: %w", c.describe(c.current), fmt.Errorf(format, args...))
	}
}

// constraintProperties lists the properties of a shape that are a constraint.
var constraintProperties = strings.Fields(`class datatype nodeKind minCount maxCount minExclusive minInclusive maxExclusive maxInclusive minLength maxLength
	pattern languageIn uniqueLang equals disjoint lessThan lessThanOrEquals not and or xone node property qualifiedMinCount qualifiedMaxCount
	closed hasValue in sparql`)

// warnOfUnknown tells of a term of the SHACL namespace where it is first used.
func (c *compiler) warnOfUnknown(name string) {
	problem := "sh:" + name + " is not a property of shapes in SHACL Core or SHACL-SPARQL, so it checks nothing"
	if slices.ContainsFunc(c.Warnings, func(w string) bool { return strings.Contains(w, problem) }) {
		return
	}
	if near, ok := nearest.Name(name, slices.Concat(constraintProperties, nonConstraintProperties, targetNames[:])); ok {
		problem += ". Did you mean sh:" + near + "?"
	}
	c.warn(problem)
}

func (c *compiler) warn(problem string) {
	c.Warnings = append(c.Warnings, fmt.Sprintf("shape %s: %s", c.describe(c.current), problem))
}

// describe names a shape. A blank one goes by its path and the nearest named
// shape that holds it.
func (c *compiler) describe(node rdf.Term) string {
	if node.Kind != rdf.Blank {
		return c.prefixes.Format(node)
	}
	name := "[ … ]"
	if paths := c.values(node, sh("path")); len(paths) > 0 && paths[0].Kind == rdf.IRI {
		name = "[ sh:path " + c.prefixes.Format(paths[0]) + " ]"
	}
	holders := closure(node, func(node rdf.Term) (subjects []rdf.Term) {
		for _, t := range c.match(rdf.Term{}, rdf.Term{}, node) {
			subjects = append(subjects, t.S)
		}
		return subjects
	})
	if i := slices.IndexFunc(holders, func(t rdf.Term) bool { return t.Kind == rdf.IRI }); i >= 0 {
		name += " in " + c.prefixes.Format(holders[i])
	}
	return name
}

// one returns the only value of a SHACL property, or the zero term.
func (c *compiler) one(subject rdf.Term, name string) rdf.Term {
	values := c.values(subject, sh(name))
	if len(values) > 1 {
		c.fail("sh:%s has %d values, and may have one", name, len(values))
	}
	if len(values) == 0 {
		return rdf.Term{}
	}
	return values[0]
}

func (c *compiler) require(ok bool, name string, value rdf.Term, want string) {
	if !ok {
		c.fail("sh:%s is %s, and must be %s", name, c.prefixes.Format(value), want)
	}
}

func (c *compiler) iri(name string, value rdf.Term) rdf.Term {
	c.require(value.Kind == rdf.IRI, name, value, "an IRI")
	return value
}

func (c *compiler) text(name string, value rdf.Term) string {
	c.require(value.Kind == rdf.Literal, name, value, "a string")
	return value.Value
}

func (c *compiler) count(name string, value rdf.Term) int {
	n, ok := xsd.Parse(value).Int()
	c.require(ok && n >= 0, name, value, "a whole number")
	return int(n)
}

// flag reports whether a property is true. By the specification, "1" is not.
func (c *compiler) flag(subject rdf.Term, name string) bool {
	value := c.one(subject, name)
	c.require(value.IsZero() || xsd.Parse(value).Kind == xsd.Boolean, name, value, "true or false")
	return value.Value == "true"
}

func (c *compiler) list(name string, head rdf.Term) (members []rdf.Term) {
	for cell := head; cell != rdf.Nil; {
		first := c.values(cell, rdf.First)
		rest := c.values(cell, rdf.Rest)
		if len(first) != 1 || len(rest) != 1 || len(members) > c.graph.Len() {
			c.require(false, name, head, "a list in round brackets")
			return nil
		}
		members = append(members, first[0])
		cell = rest[0]
	}
	return members
}
