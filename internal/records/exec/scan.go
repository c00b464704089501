package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file reads the evaluator's input: the leaves of a block, for each row of an entity or of earlier blocks.

// pageRows is how many rows the evaluator asks a store for at once.
const pageRows = 5000

// scanAll passes on the leaves of all rows of an entity that meet a condition.
func (s *Session) scanAll(ctx context.Context, e *ontology.Entity, where source.Cond, leaves []source.Field, ordered bool, emit sink) error {
	block := &source.Select{Entity: e, Where: where}
	for _, f := range leaves {
		formula.Add(block, f)
	}
	if err := s.push(ctx, block, ordered, emit); !errors.Is(err, source.ErrDeclined) {
		return err
	}
	direct, joins := planJoins(leaves, entityJoinAt)
	return s.pages(ctx, source.Query{Entity: e, Where: where, Fields: direct}, func(rows [][]sif.Value) error {
		return s.join(ctx, rows, joins, emit)
	})
}

// scanPage passes on the leaves of the rows that a query picks, in its order.
func (s *Session) scanPage(ctx context.Context, q source.Query, leaves []source.Field, emit sink) error {
	var joins []*join
	q.Fields, joins = planJoins(leaves, entityJoinAt)
	rows, err := s.find(ctx, &q)
	if err != nil {
		return err
	}
	return s.join(ctx, rows, joins, emit)
}

// inputs passes on the leaves of the rows of some blocks.
func (s *Session) inputs(ctx context.Context, blocks []*source.Select, leaves []source.Field, ordered bool, emit sink) error {
	direct, joins := planJoins(leaves, func(f source.Field) int { return min(len(f.Via), 1) - 1 })
	c := &compiler{Session: s, ctx: ctx, column: func(f source.Field) int {
		return slices.IndexFunc(blocks[0].Columns, func(c source.Output) bool { return c.Property == f.Property })
	}}
	cells := c.cells(direct)
	all := func(emit sink) error {
		for _, block := range blocks {
			if err := project(cells, s.stream(ctx, block, ordered))(emit); err != nil {
				return err
			}
		}
		return nil
	}
	if joins == nil {
		return all(emit)
	}
	rows, err := s.collect(all) // a join calls a store, which must have finished its answer
	for batch := range slices.Chunk(rows, min(pageRows, s.Held)) {
		if err == nil {
			err = s.join(ctx, batch, joins, emit)
		}
	}
	return err
}

// pages calls each with all the rows of a query without a sort or a limit, a page at a time where the store can page.
func (s *Session) pages(ctx context.Context, q source.Query, each func([][]sif.Value) error) error {
	c, err := s.readable(ctx, q.Entity)
	if err != nil {
		return err
	}
	if q.Where, err = s.localize(ctx, c, q.Entity, q.Where); err != nil {
		return err
	}
	root := q.Entity.Root()
	pager, pagesKeys := c.tx.(KeyPager)
	switch {
	case len(root.Key) == 0 || root.InferredKey || s.overlaid(root):
	case c.Queries:
		return s.pagesInOrder(ctx, q, each)
	case pagesKeys && len(root.Key) == 1 && len(source.Candidates(q.Where)) == 0:
		return s.pagesOfKeys(ctx, q, pager, each)
	}
	q.Limit = s.Held + 1
	rows, err := s.find(ctx, &q)
	if err != nil {
		return err
	}
	if len(rows) > s.Held {
		return s.tooMany(q.Entity)
	}
	return each(rows)
}

func (s *Session) pagesInOrder(ctx context.Context, q source.Query, each func([][]sif.Value) error) error {
	width := len(q.Fields)
	for _, p := range q.Entity.Key {
		q.Sort = append(q.Sort, source.Order{Field: source.Field{Property: p}})
	}
	q.Fields, _ = appendSort(slices.Clip(q.Fields), q.Sort)
	q.Limit = min(pageRows, s.Held)
	where := q.Where
	for {
		rows, err := s.find(ctx, &q)
		if err != nil || len(rows) == 0 {
			return err
		}
		q.Where = source.All(where, After(q.Sort, rows[len(rows)-1][width:]))
		if err := each(rows); err != nil || len(rows) < q.Limit {
			return err
		}
	}
}

func (s *Session) pagesOfKeys(ctx context.Context, q source.Query, pager KeyPager, each func([][]sif.Value) error) error {
	q.Limit = min(pageRows, s.Held)
	where := q.Where
	for offset := 0; ; offset += q.Limit {
		keys, err := pager.Keys(ctx, q.Entity.Root(), offset, q.Limit)
		if err != nil || len(keys) == 0 {
			return err
		}
		q.Where = source.All(source.In{Field: source.Field{Property: q.Entity.Key[0]}, Values: keys}, where)
		rows, err := s.find(ctx, &q)
		if err == nil {
			err = each(rows)
		}
		if err != nil {
			return err
		}
	}
}
