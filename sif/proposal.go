package sif

import "time"

// State says where a proposal stands.
type State string

// The states. Only StatePending can be decided, and only StateUnknown settled.
const (
	StatePending  State = "pending"
	StateApproved State = "approved"
	StateRejected State = "rejected"
	StateStale    State = "stale"   // it was approved, but would no longer do what the reviewer saw
	StateExpired  State = "expired" // no one decided in time
	StateUnknown  State = "unknown" // it was sent to a store whose answer was lost
	// StateWithdrawn is that of a proposal which its proposer has taken back.
	StateWithdrawn State = "withdrawn"
)

// States lists the states.
func States() []State {
	return []State{StatePending, StateApproved, StateRejected, StateStale, StateExpired, StateWithdrawn, StateUnknown}
}

// A Proposal is a change that waits, or waited, for a person. It shows only what its reader's role may see.
type Proposal struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"` // "records" or "memory"
	State State  `json:"state"`
	// Revision counts from one, and grows each time the proposal is edited.
	Revision int       `json:"revision"`
	Caller   Caller    `json:"caller"`
	Reason   string    `json:"reason,omitempty"`
	Summary  string    `json:"summary,omitempty"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	// Rules are why it needs a person, and who that may be.
	Rules []Rule `json:"rules,omitempty"`
	// Editors are the users who have changed it since it was proposed.
	Editors  []string  `json:"editors,omitempty"`
	Decision *Decision `json:"decision,omitempty"`

	// The rest is left out of a list.

	Operations []Op     `json:"operations,omitempty"`
	Changes    []Change `json:"changes,omitempty"`
	// Facts are the statements of a proposal of the kind "memory", or those that a batch for the memory amounts to.
	Facts *FactsDiff `json:"facts,omitempty"`
	// Actions names the deliveries that approval sets off.
	Actions []string `json:"actions,omitempty"`
	// Deliveries holds each one's recipients and content, in the same order.
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// SideEffects are what the store writes by itself. Only reviewers get them.
	SideEffects []SideEffect `json:"sideEffects,omitempty"`
	// Undoes holds the audit records of the writes that it takes back, and Irreversible says what of them it cannot.
	Undoes       []int64  `json:"undoes,omitempty"`
	Irreversible []string `json:"irreversible,omitempty"`
	// Basis lists the values that the rules' conditions have read.
	Basis []string `json:"basis,omitempty"`
	// Current says whether approving a pending proposal now would do what it shows.
	// It is nil if that could not be found out, or some of the diff is hidden from the reader.
	Current *bool `json:"current,omitempty"`
	// Difference says how a proposal that is stale, or no longer current, differs from what it shows.
	Difference []string `json:"difference,omitempty"`
	// Results are those of an approved batch, for its proposer.
	Results []Result `json:"results,omitempty"`
}

// A Delivery is an action that follows an approval: a mail, a webhook, a Go function, or operations on another source.
type Delivery struct {
	Action string `json:"action"`
	// Withheld says that it is made from data that the reader may not see, so the rest is empty.
	Withheld bool `json:"withheld,omitempty"`
	// To holds the addresses of a mail or, for a reviewer, the scheme and host of a webhook.
	To      []string `json:"to,omitempty"`
	Subject string   `json:"subject,omitempty"`
	Body    string   `json:"body,omitempty"`
	// Row is what a webhook or a Go function is sent.
	Row *Row `json:"row,omitempty"`
	// Operations write to another source, with Values in place of their ${…}.
	Operations []Op `json:"operations,omitempty"`
	Values     *Row `json:"values,omitempty"`
	// Provisional says that it holds a generated value, the time or the outcome of an add, which may come out differently.
	Provisional bool `json:"provisional,omitempty"`
}

// A Rule is what one approval rule asks of a decision.
type Rule struct {
	// Why says what the rule is about: "Issue of Invoice when row.total > 1000".
	Why      string   `json:"why,omitempty"`
	By       []string `json:"by,omitempty"` // the roles that may decide; empty for any
	FourEyes bool     `json:"fourEyes,omitempty"`
}

// A Decision is a person's approval or rejection of a proposal, or its proposer's withdrawal.
type Decision struct {
	Caller  Caller `json:"caller"`
	Comment string `json:"comment,omitempty"`
	// Revision, unless it is zero, is the one that the person saw. A decision on an older one is refused.
	Revision int       `json:"revision,omitempty"`
	Time     time.Time `json:"time,omitzero"`
}
