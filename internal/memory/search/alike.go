package search

import (
	"cmp"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf/store"
)

// Alike yields the statements of src that give a label with these words and no others, in any order, and if lenient is set, with one typo.
func (x Index) Alike(src Source, words []string, lenient bool, yield func(store.Triple) bool) {
	var rarest []variant
	least := -1
	spellings := make([]map[string]bool, len(words))
	for i, word := range words {
		edits := 0
		if lenient {
			edits = min(1, maxTypos(word))
		}
		variants := x.near(word, edits)
		size := 0
		spellings[i] = map[string]bool{}
		for _, v := range variants {
			size += len(v.postings)
			spellings[i][v.word] = true
		}
		if size == 0 {
			return
		} else if least < 0 || size < least {
			rarest = variants
			least = size
		}
	}
	slices.SortStableFunc(rarest, func(a, b variant) int { return cmp.Compare(a.word, b.word) })
	for _, v := range rarest {
		part := x.parts[v.part]
		for _, p := range v.postings {
			if int(p.labelWords) != len(words) && p.labelWords != severalLabels || !part.live(p.document) {
				continue
			}
			for _, t := range src.Graph.Match(part.resources[p.document], store.Any, store.Any) {
				if src.Fields[t.P] >= Alias && sameWords(Words(src.Graph.Dict().Term(t.O).Value), words, spellings) && !yield(t) {
					return
				}
			}
		}
	}
}

// sameWords reports whether a label has the words, of which one may be in another of its spellings.
func sameWords(label, words []string, spellings []map[string]bool) bool {
	typos := 0
	for i, word := range words {
		if slices.Contains(label, word) {
			continue
		}
		typos++
		if typos > 1 || !slices.ContainsFunc(label, func(other string) bool { return spellings[i][other] }) {
			return false
		}
	}
	return len(label) == len(words)
}
