package web

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A change is the diff of one row.
type change struct {
	Op           sif.Verb
	Verb, Entity string
	Row          *cell
	Cause        string
	// Fields are those that differ, and Context those that stay.
	Fields  []fieldChange
	Context []field
	// These are set for a link or an unlink.
	Relation string
	To       *cell
}

// A fieldChange is the value of one property before and after a change.
type fieldChange struct {
	Name          string
	Before, After *cell // nil for a row that does not exist then
	Provisional   bool
	// Words is set for two versions of a long text.
	Words wordDiff
}

func verbOf(c sif.Change) string { return humanize(cmp.Or(c.Transition, string(c.Op))) }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (v *viewRequest) change(c sif.Change) change {
	out := change{Op: c.Op, Verb: verbOf(c), Entity: humanize(c.Entity), Row: &cell{Text: c.Label}}
	if c.Cause == "onDelete" {
		out.Cause = "follows from a delete"
	} else if c.Cause != "" {
		out.Cause = "by the action " + c.Cause
	}
	e := cmp.Or(v.d.Ontology.Entity(c.Entity), &ontology.Entity{Name: c.Entity})
	if c.Erased {
		out.Row = &cell{Text: "erased", Class: "badge"}
		return out
	}
	if c.Relation != "" {
		out.Relation = humanize(c.Relation)
		out.Row = v.linkEnd(e, c.Key.Get("from"))
		out.To = &cell{Text: sif.Format(c.Key.Get("to"))}
		if r := e.Relation(c.Relation); r != nil {
			out.To = v.linkEnd(r.To, c.Key.Get("to"))
		}
		return out
	}
	row := cmp.Or(c.After, c.Before, &c.Key)
	out.Row.Text = v.label(e, *row)
	if c.Before != nil {
		out.Row.Href = v.rowLink(e, c.Key)
	}
	side := func(row *sif.Row, name string) *cell {
		if row == nil {
			return nil
		}
		p := e.Property(name)
		value := v.value(e, p, row.Get(name))
		if p != nil && p.Relation != nil && value.Class == "" {
			value.Class = keyedClass
		}
		return value
	}
	for _, name := range row.Names {
		var before, after sif.Value
		if c.Before != nil {
			before = c.Before.Get(name)
		}
		if c.After != nil {
			after = c.After.Get(name)
		}
		provisional := slices.Contains(c.Provisional, name)
		switch {
		case name == ontology.TypeName || (before == nil && after == nil && !provisional):
		case before == after:
			out.Context = append(out.Context, field{Name: humanize(name), Value: side(row, name)})
		default:
			f := fieldChange{Name: humanize(name), Before: side(c.Before, name), After: side(c.After, name), Provisional: provisional}
			if p := e.Property(name); before != nil && after != nil && p != nil && p.Relation == nil {
				f.Words = diffWords(f.Before.Text, f.After.Text)
			}
			out.Fields = append(out.Fields, f)
		}
	}
	return out
}

// linkEnd shows one end of a link.
func (v *viewRequest) linkEnd(e *ontology.Entity, key sif.Value) *cell {
	c := &cell{Text: sif.Format(key), Class: keyedClass}
	if len(e.Key) == 1 && key != nil {
		v.addReference(c, e, e.Key[0], key)
	}
	return c
}

const changesPerPage = 50

// changes returns the page of some changes that the parameter "changes" asks for.
func (v *viewRequest) changes(all []sif.Change) (shown []change, _ pager, _ error) {
	offset, err := v.intParam("changes")
	offset = min(offset, len(all))
	for _, c := range all[offset:min(len(all), offset+changesPerPage)] {
		shown = append(shown, v.change(c))
	}
	return shown, v.pager("changes", offset, changesPerPage, len(shown), len(all), false), err
}
