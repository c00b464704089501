package exec

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A ranked is a text with its place among the others of its column, by its store's collation. It sorts and groups by that.
type ranked struct{ text, rank sif.Value }

func unranked(v sif.Value) sif.Value {
	if r, ok := v.(ranked); ok {
		return r.text
	}
	return v
}

// identity returns a value that is equal for all that are one to a group.
func identity(v sif.Value) sif.Value {
	switch v := v.(type) {
	case ranked:
		return v.rank
	case sif.Decimal:
		if strings.Contains(string(v), ".") {
			return sif.Decimal(strings.TrimSuffix(strings.TrimRight(string(v), "0"), "."))
		}
	}
	return v
}

// appendKey appends bytes that stand for the identities of some values.
func appendKey(key []byte, values []sif.Value) []byte {
	for _, v := range values {
		if v == nil {
			key = append(key, 0)
			continue
		}
		text := sif.Format(identity(v))
		key = append(binary.AppendUvarint(key, uint64(len(text))+1), text...)
	}
	return key
}

// sizeOf estimates the memory of a row: its slice, its interfaces and what they point to.
func sizeOf(row []sif.Value) int {
	size := 48 + 40*len(row)
	for _, v := range row {
		switch v := unranked(v).(type) {
		case string:
			size += len(v)
		case sif.Decimal:
			size += len(v)
		case sif.JSON:
			size += len(v)
		}
	}
	return size
}

// compareValues orders two values of a column, neither of them null.
func compareValues(a, b sif.Value) int {
	x, rankedA := a.(ranked)
	y, rankedB := b.(ranked)
	if rankedA && rankedB {
		return ontology.Compare(x.rank, y.rank)
	}
	return ontology.Compare(unranked(a), unranked(b))
}

// compareRows orders rows by some columns, with nulls last in both directions.
func compareRows(order []source.GroupOrder, a, b []sif.Value) int {
	for _, o := range order {
		result := 0
		switch x, y := a[o.Column], b[o.Column]; {
		case x == y:
		case x == nil:
			return 1
		case y == nil:
			return -1
		case o.Desc:
			result = compareValues(y, x)
		default:
			result = compareValues(x, y)
		}
		if result != 0 {
			return result
		}
	}
	return 0
}

func sortRows(rows [][]sif.Value, order []source.GroupOrder) {
	slices.SortStableFunc(rows, func(a, b []sif.Value) int { return compareRows(order, a, b) })
}

// appendSort adds the fields of a sort to those of a row, and returns the sort by their columns.
func appendSort(fields []source.Field, sort []source.Order) ([]source.Field, []source.GroupOrder) {
	order := make([]source.GroupOrder, len(sort))
	for i, o := range sort {
		order[i] = source.GroupOrder{Column: len(fields), Desc: o.Desc}
		fields = append(fields, o.Field)
	}
	return fields, order
}

func page(rows [][]sif.Value, offset, limit int) [][]sif.Value {
	rows = rows[min(offset, len(rows)):]
	return rows[:min(limit, len(rows))]
}

// After returns the condition that a row comes after the one with some values, in a sort that leaves no ties.
func After(sort []source.Order, values []sif.Value) source.Cond {
	var later source.Or
	var tied, bound source.Cond
	for i, o := range sort {
		null := source.IsNull{Field: o.Field}
		if values[i] == nil { // nothing comes after null
			tied = source.All(tied, null)
			continue
		}
		compare := func(ascending, descending sif.Operator) source.Cond {
			if o.Desc {
				ascending = descending
			}
			return source.Compare{Field: o.Field, Op: ascending, Value: values[i], Collated: o.Field.Property.Collated()}
		}
		beyond := compare(sif.Gt, sif.Lt)
		if !neverNull(o.Field) {
			beyond = source.Or{beyond, null}
		} else if i == 0 && len(sort) > 1 { // an index can start from this
			bound = compare(sif.Gte, sif.Lte)
		}
		later = append(later, source.All(tied, beyond))
		tied = source.All(tied, compare(sif.Eq, sif.Eq))
	}
	if len(later) == 1 {
		return source.All(bound, later[0])
	}
	return source.All(bound, later)
}

// neverNull reports whether a field is a part of the key. What is merely required may be missing in a store that others write.
func neverNull(f source.Field) bool {
	p := f.Property
	if f.Via != nil || f.Formula != nil || p.Entity == nil {
		return false
	}
	return slices.Contains(p.Entity.Key, p)
}
