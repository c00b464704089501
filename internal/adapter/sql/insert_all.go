package sql

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

const (
	// An INSERT has at most so many rows and arguments, which keeps its text short enough to stay prepared.
	insertRows, insertArguments = 250, 2500
	// insertBytes bounds its texts, well below the smallest packet that a server takes by default.
	insertBytes = 2 << 20
)

var _ source.BulkInserter = (*tx)(nil)

var errRowsDiffer = errors.New("the table does not hold the rows as they were inserted")

// A bulkInsertion adds rows to one table, with several in each INSERT.
type bulkInsertion struct {
	*tx
	target *table
	entity *ontology.Entity
	// properties are those with a column that can be written.
	properties []*ontology.Property
}

// InsertAll is part of [source.BulkInserter]. It declines where each row needs a look of its own.
func (t *tx) InsertAll(ctx context.Context, e *ontology.Entity, rows []source.Row) ([]source.Row, error) {
	q := t.newWriteQuery()
	in := &bulkInsertion{tx: t, target: q.table(e), entity: e}
	if q.err != nil {
		return nil, q.err
	}
	for _, p := range e.Stored() {
		if in.target.columns[p.Name] == nil || in.target.Column(p.Name).Vector != "" {
			return nil, source.ErrDeclined
		}
		if in.target.Column(p.Name).Expression == "" {
			in.properties = append(in.properties, p)
		}
	}
	if t.config.Managed {
		return in.intoManaged(ctx, rows)
	}
	return in.intoAdopted(ctx, rows)
}

func (in *bulkInsertion) intoManaged(ctx context.Context, rows []source.Row) (generated []source.Row, err error) {
	if layout.CountsRows(in.entity, rows) {
		return nil, source.ErrDeclined
	}
	if slices.ContainsFunc(in.properties, func(p *ontology.Property) bool { return p.Generate == ontology.GenerateDatabase }) {
		generated = make([]source.Row, len(rows))
		for i, row := range rows {
			if generated[i], err = layout.Generate(ctx, in.config, in.tx, in.entity, row); err != nil {
				return nil, err
			}
		}
		rows = generated
	}
	for len(rows) > 0 {
		columns, n := in.nextStatement(rows)
		if _, _, err := in.run(ctx, columns, rows[:n], false); err != nil {
			return nil, err
		}
		rows = rows[n:]
	}
	return generated, nil
}

// intoAdopted reads the rows back, since the database may have defaults, and may round. Of keys it can only tell those that are given or count up.
func (in *bulkInsertion) intoAdopted(ctx context.Context, rows []source.Row) (stored []source.Row, _ error) {
	how, err := in.startTracker().interception(ctx, in.target, sif.Create)
	if err != nil {
		return nil, err
	}
	key := in.entity.Key
	counted := slices.ContainsFunc(rows, func(row source.Row) bool {
		return slices.ContainsFunc(key, func(p *ontology.Property) bool { return row[p.Name] == nil })
	})
	givesKey := func(row source.Row) bool { return row[key[0].Name] != nil }
	if how.possible || (counted && (len(key) != 1 || key[0].Type != ontology.Integer || !in.target.columns[key[0].Name].serial || slices.ContainsFunc(rows, givesKey))) {
		return nil, source.ErrDeclined
	}
	for len(rows) > 0 {
		columns, n := in.nextStatement(rows)
		if len(columns) == 0 {
			return nil, errRowsDiffer
		}
		keys, result, err := in.run(ctx, columns, rows[:n], counted && in.binding.returning)
		if err != nil {
			return nil, err
		}
		// A statement takes its numbers in the order of its rows, whatever order it returns them in.
		slices.SortFunc(keys, func(a, b []sif.Value) int { return ontology.Compare(a[0], b[0]) })
		for i := len(keys); i < n; i++ {
			if counted {
				keys = append(keys, []sif.Value{result.lastID + int64(i)})
			} else {
				keys = append(keys, valuesOf(key, rows[i]))
			}
		}
		read, err := in.readBack(ctx, keys, rows[:n])
		if err != nil {
			return nil, err
		}
		stored = append(stored, read...)
		rows = rows[n:]
	}
	return stored, nil
}

func valuesOf(properties []*ontology.Property, row source.Row) []sif.Value {
	values := make([]sif.Value, len(properties))
	for i, p := range properties {
		values[i] = row[p.Name]
	}
	return values
}

// nextStatement returns the columns of the next INSERT, and how many of the rows it takes. A row may
// be given null for a column that it lacks, unless that has a default: rows must agree on those.
func (in *bulkInsertion) nextStatement(rows []source.Row) (columns []*ontology.Property, n int) {
	var defaulted []*ontology.Property
	for _, p := range in.properties {
		existing := in.target.columns[p.Name].existing
		hasDefault := existing != nil && (existing.Default || existing.Serial || existing.Computed)
		if hasDefault {
			defaulted = append(defaulted, p)
		}
		if gives(rows[0], p) || (!hasDefault && (existing == nil || slices.ContainsFunc(rows, func(row source.Row) bool { return gives(row, p) }))) {
			columns = append(columns, p)
		}
	}
	size := 0
	for n < min(len(rows), insertRows, max(1, insertArguments/max(1, len(columns)))) && size < insertBytes {
		if slices.ContainsFunc(defaulted, func(p *ontology.Property) bool { return gives(rows[0], p) != gives(rows[n], p) }) {
			break
		}
		for _, p := range columns {
			if p.Type.Textual() || p.Type == ontology.JSON {
				size += len(sif.Format(rows[n][p.Name]))
			}
		}
		n++
	}
	return columns, n
}

func gives(row source.Row, p *ontology.Property) bool {
	_, ok := row[p.Name]
	return ok
}

// run sends one INSERT, and returns the keys of its rows if it is asked to.
func (in *bulkInsertion) run(ctx context.Context, properties []*ontology.Property, rows []source.Row, returning bool) (keys [][]sif.Value, result execResult, _ error) {
	q := in.newQuery()
	columns := make([]*column, len(properties))
	for i, p := range properties {
		columns[i] = in.target.columns[p.Name]
	}
	args := make([]any, 0, len(rows)*len(columns))
	for _, row := range rows {
		for i, p := range properties {
			args = append(args, q.storedArgument(in.target, p.Name, columns[i], row[p.Name]))
		}
	}
	text, args := in.statement(columns, args)
	var each func([][]byte) error
	if returning {
		text += " RETURNING " + in.target.columns[in.entity.Key[0].Name].name
		each = func(cells [][]byte) error {
			key, err := strconv.ParseInt(string(cells[0]), 10, 64)
			keys = append(keys, []sif.Value{key})
			return err
		}
	}
	if q.err != nil {
		return nil, result, q.err
	}
	err := in.startTracker().track(ctx, in.target, sif.Create, len(rows), nil, func() (err error) {
		start := time.Now()
		result, err = in.query(ctx, in.target, text, args, each)
		source.Trace(ctx, text, args, len(rows), start)
		return err
	})
	if written := cmp.Or(len(keys), int(result.changed)); err == nil && written != len(rows) {
		err = errRowsDiffer
	}
	return keys, result, err
}

// statement returns the text of an INSERT with so many values, and its arguments in their order.
func (in *bulkInsertion) statement(columns []*column, values []any) (string, []any) {
	q := in.newQuery()
	q.args = values
	var text strings.Builder
	text.WriteString("INSERT INTO " + in.target.name + " (")
	for i, c := range columns {
		if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(c.name)
	}
	text.WriteString(") VALUES (")
	for i := range values {
		if i%len(columns) > 0 {
			text.WriteString(",")
		} else if i > 0 {
			text.WriteString("),(")
		}
		text.WriteString(columns[i%len(columns)].stored.apply(paramMark + strconv.Itoa(i) + paramMark))
	}
	text.WriteString(")")
	return q.render(text.String())
}

// readBack returns the rows with some keys, in their order. Each must have the texts and whole numbers that it was given, which shows that it is that row.
func (in *bulkInsertion) readBack(ctx context.Context, keys [][]sif.Value, given []source.Row) ([]source.Row, error) {
	e := in.entity
	properties := e.Stored()
	find := &source.Query{Entity: e, Limit: len(keys) + 1}
	for _, p := range properties {
		find.Fields = append(find.Fields, source.Field{Property: p})
	}
	if len(e.Key) == 1 {
		find.Where = source.In{Field: source.Field{Property: e.Key[0]}, Values: slices.Concat(keys...)}
	} else {
		var each source.Or
		for _, key := range keys {
			each = append(each, keyCond(e, rowOf(e.Key, key)))
		}
		find.Where = each
	}
	found, err := in.Find(ctx, find)
	if err != nil || len(found) != len(keys) {
		return nil, cmp.Or(err, errRowsDiffer)
	}
	byKey := make(map[string]source.Row, len(found))
	for _, values := range found {
		row := rowOf(properties, values)
		byKey[spellKey(valuesOf(e.Key, row))] = row
	}
	stored := make([]source.Row, len(keys))
	for i, key := range keys {
		stored[i] = byKey[spellKey(key)]
		differs := func(p *ontology.Property) bool {
			v := given[i][p.Name]
			return v != nil && (p.Type.Textual() || p.Type == ontology.Integer) && v != stored[i][p.Name]
		}
		if stored[i] == nil || slices.ContainsFunc(in.properties, differs) {
			return nil, errRowsDiffer
		}
	}
	return stored, nil
}

func spellKey(key []sif.Value) (text string) {
	for _, v := range key {
		text += strconv.Quote(sif.Format(v))
	}
	return text
}
