package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

const (
	// Values print the same whatever the server's defaults. A pooler keeps these for each of its clients.
	postgresSettings = `SET DateStyle = 'ISO'; SET client_encoding = 'UTF8'; SET standard_conforming_strings = on`
	// In a session that is ours alone, a statement outside a transaction cannot write.
	unpooledSettings = postgresSettings + `; SET default_transaction_read_only = on; SET extra_float_digits = 3; SET jit = off` + keepalives
	// Without keepalives the server would keep the locks of a crashed client machine for two hours.
	keepalives = `; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 30000`
)

func (d *postgres) dial(ctx context.Context) (driverConn, error) {
	conn, err := pgconn.ConnectConfig(ctx, d.config)
	if err != nil {
		return nil, err
	}
	l := &postgresConn{conn: conn}
	// A pooler sends a made-up process id at startup, so a mismatch detects one.
	results, err := conn.Exec(ctx, "SELECT pg_backend_pid()").ReadAll()
	if err == nil {
		settings := unpooledSettings
		l.pooled = d.pooled.Load() || string(results[0].Rows[0][0]) != strconv.FormatUint(uint64(conn.PID()), 10)
		if l.pooled {
			settings = postgresSettings
			d.pooled.Store(true)
		}
		if d.managed { // an application's database stays in its own zone, which its defaults and triggers count on
			settings += "; SET TimeZone = 'UTC'"
		}
		_, err = l.script(ctx, settings+l.limitLockWaits(d.lockTimeout))
	}
	if err == nil && d.searchPath != "" {
		err = l.setSearchPath(ctx, d.searchPath)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

type postgresConn struct {
	conn     *pgconn.PgConn
	prepared int
	pooled   bool
	// local is what each transaction must set, because a pooler's session cannot keep it.
	local []string
}

func (l *postgresConn) localSettings() string { return strings.Join(l.local, "; ") }

// limitLockWaits returns what to add to the session's settings. The default gives way to the server's own,
// and does not hold behind a pooler, where it would cost each read a transaction.
func (l *postgresConn) limitLockWaits(timeout time.Duration) string {
	set := fmt.Sprintf("SELECT set_config('lock_timeout', '%d', %t)", cmp.Or(timeout, defaultLockTimeout).Milliseconds(), l.pooled)
	switch {
	case l.pooled && timeout > 0:
		l.local = append(l.local, set)
	case timeout > 0:
		return "; " + set
	case !l.pooled:
		return "; " + set + " WHERE current_setting('lock_timeout') = '0'"
	}
	return ""
}

var errNoSchema = errors.New("no schema of the search path exists")

func (l *postgresConn) setSearchPath(ctx context.Context, path string) error {
	const schemas = "SELECT current_schemas(false)"
	set := "SELECT set_config('search_path', E'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(path) + "', " + strconv.FormatBool(l.pooled) + ")"
	results, err := l.conn.Exec(ctx, schemas+"; "+set+"; "+schemas).ReadAll()
	if err != nil {
		return err
	}
	before := string(results[0].Rows[0][0])
	after := string(results[2].Rows[0][0])
	if after == "{}" {
		return errNoSchema
	}
	if l.pooled && after != before {
		l.local = append(l.local, set)
	}
	return nil
}

// customPlanMark is in a statement that must be planned with its values each time. The server
// would give a prepared one a generic plan from its sixth run on.
const customPlanMark = "/* custom plan */ "

func (l *postgresConn) prepare(ctx context.Context, text string) (statement, error) {
	if l.pooled || text == "COMMIT" || strings.Contains(text, customPlanMark) { // a COMMIT has no plan to keep
		return postgresStatement{l.conn, &pgconn.StatementDescription{SQL: text}}, nil
	}
	l.prepared++
	description, err := l.conn.Prepare(ctx, "s"+strconv.Itoa(l.prepared), text, nil)
	return postgresStatement{l.conn, description}, err
}

var errAlreadyFailed = &pgconn.PgError{Code: "25P02", Message: "the transaction had already failed"}

// writeStatements is what [postgres.begin] gives, a statement at a time.
func (l *postgresConn) writeStatements() (lock, begin []call) {
	if l.pooled {
		return nil, nil
	}
	return []call{{text: "BEGIN"}, {text: "SELECT pg_advisory_lock_shared(" + writeLock + ")"}, {text: "END"}}, []call{{text: serializable}}
}

func (l *postgresConn) runAll(ctx context.Context, statements []statement, calls []call) (done int, last execResult, err error) {
	batch := new(pgconn.Batch)
	for i, s := range statements {
		if s := s.(postgresStatement); s.Name == "" {
			batch.ExecParams(s.SQL, postgresParameters(calls[i].args), nil, nil, nil)
		} else {
			batch.ExecStatement(s.StatementDescription, postgresParameters(calls[i].args), nil, nil)
		}
	}
	results := l.conn.ExecBatch(ctx, batch)
	for err == nil && results.NextResult() {
		last, err = readResult(results.ResultReader(), calls[done].each)
		if err == nil {
			done++
		}
	}
	return done, last, cmp.Or(err, results.Close())
}

func (l *postgresConn) script(ctx context.Context, text string) (changed int64, err error) {
	results, err := l.conn.Exec(ctx, text).ReadAll()
	for _, r := range results {
		if text == "COMMIT" && r.CommandTag.String() == "ROLLBACK" {
			return 0, errAlreadyFailed
		}
		if !r.CommandTag.Select() {
			changed += r.CommandTag.RowsAffected()
		}
	}
	return changed, err
}

func (l *postgresConn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	_ = l.conn.Close(ctx) // it is closed either way
	// After an interruption the driver cancels the statement in the background, which must not be cut short by our exit.
	select {
	case <-l.conn.CleanupDone():
	case <-ctx.Done():
	}
}

// A postgresStatement is a prepared statement or, behind a pooler, an unnamed one whose text
// is sent with each run.
type postgresStatement struct {
	conn *pgconn.PgConn
	*pgconn.StatementDescription
}

func postgresParameters(args []any) [][]byte {
	parameters := make([][]byte, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case nil:
		case int64:
			parameters[i] = strconv.AppendInt(nil, arg, 10)
		case string:
			parameters[i] = append([]byte{}, arg...)
		default:
			parameters[i] = []byte(sif.Format(arg))
		}
	}
	return parameters
}

func (s postgresStatement) run(ctx context.Context, args []any, each func([][]byte) error) (execResult, error) {
	parameters := postgresParameters(args)
	var rows *pgconn.ResultReader
	if s.Name == "" {
		rows = s.conn.ExecParams(ctx, s.SQL, parameters, nil, nil, nil)
	} else {
		rows = s.conn.ExecStatement(ctx, s.StatementDescription, parameters, nil, nil)
	}
	return readResult(rows, each)
}

func readResult(rows *pgconn.ResultReader, each func([][]byte) error) (execResult, error) {
	var refused error
	for each != nil && refused == nil && rows.NextRow() {
		refused = each(rows.Values())
	}
	tag, err := rows.Close()
	if refused != nil && err == nil {
		err = refused
	}
	if err == nil && tag.String() == "ROLLBACK" { // which is how the server answers such a COMMIT
		err = errAlreadyFailed
	}
	return execResult{changed: tag.RowsAffected()}, err
}

func (s postgresStatement) close(ctx context.Context) {
	if s.Name != "" {
		_ = s.conn.Deallocate(ctx, s.Name) // on a broken connection the next statement says so
	}
}

// postgresBadOption finds the setting that the server or PgBouncer refuses at startup.
var postgresBadOption = regexp.MustCompile(`parameter(?: in options)?:? "?([\w.-]+)(?:"|=|$)`)

func (*postgres) classify(err error) errorClass {
	if _, ours := errors.AsType[*source.Error](err); ours || errors.Is(err, errEnded) {
		return errorClass{}
	}
	if errors.Is(err, errNoSchema) {
		return errorClass{failure: source.Unreachable, reason: noSchema}
	}
	_, dialing := errors.AsType[*pgconn.ConnectError](err)
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok && dialing && strings.Contains(err.Error(), "server refused TLS connection") && !strings.Contains(err.Error(), "\n") { // and no attempt without it
		return errorClass{failure: source.Unreachable, reason: noEncryption}
	}
	if !ok {
		return connectionLost
	}
	if m := postgresBadOption.FindStringSubmatch(e.Message); dialing && m != nil {
		return errorClass{failure: source.Unreachable, reason: reason("does not accept the option " + m[1] + " in its URL")}
	}
	f := errorClass{failure: source.Rejected, column: e.ColumnName, constraint: e.ConstraintName}
	// A code of two characters is a class of SQLSTATEs.
	in := func(codes ...string) bool {
		return slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(e.Code, code) })
	}
	switch {
	case in("40001", "40P01"): // serialization failure, deadlock
		f.failure = source.Contended
	case in("55P03"):
		f.failure = source.Unreachable
		f.reason = locked
	case e.Code == "0A000" && strings.HasSuffix(e.Routine, "_check_hook"): // a standby refuses the mode of the transaction
		f.failure = source.Unreachable
		f.reason = readOnly
		f.stale = true // the URL may name the primary too
	case in("23505", "23P01"):
		f.failure = source.Duplicate
	case in("23503", "23001"):
		f.failure = source.Referenced
	case in("23502"):
		f.reason = needsValue
	case in("22", "54"): // data exception, program limit exceeded
		f.reason = valueDoesNotFit
	case in("23", "P0", "44", "428C9"): // other constraints, triggers, view checks, generated columns
		f.reason = checkViolation
	case in("42501") && e.Routine == "ExecWithCheckOptions":
		f.failure = source.Denied
		f.reason = rowSecurity
	case in("42501", "25006"):
		f.reason = notAllowed
	case in("42P01", "42703", "42883", "42804", "42846", "3F000"): // a table, column or type has changed
		f.failure = source.Behind
		f.stale = true
	case in("28"):
		f.failure = source.Unreachable
		f.reason = badLogin
	case in("3D000"):
		f.failure = source.Unreachable
		f.reason = noDatabase
	case in("57014"):
		f.failure = source.Unreachable
		f.reason = timedOut
	case in("08", "53", "57", "26000"), e.Code == "0A000" && e.Routine == "RevalidateCachedQuery":
		return connectionLost
	default:
		return errorClass{}
	}
	return f
}
