// Package tabular reads files of rows as people save them: CSV, TSV, xlsx, JSON and JSON Lines.
// It writes CSV and JSON Lines that it reads back to the same values. It knows nothing of what the columns mean.
package tabular

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/sif"
)

// A Kind says how much the file itself tells of a cell's value.
type Kind uint8

// The kinds of cell.
const (
	Blank   Kind = iota // nothing is entered
	Null                // JSON's null, or [NullMark]
	Typed               // text as a person has typed it, in any spelling
	Exact               // text to be taken as it is: a JSON string, or a cell that [Inert] has marked
	Number              // a spreadsheet's number, which may stand for a date
	Literal             // a number, or any other value, in the one spelling that JSON has for it
)

// A Cell is one value of a row.
type Cell struct {
	Kind Kind
	// Text is what the cell shows, and Value is the number behind that, for a [Number].
	Text, Value string
}

// A Row has a cell for each of its names. Rows share their names where those are the same.
type Row struct {
	// Number is its line in the file, its row in the sheet, or its place in a JSON list, from 1.
	Number int
	Names  []string
	Cells  []Cell
}

// A File is the rows of a file, which can be read once.
type File struct {
	Rows iter.Seq2[Row, error]
	// IsJSON says that an [Exact] cell is a string of JSON.
	IsJSON bool
	// From1904 says that a spreadsheet counts its dates from that year.
	From1904 bool
}

// Options say how a file is read.
type Options struct {
	// Known reports whether a heading is one of those expected. The header is the row with the most of them.
	Known func(heading string) bool
	// Sheet names one of a workbook's, and Encoding that of a text which is not Unicode.
	Sheet, Encoding string
	// MaxBytes bounds a workbook once it is unpacked, and the cells of a text.
	MaxBytes int
}

// A Mistake is what keeps a file from being read.
type Mistake struct {
	Row           int // zero for the file as a whole
	Column        string
	Code          sif.Code
	Message, Hint string
	// Option names the option that would settle it, in camelCase, if there is one.
	Option string
}

// Refusal words the mistake for a caller. Its path is its place in the file: "row 7, column Price".
func (m *Mistake) Refusal() *sif.Error {
	var place []string
	if m.Row > 0 {
		place = append(place, fmt.Sprint("row ", m.Row))
	}
	if m.Column != "" {
		place = append(place, "column "+nearest.Clip(m.Column))
	}
	return &sif.Error{Path: strings.Join(place, ", "), Code: cmp.Or(m.Code, sif.Malformed), Message: m.Message, Hint: m.Hint}
}

func (m *Mistake) Error() string { return m.Refusal().Error() }

// Open reads a file by its extension or, if that says nothing, by how it starts. Every error is a *[Mistake].
func Open(name string, data []byte, opts Options) (*File, error) {
	extension := strings.ToLower(path.Ext(name))
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return openWorkbook(data, opts)
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return nil, &Mistake{Message: "this workbook is in the old .xls format, or has a password", Hint: "Save it as .xlsx without one."}
	}
	text, err := decode(data, opts.Encoding)
	if err != nil {
		return nil, err
	}
	start := bytes.TrimSpace(text)
	if len(start) == 0 {
		return nil, &Mistake{Message: "the file is empty"}
	}
	isJSON := slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension)
	if isJSON || (extension != ".csv" && extension != ".tsv" && (start[0] == '[' || start[0] == '{')) {
		return &File{Rows: jsonRows(text), IsJSON: true}, nil
	}
	return openDelimited(text, opts)
}

// maxColumns is how many values a row may have.
const maxColumns = 2000

func tooWide(row int) error {
	return &Mistake{Row: row, Code: sif.LimitExceeded, Message: fmt.Sprintf("the row has more than %d columns", maxColumns), Hint: "Put each row on a line of its own."}
}

func decode(data []byte, encoding string) (text []byte, _ error) {
	if encoding == "" {
		text = doc.Text(data)
	} else if named, err := htmlindex.Get(encoding); err == nil {
		text, _ = named.NewDecoder().Bytes(data) // it replaces what it does not know
	} else {
		return nil, &Mistake{Message: fmt.Sprintf("there is no encoding %q", nearest.Clip(encoding)), Hint: "Use a name such as windows-1252 or shift_jis.", Option: "encoding"}
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, &Mistake{Row: number, Message: "the file is not text in UTF-8", Hint: "Save it as CSV UTF-8, or say what it is in, as with --encoding windows-1252.", Option: "encoding"}
		}
	}
	return text, nil
}
