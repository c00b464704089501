package engine

import (
	"maps"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A change is one write of one row. Whether an operation, a cascade or an action
// asks for it, it takes effect through [Tx.apply] and in no other way.
type change struct {
	view           *view
	verb           sif.Verb
	record         *record
	transition     *ontology.Transition
	ends           []*record // of a link or unlink
	cause, command string
	// given are the properties that the intent gives values, where the role has several entries.
	given []*ontology.Property
	// mayQueue says that it creates a row whose checks do not depend on which other rows are stored.
	mayQueue bool

	before, after source.Row // nil for no row
	// marked is what the store holds of a row that is restored after a soft delete.
	marked source.Row
	// added and automatic are those of the [sif.Change].
	added, automatic []string
	// volatileBefore and volatile are the record's placeholders before the change and after it.
	volatileBefore, volatile map[string]string
	assigned                 []string // the properties that it sets, to a new value or not
	// rollupsBefore and rollupsAfter are the rollups that a reviewer is shown: all of a row that
	// is moved or deleted, and of any other those that an approval rule has read.
	rollupsBefore, rollupsAfter source.Row
	// volatileRollups names those that aggregate a volatile value.
	volatileRollups []string
}

func (t *Tx) change(v *view, verb sif.Verb, r *record) *change {
	return &change{
		view: v, verb: verb, record: r, cause: t.cause, command: t.command,
		before: r.values, after: maps.Clone(r.values), volatileBefore: r.volatile, volatile: maps.Clone(r.volatile),
	}
}

// set gives a property a value. The placeholder is empty unless the value is volatile.
func (c *change) set(p *ontology.Property, v sif.Value, placeholder string) {
	c.after[p.Name] = v
	c.assigned = append(c.assigned, p.Name)
	delete(c.volatile, p.Name)
	if placeholder != "" {
		if c.volatile == nil {
			c.volatile = map[string]string{}
		}
		c.volatile[p.Name] = placeholder
	}
}

// point sets a relation to the value that names a row, which is volatile if that value is.
func (c *change) point(p *ontology.Property, target *record) error {
	by := p.Relation.Remote.Name
	if target.values[by] == nil && p.Relation.ByUnique() {
		return refuse(sif.InvalidValue, at("resolve", p.Name), "Give it one first.", "%s has no %s, by which %s would name it", target.describe(c.view), by, p.Name)
	}
	c.set(p, target.values[by], target.volatile[by])
	return nil
}

// old returns the row as it was before the change, or nil.
func (c *change) old() *record {
	if c.before == nil {
		return nil
	}
	return &record{tx: c.record.tx, entity: c.record.entity, values: c.before, volatile: c.volatileBefore}
}

func (c *change) alters(p *ontology.Property) bool { return c.before[p.Name] != c.after[p.Name] }

// redactError keeps a refusal about a stored or derived value from a caller who may not read the property.
func (c *change) redactError(p *ontology.Property, err error) error {
	if e := refusal(err); e != nil && !c.view.reads(c.record.entity, p) {
		return refuse(e.Code, "entity", "", "the %s would break a rule of the domain", c.record.entity.Name)
	}
	return err
}
