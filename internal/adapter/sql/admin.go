package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/source"
)

// manifestTable is the layout of the table that holds a manifest for each managed source in the database.
var manifestTable = &layout.Table{
	Entity: "_manifest", Name: layout.ManifestTable,
	Columns: []*layout.Column{
		{Property: "source", Name: "source", Type: ontology.String, Required: true},
		{Property: "manifest", Name: "manifest", Type: ontology.Text, Required: true},
	},
	Constraints: []layout.Constraint{{Name: layout.ManifestTable + "_key", Kind: layout.Key, Columns: []string{"source"}}},
}

// Statements returns the DDL for the alterations.
func (s *Source) Statements(alterations []layout.Alteration) []string {
	return s.dialect.alter(alterations)
}

// Manifest returns what has been installed, or nil.
func (s *Source) Manifest(ctx context.Context) (m *layout.Manifest, err error) {
	err = s.withConnection(ctx, func(t *tx) error {
		m, err = adminSession{t}.Manifest(ctx)
		return err
	})
	return m, err
}

// Administer calls work while no other writer runs, in this process or another.
func (s *Source) Administer(ctx context.Context, write bool, work func(layout.Session) error) error {
	if !write {
		return s.withConnection(ctx, func(t *tx) error { return work(adminSession{t}) })
	}
	t, err := s.begin(ctx, source.WriteAlone, s.dialect.traits().beginAdmin)
	if err != nil {
		return err
	}
	defer t.Rollback()
	t.discardConn = true // beginAdmin changes the session's settings
	defer s.pool.Reset()
	defer s.cachedBinding.Store(nil)
	if err := work(adminSession{t}); err != nil {
		return err
	}
	return t.Commit(ctx)
}

// An adminSession is the [layout.Session] of a SQL database: one connection, on which tables
// may be changed.
type adminSession struct{ *tx }

func (s adminSession) Atomic() bool { return s.dialect.traits().atomicDDL }

func (s adminSession) Tables(ctx context.Context) ([]string, error) {
	rows, err := s.queryStrings(ctx, s.dialect.traits().listTables)
	return cellsAt(rows, 0), err
}

// queryManifests runs a statement on the manifest table. In its text {table} stands for that
// table, {source} for this source's id and {manifest} for the given manifest.
func (s adminSession) queryManifests(ctx context.Context, text, manifest string) ([][]string, error) {
	q := s.newQuery()
	name := s.dialect.traits().quoteName
	text, args := q.render(strings.NewReplacer(
		"{table}", name(layout.ManifestTable), "{source}", q.bind(layout.ManifestID(s.config)), "{manifest}", q.bind(manifest)).Replace(text))
	return s.queryStrings(ctx, text, args...)
}

func (s adminSession) Manifest(ctx context.Context) (*layout.Manifest, error) {
	tables, err := s.Tables(ctx)
	if err != nil || !slices.Contains(tables, layout.ManifestTable) {
		return nil, err
	}
	rows, err := s.queryManifests(ctx, "SELECT manifest FROM {table} WHERE source = {source}", "")
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return layout.DecodeManifest(rows[0][0])
}

func (s adminSession) Save(ctx context.Context, m *layout.Manifest) error {
	tables, err := s.Tables(ctx)
	if err == nil && !slices.Contains(tables, layout.ManifestTable) {
		err = s.Run(ctx, s.Statements([]layout.Alteration{{New: manifestTable}})[0], false)
	}
	if err != nil {
		return err
	}
	rows, err := s.queryManifests(ctx, "SELECT source FROM {table}", "")
	if err != nil {
		return err
	}
	ours := slices.Contains(cellsAt(rows, 0), layout.ManifestID(s.config))
	switch {
	case m != nil && ours:
		_, err = s.queryManifests(ctx, "UPDATE {table} SET manifest = {manifest} WHERE source = {source}", m.Encode())
	case m != nil:
		_, err = s.queryManifests(ctx, "INSERT INTO {table} (source, manifest) VALUES ({source}, {manifest})", m.Encode())
	case len(rows) == 0 || (ours && len(rows) == 1):
		err = s.Run(ctx, "DROP TABLE "+s.dialect.traits().quoteName(layout.ManifestTable), false)
	default:
		_, err = s.queryManifests(ctx, "DELETE FROM {table} WHERE source = {source}", "")
	}
	if err == nil && !s.Atomic() {
		err = s.Run(ctx, "COMMIT", false)
	}
	return err
}

func (s adminSession) Run(ctx context.Context, statement string, again bool) error {
	_, err := s.conn.Value().script(ctx, statement)
	if err == nil || (again && s.dialect.classify(err).alreadyApplied) {
		return nil
	}
	return fmt.Errorf("%s: %w", statement, err)
}

func (s adminSession) Rows(t *layout.Table) source.Tx {
	s.binding = bindManaged(s.dialect, layout.Schema{t})
	return s.tx
}

// RunFixture runs the statements of a .sql file, and returns how many rows they changed.
func (t *tx) RunFixture(ctx context.Context, name string, data []byte) (int, error) {
	if !strings.HasSuffix(strings.ToLower(name), ".sql") {
		return 0, fmt.Errorf("%s: the source %s takes a fixture whose name ends in .sql", name, t.config.Name)
	}
	if t.conn == nil || t.mode < source.Write {
		return 0, errors.New("a fixture needs a transaction that writes")
	}
	if err := t.flush(ctx); err != nil {
		return 0, err
	}
	t.discardConn = true // the file may have changed the session's settings
	c := t.conn.Value()
	script := strings.TrimPrefix(string(data), "\uFEFF")
	if t.checksReferencesEarly() { // a fixture may list its rows in any order
		script = mysqlChecksOff + ";" + script
	}
	changed, err := c.script(ctx, script)
	if err == nil && t.checksReferencesEarly() {
		_, err = c.script(ctx, mysqlChecksOn)
	}
	if d, ok := t.dialect.(*sqlite); ok && err == nil && t.config.Managed {
		_, err = c.script(ctx, d.normalizeScript(t.schema))
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return int(changed), nil
}
