package adapter_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/source"
	"github.com/ontogate/ontogate/source/sourcetest"
)

// TestSharded runs the suite through mongos, with the rows of each collection spread over two shards.
// MongoDB keeps a value unique only by the shard key, so a collection with a second unique one stays whole.
func TestSharded(t *testing.T) {
	t.Parallel()
	sourcetest.Run(t, func(t *testing.T, config source.Config) source.Source {
		if strings.Contains(t.Name(), "random") && !testmode.Full() {
			t.Skip("the random batches take most of a minute on shards: run scripts/test --full")
		}
		config.URL = testserver.Mongos(t)
		s := installed(t, config)
		schema, err := layout.Derive(config)
		if err != nil {
			t.Fatal(err)
		}
		var sharded []string
		for _, table := range schema {
			unique := slices.DeleteFunc(slices.Clone(table.Constraints), func(c layout.Constraint) bool { return c.Kind == layout.Index || c.Kind == layout.Reference })
			if len(unique) == 1 {
				testserver.Shard(t, config.URL, table.Name, unique[0].Columns[0])
				sharded = append(sharded, table.Name)
			}
		}
		if !slices.Contains(sharded, "sample") || len(sharded) < 4 {
			t.Fatal("sharded are only", sharded)
		}
		return s
	})
}
