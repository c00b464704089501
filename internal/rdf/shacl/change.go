package shacl

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// ValidateChange validates the focus nodes that a change can affect, before and
// after it. Every other focus node has the same results in both graphs.
//
// after must be before with change applied, over the same dictionary or a fork
// of it. The cost follows the change, but a SPARQL-based constraint is checked
// for all focus nodes if the change has a predicate that its query may read.
func (s *Shapes) ValidateChange(ctx context.Context, before, after *store.Graph, change store.Change) (*Diff, error) {
	t := &tracer{
		after: s.bind(ctx, after), changed: map[store.ID][]store.Triple{},
		affected: map[*shape]map[store.ID]bool{}, walked: map[*shape]map[position]bool{}, everywhere: map[*shape]bool{},
	}
	t.before = t.after.on(before)
	t.trace(slices.Concat(change.Add, change.Remove))

	diff := &Diff{}
	for _, shape := range s.all {
		if shape.targets == nil {
			continue
		}
		nodes := slices.Collect(maps.Keys(t.affected[shape]))
		if t.everywhere[shape] {
			nodes = slices.Concat(t.before.focusNodes(shape), t.after.focusNodes(shape))
		}
		nodes = append(nodes, t.retargeted(shape)...)
		slices.Sort(nodes)
		for _, node := range slices.Compact(nodes) {
			if t.before.isTarget(shape, node) {
				diff.Before = t.before.report(diff.Before, shape, node)
			}
			if t.after.isTarget(shape, node) {
				diff.After = t.after.report(diff.After, shape, node)
			}
		}
	}
	if err := cmp.Or(t.after.err, t.before.err); err != nil {
		return nil, err
	}
	return diff, nil
}

// A tracer works back from changed triples to the goals that read them.
//
// It need follow paths and class hierarchies only in the graph after the
// change: up to its first changed triple, any route is in both graphs.
type tracer struct {
	before, after *validator
	changed       map[store.ID][]store.Triple // by predicate
	subjects      []store.ID
	// retyped lists the nodes whose classes may have changed.
	retyped []store.ID

	affected   map[*shape]map[store.ID]bool
	everywhere map[*shape]bool
	walked     map[*shape]map[position]bool
	todo       []goal
}

func (t *tracer) with(predicate ref) []store.Triple { return t.changed[t.after.ids[predicate]] }

func (t *tracer) trace(triples []store.Triple) {
	for _, triple := range triples {
		t.changed[triple.P] = append(t.changed[triple.P], triple)
		t.subjects = append(t.subjects, triple.S)
	}
	for _, triple := range t.with(refType) {
		t.retyped = append(t.retyped, triple.S)
	}
	for _, triple := range t.with(refSubClassOf) {
		t.retyped = t.after.instances(t.retyped, triple.S)
	}
	for _, nodes := range []*[]store.ID{&t.subjects, &t.retyped} {
		slices.Sort(*nodes)
		*nodes = slices.Compact(*nodes)
	}
	for _, s := range t.after.all {
		t.tracePath(s)
		for _, con := range s.constraints {
			t.traceConstraint(s, con)
		}
	}
	for len(t.todo) > 0 && t.after.tick() {
		g := t.todo[len(t.todo)-1]
		t.todo = t.todo[:len(t.todo)-1]
		// A node that conforms on both sides gives its users nothing new, and
		// that spares all those that point at a popular one.
		if g.shape.usedBy != nil && !t.conformsBeforeAndAfter(g) {
			for _, u := range g.shape.usedBy {
				t.valueChanged(u.from, g.node)
			}
		}
	}
}

// conformsBeforeAndAfter reports whether g is known to hold before and after. It
// does not ask where the answer could be an error, since no focus node may need it.
func (t *tracer) conformsBeforeAndAfter(g goal) bool {
	return !g.shape.mayFail && t.before.conforms(g) && t.after.conforms(g)
}

func (t *tracer) tracePath(s *shape) {
	if s.path == nil {
		return
	}
	for state, moves := range s.path.forward {
		for _, m := range moves {
			if m.free {
				continue
			}
			for _, triple := range t.with(m.predicate) {
				if m.backward {
					triple.S = triple.O
				}
				t.walkBack(s, position{triple.S, state})
			}
		}
	}
}

func (t *tracer) traceConstraint(s *shape, con *constraint) {
	for _, class := range con.classes {
		for _, node := range t.retyped {
			if class := t.after.ids[class]; t.before.isInstance(node, class) != t.after.isInstance(node, class) {
				t.valueChanged(s, node)
			}
		}
	}
	for _, predicate := range con.predicates {
		for _, triple := range t.with(predicate) {
			t.affect(goal{s, triple.S})
		}
	}
	if con.closed {
		for _, node := range t.subjects {
			t.valueChanged(s, node)
		}
	}
	if con.query != nil && t.mayAlter(con.query) {
		t.affectEverywhere(s)
	}
}

// mayAlter reports whether the change has a predicate that a query may read.
func (t *tracer) mayAlter(q *query) bool {
	return (q.readsAny && t.subjects != nil) || slices.ContainsFunc(q.reads, func(predicate ref) bool { return t.with(predicate) != nil })
}

// valueChanged affects the focus nodes that have node as a value for s.
func (t *tracer) valueChanged(s *shape, node store.ID) {
	if s.path == nil {
		t.affect(goal{s, node})
	} else {
		t.walkBack(s, position{node, algebra.Final})
	}
}

func (t *tracer) walkBack(s *shape, from position) {
	if t.walked[s] == nil {
		t.walked[s] = map[position]bool{}
	}
	t.after.walk(s.path.reverse, from, t.walked[s], algebra.Initial, func(focus store.ID) { t.affect(goal{s, focus}) })
}

func (t *tracer) affect(g goal) {
	if t.affected[g.shape] == nil {
		t.affected[g.shape] = map[store.ID]bool{}
	}
	if nodes := t.affected[g.shape]; !nodes[g.node] {
		nodes[g.node] = true
		t.todo = append(t.todo, g)
	}
}

func (t *tracer) affectEverywhere(s *shape) {
	if !t.everywhere[s] {
		t.everywhere[s] = true
		for _, u := range s.usedBy {
			t.affectEverywhere(u.from)
		}
	}
}

// retargeted returns the nodes that s targets on one side of the change only.
func (t *tracer) retargeted(s *shape) (nodes []store.ID) {
	for _, target := range s.targets {
		switch target.kind {
		case targetQuery:
			if t.mayAlter(target.query) {
				nodes = slices.Concat(nodes, t.before.selected(target.query), t.after.selected(target.query))
			}
		case targetClass:
			nodes = append(nodes, t.retyped...)
		case targetSubjectsOf:
			for _, triple := range t.with(target.term) {
				nodes = append(nodes, triple.S)
			}
		case targetObjectsOf:
			for _, triple := range t.with(target.term) {
				nodes = append(nodes, triple.O)
			}
		}
	}
	return slices.DeleteFunc(nodes, func(node store.ID) bool { return t.before.isTarget(s, node) == t.after.isTarget(s, node) })
}
