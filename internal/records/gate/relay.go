package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/source"
)

// relayBatchSize is how many receipts share one transaction of the state store.
const relayBatchSize = 256

// relayState knows which sources this process has written receipts to.
type relayState struct {
	running sync.Mutex
	// marked holds a new pointer for each mark, by *domain.Source. A mark stays until a relay that began after it has
	// ended, so that [Gate.Relay] waits for one that is under way.
	marked sync.Map
}

func (r *relayState) mark(s *domain.Source) { r.marked.Store(s, new(int)) }

// Relay moves the receipts of this process's writes from the sources to the state store.
func (g *Gate) Relay(ctx context.Context) (err error) {
	for _, s := range g.Domain.Sources {
		if _, marked := g.relay.marked.Load(s); marked {
			err = errors.Join(err, g.relayFrom(ctx, s))
		}
	}
	return err
}

// RelayInTurn is [Gate.Relay] for a worker, which waits for nothing. Every relay takes all receipts,
// so while another replica is at it, this one only asks to be woken again.
func (g *Gate) RelayInTurn(ctx context.Context) error {
	marked := false
	for range g.relay.marked.Range {
		marked = true
	}
	if !marked {
		return nil
	}
	ran, err := g.DB.UnlessBusy(ctx, "relay "+g.Domain.ID, func() error { return g.Relay(ctx) })
	if !ran && err == nil {
		g.Wake()
	}
	return err
}

// Recover is part of [review.Sources]. It is [Gate.Relay] for every source, and so
// also finds the receipts that another process has left behind.
func (g *Gate) Recover(ctx context.Context) (err error) {
	for _, s := range g.Domain.Sources {
		err = errors.Join(err, g.relayFrom(ctx, s))
	}
	return errors.Join(err, g.recoverClaimed(ctx), g.SettleRestored(ctx))
}

// relayFrom relays until the source has no receipts left.
func (g *Gate) relayFrom(ctx context.Context, s *domain.Source) error {
	if !engine.KeepsReceipts(s) {
		return nil
	}
	g.relay.running.Lock()
	defer g.relay.running.Unlock()
	mark, _ := g.relay.marked.Load(s)
	for {
		more, err := g.relayOldest(ctx, s)
		if err != nil {
			return fmt.Errorf("relay the receipts of the source %s: %w", s.Name, err)
		}
		if !more {
			g.relay.marked.CompareAndDelete(s, mark)
			return nil
		}
	}
}

// relayOldest discards receipts only after the state store has them, so a crash in between repeats them and loses none.
func (g *Gate) relayOldest(ctx context.Context, s *domain.Source) (more bool, _ error) {
	stored, err := g.Engine.Receipts(ctx, s, relayBatchSize)
	if engine.Failed(err, source.Behind) {
		return false, nil // it has not been installed, or takes no writes until it is again
	}
	if err != nil || len(stored) == 0 {
		return false, err
	}
	receipts := make([]*receipt, len(stored))
	var kept []engine.KeptReceipt
	for i, r := range stored {
		if receipts[i], err = decodeReceipt(r.Payload); err != nil {
			return false, err
		}
		if external(s) {
			kept = append(kept, receipts[i].kept(g.Now())...)
		}
	}
	// What was read before these writes is logged before them.
	if err := g.Reads.Flush(ctx); err != nil {
		return false, err
	}
	if err := g.DB.Write(ctx, g.Domain.ID, func(tx *state.Tx) error { return g.recordReceipts(ctx, tx, receipts...) }); err != nil {
		return false, err
	}
	g.Step("relayed")
	g.Wake()
	return len(stored) == relayBatchSize, g.Engine.DiscardReceipts(ctx, s, stored, kept)
}
