package sql

import (
	"context"
	"slices"
	"time"
)

// A round trip costs both sides more than a short statement does. So a transaction holds back the statements
// whose answers it does not need at once, and sends them with the next one whose answer it does.

// A pipeliner is a driverConn that may be able to send several statements in one round trip.
type pipeliner interface {
	// writeStatements returns what takes the writers' shared lock, and what then starts a transaction of mode Write.
	// Both are nil if it cannot pipeline.
	writeStatements() (lock, begin []call)
	// runAll runs the calls in order until one fails, and returns how many have succeeded, with the result of the last.
	runAll(ctx context.Context, statements []statement, calls []call) (done int, _ execResult, _ error)
}

// A call is a statement with its arguments, and what takes its rows unless that is nil.
type call struct {
	text string
	args []any
	each func(cells [][]byte) error
}

// runAll prepares some calls, and sends them together.
func (c *connection) runAll(ctx context.Context, calls []call) (done int, _ execResult, _ error) {
	statements := make([]statement, len(calls))
	for i, call := range calls {
		s, cached := c.statements[call.text]
		if !cached {
			var err error
			if s, err = c.prepare(ctx, call.text); err != nil {
				return 0, execResult{}, err
			}
			defer c.keep(ctx, call.text, s) // only afterwards, since that may evict another of them
		}
		statements[i] = s
	}
	return c.driverConn.(pipeliner).runAll(ctx, statements, calls)
}

// A pipeline is the state of a transaction that holds statements back.
type pipeline struct {
	pipelined bool
	heldBack  []call
	// unsent says that even the start of the transaction is held back.
	unsent bool
	// locked says that the connection may hold the write lock, and handsOver that it keeps that for the next writer.
	locked, handsOver bool
}

// acquireForWrite takes a connection and, if that can pipeline, holds back the start of the transaction.
func (t *tx) acquireForWrite(ctx context.Context) error {
	t.open = true
	t.conn = t.handover.take()
	t.locked = t.conn != nil
	if !t.locked {
		if err := t.acquire(ctx); err != nil {
			return err
		}
	}
	c := t.conn.Value()
	p, ok := c.driverConn.(pipeliner)
	if !ok {
		return nil
	}
	lock, begin := p.writeStatements()
	t.heldBack = begin
	if !t.locked {
		t.heldBack = slices.Concat(lock, begin)
		c.lockedAt = time.Now()
	}
	t.pipelined = begin != nil
	t.unsent = t.pipelined
	return nil
}

// holdBackRead holds back the start of a reader's transaction, if the connection can pipeline. Its snapshot is taken by its first query either way.
func (t *tx) holdBackRead(statements []string) {
	p, ok := t.conn.Value().driverConn.(pipeliner)
	if !ok {
		return
	}
	if _, begin := p.writeStatements(); begin != nil {
		for _, text := range statements {
			t.holdBack(call{text: text})
		}
		t.unsent = true
	}
}

func (p *pipeline) markSent() {
	p.heldBack = nil
	p.unsent = false
	p.locked = p.pipelined
}

// holdBack has a statement sent with the next. The connection must be able to pipeline.
func (t *tx) holdBack(c call) { t.heldBack = append(t.heldBack, c) }

// flush sends what is held back, which must come before any use of the connection that passes [tx.send] by.
func (t *tx) flush(ctx context.Context) (err error) {
	if len(t.heldBack) > 0 {
		_, err = t.query(ctx, nil, "SELECT 1", nil, nil)
	}
	return err
}

// send runs a statement, after those that were held back.
func (t *tx) send(ctx context.Context, c *connection, last call) (execResult, error) {
	if len(t.heldBack) == 0 {
		return c.run(ctx, last.text, last.args, last.each)
	}
	_, result, err := c.runAll(ctx, append(t.heldBack, last))
	return result, err
}

// commitPipelined commits, and unlocks unless it hands over. If it fails, attempted says whether the server may have reached the COMMIT.
func (t *tx) commitPipelined(ctx context.Context) (attempted bool, _ error) {
	c := t.conn.Value()
	before := len(t.heldBack)
	calls := slices.Concat(t.heldBack, []call{{text: "COMMIT"}, {text: postgresUnlock}})
	keepLock := t.handover.wanted(c)
	if keepLock {
		calls = calls[:before+1]
	}
	done, _, err := c.runAll(ctx, calls)
	t.markSent()
	t.locked = keepLock || err != nil
	t.handsOver = keepLock && err == nil
	if done > before {
		return true, nil
	}
	return done == before || t.dialect.classify(err) == connectionLost, err
}
