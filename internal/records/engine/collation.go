package engine

import (
	"cmp"
	"slices"

	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An adopted database may take different texts for equal, so that a foreign key "ann@x" refers to the key "Ann@x".
// This file follows relations by that rule. What grants access stays exact: see [planner.exact].

// collatedAmong is [exec.Among] by the store's own equality.
func collatedAmong(f source.Field, values []sif.Value) source.Cond {
	switch cond := exec.Among(f, values).(type) {
	case source.Compare:
		cond.Collated = f.Property.Collated()
		return cond
	case source.In:
		cond.Collated = f.Property.Collated()
		return cond
	}
	return noRows
}

// collatedEquals is [equals] by the store's own equality.
func collatedEquals(p *ontology.Property, v sif.Value) source.Cond {
	if v == nil {
		return equals(p, nil)
	}
	return collatedAmong(source.Field{Property: p}, []sif.Value{v})
}

// collatedEqualTo is [equalTo] by the store's own equality.
func collatedEqualTo(properties []*ontology.Property, values source.Row) (all source.Cond) {
	for _, p := range properties {
		all = source.All(all, collatedEquals(p, values[p.Name]))
	}
	return all
}

// loadByKey returns the row of a table whose property, at one end of a relation, has a value; or nil.
// An exact match comes first, since a key that the store does not enforce may be there in two spellings.
func (t *Tx) loadByKey(from *table, p *ontology.Property, v sif.Value) (*record, error) {
	asked := from.keyLookup(p, v)
	if known := t.lookahead.target(asked); known != nil {
		return known, nil
	}
	found, err := t.load(from, equals(p, v), 1)
	if len(found) == 0 && err == nil && p.Collated() {
		found, err = t.load(from, collatedEquals(p, v), 1)
	}
	if len(found) == 0 {
		return nil, err
	}
	t.lookahead.keepTarget(asked, found[0])
	return found[0], nil
}

// spellings returns, for each value of a foreign key that is spelt otherwise than the key it refers to, that key.
func (t *Tx) spellings(r *ontology.Relation, values []sif.Value) (map[sif.Value]sif.Value, error) {
	keyOf := map[sif.Value]sif.Value{}
	key := source.Field{Property: r.Remote}
	for batches := [][]sif.Value{values}; len(batches) > 0; batches = batches[1:] {
		batch := batches[0]
		if len(batch) == 0 {
			continue
		}
		rows, err := t.query(t.allRows(r.To), source.Query{Where: collatedAmong(key, batch), Fields: []source.Field{key}, Limit: len(batch)})
		if err != nil {
			return nil, err
		}
		// The answer does not say which value found which key, so the values without an exact match are bisected.
		inexact := without(batch, rows, 0)
		if len(rows) > 0 && len(batch) > 1 {
			batches = append(batches, inexact[:len(inexact)/2], inexact[len(inexact)/2:])
		} else if len(rows) > 0 && len(inexact) > 0 {
			keyOf[batch[0]] = rows[0][0]
		}
	}
	return keyOf, nil
}

// without returns the values that a column of some rows does not have.
func without(values []sif.Value, rows [][]sif.Value, column int) []sif.Value {
	present := make(map[sif.Value]bool, len(rows))
	for _, row := range rows {
		present[row[column]] = true
	}
	return slices.DeleteFunc(slices.Clone(values), func(v sif.Value) bool { return present[v] })
}

// respell makes the rows of a step end in their parents' values exactly, where the store has matched them by its collation.
func (t *Tx) respell(r *ontology.Relation, parents []sif.Value, rows [][]sif.Value) ([][]sif.Value, error) {
	if len(rows) == 0 || !r.Remote.Collated() {
		return rows, nil
	}
	last := len(rows[0]) - 1
	if r.Stored() { // the parents hold the foreign key, and several spellings may lead to one row
		keyOf, err := t.spellings(r, without(parents, rows, last))
		byKey := make(map[sif.Value][]sif.Value, len(rows))
		for _, row := range rows {
			byKey[row[last]] = row
		}
		for _, parent := range parents {
			if row := byKey[keyOf[parent]]; row != nil {
				rows = append(rows, append(slices.Clone(row[:last]), parent))
			}
		}
		return rows, err
	}
	isParent := make(map[sif.Value]bool, len(parents))
	for _, parent := range parents {
		isParent[parent] = true
	}
	keyOf, err := t.spellings(r.Inverse, slices.DeleteFunc(exec.Distinct(rows, last), func(v sif.Value) bool { return isParent[v] }))
	for _, row := range rows {
		row[last] = cmp.Or(keyOf[row[last]], row[last])
	}
	return rows, err
}
