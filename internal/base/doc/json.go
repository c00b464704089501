package doc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// JSON reads one JSON value. Its error is a *SyntaxError.
func (p *Parser) JSON(data []byte) (*Node, error) {
	if len(data) > p.room() && commas(data) >= p.room() { // which spares the nodes that would fit
		return nil, p.tooMany(1)
	}
	data = Text(data)
	if !utf8.Valid(data) {
		return nil, &SyntaxError{Line: 1, Message: "the text is not valid UTF-8"}
	}
	if !json.Valid(data) {
		return nil, invalidJSON(data, p.Depth)
	}
	w := jsonWalker{Parser: p, rest: string(data), line: 1}
	return w.value(0)
}

// commas counts those outside the strings of a JSON text. Each is followed by a value.
func commas(data []byte) (n int) {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			n++
		}
	}
	return n
}

func invalidJSON(data []byte, depth int) error {
	cause, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	e := &SyntaxError{Line: 1 + bytes.Count(data[:max(cause.Offset-1, 0)], []byte("\n")), Message: cause.Error()}
	switch {
	case strings.Contains(e.Message, "max depth"):
		return tooDeep(e.Line, depth)
	case strings.Contains(e.Message, "unexpected end"):
		e.Message = "the JSON ends before it is complete"
	case strings.Contains(e.Message, "after top-level value"):
		e.Message = "more text follows the end of the JSON value"
	}
	return e
}

// A jsonWalker builds the tree of a text that is valid. [json.Decoder.Token] would take longer than the query that the batch asks for.
type jsonWalker struct {
	*Parser
	rest string
	line int
}

// next passes over space and punctuation, and returns the byte that follows.
func (w *jsonWalker) next() byte {
	for ; ; w.rest = w.rest[1:] {
		switch c := w.rest[0]; c {
		case '\n':
			w.line++
		case ' ', '\t', '\r', ',', ':':
		default:
			return c
		}
	}
}

func (w *jsonWalker) take(size int) (text string) {
	text = w.rest[:size]
	w.rest = w.rest[size:]
	return text
}

func (w *jsonWalker) value(level int) (*Node, error) {
	first := w.next()
	if w.room() == 0 {
		return nil, w.tooMany(w.line)
	}
	w.seen++
	n := &Node{Line: w.line}
	switch first {
	case '"':
		n.Kind = String
		n.Text = w.text()
	case '{', '[':
		if level == w.Depth {
			return nil, tooDeep(n.Line, w.Depth)
		}
		w.take(1)
		n.Kind = List
		if first == '{' {
			n.Kind = Object
		}
		return n, w.items(n, level+1)
	case 'n':
		w.take(len("null"))
	case 't':
		n.Kind = Bool
		n.Text = w.take(len("true"))
	case 'f':
		n.Kind = Bool
		n.Text = w.take(len("false"))
	default:
		n.Kind = Number
		n.Text = w.take(len(w.rest) - len(strings.TrimLeft(w.rest, "0123456789+-.eE")))
	}
	return n, nil
}

func (w *jsonWalker) text() string {
	end := 1
	escapes := false
	for ; w.rest[end] != '"'; end++ {
		if w.rest[end] == '\\' {
			end++
			escapes = true
		}
	}
	quoted := w.take(end + 1)
	if !escapes {
		return quoted[1:end]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // it is valid
	return text
}

func (w *jsonWalker) items(n *Node, level int) error {
	for c := w.next(); c != '}' && c != ']'; c = w.next() {
		var key string
		if n.Kind == Object {
			key = w.text()
		}
		item, err := w.value(level)
		if err != nil {
			return err
		}
		item.Key = key
		n.Items = append(n.Items, item)
	}
	w.take(1)
	if n.Kind == List {
		return nil
	}
	return checkKeys(n)
}

// Marshal returns a value as compact JSON in which <, > and & stand as they are, for readers that are not browsers.
func Marshal(v any) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}
