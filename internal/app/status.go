package app

import (
	"cmp"
	"context"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// A Status says whether a domain's files load. After an invalid edit it has both the last valid version and the error.
type Status struct {
	ID string
	// Served is the content of the version that answers requests, or nil if there is none.
	Served *domain.Domain
	Err    error
}

// Statuses loads every domain.
func (w *Workspace) Statuses() ([]Status, error) {
	names, err := w.Names()
	statuses := make([]Status, len(names))
	for i, name := range names {
		statuses[i] = w.Status(name)
	}
	return statuses, err
}

// Status loads one domain.
func (w *Workspace) Status(name string) Status {
	h, err := w.handle(name)
	if err != nil {
		return Status{ID: name, Err: err}
	}
	result := h.acquire()
	defer result.domain.Release()
	status := Status{ID: h.id, Err: result.err}
	if result.domain != nil {
		status.Served = result.domain.Domain
	}
	return status
}

// Ready returns an error unless the state store can be written.
func (w *Workspace) Ready(ctx context.Context) error { return w.DB.Writable(ctx) }

// Counts are the sizes of a domain's queues and logs, for monitoring.
type Counts struct {
	// Proposals counts the undecided ones, and Deliveries the undelivered ones, by state.
	Proposals  map[sif.State]int
	Deliveries map[string]int64
	// OutboxHeld says that deliveries are held after a restore.
	OutboxHeld bool
	// MemoryChanges is the length of the memory's log.
	MemoryChanges int64
}

// Counts reads a domain's counts from the state store, so every replica reports the same.
func (w *Workspace) Counts(ctx context.Context, id string) (Counts, error) {
	counts := Counts{Proposals: map[sif.State]int{}, Deliveries: map[string]int64{}}
	var err error
	for _, state := range []sif.State{sif.StatePending, sif.StateUnknown} {
		if counts.Proposals[state], err = review.Count(ctx, w.DB, id, review.Filter{State: state}); err != nil {
			return counts, err
		}
	}
	for _, state := range []string{outbox.Pending, outbox.Failed} {
		if counts.Deliveries[state], err = outbox.Count(ctx, w.DB, id, state); err != nil {
			return counts, err
		}
	}
	head, headErr := journal.Log{Domain: id}.Head(ctx, w.DB)
	counts.MemoryChanges = head.Seq
	counts.OutboxHeld, err = outbox.Held(ctx, w.DB, id)
	return counts, cmp.Or(headErr, err)
}

// HadProposals reports whether the domain has ever had a proposal.
func (d *Domain) HadProposals(ctx context.Context) (bool, error) {
	n, err := review.Count(ctx, d.Workspace.DB, d.ID, review.Filter{})
	return n > 0, err
}
