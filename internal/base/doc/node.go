// Package doc reads JSON and YAML into one tree that keeps the order of keys,
// the line of each value and the exact text of each number, and reads typed
// settings out of that tree, collecting every mistake on the way.
package doc

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DefaultDepth is how deeply lists and objects may nest unless a limit says otherwise.
const DefaultDepth = 128

// Kind is the JSON type of a node.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "text", "a list", "an object"}[k]
}

// A Node is one value of a document.
type Node struct {
	Kind  Kind
	Key   string  // its name, if it is a member of an object
	Text  string  // a scalar as written
	Items []*Node // the items of a list, or the members of an object
	Line  int
}

// A SyntaxError says why a document cannot be read.
type SyntaxError struct {
	Line    int
	Message string
	// Limit is "nesting" or "values" if the document is past that limit, and otherwise empty.
	Limit string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Text decodes a file's bytes as its byte order mark says, and drops the mark.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // neither transformer fails
	return text
}

// Scalar reports whether n is a boolean, a number or text.
func (n *Node) Scalar() bool { return n.Kind == Bool || n.Kind == Number || n.Kind == String }

// Member returns the member with that key in any letter case, or nil.
func (n *Node) Member(key string) *Node {
	for _, m := range n.Items {
		if strings.EqualFold(m.Key, key) {
			return m
		}
	}
	return nil
}

// LineOf returns the line of what a path such as "relations[0].filters.name"
// leads to, or of the deepest part of the path that exists.
func (n *Node) LineOf(path string) int {
	for part := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		next := n.Member(part)
		if i, err := strconv.Atoi(part); err == nil && n.Kind == List && i >= 0 && i < len(n.Items) {
			next = n.Items[i]
		}
		if next == nil {
			break
		}
		n = next
	}
	return n.Line
}

// JSON returns n as compact JSON.
func (n *Node) JSON() []byte { return n.appendJSON(nil) }

func (n *Node) appendJSON(b []byte) []byte {
	switch n.Kind {
	case Null:
		return append(b, "null"...)
	case Bool, Number:
		return append(b, n.Text...)
	case String:
		return AppendString(b, n.Text)
	}
	brackets := "[]"
	if n.Kind == Object {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, item := range n.Items {
		if i > 0 {
			b = append(b, ',')
		}
		if n.Kind == Object {
			b = append(AppendString(b, item.Key), ':')
		}
		b = item.appendJSON(b)
	}
	return append(b, brackets[1])
}

// AppendString appends s as a JSON string, leaving <, > and & readable.
func AppendString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' || c > '~' {
			var quoted strings.Builder
			enc := json.NewEncoder(&quoted)
			enc.SetEscapeHTML(false)
			_ = enc.Encode(s) // a string always encodes
			return append(b, quoted.String()[:quoted.Len()-1]...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

// checkKeys refuses an object that names a key twice: either value could be the one meant.
func checkKeys(n *Node) error {
	if len(n.Items) < 2 {
		return nil
	}
	seen := make(map[string]bool, len(n.Items))
	for _, m := range n.Items {
		if seen[m.Key] {
			return &SyntaxError{Line: m.Line, Message: fmt.Sprintf("the key %.80q appears twice in one object", m.Key)}
		}
		seen[m.Key] = true
	}
	return nil
}
