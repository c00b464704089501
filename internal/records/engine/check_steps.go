package engine

import (
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// An outline is what the steps of a command or an action may do, as far as that is known before they run.
type outline struct {
	firstWrite *write // nil if they only read
	stores     []*store
	uses       []sif.Use
	// scope has the names at their end.
	scope *expr.Scope
	// returns is the find that a command returns, with its ref turned into filters.
	returns  *sif.Op
	messages []shownValues
	problems doc.Problems
}

// shownValues are the properties that go into a message.
type shownValues struct {
	at      doc.Position
	selects []expr.Selection
}

// An outlineKey names a command, or an action and the entity that it follows.
type outlineKey struct {
	command *ontology.Command
	action  *ontology.Action
	entity  *ontology.Entity
}

func (e *Engine) commandOutline(c *ontology.Command) *outline {
	return e.outline(outlineKey{command: c}, func(s *stepChecker) { s.command(c) })
}

func (e *Engine) actionOutline(a *ontology.Action, entity *ontology.Entity) *outline {
	return e.outline(outlineKey{action: a, entity: entity}, func(s *stepChecker) { s.block(a.Steps, e.domain.Exprs.Over(entity)) })
}

func (e *Engine) outline(key outlineKey, check func(*stepChecker)) *outline {
	if known, ok := e.outlines.Load(key); ok {
		return known.(*outline)
	}
	s := e.newStepChecker()
	check(s)
	s.outline.firstWrite = s.planner.firstWrite
	s.outline.stores = s.planner.stores
	s.outline.uses = s.planner.uses
	s.outline.problems = s.problems
	e.outlines.Store(key, s.outline)
	return s.outline
}

// A stepChecker walks steps as the interpreter would, with types in place of values.
type stepChecker struct {
	*checker
	planner *planner
	outline *outline
	// selects holds the properties that went into the value of each name.
	selects map[string][]expr.Selection
}

func (e *Engine) newStepChecker() *stepChecker {
	c := e.newChecker()
	p := c.view.planner()
	p.recordsUses = true
	return &stepChecker{checker: c, planner: p, outline: new(outline), selects: map[string][]expr.Selection{}}
}

func (s *stepChecker) command(c *ontology.Command) {
	exprs := s.domain.Exprs
	for _, p := range c.Params {
		s.newName(p.Pos, p.Name, exprs.Over(nil))
	}
	for _, p := range ontology.AllParams(c.Params) {
		if p.DefaultFrom != "" {
			_, err := s.templateChecker(exprs.Over(nil))(p.DefaultFrom, p.Property)
			s.report(p.Pos, err)
		}
	}
	scope := s.block(c.Steps, exprs.Params(c))
	s.outline.scope = scope
	for _, b := range c.Values {
		s.typeOf(b.Pos, b.Expression, scope)
	}
	if c.Returns != nil {
		s.returns(c, scope)
	}
}

// returns checks the find that a command returns, for the author.
func (s *stepChecker) returns(c *ontology.Command, scope *expr.Scope) {
	op := *c.Returns
	if op.Ref != "" {
		e := s.rowOf(c.Pos, op.Ref, scope)
		if e == nil {
			return
		}
		if op.Entity == "" {
			op.Entity = e.Name
		}
		op.Filters = sif.Filters{}
		for _, part := range e.Key {
			op.Filters[part.Name] = sif.Is("${(" + op.Ref + ")." + part.Name + "}")
		}
		for name, condition := range c.Returns.Filters {
			if _, isKey := named(e.Key, name); isKey {
				s.problems.Add(c.Pos, "Keep one.", "the row that %s returns is named by ref and by %s", c.Name, name)
			}
			op.Filters[name] = maps.Clone(condition)
		}
		op.Ref = ""
	}
	if op.As != "" || op.After != "" || op.Similar != nil {
		s.problems.Add(c.Pos, "Remove it.", "as, after and similar do not apply to what a command returns")
		return
	}
	s.outline.returns = &op
	s.intents(c.Pos, scope, func(p *planner) { p.operation(&op) })
}

// block returns the names at the end of some steps.
func (s *stepChecker) block(steps []*ontology.Step, scope *expr.Scope) *expr.Scope {
	for _, step := range steps {
		if step.When != "" {
			s.condition(step.Pos, scope, step.When)
		}
		switch {
		case step.Op != nil:
			scope = s.intent(step, scope)
		case step.Check != "":
			s.condition(step.Pos, scope, step.Check)
			s.message(step.Pos, scope, step.Message)
		case step.For != "":
			item, isList := s.bindable(step.Pos, step.For, step.In, scope).Item()
			if !isList {
				s.problems.Add(step.Pos, "Name a to-many relation, a find, or a parameter with many: true.", "%s is not a list", nearest.Clip(step.In))
			}
			s.block(step.Steps, scope.With(step.For, item))
		default:
			s.block(step.Steps, scope)
		}
		for _, b := range step.Let {
			scope = scope.With(b.Name, s.bindable(b.Pos, b.Name, b.Expression, scope))
		}
	}
	return scope
}

// bindable checks a new name and the expression that gives its values, and returns the type of that.
func (s *stepChecker) bindable(at doc.Position, name, expression string, scope *expr.Scope) expr.Type {
	s.newName(at, name, scope)
	program, err := scope.Compile(expression)
	if err != nil {
		s.report(at, err)
		return expr.Any
	}
	s.selects[name] = s.selectsOf(program)
	return program.Type()
}

func (s *stepChecker) selectsOf(program *expr.Program) []expr.Selection {
	selects := slices.Clone(program.Selects)
	for _, name := range program.Variables {
		for _, other := range s.selects[name] {
			if !slices.Contains(selects, other) {
				selects = append(selects, other)
			}
		}
	}
	return selects
}

func (s *stepChecker) newName(at doc.Position, name string, scope *expr.Scope) {
	if _, taken := scope.Lookup(name); taken {
		s.problems.Add(at, "Choose another name. A name keeps its value until its block ends.", "%s already has a value", name)
	} else if !expr.Usable(name) {
		s.problems.Add(at, "Choose another name.", "%s cannot be a name in an expression", name)
	}
}

func (s *stepChecker) typeOf(at doc.Position, expression string, scope *expr.Scope) (_ expr.Type, ok bool) {
	program, err := scope.Compile(expression)
	if err != nil {
		s.report(at, err)
		return expr.Any, false
	}
	return program.Type(), true
}

func (s *stepChecker) message(at doc.Position, scope *expr.Scope, text string) {
	template, err := scope.Template(text)
	if err != nil {
		s.report(at, err)
		return
	}
	for _, program := range template.Programs() {
		s.outline.messages = append(s.outline.messages, shownValues{at, s.selectsOf(program)})
	}
}

// rowOf returns the entity of a ref, or nil after reporting that it has none.
func (s *stepChecker) rowOf(at doc.Position, ref string, scope *expr.Scope) *ontology.Entity {
	typ, ok := scope.Lookup(ref)
	if !ok {
		typ, ok = s.typeOf(at, ref, scope)
	}
	e := scope.Entity(typ)
	if ok && e == nil {
		s.problems.Add(at, "For each row of a list, use for and in. To name a row by its values, use filters.", "the ref %s is not one row", nearest.Clip(ref))
	}
	return e
}

func (s *stepChecker) intent(step *ontology.Step, scope *expr.Scope) *expr.Scope {
	typ := s.plan(step.Pos, step.Op, scope)
	name := step.Op.As
	if name == "" {
		return scope
	}
	if _, taken := scope.Lookup(name); taken {
		s.newName(step.Pos, name, scope)
	}
	delete(s.selects, name)
	if e, a := s.domain.Ontology.Entity(step.Op.Entity), step.Op.Aggregate; e != nil && a != nil {
		s.selects[name] = []expr.Selection{{Entity: e, Name: a.Field}}
	}
	return scope.With(name, typ)
}

// plan checks an intent, and returns the type of what its as names.
func (s *stepChecker) plan(at doc.Position, op *sif.Op, scope *expr.Scope) expr.Type {
	if op.Similar != nil {
		s.problems.Add(at, "Use filters and sort.", "similar does not apply to a step")
		return expr.Any
	}
	p := s.planner
	p.errs = nil
	p.expand = s.templateChecker(scope)
	p.refs = map[string]*write{}
	for _, ref := range refsOf(op) {
		e := s.rowOf(at, ref, scope)
		if e == nil {
			return expr.Any
		}
		p.refs[ref] = &write{entity: e}
	}
	planned := p.unnamed(op)
	for _, e := range p.errs {
		s.problems.Add(at, e.Hint, "%s", e.Message)
	}
	switch planned := planned.(type) {
	case *write:
		return expr.RowType(planned.entity)
	case *find:
		if op.As != "" && !planned.isValue && (planned.inputs != nil || len(planned.query.Entity.Key) == 0) {
			s.problems.Add(at, "Leave out by, windows and further measures.", "as in a step names rows that have a key, or the one value of an aggregate")
		}
		return planned.stepType()
	}
	return expr.Any
}

// typeOfIntent returns the type of what the as of a step names.
func (e *Engine) typeOfIntent(op *sif.Op, scope *expr.Scope) expr.Type {
	return e.newStepChecker().plan(doc.Position{}, op, scope)
}

// command reports the mistakes of a command, and what a role that has it cannot read of what it returns.
func (c *checker) command(command *ontology.Command) {
	o := c.commandOutline(command)
	c.problems = append(c.problems, o.problems...)
	for _, role := range c.domain.Roles {
		if o.returns == nil || len(o.problems) > 0 || !slices.Contains(role.Commands, command) {
			continue
		}
		p := (&view{engine: c.Engine, role: role, now: c.view.now}).planner()
		p.returned(o, c.templateChecker(o.scope))
		for _, e := range p.errs {
			c.problems.Add(command.Pos, "Let the role find it, or return values.", "the role %s cannot read what %s returns: %s", role.Name, command.Name, e.Message)
		}
	}
}
