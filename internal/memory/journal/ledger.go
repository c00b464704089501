package journal

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"sync"

	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A Ledger is every statement that a log has asserted up to some change,
// numbered in the log's order. It is a snapshot, safe for concurrent use.
type Ledger struct {
	// Changes must not be modified.
	Changes []Change
	// Asserted counts the statements that stand.
	Asserted int

	length int
	shared *entryStore
}

// An entryStore holds the entries of a ledger and of all later ones, which share it. Each
// ledger sees only its own length of it, and the retractions of its own changes.
type entryStore struct {
	mu    sync.RWMutex
	pages [][]storedEntry
	// latest[s] is one more than the number of the last statement whose subject is s.
	latest []uint32
	// These list the numbers of the retracted statements.
	retractedByObject, retractedByPredicate map[store.ID][]uint32
}

// A storedEntry is an asserted statement, linked to the previous one with the same subject.
type storedEntry struct {
	store.Triple
	previous    uint32 // as latest, before this statement
	retractedBy uint32 // the Seq of the change that retracted it
}

// pageSize is how many entries are allocated at once, and read or written under one lock.
const pageSize = 4096

func (b *entryStore) at(n int) *storedEntry { return &b.pages[n/pageSize][n%pageSize] }

// An Entry is one time that a statement was asserted.
type Entry struct {
	store.Triple
	Number      int
	retractedBy uint32
}

// Stands reports whether the statement has not been retracted.
func (e Entry) Stands() bool { return e.retractedBy == 0 }

// NewLedger returns the ledger of an empty log.
func NewLedger() Ledger {
	return Ledger{shared: &entryStore{retractedByObject: map[store.ID][]uint32{}, retractedByPredicate: map[store.ID][]uint32{}}}
}

// With returns the ledger after the next change. It may be called once on a ledger.
func (l Ledger) With(c Change, statements store.Change) Ledger {
	c.first = l.length
	c.Added = len(statements.Add)
	c.Removed = len(statements.Remove)
	l.shared.retract(statements.Remove, uint32(c.Seq))
	for triples := range slices.Chunk(statements.Add, pageSize) {
		l.shared.assert(triples, l.length)
		l.length += len(triples)
	}
	l.Changes = append(l.Changes, c)
	l.Asserted += c.Added - c.Removed
	return l
}

// After returns the ledger as it was after so many changes. It must not be extended.
func (l Ledger) After(changes int) Ledger {
	for _, c := range l.Changes[changes:] {
		l.length -= c.Added
		l.Asserted -= c.Added - c.Removed
	}
	l.Changes = l.Changes[:changes:changes]
	return l
}

// Undo returns the change that leads from the assertions of l back to those of an earlier ledger of the same log.
func (l Ledger) Undo(earlier Ledger) (undo store.Change) {
	lost := map[store.Triple]bool{}
	if slices.ContainsFunc(l.Changes[len(earlier.Changes):], func(c Change) bool { return c.Removed > 0 }) {
		for e := range l.Range(0, earlier.length) {
			if int(e.retractedBy) > len(earlier.Changes) {
				lost[e.Triple] = true
			}
		}
	}
	for e := range l.Range(earlier.length, l.length) {
		if e.Stands() && lost[e.Triple] {
			delete(lost, e.Triple)
		} else if e.Stands() {
			undo.Remove = append(undo.Remove, e.Triple)
		}
	}
	undo.Add = slices.Collect(maps.Keys(lost))
	return undo
}

func (b *entryStore) assert(triples []store.Triple, n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, t := range triples {
		if n%pageSize == 0 {
			b.pages = append(b.pages, make([]storedEntry, pageSize))
		}
		if missing := int(t.S) + 1 - len(b.latest); missing > 0 {
			b.latest = append(b.latest, make([]uint32, missing)...)
		}
		*b.at(n) = storedEntry{Triple: t, previous: b.latest[t.S]}
		n++
		b.latest[t.S] = uint32(n)
	}
}

func (b *entryStore) retract(triples []store.Triple, seq uint32) {
	wanted := make(map[store.Triple]bool, len(triples))
	left := map[store.ID]int{}
	for _, t := range triples {
		wanted[t] = true
		left[t.S]++
	}
	for _, subject := range slices.Sorted(maps.Keys(left)) {
		b.mu.Lock()
		todo := left[subject]
		for n := b.last(subject); n > 0 && todo > 0; n = b.at(int(n - 1)).previous {
			if l := b.at(int(n - 1)); l.retractedBy == 0 && wanted[l.Triple] {
				l.retractedBy = seq
				b.retractedByObject[l.O] = append(b.retractedByObject[l.O], n-1)
				b.retractedByPredicate[l.P] = append(b.retractedByPredicate[l.P], n-1)
				todo--
			}
		}
		b.mu.Unlock()
	}
}

func (b *entryStore) last(subject store.ID) uint32 {
	if int(subject) >= len(b.latest) {
		return 0
	}
	return b.latest[subject]
}

// entry returns the nth entry as this ledger sees it. The caller holds the shared lock.
func (l Ledger) entry(n int) Entry {
	stored := l.shared.at(n)
	e := Entry{Triple: stored.Triple, Number: n}
	if int(stored.retractedBy) <= len(l.Changes) {
		e.retractedBy = stored.retractedBy
	}
	return e
}

// Len returns how many entries there are.
func (l Ledger) Len() int { return l.length }

// Range yields the entries from one number up to another.
func (l Ledger) Range(from, to int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		from := max(0, from)
		to := min(to, l.length)
		for batch := make([]Entry, 0, max(0, min(pageSize, to-from))); from < to; batch = batch[:0] {
			l.shared.mu.RLock()
			for ; from < to && len(batch) < pageSize; from++ {
				batch = append(batch, l.entry(from))
			}
			l.shared.mu.RUnlock()
			for _, e := range batch {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// Standing returns the statements that are asserted, in a slice with room for some more.
func (l Ledger) Standing(more int) []store.Triple {
	triples := make([]store.Triple, 0, l.Asserted+more)
	for e := range l.Range(0, l.length) {
		if e.Stands() {
			triples = append(triples, e.Triple)
		}
	}
	return triples
}

// Of yields the entries that a change added.
func (l Ledger) Of(c *Change) iter.Seq[Entry] { return l.Range(c.first, c.first+c.Added) }

// About returns the entries of a subject, the latest first.
func (l Ledger) About(subject store.ID) (entries []Entry) {
	l.shared.mu.RLock()
	defer l.shared.mu.RUnlock()
	for n := int(l.shared.last(subject)); n > 0; n = int(l.shared.at(n - 1).previous) {
		if n <= l.length {
			entries = append(entries, l.entry(n-1))
		}
	}
	return entries
}

// RetractedTo returns the entries of an object that no longer stand.
func (l Ledger) RetractedTo(object store.ID) []Entry {
	return l.retracted(l.shared.retractedByObject, object)
}

// RetractedWith returns the entries of a predicate that no longer stand.
func (l Ledger) RetractedWith(predicate store.ID) []Entry {
	return l.retracted(l.shared.retractedByPredicate, predicate)
}

func (l Ledger) retracted(index map[store.ID][]uint32, term store.ID) (entries []Entry) {
	l.shared.mu.RLock()
	defer l.shared.mu.RUnlock()
	for _, n := range index[term] {
		if e := l.entry(int(n)); !e.Stands() {
			entries = append(entries, e)
		}
	}
	return entries
}

// Began returns the change that asserted an entry.
func (l Ledger) Began(e Entry) *Change {
	return &l.Changes[sort.Search(len(l.Changes), func(i int) bool { return l.Changes[i].first > e.Number })-1]
}

// Ended returns the change that retracted an entry, or nil.
func (l Ledger) Ended(e Entry) *Change {
	if e.Stands() {
		return nil
	}
	return &l.Changes[e.retractedBy-1]
}
