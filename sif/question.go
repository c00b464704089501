package sif

// This file holds the blocks with which a find works values out.

// An Aggregate reduces rows to one, or to one for each group.
type Aggregate struct {
	// Fn, Field and P are the short form of one measure named "value".
	Fn    Function `json:"fn,omitempty"`
	Field string   `json:"field,omitempty"`
	P     Value    `json:"p,omitempty"`

	By       []string  `json:"by,omitempty"` // a date may end in a [Unit], as in "placed:month"
	Measures []Measure `json:"measures,omitempty"`
	// Fill adds the periods that lie between those of By and have no rows.
	Fill bool `json:"fill,omitempty"`
}

// A Measure is one value of each group. With nothing but As, it is one that the entity declares.
type Measure struct {
	As string   `json:"as"`
	Fn Function `json:"fn,omitempty"`
	// Field may follow to-many relations. Each related row counts once in a group.
	Field   string    `json:"field,omitempty"`
	P       Value     `json:"p,omitempty"` // of a Percentile, from 0 to 1
	Filters Filters   `json:"filters,omitzero"`
	Either  []Filters `json:"either,omitzero"`
}

// A Computed is a value that is worked out from others.
type Computed struct {
	As string   `json:"as"`
	Fn Function `json:"fn"`
	// Of holds the operands: each a name, a number, a date, "today", "now" or an [Operand].
	Of     []Value `json:"of,omitempty"`
	Unit   Unit    `json:"unit,omitempty"`   // of Elapsed and Shift
	Places *int    `json:"places,omitempty"` // of Round and Divide

	Cases []Branch `json:"cases,omitempty"`
	Else  Value    `json:"else,omitempty"` // a literal or an [Operand]

	// Per and Sort say which rows a window spans, and in what order.
	Per  []string `json:"per,omitempty"`
	Sort []Sort   `json:"sort,omitempty"`
}

// A Branch is one case of [Case]. Its Value is a literal or an [Operand].
type Branch struct {
	Filters Filters   `json:"filters,omitzero"`
	Either  []Filters `json:"either,omitzero"`
	Value   Value     `json:"value"`
}

// An Operand stands for a value in a [Condition] or a [Computed]: Field of the same row,
// Field of the result of the earlier find From, or Value as it is written.
type Operand struct {
	From  string `json:"from,omitempty"`
	Field string `json:"field,omitempty"`
	Value Value  `json:"value,omitempty"`
}

// A Function works a value out from others.
type Function string

// The functions that reduce many values to one. They pass over nulls.
const (
	Count         Function = "count"
	CountDistinct Function = "countDistinct"
	Sum           Function = "sum"
	Avg           Function = "avg"
	Min           Function = "min"
	Max           Function = "max"
	Median        Function = "median"
	Percentile    Function = "percentile"
)

// The functions of one row's values. Plus is "add", since [Add] is a value of an update.
const (
	Plus      Function = "add"
	Subtract  Function = "subtract"
	Multiply  Function = "multiply"
	Divide    Function = "divide"
	Abs       Function = "abs"
	Round     Function = "round"
	Elapsed   Function = "elapsed"
	Shift     Function = "shift"
	Coalesce  Function = "coalesce"
	Length    Function = "length"
	Substring Function = "substring"
	Case      Function = "case"
)

// The functions that only windows have.
const (
	Rank      Function = "rank"
	DenseRank Function = "denseRank"
	RowNumber Function = "rowNumber"
	Share     Function = "share"
	Running   Function = "running"
	Previous  Function = "previous"
)

// Functions lists the functions of a rollup, which measures and windows have too.
func Functions() []Function { return []Function{Count, Sum, Avg, Min, Max} }

// MeasureFunctions lists the functions of a [Measure].
func MeasureFunctions() []Function { return append(Functions(), CountDistinct, Median, Percentile) }

// WindowFunctions lists the functions of a [Computed] that looks at other rows than its own.
func WindowFunctions() []Function {
	return append([]Function{Rank, DenseRank, RowNumber, Share, Running, Previous}, Functions()...)
}

// ComputeFunctions lists the functions of a [Computed].
func ComputeFunctions() []Function {
	return append([]Function{Plus, Subtract, Multiply, Divide, Abs, Round, Elapsed, Shift, Coalesce, Length, Substring, Case}, WindowFunctions()...)
}

// A Unit is a span of time, or a part of a date.
type Unit string

// The spans of time. A week starts on Monday.
const (
	Second  Unit = "second"
	Minute  Unit = "minute"
	Hour    Unit = "hour"
	Day     Unit = "day"
	Week    Unit = "week"
	Month   Unit = "month"
	Quarter Unit = "quarter"
	Year    Unit = "year"
)

// The parts of a date. The Weekday of Monday is 1.
const (
	Weekday     Unit = "weekday"
	HourOfDay   Unit = "hourOfDay"
	MonthOfYear Unit = "monthOfYear"
)

// Units lists the spans of time, the shortest first.
func Units() []Unit { return []Unit{Second, Minute, Hour, Day, Week, Month, Quarter, Year} }
