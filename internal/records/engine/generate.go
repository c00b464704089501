package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/ontogate/ontogate/internal/base/serial"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A generatedValue is a value that a generator or the store gave a property in this transaction.
type generatedValue struct {
	property *ontology.Property
	value    sif.Value
}

// generate gives a property a value that another run of the batch would not.
func (t *Tx) generate(c *change, p *ontology.Property, v sif.Value) {
	placeholder := generatedValueMark
	if slices.Contains(c.record.entity.Key, p) {
		t.newRows++
		placeholder = fmt.Sprintf(newRowMark, t.newRows)
	}
	c.set(p, v, placeholder)
	if c.before == nil && p.Generate != "" {
		if t.generated == nil {
			t.generated = map[generatedValue]bool{}
		}
		t.generated[generatedValue{p, v}] = true
	}
}

// noteGenerated remembers a place in the results if it shows a generated value, or a relation to one.
func (t *Tx) noteGenerated(p *ontology.Property, cell *sif.Value) {
	if p.Relation != nil {
		p = p.Relation.Remote
	}
	if t.generated[generatedValue{p, *cell}] {
		t.provisional = append(t.provisional, cell)
	}
}

// generateValue takes a new row's value from the property's generator.
func (t *Tx) generateValue(c *change, p *ontology.Property) error {
	if p.Generate == ontology.GenerateUUID {
		t.generate(c, p, uuid.NewString())
		return nil
	}
	root := c.record.entity.Root()
	s, counted := t.seriesOf(root, p)
	if !counted { // the store gives it
		delete(c.after, p.Name)
		return nil
	}
	n, err := t.counter(s.name())
	if err != nil {
		return err
	}
	first := n.value == 0
	if memory := t.memory(); memory != nil && first {
		for _, v := range memory.FormerValues(root, p) {
			n.value = max(n.value, s.number(v))
		}
	}
	// The counter keeps the numbers of deleted rows from coming back. Rows that
	// were seeded or imported may be ahead of it, and are passed over.
	for sample := patternSampleSize; ; sample = t.session.Held {
		if first || sample > patternSampleSize {
			highest, err := t.highest(s, sample)
			if err != nil {
				return err
			}
			n.value = max(n.value, highest)
		}
		n.value++
		taken, err := t.isTaken(s, n.value)
		if err != nil || !taken {
			t.generate(c, p, s.value(n.value))
			return err
		}
	}
}

// retireNumbers raises the counters of a managed store past the numbers that a write is about to take from a row.
// A counter knows only the numbers that it gave, and this one may have been seeded, imported or chosen by a caller.
func (t *Tx) retireNumbers(e *ontology.Entity, before, after source.Row) error {
	if before == nil || !t.plan.writes.config.Managed {
		return nil
	}
	for _, p := range e.Properties {
		s, counted := t.seriesOf(e.Root(), p)
		if !counted || before[p.Name] == after[p.Name] || s.number(before[p.Name]) <= 0 {
			continue
		}
		n, err := t.counter(s.name())
		if err == nil && n.value == 0 {
			n.value, err = t.highest(s, patternSampleSize)
		}
		if err != nil {
			return err
		}
		n.value = max(n.value, s.number(before[p.Name]))
	}
	return nil
}

// patternSampleSize is how many of the last values of a pattern are read at first. In text order the highest number is nearly always among them.
const patternSampleSize = 20

// A series is the numbered values of one property.
type series struct {
	root     *ontology.Entity
	property *ontology.Property
	pattern  *serial.Series // nil for plain integers
}

// seriesOf returns today's series of a property, and whether it is the engine that numbers it.
func (t *Tx) seriesOf(root *ontology.Entity, p *ontology.Property) (s series, counted bool) {
	s = series{root: root, property: p}
	switch p.Generate {
	case "", ontology.GenerateUUID:
		return s, false
	case ontology.GenerateID, ontology.GenerateDatabase:
		return s, p.Type == ontology.Integer && t.plan.writes.config.Managed
	}
	if p.Type != ontology.Integer {
		s.pattern = new(serial.On(string(p.Generate), t.plan.view.now))
	}
	return s, true
}

// name is that of the series' counter.
func (s series) name() string {
	name := s.root.Name + "." + s.property.Name
	if s.pattern != nil {
		name += ":" + s.pattern.Prefix + "#" + s.pattern.Suffix
	}
	return name
}

// number is the inverse of value. It is zero for what is not of the series.
func (s series) number(v sif.Value) int64 {
	if s.pattern != nil {
		return s.pattern.Number(sif.Format(v))
	}
	n, _ := v.(int64)
	return n
}

func (s series) value(n int64) sif.Value {
	if s.pattern == nil {
		return n
	}
	return s.pattern.Value(n)
}

// highest returns the highest number among the last values of a series.
func (t *Tx) highest(s series, sample int) (highest int64, _ error) {
	f := source.Field{Property: s.property}
	q := source.Query{Where: source.Not{Cond: source.IsNull{Field: f}}, Fields: []source.Field{f}, Sort: []source.Order{{Field: f, Desc: true}}, Limit: 1}
	if s.pattern != nil {
		q.Where = source.Compare{Field: f, Op: sif.StartsWith, Value: s.pattern.Prefix}
		q.Limit = sample
	}
	rows, err := t.query(t.everyRow(s.root), q)
	for _, row := range rows {
		highest = max(highest, s.number(row[0]))
	}
	return highest, err
}

// A counter is the last number that a series has given, kept in a managed store.
// It is read once in a transaction, and written once at its end.
type counter struct{ stored, value int64 }

func (t *Tx) counter(name string) (*counter, error) {
	if n := t.counters[name]; n != nil {
		return n, nil
	}
	n := new(counter)
	if t.counters == nil {
		t.counters = map[string]*counter{}
	}
	t.counters[name] = n
	tx, err := t.internalTx(t.plan.writes.config.Managed)
	if tx == nil {
		return n, err
	}
	rows, err := tx.Find(t.ctx, &source.Query{
		Entity: counters, Where: equalTo(counters.Key, source.Row{"name": name}), Fields: []source.Field{{Property: counters.Property("value")}}, Limit: 1,
	})
	if len(rows) > 0 {
		n.stored, _ = rows[0][0].(int64)
	}
	n.value = n.stored
	return n, err
}

func (t *Tx) saveCounters() error {
	tx, err := t.internalTx(t.plan.writes.config.Managed)
	if tx == nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(t.counters)) {
		switch n := t.counters[name]; {
		case n.value == n.stored:
		case n.stored == 0:
			_, err = tx.Insert(t.ctx, counters, source.Row{"name": name, "value": n.value})
		default:
			err = tx.Update(t.ctx, counters, source.Row{"name": name}, source.Row{"value": n.value})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Mark notes in a managed store that something is done, and reports whether it was done before.
func (t *Tx) Mark(name string) (before bool, err error) {
	n, err := t.counter(name)
	if err != nil {
		return false, err
	}
	n.value = 1
	return n.stored > 0, nil
}
