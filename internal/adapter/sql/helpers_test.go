package sql

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// dialectURLs select each dialect. Nothing connects to them.
var dialectURLs = map[string]string{
	"sqlite":   "sqlite:unused.db",
	"postgres": "postgres://user@127.0.0.1/unused",
	"mysql":    "mysql://user@127.0.0.1/unused",
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A shop is a managed source for testdata/shop.yaml.
type shop struct {
	*Source
	customer, order *ontology.Entity
}

func openShop(t *testing.T, url string, mappings map[string]source.Mapping) *shop {
	t.Helper()
	data, err := os.ReadFile("testdata/shop.yaml")
	must(t, err)
	o, err := ontology.Parse("shop.yaml", data)
	must(t, err)
	s, err := Open(source.Config{Domain: "shop", Name: "primary", URL: url, Managed: true, Entities: o.Entities, Mappings: mappings})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return &shop{s, o.Entity("Customer"), o.Entity("Order")}
}

func (s *shop) createStatements() []string {
	var creations []layout.Alteration
	for _, table := range s.schema {
		creations = append(creations, layout.Alteration{New: table})
	}
	return s.Statements(creations)
}

func (s *shop) install(t *testing.T) {
	t.Helper()
	must(t, s.Administer(t.Context(), true, func(session layout.Session) error {
		for _, statement := range s.createStatements() {
			if err := session.Run(t.Context(), statement, false); err != nil {
				return err
			}
		}
		return session.Save(t.Context(), &layout.Manifest{Tables: s.schema})
	}))
}

func (s *shop) beginWrite(t *testing.T) *tx {
	t.Helper()
	begun, err := s.Begin(t.Context(), source.Write)
	must(t, err)
	t.Cleanup(begun.Rollback)
	return begun.(*tx)
}

// record replaces the source's database with a recorder.
func (s *shop) record() *recorder {
	r := &recorder{dialect: s.dialect}
	s.dialect = r
	b := bindManaged(r, s.schema)
	b.checkedAt = time.Now().Add(time.Hour)
	s.cachedBinding.Store(b)
	return r
}

// A recorder is a real dialect whose connections only record what they are sent.
// Every statement returns no rows, and changes one.
type recorder struct {
	dialect
	sent []sentStatement
}

type sentStatement struct {
	text string
	args []any
}

func (r *recorder) dial(context.Context) (driverConn, error)      { return r, nil }
func (r *recorder) script(context.Context, string) (int64, error) { return 0, nil }
func (r *recorder) close()                                        {}

func (r *recorder) prepare(_ context.Context, text string) (statement, error) {
	return recordedStatement{r, text}, nil
}

type recordedStatement struct {
	recorder *recorder
	text     string
}

func (s recordedStatement) run(_ context.Context, args []any, _ func([][]byte) error) (execResult, error) {
	s.recorder.sent = append(s.recorder.sent, sentStatement{s.text, args})
	return execResult{changed: 1}, nil
}

func (recordedStatement) close(context.Context) {}

func field(e *ontology.Entity, name string) source.Field {
	return source.Field{Property: e.Property(name)}
}

// findIDs returns the query for the ids of the rows that meet a condition.
func findIDs(e *ontology.Entity, where source.Cond) *source.Query {
	return &source.Query{Entity: e, Where: where, Fields: []source.Field{field(e, "id")}, Limit: 10}
}

// newTracker keeps the statements that count side effects out of the record.
func (*recorder) newTracker(*tx) effectTracker { return noTracker{} }

type noTracker struct{}

func (noTracker) track(_ context.Context, _ *table, _ sif.Verb, _ int, _ []string, statement func() error) error {
	return statement()
}

func (noTracker) interception(context.Context, *table, sif.Verb) (interception, error) {
	return interception{}, nil
}

func (noTracker) noteIntercepted(*table, sif.Verb) {}

func (noTracker) effects(context.Context, bool) ([]sif.SideEffect, error) { return nil, nil }
