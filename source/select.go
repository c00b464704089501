package source

import (
	"context"
	"errors"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Selector is the [Tx] of a source that works out whole questions. Only it is ever given a [Formula],
// a [Versus] or a [Member], a field of a condition that has a Via, or a Via through a to-many relation.
type Selector interface {
	// Select passes each row of s to each, which may keep it. If each returns an error, so does Select.
	// It returns [ErrDeclined], before it runs anything, if it does not know a part of s or cannot
	// give exactly the engine's answer. The engine then asks for less, and does the rest itself.
	//
	// No function may raise an error for any stored value: a database may apply it to rows
	// that Where leaves out, and the error would then tell of another caller's row.
	Select(ctx context.Context, s *Select, each func(row []sif.Value) error) error
}

// ErrDeclined is a [Selector]'s answer to what it leaves to the engine.
var ErrDeclined = errors.New("the source leaves this to the engine")

// A Select is one block of a question. It filters its input, works out Columns, sorts, and returns a page.
// A filter on groups or on a window's value is the Where of a further block.
type Select struct {
	// The input is the rows of Entity's family or, if that is nil, those of each of From in turn. These
	// have columns of the same types, and a field names one by the Property that it has in the first.
	//
	// Each to-many hop in the block's fields repeats a row for each row that it reaches, and once
	// with nulls if there is none: a left join. Equal paths speak of the same related row.
	Entity *ontology.Entity
	From   []*Select

	Where   Cond // nil means every row
	Columns []Output
	// Grouped gives one row for each combination of the columns that are no [Measure], and
	// exactly one if all are. Those come first. A grouped block has no Sort, Limit or Offset.
	Grouped bool
	// Fill, if set, adds rows to those of the block.
	Fill *Fill

	Sort   []Order
	Limit  int // zero means all
	Offset int
}

// An Output is a column of a [Select]. Its Property has the type of the value's.
type Output struct {
	Property *ontology.Property
	Value    Field
}

// A Fill adds a row for each period that is missing between the first and the last.
type Fill struct {
	// The first Keys columns are those of a group, and Period is the one that holds the start of a Unit.
	Keys, Period int
	Unit         sif.Unit
	// Empty holds the values of the other columns in an added row.
	Empty []sif.Value
}

type (
	// Versus holds if two fields of one type are not null, and compare so. Op is Eq, Gt, Gte, Lt or Lte.
	Versus struct {
		Left     Field
		Op       sif.Operator
		Right    Field
		Collated bool // as in a Compare
	}
	// Member holds if the field equals a value in the one column of a block.
	Member struct {
		Field    Field
		Of       *Select
		Collated bool // as in a Compare
	}
)

func (Versus) cond() {}
func (Member) cond() {}

// A Formula works out the value of a [Field], whose Property gives the type of the result.
type Formula interface{ formula() }

type (
	// Constant is a value, which may be nil.
	Constant struct{ Value sif.Value }
	// Call applies a function of one row's values. A null gives null, except to Coalesce.
	// Add, Subtract, Multiply and Divide take two numbers of any types.
	Call struct {
		Fn   sif.Function
		Args []Field
		Unit sif.Unit
		// Parts are the keys of an [Extract], or the texts of a [Match].
		Parts []string
	}
	// Choice is the value of the first branch that holds, and otherwise Else.
	Choice struct {
		Branches []Branch
		Else     Field
	}
	// Single is the one value of a block with at most one row. The engine replaces it before a source sees it.
	Single struct{ Of *Select }
	// Measure is a whole column of a grouped block. It reduces the rows that meet Where as an [Aggregate] does.
	Measure struct {
		Fn    sif.Function // one of [sif.Functions], or CountDistinct
		Of    *Field       // nil to count rows
		Where Cond
	}
	// Window is a whole column of a block that is not grouped. It looks at the rows that
	// agree in Per, in the order of Sort. Those of [sif.Functions] reduce them all.
	Window struct {
		Fn   sif.Function // one of [sif.WindowFunctions] but Share
		Of   *Field       // nil to count or rank rows
		Per  []Field
		Sort []Order
	}
)

// A Branch is one alternative of a [Choice].
type Branch struct {
	When Cond
	Then Field
}

func (Constant) formula() {}
func (Call) formula()     {}
func (Choice) formula()   {}
func (Single) formula()   {}
func (Measure) formula()  {}
func (Window) formula()   {}

// The functions of a [Call] that an intent does not name. Those of dates go by [Config.Location].
const (
	// Convert gives a number as a wider one, a date as its first moment, or a UUID or a member of a value set as text.
	Convert sif.Function = "convert"
	// Cut gives the start of the Unit that a date or a datetime lies in: a date, or for an hour a datetime.
	Cut sif.Function = "cut"
	// Part gives the Weekday, HourOfDay, MonthOfYear or Year as an integer.
	Part sif.Function = "part"
	// Ordinal gives the place of a member in its value set, from 1. Any other text comes after the last.
	Ordinal sif.Function = "ordinal"
	// Match says whether a text is made of the Parts, in any letter case, with anything between them.
	Match sif.Function = "match"
	// Extract gives what JSON has under some keys: as JSON, as the text of a string, a number or a boolean, or as the decimal of a number.
	Extract sif.Function = "extract"
	// Has says whether a JSON array has an element whose text or number is the one in Parts.
	Has sif.Function = "has"
)
