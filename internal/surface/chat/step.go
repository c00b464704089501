package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/surface/chat/model"
	"github.com/ontogate/ontogate/internal/surface/tools"
	"github.com/ontogate/ontogate/sif"
)

// A Step is one call of a tool, as people see it.
type Step struct {
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// The rest is empty until the tool has answered. Result is what the model got.
	Result  json.RawMessage `json:"result,omitempty"`
	IsError bool            `json:"isError,omitempty"`
	// Queries are for an administrator only.
	Queries []sif.Statement `json:"queries,omitempty"`
	Millis  float64         `json:"ms,omitempty"`
}

// StepOf puts a call together with its result, which may be the zero entry.
func StepOf(call model.Call, result Entry) Step {
	s := Step{ID: call.ID, Tool: call.Name, Arguments: json.RawMessage(call.Arguments), IsError: result.IsError, Queries: result.Queries, Millis: result.Millis}
	if !json.Valid(s.Arguments) {
		s.Arguments, _ = json.Marshal(call.Arguments) // a string always can be
	}
	if result.Text != "" {
		s.Result = json.RawMessage(result.Text)
	}
	return s
}

// Status returns how the step ended, or "" while it runs.
func (s Step) Status() sif.Status {
	var answer struct {
		Status sif.Status `json:"status"`
	}
	switch {
	case s.Result == nil:
		return ""
	case json.Unmarshal(s.Result, &answer) == nil && answer.Status != "":
		return answer.Status
	}
	return sif.OK
}

// Summary says in a few words what the step asks for.
func (s Step) Summary() string {
	batch, _ := sif.Parse(s.Arguments) // as much as can be read
	if len(batch.Operations) == 0 {
		return strings.ReplaceAll(s.Tool, "_", " ")
	}
	var parts []string
	for _, op := range batch.Operations[:min(3, len(batch.Operations))] {
		parts = append(parts, Headline(op))
	}
	if more := len(batch.Operations) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", ")
}

// Headline names an operation: "find Matter", "Engage Matter", "link team".
func Headline(op sif.Op) string {
	verb := string(op.Op)
	if op.Transition != "" {
		verb = op.Transition
	} else if op.Aggregate != nil {
		verb = cmp.Or(string(op.Aggregate.Fn), "measure")
	}
	if op.Op == sif.Find && op.From != nil {
		op.Entity = op.From.Ref
	}
	return cmp.Or(strings.TrimSpace(verb+" "+op.Entity+op.Relation+op.Command), "unreadable operation")
}

// A Write is a call that has committed, has made a proposal, or may have committed.
type Write struct {
	Call string `json:"call"`
	// Status is ok for one that has committed, pending for a proposal, or unknown.
	Status   sif.Status `json:"status"`
	Summary  string     `json:"summary"`
	Proposal string     `json:"proposal,omitempty"`
}

func writeOf(s Step, r tools.Result) *Write {
	w := &Write{Call: s.ID, Status: s.Status(), Summary: s.Summary()}
	switch {
	case w.Status == sif.Pending || w.Status == sif.Unknown:
		var answer struct {
			Proposal string `json:"proposal"`
		}
		_ = json.Unmarshal(r.JSON, &answer) // it has a status, so it is an object
		w.Proposal = answer.Proposal
		return w
	case r.Committed:
		return w
	}
	return nil
}

// describeWrites says what a turn that ended early has written.
func describeWrites(writes []Write) string {
	if len(writes) == 0 {
		return "Nothing was written in this turn."
	}
	var sentences []string
	for _, w := range writes {
		switch w.Status {
		case sif.OK:
			sentences = append(sentences, "This did commit: "+w.Summary+".")
		case sif.Pending:
			sentences = append(sentences, fmt.Sprintf("This waits for review as %s: %s.", w.Proposal, w.Summary))
		default:
			sentences = append(sentences, "This may or may not have committed: "+w.Summary+".")
		}
	}
	return strings.Join(sentences, " ")
}
