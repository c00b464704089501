package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Words returns the folded words of a text, as a query asks for them.
func Words(text string) (words []string) {
	analyse(text, false, func(word string) { words = append(words, word) })
	return words
}

// analyse yields the words of a text and counts them. A word is a run of letters
// and digits. A run in a script that has no spaces gives each pair of neighbours,
// and for the index also each character, which is not counted.
func analyse(text string, indexing bool, yield func(string)) (count int) {
	text = fold(text)
	for len(text) > 0 {
		class, end := classAt(text)
		for end < len(text) {
			next, size := classAt(text[end:])
			if next != class {
				break
			}
			end += size
		}
		switch run := text[:end]; class {
		case spaced:
			count++
			end += symbolSuffix(run, text[end:])
			yield(text[:end])
		case unspaced:
			count += pairs(run, indexing, yield)
		}
		text = text[end:]
	}
	return count
}

// symbolSuffix measures the ++ or # that makes a word another, as in c++ and c#.
func symbolSuffix(word, rest string) int {
	switch {
	case word[len(word)-1] < 'a':
		return 0
	case strings.HasPrefix(rest, "++"):
		return 2
	case len(word) == 1 && strings.HasPrefix(rest, "#"):
		return 1
	}
	return 0
}

func pairs(run string, singles bool, yield func(string)) (count int) {
	previous := -1
	for i, r := range run {
		end := i + utf8.RuneLen(r)
		if singles || end-i == len(run) {
			yield(run[i:end])
		}
		if previous >= 0 {
			count++
			yield(run[previous:end])
		}
		previous = i
	}
	return max(count, 1)
}

type class int

const (
	separator class = iota
	spaced
	unspaced
)

// Korean has spaces, but joins particles to its words.
var unspacedScripts = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func classAt(text string) (_ class, size int) {
	if c := text[0]; c < utf8.RuneSelf {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' {
			return spaced, 1
		}
		return separator, 1
	}
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r == 'ー' || unicode.In(r, unspacedScripts...): // the long vowel belongs to both kana, and so to no script
		return unspaced, size
	case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
		return spaced, size
	}
	return separator, size
}

// accents are the marks that people leave out when they type. Those of other scripts make another letter.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036F, Stride: 1}, {Lo: 0x0591, Hi: 0x05BD, Stride: 1}, {Lo: 0x05C1, Hi: 0x05C2, Stride: 1},
	{Lo: 0x064B, Hi: 0x065F, Stride: 1}, {Lo: 0xFE00, Hi: 0xFE0F, Stride: 1},
}}

// undecomposedLetters are the Latin letters that Unicode does not take apart.
var undecomposedLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "ħ", "h", "æ", "ae", "œ", "oe")

func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		if unicode.In(r, accents, unicode.Cf) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text)))
	return norm.NFC.String(undecomposedLetters.Replace(bare))
}

// maxTypos returns how many typos a word of a query may have. A number may have none.
func maxTypos(word string) int {
	length := utf8.RuneCountInString(word)
	switch {
	case length <= 3 || !strings.ContainsFunc(word, unicode.IsLetter):
		return 0
	case length <= 6:
		return 1
	}
	return 2
}

// Excerpt returns about that many characters of a text, from a little before the first of some words.
func Excerpt(text string, words []string, length int) string {
	runes := []rune(text)
	from := 0
	// Folding changes lengths, so the text is looked through in pieces that overlap.
	step := length / 4
	for at := 0; at < len(runes); at += step {
		piece := fold(string(runes[at:min(len(runes), at+2*step)]))
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(piece, word) }) {
			from = at
			break
		}
	}
	to := min(len(runes), from+length)
	excerpt := string(runes[from:to])
	if from > 0 {
		excerpt = "…" + excerpt
	}
	if to < len(runes) {
		excerpt += "…"
	}
	return excerpt
}
