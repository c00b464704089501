package engine

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// showsWholeRow reports whether a reviewer is shown all of the row, with its rollups. What a
// transition or a delete means lies in the values that it leaves alone, such as an invoice's total.
func (c *change) showsWholeRow() bool { return c.verb == sif.Transition || c.verb == sif.Delete }

// readRollups returns every rollup of a row, if the batch may come before a reviewer.
func (t *Tx) readRollups(c *change) source.Row {
	mayBeReviewed := t.plan.reviewed || len(t.engine.domain.Approvals) > 0 || t.memory() != nil
	if !mayBeReviewed || c.view.skipsRules() {
		return nil
	}
	values := source.Row{}
	for _, p := range c.record.entity.Properties {
		if p.Rollup == nil {
			continue
		}
		v, _, err := t.rollup(c.record, p)
		t.storeErr = cmp.Or(t.storeErr, err)
		values[p.Name] = v
		if t.isVolatile(c.record, p) {
			c.volatileRollups = append(c.volatileRollups, p.Name)
		}
	}
	return values
}

// isVolatile reports whether a value of a record may differ in another run of the batch: it is
// generated, the time or the outcome of an add, or a rollup over generated values or the time.
func (t *Tx) isVolatile(r *record, p *ontology.Property) bool {
	if p.Rollup == nil {
		return r.volatile[p.Name] != ""
	}
	_, of := domain.RollupPath(p)
	return t.generatedProperties[of]
}

// mayBeStamped reports whether a store that others manage may set the property to the time of each write.
// Two runs within one tick of its clock would not show that.
func (t *Tx) mayBeStamped(p *ontology.Property) bool {
	return p.Type.Temporal() && !t.plan.writes.config.Managed
}

// noteGeneratedProperties remembers the properties to which a change has given a generated value or the time.
func (t *Tx) noteGeneratedProperties(c *change) {
	for name, placeholder := range c.volatile {
		p := c.record.entity.Property(name)
		// The outcome of an add, and an amount worked out from one, leave a total pinned: it is what the reviewer decides about.
		if strings.HasPrefix(placeholder, relativeMark) || (p.Type.Numeric() && p.Generate == "") {
			continue
		}
		if t.generatedProperties == nil {
			t.generatedProperties = map[*ontology.Property]bool{}
		}
		t.generatedProperties[p] = true
	}
}

// Rollups returns what works out a rollup from the rows that it covers, each with the values that the rollup reads.
// It is for the memory, which checks facts that no batch has written.
func Rollups(d *domain.Domain) func(rollup *ontology.Property, rows []source.Row) (sif.Value, error) {
	e := New(d, nil, Options{Limits: limit.Defaults(), Now: time.Now})
	return func(rollup *ontology.Property, rows []source.Row) (sif.Value, error) {
		r := rollup.Rollup
		view := e.seedView()
		counts, err := e.session(view).Matcher(context.Background(), view.planner().rows(r.Relation.To).filters(r.Filters, "").Cond)
		if err != nil {
			return nil, err
		}
		var values []sif.Value
		for _, row := range rows {
			switch {
			case !counts(row):
			case r.Of == nil:
				values = append(values, true)
			default:
				values = append(values, row[r.Of.Name])
			}
		}
		return exec.Reduce(r.Fn, rollup, values)
	}
}
