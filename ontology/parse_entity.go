package ontology

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
)

func (p *parser) declare(n *doc.Node) {
	if !p.newName(n, "an entity", n.Key, nearest.Names(p.Entities)) {
		return
	}
	e := &Entity{Name: n.Key, Pos: p.At(n)}
	d := new(declaration)
	p.Object(n, doc.Fields{
		"description": p.Text(&e.Description),
		"renamedFrom": p.Text(&e.RenamedFrom),
		"iri":         p.Text(&e.IRI),
		"abstract":    p.Bool(&e.Abstract),
		"readOnly":    p.Bool(&e.ReadOnly),
		"inferredKey": p.Bool(&e.InferredKey),
		"extends":     doc.Keep(&d.extends),
		"key":         doc.Keep(&d.key),
		"label":       doc.Keep(&d.label),
		"properties":  doc.Keep(&d.properties),
		"relations":   doc.Keep(&d.relations),
		"measures":    doc.Keep(&d.measures),
		"derived":     doc.Keep(&d.derived),
		"unique":      doc.Keep(&d.unique),
		"indexes":     doc.Keep(&d.indexes),
		"checks":      doc.Keep(&d.checks),
		"then":        doc.Keep(&d.then),
		"lifecycle":   doc.Keep(&d.lifecycle),
		"softDelete":  doc.Keep(&d.softDelete),
	})
	p.Entities = append(p.Entities, e)
	p.declared[e] = d
}

func (p *parser) resolveParent(e *Entity) {
	n := p.declared[e].extends
	if n == nil {
		return
	}
	parent := lookup(p, n, n.Text, "there is no entity", p.Entities)
	switch {
	case parent == nil:
	case parent.Is(e):
		p.Fail(n, "", "%s extends itself", e.Name)
	default:
		e.Parent = parent
		parent.Subtypes = append(parent.Subtypes, e)
	}
}

// ifPresent calls read on a node that is there.
func ifPresent(n *doc.Node, read func(*doc.Node)) {
	if n != nil {
		read(n)
	}
}

// members reads what an entity declares itself, once its parent is complete.
func (p *parser) members(e *Entity) {
	d := p.declared[e]
	if parent := e.Parent; parent != nil {
		e.Properties = slices.Clone(parent.Properties)
		e.Relations = slices.Clone(parent.Relations)
		e.Definitions = slices.Clone(parent.Definitions)
		e.Checks = slices.Clone(parent.Checks)
		e.Then = maps.Clone(parent.Then)
		e.Key = parent.Key
		e.Label = parent.Label
		e.Lifecycle = parent.Lifecycle
		e.SoftDelete = parent.SoftDelete
		e.ReadOnly = e.ReadOnly || parent.ReadOnly
	} else if len(e.Subtypes) > 0 {
		e.Properties = []*Property{{
			Name: TypeName, Entity: e, Pos: e.Pos, Type: String, Required: true, ReadOnly: true,
			Values: &ValueSet{Members: nearest.Names(e.Concrete())},
		}}
	}
	ifPresent(d.properties, p.Each(func(n *doc.Node) { p.property(e, n) }))
	ifPresent(d.relations, p.Each(func(n *doc.Node) { p.relation(e, n) }))
	ifPresent(d.lifecycle, func(n *doc.Node) { p.lifecycle(e, n) })
	ifPresent(d.checks, p.List(func(n *doc.Node) { p.check(e, n) }))
	ifPresent(d.then, func(n *doc.Node) { p.then(e, n) })
	p.key(e, d.key)
	if e.InferredKey && (!e.ReadOnly || d.key == nil || len(e.Key) == 0) {
		p.Problems.Add(e.Pos, "Remove inferredKey if you know that the key is unique.", "%s has an inferredKey, so it needs a key and readOnly: true", e.Name)
	}
	ifPresent(d.label, func(n *doc.Node) { e.Label = p.propertyList(e, n) })
	if e.Label == nil {
		e.Label = e.Key
	}
	ifPresent(d.unique, func(n *doc.Node) { p.uniqueSets(e, n) })
	ifPresent(d.indexes, p.List(func(n *doc.Node) { p.index(e, n) }))
	ifPresent(d.softDelete, func(n *doc.Node) { p.softDelete(e, n) })
	ifPresent(d.measures, p.Each(func(n *doc.Node) { p.definition(e, n, true) }))
	ifPresent(d.derived, p.Each(func(n *doc.Node) { p.definition(e, n, false) }))
}

func (p *parser) softDelete(e *Entity, n *doc.Node) {
	mark := lookup(p, n, n.Text, e.Name+" has no property", e.Properties)
	switch {
	case mark == nil:
	case e.Parent != nil:
		p.Fail(n, "Declare it on "+e.Root().Name+".", "%s is stored with %s, which it extends", e.Name, e.Root().Name)
	case (mark.Type != DateTime && mark.Type != Boolean) || mark.Rollup != nil || mark.Compute != "" || mark.Touch || slices.Contains(e.Key, mark):
		p.Fail(n, "Name a stored datetime or boolean.", "%s cannot mark a row as deleted", mark.Name)
	default:
		e.SoftDelete = mark
		mark.ReadOnly = true
		mark.Required = false
	}
}

// newMember reports whether name is free on e and on all that extend it.
func (p *parser) newMember(e *Entity, n *doc.Node, what, name string) bool {
	var taken []string
	for _, t := range e.Tree() {
		taken = slices.Concat(taken, nearest.Names(t.Properties), nearest.Names(t.Relations), nearest.Names(t.Definitions))
	}
	return p.newName(n, what, name, taken)
}

func (p *parser) propertyList(e *Entity, n *doc.Node) (list []*Property) {
	p.Names(func(m *doc.Node) {
		property := lookup(p, m, m.Text, e.Name+" has no property", e.Properties)
		switch {
		case property == nil:
		case slices.Contains(list, property):
			p.Fail(m, "", "%s is listed twice", property.Name)
		case property.Rollup != nil:
			p.Fail(m, "Use a stored property.", "%s is a rollup, which is not stored", property.Name)
		default:
			list = append(list, property)
		}
	})(n)
	return list
}

// key sets the key of a root entity from n, or generates an id if n is nil.
func (p *parser) key(e *Entity, n *doc.Node) {
	switch {
	case e.Parent != nil:
		if n != nil {
			p.Fail(n, "Remove it.", "%s has the key of %s, which it extends", e.Name, e.Parent.Name)
		}
		return
	case n != nil && strings.EqualFold(n.Text, "none") && e.Property("none") == nil:
		if !e.ReadOnly {
			p.Fail(n, "Add readOnly: true, or name a key.", "%s has no key, so its rows cannot be written", e.Name)
		}
		return
	case n != nil:
		e.Key = p.propertyList(e, n)
		if n.Kind == doc.List && len(n.Items) == 0 {
			p.Fail(n, "", "the key of %s is empty", e.Name)
		}
	case e.Property("id") != nil || e.Relation("id") != nil:
		p.Problems.Add(e.Pos, "Add key: id, or remove the property to get a generated one.", "%s declares id, but no key", e.Name)
	}
	if len(e.Key) == 0 {
		id := e.Property("id")
		if id == nil {
			id = &Property{Name: "id", Entity: e, Pos: e.Pos, Type: Integer, Generate: GenerateID, ReadOnly: true}
			e.Properties = slices.Insert(e.Properties, 0, id)
		}
		e.Key = []*Property{id}
	}
	for _, part := range e.Key {
		part.Required = true
		inexact := part.Type == JSON || part.Type == Float
		changes := part.Compute != "" || (e.Lifecycle != nil && part == e.Lifecycle.Property)
		if n != nil && (inexact || changes) {
			p.Fail(n, "A key is exact and never changes.", "%s cannot be part of a key", part.Name)
		}
	}
	e.Unique = slices.DeleteFunc(e.Unique, func(set []*Property) bool { return slices.Equal(set, e.Key) })
}

func (p *parser) uniqueSets(e *Entity, n *doc.Node) {
	if len(n.Items) > 1 && !slices.ContainsFunc(n.Items, func(m *doc.Node) bool { return m.Kind == doc.List }) {
		p.Fail(n, "Write [[a, b]] if they are unique together, or [[a], [b]] if each is unique.", "unique is a list of lists")
		return
	}
	p.List(func(m *doc.Node) { p.addUnique(e, m, p.propertyList(e, m)) })(n)
}

func (p *parser) addUnique(e *Entity, n *doc.Node, set []*Property) {
	root := e.Root()
	if slices.ContainsFunc(set, func(part *Property) bool { return part.Type == JSON }) {
		p.Fail(n, "", "a json property cannot be unique")
	}
	same := func(other []*Property) bool { return slices.Equal(nearest.Names(other), nearest.Names(set)) }
	if len(set) > 0 && !same(root.Key) && !slices.ContainsFunc(root.Unique, same) {
		root.Unique = append(root.Unique, set)
	}
}

// maxIndexProperties leaves each text property a useful prefix in MySQL's widest index.
const maxIndexProperties = 8

// index reads one item of indexes: a property, or a list of them.
func (p *parser) index(e *Entity, n *doc.Node) {
	root := e.Root()
	set := p.propertyList(e, n)
	unbounded := slices.IndexFunc(set, func(part *Property) bool { return part.Type == JSON || part.Type == Text })
	switch {
	case n.Kind == doc.List && len(n.Items) == 0:
		p.Fail(n, "Name its properties, as in [day, customer].", "an index of %s is empty", e.Name)
	case len(set) == 0: // reported already
	case unbounded >= 0:
		p.Fail(n, "Make it a string if its values are short.", "%s is of type %s, which cannot be indexed", set[unbounded].Name, set[unbounded].Type)
	case len(set) > maxIndexProperties:
		p.Fail(n, "Keep those that narrow a search most.", "an index has at most %d properties", maxIndexProperties)
	case slices.ContainsFunc(root.Indexes, func(other []*Property) bool { return slices.Equal(other, set) }):
		p.Fail(n, "Remove one of them.", "the index on %s is declared twice", strings.Join(nearest.Names(set), ", "))
	default:
		root.Indexes = append(root.Indexes, set)
	}
}

// checkFamily makes sure that the rows of a family fit in one table.
func (p *parser) checkFamily(e *Entity) {
	if len(e.Concrete()) == 0 {
		p.Problems.Add(e.Pos, "Extend it, or remove abstract.", "%s is abstract, and no concrete entity extends it", e.Name)
	}
	if e.Parent == nil {
		return
	}
	stored := e.Stored()
	for _, own := range e.Properties {
		first := findByName(stored, own.Name)
		if first == nil || first == own || own.Rollup != nil {
			continue
		}
		if first.Name != own.Name || first.Type != own.Type || first.Scale != own.Scale || target(first) != target(own) {
			p.Problems.Add(own.Pos, "Entities of one family are stored together: declare both alike, or rename one.",
				"%s.%s differs from %s.%s", own.Entity.Name, own.Name, first.Entity.Name, first.Name)
		}
	}
}

func target(p *Property) *Entity {
	if p.Relation == nil {
		return nil
	}
	return p.Relation.To.Root()
}
