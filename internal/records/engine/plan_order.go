package engine

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// maxSorts keeps a statement within what every store can parse.
const maxSorts = 16

// An ordering is one key of a sort.
type ordering struct {
	term
	desc bool
}

// order plans a sort as it is given.
func (ns namespace) order(sorts []sif.Sort, path string) (order []ordering) {
	if len(sorts) > maxSorts {
		ns.fail(sif.LimitExceeded, at(path, "sort"), "Remove some.", "there are %d sorts, and may be %d", len(sorts), maxSorts)
		return nil
	}
	for i, s := range sorts {
		here := fmt.Sprintf("%s[%d]", at(path, "sort"), i)
		if s.Dir != "" && s.Dir != sif.Asc && s.Dir != sif.Desc {
			ns.fail(sif.Malformed, at(here, "dir"), "Use asc or desc.", "%s is not a direction", nearest.Clip(string(s.Dir)))
		}
		if t, ok := ns.comparable(s.Field, at(here, "field")); ok {
			order = ns.thenBy(order, t, s.Dir == sif.Desc)
		}
	}
	return order
}

// thenBy adds a term to a sort. A value set goes by its declared order, and JSON has its numbers before its texts.
func (p *planner) thenBy(order []ordering, t term, desc bool) []ordering {
	switch {
	case t.inJSON:
		return append(order, ordering{p.asNumber(t), desc}, ordering{asText(t), desc})
	case t.hasOrder():
		return append(order, ordering{p.ordinal(t), desc})
	}
	return appendOrdering(order, ordering{t, desc})
}

func appendOrdering(order []ordering, o ordering) []ordering {
	if !o.ofRow || slices.ContainsFunc(order, func(other ordering) bool { return formula.Same(other.Field, o.Field) }) {
		return order
	}
	return append(order, o)
}

// completed returns a sort that leaves no ties, if the rows can be told apart: by their groups, their key, or the order of the earlier find.
func (ns namespace) completed(order []ordering) []ordering {
	order = slices.Clone(order)
	switch {
	case ns.grouped:
		for _, key := range ns.groups.columns[:len(ns.groups.keys)] {
			order = ns.thenBy(order, key.term, false)
			if key.Property.Adopted { // it may hold what its value set lacks
				order = appendOrdering(order, ordering{term: key.term})
			}
		}
	case ns.input != nil:
		for _, o := range ns.input.order {
			order = appendOrdering(order, ordering{ns.input.export(o.term), o.desc})
		}
	default:
		for _, part := range ns.entity.Key {
			order = appendOrdering(order, ordering{term: fieldTerm(source.Field{Property: part})})
		}
	}
	return order
}

// placesRows reports whether the values of a completed sort tell the rows apart, and may be shown to the caller.
// A cursor shows them, so an authorizer must have been asked about the key.
func (ns namespace) placesRows() bool {
	switch e := ns.entity; {
	case ns.grouped:
		return true
	case ns.input != nil:
		return ns.input.namespace.placesRows()
	default:
		return len(e.Key) > 0 && !e.Root().InferredKey && !slices.ContainsFunc(e.Key, func(p *ontology.Property) bool {
			return ns.recordsUses && !slices.Contains(ns.reads, p)
		})
	}
}

// sortAt returns a sort as the block at a depth reads it.
func (f *frame) sortAt(depth int, order []ordering) []source.Order {
	sort := make([]source.Order, len(order))
	for i, o := range order {
		sort[i] = source.Order{Field: f.carry(o.term, depth).Field, Desc: o.desc}
	}
	if len(sort) == 0 {
		return nil
	}
	return sort
}

// comparable resolves a name that rows can be sorted or grouped by.
func (ns namespace) comparable(name, path string) (term, bool) {
	t, ok := ns.resolve(name, path)
	if ok && t.kind() == ontology.JSON && !t.inJSON {
		ns.fail(sif.Unsupported, path, fmt.Sprintf("Name a value inside it, as in %q.", name+".someKey"), "%s holds JSON, which cannot be compared", t.Property.Name)
		return t, false
	}
	return t, ok
}

// keys resolves the names that rows are grouped by, and leaves out those that are wrong.
func (ns namespace) keys(names []string, path string) (keys []term) {
	if len(names) > maxGroups {
		ns.fail(sif.LimitExceeded, path, "Remove some.", "there are %d names here, and may be %d", len(names), maxGroups)
		return nil
	}
	for i, name := range names {
		if t, ok := ns.comparable(name, fmt.Sprintf("%s[%d]", path, i)); ok {
			keys = append(keys, asText(t))
		}
	}
	return keys
}
