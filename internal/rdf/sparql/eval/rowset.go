package eval

import "slices"

// A rowSet numbers distinct rows of one width, in the order of their arrival.
type rowSet struct {
	run   *run
	width int
	len   int
	ids   []id
	slots []uint32 // open addressing: a row's number + 1
}

func (s *rowSet) row(n int) []id { return s.ids[n*s.width : (n+1)*s.width] }

// reset empties the set in constant time, and keeps its memory.
func (s *rowSet) reset() {
	s.len = 0
	s.ids = s.ids[:0]
	s.slots = s.slots[:0]
}

// slot returns where key is, or where it would go.
func (s *rowSet) slot(key []id) *uint32 {
	var hash uint64
	for _, n := range key {
		hash = (hash ^ uint64(n)) * 0x9E3779B97F4A7C15
		hash ^= hash >> 32
	}
	for mask := uint64(len(s.slots) - 1); ; hash++ {
		slot := &s.slots[hash&mask]
		if *slot == 0 || slices.Equal(s.row(int(*slot-1)), key) {
			return slot
		}
	}
}

// find returns the number of key, or -1.
func (s *rowSet) find(key ...id) int {
	if s.len == 0 {
		return -1
	}
	return int(*s.slot(key)) - 1
}

// add returns the number of key, and whether it is new.
func (s *rowSet) add(key ...id) (int, bool) {
	if 2*s.len >= len(s.slots) {
		s.grow()
	}
	slot := s.slot(key)
	if *slot != 0 {
		return int(*slot - 1), false
	}
	s.ids = push(s.run, s.ids, key...)
	s.len++
	*slot = uint32(s.len)
	return s.len - 1, true
}

func (s *rowSet) grow() {
	size := max(16, 2*len(s.slots))
	if size <= cap(s.slots) {
		s.slots = s.slots[:size]
		clear(s.slots)
	} else {
		if !s.run.charge(4*size) && s.len+s.len/2 < len(s.slots) {
			return // the run has failed, and the slots last until it stops
		}
		s.run.memory.Refund(4 * cap(s.slots))
		s.slots = make([]uint32, size)
	}
	for n := range s.len {
		*s.slot(s.row(n)) = uint32(n + 1)
	}
}
