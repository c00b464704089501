package graph_test

import (
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/graph"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/source"
	"github.com/ontogate/ontogate/source/sourcetest"
)

// The suite commits each batch as an approval would: through the shapes and rules, into the log.
func TestContract(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T, config source.Config) source.Source {
		config.URL = domain.Graph
		d := &domain.Domain{
			ID: "suite", Ontology: new(ontology.Ontology), Sources: []*domain.Source{{Config: config}},
			Memory: &domain.Memory{Namespace: "https://example.org/suite#", Base: "https://example.org/suite/", Language: "en"},
		}
		words, problems := vocabulary.Load(d)
		if err := problems.Err(); err != nil {
			t.Fatal(err)
		}
		db, err := state.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		return graph.Source{Memory: memory.New(memory.Options{
			Domain: d, Vocabulary: words, DB: db, Limits: limit.Defaults(), Now: time.Now, Log: slog.Default(), Step: func(string) {},
		}, nil)}
	})
}
