package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Delivery is an action that happens after the commit, with all that it needs as it was then.
// One of Event, Mail and Batch is set.
type Delivery struct {
	Action string `json:"action"`
	// Row names the row that it is about. The deliveries of one row keep their order.
	Row   string     `json:"row"`
	Event *sif.Event `json:"event,omitempty"` // for a webhook or a Go function
	Mail  *Mail      `json:"mail,omitempty"`
	Batch *Request   `json:"batch,omitempty"` // operations that write to another source

	// Review is for a proposal, and does not go into the outbox.
	Review DeliveryReview `json:"-"`
}

// A Mail is a plain-text message.
type Mail struct {
	To      []string `json:"to"`
	Subject string   `json:"subject"`
	Body    string   `json:"body"`
}

// A DeliveryReview is what it takes to show a delivery to a reviewer, besides its content.
type DeliveryReview struct {
	// Origin is the scheme and host of a webhook. The rest of its URL may be a secret.
	Origin string `json:"origin,omitempty"`
	// Provisional says that some of the content comes from a volatile value.
	Provisional bool `json:"provisional,omitempty"`
	// Sources are the rows that the content was made from.
	Sources []ContentSource `json:"sources,omitempty"`
}

// A ContentSource is a row as it was, and the properties of it that went into a delivery.
type ContentSource struct {
	Entity     string   `json:"entity"`
	Row        *sif.Row `json:"row"`
	Properties []string `json:"properties"`
}

// A contentLog collects, while a delivery is made, what its content is and where that comes from.
type contentLog struct {
	tx      *Tx
	change  *change
	review  DeliveryReview
	sources []*record // in the order of review.Sources
	pin     Pin       // names the delivery
	pins    []Pin
}

func (t *Tx) newContentLog(a *ontology.Action, c *change) *contentLog {
	pin := Pin{Kind: PinDelivery, Action: a.Name, Row: c.record.ref()}
	return &contentLog{tx: t, change: c, pin: pin, pins: []Pin{pin}}
}

func (l *contentLog) pinPart(part, value string) {
	pin := l.pin
	pin.Property = part
	pin.New = value
	l.pins = append(l.pins, pin)
}

func (l *contentLog) addSource(r read) {
	i := slices.Index(l.sources, r.record)
	if i < 0 {
		i = len(l.sources)
		l.sources = append(l.sources, r.record)
		l.review.Sources = append(l.review.Sources, ContentSource{Entity: r.record.entity.Name, Row: rowImage(r.record.entity, r.record.values)})
	}
	s := &l.review.Sources[i]
	if !slices.Contains(s.Properties, r.property.Name) {
		s.Properties = append(s.Properties, r.property.Name)
	}
	if !slices.Contains(s.Row.Names, r.property.Name) { // a rollup
		s.Row.Names = append(s.Row.Names, r.property.Name)
		s.Row.Values = append(s.Row.Values, r.value)
	}
}

// expand evaluates a template for one part of the content, and pins the result.
// If that is volatile, it pins the template and the stable values that went into it.
func (l *contentLog) expand(part, template string, prop *ontology.Property) (literal, error) {
	v, err := l.tx.expander(l.change)(template, prop)
	reads := l.tx.reads
	for _, r := range slices.Concat(reads.values, reads.others) {
		l.addSource(r)
	}
	if !v.volatile {
		l.pinPart(part, quote(v.value))
		return v, err
	}
	l.review.Provisional = true
	l.pinPart(part, "made from "+quote(template))
	for _, r := range reads.values {
		l.pinPart(part, fmt.Sprintf("made with %s of %s: %s", r.property.Name, r.record.ref(), quote(r.value)))
	}
	return v, err
}

// addEvent notes the row that a webhook or a Go function is sent, and where a webhook goes.
func (l *contentLog) addEvent(a *ontology.Action, event *sif.Event) {
	if a.Webhook != nil {
		if u, err := url.Parse(a.Webhook.URL); err == nil {
			l.review.Origin = u.Scheme + "://" + u.Host
		}
		l.pinPart(PartRecipient, quote(l.review.Origin))
	}
	r := l.change.record
	for i, name := range event.Row.Names {
		p := r.entity.Property(name)
		l.addSource(read{r, p, event.Row.Values[i]})
		switch {
		case l.tx.isVolatile(r, p):
			l.review.Provisional = true
		case !l.tx.mayBeStamped(p):
			l.pinPart(name, quote(event.Row.Values[i]))
		}
	}
}

// addOperations notes the operations that go to another source, which the author may edit while a proposal waits.
func (l *contentLog) addOperations(operations []sif.Op) {
	text, _ := json.Marshal(operations) // they were read from YAML
	l.pinPart("operations", string(text))
}

// PartRecipient is the [Pin.Property] of a delivery's address.
const PartRecipient = "recipient"

// ReadsSources reports whether a principal may read all that a delivery was made from, and so the delivery itself.
func (e *Engine) ReadsSources(ctx context.Context, vis *access.Visibility, sources []ContentSource) (bool, error) {
	rows := make([]sif.Change, len(sources))
	for i, s := range sources {
		rows[i] = sif.Change{Op: sif.Update, Entity: s.Entity, Before: s.Row, After: s.Row}
	}
	shown, _, err := e.Redact(ctx, vis, rows)
	if err != nil || len(shown) < len(rows) {
		return false, err
	}
	for i, s := range sources {
		for _, name := range s.Properties {
			if !slices.Contains(shown[i].After.Names, name) || slices.Contains(shown[i].Masked, name) {
				return false, nil
			}
		}
	}
	return true, nil
}
