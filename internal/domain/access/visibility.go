package access

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Visibility decides what one principal may see: of rows and properties, and of the
// places that hold copies of them, which are proposals, the audit log, the outbox and
// the memory. No other code combines a role, a credential's flags and the authorizers.
//
// It caches the authorizers' answers, so it serves one request, on one goroutine.
// A principal without a valid role sees no data.
type Visibility struct {
	Principal
	policy  *Policy
	role    *Role
	roleErr error
	// readable caches [Visibility.AuthorizeRead], by the names of the entities.
	readable map[string]readRuling
}

type readRuling struct {
	restrictions Restrictions
	err          error
}

// Role returns the role that the principal acts in. The engine turns its grants into conditions on rows.
func (v *Visibility) Role() (*Role, error) { return v.role, v.roleErr }

// AuthorizeRead asks the authorizers about reading every property that the role has of some entities.
func (v *Visibility) AuthorizeRead(ctx context.Context, entities []*ontology.Entity) (Restrictions, error) {
	if v.roleErr != nil || !v.HasAuthorizer() || len(entities) == 0 {
		return Restrictions{}, v.roleErr
	}
	key := strings.Join(nearest.Names(entities), " ")
	ruling, known := v.readable[key]
	if known {
		return ruling.restrictions, ruling.err
	}
	uses := make([]sif.Use, len(entities))
	for i, e := range entities {
		uses[i] = sif.Use{Op: sif.Find, Entity: e.Name, Fields: nearest.Names(v.role.Shown(e))}
	}
	ruling.restrictions, ruling.err = v.Authorize(ctx, uses)
	if v.readable == nil {
		v.readable = map[string]readRuling{}
	}
	v.readable[key] = ruling
	return ruling.restrictions, ruling.err
}

// readsAll reports whether the principal can find every row of some entities, with every property.
func (v *Visibility) readsAll(ctx context.Context, entities []*ontology.Entity) (bool, error) {
	if v.roleErr != nil {
		return false, nil
	}
	for _, e := range entities {
		if !v.role.ReadsAll(e) {
			return false, nil
		}
	}
	restrictions, err := v.AuthorizeRead(ctx, entities)
	if errors.Is(err, fault.Forbidden) {
		return false, nil
	}
	return err == nil && !slices.ContainsFunc(entities, restrictions.Narrows), err
}

// SeesAllRecords reports whether no row and no property is hidden from the principal. Only then may it
// see what cannot be redacted: other callers' intents, the conditions of rules, and mail.
// It is false while an authorizer gives no answer.
func (v *Visibility) SeesAllRecords(ctx context.Context) bool {
	all, _ := v.readsAll(ctx, v.policy.Ontology.Entities)
	return all
}

// SeesSideEffects reports whether the principal may see what a store wrote by itself, in its own tables and in the rows of
// some entities. Table names are kept from agents, and the rows are counted without regard to any scope.
func (v *Visibility) SeesSideEffects(ctx context.Context, on []*ontology.Entity) bool {
	all, _ := v.readsAll(ctx, on)
	return all && v.SeesInfrastructure()
}

// SeesInfrastructure reports whether the principal may learn the names of tables and hosts from a proposal.
func (v *Visibility) SeesInfrastructure() bool { return v.Reviewer }

// SeesNativeQueries reports whether the principal may see the queries that a store was sent for its finds.
func (v *Visibility) SeesNativeQueries() bool { return v.Admin }

// Owns reports whether the principal is the caller that a proposal or an audit record names.
func (v *Visibility) Owns(caller sif.Caller) bool { return v.Caller == caller }

// OnlyProposalsOf returns the one caller whose proposals the principal may list, or nil for a reviewer.
func (v *Visibility) OnlyProposalsOf() *sif.Caller {
	if v.Reviewer {
		return nil
	}
	return &v.Caller
}

// SeesProposal reports whether a proposal exists for the principal: its own always does, and
// another's if it is a reviewer from whom no part of the diff is hidden.
func (v *Visibility) SeesProposal(proposer sif.Caller, wholeDiff bool) bool {
	return v.Owns(proposer) || (v.Reviewer && wholeDiff)
}

// MayDecide returns an error unless the principal is a reviewer.
func (v *Visibility) MayDecide() error {
	if v.Reviewer {
		return nil
	}
	return fault.New(fault.Forbidden, "A person decides with a token that was created with --reviewer.", "this credential cannot decide proposals")
}

// MayUndo returns an error unless the principal may propose to undo the writes that it can see whole.
func (v *Visibility) MayUndo() error {
	if v.Reviewer {
		return v.roleErr
	}
	return fault.New(fault.Forbidden, "That takes a token that was created with --reviewer.", "this credential cannot undo writes")
}

// MayAdminister returns an error, which says what was attempted, unless the principal is an administrator.
func (p Principal) MayAdminister(what string) error {
	if p.Admin {
		return nil
	}
	return fault.New(fault.Forbidden, "That takes a token that was created with --admin.", "this credential cannot %s", what)
}

// MayReadAudit returns an error unless the principal may list the audit log.
func (v *Visibility) MayReadAudit() error {
	if !v.Reviewer && !v.Admin {
		return fault.New(fault.Forbidden, "That takes a token that was created with --reviewer or --admin.", "this credential cannot read the audit log")
	}
	return v.roleErr
}

// SeesWholeAuditRecord reports whether a record needs no redaction. One about facts holds statements or a query of the memory.
func (v *Visibility) SeesWholeAuditRecord(ctx context.Context, aboutFacts bool) bool {
	return v.SeesAllRecords(ctx) && (!aboutFacts || v.SeesMemory(ctx))
}

// OnlyReadsOf returns the one caller whose reads the principal may learn of from the audit log, or nil for all.
// A read keeps only the keys of its rows, from which no scope can be worked out once a row has changed or is gone.
func (v *Visibility) OnlyReadsOf(ctx context.Context) *sif.Caller {
	if v.SeesAllRecords(ctx) {
		return nil
	}
	return &v.Caller
}

// SeesOwnSeenKeys reports whether the principal may learn which rows of a family its own batches were shown: only while its role finds those.
func (v *Visibility) SeesOwnSeenKeys(root *ontology.Entity) bool {
	return v.roleErr == nil && root != nil && slices.ContainsFunc(root.Tree(), func(e *ontology.Entity) bool { return v.role.Can(e, sif.Find) })
}

// MayReadOutbox returns an error unless the principal may list and retry deliveries, which hold whole rows.
func (v *Visibility) MayReadOutbox(ctx context.Context) error {
	if err := v.MayAdminister("see the outbox"); err != nil {
		return err
	}
	if v.Surface == CLI {
		return nil // an operator needs no role, and can open the state store anyway
	}
	all, err := v.readsAll(ctx, v.policy.Ontology.Entities)
	if all || err != nil {
		return err
	}
	return fault.New(fault.Forbidden, "", "the role %s cannot see all that deliveries hold", nearest.Clip(v.Caller.Role))
}

// MayErase returns an error unless the principal may erase, which reaches every row and tells whether a text is anywhere.
func (v *Visibility) MayErase(ctx context.Context, hasMemory bool) error {
	if err := v.MayAdminister("erase"); err != nil {
		return err
	}
	if v.Surface == CLI || v.SeesWholeAuditRecord(ctx, hasMemory) {
		return nil
	}
	return fault.New(fault.Forbidden, "Erase in a role that can.", "the role %s cannot see all that an erasure reaches", nearest.Clip(v.Caller.Role))
}

// MayReadVocabulary returns an error unless the principal may read the memory's ontology and shapes, which hold no facts.
func (v *Visibility) MayReadVocabulary() error {
	if v.roleErr != nil || v.role.MemoryRead || v.role.MemoryPropose {
		return v.roleErr
	}
	return errNoMemoryRead(v.role)
}

func errNoMemoryRead(role *Role) error {
	return fault.New(fault.Forbidden, "That takes `memory: [read]` in the role.", "the role %s may not read the memory", role.Name)
}

// SeesMemory reports whether [Visibility.MayReadMemory] allows it.
func (v *Visibility) SeesMemory(ctx context.Context) bool { return v.MayReadMemory(ctx) == nil }

// MayReadMemory returns an error unless the principal may read the memory. The graph holds the rows of the
// memory's entities, and what rules infer from them, so that takes the right to read all of those.
func (v *Visibility) MayReadMemory(ctx context.Context) error {
	if v.roleErr != nil {
		return v.roleErr
	}
	if !v.role.MemoryRead {
		return errNoMemoryRead(v.role)
	}
	all, err := v.readsAll(ctx, v.policy.MemoryEntities)
	if all || err != nil {
		return err
	}
	return fault.New(fault.Forbidden, "Read the rows that it allows with a find.", "the policy withholds rows that are part of the memory, so the memory cannot be read as a whole")
}

// MayKeepNotes returns an error unless the principal may store and forget private notes, which are its user's alone.
func (v *Visibility) MayKeepNotes(ctx context.Context) error {
	if err := v.MayProposeFacts(ctx); err != nil || v.User != "" {
		return err
	}
	return fault.New(fault.Forbidden, "Name the user, with --user or in the token.", "a private note needs a user, and this caller has none")
}

// A RowWrite is what some statements do to a row of the memory. Relation is set for a link or an unlink.
type RowWrite struct {
	Entity   *ontology.Entity
	Verb     sif.Verb
	Written  []*ontology.Property
	Relation *ontology.Relation
}

// MayWriteRow returns an error unless the role's `allow` would let an intent do what some statements do.
func (v *Visibility) MayWriteRow(w RowWrite) error {
	if v.roleErr != nil {
		return v.roleErr
	}
	allowed := v.role.Can(w.Entity, w.Verb)
	if rel := w.Relation; rel != nil && w.Entity.Is(rel.From) {
		allowed = v.role.Links(w.Entity, rel.To, rel, w.Verb)
	} else if rel != nil {
		allowed = v.role.Links(rel.From, w.Entity, rel, w.Verb)
	}
	if !allowed {
		return fault.New(fault.Forbidden, "", "the role %s may not %s rows of %s, by statements as by intents", v.role.Name, w.Verb, w.Entity.Name)
	}
	for _, p := range w.Written {
		if v.role.Grant(w.Entity).ReadOnly(p.Name) {
			return fault.New(fault.Forbidden, "", "%s of %s is read-only for the role %s", p.Name, w.Entity.Name, v.role.Name)
		}
	}
	return nil
}

// MayProposeFacts returns an error unless the principal may propose statements that amount to these
// writes of the memory's entities. Statements pass no planner, so an authorizer's `where` denies them.
func (v *Visibility) MayProposeFacts(ctx context.Context, writes ...sif.Use) error {
	if v.roleErr != nil {
		return v.roleErr
	}
	if !v.role.MemoryPropose {
		return fault.New(fault.Forbidden, "That takes `memory: [propose]` in the role.", "the role %s may not propose facts", v.role.Name)
	}
	if len(writes) == 0 {
		return nil
	}
	filters, err := v.ask(ctx, writes)
	for _, write := range writes {
		if (Restrictions{Filters: filters}).Narrows(v.policy.Ontology.Entity(write.Entity)) {
			return fault.New(fault.Forbidden, "Use an intent for it, with submit_sif.", "the policy confines the rows of %s, so statements cannot write them", write.Entity)
		}
	}
	return err
}
