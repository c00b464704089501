package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// result returns the rows of a write as its caller may see them. Of a row that it cannot find, that
// is nothing: it gets only the count, and for a row of its own making, the key and what it sent.
func (t *Tx) result(w *write, records []*record) ([]sif.Row, error) {
	findable := slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return !w.view.can(r.entity, sif.Find) })
	if w.verb == sif.Create && len(findable) == 0 && w.bulk == nil {
		return []sif.Row{t.sentValues(w, records[0])}, nil
	}
	if w.shape == nil || len(findable) == 0 {
		return []sif.Row{}, nil
	}
	values := make([][]sif.Value, len(findable))
	for i, r := range findable {
		for _, f := range w.shape.fields {
			values[i] = append(values[i], r.values[f.Property.Name])
		}
	}
	if slices.ContainsFunc(w.shape.fields, func(f source.Field) bool { return f.Rollup != nil }) {
		if err := t.fillRollups(w, findable, values); err != nil {
			return nil, err
		}
	}
	rows, _, err := t.project(w.shape, values, nil, nil)
	return rows, err
}

func (t *Tx) sentValues(w *write, r *record) sif.Row {
	var shown []*ontology.Property
	var row sif.Row
	for _, p := range r.entity.Properties {
		sent := slices.ContainsFunc(w.data, func(a assignment) bool { return a.property == p && a.lookup == nil && a.naming == nil })
		if sent || slices.Contains(r.entity.Key, p) {
			shown = append(shown, p)
			row.Names = append(row.Names, p.Name)
			row.Values = append(row.Values, r.values[p.Name])
		}
	}
	for i, p := range shown {
		t.noteGenerated(p, &row.Values[i])
	}
	return row
}

// fillRollups reads the records' values again, with their rollups.
// An entity with rollups is the target of a relation, so its key is one value.
func (t *Tx) fillRollups(w *write, records []*record, values [][]sif.Value) error {
	key := source.Field{Property: w.entity.Key[0]}
	keys := make([]sif.Value, len(records))
	for i, r := range records {
		keys[i] = r.key()
	}
	where := records[0].identity() // which also matches a key that the store has yet to generate
	if len(records) > 1 {
		where = exec.Among(key, keys)
	}
	current, err := t.query(t.allRows(w.entity), source.Query{Where: where, Fields: append(slices.Clone(w.shape.fields), key), Limit: len(keys)})
	for _, row := range current {
		values[slices.Index(keys, row[len(row)-1])] = row
	}
	return err
}
