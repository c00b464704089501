package search

import (
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A variant is an indexed word that a word of a query may stand for, in one part of an index.
type variant struct {
	word     string
	part     uint32
	postings []posting
}

// variants gathers the words that find yields of each segment, by their numbers.
func (x Index) variants(find func(s *segment, yield func(word int))) (all []variant) {
	for i, p := range x.parts {
		start := len(all)
		find(p.segment, func(word int) {
			if !slices.ContainsFunc(all[start:], func(v variant) bool { return v.word == p.words[word] }) {
				all = append(all, variant{p.words[word], uint32(i), p.list(word)})
			}
		})
	}
	return all
}

// inflections returns a word, and those that have its stem in the language of the query or of any text.
func (x Index) inflections(word, language string) []variant {
	stems := []string{word, Stem(word, language)}
	for _, p := range x.parts {
		for _, other := range p.languages {
			if other != language {
				stems = append(stems, Stem(word, other))
			}
		}
	}
	return x.variants(func(s *segment, yield func(int)) {
		for _, stem := range stems {
			if i, found := slices.BinarySearch(s.words, stem); found {
				yield(i)
			}
			i, _ := slices.BinarySearchFunc(s.stems, stem, func(e stemmed, stem string) int { return strings.Compare(e.stem, stem) })
			for ; i < len(s.stems) && s.stems[i].stem == stem; i++ {
				yield(int(s.stems[i].word))
			}
		}
	})
}

// completions returns the words that begin with one of three letters or more.
func (x Index) completions(word string) []variant {
	const shortest, most = 3, 200
	if len(word) < shortest || !strings.ContainsFunc(word, unicode.IsLetter) { // a number is whole
		return nil
	}
	return x.variants(func(s *segment, yield func(int)) {
		from := sort.SearchStrings(s.words, word)
		for i := from; i < min(len(s.words), from+most) && strings.HasPrefix(s.words[i], word); i++ {
			yield(i)
		}
	})
}

func (x Index) near(word string, maxEdits int) []variant {
	return x.variants(func(s *segment, yield func(int)) { s.near(word, maxEdits, yield) })
}

// longestWord is the length beyond which a word has neither typos nor a stem: nobody types one so long.
const longestWord = 64

// near yields the numbers of the words that are at most that many insertions,
// deletions, substitutions or swaps of neighbours away. It walks the sorted words
// as a trie: rows[d] holds the distances from the first d letters on the path.
func (s *segment) near(word string, maxEdits int, yield func(int)) {
	want := []rune(word)
	if maxEdits == 0 || len(want) > longestWord {
		if i, found := slices.BinarySearch(s.words, word); found {
			yield(i)
		}
		return
	}
	width := len(want) + 1
	rows := make([]int, width*(width+maxEdits+1))
	path := make([]rune, width+maxEdits)
	for j := range width {
		rows[j] = j
	}
	var walk func(from, to, offset, depth int)
	walk = func(from, to, offset, depth int) {
		above := rows[depth*width:][:width]
		row := rows[(depth+1)*width:][:width]
		if len(s.words[from]) == offset {
			if above[width-1] <= maxEdits {
				yield(from)
			}
			from++
		}
		for from < to {
			letter, size := utf8.DecodeRuneInString(s.words[from][offset:])
			spelled := s.words[from][offset : offset+size]
			end := from + sort.Search(to-from, func(i int) bool { return !strings.HasPrefix(s.words[from+i][offset:], spelled) })
			path[depth] = letter
			row[0] = depth + 1
			for j, w := range want {
				cost := above[j]
				if w != letter {
					cost = 1 + min(cost, above[j+1], row[j])
					if depth > 0 && j > 0 && w == path[depth-1] && want[j-1] == letter {
						cost = min(cost, 1+rows[(depth-1)*width+j-1])
					}
				}
				row[j+1] = cost
			}
			if slices.Min(row) <= maxEdits {
				walk(from, end, offset+size, depth+1)
			}
			from = end
		}
	}
	if len(s.words) > 0 {
		walk(0, len(s.words), 0, 0)
	}
}
