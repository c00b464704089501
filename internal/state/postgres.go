package state

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// presenceLock is the key of an advisory lock that every connection holds shared, and that [Replace] takes exclusively.
const presenceLock = "hashtextextended('ontogate presence ' || current_schema(), 0)"

// keepaliveSQL makes the server notice a dead client within 30 seconds. By default it would keep that client's locks for two hours.
const keepaliveSQL = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 30000"

// writeLockSQL takes the lock of [DB.Write]. Its timeout ends the transaction of a process that hangs while holding the lock.
const writeLockSQL = "SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock(hashtextextended('ontogate state ' || $1, 0))"

var errReplaced = errors.New("a backup has been restored into the state store since this process started: start it again")

func (db *DB) connect(location string, holdPresence bool) (*sql.DB, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil {
		return nil, errors.New("the state store's URL is not a valid postgres:// URL") // the driver's message may repeat the password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	severalServers := slices.ContainsFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port })
	if severalServers && config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	return stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) (err error) {
		if db.generation.Load() == nil { // it is being opened
			err = refuseSharedSessions(ctx, conn.PgConn(), &config.Config)
		}
		if err == nil {
			_, err = conn.Exec(ctx, keepaliveSQL)
		}
		if err == nil && holdPresence {
			err = db.acquirePresence(ctx, conn)
		}
		if err != nil {
			_ = conn.Close(ctx) // the first failure says more
		}
		return err
	})), nil
}

var errPooled = errors.New("it is behind a pooler in transaction mode, where no lock can keep a restore from a running server. Connect to PostgreSQL directly, or to a pool in session mode")

// refuseSharedSessions returns [errPooled] if a connection has no session of its own. Every pooler makes up a process id.
// In transaction mode it also gives the session to a second client, and this one another while that is taken.
func refuseSharedSessions(ctx context.Context, conn *pgconn.PgConn, config *pgconn.Config) error {
	session := func(c *pgconn.PgConn, before string) (string, error) {
		results, err := c.Exec(ctx, before+"SELECT pg_backend_pid()").ReadAll()
		if err != nil {
			return "", err
		}
		return string(results[len(results)-1].Rows[0][0]), nil
	}
	first, err := session(conn, "")
	if err != nil || first == strconv.FormatUint(uint64(conn.PID()), 10) {
		return err
	}
	other, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer other.Close(ctx)
	others, err := session(other, "BEGIN; ")
	if err != nil {
		return err
	}
	again := ""
	if others != first {
		again, err = session(conn, "")
	}
	if err == nil && again != first {
		err = errPooled
	}
	_, rollbackErr := other.Exec(ctx, "ROLLBACK").ReadAll()
	return cmp.Or(err, rollbackErr)
}

// acquirePresence takes the shared presence lock, and so waits for a running restore. It fails in a process that was
// disconnected during one, because that process's in-memory graphs no longer match the stored log.
func (db *DB) acquirePresence(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock_shared("+presenceLock+")"); err != nil {
		return err
	}
	known := db.generation.Load()
	if known == nil {
		return nil
	}
	var now string
	err := conn.QueryRow(ctx, "SELECT coalesce(max(value), '') FROM ontogate_settings WHERE name = $1", generationSetting).Scan(&now)
	if err == nil && now != *known {
		return errReplaced
	}
	return err
}

// lockExclusive keeps all other processes out until the transaction ends. It retries for a second, for connections that are closing.
func (tx *Tx) lockExclusive(ctx context.Context) error {
	for start := time.Now(); time.Since(start) < time.Second; time.Sleep(50 * time.Millisecond) {
		var locked bool
		if _, err := tx.Get(ctx, "SELECT pg_try_advisory_xact_lock("+presenceLock+")", nil, &locked); err != nil || locked {
			return err
		}
	}
	return ErrInUse
}
