package sif

import (
	"fmt"
	"strings"
	"time"
)

// A Change is what a batch does to one row, or to one pair of linked rows.
type Change struct {
	Op     Verb   `json:"op"`
	Entity string `json:"entity"`
	// Key identifies the row. For a link or unlink it holds the keys of the ends, as from and to.
	Key        Row    `json:"key"`
	Label      string `json:"label,omitempty"`
	Transition string `json:"transition,omitempty"`
	Relation   string `json:"relation,omitempty"`
	// Command names the command during which it was made, if any.
	Command string `json:"command,omitempty"`
	// Cause is empty if an operation asked for the change, and otherwise "onDelete" or the name of an action.
	Cause  string `json:"cause,omitempty"`
	Before *Row   `json:"before,omitempty"` // nil for a create
	After  *Row   `json:"after,omitempty"`  // nil for a delete
	// Provisional names the values of After that may come out differently when a
	// proposal is approved: generated ones, the time, and the outcome of an add.
	Provisional []string `json:"provisional,omitempty"`
	// Added names the values that an add has changed, which an undo takes back by subtraction.
	Added []string `json:"added,omitempty"`
	// Automatic names the values that the store has set by itself, which an undo leaves to it. Of a new row, it names only times.
	Automatic []string `json:"automatic,omitempty"`
	// Masked names the values of which its reader is shown only a part.
	Masked []string `json:"masked,omitempty"`
	// Erased says that an erasure has removed some or all of its values, so that it can be neither replayed nor undone.
	Erased bool `json:"erased,omitempty"`
}

// A SideEffect is what a store wrote by itself during a batch: by a trigger, a rule or a foreign key.
type SideEffect struct {
	// Op is empty if a trigger's writes are not known.
	Op Verb `json:"op,omitempty"`
	// Entity, with Relation for a link or an unlink, names the rows. Table does, if the domain has no entity for it.
	Entity   string `json:"entity,omitempty"`
	Relation string `json:"relation,omitempty"`
	Table    string `json:"table,omitempty"`
	// Rows counts them. If the store cannot count, it is zero, and Cause names the trigger or foreign key that may fire.
	Rows  int    `json:"rows,omitempty"`
	Cause string `json:"cause,omitempty"`
}

// String words it for a reviewer: "the database deletes 5000 rows of Invoice".
func (e SideEffect) String() string {
	subject := strings.TrimSuffix(e.Entity+"."+e.Relation, ".")
	if e.Table != "" {
		subject = "the table " + e.Table
	}
	switch {
	case e.Op == "":
		return fmt.Sprintf("the database's %s may fire", e.Cause)
	case e.Rows == 0:
		return fmt.Sprintf("the database's %s may %s rows of %s", e.Cause, e.Op, subject)
	case e.Rows == 1:
		return fmt.Sprintf("the database %ss 1 row of %s", e.Op, subject)
	}
	return fmt.Sprintf("the database %ss %d rows of %s", e.Op, e.Rows, subject)
}

// An Event is a write as a guard or an action sees it. Webhooks and HTTP guards get it as JSON.
type Event struct {
	// ID is the same for every attempt to deliver one action. A guard's event has none.
	ID         string    `json:"id,omitempty"`
	Domain     string    `json:"domain"`
	Name       string    `json:"name"` // of the guard or action
	Time       time.Time `json:"time"`
	Caller     Caller    `json:"caller"`
	Op         Verb      `json:"op"`
	Entity     string    `json:"entity"`
	Transition string    `json:"transition,omitempty"`
	Row        Row       `json:"row"`
	Old        *Row      `json:"old,omitempty"` // the row before an update or a transition
}

// A Verdict is a guard's answer. The zero value denies.
type Verdict struct {
	Allow bool `json:"allow"`
	// Message tells the caller why not, in place of the guard's own message.
	Message string `json:"message,omitempty"`
}

// A Plan is a valid batch as an authorizer sees it, before anything is read or written.
type Plan struct {
	Domain string `json:"domain"`
	Caller Caller `json:"caller"`
	// Uses lists every entity that the batch may touch: through steps, paths,
	// rollups, lookups and onDelete too. The names are as the ontology spells them.
	Uses []Use `json:"uses"`
}

// A Use is one verb on one entity, or the call of a command.
type Use struct {
	Op         Verb     `json:"op"`
	Entity     string   `json:"entity"`
	Transition string   `json:"transition,omitempty"`
	Relation   string   `json:"relation,omitempty"`
	Command    string   `json:"command,omitempty"`
	Fields     []string `json:"fields,omitempty"` // that are read, or for a write, written
	// Data holds the values that a create or an update gives outright, or the arguments of a call.
	Data Data `json:"data,omitempty"`
}

// A Ruling is an authorizer's answer. The zero value denies. It can only take away from what the role allows.
type Ruling struct {
	Allow   bool   `json:"allow"`
	Message string `json:"message,omitempty"`
	// Where confines entities to the rows that pass these filters, as a role's `where` does.
	Where map[string]Filters `json:"where,omitempty"`
}
