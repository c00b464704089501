package state_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func connect(t *testing.T, location string) *state.DB {
	db, err := state.Open(t.Context(), location)
	testspace.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestAProcessThatHangsLosesItsTurn(t *testing.T) {
	testmode.Slow(t)
	t.Parallel()
	url := testserver.Postgres(t)
	hung := connect(t, url)
	other := connect(t, url)
	err := hung.Write(t.Context(), "d", func(tx *state.Tx) error {
		testspace.Must(t, tx.Set(t.Context(), "writer", "hung"))
		return other.Write(t.Context(), "d", func(tx *state.Tx) error { return tx.Set(t.Context(), "writer", "other") })
	})
	if writer, _ := state.Setting(t.Context(), other, "writer"); err == nil || writer != "other" {
		t.Errorf("%s has written, and the one that hung got %v", writer, err)
	}
}

func TestAProcessThatMissedARestoreIsTurnedAway(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	proxy := testserver.NewProxy(t, url)
	db := connect(t, proxy.URL)
	proxy.Cut()
	testspace.Must(t, state.Replace(t.Context(), url, filepath.Join(t.TempDir(), "empty.db"), "next", func(*state.Tx) error { return nil }))
	proxy.Restore()
	for start := time.Now(); ; {
		err := db.Read(t.Context(), func(*state.Tx) error { return nil })
		if err == nil || time.Since(start) > time.Minute {
			t.Fatal("it goes on:", err)
		} else if strings.Contains(err.Error(), "start it again") {
			return
		}
	}
}

// A table that a copy would miss fails here.
func TestExportHasEveryTable(t *testing.T) {
	t.Parallel()
	db := connect(t, testserver.Postgres(t))
	file := filepath.Join(t.TempDir(), "copy.db")
	values := map[string]string{"text": "'é'", "bigint": "9007199254740993", "boolean": "true", "bytea": `'\x00ff'`, "double precision": "0.1"}
	rows := map[string][]string{}
	testspace.Must(t, db.Query(t.Context(), `SELECT table_name, data_type FROM information_schema.columns
		WHERE table_schema = 'public' AND table_name <> 'ontogate_version' ORDER BY ordinal_position`, nil, func(row state.Scanner) error {
		var table, kind string
		err := row.Scan(&table, &kind)
		rows[table] = append(rows[table], values[kind])
		return err
	}))
	testspace.Must(t, db.Write(t.Context(), "", func(tx *state.Tx) error {
		for table, row := range rows {
			if _, err := tx.Exec(t.Context(), "INSERT INTO "+table+" VALUES ("+strings.Join(row, ", ")+")"); err != nil {
				return err
			}
		}
		return tx.Export(t.Context(), file)
	}))
	url := testserver.Postgres(t)
	testspace.Must(t, state.Replace(t.Context(), url, file, "next", func(*state.Tx) error { return nil }))
	again := connect(t, url)
	for table := range rows {
		var want string
		_, err := db.Get(t.Context(), "SELECT t::text FROM "+table+" t", nil, &want)
		testspace.Must(t, err)
		if found, err := again.Get(t.Context(), "SELECT 1 FROM "+table+" t WHERE t::text = $1", state.Args(want), new(int)); !found {
			t.Errorf("%s has lost %s: %v", table, want, err)
		}
	}
}

func TestAPoolerInTransactionModeIsNamed(t *testing.T) {
	t.Parallel()
	if _, err := state.Open(t.Context(), testserver.Pooled(t)); err == nil || !strings.Contains(err.Error(), "pooler in transaction mode") {
		t.Error(err)
	}
}
