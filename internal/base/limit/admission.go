package limit

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
)

const (
	// burst is how many requests a caller can save up, within a second.
	burst = 100
	// maxDelay is how long a request is held back for its caller's rate. One that would wait longer is turned away.
	maxDelay = 100 * time.Millisecond
	// refusalDelay slows down a client that sends a refused request again at once.
	refusalDelay = 100 * time.Millisecond
	// maxWaiting is how many requests of one caller may wait for its share, and minShare is the least that a share can be.
	maxWaiting, minShare = 256, 2
	// slowRequest is the time from which a request counts as slow.
	slowRequest = time.Second
	// bytesPerRequest is how much of a body counts as one more request.
	bytesPerRequest = 16 << 10
	// requestsPerWrite is how many a write counts as. Its commit, and the relay of its receipt, cost about that many lookups.
	requestsPerWrite = 4
)

// A Caller is whose requests share a rate and a queue.
type Caller struct{ Domain, User, Role, Claims string }

// An Admission decides when each request may start, so that no caller takes a process from the others.
// It is safe for concurrent use.
//
// A caller may send Set.Rate requests a second. Of Set.Concurrency it may use an equal share among the
// callers that have requests running, and one more who may come. While the process has several callers,
// each begins with one place and earns one more with each quick request, so slow ones never get many.
type Admission struct {
	limits Set

	mu      sync.Mutex
	callers map[Caller]*queue
	busy    int // callers with a request running
	swept   time.Time
	// latest is the queue that was entered last, and contended when one was last entered after another.
	latest    *queue
	contended time.Time
	// nextSlice is when the next slice of a long computation may start.
	nextSlice time.Time
}

// A queue is the requests of one caller.
type queue struct {
	running int
	// earned counts its quick requests since the last slow or abandoned one, or the last that was held back for its rate.
	earned int
	// waiting holds a channel for each request that waits, which is closed when it may run.
	waiting []chan struct{}
	// paidUntil is the time up to which the caller has used its rate.
	paidUntil time.Time
}

// NewAdmission returns the admission of a process.
func NewAdmission(limits Set) *Admission {
	return &Admission{limits: limits, callers: map[Caller]*queue{}}
}

// Enter waits until a request may start, and returns the context for it, with which the caller must call [Leave].
// If the request is turned away, the error is a [fault.Busy].
func (a *Admission) Enter(ctx context.Context, who Caller) (context.Context, error) {
	q, delay, err := a.pay(who)
	if err == nil {
		err = sleep(ctx, delay)
	}
	if err == nil {
		err = a.wait(ctx, q)
	}
	if err != nil {
		_ = sleep(ctx, refusalDelay) // the first error says more
		return ctx, err
	}
	return context.WithValue(ctx, ticketKey{}, &ticket{admission: a, queue: q, start: time.Now()}), nil
}

func (a *Admission) interval() time.Duration { return time.Second / time.Duration(a.limits.Rate) }

// pay takes one request from a caller's rate, and returns how long that must wait.
func (a *Admission) pay(who Caller) (_ *queue, delay time.Duration, _ error) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sweep(now)
	q := a.callers[who]
	if q == nil {
		q = new(queue)
		a.callers[who] = q
	}
	if a.latest != nil && a.latest != q {
		a.contended = now
	}
	a.latest = q
	until := a.after(q, a.interval(), now)
	delay = until.Sub(now)
	if delay > maxDelay {
		return nil, 0, fault.Retry(delay, "this caller has sent more than %d requests a second (limits.rate)", a.limits.Rate)
	}
	q.paidUntil = until
	if delay > 0 {
		q.earned = 0
	}
	return q, delay, nil
}

// after returns up to when the caller will have used its rate once it has paid a cost.
func (a *Admission) after(q *queue, cost time.Duration, now time.Time) time.Time {
	if saved := now.Add(-min(burst*a.interval(), time.Second)); q.paidUntil.Before(saved) {
		return saved.Add(cost)
	}
	return q.paidUntil.Add(cost)
}

// sweep forgets the callers that have been idle for a minute.
func (a *Admission) sweep(now time.Time) {
	if now.Sub(a.swept) < time.Minute {
		return
	}
	a.swept = now
	for who, q := range a.callers {
		if q.running == 0 && now.Sub(q.paidUntil) > time.Minute {
			delete(a.callers, who)
		}
	}
}

// share returns how many requests a caller may have running. The caller holds mu.
func (a *Admission) share(q *queue) int {
	share := max(minShare, a.limits.Concurrency/(a.busy+1))
	if a.shared() {
		return min(share, 1+q.earned)
	}
	return share
}

// shared reports whether the process has had several callers of late. The caller holds mu.
func (a *Admission) shared() bool { return time.Since(a.contended) < contentionMemory }

// start lets as many of a queue's requests run as its share allows. The caller holds mu.
func (a *Admission) start(q *queue) {
	for len(q.waiting) > 0 && q.running < a.share(q) {
		if q.running == 0 {
			a.busy++
		}
		q.running++
		close(q.waiting[0])
		q.waiting = q.waiting[1:]
	}
}

// wait returns once the request is counted as running, or has waited for a third of the time that it may take.
func (a *Admission) wait(ctx context.Context, q *queue) error {
	turn := make(chan struct{})
	a.mu.Lock()
	full := len(q.waiting) >= maxWaiting
	if !full {
		q.waiting = append(q.waiting, turn)
		a.start(q)
	}
	started := len(q.waiting) == 0
	a.mu.Unlock()
	if started {
		return nil
	}
	if !full {
		select {
		case <-turn:
			return nil
		case <-ctx.Done():
		case <-time.After(a.limits.Time / 3):
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(q.waiting, turn)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	} else if !full {
		return nil // its turn came in the same moment
	}
	return fault.Retry(time.Second, "this caller has %d requests running, which is its share (limits.concurrency)", q.running)
}

// A ticket stands for a request that has been admitted. Its fields are guarded by the admission's mutex.
type ticket struct {
	admission *Admission
	queue     *queue
	start     time.Time
	left      bool
}

type ticketKey struct{}

func ticketOf(ctx context.Context) *ticket {
	t, _ := ctx.Value(ticketKey{}).(*ticket)
	return t
}

// Admitted reports whether the context is that of a request which [Admission.Enter] has let in.
func Admitted(ctx context.Context) bool { return ticketOf(ctx) != nil }

// Leave gives a request's place to its caller's next one. It does nothing a second time, or for a request that was not admitted.
func Leave(ctx context.Context) {
	t := ticketOf(ctx)
	if t == nil {
		return
	}
	a := t.admission
	a.mu.Lock()
	defer a.mu.Unlock()
	if t.left {
		return
	}
	t.left = true
	t.queue.earned++
	if time.Since(t.start) > slowRequest || ctx.Err() != nil { // one that was abandoned may have been as slow
		t.queue.earned = 0
	}
	t.queue.running--
	if t.queue.running == 0 {
		a.busy--
	}
	a.start(t.queue)
}

// CountWrite takes the rest of what a write costs from its caller's rate, while the process has several callers. Later requests wait for that.
func CountWrite(ctx context.Context) {
	t := ticketOf(ctx)
	if t == nil {
		return
	}
	a := t.admission
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shared() {
		t.queue.paidUntil = a.after(t.queue, (requestsPerWrite-1)*a.interval(), time.Now())
	}
}

// Metered returns a request's body, which is then read no faster than its caller's rate allows.
func Metered(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	if t := ticketOf(ctx); t != nil {
		return meteredBody{body, t}
	}
	return body
}

type meteredBody struct {
	io.ReadCloser
	*ticket
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p[:min(len(p), 4*bytesPerRequest)])
	a := b.admission
	now := time.Now()
	// A low rate does not slow a body down further, or no upload would end in time.
	cost := min(a.interval(), time.Millisecond) * time.Duration(n) / bytesPerRequest
	a.mu.Lock()
	until := a.after(b.queue, cost, now)
	b.queue.paidUntil = until
	a.mu.Unlock()
	time.Sleep(until.Sub(now))
	return n, err
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
