// Package outbox is a transactional outbox: it stores the webhooks, mails and actions that follow a commit,
// and delivers each at least once, those of one queue and one receiver in order.
package outbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/state"
)

// The states of a message.
const (
	Pending   = "pending"
	Delivered = "delivered"
	Failed    = "failed"    // given up, until a person retries it
	Cancelled = "cancelled" // by an erasure, for good
)

// A Message is one delivery.
type Message struct {
	ID      string    `json:"id"`
	Action  string    `json:"action"`
	Queue   string    `json:"queue,omitempty"`
	State   string    `json:"state,omitempty"`
	Created time.Time `json:"created"`
	// It is given up when an attempt fails after Retries others have, or after Expires.
	Expires  time.Time `json:"expires,omitzero"`
	Retries  int       `json:"retries"`
	Attempts int       `json:"attempts"`
	Due      time.Time `json:"due,omitzero"`
	// Error says why the last attempt failed, or what the message waits for.
	Error   string          `json:"error,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// Enqueue adds messages in the transaction that records why they are sent.
func Enqueue(ctx context.Context, tx *state.Tx, domain string, messages ...Message) error {
	for _, m := range messages {
		if _, err := tx.Exec(ctx, `INSERT INTO ontogate_outbox (id, domain, action, queue, state, created, expires, retries, attempts, due, leased_until, error, payload)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, 0, 0, '', $9)`,
			m.ID, domain, m.Action, fmt.Sprintf("%.16x", sha256.Sum256([]byte(m.Queue))), cmp.Or(m.State, Pending),
			state.Millis(m.Created), state.Millis(m.Expires), m.Retries, state.Text(string(m.Payload))); err != nil {
			return err
		}
	}
	return nil
}

const columns = "id, action, state, created, expires, retries, attempts, due, error, payload"

func query(ctx context.Context, q state.Querier, rest string, args []any) ([]Message, error) {
	messages := []Message{}
	err := each(ctx, q, rest, args, func(m Message) error {
		messages = append(messages, m)
		return nil
	})
	return messages, err
}

func each(ctx context.Context, q state.Querier, rest string, args []any, visit func(Message) error) error {
	return q.Query(ctx, "SELECT "+columns+" FROM ontogate_outbox m"+rest, args, func(row state.Scanner) error {
		var m Message
		var created, expires, due int64
		var payload string
		err := row.Scan(&m.ID, &m.Action, &m.State, &created, &expires, &m.Retries, &m.Attempts, &due, &m.Error, &payload)
		m.Created = state.Time(created)
		m.Expires = state.Time(expires)
		m.Due = state.Time(due)
		m.Payload = json.RawMessage(payload)
		if err != nil {
			return err
		}
		return visit(m)
	})
}

// List returns a page of a domain's newest messages, in that state unless it is empty, and whether older ones follow.
func List(ctx context.Context, q state.Querier, domain, inState string, most int) (messages []Message, more bool, err error) {
	var w state.Where
	w.And(true, "domain = ?", domain)
	w.And(inState != "", "state = ?", state.Text(inState))
	messages = []Message{}
	size := 0
	err = each(ctx, q, fmt.Sprintf("%s ORDER BY seq DESC LIMIT $%d", &w, len(w.Args)+1), append(w.Args, most+1), func(m Message) error {
		more = len(messages) == most || size > limit.PageBytes
		if more {
			return state.ErrEnough
		}
		messages = append(messages, m)
		size += len(m.Payload)
		return nil
	})
	return messages, more, err
}

// Count returns how many of a domain's messages are in that state.
func Count(ctx context.Context, q state.Querier, domain, inState string) (n int64, err error) {
	_, err = q.Get(ctx, "SELECT count(*) FROM ontogate_outbox WHERE domain = $1 AND state = $2", state.Args(domain, inState), &n)
	return n, err
}

func heldSetting(domain string) string { return "outbox.held." + domain }

// Hold stops a domain's deliveries until [Retry] is called for all of them.
func Hold(ctx context.Context, tx *state.Tx, domain string) error {
	return tx.Set(ctx, heldSetting(domain), "true")
}

// Held reports whether a domain's deliveries are stopped.
func Held(ctx context.Context, q state.Querier, domain string) (bool, error) {
	value, err := state.Setting(ctx, q, heldSetting(domain))
	return value != "", err
}

// Retry makes undelivered messages due now, and resets their attempts and expiry: those with the ids or,
// without ids, all, which also ends a [Hold]. It returns how many there were.
func Retry(ctx context.Context, db *state.DB, domain string, now time.Time, ids ...string) (count int64, err error) {
	const resetSQL = `UPDATE ontogate_outbox SET state = 'pending', attempts = 0, due = 0,
		expires = CASE WHEN expires = 0 THEN 0 ELSE $2 + expires - created END, created = $2 WHERE domain = $1 AND state IN ('pending', 'failed')`
	err = db.Write(ctx, domain, func(tx *state.Tx) (err error) {
		if len(ids) == 0 {
			if count, err = tx.Exec(ctx, resetSQL, domain, state.Millis(now)); err != nil {
				return err
			}
			return tx.Set(ctx, heldSetting(domain), "")
		}
		for _, id := range ids {
			n, err := tx.Exec(ctx, resetSQL+" AND id = $3", domain, state.Millis(now), state.Text(id))
			if err != nil {
				return err
			}
			count += n
			if n == 0 {
				return fault.New(fault.NotFound, "`ontogate outbox list` shows them.", "there is no undelivered message %s", id)
			}
		}
		return nil
	})
	return count, err
}

// Prune deletes the delivered and the cancelled messages that were created before a time.
func Prune(ctx context.Context, tx *state.Tx, domain string, before time.Time) error {
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_outbox WHERE domain = $1 AND state IN ('delivered', 'cancelled') AND created < $2", domain, state.Millis(before))
	return err
}
