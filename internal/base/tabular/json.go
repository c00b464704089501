package tabular

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// jsonRows reads a list of objects, an object whose one member is such a list, or one object after another.
func jsonRows(text []byte) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		r := &jsonReader{text: text, Decoder: json.NewDecoder(bytes.NewReader(text))}
		if err := r.read(func(row Row) bool { return yield(row, nil) }); err != nil {
			yield(Row{}, err)
		}
	}
}

// maxRowValues bounds one row, with all that is nested in it.
const maxRowValues = 250_000

type jsonReader struct {
	*json.Decoder
	text []byte
	// lines counts those that end before the offset counted.
	lines, counted int
	names          []string
}

// listDepth returns how many tokens stand before the first item of the file's list, or zero if it is no list.
func (r *jsonReader) listDepth() int {
	d := json.NewDecoder(bytes.NewReader(r.text))
	if first, _ := d.Token(); first == json.Delim('[') {
		return 1
	}
	_, _ = d.Token() // a name; any mistake is met again when the rows are read
	var list json.RawMessage
	if d.Decode(&list) != nil || list[0] != '[' || !bytes.HasPrefix(bytes.TrimSpace(list[1:]), []byte("{")) {
		return 0
	}
	if !bytes.Equal(bytes.TrimSpace(r.text[d.InputOffset():]), []byte("}")) {
		return 0
	}
	return 3
}

func (r *jsonReader) read(yield func(Row) bool) error {
	depth := r.listDepth()
	for range depth {
		_, _ = r.Token() // listDepth has read them
	}
	for place := 1; r.More(); place++ {
		var raw json.RawMessage
		if err := r.Decode(&raw); err != nil {
			return r.syntaxMistake(err)
		}
		number := place
		if depth == 0 {
			number = r.lineAt(int(r.InputOffset()) - len(raw))
		}
		row, err := r.row(number, raw)
		if err != nil || !yield(row) {
			return err
		}
	}
	for range (depth + 1) / 2 {
		if _, err := r.Token(); err != nil {
			return r.syntaxMistake(err)
		}
	}
	if _, err := r.Token(); !errors.Is(err, io.EOF) {
		return r.syntaxMistake(errors.New("more follows the end of the rows"))
	}
	return nil
}

func (r *jsonReader) lineAt(offset int) int {
	r.lines += bytes.Count(r.text[r.counted:offset], []byte("\n"))
	r.counted = offset
	return r.lines + 1
}

func (r *jsonReader) syntaxMistake(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends too early")
	}
	next := len(r.text) - len(bytes.TrimLeft(r.text[r.InputOffset():], ", \t\r\n"))
	return &Mistake{Message: fmt.Sprintf("what starts in line %d is not JSON: %v", r.lineAt(next), err), Hint: "Write a list of objects, or one object a line."}
}

func (r *jsonReader) row(number int, raw []byte) (Row, error) {
	object, err := (&doc.Parser{Depth: doc.DefaultDepth, Values: maxRowValues}).JSON(raw)
	if syntax, ok := errors.AsType[*doc.SyntaxError](err); ok {
		return Row{}, &Mistake{Row: number, Message: syntax.Message}
	} else if object.Kind != doc.Object {
		return Row{}, &Mistake{Row: number, Message: fmt.Sprintf("this is %s, and a row is an object", object.Kind), Hint: `Write {"name": "value", …}.`}
	}
	if len(object.Items) > maxColumns {
		return Row{}, tooWide(number)
	}
	if !slices.EqualFunc(r.names, object.Items, func(name string, m *doc.Node) bool { return name == m.Key }) {
		r.names = nil
		for _, m := range object.Items {
			r.names = append(r.names, m.Key)
		}
	}
	row := Row{Number: number, Names: r.names, Cells: make([]Cell, len(r.names))}
	for i, m := range object.Items {
		switch m.Kind {
		case doc.Null:
			row.Cells[i] = Cell{Kind: Null}
		case doc.String:
			row.Cells[i] = Cell{Kind: Exact, Text: m.Text}
		default:
			row.Cells[i] = Cell{Kind: Literal, Text: string(m.JSON())}
		}
	}
	return row, nil
}
