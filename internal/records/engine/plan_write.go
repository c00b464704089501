package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A write is a planned operation of any verb but find.
type write struct {
	view       *view
	verb       sif.Verb
	entity     *ontology.Entity // for a link or unlink, the link entity
	store      *store
	target     *target
	data       []assignment
	transition *ontology.Transition
	relation   string  // of a link or unlink, as the intent named it
	from, to   *target // the ends, as the link entity has them
	reversed   bool    // the intent gave them the other way round
	shape      *shape  // of the rows in its result; nil if it returns none
	bulk       *bulk   // of a create with rows, or an upsert
}

// An assignment gives a property a value, an amount to add, a factor, or the key of a row.
type assignment struct {
	path     string
	property *ontology.Property
	literal
	add, multiply bool
	lookup        *target
	// targets are the rows that the value may be the key of, if the property is a relation.
	targets *table
	// naming is set if the value names the target of a relation otherwise than by its key.
	naming *naming
}

func (p *planner) write(op *sif.Op) operation {
	w := &write{view: p.view, verb: op.Op}
	if op.As != "" {
		defer p.name(op.As, w) // afterwards, so that it cannot refer to itself
	}
	if op.Entity == "" && p.refs[op.Ref] != nil && op.Op != sif.Create {
		w.entity = p.refs[op.Ref].entity
	} else {
		w.entity = p.entity(op.Entity, "entity")
	}
	e := w.entity
	if e == nil {
		return nil
	}
	rows := p.table(e, w.verb, "op")
	if rows == nil || !p.writable(w, "entity") {
		return nil
	}
	if w.verb == sif.Create {
		p.create(w, op)
	} else {
		w.target = p.target(rows, op)
	}
	switch w.verb {
	case sif.Update:
		w.data = p.data(w, op)
		if len(op.Data)+len(op.Resolve) == 0 {
			p.fail(sif.Required, "data", `Write "data": {PROPERTY: VALUE}.`, "the update changes nothing")
		}
	case sif.Transition:
		w.transition = p.transition(e, op.Transition)
	}
	// Nobody reads the results of an action or a seed.
	if p.rights == CallerRights && p.can(e, sif.Find) {
		w.shape = p.rows(e).shape(output{whole: true}, 0)
	}
	if w.bulk == nil {
		p.recordWrite(w)
	}
	return w
}

// name lets later operations refer to the row of a create.
func (p *planner) name(as string, w *write) {
	if p.refs == nil {
		p.refs = map[string]*write{}
	}
	if p.refs[as] != nil {
		p.fail(sif.Malformed, "as", "Give each created row a name of its own.", "%q already names a row", nearest.Clip(as))
	}
	p.refs[as] = w
}

// writable reports whether the write's store can take it, in this batch.
func (p *planner) writable(w *write, path string) bool {
	w.store = p.engine.home(w.entity)
	switch {
	case w.store.config.ReadOnly || len(w.entity.Key) == 0:
		p.fail(sif.Unsupported, path, "", "%s is in a store that is read-only", w.entity.Name)
		return false
	case p.firstWrite == nil:
		p.firstWrite = w
	case p.firstWrite.store != w.store && !p.skipsRules():
		p.fail(sif.CrossSourceWrite, path, fmt.Sprintf("Split it: send the writes to %s in a batch of their own.", w.entity.Name),
			"%s and %s are kept in different stores, and a batch writes to one", p.firstWrite.entity.Name, w.entity.Name)
	}
	return true
}

func (p *planner) create(w *write, op *sif.Op) {
	e := w.entity
	if e.Abstract {
		kinds := slices.DeleteFunc(e.Concrete(), func(t *ontology.Entity) bool { return !p.can(t, sif.Create) })
		p.fail(sif.InvalidValue, "entity", "Create one of: "+nearest.List(nearest.Names(kinds))+".", "%s is abstract", e.Name)
		return
	}
	if op.Rows != nil || op.OnExisting != "" || op.On != nil {
		p.bulk(w, op)
		return
	}
	before := len(p.errs)
	w.data = p.data(w, op)
	w.data = append(w.data, p.complete(e, w.data, p.errs[before:])...)
	p.creates = append(p.creates, w)
}

// complete reports what a new row needs besides some data, and returns the assignments that go without saying.
// If the data has a name that is not known, that may be the missing one.
func (p *planner) complete(e *ontology.Entity, data []assignment, errs sif.Errors) (implied []assignment) {
	misspelt := slices.ContainsFunc(errs, func(e *sif.Error) bool { return e.Code == sif.UnknownField })
	for _, prop := range e.Properties {
		given := assigns(data, prop)
		owner := prop.Relation != nil && prop.Relation == p.role.Owner(e)
		filled := prop.Default != nil || prop.DefaultFrom != "" || prop.Generate != "" || prop.Compute != "" || prop.Name == ontology.TypeName
		switch {
		case given:
		case owner:
			implied = append(implied, assignment{path: "entity", property: prop, lookup: p.self()})
		case filled || !prop.Required || misspelt:
		case !p.role.Writes(e, sif.Create, prop):
			p.fail(sif.Forbidden, "entity", "", "%s needs a value that the role %s cannot give", e.Name, p.role.Name)
		case prop.Relation != nil:
			p.fail(sif.Required, at("data", prop.Name), fmt.Sprintf(`Give its key in data, or look it up with "resolve": {%q: {"filters": {…}}}.`, prop.Name),
				"%s needs %s, one %s", e.Name, prop.Name, prop.Relation.To.Name)
		default:
			p.fail(sif.Required, at("data", prop.Name), describeType(prop), "%s needs %s", e.Name, prop.Name)
		}
	}
	return implied
}

func assigns(data []assignment, prop *ontology.Property) bool {
	return slices.ContainsFunc(data, func(a assignment) bool { return a.property == prop })
}

func describeType(prop *ontology.Property) string {
	if prop.Values != nil {
		return nearest.Hint("", prop.Values.Members)
	}
	return fmt.Sprintf("Its type is %s.", prop.Type)
}

// self names the caller's own row, which a create fills in as the owner.
func (p *planner) self() *target {
	users, isCaller := p.identityTable()
	return &target{path: "entity", table: users, where: isCaller, expect: 1, implied: true}
}

func (p *planner) data(w *write, op *sif.Op) (data []assignment) {
	settable := func(name, path string) *ontology.Property {
		prop := p.settable(w, name, path)
		if prop != nil && assigns(data, prop) {
			p.fail(sif.Malformed, path, "Give it once.", "%s is set twice", prop.Name)
			return nil
		}
		return prop
	}
	for _, name := range slices.Sorted(maps.Keys(op.Data)) {
		if prop := settable(name, at("data", name)); prop != nil {
			data = append(data, p.assignment(w, prop, op.Data[name], at("data", name)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(op.Resolve)) {
		path := at("resolve", name)
		given := op.Resolve[name]
		prop := settable(name, path)
		switch {
		case prop == nil:
		case prop.Relation == nil:
			p.fail(sif.UnknownRelation, path, "Set it in data.", "%s is a plain property, not a relation", prop.Name)
		case given.Expect != nil:
			p.fail(sif.Malformed, at(path, "expect"), "Leave it out.", "%s leads to one row, so resolve does not take expect", prop.Name)
		default:
			data = append(data, assignment{path: path, property: prop, lookup: p.lookup(prop.Relation.To, &given, path)})
		}
	}
	return data
}

// settable returns the property that a name stands for, if the write may give it a value.
func (p *planner) settable(w *write, name, path string) *ontology.Property {
	e := w.entity
	if r, ok := named(p.role.Relations(e), name); ok && !r.Stored() {
		hint := fmt.Sprintf("Set %s on each %s instead.", r.Inverse.Name, r.To.Name)
		if r.On != nil {
			owner := r.Inverse
			if r.Refers() {
				owner = r
			}
			hint = fmt.Sprintf("Set %s of the %s instead.", nearest.List(nearest.Names(owner.Reads())), owner.From.Name)
		}
		if r.Through != nil {
			hint = fmt.Sprintf(`Use {"op": "link", "relation": %q, "from": …, "to": …}.`, r.Name)
		}
		p.fail(sif.InvalidValue, path, hint, "%s is not kept on %s", r.Name, e.Name)
		return nil
	}
	prop := p.masked(e, name)
	if prop == nil || w.verb != sif.Create {
		prop = p.property(e, name, path)
	}
	switch {
	case prop == nil:
	case prop.Compute != "" || prop.Rollup != nil || prop.Name == ontology.TypeName:
		p.fail(sif.InvalidValue, path, "Leave it out.", "%s is derived, so it cannot be written", prop.Name)
	case w.verb == sif.Update && slices.Contains(e.Key, prop):
		p.fail(sif.InvalidValue, path, "To say which row, put it in filters.", "%s is the key of %s, which never changes", prop.Name, e.Name)
	case e.Lifecycle != nil && prop == e.Lifecycle.Property && !p.skipsRules():
		hint := fmt.Sprintf("A new row starts as %s.", e.Lifecycle.Initial)
		if open := p.role.Transitions(e); len(open) > 0 {
			hint += fmt.Sprintf(` Use "op": "transition" with: %s.`, describeTransitions(open))
		}
		p.fail(sif.InvalidValue, path, hint, "%s changes only by a transition", prop.Name)
	case p.role.Writes(e, w.verb, prop):
		return prop
	case prop.ReadOnly:
		p.fail(sif.InvalidValue, path, "Leave it out.", "%s is read-only", prop.Name)
	default:
		p.fail(sif.Forbidden, path, "Leave it out.", "%s is read-only for the role %s", prop.Name, p.role.Name)
	}
	return nil
}

func (p *planner) assignment(w *write, prop *ontology.Property, raw sif.Value, path string) assignment {
	a := p.assignedValue(w, prop, raw, path)
	if prop.Relation != nil {
		a.targets = p.table(prop.Relation.To, anyVerb, path)
	}
	return a
}

// assignedValue is [planner.assignment] without the rows that a relation may lead to.
func (p *planner) assignedValue(w *write, prop *ontology.Property, raw sif.Value, path string) assignment {
	a := assignment{path: path, property: prop}
	if now, ok := raw.(sif.Now); ok && prop.Type != ontology.JSON {
		if now.Now != true || !prop.Type.Temporal() {
			p.fail(sif.InvalidValue, path, "Give the value itself.", `{"now": true} works for a date or a datetime`)
			return a
		}
		a.volatile = true
		var err error
		if a.value, err = fit(prop, p.engine.inZone(p.now.Truncate(time.Millisecond), prop), path); err != nil {
			p.report(path, refusal(err))
		}
		return a
	}
	if multiply, ok := raw.(sif.MultiplyBy); ok && prop.Type != ontology.JSON {
		a.multiply = true
		if w.verb != sif.Update || !prop.Type.Numeric() || prop.Relation != nil || multiply.Factor == nil {
			p.fail(sif.InvalidValue, path, "Give the value itself.", "multiply takes a factor, and works in an update of a number")
			return a
		}
		a.literal, _ = p.value(&ontology.Property{Name: prop.Name, Type: ontology.Decimal, MorePlaces: true, Adopted: true}, multiply.Factor, path)
		return a
	}
	if add, ok := raw.(sif.Add); ok && prop.Type != ontology.JSON {
		raw = add.Amount
		a.add = true
		if w.verb != sif.Update || !prop.Type.Numeric() || prop.Relation != nil || raw == nil {
			p.fail(sif.InvalidValue, path, "Give the value itself.", "add takes an amount, and works in an update of a number")
			return a
		}
	}
	var ok bool
	a.literal, ok = p.value(prop, raw, path)
	if !ok || a.add {
		return a
	}
	if p.role.Mask(w.entity, prop).Covers(a.value) {
		p.fail(sif.InvalidValue, path, "Give the whole value, or leave it out.", "this is a masked value of %s", prop.Name)
	} else if err := prop.Validate(a.value); err != nil {
		p.report(path, invalid(prop, err))
	} else if a.value == nil && prop.Required && (w.verb == sif.Update || prop.Generate == "") {
		p.fail(sif.Required, path, describeType(prop), "%s cannot be null", prop.Name)
	}
	return a
}
