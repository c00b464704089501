package sql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (t *tx) Update(ctx context.Context, e *ontology.Entity, key, changes source.Row) error {
	if len(changes) == 0 {
		return nil
	}
	q := t.newWriteQuery()
	s := &tableRef{table: q.table(e)}
	names, values := q.assignments(ctx, s.table, changes)
	for i := range names {
		names[i] += " = " + values[i]
	}
	return t.tracked(ctx, q, s.table, sif.Update, slices.Collect(maps.Keys(changes)), func() error {
		changed, err := t.execByKey(ctx, q, s, "UPDATE "+s.table.name+" SET "+strings.Join(names, ", "), e, key, changes)
		if err != nil || changed {
			return err
		}
		return t.confirmWrite(ctx, s.table, sif.Update, e, key, changes)
	})
}

func (t *tx) Delete(ctx context.Context, e *ontology.Entity, key source.Row) error {
	q := t.newWriteQuery()
	s := &tableRef{table: q.table(e)}
	return t.tracked(ctx, q, s.table, sif.Delete, nil, func() error {
		before, err := t.imageIfIntercepted(ctx, s.table, e, key)
		if err != nil {
			return err
		}
		changed, err := t.execByKey(ctx, q, s, "DELETE FROM "+s.table.name, e, key, nil)
		if err != nil || changed {
			return err
		}
		return t.confirmDelete(ctx, s.table, e, key, before)
	})
}

var _ source.Purger = (*Source)(nil)

// Purge is part of [source.Purger].
func (s *Source) Purge(ctx context.Context, e *ontology.Entity, where source.Cond) error {
	b, err := s.currentBinding(ctx)
	if err != nil {
		return err
	}
	t, err := s.begin(ctx, source.Write, s.dialect.traits().beginPurge)
	if err != nil {
		return err
	}
	defer t.Rollback()
	t.binding = b
	q := t.newWriteQuery()
	rows := &tableRef{table: q.table(e)}
	if _, err := t.exec(ctx, q, rows.table, "DELETE FROM "+rows.table.name+q.where(rows, where)); err != nil {
		return err
	}
	return t.Commit(ctx)
}

// newWriteQuery returns a query that has already failed if the transaction is read-only.
func (t *tx) newWriteQuery() *query {
	q := t.newQuery()
	if t.mode < source.Write {
		q.fail(&source.Error{Failure: source.Unsupported, Message: "a read-only transaction cannot write"})
	}
	return q
}

// assignments returns the columns of a row and their placeholders, always in one order.
func (q *query) assignments(ctx context.Context, t *table, row source.Row) (names, values []string) {
	for _, property := range slices.Sorted(maps.Keys(row)) {
		c := t.columns[property]
		if c == nil {
			q.failMissing(t.Entity + "." + property)
			continue
		}
		if t.Column(property).Vector != "" {
			text, _ := row[property].(string)
			names = append(names, q.vectorOf(t, property))
			values = append(values, q.embedding(ctx, text))
		}
		if t.Column(property).Expression == "" {
			names = append(names, c.name)
			values = append(values, c.stored.apply(q.bind(q.storedArgument(t, property, c, row[property]))))
		}
	}
	return names, values
}

// storedArgument returns the argument that writes a value to the column of a property.
func (q *query) storedArgument(t *table, property string, c *column, value sif.Value) any {
	v := c.toStored(value)
	if d, isDecimal := v.(sif.Decimal); isDecimal && c.storesFloats && !survivesAsFloat(d) {
		q.fail(&source.Error{Failure: source.Rejected, Message: fmt.Sprintf(
			"the source %s keeps %s of %s to about 15 digits, and would round %s", q.t.config.Name, property, t.Entity, d)})
	}
	if v != nil && c.write != nil {
		return c.write(v)
	}
	q.checkFinite(v)
	return q.d.argument(v)
}

// keyCond is the condition for the row with that key. For an entity without a key it matches nothing.
func keyCond(e *ontology.Entity, key source.Row) source.Cond {
	if len(e.Key) == 0 {
		return source.Or{}
	}
	var all source.And
	for _, p := range e.Key {
		all = append(all, source.Compare{Field: source.Field{Property: p}, Op: sif.Eq, Value: key[p.Name]})
	}
	return all
}

// execByKey runs an UPDATE or DELETE on the row with that key, and reports whether the database counted that row as written.
func (t *tx) execByKey(ctx context.Context, q *query, s *tableRef, text string, e *ontology.Entity, key, changes source.Row) (changed bool, err error) {
	for _, p := range e.Key {
		if key[p.Name] == nil { // SQLite lets an existing table have such rows
			return false, t.rejected("a row of %s has no %s, so the source %s cannot tell it from others", e.Name, p.Name, t.config.Name)
		}
	}
	result, err := t.execRow(ctx, q, rowWrite{s.table, e, key, changes}, text+q.where(s, keyCond(e, key)))
	if err == nil && result.changed > 1 {
		return false, t.keyNotUnique(e)
	}
	return result.changed == 1, err
}

func (t *tx) keyNotUnique(e *ontology.Entity) error {
	return t.rejected("several rows of %s have this key in the source %s", e.Name, t.config.Name)
}

func (*tx) rejected(format string, args ...any) error {
	return &source.Error{Failure: source.Rejected, Message: fmt.Sprintf(format, args...)}
}

func (t *tx) exec(ctx context.Context, q *query, target *table, text string) (execResult, error) {
	if q.err != nil {
		return execResult{}, q.err
	}
	text, args := q.render(text)
	start := time.Now()
	result, err := t.query(ctx, target, text, args, nil)
	source.Trace(ctx, text, args, int(result.changed), start)
	return result, err
}
