package memory

import (
	"context"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

// merge renames resources to existing ones, and drops the added statements for which those have no room:
// another label, a value beyond a shape's sh:maxCount or sh:uniqueLang, and a link from the one to the other.
func (d *draft) merge(ctx context.Context, into map[string]string) error {
	if len(into) == 0 {
		return nil
	}
	d.rename(into)
	if d.refusal() != nil {
		return d.refusal()
	}
	d.dropNoOps()
	existing := map[store.ID]bool{}
	for _, name := range into {
		existing[d.terms.Intern(d.resource(name))] = true
	}
	full, err := d.overfilled(ctx)
	asserted := d.base.closure.Asserted()
	d.change.Add = slices.DeleteFunc(d.change.Add, func(t store.Triple) bool {
		single := full[store.Triple{S: t.S, P: t.P}] || slices.Contains(d.base.labels, t.P)
		return existing[t.S] && (t.S == t.O || (single && asserted.Count(t.S, t.P, store.Any) > 0))
	})
	return err
}

// overfilled returns the subjects and predicates to which the change gives more values than the shapes allow.
func (d *draft) overfilled(ctx context.Context) (map[store.Triple]bool, error) {
	before := d.base.closure.Scratch(d.terms)
	change := d.base.withoutOntologyRetractions(d.change)
	after, _, err := before.Apply(ctx, change)
	if isRuleError(err) {
		return nil, ruleFailure(err)
	} else if err != nil {
		return nil, err
	}
	diff, err := d.checkShapes(ctx, before.Asserted(), after.Asserted(), change)
	if err != nil {
		return nil, err
	}
	full := map[store.Triple]bool{}
	for _, r := range diff.Introduced() {
		_, component, _ := strings.Cut(r.Component.Value, "#")
		if r.Path != nil && (component == "MaxCountConstraintComponent" || component == "UniqueLangConstraintComponent") {
			full[store.Triple{S: d.terms.Intern(r.Focus), P: d.terms.Intern(r.Path.IRI)}] = true
		}
	}
	return full, nil
}

// mergeAsserted adds to the draft what moves the facts of one resource to another. Where a property
// takes one value and both have one, that of the second stays.
func (d *draft) mergeAsserted(ctx context.Context, m sif.Merge) error {
	asserted := d.base.closure.Asserted()
	from := d.terms.Intern(d.resource(m.From))
	into := d.terms.Intern(d.resource(m.Into))
	statements := slices.DeleteFunc(d.assertionsOf(from), func(t store.Triple) bool { return t.S != from && t.O != from })
	switch {
	case from == into:
		return fault.New(fault.Malformed, "", "a resource cannot be merged into itself")
	case len(statements) == 0:
		return errNothingAsserted("merge", m.From)
	case asserted.Count(into, store.Any, store.Any) == 0 && !d.isExternalRow(into):
		return errNothingAsserted("merge", m.Into)
	}
	moved := &draft{Memory: d.Memory, base: d.base, terms: d.terms, change: store.Change{Remove: statements}}
	for _, t := range statements {
		if t.S == from {
			t.S = into
		}
		if t.O == from {
			t.O = into
		}
		if t.S != t.O {
			moved.change.Add = append(moved.change.Add, t)
		}
	}
	moved.dropNoOps()
	full, err := moved.overfilled(ctx)
	d.change.Remove = append(d.change.Remove, statements...)
	d.change.Add = append(d.change.Add, slices.DeleteFunc(moved.change.Add, func(t store.Triple) bool {
		return t.S == into && full[store.Triple{S: t.S, P: t.P}]
	})...)
	return err
}
