package main

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ontogate/ontogate/bench/rig"
	"github.com/ontogate/ontogate/internal/app"
)

// databases are a workspace's own, reached through database/sql with the same durability.
type databases struct {
	records, state *sql.DB
	prepared       *sync.Map
}

func connect(d *app.Domain) databases {
	pool := func(path string) *sql.DB {
		// One connection is the fastest way to write to SQLite: the callers queue in Go, and not for its lock.
		driver := "sqlite3"
		address := "file:" + path + "?_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_txlock=immediate"
		size := 1
		if *postgres != "" {
			driver = "pgx"
			address = *postgres
			size = 16
		}
		db, err := sql.Open(driver, address)
		rig.Must(err)
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		return db
	}
	return databases{pool(d.Workspace.EmbeddedPath(d.ID, "primary")), pool(d.Workspace.StatePath()), new(sync.Map)}
}

type statement struct {
	text string
	args []any
}

func (d databases) transact(db *sql.DB, level sql.IsolationLevel, statements ...statement) error {
	compiled := make([]*sql.Stmt, len(statements))
	for i, s := range statements {
		known, ok := d.prepared.Load(s.text)
		if !ok {
			stmt, err := db.Prepare(s.text)
			rig.Must(err)
			known, _ = d.prepared.LoadOrStore(s.text, stmt)
		}
		compiled[i] = known.(*sql.Stmt)
	}
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: level})
	if err != nil {
		return err
	}
	for i, s := range statements {
		if _, err := tx.Stmt(compiled[i]).Exec(s.args...); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

// update sends the statements of the batch itself. It keeps no receipt and no audit record.
func (d databases) update(id int) error {
	for {
		err := d.transact(d.records, sql.LevelSerializable,
			statement{"SELECT id, balance FROM account WHERE id = $1", []any{id}},
			statement{"UPDATE account SET balance = balance + 1 WHERE id = $1", []any{id}})
		const serializationFailure = "40001"
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != serializationFailure {
			return err
		}
	}
}

// propose sends the statements that a proposal causes in the state store, with values of the same sizes. It makes no dry run.
func (d databases) propose(user string) error {
	id := rand.Text()
	hash := strings.Repeat("0", 64)
	text := func(size int) string { return strings.Repeat("x", size) }
	statements := []statement{
		{"SELECT pg_advisory_xact_lock(1)", nil},
		{"SELECT count(*) FROM ontogate_proposals WHERE domain = 'direct' AND state = 'pending' AND caller_user = $1 AND caller_role = 'default'", []any{user}},
		{`INSERT INTO ontogate_proposals (id, domain, state, caller_user, caller_role, expires, claims, claimed_until, head, body)
			VALUES ($1, 'direct', 'pending', $2, 'default', 0, 0, 0, $3, $4)`, []any{id, user, text(230), []byte(text(380))}},
		{"SELECT seq, hash FROM ontogate_audit_heads WHERE domain = 'direct'", nil},
		{`INSERT INTO ontogate_audit (domain, seq, id, at, kind, status, caller_user, caller_role, surface, conversation, proposal, payload_hash, hash, payload)
			VALUES ('direct', $1, $2, 0, 'write', 'pending', $3, 'default', 'cli', '', $2, $4, $4, $5)`, []any{sequence.Add(1), id, user, hash, text(450)}},
		{"INSERT INTO ontogate_audit_heads (domain, seq, hash) VALUES ('direct', 0, $1) ON CONFLICT (domain) DO UPDATE SET hash = excluded.hash", []any{id}},
	}
	if *postgres == "" {
		statements = statements[1:]
	}
	return d.transact(d.state, sql.LevelDefault, statements...)
}

var sequence atomic.Int64
