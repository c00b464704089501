package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A Query asks for the best documents. With no words, it takes all that Weigh lets through.
type Query struct {
	Words []string
	// Meaning, unless it is nil, is fused with the words.
	Meaning *Vector
	Limit   int
	// Exact leaves out typos and beginnings of words.
	Exact bool
	// Boost, unless it is nil, multiplies a resource's score by 1 or more.
	Boost func(store.ID) float64
	// Weigh multiplies it by at most 1, or by 0 to leave it out. It is asked only about those that might rank.
	Weigh func(store.ID) float64
}

// A Hit is a document that was found.
type Hit struct {
	Resource store.ID
	Score    float64
	// Matched counts the query's keywords that it has.
	Matched int
	place   place
}

// A place is a document of an index.
type place struct{ part, document uint32 }

const (
	// The parameters of BM25: how soon repeats of a word stop counting, and how much length does.
	k1, lengthWeight = 1.2, 0.75
	// What a word of the query counts for: as it is, if it was guessed at, and as a stop word, which only ranks what others have found.
	keyword, guess, stopWord = 1, 0.5, 0.3
	// nameWeight is what one counts for that is the whole of a label, in a query of up to shortQuery keywords, which then names that resource.
	nameWeight, shortQuery = 1.5, 2
)

// A tally is what the words so far have given one document.
type tally struct {
	score float32
	// weight is that of the current word.
	weight  uint16
	matched uint8
	// named says that the current word is a label of it.
	named bool
}

// tallies keeps slices that are all zero, as clearing only the documents that were found is cheaper than making one.
var tallies = sync.Pool{New: func() any { return new([]tally) }}

// A ranking is the state of one search.
type ranking struct {
	Index
	Query
	dict     *store.Dict
	tallies  [][]tally // by part
	found    []place
	keywords int
}

// Search returns the best documents of src, whose index x is.
func (x Index) Search(src Source, q Query) []Hit {
	pooled := tallies.Get().(*[]tally)
	r := &ranking{Index: x, Query: q, dict: src.Graph.Dict()}
	r.allot(pooled)
	byStem := map[string]string{}
	for _, word := range Keywords(q.Words, src.Language) {
		byStem[Stem(word, src.Language)] = word
	}
	r.keywords = len(byStem)
	for _, stem := range slices.Sorted(maps.Keys(byStem)) {
		r.scoreWord(byStem[stem], src.Language)
	}
	if keywords := Keywords(q.Words, src.Language); !q.Exact {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(q.Words))) {
			if !slices.Contains(keywords, word) {
				r.score(r.near(word, 0), stopWord)
			}
		}
	}
	if len(q.Words) == 0 {
		r.takeAll()
	}
	var hits []Hit
	if q.Meaning == nil || r.namesACode() {
		hits = r.byWords(q.Limit, q.Boost)
	} else {
		hits = r.fused()
	}
	for _, at := range r.found {
		*r.tally(at) = tally{}
	}
	tallies.Put(pooled)
	return hits
}

// namesACode reports whether the query is a key such as ADR-003 that some document has. A model cannot tell one from the next.
func (r *ranking) namesACode() bool {
	return r.keywords <= shortQuery && slices.ContainsFunc(r.Words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) }) &&
		slices.ContainsFunc(r.found, func(at place) bool { return int(r.tally(at).matched) == r.keywords })
}

func (r *ranking) allot(pooled *[]tally) {
	size := 0
	for _, p := range r.parts {
		size += len(p.resources)
	}
	if len(*pooled) < size {
		*pooled = make([]tally, size+size/8)
	}
	rest := *pooled
	for _, p := range r.parts {
		r.tallies = append(r.tallies, rest[:len(p.resources)])
		rest = rest[len(p.resources):]
	}
}

func (r *ranking) tally(at place) *tally { return &r.tallies[at.part][at.document] }

func (r *ranking) takeAll() {
	for i, p := range r.parts {
		for document := range uint32(len(p.resources)) {
			if p.live(document) {
				r.tallies[i][document].score = 1
				r.found = append(r.found, place{uint32(i), document})
			}
		}
	}
}

// scoreWord takes a word in any inflection. Only if no document has that does it try typos, the fewest first, and then longer words.
func (r *ranking) scoreWord(word, language string) {
	if r.score(r.inflections(word, language), keyword) || r.Exact {
		return
	}
	for edits := 1; edits <= maxTypos(word); edits++ {
		if r.score(r.near(word, edits), guess) {
			return
		}
	}
	r.score(r.completions(word), guess)
}

// score adds BM25's term for one word of the query, and reports whether any document has it.
func (r *ranking) score(variants []variant, factor float64) bool {
	size := 0
	for _, v := range variants {
		size += len(v.postings)
	}
	holders := make([]place, 0, size)
	for _, v := range variants {
		part := r.parts[v.part]
		tallies := r.tallies[v.part]
		for _, p := range v.postings {
			if !part.live(p.document) {
				continue
			}
			t := &tallies[p.document]
			if t.weight == 0 {
				holders = append(holders, place{v.part, p.document})
			}
			t.weight = uint16(min(int(t.weight)+int(p.weight), math.MaxUint16))
			t.named = t.named || p.labelWords == 1
		}
	}
	n := float64(len(holders))
	rarity := factor * math.Log(1+(float64(r.documents)-n+0.5)/(n+0.5))
	perLength := lengthWeight * float64(r.documents) / float64(max(1, r.length))
	r.found = slices.Grow(r.found, len(holders))
	for _, at := range holders {
		t := r.tally(at)
		if t.matched == 0 && factor == stopWord {
			*t = tally{}
			continue
		} else if t.matched == 0 {
			r.found = append(r.found, at)
		}
		frequency := float64(t.weight) / textWeight
		length := float64(r.parts[at.part].lengths[at.document])
		score := rarity * frequency * (k1 + 1) / (frequency + k1*(1-lengthWeight+perLength*length))
		if t.named && r.keywords <= shortQuery {
			score *= nameWeight
		}
		t.score += float32(score)
		t.named = false
		t.weight = 0
		if factor != stopWord && t.matched < math.MaxUint8 {
			t.matched++
		}
	}
	return len(holders) > 0
}

func (r *ranking) hit(at place, score float64) Hit {
	return Hit{Resource: r.parts[at.part].resources[at.document], Score: score, Matched: int(r.tally(at).matched), place: at}
}

func (r *ranking) byWords(limit int, boost func(store.ID) float64) (hits []Hit) {
	for _, at := range r.found {
		h := r.hit(at, float64(r.tally(at).score))
		if boost != nil {
			h.Score *= boost(h.Resource)
		}
		if r.ranks(hits, h, limit) {
			h.Score *= r.Weigh(h.Resource)
			hits = r.insert(hits, h, limit)
		}
	}
	return hits
}

// order breaks ties by IRI, so that every process gives the same.
func (r *ranking) order(a, b Hit) int {
	if a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	return rdf.Compare(r.dict.Term(a.Resource), r.dict.Term(b.Resource))
}

func (r *ranking) ranks(hits []Hit, h Hit, limit int) bool {
	return h.Score > 0 && (len(hits) < limit || r.order(h, hits[limit-1]) < 0)
}

// insert adds a hit to the best so far, if it is among them.
func (r *ranking) insert(hits []Hit, h Hit, limit int) []Hit {
	if !r.ranks(hits, h, limit) {
		return hits
	}
	at, _ := slices.BinarySearchFunc(hits, h, r.order)
	hits = slices.Insert(hits, at, h)
	return hits[:min(limit, len(hits))]
}
