package gate

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/budget"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// receiptFormat is the version of stored receipts. Since 2, an entry may be sealed.
const receiptFormat = 2

// A receipt is all that the state store must learn of a write that committed.
type receipt struct {
	Format     int                `json:"format"`
	Entry      audit.Entry        `json:"entry"`
	Deliveries []outbox.Message   `json:"deliveries,omitempty"`
	Answer     *idempotencyRecord `json:"answer,omitempty"`
	// Decision and Results are those of the proposal in Entry, if the write was an approval.
	Decision *sif.Decision `json:"decision,omitempty"`
	Results  []sif.Result  `json:"results,omitempty"`
	// ProposerAnswer is for the idempotency key that the proposal was sent with, should a restore lose the proposal.
	ProposerAnswer *idempotencyRecord `json:"proposerAnswer,omitempty"`
	// Reserved is what the write has spent of its caller's budgets, to be released if it turns out not to have been applied.
	Reserved *budget.Reservation `json:"reserved,omitempty"`

	// Packed is that of a [packedReceipt], which has nothing else.
	Packed []byte `json:"packed,omitempty"`

	// response is for the batch's caller, and is stored only as part of Answer.
	response sif.Response
}

func newerFormat(what string, version, known int) error {
	return fmt.Errorf("%s has format %d, and this ontogate knows formats up to %d: upgrade ontogate", what, version, known)
}

// encode seals the entry, so that a relay need not decode it and encode it again.
// That of an approval stays open, since the state store completes it.
func (r *receipt) encode() ([]byte, error) {
	stored := *r
	if r.Decision == nil {
		if err := stored.Entry.Seal(); err != nil {
			return nil, err
		}
		stored.Entry.Payload = &audit.Payload{Source: r.Entry.Source}
	}
	return stored.marshal()
}

func decodeReceipt(payload []byte) (*receipt, error) {
	r := &receipt{Entry: audit.Entry{Payload: new(audit.Payload)}}
	err := json.Unmarshal(payload, r)
	switch {
	case r.Format > packedFormat:
		return nil, newerFormat("a receipt", r.Format, packedFormat)
	case r.Format == packedFormat && err == nil:
		return unpackReceipt(r.Packed)
	}
	return r, err
}

// newReceipt completes an audit entry with what the batch changed, and turns its deliveries into outbox messages.
func (r *batchRun) newReceipt(entry audit.Entry, s *domain.Source, outcome *engine.Outcome, response sif.Response) *receipt {
	entry.Source = s.Name
	entry.Changes = outcome.Changes
	entry.Seen = outcome.Seen // the rows that it wrote are among its changes
	entry.SideEffects = outcome.SideEffects
	var messages []outbox.Message
	for _, d := range outcome.Deliveries {
		m := outbox.Message{ID: uuid.NewString(), Action: d.Action, Queue: d.Row, Created: entry.Time}
		for _, a := range r.Domain.Ontology.Actions {
			if a.Name == d.Action {
				m.Retries = a.Retries
				m.Expires = entry.Time.Add(a.Expires)
			}
		}
		if d.Event != nil {
			d.Event.ID = m.ID
		}
		m.Payload, _ = json.Marshal(d) // it holds only values that the engine has parsed
		messages = append(messages, m)
		if entry.Deliveries == nil {
			entry.Deliveries = map[string]string{}
		}
		entry.Deliveries[m.ID] = d.Action
	}
	done := &receipt{Format: receiptFormat, Entry: entry, Deliveries: messages, Answer: r.idempotencyRecord(response), response: response}
	if done.Answer != nil {
		done.Answer.External = external(s)
	}
	if r.approving != nil && external(s) {
		done.ProposerAnswer = r.proposerAnswer()
	}
	return done
}

// uniqueName returns the name that no other receipt in the source may have, or "".
func (r *receipt) uniqueName() string {
	switch {
	case r.Decision != nil:
		return approvalName(r.Entry.Proposal)
	case r.Answer != nil:
		return r.Answer.ID
	}
	return ""
}

func approvalName(proposal string) string { return "proposal " + proposal }

// recordReceipts writes receipts into the state store in their order, each once however often it is given.
func (g *Gate) recordReceipts(ctx context.Context, tx *state.Tx, receipts ...*receipt) error {
	ids := make([]string, len(receipts))
	for i, r := range receipts {
		ids[i] = r.Entry.ID
	}
	logged, err := audit.Logged(ctx, tx, ids...)
	if err != nil {
		return err
	}
	var entries []audit.Entry // appended together, up to the next approval
	for _, r := range receipts {
		if logged[r.Entry.ID] {
			continue
		}
		if err := outbox.Enqueue(ctx, tx, g.Domain.ID, r.Deliveries...); err != nil {
			return err
		}
		if err := g.saveAnswer(ctx, tx, r.Answer); err != nil {
			return err
		}
		if err := g.markExternal(ctx, tx, r.ProposerAnswer); err != nil {
			return err
		}
		if r.Decision == nil {
			entries = append(entries, r.Entry)
			continue
		}
		if err := audit.Append(ctx, tx, g.Domain.ID, entries...); err != nil {
			return err
		}
		entries = nil
		if err := g.recordApproval(ctx, tx, r); err != nil {
			return err
		}
	}
	return audit.Append(ctx, tx, g.Domain.ID, entries...)
}

// recordApproval ends the proposal that a receipt shows to have been applied, with the changes as they came out.
func (g *Gate) recordApproval(ctx context.Context, tx *state.Tx, r *receipt) error {
	s, err := g.Proposals.Load(ctx, tx, r.Entry.Proposal)
	if review.Missing(err) { // the state store was restored to a time before it
		return audit.Append(ctx, tx, g.Domain.ID, r.Entry)
	}
	if err != nil {
		return err
	}
	for i := range r.Entry.Changes {
		r.Entry.Changes[i].Provisional = nil
	}
	body, err := editBody(s, func(b *proposalBody) {
		b.Changes = r.Entry.Changes
		b.Results = r.Results
		b.Difference = nil
		b.Attempt = nil
	})
	if err != nil {
		return err
	}
	return g.Proposals.RecordApplied(ctx, tx, review.Ending{ID: s.ID, Decision: r.Decision, Body: body, Entry: r.Entry})
}
