package memory

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A reading says which moment a date or a duration stands for.
type reading int

const (
	from  reading = iota // the start of the day, or that long ago
	upTo                 // the end of the day, or that long ago
	ahead                // the end of the day, or that long from now
)

// parseTime reads a time, a date or a duration. Without a zone it is in the domain's.
func (m *Memory) parseTime(name, text string, as reading) (time.Time, error) {
	text = strings.TrimSpace(text)
	location := m.opts.Domain.Location
	if day, err := time.ParseInLocation(time.DateOnly, text, location); err == nil && as == from {
		return day, nil
	} else if err == nil {
		return day.AddDate(0, 0, 1).Add(-time.Millisecond), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), location); err == nil {
			return at, nil
		}
	}
	span, err := doc.ParseDuration(text)
	if err != nil {
		return time.Time{}, fault.New(fault.Malformed, "Write a date such as 2026-03-02, a time in RFC 3339, or a duration such as 7d.", "%s is not a time: %q", name, nearest.Clip(text))
	} else if as != ahead {
		span = -span
	}
	return m.opts.Now().Add(span), nil
}

// placeOf returns how many changes the log had at a time, or just after a proposal was approved; and that time.
func (m *Memory) placeOf(s *snapshot, name, text string, as reading) (int, time.Time, error) {
	changes := s.ledger.Changes
	at, err := m.parseTime(name, text, as)
	id := strings.ToLower(strings.TrimSpace(text))
	for i := len(changes) - 1; i >= 0; i-- {
		if c := &changes[i]; err != nil && c.ID == id {
			return i + 1, c.Approved, nil
		} else if err == nil && (c.Approved.Before(at) || as == upTo && c.Approved.Equal(at)) {
			return i + 1, at, nil
		}
	}
	if err != nil {
		err = fault.New(fault.Malformed, "Write a date such as 2026-03-02, a time in RFC 3339, a duration such as 7d, or the id of an approved proposal.",
			"%s is neither a time nor a change of the memory: %q", name, nearest.Clip(text))
	}
	return 0, at, err
}

// readAsOf is [Memory.read] for the snapshot of some time, or the current one if asOf is empty. It also returns that time.
func (m *Memory) readAsOf(ctx context.Context, who access.Principal, q auditedRequest, asOf string) (*snapshot, time.Time, error) {
	q.AsOf = nearest.Clip(asOf)
	s, err := m.read(ctx, who, q)
	if err != nil || asOf == "" {
		return s, m.opts.Now(), err
	}
	changes, then, err := m.placeOf(s, "asOf", asOf, upTo)
	if err != nil {
		return nil, then, err
	}
	ctx, cancel := m.withTimeLimit(ctx, s.ledger.Len())
	defer cancel()
	s, err = m.snapshotAfter(ctx, s, changes)
	return s, then, m.explain(err)
}

const (
	// maxPastSnapshots is how many are kept. One from long ago shares nothing with the current one.
	maxPastSnapshots = 3
	// A past snapshot is built anew if more than one in undoShare of the statements have changed since.
	undoShare = 8
)

// snapshotAfter returns the snapshot after so many changes of the log. It undoes the later ones, if they are few.
func (m *Memory) snapshotAfter(ctx context.Context, s *snapshot, changes int) (*snapshot, error) {
	if changes == len(s.ledger.Changes) {
		return s, nil
	} else if past := m.past.get(changes); past != nil && past.schema == s.schema {
		return past, nil
	}
	if err := m.pastLock.lock(ctx); err != nil {
		return nil, err
	}
	defer m.pastLock.unlock()
	if past := m.past.get(changes); past != nil && past.schema == s.schema {
		return past, nil
	}
	ledger := s.ledger.After(changes)
	size := 0
	for _, c := range s.ledger.Changes[changes:] {
		size += c.Added + c.Removed
	}
	var past *snapshot
	var err error
	if size*undoShare > s.ledger.Asserted {
		past, err = m.derive(ctx, s.schema, ledger)
	} else {
		past, err = s.apply(ctx, s.ledger.Undo(ledger))
	}
	if err != nil {
		return nil, err
	}
	past.ledger = ledger
	m.past.put(changes, past, maxPastSnapshots)
	return past, nil
}

// Changes is what the memory has gained and lost, the oldest change first.
type Changes struct {
	Changes []BriefChange `json:"changes"`
	// Next, if more follow, is the `since` that goes on.
	Next string `json:"next,omitempty"`
}

// A BriefChange is an approved change with the first of its statements, in Turtle, a line for each subject.
type BriefChange struct {
	ID         string    `json:"id"`
	At         time.Time `json:"at"`
	By         string    `json:"by"`
	ApprovedBy string    `json:"approvedBy"`
	Reason     string    `json:"reason,omitempty"`
	Added      []string  `json:"added,omitempty"`
	Retracted  []string  `json:"retracted,omitempty"`
}

const (
	defaultChanges = 20
	// briefStatements is how many of those that a change adds, and of those that it retracts, are spelled out.
	briefStatements = 12
)

// Changes lists those from a time on, or after a proposal. A limit of zero is the default.
func (m *Memory) Changes(ctx context.Context, who access.Principal, since string, limit int) (Changes, error) {
	list := Changes{Changes: []BriefChange{}}
	since = cmp.Or(since, "7d")
	s, err := m.read(ctx, who, auditedRequest{ChangesSince: nearest.Clip(since)})
	if err == nil {
		limit, err = m.pageSize(limit, defaultChanges)
	}
	if err != nil {
		return list, err
	}
	start, _, err := m.placeOf(s, "since", since, from)
	if err != nil {
		return list, err
	}
	for _, c := range page(s.ledger.Changes, start, limit) {
		brief := BriefChange{ID: c.ID, At: c.Approved, By: cmp.Or(c.Proposer.User, c.Proposer.Role), ApprovedBy: cmp.Or(c.Approver.User, c.Approver.Role), Reason: excerpt(c.Reason, nil)}
		var added []store.Triple
		for e := range s.ledger.Of(&c) {
			if len(added) == briefStatements {
				break
			}
			added = append(added, e.Triple)
		}
		brief.Added = m.briefly(s.dict, added, c.Added)
		if c.Removed > 0 {
			dict := s.dict.Fork()
			statements, err := m.log.Load(ctx, m.opts.DB, c.ID, dict)
			if err != nil {
				return list, m.explain(err)
			}
			brief.Retracted = m.briefly(dict, page(statements.Remove, 0, briefStatements), c.Removed)
		}
		list.Changes = append(list.Changes, brief)
	}
	if start+limit < len(s.ledger.Changes) {
		list.Next = list.Changes[limit-1].ID
	}
	return list, nil
}

// briefly words the first statements of so many.
func (m *Memory) briefly(dict *store.Dict, triples []store.Triple, total int) (lines []string) {
	for i, t := range triples {
		predicate := m.shortName(dict.Term(t.P))
		if dict.Term(t.P) == rdf.Type {
			predicate = "a"
		}
		object := dict.Term(t.O)
		if object.Kind == rdf.Literal {
			object.Value = excerpt(object.Value, nil)
		}
		if text := predicate + " " + m.abbreviator.Format(object); i > 0 && triples[i-1].S == t.S {
			lines[len(lines)-1] += " ; " + text
		} else {
			lines = append(lines, m.abbreviator.Format(dict.Term(t.S))+" "+text)
		}
	}
	if rest := total - len(triples); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more statements", rest))
	}
	return lines
}
