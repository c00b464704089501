package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ontogate/ontogate/internal/state"
)

const (
	// A dispatcher renews its lease on the messages in flight, so that others take over soon after it dies.
	leaseTTL           = 4 * time.Second
	leaseRenewInterval = time.Second
	// maxInFlight is how many messages, each of another queue, are under way to one receiver.
	maxInFlight = 32
	// attemptTimeout is the time for one attempt.
	attemptTimeout = 30 * time.Second
)

// ErrWaiting is wrapped by the error of a delivery that cannot be tried yet. It does not count as an attempt.
var ErrWaiting = errors.New("waiting")

// ErrFinal is wrapped by the error of a delivery that would fail in the same way again.
var ErrFinal = errors.New("refused")

// A Dispatcher delivers the messages of one domain. Leases let only one process's dispatcher deliver to a receiver at a time.
type Dispatcher struct {
	DB      *state.DB
	Domain  string
	Deliver func(context.Context, Message) error
	// Receiver names where the messages of an action go.
	Receiver func(action string) string
	Now      func() time.Time
	Log      *slog.Logger
}

// dueSQL selects the due messages of a lane that are first in their queue, unless another dispatcher holds a lease in the lane.
const dueSQL = ` WHERE domain = $1 AND state = 'pending' AND due <= $2 AND action IN (LANE) AND NOT EXISTS
	(SELECT 1 FROM ontogate_outbox l WHERE l.domain = $1 AND l.leased_until > 0 AND l.leased_until > $2 AND l.action IN (LANE)) AND NOT EXISTS
	(SELECT 1 FROM ontogate_outbox e WHERE e.domain = m.domain AND e.queue = m.queue AND e.state = 'pending' AND e.seq < m.seq AND e.action IN (LANE))
	ORDER BY seq LIMIT $3`

func (d *Dispatcher) due(ctx context.Context, q state.Querier, actions lane, most int) ([]Message, error) {
	args := state.Args(d.Domain, state.Millis(d.Now()), most)
	var placeholders []string
	for _, action := range actions {
		args = append(args, action)
		placeholders = append(placeholders, "$"+strconv.Itoa(len(args)))
	}
	return query(ctx, q, strings.ReplaceAll(dueSQL, "LANE", strings.Join(placeholders, ", ")), args)
}

func (d *Dispatcher) claim(ctx context.Context, actions lane) (messages []Message, err error) {
	// Another process may have the lane, so the first query takes no lock.
	messages, err = d.due(ctx, d.DB, actions, 1)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	if held, err := Held(ctx, d.DB, d.Domain); err != nil || held {
		return nil, err
	}
	err = d.DB.Write(ctx, d.Domain, func(tx *state.Tx) (err error) {
		if messages, err = d.due(ctx, tx, actions, maxInFlight); err != nil {
			return err
		}
		return d.save(ctx, tx, messages, nil)
	})
	return messages, err
}

// save renews the lease on the messages that are under way, and records how the others went.
func (d *Dispatcher) save(ctx context.Context, tx *state.Tx, inFlight, done []Message) error {
	for _, m := range inFlight {
		if _, err := tx.Exec(ctx, "UPDATE ontogate_outbox SET leased_until = $1 WHERE id = $2", state.Millis(d.Now().Add(leaseTTL)), m.ID); err != nil {
			return err
		}
	}
	for _, m := range done {
		if _, err := tx.Exec(ctx, "UPDATE ontogate_outbox SET state = $1, attempts = $2, due = $3, error = $4, leased_until = 0 WHERE id = $5 AND state = 'pending'",
			m.State, m.Attempts, state.Millis(m.Due), state.Text(m.Error), m.ID); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dispatcher) dispatch(ctx context.Context, messages []Message) error {
	var mu sync.Mutex
	var done []Message
	var attempts sync.WaitGroup
	inFlight := map[string]Message{}
	finished := make(chan struct{})
	for _, m := range messages {
		inFlight[m.ID] = m
	}
	for _, m := range messages {
		attempts.Go(func() {
			m = d.attempt(ctx, m)
			mu.Lock()
			defer mu.Unlock()
			delete(inFlight, m.ID)
			done = append(done, m)
		})
	}
	go func() {
		attempts.Wait()
		close(finished)
	}()
	// What was delivered is recorded even while the process shuts down.
	saving := context.WithoutCancel(ctx)
	for last := false; !last; {
		select {
		case <-finished:
			last = true
		case <-time.After(leaseRenewInterval):
		}
		mu.Lock()
		var running []Message
		for _, m := range inFlight {
			running = append(running, m)
		}
		completed := done
		done = nil
		mu.Unlock()
		if err := d.DB.Write(saving, d.Domain, func(tx *state.Tx) error { return d.save(saving, tx, running, completed) }); err != nil {
			<-finished
			return err
		}
	}
	return ctx.Err()
}

// attempt tries a delivery once, and returns the message with its new state. Retries back off exponentially, up to an hour.
func (d *Dispatcher) attempt(ctx context.Context, m Message) Message {
	limited, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	err := d.deliver(limited, m)
	now := d.Now()
	switch {
	case err == nil:
		m.State = Delivered
		m.Attempts++
		m.Due = time.Time{}
		m.Error = ""
	case ctx.Err() != nil: // the process is stopping, which is not the receiver's fault
	case errors.Is(err, ErrWaiting):
		m.Due = now.Add(5 * time.Second)
		m.Error = err.Error()
	default:
		m.Due = now.Add(min(time.Second<<min(m.Attempts, 12), time.Hour))
		m.Error = err.Error()
		m.Attempts++
		if m.Attempts > m.Retries || errors.Is(err, ErrFinal) || (!m.Expires.IsZero() && now.After(m.Expires)) {
			m.State = Failed
			m.Due = time.Time{}
		}
		d.Log.Warn("a delivery failed", "domain", d.Domain, "action", m.Action, "id", m.ID, "attempt", m.Attempts, "state", m.State, "error", err)
	}
	return m
}

func (d *Dispatcher) deliver(ctx context.Context, m Message) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the action panicked: %v", cause)
		}
	}()
	return d.Deliver(ctx, m)
}
