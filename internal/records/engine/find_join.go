package engine

import (
	"slices"

	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file makes steps part of their find's own query, which saves a round trip for each.

// maxJoins and maxJoinedFields keep such a query within what any store takes.
const maxJoins, maxJoinedFields = 4, 500

// A joinedStep returns the rows of a step for the first rows of the query that has read them, as [Tx.follow] would.
type joinedStep func(page [][]sif.Value) [][]sif.Value

type joinedSteps map[*step]joinedStep

func (j joinedSteps) with(s *step, rows joinedStep) joinedSteps {
	if j == nil {
		j = joinedSteps{}
	}
	j[s] = rows
	return j
}

// joinable returns the to-one steps that could be part of the find's own query.
func (f *find) joinable() (steps []*step) {
	fields := len(f.query.Fields)
	for _, s := range f.shape.steps {
		if n := fields + len(s.shape.fields); !s.relation.Many && s.shape.inferredKey == nil && !s.shape.hasPaths() && len(steps) < maxJoins && n < maxJoinedFields {
			steps = append(steps, s)
			fields = n
		}
	}
	return steps
}

// hasPaths reports whether a shape has more than its rows' own properties.
func (s *shape) hasPaths() bool {
	return slices.ContainsFunc(s.fields, func(f source.Field) bool { return f.Via != nil || f.Formula != nil })
}

// withJoins returns the find's query with the fields of the steps that its store can join.
func (t *Tx) withJoins(f *find) (*source.Query, joinedSteps, error) {
	steps := f.joinable()
	if steps == nil {
		return &f.query, nil, nil
	}
	q := f.query
	var joined joinedSteps
	for _, s := range steps {
		fields := append(slices.Clone(s.shape.fields), source.Field{Property: s.relation.Remote})
		via := []source.Hop{firstHop(s.relation, s.where)}
		for i := range fields {
			fields[i].Via = via
		}
		if native, err := t.session.Joins(t.ctx, q.Entity, fields); err != nil {
			return nil, nil, err
		} else if native {
			start := len(q.Fields)
			joined = joined.with(s, func(page [][]sif.Value) [][]sif.Value { return joinedRows(s, page, start) })
			q.Fields = slices.Concat(q.Fields, fields)
		}
	}
	return &q, joined, nil
}

// joinedRows returns the rows of a to-one step whose columns begin at start, each once.
func joinedRows(s *step, values [][]sif.Value, start int) [][]sif.Value {
	rows := make([][]sif.Value, 0, len(values))
	key := start + len(s.shape.fields)
	seen := make(map[sif.Value]bool, len(values))
	for _, row := range values {
		parent := s.parentKey(row) // which a collation may let differ from the key
		if row[key] != nil && !seen[parent] {
			row[key] = parent
			rows = append(rows, row[start:key+1])
			seen[parent] = true
		}
	}
	return rows
}

// nestable returns the first to-many step that a store might read with the find's query, or nil.
func (t *Tx) nestable(f *find) *step {
	i := slices.IndexFunc(f.shape.steps, func(s *step) bool {
		return s.relation.Many && s.on == nil && len(f.query.Fields)+len(s.shape.fields) < maxJoinedFields
	})
	if i < 0 || f.similar != nil || t.engine.infersKeys { // an inferred key is checked between the two queries
		return nil
	}
	return f.shape.steps[i]
}

// readNested returns the values of a query, and the rows of a to-many step. It may return [source.ErrDeclined].
func (t *Tx) readNested(q *source.Query, s *step) ([][]sif.Value, joinedStep, error) {
	first := firstHop(s.relation, nil).Relation
	values, lists, err := t.session.FindNested(t.ctx, q, first, t.stepQuery(s, first.Remote, nil))
	return values, func(page [][]sif.Value) [][]sif.Value { return nestedRows(s, page, lists) }, err
}

// nestedRows returns the children of some parents, once for parents that have the same key.
func nestedRows(s *step, parents [][]sif.Value, lists [][][]sif.Value) [][]sif.Value {
	lists = lists[:len(parents)]
	seen := make(map[sif.Value]bool, len(parents))
	for i, row := range parents {
		parent := s.parentKey(row)
		if seen[parent] {
			lists[i] = nil
		}
		seen[parent] = true
	}
	return slices.Concat(lists...)
}
