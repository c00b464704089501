package engine

import (
	"slices"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// This file records what a plan uses, for the authorizers.

// recordRead notes that the plan reads a property of e, or just its rows if that is nil.
func (p *planner) recordRead(e *ontology.Entity, prop *ontology.Property) {
	if s := p.engine.home(e); !slices.Contains(p.stores, s) {
		p.stores = append(p.stores, s)
	}
	if !p.recordsUses || e.Link != nil {
		return
	}
	i := slices.IndexFunc(p.uses, func(u sif.Use) bool { return u.Op == sif.Find && u.Entity == e.Name })
	if i < 0 {
		i = len(p.uses)
		p.uses = append(p.uses, sif.Use{Op: sif.Find, Entity: e.Name})
	}
	if prop != nil && !slices.Contains(p.uses[i].Fields, prop.Name) {
		p.uses[i].Fields = append(p.uses[i].Fields, prop.Name)
	}
}

// recordJoin notes that the plan follows a relation. That tells which row refers to which, as reading the properties that refer would.
func (p *planner) recordJoin(from *ontology.Entity, r *ontology.Relation, to *ontology.Entity) {
	if r.Through != nil {
		p.recordRead(r.Through[0].To, nil)
		return
	}
	if !r.Refers() {
		from = to
		r = r.Inverse
	}
	for _, prop := range r.Reads() {
		p.recordRead(from, prop)
	}
}

// recordWrite notes a write, with the values that it gives outright.
func (p *planner) recordWrite(w *write) {
	if !p.recordsUses {
		return
	}
	use := sif.Use{Op: w.verb, Entity: w.entity.Name}
	if link := w.entity.Link; link != nil {
		use.Entity = link.From.Name
		use.Relation = link.Name
	}
	if w.transition != nil {
		use.Transition = w.transition.Name
	}
	for _, a := range w.data {
		use.Fields = append(use.Fields, a.property.Name)
		if a.lookup != nil || a.naming != nil || a.add || a.multiply || a.unknown {
			continue
		}
		if use.Data == nil {
			use.Data = sif.Data{}
		}
		use.Data[a.property.Name] = a.value
	}
	p.uses = append(p.uses, use)
	if w.verb == sif.Delete {
		p.recordCascades(w.entity)
	}
}

// recordCascades notes what deleting a row of e may do to the rows that refer to it.
func (p *planner) recordCascades(e *ontology.Entity) {
	for _, t := range e.Tree() {
		for _, r := range t.Referrers {
			use := sif.Use{Op: sif.Delete, Entity: r.From.Name}
			if r.OnDelete == ontology.Clear {
				use.Op = sif.Update
				use.Fields = []string{r.Name}
			}
			known := slices.ContainsFunc(p.uses, func(other sif.Use) bool {
				return other.Op == use.Op && other.Entity == use.Entity && slices.Equal(other.Fields, use.Fields)
			})
			if known || r.OnDelete == ontology.Restrict || r.From.Link != nil {
				continue
			}
			p.uses = append(p.uses, use)
			if use.Op == sif.Delete {
				p.recordCascades(r.From)
			}
		}
	}
}
