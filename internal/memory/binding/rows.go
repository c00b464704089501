package binding

import (
	"iter"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Rows reads a graph as rows. A row is a resource that has the class of an entity and a value for its key, under any IRI.
type Rows struct {
	*Binding
	// Graph holds what is asserted and what is inferred. Where a property has both, Asserted decides.
	Graph, Asserted *store.Graph
	// Origin, unless it is nil, is a graph of which Graph is an unchanged copy.
	Origin *store.Graph

	classes    map[*ontology.Entity]store.ID
	predicates map[*ontology.Property]store.ID
	rdfType    store.ID
}

// Rows returns a reader of two graphs with one dictionary, for one goroutine.
func (b *Binding) Rows(graph, asserted *store.Graph) *Rows {
	a := graph.Dict().Intern(rdf.Type)
	return &Rows{Binding: b, Graph: graph, Asserted: asserted, rdfType: a, classes: map[*ontology.Entity]store.ID{}, predicates: map[*ontology.Property]store.ID{}}
}

// id numbers a term of the ontology, which the graphs hold.
func (r *Rows) id(t rdf.Term) store.ID { return r.Graph.Dict().Intern(t) }

// class returns the class of an entity, or the predicate of a link entity.
func (r *Rows) class(e *ontology.Entity) store.ID {
	switch {
	case r.classes[e] != store.Any:
	case e.Link != nil:
		r.classes[e] = r.id(r.Link(e.Link))
	default:
		r.classes[e] = r.id(r.Class(e))
	}
	return r.classes[e]
}

func (r *Rows) predicate(p *ontology.Property) store.ID {
	if r.predicates[p] == store.Any {
		r.predicates[p] = r.id(r.Predicate(p))
	}
	return r.predicates[p]
}

// Stated returns the assertions that give a resource a value for a property.
func (r *Rows) Stated(s store.ID, p *ontology.Property) []store.Triple {
	return r.Asserted.Match(s, r.predicate(p), store.Any)
}

// TypeOf returns the most specific entity, of e and those that extend it, that a resource is a row of; or nil.
func (r *Rows) TypeOf(e *ontology.Entity, s store.ID) *ontology.Entity {
	for _, sub := range e.Subtypes {
		if found := r.TypeOf(sub, s); found != nil {
			return found
		}
	}
	if !e.Abstract && r.Graph.Has(store.Triple{S: s, P: r.rdfType, O: r.class(e)}) {
		return e
	}
	return nil
}

// Value returns a stored property of a row of e, which is the row's own type. Of several values it takes the least.
func (r *Rows) Value(e *ontology.Entity, s store.ID, name string) sif.Value {
	p := e.Property(name)
	if p == nil {
		return nil
	}
	if name == ontology.TypeName {
		return e.Name
	}
	triples := r.Graph.Match(s, r.predicate(p), store.Any)
	if len(triples) > 1 {
		if asserted := r.Stated(s, p); len(asserted) > 0 {
			triples = asserted
		}
	}
	var least sif.Value
	for _, t := range triples {
		if v := r.Read(p, t.O); v != nil && (least == nil || ontology.Compare(v, least) < 0) {
			least = v
		}
	}
	return least
}

// Read returns what an object means for a property, or nil if it does not fit.
func (r *Rows) Read(p *ontology.Property, object store.ID) sif.Value {
	if p.Relation == nil {
		v, _ := valueOf(p, r.Graph.Dict().Term(object))
		return v
	}
	to := p.Relation.To
	if !r.Holds(to) {
		return r.ParseKey(to, r.Graph.Dict().Term(object))
	}
	if e := r.TypeOf(to, object); e != nil {
		return r.Value(e, object, to.Key[0].Name)
	}
	return nil
}

// Term is the inverse of Read.
func (r *Rows) Term(p *ontology.Property, v sif.Value) rdf.Term {
	if p.Relation == nil {
		return Literal(v)
	}
	return r.Name(p.Relation.To, source.Row{p.Relation.Remote.Name: v})
}

// Name returns the resource that is the row with that key or, if the graph has none, the IRI that is made for it.
func (r *Rows) Name(e *ontology.Entity, key source.Row) rdf.Term {
	if r.Holds(e) {
		for s := range r.Having(e.Root(), e.Key, key) {
			return r.Graph.Dict().Term(s)
		}
	}
	return r.Mint(e, key)
}

// Having yields the rows of a family that have these values, none of them nil, for some properties.
func (r *Rows) Having(root *ontology.Entity, properties []*ontology.Property, values source.Row) iter.Seq2[store.ID, *ontology.Entity] {
	among := map[string][]sif.Value{}
	for _, p := range properties {
		among[p.Name] = []sif.Value{values[p.Name]}
	}
	return func(yield func(store.ID, *ontology.Entity) bool) {
		for s, e := range r.Scan(root, among) {
			differs := slices.ContainsFunc(properties, func(p *ontology.Property) bool { return r.Value(e, s, p.Name) != values[p.Name] })
			if !differs && !yield(s, e) {
				return
			}
		}
	}
}

// identifies reports whether a property is part of a key or of a unique set. Its values then have one spelling.
func identifies(root *ontology.Entity, p *ontology.Property) bool {
	return slices.Contains(root.Key, p) || slices.ContainsFunc(root.Unique, func(set []*ontology.Property) bool { return slices.Contains(set, p) })
}

// Scan yields each row of a family with its own type. It may leave out those that lack one of the values of among.
func (r *Rows) Scan(root *ontology.Entity, among map[string][]sif.Value) iter.Seq2[store.ID, *ontology.Entity] {
	return func(yield func(store.ID, *ontology.Entity) bool) {
		for _, s := range r.subjects(root, among) {
			if e := r.RowType(root, s); e != nil && !yield(s, e) {
				return
			}
		}
	}
}

// subjects returns the shortest list of resources that the indexes give for a scan.
func (r *Rows) subjects(root *ontology.Entity, among map[string][]sif.Value) (subjects []store.ID) {
	var classes []store.Triple
	for _, e := range root.Concrete() {
		classes = append(classes, store.Triple{P: r.rdfType, O: r.class(e)})
	}
	best := classes
	for name, values := range among {
		var patterns []store.Triple
		indexed := name != ontology.TypeName
		for _, p := range declared(root) {
			if p.Name != name {
				continue
			}
			indexed = indexed && (p.Relation != nil || p.Type.Textual() || identifies(root, p))
			if indexed {
				for _, v := range values {
					if o, known := r.Graph.Dict().Lookup(r.Term(p, v)); known {
						patterns = append(patterns, store.Triple{P: r.predicate(p), O: o})
					}
				}
			}
		}
		if indexed && r.count(patterns) < r.count(best) {
			best = patterns
		}
	}
	for _, pattern := range best {
		for t := range r.Graph.Scan(store.Any, pattern.P, pattern.O) {
			subjects = append(subjects, t.S)
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

func (r *Rows) count(patterns []store.Triple) (n int) {
	for _, t := range patterns {
		n += r.Graph.Count(store.Any, t.P, t.O)
	}
	return n
}

// declared returns the stored properties that the members of a family declare. Siblings may each have one of a name.
func declared(root *ontology.Entity) (all []*ontology.Property) {
	for _, e := range root.Tree() {
		all = append(all, own(e)...)
	}
	return all
}

// own returns the stored properties that e does not inherit.
func own(e *ontology.Entity) []*ontology.Property {
	return slices.DeleteFunc(slices.Clone(e.Properties), func(p *ontology.Property) bool {
		return p.Rollup != nil || p.Name == ontology.TypeName || (e.Parent != nil && slices.Contains(e.Parent.Properties, p))
	})
}

// Pairs yields the keys at the ends of each row of a link entity, and perhaps only those whose ends are among some.
func (r *Rows) Pairs(link *ontology.Entity, among map[string][]sif.Value) iter.Seq2[sif.Value, sif.Value] {
	from := link.Key[0]
	to := link.Key[1]
	return func(yield func(from, to sif.Value) bool) {
		p := r.class(link)
		best := []store.Triple{{P: p}}
		size := r.Graph.Count(store.Any, p, store.Any)
		for _, end := range link.Key {
			values, narrows := among[end.Name]
			patterns := []store.Triple{}
			n := 0
			for _, v := range values {
				if id, known := r.Graph.Dict().Lookup(r.Term(end, v)); known {
					t := store.Triple{S: id, P: p}
					if end == to {
						t = store.Triple{P: p, O: id}
					}
					patterns = append(patterns, t)
					n += r.Graph.Count(t.S, p, t.O)
				}
			}
			if narrows && n < size {
				best = patterns
				size = n
			}
		}
		seen := map[store.Triple]bool{}
		for _, pattern := range best {
			if seen[pattern] {
				continue
			}
			seen[pattern] = true
			for t := range r.Graph.Scan(pattern.S, p, pattern.O) {
				a := r.Read(from, t.S)
				b := r.Read(to, t.O)
				if a != nil && b != nil && !yield(a, b) {
					return
				}
			}
		}
	}
}
