package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A sink takes rows one by one, and may keep them. It must not call a store, since one may be in the middle of an answer.
type sink = func(row []sif.Value) error

// A stream passes its rows to a sink.
type stream func(sink) error

func streamOf(rows [][]sif.Value) stream {
	return func(emit sink) error {
		for _, row := range rows {
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	}
}

// Select answers a chain of blocks whose conditions and fields may lead anywhere.
// A store runs as many of the first blocks as it can, and the evaluator the rest.
func (s *Session) Select(ctx context.Context, block *source.Select) ([][]sif.Value, error) {
	used := s.Memory.Used()
	defer func() { s.Memory.Refund(s.Memory.Used() - used) }()
	block, err := s.prepare(ctx, block)
	if err != nil {
		return nil, err
	}
	var rows [][]sif.Value
	err = s.stream(ctx, block, false)(func(row []sif.Value) error {
		if len(rows) > s.Held {
			return s.tooLarge()
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// Hold works a block out now, and answers with those rows from then on, whatever is written.
func (s *Session) Hold(ctx context.Context, block *source.Select) error {
	rows, err := s.Select(ctx, block)
	if err != nil {
		return err
	}
	if len(rows) > s.Held {
		return s.tooLarge()
	}
	if s.held == nil {
		s.held = map[*source.Select][][]sif.Value{}
	}
	s.held[block] = rows
	return s.charge(rows...)
}

func (s *Session) tooLarge() error {
	return limit.Exceeded("rowsHeld", "Narrow the earlier find, or give it a limit.", "this needs more than %d rows of an earlier find in memory", s.Held)
}

// stream returns the rows of a prepared block. With ordered, the evaluator will sort or group them,
// so text that has a collation comes as [ranked].
func (s *Session) stream(ctx context.Context, block *source.Select, ordered bool) stream {
	return func(emit sink) error {
		if rows, held := s.held[block]; held {
			return streamOf(rows)(emit)
		}
		err := s.push(ctx, block, ordered, emit)
		if errors.Is(err, source.ErrDeclined) && hasMember(block) { // the store may take it with a list
			block, err = s.pushListed(ctx, block, ordered, emit)
		}
		if errors.Is(err, source.ErrDeclined) {
			err = s.aggregate(ctx, block, emit)
		}
		if errors.Is(err, source.ErrDeclined) {
			err = s.evaluate(ctx, block, ordered, emit)
		}
		return err
	}
}

// origin returns the store of the entity that a chain starts from.
func (s *Session) origin(ctx context.Context, block *source.Select) (*conn, error) {
	for block.Entity == nil {
		block = block.From[0]
	}
	return s.readable(ctx, block.Entity)
}

// push has a store run a whole chain, or returns [source.ErrDeclined].
func (s *Session) push(ctx context.Context, block *source.Select, ordered bool, emit sink) error {
	c, err := s.origin(ctx, block)
	if err != nil {
		return err
	}
	if !s.nativeBlock(c.selecting(), block) {
		return source.ErrDeclined
	}
	if ordered {
		block, emit = withRanks(block, emit)
	}
	s.Active = c.store
	return c.tx.(source.Selector).Select(ctx, block, emit)
}

// pushListed is push, with the columns of earlier finds as lists of values. It returns the chain in that form.
func (s *Session) pushListed(ctx context.Context, block *source.Select, ordered bool, emit sink) (*source.Select, error) {
	listed, err := s.prepareWith(ctx, block, true)
	if err != nil {
		return block, err
	}
	return listed, s.push(ctx, listed, ordered, emit)
}

// hasMember reports whether a chain has a [source.Member].
func hasMember(block *source.Select) (found bool) {
	var r formula.Rewriter
	r.Field = func(f source.Field) source.Field { return r.InField(f) } //nolint:gocritic // a method value would copy r before it is complete
	r.Cond = func(cond source.Cond) source.Cond {
		switch c := cond.(type) {
		case source.Member:
			found = true
		case source.Related:
			r.Where(c.Hop.Where)
		}
		return r.InCond(cond)
	}
	r.Block(block)
	return found || slices.ContainsFunc(block.From, hasMember)
}

// withRanks returns a block that also has the store rank its collated text, and a sink that joins each text with its rank.
func withRanks(block *source.Select, emit sink) (*source.Select, sink) {
	outer := formula.Over(block)
	var texts []int
	for i, c := range block.Columns {
		formula.Add(outer, formula.Column(block, i))
		if c.Property.Collated() {
			texts = append(texts, i)
		}
	}
	if texts == nil {
		return block, emit
	}
	for _, i := range texts {
		formula.Add(outer, formula.Place(sif.DenseRank, nil, []source.Order{{Field: formula.Column(block, i)}}))
	}
	width := len(block.Columns)
	return outer, func(row []sif.Value) error {
		for n, i := range texts {
			if row[i] != nil {
				row[i] = ranked{text: row[i], rank: row[width+n]}
			}
		}
		return emit(row[:width:width])
	}
}

// asBlock returns a query that is not plain as blocks.
func asBlock(q *source.Query) *source.Select {
	rows := &source.Select{Entity: q.Entity, Where: q.Where}
	page := rows
	read := func(f source.Field) source.Field { return f }
	if q.Per != nil {
		page = formula.Over(rows)
		read = func(f source.Field) source.Field { return formula.Pass(rows, f) }
		place := read(formula.Place(sif.RowNumber, []source.Field{{Property: q.Per}}, q.Sort))
		page.Where = source.Compare{Field: place, Op: sif.Lte, Value: int64(q.PerLimit)}
	}
	for _, f := range q.Fields {
		formula.Add(page, read(f))
	}
	page.Sort = formula.Rewriter{Field: read}.Sort(q.Sort)
	page.Limit = q.Limit
	page.Offset = q.Offset
	return page
}

// charge counts rows that the evaluator keeps against the query's budget.
func (s *Session) charge(rows ...[]sif.Value) error {
	size := 0
	for _, row := range rows {
		size += sizeOf(row)
	}
	return s.Memory.Charge(size)
}

// collect keeps all the rows of a stream.
func (s *Session) collect(in stream) (rows [][]sif.Value, _ error) {
	err := in(func(row []sif.Value) error {
		rows = append(rows, row)
		return s.charge(row)
	})
	return rows, err
}

func hasFormula[T source.Formula](block *source.Select) bool {
	return slices.ContainsFunc(block.Columns, func(c source.Output) bool {
		_, is := c.Value.Formula.(T)
		return is
	})
}
