package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

func describeTransitions(transitions []*ontology.Transition) string {
	if len(transitions) == 0 {
		return "none"
	}
	described := make([]string, len(transitions))
	for i, t := range transitions {
		described[i] = fmt.Sprintf("%s (to %s)", t.Name, t.To)
	}
	return nearest.List(described)
}

func (p *planner) transition(e *ontology.Entity, name string) *ontology.Transition {
	open := p.role.Transitions(e)
	t, ok := named(open, name)
	hint := nearest.Hint(name, nearest.Names(open))
	if i := slices.IndexFunc(open, func(t *ontology.Transition) bool { return strings.EqualFold(t.To, name) }); i >= 0 {
		hint = fmt.Sprintf("%s is a state; %s leads there.", open[i].To, open[i].Name)
	}
	switch {
	case ok:
	case e.Lifecycle == nil || !p.role.Sees(e, e.Lifecycle.Property):
		p.fail(sif.UnknownTransition, "transition", "Change its properties with update.", "%s has no lifecycle", e.Name)
	case name == "":
		p.fail(sif.Required, "transition", hint, "a transition must be named")
	default:
		p.fail(sif.UnknownTransition, "transition", hint, "%s has no transition %s", e.Name, nearest.Clip(name))
	}
	return t
}

// transition moves one row: guards, the new state, checks, and then actions.
func (t *Tx) transition(w *write, r *record) error {
	tr := w.transition
	state := r.entity.Lifecycle.Property
	open := w.view.role.Transitions(r.entity)
	if !slices.Contains(open, tr) {
		return refuse(sif.Forbidden, "transition", "", "the role %s may not run %s on %s", w.view.role.Name, tr.Name, r.entity.Name)
	}
	current := sif.Format(r.values[state.Name])
	if !slices.Contains(tr.From, current) {
		if !w.view.reads(r.entity, state) {
			return refuse(sif.IllegalTransition, "transition", "", "%s is legal only from %s", tr.Name, strings.Join(tr.From, ", "))
		}
		open = slices.DeleteFunc(slices.Clone(open), func(other *ontology.Transition) bool { return !slices.Contains(other.From, current) })
		return refuse(sif.IllegalTransition, "transition", fmt.Sprintf("Transitions open from %s: %s.", current, describeTransitions(open)),
			"%s is %s, and %s is legal only from %s", r.describe(w.view), current, tr.Name, strings.Join(tr.From, ", "))
	}
	c := t.change(w.view, sif.Transition, r)
	c.transition = tr
	for _, g := range tr.Require {
		if err := t.guard(g, c, sif.GuardFailed, "transition"); err != nil {
			return err
		}
	}
	c.set(state, tr.To, "")
	c.rollupsBefore = t.readRollups(c)
	c.rollupsAfter = c.rollupsBefore
	if t.storeErr != nil {
		return t.storeErr
	}
	if err := t.apply(c); err != nil {
		return err
	}
	return t.runActions(tr.Then, c)
}
