package app

import (
	"context"
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/records/gate"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// An AuditPage is part of the audit log.
type AuditPage struct {
	Records []audit.Record `json:"records"`
	// Next, unless it is zero, is the position to go on from.
	Next int64 `json:"next,omitempty"`
}

// maxAuditScan is how many hidden records one request passes over before it returns a short page.
const maxAuditScan = 5000

// Audit returns records of the log to a reviewer or an administrator. A role that does not see
// every row gets its caller's own batches, and of all others only the changes that it can see.
func (d *Domain) Audit(ctx context.Context, who access.Principal, f audit.Filter) (AuditPage, error) {
	return d.auditWhere(ctx, who, f, func(*audit.Record) bool { return true })
}

// auditWhere keeps the records that, once redacted, pass a test.
func (d *Domain) auditWhere(ctx context.Context, who access.Principal, f audit.Filter, keep func(*audit.Record) bool) (AuditPage, error) {
	page := AuditPage{Records: []audit.Record{}}
	vis := d.policy.For(who)
	if err := vis.MayReadAudit(); err != nil {
		return page, err
	}
	d.catchUp(ctx)
	f.OnlyReadsOf = vis.OnlyReadsOf(ctx)
	pageSize := f.Limit
	position := &f.Before
	f.Limit++
	if f.Oldest {
		position = &f.After
	}
	size := 0
	for seen := 0; ; {
		records, err := audit.List(ctx, d.Workspace.DB, d.ID, f)
		if err != nil {
			return page, err
		}
		for _, r := range records {
			seen++
			if len(page.Records) == pageSize || seen > pageSize+maxAuditScan {
				page.Next = *position
				return page, nil
			}
			shown, err := d.redact(ctx, vis, &r)
			if err != nil {
				return page, err
			}
			if shown && keep(&r) {
				page.Records = append(page.Records, r)
			}
			*position = r.Seq
			size += r.Bytes
			if size > limit.PageBytes {
				page.Next = *position
				return page, nil
			}
		}
		if len(records) < f.Limit {
			return page, nil
		}
	}
}

// catchUp relays what it can. A reader of the state store is served even while a source is away.
func (d *Domain) catchUp(ctx context.Context) {
	if err := d.collect(ctx); err != nil {
		d.Workspace.Log.Warn("the newest writes may not be in the log yet", "domain", d.ID, "error", err)
	}
}

// redact leaves of a record what the principal may see, and reports whether that is anything.
func (d *Domain) redact(ctx context.Context, vis *access.Visibility, r *audit.Record) (shown bool, err error) {
	own := vis.Owns(r.CallerWithClaims()) && r.Surface != gate.ActionSurface // an action's batch is the author's
	aboutFacts := d.memory != nil && r.Payload != nil && (r.Version != nil || (r.Source == memory.Source && len(r.Changes) == 0))
	whole := vis.SeesWholeAuditRecord(ctx, aboutFacts)
	if r.Payload == nil {
		return own || whole, nil
	}
	if !vis.SeesNativeQueries() {
		r.Trace = nil
		r.Fixture = ""
	}
	if whole {
		return true, nil
	}
	kept := &audit.Payload{Redacted: r.Redacted}
	if own && r.Kind != audit.Decision { // a decision holds someone else's batch
		kept.Intent = r.Intent
		kept.Errors = r.Errors
		kept.Clipped = r.Clipped
		kept.Seen = slices.DeleteFunc(r.Seen, func(s sif.Seen) bool { return !vis.SeesOwnSeenKeys(d.Ontology.Entity(s.Entity)) })
	}
	if own {
		kept.Comment = r.Comment
		kept.Claims = r.Claims
	}
	if len(r.Changes) > 0 {
		kept.Changes, _, err = d.engine.Redact(ctx, vis, r.Changes)
	}
	for _, effect := range r.SideEffects {
		if vis.SeesSideEffects(ctx, d.engine.EntitiesOf(effect)) {
			kept.SideEffects = append(kept.SideEffects, effect)
		}
	}
	r.Payload = kept
	return own || len(kept.Changes) > 0, err
}

// VerifyAudit checks the whole chain, and that it passes through a head from an earlier time unless that is empty.
func (d *Domain) VerifyAudit(ctx context.Context, known string) (audit.Head, error) {
	d.catchUp(ctx)
	return audit.Verify(ctx, d.Workspace.DB, d.ID, known)
}
