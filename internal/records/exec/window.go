package exec

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A window fills one column of the rows, from further columns that hold what it reads.
type window struct {
	fn     sif.Function
	result *ontology.Property
	column int
	of     int
	// per and order are the partition, and the order within one.
	per, order []source.GroupOrder
}

// windows works out fields of which some are windows. It holds all the rows.
func (c *compiler) windows(fields []source.Field, in stream) stream {
	var windows []window
	inputs := slices.Clone(fields)
	for i, f := range fields {
		w, isWindow := f.Formula.(source.Window)
		if !isWindow {
			continue
		}
		if !slices.Contains(sif.WindowFunctions(), w.Fn) || w.Fn == sif.Share {
			c.fail(fmt.Errorf("unknown window function %q", w.Fn))
		}
		inputs[i].Formula = source.Constant{}
		planned := window{fn: w.Fn, result: f.Property, column: i, of: len(inputs)}
		if w.Of == nil {
			inputs = append(inputs, source.Field{Formula: source.Constant{Value: true}})
		} else {
			inputs = append(inputs, *w.Of)
		}
		for _, per := range w.Per {
			planned.per = append(planned.per, source.GroupOrder{Column: len(inputs)})
			inputs = append(inputs, per)
		}
		inputs, planned.order = appendSort(inputs, w.Sort)
		windows = append(windows, planned)
	}
	in = project(c.cells(inputs), in)
	return func(emit sink) error {
		rows, err := c.collect(in)
		if err != nil {
			return err
		}
		for _, w := range windows {
			if err := w.apply(rows); err != nil {
				return err
			}
		}
		return streamOf(rows)(emit)
	}
}

func (w window) apply(rows [][]sif.Value) error {
	sortRows(rows, slices.Concat(w.per, w.order))
	for len(rows) > 0 {
		size := slices.IndexFunc(rows, func(row []sif.Value) bool { return compareRows(w.per, row, rows[0]) != 0 })
		if size < 0 {
			size = len(rows)
		}
		if err := w.within(rows[:size]); err != nil {
			return err
		}
		rows = rows[size:]
	}
	return nil
}

// within fills the column of one partition, which is sorted.
func (w window) within(rows [][]sif.Value) error {
	switch w.fn {
	case sif.Rank, sif.DenseRank, sif.RowNumber:
		w.number(rows)
		return nil
	case sif.Previous:
		for i, row := range rows[1:] {
			row[w.column] = rows[i][w.of]
		}
		return nil
	case sif.Running:
		return w.run(rows)
	}
	values := make([]sif.Value, len(rows))
	for i, row := range rows {
		values[i] = row[w.of]
	}
	total, err := Reduce(w.fn, w.result, values)
	for _, row := range rows {
		row[w.column] = total
	}
	return err
}

func (w window) number(rows [][]sif.Value) {
	var place int64
	for i, row := range rows {
		switch {
		case i > 0 && w.fn != sif.RowNumber && compareRows(w.order, row, rows[i-1]) == 0:
		case w.fn == sif.DenseRank:
			place++
		default:
			place = int64(i + 1)
		}
		row[w.column] = place
	}
}

func (w window) run(rows [][]sif.Value) (err error) {
	var sum accumulator
	for _, row := range rows {
		if _, err = sum.add(sif.Sum, row[w.of]); err != nil {
			return err
		}
		if row[w.column], err = sum.value(sif.Sum, w.result); err != nil {
			return err
		}
	}
	return nil
}
