package sql

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ontogate/ontogate/source"
)

// sqliteLockTimeout is how long to wait for a writer in another process. Waiters poll and form no queue, so it is longer than in a server.
const sqliteLockTimeout = 30 * time.Second

// dial creates the file and puts it in WAL mode only if it is ours to manage.
func (d *sqlite) dial(ctx context.Context) (driverConn, error) {
	flags := sqlite3.OPEN_READWRITE
	if d.managed {
		flags |= sqlite3.OPEN_CREATE
		if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
			return nil, err
		}
	}
	conn, err := sqlite3.OpenFlags(d.path, flags)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.path, err)
	}
	l := sqliteConn{conn}
	err = errors.Join(conn.BusyTimeout(d.lockTimeout), d.register(conn))
	if err == nil {
		_, err = l.script(ctx, "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL")
	}
	if err == nil && d.managed {
		err = l.enableWAL(ctx)
	}
	if err != nil {
		l.close()
		return nil, fmt.Errorf("%s: %w", d.path, err)
	}
	return l, nil
}

type sqliteConn struct{ conn *sqlite3.Conn }

// enableWAL switches the file to write-ahead logging. It polls, because the busy
// timeout does not apply when several connections switch a new file at once.
func (l sqliteConn) enableWAL(ctx context.Context) error {
	deadline := time.Now().Add(sqliteLockTimeout)
	for {
		_, err := l.script(ctx, "PRAGMA journal_mode = WAL")
		if !errors.Is(err, sqlite3.BUSY) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

var errSQLitePanic = errors.New("SQLite gave up")

// interruptible makes SQLite stop when ctx ends, until the returned function is called. That
// function must be deferred: it also turns the driver's panic at its memory limit into *err.
func interruptible(ctx context.Context, conn *sqlite3.Conn, err *error) func() {
	conn.SetInterrupt(ctx)
	return func() {
		conn.SetInterrupt(context.Background())
		if r := recover(); r != nil {
			*err = fmt.Errorf("%w: %v", errSQLitePanic, r)
		}
	}
}

func (l sqliteConn) prepare(ctx context.Context, text string) (_ statement, err error) {
	defer interruptible(ctx, l.conn, &err)()
	stmt, _, err := l.conn.PrepareFlags(text, sqlite3.PREPARE_PERSISTENT)
	return &sqliteStatement{stmt: stmt}, err
}

func (l sqliteConn) script(ctx context.Context, text string) (changed int64, err error) {
	defer interruptible(ctx, l.conn, &err)()
	before := l.conn.TotalChanges()
	err = l.conn.Exec(text)
	return l.conn.TotalChanges() - before, err
}

func (l sqliteConn) close() {
	var err error
	defer interruptible(context.Background(), l.conn, &err)()
	for _, stmt := range slices.Collect(l.conn.Stmts()) {
		_ = stmt.Close() // repeats the statement's last error
	}
	_ = l.conn.Close() // nothing is left to save
}

type sqliteStatement struct {
	stmt   *sqlite3.Stmt
	cells  [][]byte
	buffer []byte
}

func (s *sqliteStatement) run(ctx context.Context, args []any, each func([][]byte) error) (_ execResult, err error) {
	conn := s.stmt.Conn()
	defer interruptible(ctx, conn, &err)()
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			err = s.stmt.BindText(i+1, arg)
		case int64:
			err = s.stmt.BindInt64(i+1, arg)
		case float64:
			err = s.stmt.BindFloat(i+1, arg)
		case nil:
			err = s.stmt.BindNull(i + 1)
		default:
			err = fmt.Errorf("cannot bind a %T", arg)
		}
		if err != nil {
			return execResult{}, err
		}
	}
	for err == nil && s.stmt.Step() {
		if each != nil {
			err = each(s.row())
		}
	}
	if err == nil {
		err = s.stmt.Err()
	}
	resetErr := errors.Join(s.stmt.Reset(), s.stmt.ClearBindings())
	if err == nil {
		err = resetErr
	}
	return execResult{changed: conn.Changes()}, err
}

// row copies the cells, since reading one may move the memory that holds another.
func (s *sqliteStatement) row() [][]byte {
	const keep = 4 << 10
	if s.buffer == nil || cap(s.buffer) > keep {
		s.buffer = make([]byte, 0, 256)
	}
	s.cells = s.cells[:0]
	s.buffer = s.buffer[:0]
	for i := range s.stmt.ColumnCount() {
		start := len(s.buffer)
		switch s.stmt.ColumnType(i) {
		case sqlite3.NULL:
			s.cells = append(s.cells, nil)
			continue
		case sqlite3.INTEGER:
			s.buffer = strconv.AppendInt(s.buffer, s.stmt.ColumnInt64(i), 10)
		case sqlite3.FLOAT:
			s.buffer = strconv.AppendFloat(s.buffer, s.stmt.ColumnFloat(i), 'f', -1, 64)
		default:
			s.buffer = append(s.buffer, s.stmt.ColumnRawText(i)...)
		}
		s.cells = append(s.cells, s.buffer[start:])
	}
	return s.cells
}

func (s *sqliteStatement) close(context.Context) { _ = s.stmt.Close() } // repeats the statement's last error

var sqliteFailedColumn = regexp.MustCompile(`constraint failed: [^.,]+\.([^,]+)$`)

func (*sqlite) classify(err error) errorClass {
	f := errorClass{failure: source.Rejected}
	text := err.Error()
	if m := sqliteFailedColumn.FindStringSubmatch(text); m != nil {
		f.column = m[1]
	}
	is := func(codes ...error) bool {
		for _, code := range codes {
			if errors.Is(err, code) {
				return true
			}
		}
		return false
	}
	switch {
	case is(sqlite3.CONSTRAINT_UNIQUE, sqlite3.CONSTRAINT_PRIMARYKEY):
		f.failure = source.Duplicate
	case is(sqlite3.CONSTRAINT) && strings.Contains(text, "FOREIGN KEY"):
		f.failure = source.Referenced
	case is(sqlite3.CONSTRAINT_NOTNULL):
		f.reason = needsValue
	case is(sqlite3.CONSTRAINT_DATATYPE, sqlite3.MISMATCH, sqlite3.TOOBIG):
		f.reason = valueDoesNotFit
	case is(sqlite3.CONSTRAINT):
		f.reason = checkViolation
	case is(sqlite3.READONLY, sqlite3.PERM):
		f.reason = notAllowed
	case is(sqlite3.BUSY) && !is(sqlite3.BUSY_SNAPSHOT, sqlite3.BUSY_RECOVERY):
		f.failure = source.Unreachable
		f.reason = locked
	case is(sqlite3.BUSY, sqlite3.LOCKED):
		f.failure = source.Contended
	case is(sqlite3.CANTOPEN, sqlite3.NOTADB):
		f.failure = source.Unreachable
		f.reason = "cannot be opened: its file is missing, closed to this user, or not a database"
	case is(sqlite3.FULL, sqlite3.IOERR_SHMSIZE):
		f.failure = source.Unreachable
		f.reason = noSpace
	case is(sqlite3.IOERR, sqlite3.CORRUPT):
		return connectionLost
	case is(errSQLitePanic):
		f.reason = overflow
		f.stale = true
	case is(sqlite3.ERROR) && strings.Contains(text, "integer overflow"):
		f.reason = overflow
	case is(sqlite3.ERROR) && (strings.Contains(text, "no such table") || strings.Contains(text, "no such column") || strings.Contains(text, "has no column")):
		f.failure = source.Behind
	default:
		return errorClass{}
	}
	return f
}
