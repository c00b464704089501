package app

import (
	"context"
	"errors"
	"time"

	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/internal/state/outbox"
)

// wakeInterval is the least time between two runs of a worker that is woken, so that under load each takes many writes.
const wakeInterval = 100 * time.Millisecond

// deliveredRetention is how long the outbox keeps a message that has arrived.
const deliveredRetention = 7 * 24 * time.Hour

// every runs a task now, at intervals and when it is woken, until the workspace closes. A failure that lasts is logged once.
func (w *Workspace) every(interval time.Duration, wake <-chan struct{}, what string, task func(context.Context) error) {
	ticks := time.NewTicker(interval)
	defer ticks.Stop()
	failing := false
	for {
		start := time.Now()
		err := task(w.running)
		switch {
		case w.running.Err() != nil:
			return
		case err != nil && !failing:
			w.Log.Warn("cannot "+what+", and will keep trying", "error", err)
		case err == nil && failing:
			w.Log.Info("can " + what + " again")
		}
		failing = err != nil
		select {
		case <-w.running.Done():
			return
		case <-ticks.C:
		case <-wake:
			time.Sleep(wakeInterval - time.Since(start))
		}
	}
}

// startWorkers starts the domain's background tasks. Each run uses the version that is current then.
func (h *domainHandle) startWorkers() {
	w := h.workspace
	start := func(interval time.Duration, wake <-chan struct{}, what string, task func(*Domain, context.Context) error) {
		w.workers.Go(func() {
			w.every(interval, wake, what+" of "+h.id, func(ctx context.Context) error {
				d := h.acquire().domain
				if d == nil {
					return nil
				}
				defer d.Release()
				return task(d, ctx)
			})
		})
	}
	start(250*time.Millisecond, nil, "log the reads", func(_ *Domain, ctx context.Context) error { return h.reads.Flush(ctx) })
	start(time.Second, h.wakeRelay, "log the writes", func(d *Domain, ctx context.Context) error { return d.gate.RelayInTurn(ctx) })
	start(5*time.Second, nil, "collect the receipts", (*Domain).collect)
	start(time.Second, h.wakeDelivery, "deliver the outbox", func(d *Domain, ctx context.Context) error { return d.dispatcher.Run(ctx) })
	start(time.Second, nil, "follow the memory", (*Domain).followMemory)
	if w.Config.Embeddings.On() {
		start(time.Second, nil, "embed the texts", (*Domain).embedMemory)
	}
	start(5*time.Second, nil, "store the usage", (*Domain).flushUsage)
	start(time.Minute, nil, "finish the erasures", func(d *Domain, ctx context.Context) error { return d.finishErasures(ctx, erasure.Begun) })
	start(10*time.Minute, nil, "prune the state", (*Domain).Prune)
}

// collect brings the state store up to date with all that has been committed, by any process.
func (d *Domain) collect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, d.Workspace.Config.Limits.Time)
	defer cancel()
	return errors.Join(d.gate.Recover(ctx), d.handle.reads.Flush(ctx))
}

// Prune expires proposals, and removes idempotency keys, kept receipts, deliveries and audit payloads that are past their retention.
func (d *Domain) Prune(ctx context.Context) error {
	w := d.Workspace
	now := d.Workspace.Now()
	err := errors.Join(d.Inbox.Expire(ctx), w.DB.Write(ctx, d.ID, func(tx *state.Tx) error {
		return errors.Join(d.gate.Prune(ctx, tx), outbox.Prune(ctx, tx, d.ID, now.Add(-deliveredRetention)))
	}))
	err = errors.Join(err, d.gate.PruneReceipts(ctx))
	if keep := w.Config.Retention; keep > 0 {
		err = errors.Join(err, audit.Erase(ctx, w.DB, d.ID, now.Add(-keep), now))
	}
	return err
}
