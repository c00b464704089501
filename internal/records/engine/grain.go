package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file turns an aggregate into blocks in which nothing fans out. Each to-many path in a block repeats its rows,
// so measures share a block only if they follow the same ones, and the blocks' groups are then put side by side.

// A trail leads from a find's row to the rows of a to-many relation. The empty one stands for the row itself.
type trail = []source.Hop

// A grain is some measures that one block can work out.
type grain struct {
	paths    []trail
	measures []*measure
	// distinct, if set, tells apart the rows that its one measure counts, since its paths may repeat them within a group.
	distinct []source.Field
}

// manyPaths returns the starts of a field's path that end in a to-many relation, the shortest first.
func manyPaths(f source.Field) (paths []trail) {
	for i, hop := range f.Via {
		if r := hop.Relation; (r.Many && r.To.Link == nil) || r.From.Link != nil {
			paths = append(paths, f.Via[:i+1])
		}
	}
	return paths
}

func hasPath(paths []trail, p trail) bool {
	return slices.ContainsFunc(paths, func(other trail) bool { return formula.SamePath(other, p) })
}

func startsWith(p, start trail) bool {
	return len(start) <= len(p) && formula.SamePath(p[:len(start)], start)
}

// collecting returns a rewriter that adds to a list the paths that some choose of each field's.
func collecting(list *[]trail, choose func([]trail) []trail) formula.Rewriter {
	return formula.Leaves(func(f source.Field) source.Field {
		for _, p := range choose(manyPaths(f)) {
			if !hasPath(*list, p) {
				*list = append(*list, p)
			}
		}
		return f
	})
}

// reached returns the condition that the to-many paths of a term lead to rows, where a left join would otherwise pass for one.
// A stored value is null there, so it needs none unless that counts.
func reached(t term, nullCounts bool) (cond source.Cond) {
	if t.many == nil || (t.Via != nil && !nullCounts) {
		return nil
	}
	var paths []trail
	collecting(&paths, func(paths []trail) []trail { return paths[max(0, len(paths)-1):] }).Field(t.Field)
	for _, p := range paths {
		cond = source.All(cond, not(source.IsNull{Field: source.Field{Via: p, Property: p[len(p)-1].Relation.Remote}}))
	}
	return cond
}

// paths returns all the to-many paths of a measure's block, and those that lead to the rows which it counts once each.
func (g *grouping) paths(m *measure) (all, counted []trail) {
	every := collecting(&all, func(paths []trail) []trail { return paths })
	for _, key := range g.keys {
		every.Field(key.Field)
	}
	every.Where(m.where)
	if m.of != nil {
		every.Field(*m.of)
		collecting(&counted, func(paths []trail) []trail { return append([]trail{nil}, paths...)[len(paths):] }).Field(*m.of)
	}
	if counted == nil {
		counted = []trail{nil}
	}
	return all, counted
}

// grains sorts the measures into blocks.
func (f *frame) grains() (grains []*grain) {
	for _, m := range f.groups.measures {
		all, counted := f.groups.paths(m)
		own := &grain{paths: all, measures: []*measure{m}}
		deepest := slices.MaxFunc(counted, func(a, b trail) int { return len(a) - len(b) })
		if slices.ContainsFunc(counted, func(p trail) bool { return !startsWith(deepest, p) }) {
			f.fail(sif.Malformed, at(m.path, "field"), "Measure each by itself, and compute with the two measures.", "this is computed from the rows of two to-many relations, which are not paired")
		}
		if m.fn != sif.Min && m.fn != sif.Max && m.fn != sif.CountDistinct && f.repeats(all, counted, deepest) {
			own.distinct = f.identities(counted, m.path)
		}
		i := slices.IndexFunc(grains, own.sharesWith)
		if i < 0 {
			grains = append(grains, own)
		} else {
			grains[i].measures = append(grains[i].measures, m)
		}
	}
	if grains == nil {
		grains = []*grain{{}}
	}
	return grains
}

func (g *grain) isPlain() bool {
	return g.distinct == nil && (g.measures == nil || g.measures[0].fn != sif.Percentile)
}

func (g *grain) sharesWith(other *grain) bool {
	return g.isPlain() && other.isPlain() && len(g.paths) == len(other.paths) && !slices.ContainsFunc(g.paths, func(p trail) bool { return !hasPath(other.paths, p) })
}

// repeats reports whether a block with some paths may have one of the rows that a measure counts twice in a group.
func (f *frame) repeats(all, counted []trail, deepest trail) bool {
	if slices.ContainsFunc(all, func(p trail) bool { return !startsWith(deepest, p) }) {
		return true
	}
	// known says that a group and a counted row leave only one way to have come this far.
	known := hasPath(counted, nil) || f.groupsByKey()
	for i, hop := range deepest {
		r := hop.Relation
		if r.Inverse.Many && !known {
			return true
		}
		spreads := (r.Many && r.To.Link == nil) || r.From.Link != nil
		known = (known && !spreads) || hasPath(counted, deepest[:i+1])
	}
	return false
}

// groupsByKey reports whether each group has one row of the find's entity.
func (f *frame) groupsByKey() bool {
	e := f.entity
	return e != nil && len(e.Key) > 0 && !e.Root().InferredKey && !slices.ContainsFunc(e.Key, func(part *ontology.Property) bool {
		return !slices.ContainsFunc(f.groups.keys, func(key term) bool { return key.Property == part && key.Via == nil })
	})
}

// identities returns the keys of the rows that some paths lead to.
func (f *frame) identities(paths []trail, errorPath string) (keys []source.Field) {
	for _, p := range paths {
		e := f.entity
		if len(p) > 0 {
			e = p[len(p)-1].Relation.To
		}
		if len(e.Key) == 0 {
			f.fail(sif.Unsupported, errorPath, "Start from the rows of the to-many relation.", "%s has no key, so its rows cannot be counted once each here", e.Name)
		}
		for _, part := range e.Key {
			keys = append(keys, source.Field{Via: p, Property: part})
		}
	}
	return keys
}

// buildGroups makes the groups the input of the second block, once all measures are known. It returns how many blocks read the rows.
func (f *frame) buildGroups() int {
	g := f.groups
	grains := f.grains()
	blocks := make([]*source.Select, len(grains))
	for i, grain := range grains {
		blocks[i] = f.grainBlock(grain)
	}
	groups := blocks[0]
	if len(blocks) > 1 {
		groups = g.sideBySide(grains, blocks)
	}
	if g.given.Fill {
		groups = g.filled(groups)
	}
	for i := range g.keys {
		groups.Columns[i].Property = g.columns[i].Property
	}
	for i, m := range g.measures {
		groups.Columns[len(g.keys)+i].Property = m.column
	}
	f.block(1).From[0] = groups
	return len(blocks)
}

// over returns a block over another, with the first columns of that.
func over(input *source.Select, columns int) *source.Select {
	block := formula.Over(input)
	for i := range columns {
		formula.Add(block, formula.Column(input, i))
	}
	return block
}

// grainBlock returns the block whose columns are the keys and a grain's measures.
func (f *frame) grainBlock(grain *grain) *source.Select {
	keys := len(f.groups.keys)
	rows := new(*f.block(0))
	rows.Grouped = grain.isPlain() || grain.distinct != nil
	for _, key := range f.groups.keys {
		formula.Add(rows, key.Field)
	}
	if grain.isPlain() {
		for _, m := range grain.measures {
			formula.Add(rows, formula.Measure(m.fn, m.of, m.where))
		}
		return rows
	}
	m := grain.measures[0]
	value := formula.Add(rows, m.valueOrNull())
	for _, part := range grain.distinct {
		formula.Add(rows, part)
	}
	if m.fn == sif.Percentile {
		return percentileBlock(rows, keys, m.p.Field)
	}
	groups := over(rows, keys)
	groups.Grouped = true
	formula.Add(groups, formula.Measure(m.fn, &value, nil))
	return groups
}

var one = formula.Constant(&ontology.Property{Type: ontology.Integer}, int64(1))

// valueOrNull returns what a row gives to a measure, or null if it does not count. It stays in its group either way.
func (m *measure) valueOrNull() source.Field {
	where := m.where
	value := one
	switch {
	case m.of != nil && m.fn == sif.Count:
		where = source.All(where, not(source.IsNull{Field: *m.of}))
	case m.of != nil:
		value = *m.of
	}
	if where == nil && m.of != nil {
		return value
	}
	return onlyIf(where, value)
}

func onlyIf(when source.Cond, value source.Field) source.Field {
	if when == nil {
		when = source.And{}
	}
	choice := source.Choice{Branches: []source.Branch{{When: when, Then: value}}, Else: formula.Constant(value.Property, nil)}
	return source.Field{Property: formula.Like(value.Property), Formula: choice}
}

func arithmetic(fn sif.Function, args ...source.Field) source.Field {
	return formula.Call(source.Call{Fn: fn, Args: args})
}

// percentileBlock interpolates between the two values that lie around the place p·(n-1) in a group. Each counts by how near it is.
func percentileBlock(rows *source.Select, keys int, p source.Field) *source.Select {
	var per []source.Field
	for i := range keys {
		per = append(per, formula.Column(rows, i))
	}
	numbered := over(rows, keys+1)
	stored := formula.Column(rows, keys)
	number := formula.Add(numbered, formula.Place(sif.RowNumber, per, []source.Order{{Field: stored}}))
	count := formula.Add(numbered, formula.Window(sif.Count, &stored, per, nil))

	value := formula.Column(numbered, keys)
	distance := arithmetic(sif.Abs, arithmetic(sif.Subtract, arithmetic(sif.Subtract, number, one), arithmetic(sif.Multiply, p, arithmetic(sif.Subtract, count, one))))
	unit, _ := distance.Property.Parse(1)
	weighted := arithmetic(sif.Multiply, value, arithmetic(sif.Subtract, one, distance))
	groups := over(numbered, keys)
	groups.Grouped = true
	sum := formula.Add(groups, formula.Measure(sif.Sum, &weighted, source.Compare{Field: distance, Op: sif.Lt, Value: unit}))
	values := formula.Add(groups, formula.Measure(sif.Count, &value, nil))

	result := over(groups, keys)
	formula.Add(result, onlyIf(source.Compare{Field: values, Op: sif.Gt, Value: int64(0)}, sum))
	return result
}

// sideBySide joins the groups of several blocks, each of which has them all. A union with a second grouping does that
// in every store, also where a key is null or spelt in several ways.
func (g *grouping) sideBySide(grains []*grain, blocks []*source.Select) *source.Select {
	keys := len(g.keys)
	padded := make([]*source.Select, len(blocks))
	for i, block := range blocks {
		padded[i] = over(block, keys)
		for _, m := range g.measures {
			value := formula.Constant(m.column, nil)
			if own := slices.Index(grains[i].measures, m); own >= 0 {
				value = formula.Column(block, keys+own)
			}
			formula.Add(padded[i], value)
		}
	}
	groups := over(padded[0], keys)
	groups.From = padded
	groups.Grouped = true
	for i := range g.measures {
		formula.Add(groups, formula.Measure(sif.Max, new(formula.Column(padded[0], keys+i)), nil))
	}
	return groups
}

// filled adds the missing periods to some groups.
func (g *grouping) filled(groups *source.Select) *source.Select {
	period := g.periods()[0]
	block := over(groups, len(groups.Columns))
	block.Fill = &source.Fill{Keys: len(g.keys), Period: period, Unit: g.keys[period].span()}
	for _, m := range g.measures {
		var empty sif.Value
		if m.fn == sif.Count || m.fn == sif.CountDistinct || m.fn == sif.Sum {
			empty, _ = m.column.Parse(0)
		}
		block.Fill.Empty = append(block.Fill.Empty, empty)
	}
	return block
}
