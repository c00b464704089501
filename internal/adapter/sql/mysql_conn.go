package sql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	client "github.com/go-sql-driver/mysql"

	"github.com/ontogate/ontogate/source"
)

// A statement outside a transaction cannot write, a value that does not fit is
// refused and not cut, and texts are sorted by far more than their first kilobyte.
const mysqlSettings = `SET NAMES utf8mb4; SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_auto_is_null = 0,
  max_sort_length = 8192, sort_buffer_size = CAST(GREATEST(@@sort_buffer_size, 2097152) AS UNSIGNED);
SET SESSION sql_big_selects = 1 /*M!100318 , in_predicate_conversion_threshold = 0 */`

// mysqlDriverConn is the part of the driver's connection that this package uses.
type mysqlDriverConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Validator
}

func (d *mysql) dial(ctx context.Context) (driverConn, error) {
	ctx, cancel := context.WithTimeout(ctx, max(connectTimeout, d.config.Timeout))
	defer cancel()
	l, err := connectMySQL(ctx, d.config)
	if err != nil {
		return nil, err
	}
	settings := mysqlSettings + fmt.Sprintf("; SET lock_wait_timeout = %[1]d, innodb_lock_wait_timeout = %[1]d", int(math.Ceil(d.lockTimeout.Seconds())))
	if d.managed { // an application's database stays in its own zone, which its defaults and triggers count on
		settings += "; SET time_zone = '+00:00'"
	}
	if _, err := l.script(ctx, settings); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

type mysqlConn struct {
	conn   mysqlDriverConn
	config *client.Config
	// server tells apart the servers that may answer at one address, and id is the session's number on that one.
	server, id string
	// interrupted says that the driver has hung up on a statement, which the server goes on running.
	interrupted bool
}

func connectMySQL(ctx context.Context, config *client.Config) (*mysqlConn, error) {
	connector, err := client.NewConnector(config)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	l := &mysqlConn{conn: conn.(mysqlDriverConn), config: config}
	if err := l.identify(ctx); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *mysqlConn) identify(ctx context.Context) error {
	rows, err := l.conn.QueryContext(ctx, "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id), CONNECTION_ID()", nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]driver.Value, 2)
	if err := rows.Next(values); err != nil {
		return err
	}
	l.server = fmt.Sprintf("%s", values[0])
	l.id = fmt.Sprintf("%d", values[1])
	return nil
}

func (l *mysqlConn) noteInterruption(ctx context.Context) {
	l.interrupted = l.interrupted || (ctx.Err() != nil && !l.conn.IsValid())
}

func (l *mysqlConn) prepare(ctx context.Context, text string) (statement, error) {
	defer l.noteInterruption(ctx)
	stmt, err := l.conn.PrepareContext(ctx, text)
	return mysqlStatement{l, stmt}, err
}

func (l *mysqlConn) script(ctx context.Context, text string) (changed int64, err error) {
	defer l.noteInterruption(ctx)
	result, err := l.conn.ExecContext(ctx, text, nil)
	if err != nil {
		return 0, err
	}
	for _, n := range result.(client.Result).AllRowsAffected() {
		changed += n
	}
	return changed, nil
}

// close also ends an interrupted session in the server, where it would keep its locks until its statement is done.
func (l *mysqlConn) close() {
	_ = l.conn.Close() // it is closed either way
	if !l.interrupted {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	other, err := connectMySQL(ctx, l.config)
	if err != nil {
		return // nothing else could reach the session
	}
	defer other.conn.Close()
	if other.server == l.server {
		_, _ = other.script(ctx, "KILL "+l.id) // it may have ended by itself
	}
}

type mysqlStatement struct {
	conn *mysqlConn
	stmt driver.Stmt
}

func (s mysqlStatement) run(ctx context.Context, args []any, each func([][]byte) error) (o execResult, err error) {
	defer s.conn.noteInterruption(ctx)
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	if each == nil {
		result, err := s.stmt.(driver.StmtExecContext).ExecContext(ctx, named)
		if err != nil {
			return o, err
		}
		o.changed, _ = result.RowsAffected() // this driver's never fail
		o.lastID, _ = result.LastInsertId()
		return o, nil
	}
	rows, err := s.stmt.(driver.StmtQueryContext).QueryContext(ctx, named)
	if err != nil {
		return o, err
	}
	defer rows.Close()
	values := make([]driver.Value, len(rows.Columns()))
	cells := make([][]byte, len(values))
	numbers := make([]byte, 0, 256)
	for len(values) > 0 {
		err := rows.Next(values)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return o, err
		}
		numbers = numbers[:0]
		for i, v := range values {
			start := len(numbers)
			switch v := v.(type) {
			case int64:
				numbers = strconv.AppendInt(numbers, v, 10)
			case uint64:
				numbers = strconv.AppendUint(numbers, v, 10)
			case float32:
				numbers = strconv.AppendFloat(numbers, float64(v), 'f', -1, 32)
			case float64:
				numbers = strconv.AppendFloat(numbers, v, 'f', -1, 64)
			}
			cells[i], _ = v.([]byte)
			if v != nil && cells[i] == nil {
				cells[i] = numbers[start:]
			}
		}
		if err := each(cells); err != nil {
			return o, err
		}
	}
	return o, nil
}

func (s mysqlStatement) close(context.Context) { _ = s.stmt.Close() } // on a broken connection the next statement says so

var (
	mysqlColumn     = regexp.MustCompile(`(?:[Cc]olumn|Field) '([^']+)'`)
	mysqlForeignKey = regexp.MustCompile("CONSTRAINT `((?:[^`]|``)+)`")
	mysqlConstraint = regexp.MustCompile(`for key '(?:[^'.]+\.)?([^']+)'$`)
)

func (*mysql) classify(err error) errorClass {
	if _, ours := errors.AsType[*source.Error](err); ours || errors.Is(err, errEnded) {
		return errorClass{}
	}
	if errors.Is(err, client.ErrPktTooLarge) {
		return errorClass{failure: source.Rejected, reason: valueDoesNotFit, stale: true}
	}
	if errors.Is(err, client.ErrNoTLS) {
		return errorClass{failure: source.Unreachable, reason: noEncryption}
	}
	e, ok := errors.AsType[*client.MySQLError](err)
	if !ok {
		return connectionLost
	}
	f := errorClass{failure: source.Rejected}
	if m := mysqlColumn.FindStringSubmatch(e.Message); m != nil {
		f.column = m[1]
	}
	if m := mysqlConstraint.FindStringSubmatch(e.Message); m != nil {
		f.constraint = m[1]
	}
	switch e.Number {
	case 1205:
		f.failure = source.Unreachable
		f.reason = locked
	case 1290, 1836:
		f.failure = source.Unreachable
		f.reason = readOnly
	case 1213, 1020: // deadlock, record changed since it was read
		f.failure = source.Contended
	case 1062, 1586:
		f.failure = source.Duplicate
	case 1216, 1217, 1451, 1452:
		f.failure = source.Referenced
		if m := mysqlForeignKey.FindStringSubmatch(e.Message); m != nil {
			f.constraint = strings.ReplaceAll(m[1], "``", "`")
		}
	case 1048, 1364:
		f.reason = needsValue
	case 1264, 1265, 1292, 1366, 1406, 3140, 3988:
		f.reason = valueDoesNotFit
	case 1690:
		f.reason = overflow
	case 1644, 3819, 4025, 1906, 3105:
		f.reason = checkViolation
	case 1142, 1143, 1792:
		f.reason = notAllowed
	case 1054, 1146, 1356: // unknown column, unknown table, invalid view
		f.failure = source.Behind
		f.alreadyApplied = true
	case 1005, 1022, 1050, 1051, 1060, 1061, 1068, 1091, 1826, 3822, 3940: // what DDL creates exists, or what it drops does not
		return errorClass{alreadyApplied: true}
	case 1044, 1045, 1698:
		f.failure = source.Unreachable
		f.reason = badLogin
	case 1049:
		f.failure = source.Unreachable
		f.reason = noDatabase
	case 1969, 3024:
		f.failure = source.Unreachable
		f.reason = timedOut
	case 1040, 1053, 1317, 1615, 1927, 4031: // the server is full, stopping, or has ended the statement or the session
		return connectionLost
	default:
		return errorClass{}
	}
	return f
}
