package gate

import (
	"context"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A committer makes a write durable in such a way that its receipt reaches the state store
// exactly once, wherever the process dies. Each source has one, chosen when it opens.
type committer interface {
	// commit calls describe for the receipt, and again if the commit itself changes the outcome.
	// It returns the response for the batch's caller.
	commit(ctx context.Context, r *batchRun, tx *engine.Tx, describe func() *receipt) (sif.Response, error)
}

func committerFor(s *domain.Source) committer {
	switch {
	case s.URL == domain.Graph:
		return memoryCommitter{}
	case engine.KeepsReceipts(s):
		return receiptCommitter{s}
	}
	return attemptCommitter{}
}

func (r *batchRun) commit(ctx context.Context, tx *engine.Tx, s *domain.Source, describe func() *receipt) (sif.Response, error) {
	return r.committers[s].commit(ctx, r, tx, describe)
}

// A receiptCommitter is a transactional outbox in the source: the receipt is a row in the
// write's own transaction, and [Gate.Relay] moves it to the state store afterwards.
type receiptCommitter struct{ source *domain.Source }

func (c receiptCommitter) commit(ctx context.Context, r *batchRun, tx *engine.Tx, describe func() *receipt) (sif.Response, error) {
	// Whether a server has transactions is known only once it has answered.
	atomic, err := tx.CanWriteReceipt()
	if err != nil {
		return sif.Response{}, err
	}
	if !atomic {
		return attemptCommitter{}.commit(ctx, r, tx, describe)
	}
	receipt := describe()
	payload, err := receipt.encode()
	if err != nil {
		return sif.Response{}, err
	}
	if err := tx.WriteReceipt(engine.Receipt{ID: receipt.Entry.ID, UniqueName: receipt.uniqueName(), Payload: payload}); err != nil {
		return sif.Response{}, err
	}
	r.Step("receipt kept")
	err = tx.Commit()
	if err == nil || engine.Failed(err, source.Uncertain) {
		r.Step("committed")
		r.relay.mark(c.source)
		r.Wake()
	}
	r.audited = err == nil
	return receipt.response, err
}
