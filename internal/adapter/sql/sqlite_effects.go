package sql

import (
	"context"

	"github.com/ncruces/go-sqlite3"

	"github.com/ontogate/ontogate/sif"
)

// A sqliteTracker counts with the pre-update hook, which SQLite calls for every row, also from triggers and foreign keys.
type sqliteTracker struct {
	tx     *tx
	counts rowCounts
	// triggered caches whether a table has triggers.
	triggered map[*table]bool
}

func (*sqlite) newTracker(t *tx) effectTracker {
	return &sqliteTracker{tx: t, counts: rowCounts{}, triggered: map[*table]bool{}}
}

var sqliteVerbs = map[sqlite3.AuthorizerActionCode]sif.Verb{sqlite3.AUTH_INSERT: sif.Create, sqlite3.AUTH_UPDATE: sif.Update, sqlite3.AUTH_DELETE: sif.Delete}

// track does not count a trigger's updates of the very row that is written. That is how SQLite
// fills in a column such as updated_at, and the engine reads the row back.
func (s *sqliteTracker) track(_ context.Context, target *table, verb sif.Verb, _ int, _ []string, statement func() error) error {
	if s.tx.conn == nil {
		return errEnded
	}
	var ownRow int64           // zero in a table without rowids
	updates := map[int64]int{} // by triggers in the target, by rowid
	conn := s.tx.conn.Value().driverConn.(sqliteConn).conn
	conn.PreUpdateHook(func(row sqlite3.PreUpdateData) {
		written := tableVerb{row.Table, sqliteVerbs[row.Op]}
		if row.Depth() == 0 && written.verb == verb { // and not a delete by ON CONFLICT REPLACE
			ownRow = row.NewRowID
			return
		}
		s.counts[written]++
		if written == (tableVerb{target.plainName, sif.Update}) {
			updates[row.NewRowID]++
		}
	})
	defer conn.PreUpdateHook(nil)
	err := statement()
	if ownRow != 0 {
		s.counts[tableVerb{target.plainName, sif.Update}] -= updates[ownRow]
	}
	return err
}

// interception suspects any trigger, since each may RAISE(IGNORE) or be INSTEAD OF.
func (s *sqliteTracker) interception(ctx context.Context, target *table, _ sif.Verb) (interception, error) {
	if _, known := s.triggered[target]; !known {
		triggers, err := s.tx.queryStrings(ctx, "SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE LIMIT 1", target.plainName)
		if err != nil {
			return interception{}, err
		}
		s.triggered[target] = len(triggers) > 0
	}
	return interception{possible: s.triggered[target], columns: "*"}, nil
}

// noteIntercepted has nothing to correct: the hook sees only rows that are written.
func (*sqliteTracker) noteIntercepted(*table, sif.Verb) {}

// keyDefault has no answer. It would be for a trigger that inserts the row itself, and that has no key to give it yet.
func (*sqlite) keyDefault(context.Context, *tx, *table, *column) (keyDefault, error) {
	return keyDefault{}, nil
}

func (s *sqliteTracker) effects(context.Context, bool) ([]sif.SideEffect, error) {
	return s.counts.effects(), nil
}
