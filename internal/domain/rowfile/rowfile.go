// Package rowfile turns a file of rows into the rows of a create: its headings into the names
// of an entity, and its cells into values of their types. It serves imports and seeds alike.
package rowfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// maxMistakes bounds the answer to a file that is wrong throughout.
const maxMistakes = 20

// Options settle what a file does not say by itself. The zero value suits most files.
type Options struct {
	// Columns gives the property of a heading that does not name one, or "" to leave its column out.
	Columns map[string]string
	// DateOrder is "dmy" or "mdy", and DecimalMark "point" or "comma". If one is empty, each column must show it.
	DateOrder, DecimalMark string
	// Sheet names one of a workbook's, and Encoding that of a text which is not Unicode.
	Sheet, Encoding string
}

// A Target is what a file is read for.
type Target struct {
	Entity *ontology.Entity
	// Properties returns those of an entity that the file may name.
	Properties func(*ontology.Entity) []*ontology.Property
	// Location is that of a time without a zone.
	Location *time.Location
	Limits   limit.Set
	// Memory, unless it is nil, is charged with what the rows take until they are written.
	Memory *limit.Reservation
}

// A Column says what a heading of a file stands for.
type Column struct {
	Heading string `json:"heading"`
	// Property is a name, or a path such as "owner.email". It is empty if the column is left out or not understood.
	Property string `json:"property,omitempty"`
}

// A File is what has been read.
type File struct {
	Columns []Column
	Rows    []sif.Row
	// numbers holds the place in the file of each row.
	numbers []int
	// headings holds the heading of each name in the rows.
	headings map[string]string
}

// Mistakes are the first of what is wrong with a file.
type Mistakes []*tabular.Mistake

func (ms Mistakes) Error() string { return ms.Refusals().Error() }

// Refusals words the mistakes for a caller.
func (ms Mistakes) Refusals() (errs sif.Errors) {
	for _, m := range ms {
		errs = append(errs, m.Refusal())
	}
	return errs
}

// Option returns the first option that would settle one of them, or "".
func (ms Mistakes) Option() (option string) {
	for _, m := range ms {
		option = cmp.Or(option, m.Option)
	}
	return option
}

type reader struct {
	Target
	Options
	file     File
	source   *tabular.File
	columns  map[string]*column
	mistakes Mistakes
	// layouts holds the lists of names that rows have, so that they share them.
	layouts map[string][]string
}

// Read reads a whole file. Its error is [Mistakes], or that of the target's memory. Even then it has the columns that it has met.
func Read(name string, data []byte, target Target, opts Options) (*File, error) {
	r := &reader{Target: target, Options: opts, columns: map[string]*column{}, layouts: map[string][]string{}}
	r.file.headings = map[string]string{}
	err := r.read(name, data)
	if m, ok := errors.AsType[*tabular.Mistake](err); ok {
		r.mistakes = append(r.mistakes, m)
	} else if err != nil {
		return &r.file, err
	}
	if len(r.mistakes) > 0 {
		slices.SortStableFunc(r.mistakes, func(a, b *tabular.Mistake) int { return a.Row - b.Row })
		return &r.file, r.mistakes[:min(len(r.mistakes), maxMistakes)]
	}
	return &r.file, nil
}

// What a row, and each of its cells, takes on its way to the audit log.
const rowBytes, cellBytes = 1200, 150

// Charge is [limit.Reservation.Charge] in the words of an import.
func Charge(memory *limit.Reservation, n int) error {
	if n > memory.Free() {
		return limit.Exceeded("queryBytes", "Split it, or raise that limit.", "the rows of this file take more memory than they may")
	}
	return memory.Charge(n)
}

func (r *reader) read(name string, data []byte) (err error) {
	if err := r.checkOptions(); err != nil {
		return err
	}
	most := r.Limits.UploadBytes
	if r.Memory != nil {
		most = max(1, min(most, r.Memory.Free()/4)) // what is unpacked is then read into cells
	}
	r.source, err = tabular.Open(name, data, tabular.Options{Known: r.isKnown, Sheet: r.Sheet, Encoding: r.Encoding, MaxBytes: most})
	if err != nil {
		return err
	}
	var headings []string
	var columns []*column
	for row, err := range r.source.Rows {
		if err != nil || len(r.mistakes) >= maxMistakes {
			return err
		}
		if len(r.file.Rows) == r.Limits.ImportRows {
			e := limit.Exceeded("importRows", "Split it.", "the file has more than %d rows", r.Limits.ImportRows)
			return &tabular.Mistake{Code: e.Code, Message: e.Message, Hint: e.Hint}
		}
		if r.Memory != nil {
			if err := Charge(r.Memory, rowBytes+cellBytes*len(row.Cells)); err != nil {
				return err
			}
		}
		if !slices.Equal(headings, row.Names) {
			headings = row.Names
			columns = r.columnsOf(row)
		}
		r.add(row, columns)
	}
	if len(r.file.Rows) == 0 {
		return &tabular.Mistake{Code: sif.Required, Message: "the file has no rows", Hint: "Name the columns in its first row, and put the rows below."}
	}
	for _, met := range r.file.Columns {
		r.settle(r.columns[met.Heading])
	}
	r.checkMapped()
	return nil
}

func (r *reader) checkOptions() error {
	switch {
	case !slices.Contains([]string{"", dayFirst, monthFirst}, r.DateOrder):
		return &tabular.Mistake{Message: fmt.Sprintf("%q is no order of a date", nearest.Clip(r.DateOrder)), Hint: "Use dmy or mdy.", Option: dateOrder.option}
	case !slices.Contains([]string{"", point, comma}, r.DecimalMark):
		return &tabular.Mistake{Message: fmt.Sprintf("%q is no decimal mark", nearest.Clip(r.DecimalMark)), Hint: "Use point or comma.", Option: decimalMark.option}
	}
	return nil
}

func (r *reader) add(row tabular.Row, columns []*column) {
	values := make([]sif.Value, 0, len(columns))
	var room [256]byte
	layout := room[:0]
	given := func(i int) bool {
		return columns[i].property != nil && (row.Cells[i].Kind != tabular.Blank || !columns[i].omitsBlank)
	}
	for i, c := range columns {
		if given(i) {
			values = append(values, nil)
			r.put(&values[len(values)-1], c, row.Cells[i], row.Number)
			layout = append(append(layout, c.name...), 0)
		}
	}
	names, met := r.layouts[string(layout)]
	if !met {
		names = strings.FieldsFunc(string(layout), func(r rune) bool { return r == 0 })
		r.layouts[string(layout)] = names
	}
	r.file.Rows = append(r.file.Rows, sif.Row{Names: names, Values: values})
	r.file.numbers = append(r.file.numbers, row.Number)
}

// LocateAll is [File.Locate] for the errors of a response. Those that are not of a row keep their path.
func (f *File) LocateAll(errs sif.Errors) (located sif.Errors) {
	for _, e := range errs {
		one := f.Locate(e).Refusal()
		one.Path = cmp.Or(one.Path, e.Path)
		located = append(located, one)
	}
	return located
}

// Locate returns an error of the create that has the file's rows, with its place in the file.
func (f *File) Locate(e *sif.Error) *tabular.Mistake {
	m := &tabular.Mistake{Code: e.Code, Message: e.Message, Hint: e.Hint}
	rest, inRows := strings.CutPrefix(e.Path, "rows.")
	place, name, _ := strings.Cut(rest, ".")
	if i, err := strconv.Atoi(place); inRows && err == nil && i < len(f.numbers) {
		m.Row = f.numbers[i]
		m.Column = f.headings[name]
	}
	return m
}
