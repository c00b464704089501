package sql

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/puddle/v2"

	"github.com/ncruces/go-sqlite3"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/source"
)

// A tx is a [source.Tx]. It holds one connection of the pool until Commit or Rollback.
type tx struct {
	*Source
	binding       *binding
	mode          source.Mode
	conn          *puddle.Resource[*connection]
	open          bool  // a transaction has begun and not ended
	writerPermits int64 // taken from Source.writers
	// discardConn says that the connection must be closed, and not returned to the pool.
	discardConn bool
	pipeline
	// tracker is nil until a row of the domain is written.
	tracker effectTracker
	// callerRole is the role that Configure has set, or empty. inOwnRole says that it is set aside for now.
	callerRole string
	inOwnRole  bool
}

var errEnded = errors.New("the transaction has ended")

// begin takes the writer permits that mode needs and a connection, and runs the statements that start
// the transaction. For mode Write, nil stands for the dialect's own, which it may hold back.
func (s *Source) begin(ctx context.Context, mode source.Mode, statements []string) (*tx, error) {
	t := &tx{Source: s, mode: mode, open: len(statements) > 0}
	if err := t.admit(ctx); err != nil {
		return nil, t.translateError(ctx, err, nil)
	}
	var err error
	if mode == source.Write && statements == nil {
		statements = s.dialect.begin(mode)
		err = t.acquireForWrite(ctx)
	} else {
		err = t.acquire(ctx)
	}
	if err == nil && mode == source.Read {
		t.holdBackRead(statements)
	}
	if err == nil && !t.unsent {
		err = t.withReconnect(ctx, true, func(c *connection) error {
			for _, text := range t.withLocalSettings(c, statements) {
				if _, err := c.script(ctx, text); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err != nil {
		err = t.translateError(ctx, err, nil)
		t.Rollback()
		return nil, err
	}
	return t, nil
}

// admit waits for the writer permits that the mode needs.
func (t *tx) admit(ctx context.Context) error {
	permits := t.maxWriters
	switch t.mode {
	case source.ReadOnce, source.Read:
		return nil
	case source.Write:
		permits = 1
		t.handover.waiting.Add(1)
		defer t.handover.waiting.Add(-1)
	}
	err := t.writers.Acquire(ctx, permits)
	if err == nil {
		t.writerPermits = permits
	}
	return err
}

// withLocalSettings adds to the statements that start a transaction what the connection cannot keep. Even a single read then needs one.
func (t *tx) withLocalSettings(c *connection, statements []string) []string {
	shared, ok := c.driverConn.(sharedSession)
	if !ok || shared.localSettings() == "" {
		return statements
	}
	if len(statements) == 0 {
		statements = t.dialect.begin(source.Read)
		t.open = true
	}
	return []string{strings.Join(statements, "; ") + "; " + shared.localSettings()}
}

func (t *tx) acquire(ctx context.Context) (err error) {
	if t.conn, err = t.pool.Acquire(ctx); err != nil {
		return &dialError{err}
	}
	return nil
}

// withReconnect calls work with the connection. If that has gone stale in the pool, as all
// have after a server restart, repeatable work is tried once more on a new one.
func (t *tx) withReconnect(ctx context.Context, repeatable bool, work func(*connection) error) error {
	if t.conn == nil {
		return errEnded
	}
	c := t.conn.Value()
	err := work(c)
	if err == nil || !repeatable || !c.used || ctx.Err() != nil || !t.dialect.classify(err).stale {
		return err
	}
	t.conn.Destroy()
	t.pool.Reset()
	if err := t.acquire(ctx); err != nil {
		return err
	}
	return work(t.conn.Value())
}

// query runs a statement and translates its error. target is the table that it is about, or nil.
func (t *tx) query(ctx context.Context, target *table, text string, args []any, each func([][]byte) error) (result execResult, err error) {
	if err := t.switchRole(ctx, target != nil && target.Internal()); err != nil {
		return result, err
	}
	if t.mode < source.Write && !t.dialect.traits().remote { // it computes in this process, and holds no lock
		ctx = limit.Paced(ctx)
	}
	started := false
	visit := each
	if each != nil {
		visit = func(cells [][]byte) error {
			started = true
			return each(cells)
		}
	}
	err = t.withReconnect(ctx, !t.open || (t.unsent && !t.locked), func(c *connection) error {
		if started { // rows have been handed over, so it cannot start again
			return err
		}
		result, err = t.send(ctx, c, call{text, args, visit})
		return err
	})
	t.markSent()
	return result, t.translateError(ctx, err, target)
}

// queryStrings returns the rows of a catalog query as text, with null as the empty string.
func (t *tx) queryStrings(ctx context.Context, text string, args ...any) (rows [][]string, err error) {
	_, err = t.query(ctx, nil, text, args, func(cells [][]byte) error {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

func (t *tx) Commit(ctx context.Context) error {
	defer t.Rollback()
	if t.conn == nil {
		return errEnded
	}
	if !t.open {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return t.translateError(ctx, err, nil)
	}
	if err := t.switchRole(ctx, false); err != nil { // for deferred triggers
		return err
	}
	// Cancelling a COMMIT would leave its outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	var err error
	attempted := true
	if t.pipelined {
		attempted, err = t.commitPipelined(ctx)
	} else {
		_, err = t.conn.Value().script(ctx, "COMMIT")
	}
	if err == nil {
		t.open = false
		return nil
	}
	// A full disk keeps the commit's frame from the log, and a lock keeps the commit from starting.
	rolledBack := !attempted || errors.Is(err, sqlite3.FULL) || t.dialect.classify(err).reason == locked || t.dialect.classify(err).reason == readOnly
	err = t.translateError(ctx, err, nil)
	if e, ok := errors.AsType[*source.Error](err); ok && e.Failure == source.Unreachable && t.mode >= source.Write && !rolledBack {
		e.Failure = source.Uncertain
		e.Message = "the source " + t.config.Name + " went away while it was committing"
	}
	return err
}

func (t *tx) Rollback() {
	if held := t.conn; held != nil {
		t.conn = nil
		switch {
		case t.handsOver:
			t.handover.park(held, func() { t.release(held) })
		case t.open && t.mode == source.Read && t.dialect.traits().remote:
			go t.release(held) // no answer depends on it, and closing the pool waits for it
		default:
			t.release(held)
		}
	}
	if t.writerPermits > 0 {
		t.writers.Release(t.writerPermits)
		t.writerPermits = 0
	}
}

func (t *tx) release(held *puddle.Resource[*connection]) {
	c := held.Value()
	c.used = true
	if t.discardConn || t.resetConn(c) != nil {
		held.Destroy() // which rolls back and unlocks
	} else {
		held.Release()
	}
}

// resetConn rolls back what is open and releases the write lock, so that the connection can
// go back to the pool.
func (t *tx) resetConn(c *connection) (err error) {
	if (t.pipelined && !t.locked) || (!t.open && t.mode < source.Write) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	if t.open && !t.unsent {
		_, err = c.script(ctx, "ROLLBACK")
	}
	unlock := t.dialect.unlock()
	if err == nil && t.mode >= source.Write && unlock != "" {
		_, err = c.script(ctx, unlock)
	}
	return err
}
