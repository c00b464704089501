package app

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/notify/mail"
	"github.com/ontogate/ontogate/internal/notify/webhook"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/records/gate"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A deliveryPayload is the content of an outbox message: the delivery of an action, or the notice of a new proposal.
type deliveryPayload struct {
	engine.Delivery
	Notice *review.Notice `json:"notice"`
}

// deliver does what a message asks. Its address and secret are the domain's of now: the outbox keeps neither.
func (d *Domain) deliver(ctx context.Context, m outbox.Message) error {
	var payload deliveryPayload
	if err := json.Unmarshal(m.Payload, &payload); err != nil {
		return fmt.Errorf("%w: %w", outbox.ErrFinal, err)
	}
	a := d.action(m.Action)
	goAction := d.Workspace.Actions[m.Action]
	switch {
	case payload.Batch != nil:
		return d.deliverBatch(ctx, m.ID, *payload.Batch)
	case payload.Mail != nil:
		return d.sendMail(ctx, mail.Message{ID: m.ID, Date: m.Created, To: payload.Mail.To, Subject: payload.Mail.Subject, Body: payload.Mail.Body})
	case payload.Notice != nil && a.Email != nil:
		return d.sendMail(ctx, noticeMail(payload.Notice, a.Email.To))
	case payload.Notice != nil && a.Webhook != nil:
		return webhook.Post(ctx, a.Webhook, m.ID, payload.Notice, nil)
	case payload.Event != nil && a.Webhook != nil:
		return webhook.Post(ctx, a.Webhook, m.ID, payload.Event, nil)
	case payload.Event != nil && goAction != nil:
		return goAction(ctx, d.typedEvent(*payload.Event))
	}
	return fmt.Errorf("the domain no longer has the action %s as it was", m.Action)
}

// action returns the action or the receiver of notices of that name, or an empty one.
func (d *Domain) action(name string) *ontology.Action {
	actions := slices.Concat(d.Ontology.Actions, d.Notify)
	if i := slices.IndexFunc(actions, func(a *ontology.Action) bool { return a.Name == name }); i >= 0 {
		return actions[i]
	}
	return new(ontology.Action)
}

// receiver names where an action's deliveries go: a URL, the mail server, the domain's own sources, or a Go function.
func (d *Domain) receiver(action string) string {
	switch a := d.action(action); {
	case a.Webhook != nil:
		return "url " + a.Webhook.URL
	case a.Email != nil:
		return "mail"
	case a.Steps != nil:
		return "sources"
	}
	return "function " + action
}

// typedEvent gives the values of a stored event the Go types that they had.
func (d *Domain) typedEvent(event sif.Event) sif.Event {
	e := d.Ontology.Entity(event.Entity)
	for _, row := range []*sif.Row{&event.Row, event.Old} {
		for i := 0; e != nil && row != nil && i < len(row.Names); i++ {
			if p := e.Property(row.Names[i]); p != nil {
				if v, err := p.Parse(row.Values[i]); err == nil {
					row.Values[i] = v
				}
			}
		}
	}
	return event
}

func (d *Domain) deliverBatch(ctx context.Context, id string, request engine.Request) error {
	start := time.Now()
	if err := d.installEmbedded(ctx); err != nil {
		return err
	}
	response := d.gate.SubmitAction(ctx, id, request)
	d.Workspace.Meter.batch(d.ID, gate.ActionSurface, response.Status, start)
	switch response.Status {
	case sif.OK, sif.Pending:
		return nil
	case sif.Refused:
		return fmt.Errorf("%w: %w", outbox.ErrFinal, response.Errors)
	}
	return response.Errors
}

func (d *Domain) sendMail(ctx context.Context, m mail.Message) error {
	if d.Workspace.Config.SMTP.Host == "" {
		return fmt.Errorf("%w for smtp.host and smtp.from to be set in ontogate.yaml", outbox.ErrWaiting)
	}
	return mail.Send(ctx, d.Workspace.Config.SMTP, m)
}

func noticeMail(n *review.Notice, to []string) mail.Message {
	return mail.Message{
		ID: n.ID, Date: n.Time, To: to, Subject: fmt.Sprintf("[%s] To review: %s", n.Domain, n.Summary),
		Body: fmt.Sprintf("A proposal waits for review:\n%s\n\nChange: %s\nFrom: %s\nReason, in the agent's words: %s\n",
			n.Link, n.Summary, strings.TrimSpace(n.Caller.User+" as "+n.Caller.Role), n.Reason),
	}
}
