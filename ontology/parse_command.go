package ontology

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedded"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/sif"
)

// builtInTool matches the names that a command cannot have, since it is a tool of that name.
var builtInTool = regexp.MustCompile(`(?i)^(read_sif|submit_sif|describe_domain|call_command|proposal_.*|memory_.*)$`)

// maxToolName is the longest name that every model provider takes for a tool.
const maxToolName = 63

func (p *parser) command(n *doc.Node) {
	switch {
	case !p.newName(n, "a command", n.Key, nearest.Names(p.Commands)):
		return
	case builtInTool.MatchString(n.Key):
		p.Fail(n, "Rename it.", "%s is a name of ontogate's own tools", n.Key)
	case len(n.Key) > maxToolName:
		p.Fail(n, "Shorten it.", "the name of a command may have %d characters", maxToolName)
	}
	c := &Command{Name: n.Key, Pos: p.At(n)}
	p.Commands = append(p.Commands, c)
	before := len(*p.Problems)
	p.Object(n, doc.Fields{
		"description": p.Text(&c.Description),
		"params":      func(m *doc.Node) { c.Params = p.params(m) },
		"steps":       func(m *doc.Node) { c.Steps = p.steps(m) },
		"returns":     func(m *doc.Node) { p.returns(c, m) },
	})
	if len(*p.Problems) > before { // what is left would only be reported again
		*c = Command{Name: c.Name, Pos: c.Pos}
	} else if c.Steps == nil && c.Returns == nil && c.Values == nil {
		p.Fail(n, "Give it steps, returns, or both.", "the command %s does nothing", c.Name)
	}
}

func (p *parser) returns(c *Command, n *doc.Node) {
	if n.Member("values") == nil {
		c.Returns = embedded.Find(p.Reader, n)
		return
	}
	p.Object(n, doc.Fields{"values": func(m *doc.Node) { c.Values = p.bindings(m) }})
}

func (p *parser) params(n *doc.Node) (params []*Param) {
	p.Each(func(m *doc.Node) {
		if p.newName(m, "a parameter", m.Key, nearest.Names(params)) {
			params = append(params, p.param(m))
		}
	})(n)
	return params
}

func (p *parser) param(n *doc.Node) *Param {
	param := &Param{Property: &Property{Name: n.Key, Pos: p.At(n), Required: true}, MinItems: 1}
	o := propertyOptions{typ: n}
	var fields *doc.Node
	if !n.Scalar() {
		o.typ = nil
		keys := o.valueKeys(p, param.Property)
		keys["properties"] = doc.Keep(&fields)
		keys["many"] = p.Bool(&param.Many)
		keys["minItems"] = p.Int(&param.MinItems, 0, math.MaxInt32)
		keys["maxItems"] = p.Int(&param.MaxItems, 1, math.MaxInt32)
		p.Object(n, keys)
		p.OneOf(n, "a parameter", "type", "properties")
	}
	switch {
	case fields != nil:
		param.Type = JSON
		param.Fields = p.params(fields)
		if param.Fields == nil {
			p.Fail(fields, "List them, as for an entity.", "%s has no properties", param.Name)
		}
	case o.typ != nil && !slices.Contains(typeNames, o.typ.Text) && findByName(p.ValueSets, o.typ.Text) == nil && p.Entity(o.typ.Text) != nil:
		param.Type = JSON
		param.Row = p.Entity(o.typ.Text)
		if len(param.Row.Key) != 1 {
			p.Fail(n, "Take the parts of its key, and find the row in a step.", "the key of %s is not one property, so it cannot be a parameter", param.Row.Name)
		}
	case !p.propertyType(param.Property, n, o.typ):
		return param
	}
	p.bounds(param.Property, o)
	p.paramOptions(param, n, o.defaultValue)
	return param
}

func (p *parser) paramOptions(param *Param, n, defaultValue *doc.Node) {
	switch {
	case !param.Many && (n.Member("minItems") != nil || n.Member("maxItems") != nil):
		p.Fail(n, "Add many: true.", "%s is not a list, so it has no number of items", param.Name)
	case param.MaxItems > 0 && param.MinItems > param.MaxItems:
		p.Fail(n, "", "the minItems of %s is above its maxItems", param.Name)
	case defaultValue == nil:
	case param.Many || param.Fields != nil:
		p.Fail(defaultValue, "Write required: false. A list that is left out is then empty, and a record null.", "a list or a record has no default")
	case param.Row != nil:
		param.Required = false
		p.Text(&param.DefaultFrom)(defaultValue)
	default:
		param.Required = false
		p.defaultValue(param.Property, defaultValue)
	}
}

// steps reads a list of steps. It is empty, and not nil, if any is malformed.
func (p *parser) steps(n *doc.Node) (steps []*Step) {
	before := len(*p.Problems)
	if n.Kind != doc.List || len(n.Items) == 0 {
		p.Fail(n, "Write [{op: …, entity: …}].", "expected a list of %s", strings.ToLower(n.Key))
	} else {
		p.List(func(m *doc.Node) { steps = append(steps, p.step(m)) })(n)
	}
	if len(*p.Problems) > before {
		return []*Step{}
	}
	return steps
}

func (p *parser) step(n *doc.Node) *Step {
	s := &Step{Pos: p.At(n)}
	if n.Member("op") != nil {
		p.intent(s, n)
		return s
	}
	before := len(*p.Problems)
	p.Object(n, doc.Fields{
		"op":      nil, // for the hint of an unknown key
		"when":    p.Text(&s.When),
		"check":   p.Text(&s.Check),
		"message": p.Text(&s.Message),
		"let":     func(m *doc.Node) { s.Let = p.bindings(m) },
		"for":     p.Text(&s.For),
		"in":      p.Text(&s.In),
		"steps":   func(m *doc.Node) { s.Steps = p.steps(m) },
	})
	p.OneOf(n, "a step", "when")
	switch kind := p.OneOf(n, "a step", "check", "let", "steps"); {
	case len(*p.Problems) > before:
	case s.For != "" || s.In != "":
		p.Need(n, "a loop", "for", "in", "steps")
	case kind == "check":
		p.Need(n, "a check", "message")
	case kind == "":
		p.Fail(n, "Give it one of op, check, let, for and steps.", "this step does nothing")
	case kind == "let" && s.When != "":
		p.Fail(n, "Write CONDITION ? A : B, or put the let into a block with steps.", "a let cannot have when: its names would have no value otherwise")
	}
	if s.Message != "" && s.Check == "" && len(*p.Problems) == before {
		p.Fail(n, "Remove it.", "only a check has a message")
	}
	return s
}

func (p *parser) intent(s *Step, n *doc.Node) {
	when := n.Member("when")
	if p.OneOf(n, "a step", "when") != "" {
		p.Text(&s.When)(when)
	}
	plain := *n
	plain.Items = slices.DeleteFunc(slices.Clone(n.Items), func(m *doc.Node) bool { return m == when })
	ops := embedded.Operations(p.Reader, &doc.Node{Kind: doc.List, Line: n.Line, Items: []*doc.Node{&plain}})
	if ops == nil {
		return
	}
	s.Op = &ops[0]
	if s.Op.Op == sif.Call {
		p.Fail(n, "Write its steps here.", "a step cannot call a command")
	}
}

func (p *parser) bindings(n *doc.Node) (bindings []Binding) {
	p.Each(func(m *doc.Node) {
		b := Binding{Name: m.Key, Pos: p.At(m)}
		p.Text(&b.Expression)(m)
		if p.newName(m, "a value", m.Key, nearest.Names(bindings)) {
			bindings = append(bindings, b)
		}
	})(n)
	if len(n.Items) == 0 && !n.Scalar() {
		p.Fail(n, "Write {NAME: EXPRESSION}.", "%s is empty", n.Key)
	}
	return bindings
}
