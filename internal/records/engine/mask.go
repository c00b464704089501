package engine

import (
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// To the planner a masked property is a hidden one. This file has the exceptions, by which its value is shown masked.

// shows reports whether the stored value of a property may be shown, if only masked.
func (v *view) shows(e *ontology.Entity, p *ontology.Property) bool {
	return v.can(e, sif.Find) && v.role.Shows(e, p)
}

// shown returns what may be shown of a stored value, which is nil for nothing.
func (v *view) shown(e *ontology.Entity, p *ontology.Property, value sif.Value) sif.Value {
	if !v.shows(e, p) {
		return nil
	}
	return v.role.Mask(e, p).Apply(value)
}

// masked returns the masked property of e that a name stands for, or nil.
func (p *planner) masked(e *ontology.Entity, name string) *ontology.Property {
	if prop, ok := named(p.role.Shown(e), name); ok && p.role.Mask(e, prop) != "" {
		return prop
	}
	return nil
}

func (p *planner) failMasked(e *ontology.Entity, prop *ontology.Property, path string) {
	p.fail(sif.Forbidden, path, fmt.Sprintf(`Leave it out here. It can only be among the "fields" of a find of %s, or be given to a new row.`, e.Name),
		"%s of %s is masked for the role %s", prop.Name, e.Name, p.role.Name)
}

// returnable is [namespace.resolve] for one of the fields of a result, which may be masked.
func (ns namespace) returnable(name, path string) (term, bool) {
	parts := strings.Split(name, ".")
	if ns.grouped || ns.entity == nil || len(parts)-1 > ns.limits.RelationDepth {
		return ns.resolve(name, path)
	}
	e := ns.entity
	var relations []*ontology.Relation
	for _, part := range parts[:len(parts)-1] {
		r, ok := named(ns.role.Relations(e), part)
		if !ok || r.Many {
			return ns.resolve(name, path)
		}
		relations = append(relations, r)
		e = r.To
	}
	if prop := ns.masked(e, parts[len(parts)-1]); prop != nil {
		return ns.maskedTerm(relations, prop, path)
	}
	return ns.resolve(name, path)
}

// maskedTerm returns a masked property of the row that some to-one relations lead to.
func (ns namespace) maskedTerm(relations []*ontology.Relation, prop *ontology.Property, path string) (term, bool) {
	e := ns.entity
	var via []source.Hop
	for _, r := range relations {
		hops := ns.hops(e, r, path)
		if hops == nil {
			return term{}, false
		}
		via = append(via, hops...)
		e = r.To
	}
	t := fieldTerm(ns.read(e, prop))
	t.Via = via
	t.mask = ns.role.Mask(e, prop)
	return t, true
}

func (p *planner) failMaskedColumn(of *earlier, c namedTerm, path string) {
	p.fail(sif.Forbidden, path, `List "fields" here, without it.`, "%s of the result %s is masked for the role %s, so no later find can use it", c.name, of, p.role.Name)
}

// message words the template of a guard or a check for the caller. What that has masked, it reads masked.
func (t *Tx) message(scope *expr.Scope, template string, vars *expr.Vars) string {
	t.masking = true
	defer func() { t.masking = false }()
	return scope.Message(template, vars)
}

// maskRow masks the values of a result's row in place. Its type is the entity of that name, or one that extends it.
func (v *view) maskRow(entity string, row sif.Row) {
	e := v.engine.domain.Ontology.Entity(entity)
	if e == nil {
		return
	}
	for _, t := range e.Tree() {
		for i, name := range row.Names {
			row.Values[i] = v.role.Mask(t, t.Property(name)).Apply(row.Values[i])
		}
	}
}
