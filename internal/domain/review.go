package domain

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

func (l *loader) approval(n *doc.Node) {
	a := &Approval{Pos: l.At(n)}
	writes := sif.Verbs()[1:]
	entities := l.Ontology.Entities
	var transitions, over, within *doc.Node
	l.Object(n, doc.Fields{
		"entity": func(m *doc.Node) {
			if m.Text == "*" {
				return
			}
			a.Entity = l.entity(m, m.Text)
			if a.Entity != nil {
				entities = a.Entity.Tree()
			}
		},
		"command":     func(m *doc.Node) { a.Command = l.command(m) },
		"verbs":       l.verbs(&a.Verbs, writes),
		"transitions": doc.Keep(&transitions),
		"over":        doc.Keep(&over),
		"within":      doc.Keep(&within),
		"when":        l.Text(&a.When),
		"fourEyes":    l.Bool(&a.FourEyes),
		"by": l.Names(func(m *doc.Node) {
			if r := l.roleNamed(m); r != nil {
				a.By = append(a.By, r.Name)
			}
		}),
	})
	isOfCommand := n.Member("command") != nil
	if !isOfCommand {
		l.Need(n, "an approval rule", "entity")
	}
	for _, key := range []string{"verbs", "transitions", "by"} {
		if m := n.Member(key); m != nil && m.Kind == doc.List && len(m.Items) == 0 {
			l.Fail(m, "Fill it in, or remove it.", "%s is empty", key)
		}
	}
	switch {
	case isOfCommand:
		l.OneOf(n, "an approval rule", "command", "entity", "verbs", "transitions", "over")
		if a.Command == nil {
			return
		}
		if (a.Command.Steps != nil || a.Command.Returns != nil || a.Command.Values != nil) && !a.Command.Writes() {
			l.Fail(n, "Remove the rule.", "%s writes nothing, so there is nothing to approve", a.Command.Name)
		}
	case transitions != nil:
		a.Transitions = nearest.Names(l.transitions(entities, transitions))
		a.Verbs = append(a.Verbs, sif.Transition)
	case a.Verbs == nil:
		a.Verbs = slices.Clone(writes)
	}
	if over != nil && !isOfCommand {
		a.Over = l.amount(a.Entity, over)
	}
	when(within, func(m *doc.Node) { l.window(a.Over, m) })
	l.Approvals = append(l.Approvals, a)
}

// amount reads the over of a rule about an entity, which is nil for any.
func (l *loader) amount(e *ontology.Entity, n *doc.Node) *Amount {
	a := new(Amount)
	var sum, limit, within *doc.Node
	l.Object(n, doc.Fields{"rows": l.Int(&a.Rows, 0, math.MaxInt32), "sum": doc.Keep(&sum), "limit": doc.Keep(&limit), "within": doc.Keep(&within)})
	when(within, func(m *doc.Node) { l.window(a, m) })
	switch kind := l.OneOf(n, "over", "rows", "sum"); {
	case kind == "":
		l.Fail(n, "Write {rows: 50} or {sum: PROPERTY, limit: 500}.", "over has no amount")
	case kind == "rows":
		l.OneOf(n, "over", "rows", "limit")
	case !l.Need(n, "over with sum", "limit"):
	case e == nil:
		l.Fail(sum, "Name it, or count rows.", "a sum needs one entity")
	default:
		numbers := slices.DeleteFunc(slices.Clone(e.Properties), func(p *ontology.Property) bool { return !p.Type.Numeric() || p.Relation != nil })
		a.Sum = e.Property(sum.Text)
		if !slices.Contains(numbers, a.Sum) {
			l.Fail(sum, nearest.Hint(sum.Text, nearest.Names(numbers)), "%s has no number %q", e.Name, nearest.Clip(sum.Text))
		}
		if most, err := decimal.Parse(limit.Text); err == nil && most.Sign() >= 0 {
			a.Limit = sif.Decimal(decimal.Pad(most, 0))
		} else {
			l.Fail(limit, "Write digits, such as 500.", "the limit %q is not a number of 0 or more", nearest.Clip(limit.Text))
		}
	}
	return a
}

// window reads the within of an amount, which may stand in its over or beside it.
func (l *loader) window(a *Amount, n *doc.Node) {
	within, err := doc.ParseDuration(n.Text)
	switch {
	case a == nil:
		l.Fail(n, "Add over: {rows: 50} or {sum: PROPERTY, limit: 500} to a rule about an entity.", "within needs an amount")
	case a.Within > 0:
		l.Fail(n, "Keep one.", "within is given twice")
	case err != nil || within < time.Second:
		l.Fail(n, "Write one such as 30m, 12h or 7d.", "within takes a duration of a second or more, not %q", nearest.Clip(n.Text))
	default:
		a.Within = within
	}
}

func (l *loader) review(n *doc.Node) {
	l.Object(n, doc.Fields{"expires": l.Duration(&l.Expires), "notify": l.List(l.notification)})
}

func (l *loader) notification(n *doc.Node) {
	a := &ontology.Action{Name: fmt.Sprintf("review.notify[%d]", len(l.Notify)), Pos: l.At(n), Retries: 20, Expires: 72 * time.Hour}
	l.Object(n, doc.Fields{
		"webhook": func(m *doc.Node) { a.Webhook = l.endpoint(m) },
		"email": func(m *doc.Node) {
			a.Email = new(ontology.Email)
			if m.Kind == doc.Object {
				l.Object(m, doc.Fields{"to": l.Texts(&a.Email.To)})
			} else {
				l.Texts(&a.Email.To)(m)
			}
			if len(a.Email.To) == 0 {
				l.Fail(m, "Write {to: ADDRESS}.", "the email has no address to go to")
			}
		},
	})
	if l.OneOf(n, "a notification", "webhook", "email") == "" {
		l.Fail(n, "Give it a webhook or an email.", "this notification goes nowhere")
	}
	l.Notify = append(l.Notify, a)
}
