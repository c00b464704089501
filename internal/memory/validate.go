package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/shacl"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/sif"
)

// A checkedDraft is a draft that has passed validation, with what the rules would infer from it.
type checkedDraft struct {
	*draft
	closure *rules.Closure
	// difference is how the graph with its inferences would change.
	difference store.Change
	// writes is what its statements do to the rows of the memory's entities, for the authorizers.
	writes []sif.Use
	// rowWrites is the same for the role.
	rowWrites []access.RowWrite
	// rules are the approval rules that apply to the rows which it restores.
	rules []access.ApprovalRule
}

// An origin says which of the entities' rules a change has yet to pass.
type origin int

const (
	fromIntents origin = iota // none: the engine has checked them
	fromSeed                  // those about values
	fromRestore               // those of fromCaller, except for the rows that it brings back
	fromCaller                // those about values, and those that only an intent can meet
)

// validate checks a change without no-ops, and applies the rules to it. If it is refused, the error is [sif.Findings].
func (d *draft) validate(ctx context.Context, from origin) (*checkedDraft, error) {
	d.lint(d.change.Add)
	if d.refusal() != nil {
		return nil, d.refusal()
	}
	before := d.base.closure
	change := d.base.withoutOntologyRetractions(d.change)
	if d.terms != d.base.dict {
		before = before.Scratch(d.terms)
	}
	var err error
	if len(d.assumed) > 0 {
		before, _, err = before.Apply(ctx, store.Change{Add: without(d.assumed, setOf(change.Add))})
	}
	t := &checkedDraft{draft: d}
	if err == nil {
		t.closure, t.difference, err = before.Apply(ctx, change)
	}
	if isRuleError(err) {
		return nil, ruleFailure(err)
	} else if err != nil {
		return nil, err
	}
	t.checkConsistency(ctx)
	diff, err := d.checkShapes(ctx, before.Asserted(), t.closure.Asserted(), change)
	if err != nil && ctx.Err() == nil {
		return nil, sif.Findings{{Code: sif.ShapeViolation, Message: "the shapes cannot be checked: " + err.Error()}}
	} else if err != nil {
		return nil, err
	}
	for _, r := range diff.Introduced() {
		switch {
		case d.vocab.Shapes.LeftToRules(r):
			d.warnings.add(sif.ShapeWarning, func() sif.Finding {
				f := d.result(r)
				f.Hint = "A SHACL rule of the shapes may give it one, but those are not run."
				return f
			})
		case r.Severity == shacl.Warning || r.Severity == shacl.Info:
			d.warnings.add(sif.ShapeWarning, func() sif.Finding { return d.result(r) })
		default:
			d.errors.add(sif.ShapeViolation, func() sif.Finding { return d.result(r) })
		}
	}
	if from != fromIntents && len(d.vocab.Binding.Held) > 0 && d.refusal() == nil {
		t.checkRows(d.rows(before), from)
	}
	return t, d.refusal()
}

// checkConsistency refuses a change from which the rules of OWL conclude a contradiction.
func (t *checkedDraft) checkConsistency(ctx context.Context) {
	inconsistent, known := t.terms.Lookup(rules.Inconsistent)
	for _, triple := range t.difference.Add {
		if !known || triple.P != inconsistent {
			continue
		}
		t.errors.add(sif.Inconsistent, func() sif.Finding {
			f := t.findingAt(triple, "", "the ontology rules out what would then hold of %s", t.name(triple.S))
			if why, err := t.closure.Explain(ctx, triple); err == nil && why.Rule != nil { // it is refused all the same without
				var premises []string
				for _, premise := range why.Premises {
					premises = append(premises, t.formatTriple(premise.Triple))
				}
				f.Hint = fmt.Sprintf("By the rule %s, these cannot all hold: %s.", why.Rule, strings.Join(premises, "; "))
			}
			return f
		})
	}
}

// checkShapes validates both graphs in full where that is quicker than finding out what a change can affect.
func (d *draft) checkShapes(ctx context.Context, before, after *store.Graph, change store.Change) (*shacl.Diff, error) {
	const least, share = 1000, 16
	if size := len(change.Add) + len(change.Remove); size < max(least, after.Len()/share) {
		return d.vocab.Shapes.ValidateChange(ctx, before, after, change)
	}
	was, err := d.vocab.Shapes.Validate(ctx, before)
	if err != nil {
		return nil, err
	}
	is, err := d.vocab.Shapes.Validate(ctx, after)
	if err != nil {
		return nil, err
	}
	return &shacl.Diff{Before: was.Results, After: is.Results}, nil
}

func ruleFailure(err error) error {
	return sif.Findings{{Code: sif.LimitExceeded, Message: "the rules cannot be applied to this change: " + err.Error(), Hint: "Leave out what sets them off, or have the rules fixed."}}
}

func (d *draft) result(r shacl.Result) sif.Finding {
	var at store.Triple
	at.S, _ = d.terms.Lookup(r.Focus)
	if r.Path != nil {
		at.P, _ = d.terms.Lookup(r.Path.IRI)
		at.O, _ = d.terms.Lookup(r.Value)
	}
	var details []string
	for _, detail := range r.Details[:min(3, len(r.Details))] {
		details = append(details, strings.TrimSuffix(detail.Message, ".")+".")
	}
	return d.findingAt(at, strings.Join(details, " "), "%s", r.Message)
}

// maxListedStatements is how many statements of each kind a proposal lists. [Memory.Statements] pages through all that it adds or retracts.
const maxListedStatements = 200

// diff describes the change for a reviewer.
func (t *checkedDraft) diff() *sif.FactsDiff {
	diff := t.draft.diff()
	keep := func(triples []store.Triple, stated *store.Graph, into *[]sif.Triple) (count int) {
		for _, triple := range triples {
			if stated.Has(triple) {
				continue
			}
			count++
			if count <= maxListedStatements {
				*into = append(*into, toSIF(t.terms.Decode(triple)))
			}
		}
		return count
	}
	diff.Inferred = keep(t.difference.Add, t.closure.Asserted(), &diff.Infer)
	diff.Lost = keep(t.difference.Remove, t.base.closure.Asserted(), &diff.Lose)
	return diff
}

func (d *draft) diff() *sif.FactsDiff {
	list := func(triples []store.Triple) (listed []sif.Triple) {
		for _, t := range triples[:min(maxListedStatements, len(triples))] {
			listed = append(listed, toSIF(d.terms.Decode(t)))
		}
		return listed
	}
	return &sif.FactsDiff{
		Added: len(d.change.Add), Removed: len(d.change.Remove), Add: list(d.change.Add), Retract: list(d.change.Remove),
		Warnings: d.warnings.all(),
	}
}

var noPrefixes rdf.Prefixes

func toSIF(t rdf.Triple) sif.Triple {
	return sif.Triple{Subject: noPrefixes.Format(t.S), Predicate: noPrefixes.Format(t.P), Object: noPrefixes.Format(t.O)}
}

// fromSIF is the inverse of toSIF.
func fromSIF(t sif.Triple) (rdf.Triple, bool) {
	parsed, err := syntax.Parse(t.Subject+" "+t.Predicate+" "+t.Object+" .", syntax.Turtle, syntax.Options{KeepLabel: func(string) bool { return true }})
	if err != nil || len(parsed) != 1 {
		return rdf.Triple{}, false
	}
	return parsed[0], true
}

// summary says in a line what the change is about: "add 5 and retract 1 statements about billing and 2 more".
func (t *checkedDraft) summary() string {
	var verbs []string
	if n := len(t.change.Add); n > 0 {
		verbs = append(verbs, fmt.Sprint("add ", n))
	}
	if n := len(t.change.Remove); n > 0 {
		verbs = append(verbs, fmt.Sprint("retract ", n))
	}
	noun := "statements"
	subjects := map[store.ID]bool{}
	first := store.Any
	for _, triples := range [][]store.Triple{t.change.Add, t.change.Remove} {
		for _, triple := range triples {
			subjects[triple.S] = true
			if first == store.Any {
				first = triple.S
			}
		}
	}
	if len(t.change.Add)+len(t.change.Remove) == 1 {
		noun = "statement"
	}
	if text := t.terms.Intern(vocabulary.Text); len(subjects) == 1 && len(t.change.Remove) == 0 {
		if i := slices.IndexFunc(t.change.Add, func(triple store.Triple) bool { return triple.P == text }); i >= 0 {
			return "remember " + t.name(t.change.Add[i].O)
		}
	}
	// The name, and not the label: a caller who cannot read the memory sees this too.
	text := fmt.Sprintf("%s %s about %s", strings.Join(verbs, " and "), noun, t.name(first))
	if len(subjects) > 1 {
		text += fmt.Sprintf(" and %d more", len(subjects)-1)
	}
	return text
}

func asFindings(err error) (sif.Findings, bool) { return errors.AsType[sif.Findings](err) }
