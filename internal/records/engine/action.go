package engine

import (
	"fmt"
	"net/mail"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// maxActionDepth ends actions that trigger each other in a cycle.
const maxActionDepth = 16

// runActions runs the actions that follow a change, and notes their deliveries.
func (t *Tx) runActions(actions []*ontology.Action, c *change) error {
	for _, a := range actions {
		if c.view.skipsRules() || c.view.rights == undoRights {
			break
		}
		if err := t.runAction(a, c); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tx) runAction(a *ontology.Action, c *change) (err error) {
	in := &interpreter{tx: t, vars: *c.vars(), subject: fmt.Sprintf("the action %s, after %s,", a.Name, c.occasion())}
	if c.transition != nil {
		in.path = "transition"
	}
	d := Delivery{Action: a.Name, Row: c.record.entity.Root().Name + " " + c.record.keyText()}
	content := t.newContentLog(a, c)
	switch {
	case a.Steps != nil && !t.engine.writesElsewhere(a, c.record.entity):
		return in.runAction(a, c)
	case a.Steps != nil:
		d.Batch, err = t.freezeOperations(a, c, content)
	case a.Email != nil:
		d.Mail, err = composeMail(a.Email, content)
	default:
		d.Event, err = t.event(a.Name, c)
	}
	switch {
	case err != nil || t.storeErr != nil:
		return in.refused(nil, err)
	case d.Event != nil:
		content.addEvent(a, d.Event)
	case d.Batch != nil:
		content.addOperations(d.Batch.Batch.Operations)
	}
	d.Review = content.review
	t.deliveryPins = append(t.deliveryPins, content.pins...)
	t.outcome.Deliveries = append(t.outcome.Deliveries, d)
	return nil
}

// occasion names the transition, or else the write.
func (c *change) occasion() string {
	if c.transition != nil {
		return c.transition.Name
	}
	return fmt.Sprintf("the %s of %s", c.verb, c.record.entity.Name)
}

// writesElsewhere reports whether an action's steps write to another source than that of the row which it follows.
func (e *Engine) writesElsewhere(a *ontology.Action, entity *ontology.Entity) bool {
	first := e.actionOutline(a, entity).firstWrite
	return first != nil && first.store != e.home(entity)
}

// runAction runs an action's steps in the transaction.
func (in *interpreter) runAction(a *ontology.Action, c *change) error {
	t := in.tx
	if t.depth == maxActionDepth {
		return refuse(sif.LimitExceeded, in.path, "The domain's actions may form a circle.", "actions set each other off more than %d deep", maxActionDepth)
	}
	cause := t.cause
	t.cause = a.Name
	t.depth++
	defer func() {
		t.cause = cause
		t.depth--
	}()
	_, err := in.run(a.Steps, names{scope: t.engine.domain.Exprs.Over(c.record.entity)})
	return err
}

// freezeOperations returns the intents of an action that writes to another source, with the values that their templates have now.
func (t *Tx) freezeOperations(a *ontology.Action, c *change, content *contentLog) (*Request, error) {
	request := &Request{Rights: AuthorRights, Action: a.Name, Caller: c.view.caller, Batch: sif.Batch{
		Reason: fmt.Sprintf("The action %s, after %s", a.Name, c.occasion()), Operations: ontology.Intents(a.Steps),
	}}
	p := t.author.planner()
	expand := func(text string, prop *ontology.Property) (literal, error) { return content.expand(text, text, prop) }
	p.expand = recording(expand, &request.Values)
	_, err := p.authorBatch(request.Batch)
	return request, err
}

func composeMail(e *ontology.Email, content *contentLog) (_ *Mail, err error) {
	text := func(part, template string) string {
		v, failure := content.expand(part, template, nil)
		if failure != nil {
			err = refuse(sif.InvalidValue, "", "", "%s: %v", template, failure)
		}
		return sif.Format(v.value)
	}
	m := &Mail{Subject: text("subject", e.Subject), Body: text("body", e.Body)}
	for _, template := range e.To {
		// One value is one address, so a row cannot add recipients or headers.
		address, failure := mail.ParseAddress(text(PartRecipient, template))
		if failure != nil {
			return nil, refuse(sif.InvalidValue, "", "", "%s is not one mail address: %v", template, failure)
		}
		m.To = append(m.To, address.Address)
	}
	return m, err
}
