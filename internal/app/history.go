package app

import (
	"context"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// An AuditSubject is an entity with its subtypes or, if it has a key, one row of it, which need not exist any more.
// The zero value is the whole domain.
type AuditSubject struct {
	Entity *ontology.Entity
	Key    []sif.Value
}

// AuditSubject reads the name of an entity that the principal may find, and the parts of a key, if any.
func (d *Domain) AuditSubject(who access.Principal, entity string, key []string) (s AuditSubject, _ error) {
	if len(key) == 1 && key[0] == "" { // a field that was left empty
		key = nil
	}
	if entity == "" && len(key) == 0 {
		return s, nil
	}
	role, err := d.RoleOf(who)
	if err != nil {
		return s, err
	}
	s.Entity = d.Ontology.Entity(entity)
	switch {
	case entity == "":
		return s, fault.New(fault.Malformed, "Name its entity too.", "a key alone does not say which row is meant")
	case s.Entity == nil || !role.Can(s.Entity, sif.Find):
		return s, fault.New(fault.Malformed, nearest.Hint(entity, nearest.Names(role.Entities())), "there is no entity %q", nearest.Clip(entity))
	case len(key) == 1 && len(s.Entity.Key) > 1:
		key = strings.Split(key[0], ",")
	}
	if len(key) > 0 && len(key) != len(s.Entity.Key) {
		return s, fault.New(fault.Malformed, "Put commas between its parts.", "the key of %s has %d parts", s.Entity.Name, len(s.Entity.Key))
	}
	for i, text := range key {
		value, err := s.Entity.Key[i].Parse(text)
		if err != nil {
			return s, fault.New(fault.Malformed, "", "%v", err)
		}
		s.Key = append(s.Key, value)
	}
	return s, nil
}

// Includes reports whether a change is to the subject.
func (s AuditSubject) Includes(c sif.Change) bool {
	ofEntity := slices.ContainsFunc(s.Entity.Tree(), func(e *ontology.Entity) bool { return e.Name == c.Entity })
	return ofEntity && (s.Key == nil || (c.Relation == "" && audit.RowName(c.Entity, c.Key.Values...) == audit.RowName(c.Entity, s.Key...)))
}

// AuditOf is [Domain.Audit] for the records in which the principal can see a change to the subject.
func (d *Domain) AuditOf(ctx context.Context, who access.Principal, s AuditSubject, f audit.Filter) (AuditPage, error) {
	if s.Entity == nil {
		return d.Audit(ctx, who, f)
	}
	f.SkipKind = audit.Read
	if s.Key != nil {
		for _, e := range s.Entity.Concrete() {
			f.Rows = append(f.Rows, audit.RowName(e.Name, s.Key...))
		}
	}
	return d.auditWhere(ctx, who, f, func(r *audit.Record) bool {
		if r.Payload == nil { // only the index still says what it was about
			return s.Key != nil
		}
		return slices.ContainsFunc(r.Changes, s.Includes)
	})
}
