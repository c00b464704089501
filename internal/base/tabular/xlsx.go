package tabular

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ontogate/ontogate/internal/base/nearest"
)

// openWorkbook reads the sheet that is named, or else the only visible one whose header has the expected names.
func openWorkbook(data []byte, opts Options) (_ *File, err error) {
	defer recoverDamage(func(damage error) { err = damage })
	// With equal limits nothing is unpacked to the disk, so there is nothing to close.
	most := int64(opts.MaxBytes)
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: most, UnzipXMLSizeLimit: most, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return nil, damaged(err)
	}
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return nil, damaged(err)
	}
	sheets := book.GetSheetList()
	var best header
	var fitting []string
	var chosen grid
	for _, name := range sheets {
		visible, _ := book.GetSheetVisible(name) // the name is the book's own
		if !strings.EqualFold(name, opts.Sheet) && (opts.Sheet != "" || !visible) {
			continue
		}
		g := sheet(book, name)
		h := g.findHeader(opts.Known)
		if h.known*2 > h.filled {
			fitting = append(fitting, name)
		}
		if chosen == nil || h.beats(best) {
			best = h
			chosen = g
		}
	}
	switch {
	case len(sheets) == 0:
		return nil, damaged("it has no sheets")
	case chosen == nil:
		return nil, &Mistake{Message: fmt.Sprintf("the workbook has no sheet %q", nearest.Clip(opts.Sheet)), Hint: nearest.Hint(opts.Sheet, sheets), Option: "sheet"}
	case len(fitting) > 1:
		return nil, &Mistake{Message: "several sheets have such columns: " + nearest.List(fitting), Hint: "Choose one with --sheet.", Option: "sheet"}
	case best.row == 0:
		return nil, noHeader(cmp.Or(opts.Sheet, "the workbook"))
	}
	return &File{Rows: chosen.below(best, true), From1904: properties.Date1904 != nil && *properties.Date1904}, nil
}

func damaged(cause any) error {
	return &Mistake{Message: fmt.Sprintf("the file cannot be read as a workbook: %.200v", cause), Hint: "Save it again as .xlsx or as CSV."}
}

// recoverDamage reports a panic of the library, which trusts the indexes in a file.
func recoverDamage(report func(error)) {
	if cause := recover(); cause != nil {
		report(damaged(cause))
	}
}

// errorValues are what a formula that has failed shows.
var errorValues = []string{"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}

// A sheetReader goes through a sheet twice at once, since the library gives either what a cell shows or what it holds.
type sheetReader struct {
	book        *excelize.File
	name        string
	shown, held *excelize.Rows
	row         Row
}

func sheet(book *excelize.File, name string) grid {
	return func(yield func(Row, error) bool) {
		r := &sheetReader{book: book, name: name}
		for {
			more, err := r.next()
			if (!more && err == nil) || !yield(r.row, err) || err != nil {
				return
			}
		}
	}
}

func (r *sheetReader) next() (more bool, err error) {
	defer recoverDamage(func(damage error) { err = damage })
	if r.shown == nil {
		if r.shown, err = r.book.Rows(r.name); err != nil {
			return false, damaged(err)
		}
		r.held, _ = r.book.Rows(r.name) // as above
	}
	if !r.shown.Next() || !r.held.Next() {
		if err := r.shown.Error(); err != nil {
			return false, damaged(err)
		}
		return false, nil
	}
	shown, shownErr := r.shown.Columns()
	held, heldErr := r.held.Columns(excelize.Options{RawCellValue: true})
	if err := cmp.Or(shownErr, heldErr); err != nil {
		return false, damaged(err)
	}
	shown = append(shown, make([]string, max(0, len(held)-len(shown)))...) // a format may hide a value
	r.row = Row{Number: r.row.Number + 1, Cells: r.row.Cells[:0]}
	for i, value := range held {
		if slices.Contains(errorValues, value) {
			letter, _ := excelize.ColumnNumberToName(i + 1) // the library has counted it
			return false, &Mistake{Row: r.row.Number, Column: letter, Message: "the cell's formula has failed with " + value, Hint: "Mend it, or empty the cell."}
		}
		r.row.Cells = append(r.row.Cells, r.cell(i, shown[i], value))
	}
	return true, nil
}

func (r *sheetReader) cell(column int, shown, held string) Cell {
	number, err := strconv.ParseFloat(held, 64)
	switch {
	case err != nil:
		return textCell(held)
	case shown == "TRUE" || shown == "FALSE", shown == held && MayBeGrouped(held) && r.isText(column):
		return textCell(shown)
	case shown == held: // as a number or as a text, it has one meaning
		return Cell{Kind: Literal, Text: held}
	}
	// A spreadsheet calculates to 15 digits, and the rest is noise.
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64)
	value := strconv.FormatFloat(number, 'f', -1, 64)
	if shown == "" || strings.Contains(shown, "E+") {
		shown = value
	}
	return Cell{Kind: Number, Text: strings.TrimSpace(shown), Value: value}
}

// isText loads the whole sheet, so it is asked only where the answer matters.
func (r *sheetReader) isText(column int) bool {
	name, _ := excelize.CoordinatesToCellName(column+1, r.row.Number) // a bad name fails below
	kind, err := r.book.GetCellType(r.name, name)
	return err != nil || (kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber)
}
