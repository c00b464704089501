package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// refused words what went wrong in a step for the caller, who may not see what the step has read. W is its write, if it has one.
// The messages of guards and checks are the author's own, and pass. Of any other the caller learns the rule, and never a value.
func (in *interpreter) refused(w *write, err error) error {
	t := in.tx
	if t.storeErr != nil || err == nil || errors.Is(err, ErrUnverified) {
		return cmp.Or(t.storeErr, err)
	}
	e := refusal(err)
	switch {
	case e == nil && w != nil: // the store's
		return err
	case e == nil:
		e = &sif.Error{Code: sif.InvalidValue, Message: err.Error()}
	case e == t.worded || e.Code == sif.GuardFailed || e.Code == sif.CheckFailed || e.Code == sif.LimitExceeded:
		t.worded = &sif.Error{Code: e.Code, Path: in.path, Message: e.Message, Hint: e.Hint}
		return t.worded
	}
	t.engine.opts.Log.Warn("a step was refused", "domain", t.engine.domain.ID, "in", in.subject, "error", e)
	t.worded = &sif.Error{Code: e.Code, Path: in.path, Message: in.subject + " was refused"}
	if rule := t.plan.view.brokenRule(w, e); rule != "" {
		t.worded.Message += ": " + rule
	} else {
		t.worded.Hint = "A row may lack something that it needs. The cause is in the server's log."
	}
	return t.worded
}

// brokenRule says which rule a write has broken, in words that the role has. It is empty if there are none.
func (v *view) brokenRule(w *write, e *sif.Error) string {
	if w == nil || v.role.Grant(w.entity) == nil {
		return ""
	}
	entity := w.entity
	switch prop := entity.Property(strings.TrimPrefix(e.Path, "data.")); {
	case e.Code == sif.IllegalTransition && v.role.Sees(entity, entity.Lifecycle.Property):
		return fmt.Sprintf("%s of %s is legal only from %s", w.transition.Name, entity.Name, strings.Join(w.transition.From, ", "))
	case e.Code == sif.Conflict:
		return fmt.Sprintf("its %s of %s conflicts with other rows", w.verb, entity.Name)
	case e.Code == sif.Unsupported:
		return fmt.Sprintf("the store of %s cannot take its %s", entity.Name, w.verb)
	case prop == nil || !v.role.Sees(entity, prop):
	case e.Code == sif.Required:
		return fmt.Sprintf("it would leave %s of %s without a value", prop.Name, entity.Name)
	case e.Code == sif.InvalidValue:
		return fmt.Sprintf("it would give %s of %s a value that it cannot have%s", prop.Name, entity.Name, describeBounds(prop))
	}
	return ""
}

func describeBounds(p *ontology.Property) string {
	bounds := []string{"min: " + sif.Format(p.Min), "max: " + sif.Format(p.Max)}
	if p.MaxLength > 0 {
		bounds = append(bounds, fmt.Sprint("maxLength: ", p.MaxLength))
	}
	bounds = slices.DeleteFunc(bounds, func(bound string) bool { return strings.HasSuffix(bound, ": ") })
	if len(bounds) == 0 {
		return ""
	}
	return " (" + strings.Join(bounds, ", ") + ")"
}
