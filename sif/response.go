package sif

import (
	"encoding/json"
	"strconv"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// Status says how a batch ended.
type Status string

// The statuses.
const (
	OK      Status = "ok"      // it ran, and its writes are durable
	Pending Status = "pending" // it waits for a person; nothing is written yet
	Refused Status = "refused" // nothing was written, and the errors say how to fix it
	Failed  Status = "failed"  // nothing was written: a store was unreachable or timed out
	Unknown Status = "unknown" // its writes may or may not have happened
)

// A Response is the answer to a batch.
type Response struct {
	Status Status `json:"status"`
	DryRun bool   `json:"dryRun"`
	// NeedsApproval says that a dry run would have waited for a person.
	NeedsApproval bool        `json:"needsApproval"`
	Proposal      string      `json:"proposal"`   // the proposal that holds a Pending or Unknown batch
	Results       []Result    `json:"results"`    // one for each operation
	Errors        Errors      `json:"errors"`     // unless the status is OK or Pending
	Retryable     bool        `json:"retryable"`  // a Failed batch may succeed if it is sent again
	RetryAfter    int         `json:"retryAfter"` // seconds to wait before that, if the server is too busy
	Trace         []Statement `json:"trace"`      // for an administrator who asked for it

	// Warnings and Similar are those of a [FactsResponse], for a batch that writes to the memory.
	Warnings []Finding `json:"warnings"`
	Similar  []Hit     `json:"similar"`
}

// A Result is what one operation returned.
type Result struct {
	Op       Verb   `json:"op"`
	Entity   string `json:"entity"`
	Relation string `json:"relation"` // of a link or unlink
	Command  string `json:"command"`  // of a call
	// As is the name of a find that later operations may use.
	As string `json:"as"`
	// Count is how many rows a write changed.
	Count int `json:"count"`
	// Created, Updated and Unchanged say what an upsert did with its rows. The first two add up to Count.
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	// Rows are the rows found, the groups of an aggregate, or the rows that a
	// write left behind. They are nil for a single Value, and for a find with As and no fields.
	Rows []Row `json:"rows"`
	// Value is the value of an aggregate without groups.
	Value Value `json:"value"`
	// Values are those that a command returns. They are nil unless the batch only reads, or has committed.
	Values *Row `json:"values"`
	// More says that rows follow those returned.
	More bool `json:"more"`
	// Next is what [Op.After] takes to get those rows.
	Next string `json:"next"`
	// Pager, if set, tells where the page would go on if it were cut.
	Pager Pager `json:"-"`
	// Truncated lists the paths of the relation steps that hit their limit.
	Truncated []string `json:"truncated"`
	// Cut says how many rows were left out to keep the result small enough for a model.
	Cut int `json:"cut"`
}

// A Pager knows the places of a find's rows.
type Pager interface {
	// After returns what [Op.After] takes to get the rows that follow the first n of the result.
	After(n int) string
}

// A Statement is one native query that a batch caused.
type Statement struct {
	Index  int     `json:"index"` // of the operation
	Source string  `json:"source"`
	Query  string  `json:"query"`
	Args   []Value `json:"args,omitempty"`
	Rows   int     `json:"rows"`
	Millis float64 `json:"ms"`
}

// MarshalJSON writes only the fields that apply to the status.
func (r Response) MarshalJSON() ([]byte, error) {
	w := objectWriter{b: make([]byte, 0, 512)}
	w.put("status", string(r.Status), true)
	w.put("dryRun", true, r.DryRun)
	w.put("needsApproval", true, r.NeedsApproval)
	w.put("proposal", r.Proposal, r.Proposal != "")
	if len(r.Results) > 0 {
		w.key("results")
		w.b = append(w.b, '[')
		for i, result := range r.Results {
			if i > 0 {
				w.b = append(w.b, ',')
			}
			result.write(&w)
		}
		w.b = append(w.b, ']')
	}
	w.put("warnings", r.Warnings, len(r.Warnings) > 0)
	w.put("similar", r.Similar, len(r.Similar) > 0)
	w.put("errors", r.Errors, len(r.Errors) > 0)
	w.put("retryable", r.Retryable, r.Status == Failed)
	w.put("retryAfter", r.RetryAfter, r.RetryAfter > 0)
	w.put("trace", r.Trace, len(r.Trace) > 0)
	return append(w.b, '}'), w.err
}

// MarshalJSON writes only the fields that apply to the verb.
func (r Result) MarshalJSON() ([]byte, error) {
	var w objectWriter
	r.write(&w)
	return w.b, w.err
}

func (r Result) write(w *objectWriter) {
	w.open = false
	w.put("op", string(r.Op), true)
	w.put("entity", r.Entity, r.Entity != "")
	w.put("relation", r.Relation, r.Relation != "")
	w.put("as", r.As, r.As != "")
	w.put("command", r.Command, r.Command != "")
	if r.Values != nil {
		w.put("values", *r.Values, true)
	}
	if r.Op != Find && r.Op != Call {
		w.key("count")
		w.b = strconv.AppendInt(w.b, int64(r.Count), 10)
	}
	if r.Created+r.Updated+r.Unchanged > 0 {
		w.put("created", int64(r.Created), true)
		w.put("updated", int64(r.Updated), true)
		w.put("unchanged", int64(r.Unchanged), true)
	}
	w.put("value", r.Value, r.Op == Find && r.Rows == nil && r.As == "")
	w.put("rows", r.Rows, r.Rows != nil)
	w.put("more", r.More, r.More || (r.Op == Find && r.Rows != nil))
	w.put("next", r.Next, r.Next != "")
	w.put("truncated", r.Truncated, len(r.Truncated) > 0)
	w.put("cut", int64(r.Cut), r.Cut > 0)
	w.b = append(w.b, '}')
}

// UnmarshalJSON keeps the text of numbers, as [Row.UnmarshalJSON] does.
func (r *Result) UnmarshalJSON(data []byte) error {
	type plain Result
	fields := struct {
		*plain
		Value json.RawMessage `json:"value"`
	}{plain: (*plain)(r)}
	if err := json.Unmarshal(data, &fields); err != nil || fields.Value == nil {
		return err
	}
	n, err := doc.ParseJSON(fields.Value, doc.DefaultDepth)
	if err == nil {
		r.Value = valueOf(n)
	}
	return err
}

// An objectWriter writes JSON straight into one buffer: most of the time that a
// large find takes would otherwise go into encoding its rows.
type objectWriter struct {
	b    []byte
	open bool
	err  error
}

func (w *objectWriter) key(name string) {
	separator := byte('{')
	if w.open {
		separator = ','
	}
	w.open = true
	w.b = append(doc.AppendString(append(w.b, separator), name), ':')
}

// put writes a member, if it applies and nothing has failed.
func (w *objectWriter) put(name string, v Value, applies bool) {
	if applies && w.err == nil {
		w.key(name)
		w.b, w.err = appendValue(w.b, v)
	}
}
