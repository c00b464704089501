package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// evaluate runs one block in Go, which defines what a block means. It keeps in memory
// its groups, or its page, or the rows under its windows; all else streams through.
func (s *Session) evaluate(ctx context.Context, block *source.Select, ordered bool, emit sink) error {
	var leaves []source.Field
	c := &compiler{Session: s, ctx: ctx, column: func(f source.Field) int {
		i := slices.IndexFunc(leaves, func(other source.Field) bool { return formula.Same(f, other) })
		if i < 0 {
			i = len(leaves)
			leaves = append(leaves, f)
		}
		return i
	}}
	windows := hasFormula[source.Window](block)
	local, residual := splitWhere(block)
	// If only its columns need working out, the store picks the page.
	paged := block.Entity != nil && block.Limit > 0 && residual == nil && !windows && isPlainQuery(&source.Query{Sort: block.Sort}) && !fansOut(block)
	ordered = ordered || block.Grouped || windows || block.Sort != nil

	rows := filter(c.cond(residual), func(emit sink) error {
		switch {
		case block.Entity == nil:
			return s.inputs(ctx, block.From, leaves, ordered, emit)
		case paged:
			return s.scanPage(ctx, source.Query{Entity: block.Entity, Where: local, Sort: block.Sort, Limit: block.Limit, Offset: block.Offset}, leaves, emit)
		}
		return s.scanAll(ctx, block.Entity, local, leaves, ordered, emit)
	})
	var fields []source.Field
	for _, column := range block.Columns {
		fields = append(fields, column.Value)
	}
	var order []source.GroupOrder
	if !paged {
		fields, order = appendSort(fields, block.Sort)
	}
	switch {
	case block.Grouped:
		rows = c.group(fields, rows)
	case windows:
		rows = c.windows(fields, rows)
	default:
		rows = project(c.cells(fields), rows)
	}
	if block.Fill != nil {
		rows = s.fill(block, rows)
	}
	if !paged {
		rows = slice(block.Offset, block.Limit, s.sorted(order, block, rows))
	}
	if c.err != nil {
		return c.err
	}
	width := len(block.Columns)
	return rows(func(row []sif.Value) error { return emit(row[:width:width]) })
}

// splitWhere returns the part of a block's condition that its entity's store can be asked, and the part that it cannot.
func splitWhere(block *source.Select) (local, residual source.Cond) {
	for _, part := range conjuncts(block.Where) {
		if block.Entity != nil && isLocalizable(part) {
			local = source.All(local, part)
		} else {
			local = source.All(local, impliedSearch(part))
			residual = source.All(residual, part)
		}
	}
	return local, residual
}

// impliedSearch returns the plain condition, if any, that every row meets whose text matches a pattern.
func impliedSearch(cond source.Cond) (implied source.Cond) {
	compare, _ := cond.(source.Compare)
	call, _ := compare.Field.Formula.(source.Call)
	if call.Fn != source.Match || compare.Field.Via != nil || compare.Value != true {
		return nil
	}
	for _, part := range call.Parts {
		if contains := (source.Compare{Field: call.Args[0], Op: sif.Contains, Value: part}); part != "" && isLocalizable(contains) {
			implied = source.All(implied, contains)
		}
	}
	return implied
}

// fansOut reports whether a block follows a to-many relation.
func fansOut(block *source.Select) (many bool) {
	formula.Leaves(func(f source.Field) source.Field {
		many = many || slices.ContainsFunc(f.Via, func(hop source.Hop) bool { return hop.Relation.Many })
		return f
	}).Block(block)
	return many
}

func filter(holds predicate, in stream) stream {
	return func(emit sink) error {
		return in(func(row []sif.Value) error {
			if !holds(row) {
				return nil
			}
			return emit(row)
		})
	}
}

func project(cells func([]sif.Value) []sif.Value, in stream) stream {
	return func(emit sink) error {
		return in(func(row []sif.Value) error { return emit(cells(row)) })
	}
}

// sorted sorts rows. If the block has a limit, it keeps little more than the rows up to the end of its page.
func (s *Session) sorted(order []source.GroupOrder, block *source.Select, in stream) stream {
	if len(order) == 0 {
		return in
	}
	const slack = 1000
	wanted := block.Offset + block.Limit
	return func(emit sink) error {
		var rows [][]sif.Value
		err := in(func(row []sif.Value) error {
			rows = append(rows, row)
			if block.Limit > 0 && (len(rows)-slack)/2 > wanted {
				sortRows(rows, order)
				for _, dropped := range rows[wanted:] {
					s.Memory.Refund(sizeOf(dropped))
				}
				rows = slices.Delete(rows, wanted, len(rows))
			}
			return s.charge(row)
		})
		if err != nil {
			return err
		}
		sortRows(rows, order)
		return streamOf(rows)(emit)
	}
}

// slice skips some rows, and stops its input after a limit that is not zero.
func slice(offset, limit int, in stream) stream {
	return func(emit sink) error {
		enough := errors.New("the page is full")
		seen := 0
		err := in(func(row []sif.Value) error {
			seen++
			if seen <= offset {
				return nil
			}
			if err := emit(row); err != nil || seen-offset != limit {
				return err
			}
			return enough
		})
		if errors.Is(err, enough) {
			return nil
		}
		return err
	}
}
