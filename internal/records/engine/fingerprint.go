package engine

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Fingerprint is what a batch did, apart from what may differ between two runs of it:
// generated values, the time, and the base of an add. A proposal is applied only if
// running its batch again gives the fingerprint that was stored with it.
type Fingerprint []Pin

// A Pin is one element of a [Fingerprint]. Pins are stored, and are compared field by field.
type Pin struct {
	Kind       PinKind  `json:"kind"`
	Op         sif.Verb `json:"op,omitempty"`
	Transition string   `json:"transition,omitempty"`
	Row        RowRef   `json:"row,omitzero"`
	// Action names a delivery, of which Property is a part.
	Action string `json:"action,omitempty"`
	// Relation and Target complete a link or an unlink, whose Row is the other end.
	Relation string `json:"relation,omitempty"`
	Target   RowRef `json:"target,omitzero"`
	// Old and New are values of Property: each a quoted literal, or a placeholder for a volatile value.
	Property string         `json:"property,omitempty"`
	Old      string         `json:"old,omitempty"`
	New      string         `json:"new,omitempty"`
	Effect   sif.SideEffect `json:"effect,omitzero"`
}

// A RowRef names a row in a way that is the same in every run of a batch.
type RowRef struct {
	Entity string `json:"entity"`
	Key    string `json:"key"`
}

// A PinKind says what a [Pin] is about.
type PinKind string

// The kinds of pin.
const (
	PinWrite      PinKind = "write"      // a row or a pair is written
	PinImported   PinKind = "imported"   // an import creates a row, whose other pins have the digest New
	PinRemoved    PinKind = "removed"    // a deleted row had Old
	PinSet        PinKind = "set"        // a property becomes New, whatever it was
	PinChanged    PinKind = "changed"    // a property goes from Old to New
	PinKept       PinKind = "kept"       // a value that is shown and not written is Old
	PinDelivery   PinKind = "delivery"   // an action is delivered, or a part of its content is New
	PinSideEffect PinKind = "sideEffect" // the store does Effect by itself
	PinRead       PinKind = "read"       // an approval rule read Old, or a volatile value was made from it
)

// The placeholders for volatile values. They are part of the stored format of proposals.
const (
	generatedValueMark = "a generated value"
	newRowMark         = "new row %d"
	// relativeMark starts the placeholder of an add, whose old value does not count either.
	relativeMark = "its value then"
)

func (r RowRef) String() string { return r.Entity + " " + r.Key }

// Subject returns the pin without its values, which is the same for two pins about one thing.
func (p Pin) Subject() Pin {
	p.Old = ""
	p.New = ""
	p.Effect.Rows = 0
	return p
}

// String words the pin for a reviewer. Nothing depends on the wording.
func (p Pin) String() string {
	write := fmt.Sprintf("%s %s", p.Op, p.Row)
	if p.Transition != "" {
		write += " by " + p.Transition
	}
	switch p.Kind {
	case PinRemoved, PinKept:
		return fmt.Sprintf("%s: %s is %s", write, p.Property, p.Old)
	case PinImported:
		return write + ", with the values that it has in that run"
	case PinSet:
		return fmt.Sprintf("%s: %s becomes %s", write, p.Property, p.New)
	case PinChanged:
		return fmt.Sprintf("%s: %s goes from %s to %s", write, p.Property, p.Old, p.New)
	case PinRead:
		if p.Row == (RowRef{}) {
			return fmt.Sprintf("%s is %s", p.Property, p.Old)
		}
		return fmt.Sprintf("%s: %s is %s", p.Row, p.Property, p.Old)
	case PinSideEffect:
		return p.Effect.String()
	case PinDelivery:
		if p.Property == "" {
			return fmt.Sprintf("%s is sent for %s", p.Action, p.Row)
		}
		return fmt.Sprintf("%s for %s: %s is %s", p.Action, p.Row, p.Property, p.New)
	}
	if p.Relation != "" {
		return fmt.Sprintf("%s %s from %s to %s", p.Op, p.Relation, p.Row, p.Target)
	}
	return write
}

// Fingerprint returns that of the operations which have run.
func (t *Tx) Fingerprint() (pins Fingerprint) {
	for _, c := range t.changes {
		if t.plan.imported && c.verb == sif.Create {
			pins = append(pins, c.digest())
		} else {
			pins = append(pins, c.pins()...)
		}
	}
	pins = append(pins, t.deliveryPins...)
	for _, effect := range t.outcome.SideEffects {
		pins = append(pins, Pin{Kind: PinSideEffect, Effect: effect})
	}
	// What made a rule match is what the reviewer decides about, so it must not change either.
	pinned := map[Pin]bool{}
	pinRead := func(r read) {
		pin := Pin{Kind: PinRead, Property: r.property.Name, Old: quote(r.value)}
		if r.record != nil {
			pin.Row = r.record.ref()
		}
		if !pinned[pin] {
			pinned[pin] = true
			pins = append(pins, pin)
		}
	}
	for _, m := range t.matched {
		for _, r := range m.read {
			if m.change.volatile[r.property.Name] == "" {
				pinRead(r)
			}
		}
	}
	for _, r := range t.stepReads {
		pinRead(r)
	}
	return pins
}

// pins returns one pin for the write itself, and one for each value that it sets, removes or shows.
func (c *change) pins() []Pin {
	if c.ends != nil {
		pins := []Pin{{Kind: PinWrite, Op: c.verb, Relation: c.record.entity.Link.Name, Row: c.ends[0].ref(), Target: c.ends[1].ref()}}
		for _, end := range c.ends {
			for _, p := range end.entity.Label {
				if end.original != nil && p.Rollup == nil && !slices.Contains(end.entity.Key, p) {
					pins = append(pins, Pin{Kind: PinKept, Op: c.verb, Row: end.ref(), Property: p.Name, Old: quote(end.original[p.Name])})
				}
			}
		}
		return pins
	}
	write := Pin{Kind: PinWrite, Op: c.verb, Row: c.record.ref()}
	if c.transition != nil {
		write.Transition = c.transition.Name
	}
	pins := []Pin{write}
	for _, p := range c.record.entity.Properties {
		pin := write
		pin.Property = p.Name
		pin.Old = pinnedValue(p, c.before, c.volatileBefore)
		pin.New = pinnedValue(p, c.after, c.volatile)
		switch {
		case c.after == nil && c.before[p.Name] != nil:
			pin.Kind = PinRemoved
			pin.New = ""
		case !slices.Contains(c.assigned, p.Name), pin.Old == pin.New && c.volatile[p.Name] == "":
			kept, shown := c.keptValue(p)
			if !shown {
				continue
			}
			pin.Kind = PinKept
			pin.Old = quote(kept)
			pin.New = ""
		case c.before == nil, strings.HasPrefix(c.volatile[p.Name], relativeMark):
			pin.Kind = PinSet
			pin.Old = ""
		default:
			pin.Kind = PinChanged
		}
		pins = append(pins, pin)
	}
	return pins
}

// digest stands for all the pins of a change, which would take many times the room of its row.
func (c *change) digest() Pin {
	hash := sha256.New()
	for _, pin := range c.pins() {
		fmt.Fprintf(hash, "%s %s %d %s\n", pin.Kind, pin.Property, len(pin.New), pin.New)
	}
	return Pin{Kind: PinImported, Op: c.verb, Row: c.record.ref(), New: base64.RawStdEncoding.EncodeToString(hash.Sum(nil))}
}

// keptValue returns the value of a property that the change leaves alone, if that is shown and must stay as it is.
// It is the value that the batch found: what the batch itself has made of that is pinned where it did.
func (c *change) keptValue(p *ontology.Property) (_ sif.Value, pinned bool) {
	r := c.record
	if p.Rollup != nil {
		v, shown := c.rollupsBefore[p.Name]
		return v, shown && c.showsWholeRow() && !slices.Contains(c.volatileRollups, p.Name)
	}
	shown := c.verb == sif.Transition || (c.verb == sif.Update && slices.Contains(r.entity.Label, p))
	return r.original[p.Name], shown && r.original != nil && !slices.Contains(r.entity.Key, p) && !c.isBaseOfAdd(p)
}

// isBaseOfAdd reports whether the batch adds to a property of the row, in this change or in another.
func (c *change) isBaseOfAdd(p *ontology.Property) bool {
	return strings.HasPrefix(c.record.volatile[p.Name], relativeMark) || strings.HasPrefix(c.volatile[p.Name], relativeMark)
}

func (r *record) ref() RowRef {
	parts := make([]string, len(r.entity.Key))
	for i, p := range r.entity.Key {
		parts[i] = pinnedValue(p, r.values, r.volatile)
	}
	return RowRef{Entity: r.entity.Name, Key: strings.Join(parts, ", ")}
}

func pinnedValue(p *ontology.Property, values source.Row, volatile map[string]string) string {
	if placeholder := volatile[p.Name]; placeholder != "" {
		return placeholder
	}
	return quote(values[p.Name])
}
