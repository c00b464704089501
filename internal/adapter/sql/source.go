// Package sql is the adapter for SQLite, PostgreSQL and MySQL or MariaDB: one
// translator from the source contract to SQL, and a dialect for each.
//
// Values travel as parameters and come back as text, so no number passes through a float.
package sql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/puddle/v2"
	"golang.org/x/sync/semaphore"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/source"
)

// A Source is one SQL database.
type Source struct {
	config  source.Config
	schema  layout.Schema
	dialect dialect
	pool    *puddle.Pool[*connection]
	// writers is a semaphore that admits maxWriters transactions, or one of mode WriteAlone. The
	// others wait here, in order, and leave the connections to readers.
	writers    *semaphore.Weighted
	maxWriters int64
	handover   handover
	// cachedBinding is nil until the database has been found ready, and again after an error
	// shows that its schema has changed.
	cachedBinding atomic.Pointer[binding]
}

// Open returns the source at a sqlite:, postgres:// or mysql:// URL. It connects on first use.
func Open(config source.Config) (*Source, error) {
	schema, err := layout.Derive(config)
	if err != nil {
		return nil, err
	}
	s := &Source{config: config, schema: schema}
	scheme, _, _ := strings.Cut(config.URL, ":")
	switch strings.ToLower(scheme) {
	case "sqlite":
		s.dialect, err = newSQLite(config)
	case "postgres", "postgresql":
		s.dialect, err = newPostgres(config)
	case "mysql", "mariadb":
		s.dialect, err = newMySQL(config)
	default:
		err = errors.New("the URL must begin with sqlite:, postgres://, mysql:// or mongodb://")
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkFormats(); err != nil {
		return nil, err
	}
	traits := s.dialect.traits()
	connections, err := connectionLimit(config.URL, traits.maxConnections)
	if err != nil {
		return nil, err
	}
	if config.Pool > 0 {
		connections = int32(config.Pool)
	}
	s.maxWriters = 1
	if traits.concurrentWriters {
		s.maxWriters = max(1, int64(connections)/2)
	}
	s.writers = semaphore.NewWeighted(s.maxWriters)
	s.pool, err = puddle.NewPool(&puddle.Config[*connection]{
		MaxSize:     connections,
		Constructor: func(ctx context.Context) (*connection, error) { return connect(ctx, s.dialect) },
		Destructor:  func(c *connection) { c.close() },
	})
	return s, err
}

// checkFormats returns an error if the mapping says how a column is spelt where that cannot be followed.
func (s *Source) checkFormats() error {
	for _, t := range s.schema {
		for _, c := range t.Columns {
			err := checkFormat(c.Type, c.Format)
			if (c.Format != "" || c.Blank) && s.config.Managed {
				err = errors.New("format and blankIsNull need a source with managed: false")
			}
			if err != nil {
				return fmt.Errorf("the mapping of %s.%s: %w", t.Entity, c.Property, err)
			}
		}
	}
	return nil
}

// Kind is sqlite, postgres or mysql.
func (s *Source) Kind() string { return s.dialect.traits().kind }

// Capabilities has everything, but for transactions where a table cannot roll back.
func (s *Source) Capabilities(ctx context.Context) (source.Capabilities, error) {
	all := source.Capabilities{Transactions: true, Queries: true, Joins: true}
	if s.config.Managed || !s.dialect.traits().mayLackTransactions {
		return all, nil
	}
	b, err := s.currentBinding(ctx)
	if err == nil {
		all.Transactions = !b.nonTransactional
	}
	return all, err
}

// Begin starts a transaction, or for ReadOnce only borrows a connection.
func (s *Source) Begin(ctx context.Context, mode source.Mode) (source.Tx, error) {
	if mode >= source.Write && s.config.ReadOnly && !s.config.Managed { // a managed one is still seeded
		return nil, &source.Error{Failure: source.Unsupported, Message: fmt.Sprintf("the source %s is read-only", s.config.Name)}
	}
	b, err := s.currentBinding(ctx)
	if err != nil {
		return nil, err
	}
	var statements []string
	if mode != source.Write {
		statements = s.dialect.begin(mode)
	}
	t, err := s.begin(ctx, mode, statements)
	if err != nil {
		return nil, err
	}
	t.binding = b
	return t, nil
}

// Ping asks the store afresh whether it has all that the ontology needs.
func (s *Source) Ping(ctx context.Context) error {
	b, err := s.bind(ctx)
	s.cachedBinding.Store(b)
	if err != nil {
		return err
	}
	for _, t := range s.schema {
		if missing := b.tables[t.Entity].missing; missing != "" && (!t.Internal() || s.config.Mappings[t.Entity].Table != "") {
			return layout.Behind(s.config, missing, nil)
		}
	}
	return nil
}

// Close waits for the transactions under way.
func (s *Source) Close() error {
	s.pool.Close()
	return nil
}

// currentBinding returns the cached binding, or makes one. That of a managed source expires,
// since another process may migrate the database.
func (s *Source) currentBinding(ctx context.Context) (*binding, error) {
	if b := s.cachedBinding.Load(); b != nil && (!s.config.Managed || time.Since(b.checkedAt) < layout.Recheck) {
		return b, nil
	}
	b, err := s.bind(ctx)
	s.cachedBinding.Store(b)
	return b, err
}

// bind checks a managed store's manifest, or learns how an unmanaged one keeps each property.
func (s *Source) bind(ctx context.Context) (*binding, error) {
	if s.config.Managed {
		m, err := s.Manifest(ctx)
		if err == nil {
			err = m.Check(s.config, s.schema)
		}
		if err != nil {
			return nil, err
		}
		return bindManaged(s.dialect, s.schema), nil
	}
	catalog, err := s.catalog(ctx, s.schema)
	if err != nil {
		return nil, err
	}
	return bindExisting(s.dialect, s.config.Entities, s.schema, catalog), nil
}

// withConnection calls work on a borrowed connection, outside any transaction.
func (s *Source) withConnection(ctx context.Context, work func(*tx) error) error {
	t, err := s.begin(ctx, source.ReadOnce, nil)
	if err != nil {
		return err
	}
	defer t.Rollback()
	return work(t)
}
