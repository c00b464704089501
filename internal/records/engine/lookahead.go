package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// lookupValues is how many values one query of a lookahead asks about.
const lookupValues = 10_000

// A lookahead holds the answers to queries that the rows of one create would otherwise each send. It only ever spares
// a query: what it does not know is asked of the store, and each change takes from it what may no longer hold.
// Its methods take a nil receiver for one that knows nothing.
type lookahead struct {
	outer *lookahead // of the create that this one's action follows from
	root  *ontology.Entity
	rows  int
	// vacancies are for uniqueness, and numbers for the generators.
	vacancies []*vacancy
	numbers   map[*ontology.Property]*vacancy
	// targets holds the rows that relations are set to: by a *target, a keyLookup or a nameLookup.
	targets map[any]*record
	// ownNamings are those that lead to the family that is being written, and ownTargets says that targets has rows of it.
	ownNamings []*naming
	ownTargets bool
	// matches holds the caller's rows that an upsert matches, by their [tupleOf].
	matches map[sif.Value]*record
}

// A vacancy lists values of some properties that no row has.
type vacancy struct {
	properties []*ontology.Property
	tuples     map[sif.Value]bool
}

// A keyLookup asks for the row of a table whose property has a value.
type keyLookup struct {
	view        *view
	entity      *ontology.Entity
	verb        sif.Verb
	withDeleted bool
	property    *ontology.Property
	value       sif.Value
}

func (tb *table) keyLookup(p *ontology.Property, v sif.Value) keyLookup {
	return keyLookup{tb.view, tb.entity, tb.verb, tb.withDeleted, p, v}
}

// tupleOf returns the values of some properties as one, or nil if any is null.
func tupleOf(properties []*ontology.Property, values source.Row) sif.Value {
	if len(properties) == 1 {
		return values[properties[0].Name]
	}
	parts := make([]string, len(properties))
	for i, p := range properties {
		if values[p.Name] == nil {
			return nil
		}
		parts[i] = quote(values[p.Name])
	}
	return strings.Join(parts, ",")
}

func (l *lookahead) target(asked any) *record {
	if l == nil {
		return nil
	}
	return l.targets[asked]
}

func (l *lookahead) keepTarget(asked any, r *record) {
	if l == nil {
		return
	}
	isOwn := r.entity.Root() == l.root
	if _, filtered := asked.(*target); filtered && isOwn { // a new row may match too
		return
	}
	l.targets[asked] = r
	l.ownTargets = l.ownTargets || isOwn
}

// isVacant reports whether it is known that no row of e's family has these values in a set of properties.
func (l *lookahead) isVacant(e *ontology.Entity, set []*ontology.Property, values source.Row) bool {
	return l != nil && e.Root() == l.root && slices.ContainsFunc(l.vacancies, func(v *vacancy) bool {
		return isSubset(v.properties, set) && v.tuples[tupleOf(v.properties, values)]
	})
}

// note forgets what a change may make untrue. That of an action may bear on any scope.
func (l *lookahead) note(c *change) {
	for ; l != nil; l = l.outer {
		isOwn := c.record.entity.Root() == l.root
		if c.cause != "" || (c.before != nil && l.ownTargets) {
			l.targets = map[any]*record{}
			l.ownTargets = false
		}
		if c.cause != "" && (isOwn || c.before != nil) {
			l.matches = nil
		}
		if !isOwn || c.after == nil {
			continue
		}
		for _, v := range l.vacancies {
			delete(v.tuples, tupleOf(v.properties, c.after))
		}
		for p, v := range l.numbers {
			delete(v.tuples, c.after[p.Name])
		}
		for _, n := range l.ownNamings {
			for _, name := range n.namesOf(c.after) {
				delete(l.targets, nameLookup{n, name})
			}
		}
	}
}

// lookAhead starts the lookahead of a create with rows. It reads nothing for one row, nor from a store that cannot search.
func (t *Tx) lookAhead(w *write) error {
	b := w.bulk
	l := &lookahead{outer: t.lookahead, root: w.entity.Root(), rows: len(b.rows), targets: map[any]*record{}}
	t.lookahead = l
	for _, h := range b.headers {
		for _, c := range h.columns {
			if c.naming != nil && c.naming.relation.To.Root() == l.root {
				l.ownNamings = append(l.ownNamings, c.naming)
			}
		}
	}
	if atomic, err := t.Atomic(); !atomic || len(b.rows) == 1 {
		return err
	}
	if err := t.lookUpTargets(b); err != nil {
		return err
	}
	for _, set := range uniqueSets(w.entity) {
		if err := t.lookUpSet(w, set); err != nil {
			return err
		}
	}
	return nil
}

// lookUpTargets reads the rows that the relations lead to.
func (t *Tx) lookUpTargets(b *bulk) error {
	values := map[*column]map[sif.Value]bool{}
	var columns []*column
	for _, row := range b.rows {
		for i := range row.columns {
			c := &row.columns[i]
			if c.targets == nil || c.fixed || row.values[i].value == nil {
				continue
			}
			if values[c] == nil {
				values[c] = map[sif.Value]bool{}
				columns = append(columns, c)
			}
			values[c][row.values[i].value] = true
		}
	}
	for _, c := range columns {
		for some := range slices.Chunk(slices.SortedFunc(maps.Keys(values[c]), ontology.Compare), min(lookupValues, t.session.Held)) {
			if err := t.lookUpColumn(c, some); err != nil && refusal(err) == nil { // a row that asks for itself is refused too, and named
				return err
			}
		}
	}
	return nil
}

func (t *Tx) lookUpColumn(c *column, values []sif.Value) error {
	if c.naming != nil {
		_, err := t.rowsNamed(c.naming, values)
		return err
	}
	key := c.property.Relation.Remote
	found, err := t.load(c.targets, exec.Among(source.Field{Property: key}, values), len(values))
	for _, r := range slices.Backward(found) {
		t.lookahead.keepTarget(c.targets.keyLookup(key, r.values[key.Name]), r)
	}
	return err
}

// lookUpSet finds out which of the rows' values in a unique set are vacant, and for an upsert which rows have the others.
// It goes by the part of the set that the rows give themselves: where that is vacant, the whole is.
func (t *Tx) lookUpSet(w *write, set []*ontology.Property) error {
	b := w.bulk
	given := slices.DeleteFunc(slices.Clone(set), func(p *ontology.Property) bool {
		return !slices.ContainsFunc(b.headers, func(h *header) bool { return h.columnOf(p) >= 0 })
	})
	if len(given) == 0 {
		return nil
	}
	v := &vacancy{properties: given, tuples: make(map[sif.Value]bool, len(b.rows))}
	taken := map[sif.Value]bool{}
	values := source.Row{}
	for rows := range slices.Chunk(b.rows, min(lookupValues, t.session.Held)) {
		asked := make([][]sif.Value, 0, len(rows))
		var tuples []sif.Value
		for _, row := range rows {
			one := make([]sif.Value, len(given))
			for i, p := range given {
				one[i] = t.lookahead.valueOf(row, p)
				values[p.Name] = one[i]
			}
			if id := tupleOf(given, values); id != nil {
				asked = append(asked, one)
				tuples = append(tuples, id)
			}
		}
		complete, err := t.lookUpTuples(w, given, asked, slices.Equal(set, b.on), taken)
		if err != nil && refusal(err) == nil {
			return err
		}
		for _, id := range tuples {
			if complete && !taken[id] {
				v.tuples[id] = true
			}
		}
	}
	t.lookahead.vacancies = append(t.lookahead.vacancies, v)
	return nil
}

// lookUpTuples adds to taken those of some tuples that a row has, and reports whether it has surely found them all.
func (t *Tx) lookUpTuples(w *write, properties []*ontology.Property, asked [][]sif.Value, matches bool, taken map[sif.Value]bool) (complete bool, _ error) {
	if len(asked) == 0 {
		return false, nil
	}
	q := source.Query{Limit: t.session.Held}
	lists := make([][]sif.Value, len(properties))
	for i, p := range properties {
		lists[i] = exec.Distinct(asked, i)
		q.Fields = append(q.Fields, source.Field{Property: p})
		q.Where = source.All(q.Where, collatedAmong(q.Fields[i], lists[i]))
	}
	found, err := t.query(t.allRows(w.entity.Root()), q)
	if err != nil || len(found) == 0 || len(found) == q.Limit {
		return err == nil && len(found) == 0, err
	}
	values := source.Row{}
	for _, row := range found {
		for i, p := range properties {
			values[p.Name] = row[i]
		}
		taken[tupleOf(properties, values)] = true
	}
	// A store may return a value in another spelling than it was asked for, and then there is no telling which one it is.
	complete = true
	for i, list := range lists {
		returned := exec.Distinct(found, i)
		complete = complete && len(list)-len(without(list, found, i)) == len(returned)
	}
	if matches {
		err = t.lookUpMatches(w.bulk, q)
	}
	return complete && err == nil, err
}

func (t *Tx) lookUpMatches(b *bulk, q source.Query) error {
	l := t.lookahead
	found, err := t.load(b.existing, q.Where, q.Limit)
	if l.matches == nil {
		l.matches = map[sif.Value]*record{}
	}
	for _, r := range found {
		id := tupleOf(b.on, r.values)
		if other, seen := l.matches[id]; seen && other != r { // the store does not keep them unique
			r = nil
		}
		l.matches[id] = r
	}
	return err
}

func (h *header) columnOf(p *ontology.Property) int {
	for i := range h.columns {
		if h.columns[i].property == p {
			return i
		}
	}
	return -1
}

// valueOf returns what a row is likely to give a property, or nil.
func (l *lookahead) valueOf(row plannedRow, p *ontology.Property) sif.Value {
	i := row.columnOf(p)
	if i < 0 {
		return nil
	}
	n := row.columns[i].naming
	if n == nil {
		return row.values[i].value
	}
	if r := l.target(nameLookup{n, row.values[i].value}); r != nil {
		return r.values[n.relation.Remote.Name]
	}
	return nil
}

// isTaken reports whether any row, even a deleted one, has a number of a series. For the rows of one create it asks about many at once.
func (t *Tx) isTaken(s series, n int64) (bool, error) {
	l := t.lookahead
	value := s.value(n)
	if l == nil || l.root != s.root || l.rows == 1 {
		return t.exists(t.everyRow(s.root), equals(s.property, value))
	}
	if v := l.numbers[s.property]; v != nil && v.tuples[value] {
		return false, nil
	}
	next := make([]sif.Value, min(l.rows, lookupValues, t.session.Held))
	for i := range next {
		next[i] = s.value(n + int64(i))
	}
	field := source.Field{Property: s.property}
	q := source.Query{Where: exec.Among(field, next), Fields: []source.Field{field}, Limit: len(next)}
	if s.pattern == nil {
		q.Where = source.All(source.Compare{Field: field, Op: sif.Gte, Value: value}, source.Compare{Field: field, Op: sif.Lte, Value: next[len(next)-1]})
	}
	found, err := t.query(t.everyRow(s.root), q)
	if err != nil {
		return false, err
	}
	if len(found) == q.Limit { // there may be more
		return t.exists(t.everyRow(s.root), equals(s.property, value))
	}
	v := &vacancy{tuples: make(map[sif.Value]bool, len(next))}
	for _, free := range without(next, found, 0) {
		v.tuples[free] = true
	}
	if l.numbers == nil {
		l.numbers = map[*ontology.Property]*vacancy{}
	}
	l.numbers[s.property] = v
	return !v.tuples[value], nil
}
