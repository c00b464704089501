package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Redact returns what a principal may see of some changes, from a proposal or
// the audit log, and whether that is all that they do.
func (e *Engine) Redact(ctx context.Context, vis *access.Visibility, changes []sif.Change) (shown []sif.Change, whole bool, _ error) {
	v, err := e.callerView(vis)
	if err != nil {
		return nil, false, err
	}
	// A change that the ontology or the role no longer has stays nil, and is not shown.
	parsed := make([]*recordedChange, len(changes))
	var entities []*ontology.Entity
	for i, c := range changes {
		if r, err := e.parseChange(c); err == nil && v.knows(r.entity) {
			parsed[i] = &r
			entities = v.appendDisclosed(entities, r.entity, c)
		}
	}
	restrictions, err := vis.AuthorizeRead(ctx, entities)
	if errors.Is(err, fault.Forbidden) {
		return nil, false, nil
	}
	if err = cmp.Or(err, v.restrict(restrictions)); err != nil {
		return nil, false, err
	}

	t := &Tx{ctx: ctx, engine: e, session: e.session(v)}
	defer t.session.Close()
	if err := t.checkIdentity(v); err != nil {
		return nil, false, err
	}
	t.overlayChanges(v, parsed)
	whole = true
	for i, r := range parsed {
		visible, err := t.inScope(v, r)
		if err != nil {
			return nil, false, err
		}
		if !visible {
			whole = false
			continue
		}
		c, complete := v.redact(r, changes[i])
		shown = append(shown, c)
		whole = whole && complete
	}
	return shown, whole, nil
}

// knows reports whether an entity, or the relation of a link entity, exists for the role.
func (v *view) knows(e *ontology.Entity) bool {
	if e.Link != nil {
		return slices.Contains(v.role.Relations(e.Link.From), e.Link)
	}
	return v.role.Can(e, sif.Find)
}

// appendDisclosed adds the entities that a change tells of: its own or the ends of its link, and those under its rollups.
func (v *view) appendDisclosed(entities []*ontology.Entity, e *ontology.Entity, c sif.Change) []*ontology.Entity {
	disclosed := []*ontology.Entity{e}
	if e.Link != nil {
		disclosed = []*ontology.Entity{e.Link.From, e.Link.To}
	}
	for _, p := range v.role.Properties(e) {
		if row := cmp.Or(c.After, c.Before); p.Rollup != nil && row != nil && slices.Contains(row.Names, p.Name) {
			disclosed = append(disclosed, p.Rollup.Relation.To)
		}
	}
	for _, e := range disclosed {
		if !slices.Contains(entities, e) {
			entities = append(entities, e)
		}
	}
	return entities
}

// hidesRows reports whether the caller cannot find some rows of an entity, or of either end of a link entity.
func (v *view) hidesRows(e *ontology.Entity) bool {
	if e.Link != nil {
		return v.hidesRows(e.Link.From) || v.hidesRows(e.Link.To)
	}
	return v.table(e, sif.Find).filtered()
}

// overlayChanges lets reads see the rows that some changes create or delete, since the scope of one may lead through another.
func (t *Tx) overlayChanges(v *view, changes []*recordedChange) {
	if !slices.ContainsFunc(changes, func(r *recordedChange) bool { return r != nil && v.hidesRows(r.entity) }) {
		return
	}
	for _, r := range changes {
		switch {
		case r == nil:
		case r.before == nil:
			t.session.Overlay(r.entity, r.after)
		case r.after == nil:
			t.session.Overlay(r.entity, r.before)
		}
	}
}

// inScope reports whether the caller could find the row both as it was and as it became.
func (t *Tx) inScope(v *view, r *recordedChange) (bool, error) {
	if r == nil {
		return false, nil
	}
	if !v.hidesRows(r.entity) {
		return true, nil
	}
	for _, row := range []source.Row{r.before, r.after} {
		if row == nil {
			continue
		}
		where := equalTo(r.entity.Key, row)
		if r.entity.Link != nil {
			for _, end := range r.entity.Relations {
				where = source.All(where, related(end, v.table(end.To, sif.Find).scope()))
			}
		}
		t.session.Overlay(r.entity, row)
		found, err := t.exists(v.table(r.entity, sif.Find), where)
		if !found {
			return false, err
		}
	}
	return true, nil
}

// readsRecorded reports whether a recorded value of a property may be shown.
// A recorded rollup covers every row, so it is hidden unless the caller's scope does too.
func (v *view) readsRecorded(e *ontology.Entity, p *ontology.Property) bool {
	if r := p.Rollup; r != nil && (v.hidesRows(r.Relation.To) || (r.Of != nil && r.Of.Rollup != nil)) {
		return false
	}
	return v.reads(e, p)
}

// readsLabels reports whether the caller may read the label of each row of e that it has, whatever its type.
func (v *view) readsLabels(e *ontology.Entity) bool {
	return !slices.ContainsFunc(e.Tree(), func(t *ontology.Entity) bool {
		return (t == e || v.role.Grant(t) != nil) && slices.ContainsFunc(t.Label, func(p *ontology.Property) bool { return !v.reads(t, p) })
	})
}

// redact removes what is hidden from the caller and masks what is masked, and reports whether all that changes is left.
func (v *view) redact(r *recordedChange, c sif.Change) (_ sif.Change, complete bool) {
	e := r.entity
	complete = true
	if link := e.Link; link != nil {
		if !v.readsLabels(link.From) || !v.readsLabels(link.To) {
			c.Label = ""
		}
		return c, true
	}
	hidden := map[string]bool{}
	for _, p := range e.Properties {
		if v.readsRecorded(e, p) {
			continue
		}
		if v.role.Mask(e, p) == "" || !v.shows(e, p) {
			hidden[p.Name] = true
		}
		hidden[p.RenamedFrom] = true
		// A delete counts as removing a value even where there is none, or the answer would tell which it is.
		removed := c.Op == sif.Delete && p.Rollup == nil
		complete = complete && !removed && r.before[p.Name] == r.after[p.Name]
	}
	unseen := func(name string) bool { return hidden[name] || e.Property(name) == nil }
	seen := func(name string) bool { return !unseen(name) }
	c.Before = selectValues(c.Before, seen)
	c.After = selectValues(c.After, seen)
	v.maskChange(e, &c)
	c.Provisional = slices.DeleteFunc(slices.Clone(c.Provisional), unseen)
	c.Added = slices.DeleteFunc(slices.Clone(c.Added), unseen)
	c.Automatic = slices.DeleteFunc(slices.Clone(c.Automatic), unseen)
	values := source.Row{}
	maps.Copy(values, r.before)
	maps.Copy(values, r.after)
	c.Label = label(e, func(p *ontology.Property) sif.Value {
		if hidden[p.Name] {
			return nil
		}
		return v.shown(e, p, values[p.Name])
	})
	return c, complete
}

// maskChange masks the values of a change in place, and names them.
func (v *view) maskChange(e *ontology.Entity, c *sif.Change) {
	for _, row := range []*sif.Row{c.Before, c.After} {
		for i, name := range cmp.Or(row, new(sif.Row)).Names {
			mask := v.role.Mask(e, e.Property(name))
			row.Values[i] = mask.Apply(row.Values[i])
			if mask != "" && !slices.Contains(c.Masked, name) {
				c.Masked = append(c.Masked, name)
			}
		}
	}
}
