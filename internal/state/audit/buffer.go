package audit

import (
	"context"
	"sync"

	"github.com/ontogate/ontogate/internal/state"
)

// A Buffer holds the entries of batches that wrote nothing, so that many share one transaction.
type Buffer struct {
	DB     *state.DB
	Domain string

	flushing sync.Mutex
	mu       sync.Mutex
	entries  []Entry
	size     int
}

// maxBufferBytes is about how much a buffer holds before [Buffer.Add] flushes it first.
const maxBufferBytes = 8 << 20

// Add queues an entry, clipped if it is large. It fails if the buffer is full and cannot be flushed, so that no read is served unlogged.
func (b *Buffer) Add(ctx context.Context, e Entry) error {
	e.clip()
	if err := e.Seal(); err != nil {
		return err
	}
	e.Payload = nil
	size := 512 + len(e.Sealed.Text) + postingBytes*len(e.Sealed.Seen)
	b.mu.Lock()
	full := b.size > maxBufferBytes
	b.mu.Unlock()
	if full {
		if err := b.Flush(ctx); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entries = append(b.entries, e)
	b.size += size
	return nil
}

// Flush returns once all that was added before it is durable.
func (b *Buffer) Flush(ctx context.Context) error {
	b.flushing.Lock()
	defer b.flushing.Unlock()
	b.mu.Lock()
	entries := b.entries
	size := b.size
	b.mu.Unlock()
	if len(entries) == 0 {
		return nil
	}
	err := b.DB.Write(ctx, b.Domain, func(tx *state.Tx) error {
		rest := entries
		// An earlier flush may have committed although its answer was lost.
		for len(rest) > 0 {
			logged, err := Has(ctx, tx, rest[0].ID)
			if err != nil {
				return err
			}
			if !logged {
				break
			}
			rest = rest[1:]
		}
		return Append(ctx, tx, b.Domain, rest...)
	})
	if err == nil {
		b.mu.Lock()
		b.entries = append([]Entry(nil), b.entries[len(entries):]...)
		b.size -= size
		b.mu.Unlock()
	}
	return err
}
