package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A shape says how the values that a query returns become the rows of a result.
type shape struct {
	fields []source.Field
	// displays holds, by column, those that are not the plain one.
	displays map[int]display
	// layouts holds a layout for each type that a row can have, by the value in
	// typeColumn; or, if that is negative, one for all under nil.
	layouts    map[sif.Value]*layout
	typeColumn int
	steps      []*step
	// inferredKey holds the columns of the key, if nothing keeps that unique.
	inferredKey []int
	// shown holds the keys of the rows that it shows to the caller whose view is shownTo.
	shown   []shownKey
	shownTo *view
}

// A layout names the values of a row. A column that is negative stands for step -1-column.
type layout struct {
	names   []string
	columns []int
}

// column returns where the shape's query has a field, and adds it if need be.
func (s *shape) column(f source.Field) int {
	for i, other := range s.fields {
		if formula.Same(f, other) && s.displays[i] == (display{}) {
			return i
		}
	}
	s.fields = append(s.fields, f)
	return len(s.fields) - 1
}

// A shaper makes the shape of a namespace's rows, as the block at a depth reads them.
type shaper struct {
	namespace
	*shape
	depth int
}

func (s shaper) term(t term) int {
	f := s.carry(t, s.depth).Field
	if t.display == (display{}) {
		return s.shape.column(f)
	}
	if s.displays == nil {
		s.displays = map[int]display{}
	}
	s.fields = append(s.fields, f) // a column of its own: a date may be shown as itself too
	s.displays[len(s.fields)-1] = t.display
	return len(s.fields) - 1
}

func (s shaper) stored(prop *ontology.Property) int {
	return s.term(fieldTerm(s.read(s.entity, prop)))
}

// lay lays out the properties of a type unless that is nil, further columns, and the steps.
func (s shaper) lay(kind *ontology.Entity, columns []namedTerm) *layout {
	props := s.role.Shown(kind)
	size := len(props) + len(columns) + len(s.steps)
	l := &layout{names: make([]string, 0, size), columns: make([]int, 0, size)}
	for _, prop := range props {
		l.names = append(l.names, prop.Name)
		t := fieldTerm(s.read(s.entity, prop))
		t.mask = s.role.Mask(kind, prop)
		l.columns = append(l.columns, s.term(t))
	}
	for _, c := range columns {
		l.names = append(l.names, c.name)
		l.columns = append(l.columns, s.term(c.term))
	}
	for i, st := range s.steps {
		if held := slices.Index(l.names, st.relation.Name); held >= 0 {
			l.columns[held] = -1 - i // the row takes the place of its key
		} else {
			l.names = append(l.names, st.relation.Name)
			l.columns = append(l.columns, -1-i)
		}
	}
	return l
}

// An output is what a find or a step returns of each row.
type output struct {
	// whole says that all the properties which the type of a row has come before the columns.
	whole   bool
	columns []namedTerm
	steps   []*step
}

// shape lays an output out for the block at a depth.
func (ns namespace) shape(out output, depth int) *shape {
	s := shaper{ns, &shape{layouts: map[sif.Value]*layout{}, typeColumn: -1, steps: out.steps}, depth}
	switch e := ns.entity; {
	case !out.whole:
		s.layouts[nil] = s.lay(nil, out.columns)
	case len(e.Subtypes) == 0:
		s.layouts[nil] = s.lay(e, out.columns)
	default:
		s.typeColumn = s.stored(e.Property(ontology.TypeName))
		for _, t := range e.Concrete() {
			s.layouts[t.Name] = s.lay(t, out.columns)
		}
	}
	if e := ns.entity; e != nil && !ns.grouped && e.Root().InferredKey {
		for _, part := range e.Key {
			s.inferredKey = append(s.inferredKey, s.stored(part))
		}
	}
	for _, st := range out.steps {
		st.parent = s.stored(firstHop(st.relation, nil).Relation.Local)
		if st.relation.On != nil {
			st.on = map[*ontology.Property]int{}
			for _, prop := range st.relation.Reads() {
				st.on[prop] = s.stored(prop)
			}
		}
	}
	s.show(out)
	return s.shape
}

// output resolves the fields of a find or a step or, if those are nil, all that its rows have.
func (ns namespace) output(names []string, steps []*step, path string) output {
	out := output{steps: steps}
	if names == nil {
		out.whole = !ns.grouped && ns.input == nil
		names = ns.defaultNames()
	}
	for i, name := range names {
		if r, ok := named(ns.role.Relations(ns.entity), name); ok && slices.ContainsFunc(steps, func(s *step) bool { return s.relation == r }) {
			continue // the step returns it
		}
		t, ok := ns.returnable(name, fmt.Sprintf("%s[%d]", at(path, "fields"), i))
		if _, twice := named(out.columns, name); ok && !twice {
			out.columns = append(out.columns, namedTerm{ns.spelling(name), t})
		}
	}
	return out
}

// spelling returns a name in the letter case in which it is declared. A path stays as it is written.
func (ns namespace) spelling(name string) string {
	if prop, ok := named(ns.role.Shown(ns.entity), name); ok && !ns.grouped {
		return prop.Name
	}
	all := ns.names()
	if i := slices.IndexFunc(all, func(other string) bool { return strings.EqualFold(other, name) }); i >= 0 {
		return all[i]
	}
	return name
}

// defaultNames returns what a result has without fields, besides an entity's properties.
func (ns namespace) defaultNames() (names []string) {
	switch {
	case ns.grouped:
		names = nearest.Names(ns.groups.columns)
	case ns.input != nil && ns.input.open:
		names = append(nearest.Names(ns.role.Properties(ns.input.namespace.entity)), ns.input.namespace.defaultNames()...)
	case ns.input != nil:
		names = ns.input.names()
	default:
		for _, d := range ns.role.Definitions(ns.entity) {
			if d.OfRow() {
				names = append(names, d.Name)
			}
		}
	}
	for _, c := range ns.computed {
		if !ns.grouped || c.planned[false] == nil { // what the rows have read belongs to them
			names = append(names, c.name)
		}
	}
	return names
}
