package access

import (
	"slices"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Grant is what a role may do with the rows of an entity.
type Grant struct {
	Entries Entries
	// Hide names properties, relations, measures and derived values, and Masks holds the masks of properties by name. Both hold for all rows.
	Hide  []string
	Masks map[string]Mask
	Pos   ontology.Position
}

// An Entry gives some verbs on some rows.
type Entry struct {
	Verbs []sif.Verb
	// Transitions limits the transition verb; nil means all.
	Transitions []*ontology.Transition
	// Scopes, if there are any, confine it to rows from which one of these paths leads to the caller's
	// identity. An empty path is the identity's own row.
	Scopes [][]*ontology.Relation
	Where  sif.Filters // its values may hold ${…}
	// ReadOnly names properties and relations.
	ReadOnly []string
	Pos      ontology.Position
}

// Entries are alternatives: a row need only be in one.
type Entries []*Entry

// A Need is what one entry must allow as a whole, on the row that is written.
type Need struct {
	Verb       sif.Verb
	Transition *ontology.Transition
	// Given are the properties that the caller gives values.
	Given []*ontology.Property
}

// Has reports whether an entry lists the verb.
func (g *Grant) Has(verb sif.Verb) bool {
	return slices.ContainsFunc(g.Entries, func(e *Entry) bool { return slices.Contains(e.Verbs, verb) })
}

// Reach returns the entries whose rows exist for a verb or, if that is empty, for the role.
// A role that may find the entity knows only the rows that it finds, so no write can show it another. Those of call are apart.
func (g *Grant) Reach(verb sif.Verb) Entries {
	switch {
	case len(g.Entries) == 1:
		return g.Entries
	case verb != sif.Call && g.Has(sif.Find):
		return g.Entries.For(Need{Verb: sif.Find})
	case verb == "":
		return g.Entries
	}
	return g.Entries.For(Need{Verb: verb})
}

// Scoped reports whether only the caller's own rows exist for the role.
func (g *Grant) Scoped() bool { return g.Reach("").Scoped() }

// Confined reports whether some rows do not exist for the role.
func (g *Grant) Confined() bool { return g.Reach("").Confined() }

// Narrows reports whether a verb may be refused on a row that the role finds, for want of an entry that has both.
func (g *Grant) Narrows(verb sif.Verb) bool {
	entries := g.Entries.For(Need{Verb: verb})
	lacksVerb := func(e *Entry) bool { return !slices.Contains(entries, e) }
	return len(entries) > 0 && entries.Confined() && slices.ContainsFunc(g.Entries.For(Need{Verb: sif.Find}), lacksVerb)
}

// Withholds reports whether the grant hides or masks anything.
func (g *Grant) Withholds() bool { return len(g.Hide)+len(g.Masks) > 0 }

// ReadOnly reports whether any entry has the name as read-only.
func (g *Grant) ReadOnly(name string) bool {
	return slices.ContainsFunc(g.Entries, func(e *Entry) bool { return slices.Contains(e.ReadOnly, name) })
}

func (g *Grant) hides(name string) bool { return slices.Contains(g.Hide, name) }

// Allows reports whether the entry meets a need, on its rows.
func (e *Entry) Allows(n Need) bool {
	isReadOnly := func(p *ontology.Property) bool { return slices.Contains(e.ReadOnly, p.Name) }
	runs := n.Transition == nil || e.Transitions == nil || slices.Contains(e.Transitions, n.Transition)
	return slices.Contains(e.Verbs, n.Verb) && runs && !slices.ContainsFunc(n.Given, isReadOnly)
}

// Writes reports whether the entry has a verb that changes rows.
func (e *Entry) Writes() bool {
	return slices.ContainsFunc(e.Verbs, func(verb sif.Verb) bool { return verb != sif.Find && verb != sif.Call })
}

// Confined reports whether the entry leaves out some rows.
func (e *Entry) Confined() bool { return len(e.Scopes)+len(e.Where) > 0 }

// owner returns the relation that leads straight to the identity, if that is the first path of the scope.
func (e *Entry) owner() *ontology.Relation {
	if len(e.Scopes) > 0 && len(e.Scopes[0]) == 1 && e.Scopes[0][0].Stored() {
		return e.Scopes[0][0]
	}
	return nil
}

// For returns the entries that meet a need.
func (es Entries) For(n Need) Entries {
	return slices.DeleteFunc(slices.Clone(es), func(e *Entry) bool { return !e.Allows(n) })
}

// Allow reports whether one of the entries meets a need.
func (es Entries) Allow(n Need) bool {
	return slices.ContainsFunc(es, func(e *Entry) bool { return e.Allows(n) })
}

// Scoped reports whether each entry has only the caller's own rows.
func (es Entries) Scoped() bool {
	return !slices.ContainsFunc(es, func(e *Entry) bool { return len(e.Scopes) == 0 })
}

// Confined reports whether each entry leaves out some rows.
func (es Entries) Confined() bool {
	return !slices.ContainsFunc(es, func(e *Entry) bool { return !e.Confined() })
}
