package oracle_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/adapter"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/graph"
	memorywords "github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/records/provision"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

const roles = `
defaultRole: staff
roles:
  staff: {allow: {"*": {verbs: ["*"]}}}
  regional:
    identity: Region
    allow:
      Region: {verbs: [find], scope: self}
      Customer: {verbs: [find], scope: region}
      Sale: {verbs: [find], scope: customer.region, where: {status: {ne: cancelled}}}
      Line: {verbs: [find], scope: sale.customer.region}
      Product: {verbs: [find], scope: all, where: {stock: {ne: null}, id: {ne: 2}}}
      Tag: {verbs: [find], scope: all, where: {id: {ne: 1}}}
`

// A store opens an empty source.
type store func(*testing.T, source.Config) source.Source

func database(newURL func(testing.TB) string) store {
	return func(t *testing.T, config source.Config) source.Source {
		config.URL = newURL(t)
		s, err := adapter.Open(t.Context(), config)
		must(t, err)
		_, err = provision.Install(t.Context(), []provision.Target{{Config: config, Source: s}}, false)
		must(t, err)
		return s
	}
}

func serve(t *testing.T, config source.Config, tables map[string]source.Funcs) source.Source {
	s, err := source.Serve(tables)(t.Context(), config)
	must(t, err)
	return s
}

func functions(t *testing.T, config source.Config) source.Source {
	return serve(t, config, trial.MemTables(config))
}

func memoryGraph(t *testing.T, config source.Config) source.Source {
	config.URL = domain.Graph
	d := &domain.Domain{
		ID: "shop", Ontology: new(ontology.Ontology), Sources: []*domain.Source{{Config: config}},
		Memory: &domain.Memory{Namespace: "https://example.org/shop#", Base: "https://example.org/shop/", Language: "en"},
	}
	terms, problems := memorywords.Load(d)
	must(t, problems.Err())
	db, err := state.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return graph.Source{Memory: memory.New(memory.Options{
		Domain: d, Vocabulary: terms, DB: db, Limits: limit.Defaults(), Now: time.Now, Log: slog.Default(), Step: func(string) {},
	}, nil)}
}

// load returns the shop as a domain. With two stores, the second has the lines, the products and the tags.
func (w *world) load(t *testing.T, stores ...store) *trial.Domain {
	descriptor := "name: Shop\nontology: shop.ontology.yaml\ntimezone: " + w.zone.String() + roles
	if len(stores) > 1 {
		descriptor += "sources: {primary: {url: embedded}, second: {url: embedded, entities: [Line, Product, Tag]}}\n"
	}
	d := trial.Load(t, map[string]string{"domain.yaml": descriptor, "shop.ontology.yaml": shopOntology}, nil, func(config source.Config) source.Source {
		if config.Name == "second" {
			return stores[1](t, config)
		}
		return stores[0](t, config)
	})
	d.Now = func() time.Time { return w.now }
	return d
}

// shop returns a domain that has the world's rows.
func (w *world) shop(t *testing.T, stores ...store) *trial.Domain {
	d := w.load(t, stores...)
	size := 1
	if can, err := d.Opened[0].Capabilities(t.Context()); err == nil && can.Transactions && len(stores) == 1 {
		size = 20
	}
	for ops := range slices.Chunk(w.writes(), size) {
		d.Must(t, batch(t, ops...))
	}
	return d
}

func batch(t *testing.T, ops ...sif.Op) string { return asJSON(t, sif.Batch{Operations: ops}) }

func asJSON(t *testing.T, v any) string {
	encoded, err := json.Marshal(v)
	must(t, err)
	return string(encoded)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A limited source does less than it could, and so leaves more to the engine.
type limited struct {
	source.Source
	can source.Capabilities
	// depth is that of the longest chain of blocks that it takes.
	depth int
}

func (l limited) store(*testing.T, source.Config) source.Source { return l }

func (l limited) Capabilities(context.Context) (source.Capabilities, error) { return l.can, nil }

func (l limited) Close() error { return nil }

func (l limited) Begin(ctx context.Context, mode source.Mode) (source.Tx, error) {
	tx, err := l.Source.Begin(ctx, mode)
	if !l.can.Queries {
		return struct{ source.Tx }{tx}, err
	}
	return limitedTx{tx, l.depth}, err
}

type limitedTx struct {
	source.Tx
	depth int
}

func (tx limitedTx) Select(ctx context.Context, s *source.Select, each func([]sif.Value) error) error {
	if depthOf(s) > tx.depth {
		return source.ErrDeclined
	}
	return tx.Tx.(source.Selector).Select(ctx, s, each)
}

func depthOf(s *source.Select) (depth int) {
	for _, from := range s.From {
		depth = max(depth, depthOf(from))
	}
	return depth + 1
}
