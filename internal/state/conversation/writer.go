package conversation

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/state"
)

// leaseDuration is how long a conversation stays closed to other writers after the process that held it has died.
const leaseDuration = 20 * time.Second

// A Writer appends to one conversation. It holds a lease, which it renews until it is closed, so that no process
// has a second. Its writes ignore cancellation: a cancelled turn must still store how it ended.
type Writer struct {
	ID string

	store Store
	// next is the sequence number of the next message.
	next          int
	stop, stopped chan struct{}
}

// Create starts a conversation, and deletes those that are past their retention. The caller must close the writer.
func (s Store) Create(ctx context.Context, title string) (*Writer, error) {
	id := strings.ToLower(rand.Text()[:16])
	now := s.Now()
	err := s.DB.Write(ctx, lockName(id), func(tx *state.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO ontogate_conversations VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
			id, s.Domain, state.Text(s.Owner.User), state.Text(s.Owner.Role), state.Text(title), state.Millis(now), state.Millis(now.Add(leaseDuration)), s.Owner.Claims.Key())
		if err != nil || s.Retention <= 0 {
			return err
		}
		return deleteWhere(ctx, tx, "updated < $1", state.Millis(now.Add(-s.Retention)))
	})
	if err != nil {
		return nil, err
	}
	return s.newWriter(ctx, id), nil
}

// Resume returns a writer for a conversation that has none, and its messages so far. The caller must close the writer.
func (s Store) Resume(ctx context.Context, id string) (*Writer, [][]byte, error) {
	err := s.DB.Write(ctx, lockName(id), func(tx *state.Tx) error {
		if err := s.checkFree(ctx, tx, id); err != nil {
			return err
		}
		return s.setLease(ctx, tx, id, s.Now().Add(leaseDuration))
	})
	if err != nil {
		return nil, nil, err
	}
	w := s.newWriter(ctx, id)
	_, messages, err := s.Get(ctx, id)
	if err != nil {
		w.Close()
		return nil, nil, err
	}
	w.next = len(messages)
	return w, messages, nil
}

func (s Store) setLease(ctx context.Context, tx *state.Tx, id string, until time.Time) error {
	_, err := tx.Exec(ctx, "UPDATE ontogate_conversations SET updated = $1, leased_until = $2 WHERE id = $3", state.Millis(s.Now()), state.Millis(until), id)
	return err
}

func (s Store) newWriter(ctx context.Context, id string) *Writer {
	w := &Writer{ID: id, store: s, stop: make(chan struct{}), stopped: make(chan struct{})}
	go w.holdLease(ctx)
	return w
}

// holdLease renews the lease until the writer is closed, and then ends it.
func (w *Writer) holdLease(ctx context.Context) {
	defer close(w.stopped)
	leaseUntil := func(until time.Time) {
		// If this fails the lease runs out, and the messages' primary key still keeps two writers apart.
		_ = w.write(ctx, func(ctx context.Context, tx *state.Tx) error { return w.store.setLease(ctx, tx, w.ID, until) })
	}
	for {
		select {
		case <-w.stop:
			leaseUntil(time.Time{})
			return
		case <-time.After(leaseDuration / 4):
			leaseUntil(w.store.Now().Add(leaseDuration))
		}
	}
}

// Append returns once the message is durable. It is not safe for concurrent use.
func (w *Writer) Append(ctx context.Context, message []byte) error {
	err := w.write(ctx, func(ctx context.Context, tx *state.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO ontogate_messages VALUES ($1, $2, $3)", w.ID, w.next, state.Text(string(message)))
		return err
	})
	if err == nil {
		w.next++
	}
	return err
}

// Close ends the lease, and waits until that is stored.
func (w *Writer) Close() {
	close(w.stop)
	<-w.stopped
}

func (w *Writer) write(ctx context.Context, work func(context.Context, *state.Tx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.store.Timeout)
	defer cancel()
	return w.store.DB.Write(ctx, lockName(w.ID), func(tx *state.Tx) error { return work(ctx, tx) })
}
