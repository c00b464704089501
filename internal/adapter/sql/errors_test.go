package sql

import (
	"errors"
	"fmt"
	"io"
	"testing"

	mysqldriver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"

	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/source"
)

func TestClassify(t *testing.T) {
	pg := func(code string) error { return &pgconn.PgError{Code: code} }
	my := func(number uint16) error { return &mysqldriver.MySQLError{Number: number} }
	dialects := []dialect{new(postgres), new(mysql), new(sqlite)}
	for _, c := range []struct {
		failure source.Failure
		reason  reason
		errs    [3]error // of each dialect, or nil
	}{
		{source.Contended, "", [3]error{pg("40001"), my(1213), sqlite3.BUSY_SNAPSHOT}},
		{source.Unreachable, locked, [3]error{pg("55P03"), my(1205), sqlite3.BUSY}},
		{source.Duplicate, "", [3]error{pg("23505"), my(1062), sqlite3.CONSTRAINT_UNIQUE}},
		{source.Referenced, "", [3]error{pg("23503"), my(1452)}},
		{source.Behind, "", [3]error{pg("42P01"), my(1146)}},
		{source.Rejected, needsValue, [3]error{pg("23502"), my(1048), sqlite3.CONSTRAINT_NOTNULL}},
		{source.Rejected, valueDoesNotFit, [3]error{pg("22001"), my(1406), sqlite3.TOOBIG}},
		{source.Rejected, checkViolation, [3]error{pg("23514"), my(4025), sqlite3.CONSTRAINT_CHECK}},
		{source.Rejected, notAllowed, [3]error{pg("42501"), my(1142), sqlite3.READONLY}},
		{source.Unreachable, badLogin, [3]error{pg("28P01"), my(1045)}},
		{source.Unreachable, timedOut, [3]error{pg("57014"), my(1969)}},
		{source.Unreachable, unreachable, [3]error{pg("57P01"), my(1053), sqlite3.IOERR}},
		{source.Unreachable, unreachable, [3]error{io.EOF, io.EOF}},
		{"", "", [3]error{pg("42601"), my(1064), sqlite3.MISUSE}},
	} {
		for i, err := range c.errs {
			if err == nil {
				continue
			}
			if got := dialects[i].classify(fmt.Errorf("wrapped: %w", err)); got.failure != c.failure || got.reason != c.reason {
				t.Errorf("%T, %v: got %+v, want %s %q", dialects[i], err, got, c.failure, c.reason)
			}
		}
	}
}

func TestErrorsNameOnlyTheOntology(t *testing.T) {
	mappings := map[string]source.Mapping{"Customer": {Table: "tbl_cust", Columns: map[string]source.Column{"name": {Name: "col_nm"}}}}
	for kind, database := range testserver.SQL {
		t.Run(kind, func(t *testing.T) {
			s := openShop(t, database(t), mappings)
			s.install(t)
			for _, c := range []struct {
				name    any
				failure source.Failure
				message string
			}{
				{"Ann", source.Duplicate, "another Customer already has this name"},
				{nil, source.Rejected, "the source primary needs a value for name of Customer"},
			} {
				tx := s.beginWrite(t)
				_, err := tx.Insert(t.Context(), s.customer, source.Row{"id": int64(1), "name": "Ann"})
				must(t, err)
				_, err = tx.Insert(t.Context(), s.customer, source.Row{"id": int64(2), "name": c.name})
				tx.Rollback()
				if e, ok := errors.AsType[*source.Error](err); !ok || e.Failure != c.failure || e.Message != c.message {
					t.Errorf("got %v, want %s: %s", err, c.failure, c.message)
				}
			}
		})
	}
}
