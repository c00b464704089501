// Package exec runs queries over the sources of a domain. It pushes down what a
// source can do, and does the rest in memory: joins across sources, and filters, sorts,
// formulas, groups and windows for a source that has none. It knows nothing of callers.
package exec

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Store is a source under its name in a domain.
type Store struct {
	Name string
	source.Source
}

// A Session is one unit of work over the stores of a domain, for one goroutine.
// It writes to at most one of them.
type Session struct {
	Home     func(*ontology.Entity) *Store
	Location *time.Location
	// Held is the most rows that the session loads for one join, sort or aggregate.
	Held int
	// Memory is charged for what the evaluator keeps.
	Memory *limit.Reservation
	// Writes is the store that is opened in Mode. The others are opened to read.
	Writes *Store
	Mode   source.Mode
	// Settings, unless it is nil, returns what a store must be told before it is used, if anything.
	Settings func(*Store) (map[string]string, error)
	// Active is the store that was called last, for the trace and for errors.
	Active *Store

	open    []*conn
	pending []*pendingRow
	// held has the rows of the blocks that [Session.Hold] was given, and singles the values of those that stand for one.
	held    map[*source.Select][][]sif.Value
	singles map[*source.Select]sif.Value
}

// A conn is the open transaction of one store, with what that store can do.
type conn struct {
	store *Store
	source.Capabilities
	tx   source.Tx
	mode source.Mode
	// selects says that it is asked through its Select: see [conn.selecting].
	selects bool
}

// A pendingRow is a write that reads of the session see, although the store does not have it:
// an overlay, or a write that waits for the commit because the store has no transactions.
type pendingRow struct {
	root    *ontology.Entity
	key     source.Row
	image   source.Row // nil once it is deleted
	changes source.Row // nil if the row is new
}

// Open begins work on a store unless that has been done, and says what it can do.
func (s *Session) Open(ctx context.Context, store *Store) (source.Capabilities, error) {
	c, err := s.conn(ctx, store)
	if err != nil {
		return source.Capabilities{}, err
	}
	return c.Capabilities, nil
}

func (s *Session) conn(ctx context.Context, store *Store) (_ *conn, err error) {
	s.Active = store
	for _, c := range s.open {
		if c.store == store {
			return c, nil
		}
	}
	c := &conn{store: store}
	mode := source.Read
	if store == s.Writes {
		mode = s.Mode
	}
	if c.Capabilities, err = store.Capabilities(ctx); err != nil {
		return nil, err
	}
	var settings map[string]string
	if s.Settings != nil {
		if settings, err = s.Settings(store); err != nil {
			return nil, err
		}
	}
	// One query of the engine's may take several of the store's, and settings last for a transaction.
	if mode == source.ReadOnce && (!c.Joins || len(settings) > 0) {
		mode = source.Read
	}
	c.mode = mode
	if c.tx, err = store.Begin(ctx, mode); err != nil {
		return nil, err
	}
	if err := c.configure(ctx, settings); err != nil {
		c.tx.Rollback()
		return nil, err
	}
	s.open = append(s.open, c)
	return c, nil
}

func (c *conn) configure(ctx context.Context, settings map[string]string) error {
	if len(settings) == 0 {
		return nil
	}
	configurer, ok := c.tx.(source.Configurer)
	if !ok {
		return fmt.Errorf("the source %s cannot take the settings of its session", c.store.Name)
	}
	return configurer.Configure(ctx, settings)
}

// NeedSnapshot readies a session that was to make one query for making several. It must come before the first of those.
func (s *Session) NeedSnapshot() {
	if s.Mode != source.ReadOnce {
		return
	}
	s.Mode = source.Read
	if len(s.open) == 1 && s.open[0].mode == source.ReadOnce {
		s.open[0].tx.Rollback()
		s.open = nil
	}
}

// Tx returns the unit of work of the store that is written.
func (s *Session) Tx(ctx context.Context) (source.Tx, error) {
	c, err := s.conn(ctx, s.Writes)
	if err != nil {
		return nil, err
	}
	return c.tx, nil
}

// Close discards whatever was not committed.
func (s *Session) Close() {
	for _, c := range s.open {
		c.tx.Rollback()
	}
	s.Memory.Release()
}

// Key returns the key of a row of e.
func Key(e *ontology.Entity, row source.Row) source.Row {
	key := make(source.Row, len(e.Key))
	for _, p := range e.Key {
		key[p.Name] = row[p.Name]
	}
	return key
}

// Overlay makes the session's reads see a row with these values, whatever its store has.
func (s *Session) Overlay(e *ontology.Entity, image source.Row) {
	key := Key(e, image)
	if p := s.pendingRowAt(e.Root(), key); p != nil {
		p.image = image
		return
	}
	s.pending = append(s.pending, &pendingRow{root: e.Root(), key: key, image: image})
}

func (s *Session) pendingRowAt(root *ontology.Entity, key source.Row) *pendingRow {
	for _, p := range s.pending {
		if p.root == root && maps.Equal(p.key, key) {
			return p
		}
	}
	return nil
}

func (s *Session) overlaid(root *ontology.Entity) bool {
	return slices.ContainsFunc(s.pending, func(p *pendingRow) bool { return p.root == root })
}

// Write takes a row of e from one image to another; nil stands for no row.
// It returns the values that the store generated for a new row. A store without
// transactions gets the write only at Commit, and only one row's.
func (s *Session) Write(ctx context.Context, e *ontology.Entity, before, after source.Row) (source.Row, error) {
	root := e.Root()
	c, err := s.conn(ctx, s.Writes)
	if err != nil {
		return nil, err
	}
	p := &pendingRow{root: root, image: after}
	if before == nil {
		p.key = Key(root, after)
	} else {
		p.key = Key(root, before)
		p.changes = source.Row{}
		for name, v := range after {
			if v != before[name] {
				p.changes[name] = v
			}
		}
	}
	if c.Transactions {
		return p.send(ctx, c.tx)
	}
	switch earlier := s.pendingRowAt(root, p.key); {
	case len(s.pending) == 0:
		s.pending = append(s.pending, p)
	case earlier == nil || before == nil:
		return nil, &sif.Error{
			Code: sif.Unsupported, Hint: "Send a batch for each row.",
			Message: e.Name + " is in a store without transactions, which takes writes to one row in a batch",
		}
	case earlier.changes == nil && after == nil:
		s.pending = nil
	default:
		earlier.image = after
		if earlier.changes != nil {
			maps.Copy(earlier.changes, p.changes)
		}
	}
	return nil, nil
}

// InsertAll adds new rows of e at once, as [source.BulkInserter] does. It declines if the store cannot.
func (s *Session) InsertAll(ctx context.Context, e *ontology.Entity, rows []source.Row) ([]source.Row, error) {
	c, err := s.conn(ctx, s.Writes)
	if err != nil {
		return nil, err
	}
	inserter, ok := c.tx.(source.BulkInserter)
	if !ok || !c.Transactions {
		return nil, source.ErrDeclined
	}
	return inserter.InsertAll(ctx, e.Root(), rows)
}

func (p *pendingRow) send(ctx context.Context, tx source.Tx) (source.Row, error) {
	switch {
	case p.changes == nil:
		return tx.Insert(ctx, p.root, p.image)
	case p.image == nil:
		return nil, tx.Delete(ctx, p.root, p.key)
	case len(p.changes) > 0:
		return nil, tx.Update(ctx, p.root, p.key, p.changes)
	}
	return nil, nil
}

// Commit makes the writes durable. If that sends a new row to a store without
// transactions, it returns the values which the store generated for it.
func (s *Session) Commit(ctx context.Context) (generated source.Row, err error) {
	tx, err := s.Tx(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range s.pending {
		if generated, err = p.send(ctx, tx); err != nil {
			return nil, err
		}
	}
	return generated, tx.Commit(ctx)
}
