package exec

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Similar orders rows by how near a property is to a text.
type Similar struct {
	Property *ontology.Property
	Text     string
}

// A Ranker is a transaction that orders rows so by itself. It takes a query for their key alone.
type Ranker interface {
	Nearest(ctx context.Context, q *source.Query, of *ontology.Property, text string) ([][]sif.Value, error)
}

// A TextScorer is a transaction that says how near each of some rows, a key and a text, is to a text. More is nearer.
type TextScorer interface {
	Score(ctx context.Context, root *ontology.Entity, rows [][]sif.Value, to string) ([]float64, error)
}

// FindSimilar is [Session.Find] with the nearest rows first. The query is sorted by its one key, which settles ties.
func (s *Session) FindSimilar(ctx context.Context, q *source.Query, similar Similar) ([][]sif.Value, error) {
	key := source.Field{Property: q.Entity.Key[0]}
	ranked, err := s.nearest(ctx, &source.Query{Entity: q.Entity, Where: q.Where, Fields: []source.Field{key}, Sort: q.Sort, Limit: q.Limit, Offset: q.Offset}, similar)
	if err != nil || len(ranked) == 0 {
		return nil, err
	}
	keys := Distinct(ranked, 0)
	rows, err := s.Find(ctx, &source.Query{Entity: q.Entity, Where: source.All(q.Where, Among(key, keys)), Fields: append(slices.Clip(q.Fields), key), Limit: q.Limit})
	place := make(map[sif.Value]int, len(keys))
	for i, k := range keys {
		place[k] = i
	}
	last := len(q.Fields)
	slices.SortFunc(rows, func(a, b []sif.Value) int { return place[a[last]] - place[b[last]] })
	return rows, err
}

// nearest returns a page of rows that start with their key.
func (s *Session) nearest(ctx context.Context, q *source.Query, similar Similar) ([][]sif.Value, error) {
	c, err := s.readable(ctx, q.Entity)
	if err != nil {
		return nil, err
	}
	switch tx := c.tx.(type) {
	case TextScorer:
		return s.score(ctx, tx, q, similar)
	case Ranker:
		if !s.answers(c, q) {
			rows, err := s.candidates(ctx, q)
			if err != nil || len(rows) == 0 {
				return nil, err
			}
			q.Where = Among(q.Fields[0], Distinct(rows, 0))
		}
		s.Active = c.store
		return tx.Nearest(ctx, q, similar.Property, similar.Text)
	}
	return nil, &source.Error{Failure: source.Unsupported}
}

// candidates returns all the rows of a query, with some more fields.
func (s *Session) candidates(ctx context.Context, q *source.Query, more ...source.Field) ([][]sif.Value, error) {
	rows, err := s.Find(ctx, &source.Query{Entity: q.Entity, Where: q.Where, Fields: slices.Concat(q.Fields, more), Sort: q.Sort, Limit: s.Held + 1})
	if len(rows) > s.Held {
		return nil, s.tooMany(q.Entity)
	}
	return rows, err
}

func (s *Session) score(ctx context.Context, scorer TextScorer, q *source.Query, similar Similar) ([][]sif.Value, error) {
	rows, err := s.candidates(ctx, q, source.Field{Property: similar.Property})
	if err != nil {
		return nil, err
	}
	var texts, blanks [][]sif.Value
	for _, row := range rows {
		if text, _ := row[1].(string); strings.TrimSpace(text) == "" {
			blanks = append(blanks, row)
		} else {
			texts = append(texts, row)
		}
	}
	scores, err := scorer.Score(ctx, q.Entity.Root(), texts, similar.Text)
	if err != nil {
		return nil, err
	}
	byKey := make(map[sif.Value]float64, len(texts))
	for i, row := range texts {
		byKey[row[0]] = scores[i]
	}
	slices.SortStableFunc(texts, func(a, b []sif.Value) int { return cmp.Compare(byKey[b[0]], byKey[a[0]]) })
	return page(append(texts, blanks...), q.Offset, q.Limit), nil
}
