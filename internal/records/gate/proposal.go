package gate

import (
	"context"
	"encoding/json"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// Kind is the kind of the proposals that hold a batch.
const Kind = "records"

// bodyFormat is the version of a stored [proposalBody].
const bodyFormat = 2

// A proposalBody is what a proposal keeps of its batch. It is all data, with nothing hidden:
// [Gate.Show] words and redacts it for each reader.
type proposalBody struct {
	Format      int                `json:"format"`
	Request     engine.Request     `json:"request"`
	Changes     []sif.Change       `json:"changes"`
	Deliveries  []proposedDelivery `json:"deliveries,omitempty"`
	SideEffects []sif.SideEffect   `json:"sideEffects,omitempty"`
	// Undo, unless it is nil, takes the place of the request's operations.
	Undo *undoBody `json:"undo,omitempty"`
	// Statements are what a batch for the memory amounted to when it was rehearsed.
	Statements *sif.FactsDiff `json:"statements,omitempty"`
	// Fingerprint is what approval must do again, exactly. Difference says how it did not.
	Fingerprint engine.Fingerprint `json:"fingerprint,omitempty"`
	Difference  *difference        `json:"staleBecause,omitempty"`
	Results     []sif.Result       `json:"results,omitempty"`
	// Attempt is the receipt of a write whose outcome is unknown.
	Attempt *receipt `json:"attempt,omitempty"`

	format1Body
}

// A proposedDelivery is a delivery with what it takes to show it. Review is nil in a proposal of format 1, which kept no content.
type proposedDelivery struct {
	engine.Delivery
	Review *engine.DeliveryReview `json:"review,omitempty"`
}

func decodeBody(s *review.Stored) (*proposalBody, error) {
	b := new(proposalBody)
	err := json.Unmarshal(s.Body, b)
	if b.Format > bodyFormat {
		return nil, newerFormat("the proposal "+s.ID, b.Format, bodyFormat)
	}
	if b.Format == 1 {
		b.upgradeFormat1()
	}
	return b, err
}

func (b *proposalBody) encode() ([]byte, error) {
	b.Format = bodyFormat
	return json.Marshal(b)
}

// editBody returns the encoded body of a proposal after an edit.
func editBody(s *review.Stored, edit func(*proposalBody)) ([]byte, error) {
	b, err := decodeBody(s)
	if err != nil {
		return nil, err
	}
	edit(b)
	return b.encode()
}

// A rehearsal is what a batch did in a transaction that is then rolled back.
type rehearsal struct {
	*engine.Outcome
	fingerprint engine.Fingerprint
	statements  *sif.FactsDiff // nil unless it writes to the memory
}

func rehearsalOf(tx *engine.Tx, plan *engine.Plan, outcome *engine.Outcome) *rehearsal {
	return &rehearsal{Outcome: outcome, fingerprint: tx.Fingerprint(), statements: statementsOf(tx, plan)}
}

func (r *batchRun) draft(id string, b *proposalBody) (review.Draft, error) {
	body, err := b.encode()
	return review.Draft{ID: id, Kind: Kind, Caller: r.who.Caller, Reason: r.request.Batch.Reason, Summary: Summarize(r.Domain.Ontology, b.Changes, b.Request.Batch.Operations...), Body: body}, err
}

func (r *batchRun) bodyOf(done *rehearsal) *proposalBody {
	body := &proposalBody{Request: r.request, Undo: r.undo, Changes: done.Changes, SideEffects: done.SideEffects, Statements: done.statements, Fingerprint: done.fingerprint}
	for _, d := range done.Deliveries {
		body.Deliveries = append(body.Deliveries, proposedDelivery{d, &d.Review})
	}
	return body
}

// propose stores a rehearsal for review, with its audit record.
func (r *batchRun) propose(ctx context.Context, done *rehearsal) (sif.Response, error) {
	draft, err := r.draft(review.NewID(), r.bodyOf(done))
	if err != nil {
		return sif.Response{}, err
	}
	draft.Rules = done.Rules
	pending := sif.Response{Status: sif.Pending, Proposal: draft.ID, Results: done.Results}
	r.advise(ctx, &pending, done.statements)
	response, first, err := r.answerOnce(ctx, pending, func(tx *state.Tx) error {
		if err := r.Proposals.Add(ctx, tx, draft); err != nil {
			return err
		}
		if err := r.reserveUndone(ctx, tx, draft.ID); err != nil {
			return err
		}
		return audit.Append(ctx, tx, r.Domain.ID, r.auditEntry(pending))
	})
	r.audited = first
	r.Wake()
	return response, err
}

// MayWithdraw is part of [review.Kind]. The batch of an action runs in a caller's name, but follows from a write that has committed.
func (g *Gate) MayWithdraw(s *review.Stored) error {
	b, err := decodeBody(s)
	if err == nil && b.Request.Action != "" {
		return fault.New(fault.Forbidden, "A reviewer can reject it.", "the proposal %s was made by an action of the domain, so it cannot be withdrawn", s.ID)
	}
	return err
}
