package formula

import (
	"reflect"
	"slices"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Over returns an empty block whose input is the rows of others.
func Over(inputs ...*source.Select) *source.Select { return &source.Select{From: inputs} }

// Add gives a block a new column, and returns the field by which a block over it reads that.
func Add(block *source.Select, value source.Field) source.Field {
	column := Like(value.Property)
	column.Required = value.Property.Required && value.Via == nil && value.Formula == nil
	block.Columns = append(block.Columns, source.Output{Property: column, Value: value})
	return source.Field{Property: column}
}

// Pass is [Add], unless the block has such a column already. A constant needs none.
func Pass(block *source.Select, value source.Field) source.Field {
	if _, constant := ValueOf(value); constant {
		return value
	}
	if i := slices.IndexFunc(block.Columns, func(c source.Output) bool { return Same(c.Value, value) }); i >= 0 {
		return Column(block, i)
	}
	return Add(block, value)
}

// Column returns the field by which a block over this one reads a column.
func Column(block *source.Select, i int) source.Field {
	return source.Field{Property: block.Columns[i].Property}
}

// Same reports whether two fields of one block stand for one value. Each formula has a property of its own.
func Same(a, b source.Field) bool { return a.Property == b.Property && SamePath(a.Via, b.Via) }

// SamePath reports whether two paths lead to the same rows.
func SamePath(a, b []source.Hop) bool {
	return slices.EqualFunc(a, b, func(a, b source.Hop) bool { return a.Relation == b.Relation && reflect.DeepEqual(a.Where, b.Where) })
}

// Measure returns a column of a grouped block. Of is nil to count rows.
func Measure(fn sif.Function, of *source.Field, where source.Cond) source.Field {
	return source.Field{Property: reduced(fn, of), Formula: source.Measure{Fn: fn, Of: of, Where: where}}
}

// Place returns the window that gives a row's Rank, DenseRank or RowNumber.
func Place(fn sif.Function, per []source.Field, sort []source.Order) source.Field {
	return source.Field{Property: reduced(sif.Count, nil), Formula: source.Window{Fn: fn, Per: per, Sort: sort}}
}

// Window returns any other window. Of is nil to count rows.
func Window(fn sif.Function, of *source.Field, per []source.Field, sort []source.Order) source.Field {
	return source.Field{Property: reduced(fn, of), Formula: source.Window{Fn: fn, Of: of, Per: per, Sort: sort}}
}

func reduced(fn sif.Function, of *source.Field) *ontology.Property {
	if of == nil {
		return ontology.Aggregated(fn, nil)
	}
	return ontology.Aggregated(fn, Like(of.Property))
}
