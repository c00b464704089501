package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/source"
)

const (
	// approvalRetention is how far back a source can tell whether it has applied a proposal.
	approvalRetention = 30 * 24 * time.Hour
	// clockSkew is how much longer it keeps the proof, since the machine that restores may have another time.
	clockSkew = 24 * time.Hour
)

// external reports whether a source is outside the backups, so that its writes outlast a restore.
func external(s *domain.Source) bool { return s.URL != domain.Embedded && s.URL != domain.Graph }

// kept returns what an external source keeps of a receipt once it is relayed: enough to answer for
// its proposal or its idempotency key, and none of the intent, the changes and the deliveries.
func (r *receipt) kept(now time.Time) (kept []engine.KeptReceipt) {
	entry := r.Entry
	entry.Payload = &audit.Payload{Source: r.Entry.Source}
	entry.Sealed = nil
	add := func(name string, expires time.Time, proof receipt) {
		proof.Format = receiptFormat
		proof.Entry = entry
		payload, _ := json.Marshal(proof) // it was read from JSON
		kept = append(kept, engine.KeptReceipt{UniqueName: name, Expires: expires, Payload: payload})
	}
	latest := now.Add(approvalRetention + clockSkew)
	if r.Decision != nil {
		add(approvalName(r.Entry.Proposal), latest, receipt{Decision: r.Decision})
	}
	for _, answer := range []*idempotencyRecord{r.Answer, r.ProposerAnswer} {
		switch {
		case answer == nil:
		case answer.Expires.IsZero():
			add(answer.ID, latest, receipt{Answer: answer})
		default:
			add(answer.ID, answer.Expires, receipt{Answer: answer})
		}
	}
	return kept
}

// PruneReceipts removes from the sources what they have kept for long enough.
func (g *Gate) PruneReceipts(ctx context.Context) (err error) {
	for _, s := range g.Domain.Sources {
		if !external(s) {
			continue
		}
		failure := g.Engine.PruneReceipts(ctx, s, g.Now())
		if failure != nil && !engine.Failed(failure, source.Behind) {
			err = errors.Join(err, fmt.Errorf("prune the receipts of the source %s: %w", s.Name, failure))
		}
	}
	return err
}
