package engine

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (p *planner) link(op *sif.Op) operation {
	from := p.end(op.From, "from")
	to := p.end(op.To, "to")
	if from == nil || to == nil {
		return nil
	}
	// The ends may come in either order; as given, they win if both would fit.
	forward := p.between(from, to)
	backward := p.between(to, from)
	r, ok := named(forward, op.Relation)
	ends := [2]*sif.Lookup{op.From, op.To}
	paths := [2]string{"from", "to"}
	if !ok {
		r, ok = named(backward, op.Relation)
		if !ok {
			p.reportNoLink(op, from, to, slices.Concat(forward, backward))
			return nil
		}
		slices.Reverse(ends[:])
		slices.Reverse(paths[:])
		from, to = to, from
	}
	if !p.role.Links(from, to, r, op.Op) {
		p.fail(sif.Forbidden, "op", "", "the role %s may not %s %s", p.role.Name, op.Op, r.Name)
		return nil
	}
	w := &write{view: p.view, verb: op.Op, entity: r.Through[0].To, relation: r.Name}
	w.from = p.lookup(r.From, ends[0], paths[0])
	w.to = p.lookup(r.To, ends[1], paths[1])
	p.expect(w.from, ends[0].Expect, at(paths[0], "expect"))
	p.expect(w.to, ends[1].Expect, at(paths[1], "expect"))
	if op.From.Expect != nil && op.To.Expect != nil && *op.From.Expect != 1 && *op.To.Expect != 1 {
		p.fail(sif.Malformed, "to.expect", "Send an operation for each row of one end.", "only one end of a %s can be several rows", op.Op)
	}
	if r != w.entity.Link {
		w.from, w.to = w.to, w.from
	}
	w.reversed = (r != w.entity.Link) != (ends[0] != op.From)
	p.writable(w, "relation")
	p.recordWrite(w)
	return w
}

// end returns the entity at one end of a link.
func (p *planner) end(given *sif.Lookup, path string) *ontology.Entity {
	switch {
	case given == nil:
		p.fail(sif.Required, path, `Write {"entity": …, "filters": {…}} or {"ref": …}.`, "a link needs %s", path)
	case given.Ref == "":
		return p.entity(given.Entity, at(path, "entity"))
	case p.ref(given.Ref, path) != nil:
		return p.refs[given.Ref].entity
	}
	return nil
}

// between returns the many-to-many relations that can lead from a row of one entity to a row of another.
func (p *planner) between(from, to *ontology.Entity) []*ontology.Relation {
	return slices.DeleteFunc(slices.Clone(p.role.Relations(from)), func(r *ontology.Relation) bool {
		return r.Through == nil || (!to.Is(r.To) && !r.To.Is(to))
	})
}

func (p *planner) reportNoLink(op *sif.Op, from, to *ontology.Entity, fitting []*ontology.Relation) {
	for _, e := range []*ontology.Entity{from, to} {
		if r, ok := named(p.role.Relations(e), op.Relation); ok && r.Through == nil {
			if !r.Refers() {
				r = r.Inverse
			}
			p.fail(sif.InvalidValue, "relation", fmt.Sprintf("Update the %s, and set %s in data or resolve.", r.From.Name, r.Name),
				"%s is for many-to-many relations, and %s is not one", op.Op, nearest.Clip(op.Relation))
			return
		}
	}
	p.fail(sif.UnknownRelation, "relation", nearest.Hint(op.Relation, slices.Compact(nearest.Names(fitting))),
		"%s and %s have no many-to-many relation %q", from.Name, to.Name, nearest.Clip(op.Relation))
}

var endNames = []string{"from", "to"}

// link adds or removes the pairs of the rows at its ends. Doing so a second time changes nothing, and counts zero.
func (t *Tx) link(w *write) (sif.Result, error) {
	result := sif.Result{Op: w.verb, Relation: w.relation, Rows: []sif.Row{}}
	sources, err := t.locate(w.view, w.from)
	if err != nil {
		return result, err
	}
	targets, err := t.locate(w.view, w.to)
	if err != nil {
		return result, err
	}
	for _, from := range sources {
		for _, to := range targets {
			if err := t.linkPair(w, from, to, &result); err != nil {
				return result, err
			}
		}
	}
	return result, nil
}

// linkPair adds or removes one pair, and puts it into the result.
func (t *Tx) linkPair(w *write, from, to *record, result *sif.Result) error {
	link := w.entity.Link
	denied := w.view.restrictions.Denies(from.entity, w.verb) || w.view.restrictions.Denies(to.entity, w.verb)
	allowed, err := t.entryAllows(w.view, w.need(), from, to)
	if err != nil {
		return err
	}
	if denied || !allowed || !w.view.role.Links(from.entity, to.entity, link, w.verb) {
		return refuse(sif.Forbidden, "op", "", "the role %s may not %s these rows", w.view.role.Name, w.verb)
	}
	pair := &record{tx: t, entity: w.entity, values: source.Row{"from": from.key(), "to": to.key()}}
	joins := source.All(collatedEquals(w.entity.Key[0], from.key()), collatedEquals(w.entity.Key[1], to.key()))
	found, err := t.load(t.allRows(w.entity), joins, 1)
	if err != nil {
		return err
	}
	// The keys come back in the order of the intent's ends.
	keys := []sif.Value{from.key(), to.key()}
	first := w.entity.Key[0]
	second := w.entity.Key[1]
	if w.reversed {
		slices.Reverse(keys)
		first, second = second, first
	}
	result.Rows = append(result.Rows, sif.Row{Names: endNames, Values: keys})
	t.noteGenerated(first, &keys[0])
	t.noteGenerated(second, &keys[1])
	linked := len(found) > 0
	if linked {
		linked, err = t.asserted(w.verb, pair)
	}
	if err != nil || linked == (w.verb == sif.Link) {
		return err
	}
	if linked {
		pair = found[0]
	}
	result.Count++
	return t.applyLink(w.view, w.verb, pair, from, to)
}

func (t *Tx) applyLink(v *view, verb sif.Verb, pair, from, to *record) error {
	c := t.change(v, verb, pair)
	c.ends = []*record{from, to}
	if verb == sif.Link {
		c.before = nil
	} else {
		c.after = nil
	}
	return t.apply(c)
}
