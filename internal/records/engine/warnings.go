package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// Warnings lists the messages of checks and guards that show a role what is hidden from it.
func (e *Engine) Warnings() (warnings doc.Problems) {
	for _, role := range e.domain.Roles {
		hidden := func(s expr.Selection) bool {
			p := s.Entity.Property(s.Name)
			return p != nil && !role.Reads(s.Entity, p) && role.Mask(s.Entity, p) == ""
		}
		for _, m := range e.messagesFor(role) {
			if i := slices.IndexFunc(m.selects, hidden); i >= 0 {
				warnings.Add(m.at, "Leave it out, unless that is meant.", "this message shows %s.%s, which the role %s cannot read",
					m.selects[i].Entity.Name, m.selects[i].Name, role.Name)
			}
		}
	}
	return warnings
}

// messagesFor returns the messages of a role's commands, and of the guards of all that it writes by a verb or a command.
func (e *Engine) messagesFor(role *access.Role) (messages []shownValues) {
	written := map[string]bool{}
	for _, entity := range role.Entities() {
		written[entity.Name] = slices.ContainsFunc(role.Verbs(entity), func(verb sif.Verb) bool { return verb != sif.Find })
	}
	for _, command := range role.Commands {
		o := e.commandOutline(command)
		messages = append(messages, o.messages...)
		for _, use := range o.uses {
			written[use.Entity] = written[use.Entity] || use.Op != sif.Find
		}
	}
	for _, entity := range e.domain.Ontology.Entities {
		if !written[entity.Name] {
			continue
		}
		s := e.newStepChecker()
		for _, g := range guardsOf(entity) {
			s.message(g.Pos, s.over(entity), g.Message)
		}
		messages = append(messages, s.outline.messages...)
	}
	return messages
}

func guardsOf(e *ontology.Entity) (guards []*ontology.Guard) {
	for _, check := range e.Checks {
		guards = append(guards, check.Guard)
	}
	if e.Lifecycle != nil {
		for _, t := range e.Lifecycle.Transitions {
			guards = append(guards, t.Require...)
		}
	}
	return guards
}
