// Package search ranks the resources of a graph by their words, with BM25, and by their meaning.
//
// Each resource is one document. An index is a list of immutable segments: a change marks the
// documents that it touches as deleted, and writes them anew. Scores count only live documents,
// so they depend on the graph alone, and not on the changes that led to it.
package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf/store"
)

// An Index is immutable, and safe for concurrent use. The zero Index is empty.
type Index struct {
	parts []part
	// documents counts the live ones, and length sums their lengths.
	documents, length int
}

// A part is a segment as one index sees it.
type part struct {
	*segment
	deleted []uint64 // a bit for each document, or nil
}

func (p part) live(document uint32) bool {
	return p.deleted == nil || p.deleted[document/64]&(1<<(document%64)) == 0
}

// A segment is an inverted index of some documents, which it numbers in the order of their resources.
type segment struct {
	resources []store.ID
	lengths   []uint32
	words     []string // sorted
	starts    []uint32 // postings[starts[i]:starts[i+1]] are those of words[i]
	postings  []posting
	stems     []stemmed // sorted
	languages []string
	vectors   vectors
}

// A posting is a document that holds a word. Lists of them are sorted by document.
type posting struct {
	document uint32
	// weight sums that of each occurrence.
	weight uint16
	// labelWords is the length of the label that has the word: zero if none does, and severalLabels if they differ.
	labelWords uint16
}

const severalLabels = math.MaxUint16

// A stemmed is a word of a segment under its stem in one language.
type stemmed struct {
	stem string
	word uint32
}

func (s *segment) list(word int) []posting { return s.postings[s.starts[word]:s.starts[word+1]] }

// New returns the index of a whole graph.
func New(src Source) Index {
	resources := slices.Collect(maps.Keys(src.Terms))
	for predicate, field := range src.Fields {
		if field >= Text {
			for t := range src.Graph.Scan(store.Any, predicate, store.Any) {
				resources = append(resources, t.S)
			}
		}
	}
	slices.Sort(resources)
	return Index{}.add(build(src, slices.Compact(resources)))
}

// With returns the index of src, which differs from the graph of x at most by these statements.
func (x Index) With(src Source, changed ...[]store.Triple) Index {
	x, resources := x.without(src, changed)
	if len(resources) == 0 {
		return x
	}
	// Each segment stays at least twice as large as the next, so a document is written again only a few times.
	n := len(x.parts)
	for ; n > 0 && len(x.parts[n-1].resources) < 2*len(resources); n-- {
		p := x.parts[n-1]
		for i, resource := range p.resources {
			if p.live(uint32(i)) {
				resources = append(resources, resource)
				x.documents--
				x.length -= int(p.lengths[i])
			}
		}
	}
	slices.Sort(resources)
	merged := build(src, resources)
	merged.inheritVectors(x.parts[n:])
	x.parts = x.parts[:n]
	return x.add(merged)
}

// Beside is [Index.With] for an index that will be dropped. It leaves the segments as they are.
func (x Index) Beside(src Source, changed ...[]store.Triple) Index {
	x, resources := x.without(src, changed)
	return x.add(build(src, resources))
}

func (x Index) add(s *segment) Index {
	if len(s.resources) > 0 {
		x.parts = append(slices.Clip(x.parts), part{segment: s})
	}
	x.documents += len(s.resources)
	for _, length := range s.lengths {
		x.length += int(length)
	}
	return x
}

// without deletes the documents that some statements are part of, and returns their resources in order.
func (x Index) without(src Source, changed [][]store.Triple) (_ Index, resources []store.ID) {
	for _, triples := range changed {
		for _, t := range triples {
			if src.Fields[t.P] != 0 {
				resources = append(resources, t.S)
			}
		}
	}
	slices.Sort(resources)
	resources = slices.Compact(resources)
	x.parts = slices.Clone(x.parts)
	for i, p := range x.parts {
		var deleted []uint64
		for _, resource := range resources {
			document, found := slices.BinarySearch(p.resources, resource)
			if !found || !p.live(uint32(document)) {
				continue
			}
			if deleted == nil {
				deleted = make([]uint64, len(p.resources)/64+1)
				copy(deleted, p.deleted)
				x.parts[i].deleted = deleted
			}
			deleted[document/64] |= 1 << (document % 64)
			x.documents--
			x.length -= int(p.lengths[document])
		}
	}
	return x, resources
}

// A builder gathers the words of documents, one after another.
type builder struct {
	*segment
	known map[string]*builtWord
	// held lists the words of each document in turn.
	held []heldWord
}

type builtWord struct {
	documents uint32
	// last is one more than its place in held, and next the place of its next posting.
	last, next uint32
	languages  uint32 // a bit for each of the segment's
	number     uint32
}

type heldWord struct {
	word uint32
	posting
}

// build indexes those of some sorted resources that are documents.
func build(src Source, resources []store.ID) *segment {
	b := &builder{segment: &segment{}, known: map[string]*builtWord{}}
	var passages []passage
	var words []string
	collect := func(word string) { words = append(words, word) }
	for _, resource := range resources {
		passages = src.passages(passages[:0], resource)
		if len(passages) == 0 {
			continue
		}
		length := 0
		for _, p := range passages {
			words = words[:0]
			count := analyse(p.text, true, collect)
			length += count * int(weights[p.field])
			b.addWords(words, count, p.field, b.language(cmp.Or(p.language, src.Language)))
		}
		b.resources = append(b.resources, resource)
		b.lengths = append(b.lengths, uint32(length))
	}
	return b.finish()
}

// language returns the bit of a language tag, or zero if there is no stemmer for it.
func (b *builder) language(tag string) uint32 {
	language := primary(tag)
	i := slices.Index(b.languages, language)
	if i < 0 && stemmers[language] == nil {
		return 0
	} else if i < 0 {
		i = len(b.languages)
		b.languages = append(b.languages, language)
	}
	return 1 << i
}

func (b *builder) addWords(words []string, count int, field Field, language uint32) {
	document := uint32(len(b.resources))
	for _, word := range words {
		w := b.known[word]
		if w == nil {
			w = &builtWord{number: uint32(len(b.known))}
			b.known[strings.Clone(word)] = w
		}
		w.languages |= language
		if w.last == 0 || b.held[w.last-1].document != document {
			b.held = append(b.held, heldWord{w.number, posting{document: document}})
			w.last = uint32(len(b.held))
			w.documents++
		}
		p := &b.held[w.last-1]
		p.weight = uint16(min(int(p.weight)+int(weights[field]), math.MaxUint16))
		if length := uint16(min(count, severalLabels)); field >= Alias && p.labelWords == 0 {
			p.labelWords = length
		} else if field >= Alias && p.labelWords != length {
			p.labelWords = severalLabels
		}
	}
}

func (b *builder) finish() *segment {
	b.words = slices.Sorted(maps.Keys(b.known))
	b.starts = make([]uint32, 1, len(b.words)+1)
	byNumber := make([]*builtWord, len(b.words))
	for i, word := range b.words {
		w := b.known[word]
		byNumber[w.number] = w
		w.next = b.starts[i]
		b.starts = append(b.starts, w.next+w.documents)
		for bit, language := range b.languages {
			if w.languages&(1<<bit) == 0 {
				continue
			}
			if stem := Stem(word, language); stem != word {
				b.stems = append(b.stems, stemmed{stem, uint32(i)})
			}
		}
	}
	slices.SortFunc(b.stems, func(a, b stemmed) int { return strings.Compare(a.stem, b.stem) })
	b.postings = make([]posting, len(b.held))
	for _, h := range b.held {
		w := byNumber[h.word]
		b.postings[w.next] = h.posting
		w.next++
	}
	return b.segment
}
