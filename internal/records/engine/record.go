package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A record is a row as a transaction has it now, hidden properties included.
// There is one for each row, so every part of a batch sees the others' writes.
type record struct {
	tx     *Tx
	entity *ontology.Entity // its own type
	values source.Row       // replaced on each write, never changed
	// original is the row as the transaction found it, or nil if it has created it.
	original source.Row
	// volatile holds a placeholder for each value that would differ in another run of the batch.
	volatile map[string]string
	// toDelete marks a row that the running operation will delete, and deleted one whose delete has begun.
	toDelete, deleted bool
	// orphaned marks a row that a cascade takes with one that is removed for good. No soft delete can keep it.
	orphaned bool
	// place is that of a new row among the rows of its create, from 1. It is zero unless errors are to name it.
	place int
}

// A rowID identifies a row within a transaction.
type rowID struct {
	root *ontology.Entity
	key  string
}

func (r *record) id() rowID { return rowID{r.entity.Root(), r.keyText()} }

// isBeingDeleted reports whether the row's delete has begun, and waits for its cascades.
func (r *record) isBeingDeleted() bool { return r.deleted && r.tx.records[r.id()] == r }

// quote spells a value so that text, numbers and null cannot be confused.
func quote(v sif.Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(v)
	}
	return sif.Format(v)
}

func (r *record) keyText() string {
	parts := make([]string, len(r.entity.Key))
	for i, p := range r.entity.Key {
		parts[i] = quote(r.values[p.Name])
	}
	return strings.Join(parts, ", ")
}

// key returns the key of a row that relations can lead to, which is one value.
func (r *record) key() sif.Value { return r.values[r.entity.Key[0].Name] }

// identity returns the condition that selects the row by its key.
func (r *record) identity() source.Cond { return equalTo(r.entity.Key, r.values) }

// label returns how people recognise the row, from the values that are not nil.
func label(e *ontology.Entity, value func(*ontology.Property) sif.Value) string {
	var parts []string
	for _, p := range e.Label {
		if v := value(p); v != nil {
			parts = append(parts, sif.Format(v))
		}
	}
	return nearest.Clip(strings.Join(parts, " "))
}

func (r *record) label(v *view) string {
	return label(r.entity, func(p *ontology.Property) sif.Value { return v.shown(r.entity, p, r.values[p.Name]) })
}

// describe names the row for a message to a caller: `Pet 7 (Rex)`. A caller who cannot find it learns neither.
func (r *record) describe(v *view) string {
	if !v.can(r.entity, sif.Find) {
		return "this " + r.entity.Name
	}
	text := r.entity.Name + " " + nearest.Clip(r.keyText())
	if l := r.label(v); l != "" && !slices.Equal(r.entity.Label, r.entity.Key) {
		text += " (" + l + ")"
	}
	return text
}

// A readSet is what the expression that is being evaluated has read of records.
type readSet struct {
	volatile bool // it read a value that would differ in another run; those are not in values
	claimed  bool // it used a name whose value comes from a claim of the caller
	values   []read
	others   []read // the volatile values, and the keys of the relations that it has followed
}

// A read is one value that an expression has read.
type read struct {
	record   *record // nil for the aggregate of a step, whose name the property has
	property *ontology.Property
	value    sif.Value
}

// awaitsCommit reports whether the value is one that a store without transactions has yet to generate.
func (r read) awaitsCommit() bool {
	if r.value != nil || r.property.Generate == "" || r.record.original != nil {
		return false
	}
	atomic, _ := r.record.tx.Atomic() // the create has opened the store
	return !atomic
}

func (r *readSet) reset() {
	r.volatile = false
	r.claimed = false
	r.values = nil
	r.others = nil
}

// Entity, Value and Related make a record an [expr.Row].

func (r *record) Entity() *ontology.Entity { return r.entity }

func (r *record) Value(p *ontology.Property) (sif.Value, error) {
	t := r.tx
	v := r.values[p.Name]
	if p.Rollup != nil {
		value, stored, err := t.rollup(r, p)
		if err != nil {
			t.storeErr = err
			return nil, err
		}
		if !stored {
			return nil, fmt.Errorf("%s of a row that is not stored", p.Name)
		}
		v = value
	}
	if t.isVolatile(r, p) {
		t.reads.volatile = true
		t.reads.others = append(t.reads.others, read{r, p, v})
	} else {
		t.reads.values = append(t.reads.values, read{r, p, v})
	}
	if t.masking {
		return t.plan.view.role.Mask(r.entity, p).Apply(v), nil
	}
	return v, nil
}

func (r *record) Related(rel *ontology.Relation) ([]expr.Row, error) {
	if rel.Many {
		return r.relatedRows(rel)
	}
	r.tx.reads.others = append(r.tx.reads.others, read{r, rel.Local, r.values[rel.Local.Name]})
	related, err := r.related(rel)
	if err != nil {
		r.tx.storeErr = err
	}
	if related == nil {
		return nil, err
	}
	r.tx.reads.others = append(r.tx.reads.others, read{related, rel.Remote, related.values[rel.Remote.Name]})
	return []expr.Row{related}, nil
}

// relatedRows returns the rows that a to-many relation leads to. Which they are counts as read.
func (r *record) relatedRows(rel *ontology.Relation) ([]expr.Row, error) {
	t := r.tx
	where := related(rel.Inverse, r.identity())
	if rel.Through == nil && rel.On == nil {
		if r.values[rel.Local.Name] == nil {
			return nil, nil
		}
		where = collatedEquals(rel.Remote, r.values[rel.Local.Name])
	}
	records, err := t.load(t.allRows(rel.To), where, t.session.Held+1)
	if len(records) > t.session.Held {
		err = limit.Exceeded("rowsHeld", "", "an expression reads more than %d rows of a relation", t.session.Held)
	}
	if err != nil {
		t.storeErr = err
		return nil, err
	}
	rows := make([]expr.Row, len(records))
	for i, other := range records {
		rows[i] = other
	}
	t.readKeys(records)
	return rows, nil
}

// readKeys notes which rows a list holds.
func (t *Tx) readKeys(records []*record) {
	for _, r := range records {
		for _, p := range r.entity.Key {
			if key := (read{r, p, r.values[p.Name]}); t.isVolatile(r, p) {
				t.reads.others = append(t.reads.others, key)
			} else {
				t.reads.values = append(t.reads.values, key)
			}
		}
	}
}

// related returns the row that a to-one relation leads to, or nil.
func (r *record) related(rel *ontology.Relation) (*record, error) {
	key := r.values[rel.Local.Name]
	if key == nil {
		return nil, nil
	}
	if rel.On != nil {
		return r.relatedOn(rel)
	}
	if known := r.tx.records[rowID{rel.To.Root(), quote(key)}]; known != nil && rel.Stored() && !rel.ByUnique() {
		return known, nil
	}
	return r.tx.loadByKey(r.tx.allRows(rel.To), rel.Remote, key)
}

// rowImage returns the stored properties of a row of e, in the ontology's order; nil for no row.
func rowImage(e *ontology.Entity, values source.Row) *sif.Row {
	if values == nil {
		return nil
	}
	row := &sif.Row{Names: make([]string, 0, len(e.Properties)), Values: make([]sif.Value, 0, len(e.Properties))}
	for _, p := range e.Properties {
		if v, has := values[p.Name]; has || p.Rollup == nil {
			row.Names = append(row.Names, p.Name)
			row.Values = append(row.Values, v)
		}
	}
	return row
}
