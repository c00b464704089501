package engine

import (
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// allRows returns the table of an entity without any caller's scope. It is for the reads
// that keep the data consistent, whose rows never reach a caller: uniqueness, cascades and expressions.
func (t *Tx) allRows(e *ontology.Entity) *table {
	if t.author == nil { // a batch that only reads seldom needs it
		t.author = t.engine.authorView(t.plan.view.caller, t.plan.view.now)
	}
	return t.author.table(e, anyVerb)
}

// query runs a query of the transaction's own on the rows of a table. It sees the new rows that were queued.
func (t *Tx) query(rows *table, q source.Query) ([][]sif.Value, error) {
	if err := t.flush(); err != nil {
		return nil, err
	}
	q.Entity = rows.entity
	q.Where = source.All(q.Where, rows.scope())
	return t.session.Find(t.ctx, &q)
}

// load returns the first rows of a table that match, in the order of their keys.
func (t *Tx) load(from *table, where source.Cond, most int) ([]*record, error) {
	q := source.Query{Where: where, Limit: most}
	for _, p := range from.entity.Key {
		q.Sort = append(q.Sort, source.Order{Field: source.Field{Property: p}})
	}
	return t.loadQuery(from, q)
}

// loadQuery returns the rows of a query, whatever its fields are.
func (t *Tx) loadQuery(from *table, q source.Query) ([]*record, error) {
	e := from.entity
	q.Fields = t.engine.stored[e.Root()]
	rows, err := t.query(from, q)
	if err != nil {
		return nil, err
	}
	records := make([]*record, len(rows))
	for i, row := range rows {
		r := &record{tx: t, entity: e, values: make(source.Row, len(row))}
		for j, f := range q.Fields {
			r.values[f.Property.Name] = row[j]
		}
		if name, ok := r.values[ontology.TypeName].(string); ok {
			r.entity = t.engine.domain.Ontology.Entity(name)
			if r.entity == nil || r.entity.Root() != e.Root() {
				return nil, errUnknownType
			}
		}
		r.original = r.values
		if known := t.records[r.id()]; known != nil && len(e.Key) > 0 {
			r = known
		}
		t.records[r.id()] = r
		records[i] = r
	}
	return records, nil
}

// exists reports whether any row of a table matches.
func (t *Tx) exists(in *table, where source.Cond) (bool, error) {
	rows, err := t.query(in, source.Query{Where: where, Fields: t.engine.stored[in.entity.Root()][:1], Limit: 1})
	return len(rows) > 0, err
}

// rollup reads the value of a stored row's rollup, over all rows.
func (t *Tx) rollup(r *record, prop *ontology.Property) (_ sif.Value, stored bool, _ error) {
	p := t.author.planner()
	b := p.binder()
	field := b.field(p.field(r.entity, prop))
	if b.err != nil {
		return nil, false, b.err
	}
	rows, err := t.query(t.allRows(r.entity), source.Query{Where: r.identity(), Fields: []source.Field{field}, Limit: 1})
	if len(rows) == 0 {
		return nil, false, err
	}
	return rows[0][0], true, err
}
