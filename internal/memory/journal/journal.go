// Package journal is the durable record of a memory: the log of its approved changes in
// the state store, and a [Ledger] that says which change each statement came from.
package journal

import (
	"context"
	"time"

	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// A Change is who made an approved change, when and why.
type Change struct {
	Seq int64 `json:"-"` // its place in the log, from one
	// ID is that of its proposal, if it had one.
	ID       string     `json:"id"`
	Proposed time.Time  `json:"proposed"`
	Proposer sif.Caller `json:"proposer"`
	Reason   string     `json:"reason,omitempty"`
	Approved time.Time  `json:"approved"`
	Approver sif.Caller `json:"approver"`
	Comment  string     `json:"comment,omitempty"`
	Added    int        `json:"-"`
	Removed  int        `json:"-"`
	// Editors is in the dictionary that the change was read into. It must not be modified.
	Editors Editors `json:"-"`

	first int // the number of its first statement in the ledger
}

// A Log is the changes of one domain's memory.
type Log struct{ Domain string }

// A Head counts a memory's changes, and the writes of its usage.
type Head struct {
	Seq, Flushes int64
	// Rewrites counts the erasures that have gone through the log. [Log.SetHead] leaves it.
	Rewrites int64
	// ReservedBy names a process that is to have the next change, until ReservedUntil in Unix milliseconds.
	ReservedBy    string
	ReservedUntil int64
}

// Head returns where the log ends.
func (l Log) Head(ctx context.Context, q state.Querier) (h Head, err error) {
	_, err = q.Get(ctx, "SELECT seq, flushes, rewrites, reserved_by, reserved_until FROM ontogate_memory_heads WHERE domain = $1",
		state.Args(l.Domain), &h.Seq, &h.Flushes, &h.Rewrites, &h.ReservedBy, &h.ReservedUntil)
	return h, err
}

// SetHead moves the head, in a transaction that holds the domain's lock and has read it.
func (l Log) SetHead(ctx context.Context, tx *state.Tx, h Head) error {
	_, err := tx.Exec(ctx, `INSERT INTO ontogate_memory_heads (domain, seq, flushes, reserved_by, reserved_until) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (domain) DO UPDATE SET seq = excluded.seq, flushes = excluded.flushes,
		reserved_by = excluded.reserved_by, reserved_until = excluded.reserved_until`, l.Domain, h.Seq, h.Flushes, h.ReservedBy, h.ReservedUntil)
	return err
}

// Has reports whether the change with that id is in the log.
func (l Log) Has(ctx context.Context, q state.Querier, id string) (bool, error) {
	return q.Get(ctx, "SELECT 1 FROM ontogate_memory_log WHERE domain = $1 AND id = $2", state.Args(l.Domain, id), new(int))
}

// Append logs a change after the head. The blocks under its id must add only what is not asserted, and remove only what is.
func (l Log) Append(ctx context.Context, tx *state.Tx, head Head, c *Change) error {
	head = Head{Seq: head.Seq + 1, Flushes: head.Flushes}
	c.Seq = head.Seq
	c.Proposer.Claims = sif.Claims{} // the log names a caller by its user and role
	c.Approver.Claims = sif.Claims{}
	for _, text := range []*string{&c.Proposer.User, &c.Approver.User, &c.Reason, &c.Comment} {
		*text = state.Text(*text)
	}
	c.Proposed = state.Time(state.Millis(c.Proposed))
	c.Approved = state.Time(state.Millis(c.Approved))
	if _, err := tx.Exec(ctx, "INSERT INTO ontogate_memory_log (domain, seq, id, "+provenanceColumns+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
		l.Domain, c.Seq, c.ID, state.Millis(c.Proposed), c.Proposer.User, c.Proposer.Role, c.Reason,
		state.Millis(c.Approved), c.Approver.User, c.Approver.Role, c.Comment); err != nil {
		return err
	}
	return l.SetHead(ctx, tx, head)
}

const provenanceColumns = "proposed, proposer_user, proposer_role, reason, approved, approver_user, approver_role, comment"

// Read passes each change after a place in the log to yield, in order, with its terms interned in dict.
func (l Log) Read(ctx context.Context, q state.Querier, after int64, dict *store.Dict, yield func(Change, store.Change) error) error {
	var current Change
	var statements store.Change
	d := decoder{dict: dict}
	finish := func() error {
		if current.Seq == 0 {
			return nil
		}
		current.Editors = d.editors
		d.editors = nil
		return yield(current, statements)
	}
	err := q.Query(ctx, "SELECT seq, l.id, "+provenanceColumns+`, block FROM ontogate_memory_log l
		JOIN ontogate_memory_blocks b ON b.domain = l.domain AND b.id = l.id WHERE l.domain = $1 AND seq > $2 ORDER BY seq, part`,
		state.Args(l.Domain, after), func(row state.Scanner) error {
			var c Change
			var proposed, approved int64
			var block []byte
			if err := row.Scan(&c.Seq, &c.ID, &proposed, &c.Proposer.User, &c.Proposer.Role, &c.Reason,
				&approved, &c.Approver.User, &c.Approver.Role, &c.Comment, &block); err != nil {
				return err
			}
			if c.Seq != current.Seq {
				if err := finish(); err != nil {
					return err
				}
				after++
				if c.Seq != after {
					return errDamaged
				}
				c.Proposed = state.Time(proposed)
				c.Approved = state.Time(approved)
				current = c
				statements = store.Change{}
			}
			return d.decode(block, &statements)
		})
	if err != nil {
		return err
	}
	return finish()
}

// Save stores the blocks of a proposal or a change, in place of any that it had.
func (l Log) Save(ctx context.Context, tx *state.Tx, id string, blocks [][]byte) error {
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_memory_blocks WHERE domain = $1 AND id = $2", l.Domain, id)
	for part := 0; part < len(blocks) && err == nil; part++ {
		_, err = tx.Exec(ctx, "INSERT INTO ontogate_memory_blocks (domain, id, part, block) VALUES ($1, $2, $3, $4)", l.Domain, id, part, blocks[part])
	}
	return err
}

// Load returns the statements of a proposal or a change, with their terms interned in dict.
func (l Log) Load(ctx context.Context, q state.Querier, id string, dict *store.Dict) (store.Change, error) {
	statements, _, err := l.LoadWithEditors(ctx, q, id, dict)
	return statements, err
}

// LoadWithEditors is [Log.Load], and also says which statements reviewers wrote.
func (l Log) LoadWithEditors(ctx context.Context, q state.Querier, id string, dict *store.Dict) (statements store.Change, _ Editors, _ error) {
	d := decoder{dict: dict}
	err := q.Query(ctx, "SELECT block FROM ontogate_memory_blocks WHERE domain = $1 AND id = $2 ORDER BY part", state.Args(l.Domain, id), func(row state.Scanner) error {
		var block []byte
		if err := row.Scan(&block); err != nil {
			return err
		}
		return d.decode(block, &statements)
	})
	return statements, d.editors, err
}

// Copy appends each change in one state store to the log in another, which must be empty.
func (l Log) Copy(ctx context.Context, from, to *state.DB) error {
	dict := store.NewDict()
	return l.Read(ctx, from, 0, dict, func(c Change, statements store.Change) error {
		blocks := Encode(dict, statements, c.Editors)
		return to.Write(ctx, l.Domain, func(tx *state.Tx) error {
			if err := l.Save(ctx, tx, c.ID, blocks); err != nil {
				return err
			}
			return l.Append(ctx, tx, Head{Seq: c.Seq - 1}, &c)
		})
	})
}
