package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrInUse says that another process has the store open.
var ErrInUse = errors.New("the state store is in use")

// generationSetting names the last [Replace].
const generationSetting = "generation"

// Generation returns the name that the last [Replace] gave the store, or "".
func Generation(ctx context.Context, q Querier) (string, error) {
	return Setting(ctx, q, generationSetting)
}

// Export writes all that the transaction sees to a new SQLite file.
func (tx *Tx) Export(ctx context.Context, file string) error {
	return Edit(ctx, file, func(to *Tx) error { return copyTables(ctx, to, tx, to) })
}

// Edit runs work on a SQLite store that no other process uses, and then checkpoints it, so that the file is complete without its WAL.
func Edit(ctx context.Context, file string, work func(*Tx) error) error {
	db, err := Open(ctx, file)
	if err != nil {
		return err
	}
	err = db.transact(ctx, nil, work)
	if err == nil {
		_, err = db.pool.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)") // Close would not tell of a full disk
	}
	return errors.Join(err, db.Close())
}

// Replace gives the store at a location the contents of the one in a SQLite file, and a new generation, in one transaction.
// Check sees the old contents first, and may refuse. If another process uses a PostgreSQL store, the error is [ErrInUse].
func Replace(ctx context.Context, location, file, generation string, check func(*Tx) error) error {
	from, err := Open(ctx, file)
	if err != nil {
		return err
	}
	defer from.Close()
	db, err := open(ctx, location, false)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.transact(ctx, nil, func(tx *Tx) error {
		if tx.postgres {
			if err := tx.lockExclusive(ctx); err != nil {
				return err
			}
		}
		if err := check(tx); err != nil {
			return err
		}
		if err := copyTables(ctx, from, from, tx); err != nil {
			return err
		}
		return tx.Set(ctx, generationSetting, generation)
	})
}

// Empty reports whether a store holds nothing but what a server writes by starting.
func Empty(ctx context.Context, q Querier) (bool, error) {
	for _, name := range Tables() {
		query := "SELECT 1 FROM " + name
		switch name {
		case "ontogate_settings", "ontogate_sessions", "ontogate_audit_heads", "ontogate_audit_times":
			continue
		case "ontogate_audit":
			query += " WHERE kind <> 'domain'" // the record of a version that was loaded
		}
		if found, err := q.Get(ctx, query+" LIMIT 1", nil, new(int)); found || err != nil {
			return false, err
		}
	}
	return true, nil
}

// A column describes one column of a table that is being copied.
type column struct {
	name, kind string
	serial     bool
}

// copyTables takes the columns from schema, which is whichever of the two is SQLite. Both have the current version.
func copyTables(ctx context.Context, schema, from Querier, to *Tx) error {
	for _, table := range Tables() {
		var columns []column
		err := schema.Query(ctx, "SELECT name, type, pk = 1 AND type = 'INTEGER' FROM pragma_table_info($1)", Args(table), func(row Scanner) error {
			var c column
			err := row.Scan(&c.name, &c.kind, &c.serial)
			columns = append(columns, c)
			return err
		})
		if err == nil {
			err = copyTable(ctx, table, columns, from, to)
		}
		if err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
	}
	return nil
}

func copyTable(ctx context.Context, table string, columns []column, from Querier, to *Tx) error {
	if _, err := to.Exec(ctx, "DELETE FROM "+table); err != nil {
		return err
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	list := strings.Join(names, ", ")
	in := batchInserter{tx: to, head: "INSERT INTO " + table + " (" + list + ") VALUES ", width: len(columns)}
	err := from.Query(ctx, "SELECT "+list+" FROM "+table, nil, func(row Scanner) error {
		cells := make([]any, len(columns))
		for i, c := range columns {
			cells[i] = scanTarget(c.kind)
		}
		if err := row.Scan(cells...); err != nil {
			return err
		}
		return in.add(ctx, cells)
	})
	if err == nil {
		err = in.flush(ctx)
	}
	if i := slices.IndexFunc(columns, func(c column) bool { return c.serial }); err == nil && i >= 0 && to.postgres {
		_, err = to.Exec(ctx, fmt.Sprintf("SELECT setval(pg_get_serial_sequence('%[1]s', '%[2]s'), max(%[2]s)) FROM %[1]s", table, columns[i].name))
	}
	return err
}

func scanTarget(kind string) any {
	switch kind {
	case "BOOLEAN":
		return new(sql.NullBool)
	case "INTEGER", "BIGINT":
		return new(sql.NullInt64)
	case "DOUBLE PRECISION":
		return new(sql.NullFloat64)
	case "BLOB":
		return new(sql.Null[[]byte])
	}
	return new(sql.NullString)
}

// A batchInserter groups rows into multi-row INSERT statements, to save round trips to PostgreSQL.
type batchInserter struct {
	tx          *Tx
	head        string
	width, size int
	cells       []any
}

func (in *batchInserter) add(ctx context.Context, row []any) error {
	const rows, bytes = 200, 4 << 20
	for _, c := range row {
		switch c := c.(type) {
		case *sql.NullString:
			in.size += len(c.String)
		case *sql.Null[[]byte]:
			in.size += len(c.V)
		}
	}
	in.cells = append(in.cells, row...)
	if in.tx.postgres && len(in.cells) < rows*in.width && in.size < bytes {
		return nil
	}
	return in.flush(ctx)
}

func (in *batchInserter) flush(ctx context.Context) error {
	if len(in.cells) == 0 {
		return nil
	}
	query := []byte(in.head)
	for i := range in.cells {
		separator := ", "
		if i == 0 {
			separator = "("
		} else if i%in.width == 0 {
			separator = "), ("
		}
		query = fmt.Appendf(query, "%s$%d", separator, i+1)
	}
	_, err := in.tx.Exec(ctx, string(query)+")", in.cells...)
	in.cells = nil
	in.size = 0
	return err
}
