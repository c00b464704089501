package ontology

import (
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedded"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/sif"
)

func (p *parser) namedGuard(n *doc.Node) {
	if p.newName(n, "a guard", n.Key, nearest.Names(p.Guards)) {
		g := &Guard{Name: n.Key}
		p.guard(g, n, doc.Fields{})
		p.Guards = append(p.Guards, g)
	}
}

// guard reads a guard from an object that may have further fields, and returns its kind.
func (p *parser) guard(g *Guard, n *doc.Node, fields doc.Fields) string {
	g.Pos = p.At(n)
	g.Answer = true
	fields["message"] = p.Text(&g.Message)
	fields["check"] = p.Text(&g.Check)
	fields["find"] = func(m *doc.Node) { g.Find = embedded.Find(p.Reader, m) }
	fields["match"] = doc.Choice(p.Reader, &g.Match, sif.Some, sif.None)
	fields["ask"] = p.Text(&g.Ask)
	fields["bind"] = p.TextMap(&g.Bind)
	fields["answer"] = p.Bool(&g.Answer)
	fields["http"] = func(m *doc.Node) { g.HTTP = embedded.Endpoint[Endpoint](p.Reader, m) }
	p.Object(n, fields)
	kind := p.OneOf(n, "a guard", "check", "find", "ask", "http", "guard")
	for key, needs := range map[string]string{"match": "find", "bind": "ask", "answer": "ask"} {
		if m := n.Member(key); m != nil && kind != needs {
			p.Fail(m, "Remove it.", "%s applies only to a guard with %s", key, needs)
		}
	}
	if kind == "find" {
		p.Need(n, "a guard with find", "match")
	}
	if kind != "guard" {
		p.Need(n, "a guard", "message")
	}
	return kind
}

// resolveGuard returns the guard that n names. One that is not declared is taken
// for a Go function, which must then be registered when the domain is loaded.
func (p *parser) resolveGuard(n *doc.Node) *Guard {
	if findByName(p.Guards, n.Text) == nil {
		p.Guards = append(p.Guards, &Guard{Name: n.Text, Pos: p.At(n)})
	}
	return findByName(p.Guards, n.Text)
}

func (p *parser) check(e *Entity, n *doc.Node) {
	c := &Check{Guard: new(Guard)}
	var name *doc.Node
	kind := p.guard(c.Guard, n, doc.Fields{
		"guard": doc.Keep(&name),
		"on": p.Names(func(m *doc.Node) {
			var verb sif.Verb
			doc.Choice(p.Reader, &verb, sif.Create, sif.Update, sif.Delete)(m)
			c.On = append(c.On, verb)
		}),
	})
	switch {
	case kind == "":
		p.Fail(n, `Write {check: "…", message: …} or {guard: NAME}.`, "this check has no condition")
		return
	case name != nil && c.Guard.Message != "":
		p.Fail(n, "Put the message on the guard.", "a check that names a guard has no message of its own")
	case name != nil:
		c.Guard = p.resolveGuard(name)
	}
	if on := n.Member("on"); len(c.On) == 0 && on != nil && on.Kind == doc.List {
		p.Fail(on, "List create, update or delete.", "this check would never run")
	} else if len(c.On) == 0 {
		c.On = []sif.Verb{sif.Create, sif.Update}
	}
	e.Checks = append(e.Checks, c)
}

func newAction(name string, at Position) *Action {
	return &Action{Name: name, Pos: at, Retries: 20, Expires: 72 * time.Hour}
}

func (p *parser) action(n *doc.Node) {
	if !p.newName(n, "an action", n.Key, nearest.Names(p.Actions)) {
		return
	}
	a := newAction(n.Key, p.At(n))
	p.Object(n, doc.Fields{
		"operations": func(m *doc.Node) { a.Steps = p.steps(m) },
		"webhook":    func(m *doc.Node) { a.Webhook = embedded.Endpoint[Endpoint](p.Reader, m) },
		"email":      func(m *doc.Node) { a.Email = p.email(m) },
		"retries":    p.Int(&a.Retries, 0, 10_000),
		"expires":    p.Duration(&a.Expires),
	})
	if n.Kind != doc.Object && n.Kind != doc.Null { // which is reported, and must not pass for a Go function
		a.Steps = []*Step{}
	}
	p.OneOf(n, "an action", "operations", "webhook", "email")
	p.Actions = append(p.Actions, a)
}

func (p *parser) email(n *doc.Node) *Email {
	e := new(Email)
	p.Object(n, doc.Fields{"to": p.Texts(&e.To), "subject": p.Text(&e.Subject), "body": p.Text(&e.Body)})
	complete := p.Need(n, "an email", "to", "subject", "body")
	isAddress := func(to string) bool { return strings.Contains(to, "@") || strings.Contains(to, "${") }
	if complete && !slices.ContainsFunc(e.To, isAddress) {
		p.Fail(n, "", "the email has no address to go to")
	}
	return e
}

// then reads the actions that follow an entity's writes. They come after those that it inherits.
func (p *parser) then(e *Entity, n *doc.Node) {
	if e.Then == nil {
		e.Then = map[sif.Verb][]*Action{}
	}
	fields := doc.Fields{}
	for _, verb := range []sif.Verb{sif.Create, sif.Update, sif.Delete} {
		fields[string(verb)] = p.Names(func(m *doc.Node) { e.Then[verb] = append(slices.Clip(e.Then[verb]), p.resolveAction(m)) })
	}
	p.Object(n, fields)
}

// resolveAction is to actions what resolveGuard is to guards.
func (p *parser) resolveAction(n *doc.Node) *Action {
	if findByName(p.Actions, n.Text) == nil {
		p.Actions = append(p.Actions, newAction(n.Text, p.At(n)))
	}
	return findByName(p.Actions, n.Text)
}
