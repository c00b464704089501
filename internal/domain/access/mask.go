package access

import (
	"strings"
	"unicode/utf8"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Mask says which part of a text a role is shown. The zero value shows all of it.
type Mask string

// The masks.
const (
	Email Mask = "email" // a•••@mail.example
	Last4 Mask = "last4" // ••••4242
)

// Apply returns what is shown of a value. It does not tell the length of the rest, and applying it again changes nothing.
// A text that is too short for its mask, or no address, is covered whole.
func (m Mask) Apply(v sif.Value) sif.Value {
	if m == "" || v == nil || v == "" {
		return v
	}
	text := sif.Format(v)
	if m == Email {
		return maskEmail(text)
	}
	if runes := []rune(text); m == Last4 && len(runes) > 4 {
		return "••••" + string(runes[len(runes)-4:])
	}
	return "••••"
}

func maskEmail(text string) string {
	local, domain, isAddress := strings.Cut(strings.TrimSpace(text), "@")
	if !isAddress || strings.ContainsAny(domain, "@ \t\r\n,;") { // what follows an address may be another
		return "•••"
	}
	first, _ := utf8.DecodeRuneInString(local)
	if first == '•' || utf8.RuneCountInString(local) < 3 {
		return "•••@" + domain
	}
	return string(first) + "•••@" + domain
}

// Covers reports whether a value is what the mask makes of some other.
func (m Mask) Covers(v sif.Value) bool { return m != "" && v != nil && v != "" && m.Apply(v) == v }

// Mask returns the mask through which the role is shown a property of e, if any.
//
// A masked property is not among [Role.Properties], so that all which takes it for hidden is safe.
// Only what shows values to the caller asks for it, here or by [Role.Shown].
func (r *Role) Mask(e *ontology.Entity, p *ontology.Property) Mask { return r.masks[e][p] }

// Shown returns the properties that a row of e has when it is returned to the role: its own, and those that it has masked.
func (r *Role) Shown(e *ontology.Entity) []*ontology.Property { return r.shown[e] }

// Shows reports whether a property is among [Role.Shown].
func (r *Role) Shows(e *ontology.Entity, p *ontology.Property) bool {
	return r.Sees(e, p) || r.Mask(e, p) != ""
}

// maskOf returns the mask that e and its subtypes agree on for a property. There is none if something else hides that.
func (r *Role) maskOf(e *ontology.Entity, p *ontology.Property, inputs func(*ontology.Property) []string) (agreed Mask) {
	for _, t := range e.Tree() {
		switch g := r.grants[t]; {
		case g == nil:
		case g.hides(p.Name), agreed != "" && g.Masks[p.Name] != "" && g.Masks[p.Name] != agreed:
			return ""
		case agreed == "":
			agreed = g.Masks[p.Name]
		}
	}
	if agreed == "" || r.derivesFromHidden(e, p, inputs, 0) {
		return ""
	}
	return agreed
}
