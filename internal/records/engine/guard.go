package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// ErrUnverified goes with the refusal of a guard whose service gave no answer. Another try may pass.
var ErrUnverified = errors.New("a guard gave no answer")

// vars returns what the domain's expressions see of a change.
func (c *change) vars() *expr.Vars {
	v := &expr.Vars{Row: c.record, Caller: c.view.caller, Now: c.view.now}
	if old := c.old(); old != nil {
		v.Old = old
	}
	return v
}

func (t *Tx) expander(c *change) expander {
	return t.engine.evaluator(t.engine.domain.Exprs.Over(c.record.entity), c.vars(), &t.reads)
}

func (t *Tx) event(name string, c *change) (*sif.Event, error) {
	e := c.record.entity
	rollups := source.Row{}
	gone := c.record.deleted && t.records[c.record.id()] != c.record
	if gone && c.after == nil {
		rollups = c.rollupsBefore
	}
	for _, p := range e.Properties {
		if p.Rollup == nil || gone {
			continue
		}
		v, err := c.record.Value(p)
		if err != nil {
			return nil, err
		}
		rollups[p.Name] = v
	}
	event := &sif.Event{
		Domain: t.engine.domain.ID, Name: name, Time: c.view.now.UTC(), Caller: c.view.caller,
		Op: c.verb, Entity: e.Name, Row: *rowImage(e, with(c.record.values, rollups)),
	}
	if c.transition != nil {
		event.Transition = c.transition.Name
	}
	if c.before != nil && c.after != nil {
		event.Old = rowImage(e, c.before)
	}
	return event, nil
}

// guard refuses a change unless the guard allows it. One that cannot be evaluated does not.
func (t *Tx) guard(g *ontology.Guard, c *change, code sif.Code, path string) error {
	if c.view.skipsRules() {
		return nil
	}
	verdict, err := t.evaluateGuard(g, c)
	if t.storeErr != nil {
		return t.storeErr
	}
	if err == nil && verdict.Allow {
		return nil
	}
	why := cmp.Or(verdict.Message, t.message(t.engine.domain.Exprs.Over(c.record.entity), g.Message, c.vars()), "the guard "+g.Name+" does not allow this")
	if err == nil {
		return refuse(code, path, "", "%s", why)
	}
	t.engine.opts.Log.Warn("a guard could not be evaluated, so it refuses", "domain", t.engine.domain.ID, "guard", cmp.Or(g.Name, g.Pos.String()), "error", err)
	refusal := refuse(code, path, unverifiedHint, "%s", why)
	if g.Check == "" && g.Find == nil {
		return errors.Join(refusal, ErrUnverified)
	}
	return refusal
}

const unverifiedHint = "This could not be verified, perhaps because a value is missing or a service is down."

func (t *Tx) evaluateGuard(g *ontology.Guard, c *change) (v sif.Verdict, err error) {
	switch {
	case g.Check != "":
		v.Allow, err = t.holds(g.Check, t.engine.domain.Exprs.Over(c.record.entity), c.vars())
	case g.Find != nil:
		v.Allow, err = t.guardFinds(g, c)
	case g.Ask != "":
		v.Allow, err = t.ask(g, c)
	default:
		event, err := t.event(g.Name, c)
		if err != nil {
			return v, err
		}
		return t.engine.opts.Guard(g)(t.ctx, *event)
	}
	return v, err
}

func (t *Tx) holds(condition string, scope *expr.Scope, vars *expr.Vars) (bool, error) {
	program, err := scope.Compile(condition)
	if err != nil {
		return false, err
	}
	t.reads.reset()
	return program.Holds(vars)
}

// guardFind plans the find of a guard, or returns nil after an error.
func (p *planner) guardFind(g *ontology.Guard) *find {
	f, _ := p.operation(g.Find).(*find)
	if op := g.Find; op.Aggregate != nil || op.Limit != nil || op.Offset != 0 || op.As != "" || op.After != "" || (f != nil && f.inputs != nil) {
		p.fail(sif.Malformed, "find", "Compare a rollup in a check.", "a guard asks whether any row matches, so aggregate, windows, as, limit and offset do not apply")
	}
	if len(p.errs) > 0 {
		return nil
	}
	return f
}

func (t *Tx) guardFinds(g *ontology.Guard, c *change) (bool, error) {
	p := t.author.planner()
	p.expand = t.expander(c)
	p.exact = g.Match == sif.Some
	f := p.guardFind(g)
	if f == nil {
		return false, p.errs
	}
	if err := p.bind(f); err != nil {
		return false, err
	}
	some, err := t.exists(t.allRows(f.query.Entity), f.query.Where)
	if refusal(err) == nil {
		t.storeErr = err
	}
	return some == (g.Match == sif.Some), err
}

func (t *Tx) ask(g *ontology.Guard, c *change) (bool, error) {
	bind := make(map[string]sif.Value, len(g.Bind))
	expand := t.expander(c)
	for name, text := range g.Bind {
		row, err := boundRow(c.record, text)
		v := literal{value: row}
		if row == nil && err == nil {
			v, err = expand(text, nil)
		}
		if err == nil && v.value == nil {
			err = errUnbound
		}
		if err != nil {
			return false, fmt.Errorf("bind %s: %w", name, err)
		}
		bind[name] = v.value
	}
	answer, err := t.askMemory(g.Ask, bind)
	return answer == g.Answer, err
}
