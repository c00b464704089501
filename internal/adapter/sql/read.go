package sql

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (t *tx) Find(ctx context.Context, find *source.Query) ([][]sif.Value, error) {
	if t.nullsHideIndex(find) {
		// Nulls sort last, so a full page of non-null rows is the answer, and the index can serve that.
		nonNull := *find
		nonNull.Where = source.Not{Cond: source.IsNull{Field: find.Sort[0].Field}}
		rows, err := t.Find(ctx, &nonNull)
		if err != nil || len(rows) == find.Limit {
			return rows, err
		}
	}
	q := t.newQuery()
	text, types := q.find(find)
	return t.read(ctx, q, q.table(find.Entity), text, types)
}

// find returns the statement that answers a query, and how to read its rows.
func (q *query) find(find *source.Query) (text string, _ []resultColumn) {
	s := q.newTableRef(find.Entity)
	if q.t.joinsLate(find) {
		s.used = map[string]bool{}
	}
	columns, types := q.fields(s, find.Fields)
	if len(columns) == 0 {
		columns = []string{"1"}
	}
	keys := q.sortKeys(s, find)
	page := q.page(find.Limit, find.Offset)
	switch {
	case s.used != nil:
		inner := q.newTableRef(find.Entity)
		rest := q.where(inner, find.Where) + q.orderBy(q.sortKeys(inner, find)) + page
		picked := inner.alias + "." + strings.Join(slices.Sorted(maps.Keys(s.used)), ", "+inner.alias+".")
		text = "SELECT " + strings.Join(columns, ", ") + " FROM (SELECT " + picked + inner.from() + rest + ") " + s.alias + s.leftJoinClauses() + q.orderBy(keys)
	case find.Per == nil:
		where := q.where(s, find.Where)
		text = "SELECT " + strings.Join(columns, ", ") + s.from() + where + q.orderBy(keys) + page
	default:
		text = q.topNPerGroup(s, find, columns, keys) + page
	}
	return text, types
}

func (q *query) fields(s *tableRef, fields []source.Field) (columns []string, types []resultColumn) {
	columns = make([]string, len(fields))
	types = make([]resultColumn, len(fields))
	for i, f := range fields {
		o := q.field(s, f)
		columns[i] = o.exact()
		types[i] = o.result()
	}
	return columns, types
}

func (q *query) sortKeys(s *tableRef, find *source.Query) []sortKey {
	keys := make([]sortKey, len(find.Sort))
	for i, order := range find.Sort {
		o := q.field(s, order.Field)
		keys[i] = sortKey{o.sortKey(), order.Desc, o.outer || (o.nullable && !layout.ExcludesNull(find.Where, order.Field))}
	}
	return keys
}

// joinsLate reports whether a page is to be picked before other tables are
// joined to it. The planner would join every row that matches, and then sort.
func (t *tx) joinsLate(find *source.Query) bool {
	return !t.dialect.traits().sortsBeforeJoining && find.Per == nil && len(find.Sort) > 0 &&
		slices.ContainsFunc(find.Fields, func(f source.Field) bool { return f.Via != nil }) &&
		!slices.ContainsFunc(find.Sort, func(o source.Order) bool { return o.Field.Via != nil || o.Field.Rollup != nil })
}

// nullsHideIndex reports whether a whole table is sorted by an index that has its nulls at the wrong end.
func (t *tx) nullsHideIndex(find *source.Query) bool {
	traits := t.dialect.traits()
	if traits.indexedNullsLast || find.Where != nil || find.Per != nil || len(find.Sort) == 0 {
		return false
	}
	first := find.Sort[0]
	table := t.binding.tables[find.Entity.Root().Name]
	if first.Desc == traits.nullsSortLow || first.Field.Via != nil || table == nil {
		return false
	}
	c := table.columns[first.Field.Property.Name]
	return c != nil && c.nullable && c.indexed
}

// topNPerGroup keeps the first rows among those that share a value.
func (q *query) topNPerGroup(s *tableRef, find *source.Query, columns []string, keys []sortKey) string {
	per := q.column(s, find.Per).collated()
	order := q.orderBy(keys)
	var inner []string
	for i, column := range columns {
		columns[i] = "c" + strconv.Itoa(i)
		inner = append(inner, column+" AS "+columns[i])
	}
	outer := "SELECT " + strings.Join(columns, ", ") + " FROM "
	most := strconv.Itoa(find.PerLimit)
	// With an index, each group's first rows can be read without ranking all the others. Such a subquery can only be
	// run in a nested loop, which keeps its order. Without a sort on top, the rows are sent while the others are read.
	if groups, rest := groupsOf(find); q.d.traits().lateral && groups != nil && per.indexed && per.value == "" && per.zone == nil && per.codes == nil {
		where := " WHERE " + per.raw + " = g.value AND " + q.cond(s, rest)
		return outer + "unnest(" + per.parameter.apply(q.postgresArray(groups)) + "[]) g(value), LATERAL (SELECT " + strings.Join(inner, ", ") +
			s.from() + where + order + " LIMIT " + most + ") top"
	}
	for i, key := range keys {
		keys[i].text = "k" + strconv.Itoa(i)
		inner = append(inner, key.text+" AS "+keys[i].text)
	}
	where := q.where(s, find.Where)
	rank := "ROW_NUMBER() OVER (PARTITION BY " + per.exact() + order + ") AS n, "
	return outer + "(SELECT " + rank + strings.Join(inner, ", ") + s.from() + where + ") numbered WHERE n <= " + most + q.orderBy(keys)
}

// groupsOf returns the values of Per that a query asks for, if it lists them, and the rest of its condition.
func groupsOf(find *source.Query) (groups []sif.Value, rest source.And) {
	rest, isAnd := find.Where.(source.And)
	if !isAnd {
		rest = source.And{find.Where}
	}
	for i, cond := range rest {
		if in, ok := cond.(source.In); ok && in.Field.Property == find.Per && (in.Collated || !find.Per.Collated()) {
			return in.Values, slices.Delete(slices.Clone(rest), i, i+1)
		}
	}
	return nil, nil
}

// A sortKey is one term of an ORDER BY.
type sortKey struct {
	text           string
	desc, nullable bool
}

// orderBy returns an ORDER BY clause that puts nulls last in both directions.
func (q *query) orderBy(keys []sortKey) string {
	if len(keys) == 0 {
		return ""
	}
	traits := q.d.traits()
	terms := make([]string, len(keys))
	for i, key := range keys {
		terms[i] = key.text
		if key.desc {
			terms[i] += " DESC"
		}
		switch {
		case !key.nullable || key.desc == traits.nullsSortLow:
		case traits.nullsLast:
			terms[i] += " NULLS LAST"
		default:
			terms[i] = key.text + " IS NULL, " + terms[i]
		}
	}
	return " ORDER BY " + strings.Join(terms, ", ")
}

// page writes the limit as a literal, since a planner must know it to choose an index.
func (q *query) page(limit, offset int) string {
	text := " LIMIT " + strconv.Itoa(limit)
	if offset > 0 {
		text += " OFFSET " + q.bind(int64(offset))
	}
	return text
}

// read runs a statement and returns its rows.
func (t *tx) read(ctx context.Context, q *query, target *table, text string, types []resultColumn) (rows [][]sif.Value, _ error) {
	err := t.stream(ctx, q, target, text, types, func(row []sif.Value) error {
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// stream runs a statement and passes its rows on as they are decoded.
func (t *tx) stream(ctx context.Context, q *query, target *table, text string, types []resultColumn, each func([]sif.Value) error) error {
	if q.err != nil {
		return q.err
	}
	text, args := q.render(text)
	decoder := rowDecoder{types: types}
	var stopped error
	start := time.Now()
	_, err := t.query(ctx, target, text, args, func(cells [][]byte) error {
		row, err := decoder.decode(cells)
		if err != nil {
			return t.withKey(err, target, types, cells)
		}
		stopped = each(row)
		if stopped != nil {
			return &source.Error{Err: stopped} // which is not taken for the driver's
		}
		return nil
	})
	source.Trace(ctx, text, args, decoder.count, start)
	return cmp.Or(stopped, err)
}

// A rowDecoder reads the rows of one statement, with one allocation for many.
type rowDecoder struct {
	types []resultColumn
	// spare is how many values can be appended to a row.
	spare int
	slab  []sif.Value
	count int
}

func (d *rowDecoder) decode(cells [][]byte) (row []sif.Value, err error) {
	width := len(d.types) + d.spare
	d.count++
	if len(d.slab) < width {
		d.slab = make([]sif.Value, width*min(d.count, 64))
	}
	row = d.slab[:len(d.types):width]
	d.slab = d.slab[width:]
	for i, c := range d.types {
		if row[i], err = decode(c.Property, cells[i]); err != nil {
			return nil, err
		}
		row[i] = c.access.fromStored(row[i])
	}
	return row, nil
}

// withKey adds to the error for a cell the key of its row, as far as the other cells hold that.
func (t *tx) withKey(err error, target *table, types []resultColumn, cells [][]byte) error {
	return layout.WithKey(err, t.config, target.Entity, func(p *ontology.Property) (v sif.Value) {
		if i := slices.IndexFunc(types, func(c resultColumn) bool { return c.Property == p && !c.joined }); i >= 0 {
			v, _ = decode(p, cells[i]) // it is nil if the key is what cannot be read
			v = types[i].access.fromStored(v)
		}
		return v
	})
}
