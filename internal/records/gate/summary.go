package gate

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// maxSummaryParts is how many kinds of change a summary names.
const maxSummaryParts = 4

// A changeGroup is the changes with one verb and one entity or relation.
type changeGroup struct {
	verb, subject string
	changes       []sif.Change
}

// Summarize says in a line what some changes do, the riskiest first: "delete 3 Line (amount 90.00), Issue Invoice INV-7".
// It leads with the commands that made them, and with their arguments if it is given the operations.
func Summarize(o *ontology.Ontology, changes []sif.Change, operations ...sif.Op) string {
	var calls []string
	for _, op := range operations {
		if op.Op == sif.Call {
			calls = append(calls, describeCall(o, op))
		}
	}
	if calls == nil {
		for _, c := range changes {
			if c.Command != "" && !slices.Contains(calls, c.Command) {
				calls = append(calls, c.Command)
			}
		}
	}
	if len(calls) > maxSummaryParts {
		calls = append(calls[:maxSummaryParts-1], fmt.Sprintf("and %d more calls", len(calls)-maxSummaryParts+1))
	}
	parts := []string{strings.Join(calls, ", "), summarizeChanges(o, changes)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// describeCall words a call with its arguments, in the order of the parameters: "cancel_order(order: W1, why: too late)".
func describeCall(o *ontology.Ontology, op sif.Op) string {
	command := cmp.Or(o.Command(op.Command), &ontology.Command{Name: op.Command})
	var args []string
	for _, p := range command.Params {
		for name, v := range op.Args {
			if strings.EqualFold(name, p.Name) && v != nil {
				args = append(args, p.Name+": "+nearest.Clip(sif.Format(v)))
			}
		}
	}
	return command.Name + "(" + strings.Join(args, ", ") + ")"
}

func summarizeChanges(o *ontology.Ontology, changes []sif.Change) string {
	changes = slices.SortedStableFunc(slices.Values(changes), func(a, b sif.Change) int { return riskRank(a) - riskRank(b) })
	var groups []changeGroup
	for _, c := range changes {
		verb := cmp.Or(c.Transition, string(c.Op))
		subject := strings.TrimSuffix(c.Entity+"."+c.Relation, ".")
		i := slices.IndexFunc(groups, func(g changeGroup) bool { return g.verb == verb && g.subject == subject })
		if i < 0 {
			i = len(groups)
			groups = append(groups, changeGroup{verb: verb, subject: subject})
		}
		groups[i].changes = append(groups[i].changes, c)
	}
	var parts []string
	for i, g := range groups {
		if i == maxSummaryParts-1 && len(groups) > maxSummaryParts {
			parts = append(parts, summarizeRest(groups[i:]))
			break
		}
		part := strings.TrimSpace(g.verb + " " + g.subject + " " + g.changes[0].Label)
		rows := g.rows()
		if rows > 1 {
			part = fmt.Sprintf("%s %d %s", g.verb, rows, g.subject)
		}
		parts = append(parts, part+g.amount(o.Entity(g.subject), rows < len(g.changes)))
	}
	return strings.Join(parts, ", ")
}

// rows counts a row once, however often it is updated. One whose key is not known counts each time.
func (g changeGroup) rows() int {
	count := len(g.changes)
	seen := map[string]bool{}
	for _, c := range g.changes {
		if c.Op != sif.Update || len(c.Key.Values) == 0 || slices.Contains(c.Key.Values, nil) {
			continue
		}
		key := sif.KeyText(c.Key.Values...)
		if seen[key] {
			count--
		}
		seen[key] = true
	}
	return count
}

// riskRank puts deletes first, then what was asked for, by how hard it is to take back, and then what follows from that.
func riskRank(c sif.Change) int {
	verbs := []sif.Verb{sif.Delete, sif.Unlink, sif.Transition, sif.Update, sif.Create, sif.Link}
	rank := 2 * slices.Index(verbs, c.Op)
	switch {
	case c.Cause == "":
		return rank
	case c.Op == sif.Delete:
		return rank + 1
	}
	return rank + 2*len(verbs)
}

func summarizeRest(groups []changeGroup) string {
	var all, deleted int
	for _, g := range groups {
		all += len(g.changes)
		if g.changes[0].Op == sif.Delete {
			deleted += len(g.changes)
		}
	}
	if deleted > 0 {
		return fmt.Sprintf("and %d more changes that delete %d", all, deleted)
	}
	return fmt.Sprintf("and %d more changes", all)
}

// amountNames are the endings of the names of properties that hold how much a row is worth, the most telling first.
var amountNames = []string{"amount", "total", "balance", "cost", "price"}

// amount words the sum of the first decimal that changes or else, unless they are updates, of the rows' amounts. It may be empty.
// Repeats says that a row is updated more than once, so that only the difference of the sums means anything.
func (g changeGroup) amount(e *ontology.Entity, repeats bool) string {
	if e == nil {
		return ""
	}
	worth := ""
	best := len(amountNames)
	for _, p := range e.Properties {
		if p.Type != ontology.Decimal || p.Relation != nil {
			continue
		}
		before := g.sum(p, func(c sif.Change) *sif.Row { return c.Before })
		after := g.sum(p, func(c sif.Change) *sif.Row { return c.After })
		changed := before != nil && after != nil && before.Cmp(after) != 0
		rank := slices.IndexFunc(amountNames, func(ending string) bool { return strings.HasSuffix(strings.ToLower(p.Name), ending) })
		switch {
		case changed && (repeats || slices.Contains(g.changes[0].Provisional, p.Name)): // of an add, only the difference is certain
			return fmt.Sprintf(" (%s by %s)", p.Name, formatSum(p, after.Sub(after, before)))
		case changed:
			return fmt.Sprintf(" (%s %s → %s)", p.Name, formatSum(p, before), formatSum(p, after))
		case g.changes[0].Op != sif.Update && rank >= 0 && rank < best && cmp.Or(after, before) != nil:
			best = rank
			worth = fmt.Sprintf(" (%s %s)", p.Name, formatSum(p, cmp.Or(after, before)))
		}
	}
	return worth
}

// sum adds up a property on one side of the changes. It is nil unless each has a number there.
func (g changeGroup) sum(p *ontology.Property, side func(sif.Change) *sif.Row) *big.Rat {
	total := new(big.Rat)
	for _, c := range g.changes {
		value, ok := new(big.Rat).SetString(sif.Format(cmp.Or(side(c), new(sif.Row)).Get(p.Name)))
		if !ok {
			return nil
		}
		total.Add(total, value)
	}
	return total
}

func formatSum(p *ontology.Property, sum *big.Rat) string {
	places, _ := sum.FloatPrec() // a sum of decimals is exact
	return sum.FloatString(max(places, p.Scale))
}
