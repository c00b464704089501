package memory

import (
	"context"
	"errors"
	"time"

	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/state"
)

// ErrConcurrentChange says that a change was validated on a snapshot which is no longer the newest. Nothing was written.
var ErrConcurrentChange = errors.New("another change came first")

// retryOnConflict calls attempt with the newest snapshot, and again whenever another process has committed first.
func (m *Memory) retryOnConflict(ctx context.Context, attempt func(*snapshot) error) error {
	if err := m.commitLock.lock(ctx); err != nil {
		return err
	}
	defer m.commitLock.unlock()
	var reserved bool
	for {
		start := time.Now()
		s, err := m.current(ctx)
		if err == nil {
			err = attempt(s)
		}
		if !errors.Is(err, ErrConcurrentChange) {
			if reserved {
				m.release(ctx)
			}
			return err
		}
		reserved = true
		err = m.reserve(ctx, 2*time.Since(start))
		if err != nil {
			return err
		}
	}
}

// commit appends the change to the log, in one transaction with record. Its terms must be in the memory's own dictionary.
// Saved says that the blocks under the change's id are its statements already. One that changes nothing is not logged.
func (t *checkedDraft) commit(ctx context.Context, c journal.Change, saved bool, record func(context.Context, *state.Tx) error) error {
	c.Editors = t.editors
	var blocks [][]byte
	if !saved {
		blocks = journal.Encode(t.terms, t.change, t.editors)
	}
	// The next snapshot is ready before the commit, so that no reader waits for it to be made.
	next := t.base.successor(t.closure, t.change, t.difference)
	if err := t.snapshotLock.lock(ctx); err != nil {
		return err
	}
	defer t.snapshotLock.unlock()
	t.opts.Step("facts validated")
	err := t.write(ctx, func(ctx context.Context, tx *state.Tx) error {
		head, err := t.log.Head(ctx, tx)
		if err != nil {
			return err
		} else if head.Seq != t.base.seq() || head.Rewrites != t.base.rewrites || t.reservedByOther(head) {
			return ErrConcurrentChange
		}
		if err := record(ctx, tx); err != nil || t.change.Empty() {
			return err
		}
		if !saved {
			if err := t.log.Save(ctx, tx, c.ID, blocks); err != nil {
				return err
			}
		}
		return t.log.Append(ctx, tx, head, &c)
	})
	if err == nil && !t.change.Empty() {
		t.opts.Step("facts committed")
		next.ledger = t.base.ledger.With(c, t.change)
		t.latest.Store(next)
	}
	return err
}

func (m *Memory) reservedByOther(head journal.Head) bool {
	return head.ReservedBy != m.processID && time.Now().UnixMilli() < head.ReservedUntil
}

// reserve waits until no other process has reserved the next change, and then does so for at least that long.
// Only fairness rests on it: a large change would otherwise never commit between small ones.
func (m *Memory) reserve(ctx context.Context, need time.Duration) error {
	const least, pause = time.Second, 2 * time.Millisecond
	for {
		head, err := m.log.Head(ctx, m.opts.DB)
		if err == nil && !m.reservedByOther(head) {
			err = m.write(ctx, func(ctx context.Context, tx *state.Tx) (err error) {
				head, err = m.log.Head(ctx, tx)
				if err != nil || m.reservedByOther(head) {
					return err
				}
				head.ReservedBy = m.processID
				head.ReservedUntil = time.Now().Add(least + need).UnixMilli()
				return m.log.SetHead(ctx, tx, head)
			})
		}
		if err != nil || !m.reservedByOther(head) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// release gives up a reservation that no change has used. If that fails, it lapses.
func (m *Memory) release(ctx context.Context) {
	if head, err := m.log.Head(ctx, m.opts.DB); err != nil || head.ReservedBy != m.processID {
		return
	}
	_ = m.write(ctx, func(ctx context.Context, tx *state.Tx) error {
		head, err := m.log.Head(ctx, tx)
		if err != nil || head.ReservedBy != m.processID {
			return err
		}
		return m.log.SetHead(ctx, tx, journal.Head{Seq: head.Seq, Flushes: head.Flushes})
	})
}
