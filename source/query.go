package source

import (
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Query asks for rows of one family of entities.
type Query struct {
	// Entity may be any member of the family: the query is over the rows of its
	// Root, and Where already narrows them by type.
	Entity *ontology.Entity
	Where  Cond // nil means every row
	Fields []Field
	Sort   []Order // ends in the key, if there is one
	// Limit is the most rows to return, and is never zero. A source without
	// Queries stops there too: the engine then knows that there are too many.
	Limit  int
	Offset int
	// Per, if set, keeps only the first PerLimit rows, in the order of Sort,
	// among those that share a value of this property. With a list of such values
	// in Where, the rows may come one group after the other, in any order of groups.
	Per      *ontology.Property
	PerLimit int
}

// An Order sorts by a field, with nulls last in both directions. Text goes by code point, except that
// a store sorts and groups a property that is [ontology.Property.Adopted] as its own queries do.
type Order struct {
	Field Field
	Desc  bool
}

// A Field is a value that can be worked out for a row.
type Field struct {
	// Via leads through to-one relations to the row that has the property. If
	// it leads nowhere, the value is null.
	Via []Hop
	// Property gives the value's type and, unless Rollup or Formula is set, its name in the store.
	Property *ontology.Property
	Rollup   *Rollup
	// Formula is set only in a [Select].
	Formula Formula
}

// A Hop leads from a row to those rows of Relation.To's family whose
// Relation.Remote equals its Relation.Local, and that meet Where. The relation
// is never many-to-many, and has On only in an SQL database. Where the store has its own rule for which row a foreign key refers to, that holds.
type Hop struct {
	Relation *ontology.Relation
	Where    Cond // nil means every row
}

// A Rollup aggregates over the rows that a hop reaches, as an [Aggregate] without
// groups does. A decimal result is rounded half to even to the scale of its field.
type Rollup struct {
	Over Hop
	Fn   sif.Function
	Of   *Field // nil to count rows
}

// An Aggregate reduces the rows of a family to a value for each group.
//
// Nulls are passed over. Over no values, Count and Sum are zero and the others
// null. Sums are exact, and an average is rounded half to even. The type of the
// value is [ontology.Aggregated].
type Aggregate struct {
	Entity *ontology.Entity
	Where  Cond
	Fn     sif.Function
	Of     *Field // nil to count rows
	By     []Group
	Sort   []GroupOrder // covers every group
	Limit  int          // of groups; never zero
	Offset int
}

// A Group is one value that rows are grouped by. Null is a group of its own.
type Group struct {
	Field Field
	// Bucket, if set, turns a date, or a datetime as seen in [Config.Location],
	// into a string: "2024-03-01", "2024-03" or "2024".
	Bucket Bucket
}

// A Bucket is a span of the calendar.
type Bucket string

// The buckets.
const (
	Day   Bucket = "day"
	Month Bucket = "month"
	Year  Bucket = "year"
)

// A GroupOrder sorts groups as an [Order] does, by a column of the result:
// an index into By, or len(By) for the aggregate.
type GroupOrder struct {
	Column int
	Desc   bool
}
