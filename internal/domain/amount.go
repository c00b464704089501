package domain

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// An Amount is how much a batch may write before a rule holds it: so many Rows or, if Sum is set, that property up to Limit.
type Amount struct {
	Rows  int
	Sum   *ontology.Property
	Limit sif.Decimal
	// Within, unless it is zero, makes it a budget: for all that one user writes without review in that time.
	Within time.Duration
}

func (a *Amount) String() string {
	switch {
	case a == nil:
		return ""
	case a.Sum != nil && a.Within > 0:
		return fmt.Sprintf("%s over %s per %s", a.Sum.Name, a.Limit, a.Window())
	case a.Sum != nil:
		return fmt.Sprintf("%s over %s in all", a.Sum.Name, a.Limit)
	case a.Within > 0:
		return fmt.Sprintf("over %d rows per %s", a.Rows, a.Window())
	}
	return fmt.Sprintf("over %d rows", a.Rows)
}

// Most returns the largest amount that needs no review.
func (a *Amount) Most() sif.Decimal {
	if a.Sum != nil {
		return a.Limit
	}
	return sif.Decimal(fmt.Sprint(a.Rows))
}

// Window words Within, to follow "per" or "the last": "day", "90 minutes".
func (a *Amount) Window() string {
	units := []struct {
		name   string
		length time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second}}
	for _, unit := range units {
		if a.Within == unit.length {
			return unit.name
		}
		if a.Within%unit.length == 0 {
			return fmt.Sprintf("%d %ss", a.Within/unit.length, unit.name)
		}
	}
	return a.Within.String()
}

// HasBudget reports whether the rule counts across batches.
func (a *Approval) HasBudget() bool { return a.Over != nil && a.Over.Within > 0 }

// BudgetID names what a rule with a budget has counted. Rules that count the same writes over the same time have
// the same one, whatever their limits, their reviewers and their place in the file.
func (a *Approval) BudgetID() string {
	set := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
	}
	var verbs []string
	for _, verb := range a.Verbs {
		verbs = append(verbs, string(verb))
	}
	text := fmt.Sprintf("%q", []string{a.Measured()[0], set(verbs), set(a.Transitions), strings.Join(strings.Fields(a.When), ""), a.Over.Within.String()})
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}

// Measured names what the amount of a rule is of, as "Refund.amount" or "Refund" for its rows, and then by its former names.
func (a *Approval) Measured() (names []string) {
	entities := []string{"*"}
	if e := a.Entity; e != nil {
		entities = []string{e.Name, e.RenamedFrom}
	}
	for _, entity := range entities {
		switch p := a.Over.Sum; {
		case entity == "":
		case p == nil:
			names = append(names, entity)
		case p.RenamedFrom == "":
			names = append(names, entity+"."+p.Name)
		default:
			names = append(names, entity+"."+p.Name, entity+"."+p.RenamedFrom)
		}
	}
	return names
}
