package describe

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
)

// A Section is the business rules under one header.
type Section struct {
	Title string `json:"title,omitempty"`
	Text  string `json:"text"`
}

var (
	header = regexp.MustCompile(`^\s*={3,}\s*(.*?)\s*={3,}\s*$`)
	word   = regexp.MustCompile(`[\pL\pN_]+`)
)

// Rules returns the business rules, without the paragraphs that name what does not exist for the role.
func Rules(d *domain.Domain, role *access.Role) (sections []Section) {
	hidden := hiddenNames(d.Ontology, role)
	namesHidden := func(text string) bool {
		return slices.ContainsFunc(word.FindAllString(text, -1), func(w string) bool { return hidden[w] })
	}
	var title string
	var kept, paragraph []string
	endParagraph := func() {
		if text := strings.Join(paragraph, "\n"); text != "" && !namesHidden(text) {
			kept = append(kept, text)
		}
		paragraph = nil
	}
	endSection := func() {
		endParagraph()
		if len(kept) > 0 && !namesHidden(title) {
			sections = append(sections, Section{title, strings.Join(kept, "\n\n")})
		}
		kept = nil
	}
	for line := range strings.Lines(d.Rules) {
		line = strings.TrimRight(line, " \t\r\n")
		switch m := header.FindStringSubmatch(line); {
		case m != nil:
			endSection()
			title = m[1]
		case line == "":
			endParagraph()
		default:
			paragraph = append(paragraph, line)
		}
	}
	endSection()
	return sections
}

// hiddenNames holds the entities that the role lacks, and the properties that it lacks of those that it has.
func hiddenNames(o *ontology.Ontology, role *access.Role) map[string]bool {
	hidden := map[string]bool{}
	for _, e := range o.Entities {
		if role.Grant(e) == nil {
			hidden[e.Name] = true
			continue
		}
		for _, p := range e.Properties {
			hidden[p.Name] = true
		}
	}
	for _, e := range role.Entities() {
		for _, p := range role.Shown(e) {
			delete(hidden, p.Name)
		}
	}
	return hidden
}

// sectionsAbout keeps the sections that name one of the entities, or none of the ontology's.
func sectionsAbout(sections []Section, o *ontology.Ontology, entities []*ontology.Entity) []Section {
	byName := map[string]*ontology.Entity{}
	for _, e := range o.Entities {
		byName[e.Name] = e
		byName[e.Name+"s"] = e
		byName[strings.ToUpper(e.Name)] = e
		byName[strings.ToUpper(e.Name)+"S"] = e
	}
	return slices.DeleteFunc(sections, func(s Section) bool {
		general := true
		for _, w := range word.FindAllString(s.Title+"\n"+s.Text, -1) {
			if named := byName[w]; named != nil {
				general = false
				if slices.ContainsFunc(entities, func(e *ontology.Entity) bool { return e.Is(named) || named.Is(e) }) {
					return false
				}
			}
		}
		return !general
	})
}

// Text writes sections as a rules file has them.
func Text(sections []Section) string {
	var parts []string
	for _, s := range sections {
		if s.Title != "" {
			s.Text = "=== " + s.Title + " ===\n" + s.Text
		}
		parts = append(parts, s.Text)
	}
	return strings.Join(parts, "\n\n")
}
