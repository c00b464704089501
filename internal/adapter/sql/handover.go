package sql

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/puddle/v2"
)

const (
	// maxLockAge is for how long a connection may keep the writers' shared lock, and so a migration waiting.
	maxLockAge = 50 * time.Millisecond
	// maxParked is how long such a connection waits for the writer that it was kept for.
	maxParked = 10 * time.Millisecond
)

// A handover passes a connection that holds the writers' shared lock from a transaction that has committed
// to one that waits. To take that lock and release it costs the server as much as a short write does.
type handover struct {
	// waiting counts the transactions of mode Write that wait for a permit.
	waiting atomic.Int32

	mu     sync.Mutex
	parked []parkedConn
}

type parkedConn struct {
	conn *puddle.Resource[*connection]
	// expiry unlocks it and returns it to the pool. Whoever stops that owns the connection.
	expiry *time.Timer
}

// wanted reports whether a connection should keep its lock for the next writer.
func (h *handover) wanted(c *connection) bool {
	return h.waiting.Load() > 0 && time.Since(c.lockedAt) < maxLockAge
}

func (h *handover) park(conn *puddle.Resource[*connection], release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.parked = append(h.parked, parkedConn{conn, time.AfterFunc(maxParked, release)})
}

// take returns a connection that holds the lock, or nil.
func (h *handover) take() *puddle.Resource[*connection] {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.parked) > 0 {
		p := h.parked[0]
		h.parked = h.parked[1:]
		if p.expiry.Stop() {
			return p.conn
		}
	}
	return nil
}
