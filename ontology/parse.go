package ontology

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
)

// Parse reads an ontology from YAML, or from JSON if the file's name says so.
//
// The error is of type [Problems] and lists every mistake. The model is returned
// even then, with what could be made of the file, so that a caller can look for
// further mistakes; it must not be used for anything else. Expressions are kept
// as text: they are checked when a domain is loaded.
func Parse(file string, data []byte) (*Ontology, error) {
	p := parser{Reader: doc.Reader{File: file, Problems: new(Problems)}, Ontology: new(Ontology), declared: map[*Entity]*declaration{}, joins: map[*Relation]joinColumns{}}
	if root := p.Parse(data); root != nil {
		p.ontology(root)
	}
	return p.Ontology, p.Problems.Err()
}

// A parser builds an Ontology in passes, since declarations may refer to later ones: names,
// parents, members, relations, and then the deferred steps.
type parser struct {
	doc.Reader
	*Ontology
	declared map[*Entity]*declaration
	joins    map[*Relation]joinColumns
	// deferred holds the steps that need every entity's properties, keys and relations.
	deferred []func()
}

// A declaration holds the parts of an entity that refer to other things.
type declaration struct {
	extends, key, label, properties, relations, unique, indexes, checks, then, lifecycle, softDelete, measures, derived *doc.Node
}

func (p *parser) ontology(root *doc.Node) {
	var entities, commands []*doc.Node
	p.Object(root, doc.Fields{
		"valueSets": p.Each(p.valueSet),
		"guards":    p.Each(p.namedGuard),
		"actions":   p.Each(p.action),
		"commands":  p.Each(func(n *doc.Node) { commands = append(commands, n) }),
		"entities":  p.Each(func(n *doc.Node) { entities = append(entities, n) }),
	})
	if len(entities) == 0 && len(*p.Problems) == 0 {
		p.Fail(root, `Declare one under "entities".`, "the ontology has no entities")
	}
	for _, n := range entities {
		p.declare(n)
	}
	for _, e := range p.Entities {
		p.resolveParent(e)
	}
	for _, e := range p.parentsFirst() {
		p.members(e)
	}
	for _, e := range p.parentsFirst() {
		p.connect(e)
	}
	for _, step := range p.deferred {
		step()
	}
	p.typeRollups()
	for _, e := range p.Entities {
		p.checkFamily(e)
	}
	for _, n := range commands {
		p.command(n)
	}
}

func (p *parser) parentsFirst() (entities []*Entity) {
	for _, e := range p.Entities {
		if e.Parent == nil {
			entities = append(entities, e.Tree()...)
		}
	}
	return entities
}

var namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,99}$`)

// newName reports whether name is well formed and, in any letter case, none of those taken.
func (p *parser) newName(n *doc.Node, what, name string, taken []string) bool {
	if !namePattern.MatchString(name) {
		p.Fail(n, "Start with a letter from A to Z, and go on with letters, digits and underscores.",
			"%q cannot be the name of %s", nearest.Clip(name), what)
		return false
	}
	return p.distinct(n, name, taken)
}

// distinct reports whether name differs from all those taken in more than letter case, and
// records a problem if not.
func (p *parser) distinct(n *doc.Node, name string, taken []string) bool {
	i := slices.IndexFunc(taken, func(t string) bool { return strings.EqualFold(t, name) })
	switch {
	case i < 0:
		return true
	case taken[i] == name:
		p.Fail(n, "Rename or remove one of them.", "%s is declared twice", name)
	default:
		p.Fail(n, "Rename one of them.", "%s and %s differ only in letter case", taken[i], name)
	}
	return false
}

// lookup finds the thing that n names, or reports that there is none.
func lookup[T interface {
	nameable
	comparable
}](p *parser, n *doc.Node, name, what string, things []T) T {
	var none T
	found := findByName(things, name)
	if found == none {
		p.Fail(n, nearest.Hint(name, nearest.Names(things)), "%s %q", what, nearest.Clip(name))
	}
	return found
}

func (p *parser) valueSet(n *doc.Node) {
	if !p.newName(n, "a value set", n.Key, append(nearest.Names(p.ValueSets), typeNames...)) {
		return
	}
	set := &ValueSet{Name: n.Key}
	p.Names(func(m *doc.Node) {
		if m.Text == "" {
			p.Fail(m, "", "%s has an empty member", set.Name)
		} else if p.distinct(m, m.Text, set.Members) {
			set.Members = append(set.Members, m.Text)
		}
	})(n)
	if len(set.Members) == 0 {
		p.Fail(n, "List them, as in [dog, cat].", "the value set %s has no members", set.Name)
	}
	p.ValueSets = append(p.ValueSets, set)
}
