package domain

import (
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
)

// masks reads the mask of an entry for e, by the names of the properties.
func (l *loader) masks(e *ontology.Entity, n *doc.Node) map[string]access.Mask {
	masks := map[string]access.Mask{}
	l.Each(func(m *doc.Node) {
		var mask access.Mask
		doc.Choice(l.Reader, &mask, access.Email, access.Last4)(m)
		name, known := l.member(e, m, m.Key)
		if masks[name] != "" {
			l.Fail(m, "Keep one.", "%s is masked twice", name)
		}
		if known && mask != "" && l.maskable(e, name, m) {
			masks[name] = mask
		}
	})(n)
	return masks
}

// maskable reports whether a name stands for plain text in e and in each of its subtypes, and reports an error if not.
func (l *loader) maskable(e *ontology.Entity, name string, n *doc.Node) bool {
	for _, t := range e.Tree() {
		switch p := t.Property(name); {
		case p == nil && t.Relation(name) == nil && t.Definition(name) == nil:
		case p != nil && (slices.Contains(t.Key, p) || name == ontology.TypeName):
			l.Fail(n, "Give the entity another key.", "%s identifies the rows of %s, so it cannot be masked", name, t.Name)
			return false
		case p == nil || !p.Type.Textual() || p.Values != nil || p.Relation != nil || p.Rollup != nil:
			l.Fail(n, "Hide it instead.", "%s of %s is not stored text, so it cannot be masked", name, t.Name)
			return false
		}
	}
	return true
}

// checkKeyUnmasked refuses a key that is made from a masked value. A key is shown wherever its row is named.
func (l *loader) checkKeyUnmasked(r *access.Role, e *ontology.Entity) {
	for _, p := range e.Key {
		computed := p.Compute != "" && !r.Sees(e, p) && len(r.Grant(e).Masks) > 0
		if computed || (p.Relation != nil && r.Mask(p.Relation.To, p.Relation.Remote) != "") {
			l.Problems.Add(r.Grant(e).Pos, "Leave the entity out, or give it another key.", "%s identifies the rows of %s, and would show a masked value", p.Name, e.Name)
		}
	}
}
