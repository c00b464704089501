package app

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/outbox"
)

// Deliveries is part of the outbox.
type Deliveries struct {
	Messages []outbox.Message `json:"deliveries"`
	// Held says that nothing is delivered until all are retried; More, that older ones were left out.
	Held bool `json:"held,omitempty"`
	More bool `json:"more,omitempty"`
}

// Outbox lists the newest deliveries for an administrator, in that state unless it is empty.
func (d *Domain) Outbox(ctx context.Context, who access.Principal, state string, most int) (list Deliveries, err error) {
	vis := d.policy.For(who)
	if err := vis.MayReadOutbox(ctx); err != nil {
		return list, err
	}
	if !slices.Contains([]string{"", outbox.Pending, outbox.Delivered, outbox.Failed, outbox.Cancelled}, state) {
		return list, fault.New(fault.Malformed, "Use pending, delivered, failed or cancelled.", "there is no state %q", nearest.Clip(state))
	}
	d.catchUp(ctx)
	if list.Messages, list.More, err = outbox.List(ctx, d.Workspace.DB, d.ID, state, most); err != nil {
		return list, err
	}
	if d.memory != nil && !vis.SeesMemory(ctx) {
		withholdNotices(list.Messages)
	}
	list.Held, err = outbox.Held(ctx, d.Workspace.DB, d.ID)
	return list, err
}

// Retried counts the deliveries that were made due.
type Retried struct {
	Count int64 `json:"retried"`
}

// Retry makes undelivered messages due now: those with the ids or, for none, all.
func (d *Domain) Retry(ctx context.Context, who access.Principal, ids ...string) (done Retried, err error) {
	if err := d.policy.For(who).MayReadOutbox(ctx); err != nil {
		return done, err
	}
	d.catchUp(ctx)
	defer d.handle.wake()
	done.Count, err = outbox.Retry(ctx, d.Workspace.DB, d.ID, d.Workspace.Now(), ids...)
	return done, err
}

// withholdNotices removes the payloads of the notices of new proposals, whose summaries may be about the memory.
func withholdNotices(messages []outbox.Message) {
	for i, m := range messages {
		var payload deliveryPayload
		if json.Unmarshal(m.Payload, &payload) != nil || payload.Notice != nil {
			messages[i].Payload = nil
		}
	}
}
