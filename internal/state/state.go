// Package state is the store of all that a workspace keeps apart from records:
// SQLite for one machine, PostgreSQL for several. Any number of processes may
// use one at a time. The packages that own its tables write SQL that both
// understand, with $1 for parameters.
package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
)

// A DB is an open state store. It is safe for concurrent use.
type DB struct {
	runner
	file string // of a SQLite store
	// generation is the one that a PostgreSQL store had when it was opened.
	generation atomic.Pointer[string]
	// writeQueues are semaphores that queue this process's writers, by the hash of their lock.
	writeQueues []chan struct{}
	// probe is the last outcome of [DB.Writable].
	probe struct {
		sync.Mutex
		at  time.Time
		err error
	}
}

// A Tx is a transaction of a state store.
type Tx struct{ runner }

// A Querier is a [DB] or a [Tx].
type Querier interface {
	Query(ctx context.Context, query string, args []any, row func(Scanner) error) error
	Get(ctx context.Context, query string, args []any, into ...any) (bool, error)
	Postgres() bool
}

// A Scanner copies the columns of a row.
type Scanner interface{ Scan(into ...any) error }

// Args lists the parameters of a statement.
func Args(args ...any) []any { return args }

// IsURL reports whether a location is that of a PostgreSQL server, and not a file.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Open opens the store in a SQLite file or at a postgres:// URL, and brings its tables up to date.
func Open(ctx context.Context, location string) (*DB, error) { return open(ctx, location, true) }

// FileURI returns how SQLite names a file, whatever characters its path has.
func FileURI(path string) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path)}).String()
}

func open(ctx context.Context, location string, holdPresence bool) (_ *DB, err error) {
	db := &DB{runner: runner{postgres: IsURL(location), statements: new(sync.Map)}, writeQueues: newWriteQueues(IsURL(location))}
	if db.postgres {
		db.pool, err = db.connect(location, holdPresence)
	} else {
		db.file = location
		db.pool, err = driver.Open(FileURI(location) + "?_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_txlock=immediate")
	}
	if err != nil {
		return nil, err
	}
	db.pool.SetMaxOpenConns(16)
	db.pool.SetMaxIdleConns(16)
	db.pool.SetConnMaxIdleTime(5 * time.Minute)
	err = db.migrate(ctx)
	if err == nil && db.postgres {
		var generation string
		generation, err = Generation(ctx, db)
		db.generation.Store(&generation)
	}
	if err != nil {
		_ = db.pool.Close()
		if damaged(err) {
			return nil, fmt.Errorf("the state store %s is damaged (%w). Copy it aside, and put a backup in its place with `ontogate restore --yes`", location, err)
		}
		return nil, fmt.Errorf("open the state store: %w", Explain(err))
	}
	return db, nil
}

func damaged(err error) bool {
	return errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.CORRUPT)
}

// Unreadable reports whether an error says that a SQLite store is damaged, cannot be read from its disk, or is of a newer version.
func Unreadable(err error) bool {
	return damaged(err) || errors.Is(err, errNewer) || errors.Is(err, sqlite3.IOERR_READ) || errors.Is(err, sqlite3.ERROR)
}

// Explain adds the cause to the errors that do not say it: a full disk, a standby, and a pooler.
func Explain(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch e.Code {
		case "25006":
			return fmt.Errorf("it is a standby or is read-only, and its URL must name the primary: %w", err)
		case "42P05", "26000": // a prepared statement is another client's, or is gone
			return fmt.Errorf("%w: %w", errPooled, err)
		}
	}
	if errors.Is(err, sqlite3.IOERR_SHMSIZE) {
		return fmt.Errorf("its disk is full: %w", err)
	}
	return err
}

// useWAL turns on write-ahead logging, so that readers do not block on a writer. It retries, because the busy timeout does not cover the switch.
func (db *DB) useWAL(ctx context.Context) error {
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		_, err := db.pool.ExecContext(ctx, "PRAGMA journal_mode=WAL")
		if !errors.Is(err, sqlite3.BUSY) || time.Since(start) > 30*time.Second {
			return err
		}
	}
}

// Postgres reports whether the store is a PostgreSQL database.
func (r runner) Postgres() bool { return r.postgres }

// probeInterval is how long the outcome of [DB.Writable] holds.
const probeInterval = time.Second

// Writable returns an error unless the store takes a write. However often it is called, it writes once a second at most.
func (db *DB) Writable(ctx context.Context) error {
	db.probe.Lock()
	defer db.probe.Unlock()
	if time.Since(db.probe.at) > probeInterval {
		db.probe.err = db.Write(ctx, " probe", func(tx *Tx) error { return tx.Set(ctx, "probe", time.Now().UTC().Format(time.RFC3339Nano)) })
		db.probe.at = time.Now()
	}
	return db.probe.err
}

// Close closes the store.
func (db *DB) Close() error { return db.pool.Close() }

// Write runs work in a transaction that is durable once Write returns. Transactions with the same lock,
// usually a domain's name, are serialized across all processes. Work must be short, and must not block on anything else.
func (db *DB) Write(ctx context.Context, lock string, work func(*Tx) error) error {
	queue := db.writeQueues[crc32.ChecksumIEEE([]byte(lock))%uint32(len(db.writeQueues))]
	select {
	case queue <- struct{}{}:
		defer func() { <-queue }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return Explain(db.transact(ctx, nil, func(tx *Tx) error {
		if db.postgres {
			if _, err := tx.Exec(ctx, writeLockSQL, lock); err != nil {
				return err
			}
		}
		return work(tx)
	}))
}

// newWriteQueues returns the semaphores for [DB.Write]. SQLite has one write lock, for which writers would otherwise poll.
// On PostgreSQL, blocked writers would otherwise fill the pool and starve readers, so each lock admits one writer and one waiter.
func newWriteQueues(postgres bool) (writeQueues []chan struct{}) {
	if !postgres {
		return []chan struct{}{make(chan struct{}, 1)}
	}
	for range 64 {
		writeQueues = append(writeQueues, make(chan struct{}, 2))
	}
	return writeQueues
}

// Alone runs work under a named lock that excludes all processes. Unlike in [DB.Write], work may be long and may use the store.
func (db *DB) Alone(ctx context.Context, name string, work func() error) error {
	if db.postgres {
		return db.transact(ctx, nil, func(tx *Tx) error {
			if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtextextended('ontogate alone ' || $1, 0))", name); err != nil {
				return err
			}
			return work()
		})
	}
	lock := flock.New(filepath.Join(filepath.Dir(db.file), name+".lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

// UnlessBusy runs work unless another replica is running the work of that name, and reports whether it did.
// It is for work that is harmless to do twice: the processes of one machine do not ask each other.
func (db *DB) UnlessBusy(ctx context.Context, name string, work func() error) (ran bool, err error) {
	if !db.postgres {
		return true, work()
	}
	err = db.transact(ctx, nil, func(tx *Tx) error {
		if _, err := tx.Get(ctx, "SELECT pg_try_advisory_xact_lock(hashtextextended('ontogate busy ' || $1, 0))", Args(name), &ran); err != nil || !ran {
			return err
		}
		return work()
	})
	return ran, err
}

// Read runs work on one snapshot.
func (db *DB) Read(ctx context.Context, work func(*Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if db.postgres {
		options.Isolation = sql.LevelRepeatableRead
	}
	return db.transact(ctx, options, work)
}

func (db *DB) transact(ctx context.Context, options *sql.TxOptions, work func(*Tx) error) error {
	tx, err := db.pool.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // fails only after a commit, or with the connection
	inner := &Tx{runner{pool: db.pool, tx: tx, postgres: db.postgres, statements: new(sync.Map)}}
	if err := work(inner); err != nil {
		return err
	}
	return tx.Commit()
}

// A runner runs statements in a transaction, or each in its own.
type runner struct {
	pool       *sql.DB
	tx         *sql.Tx
	postgres   bool
	statements *sync.Map // of *sql.Stmt, by text
}

// prepare caches prepared statements for SQLite, where compiling a short statement takes as long as running it. pgx has its own cache.
func (r runner) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := r.statements.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	prepare := r.pool.PrepareContext
	if r.tx != nil {
		prepare = r.tx.PrepareContext
	}
	stmt, err := prepare(ctx, strings.ReplaceAll(query, "$", "?"))
	if err != nil {
		return nil, err
	}
	r.statements.Store(query, stmt)
	return stmt, nil
}

// An executor is a [sql.DB] or a [sql.Tx].
type executor interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

func (r runner) executor() executor {
	if r.tx != nil {
		return r.tx
	}
	return r.pool
}

// Exec runs a statement, and returns how many rows it changed.
func (tx *Tx) Exec(ctx context.Context, query string, args ...any) (_ int64, err error) {
	var result sql.Result
	var stmt *sql.Stmt
	if tx.postgres {
		result, err = tx.executor().ExecContext(ctx, query, args...)
	} else {
		if stmt, err = tx.prepare(ctx, query); err != nil {
			return 0, err
		}
		result, err = stmt.ExecContext(ctx, args...)
	}
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// ErrEnough is returned by the function that takes the rows of a query to end that without an error.
var ErrEnough = errors.New("enough rows")

// Query calls row for each row of a query. In a transaction, row must not run a statement itself.
func (r runner) Query(ctx context.Context, query string, args []any, row func(Scanner) error) (err error) {
	var rows *sql.Rows
	var stmt *sql.Stmt
	if r.postgres {
		rows, err = r.executor().QueryContext(ctx, query, args...)
	} else {
		if stmt, err = r.prepare(ctx, query); err != nil {
			return err
		}
		rows, err = stmt.QueryContext(ctx, args...)
	}
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); errors.Is(err, ErrEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// Get reads a query of at most one row, and reports whether there was one.
func (r runner) Get(ctx context.Context, query string, args []any, into ...any) (found bool, err error) {
	err = r.Query(ctx, query, args, func(row Scanner) error {
		found = true
		return row.Scan(into...)
	})
	return found, err
}

// Millis returns a time as the store keeps it.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Time is the inverse of [Millis].
func Time(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

// Text returns s as both stores can hold it: valid UTF-8 without NUL.
func Text(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// A Where builds the condition of a query from the parts that apply.
type Where struct {
	parts []string
	Args  []any
}

// And adds a condition in which ? stands for the argument, if applies holds.
func (w *Where) And(applies bool, condition string, arg any) {
	if applies {
		w.Args = append(w.Args, arg)
		w.parts = append(w.parts, strings.ReplaceAll(condition, "?", fmt.Sprintf("$%d", len(w.Args))))
	}
}

func (w *Where) String() string { return " WHERE " + strings.Join(w.parts, " AND ") }
