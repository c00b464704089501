package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"

	"github.com/ontogate/ontogate/internal/base/nearest"
)

var (
	undefinedField = regexp.MustCompile(`undefined field '(\w+)'`)
	undeclared     = regexp.MustCompile(`undeclared reference to '(\w+)'`)
)

// explain rewords the type checker's first error in the ontology's terms.
func (s *Scope) explain(text string, issues *cel.Issues) error {
	message := issues.Errors()[0].Message
	if m := undefinedField.FindStringSubmatch(message); m != nil {
		owner, names := s.fieldOwner(text, m[1])
		return &Mistake{Message: fmt.Sprintf("%s has no property %q", owner, m[1]), Hint: nearest.Hint(m[1], names)}
	}
	if m := undeclared.FindStringSubmatch(message); m != nil {
		mistake := &Mistake{Message: fmt.Sprintf("%q is not known here", m[1]), Hint: nearest.Hint(m[1], s.names())}
		if s.subject != nil && s.subject.Property(m[1]) != nil {
			mistake.Hint = "Did you mean row." + s.subject.Property(m[1]).Name + "?"
		}
		return mistake
	}
	return &Mistake{Message: strings.NewReplacer("wrapper", "", rowPrefix, "").Replace(message)}
}

// fieldOwner returns what lacks a field, and the fields that it has. It asks the type checker, by making
// the path that ends in the field an argument of a function that takes none of that type.
func (s *Scope) fieldOwner(text, field string) (owner string, names []string) {
	env, _ := s.env() // it has just been made
	for _, place := range regexp.MustCompile(`\.\s*`+field+`\b`).FindAllStringIndex(text, -1) {
		_, issues := check(env, text[:place[0]]+".size(0)"+text[place[1]:], false)
		for _, e := range issues.Errors() {
			if m := receiver.FindStringSubmatch(e.Message); m != nil {
				owner, names = s.compiler.fieldsOf(m[1])
			}
		}
		if names != nil && !slices.Contains(names, field) {
			return owner, names
		}
	}
	return "this", nil
}

var receiver = regexp.MustCompile(`'size' applied to '([\w.]+)\.\(int\)'`)

func (c *Compiler) fieldsOf(typeName string) (owner string, names []string) {
	if e := entityOf(c.ontology, typeName); e != nil {
		names = nearest.Names(e.Properties)
		for _, r := range e.Relations {
			if !slices.Contains(names, r.Name) {
				names = append(names, r.Name)
			}
		}
		return e.Name, names
	}
	if p := c.records[typeName]; p != nil {
		return p.Name, nearest.Names(p.Fields)
	}
	return "caller", []string{"user", "role", "claims"}
}
