package rowfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A convention is a choice between two ways to spell values.
type convention struct {
	option, flag string
	ways         [2]string
}

const dayFirst, monthFirst, point, comma = "dmy", "mdy", "point", "comma"

var (
	dateOrder   = &convention{"dateOrder", "--date-order", [2]string{dayFirst, monthFirst}}
	decimalMark = &convention{"decimalMark", "--decimal-mark", [2]string{point, comma}}
)

// A reading is what a text means by each way of a convention, or nil where it means nothing.
type reading [2]sif.Value

// A spelling is what the cells of a column have shown of the way that they follow.
type spelling struct {
	// proofs holds for each way the first cell that can be read by it alone.
	proofs [2]*writtenCell
	// open holds the cells that can be read both ways.
	open []writtenCell
}

type writtenCell struct {
	row  int
	text string
	reading
	value *sif.Value
}

// put sets the value of a cell, at once or when its column is settled. What it cannot read it leaves as text, for the engine to refuse.
func (r *reader) put(value *sif.Value, c *column, cell tabular.Cell, row int) {
	kind := c.typed.Type
	text := cell.Text
	var err *ontology.ValueError
	var read reading
	switch {
	case cell.Kind == tabular.Blank, cell.Kind == tabular.Null, text == "" && !kind.Textual() && kind != ontology.JSON:
	case kind == ontology.JSON && cell.Kind == tabular.Exact && r.source.IsJSON:
		*value = sif.JSON(doc.AppendString(nil, text))
	case kind == ontology.JSON && !json.Valid([]byte(text)):
		err = &ontology.ValueError{Message: "is not JSON", Hint: "Put a text in double quotes."}
	case kind == ontology.JSON, cell.Kind == tabular.Literal && (text[0] == '{' || text[0] == '['):
		*value = sif.JSON(text)
	case kind == ontology.Boolean:
		*value = readBoolean(text)
	case kind.Temporal():
		read, err = r.readTime(kind, cell)
	case !kind.Numeric(), cell.Kind == tabular.Literal, cell.Kind == tabular.Exact && r.DecimalMark != comma && isPlainNumber(text):
		*value = text
	case cell.Kind == tabular.Number:
		*value = cell.Value
	default:
		read, err = c.readNumber(text)
	}
	switch {
	case err != nil:
		r.refuseCell(c, writtenCell{row: row, text: text}, "", err.Message, err.Hint)
	case read[0] != nil && read[0] == read[1]:
		*value = read[0]
	case read != (reading{}):
		r.weigh(c, writtenCell{row, text, read, value})
	}
}

func readBoolean(text string) sif.Value {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return true
	case "false", "f", "no", "n", "0":
		return false
	}
	return text
}

// conventionOf returns the one that bears on a column, and the way that the options have chosen, if any.
func (r *reader) conventionOf(c *column) (_ *convention, chosen string) {
	if c.typed.Type.Temporal() {
		return dateOrder, r.DateOrder
	}
	return decimalMark, r.DecimalMark
}

// weigh takes a cell whose value depends on the convention.
func (r *reader) weigh(c *column, cell writtenCell) {
	convention, chosen := r.conventionOf(c)
	for way, name := range convention.ways {
		switch {
		case chosen == name && cell.reading[way] == nil:
			r.refuseCell(c, cell, convention.option, fmt.Sprintf("cannot be read with %s %s", convention.flag, name), "Correct the one or the other.")
			return
		case chosen == name:
			*cell.value = cell.reading[way]
			return
		case chosen == "" && cell.reading[1-way] == nil:
			*cell.value = cell.reading[way]
			if c.proofs[way] == nil {
				c.proofs[way] = new(cell)
			}
			return
		}
	}
	c.open = append(c.open, cell)
}

// settle reads the open cells of a column in the way that its others show. If they show none or both, it refuses the first.
func (r *reader) settle(c *column) {
	if len(c.open) == 0 {
		return
	}
	if (c.proofs[0] == nil) == (c.proofs[1] == nil) {
		convention, _ := r.conventionOf(c)
		first := c.open[0]
		problem := fmt.Sprintf("may be %s or %s", sif.Format(first.reading[0]), sif.Format(first.reading[1]))
		hint := fmt.Sprintf("Say which with %[1]s %[2]s or %[1]s %[3]s.", convention.flag, convention.ways[0], convention.ways[1])
		if c.proofs[0] != nil {
			hint = fmt.Sprintf("Rows %d and %d are each spelled another way. Spell the whole column alike.", c.proofs[0].row, c.proofs[1].row)
		}
		r.refuseCell(c, first, convention.option, problem, hint)
		return
	}
	way := 0
	if c.proofs[0] == nil {
		way = 1
	}
	for _, cell := range c.open {
		*cell.value = cell.reading[way]
	}
}

func (r *reader) refuseCell(c *column, cell writtenCell, option, problem, hint string) {
	r.mistakes = append(r.mistakes, &tabular.Mistake{
		Row: cell.row, Column: cmp.Or(c.heading, c.name), Code: sif.InvalidValue, Option: option,
		Message: fmt.Sprintf("%q %s", nearest.Clip(cell.text), problem), Hint: hint,
	})
}
