package engine

import (
	"fmt"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (w *write) run(t *Tx) (result sif.Result, err error) {
	result = sif.Result{Op: w.verb, Entity: w.entity.Name}
	var records []*record
	switch w.verb {
	case sif.Link, sif.Unlink:
		return t.link(w)
	case sif.Create:
		if w.bulk != nil {
			return t.writeRows(w)
		}
		r := t.newRecord(w.entity)
		t.created[w] = r
		err = t.create(w, r, false)
		records = []*record{r}
	default:
		records, err = t.targets(w)
	}
	if err != nil {
		return result, err
	}
	result.Count = len(records)
	if w.verb == sif.Delete {
		result.Rows, err = t.result(w, records)
		if err == nil {
			err = t.deleteAll(w.view, records)
		}
		return result, err
	}
	for _, r := range records {
		switch {
		case r.deleted && !r.isBeingDeleted():
			err = refuse(sif.NotFound, "filters", "Write the rows one at a time.", "an action has deleted one of the rows of %s before its turn", w.entity.Name)
		case w.verb == sif.Update:
			err = t.update(w, r)
		case w.verb == sif.Transition:
			err = t.transition(w, r)
		}
		if err != nil {
			return result, err
		}
	}
	result.Rows, err = t.result(w, records)
	return result, err
}

// newRecord returns the record of a row that is about to be created.
func (t *Tx) newRecord(e *ontology.Entity) *record { return &record{tx: t, entity: e} }

// create gives a new record the values of a write, and applies that. If it may be queued, it has them only after [Tx.flush].
func (t *Tx) create(w *write, r *record, mayQueue bool) error {
	c := t.changeBy(w, r)
	c.after = make(source.Row, len(w.entity.Properties))
	c.assigned = make([]string, 0, len(w.entity.Properties))
	c.mayQueue = mayQueue
	if w.entity.Property(ontology.TypeName) != nil {
		c.after[ontology.TypeName] = w.entity.Name
	}
	if err := t.assign(c, w.data); err != nil {
		return err
	}
	if err := t.applyDefaults(c); err != nil {
		return err
	}
	return t.apply(c)
}

func (t *Tx) update(w *write, r *record) error {
	c := t.changeBy(w, r)
	if err := t.assign(c, w.data); err != nil {
		return err
	}
	return t.apply(c)
}

func (t *Tx) assign(c *change, data []assignment) (err error) {
	for _, a := range data {
		switch p := a.property; {
		case a.lookup != nil:
			var target *record
			target, err = t.one(c.view, a.lookup)
			if err == nil {
				err = c.point(p, target)
			}
		case a.add:
			err = c.redactError(p, c.add(a))
		case a.multiply:
			err = c.redactError(p, c.multiply(a))
		case a.naming != nil && a.value != nil:
			err = t.pointByName(c, a)
		case p.Relation != nil && a.value != nil:
			err = t.point(c, a)
		case t.plan.view.role.Mask(c.record.entity, p).Covers(a.value): // a step passes on what its caller was shown
			t.worded = &sif.Error{Code: sif.InvalidValue, Message: "this would store a masked value of " + p.Name, Hint: "Give the whole value."}
			err = t.worded
		case a.volatile:
			c.set(p, a.value, generatedValueMark)
		default:
			c.set(p, a.value, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// point sets a relation to a key, which must be that of a row among the assignment's targets.
func (t *Tx) point(c *change, a assignment) error {
	r := a.property.Relation
	if c.before != nil && c.before[a.property.Name] == a.value && c.view.reads(c.record.entity, a.property) {
		return nil // whatever a read returns is valid input
	}
	found, err := t.loadByKey(a.targets, r.Remote, a.value)
	if err != nil {
		return err
	}
	if found == nil || (a.claimed && found.values[r.Remote.Name] != a.value) {
		hint := fmt.Sprintf(`To name the row by other properties, use "resolve": {%q: {"filters": {…}}}.`, r.Name)
		if t.plan.imported {
			hint = fmt.Sprintf("To name the row by another property, head the column %s.PROPERTY.", r.Name)
		}
		return refuse(sif.NotFound, a.path, hint, "no %s has the %s %s", r.To.Name, r.Remote.Name, nearest.Clip(quote(a.value)))
	}
	return c.point(a.property, found)
}

func (c *change) add(a assignment) error {
	p := a.property
	base := c.after[a.property.Name]
	if base == nil {
		return refuse(sif.InvalidValue, a.path, "Set it to a value instead.", "%s of %s is null, so nothing can be added to it", p.Name, c.record.describe(c.view))
	}
	if decimal.NonFinite(sif.Format(base)) != "" || decimal.NonFinite(sif.Format(a.value)) != "" {
		return refuse(sif.InvalidValue, a.path, "Set it to a value instead.", "only finite numbers can be added, in %s of %s", p.Name, c.record.describe(c.view))
	}
	var sum sif.Value
	if f, ok := base.(float64); ok {
		sum = f + a.value.(float64)
	} else {
		x, _ := decimal.Parse(sif.Format(base)) // both are numbers of the property's type
		y, _ := decimal.Parse(sif.Format(a.value))
		if _, err := decimal.Context.Add(x, x, y); err != nil {
			return err
		}
		sum = x.Text('f')
	}
	sum, err := fit(p, sum, a.path)
	c.added = append(c.added, p.Name)
	c.set(p, sum, relativeMark+" + "+sif.Format(a.value))
	return err
}

// multiply pins its product, unlike an add: how much that changes depends on the value before.
func (c *change) multiply(a assignment) error {
	p := a.property
	x, errBase := decimal.Parse(sif.Format(c.after[p.Name]))
	y, errFactor := decimal.Parse(sif.Format(a.value))
	if errBase != nil || errFactor != nil {
		return refuse(sif.InvalidValue, a.path, "Set it to a value instead.", "%s of %s is null or not finite, or the factor is", p.Name, c.record.describe(c.view))
	}
	if _, err := decimal.Context.Mul(x, x, y); err != nil {
		return err
	}
	text := decimal.Round(x, p.Scale)
	if p.Type == ontology.Float || p.MorePlaces {
		text = decimal.Pad(x, p.Scale)
	}
	placeholder := c.volatile[p.Name]
	if placeholder != "" {
		placeholder += " * " + sif.Format(a.value)
	}
	product, err := fit(p, text, a.path)
	c.set(p, product, placeholder)
	return err
}

// fit returns a value as the property holds it, if it is within its bounds.
func fit(p *ontology.Property, v sif.Value, path string) (sif.Value, error) {
	v, err := p.Parse(v)
	if err == nil {
		err = p.Validate(v)
	}
	if err != nil {
		problem := invalid(p, err)
		problem.Path = path
		return nil, problem
	}
	return v, nil
}
