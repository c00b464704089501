package engine

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file follows the relations that join several properties, or one where another has a given value.

// constants returns the condition that a row has some values.
func constants(where []ontology.Constant) (cond source.Cond) {
	for _, c := range where {
		cond = source.All(cond, equals(c.Property, c.Value))
	}
	return cond
}

// tuple returns the values by which a row names those that a relation leads to, or nil if it leads nowhere from that row.
func tuple(r *ontology.Relation, value func(*ontology.Property) sif.Value) (values []sif.Value) {
	for _, pair := range r.On {
		values = append(values, value(pair.Local))
	}
	differs := func(c ontology.Constant) bool { return value(c.Property) != c.Value }
	if slices.Contains(values, nil) || slices.ContainsFunc(r.Where, differs) {
		return nil
	}
	return values
}

// tupleKey returns one value that stands for a tuple, and nil for none.
func tupleKey(values []sif.Value) sif.Value {
	if values == nil {
		return nil
	}
	var key strings.Builder
	for _, v := range values {
		key.WriteString(quote(v) + ",")
	}
	return key.String()
}

// matching returns the condition that a row at the far end of a relation has a tuple, in all but the pair of one index.
func matching(r *ontology.Relation, values []sif.Value, except int) source.Cond {
	cond := constants(r.Inverse.Where)
	for i, pair := range r.On {
		if i != except {
			cond = source.All(cond, equals(pair.Remote, values[i]))
		}
	}
	return cond
}

// joinsByCollation reports whether the store may relate rows whose tuples are spelt differently.
func joinsByCollation(r *ontology.Relation) bool {
	return slices.ContainsFunc(r.On, func(pair ontology.Pair) bool { return pair.Remote.Collated() })
}

// resembling is [matching] by the store's own equality. It lets an index narrow the rows of which a join then decides.
func resembling(r *ontology.Relation, values []sif.Value, except int) source.Cond {
	cond := constants(r.Inverse.Where)
	for i, pair := range r.On {
		if i != except {
			cond = source.All(cond, collatedEquals(pair.Remote, values[i]))
		}
	}
	return cond
}

// joinedTo returns the condition that a row at the far end of a relation is joined to one with exactly that tuple.
func joinedTo(r *ontology.Relation, values []sif.Value) source.Cond {
	return source.All(resembling(r, values, -1), related(r.Inverse, matching(r.Inverse, values, -1)))
}

func (r *record) relatedOn(rel *ontology.Relation) (*record, error) {
	values := tuple(rel, func(p *ontology.Property) sif.Value { return r.values[p.Name] })
	if values == nil {
		return nil, nil
	}
	found, err := r.tx.load(r.tx.allRows(rel.To), matching(rel, values, -1), 1)
	if len(found) == 0 && err == nil && joinsByCollation(rel) {
		found, err = r.tx.load(r.tx.allRows(rel.To), joinedTo(rel, values), 1)
	}
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// tuple returns that of a parent's row.
func (s *step) tuple(row []sif.Value) []sif.Value {
	return tuple(s.relation, func(p *ontology.Property) sif.Value { return row[s.on[p]] })
}

// parentKey returns the value under which a parent's row finds its nest.
func (s *step) parentKey(row []sif.Value) sif.Value {
	if s.on == nil {
		return row[s.parent]
	}
	return tupleKey(s.tuple(row))
}

// followOn returns the values of a step's rows, each ending in its parent's key. It lists the values of the
// pair that varies most, in one query for each combination of the others: a tenant's rows take one.
func (t *Tx) followOn(s *step, parents [][]sif.Value) (found [][]sif.Value, _ error) {
	var tuples [][]sif.Value
	for _, row := range parents {
		if values := s.tuple(row); values != nil {
			tuples = append(tuples, values)
		}
	}
	listed := 0
	for i := range s.relation.On {
		if len(exec.Distinct(tuples, i)) > len(exec.Distinct(tuples, listed)) {
			listed = i
		}
	}
	with := func(values []sif.Value, v sif.Value) []sif.Value {
		return slices.Concat(values[:listed], []sif.Value{v}, values[listed+1:])
	}
	var order []sif.Value
	groups := map[sif.Value][][]sif.Value{}
	for _, values := range tuples {
		others := tupleKey(with(values, nil))
		if groups[others] == nil {
			order = append(order, others)
		}
		groups[others] = append(groups[others], values)
	}
	for _, others := range order {
		group := groups[others]
		rows, err := t.groupRows(s, group[0], listed, exec.Distinct(group, listed))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			row[len(row)-1] = tupleKey(with(group[0], row[len(row)-1]))
		}
		found = append(found, rows...)
		if len(found) > t.session.Held {
			return nil, t.tooLarge()
		}
	}
	return found, nil
}

// groupRows returns a step's rows for the parents that have a tuple but for the listed pair, in which
// they have some values. Each row ends in its parent's value, as the parent spells it.
func (t *Tx) groupRows(s *step, tuple []sif.Value, listed int, values []sif.Value) ([][]sif.Value, error) {
	r := s.relation
	pair := r.On[listed]
	own := source.Field{Property: pair.Remote}
	similar := func(values []sif.Value) source.Cond {
		return source.All(collatedAmong(own, values), resembling(r, tuple, listed))
	}
	if joinsByCollation(r) && !r.Refers() {
		parents := source.All(exec.Among(source.Field{Property: pair.Local}, values), matching(r.Inverse, tuple, listed))
		ofParent := source.Field{Via: []source.Hop{{Relation: r.Inverse}}, Property: pair.Local}
		return t.stepRows(s, pair.Remote, ofParent, source.All(similar(values), related(r.Inverse, parents)), len(values))
	}
	rows, err := t.stepRows(s, pair.Remote, own, source.All(exec.Among(own, values), matching(r, tuple, listed)), len(values))
	unmatched := without(values, rows, len(s.shape.fields))
	if err != nil || !joinsByCollation(r) || len(unmatched) == 0 {
		return rows, err
	}
	// Several spellings may lead to one row, so each is asked for by itself, if there is any.
	candidates, err := t.stepRows(s, pair.Remote, own, similar(unmatched), len(unmatched))
	if len(candidates) == 0 {
		return rows, err
	}
	for _, v := range unmatched {
		spelt := slices.Clone(tuple)
		spelt[listed] = v
		found, err := t.stepRows(s, pair.Remote, own, joinedTo(r, spelt), 1)
		if err != nil {
			return nil, err
		}
		for _, row := range found {
			row[len(row)-1] = v
		}
		rows = append(rows, found...)
	}
	return rows, nil
}
