package sql

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/base/embedding"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// vectorColumn returns the pgvector column that a mapping names for a text, or nil.
func vectorColumn(t *Table, c *layout.Column) *Column {
	found := t.column(c.Vector)
	if c.Vector == "" || found == nil || (found.base != "vector" && found.base != "halfvec") {
		return nil
	}
	return found
}

func (q *query) vectorOf(t *table, property string) string {
	if c := t.columns[property]; c != nil && c.vector != "" {
		return c.vector
	}
	q.failMissing("the vector of " + t.Entity + "." + property)
	return ""
}

// embedding returns the placeholder of a text's vector. A blank text has none.
func (q *query) embedding(ctx context.Context, text string) string {
	if strings.TrimSpace(text) == "" || q.err != nil {
		return "NULL"
	}
	if q.t.config.Embed == nil {
		q.fail(&source.Error{Failure: source.Unsupported, Message: "this needs the embedding of a text, and the settings have no embeddings.baseURL"})
		return "NULL"
	}
	vector, err := q.t.config.Embed(ctx, text)
	switch {
	case ctx.Err() != nil:
		q.fail(ctx.Err())
	case errors.Is(err, embedding.ErrRefused):
		q.fail(&source.Error{Failure: source.Rejected, Message: "the embeddings endpoint refuses the text", Err: err})
	case err != nil:
		q.fail(&source.Error{Failure: source.Unreachable, Message: "the embeddings endpoint does not answer, and nothing was written", Err: err})
	}
	spelled, _ := json.Marshal(vector) // it was read from JSON, and pgvector spells it the same
	return q.bind(string(spelled))
}

// Nearest returns a page of keys, by the cosine distance of a property's vector from a text's. Rows without one come last.
func (t *tx) Nearest(ctx context.Context, find *source.Query, of *ontology.Property, text string) ([][]sif.Value, error) {
	q := t.newQuery()
	s := q.newTableRef(find.Entity)
	key := q.field(s, find.Fields[0])
	distance := "(" + s.alias + "." + q.vectorOf(s.table, of.Name) + " <=> " + q.embedding(ctx, text) + ")"
	where := q.where(s, find.Where)
	page := q.page(find.Limit, find.Offset)
	// Ties are fetched too, so that the key can order them: in the inner sort it would keep an index from being used.
	read := func(order string) ([][]sif.Value, error) {
		nearest := "SELECT " + key.exact() + " AS k, " + key.sortKey() + " AS o, " + distance + " AS d" + s.from() + where +
			" ORDER BY " + order + " FETCH FIRST " + strconv.Itoa(find.Offset+find.Limit) + " ROWS WITH TIES"
		return t.read(ctx, q, s.table, "SELECT k FROM ("+nearest+") nearest ORDER BY d, o"+page, []resultColumn{key.result()})
	}
	keys, err := read(distance)
	if err != nil || len(keys) == find.Limit {
		return keys, err
	}
	// An index gives up after so many candidates, of which the filters may leave few. No index serves this order.
	return read(distance + " + 0")
}
