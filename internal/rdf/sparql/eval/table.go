package eval

import (
	"slices"

	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/optimizer"
)

// A table holds rows, chained by their keys in the order of their arrival.
type table struct {
	frame
	columns []algebra.Var
	keyVars []algebra.Var
	keyAt   []int // the columns of keyVars

	rows       []id
	keys       rowSet
	key        []id
	head, tail []int32 // by key
	following  []int32 // by row; -1 ends a chain
}

func (f frame) table(s *optimizer.Table, next step) step {
	t := &table{frame: f}
	load := func() bool { return true }
	if s.Values != nil {
		t.setColumns(s.Values.Vars, s.Keys)
		t.fill(s.Values)
	} else {
		t.setColumns(s.Select.Vars, s.Keys)
		load = t.loader(s)
	}
	if s.Minus {
		return func() bool { return load() && (t.subtracts() || f.err == nil && next()) }
	}
	before := make([]id, len(t.columns))
	return func() bool { return load() && t.join(before, next) }
}

func (t *table) setColumns(columns []algebra.Var, keys algebra.VarSet) {
	t.columns = columns
	for i, v := range columns {
		if keys.Has(v) {
			t.keyVars, t.keyAt = append(t.keyVars, v), append(t.keyAt, i)
		}
	}
	t.key, t.keys = make([]id, len(t.keyAt)), rowSet{run: t.run, width: len(t.keyAt)}
}

func (t *table) fill(values *algebra.Values) {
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
func (t *table) loader(s *optimizer.Table) step {
	inner := t.frame
	inner.row, inner.fixed = slices.Clone(t.given), slices.Clone(t.given)
	compute := inner.selection(s.Select, t.add)
	var loadedFor *graph
	return func() bool {
		for _, v := range s.Inherits {
			if inner.fixed[v] != t.fixed[v] {
				inner.fixed[v], inner.row[v], loadedFor = t.fixed[v], t.fixed[v], nil
			}
		}
		if loadedFor != *t.active {
			loadedFor = *t.active
			t.rows, t.head, t.tail, t.following = t.rows[:0], t.head[:0], t.tail[:0], t.following[:0]
			t.keys.reset()
			compute()
		}
		return t.err == nil
	}
}

func (t *table) add(row []id) bool {
	for i, column := range t.keyAt {
		t.key[i] = row[column]
	}
	n := int32(len(t.following))
	t.rows, t.following = push(t.run, t.rows, row...), push(t.run, t.following, -1)
	if k, fresh := t.keys.add(t.key...); fresh {
		t.head, t.tail = push(t.run, t.head, n), push(t.run, t.tail, n)
	} else {
		t.following[t.tail[k]], t.tail[k] = n, n
	}
	return t.err == nil
}

// first returns the first row with the keys of the current solution, or -1.
func (t *table) first() int32 {
	t.gather(t.key, t.keyVars)
	if k := t.keys.find(t.key...); k >= 0 {
		return t.head[k]
	}
	return -1
}

func (t *table) at(n int32) []id { return t.rows[int(n)*len(t.columns):][:len(t.columns)] }

// agrees compares row n with the current solution.
func (t *table) agrees(n int32) (compatible, overlapping bool) {
	for i, value := range t.at(n) {
		if bound := t.row[t.columns[i]]; bound != 0 && value != 0 {
			if bound != value {
				return false, true
			}
			overlapping = true
		}
	}
	return true, overlapping
}

func (t *table) join(before []id, next step) bool {
	t.gather(before, t.columns)
	for n := t.first(); n >= 0; n = t.following[n] {
		if !t.tick() {
			return false
		}
		if compatible, _ := t.agrees(n); !compatible {
			continue
		}
		for i, value := range t.at(n) {
			if value != 0 {
				t.row[t.columns[i]] = value
			}
		}
		more := next()
		if t.scatter(before, t.columns); !more {
			return false
		}
	}
	return true
}

func (t *table) subtracts() bool {
	for n := t.first(); n >= 0 && t.tick(); n = t.following[n] {
		if compatible, overlapping := t.agrees(n); compatible && overlapping {
			return true
		}
	}
	return false
}
