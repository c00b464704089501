package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// File returns that of a SQLite store, or "".
func (db *DB) File() string { return db.file }

// compactTimeout is how long [Compact] waits for the file's writer, and then for its readers.
const compactTimeout = 30 * time.Second

// Compact rewrites a SQLite file and empties its write-ahead log, so that neither holds a byte of what was deleted.
// Writers wait meanwhile.
func Compact(ctx context.Context, file string) (err error) {
	conn, err := sqlite3.OpenFlags(file, sqlite3.OPEN_READWRITE)
	if err != nil {
		return fmt.Errorf("compact %s: %w", file, err)
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	conn.SetInterrupt(ctx)
	// A busy server leaves only short gaps between its writes, so this polls often.
	var deadline time.Time
	err = conn.BusyHandler(func(context.Context, int) bool {
		time.Sleep(100 * time.Microsecond)
		return time.Now().Before(deadline)
	})
	if err == nil {
		deadline = time.Now().Add(compactTimeout)
		err = conn.Exec("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; VACUUM")
	}
	// While another connection checkpoints, this one is told so without a call of its handler.
	deadline = time.Now().Add(compactTimeout)
	for err == nil {
		_, _, err = conn.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
		if err == nil {
			return nil
		} else if errors.Is(err, sqlite3.BUSY) && time.Now().Before(deadline) {
			err = nil
			time.Sleep(10 * time.Millisecond)
		}
	}
	return fmt.Errorf("compact %s: %w", file, Explain(err))
}
