// Package conversation stores chat conversations. It does not look inside their messages.
package conversation

import (
	"context"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// pollInterval is how often [Store.Await] looks at a lease, which another process may hold.
const pollInterval = 50 * time.Millisecond

// A Store holds the conversations of one user, with one role and one set of claims, in one domain.
// To it, those of anyone else do not exist, even if the user is an administrator.
type Store struct {
	DB     *state.DB
	Domain string
	Owner  sif.Caller
	Now    func() time.Time
	// Retention is how long an idle conversation of any owner is kept, or zero for ever.
	Retention time.Duration
	// Timeout bounds the waits and writes that no request's context does.
	Timeout time.Duration
}

// A Summary is a conversation without its messages.
type Summary struct {
	ID, Title string
	Updated   time.Time
}

var errLeased = fault.New(fault.Conflict, "Wait for it to end, or start a new conversation.", "a reply is still being written in this conversation")

// owned returns the condition that every read of a conversation starts from.
func (s Store) owned() *state.Where {
	w := new(state.Where)
	w.And(true, "domain = ?", s.Domain)
	w.And(true, "caller_user = ?", state.Text(s.Owner.User))
	w.And(true, "caller_role = ?", state.Text(s.Owner.Role))
	w.And(true, "caller_claims = ?", s.Owner.Claims.Key())
	return w
}

// List returns the newest 100.
func (s Store) List(ctx context.Context) (list []Summary, _ error) {
	w := s.owned()
	err := s.DB.Query(ctx, "SELECT id, title, updated FROM ontogate_conversations"+w.String()+" ORDER BY updated DESC LIMIT 100", w.Args, func(row state.Scanner) error {
		var c Summary
		var updated int64
		err := row.Scan(&c.ID, &c.Title, &updated)
		c.Updated = state.Time(updated)
		list = append(list, c)
		return err
	})
	return list, err
}

// find also reports whether a [Writer] holds the conversation.
func (s Store) find(ctx context.Context, q state.Querier, id string) (c Summary, leased bool, _ error) {
	w := s.owned()
	w.And(true, "id = ?", state.Text(id))
	var updated, leasedUntil int64
	found, err := q.Get(ctx, "SELECT id, title, updated, leased_until FROM ontogate_conversations"+w.String(), w.Args, &c.ID, &c.Title, &updated, &leasedUntil)
	if err == nil && !found {
		err = fault.New(fault.NotFound, "Leave it out to start a new one.", "the caller has no conversation %s", nearest.Clip(id))
	}
	c.Updated = state.Time(updated)
	return c, leasedUntil > state.Millis(s.Now()), err
}

// checkFree fails unless the conversation exists and no [Writer] holds it.
func (s Store) checkFree(ctx context.Context, tx *state.Tx, id string) error {
	_, leased, err := s.find(ctx, tx, id)
	if err == nil && leased {
		return errLeased
	}
	return err
}

// Get returns a conversation and its messages, oldest first.
func (s Store) Get(ctx context.Context, id string) (_ Summary, messages [][]byte, _ error) {
	c, _, err := s.find(ctx, s.DB, id)
	if err != nil {
		return Summary{}, nil, err
	}
	err = s.DB.Query(ctx, "SELECT body FROM ontogate_messages WHERE conversation = $1 ORDER BY seq", state.Args(c.ID), func(row state.Scanner) error {
		var body []byte
		err := row.Scan(&body)
		messages = append(messages, body)
		return err
	})
	return c, messages, err
}

// Await waits until no [Writer] holds a conversation, or for the store's Timeout.
func (s Store) Await(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	for {
		if _, leased, err := s.find(ctx, s.DB, id); !leased || err != nil {
			return
		}
		time.Sleep(pollInterval)
	}
}

// Delete removes a conversation, unless a [Writer] holds it.
func (s Store) Delete(ctx context.Context, id string) error {
	return s.DB.Write(ctx, lockName(id), func(tx *state.Tx) error {
		if err := s.checkFree(ctx, tx, id); err != nil {
			return err
		}
		return deleteWhere(ctx, tx, "id = $1", id)
	})
}

func deleteWhere(ctx context.Context, tx *state.Tx, condition string, arg any) error {
	if _, err := tx.Exec(ctx, "DELETE FROM ontogate_messages WHERE conversation IN (SELECT id FROM ontogate_conversations WHERE "+condition+")", arg); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_conversations WHERE "+condition, arg)
	return err
}

func lockName(id string) string { return "chat " + state.Text(id) }
