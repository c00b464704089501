package erasure

import (
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// words is a text as an erasure compares it: its letters and digits in lower case, without what stands between them.
// So a value is found however JSON, YAML, SQL, Turtle or an IRI has spelt it.
type words struct {
	folded []byte
	list   []word
	// ambiguous says that the text has what may be an escape or may be meant as it stands, as in C:\tom or 5%face.
	ambiguous bool
}

// A word runs from start to end in its text, and up to foldedEnd in the folded one.
type word struct{ start, end, foldedEnd int }

// Fold returns what a text is compared by.
func Fold(text string) string {
	var w words
	w.read(text, true)
	return string(w.folded)
}

// read replaces the words with those of a text.
func (w *words) read(text string, escapes bool) {
	w.folded = w.folded[:0]
	w.list = w.list[:0]
	w.ambiguous = false
	open := false
	for i := 0; i < len(text); {
		r := rune(text[i])
		size := 1
		switch {
		case r >= utf8.RuneSelf:
			r, size = utf8.DecodeRuneInString(text[i:])
		case r == '\\' && escapes:
			r, size = w.backslash(text[i:])
		case r == '%' && escapes:
			r, size = w.percent(text[i:])
		}
		inWord, alone := w.fold(r)
		if inWord && (alone || !open) {
			w.list = append(w.list, word{start: i})
		}
		i += size
		if inWord {
			last := &w.list[len(w.list)-1]
			last.end = i
			last.foldedEnd = len(w.folded)
		}
		open = inWord && !alone
	}
}

// unspaced are the scripts in which a name runs into the words around it. Each of their letters counts as a word.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// fold appends a character if it is part of a word, and says whether it is one by itself.
func (w *words) fold(r rune) (inWord, alone bool) {
	switch {
	case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
		w.folded = append(w.folded, byte(r))
	case 'A' <= r && r <= 'Z':
		w.folded = append(w.folded, byte(r)+'a'-'A')
	case r >= utf8.RuneSelf && unicode.In(r, unicode.L, unicode.N, unicode.M):
		w.folded = norm.NFD.AppendString(w.folded, string(unicode.ToLower(unicode.ToUpper(r))))
		return true, unicode.In(r, unspaced...)
	default:
		return false, false
	}
	return true, false
}

// backslash decodes the escape that a text starts with. Each level of quoting doubles the backslash.
func (w *words) backslash(text string) (r rune, size int) {
	rest := strings.TrimLeft(text, `\`)
	size = len(text) - len(rest)
	if rest == "" {
		return ' ', size
	}
	digits := 0
	switch rest[0] {
	case 'n', 'r', 't':
		w.ambiguous = true
		return ' ', size + 1
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	case 'U':
		digits = 8
	}
	if len(rest) <= digits {
		return ' ', size
	}
	code, err := strconv.ParseUint(rest[1:1+digits], 16, 31)
	if err != nil {
		return ' ', size
	}
	r = rune(code)
	size += 1 + digits
	if isHighSurrogate := r >= 0xd800 && r < 0xdc00; isHighSurrogate && strings.HasPrefix(strings.ToLower(strings.TrimLeft(text[size:min(size+16, len(text))], `\`)), "ud") {
		low, more := w.backslash(text[size:min(size+16, len(text))])
		return utf16.DecodeRune(r, low), size + more
	}
	return r, size
}

// percent decodes the character that a text starts with, if that is percent-encoded.
func (w *words) percent(text string) (r rune, _ int) {
	const each = len("%00")
	for size := each; size <= min(len(text), each*utf8.UTFMax); size += each {
		decoded, err := url.PathUnescape(text[:size])
		if err != nil || len(decoded)*each != size {
			break
		}
		if utf8.ValidString(decoded) {
			w.ambiguous = true
			r, _ = utf8.DecodeRuneInString(decoded)
			return r, size
		}
	}
	return ' ', 1
}
