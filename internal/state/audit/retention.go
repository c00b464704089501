package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
)

// eraseBatchSize is how many payloads one transaction erases.
const eraseBatchSize = 10_000

// Erase removes the payloads of the records from before a time, and appends a [Retention] record that says so.
// The chain still verifies, because it covers each payload only through its hash.
func Erase(ctx context.Context, db *state.DB, domain string, before, now time.Time) error {
	for more := true; more; {
		err := db.Write(ctx, domain, func(tx *state.Tx) (err error) {
			more, err = eraseBatch(ctx, tx, domain, before, now)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eraseBatch erases the next run of expired records, and reports whether more may follow.
func eraseBatch(ctx context.Context, tx *state.Tx, domain string, before, now time.Time) (more bool, _ error) {
	setting := "audit.erased." + domain
	progress, err := state.Setting(ctx, tx, setting)
	if err != nil {
		return false, err
	}
	var from int64
	_, _ = fmt.Sscan(progress, &from) // none yet means from the start
	through := from
	// Retention records alone are not worth erasing: that would append another each time.
	due := false
	err = tx.Query(ctx, "SELECT seq, at, kind FROM ontogate_audit WHERE domain = $1 AND seq > $2 ORDER BY seq LIMIT $3", state.Args(domain, from, eraseBatchSize),
		func(row state.Scanner) error {
			var seq, at int64
			var kind string
			err := row.Scan(&seq, &at, &kind)
			if seq == through+1 && at < state.Millis(before) {
				through = seq
				due = due || kind != Retention
			}
			return err
		})
	if err != nil || !due {
		return false, err
	}
	if _, err := tx.Exec(ctx, "UPDATE ontogate_audit SET payload = NULL WHERE domain = $1 AND seq > $2 AND seq <= $3", domain, from, through); err != nil {
		return false, err
	}
	if _, err := tx.Exec(ctx, "DELETE FROM ontogate_audit_rows WHERE domain = $1 AND seq <= $2", domain, through); err != nil {
		return false, err
	}
	if err := deleteRuns(ctx, tx, domain, "<=", through); err != nil {
		return false, err
	}
	if err := tx.Set(ctx, setting, fmt.Sprint(through)); err != nil {
		return false, err
	}
	entry := New(Retention, "ok", access.Principal{}, now)
	entry.Through = through
	return through == from+eraseBatchSize, Append(ctx, tx, domain, entry)
}
