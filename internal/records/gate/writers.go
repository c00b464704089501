package gate

import (
	"context"
	"sync"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/sif"
)

// A writerSet is the batches that write to one source, or wait to. A store admits few writers at a time, most
// stores only one, so it ends a batch that has run for longer than limits.lockTime while another caller waits.
type writerSet struct {
	lockTime time.Duration

	mu      sync.Mutex
	writers map[*writer]struct{}
}

// A writer is one batch of a [writerSet], whose mutex guards its fields.
type writer struct {
	set    *writerSet
	caller sif.Caller
	joined time.Time
	cancel context.CancelCauseFunc
	// overdue is nil until the batch has its transaction.
	overdue *time.Timer
	// committing says that it must not be interrupted, since its outcome would be unknown.
	committing bool
}

// join returns a batch's context, which ends when the batch is interrupted. The caller must call [writer.leave].
func (s *writerSet) join(ctx context.Context, caller sif.Caller) (context.Context, *writer) {
	w := &writer{set: s, caller: caller, joined: time.Now()}
	ctx, w.cancel = context.WithCancelCause(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writers[w] = struct{}{}
	return ctx, w
}

func (w *writer) leave() {
	w.set.mu.Lock()
	defer w.set.mu.Unlock()
	delete(w.set.writers, w)
	if w.overdue != nil {
		w.overdue.Stop()
	}
	w.cancel(nil)
}

// began says that the batch has its transaction, for the first time or after it has lost a race.
func (w *writer) began() {
	w.set.mu.Lock()
	defer w.set.mu.Unlock()
	w.committing = false
	if w.overdue == nil {
		w.overdue = time.AfterFunc(w.set.lockTime, w.giveWay)
	}
}

// finish says that the batch has run, and keeps it from being interrupted from now on.
func (w *writer) finish() {
	w.set.mu.Lock()
	defer w.set.mu.Unlock()
	w.committing = true
}

// hangUp interrupts the batch of a caller who has gone.
func (w *writer) hangUp() {
	w.set.mu.Lock()
	defer w.set.mu.Unlock()
	w.interrupt(context.Canceled)
}

func (w *writer) interrupt(cause error) {
	if !w.committing {
		w.cancel(cause)
	}
}

// giveWay interrupts an overdue batch if another caller waits, and with it those of its caller that would come first.
func (w *writer) giveWay() {
	s := w.set
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, running := s.writers[w]; !running {
		return
	}
	blocks := false
	for other := range s.writers {
		blocks = blocks || (other.caller != w.caller && other.overdue == nil && time.Since(other.joined) > s.lockTime/10)
	}
	if !blocks || w.committing {
		w.overdue.Reset(s.lockTime / 10)
		return
	}
	w.interrupt(limit.Exceeded("lockTime", "Nothing was written. Send its finds apart from its writes, or split it.", "the batch kept other writers waiting for more than %s", s.lockTime))
	for other := range s.writers {
		if other.caller == w.caller && other.overdue == nil {
			other.interrupt(fault.Retry(time.Second, "an earlier batch of this caller kept other writers waiting (limits.lockTime)"))
		}
	}
}
