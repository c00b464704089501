package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/sif"
)

func (t *text) proposal(v invocation, p sif.Proposal) {
	t.line("Proposal %s is %s", p.ID, p.State)
	var fields [][]string
	addField := func(name, value string) {
		if value != "" {
			fields = append(fields, []string{name, value})
		}
	}
	addField("From", formatCaller(p.Caller)+", "+formatTime(p.Created))
	addField("Reason", p.Reason)
	if p.Revision > 1 {
		addField("Revision", fmt.Sprint(p.Revision))
	}
	for _, r := range p.Rules {
		addField("Rule", rule(r))
	}
	if p.State == sif.StatePending {
		addField("Expires", formatTime(p.Expires))
	}
	if p.Current != nil && !*p.Current {
		addField("Current", "no, so approving it would apply nothing")
	}
	if d := p.Decision; d != nil {
		verb := "Decided"
		if p.State == sif.StateWithdrawn {
			verb = "Withdrawn"
		}
		addField(verb, formatCaller(d.Caller)+", "+formatTime(d.Time))
		addField("Comment", d.Comment)
	}
	t.table("  ", fields)
	for _, c := range p.Changes {
		t.line("")
		t.change(c)
	}
	t.facts(v, p.Facts)
	for _, d := range p.Deliveries {
		t.line("")
		t.delivery(d)
	}
	var effects []string
	for _, effect := range p.SideEffects {
		effects = append(effects, effect.String())
	}
	t.section("By itself:", effects)
	t.section("This does not take back:", p.Irreversible)
	t.section("The rules have read:", p.Basis)
	t.section("It would no longer do the same:", p.Difference)
}

// section writes some lines under a heading, or nothing if there are none.
func (t *text) section(heading string, lines []string) {
	if len(lines) > 0 {
		t.line("")
		t.line("%s", heading)
	}
	for _, line := range lines {
		t.line("  %s", line)
	}
}

// delivery writes the recipients and the content of an action.
func (t *text) delivery(d sif.Delivery) {
	head := "Then: " + d.Action
	switch {
	case d.Withheld:
		head += " (made from data that you may not see)"
	case d.Provisional:
		head += " (worked out again on approval)"
	}
	t.line("%s", head)
	var table [][]string
	for _, recipient := range d.To {
		table = append(table, []string{"to", literal(recipient)})
	}
	if d.Subject != "" {
		table = append(table, []string{"subject", literal(d.Subject)})
	}
	name := "body"
	for line := range strings.Lines(d.Body) {
		table = append(table, []string{name, "| " + strings.TrimRight(line, "\r\n")})
		name = ""
	}
	for _, op := range d.Operations {
		text, _ := doc.Marshal(op) // it was read from JSON
		table = append(table, []string{"runs", string(text)})
	}
	row := cmp.Or(d.Row, d.Values, new(sif.Row))
	for i, name := range row.Names {
		if row.Values[i] != nil {
			table = append(table, []string{name, literal(row.Values[i])})
		}
	}
	t.table("    ", table)
}

func rule(r sif.Rule) string {
	parts := []string{cmp.Or(r.Why, "an approval rule")}
	if len(r.By) > 0 {
		parts = append(parts, "decided by "+strings.Join(r.By, " or "))
	}
	if r.FourEyes {
		parts = append(parts, "needs a second person")
	}
	return strings.Join(parts, ", ")
}

// change writes the diff of one row: the changed values of an updated row, and every value of any other.
func (t *text) change(c sif.Change) {
	mark := "~"
	switch c.Op {
	case sif.Create, sif.Link:
		mark = "+"
	case sif.Delete, sif.Unlink:
		mark = "-"
	}
	head := fmt.Sprintf("%s %s %s", mark, cmp.Or(c.Transition, string(c.Op)), strings.TrimSuffix(c.Entity+"."+c.Relation, "."))
	var keys []string
	for _, v := range c.Key.Values {
		keys = append(keys, sif.Format(v))
	}
	if key := strings.Join(keys, ", "); key != "" && key != c.Label && c.Op != sif.Create {
		head += " " + key
	}
	if c.Label != "" {
		head += " " + literal(c.Label)
	}
	if c.Cause != "" {
		head += " (through " + c.Cause + ")"
	}
	t.line("%s", head)

	var table [][]string
	for _, name := range cmp.Or(c.After, c.Before, new(sif.Row)).Names {
		before := cmp.Or(c.Before, new(sif.Row)).Get(name)
		after := cmp.Or(c.After, new(sif.Row)).Get(name)
		row := []string{name, literal(cmp.Or(after, before))}
		provisional := slices.Contains(c.Provisional, name)
		switch {
		case provisional && after == nil:
			row[1] = "(set on approval)"
		case literal(before) == literal(after):
			if after == nil || c.Op != sif.Transition {
				continue
			}
		case c.Before != nil && c.After != nil:
			row[1] = literal(before) + " -> " + literal(after)
		}
		if provisional && after != nil {
			row[1] += " (worked out again on approval)"
		}
		table = append(table, row)
	}
	t.table("    ", table)
}

// literal spells a value so that text, an empty text and null cannot be taken for each other.
func literal(v sif.Value) string {
	if s, ok := v.(string); ok {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`
	}
	return cmp.Or(sif.Format(v), "null")
}
