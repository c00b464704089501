package sql

import (
	"context"
	"time"
)

const (
	connectTimeout = 5 * time.Second
	// defaultLockTimeout is how long a statement waits for a lock in a server.
	defaultLockTimeout = 5 * time.Second
	// maxCachedStatements bounds the prepared statements of a connection, and maxCachedLength the text of one.
	maxCachedStatements = 128
	maxCachedLength     = 32 << 10
)

// A driverConn is one connection of a database driver, behind the methods that all dialects share.
type driverConn interface {
	prepare(ctx context.Context, text string) (statement, error)
	// script runs statements that have no parameters, and ignores their rows.
	script(ctx context.Context, text string) (changed int64, err error)
	close()
}

// A sharedSession is a driverConn that may be unable to keep settings from one transaction to the next.
type sharedSession interface {
	// localSettings returns the statement, if any, that each transaction must begin with.
	localSettings() string
}

// A statement is a prepared statement of one driverConn.
type statement interface {
	// run calls each, unless it is nil, with the cells of every row: text, or nil
	// for null, valid only during the call.
	run(ctx context.Context, args []any, each func(cells [][]byte) error) (execResult, error)
	close(ctx context.Context)
}

// An execResult is the number of rows that a statement changed and, on MySQL, the last generated id.
type execResult struct{ changed, lastID int64 }

// A connection is a driverConn with a cache of prepared statements. It is what the pool holds.
type connection struct {
	driverConn
	statements map[string]statement
	// used says that it has answered before, so it may have gone stale in the pool.
	used bool
	// lockedAt is when a pipelined transaction last took the write lock on it.
	lockedAt time.Time
}

func connect(ctx context.Context, d dialect) (*connection, error) {
	l, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	return &connection{driverConn: l, statements: map[string]statement{}}, nil
}

func (c *connection) run(ctx context.Context, text string, args []any, each func([][]byte) error) (execResult, error) {
	s, cached := c.statements[text]
	if !cached {
		var err error
		if s, err = c.prepare(ctx, text); err != nil {
			return execResult{}, err
		}
		defer c.keep(ctx, text, s)
	}
	return s.run(ctx, args, each)
}

// keep adds a prepared statement to the cache, and evicts one if that is full. It closes one that is too long, or there already.
func (c *connection) keep(ctx context.Context, text string, s statement) {
	if len(text) > maxCachedLength || c.statements[text] != nil {
		s.close(ctx)
		return
	}
	for other, old := range c.statements { // random eviction, which has no worst-case workload
		if len(c.statements) < maxCachedStatements {
			break
		}
		old.close(ctx)
		delete(c.statements, other)
	}
	c.statements[text] = s
}
