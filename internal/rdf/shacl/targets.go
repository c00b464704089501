package shacl

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

type targetKind int

const (
	targetNode targetKind = iota
	targetClass
	targetSubjectsOf
	targetObjectsOf
	targetQuery
)

var targetNames = [...]string{"targetNode", "targetClass", "targetSubjectsOf", "targetObjectsOf"}

type target struct {
	kind  targetKind
	term  ref
	query *query // in place of the term, for a SPARQL-based target
}

func (c *compiler) readTargets(s *shape) {
	for kind, name := range targetNames {
		for _, value := range c.values(s.node, sh(name)) {
			if targetKind(kind) != targetNode {
				c.iri(name, value)
			}
			s.targets = append(s.targets, target{kind: targetKind(kind), term: c.ref(value)})
		}
	}
	for _, node := range c.values(s.node, sh("target")) {
		c.readQueryTarget(s, node)
	}
	// A shape that is a class targets its instances. Every owl:Class is an
	// rdfs:Class, whether or not the shapes graph says so.
	for _, kind := range c.values(s.node, rdf.Type) {
		kinds := closure(kind, func(class rdf.Term) []rdf.Term { return c.values(class, rdf.SubClassOf) })
		if slices.Contains(kinds, rdf.NewIRI(rdf.RDFSNS+"Class")) || slices.Contains(kinds, rdf.NewIRI(rdf.OWLNS+"Class")) {
			s.targets = append(s.targets, target{kind: targetClass, term: c.ref(s.node)})
			return
		}
	}
}

// readQueryTarget reads a sh:SPARQLTarget, of SHACL's advanced features.
func (c *compiler) readQueryTarget(s *shape, node rdf.Term) {
	source := c.one(node, "select")
	if source.IsZero() {
		c.warn("its sh:target has no sh:select, so it selects nothing")
		return
	}
	parsed, err := sparql.Parse(c.text("select", source), sparql.ParseOptions{Prefixes: c.declaredPrefixes(node)})
	if err != nil {
		c.fail("sh:target: %w", err)
		return
	} else if parsed.Form() != sparql.Select || !slices.Contains(parsed.Vars(), "this") {
		c.fail("the query of sh:target must select ?this")
		return
	}
	q := &query{Query: parsed}
	err = algebra.Visitor{Pattern: func(p algebra.Pattern) {
		if bgp, ok := p.(*algebra.BGP); ok {
			for _, t := range bgp.Triples {
				c.noteReads(q, t)
			}
		}
	}}.WalkPattern(parsed.Algebra().Select)
	if err != nil {
		c.fail("%w", err)
	}
	s.targets = append(s.targets, target{kind: targetQuery, query: q})
}

// selected returns the nodes that a target's query selects, sorted.
func (v *validator) selected(q *query) []store.ID {
	nodes, known := v.selections[q]
	if known {
		return nodes
	}
	this := slices.Index(q.Vars(), "this")
	err := q.Select(v.ctx, sparql.Dataset{Default: v.data}, sparql.Options{}, func(row []rdf.Term) error {
		if !row[this].IsZero() {
			nodes = append(nodes, v.dict.Intern(row[this]))
		}
		return nil
	})
	if err != nil {
		v.fail(fmt.Errorf("select the nodes of a sh:target: %w", err))
	}
	slices.Sort(nodes)
	v.selections[q] = nodes
	return nodes
}

// HasTargets reports whether any shape has a target. If none has, every graph conforms.
func (s *Shapes) HasTargets() bool {
	return slices.ContainsFunc(s.all, func(s *shape) bool { return s.targets != nil })
}

// focusNodes returns all that s targets, sorted.
func (v *validator) focusNodes(s *shape) (nodes []store.ID) {
	for _, target := range s.targets {
		switch term := v.ids[target.term]; target.kind {
		case targetNode:
			nodes = append(nodes, term)
		case targetQuery:
			nodes = append(nodes, v.selected(target.query)...)
		case targetClass:
			nodes = v.instances(nodes, term)
		case targetSubjectsOf:
			for t := range v.data.Scan(store.Any, term, store.Any) {
				nodes = append(nodes, t.S)
			}
		case targetObjectsOf:
			for t := range v.data.Scan(store.Any, term, store.Any) {
				nodes = append(nodes, t.O)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func (v *validator) isTarget(s *shape, node store.ID) bool {
	return slices.ContainsFunc(s.targets, func(target target) bool {
		switch term := v.ids[target.term]; target.kind {
		case targetNode:
			return node == term
		case targetQuery:
			_, found := slices.BinarySearch(v.selected(target.query), node)
			return found
		case targetClass:
			return v.isInstance(node, term)
		case targetSubjectsOf:
			return v.data.Count(node, term, store.Any) > 0
		default:
			return v.data.Count(store.Any, term, node) > 0
		}
	})
}

// instances appends the instances of a class and its subclasses.
func (v *validator) instances(into []store.ID, class store.ID) []store.ID {
	for _, class := range v.related(class, v.subclasses, true) {
		into = v.follow(into, class, move{predicate: refType, backward: true})
	}
	return into
}

// related returns a class with all those above it or, if down, below it.
func (v *validator) related(class store.ID, ontology map[rdf.Term][]rdf.Term, down bool) []store.ID {
	return closure(class, func(class store.ID) (next []store.ID) {
		for _, term := range ontology[v.dict.Term(class)] {
			next = append(next, v.dict.Intern(term))
		}
		return v.follow(next, class, move{predicate: refSubClassOf, backward: down})
	})
}

func (v *validator) isInstance(node, class store.ID) bool {
	for _, t := range v.data.Match(node, v.ids[refType], store.Any) {
		if t.O == class {
			return true
		}
		above, ok := v.ancestors[t.O]
		if !ok {
			above = v.related(t.O, v.superclasses, false)
			v.ancestors[t.O] = above
		}
		if slices.Contains(above, class) {
			return true
		}
	}
	return false
}
