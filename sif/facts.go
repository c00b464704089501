package sif

import (
	"fmt"
	"strings"
)

// Facts is a change that is proposed to a memory.
type Facts struct {
	// TTL holds the statements to add, and Retract those to withdraw, in Turtle. The ontology's prefixes are predeclared.
	TTL     string `json:"ttl,omitempty"`
	Retract string `json:"retract,omitempty"`
	// Forget retracts every assertion that some resources are part of.
	Forget []string `json:"forget,omitempty"`
	Merge  *Merge   `json:"merge,omitempty"`
	Reason string   `json:"reason,omitempty"`
	// Amend names a pending proposal of the same caller, which the change then extends.
	Amend string `json:"amend,omitempty"`
}

// A Merge moves the facts of one resource, and the references to it, to another.
type Merge struct {
	From string `json:"from"`
	Into string `json:"into"`
}

// Unchanged is the status of facts that would not alter the memory. Nothing is staged.
const Unchanged Status = "unchanged"

// A FactsResponse is the answer to [Facts] or a [Note]. Its status is Pending, Unchanged or Refused, or OK for
// what needed no review or was only checked.
type FactsResponse struct {
	Status   Status    `json:"status"`
	Proposal string    `json:"proposal,omitempty"`
	URI      string    `json:"uri,omitempty"` // of a note
	Added    *int      `json:"added,omitempty"`
	Removed  *int      `json:"removed,omitempty"`
	Warnings []Finding `json:"warnings,omitzero"`
	// Similar holds what the memory has that reads like the new facts, and that they may have to supersede.
	Similar []Hit     `json:"similar,omitempty"`
	Errors  []Finding `json:"errors,omitempty"`
}

// The codes with which a memory refuses facts.
const (
	Syntax         Code = "syntax"
	UnknownTerm    Code = "unknown_term"
	Reserved       Code = "reserved"
	ShapeViolation Code = "shape_violation"
	Inconsistent   Code = "inconsistent"
	Credential     Code = "credential"
)

// The codes with which a memory warns of facts that it takes.
const (
	PossibleDuplicate  Code = "possible_duplicate"
	DuplicatePending   Code = "duplicate_pending"
	PreviouslyRejected Code = "previously_rejected"
	UndescribedTarget  Code = "undescribed_target"
	NotAsserted        Code = "not_asserted"
	AddedAndRetracted  Code = "added_and_retracted"
	ShapeWarning       Code = "shape_warning"
	RestoredRow        Code = "restored_row"
)

// A Finding is an error in some facts, or a warning about them.
type Finding struct {
	Code Code   `json:"code"`
	Path string `json:"path,omitempty"` // the text that Line counts in: "ttl", "retract" or a file
	Line int    `json:"line,omitempty"`
	// Subject is the IRI that it is about; Related, the IRI or the proposal that this resembles.
	Subject string `json:"subject,omitempty"`
	Related string `json:"related,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// String gives the place, the message and the hint.
func (f Finding) String() string {
	text := f.Message
	if f.Line > 0 {
		text = fmt.Sprintf("%s:%d: %s", f.Path, f.Line, text)
	}
	if f.Hint != "" {
		text = strings.TrimSuffix(text, ".") + ". " + f.Hint
	}
	return text
}

// Findings are why a memory refuses a change. As an error they print one a line.
type Findings []Finding

func (fs Findings) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// A Triple is one statement. Each part is a term as Turtle writes it: <https://example.org/a>, "text"@en, 5.
type Triple struct {
	Subject   string `json:"subject"`
	Predicate string `json:"predicate"`
	Object    string `json:"object"`
}

// A FactsDiff is what a proposal does to a memory. A list is only a part of the whole if it is shorter than its count.
type FactsDiff struct {
	Added   int      `json:"added"`
	Removed int      `json:"removed"`
	Add     []Triple `json:"add,omitempty"`
	Retract []Triple `json:"retract,omitempty"`
	// The rules would then conclude those in Infer, and no longer those in Lose.
	Inferred int       `json:"inferred"`
	Lost     int       `json:"lost"`
	Infer    []Triple  `json:"infer,omitempty"`
	Lose     []Triple  `json:"lose,omitempty"`
	Warnings []Finding `json:"warnings,omitempty"`
	// Similar holds, for a batch, the facts that read like those that it writes.
	Similar []Hit `json:"similar,omitempty"`
	// Errors say why a pending proposal could not be approved as the memory now is.
	Errors []Finding `json:"errors,omitempty"`
}

// An Edit is a reviewer's change to the statements of a pending proposal. Its parts apply in this order.
type Edit struct {
	// Revision, unless it is zero, is the one that the reviewer saw.
	Revision int `json:"revision,omitempty"`
	// Delete takes statements out of the proposal, whether it adds or retracts them.
	Delete  []Triple      `json:"delete,omitempty"`
	Replace []Replacement `json:"replace,omitempty"`
	// Rename gives resources other IRIs in all the statements that are added.
	Rename map[string]string `json:"rename,omitempty"`
	// Merge is Rename to resources that exist. These keep their labels, and the values of which they may have no more.
	Merge map[string]string `json:"merge,omitempty"`
}

// A Replacement gives an added statement another object.
type Replacement struct {
	Triple
	With string `json:"with"`
}
