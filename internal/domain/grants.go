package domain

import (
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedded"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A writtenEntry is an entry with what else stands in it.
type writtenEntry struct {
	*access.Entry
	node  *doc.Node
	hide  []string
	masks map[string]access.Mask
}

// entries reads what a role may do with e, or with every other entity if e is nil. That is one entry, or a list of them.
func (l *loader) entries(r *access.Role, e *ontology.Entity, n *doc.Node) (entries []writtenEntry) {
	if n.Kind != doc.List {
		return []writtenEntry{l.entry(r, e, n.Key, n)}
	}
	if len(n.Items) == 0 {
		l.Fail(n, "Write {verbs: []} to leave the entity out.", "the list of entries for %s is empty", n.Key)
	}
	for _, item := range n.Items {
		entries = append(entries, l.entry(r, e, n.Key, item))
	}
	return entries
}

func (l *loader) entry(r *access.Role, e *ontology.Entity, name string, n *doc.Node) writtenEntry {
	w := writtenEntry{Entry: &access.Entry{Pos: l.At(n)}, node: n}
	var scope *doc.Node
	fields := doc.Fields{"verbs": l.verbs(&w.Verbs, sif.Verbs(), sif.Call), "scope": doc.Keep(&scope)}
	if e != nil {
		fields["hide"] = l.members(e, &w.hide)
		fields["show"] = func(m *doc.Node) { w.hide = l.unshown(e, m) }
		fields["mask"] = func(m *doc.Node) { w.masks = l.masks(e, m) }
		fields["readOnly"] = l.members(e, &w.ReadOnly)
		fields["where"] = func(m *doc.Node) {
			w.Where = embedded.Filters(l.Reader, m)
			l.needClaims(r, w.Where)
		}
		fields["transitions"] = func(m *doc.Node) { w.Transitions = l.transitions([]*ontology.Entity{e}, m) }
	}
	l.Object(n, fields)
	if n.Member("hide") != nil && n.Member("show") != nil {
		l.Fail(n, "Keep one.", "the entry for %s has both hide and show", name)
	}
	for _, masked := range slices.Sorted(maps.Keys(w.masks)) {
		if n.Member("show") != nil { // which need not list it again
			w.hide = slices.DeleteFunc(w.hide, func(hidden string) bool { return hidden == masked })
		} else if slices.Contains(w.hide, masked) {
			l.Fail(n, "Keep one.", "%s is both hidden and masked", masked)
		}
	}
	l.Need(n, "the entry for "+name, "verbs")
	if w.Transitions != nil && !slices.Contains(w.Verbs, sif.Transition) {
		l.Fail(n, "Add it to the verbs.", "transitions are listed, but the verb transition is not")
	}
	switch {
	case scope == nil && r.Identity != nil && len(w.Verbs) > 0:
		l.Fail(n, "Add scope: self, all, or the relations that lead to "+r.Identity.Name+".", "the role %s has an identity, so %s needs a scope", r.Name, name)
	case !isPath(scope):
	case r.Identity == nil:
		l.Fail(scope, "Add identity: ENTITY to the role.", "a scope needs an identity to lead to")
	case e != nil:
		for _, path := range l.paths(scope) {
			w.Scopes = append(w.Scopes, l.scope(r, e, path))
		}
	}
	return w
}

// grant joins the entries that are written at n. What one hides or masks holds for all, and so does the readOnly of one that writes nothing.
func (l *loader) grant(entries []writtenEntry, n *doc.Node) *access.Grant {
	g := &access.Grant{Masks: map[string]access.Mask{}, Pos: l.At(n)}
	var readOnly []string
	for _, w := range entries {
		g.Hide = append(g.Hide, w.hide...)
		maps.Copy(g.Masks, w.masks)
		if !w.Writes() {
			readOnly = append(readOnly, w.ReadOnly...)
		}
	}
	for _, w := range entries {
		hidesLess := slices.ContainsFunc(g.Hide, func(name string) bool { return !slices.Contains(w.hide, name) })
		if slices.Contains(w.Verbs, sif.Find) && (hidesLess || !maps.Equal(w.masks, g.Masks)) {
			l.Fail(w.node, "Give each entry that lists find the same hide, show and mask.", "this entry shows more of %s than another, but what a role hides or masks holds for all rows", n.Key)
		}
		if w.Writes() {
			w.ReadOnly = append(w.ReadOnly, readOnly...)
		}
		if len(w.Verbs) > 0 {
			g.Entries = append(g.Entries, w.Entry)
		}
	}
	return g
}

// checkParamRows refuses a role that has a command, but no rows to give it.
func (l *loader) checkParamRows(r *access.Role, c *ontology.Command, e *ontology.Entity, n *doc.Node) {
	if r.Grant(e) == nil {
		l.Fail(n, "Allow it "+e.Name+", with the verb find or call.", "the role %s has the command %s, but no rows of %s to give it", r.Name, c.Name, e.Name)
	}
	for _, t := range e.Tree() {
		if g := r.Grant(t); g != nil && len(g.Reach(sif.Call)) == 0 {
			l.Problems.Add(g.Pos, "Add the verb call to the entry whose rows it may be given.", "the role %s has the command %s, and several entries for %s", r.Name, c.Name, t.Name)
			return
		}
	}
}
