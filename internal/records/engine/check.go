package engine

import (
	"errors"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedded"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// Check finds the mistakes in a domain's expressions and in the intents that its
// files hold. Actions lists the Go actions that are registered.
func (e *Engine) Check(actions []string) doc.Problems {
	c := e.newChecker()
	c.actions = actions
	for _, entity := range e.domain.Ontology.Entities {
		c.entity(entity)
	}
	for _, command := range e.domain.Ontology.Commands {
		c.command(command)
	}
	for _, a := range e.domain.Approvals {
		c.approval(a)
	}
	for _, role := range e.domain.Roles {
		for _, entity := range role.Entities() {
			g := role.Grant(entity)
			for _, entry := range g.Entries {
				if len(entry.Where) > 0 && (entity.Parent == nil || role.Grant(entity.Parent) != g) {
					c.intents(entry.Pos, c.over(nil), func(p *planner) { p.rows(entity).filters(entry.Where, "where") })
				}
			}
		}
	}
	for _, example := range e.domain.Examples {
		_, err := c.view.planner().batch(sif.Batch{Operations: example.Operations})
		errs, _ := errors.AsType[sif.Errors](err)
		embedded.Report(doc.Reader{File: example.File, Problems: &c.problems}, example.Node, errs)
	}
	return c.problems
}

// A checker collects the mistakes in a domain's expressions and intents, without a store.
type checker struct {
	*Engine
	view     *view
	actions  []string
	problems doc.Problems
}

func (e *Engine) newChecker() *checker {
	return &checker{Engine: e, view: e.authorView(sif.Caller{}, e.now())}
}

func (c *checker) over(e *ontology.Entity) *expr.Scope { return c.domain.Exprs.Over(e) }

func (c *checker) report(at doc.Position, err error) {
	if m, ok := errors.AsType[*expr.Mistake](err); ok {
		c.problems.Add(at, m.Hint, "%s", m.Message)
	} else if err != nil {
		c.problems.Add(at, "", "%v", err)
	}
}

// intents reports what plan finds wrong, with ${…} checked in a scope.
func (c *checker) intents(at doc.Position, scope *expr.Scope, plan func(*planner)) {
	p := c.view.planner()
	p.expand = c.templateChecker(scope)
	plan(p)
	for _, e := range p.shownErrors() {
		c.problems.Add(at, e.Hint, "%s", e.Message)
	}
}

func (c *checker) entity(e *ontology.Entity) {
	inherited := e.Parent
	if inherited == nil {
		inherited = new(ontology.Entity)
	}
	_, circular := c.computeOrder(e)
	for _, p := range e.Properties {
		switch {
		case p.Entity != e:
		case p.DefaultFrom != "":
			_, err := c.templateChecker(c.over(e))(p.DefaultFrom, p)
			c.report(p.Pos, err)
		case slices.Contains(circular, p):
			c.problems.Add(p.Pos, "", "%s is computed from itself", p.Name)
		case p.Compute != "":
			c.compute(p)
		case p.Rollup != nil:
			c.intents(p.Pos, c.over(nil), func(planner *planner) { planner.field(e, p) })
		}
	}
	for _, d := range e.Definitions {
		if d.Entity == e {
			c.definition(d)
		}
	}
	for _, check := range e.Checks {
		if !slices.Contains(inherited.Checks, check) {
			c.guard(check.Guard, e)
		}
	}
	for _, verb := range sif.Verbs() {
		for _, a := range e.Then[verb][len(inherited.Then[verb]):] {
			c.action(a, e)
		}
	}
	if e.Lifecycle == nil || e.Lifecycle == inherited.Lifecycle {
		return
	}
	for _, t := range e.Lifecycle.Transitions {
		for _, g := range t.Require {
			c.guard(g, e)
		}
		for _, a := range t.Then {
			c.action(a, e)
		}
	}
}

// definition plans a find that asks for nothing but a measure or a derived value.
func (c *checker) definition(d *ontology.Definition) {
	op := &sif.Op{Op: sif.Find, Entity: d.Entity.Name, Fields: []string{d.Name}}
	ofGroups := *op
	ofGroups.Aggregate = &sif.Aggregate{Measures: []sif.Measure{{As: d.Name}}}
	c.intents(d.Pos, c.over(nil), func(p *planner) {
		p.expand = nil
		if d.OfRow() {
			p.operation(op)
		} else if !p.quietly(func() bool { return p.operation(op) != nil }) { // a window over rows passes
			p.operation(&ofGroups)
		}
	})
}

func (c *checker) compute(p *ontology.Property) {
	program, err := c.domain.Exprs.Compile(p.Entity, p.Compute)
	c.report(p.Pos, err)
	if err != nil {
		return
	}
	foreign := func(name string) bool {
		input := p.Entity.Property(name)
		return input == nil || input.Relation != nil || input.Rollup != nil
	}
	switch {
	case slices.ContainsFunc(program.Variables, func(name string) bool { return name != "row" }) || slices.ContainsFunc(program.Reads, foreign):
		c.problems.Add(p.Pos, "It is stored when the row is written, so anything else would go out of date.",
			"%s can be computed only from the row's own stored properties", p.Name)
	case !program.Fits(p.Type):
		c.problems.Add(p.Pos, "", "the expression does not yield a value for %s, whose type is %s", p.Name, p.Type)
	case program.Truncates && (p.Type == ontology.Decimal || p.Type == ontology.Float):
		c.problems.Add(p.Pos, "Write 60.0 for 60, or decimal(…) around one side. If that is meant, write int(a / b).",
			"%s divides one integer by another, which drops the fraction", p.Name)
	}
}

func (c *checker) condition(at doc.Position, scope *expr.Scope, text string) {
	program, err := scope.Compile(text)
	c.report(at, err)
	if err == nil && !program.Fits(ontology.Boolean) {
		c.problems.Add(at, "Compare it with something.", "%s is not true or false", nearest.Clip(text))
	}
}

func (c *checker) template(at doc.Position, e *ontology.Entity, text string) {
	_, err := c.domain.Exprs.Over(e).Template(text)
	c.report(at, err)
}

// guard checks a guard for the entity that uses it.
func (c *checker) guard(g *ontology.Guard, e *ontology.Entity) {
	c.template(g.Pos, e, g.Message)
	switch {
	case g.Check != "":
		c.condition(g.Pos, c.over(e), g.Check)
	case g.Find != nil && g.Find.Op == "": // malformed, and reported as that
	case g.Find != nil:
		c.intents(g.Pos, c.over(e), func(p *planner) { p.guardFind(g) })
	case g.Ask != "":
		if c.domain.Memory == nil {
			c.problems.Add(g.Pos, "Give the domain a memory.", "the guard asks a memory that the domain does not have")
		}
		for _, text := range g.Bind {
			c.template(g.Pos, e, text)
		}
	case c.opts.Guard(g) == nil:
		declared := slices.DeleteFunc(slices.Clone(c.domain.Ontology.Guards), func(g *ontology.Guard) bool { return g.Message == "" })
		c.problems.Add(g.Pos, unregistered(g.Name, nearest.Names(declared), "guards", "WithGuard"), "the guard %s is neither declared nor registered", g.Name)
	}
}

func unregistered(name string, known []string, section, option string) string {
	if near, ok := nearest.Name(name, known); ok && near != name {
		return "Did you mean " + near + "?"
	}
	return "Say what it does under " + section + ", or register a Go function with ontogate." + option + "."
}

func (c *checker) action(a *ontology.Action, e *ontology.Entity) {
	switch {
	case a.Steps != nil && c.writesElsewhere(a, e):
		c.deliveredSteps(a, e)
	case a.Steps != nil:
		c.problems = append(c.problems, c.actionOutline(a, e).problems...)
	case a.Email != nil:
		for _, text := range append([]string{a.Email.Subject, a.Email.Body}, a.Email.To...) {
			c.template(a.Pos, e, text)
		}
	case a.Webhook == nil && !slices.ContainsFunc(c.actions, func(name string) bool { return strings.EqualFold(name, a.Name) }):
		declared := slices.DeleteFunc(slices.Clone(c.domain.Ontology.Actions), func(other *ontology.Action) bool { return other == a })
		c.problems.Add(a.Pos, unregistered(a.Name, append(nearest.Names(declared), c.actions...), "actions", "WithAction"),
			"the action %s is neither declared nor registered", a.Name)
	}
}

// deliveredSteps checks an action that writes to another source, and so becomes a batch of its own.
func (c *checker) deliveredSteps(a *ontology.Action, e *ontology.Entity) {
	if i := slices.IndexFunc(a.Steps, func(s *ontology.Step) bool { return s.Op == nil || s.When != "" }); i >= 0 {
		c.problems.Add(a.Steps[i].Pos, "Use intents alone.", "%s writes to another source than that of %s, so it cannot have when, check, let or for", a.Name, e.Name)
		return
	}
	c.intents(a.Pos, c.over(e), func(p *planner) { _, _ = p.batch(sif.Batch{Operations: ontology.Intents(a.Steps)}) })
}

// approval checks a rule's condition. For any entity it must fit some; on the others it cannot be evaluated, and so matches.
func (c *checker) approval(a *domain.Approval) {
	if a.When == "" {
		return
	}
	if a.Command != nil {
		c.condition(a.Pos, c.domain.Exprs.Params(a.Command), a.When)
		return
	}
	e := a.Entity
	if e == nil {
		all := c.domain.Ontology.Entities
		e = all[max(0, slices.IndexFunc(all, func(e *ontology.Entity) bool {
			_, err := c.domain.Exprs.Compile(e, a.When)
			return err == nil
		}))]
	}
	c.condition(a.Pos, c.over(e), a.When)
}
