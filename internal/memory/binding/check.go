package binding

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Misfit is a way in which a row breaks a rule that intents enforce and shapes cannot express.
type Misfit struct {
	Predicate     rdf.Term // zero if it is about the row as a whole
	Message, Hint string
}

// Check returns the reasons why a resource that conforms to the shapes is still no valid row
// of e, its own type.
func (r *Rows) Check(e *ontology.Entity, s store.ID) (misfits []Misfit) {
	dict := r.Graph.Dict()
	root := e.Root()
	row := source.Row{}
	for _, p := range e.Properties {
		if p.Rollup != nil || p.Name == ontology.TypeName {
			continue
		}
		row[p.Name] = r.Value(e, s, p.Name)
		for _, t := range r.Stated(s, p) {
			if problem, ok := errors.AsType[*ontology.ValueError](r.checkValue(root, p, t.O)); ok {
				misfits = append(misfits, Misfit{r.Predicate(p), problem.Message, problem.Hint})
			}
		}
	}
	if len(misfits) > 0 {
		return misfits
	}
	for _, set := range append([][]*ontology.Property{e.Key}, root.Unique...) {
		if len(set) == 0 || slices.ContainsFunc(set, func(p *ontology.Property) bool { return row[p.Name] == nil }) {
			continue
		}
		for other := range r.Having(root, set, row) {
			if other != s {
				names := strings.Join(nearest.Names(set), " and ")
				return []Misfit{{r.Predicate(set[0]), fmt.Sprintf("%s has the same %s", dict.Term(other), names), "Say it about that resource, or choose another value."}}
			}
		}
	}
	own := dict.Term(s)
	minted := r.Mint(e, row)
	if len(e.Key) > 0 && strings.HasPrefix(own.Value, r.Folder(e)) && own != minted {
		return []Misfit{{Message: "its IRI does not end in its key", Hint: "Call it " + minted.String() + "."}}
	}
	return nil
}

func (r *Rows) checkValue(root *ontology.Entity, p *ontology.Property, object store.ID) error {
	term := r.Graph.Dict().Term(object)
	if p.Relation != nil {
		if to := p.Relation.To; r.Read(p, object) == nil {
			return &ontology.ValueError{Message: fmt.Sprintf("%s: %s is no row of %s", p.Name, term, to.Name), Hint: "Write <" + r.Folder(to) + "KEY>."}
		}
		return nil
	}
	v, err := valueOf(p, term)
	if err != nil {
		return err
	}
	if v != nil && identifies(root, p) && Literal(v) != term {
		return &ontology.ValueError{Message: p.Name + " identifies a row, so each value has one spelling", Hint: "Write " + Literal(v).String() + "."}
	}
	return p.Validate(v)
}

// An Effect is what a change of statements amounts to for one row.
type Effect struct {
	Subject store.ID
	// Target is the other end of a link or an unlink.
	Target   store.ID
	Relation *ontology.Relation
	Entity   *ontology.Entity
	// Verb is Create, Update or Delete, or else Link or Unlink, which count for the rows at both ends.
	Verb sif.Verb
	// Written are the properties that gain or lose a statement.
	Written []*ontology.Property
}

// Effects returns what a change, which leads from the graphs of before to those of r, does to rows.
// Statements that no intent could have made, such as a comment, are no effect.
func (r *Rows) Effects(before *Rows, change, inferred store.Change) (effects []Effect) {
	touched := map[store.ID][]store.ID{} // predicates, by subject
	var subjects []store.ID
	note := func(s, p store.ID) {
		if _, known := touched[s]; !known {
			subjects = append(subjects, s)
		}
		touched[s] = append(touched[s], p)
	}
	for _, t := range change.Add {
		note(t.S, t.P)
		effects = r.linkEffects(effects, r, sif.Link, t)
	}
	for _, t := range change.Remove {
		note(t.S, t.P)
		effects = r.linkEffects(effects, before, sif.Unlink, t)
	}
	// A rule may make a row of a resource that the change only refers to.
	for _, t := range slices.Concat(inferred.Add, inferred.Remove) {
		if t.P == r.rdfType {
			note(t.S, r.rdfType)
		}
	}
	for _, root := range r.Held {
		for _, s := range subjects {
			if root.Link == nil {
				effects = r.rowEffects(effects, before.RowType(root, s), r.RowType(root, s), s, touched[s])
			}
		}
	}
	return effects
}

// RowType returns the type of the row that a resource is, or nil.
func (r *Rows) RowType(root *ontology.Entity, s store.ID) *ontology.Entity {
	e := r.TypeOf(root, s)
	if e == nil || slices.ContainsFunc(root.Key, func(p *ontology.Property) bool { return r.Value(e, s, p.Name) == nil }) {
		return nil
	}
	return e
}

func (r *Rows) linkEffects(effects []Effect, in *Rows, verb sif.Verb, t store.Triple) []Effect {
	for _, link := range r.Held {
		if link.Link == nil || r.class(link) != t.P {
			continue
		}
		if from := in.TypeOf(link.Link.From, t.S); from != nil {
			to := in.TypeOf(link.Link.To, t.O)
			if to == nil {
				to = link.Link.To
			}
			effects = append(effects,
				Effect{Subject: t.S, Target: t.O, Relation: link.Link, Entity: from, Verb: verb},
				Effect{Subject: t.S, Target: t.O, Relation: link.Link, Entity: to, Verb: verb})
		}
	}
	return effects
}

func (r *Rows) rowEffects(effects []Effect, was, is *ontology.Entity, s store.ID, predicates []store.ID) []Effect {
	if was != nil && was != is {
		effects = append(effects, Effect{Subject: s, Entity: was, Verb: sif.Delete})
	}
	if is == nil {
		return effects
	}
	effect := Effect{Subject: s, Entity: is, Verb: sif.Update}
	if was != is { // what was said of it before it became a row counts too
		effect.Verb = sif.Create
		for _, t := range slices.Concat(r.Asserted.Match(s, store.Any, store.Any), r.Asserted.Match(store.Any, store.Any, s)) {
			effects = r.linkEffects(effects, r, sif.Link, t)
			if t.S == s {
				predicates = append(slices.Clip(predicates), t.P)
			}
		}
	}
	for _, p := range is.Properties {
		if p.Rollup == nil && p.Name != ontology.TypeName && slices.Contains(predicates, r.predicate(p)) {
			effect.Written = append(effect.Written, p)
		}
	}
	if effect.Verb == sif.Update && len(effect.Written) == 0 {
		return effects
	}
	return append(effects, effect)
}
