package tabular

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/sif"
)

// NullMark is a cell that says null, where an empty one would say nothing.
const NullMark = `\N`

var (
	formula      = regexp.MustCompile(`^(\s*[-=+@＝＋－＠]|[\t\r])`)
	signedNumber = regexp.MustCompile(`^[-+]\d*\.?\d+([eE][-+]?\d+)?$`)
	grouped      = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}$`)
)

// Inert returns a text as a cell of CSV that no spreadsheet takes for a formula: if need be, after an apostrophe.
// All CSV that is meant for spreadsheets goes through it.
func Inert(text string) string {
	if isFormula(text) {
		return "'" + text
	}
	return text
}

func isFormula(text string) bool { return formula.MatchString(text) && !signedNumber.MatchString(text) }

// needsMark reports whether a text reads back as itself only after an apostrophe, or must have one to be inert.
func needsMark(text string) bool {
	text = strings.TrimLeft(text, "'")
	return text == "" || text == NullMark || text != strings.TrimSpace(text) || isFormula(text) || isTotal(text)
}

// MayBeGrouped reports whether the point in a number could as well set off its thousands, as in 1.250.
func MayBeGrouped(number string) bool {
	return len(number) > 4 && number[len(number)-4] == '.' && grouped.MatchString(number)
}

// A Format is one in which rows can be written.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// Formats lists the formats, the usual one first.
func Formats() []Format { return []Format{CSV, JSONLines} }

// MediaType returns the format's type for HTTP.
func (f Format) MediaType() string {
	if f == JSONLines {
		return "application/jsonl"
	}
	return "text/csv; charset=utf-8"
}

// WriteJSONLines writes each row as a line of JSON.
func WriteJSONLines(to io.Writer, rows []sif.Row) error {
	var text []byte
	for _, row := range rows {
		line, err := row.MarshalJSON()
		if err != nil {
			return err
		}
		text = append(append(text, line...), '\n')
	}
	_, err := to.Write(text)
	return err
}

// A Column is one of a CSV file.
type Column struct {
	Name string
	// MarksNull says that null is written as [NullMark], since an empty cell would be read as a default.
	MarksNull bool
}

// WriteHeader writes the first line of a CSV file.
func WriteHeader(to io.Writer, columns []Column) error {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = Inert(c.Name)
	}
	return csv.NewWriter(to).WriteAll([][]string{names})
}

// WriteCSV writes rows below such a header. A value that a row lacks is an empty cell.
func WriteCSV(to io.Writer, columns []Column, rows []sif.Row) error {
	lines := make([][]string, len(rows))
	for n, row := range rows {
		line := make([]string, len(columns))
		for i, name := range row.Names {
			at := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
			if at < 0 {
				return fmt.Errorf("the header has no column for %s", name)
			}
			line[at] = cellOf(row.Values[i], columns[at].MarksNull)
		}
		if strings.Join(line, "") == "" && len(line) > 0 { // an empty row would be passed over
			line[0] = NullMark
		}
		lines[n] = line
	}
	return csv.NewWriter(to).WriteAll(lines)
}

func cellOf(v sif.Value, marksNull bool) string {
	text := sif.Format(v)
	switch v.(type) {
	case nil:
		if marksNull {
			return NullMark
		}
		return ""
	case sif.Decimal, float64:
		if MayBeGrouped(text) {
			return text + "0"
		}
	}
	if needsMark(text) {
		return "'" + text
	}
	return text
}
