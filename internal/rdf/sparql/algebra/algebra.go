// Package algebra is the SPARQL algebra (SPARQL 1.1 Query, section 18): what
// the parser produces and the optimiser consumes. Its values are immutable
// once built.
package algebra

import "github.com/ontogate/ontogate/internal/rdf"

// Form is the kind of answer that a query asks for.
type Form uint8

// The query forms.
const (
	FormSelect Form = iota
	FormAsk
	FormConstruct
	FormDescribe
)

func (f Form) String() string {
	return [...]string{"SELECT", "ASK", "CONSTRUCT", "DESCRIBE"}[f]
}

// A Var is an index into Query.Names. Zero is no variable.
type Var int32

// A Query is a parsed query.
type Query struct {
	Form Form
	// Names holds the name of each variable. Those that stand for blank
	// nodes, path steps and aggregates have none.
	Names     []string
	Base      string
	From      []rdf.Term
	FromNamed []rdf.Term
	Select    *Select
	// Template is what CONSTRUCT builds. Its blank nodes are terms.
	Template []Triple
	// Describe lists the IRIs and variables after DESCRIBE.
	Describe []Node
}

// A Modification is one operation of an update. For each solution of Where, a SELECT
// of all its variables, it deletes one template and inserts the other.
type Modification struct {
	Delete, Insert []Triple
	Where          *Query
}

// A Node is a variable or, if Var is zero, a term.
type Node struct {
	Var  Var
	Term rdf.Term
}

// A Triple is a triple pattern. If Path is set, it takes the place of P, and
// its outermost operator is a repetition or Negated.
type Triple struct {
	S, P, O Node
	Path    *Path
}

// A Pattern evaluates to a multiset of solutions.
type Pattern interface{ pattern() }

type (
	// BGP matches all of its triples. With none, it has one empty solution.
	BGP struct{ Triples []Triple }

	// Join merges the compatible solutions of its parts.
	Join struct{ Parts []Pattern }

	// LeftJoin is OPTIONAL, with the filters of the optional group.
	LeftJoin struct {
		Left, Right Pattern
		Conditions  []*Expr
	}

	// Filter keeps the solutions for which every condition is true.
	Filter struct {
		Input      Pattern
		Conditions []*Expr
	}

	// Union has the solutions of all its parts.
	Union struct{ Parts []Pattern }

	// Minus drops the solutions of Left that agree with one of Right.
	Minus struct{ Left, Right Pattern }

	// Graph evaluates Input in a named graph.
	Graph struct {
		Name  Node
		Input Pattern
	}

	// Extend binds Var to the value of Expr, unless that is an error.
	Extend struct {
		Input Pattern
		Var   Var
		Expr  *Expr
	}

	// Values is inline data. The zero term is UNDEF.
	Values struct {
		Vars []Var
		Rows [][]rdf.Term
	}

	// Group has one solution for each combination of its keys.
	Group struct {
		Input      Pattern
		Keys       []Var
		Aggregates []Aggregate
	}

	// Select orders, projects and slices the solutions of Input.
	Select struct {
		Input    Pattern
		Order    []Ordering
		Vars     []Var
		Distinct bool
		Offset   int64
		Limit    int64 // negative for none
	}
)

func (*BGP) pattern()      {}
func (*Join) pattern()     {}
func (*LeftJoin) pattern() {}
func (*Filter) pattern()   {}
func (*Union) pattern()    {}
func (*Minus) pattern()    {}
func (*Graph) pattern()    {}
func (*Extend) pattern()   {}
func (*Values) pattern()   {}
func (*Group) pattern()    {}
func (*Select) pattern()   {}

// An Ordering is one key of ORDER BY.
type Ordering struct {
	Expr       *Expr
	Descending bool
}

// An Aggregate binds Var to a summary of a group.
type Aggregate struct {
	Var Var
	// Func is COUNT, SUM, MIN, MAX, AVG, SAMPLE or GROUP_CONCAT.
	Func     string
	Distinct bool
	// Expr is nil for COUNT(*), where Star lists the variables that count.
	Expr      *Expr
	Star      []Var
	Separator string
}

// An Expr is an operator applied to its arguments.
type Expr struct {
	// Op is one of the constants below, an operator as it is written ("&&",
	// "<=", "IN"), or the upper-case name of a built-in function. The signs
	// "+" and "-" take one argument or two; "&&" and "||" take any number.
	Op      string
	Args    []*Expr
	Node            // of OpVar, OpTerm and OpCall
	Pattern Pattern // of OpExists
}

// The operators that are not spelled out in a query.
const (
	OpVar    = "variable"
	OpTerm   = "term"
	OpCall   = "call" // of the function that Term names
	OpExists = "EXISTS"
)
