package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/sif"
)

// A Query narrows a [Filter] by what its reader is shown of each proposal. Letter case does not count.
type Query struct {
	Filter
	Kind string
	// Agent is part of the proposer's user, or its role.
	Agent string
	// Entities and Verb must hold for one change. A verb is an operation, or the name of a transition or a command.
	Entities []string
	Verb     string
	// Text is the id, or occurs in the summary, the reason, the rows or the listed statements.
	Text string
}

// readsDiff reports whether a proposal's head is too little to decide on.
func (q Query) readsDiff() bool { return len(q.Entities) > 0 || q.Verb != "" || q.Text != "" }

func (q Query) matchesHead(p *sif.Proposal) bool {
	byAgent := strings.Contains(strings.ToLower(p.Caller.User), strings.ToLower(q.Agent)) || strings.EqualFold(p.Caller.Role, q.Agent)
	return byAgent && (q.State == "" || p.State == q.State) && (q.Kind == "" || p.Kind == q.Kind)
}

func (q Query) matchesDiff(p *sif.Proposal) bool {
	if (len(q.Entities) > 0 || q.Verb != "") && !slices.ContainsFunc(p.Changes, q.matchesChange) {
		return false
	}
	text := strings.ToLower(q.Text)
	return text == "" || text == p.ID || slices.ContainsFunc(textsOf(p), func(s string) bool { return strings.Contains(strings.ToLower(s), text) })
}

func (q Query) matchesChange(c sif.Change) bool {
	byVerb := q.Verb == "" || strings.EqualFold(q.Verb, string(c.Op)) || strings.EqualFold(q.Verb, c.Transition) || strings.EqualFold(q.Verb, c.Command)
	return byVerb && (len(q.Entities) == 0 || slices.Contains(q.Entities, c.Entity))
}

func textsOf(p *sif.Proposal) []string {
	texts := []string{p.Summary, p.Reason}
	for _, c := range p.Changes {
		texts = append(texts, c.Label)
		for _, value := range slices.Concat(c.Key.Values, cmp.Or(c.Before, new(sif.Row)).Values, cmp.Or(c.After, new(sif.Row)).Values) {
			if value != nil {
				texts = append(texts, sif.Format(value))
			}
		}
	}
	if p.Facts != nil {
		for _, t := range slices.Concat(p.Facts.Add, p.Facts.Retract) {
			texts = append(texts, t.Subject, t.Predicate, t.Object)
		}
	}
	return texts
}
