// Package shacl validates graphs against SHACL shapes: all of SHACL Core, and
// SHACL-SPARQL. It checks a whole graph, or only what a change can affect.
//
// The specification leaves recursive shapes undefined. Here a node conforms
// unless something shows that it does not, so a cycle in the data is no
// violation. If a shape refers to itself through a negation (sh:not, sh:xone,
// sh:qualifiedMaxCount or disjoint qualified shapes), a cycle in the data has
// no such reading and is an error.
package shacl

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// Options adjust how shapes are compiled. The zero value is ready to use.
type Options struct {
	// Prefixes shorten the IRIs in messages, and are predeclared in the
	// queries of SPARQL-based constraints.
	Prefixes rdf.Prefixes
	// Ontology has rdfs:subClassOf triples that count for sh:class and class
	// targets as if they were in the data. The rest of it is not read.
	Ontology *store.Graph
}

// Shapes is a compiled shapes graph. It is safe for concurrent use, and can
// validate graphs of any dictionary.
type Shapes struct {
	graph    *store.Graph
	prefixes rdf.Prefixes
	all      []*shape
	// terms lists the constants of the shapes. A validation looks each up once.
	terms []rdf.Term
	// Warnings tell of what the shapes graph says and no validation will heed.
	Warnings []string
	// concluded holds the properties that its SHACL rules, which are not run, would give values to.
	concluded map[rdf.Term]bool
	// The ontology's class hierarchy.
	superclasses, subclasses map[rdf.Term][]rdf.Term
}

// A ref is an index into Shapes.terms.
type ref int

const (
	refType ref = iota
	refSubClassOf
)

// A shape is a compiled node shape or property shape.
type shape struct {
	node     rdf.Term
	path     *path // nil for a node shape
	targets  []target
	severity rdf.Term
	messages []rdf.Term

	constraints []*constraint
	// uses lists the shapes that the constraints refer to, and usedBy the reverse.
	uses, usedBy []use
	// group is shared by shapes that refer to each other.
	group *group
	// mayFail says that checking the shape can end in an error.
	mayFail bool
}

// A use is a reference from a constraint of one shape to another shape.
type use struct {
	from, to *shape
	// negated says that conforming to the one can break the other.
	negated bool
}

// A compiler reads a shapes graph into Shapes. It keeps the first error.
type compiler struct {
	*Shapes
	refs       map[rdf.Term]ref
	shapes     map[rdf.Term]*shape
	components []*component
	// current is the shape being read, to name in errors.
	current rdf.Term
	err     error
}

// Compile reads the shapes of a graph. A shape that is ill-formed is an error.
func Compile(graph *store.Graph, opts Options) (*Shapes, error) {
	c := &compiler{
		Shapes: &Shapes{graph: graph, prefixes: rdf.StandardPrefixes()},
		refs:   map[rdf.Term]ref{},
		shapes: map[rdf.Term]*shape{},
	}
	c.prefixes["sh"] = rdf.SHNS
	maps.Copy(c.prefixes, opts.Prefixes)
	c.ref(rdf.Type)
	c.ref(rdf.SubClassOf)
	c.readHierarchy(opts.Ontology)
	if len(c.match(rdf.Term{}, sh("entailment"), rdf.Term{})) > 0 {
		return nil, errors.New("sh:entailment is not supported; remove it, and validate the inferred graph instead")
	}
	c.readComponents()

	nodes := slices.Concat(c.instances(sh("NodeShape")), c.instances(sh("PropertyShape")))
	for _, name := range append([]string{"target"}, targetNames[:]...) {
		for _, t := range c.match(rdf.Term{}, sh(name), rdf.Term{}) {
			nodes = append(nodes, t.S)
		}
	}
	slices.SortFunc(nodes, rdf.Compare)
	for _, node := range nodes {
		c.shape(node)
	}
	// Reading a shape adds those that it refers to.
	for i := 0; i < len(c.all) && c.err == nil; i++ {
		c.read(c.all[i])
	}
	if c.err != nil {
		return nil, c.err
	}
	c.noteRules()
	groupShapes(c.all)
	for _, s := range c.all {
		if s.group.negated || slices.ContainsFunc(s.constraints, func(con *constraint) bool { return con.query != nil }) {
			s.markMayFail()
		}
	}
	return c.Shapes, nil
}

func sh(name string) rdf.Term { return rdf.NewIRI(rdf.SHNS + name) }

func (c *compiler) readHierarchy(ontology *store.Graph) {
	c.superclasses = map[rdf.Term][]rdf.Term{}
	c.subclasses = map[rdf.Term][]rdf.Term{}
	if ontology == nil {
		return
	}
	for _, t := range matchTerms(ontology, rdf.Term{}, rdf.SubClassOf, rdf.Term{}) {
		c.superclasses[t.S] = append(c.superclasses[t.S], t.O)
		c.subclasses[t.O] = append(c.subclasses[t.O], t.S)
	}
}

func (c *compiler) ref(t rdf.Term) ref {
	r, ok := c.refs[t]
	if !ok {
		r = ref(len(c.terms))
		c.refs[t] = r
		c.terms = append(c.terms, t)
	}
	return r
}

// shape returns the shape of a node, which is filled in later.
func (c *compiler) shape(node rdf.Term) *shape {
	s := c.shapes[node]
	if s == nil {
		s = &shape{node: node, severity: Violation}
		c.shapes[node] = s
		c.all = append(c.all, s)
	}
	return s
}

// use records that from refers to the shape at node.
func (c *compiler) use(from *shape, node rdf.Term, negated bool) *shape {
	if node.Kind == rdf.Literal {
		c.fail("%s stands where a shape is needed", c.prefixes.Format(node))
	}
	u := use{from, c.shape(node), negated}
	from.uses = append(from.uses, u)
	u.to.usedBy = append(u.to.usedBy, u)
	return u.to
}

func (c *compiler) read(s *shape) {
	c.current = s.node
	if c.flag(s.node, "deactivated") {
		return
	}
	if node := c.one(s.node, "path"); !node.IsZero() {
		s.path = c.path(node)
	}
	if severity := c.one(s.node, "severity"); !severity.IsZero() {
		s.severity = c.iri("severity", severity)
	}
	s.messages = c.values(s.node, sh("message"))
	c.readTargets(s)
	for _, t := range c.match(s.node, rdf.Term{}, rdf.Term{}) {
		name, ours := strings.CutPrefix(t.P.Value, rdf.SHNS)
		switch {
		case !ours || c.err != nil || slices.Contains(nonConstraintProperties, name) || slices.Contains(targetNames[:], name):
		case s.path == nil && slices.Contains(propertyOnly, name):
			c.fail("sh:%s needs a sh:path beside it", name)
		default:
			c.readConstraint(s, name, t.O)
		}
	}
	for _, component := range c.components {
		c.applyComponent(s, component)
	}
}

// nonConstraintProperties lists the properties of a shape that are no constraint by themselves.
var nonConstraintProperties = []string{
	"path", "severity", "message", "deactivated", "flags", "ignoredProperties", "qualifiedValueShape",
	"qualifiedValueShapesDisjoint", "name", "description", "order", "group", "defaultValue", "optional", "declare",
	"prefixes", "select", "labelTemplate", "parameter", "validator", "nodeValidator", "propertyValidator", "target", "rule",
}

var propertyOnly = []string{"minCount", "maxCount", "lessThan", "lessThanOrEquals", "uniqueLang"}

func (s *shape) markMayFail() {
	if !s.mayFail {
		s.mayFail = true
		for _, u := range s.usedBy {
			u.from.markMayFail()
		}
	}
}

// A group is a strongly connected component of the shapes.
type group struct{ recursive, negated bool }

// groupShapes is Kosaraju's algorithm.
func groupShapes(all []*shape) {
	var finished []*shape
	seen := map[*shape]bool{}
	var visit func(*shape)
	visit = func(s *shape) {
		if !seen[s] {
			seen[s] = true
			for _, u := range s.uses {
				visit(u.to)
			}
			finished = append(finished, s)
		}
	}
	var assign func(*shape, *group)
	assign = func(s *shape, g *group) {
		s.group = g
		for _, u := range s.usedBy {
			if u.from.group == nil {
				assign(u.from, g)
			}
			if u.from.group == g {
				g.recursive = true
				g.negated = g.negated || u.negated
			}
		}
	}
	for _, s := range all {
		visit(s)
	}
	for _, s := range slices.Backward(finished) {
		if s.group == nil {
			assign(s, &group{})
		}
	}
}
