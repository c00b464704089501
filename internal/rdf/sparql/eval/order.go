package eval

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/functions"
	"github.com/ontogate/ontogate/internal/rdf/sparql/optimizer"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// A sortKey places a term in the order of section 15.1, made total. Most
// comparisons are settled without looking at the term again.
type sortKey struct {
	id    id
	class uint8
	// approximate is a cheap first key, which never contradicts the order within a class.
	approximate float64
}

const (
	classNumber = uint8(rdf.Literal) + iota
	classBoolean
	classText
	classOther
	classTime // plus the kind of time
)

func (r *run) sortKey(n id) sortKey {
	term := r.dict.Term(n)
	if term.Kind != rdf.Literal {
		return sortKey{n, uint8(term.Kind), 0}
	}
	v := xsd.Parse(term)
	switch {
	case v.IsNumeric():
		return sortKey{n, classNumber, v.Float()}
	case v.Kind == xsd.Boolean:
		return sortKey{n, classBoolean, float64(functions.Of(v.Bool()))}
	case functions.IsTime(v):
		t, _ := v.Time()
		return sortKey{n, classTime + uint8(v.Kind), float64(t.Unix())}
	case functions.IsString(term):
		var prefix uint64
		for i := range min(6, len(term.Value)) {
			prefix |= uint64(term.Value[i]) << (40 - 8*i)
		}
		return sortKey{n, classText, float64(prefix)}
	}
	return sortKey{n, classOther, 0}
}

func (r *run) compare(a, b sortKey) int {
	switch {
	case a.id == b.id:
		return 0
	case a.class != b.class:
		return cmp.Compare(a.class, b.class)
	case a.approximate != b.approximate || math.IsNaN(a.approximate):
		return cmp.Compare(a.approximate, b.approximate)
	}
	x := r.dict.Term(a.id)
	y := r.dict.Term(b.id)
	switch {
	case a.class < classNumber || a.class == classText:
		return cmp.Or(strings.Compare(x.Value, y.Value), strings.Compare(x.Lang, y.Lang))
	case a.class >= classTime:
		s, _ := xsd.Parse(x).Time()
		t, _ := xsd.Parse(y).Time()
		return s.Compare(t)
	}
	if order, ok := xsd.Compare(xsd.Parse(x), xsd.Parse(y)); ok {
		return order
	}
	return cmp.Or(strings.Compare(x.Datatype, y.Datatype), strings.Compare(x.Value, y.Value))
}

// A sorter holds rows with their keys. If only the first few are wanted, it
// drops the others as it goes.
type sorter struct {
	frame
	*optimizer.Select
	exprs []func() id
	keep  int64 // or 0 for all

	rows  []id
	keys  []sortKey
	order []int32
	// Once rows were dropped, any that sorts after cutoff can be dropped too.
	cutoff []sortKey
}

func (f frame) sorted(sel *optimizer.Select, output func([]id) bool) step {
	s := &sorter{frame: f, Select: sel}
	for _, key := range sel.Order {
		s.exprs = append(s.exprs, f.id(key.Expr))
	}
	if sel.Limit > 0 {
		s.keep = sel.Offset + sel.Limit
	}
	source := f.pipeline(sel.Pipeline, s.add, sel.Order[0].Expr.Var)
	return func() bool {
		s.rows = s.rows[:0]
		s.keys = s.keys[:0]
		s.order = s.order[:0]
		s.cutoff = nil
		if !source() || !s.sort() {
			return false
		}
		for _, n := range s.order {
			if !f.tick() || !output(s.rowOf(n)) {
				return false
			}
		}
		return true
	}
}

func (s *sorter) rowOf(n int32) []id       { return s.rows[int(n)*len(s.Vars):][:len(s.Vars)] }
func (s *sorter) keysOf(n int32) []sortKey { return s.keys[int(n)*len(s.exprs):][:len(s.exprs)] }

func (s *sorter) compareAt(i int, a, b sortKey) int {
	if s.Order[i].Descending {
		a, b = b, a
	}
	return s.compare(a, b)
}

func (s *sorter) add() bool {
	mark := len(s.keys)
	tied := s.cutoff != nil
	for i, expr := range s.exprs {
		key := s.sortKey(expr())
		if tied {
			order := s.compareAt(i, key, s.cutoff[i])
			if order > 0 {
				s.keys = s.keys[:mark]
				return true
			}
			tied = order == 0
		}
		s.keys = push(s.run, s.keys, key)
	}
	for _, v := range s.Vars {
		s.rows = push(s.run, s.rows, s.row[v])
	}
	s.order = push(s.run, s.order, int32(len(s.order)))
	if s.keep > 0 && int64(len(s.order))/2 >= s.keep+32 {
		return s.prune()
	}
	return true
}

// sort keeps the order of arrival among equals.
func (s *sorter) sort() bool {
	slices.SortFunc(s.order, func(a, b int32) int {
		if !s.tick() {
			return 0 // which ends the sort quickly
		}
		other := s.keysOf(b)
		for i, key := range s.keysOf(a) {
			if order := s.compareAt(i, key, other[i]); order != 0 {
				return order
			}
		}
		return cmp.Compare(a, b)
	})
	return s.err == nil
}

func (s *sorter) prune() bool {
	if !s.sort() {
		return false
	}
	kept := s.order[:0]
	seen := rowSet{run: s.run, width: len(s.Vars)}
	before := s.memory.Used()
	for _, n := range s.order {
		if s.Distinct {
			if _, isNew := seen.add(s.rowOf(n)...); !isNew {
				continue
			}
		}
		kept = append(kept, n)
		if int64(len(kept)) == s.keep {
			s.cutoff = append(s.cutoff[:0], s.keysOf(n)...)
			break
		}
	}
	s.memory.Refund(s.memory.Used() - before) // seen is garbage now
	slices.Sort(kept)
	for i, n := range kept {
		copy(s.rowOf(int32(i)), s.rowOf(n))
		copy(s.keysOf(int32(i)), s.keysOf(n))
		kept[i] = int32(i)
	}
	s.order = kept
	s.rows = s.rows[:len(kept)*len(s.Vars)]
	s.keys = s.keys[:len(kept)*len(s.exprs)]
	return s.err == nil
}
