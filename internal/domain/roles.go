package domain

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

func (l *loader) roles(roles, defaultRole *doc.Node) {
	if roles == nil {
		l.Roles = []*access.Role{access.Everything("default", l.Ontology)}
	} else {
		l.Each(l.role)(roles)
	}
	if len(l.Roles) == 0 {
		l.Fail(roles, "Declare one, or remove the key.", "there are no roles")
	}
	if len(l.Roles) == 1 {
		l.DefaultRole = l.Roles[0]
	}
	when(defaultRole, func(n *doc.Node) { l.DefaultRole = l.roleNamed(n) })
}

func (l *loader) roleNamed(n *doc.Node) *access.Role {
	r := l.Role(n.Text)
	if r == nil {
		l.Fail(n, nearest.Hint(n.Text, nearest.Names(l.Roles)), "there is no role %q", nearest.Clip(n.Text))
	}
	return r
}

func (l *loader) role(n *doc.Node) {
	if !ValidID.MatchString(n.Key) || l.Role(n.Key) != nil {
		l.Fail(n, "Use letters, digits, - and _, and each name once.", "%q cannot be the name of this role", nearest.Clip(n.Key))
		return
	}
	r := &access.Role{Name: n.Key}
	l.Roles = append(l.Roles, r)
	var identity, allow *doc.Node
	l.Object(n, doc.Fields{
		"description": l.Text(&r.Description),
		"identity":    doc.Keep(&identity),
		"allow":       doc.Keep(&allow),
		"commands":    l.Names(func(m *doc.Node) { l.allowCommand(r, m) }),
		"memory": l.Names(func(m *doc.Node) {
			var right string
			doc.Choice(l.Reader, &right, "read", "propose")(m)
			r.MemoryRead = r.MemoryRead || right == "read"
			r.MemoryPropose = r.MemoryPropose || right == "propose"
		}),
	})
	when(identity, func(n *doc.Node) { l.identity(r, n) })
	if identity != nil && r.By == nil {
		allow = nil // each scope would be reported as well
	}
	named := map[*ontology.Entity]*access.Grant{}
	var rest []writtenEntry
	when(allow, l.Each(func(m *doc.Node) {
		if m.Key == "*" {
			rest = l.entries(r, nil, m)
		} else if e := l.entity(m, m.Key); named[e] != nil {
			l.Fail(m, "Keep one.", "%s is listed twice", e.Name)
		} else if e != nil {
			named[e] = l.grant(l.entries(r, e, m), m)
		}
	}))
	if rest != nil {
		l.grantRest(r, named, rest, allow.Member("*"))
	}
	r.Allow(l.Ontology, named, l.Inputs)
	l.checkRole(r, n)
}

// allowCommand gives a role the command that n names, or all for "*".
func (l *loader) allowCommand(r *access.Role, n *doc.Node) {
	if n.Text == "*" {
		r.Commands = slices.Clone(l.Ontology.Commands)
	} else if c := l.command(n); c != nil && !slices.Contains(r.Commands, c) {
		r.Commands = append(r.Commands, c)
	}
}

func (l *loader) command(n *doc.Node) *ontology.Command {
	c := l.Ontology.Command(n.Text)
	if c == nil {
		l.Fail(n, nearest.Hint(n.Text, nearest.Names(l.Ontology.Commands)), "there is no command %q", nearest.Clip(n.Text))
	}
	return c
}

// Inputs returns the names of the properties that p is computed from.
func (d *Domain) Inputs(p *ontology.Property) []string {
	program, err := d.Exprs.Compile(p.Entity, p.Compute)
	if err != nil {
		return nil // which the engine's check reports
	}
	return program.Reads
}

func (l *loader) identity(r *access.Role, n *doc.Node) {
	entity := n
	by := (*doc.Node)(nil)
	if !n.Scalar() {
		l.Object(n, doc.Fields{"entity": doc.Keep(&entity), "by": doc.Keep(&by)})
		if !l.Need(n, "an identity", "entity") {
			return
		}
	}
	e := l.entity(entity, entity.Text)
	r.Identity = e
	switch {
	case e == nil:
	case e.Root().InferredKey:
		l.Fail(n, "Remove inferredKey if you know that the key is unique.", "the key of %s is inferred, so it cannot be an identity", e.Name)
	case by != nil && (e.Property(by.Text) == nil || e.Property(by.Text).Rollup != nil):
		l.Fail(by, nearest.Hint(by.Text, nearest.Names(e.Stored())), "%s stores no property %q", e.Name, nearest.Clip(by.Text))
	case by != nil:
		r.By = e.Property(by.Text)
	case len(e.Key) != 1:
		l.Fail(n, "Write {entity: "+e.Name+", by: PROPERTY}.", "the key of %s is not one property, so it cannot be a user id", e.Name)
	default:
		r.By = e.Key[0]
	}
}

// verbs reads some of the choices, for which "*" stands, and of the others.
func (l *loader) verbs(to *[]sif.Verb, choices []sif.Verb, others ...sif.Verb) func(*doc.Node) {
	return l.Names(func(n *doc.Node) {
		var verb sif.Verb
		if n.Text == "*" {
			*to = append(*to, choices...)
			return
		}
		doc.Choice(l.Reader, &verb, slices.Concat(choices, others)...)(n)
		if verb != "" {
			*to = append(*to, verb)
		}
	})
}

func (l *loader) members(e *ontology.Entity, to *[]string) func(*doc.Node) {
	return l.Names(func(n *doc.Node) {
		if name, known := l.member(e, n, n.Text); known {
			*to = append(*to, name)
		}
	})
}

// member returns a name as e or one of its subtypes spells it, or reports that they have none such.
func (l *loader) member(e *ontology.Entity, n *doc.Node, given string) (string, bool) {
	var names []string
	for _, t := range e.Tree() {
		names = slices.Concat(names, nearest.Names(t.Properties), nearest.Names(t.Relations), nearest.Names(t.Definitions))
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, given) }); i >= 0 {
		return names[i], true
	}
	l.Fail(n, nearest.Hint(given, slices.Compact(slices.Sorted(slices.Values(names)))), "%s has no property or relation %q", e.Name, nearest.Clip(given))
	return "", false
}

// unshown returns the properties of e and its subtypes that n does not list, apart from those that identify a row.
func (l *loader) unshown(e *ontology.Entity, n *doc.Node) (hidden []string) {
	shown := append(nearest.Names(e.Key), ontology.TypeName)
	l.members(e, &shown)(n)
	for _, t := range e.Tree() {
		for _, p := range t.Properties {
			if !slices.Contains(shown, p.Name) && !slices.Contains(hidden, p.Name) {
				hidden = append(hidden, p.Name)
			}
		}
	}
	return hidden
}

// transitions reads a list of the transitions that some entities have. It is not nil.
func (l *loader) transitions(entities []*ontology.Entity, n *doc.Node) []*ontology.Transition {
	var known []*ontology.Transition
	for _, e := range entities {
		if e.Lifecycle != nil {
			known = append(known, e.Lifecycle.Transitions...)
		}
	}
	listed := []*ontology.Transition{}
	l.Names(func(m *doc.Node) {
		before := len(listed)
		for _, t := range known {
			if strings.EqualFold(t.Name, m.Text) {
				listed = append(listed, t)
			}
		}
		if len(listed) == before {
			l.Fail(m, nearest.Hint(m.Text, nearest.Names(known)), "there is no transition %q here", nearest.Clip(m.Text))
		}
	})(n)
	return listed
}

// checkRole refuses what would promise more secrecy than the engine can keep.
func (l *loader) checkRole(r *access.Role, n *doc.Node) {
	whole := r.MemoryRead || r.MemoryPropose
	if whole && l.Memory == nil {
		l.Fail(n, "Remove it, or give the domain a memory.", "the role %s is granted a memory that the domain does not have", r.Name)
	}
	for _, e := range l.memoryEntities() {
		if r.MemoryRead && !r.Can(e, sif.Find) {
			l.Fail(n, "Allow it to find "+e.Name+", or remove read from its memory.", "the role %s reads the whole memory, which holds the rows of %s", r.Name, e.Name)
		}
	}
	for _, c := range r.Commands {
		for _, p := range ontology.AllParams(c.Params) {
			if p.Row != nil {
				l.checkParamRows(r, c, p.Row, n)
			}
		}
	}
	for _, e := range r.Entities() {
		g := r.Grant(e)
		for _, name := range g.Hide {
			if p := e.Property(name); p != nil && (slices.Contains(e.Key, p) || name == ontology.TypeName) {
				l.Problems.Add(g.Pos, "Leave the entity out, or give it another key.", "%s identifies the rows of %s, so it cannot be hidden", name, e.Name)
			}
		}
		l.checkKeyUnmasked(r, e)
		if whole && l.Home(e).URL == Graph && (slices.ContainsFunc(g.Entries, (*access.Entry).Confined) || g.Withholds()) {
			l.Problems.Add(g.Pos, "Remove memory from the role, or scope, where, hide and mask from the entity.",
				"the role %s reaches the whole memory, so it cannot be confined on %s", r.Name, e.Name)
		}
	}
}
