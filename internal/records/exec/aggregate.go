package exec

import (
	"context"
	"slices"

	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file has a [source.Aggregator] work out a grouped block, in one pass for each measure.

// aggregate answers a grouped block, or a page of one, or returns [source.ErrDeclined].
func (s *Session) aggregate(ctx context.Context, block *source.Select, emit sink) error {
	groups := block
	if isPageOfGroups(block) {
		groups = block.From[0]
	}
	if _, held := s.held[groups]; held || !groups.Grouped || groups.Entity == nil {
		return source.ErrDeclined
	}
	passes, err := s.planPasses(ctx, groups)
	if err != nil {
		return err
	}
	var rows [][]sif.Value
	switch {
	case block == groups:
		rows, err = s.mergePasses(ctx, groups, passes)
	case len(passes) == 1 && passes[0].Fn != sif.CountDistinct && passes[0].By != nil:
		rows, err = s.pageOfPass(ctx, block, passes[0])
	default:
		err = source.ErrDeclined
	}
	if err != nil {
		return err
	}
	return streamOf(rows)(emit)
}

// isPageOfGroups reports whether a block does no more than sort and page the columns of a grouped one.
func isPageOfGroups(block *source.Select) bool {
	derived := func(f source.Field) bool { return f.Formula != nil || f.Via != nil }
	return len(block.From) == 1 && !block.Grouped && block.Where == nil && block.Fill == nil && block.Limit > 0 &&
		!slices.ContainsFunc(block.Columns, func(c source.Output) bool { return derived(c.Value) }) &&
		!slices.ContainsFunc(block.Sort, func(o source.Order) bool { return derived(o.Field) })
}

// planPasses returns an aggregate for each measure, after one that finds all the groups if the first measure would not.
func (s *Session) planPasses(ctx context.Context, block *source.Select) (passes []source.Aggregate, _ error) {
	c, err := s.readable(ctx, block.Entity)
	if err != nil {
		return nil, err
	}
	_, native := c.tx.(source.Aggregator)
	native = native && c.Queries && !s.overlaid(block.Entity.Root()) && s.nativeCond(c, block.Where) && chunks(block.Where) == nil
	takes := func(f source.Field) bool { return isPlainField(f) && s.nativeField(c, f) }
	all := source.Aggregate{Entity: block.Entity, Where: block.Where, Fn: sif.Count, Limit: s.Held + 1}
	for _, column := range block.Columns {
		m, isMeasure := column.Value.Formula.(source.Measure)
		if !isMeasure {
			g := asGroup(column.Value)
			native = native && takes(g.Field)
			all.Sort = append(all.Sort, source.GroupOrder{Column: len(all.By)})
			all.By = append(all.By, g)
			continue
		}
		native = native && s.nativeCond(c, m.Where) && (m.Of == nil || takes(*m.Of))
		if passes == nil && all.By != nil && (m.Where != nil || m.Fn == sif.CountDistinct) {
			passes = append(passes, all)
		}
		pass := all
		pass.Where = source.All(all.Where, m.Where)
		pass.Fn = m.Fn
		pass.Of = m.Of
		passes = append(passes, pass)
	}
	if !native {
		return nil, source.ErrDeclined
	}
	if passes == nil {
		passes = append(passes, all)
	}
	return passes, nil
}

// bucketEnds holds what makes a date of a bucket's name.
var bucketEnds = map[source.Bucket]string{source.Day: "", source.Month: "-01", source.Year: "-01-01"}

func asGroup(f source.Field) source.Group {
	call, _ := f.Formula.(source.Call)
	if _, isBucket := bucketEnds[source.Bucket(call.Unit)]; isBucket && call.Fn == source.Cut && f.Via == nil {
		return source.Group{Field: call.Args[0], Bucket: source.Bucket(call.Unit)}
	}
	return source.Group{Field: f}
}

// runPass returns the groups of an aggregate. Distinct values are counted as further groups, so a group may come several times.
func (s *Session) runPass(ctx context.Context, a source.Aggregate) ([][]sif.Value, error) {
	c, err := s.readable(ctx, a.Entity)
	if err != nil {
		return nil, err
	}
	if a.Fn == sif.CountDistinct {
		a.Sort = append(slices.Clip(a.Sort), source.GroupOrder{Column: len(a.By)})
		a.By = append(slices.Clip(a.By), source.Group{Field: *a.Of})
		a.Fn = sif.Count
		a.Of = nil
	}
	rows, err := c.tx.(source.Aggregator).Aggregate(ctx, &a)
	for _, row := range rows {
		for i, g := range a.By {
			if g.Bucket != "" && row[i] != nil {
				row[i] = sif.Date(sif.Format(row[i]) + bucketEnds[g.Bucket])
			}
		}
	}
	return rows, err
}

func (s *Session) pageOfPass(ctx context.Context, block *source.Select, a source.Aggregate) ([][]sif.Value, error) {
	column := func(f source.Field) int {
		return slices.IndexFunc(block.From[0].Columns, func(c source.Output) bool { return c.Property == f.Property })
	}
	a.Sort = nil
	for _, o := range block.Sort {
		a.Sort = append(a.Sort, source.GroupOrder{Column: column(o.Field), Desc: o.Desc})
	}
	if a.Sort == nil {
		return nil, source.ErrDeclined
	}
	a.Limit = block.Limit
	a.Offset = block.Offset
	rows, err := s.runPass(ctx, a)
	for i, row := range rows {
		rows[i] = make([]sif.Value, len(block.Columns))
		for j, c := range block.Columns {
			rows[i][j] = row[column(c.Value)]
		}
	}
	return rows, err
}

var errSpeltApart = sif.Error{
	Code: sif.Unsupported, Message: "the store's collation takes differently spelt groups for one, so their measures cannot be put together",
	Hint: "Ask for each measure in a find of its own, with its filters as those of the find.",
}

// mergePasses puts the answers to a block's passes side by side. Where there are too many groups for one answer, it declines.
func (s *Session) mergePasses(ctx context.Context, block *source.Select, passes []source.Aggregate) (rows [][]sif.Value, _ error) {
	keys := len(passes[0].By)
	var empty []sif.Value
	for _, c := range block.Columns[keys:] {
		v, err := Reduce(c.Value.Formula.(source.Measure).Fn, c.Property, nil)
		if err != nil {
			return nil, err
		}
		empty = append(empty, v)
	}
	byKey := map[string][]sif.Value{}
	if keys == 0 {
		rows = [][]sif.Value{empty}
		byKey[""] = empty
	}
	for i, pass := range passes {
		found, err := s.runPass(ctx, pass)
		if err != nil {
			return nil, err
		}
		if len(found) > s.Held {
			return nil, source.ErrDeclined
		}
		column := len(block.Columns) - len(passes) + i
		for _, group := range found {
			key := string(appendKey(nil, group[:keys]))
			if i == 0 && keys > 0 {
				byKey[key] = slices.Concat(group[:keys], empty)
				rows = append(rows, byKey[key])
			}
			if byKey[key] == nil {
				return nil, new(errSpeltApart)
			}
			if column >= keys {
				setMeasure(&byKey[key][column], pass.Fn, group[keys])
			}
		}
	}
	return rows, s.charge(rows...)
}

func setMeasure(cell *sif.Value, fn sif.Function, v sif.Value) {
	switch count, _ := (*cell).(int64); {
	case fn != sif.CountDistinct:
		*cell = v
	case v != nil:
		*cell = count + 1
	}
}
