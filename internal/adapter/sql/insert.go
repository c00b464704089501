package sql

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An insertion is the INSERT of one row.
type insertion struct {
	*tx
	q      *query
	target *table
	entity *ontology.Entity
	row    source.Row
	// names and values are the statement's columns, and the SQL for each.
	names, values []string
	// overridesIdentity says that a column which is GENERATED ALWAYS AS IDENTITY is given a value.
	overridesIdentity bool
	// defaults holds the values of key columns whose defaults were evaluated beforehand, as the database
	// spells them, and serials what finds the value of each that counts up.
	defaults map[*column]string
	serials  map[*column]keyDefault
}

// A keyDefault is how the database fills a key column that an INSERT leaves out. With the zero value there is no telling.
type keyDefault struct {
	// expression gives a value as the column's default does. It is evaluated before the INSERT, in the default's place.
	expression string
	// serial says that the column counts up. Then last is SQL for the value that it took last, or empty if the driver reports that.
	serial bool
	last   string
}

func (t *tx) Insert(ctx context.Context, e *ontology.Entity, row source.Row) (_ source.Row, err error) {
	q := t.newWriteQuery()
	in := &insertion{tx: t, q: q, target: q.table(e), entity: e, row: row}
	ordered := t.commitOrderKey(in.target, e)
	if ordered != nil && row[e.Key[0].Name] == nil {
		in.set(ordered.name, q.d.traits().commitOrder)
	} else if in.row, err = layout.Generate(ctx, t.config, t, e, row); err != nil {
		return nil, err
	}
	names, values := q.assignments(ctx, in.target, in.writable())
	for i, name := range names {
		in.set(name, values[i])
	}
	if q.err != nil {
		return nil, q.err
	}
	// A receipt comes last, and in a table of our own nothing can skip it, so the commit can report how it went.
	if ordered != nil && row[e.Key[0].Name] == nil && t.pipelined && t.config.Managed {
		text, args := q.render(in.text())
		t.holdBack(call{text: text, args: args})
		return in.row, nil
	}
	if t.config.Managed || in.target.Internal() {
		return in.row, t.tracked(ctx, q, in.target, sif.Create, nil, func() error { return in.runAsGiven(ctx) })
	}
	var key source.Row
	err = t.tracked(ctx, q, in.target, sif.Create, nil, func() (err error) {
		key, err = in.runForKey(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	stored, err := t.fetch(ctx, e, key, e.Stored())
	if err == nil && stored == nil {
		err = t.notWritten(ctx, in.target, sif.Create)
	}
	return stored, err
}

// commitOrderKey returns the key column of an internal table that is numbered by the dialect's
// commitOrder, or nil. Reading the highest number instead would make any two writers conflict.
func (t *tx) commitOrderKey(target *table, e *ontology.Entity) *column {
	if t.dialect.traits().commitOrder == "" || !target.Internal() || e.Key[0].Generate != ontology.GenerateDatabase {
		return nil
	}
	return target.columns[e.Key[0].Name]
}

// writable returns the row without the values that the database computes. Those of read-only
// properties come from a row that is being restored, which also keeps its number.
func (in *insertion) writable() source.Row {
	row := in.row
	for _, p := range in.entity.Stored() {
		c := in.target.columns[p.Name]
		switch {
		case !p.ReadOnly || c == nil || c.existing == nil || !c.existing.Computed:
		case c.existing.Serial:
			in.overridesIdentity = in.overridesIdentity || row[p.Name] != nil
		default:
			row = maps.Clone(row)
			delete(row, p.Name)
		}
	}
	return row
}

func (in *insertion) set(name, value string) {
	in.names = append(in.names, name)
	in.values = append(in.values, value)
}

func (in *insertion) text() string {
	if len(in.names) == 0 {
		return "INSERT INTO " + in.target.name + " " + in.dialect.traits().defaultValues
	}
	overriding := ""
	if in.overridesIdentity {
		overriding = " OVERRIDING SYSTEM VALUE"
	}
	return "INSERT INTO " + in.target.name + " (" + strings.Join(in.names, ", ") + ")" + overriding + " VALUES (" + strings.Join(in.values, ", ") + ")"
}

// runAsGiven inserts a row whose key is all ours to make.
func (in *insertion) runAsGiven(ctx context.Context) error {
	result, err := in.execRow(ctx, in.q, rowWrite{in.target, in.entity, in.row, in.row}, in.text())
	if err != nil || result.changed > 0 {
		return err
	}
	return in.confirmWrite(ctx, in.target, sif.Create, in.entity, in.row, in.row)
}

// runForKey inserts the row and returns its key, which the database may have made or changed.
// Where the INSERT does not return that, the key is the one that has appeared among the candidates.
func (in *insertion) runForKey(ctx context.Context) (source.Row, error) {
	how, err := in.interception(ctx, in.target, sif.Create)
	if err != nil {
		return nil, err
	}
	returning := in.binding.returning && !how.byRule
	if !returning || how.possible {
		if err := in.evaluateDefaults(ctx, how.byRule); err != nil {
			return nil, err
		}
	}
	// Without an index the search for candidates reads the whole table, so it is the last resort.
	searchable := !returning || (how.possible && in.knowsKey())
	var before [][]sif.Value
	if searchable && len(in.serials) == 0 && (how.possible || !in.knowsKey()) {
		if before, err = in.candidates(ctx, 0); err != nil {
			return nil, err
		}
	}

	var keys [][]sif.Value
	var result execResult
	if returning {
		keys, err = in.read(ctx, in.q, in.target, in.text()+" RETURNING "+in.keyColumns(in.q), in.keyResults())
		result.changed = int64(len(keys))
	} else {
		result, err = in.exec(ctx, in.q, in.target, in.text())
	}
	if err != nil {
		return nil, err
	}
	if result.changed == 0 {
		in.noteIntercepted(in.target, sif.Create)
		searchable = searchable && (!how.byRule || len(in.serials) == 0) // the serial's last value may be an earlier row's
	}
	if len(keys) == 0 && searchable {
		if keys, err = in.candidates(ctx, result.lastID); err != nil {
			return nil, err
		}
		keys = slices.DeleteFunc(keys, func(key []sif.Value) bool {
			return slices.ContainsFunc(before, func(old []sif.Value) bool { return slices.Equal(old, key) })
		})
	}
	if len(keys) > 1 {
		return nil, in.keyNotUnique(in.entity)
	}
	if len(keys) == 0 {
		return nil, in.notWritten(ctx, in.target, sif.Create)
	}
	return rowOf(in.entity.Key, keys[0]), nil
}

// evaluateDefaults finds out how the parts of the key that the row lacks are filled, and puts into the statement those that can be known now.
// A serial is left to the INSERT, unless a rule may draw it twice or not at all.
func (in *insertion) evaluateDefaults(ctx context.Context, byRule bool) error {
	in.defaults = map[*column]string{}
	in.serials = map[*column]keyDefault{}
	for _, p := range in.entity.Key {
		c := in.target.columns[p.Name]
		if c == nil || in.row[p.Name] != nil {
			continue
		}
		how, err := in.dialect.keyDefault(ctx, in.tx, in.target, c)
		if err != nil {
			return err
		}
		if how.serial && (!byRule || how.expression == "") {
			in.serials[c] = how
			continue
		}
		if how.expression == "" || slices.Contains(in.names, c.name) {
			continue
		}
		value, err := in.queryStrings(ctx, "SELECT "+how.expression)
		if err != nil {
			return err
		}
		if value[0][0] != "" { // null or blank is there for a trigger to replace
			in.defaults[c] = value[0][0]
			in.set(c.name, in.q.bind(value[0][0]))
		}
	}
	return nil
}

// knowsKey reports whether each part of the key is given, or follows from its default.
func (in *insertion) knowsKey() bool {
	known := len(in.defaults) + len(in.serials)
	for _, p := range in.entity.Key {
		if in.row[p.Name] != nil {
			known++
		}
	}
	return known == len(in.entity.Key)
}

func (in *insertion) keyColumns(q *query) string {
	var columns []string
	for _, p := range in.entity.Key {
		columns = append(columns, q.column(&tableRef{table: in.target}, p).exact())
	}
	return strings.Join(columns, ", ")
}

func (in *insertion) keyResults() (results []resultColumn) {
	for _, p := range in.entity.Key {
		results = append(results, in.q.column(&tableRef{table: in.target}, p).result())
	}
	return results
}

// candidates returns the keys of the rows that may be the new one: those with what is known of its key and,
// if a trigger makes the rest, with its other values too.
func (in *insertion) candidates(ctx context.Context, lastID int64) ([][]sif.Value, error) {
	q := in.newQuery()
	var given source.And
	for _, p := range in.entity.Stored() {
		// A column may round or reformat the other types.
		exact := p.Type.Textual() || p.Type == ontology.Integer || p.Type == ontology.UUID
		identifies := slices.Contains(in.entity.Key, p) || (!in.knowsKey() && exact && in.target.Column(p.Name).Expression == "")
		if v := in.row[p.Name]; v != nil && identifies {
			given = append(given, source.Compare{Field: source.Field{Property: p}, Op: sif.Eq, Value: v})
		}
	}
	text := "SELECT " + in.keyColumns(q) + " FROM " + in.target.name + " WHERE " + q.cond(&tableRef{table: in.target}, given)
	for _, p := range in.entity.Key {
		c := in.target.columns[p.Name]
		if value, known := in.defaults[c]; known {
			text += " AND " + c.name + " = " + q.bind(value)
		} else if how := in.serials[c]; how.last != "" {
			text += " AND " + c.name + " = " + how.last
		} else if how.serial {
			text += " AND " + c.name + " = " + q.bind(lastID)
		}
	}
	return in.read(ctx, q, in.target, text, in.keyResults())
}

// fetch reads some properties of the row with that key. It returns nil if there is no such row.
func (t *tx) fetch(ctx context.Context, e *ontology.Entity, key source.Row, properties []*ontology.Property) (source.Row, error) {
	find := &source.Query{Entity: e, Where: keyCond(e, key), Limit: 2}
	for _, p := range properties {
		find.Fields = append(find.Fields, source.Field{Property: p})
	}
	rows, err := t.Find(ctx, find)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	if len(rows) > 1 {
		return nil, t.keyNotUnique(e)
	}
	return rowOf(properties, rows[0]), nil
}

func rowOf(properties []*ontology.Property, values []sif.Value) source.Row {
	row := source.Row{}
	for i, p := range properties {
		row[p.Name] = values[i]
	}
	return row
}
