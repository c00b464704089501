// Package ontology is the typed model of a domain: its entities, their
// properties, relations and lifecycles, and the guards and actions that govern
// them. It says what things mean, never where they are stored.
//
// [Parse] builds the model. It is not changed afterwards, so goroutines may share it.
package ontology

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/sif"
)

// A Position is the file and line where something was declared.
type Position = doc.Position

// A Problem is a mistake in a file: its Position, a Message and a Hint.
type Problem = doc.Problem

// Problems is the error that lists every mistake in a domain's files.
type Problems = doc.Problems

// An Ontology is the content of one ontology file, in the order written.
type Ontology struct {
	Entities []*Entity
	// Links holds an entity for each many-to-many relation. Its rows are the
	// linked pairs; intents never name it.
	Links     []*Entity
	ValueSets []*ValueSet
	Guards    []*Guard
	Actions   []*Action
	Commands  []*Command
}

// Entity returns the entity of that name in any letter case, or nil.
func (o *Ontology) Entity(name string) *Entity { return findByName(o.Entities, name) }

// A ValueSet is a closed list of strings.
type ValueSet struct {
	Name    string // empty for the states of a lifecycle and the types of a family
	Members []string
}

// An Entity is a kind of record. An entity and all that extend it are a
// family, whose rows are stored together.
type Entity struct {
	Name        string
	Description string
	RenamedFrom string
	IRI         string // an existing RDF class, for an entity in the memory
	Abstract    bool
	ReadOnly    bool
	// InferredKey says that nothing keeps the key unique: it was guessed from the rows.
	InferredKey bool
	Pos         Position

	Parent   *Entity
	Subtypes []*Entity // those that extend it directly
	// Link is the many-to-many relation whose pairs are this entity's rows, or nil.
	Link *Relation

	// These include what the entity inherits, as the same pointers.
	Key         []*Property // empty for `key: none`
	Label       []*Property
	Properties  []*Property // with one for each to-one relation that the entity stores
	Relations   []*Relation // with the inverses that lead back from other entities
	Definitions []*Definition
	Checks      []*Check
	Lifecycle   *Lifecycle
	// Then holds the actions that follow each Create, Update and Delete of a row. A transition is an update.
	Then map[sif.Verb][]*Action
	// SoftDelete, if set, is the datetime or boolean that a delete sets. A row in which it is set does not exist.
	SoftDelete *Property

	// Unique is set on a root, and holds across its family: no two rows agree on
	// all the properties of one of these sets, unless one of them is null.
	Unique [][]*Property
	// Indexes is set on a root too: the lists of properties that a managed store indexes.
	Indexes [][]*Property

	// Referrers are the stored to-one relations that may point at a row of this
	// entity, with or without an inverse, those of link entities included.
	Referrers []*Relation
}

// TypeName is the property that tells the entities of a family apart.
const TypeName = "_type"

// Property returns the property of that name in any letter case, or nil.
func (e *Entity) Property(name string) *Property { return findByName(e.Properties, name) }

// Relation returns the relation of that name in any letter case, or nil.
func (e *Entity) Relation(name string) *Relation { return findByName(e.Relations, name) }

// Root returns the head of the entity's family.
func (e *Entity) Root() *Entity {
	for e.Parent != nil {
		e = e.Parent
	}
	return e
}

// Is reports whether e is other or extends it.
func (e *Entity) Is(other *Entity) bool {
	for ; e != nil; e = e.Parent {
		if e == other {
			return true
		}
	}
	return false
}

// Tree returns e and every entity that extends it, parents first.
func (e *Entity) Tree() []*Entity {
	tree := []*Entity{e}
	for _, sub := range e.Subtypes {
		tree = append(tree, sub.Tree()...)
	}
	return tree
}

// Concrete returns the entities that a row of e can be.
func (e *Entity) Concrete() []*Entity {
	return slices.DeleteFunc(e.Tree(), func(t *Entity) bool { return t.Abstract })
}

// Stored returns the properties that a store keeps for e's whole family: all
// but the rollups. Sibling entities that declare the same name share one.
func (e *Entity) Stored() []*Property {
	var stored []*Property
	for _, t := range e.Root().Tree() {
		for _, p := range t.Properties {
			if p.Entity == t && p.Rollup == nil && (t.Parent == nil || findByName(stored, p.Name) == nil) {
				stored = append(stored, p)
			}
		}
	}
	return stored
}

// Type is the type of a property's values. [sif.Value] gives the Go type of each.
type Type string

// The types. A property that takes a value set is a String with Values.
const (
	String   Type = "string"
	Text     Type = "text"
	Integer  Type = "integer"
	Decimal  Type = "decimal"
	Float    Type = "float"
	Boolean  Type = "boolean"
	Date     Type = "date"
	DateTime Type = "datetime"
	UUID     Type = "uuid"
	JSON     Type = "json"
)

// Numeric reports whether values of the type can be added up.
func (t Type) Numeric() bool { return t == Integer || t == Decimal || t == Float }

// Textual reports whether values of the type are free text.
func (t Type) Textual() bool { return t == String || t == Text }

// Temporal reports whether values of the type lie on the calendar.
func (t Type) Temporal() bool { return t == Date || t == DateTime }

// A Property is a named value of a row.
type Property struct {
	Name        string
	Description string
	RenamedFrom string
	IRI         string  // an existing RDF property, for an entity in the memory
	Entity      *Entity // the one that declares it
	Pos         Position

	Type   Type
	Values *ValueSet // the only values allowed, or nil
	Scale  int       // the places of a Decimal
	// MorePlaces says that Scale is only the least number of places: a value keeps those that it has.
	MorePlaces bool
	// Adopted says that it is in a database that ontogate does not manage. Its values then compare
	// as the column's do, are as wide and as precise, and may be NaN or infinite.
	Adopted bool
	// Rankable says that its store can order rows by how near it is to a text: see [sif.Similar].
	Rankable bool

	Required  bool
	ReadOnly  bool      // intents may not write it
	Min, Max  sif.Value // nil if unbounded
	MaxLength int       // in characters; 0 if unbounded
	Pattern   *regexp.Regexp

	Default     sif.Value // a constant, or nil
	DefaultFrom string    // a default that holds ${…}
	Generate    Generator
	// Touch says that a datetime is set to the time of each write that changes its row.
	Touch bool

	Compute string  // a CEL expression whose value is stored on each write
	Rollup  *Rollup // an aggregate that is worked out on each read

	// Relation is the to-one relation whose target's key this property holds, or nil.
	Relation *Relation
}

// Collated reports whether the store has its own rules for which of the property's values are equal, and for their order.
func (p *Property) Collated() bool {
	return p.Adopted && (p.Type.Textual() || p.Type == UUID) && p.Rollup == nil
}

// A Generator says where a new row's value comes from: one of the constants,
// or a pattern such as "INV-{year}-{seq:4}". It is empty if the row supplies it.
type Generator string

// The generators.
const (
	GenerateUUID     Generator = "uuid"
	GenerateNext     Generator = "next"
	GenerateDatabase Generator = "database"
	// GenerateID is for the id of an entity without a declared key: it is
	// GenerateNext in a store that ontogate manages, else GenerateDatabase.
	GenerateID Generator = "id"
)

// A Rollup aggregates over a to-many relation.
type Rollup struct {
	Fn       sif.Function
	Relation *Relation
	Of       *Property // of the relation's target; nil to count rows
	// Filters select the rows, by the names of the target's stored properties.
	Filters sif.Filters
}

// OnDelete says what becomes of the rows that point at a row being deleted.
type OnDelete string

// The choices on delete.
const (
	Restrict OnDelete = "restrict"
	Cascade  OnDelete = "cascade"
	Clear    OnDelete = "clear"
)

// A Relation leads from rows of one entity to rows of another.
type Relation struct {
	Name        string // empty for a way back that the ontology does not name
	Description string
	RenamedFrom string
	IRI         string
	Pos         Position

	From, To *Entity
	Many     bool
	OnDelete OnDelete  // of a stored to-one relation
	Inverse  *Relation // the way back; never nil
	// Inferred says of a to-one relation and its way back that it was guessed from names and rows.
	Inferred bool

	// Rows are related when From's Local equals To's Remote. Both are nil for a
	// many-to-many relation.
	Local, Remote *Property
	// Through is the two steps of a many-to-many relation: to the rows of its
	// link entity, and from there to the target. It is nil for any other.
	Through []*Relation

	// On is set for a relation over properties that exist by themselves, and that intents set one by one.
	// Rows are related when all its pairs are equal, of which the first is Local and Remote,
	// and when From's row meets Where and To's row the inverse's Where.
	On    []Pair
	Where []Constant

	declaresOn bool
}

// A Pair is a property of a relation's From, and the one of its To that it equals.
type Pair struct{ Local, Remote *Property }

// A Constant is the value that a property must have.
type Constant struct {
	Property *Property
	Value    sif.Value
}

// Refers reports whether it is the rows of From that name their target, and not the other way round.
func (r *Relation) Refers() bool { return r.Stored() || r.declaresOn }

// ByUnique reports whether a stored relation holds another unique property of its target than the key.
func (r *Relation) ByUnique() bool {
	return r.Stored() && slices.Contains(r.To.Properties, r.Remote) && (len(r.To.Key) != 1 || r.To.Key[0] != r.Remote)
}

// Reads returns the properties of From that decide which rows are related. A many-to-many relation has none.
func (r *Relation) Reads() (reads []*Property) {
	if r.On == nil && r.Local != nil {
		return []*Property{r.Local}
	}
	for _, pair := range r.On {
		reads = append(reads, pair.Local)
	}
	for _, c := range r.Where {
		reads = append(reads, c.Property)
	}
	return reads
}

// Stored reports whether rows of From hold the key of their target.
func (r *Relation) Stored() bool { return r.Local != nil && r.Local.Relation == r }

// A Lifecycle is a state machine over one property.
type Lifecycle struct {
	Property    *Property // its Values are the states
	Initial     string
	Transitions []*Transition
}

// Transition returns the transition of that name in any letter case, or nil.
func (l *Lifecycle) Transition(name string) *Transition { return findByName(l.Transitions, name) }

// A Transition moves a row from one of some states to another.
type Transition struct {
	Name        string
	Description string
	From        []string
	To          string
	Require     []*Guard
	Then        []*Action
	Pos         Position
}

func (e *Entity) String() string     { return e.Name }
func (p *Property) String() string   { return p.Name }
func (r *Relation) String() string   { return r.Name }
func (t *Transition) String() string { return t.Name }
func (v *ValueSet) String() string   { return v.Name }

type nameable interface{ String() string }

// findByName returns the item of that name in any letter case, or the zero value.
func findByName[T nameable](things []T, name string) (none T) {
	for _, t := range things {
		if strings.EqualFold(t.String(), name) {
			return t
		}
	}
	return none
}
