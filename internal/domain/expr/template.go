package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Template is text with expressions in it: "Invoice ${row.number}". $${ is a literal ${.
type Template struct {
	texts    []string // one more than programs
	programs []*Program
}

// Template checks the expressions of a template, as [Scope.Compile] does.
func (s *Scope) Template(text string) (*Template, error) {
	t := &Template{texts: []string{""}}
	for {
		before, rest, found := strings.Cut(text, "${")
		t.texts[len(t.programs)] += before
		switch {
		case !found:
			return t, nil
		case strings.HasSuffix(before, "$"):
			t.texts[len(t.programs)] += "{"
			text = rest
			continue
		}
		end := closingBrace(rest)
		if end < 0 {
			return nil, &Mistake{Message: "a ${ is never closed", Hint: "Add }, or write $${ for the characters themselves."}
		}
		if strings.HasPrefix(strings.TrimSpace(rest), "env.") {
			return nil, &Mistake{Message: "${env.…} does not work here", Hint: "It is for URLs, headers and secrets only."}
		}
		p, err := s.Compile(rest[:end])
		if err != nil {
			return nil, err
		}
		t.programs = append(t.programs, p)
		t.texts = append(t.texts, "")
		text = rest[end+1:]
	}
}

// Message fills in the message of a guard or a check. If that fails, it has … for each expression.
func (s *Scope) Message(text string, vars *Vars) string {
	template, err := s.Template(text)
	if err != nil { // which is a load error
		return text
	}
	v, err := template.Eval(vars)
	if err != nil {
		return template.Blank()
	}
	return sif.Format(v)
}

// closingBrace finds the end of an expression, skipping its strings and maps.
func closingBrace(s string) int {
	var quote byte
	for i, depth := 0, 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

// Programs returns the template's expressions.
func (t *Template) Programs() []*Program { return t.programs }

// Blank returns the template with … for each expression.
func (t *Template) Blank() string { return strings.Join(t.texts, "…") }

// whole reports whether the template is one expression and nothing else.
func (t *Template) whole() bool { return len(t.programs) == 1 && t.texts[0] == "" && t.texts[1] == "" }

// Eval returns the value of a template that is one expression, with its type, and otherwise text.
func (t *Template) Eval(v *Vars) (sif.Value, error) {
	if t.whole() {
		return t.programs[0].Eval(v)
	}
	var text strings.Builder
	for i, p := range t.programs {
		value, err := p.Eval(v)
		if err != nil {
			return nil, err
		}
		text.WriteString(t.texts[i] + sif.Format(value))
	}
	return text.String() + t.texts[len(t.programs)], nil
}

// Complete returns the template as text, and fails if one of its expressions yields null or an empty text.
func (t *Template) Complete(v *Vars) (string, error) {
	var text strings.Builder
	for i, p := range t.programs {
		value, err := p.Eval(v)
		if err != nil {
			return "", err
		}
		if value == nil || value == "" {
			return "", errors.New("an expression yields nothing")
		}
		text.WriteString(t.texts[i] + sif.Format(value))
	}
	return text.String() + t.texts[len(t.programs)], nil
}

// Fits is [Program.Fits] for a template.
func (t *Template) Fits(typ ontology.Type) bool { return !t.whole() || t.programs[0].Fits(typ) }

// Clock reports whether the value depends on the time.
func (t *Template) Clock() bool { return slices.ContainsFunc(t.programs, (*Program).Clock) }
