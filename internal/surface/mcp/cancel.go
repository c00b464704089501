package mcp

import (
	"context"
	"slices"
	"sync"

	"github.com/ontogate/ontogate/sif"
)

// A requestName tells a request over HTTP from all others. Clients number theirs alike, so two
// that share a token differ only by the session that initialize has named.
type requestName struct {
	domain      string
	caller      sif.Caller
	session, id string
}

// A cancellations holds the requests that are running, for the notifications/cancelled of legacy
// clients, which comes in a request of its own.
type cancellations struct {
	mu      sync.Mutex
	running map[requestName][]*context.CancelFunc
}

// track returns the context of a request, and the function to call when that has ended.
func (c *cancellations) track(ctx context.Context, name requestName) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running == nil {
		c.running = map[requestName][]*context.CancelFunc{}
	}
	c.running[name] = append(c.running[name], &cancel)
	return ctx, func() {
		cancel()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running[name] = slices.DeleteFunc(c.running[name], func(other *context.CancelFunc) bool { return other == &cancel })
		if len(c.running[name]) == 0 {
			delete(c.running, name)
		}
	}
}

// cancel ends the requests of that name. If clients without a session make it ambiguous, it ends all: that loses no data.
func (c *cancellations) cancel(name requestName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cancel := range c.running[name] {
		(*cancel)()
	}
}
