package exec

import (
	"context"
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Find answers a query whose conditions and fields may lead anywhere, and be of any kind.
func (s *Session) Find(ctx context.Context, q *source.Query) ([][]sif.Value, error) {
	c, err := s.readable(ctx, q.Entity)
	switch {
	case err != nil:
		return nil, err
	case s.answers(c, q):
		return s.ask(ctx, c, q)
	case !isPlainQuery(q):
		return s.Select(ctx, asBlock(q))
	}
	return s.find(ctx, q)
}

// readable returns the open store of an entity.
func (s *Session) readable(ctx context.Context, e *ontology.Entity) (*conn, error) {
	c, err := s.conn(ctx, s.Home(e))
	if err == nil && c.Supports != nil && !c.Supports(e.Root(), sif.Find) {
		return nil, &sif.Error{Code: sif.Unsupported, Message: "the store of " + e.Name + " cannot be read"}
	}
	return c, err
}

// find answers a query that is plain but for what lies behind its hops.
func (s *Session) find(ctx context.Context, q *source.Query) ([][]sif.Value, error) {
	c, err := s.readable(ctx, q.Entity)
	if err != nil {
		return nil, err
	}
	exact := c.Queries && !s.overlaid(q.Entity.Root())
	local := *q
	local.Where, err = s.localize(ctx, c, q.Entity, q.Where)
	if err != nil || impossible(local.Where) {
		return nil, err
	}
	if exact && s.sorts(c, q) {
		return s.fetch(ctx, c, &local, true)
	}
	if pager, ok := c.tx.(KeyPager); ok && !s.overlaid(q.Entity.Root()) && allByKey(&local) {
		keys, err := pager.Keys(ctx, q.Entity.Root(), q.Offset, q.Limit)
		if err != nil || len(keys) == 0 {
			return nil, err
		}
		local.Where = source.In{Field: q.Sort[0].Field, Values: keys}
		local.Offset = 0
	}
	return s.sortInMemory(ctx, c, &local, exact)
}

// Answers reports whether a query that has been run went to its store as it was.
func (s *Session) Answers(q *source.Query) bool {
	return slices.ContainsFunc(s.open, func(c *conn) bool { return c.store == s.Home(q.Entity) && s.answers(c, q) })
}

func (s *Session) answers(c *conn, q *source.Query) bool {
	return c.Queries && !s.overlaid(q.Entity.Root()) && s.sorts(c, q) && s.nativeCond(c, q.Where) && s.nativeFields(c, q.Fields)
}

func (s *Session) sorts(c *conn, q *source.Query) bool {
	return !slices.ContainsFunc(q.Sort, func(o source.Order) bool { return !s.nativeField(c, o.Field) })
}

// A KeyPager is a transaction that cannot sort, but can say which keys are on a page of a whole family.
type KeyPager interface {
	Keys(ctx context.Context, root *ontology.Entity, offset, limit int) ([]sif.Value, error)
}

// allByKey reports whether a query pages through a whole family in the order of its one key.
func allByKey(q *source.Query) bool {
	key := q.Entity.Root().Key
	return len(conjuncts(q.Where)) == 0 && q.Per == nil && len(key) == 1 && len(q.Sort) == 1 &&
		!q.Sort[0].Desc && q.Sort[0].Field.Via == nil && q.Sort[0].Field.Property == key[0]
}

// Joins reports whether the store of an entity can work out these fields of its rows by itself.
func (s *Session) Joins(ctx context.Context, e *ontology.Entity, fields []source.Field) (bool, error) {
	c, err := s.conn(ctx, s.Home(e))
	return err == nil && s.nativeFields(c, fields), err
}

// sortInMemory loads every row that matches, and sorts and pages them here.
func (s *Session) sortInMemory(ctx context.Context, c *conn, q *source.Query, exact bool) ([][]sif.Value, error) {
	all := widen(q)
	all.Limit = s.Held + 1
	rows, err := s.fetch(ctx, c, all, exact)
	if err != nil {
		return nil, err
	}
	if len(rows) > s.Held {
		return nil, s.tooMany(q.Entity)
	}
	return narrow(q, ordered(q, rows)), nil
}

func (s *Session) tooMany(e *ontology.Entity) error {
	return limit.Exceeded("rowsHeld", "Narrow it with a filter on a property of "+e.Name+" itself.",
		"this needs more than %d rows of %s in memory", s.Held, e.Name)
}

// fetch runs a query whose condition and order the store understands, and fills in the fields that it does not.
func (s *Session) fetch(ctx context.Context, c *conn, q *source.Query, exact bool) (rows [][]sif.Value, err error) {
	native := *q
	native.Fields = make([]source.Field, len(q.Fields))
	var rest []*remainder
	for i, f := range q.Fields {
		var r *remainder
		native.Fields[i], r = s.split(c, f)
		if r != nil {
			rest = append(rest, r)
			r.column = i
		}
	}
	s.Active = c.store
	if exact {
		rows, err = s.ask(ctx, c, &native)
	} else {
		rows, err = s.scan(ctx, c, &native)
	}
	if err != nil || len(rows) == 0 || len(rest) == 0 {
		return rows, err
	}
	return rows, s.complete(ctx, rows, rest)
}

// scan takes the condition as a hint for the store, and applies it here to the
// rows that come back and to those that are pending.
func (s *Session) scan(ctx context.Context, c *conn, q *source.Query) ([][]sif.Value, error) {
	root := q.Entity.Root()
	stored := root.Stored()
	hint := source.Query{Entity: q.Entity, Where: q.Where, Limit: s.Held + 1}
	for _, p := range stored {
		hint.Fields = append(hint.Fields, source.Field{Property: p})
	}
	var found [][]sif.Value
	if !keyless(root, q.Where) {
		var err error
		if found, err = c.tx.Find(ctx, &hint); err != nil {
			return nil, err
		}
	}
	if len(found) > s.Held {
		return nil, s.tooMany(q.Entity)
	}
	var rows [][]sif.Value
	holds, err := s.Matcher(ctx, q.Where)
	if err != nil {
		return nil, err
	}
	overlaid := s.overlaid(root)
	keep := func(image source.Row) {
		if image != nil && holds(image) {
			row := make([]sif.Value, len(q.Fields))
			for i, f := range q.Fields {
				row[i] = image[f.Property.Name]
			}
			rows = append(rows, row)
		}
	}
	image := make(source.Row, len(stored))
	for _, values := range found {
		for i, p := range stored {
			image[p.Name] = values[i]
		}
		if !overlaid || s.pendingRowAt(root, Key(root, image)) == nil {
			keep(image)
		}
	}
	for _, p := range s.pending {
		if p.root == root {
			keep(p.image)
		}
	}
	return rows, nil
}

// keyless reports whether only a row that is yet to get its key from the store can match.
func keyless(root *ontology.Entity, where source.Cond) bool {
	return slices.ContainsFunc(conjuncts(where), func(c source.Cond) bool {
		null, ok := c.(source.IsNull)
		return ok && slices.Contains(root.Key, null.Field.Property)
	})
}

// A remainder is the part of a field that lies beyond its store: it starts from the value in a column.
type remainder struct {
	column int
	hop    source.Hop
	field  source.Field // as seen from where the hop leads; or the rollup over the hop
	rollup bool
}

// split returns what the store can give of a field, and what is then left to do.
func (s *Session) split(c *conn, f source.Field) (source.Field, *remainder) {
	for i, hop := range f.Via {
		if !s.nativeHop(c, hop) {
			return source.Field{Via: orNil(f.Via[:i]), Property: hop.Relation.Local},
				&remainder{hop: hop, field: source.Field{Via: orNil(f.Via[i+1:]), Property: f.Property, Rollup: f.Rollup}}
		}
	}
	if !s.nativeField(c, f) {
		return source.Field{Via: f.Via, Property: f.Rollup.Over.Relation.Local}, &remainder{hop: f.Rollup.Over, field: f, rollup: true}
	}
	return f, nil
}

// orNil keeps the promise that a field of the row itself has no Via.
func orNil(hops []source.Hop) []source.Hop {
	if len(hops) == 0 {
		return nil
	}
	return hops
}

// complete replaces the keys in the remainders' columns with the values that they lead to.
func (s *Session) complete(ctx context.Context, rows [][]sif.Value, rest []*remainder) error {
	for len(rest) > 0 {
		first := rest[0]
		if first.hop.Relation.On != nil {
			return errNeedsJoin(first.hop.Relation)
		}
		keys := Distinct(rows, rest[0].column)
		if first.rollup {
			values, err := s.rollups(ctx, first.field, keys)
			if err != nil {
				return err
			}
			for _, row := range rows {
				row[first.column] = values[row[first.column]]
			}
			rest = rest[1:]
			continue
		}
		// The fields of one row, as a relation step asks for them, share one query.
		n := 1
		for n < len(rest) && !rest[n].rollup && sameHop(first.hop, rest[n].hop) &&
			!slices.ContainsFunc(rows, func(row []sif.Value) bool { return row[first.column] != row[rest[n].column] }) {
			n++
		}
		if err := s.follow(ctx, rows, keys, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func sameHop(a, b source.Hop) bool {
	return a.Relation == b.Relation && a.Where == nil && b.Where == nil
}

func (s *Session) follow(ctx context.Context, rows [][]sif.Value, keys []sif.Value, group []*remainder) error {
	hop := group[0].hop
	remote := source.Field{Property: hop.Relation.Remote}
	q := source.Query{Entity: hop.Relation.To, Where: source.All(Among(remote, keys), hop.Where), Fields: []source.Field{remote}, Limit: len(keys) + 1}
	for _, r := range group {
		q.Fields = append(q.Fields, r.field)
	}
	targets, err := s.Find(ctx, &q)
	byKey := make(map[sif.Value][]sif.Value, len(targets))
	for _, target := range targets {
		byKey[target[0]] = target[1:]
	}
	for _, row := range rows {
		target := byKey[row[group[0].column]]
		for i, r := range group {
			row[r.column] = nil
			if target != nil {
				row[r.column] = target[i]
			}
		}
	}
	return err
}

// Distinct returns the different values of a column that are not null.
func Distinct(rows [][]sif.Value, column int) []sif.Value {
	var values []sif.Value
	seen := make(map[sif.Value]bool, len(rows))
	for _, row := range rows {
		if v := row[column]; v != nil && !seen[v] {
			seen[v] = true
			values = append(values, v)
		}
	}
	return values
}

// Among returns the condition that a field has one of some values, of which there may be none.
func Among(f source.Field, values []sif.Value) source.Cond {
	switch len(values) {
	case 0:
		return source.Or{}
	case 1:
		return source.Compare{Field: f, Op: sif.Eq, Value: values[0]}
	}
	return source.In{Field: f, Values: values}
}
