package doc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"
)

// ParseJSON reads one JSON value that nests at most depth deep. Its error is a *SyntaxError.
func ParseJSON(data []byte, depth int) (*Node, error) {
	p := jsonParser{data: Text(data), line: 1, depth: depth}
	if !utf8.Valid(p.data) {
		return nil, &SyntaxError{Line: 1, Message: "the text is not valid UTF-8"}
	}
	p.dec = json.NewDecoder(bytes.NewReader(p.data))
	p.dec.UseNumber()
	n, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if _, err := p.dec.Token(); !errors.Is(err, io.EOF) {
		return nil, &SyntaxError{Line: p.currentLine(), Message: "more text follows the end of the JSON value"}
	}
	return n, nil
}

type jsonParser struct {
	data    []byte
	dec     *json.Decoder
	depth   int
	line    int
	counted int64 // line is the line of this offset
}

func (p *jsonParser) currentLine() int {
	offset := p.dec.InputOffset()
	p.line += bytes.Count(p.data[p.counted:offset], []byte{'\n'})
	p.counted = offset
	return p.line
}

func (p *jsonParser) token() (json.Token, error) {
	t, err := p.dec.Token()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &SyntaxError{Line: p.currentLine(), Message: "the JSON ends before it is complete"}
	case err != nil:
		return nil, &SyntaxError{Line: p.currentLine(), Message: err.Error()}
	}
	return t, nil
}

func (p *jsonParser) value(level int) (*Node, error) {
	t, err := p.token()
	if err != nil {
		return nil, err
	}
	n := &Node{Line: p.currentLine()}
	switch t := t.(type) {
	case bool:
		n.Kind, n.Text = Bool, strconv.FormatBool(t)
	case json.Number:
		n.Kind, n.Text = Number, string(t)
	case string:
		n.Kind, n.Text = String, t
	case json.Delim:
		if level == p.depth {
			return nil, tooDeep(n.Line, p.depth)
		}
		if n.Kind = List; t == '{' {
			n.Kind = Object
		}
		return n, p.items(n, level+1)
	}
	return n, nil
}

func (p *jsonParser) items(n *Node, level int) error {
	for p.dec.More() {
		var key json.Token
		var err error
		if n.Kind == Object {
			if key, err = p.token(); err != nil {
				return err
			}
		}
		item, err := p.value(level)
		if err != nil {
			return err
		}
		item.Key, _ = key.(string)
		n.Items = append(n.Items, item)
	}
	if _, err := p.token(); err != nil || n.Kind == List {
		return err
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
