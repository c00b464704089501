package store

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ontogate/ontogate/internal/rdf"
)

// An ID stands for a term of one Dict. IDs are dense, start at 1 and follow no order of the terms.
type ID uint32

// Any is the ID of no term. In a pattern it matches every term.
const Any ID = 0

// A Dict numbers terms. It only grows, so an ID stays good in every snapshot
// that shares the Dict. It is safe for concurrent use, and Term takes no lock.
type Dict struct {
	parent    *Dict
	inherited ID // the IDs up to this one are the parent's

	view atomic.Pointer[dictView]
	own  atomic.Uint32 // terms held here and not in the parent

	mu          sync.RWMutex
	slots       []uint64 // open addressing: hash<<32 | index in entries + 1
	typeIndexes map[termType]uint32
	used        int // bytes taken in the last chunk

	spellings spellings
}

// dictView is replaced whenever one of its slices has to grow. The slices are
// filled in place, at positions that no reader has an ID for yet.
type dictView struct {
	entries []entry
	chunks  [][]byte
	types   []termType
}

// An entry locates a term's text without a pointer, so the collector never scans the table.
type entry struct{ chunk, offset, length, typ uint32 }

// A termType is everything about a term but its text.
type termType struct {
	kind           rdf.Kind
	datatype, lang string
}

const (
	minChunk = 256
	maxChunk = 1 << 20
)

var seed = maphash.MakeSeed()

// NewDict returns an empty dictionary.
func NewDict() *Dict {
	d := &Dict{}
	d.view.Store(&dictView{})
	return d
}

// Fork returns a dictionary that knows d's present terms by the same IDs and
// keeps new terms to itself, so that they go when it does. It copies nothing.
func (d *Dict) Fork() *Dict {
	fork := NewDict()
	fork.parent = d
	fork.inherited = ID(d.Len())
	return fork
}

// Len returns the number of terms, which is also the highest ID.
func (d *Dict) Len() int { return int(d.inherited) + int(d.own.Load()) }

// Term returns the term of id, and the zero Term for Any. It does not allocate.
func (d *Dict) Term(id ID) rdf.Term {
	if id == Any {
		return rdf.Term{}
	}
	v, e := d.entry(id)
	s := &v.types[e.typ]
	return rdf.Term{Kind: s.kind, Value: v.text(e), Datatype: s.datatype, Lang: s.lang}
}

// Kind returns the kind of id's term.
func (d *Dict) Kind(id ID) rdf.Kind {
	if id == Any {
		return rdf.None
	}
	v, e := d.entry(id)
	return v.types[e.typ].kind
}

func (d *Dict) entry(id ID) (*dictView, *entry) {
	for id <= d.inherited {
		d = d.parent
	}
	v := d.view.Load()
	return v, &v.entries[id-d.inherited-1]
}

func (v *dictView) text(e *entry) string {
	if e.length == 0 {
		return ""
	}
	// The bytes of a chunk never change once an entry points at them.
	return unsafe.String(&v.chunks[e.chunk][e.offset], e.length)
}

// Lookup returns the ID of t, if it has one.
func (d *Dict) Lookup(t rdf.Term) (ID, bool) {
	id := d.lookup(&t, hashTerm(&t))
	return id, id != Any
}

func (d *Dict) lookup(t *rdf.Term, hash uint32) ID {
	if id := d.lookupInherited(t, hash); id != Any {
		return id
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.find(t, hash)
}

func (d *Dict) lookupInherited(t *rdf.Term, hash uint32) ID {
	if d.parent != nil {
		if id := d.parent.lookup(t, hash); id <= d.inherited {
			return id
		}
	}
	return Any
}

// Intern returns the ID of t, and gives it one if need be. The zero Term is Any.
// The Dict copies t's strings and keeps no hold on them.
func (d *Dict) Intern(t rdf.Term) ID {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.intern(&t)
}

func (d *Dict) intern(t *rdf.Term) ID {
	if t.IsZero() {
		return Any
	}
	hash := hashTerm(t)
	if id := d.lookupInherited(t, hash); id != Any {
		return id
	}
	if id := d.find(t, hash); id != Any {
		return id
	}
	return d.add(t, hash)
}

// Encode interns the terms of t.
func (d *Dict) Encode(t rdf.Triple) Triple {
	d.mu.Lock()
	defer d.mu.Unlock()
	return Triple{d.intern(&t.S), d.intern(&t.P), d.intern(&t.O)}
}

// Decode returns the terms of t.
func (d *Dict) Decode(t Triple) rdf.Triple {
	return rdf.Triple{S: d.Term(t.S), P: d.Term(t.P), O: d.Term(t.O)}
}

func hashTerm(t *rdf.Term) uint32 {
	h := maphash.String(seed, t.Value) + uint64(t.Kind)
	if t.Lang != "" {
		h ^= maphash.String(seed, t.Lang) << 1
	} else if t.Datatype != "" && t.Datatype != rdf.XSDString {
		h ^= maphash.String(seed, t.Datatype) << 1
	}
	return uint32(h)
}

func (d *Dict) find(t *rdf.Term, hash uint32) ID {
	if len(d.slots) == 0 {
		return Any
	}
	v := d.view.Load()
	mask := uint32(len(d.slots) - 1)
	for i := hash & mask; d.slots[i] != 0; i = (i + 1) & mask {
		slot := d.slots[i]
		if uint32(slot>>32) != hash {
			continue
		}
		e := &v.entries[uint32(slot)-1]
		if s := &v.types[e.typ]; s.kind == t.Kind && v.text(e) == t.Value && s.datatype == t.Datatype && s.lang == t.Lang {
			return d.inherited + ID(uint32(slot))
		}
	}
	return Any
}

func (d *Dict) add(t *rdf.Term, hash uint32) ID {
	n := d.own.Load()
	e := entry{length: uint32(len(t.Value)), typ: d.typeIndex(t)}
	v := d.reserve(int(n), len(t.Value))
	e.chunk = uint32(len(v.chunks) - 1)
	e.offset = uint32(d.used)
	d.used += copy(v.chunks[e.chunk][d.used:], t.Value)
	v.entries[n] = e
	if int(n)*3 >= len(d.slots)*2 {
		old := d.slots
		d.slots = make([]uint64, max(16, 2*len(old)))
		for _, slot := range old {
			if slot != 0 {
				d.place(slot)
			}
		}
	}
	d.place(uint64(hash)<<32 | uint64(n+1))
	d.own.Store(n + 1)
	return d.inherited + ID(n+1)
}

func (d *Dict) place(slot uint64) {
	mask := uint32(len(d.slots) - 1)
	i := uint32(slot>>32) & mask
	for d.slots[i] != 0 {
		i = (i + 1) & mask
	}
	d.slots[i] = slot
}

// reserve makes room for entry n and for size bytes of text.
func (d *Dict) reserve(n, size int) *dictView {
	v := d.view.Load()
	room := 0
	if len(v.chunks) > 0 {
		room = len(v.chunks[len(v.chunks)-1])
	}
	needChunk := room == 0 || d.used+size > room
	if n < len(v.entries) && !needChunk {
		return v
	}
	next := *v
	if n == len(v.entries) {
		next.entries = make([]entry, max(16, n+n/2))
		copy(next.entries, v.entries)
	}
	if needChunk {
		next.chunks = append(next.chunks, make([]byte, max(size, minChunk, min(2*room, maxChunk))))
		d.used = 0
	}
	d.view.Store(&next)
	return &next
}

func (d *Dict) typeIndex(t *rdf.Term) uint32 {
	if i, ok := d.typeIndexes[termType{t.Kind, t.Datatype, t.Lang}]; ok {
		return i
	}
	if d.typeIndexes == nil {
		d.typeIndexes = map[termType]uint32{}
	}
	s := termType{t.Kind, internDatatype(t.Datatype), strings.Clone(t.Lang)}
	next := *d.view.Load()
	d.typeIndexes[s] = uint32(len(next.types))
	next.types = append(next.types, s)
	d.view.Store(&next)
	return d.typeIndexes[s]
}

// internDatatype prefers the package's constant to a copy: equal strings at one
// address compare without being read.
func internDatatype(datatype string) string {
	for _, known := range [...]string{
		rdf.XSDString, rdf.LangString, rdf.XSDInteger, rdf.XSDDecimal, rdf.XSDDouble, rdf.XSDBoolean, rdf.XSDDate, rdf.XSDDateTime,
	} {
		if datatype == known {
			return known
		}
	}
	return strings.Clone(datatype)
}
