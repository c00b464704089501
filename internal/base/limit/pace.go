package limit

import (
	"context"
	"runtime"
	"time"
)

const (
	// A computation runs for firstSlice without asking, and then for one slice at a time.
	firstSlice, slice = 10 * time.Millisecond, 5 * time.Millisecond
	// contentionMemory is for how long a process counts as shared after requests of two callers.
	contentionMemory = 10 * time.Second
)

// Paced returns the context for a computation that runs on one goroutine and calls Err often. While the process
// has several callers, Err makes long computations take turns on all processors but one.
//
// Go lets a goroutine run for 10 ms, and notices a new request only then if no processor is idle.
// A short request would wait that long at each of its steps.
func Paced(ctx context.Context) context.Context {
	t := ticketOf(ctx)
	if t == nil {
		return ctx
	}
	return &paced{Context: ctx, admission: t.admission, until: time.Now().Add(firstSlice)}
}

type paced struct {
	context.Context
	admission *Admission
	until     time.Time // when its slice ends
}

func (p *paced) Err() error {
	if time.Until(p.until) < 0 {
		start := p.admission.reserve(slice)
		_ = sleep(p.Context, time.Until(start)) // the context says so below
		p.until = start.Add(slice)
	}
	return p.Context.Err()
}

// parseTimePerByte is about how long a request's text takes to check, parse and log.
const parseTimePerByte = 25 * time.Nanosecond

// AwaitTurn waits, as [Paced] does, before a request parses a text that is too large for one slice.
func AwaitTurn(ctx context.Context, bytes int) error {
	work := time.Duration(bytes) * parseTimePerByte
	if t := ticketOf(ctx); t != nil && work > slice {
		return sleep(ctx, time.Until(t.admission.reserve(work)))
	}
	return nil
}

// reserve returns when a long computation may go on for so long.
func (a *Admission) reserve(work time.Duration) time.Time {
	now := time.Now()
	processors := max(0.75, float64(runtime.GOMAXPROCS(0)-1))
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.shared() {
		return now
	}
	if a.nextSlice.After(now) {
		now = a.nextSlice
	}
	a.nextSlice = now.Add(time.Duration(float64(work) / processors))
	return now
}
