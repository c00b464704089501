// Package fold lets a store that does not know Unicode case folding search text
// exactly as [source.Fold] would, using only replacement and a regular expression.
package fold

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/ontogate/ontogate/source"
)

// maxLength keeps a pattern within what every regular expression engine compiles.
const maxLength = 1000

// A Search finds text in any letter case: replace each of Expansions in the
// haystack, then match Pattern with regard to case.
type Search struct {
	Expansions []Expansion
	// Pattern means the same to PostgreSQL, PCRE, ICU and Go.
	Pattern string
}

// An Expansion is a letter that folds to several, such as ß to ss.
type Expansion struct{ From, To string }

// New returns the search for a needle anywhere in a text, or only at its start.
func New(needle string, atStart bool) (Search, error) {
	if utf8.RuneCountInString(needle) > maxLength {
		return Search{}, &source.Error{Failure: source.Unsupported, Message: fmt.Sprintf("this source searches for at most %d characters", maxLength)}
	}
	needle = source.Fold(needle)
	var search Search
	var pattern strings.Builder
	if atStart {
		pattern.WriteByte('^')
	}
	for _, r := range needle {
		others := folds().letters[r]
		switch {
		case others != "":
			pattern.WriteString("[" + others + "]")
		case r < utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSymbol(r)):
			pattern.WriteString(`\` + string(r))
		default:
			pattern.WriteRune(r)
		}
	}
	for _, e := range folds().expansions {
		if overlaps([]rune(e.To), []rune(needle)) {
			search.Expansions = append(search.Expansions, e)
		}
	}
	search.Pattern = pattern.String()
	return search, nil
}

// Glob returns the search for a text that is made of some parts, with anything between them.
// End is the anchor at the very end of a text, which engines spell differently.
func Glob(parts []string, end string) (glob Search, _ error) {
	patterns := make([]string, len(parts))
	for i, part := range parts {
		search, err := New(part, false)
		if err != nil {
			return Search{}, err
		}
		patterns[i] = search.Pattern
		for _, e := range search.Expansions {
			if !slices.Contains(glob.Expansions, e) {
				glob.Expansions = append(glob.Expansions, e)
			}
		}
	}
	const anything = ".*"
	pattern := "^" + strings.Join(patterns, anything) + end
	if last := len(parts) - 1; last > 0 && parts[last] == "" {
		pattern = strings.TrimSuffix(pattern, anything+end)
	}
	glob.Pattern = "(?s)" + strings.TrimPrefix(pattern, "^"+anything)
	return glob, nil
}

// overlaps reports whether some text holds both a and b with a letter in common.
func overlaps(a, b []rune) bool {
	for shift := 1 - len(a); shift < len(b); shift++ {
		from := max(shift, 0)
		to := min(shift+len(a), len(b))
		if from < to && slices.Equal(a[from-shift:to-shift], b[from:to]) {
			return true
		}
	}
	return false
}

// A foldTable is the inverse of Unicode case folding.
type foldTable struct {
	letters    map[rune]string // by a folded letter, all that fold to it
	expansions []Expansion
}

var folds = sync.OnceValue(func() foldTable {
	t := foldTable{letters: map[rune]string{}}
	const lastCased = 0x1FFFF
	for r := range rune(lastCased) {
		if !unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt) && unicode.SimpleFold(r) == r {
			continue
		}
		to := source.Fold(string(r))
		if letter, size := utf8.DecodeRuneInString(to); size == len(to) {
			t.letters[letter] += string(r)
		} else {
			t.expansions = append(t.expansions, Expansion{string(r), to})
		}
	}
	return t
})
