package sql

import (
	"context"
	"slices"
)

// A round trip costs both sides more than a short statement does. So a writer holds back the statements
// whose answers it does not need at once, and sends them with the next one whose answer it does.

// A pipeliner is a driverConn that may be able to send several statements in one round trip.
type pipeliner interface {
	// pipelinedBegin returns the statements that start a transaction of mode Write, or nil if it cannot pipeline.
	pipelinedBegin() []call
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

// holdBack has a statement sent with the next. The transaction must be pipelined.
func (t *tx) holdBack(c call) { t.heldBack = append(t.heldBack, c) }

// send runs a statement, after those that were held back.
func (t *tx) send(ctx context.Context, c *connection, last call) (execResult, error) {
	if len(t.heldBack) == 0 {
		return c.run(ctx, last.text, last.args, last.each)
	}
	_, result, err := c.runAll(ctx, append(t.heldBack, last))
	return result, err
}

// commitPipelined commits and unlocks. If it fails, attempted says whether the server may have reached the COMMIT.
func (t *tx) commitPipelined(ctx context.Context) (attempted bool, _ error) {
	before := len(t.heldBack)
	done, _, err := t.conn.Value().runAll(ctx, slices.Concat(t.heldBack, []call{{text: "COMMIT"}, {text: postgresUnlock}}))
	t.unlocked = err == nil
	if done > before {
		return true, nil
	}
	return done == before || t.dialect.classify(err) == connectionLost, err
}
