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

// window plans a value that looks at other rows or groups. It is a column of one block, and can be read in the next.
func (ns namespace) window(c *sif.Computed, args []term, path string) (term, bool) {
	ns.toMany = false
	before := len(ns.errs)
	per := ns.keys(c.Per, at(path, "per"))
	order := ns.order(c.Sort, path)
	isPlace := c.Fn == sif.Rank || c.Fn == sif.DenseRank || c.Fn == sif.RowNumber
	switch {
	case len(c.Sort) == 0 && (c.Fn == sif.Rank || c.Fn == sif.DenseRank):
		ns.fail(sif.Required, at(path, "sort"), `Write "sort": [{"field": …, "dir": "desc"}].`, "%s needs a sort", c.Fn)
	case len(args) > 1 || (len(args) == 0 && !isPlace && c.Fn != sif.Count):
		ns.fail(sif.Malformed, at(path, "of"), `Write "of": [a]. To add values of one row, use "fn": "add".`, "%s looks at one value over many rows, not at %d", c.Fn, len(args))
	case len(args) == 1 && args[0].many != nil:
		ns.failToMany(args[0].many, "", at(path, "of"))
	case len(args) == 1:
		args[0] = ns.reducible(c.Fn, args[0], at(path, "of[0]"))
	}
	if len(ns.errs) > before || len(per) < len(c.Per) {
		return term{}, false
	}
	switch c.Fn {
	case sif.RowNumber, sif.Running, sif.Previous:
		order = ns.completed(order)
	case sif.Share:
		total := ns.overRows(sif.Sum, args, per, nil)
		share, _ := ns.callOf(&sif.Computed{Fn: sif.Divide}, []term{args[0], total})
		return share, true
	case sif.Min, sif.Max:
		if args[0].hasOrder() {
			return member(ns.overRows(c.Fn, []term{ns.memberOrdinal(args[0])}, per, nil), args[0].Property), true
		}
	}
	return ns.overRows(c.Fn, args, per, order), true
}

// reducible returns a term as a measure or a window takes it, and reports an error if that takes none of its type.
func (ns namespace) reducible(fn sif.Function, t term, path string) term {
	switch fn {
	case sif.Running, sif.Share:
		fn = sif.Sum
	case sif.Previous:
		fn = sif.CountDistinct
	}
	if fn == sif.CountDistinct {
		t = asText(t)
	} else if !ontology.Date.Allows(fn) {
		t = ns.asNumber(t)
	}
	if t.kind().Allows(fn) {
		return t
	}
	fitting := slices.DeleteFunc(slices.Clone(ns.role.Properties(ns.entity)), func(prop *ontology.Property) bool { return !prop.Type.Allows(fn) })
	hint := "Use a number."
	switch {
	case t.inJSON:
		hint = `Compute it first as a number, with {"fn": "add", "of": [PATH, 0]}, or sort by it with "limit": 1.`
	case len(fitting) > 0 && !ns.grouped:
		hint = fmt.Sprintf("Use one of: %s.", nearest.List(nearest.Names(fitting)))
	}
	ns.fail(sif.InvalidValue, path, hint, "%s cannot work on %s, whose type is %s", fn, nearest.Clip(t.Property.Name), t.typeName())
	return t
}

// reducedDisplay returns how the result of a measure or a window is shown.
func reducedDisplay(fn sif.Function, of term) display {
	switch fn {
	case sif.Sum, sif.Running, sif.Min, sif.Max, sif.Previous:
		return of.display
	default:
		return display{}
	}
}

// overRows adds a window to the first block that can read all that it needs. There is at most one of args.
func (ns namespace) overRows(fn sif.Function, args, per []term, order []ordering) term {
	args = slices.Clone(args)
	per = slices.Clone(per)
	reads := slices.Concat(pointers(args), pointers(per))
	for i := range order {
		reads = append(reads, &order[i].term)
	}
	depth := ns.together(ns.base(), reads...).depth
	var partition []source.Field
	for _, t := range per {
		if t.ofRow {
			partition = append(partition, t.Field)
		}
	}
	t := term{Field: formula.Place(fn, partition, ns.sortAt(depth, order)), reach: reach{depth: depth, ofRow: true}}
	if len(args) > 0 {
		t.Field = formula.Window(fn, &args[0].Field, partition, ns.sortAt(depth, order))
		t.display = reducedDisplay(fn, args[0])
	}
	return ns.carry(t, depth+1)
}
