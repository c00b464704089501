package ontology

import (
	"slices"

	"github.com/ontogate/ontogate/sif"
)

// A Command is a named operation of the business. Its caller gives the arguments, and its steps run with the author's rights.
type Command struct {
	Name        string
	Description string
	Pos         Position

	Params []*Param
	Steps  []*Step
	// Returns is a find that runs last, as the caller. Values are returned in its place, whatever they read.
	Returns *sif.Op
	Values  []Binding
}

// A Param is a parameter of a command, or a field of one that is a record.
type Param struct {
	// Property has its name, its default and whether it is required, and the type and bounds of a plain value.
	*Property
	// Row, if set, is the entity of the row whose key is given. Fields, if set, makes it a record.
	Row    *Entity
	Fields []*Param
	// Many makes it a list. MaxItems is zero if only the limits bound that.
	Many               bool
	MinItems, MaxItems int
}

// A Step is one step of a command or an action. One of Op, Check, Let and Steps is set.
type Step struct {
	// When, unless it is empty, is the condition on which the step runs.
	When string `json:"when,omitempty"`

	// Op is an intent whose values may hold ${…}, and whose refs are expressions.
	Op *sif.Op `json:"op,omitempty"`

	Check   string `json:"check,omitempty"`
	Message string `json:"message,omitempty"`

	Let []Binding `json:"let,omitempty"`

	// Steps run once or, with For, for each item of the list In, under that name.
	For   string  `json:"for,omitempty"`
	In    string  `json:"in,omitempty"`
	Steps []*Step `json:"steps,omitempty"`

	Pos Position `json:"-"`
}

// A Binding gives a name to the value of an expression.
type Binding struct {
	Name, Expression string
	Pos              Position `json:"-"`
}

func (c *Command) String() string { return c.Name }
func (b Binding) String() string  { return b.Name }

// Command returns the command of that name in any letter case, or nil.
func (o *Ontology) Command(name string) *Command { return findByName(o.Commands, name) }

// Writes reports whether an operation may change rows. The name is that of its command, if it is a call.
func (o *Ontology) Writes(verb sif.Verb, command string) bool {
	if c := o.Command(command); c != nil && verb == sif.Call {
		return c.Writes()
	}
	return verb != sif.Find
}

// Writes reports whether any of the command's steps is a write.
func (c *Command) Writes() bool {
	return slices.ContainsFunc(Intents(c.Steps), func(op sif.Op) bool { return op.Op != sif.Find })
}

// Intents returns the intents among some steps, at any depth.
func Intents(steps []*Step) (ops []sif.Op) {
	for _, s := range steps {
		if s.Op != nil {
			ops = append(ops, *s.Op)
		}
		ops = append(ops, Intents(s.Steps)...)
	}
	return ops
}

// AllParams returns some parameters, each followed by its fields at any depth.
func AllParams(params []*Param) (all []*Param) {
	for _, p := range params {
		all = append(append(all, p), AllParams(p.Fields)...)
	}
	return all
}
