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

// SeenIn reports whether a record's batch was shown the subject: the row, or without a key some row of the entity's family.
func (s AuditSubject) SeenIn(r *audit.Record) bool {
	return r.Payload != nil && slices.ContainsFunc(r.Seen, func(seen sif.Seen) bool {
		return seen.Entity == s.Entity.Root().Name && (s.Key == nil || slices.Contains(seen.Keys, sif.KeyText(s.Key...)))
	})
}

// ChangedIn reports whether a record has a change to the subject.
func (s AuditSubject) ChangedIn(r *audit.Record) bool {
	return r.Payload != nil && slices.ContainsFunc(r.Changes, s.Includes)
}

// AuditOf is [Domain.Audit] for the records in which the principal can see that the subject was changed or seen.
func (d *Domain) AuditOf(ctx context.Context, who access.Principal, s AuditSubject, f audit.Filter) (AuditPage, error) {
	if s.Entity == nil {
		return d.Audit(ctx, who, f)
	}
	return d.auditWhere(ctx, who, s.withReaders(s.withWriters(f)), func(r *audit.Record) bool { return s.ChangedIn(r) || s.SeenIn(r) })
}

// WritesOf is [Domain.AuditOf] for the records that changed the subject, which must have an entity.
func (d *Domain) WritesOf(ctx context.Context, who access.Principal, s AuditSubject, f audit.Filter) (AuditPage, error) {
	f.SkipKind = audit.Read
	return d.auditWhere(ctx, who, s.withWriters(f), s.ChangedIn)
}

// ReadsOf is [Domain.AuditOf] for the records whose batches were shown the subject, which must have an entity.
// A role that does not see every row gets only its caller's own.
func (d *Domain) ReadsOf(ctx context.Context, who access.Principal, s AuditSubject, f audit.Filter) (AuditPage, error) {
	return d.auditWhere(ctx, who, s.withReaders(f), s.SeenIn)
}

func (s AuditSubject) withWriters(f audit.Filter) audit.Filter {
	if s.Key != nil {
		for _, e := range s.Entity.Concrete() {
			f.Rows = append(f.Rows, audit.RowName(e.Name, s.Key...))
		}
	}
	return f
}

func (s AuditSubject) withReaders(f audit.Filter) audit.Filter {
	if s.Key != nil {
		f.Seen = append(f.Seen, audit.NameSeen(s.Entity.Root().Name, sif.KeyText(s.Key...)))
	}
	return f
}
