package memory

import (
	"context"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf/store"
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
