// Package access holds the rules for what a caller may see and do, in the words of an
// ontology. A [Policy] has a domain's roles and authorizers, and gives a [Visibility] for
// each request. The engine turns a role's grants into conditions on rows.
package access

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Role is the part of an ontology that exists for some callers.
type Role struct {
	Name        string
	Description string
	// Identity is the entity whose rows are the role's users, or nil. A caller's
	// user id is the value of its property By.
	Identity *ontology.Entity
	By       *ontology.Property
	// Claims names those that its grants need of a caller.
	Claims []string
	// Commands are those that it may call.
	Commands []*ontology.Command
	// What the role may do with the memory as a whole.
	MemoryRead, MemoryPropose bool

	// ignoresReadOnly is set for the domain's author, whose actions and seeds write what no caller can.
	ignoresReadOnly bool
	grants          map[*ontology.Entity]*Grant
	entities        []*ontology.Entity
	properties      map[*ontology.Entity][]*ontology.Property
	shown           map[*ontology.Entity][]*ontology.Property
	masks           map[*ontology.Entity]map[*ontology.Property]Mask
	relations       map[*ontology.Entity][]*ontology.Relation
	definitions     map[*ontology.Entity][]*ontology.Definition
}

// Everything returns a role that may do everything.
func Everything(name string, o *ontology.Ontology) *Role {
	r := &Role{Name: name, Commands: o.Commands, MemoryRead: true, MemoryPropose: true}
	all := &Grant{Entries: Entries{{Verbs: sif.Verbs()}}}
	named := map[*ontology.Entity]*Grant{}
	for _, e := range o.Entities {
		named[e] = all
	}
	r.Allow(o, named, nil)
	return r
}

// Author returns the role of the domain's own intents. It is [Everything], and also writes what is readOnly.
func Author(o *ontology.Ontology) *Role {
	r := Everything("", o)
	r.ignoresReadOnly = true
	return r
}

// Allow completes the role. An entity gets the grant of its nearest named ancestor, itself included.
// Inputs lists the properties that a computed property is worked out from.
func (r *Role) Allow(o *ontology.Ontology, named map[*ontology.Entity]*Grant, inputs func(*ontology.Property) []string) {
	r.grants = map[*ontology.Entity]*Grant{}
	for _, e := range o.Entities {
		var g *Grant
		for t := e; t != nil && g == nil; t = t.Parent {
			g = named[t]
		}
		if g != nil && len(g.Entries) > 0 {
			r.grants[e] = g
			r.entities = append(r.entities, e)
		}
	}
	r.properties = map[*ontology.Entity][]*ontology.Property{}
	r.relations = map[*ontology.Entity][]*ontology.Relation{}
	for _, e := range r.entities {
		r.properties[e] = slices.DeleteFunc(slices.Clone(e.Properties), func(p *ontology.Property) bool { return r.hides(e, p, inputs, 0) })
		r.relations[e] = slices.DeleteFunc(slices.Clone(e.Relations), func(rel *ontology.Relation) bool { return r.hidesRelation(e, rel, inputs, 0) })
	}
	r.shown = map[*ontology.Entity][]*ontology.Property{}
	r.masks = map[*ontology.Entity]map[*ontology.Property]Mask{}
	for _, e := range r.entities {
		r.masks[e] = map[*ontology.Property]Mask{}
		for _, p := range e.Properties {
			if mask := r.maskOf(e, p, inputs); mask != "" {
				r.masks[e][p] = mask
			}
		}
		r.shown[e] = slices.DeleteFunc(slices.Clone(e.Properties), func(p *ontology.Property) bool { return !r.Shows(e, p) })
	}
	r.definitions = map[*ontology.Entity][]*ontology.Definition{}
	for _, e := range r.entities {
		r.definitions[e] = slices.DeleteFunc(slices.Clone(e.Definitions), func(d *ontology.Definition) bool { return r.hidesDefinition(e, d, nil) })
	}
}

// ReadsAll reports whether the role can find every row of exactly the type e, with every property and relation that its grant could hide.
func (r *Role) ReadsAll(e *ontology.Entity) bool {
	return r.Can(e, sif.Find) && !r.grants[e].Confined() && !r.grants[e].Withholds()
}

// hidesName reports whether e, or a subtype of e that the role can see, hides or masks the name.
// A find of e returns them all, so it must not show what one of them hides.
func (r *Role) hidesName(e *ontology.Entity, name string) bool {
	return slices.ContainsFunc(e.Tree(), func(t *ontology.Entity) bool {
		g := r.grants[t]
		return g != nil && (g.hides(name) || g.Masks[name] != "")
	})
}

// hidesRelation also hides the inverse of a hidden relation, and a relation that joins by a hidden property: either would reveal it.
func (r *Role) hidesRelation(e *ontology.Entity, rel *ontology.Relation, inputs func(*ontology.Property) []string, depth int) bool {
	joinsByHidden := func(end *ontology.Entity, from *ontology.Relation) bool {
		return slices.ContainsFunc(from.Reads(), func(p *ontology.Property) bool {
			isKey := len(end.Key) == 1 && end.Key[0] == p
			return !isKey && p.Relation != from && r.hides(end, p, inputs, depth+1)
		})
	}
	return r.grants[rel.To] == nil || r.hidesName(e, rel.Name) || r.hidesName(rel.To, rel.Inverse.Name) ||
		joinsByHidden(e, rel) || joinsByHidden(rel.To, rel.Inverse)
}

// hides reports whether a property is hidden, or derives from something that is.
func (r *Role) hides(e *ontology.Entity, p *ontology.Property, inputs func(*ontology.Property) []string, depth int) bool {
	return r.hidesName(e, p.Name) || r.derivesFromHidden(e, p, inputs, depth)
}

func (r *Role) derivesFromHidden(e *ontology.Entity, p *ontology.Property, inputs func(*ontology.Property) []string, depth int) bool {
	switch {
	case depth > maxDerivation:
		return true
	case p.Relation != nil:
		return r.hidesRelation(e, p.Relation, inputs, depth)
	case p.Rollup != nil:
		over := p.Rollup.Relation
		return r.hidesRelation(e, over, inputs, depth) || !r.Can(over.To, sif.Find) ||
			slices.ContainsFunc(p.Rollup.Reads(), func(input *ontology.Property) bool { return r.hides(over.To, input, inputs, depth+1) })
	case p.Compute != "" && inputs != nil:
		return slices.ContainsFunc(inputs(p), func(name string) bool {
			input := e.Property(name)
			return input != nil && r.hides(e, input, inputs, depth+1)
		})
	}
	return false
}

// hidesDefinition reports whether a measure or a derived value is hidden, or reads something that is.
// Within holds those that read it. A circle is a load error, which is reported elsewhere.
func (r *Role) hidesDefinition(e *ontology.Entity, d *ontology.Definition, within []*ontology.Definition) bool {
	if slices.Contains(within, d) {
		return false
	}
	return r.hidesName(e, d.Name) || !r.Can(e, sif.Find) || slices.ContainsFunc(d.Reads(), func(path string) bool {
		return r.hidesPath(e, strings.Split(path, "."), append(within, d))
	})
}

func (r *Role) hidesPath(e *ontology.Entity, path []string, within []*ontology.Definition) bool {
	p := e.Property(path[0])
	rel := e.Relation(path[0])
	switch d := e.Definition(path[0]); {
	case d != nil:
		return r.hidesDefinition(e, d, within)
	case p != nil && (rel == nil || len(path) == 1):
		return !r.Sees(e, p)
	case rel == nil: // a literal
		return false
	}
	return !slices.Contains(r.relations[e], rel) || !r.Can(rel.To, sif.Find) || (len(path) > 1 && r.hidesPath(rel.To, path[1:], within))
}

// maxDerivation ends the walk through properties that derive from each other in a circle, which is a load error.
const maxDerivation = 12

func (r *Role) String() string { return r.Name }

// Grant returns what the role may do with e, or nil if e does not exist for it.
func (r *Role) Grant(e *ontology.Entity) *Grant { return r.grants[e] }

// Entities returns the entities that exist for the role.
func (r *Role) Entities() []*ontology.Entity { return r.entities }

// Properties returns the properties of e that exist for the role, apart from the masked ones.
func (r *Role) Properties(e *ontology.Entity) []*ontology.Property { return r.properties[e] }

// Relations returns the relations of e that exist for the role.
func (r *Role) Relations(e *ontology.Entity) []*ontology.Relation { return r.relations[e] }

// Definitions returns the measures and derived values of e that exist for the role.
func (r *Role) Definitions(e *ontology.Entity) []*ontology.Definition { return r.definitions[e] }

// Sees reports whether the property of e exists for the role.
func (r *Role) Sees(e *ontology.Entity, p *ontology.Property) bool {
	return slices.Contains(r.properties[e], p)
}

// Can reports whether the role may use the verb on e.
func (r *Role) Can(e *ontology.Entity, verb sif.Verb) bool {
	g := r.grants[e]
	return g != nil && g.Has(verb) && (verb == sif.Find || !e.ReadOnly || r.ignoresReadOnly)
}

// Reads reports whether the role may learn the stored value of the property of e. A role
// without find knows the names of the properties that it writes, but not their values.
func (r *Role) Reads(e *ontology.Entity, p *ontology.Property) bool {
	return r.Can(e, sif.Find) && r.Sees(e, p)
}

// Writes reports whether the role may give a value for the property of e, in a create or an update.
// Only a new row takes a masked one: whether an update changes anything would tell the stored value.
func (r *Role) Writes(e *ontology.Entity, verb sif.Verb, p *ontology.Property) bool {
	known := r.Sees(e, p) || (verb == sif.Create && r.Shows(e, p))
	return (!p.ReadOnly || r.ignoresReadOnly) && known && r.grants[e].Entries.Allow(Need{Verb: verb, Given: []*ontology.Property{p}})
}

// Links reports whether the role may link or unlink along a many-to-many
// relation: it needs the verb on one end, and the relation read-only on neither.
func (r *Role) Links(from, to *ontology.Entity, rel *ontology.Relation, verb sif.Verb) bool {
	a := r.grants[from]
	b := r.grants[to]
	return a != nil && b != nil && (r.Can(from, verb) || r.Can(to, verb)) &&
		!a.ReadOnly(rel.Name) && !b.ReadOnly(rel.Inverse.Name)
}

// Transitions returns the transitions of e that the role may run.
func (r *Role) Transitions(e *ontology.Entity) []*ontology.Transition {
	if e.Lifecycle == nil || !r.Can(e, sif.Transition) || !r.Sees(e, e.Lifecycle.Property) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.Lifecycle.Transitions), func(t *ontology.Transition) bool {
		return !r.grants[e].Entries.Allow(Need{Verb: sif.Transition, Transition: t})
	})
}

// Verbs returns the verbs that can lead somewhere on e for the role.
func (r *Role) Verbs(e *ontology.Entity) []sif.Verb {
	return slices.DeleteFunc(sif.Verbs(), func(verb sif.Verb) bool {
		switch verb {
		case sif.Create:
			return e.Abstract || !r.Can(e, verb)
		case sif.Transition:
			return len(r.Transitions(e)) == 0
		case sif.Link, sif.Unlink:
			return !slices.ContainsFunc(r.relations[e], func(rel *ontology.Relation) bool { return rel.Through != nil && r.Links(e, rel.To, rel, verb) })
		}
		return !r.Can(e, verb)
	})
}

// Owner returns the relation of e that a create fills in with the caller's identity, or nil. All entries that create must agree on it.
func (r *Role) Owner(e *ontology.Entity) (owner *ontology.Relation) {
	if !r.Can(e, sif.Create) {
		return nil
	}
	for i, entry := range r.grants[e].Entries.For(Need{Verb: sif.Create}) {
		if i > 0 && entry.owner() != owner {
			return nil
		}
		owner = entry.owner()
	}
	return owner
}
