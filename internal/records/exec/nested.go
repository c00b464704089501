package exec

import (
	"context"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Nester is a transaction that can read a page of rows and their children in one statement.
type Nester interface {
	// FindNested returns the rows of parents and, for each, the first PerLimit of the children to which r leads from it.
	// Each child ends in its parent's value of r.Local, which must be among the parents' fields.
	// It returns [source.ErrDeclined] where two queries are better: they are quicker without an index, and
	// they can name a row that cannot be read, or tell which rows make the children reach their Limit.
	FindNested(ctx context.Context, parents *source.Query, r *ontology.Relation, children *source.Query) (rows [][]sif.Value, lists [][][]sif.Value, _ error)
}

// FindNested is that of a [Nester]. It declines unless the store is one, and can answer both queries as they are.
func (s *Session) FindNested(ctx context.Context, parents *source.Query, r *ontology.Relation, children *source.Query) (rows [][]sif.Value, lists [][][]sif.Value, _ error) {
	c, err := s.readable(ctx, parents.Entity)
	if err != nil {
		return nil, nil, err
	}
	isWhole := func(q *source.Query) bool { return s.answers(c, q) && chunks(q.Where) == nil }
	nester, ok := c.tx.(Nester)
	if !ok || !s.joins(c, source.Hop{Relation: r}) || !isWhole(parents) || !isWhole(children) {
		return nil, nil, source.ErrDeclined
	}
	return nester.FindNested(ctx, parents, r, children)
}
