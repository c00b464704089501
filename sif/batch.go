// Package sif holds the Structured Intent Format: the batches that an agent
// sends in the words of an ontology, and the answers that it gets.
package sif

import "github.com/ontogate/ontogate/internal/base/doc"

// A Batch is a list of operations that run as one transaction.
type Batch struct {
	Reason string `json:"reason,omitempty"` // shown to reviewers, kept in the audit log
	DryRun bool   `json:"dryRun,omitempty"` // return the results and change nothing
	// IdempotencyKey makes a repeat of the batch return its first result.
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
	Operations     []Op   `json:"operations"`
}

// A Verb says what an operation does.
type Verb string

// The seven verbs.
const (
	Find       Verb = "find"
	Create     Verb = "create"
	Update     Verb = "update"
	Delete     Verb = "delete"
	Transition Verb = "transition"
	Link       Verb = "link"
	Unlink     Verb = "unlink"
)

// Call runs one of the domain's commands.
const Call Verb = "call"

// Verbs lists the verbs on entities, which are all but [Call].
func Verbs() []Verb { return []Verb{Find, Create, Update, Delete, Transition, Link, Unlink} }

// An Op is one intent. Which fields apply depends on its verb; others are refused.
type Op struct {
	Op     Verb   `json:"op"`
	Entity string `json:"entity,omitempty"`

	// Which rows: those that pass all Filters, one of Either, and each step's Match.
	Filters   Filters   `json:"filters,omitzero"`
	Either    []Filters `json:"either,omitzero"`
	Relations []Step    `json:"relations,omitempty"`
	// Ref names the row of an earlier create as the target of a write.
	Ref string `json:"ref,omitempty"`
	// Expect is how many rows a write's target must match; nil means one.
	Expect *int `json:"expect,omitempty"`

	Fields    []string   `json:"fields,omitzero"` // nil means all
	Aggregate *Aggregate `json:"aggregate,omitempty"`
	Compute   []Computed `json:"compute,omitempty"`
	// Having filters by the names of the result: groups, measures and computed values.
	Having Filters `json:"having,omitzero"`
	Sort   []Sort  `json:"sort,omitempty"`
	// Similar takes the place of Sort.
	Similar *Similar `json:"similar,omitempty"`
	Limit   *int     `json:"limit,omitempty"`
	Offset  int      `json:"offset,omitempty"`
	// After is the [Result.Next] of the page before. It takes the place of Offset.
	After string `json:"after,omitempty"`

	Data Data `json:"data,omitempty"`
	// Rows takes the place of Data, to create several rows. Besides properties, their names may be paths
	// such as "owner.email", which set a relation to the one row with that value: see also [KeyOrLabel].
	Rows []Row `json:"rows,omitzero"`
	// OnExisting makes a create an upsert. On names the key or the unique set by which rows match; nil means the key.
	OnExisting OnExisting `json:"onExisting,omitempty"`
	On         []string   `json:"on,omitempty"`
	// Resolve sets to-one relations by looking their rows up.
	Resolve map[string]Lookup `json:"resolve,omitempty"`
	// As names a created row, or the result of a find, for the operations that follow.
	As string `json:"as,omitempty"`

	Transition string `json:"transition,omitempty"`

	Relation string `json:"relation,omitempty"`
	// From is an end of a link. In a find, its Ref names the earlier find whose result is read in place of Entity.
	From *Lookup `json:"from,omitempty"`
	To   *Lookup `json:"to,omitempty"`

	Command string `json:"command,omitempty"`
	// Args holds the arguments of a call. One that is a list or a record may be anything that encodes as such in JSON.
	Args Data `json:"args,omitempty"`
}

// OnExisting says what an upsert does with a row that exists already.
type OnExisting string

// The choices for a row that exists.
const (
	UpdateExisting OnExisting = "update"
	SkipExisting   OnExisting = "skip"
)

// KeyOrLabel ends a path in [Op.Rows] whose values name a related row by its key or by its label: "owner._keyOrLabel".
const KeyOrLabel = "_keyOrLabel"

// Similar orders rows by how near a text property is to a text in meaning, nearest first.
type Similar struct {
	Field string `json:"field"`
	Text  string `json:"text"`
}

// Filters hold a condition for each property, or path through to-one relations. All must hold.
type Filters map[string]Condition

// A Condition compares a property by one or more operators. All must hold.
// In, ContainsInOrder and their negations take a []Value. An [Operand] may stand for a value or a list.
type Condition map[Operator]Value

// Is returns the condition that a property equals v, or is null if v is nil.
func Is(v Value) Condition { return Condition{Eq: v} }

// An Operator compares a property with a value.
type Operator string

// The operators. Ne and those that start with Not keep rows whose value is null. Those from Contains to
// EqIgnoreCase ignore letter case and know no wildcards. Has looks for an element of a JSON array.
const (
	Eq                 Operator = "eq"
	Ne                 Operator = "ne"
	Gt                 Operator = "gt"
	Gte                Operator = "gte"
	Lt                 Operator = "lt"
	Lte                Operator = "lte"
	In                 Operator = "in"
	NotIn              Operator = "notIn"
	Contains           Operator = "contains"
	NotContains        Operator = "notContains"
	ContainsInOrder    Operator = "containsInOrder"
	NotContainsInOrder Operator = "notContainsInOrder"
	StartsWith         Operator = "startsWith"
	EndsWith           Operator = "endsWith"
	EqIgnoreCase       Operator = "eqIgnoreCase"
	Has                Operator = "has"
)

// Operators lists the operators.
func Operators() []Operator {
	return []Operator{Eq, Ne, Gt, Gte, Lt, Lte, In, NotIn, Contains, NotContains, ContainsInOrder, NotContainsInOrder, StartsWith, EndsWith, EqIgnoreCase, Has}
}

// Data holds the values to write, by property.
type Data map[string]Value

// Add is a value in an update's [Data] that changes a number by an amount.
type Add struct {
	Amount Value `json:"add"`
}

// MultiplyBy is a value in an update's [Data] that multiplies a number. The product is rounded to the property's scale.
type MultiplyBy struct {
	Factor Value `json:"multiply"`
}

// Now is a value in [Data] that stands for the time of the batch, or for its day. Now must be true.
type Now struct {
	Now Value `json:"now"`
}

// A Lookup names exactly one row: by Ref, or by what it matches.
type Lookup struct {
	Entity    string    `json:"entity,omitempty"`
	Filters   Filters   `json:"filters,omitzero"`
	Either    []Filters `json:"either,omitzero"`
	Relations []Step    `json:"relations,omitempty"`
	Ref       string    `json:"ref,omitempty"`
	// Expect, on one end of a link or unlink, is how many rows must match in place of one.
	Expect *int `json:"expect,omitempty"`
}

// A Step follows a relation, and returns its rows nested under its name.
type Step struct {
	Rel       string    `json:"rel"`
	Entity    string    `json:"entity,omitempty"` // repeats or narrows the relation's target
	Filters   Filters   `json:"filters,omitzero"`
	Either    []Filters `json:"either,omitzero"`
	Relations []Step    `json:"relations,omitempty"`
	Fields    []string  `json:"fields,omitzero"` // nil means all; empty returns no rows
	Sort      []Sort    `json:"sort,omitempty"`
	Limit     *int      `json:"limit,omitempty"`
	Match     Match     `json:"match,omitempty"`
}

// Match says which parent rows a step keeps. Unset, it is Some if the step filters, else Optional.
type Match string

// The ways to match.
const (
	Some     Match = "some"
	None     Match = "none"
	Optional Match = "optional"
)

// A Sort orders rows by a field. Nulls come last in both directions.
type Sort struct {
	Field string    `json:"field"`
	Dir   Direction `json:"dir,omitempty"`
}

// Direction is the order of a [Sort]; unset, it is Asc.
type Direction string

// The directions.
const (
	Asc  Direction = "asc"
	Desc Direction = "desc"
)

// A Caller is the user on whose behalf a batch runs, the role that confines it, and what else its credential says.
type Caller struct {
	User   string `json:"user,omitempty"`
	Role   string `json:"role,omitempty"`
	Claims Claims `json:"claims,omitzero"`
}

// UnmarshalJSON reads a batch as [Parse] does.
func (b *Batch) UnmarshalJSON(data []byte) (err error) {
	*b, err = Parse(data)
	return err
}

// MarshalJSON writes the From of a find as the name that it is.
func (op Op) MarshalJSON() ([]byte, error) {
	type plain Op
	if op.Op != Find || op.From == nil || op.From.Ref == "" {
		return doc.Marshal(plain(op))
	}
	return doc.Marshal(struct {
		plain
		From string `json:"from"`
	}{plain(op), op.From.Ref})
}
