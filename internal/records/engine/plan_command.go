package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A commandCall is a planned call of a command.
type commandCall struct {
	view    *view
	command *ontology.Command
	outline *outline
	args    []argument // one for each parameter
}

// An argument is a valid value for a parameter, for one of its items, or for one of its fields.
type argument struct {
	param *ontology.Param
	path  string
	// literal is a plain value, or the key of one of rows. It is null for a list or a record.
	literal
	rows *table
	// parts are the items of a list, or the fields of a record.
	parts  []argument
	isList bool
}

func (p *planner) commandCall(op *sif.Op) operation {
	command, ok := named(p.role.Commands, op.Command)
	if !ok {
		hint := nearest.Hint(op.Command, nearest.Names(p.role.Commands))
		if op.Command == "" {
			p.fail(sif.Required, "command", hint, "a command must be named")
		} else {
			p.fail(sif.UnknownCommand, "command", hint, "there is no command %s", nearest.Clip(op.Command))
		}
		return nil
	}
	text, err := doc.Marshal(op.Args)
	given, _ := doc.ParseJSON(text, doc.DefaultDepth)
	if err != nil || given == nil {
		p.fail(sif.Malformed, "args", "", "the arguments cannot be written as JSON")
		return nil
	}
	c := &commandCall{view: p.view, command: command, outline: p.engine.commandOutline(command)}
	c.args = p.arguments(command.Name, command.Params, given, "args")
	if first := c.outline.firstWrite; first != nil {
		p.writable(&write{entity: first.entity}, "command")
	}
	p.recordCall(c)
	if c.outline.returns != nil { // which is planned again once its values are known
		p.returned(c.outline, p.engine.templateChecker(c.outline.scope))
	}
	return c
}

// returned plans the find that a command returns.
func (p *planner) returned(o *outline, expand expander) *find {
	outer := *p
	p.expand = expand
	p.finds = nil
	defer func() {
		p.expand = outer.expand
		p.finds = outer.finds
	}()
	f, _ := p.operation(o.returns).(*find)
	return f
}

// arguments reads the members of an object for the parameters of a command, or the fields of a record.
func (p *planner) arguments(owner string, params []*ontology.Param, given *doc.Node, path string) []argument {
	for _, m := range given.Items {
		if _, known := named(params, m.Key); !known {
			p.fail(sif.UnknownField, at(path, m.Key), nearest.Hint(m.Key, nearest.Names(params)), "%s takes no %s", owner, nearest.Clip(m.Key))
		} else if given.Member(m.Key) != m {
			p.fail(sif.Malformed, at(path, m.Key), "Give it once.", "%s is given twice", m.Key)
		}
	}
	args := make([]argument, len(params))
	for i, param := range params {
		a := argument{param: param, path: at(path, param.Name), isList: param.Many}
		switch m := given.Member(param.Name); {
		case m != nil && m.Kind != doc.Null && param.Many:
			a.parts = p.items(param, decoded(m), a.path)
		case m != nil && m.Kind != doc.Null:
			a = p.argument(param, m, a.path)
		case param.Required:
			p.fail(sif.Required, a.path, describeParam(param), "%s needs %s", owner, param.Name)
		case param.Default != nil || param.DefaultFrom != "":
			p.defaultArgument(&a)
		}
		args[i] = a
	}
	return args
}

// decoded opens a list or an object that was sent as a JSON-encoded string.
func decoded(n *doc.Node) *doc.Node {
	if n.Kind == doc.String {
		if inner, err := doc.ParseJSON([]byte(n.Text), doc.DefaultDepth); err == nil && (inner.Kind == doc.List || inner.Kind == doc.Object) {
			return inner
		}
	}
	return n
}

func (p *planner) items(param *ontology.Param, given *doc.Node, path string) (items []argument) {
	list := given.Items
	if given.Kind != doc.List {
		list = []*doc.Node{given}
	}
	if most := cmp.Or(param.MaxItems, p.limits.RowsWritten); len(list) < param.MinItems || len(list) > most {
		p.fail(sif.InvalidValue, path, fmt.Sprintf("Give %d to %d.", param.MinItems, most), "%s has %d items", param.Name, len(list))
		return nil
	}
	for i, item := range list {
		items = append(items, p.argument(param, item, fmt.Sprintf("%s[%d]", path, i)))
	}
	return items
}

// argument reads one value, which is not a list of the parameter's.
func (p *planner) argument(param *ontology.Param, given *doc.Node, path string) argument {
	a := argument{param: param, path: path}
	switch record := decoded(given); {
	case given.Kind == doc.Null:
		p.fail(sif.Required, path, describeParam(param), "an item of %s is null", param.Name)
	case param.Fields != nil && record.Kind != doc.Object:
		p.fail(sif.InvalidValue, path, describeParam(param), "%s takes an object, not %s", param.Name, given.Kind)
	case param.Fields != nil:
		a.parts = p.arguments(param.Name, param.Fields, record, path)
	case given.Scalar() && (param.Type != ontology.JSON || param.Row != nil):
		p.parseArgument(&a, given.Text)
	default:
		p.parseArgument(&a, sif.JSON(given.JSON()))
	}
	return a
}

func (p *planner) parseArgument(a *argument, raw sif.Value) {
	prop := a.param.Property
	if e := a.param.Row; e != nil {
		key := e.Key[0]
		prop = &ontology.Property{Name: a.param.Name, Type: key.Type, Values: key.Values, Scale: key.Scale, MorePlaces: key.MorePlaces, Adopted: key.Adopted}
		a.rows = p.table(e, sif.Call, a.path)
	}
	var err error
	a.value, err = prop.Parse(raw)
	if err == nil {
		err = prop.Validate(a.value)
	}
	if err != nil {
		problem := invalid(prop, err)
		if a.rows != nil {
			problem.Hint = describeParam(a.param)
		}
		p.report(a.path, problem)
	}
}

func (p *planner) defaultArgument(a *argument) {
	if a.param.DefaultFrom == "" {
		a.value = a.param.Default
		return
	}
	expand := p.engine.evaluator(p.engine.domain.Exprs.Over(nil), &expr.Vars{Caller: p.caller, Now: p.now}, nil)
	v, err := expand(a.param.DefaultFrom, a.param.Property)
	if err != nil || v.value == "" {
		p.fail(sif.Required, a.path, describeParam(a.param), "%s has no default for this caller", a.param.Name)
		return
	}
	a.volatile = v.volatile
	p.parseArgument(a, v.value)
}

func describeParam(param *ontology.Param) string {
	one := describeType(param.Property)
	switch {
	case param.Row != nil:
		one = fmt.Sprintf("Give the %s of one %s.", param.Row.Key[0].Name, param.Row.Name)
	case param.Fields != nil:
		one = "Give an object with: " + strings.Join(nearest.Names(param.Fields), ", ") + "."
	}
	if param.Many {
		return "It is a list. For each item: " + one
	}
	return one
}

// recordCall notes a call, with all that its steps may do.
func (p *planner) recordCall(c *commandCall) {
	for _, s := range c.outline.stores {
		if !slices.Contains(p.stores, s) {
			p.stores = append(p.stores, s)
		}
	}
	if !p.recordsUses {
		return
	}
	call := sif.Use{Op: sif.Call, Command: c.command.Name, Data: sif.Data{}}
	for _, a := range c.args {
		call.Data[a.param.Name] = a.plain()
	}
	p.uses = append(p.uses, call)
	for _, use := range c.outline.uses {
		use.Fields = slices.Clone(use.Fields) // more may be added
		p.uses = append(p.uses, use)
		// The role may not have the subtypes, for which the authorizers would then not be asked.
		for _, subtype := range p.engine.domain.Ontology.Entity(use.Entity).Concrete() {
			if subtype.Name != use.Entity && use.Op != sif.Create {
				repeated := use
				repeated.Entity = subtype.Name
				p.uses = append(p.uses, repeated)
			}
		}
	}
}

// plain returns the argument as it was understood: a value, or JSON for a list or a record.
func (a argument) plain() sif.Value {
	var parts sif.Row
	for _, part := range a.parts {
		parts.Names = append(parts.Names, part.param.Name)
		parts.Values = append(parts.Values, part.plain())
	}
	var text []byte
	switch {
	case a.isList:
		text, _ = doc.Marshal(append([]sif.Value{}, parts.Values...)) // they have been parsed
	case a.parts != nil:
		text, _ = parts.MarshalJSON()
	default:
		return a.value
	}
	return sif.JSON(text)
}
