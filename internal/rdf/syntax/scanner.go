package syntax

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/rdf"
)

// A scanner reads the tokens of the Turtle family through a window of whole
// lines. Only white space and long strings cross a line, so every other token is
// a substring of the window.
//
// Its first error sticks and empties the input, so callers only check for one
// where they loop or emit.
type scanner struct {
	in      io.Reader // nil once it is drained
	pending []byte    // read, but short of a line break
	src     string
	pos     int
	line    int
	start   int // of the line in src
	err     error
}

const windowSize = 64 << 10

// refill moves the window on, and reports whether there was more input.
func (s *scanner) refill() bool {
	end := 0
	for end == 0 && s.in != nil {
		old := len(s.pending)
		s.pending = slices.Grow(s.pending, min(windowSize, max(4096, 2*len(s.src), old)))
		n, err := s.in.Read(s.pending[old:cap(s.pending)])
		s.pending = s.pending[:old+n]
		if err == io.EOF {
			s.in = nil
			end = len(s.pending)
		} else if err != nil {
			s.stop(err)
		} else if i := bytes.LastIndexByte(s.pending[old:], '\n'); i >= 0 {
			end = old + i + 1
		}
	}
	if end == 0 {
		return false
	}
	s.src = string(s.pending[:end])
	s.pos = 0
	s.start = 0
	s.pending = s.pending[:copy(s.pending, s.pending[end:])]
	if !utf8.ValidString(s.src) {
		s.failEncoding()
	}
	return s.err == nil
}

func (s *scanner) failEncoding() {
	for {
		r, size := utf8.DecodeRuneInString(s.src[s.pos:])
		if r == utf8.RuneError && size == 1 {
			s.fail("the text is not UTF-8; save the file in that encoding")
			return
		}
		s.pos += size
		if r == '\n' {
			s.line++
			s.start = s.pos
		}
	}
}

func (s *scanner) stop(err error) {
	if s.err == nil {
		s.err = err
	}
	s.in = nil
	s.src = ""
	s.pos = 0
	s.start = 0
}

func (s *scanner) column() int { return utf8.RuneCountInString(s.src[s.start:s.pos]) + 1 }

func (s *scanner) fail(format string, args ...any) {
	s.stop(&Error{s.line, s.column(), fmt.Sprintf(format, args...)})
}

// expected fails with what should have come next and what did.
const rdfStar = "%s is RDF-star (RDF 1.2), which is not supported; describe the statement with a node of its own, such as an rdf:Statement"

func (s *scanner) expected(what string) {
	if s.at(0) == '{' && s.at(1) == '|' {
		s.fail(rdfStar, "{| … |}")
	}
	rest := s.src[s.pos:]
	if i := strings.IndexAny(rest, " \t\r\n"); i >= 0 {
		rest = rest[:max(i, 1)]
	}
	switch rest {
	case "":
		s.fail("expected %s, found the end of the input", what)
	case "\r", "\n":
		s.fail("expected %s, found the end of the line", what)
	default:
		s.fail("expected %s, found %.30q", what, rest)
	}
}

// at returns the byte i places ahead, or 0 past the window.
func (s *scanner) at(i int) byte {
	if s.pos+i < len(s.src) {
		return s.src[s.pos+i]
	}
	return 0
}

// peek skips white space and comments, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for s.pos < len(s.src) || s.refill() {
		switch c := s.src[s.pos]; c {
		case ' ', '\t':
			s.pos++
		case '\n', '\r':
			s.lineBreak()
		case '#':
			if i := strings.IndexAny(s.src[s.pos:], "\r\n"); i >= 0 {
				s.pos += i
			} else {
				s.pos = len(s.src)
			}
		default:
			return c
		}
	}
	return 0
}

// lineBreak consumes a carriage return or line feed. The pair counts as one line.
func (s *scanner) lineBreak() {
	if s.at(0) == '\n' || s.at(1) != '\n' {
		s.line++
		s.start = s.pos + 1
	}
	s.pos++
}

// peekInLine is peek for N-Triples, where a statement keeps to one line.
func (s *scanner) peekInLine() byte {
	for s.at(0) == ' ' || s.at(0) == '\t' {
		s.pos++
	}
	return s.at(0)
}

func (s *scanner) more() bool {
	s.peek()
	return s.pos < len(s.src)
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) expect(c byte, what string) {
	if !s.take(c) {
		s.expected(what)
	}
}

var iriByte, nameByte = func() (iri, name [256]bool) {
	for c := range 256 {
		iri[c] = rdf.ValidIRI("a:" + string([]byte{byte(c)}))
		name[c] = c < utf8.RuneSelf && rdf.IsNameChar(rune(c))
	}
	return iri, name
}()

// iriRef reads <…>, with the scanner on its bracket.
func (s *scanner) iriRef() string {
	var decoded []byte
	if s.at(1) == '<' {
		s.fail(rdfStar, "<< … >>")
		return ""
	}
	s.pos++
	for s.err == nil {
		run := s.src[s.pos:]
		i := 0
		for i < len(run) && iriByte[run[i]] {
			i++
		}
		s.pos += i
		switch s.at(0) {
		case '>':
			s.pos++
			return joined(decoded, run[:i])
		case '\\':
			r := s.unicodeEscape()
			if r < utf8.RuneSelf && !iriByte[r] {
				s.fail("an IRI cannot hold %q; write it as %%%02X", r, r)
			}
			decoded = utf8.AppendRune(append(decoded, run[:i]...), r)
		case 0, '\r', '\n':
			s.expected(`">" to close the IRI`)
		default:
			s.fail("an IRI cannot hold %q; write it as %%%02X", s.at(0), s.at(0))
		}
	}
	return ""
}

func joined(decoded []byte, rest string) string {
	if decoded == nil {
		return rest
	}
	return string(append(decoded, rest...))
}

func (s *scanner) unicodeEscape() rune {
	digits := 4
	if s.at(1) == 'U' {
		digits = 8
	}
	if s.at(1)|0x20 == 'u' && s.pos+2+digits <= len(s.src) {
		if n, err := strconv.ParseUint(s.src[s.pos+2:s.pos+2+digits], 16, 32); err == nil && utf8.ValidRune(rune(n)) {
			s.pos += 2 + digits
			return rune(n)
		}
	}
	s.expected(`an escape such as \u00E9, or \\ for a backslash in a string`)
	return 0
}

// quoted reads a string, with the scanner on its first quote.
func (s *scanner) quoted(allowLong bool) string {
	quote := s.at(0)
	width := 1
	line := s.line
	if allowLong && s.at(1) == quote && s.at(2) == quote {
		width = 3
	}
	var decoded []byte
	s.pos += width
	for s.err == nil {
		run := s.src[s.pos:]
		i := 0
		for i < len(run) && run[i] != quote && run[i] != '\\' && run[i] != '\n' && run[i] != '\r' {
			i++
		}
		s.pos += i
		c := s.at(0)
		if c == quote && (width == 1 || s.at(1) == quote && s.at(2) == quote) {
			s.pos += width
			return joined(decoded, run[:i])
		}
		decoded = append(decoded, run[:i]...)
		switch {
		case c == '\\':
			decoded = utf8.AppendRune(decoded, s.stringEscape())
		case c == quote:
			decoded = append(decoded, c)
			s.pos++
		case width == 1:
			s.fail(`the string is not closed on its line; close it, or write a line break as \n`)
		case i < len(run):
			decoded = append(decoded, c)
			s.lineBreak()
		default: // the window ends inside the string
			if !s.refill() {
				s.fail("the string that opens on line %d is never closed", line)
			}
		}
	}
	return ""
}

func (s *scanner) stringEscape() rune {
	i := strings.IndexByte(`tbnrf"'\`, s.at(1))
	if i < 0 {
		return s.unicodeEscape()
	}
	s.pos += 2
	return rune("\t\b\n\r\f\"'\\"[i])
}

// nameEnd returns where the name characters and inner dots from i on end.
func (s *scanner) nameEnd(i int) int {
	src := s.src
	end := i
	for i < len(src) {
		switch c := src[i]; {
		case nameByte[c]:
			i++
			end = i
		case c == '.':
			i++
		case c < utf8.RuneSelf:
			return end
		default:
			r, size := utf8.DecodeRuneInString(src[i:])
			if !rdf.IsNameChar(r) {
				return end
			}
			i += size
			end = i
		}
	}
	return end
}

// word returns the prefix or keyword that comes next, without consuming it.
func (s *scanner) word() string {
	if r, _ := utf8.DecodeRuneInString(s.src[s.pos:]); !rdf.IsNameStart(r) {
		return ""
	}
	return s.src[s.pos:s.nameEnd(s.pos)]
}

// startsLabel reports whether a local name or a blank node's label can begin here.
func (s *scanner) startsLabel() bool {
	r, size := utf8.DecodeRuneInString(s.src[s.pos:])
	return size > 0 && (rdf.IsNameStart(r) || r == '_' || '0' <= r && r <= '9')
}

// blankLabel reads _:label, with the scanner on its underscore.
func (s *scanner) blankLabel() string {
	if s.at(1) == ':' {
		s.pos += 2
		if s.startsLabel() {
			from := s.pos
			s.pos = s.nameEnd(from)
			return s.src[from:s.pos]
		}
	}
	s.expected("a blank node label such as _:b1")
	return ""
}

// localName reads what follows a prefix's colon.
func (s *scanner) localName() string {
	from := s.pos
	escaped := false
	if s.startsLabel() {
		s.pos = s.nameEnd(from)
	}
	for {
		dots := 0
		for s.pos > from && s.at(dots) == '.' {
			dots++
		}
		switch s.at(dots) {
		case ':':
			s.pos += dots + 1
		case '%':
			s.pos += dots
			if !isHex(s.at(1)) || !isHex(s.at(2)) {
				s.expected("two hexadecimal digits after %")
				return ""
			}
			s.pos += 3
		case '\\':
			s.pos += dots
			if strings.IndexByte(`_~.-!$&'()*+,;=/?#@%`, s.at(1)) < 0 {
				s.expected("punctuation after a backslash in a name")
				return ""
			}
			s.pos += 2
			escaped = true
		default:
			if escaped {
				return strings.ReplaceAll(s.src[from:s.pos], `\`, "")
			}
			return s.src[from:s.pos]
		}
		s.pos = s.nameEnd(s.pos)
	}
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }
