package tabular

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ontogate/ontogate/internal/base/nearest"
)

// A grid is the rows of a text or a sheet, without names. It can be read again, and may reuse the cells of a row for the next.
type grid iter.Seq2[Row, error]

// headerSearch is how many rows may stand above the header.
const headerSearch = 20

// A header is the row of a grid that names its columns.
type header struct {
	row   int
	names []string
	// known counts the names that are expected, and filled those that are not empty.
	known, filled int
}

func (h header) beats(other header) bool {
	return h.known > other.known || (other.known == 0 && h.filled > other.filled)
}

func isFilled(c Cell) bool { return c.Kind != Blank }

// findHeader returns the likeliest of the first rows. Its row is zero if none has any text.
func (g grid) findHeader(known func(string) bool) (best header) {
	seen := 0
	for row, err := range g {
		if err != nil || seen == headerSearch {
			break
		}
		h := header{row: row.Number}
		for _, c := range row.Cells[:min(len(row.Cells), maxColumns)] {
			h.names = append(h.names, c.Text)
			if c.Text != "" {
				h.filled++
			}
			if c.Text != "" && known(c.Text) {
				h.known++
			}
		}
		seen += min(h.filled, 1)
		if h.beats(best) {
			best = h
		}
	}
	return best
}

// below returns the rows below a header, but for the empty ones and those that repeat it. A column without a heading
// is named by its letter, in the rows that have a value there. A sheet leaves out the last cells of a row if they are empty.
func (g grid) below(h header, isSheet bool) iter.Seq2[Row, error] {
	names := slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return name == "" })
	width := len(h.names)
	for width > 0 && h.names[width-1] == "" {
		width--
	}
	return func(yield func(Row, error) bool) {
		var last Row
		for row, err := range g {
			switch {
			case err != nil:
			case slices.ContainsFunc(row.Cells[min(len(row.Cells), maxColumns):], isFilled):
				err = tooWide(row.Number)
			case row.Number < h.row:
				err = h.checkTitle(row)
			case row.Number == h.row, !slices.ContainsFunc(row.Cells, isFilled), h.isRepeatedBy(row):
				continue
			case !isSheet && (len(row.Cells) < width || slices.ContainsFunc(row.Cells[min(len(h.names), len(row.Cells)):], isFilled)):
				err = &Mistake{
					Row: row.Number, Message: fmt.Sprintf("the header has %d cells, and this row has %d", width, len(row.Cells)),
					Hint: "Give each row a cell for each column, and put a cell in double quotes if it holds the separator.",
				}
			}
			if err != nil {
				yield(Row{}, err)
				return
			}
			if row.Number < h.row {
				continue
			}
			last = h.name(row, names)
			if !yield(last, nil) {
				return
			}
		}
		if i := slices.IndexFunc(last.Cells, isFilled); i >= 0 && last.Cells[i].Kind == Typed && isTotal(last.Cells[i].Text) {
			yield(Row{}, &Mistake{Row: last.Number, Message: "the last row looks like a sum of the others", Hint: "Remove it. If it is a row like any other, write '" + last.Cells[i].Text + "."})
		}
	}
}

var totalWords = []string{"total", "totals", "grand total", "subtotal", "sum"}

func isTotal(text string) bool {
	return slices.ContainsFunc(totalWords, func(word string) bool { return strings.EqualFold(word, strings.TrimSuffix(text, ":")) })
}

// checkTitle refuses a row above the header that may be data, since it would be lost.
func (h header) checkTitle(row Row) error {
	const titleCells = 2
	filled := 0
	for _, c := range row.Cells {
		if isFilled(c) {
			filled++
		}
	}
	if filled <= titleCells || filled < h.filled {
		return nil
	}
	return &Mistake{Row: row.Number, Message: fmt.Sprintf("this stands above the header in row %d, and is too wide for a title", h.row), Hint: "Remove it, or move it below the header."}
}

// isRepeatedBy reports whether a row is the header again, as in files that were joined. In one column that may be a value.
func (h header) isRepeatedBy(row Row) bool {
	return h.filled > 1 && slices.EqualFunc(h.names, row.Cells, func(name string, c Cell) bool { return name == c.Text })
}

func (h header) name(row Row, names []string) Row {
	named := Row{Number: row.Number, Names: slices.Clip(names), Cells: make([]Cell, len(names))}
	next := 0
	for i, c := range row.Cells {
		if i < len(h.names) && h.names[i] != "" {
			named.Cells[next] = c
			next++
		} else if isFilled(c) {
			letter, _ := excelize.ColumnNumberToName(min(i+1, excelize.MaxColumns)) // it is in range
			named.Names = append(named.Names, letter)
			named.Cells = append(named.Cells, c)
		}
	}
	return named
}

// textCell returns the cell for a text as it stands in a file.
func textCell(text string) Cell {
	if rest, marked := strings.CutPrefix(text, "'"); marked && needsMark(rest) {
		return Cell{Kind: Exact, Text: rest}
	}
	text = strings.TrimSpace(text)
	switch text {
	case "":
		return Cell{}
	case NullMark:
		return Cell{Kind: Null}
	}
	return Cell{Kind: Typed, Text: text}
}

func noHeader(what string) error {
	return &Mistake{Message: nearest.Clip(what) + " has no header", Hint: "Name the columns in its first row."}
}
