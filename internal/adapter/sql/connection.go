package sql

import (
	"context"
	"time"
)

const (
	connectTimeout = 5 * time.Second
	// cachedStatements bounds the prepared statements of a connection, and cachedLength the text of one.
	cachedStatements = 128
	cachedLength     = 32 << 10
)

// A link is a driver's connection.
type link interface {
	prepare(ctx context.Context, text string) (statement, error)
	// script runs statements that have no parameters, and ignores their rows.
	script(ctx context.Context, text string) (changed int64, err error)
	close()
}

// A statement is prepared on one link.
type statement interface {
	// run calls each, unless it is nil, with the cells of every row: text, or nil
	// for null, valid only during the call.
	run(ctx context.Context, args []any, each func(cells [][]byte) error) (outcome, error)
	close(ctx context.Context)
}

type outcome struct{ changed, lastID int64 }

// A connection is a link that keeps its statements prepared.
type connection struct {
	link
	statements map[string]statement
	// used says that it has answered before, so it may have gone stale in the pool.
	used bool
}

func connect(ctx context.Context, d dialect) (*connection, error) {
	l, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	return &connection{link: l, statements: map[string]statement{}}, nil
}

func (c *connection) run(ctx context.Context, text string, args []any, each func([][]byte) error) (outcome, error) {
	s, cached := c.statements[text]
	if !cached {
		var err error
		if s, err = c.prepare(ctx, text); err != nil {
			return outcome{}, err
		}
		if len(text) > cachedLength {
			defer s.close(ctx)
		} else {
			c.keep(ctx, text, s)
		}
	}
	return s.run(ctx, args, each)
}

func (c *connection) keep(ctx context.Context, text string, s statement) {
	for other, old := range c.statements { // in random order, which no workload defeats
		if len(c.statements) < cachedStatements {
			break
		}
		old.close(ctx)
		delete(c.statements, other)
	}
	c.statements[text] = s
}
