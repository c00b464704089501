package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/ontogate/ontogate/internal/state"
)

// laneCheckInterval is how often the other lanes are looked at while one is delivering.
const laneCheckInterval = 100 * time.Millisecond

// A lane is the actions whose messages go to one receiver. Lanes do not wait for each other.
type lane []string

// Run delivers until nothing is due, in all lanes at once.
func (d *Dispatcher) Run(ctx context.Context) (err error) {
	type ending struct {
		name      string
		attempted bool
		err       error
	}
	endings := make(chan ending)
	busy := map[string]bool{}
	for look := true; ; {
		var due map[string]lane
		if look && err == nil {
			due, err = d.dueLanes(ctx)
		}
		for name, actions := range due {
			if busy[name] {
				continue
			}
			busy[name] = true
			go func() {
				attempted, err := d.runOnce(ctx, actions)
				endings <- ending{name, attempted, err}
			}()
		}
		if len(busy) == 0 {
			return err
		}
		select {
		case end := <-endings:
			delete(busy, end.name)
			err = errors.Join(err, end.err)
			look = end.attempted
		case <-time.After(laneCheckInterval):
			look = true
		}
	}
}

// dueLanes returns, by name, the lanes that have a message due. Most polls find none, so it takes no lock.
func (d *Dispatcher) dueLanes(ctx context.Context) (map[string]lane, error) {
	all := map[string]lane{}
	due := map[string]lane{}
	err := d.DB.Query(ctx, "SELECT action, min(due) FROM ontogate_outbox WHERE domain = $1 AND state = 'pending' GROUP BY action", state.Args(d.Domain), func(row state.Scanner) error {
		var action string
		var first int64
		err := row.Scan(&action, &first)
		name := d.Receiver(action)
		all[name] = append(all[name], action)
		if first <= state.Millis(d.Now()) || due[name] != nil {
			due[name] = all[name]
		}
		return err
	})
	return due, err
}

// runOnce tries the messages of a lane that are next, and reports whether there were any.
func (d *Dispatcher) runOnce(ctx context.Context, actions lane) (attempted bool, _ error) {
	messages, err := d.claim(ctx, actions)
	if err != nil || len(messages) == 0 {
		return false, err
	}
	return true, d.dispatch(ctx, messages)
}
