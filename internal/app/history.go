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
		return s, errKeyAlone
	case s.Entity == nil || !role.Can(s.Entity, sif.Find):
		return s, errNoEntity(entity, role.Entities())
	}
	s.Key, err = parseKey(s.Entity, key)
	return s, err
}

var errKeyAlone = fault.New(fault.Malformed, "Name its entity too.", "a key alone does not say which row is meant")

func errNoEntity(name string, among []*ontology.Entity) error {
	return fault.New(fault.Malformed, nearest.Hint(name, nearest.Names(among)), "there is no entity %q", nearest.Clip(name))
}

// parseKey reads the parts of a key, or one text with commas between them.
func parseKey(e *ontology.Entity, parts []string) (key []sif.Value, _ error) {
	if len(parts) == 1 && len(e.Key) > 1 {
		parts = splitKey(parts[0])
	}
	if len(parts) > 0 && len(parts) != len(e.Key) {
		return nil, fault.New(fault.Malformed, "Put commas between its parts.", "the key of %s has %d parts", e.Name, len(e.Key))
	}
	for i, text := range parts {
		value, err := e.Key[i].Parse(text)
		if err != nil {
			return nil, fault.New(fault.Malformed, "", "%v", err)
		}
		key = append(key, value)
	}
	return key, nil
}

// splitKey is the inverse of [sif.KeyText] for a key of several parts.
func splitKey(text string) (parts []string) {
	var part []byte
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == ',':
			parts = append(parts, string(part))
			part = nil
		case strings.HasPrefix(text[i:], `\,`), strings.HasPrefix(text[i:], `\\`):
			i++
			part = append(part, text[i])
		default:
			part = append(part, text[i])
		}
	}
	return append(parts, string(part))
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
