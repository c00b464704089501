package eval

import (
	"slices"

	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/optimizer"
)

// A hashTable is the build side of a hash join or of MINUS. Rows with equal keys are chained
// in the order of their arrival.
type hashTable struct {
	frame
	columns []algebra.Var
	keyVars []algebra.Var
	keyAt   []int // the columns of keyVars

	rows       []id
	keys       rowSet
	key        []id
	head, tail []int32 // by key
	nextRow    []int32 // by row; -1 ends a chain
}

func (f frame) table(s *optimizer.Table, next step) step {
	t := &hashTable{frame: f}
	load := func() bool { return true }
	if s.Values != nil {
		t.setColumns(s.Values.Vars, s.Keys)
		t.fill(s.Values)
	} else {
		t.setColumns(s.Select.Vars, s.Keys)
		load = t.loader(s)
	}
	if s.Minus {
		return func() bool {
			if !load() {
				return false
			}
			if t.subtracts() {
				return true
			}
			return f.err == nil && next()
		}
	}
	before := make([]id, len(t.columns))
	return func() bool { return load() && t.join(before, next) }
}

// source is pipeline for one that starts from no solution. A subquery that comes first in it
// is read once, so its rows are passed on as they come, and not held.
func (f frame) source(steps optimizer.Pipeline, next step) step {
	if len(steps) == 0 {
		return next
	}
	s, isTable := steps[0].(*optimizer.Table)
	if !isTable || s.Select == nil || s.Minus {
		return f.pipeline(steps, next)
	}
	next = f.pipeline(steps[1:], next)
	t := &hashTable{frame: f, columns: s.Select.Vars}
	inner := f
	inner.row = slices.Clone(f.given)
	inner.fixed = slices.Clone(f.given)
	before := make([]id, len(t.columns))
	var more bool
	compute := inner.selection(s.Select, func(row []id) bool {
		more = t.merge(row, before, next)
		return more
	})
	return func() bool {
		more = true
		inner.inherit(f, s.Inherits)
		f.gather(before, t.columns)
		compute()
		return more && f.err == nil
	}
}

func (t *hashTable) setColumns(columns []algebra.Var, keys algebra.VarSet) {
	t.columns = columns
	for i, v := range columns {
		if keys.Has(v) {
			t.keyVars = append(t.keyVars, v)
			t.keyAt = append(t.keyAt, i)
		}
	}
	t.key = make([]id, len(t.keyAt))
	t.keys = rowSet{run: t.run, width: len(t.keyAt)}
}

func (t *hashTable) fill(values *algebra.Values) {
	row := make([]id, len(t.columns))
	for _, terms := range values.Rows {
		for i, term := range terms {
			row[i] = t.intern(term)
		}
		if !t.add(row) {
			return
		}
	}
}

// loader returns a step that computes the rows, unless they are there already
// for the same graph and the same inherited values.
func (t *hashTable) loader(s *optimizer.Table) step {
	inner := t.frame
	inner.row = slices.Clone(t.given)
	inner.fixed = slices.Clone(t.given)
	compute := inner.selection(s.Select, t.add)
	var loadedFor *graph
	return func() bool {
		if changed := inner.inherit(t.frame, s.Inherits); changed || loadedFor != *t.active {
			loadedFor = *t.active
			t.rows = t.rows[:0]
			t.head = t.head[:0]
			t.tail = t.tail[:0]
			t.nextRow = t.nextRow[:0]
			t.keys.reset()
			compute()
		}
		return t.err == nil
	}
}

// inherit takes over the values that some variables are fixed at in an outer frame.
func (f frame) inherit(outer frame, vars []algebra.Var) (changed bool) {
	for _, v := range vars {
		if f.fixed[v] != outer.fixed[v] {
			f.fixed[v] = outer.fixed[v]
			f.row[v] = outer.fixed[v]
			changed = true
		}
	}
	return changed
}

func (t *hashTable) add(row []id) bool {
	for i, column := range t.keyAt {
		t.key[i] = row[column]
	}
	n := int32(len(t.nextRow))
	t.rows = push(t.run, t.rows, row...)
	t.nextRow = push(t.run, t.nextRow, -1)
	if k, isNew := t.keys.add(t.key...); isNew {
		t.head = push(t.run, t.head, n)
		t.tail = push(t.run, t.tail, n)
	} else {
		t.nextRow[t.tail[k]] = n
		t.tail[k] = n
	}
	return t.err == nil
}

// first returns the first row with the keys of the current solution, or -1.
func (t *hashTable) first() int32 {
	t.gather(t.key, t.keyVars)
	if k := t.keys.find(t.key...); k >= 0 {
		return t.head[k]
	}
	return -1
}

func (t *hashTable) at(n int32) []id { return t.rows[int(n)*len(t.columns):][:len(t.columns)] }

// compareRow compares a row with the current solution.
func (t *hashTable) compareRow(row []id) (compatible, overlapping bool) {
	for i, value := range row {
		if bound := t.row[t.columns[i]]; bound != 0 && value != 0 {
			if bound != value {
				return false, true
			}
			overlapping = true
		}
	}
	return true, overlapping
}

func (t *hashTable) join(before []id, next step) bool {
	t.gather(before, t.columns)
	for n := t.first(); n >= 0; n = t.nextRow[n] {
		if !t.tick() || !t.merge(t.at(n), before, next) {
			return false
		}
	}
	return true
}

// merge passes on the current solution with a row, if the two are compatible, and then restores the columns.
func (t *hashTable) merge(row, before []id, next step) bool {
	if compatible, _ := t.compareRow(row); !compatible {
		return true
	}
	for i, value := range row {
		if value != 0 {
			t.row[t.columns[i]] = value
		}
	}
	more := next()
	t.scatter(before, t.columns)
	return more
}

// subtracts reports whether MINUS removes the current solution.
func (t *hashTable) subtracts() bool {
	for n := t.first(); n >= 0 && t.tick(); n = t.nextRow[n] {
		if compatible, overlapping := t.compareRow(t.at(n)); compatible && overlapping {
			return true
		}
	}
	return false
}
