package search

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A Vector is the direction of an embedding, in a byte for each dimension.
type Vector struct {
	values []int8
	norm   float64
	// signs has a bit for each dimension. The bits in which two vectors differ estimate their angle.
	signs []uint64
}

// NewVector quantizes an embedding.
func NewVector(embedding []float32) *Vector {
	v := &Vector{values: make([]int8, len(embedding)), signs: make([]uint64, (len(embedding)+63)/64)}
	var largest float64
	for _, x := range embedding {
		largest = max(largest, math.Abs(float64(x)))
	}
	for i, x := range embedding {
		if largest > 0 {
			v.values[i] = int8(math.Round(float64(x) / largest * math.MaxInt8))
		}
		if x > 0 {
			v.signs[i/64] |= 1 << (i % 64)
		}
	}
	v.norm = math.Sqrt(float64(dot(v.values, v.values)))
	return v
}

// Dimensions returns the length of the embedding.
func (v *Vector) Dimensions() int { return len(v.values) }

func dot(a, b []int8) int {
	sum := 0
	b = b[:len(a)]
	for i, x := range a {
		sum += int(x) * int(b[i])
	}
	return sum
}

// Cosine returns the similarity of two vectors, which is zero if either has no direction or their dimensions differ.
func (v *Vector) Cosine(other *Vector) float64 {
	if v.norm == 0 || other.norm == 0 || len(v.values) != len(other.values) {
		return 0
	}
	return float64(dot(v.values, other.values)) / (v.norm * other.norm)
}

// vectors are those of a segment's documents. They arrive after the segment is built, and are the one part of it that changes.
type vectors struct {
	mu  sync.RWMutex
	all []*Vector
	// signs holds those of all vectors side by side, width words for each, so that a scan reads nothing else.
	signs        []uint64
	width, count int
}

func (s *segment) setVector(document uint32, v *Vector) {
	vs := &s.vectors
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.all == nil {
		vs.all = make([]*Vector, len(s.resources))
		vs.width = len(v.signs)
		vs.signs = make([]uint64, vs.width*len(s.resources))
	}
	if vs.all[document] == nil {
		vs.all[document] = v
		vs.count++
		copy(vs.signs[int(document)*vs.width:][:vs.width], v.signs)
	}
}

func (s *segment) vector(document uint32) *Vector {
	s.vectors.mu.RLock()
	defer s.vectors.mu.RUnlock()
	if s.vectors.all == nil {
		return nil
	}
	return s.vectors.all[document]
}

// inheritVectors takes over those of the documents that are live in the parts that s replaces.
func (s *segment) inheritVectors(parts []part) {
	for _, p := range parts {
		for i, resource := range p.resources {
			if v := p.vector(uint32(i)); v != nil && p.live(uint32(i)) {
				if document, found := slices.BinarySearch(s.resources, resource); found {
					s.setVector(uint32(document), v)
				}
			}
		}
	}
}

// A Gap is a document that has no vector yet.
type Gap struct {
	Resource store.ID
	segment  *segment
	document uint32
}

// Fill gives it the vector of its [Source.Text], in every index that shares it.
func (g Gap) Fill(v *Vector) { g.segment.setVector(g.document, v) }

// Gaps returns the documents without a vector, the newest first. It leaves out those of the index that x stands beside.
func (x Index) Gaps(beside Index) (gaps []Gap) {
	for _, p := range slices.Backward(x.parts[len(beside.parts):]) {
		vs := &p.vectors
		vs.mu.RLock()
		for i := 0; i < len(p.resources) && vs.count < len(p.resources); i++ {
			if (vs.all == nil || vs.all[i] == nil) && p.live(uint32(i)) {
				gaps = append(gaps, Gap{p.resources[i], p.segment, uint32(i)})
			}
		}
		vs.mu.RUnlock()
	}
	return gaps
}

const (
	// candidates is how many of the best by words, and as many by meaning, are ranked by both.
	candidates = 50
	// shortlist is how many vectors are compared in full, of those whose signs are nearest.
	shortlist = 1000
	// meaningShare is the part of a fused score that comes from meaning.
	meaningShare = 0.7
)

// fused ranks by a weighted sum of both scores, each scaled to at most 1. Models differ in how similar they find
// unrelated texts, so similarity counts from that of the last candidate.
func (r *ranking) fused() (hits []Hit) {
	size := max(candidates, r.Limit)
	byWords := r.byWords(size, nil)
	byMeaning := r.byMeaning(size)
	var bestWords, best, floor float64
	for _, h := range byWords {
		bestWords = max(bestWords, float64(r.tally(h.place).score))
	}
	if len(byMeaning) > 0 {
		best = byMeaning[0].Score
	}
	if len(byMeaning) == size {
		floor = byMeaning[size-1].Score
	}
	seen := map[place]bool{}
	for _, h := range slices.Concat(byWords, byMeaning) {
		if seen[h.place] {
			continue
		}
		seen[h.place] = true
		words := float64(r.tally(h.place).score) / max(bestWords, math.SmallestNonzeroFloat32)
		meaning := words
		if v := r.parts[h.place.part].vector(h.place.document); v != nil && v.norm > 0 && best > floor {
			meaning = min(1, max(0, (r.Meaning.Cosine(v)-floor)/(best-floor)))
		}
		h.Score = (meaningShare*meaning + (1-meaningShare)*words) * r.Weigh(h.Resource)
		if r.Boost != nil {
			h.Score *= r.Boost(h.Resource)
		}
		hits = r.insert(hits, h, r.Limit)
	}
	return hits
}

// byMeaning returns the documents with the most similar vectors. It takes them in rings of growing
// Hamming distance, until enough have passed Weigh, so that a narrow filter still finds its best.
func (r *ranking) byMeaning(limit int) (hits []Hit) {
	distances, counts := r.distances()
	for from, passed, wanted := 0, 0, shortlist; from < len(counts) && passed < max(shortlist/2, limit); wanted *= 4 {
		to := from
		for size := 0; to < len(counts) && size < wanted; to++ {
			size += counts[to]
		}
		for i, part := range distances {
			for document, distance := range part {
				if int(distance) < from || int(distance) >= to {
					continue
				}
				h := r.hit(place{uint32(i), uint32(document)}, 0)
				if r.Weigh(h.Resource) > 0 {
					passed++
					h.Score = r.Meaning.Cosine(r.parts[i].vector(uint32(document)))
					hits = r.insert(hits, h, limit)
				}
			}
		}
		from = to
	}
	return hits
}

// distances returns, by part and document, in how many signs a vector differs from the query's; and how many have each distance.
func (r *ranking) distances() (all [][]uint16, counts []int) {
	const none = math.MaxUint16
	want := r.Meaning.signs
	counts = make([]int, min(64*len(want)+1, none))
	for _, p := range r.parts {
		vs := &p.vectors
		vs.mu.RLock()
		var distances []uint16
		if vs.width == len(want) {
			distances = make([]uint16, len(vs.all))
		}
		for i := range distances {
			if vs.all[i] == nil || !p.live(uint32(i)) {
				distances[i] = none
				continue
			}
			differing := 0
			for j, signs := range vs.signs[i*len(want):][:len(want)] {
				differing += bits.OnesCount64(signs ^ want[j])
			}
			differing = min(differing, len(counts)-1)
			distances[i] = uint16(differing)
			counts[differing]++
		}
		vs.mu.RUnlock()
		all = append(all, distances)
	}
	return all, counts
}
