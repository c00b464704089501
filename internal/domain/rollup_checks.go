package domain

import (
	"slices"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A RollupCheck is a check that a write to other rows can break, because it reads a rollup over them.
// It applies to updates and reads only the row, so it is an invariant, and can be tried again at any time.
type RollupCheck struct {
	Entity *ontology.Entity
	Check  *ontology.Check
	// Rollup is the property that the check reads.
	Rollup *ontology.Property
	// Path leads from the entity to the rows that are aggregated, with a many-to-many relation as its two steps.
	Path []*ontology.Relation
}

// RollupChecks returns one for each rollup that such a check reads.
func (d *Domain) RollupChecks() (found []RollupCheck) {
	for _, e := range d.Ontology.Entities {
		for _, check := range e.Checks {
			inherited := e.Parent != nil && slices.Contains(e.Parent.Checks, check)
			if inherited || check.Guard.Check == "" || !slices.Contains(check.On, sif.Update) {
				continue
			}
			program, err := d.Exprs.Compile(e, check.Guard.Check)
			if err != nil || slices.ContainsFunc(program.Variables, func(name string) bool { return name != "row" }) {
				continue
			}
			for _, p := range e.Properties {
				if p.Rollup != nil && slices.Contains(program.Reads, p.Name) {
					path, _ := RollupPath(p)
					found = append(found, RollupCheck{Entity: e, Check: check, Rollup: p, Path: path})
				}
			}
		}
	}
	return found
}

// RollupPath returns the steps from a rollup's entity to the stored property that it aggregates, also
// through rollups of rollups. The property is nil if rows are counted.
func RollupPath(p *ontology.Property) (path []*ontology.Relation, of *ontology.Property) {
	seen := map[*ontology.Property]bool{} // a cycle is a load error, which is reported elsewhere
	for p != nil && p.Rollup != nil && p.Rollup.Relation != nil && !seen[p] {
		seen[p] = true
		if r := p.Rollup.Relation; r.Through != nil {
			path = append(path, r.Through...)
		} else {
			path = append(path, r)
		}
		p = p.Rollup.Of
	}
	return path, p
}

// Reads returns the properties of the rows at one step of the path that the check's outcome depends on.
func (c RollupCheck) Reads(step int) []*ontology.Property {
	reads := c.Path[step].Inverse.Reads()
	if step+1 < len(c.Path) {
		reads = append(reads, c.Path[step+1].Reads()...)
	}
	p := c.Rollup
	for range c.Path { // through the rollups of rollups
		if p == nil || p.Rollup == nil {
			break
		}
		if p.Rollup.Relation.To == c.Path[step].To {
			reads = append(reads, p.Rollup.Reads()...)
		}
		p = p.Rollup.Of
	}
	return reads
}
