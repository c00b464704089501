package ontology

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedded"
	"github.com/ontogate/ontogate/sif"
)

// A Definition is a measure or a derived value that an entity declares, and that a find uses by its name.
// One of Measure and Derived is set. The names in it are checked when a domain is loaded.
type Definition struct {
	Name        string
	Description string
	Entity      *Entity // the one that declares it
	Pos         Position

	Measure *sif.Measure
	Derived *sif.Computed
}

func (d *Definition) String() string { return d.Name }

// Definition returns the measure or derived value of that name in any letter case, or nil.
func (e *Entity) Definition(name string) *Definition { return findByName(e.Definitions, name) }

// Reads returns the names and paths in a definition, without the units of dates. Some may be literals, such as a date.
func (d *Definition) Reads() (names []string) {
	operands := func(values ...sif.Value) {
		for _, v := range values {
			if o, ok := v.(sif.Operand); ok && o.Field != "" {
				names = append(names, o.Field)
			}
		}
	}
	conditions := func(filters sif.Filters, either []sif.Filters) {
		for _, f := range append([]sif.Filters{filters}, either...) {
			for name, c := range f {
				names = append(names, name)
				operands(slices.Collect(maps.Values(c))...)
			}
		}
	}
	if m := d.Measure; m != nil {
		names = append(names, m.Field)
		conditions(m.Filters, m.Either)
	}
	if c := d.Derived; c != nil {
		for _, v := range c.Of {
			names = append(names, sif.Format(v))
		}
		for _, b := range c.Cases {
			conditions(b.Filters, b.Either)
			operands(b.Value)
		}
		for _, s := range c.Sort {
			names = append(names, s.Field)
		}
		names = append(names, c.Per...)
		operands(c.Of...)
		operands(c.Else)
	}
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ":")
	}
	return names
}

// OfRow reports whether it is a value that each row has by itself: it is, and reads, no measure and no window.
func (d *Definition) OfRow() bool { return d.ofRow(map[*Definition]bool{}) }

func (d *Definition) ofRow(seen map[*Definition]bool) bool {
	if d.Derived == nil || slices.Contains(sif.WindowFunctions(), d.Derived.Fn) {
		return false
	}
	seen[d] = true
	return !slices.ContainsFunc(d.Reads(), func(name string) bool {
		input := d.Entity.Definition(name)
		return input != nil && !seen[input] && !input.ofRow(seen)
	})
}

// definition reads a member of an entity's measures or derived.
func (p *parser) definition(e *Entity, n *doc.Node, isMeasure bool) {
	if !p.newMember(e, n, "a measure or a derived value", n.Key) {
		return
	}
	if n.Kind != doc.Object {
		p.Fail(n, "Write {fn: …}, as in a find.", "%s is %s", n.Key, n.Kind)
		return
	}
	d := &Definition{Name: n.Key, Entity: e, Pos: p.At(n)}
	ifPresent(n.Member("description"), p.Text(&d.Description))
	block := *n
	block.Items = slices.DeleteFunc(slices.Clone(n.Items), func(m *doc.Node) bool { return m == n.Member("description") })
	if !p.Need(n, n.Key, "fn") {
		return
	}
	if isMeasure {
		d.Measure = embedded.Measure(p.Reader, &block)
	} else {
		d.Derived = embedded.Computed(p.Reader, &block)
	}
	if d.Measure != nil || d.Derived != nil {
		e.Definitions = append(e.Definitions, d)
	}
}

// rollupFilters reads the conditions on a rollup's rows. A name may start with the relation, as in a measure.
// They are confined to the rows' own values, so that it is known which writes change the rollup.
func (p *parser) rollupFilters(r *Rollup, n *doc.Node) {
	target := r.Relation.To
	r.Filters = sif.Filters{}
	for name, condition := range embedded.Filters(p.Reader, n) {
		if first, rest, isPath := strings.Cut(name, "."); isPath && strings.EqualFold(first, r.Relation.Name) {
			name = rest
		}
		input := lookup(p, n, name, target.Name+" has no property", target.Properties)
		switch {
		case input == nil:
		case input.Rollup != nil || slices.ContainsFunc(slices.Collect(maps.Values(condition)), varies):
			p.Fail(n, "Declare a measure for anything else.", "a rollup's filters compare stored properties of %s with fixed values", target.Name)
		case r.Filters[input.Name] != nil:
			p.Fail(n, "Give it once.", "%s appears twice", input.Name)
		default:
			r.Filters[input.Name] = condition
		}
	}
}

// varies reports whether a value in a condition stands for another.
func varies(v sif.Value) bool {
	if list, ok := v.([]sif.Value); ok {
		return slices.ContainsFunc(list, varies)
	}
	_, isOperand := v.(sif.Operand)
	word, _, _ := strings.Cut(strings.ToLower(sif.Format(v)), ":")
	return isOperand || strings.Contains(sif.Format(v), "${") || word == "today" || word == "now"
}

// Reads returns the properties of the relation's target that a rollup depends on.
func (r *Rollup) Reads() (reads []*Property) {
	if r.Of != nil {
		reads = append(reads, r.Of)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Filters)) {
		reads = append(reads, r.Relation.To.Property(name))
	}
	return reads
}
