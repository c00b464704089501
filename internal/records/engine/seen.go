package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file finds out which rows a result shows, for the audit log.

// A rowKey is the key of a row that each row of a result shows some of. It is read whether or not the caller asks for it.
type rowKey struct {
	entity *ontology.Entity
	parts  []term
	// repeats says that several rows of the result may show the same one.
	repeats bool
}

// A shownKey is a [rowKey] as columns of a shape.
type shownKey struct {
	entity  string // the root of its family
	columns []int
	repeats bool
}

// show adds the keys of the rows that an output shows to the shape.
func (s shaper) show(out output) {
	s.shownTo = s.view
	for _, key := range s.rowKeys(out.columns) {
		if len(key.parts) == 0 { // as in a view
			continue
		}
		shown := shownKey{entity: key.entity.Root().Name, repeats: key.repeats}
		for _, part := range key.parts {
			shown.columns = append(shown.columns, s.term(part))
		}
		s.shown = append(s.shown, shown)
	}
}

// rowKeys returns the keys of a namespace's own rows, and of those that some columns read through a path.
func (ns namespace) rowKeys(columns []namedTerm) (keys []rowKey) {
	switch {
	case ns.grouped:
		return ns.groupKeys()
	case ns.input != nil:
		for _, key := range ns.input.namespace.rowKeys(ns.input.columns) {
			for i, part := range key.parts {
				key.parts[i] = ns.input.export(part)
			}
			keys = append(keys, key)
		}
	default:
		keys = append(keys, keyVia(ns.entity, nil))
	}
	var paths [][]source.Hop
	collect := formula.Leaves(func(f source.Field) source.Field {
		known := slices.ContainsFunc(paths, func(path []source.Hop) bool { return formula.SamePath(path, f.Via) })
		if f.Via != nil && !known {
			paths = append(paths, f.Via)
		}
		return f
	})
	for _, c := range columns {
		if c.depth == 0 {
			collect.Field(c.Field)
		}
	}
	if ns.input == nil {
		for _, block := range ns.blocks[:min(1, len(ns.blocks))] { // what it passes on to the blocks of windows
			for _, c := range block.Columns {
				collect.Field(c.Value)
			}
		}
	}
	for _, path := range paths {
		keys = append(keys, keyVia(path[len(path)-1].Relation.To, path))
	}
	return keys
}

// keyVia returns the key of the row of e that a path leads to, or of the row itself without a path.
func keyVia(e *ontology.Entity, path []source.Hop) rowKey {
	key := rowKey{entity: e, repeats: path != nil}
	for _, part := range e.Key {
		key.parts = append(key.parts, fieldTerm(source.Field{Via: path, Property: part}))
	}
	return key
}

// groupKeys returns the keys of the rows that groups stand for: those by whose key, or a relation to which, they are grouped.
// Any other group is a statistic, and shows no row.
func (ns namespace) groupKeys() (keys []rowKey) {
	g := ns.groups
	for i, by := range g.keys {
		e := by.Property.Entity
		switch {
		case by.refers != nil && !by.refers.ByUnique() && len(by.refers.To.Key) == 1:
			keys = append(keys, rowKey{entity: by.refers.To, parts: []term{g.columns[i].term}, repeats: true})
		case by.Formula != nil || e == nil || e.Link != nil || len(e.Key) == 0 || by.Property != e.Key[0]:
		default:
			key := rowKey{entity: e, repeats: true}
			for _, part := range e.Key {
				isPart := func(other term) bool { return formula.Same(other.Field, source.Field{Via: by.Via, Property: part}) }
				if j := slices.IndexFunc(g.keys, isPart); j >= 0 {
					key.parts = append(key.parts, g.columns[j].term)
				}
			}
			if len(key.parts) == len(e.Key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// noteSeen adds the rows that some values show to the outcome, if they go to the batch's caller.
func (t *Tx) noteSeen(s *shape, values [][]sif.Value) {
	if s.shownTo != t.plan.view {
		return
	}
	_, isWrite := t.plan.ops[t.index].(*write)
	seen := &t.outcome.Seen
	if isWrite {
		seen = &t.outcome.Echoed
	}
	for _, key := range s.shown {
		if texts := key.texts(values); len(texts) > 0 {
			if key.repeats {
				slices.Sort(texts)
				texts = slices.Compact(texts)
			}
			*seen = append(*seen, sif.Seen{Entity: key.entity, Keys: texts})
		}
	}
}

// texts returns the [sif.KeyText] of each row that has a key.
func (k shownKey) texts(values [][]sif.Value) []string {
	texts := make([]string, 0, len(values))
	var digits strings.Builder // of all the integers, which so share one allocation
	parts := make([]sif.Value, len(k.columns))
	for _, row := range values {
		for i, column := range k.columns {
			parts[i] = row[column]
		}
		switch number, isNumber := parts[0].(int64); {
		case isNumber && len(parts) == 1:
			var buffer [20]byte
			start := digits.Len()
			if start == 0 {
				digits.Grow(8 * len(values))
			}
			digits.Write(strconv.AppendInt(buffer[:0], number, 10))
			texts = append(texts, digits.String()[start:])
		case parts[0] != nil:
			texts = append(texts, sif.KeyText(parts...))
		}
	}
	return texts
}
