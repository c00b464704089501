package exec

import (
	"context"
	"slices"

	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// listBytes is the most that one query's list of keys may weigh. MySQL and
// MongoDB take 16 MiB in a request, and spelling a list can make it four times as long.
const listBytes = 2 << 20

// chunks splits a condition with a list that is too long into conditions
// which hold for the same rows between them. It returns nil if there is no need.
func chunks(where source.Cond) (parts []source.Cond) {
	all, _ := where.(source.And)
	if in, ok := where.(source.In); ok {
		all = source.And{in}
	}
	for i, cond := range all {
		in, _ := cond.(source.In)
		start := 0
		weight := 0
		cut := func(end int) {
			part := slices.Clone(all)
			part[i] = source.In{Field: in.Field, Values: in.Values[start:end], Collated: in.Collated}
			parts = append(parts, part)
			start = end
			weight = 0
		}
		for j, v := range in.Values {
			if weight > listBytes {
				cut(j)
			}
			text, _ := v.(string)
			weight += len(text) + 16
		}
		if parts != nil {
			cut(len(in.Values))
			return parts
		}
	}
	return nil
}

// ask sends a query that the store understands, in several parts if it is too long for one.
func (s *Session) ask(ctx context.Context, c *conn, q *source.Query) ([][]sif.Value, error) {
	parts := chunks(q.Where)
	if parts == nil {
		return c.tx.Find(ctx, q)
	}
	wide := widen(q)
	wide.Sort = q.Sort
	wide.Limit = q.Offset + q.Limit
	wide.Per = q.Per
	wide.PerLimit = q.PerLimit
	var rows [][]sif.Value
	for _, wide.Where = range parts {
		more, err := s.ask(ctx, c, wide)
		if err != nil {
			return nil, err
		}
		rows = page(ordered(q, append(rows, more...)), 0, wide.Limit)
	}
	return narrow(q, rows), nil
}

// widen returns a query for the fields of q, and then for those by which it sorts and keeps rows.
func widen(q *source.Query) *source.Query {
	wide := &source.Query{Entity: q.Entity, Where: q.Where}
	wide.Fields, _ = appendSort(slices.Clone(q.Fields), q.Sort)
	if q.Per != nil {
		wide.Fields = append(wide.Fields, source.Field{Property: q.Per})
	}
	return wide
}

// ordered applies q's Sort and Per to the rows of its widened query.
func ordered(q *source.Query, rows [][]sif.Value) [][]sif.Value {
	_, order := appendSort(slices.Clip(q.Fields), q.Sort)
	sortRows(rows, order)
	if q.Per == nil {
		return rows
	}
	seen := map[sif.Value]int{}
	return slices.DeleteFunc(rows, func(row []sif.Value) bool {
		seen[row[len(row)-1]]++
		return seen[row[len(row)-1]] > q.PerLimit
	})
}

// narrow returns q's page of the ordered rows, with its own fields.
func narrow(q *source.Query, rows [][]sif.Value) [][]sif.Value {
	rows = page(rows, q.Offset, q.Limit)
	for i := range rows {
		rows[i] = rows[i][:len(q.Fields)]
	}
	return rows
}
