package limit

import (
	"runtime/debug"
	"sync"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
)

// A Budget is the memory that the queries of a process may hold together. It is safe for concurrent use.
//
// Memory that a query gives back stays in the process until it is collected, so it counts until then.
type Budget struct {
	size int

	mu            sync.Mutex
	held, garbage int
	// collecting lets one query at a time have the garbage collected.
	collecting sync.Mutex
}

const (
	// A query that holds more than a 64th of the budget must leave a 16th of it to the smaller ones.
	smallShare, sparedShare = 64, 16
	// minGarbage is the size from which memory that is given back counts as garbage. Less is soon used again.
	minGarbage = 1 << 20
	// maxAdvance is how much a reservation takes ahead of its need, so that most charges take no lock.
	maxAdvance = 32 << 10
)

// NewBudget returns a budget of so many bytes.
func NewBudget(size int) *Budget { return &Budget{size: size} }

// Reserve starts an empty reservation, which the caller must release.
func (b *Budget) Reserve() *Reservation { return &Reservation{budget: b} }

// Reserve starts a reservation from the set's budget or, if it has none, from a new one of QueryBytes.
func (s Set) Reserve() *Reservation {
	if s.Budget == nil {
		return NewBudget(s.QueryBytes).Reserve()
	}
	return s.Budget.Reserve()
}

// ceiling returns how much all queries may hold once one of them holds so many bytes.
func (b *Budget) ceiling(own int) int {
	if own <= b.size/smallShare {
		return b.size
	}
	return b.size - b.size/sparedShare
}

// take reports whether n more bytes fit for a query that will then hold own.
func (b *Budget) take(n, own int) bool {
	b.mu.Lock()
	fits := b.held+n <= b.ceiling(own)
	if fits {
		b.held += n
	}
	b.mu.Unlock()
	if fits && own > b.size/smallShare {
		b.collect()
	}
	return fits
}

// collect returns the garbage to the operating system, if it takes the process past the budget.
func (b *Budget) collect() {
	b.collecting.Lock()
	defer b.collecting.Unlock()
	b.mu.Lock()
	over := b.held+b.garbage > b.size
	if over {
		b.garbage = 0
	}
	b.mu.Unlock()
	if over {
		debug.FreeOSMemory()
	}
}

func (b *Budget) giveBack(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held -= n
	if n >= minGarbage {
		b.garbage = min(b.garbage+n, b.size)
	}
}

// A Reservation is the part of a budget that one query holds. It is for one goroutine.
type Reservation struct {
	budget *Budget
	// used is what has been charged, and taken what the budget has given, which may be a little more.
	used, taken int
}

// Charge counts n bytes that the query is about to allocate. If they do not fit it counts nothing, and the error
// is for the caller: a *[sif.Error] if the query is too large by itself, and a [fault.Busy] if others hold the rest.
func (r *Reservation) Charge(n int) error {
	b := r.budget
	need := r.used + n
	if need > r.taken {
		if n > r.Free() {
			return Exceeded("queryBytes", "Narrow the query, or raise that limit.", "the query needs more than %d bytes of memory", b.size)
		}
		want := min(need+min(maxAdvance, b.size/smallShare/4), b.ceiling(b.size))
		if !b.take(want-r.taken, want) {
			return fault.Retry(time.Second, "other queries hold the memory that this one needs (limits.queryBytes)")
		}
		r.taken = want
	}
	r.used = need
	return nil
}

// Free returns how many more bytes the query could be charged if it ran alone.
func (r *Reservation) Free() int { return r.budget.ceiling(r.budget.size) - r.used }

// Used returns how many bytes are charged.
func (r *Reservation) Used() int { return r.used }

// Refund takes back the charge for n bytes that the query no longer refers to.
func (r *Reservation) Refund(n int) {
	r.used -= min(n, r.used)
	if spare := r.taken - r.used; spare > 2*maxAdvance {
		r.budget.giveBack(spare)
		r.taken = r.used
	}
}

// Release refunds everything. The reservation can be used again.
func (r *Reservation) Release() {
	if r.taken > 0 {
		r.budget.giveBack(r.taken)
	}
	r.used = 0
	r.taken = 0
}
