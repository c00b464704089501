package access

import (
	"cmp"
	"strings"

	"github.com/ontogate/ontogate/sif"
)

// An ApprovalRule is a rule that a batch matched, as its proposal stores it. It is
// worded only when it is shown, because its parts are for different readers.
type ApprovalRule struct {
	// Memory marks the built-in rule that every change to the memory needs review.
	Memory bool `json:"memory,omitempty"`
	// Undo marks the built-in rule that every undo needs review, with who could decide the write that it undoes.
	Undo bool `json:"undo,omitempty"`
	// Writes are the verbs and transitions that it is about, and Entity their subject. Each is empty for any.
	Writes []string `json:"writes,omitempty"`
	Entity string   `json:"entity,omitempty"`
	// Command, if set, is what it is about in their place.
	Command string `json:"command,omitempty"`
	// When is its condition and Over its amount, which may name hidden properties.
	Over     string   `json:"over,omitempty"`
	When     string   `json:"when,omitempty"`
	By       []string `json:"by,omitempty"`
	FourEyes bool     `json:"fourEyes,omitempty"`
	// Budget identifies the budget that it has, if any. Spent words how that stood, if the batch alone was within it.
	Budget string `json:"budget,omitempty"`
	Spent  string `json:"spent,omitempty"`
}

// Detail is how much of a proposal a reader may see.
type Detail int

// The levels of detail.
const (
	// PartOfDiff is for a proposer from whom some of the changes are hidden.
	PartOfDiff Detail = iota
	// WholeDiff is for a reader who sees every change, but not every row or property of the domain.
	WholeDiff
	// AllData is for a reader from whom nothing is hidden.
	AllData
)

// Show words the rule for a reader. Who may decide is shown to all.
func (r ApprovalRule) Show(detail Detail) sif.Rule {
	shown := sif.Rule{By: r.By, FourEyes: r.FourEyes}
	switch {
	case detail == PartOfDiff:
	case r.Memory:
		shown.Why = "every change to the memory"
	case r.Undo:
		shown.Why = "every undo"
	default:
		shown.Why = cmp.Or(strings.Join(r.Writes, " or "), "any write") + " of " + cmp.Or(r.Entity, "any entity")
		if r.Command != "" {
			shown.Why = "a call of " + r.Command
		}
		if r.When != "" && detail == AllData {
			shown.Why += " when " + r.When
		}
		if r.Over != "" && detail == AllData {
			shown.Why += " with " + r.Over
		}
		if r.Spent != "" && detail == AllData {
			shown.Why += ": " + r.Spent
		} else if r.Budget != "" && detail == WholeDiff { // the figures are of rows that the reader may not see
			shown.Why += " beyond the caller's budget"
		}
	}
	return shown
}

// ShowRules words each of some rules.
func ShowRules(rules []ApprovalRule, detail Detail) (shown []sif.Rule) {
	for _, r := range rules {
		shown = append(shown, r.Show(detail))
	}
	return shown
}
