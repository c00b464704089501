package tabular

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ontogate/ontogate/sif"
)

// emptyCellBytes is the least that a cell takes once its row is read.
const emptyCellBytes = 16

// openDelimited takes the separator by which the header has the most of the expected names.
func openDelimited(text []byte, opts Options) (*File, error) {
	if !bytes.Contains(text, []byte("\n")) { // as Excel for the Macintosh saves it
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	var best header
	chosen := delimited(text, ',')
	for _, separator := range ",;\t|" {
		if most := opts.MaxBytes / emptyCellBytes; bytes.Count(text, []byte{byte(separator)}) > most {
			return nil, &Mistake{Code: sif.LimitExceeded, Message: fmt.Sprintf("the file has more than %d cells", most), Hint: "Split it."}
		}
		g := delimited(text, separator)
		if h := g.findHeader(opts.Known); h.beats(best) {
			best = h
			chosen = g
		}
	}
	if best.row > 0 {
		return &File{Rows: chosen.below(best, false)}, nil
	}
	for _, err := range chosen {
		if err != nil {
			return nil, err
		}
	}
	return nil, noHeader("the file")
}

func newReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.ReuseRecord = true
	r.TrimLeadingSpace = separator != '\t'
	return r
}

func delimited(text []byte, separator rune) grid {
	return func(yield func(Row, error) bool) {
		r := newReader(text, separator)
		var row Row
		for {
			start := r.InputOffset()
			record, err := r.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			record, row.Number, err = mend(r, record, err, text[start:r.InputOffset()])
			row.Cells = row.Cells[:0]
			for _, field := range record {
				row.Cells = append(row.Cells, textCell(field))
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// mend returns a record that has just been read from raw, and its line. It reads two kinds again: a line with a quote
// inside a plain cell, as in 5" nail, and a cell with CRLF in a file whose lines end otherwise, which the reader would shorten.
func mend(r *csv.Reader, record []string, err error, raw []byte) (_ []string, line int, _ error) {
	failure, failed := errors.AsType[*csv.ParseError](err)
	if !failed {
		line, _ = r.FieldPos(0)
		if bytes.Contains(bytes.TrimSpace(raw), []byte("\r\n")) && bytes.HasSuffix(raw, []byte("\n")) && !bytes.HasSuffix(raw, []byte("\r\n")) {
			record, err = newReader(bytes.ReplaceAll(bytes.TrimLeft(raw, "\r\n"), []byte("\r\n"), []byte("\r\r\n")), r.Comma).Read()
		}
		if err == nil {
			return record, line, nil
		}
	} else {
		line = failure.StartLine
	}
	if errors.Is(err, csv.ErrBareQuote) {
		lazy := newReader(append(bytes.Clone(bytes.TrimRight(raw, "\r\n")), '\n'), r.Comma)
		lazy.LazyQuotes = true
		// A last cell that ends in the line's end has an opening quote, and goes on below.
		if record, err := lazy.Read(); err == nil && !strings.HasSuffix(record[len(record)-1], "\n") {
			return record, line, nil
		}
	}
	return nil, line, &Mistake{Row: line, Message: "a cell in double quotes does not end with one", Hint: `Close it, and write a quote inside it as "".`}
}
