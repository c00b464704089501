// Package adapter opens the database that a source's URL names.
package adapter

import (
	"context"
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/mongo"
	"github.com/ontogate/ontogate/internal/adapter/sql"
	"github.com/ontogate/ontogate/source"
)

// Open is the [source.Opener] for sqlite:, postgres://, mysql:// and mongodb://
// URLs. It does not wait for the store, and its errors never quote the URL.
func Open(_ context.Context, config source.Config) (s source.Source, err error) {
	if strings.HasPrefix(config.URL, "mongodb") {
		s, err = mongo.Open(config)
	} else {
		s, err = sql.Open(config)
	}
	if err != nil {
		return nil, fmt.Errorf("source %s: %w", config.Name, err)
	}
	return s, nil
}
