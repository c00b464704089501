package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/sif"
)

// A difference is how running a proposal's batch now departs from what was reviewed.
type difference struct {
	// Refused holds the errors of a batch that no longer runs at all.
	Refused sif.Errors `json:"refused,omitempty"`
	// Reviewed and Now hold the pins that only the one run has.
	Reviewed []engine.Pin `json:"reviewed,omitempty"`
	Now      []engine.Pin `json:"now,omitempty"`
	// Changes are those of the new run, which decide what a scoped reader may be told of it.
	Changes []sif.Change `json:"changes,omitempty"`
	// Sentences take the place of the pins for a proposal of format 1.
	Sentences []string `json:"sentences,omitempty"`
}

// compare returns how a run differs from the one that was reviewed, or nil.
func (b *proposalBody) compare(now *rehearsal) *difference {
	if b.Facts != nil {
		return b.compareFormat1(now)
	}
	d := &difference{Reviewed: subtract(b.Fingerprint, now.fingerprint), Now: subtract(now.fingerprint, b.Fingerprint)}
	if len(d.Reviewed)+len(d.Now) == 0 {
		if b.retractsTheSame(now) {
			return nil
		}
		d.Sentences = []string{"it would now retract other statements from the memory than it shows"}
	}
	d.Changes = now.Changes
	return d
}

// retractsTheSame reports whether a run retracts from the memory what was reviewed. The pins of rows
// do not settle that: a delete also takes the statements about its row that are no property of it.
func (b *proposalBody) retractsTheSame(now *rehearsal) bool {
	if b.Statements == nil || now.statements == nil {
		return true
	}
	deletes := slices.ContainsFunc(b.Changes, func(c sif.Change) bool { return c.Op == sif.Delete })
	if !deletes {
		return true
	}
	// The lists can be compared unless they are cut, or may hold the base of an add.
	exact := len(b.Statements.Retract) == b.Statements.Removed &&
		!slices.ContainsFunc(b.Changes, func(c sif.Change) bool { return len(c.Provisional) > 0 })
	return b.Statements.Removed == now.statements.Removed && (!exact || len(subtract(b.Statements.Retract, now.statements.Retract)) == 0)
}

// subtract returns the elements of a that b lacks, counting repeats.
func subtract[T comparable](a, b []T) (rest []T) {
	available := make(map[T]int, len(b))
	for _, x := range b {
		available[x]++
	}
	for _, x := range a {
		available[x]--
		if available[x] < 0 {
			rest = append(rest, x)
		}
	}
	return rest
}

// hiddenDifference stands for all the lines that a reader may not see.
const hiddenDifference = "something else has changed, which this caller may not see"

// lines words the difference, with the pins that shows admits. Unless withText is set, it also leaves out what cannot be redacted.
func (d *difference) lines(withText bool, shows func(engine.Pin) bool) (lines []string) {
	hidden := false
	add := func(line string, shown bool) {
		if shown {
			lines = append(lines, line)
		}
		hidden = hidden || !shown
	}
	for _, e := range d.Refused {
		add("now refused: "+e.Error(), withText)
	}
	// What a value is now follows what it was.
	now := map[engine.Pin][]engine.Pin{}
	for _, pin := range d.Now {
		now[pin.Subject()] = append(now[pin.Subject()], pin)
	}
	addNow := func(subject engine.Pin) {
		for _, pin := range now[subject] {
			add("now: "+pin.String(), shows(pin))
		}
		delete(now, subject)
	}
	for _, pin := range d.Reviewed {
		add("reviewed: "+pin.String(), shows(pin))
		addNow(pin.Subject())
	}
	for _, pin := range d.Now {
		addNow(pin.Subject())
	}
	for _, sentence := range d.Sentences {
		add(sentence, withText)
	}
	if hidden {
		lines = append(lines, hiddenDifference)
	}
	return lines
}

// allLines words the difference with nothing hidden.
func (d *difference) allLines() []string { return d.lines(true, func(engine.Pin) bool { return true }) }

// showDifference words a difference for one reader of a proposal, who has been shown p.
func (g *Gate) showDifference(ctx context.Context, vis *access.Visibility, p *sif.Proposal, d *difference) ([]string, error) {
	allData := vis.SeesAllRecords(ctx)
	var nowShown []sif.Change
	nowWhole := false
	if !allData {
		var err error
		if nowShown, nowWhole, err = g.Engine.Redact(ctx, vis, d.Changes); err != nil {
			return nil, g.explain(err)
		}
	}
	// Pins name rows by their keys, so a scoped reader gets them only if it sees every row of both runs.
	shownChanges := slices.Concat(p.Changes, nowShown)
	return d.lines(allData, func(pin engine.Pin) bool {
		switch pin.Kind {
		case engine.PinSideEffect:
			return vis.SeesSideEffects(ctx, g.Engine.EntitiesOf(pin.Effect))
		case engine.PinDelivery:
			isWebhook := func(d sif.Delivery) bool { return d.Action == pin.Action && d.Row != nil }
			return allData && (pin.Property != engine.PartRecipient || vis.SeesInfrastructure() || !slices.ContainsFunc(p.Deliveries, isWebhook))
		case engine.PinRead:
			return allData
		}
		return allData || (nowWhole && slices.ContainsFunc(shownChanges, func(c sif.Change) bool { return shows(c, pin) }))
	}), nil
}

// shows reports whether a redacted change has the entity and the whole value of a pin's property.
func shows(c sif.Change, pin engine.Pin) bool {
	if pin.Property == "" {
		return true
	}
	row := cmp.Or(c.After, c.Before)
	return c.Entity == pin.Row.Entity && row != nil && slices.Contains(row.Names, pin.Property) && !slices.Contains(c.Masked, pin.Property)
}
