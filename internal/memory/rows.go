package memory

import (
	"context"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/binding"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// checkRows applies to statements about rows the rules that the engine applies to an intent.
func (t *checkedDraft) checkRows(before *binding.Rows, from origin) {
	after := t.rows(t.closure)
	reported := map[store.ID]bool{}
	effects := after.Effects(before, t.change, t.difference)
	var restored map[store.ID]bool
	if from == fromRestore {
		restored = t.restoredRows(before, effects)
	}
	for _, e := range effects {
		t.recordWrite(e)
		if e.Verb != sif.Delete && (restored[e.Subject] || restored[e.Target]) {
			t.restore(after, e)
		} else if reason := t.needsIntent(after, e); from != fromSeed && reason != "" && !reported[e.Subject] {
			reported[e.Subject] = true
			t.errors.add(sif.Forbidden, func() sif.Finding {
				return t.findingAt(store.Triple{S: e.Subject}, t.intentHint(e, from), "statements cannot %s %s: %s", e.Verb, t.name(e.Subject), reason)
			})
		}
		if reported[e.Subject] || (e.Verb != sif.Create && e.Verb != sif.Update) {
			continue
		}
		for _, misfit := range after.Check(e.Entity, e.Subject) {
			p, _ := t.terms.Lookup(misfit.Predicate)
			if e.Verb == sif.Update && !slices.ContainsFunc(e.Written, func(w *ontology.Property) bool { return after.Predicate(w) == misfit.Predicate }) &&
				slices.Contains(before.Check(e.Entity, e.Subject), misfit) {
				continue // it was so before
			}
			t.errors.add(sif.ShapeViolation, func() sif.Finding {
				return t.findingAt(store.Triple{S: e.Subject, P: p}, misfit.Hint, "%s: %s", t.name(e.Subject), misfit.Message)
			})
		}
	}
	if from != fromSeed && t.refusal() == nil {
		t.checkInvariants(before, after, restored)
	}
}

func (t *checkedDraft) intentHint(effect binding.Effect, from origin) string {
	switch {
	case effect.Verb == sif.Create && from == fromRestore && t.edited[effect.Subject]:
		return "A row is restored as it was. Approve it unedited, and then change it with an intent."
	case effect.Verb == sif.Create && from == fromCaller:
		return "Use an intent for it, with submit_sif. An administrator loads an export with `memory ingest --restore`."
	}
	return "Use an intent for it, with submit_sif."
}

func (t *checkedDraft) recordWrite(effect binding.Effect) {
	use := sif.Use{Op: effect.Verb, Entity: effect.Entity.Name, Fields: nearest.Names(effect.Written)}
	known := slices.ContainsFunc(t.writes, func(other sif.Use) bool {
		return other.Op == use.Op && other.Entity == use.Entity && slices.Equal(other.Fields, use.Fields)
	})
	if !known {
		t.writes = append(t.writes, use)
	}
	write := access.RowWrite{Entity: effect.Entity, Verb: effect.Verb, Written: effect.Written, Relation: effect.Relation}
	if !known || write.Relation != nil && !slices.ContainsFunc(t.rowWrites, func(other access.RowWrite) bool {
		return other.Relation == write.Relation && other.Verb == write.Verb && other.Entity == write.Entity
	}) {
		t.rowWrites = append(t.rowWrites, write)
	}
}

// authorize returns an error unless a principal may write the rows that the change does.
func (t *checkedDraft) authorize(ctx context.Context, vis *access.Visibility) error {
	for _, write := range t.rowWrites {
		if err := vis.MayWriteRow(write); err != nil {
			return err
		}
	}
	return vis.MayProposeFacts(ctx, t.writes...)
}

// needsIntent returns why only an intent may have an effect, or "".
func (t *checkedDraft) needsIntent(after *binding.Rows, effect binding.Effect) string {
	e := effect.Entity
	switch {
	case e.ReadOnly:
		return e.Name + " is read-only"
	case slices.ContainsFunc(t.opts.Domain.Approvals, func(a *domain.Approval) bool { return a.Matches(e, effect.Verb, "") }):
		return "an approval rule applies to that"
	case slices.ContainsFunc(e.Checks, func(c *ontology.Check) bool { return slices.Contains(c.On, effect.Verb) }):
		return e.Name + " has checks"
	case effect.Verb == sif.Delete:
		if i := slices.IndexFunc(e.Referrers, func(r *ontology.Relation) bool { return !after.Holds(r.From) }); i >= 0 {
			return "records outside the memory may refer to it"
		}
		return ""
	case effect.Verb != sif.Create && effect.Verb != sif.Update:
		return ""
	}
	if i := slices.IndexFunc(e.Properties, func(p *ontology.Property) bool { return p.Compute != "" }); i >= 0 {
		return e.Properties[i].Name + " is computed"
	}
	if l := e.Lifecycle; l != nil && effect.Verb == sif.Create && after.Value(e, effect.Subject, l.Property.Name) != l.Initial {
		return fmt.Sprintf("%s starts as %s, and changes only by a transition", l.Property.Name, l.Initial)
	}
	for _, p := range effect.Written {
		isKey := slices.Contains(e.Key, p)
		isState := e.Lifecycle != nil && e.Lifecycle.Property == p
		switch updated := effect.Verb == sif.Update; {
		case isState && updated:
			return p.Name + " changes only by a transition"
		case isKey && updated:
			return p.Name + " is its key, which never changes"
		case p.ReadOnly && !isKey && !isState:
			return p.Name + " is read-only"
		}
	}
	return ""
}
