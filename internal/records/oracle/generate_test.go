package oracle_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A generator makes one random batch of finds, all valid. It asks the oracle for the types of names,
// and for values that they have, so that conditions fall on their boundaries.
type generator struct {
	*rand.Rand
	world   *world
	earlier map[string]*table
	single  []string // the earlier finds with at most one row
	names   int
}

// A vocabulary is the names that a part of a find may use, with rows on which to try them.
type vocabulary struct {
	*scope
	rows  []*row
	names []string
}

func (w *world) question(seed uint64) (ops []sif.Op) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), world: w, earlier: map[string]*table{}}
	for range pick(g.Rand, 0, 0, 0, 1, 1, 2) {
		op := g.find(false)
		op.As = g.newName("f")
		g.earlier[op.As] = w.find(op, g.earlier)
		if (op.Aggregate != nil && op.Aggregate.By == nil) || (op.Limit != nil && *op.Limit == 1) {
			g.single = append(g.single, op.As)
		}
		ops = append(ops, op)
	}
	return append(ops, g.find(true))
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) newName(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

func (g *generator) find(last bool) sif.Op {
	op := sif.Op{Op: sif.Find, Entity: pick(g.Rand, "Customer", "Customer", "Sale", "Sale", "Sale", "Line", "Line", "Product", "Tag", "Region")}
	if len(g.earlier) > 0 && g.oneIn(2) {
		op.Entity = ""
		op.From = &sif.Lookup{Ref: pick(g.Rand, sortedKeys(g.earlier)...)}
	}
	v := g.vocabulary(g.world.input(op, g.earlier))
	g.computeSome(&op, &v, g.IntN(4), false)
	if g.oneIn(2) {
		op.Filters, op.Either = g.where(v)
	}
	grouped := g.IntN(5) < 3
	if op.From == nil && g.oneIn(4) {
		op.Relations = g.steps(v.scope, 2, last && !grouped)
	}
	if grouped {
		op.Aggregate = g.aggregate(&op, v)
		dropUnread(&op)
		v.scope, v.rows = g.world.candidates(op, g.earlier)
		v.names = slices.Clone(v.table.columns)
	}
	v.windowRows = v.rows
	before := len(op.Compute)
	g.computeSome(&op, &v, g.IntN(4), true)
	if g.oneIn(3) {
		op.Having = g.filters(v)
	}
	op.Sort = g.sorts(v, g.IntN(3))
	if op.Aggregate == nil || len(op.Compute) > before {
		op.Fields = g.fields(op, v, last)
	}
	if g.oneIn(4) {
		op.Limit = new(pick(g.Rand, 1, 3, 7))
	}
	if op.Limit != nil && (!grouped || op.Aggregate.By != nil) {
		op.Offset = pick(g.Rand, 0, 0, 2)
	}
	return op
}

// dropUnread removes the computed values of rows that nothing reads, which would be taken for those of the groups.
func dropUnread(op *sif.Op) {
	for i, c := range slices.Backward(op.Compute) {
		if encoded, _ := json.Marshal(op); strings.Count(string(encoded), strconv.Quote(c.As)) == 1 {
			op.Compute = slices.Concat(op.Compute[:i], op.Compute[i+1:])
		}
	}
}

func (g *generator) fields(op sif.Op, v vocabulary, last bool) []string {
	fields := slices.Clone(v.table.key)
	for _, name := range v.names {
		wanted := op.Aggregate != nil || g.oneIn(4) || slices.ContainsFunc(op.Compute, func(c sif.Computed) bool { return c.As == name })
		isStep := slices.ContainsFunc(op.Relations, func(s sif.Step) bool { return s.Rel == name })
		if (wanted || fields == nil) && !isStep && !slices.Contains(fields, name) && (last || v.name(name).inside == nil) {
			fields = append(fields, name)
		}
	}
	return fields
}

func (g *generator) vocabulary(s *scope) vocabulary {
	v := vocabulary{s, s.table.rows, nil}
	for range 12 {
		v.names = append(v.names, g.path(s, s.table, 2))
	}
	return v
}

// path returns a name that leads through at most so many to-one relations.
func (g *generator) path(s *scope, t *table, depth int) string {
	names := slices.Clone(t.columns)
	if t.entity != nil {
		for _, d := range filter(t.entity.Definitions, (*ontology.Definition).OfRow) {
			names = append(names, d.Name)
		}
	}
	name := pick(g.Rand, names...)
	switch typ := t.types[name]; {
	case typ.target != nil && depth > 0 && !g.oneIn(4):
		return name + "." + g.path(s, typ.target, depth-1)
	case typ.kind == document:
		return name + pick(g.Rand, ".age", ".age", ".home.city", ".likes")
	case typ.kind == date && typ.period == "" && g.oneIn(3):
		return name + pick(g.Rand, ":week", ":month", ":quarter", ":year", ":weekday", ":monthOfYear")
	case typ.kind == instant && typ.period == "" && g.oneIn(2):
		return name + pick(g.Rand, ":hour", ":day", ":week", ":month", ":quarter", ":year", ":weekday", ":hourOfDay", ":monthOfYear")
	}
	return name
}

// toMany returns paths of one to three relations from an entity, each of which ends in a to-many, and names at their ends.
func (g *generator) toMany(s *scope) (relations, names []string) {
	e := s.table.entity
	prefix := ""
	for range 1 + g.IntN(3) {
		rel := pick(g.Rand, e.Relations...)
		e = rel.To
		if rel.Many {
			relations = append(relations, prefix+rel.Name)
		}
		prefix += rel.Name + "."
		for range 4 * min(1, len(relations)) {
			names = append(names, prefix+g.path(s, s.tables[e.Name], 0))
		}
	}
	return relations, names
}

// choose returns a name whose expr passes a test, or "". Nothing is built on a value whose last digits may vary.
func (g *generator) choose(v vocabulary, fits func(expr) bool) string {
	for _, i := range g.Perm(len(v.names)) {
		if e := v.name(v.names[i]); !e.rounded && e.scale < 12 && fits(e) {
			return v.names[i]
		}
	}
	return ""
}

func anything(expr) bool     { return true }
func isNumber(e expr) bool   { return e.numeric() && e.target == nil }
func isFixed(e expr) bool    { return isNumber(e) && !e.anyScale }
func isSummable(e expr) bool { return isNumber(e) || e.inside != nil }
func isText(e expr) bool     { return e.kind == text && e.members == nil }
func isTime(e expr) bool     { return e.temporal() && e.period == "" }
func isOrdered(e expr) bool  { return e.kind != boolean && e.inside == nil }

// alike returns the test of whether a value can be compared with, or stand in for, one of some type.
func alike(t valueType) func(expr) bool {
	return func(e expr) bool {
		sameKind := e.kind == t.kind || (e.numeric() && t.numeric()) || (isTime(e) && t.temporal())
		return sameKind && e.period == t.period && slices.Equal(e.members, t.members) && e.inside == nil
	}
}

// sample returns a value that an expr has, or failing that any of its type.
func (g *generator) sample(v vocabulary, e expr) sif.Value {
	for range 3 * min(1, len(v.rows)) {
		if found := e.eval(pick(g.Rand, bindings(pick(g.Rand, v.rows...), e.hops)...)); found != nil && found != "" {
			return e.literal(found)
		}
	}
	typ := e.valueType
	typ.target = nil
	if typ.period != "" {
		return e.literal(v.cut(v.now, instant, typ.period))
	}
	return e.literal(randomValue(g.Rand, typ))
}

func (g *generator) where(v vocabulary) (sif.Filters, []sif.Filters) {
	if g.oneIn(4) {
		if a := g.filters(v); a != nil {
			return nil, []sif.Filters{a, g.filters(v)}
		}
	}
	return g.filters(v), nil
}

func (g *generator) filters(v vocabulary) (filters sif.Filters) {
	for range pick(g.Rand, 1, 1, 2) {
		if name := g.choose(v, anything); name != "" {
			if filters == nil {
				filters = sif.Filters{}
			}
			op, operand := g.condition(v, v.name(name))
			filters[name] = sif.Condition{op: operand}
		}
	}
	return filters
}

func (g *generator) condition(v vocabulary, e expr) (sif.Operator, sif.Value) {
	op := pick(g.Rand, sif.Eq, sif.Ne, sif.Ne, sif.Gt, sif.Gte, sif.Gte, sif.Lt, sif.Lte, sif.Lte)
	if e.kind == boolean {
		op = pick(g.Rand, sif.Eq, sif.Ne)
	}
	if e.inside != nil && g.oneIn(3) {
		return sif.Has, pick[sif.Value](g.Rand, "tea", json.Number("3"))
	}
	if g.oneIn(2) {
		e = e.number()
	}
	membership := pick(g.Rand, sif.In, sif.NotIn)
	if from, field := g.earlierField(sortedKeys(g.earlier), e.valueType); field != "" && e.inside == nil && g.oneIn(2) {
		if slices.Contains(g.single, from) {
			return op, sif.Operand{From: from, Field: field}
		}
		if v.earlier[from].types[field].kind == e.kind {
			return membership, sif.Operand{From: from, Field: field}
		}
	}
	switch other := g.choose(v, alike(e.valueType)); {
	case g.oneIn(10):
		return pick(g.Rand, sif.Eq, sif.Ne, sif.Ne), nil
	case g.oneIn(7):
		return membership, []sif.Value{g.sample(v, e), g.sample(v, e)}
	case other != "" && g.oneIn(4):
		return op, sif.Operand{Field: other}
	case isText(e) && g.oneIn(5):
		return pick(g.Rand, sif.ContainsInOrder, sif.NotContainsInOrder), []sif.Value{pick(g.Rand, "a", "S", "%"), pick(g.Rand, "N", "e", "_")}
	case isText(e) && g.oneIn(2):
		return pick(g.Rand, sif.Contains, sif.NotContains, sif.StartsWith, sif.EndsWith, sif.EqIgnoreCase), pick(g.Rand, "ANN", "ss", "strasse", "É", "_", "\\", "e", "oslo")
	case isTime(e) && g.oneIn(2):
		return op, pick(g.Rand, pick(g.Rand, days...), pick(g.Rand, days...), "today", "now", "today:month", "today:week")
	}
	return op, g.sample(v, e)
}

// earlierField returns a column of one of some earlier finds that is like a type, or none.
func (g *generator) earlierField(among []string, typ valueType) (from, field string) {
	if len(among) == 0 {
		return "", ""
	}
	from = pick(g.Rand, among...)
	s := &scope{world: g.world, table: g.earlier[from]}
	return from, g.choose(vocabulary{scope: s, names: s.table.columns}, alike(typ))
}

func (g *generator) sorts(v vocabulary, n int) (sorts []sif.Sort) {
	for range n {
		name := g.choose(v, anything)
		if name != "" && !slices.ContainsFunc(sorts, func(s sif.Sort) bool { return s.Field == name }) {
			sorts = append(sorts, sif.Sort{Field: name, Dir: pick(g.Rand, sif.Asc, sif.Desc)})
		}
	}
	return sorts
}

func (g *generator) steps(s *scope, depth int, shown bool) []sif.Step {
	rel := pick(g.Rand, s.table.entity.Relations...)
	v := g.vocabulary(s.on(s.tables[rel.To.Name]))
	step := sif.Step{Rel: rel.Name, Fields: []string{}, Match: pick(g.Rand, "", "", sif.Some, sif.None, sif.Optional)}
	if !shown && step.Match != sif.None {
		step.Match = sif.Some
	}
	if !g.oneIn(3) {
		step.Filters, step.Either = g.where(v)
	}
	shown = shown && step.Match != sif.None
	if depth > 1 && g.oneIn(3) {
		step.Relations = g.steps(v.scope, depth-1, shown)
	}
	if shown {
		step.Fields = g.fields(sif.Op{Relations: step.Relations}, v, true)
	}
	if shown && rel.Many {
		step.Sort = g.sorts(v, g.IntN(2))
		step.Limit = pick(g.Rand, nil, new(1), new(2))
	}
	return []sif.Step{step}
}

func (g *generator) aggregate(op *sif.Op, v vocabulary) *sif.Aggregate {
	a := new(sif.Aggregate)
	far := v
	var relations []string
	for i := 0; op.From == nil && i < g.IntN(3); i++ {
		more, names := g.toMany(v.scope)
		relations = append(relations, more...)
		far.names = slices.Concat(far.names, names)
	}
	if relations != nil && g.oneIn(3) {
		if c := (sif.Computed{As: g.newName("c"), Fn: pick(g.Rand, sif.Multiply, sif.Coalesce), Of: []sif.Value{g.choose(far, isFixed), g.choose(far, isFixed)}}); c.Of[0] != "" && paired(far, c) {
			op.Compute = append(op.Compute, c)
			far.computed = op.Compute
			far.names = slices.Concat(far.names, []string{c.As, c.As, c.As})
		}
	}
	periods := 0
	for range pick(g.Rand, 0, 1, 1, 1, 2, 2, 3) {
		if name := g.choose(pick(g.Rand, v, far), anything); name != "" && !slices.Contains(a.By, name) {
			a.By = append(a.By, name)
			if period := v.name(name).period; period != "" || v.name(name).kind == date {
				periods++
				a.Fill = periods == 1 && months[period] > 0 && strings.HasSuffix(name, string(period)) && op.From == nil && !g.oneIn(3)
			}
		}
	}
	for len(a.Measures) < 1+g.IntN(3) && (a.By == nil || a.Fill || !g.oneIn(12)) {
		m := g.measure(far, relations)
		if !slices.ContainsFunc(a.Measures, func(other sif.Measure) bool { return other.As == m.As }) {
			a.Measures = append(a.Measures, m)
		}
	}
	return a
}

// paired reports whether the to-many paths of a computed value lie along one.
func paired(v vocabulary, c sif.Computed) bool {
	paths := filter(v.compute(c).counted, func(path string) bool { return path != "" })
	return len(paths) < 2 || strings.HasPrefix(slices.Max(paths)+".", slices.Min(paths)+".")
}

func (g *generator) measure(v vocabulary, relations []string) sif.Measure {
	m := sif.Measure{As: g.newName("m"), Fn: pick(g.Rand, append(sif.MeasureFunctions(), sif.Sum, sif.Count)...)}
	if g.oneIn(3) {
		m.Filters, m.Either = g.where(v)
	}
	if e := v.table.entity; e != nil && g.oneIn(5) {
		for _, i := range g.Perm(len(e.Definitions)) {
			switch d := e.Definitions[i]; {
			case d.Measure != nil && m.Filters != nil:
				return sif.Measure{As: m.As, Field: d.Name, Filters: m.Filters}
			case !d.OfRow():
				return sif.Measure{As: d.Name}
			}
		}
	}
	switch m.Fn {
	case sif.Count:
		m.Field = pick(g.Rand, append(relations, "", g.choose(v, isOrdered))...)
	case sif.CountDistinct:
		m.Field = g.choose(v, anything)
	case sif.Min, sif.Max:
		m.Field = g.choose(v, isOrdered)
	case sif.Avg:
		m.Field = g.choose(v, isFixed)
	default:
		m.Field = g.choose(v, isSummable)
	}
	if m.Field == "" {
		m.Fn = sif.Count
	}
	if m.Fn == sif.Percentile {
		m.P = json.Number(pick(g.Rand, "0", "0.25", "0.333", "0.9", "1"))
	}
	return m
}

// computeSome adds up to n computed values to a find, and their names to a vocabulary.
func (g *generator) computeSome(op *sif.Op, v *vocabulary, n int, windows bool) {
	for range n {
		c := g.computed(*v)
		if windows && g.oneIn(2) {
			c = g.window(*v)
		}
		if slices.Contains(c.Of, "") {
			continue
		}
		c.As = g.newName("c")
		op.Compute = append(op.Compute, c)
		v.computed = append(slices.Clone(v.computed), c)
		v.names = append(v.names, c.As, c.As, c.As)
	}
}

func (g *generator) number() json.Number {
	return json.Number(pick(g.Rand, "0", "2", "3", "-7", "100", "0.5", "1.25", "-0.125"))
}

func (g *generator) computed(v vocabulary) sif.Computed {
	c := sif.Computed{Fn: pick(g.Rand, sif.ComputeFunctions()[:12]...)}
	second := func(fits func(expr) bool, literal sif.Value) sif.Value {
		if from, field := g.earlierField(g.single, integer); field != "" && isNumber(v.operand(literal)) {
			if e := (expr{valueType: g.earlier[from].types[field]}); fits(e) {
				return sif.Operand{From: from, Field: field}
			}
		}
		return pick[sif.Value](g.Rand, literal, g.choose(v, fits), g.choose(v, fits))
	}
	switch c.Fn {
	case sif.Plus, sif.Subtract, sif.Multiply:
		c.Of = []sif.Value{g.choose(v, isSummable), second(isNumber, g.number())}
	case sif.Divide:
		c.Of = []sif.Value{g.choose(v, isFixed), second(isFixed, g.number())}
		c.Places = pick(g.Rand, nil, nil, new(0), new(2))
	case sif.Abs:
		c.Of = []sif.Value{g.choose(v, isSummable)}
	case sif.Round:
		c.Of = []sif.Value{g.choose(v, isSummable)}
		c.Places = new(g.IntN(3))
	case sif.Elapsed:
		c.Of = []sif.Value{g.choose(v, isTime), second(isTime, pick(g.Rand, "today", "now", "2024-02-29"))}
		c.Unit = pick(g.Rand, sif.Units()...)
	case sif.Shift:
		name := g.choose(v, isTime)
		small := pick(g.Rand, append(filter(v.names, func(n string) bool { return strings.HasSuffix(n, "quantity") || n == "id" }), "")...)
		c.Of = []sif.Value{name, json.Number(fmt.Sprint(pick(g.Rand, 1, 1, -1, 2, -13, 30)))}
		if small != "" {
			c.Of[1] = small
		}
		c.Unit = pick(g.Rand, sif.Units()[3:]...)
		if name != "" && v.name(name).kind == instant {
			c.Unit = pick(g.Rand, sif.Units()...)
		}
	case sif.Length:
		c.Of = []sif.Value{g.choose(v, isText)}
	case sif.Substring:
		c.Of = []sif.Value{g.choose(v, isText), json.Number(fmt.Sprint(1 + g.IntN(4))), json.Number(fmt.Sprint(1 + g.IntN(3)))}
	default:
		g.alternatives(v, &c)
	}
	return c
}

// alternatives completes a coalesce or a case.
func (g *generator) alternatives(v vocabulary, c *sif.Computed) {
	name := g.choose(v, func(e expr) bool { return e.inside == nil && e.period == "" && e.target == nil })
	if name == "" {
		c.Of = []sif.Value{""}
		return
	}
	other := g.choose(v, alike(v.name(name).valueType))
	if c.Fn == sif.Coalesce {
		c.Of = []sif.Value{name, other}
		if e := v.name(name); isText(e) {
			c.Of = append(c.Of, sif.Operand{Value: "none"})
		}
		return
	}
	values := pick(g.Rand,
		[]sif.Value{"high", "Low", "low "}, []sif.Value{g.number(), g.number(), g.number()},
		[]sif.Value{sif.Operand{Field: name}, sif.Operand{Field: other}, sif.Operand{Field: name}})
	for _, then := range values[:1+g.IntN(2)] {
		filters, either := g.where(v)
		c.Cases = append(c.Cases, sif.Branch{Filters: filters, Either: either, Value: then})
	}
	c.Else = pick(g.Rand, nil, values[2], values[2])
}

func (g *generator) window(v vocabulary) sif.Computed {
	c := sif.Computed{Fn: pick(g.Rand, sif.WindowFunctions()...)}
	if per := g.choose(v, anything); per != "" && g.oneIn(2) {
		c.Per = []string{per}
	}
	switch c.Fn {
	case sif.Rank, sif.DenseRank, sif.RowNumber:
		c.Sort = g.sorts(v, 1+g.IntN(2))
		if c.Sort == nil {
			c.Of = []sif.Value{""}
		}
	case sif.Running:
		c.Of = []sif.Value{g.choose(v, isNumber)}
		c.Sort = g.sorts(v, g.IntN(2))
	case sif.Previous:
		c.Of = []sif.Value{g.choose(v, func(e expr) bool { return e.inside == nil })}
		c.Sort = g.sorts(v, g.IntN(2))
	case sif.Count:
		c.Of = pick(g.Rand, nil, []sif.Value{g.choose(v, isOrdered)})
	case sif.Min, sif.Max:
		c.Of = []sif.Value{g.choose(v, isOrdered)}
	default:
		c.Of = []sif.Value{g.choose(v, isFixed)}
	}
	return c
}
