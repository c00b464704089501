// Package optimizer turns the algebra into a plan: a pipeline in which each
// step sees the bindings of the steps before it.
//
// SPARQL is defined bottom-up, so passing bindings into a pattern is right only
// if the pattern cannot tell. Where it could, the plan evaluates the pattern by
// itself and joins it as a Table.
package optimizer

import (
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A Plan says how to evaluate a query.
type Plan struct {
	Select *Select
	// Exists holds the pipeline of each EXISTS in the query.
	Exists map[*algebra.Expr]Pipeline
}

// A Pipeline passes each solution of a step on to the next one.
type Pipeline []Step

// A Step extends a solution in any number of ways.
type Step interface{ step() }

type (
	// Scan matches a triple pattern or a path.
	Scan struct {
		*algebra.Triple
		// Within, unless it is nil, lets it leave out the triples whose object lies elsewhere.
		Within *store.Interval
	}

	// Filter passes the solutions for which Expr is true.
	Filter struct{ Expr *algebra.Expr }

	// Narrow binds Var, if it is free, to the term of To, if that equals nothing
	// but itself. It only spares the next Scan work: a Filter still compares the two.
	Narrow struct{ Var, To algebra.Var }

	// Extend binds Var or, if it is bound, requires it to agree.
	Extend struct {
		Var  algebra.Var
		Expr *algebra.Expr
	}

	// Optional passes a solution unchanged if Inner cannot extend it.
	Optional struct{ Inner Pipeline }

	// Union runs each branch.
	Union struct{ Branches []Pipeline }

	// Graph runs Inner in a named graph.
	Graph struct {
		Name  algebra.Node
		Inner Pipeline
	}

	// Table joins or subtracts rows that are computed by themselves. They come
	// from Values or else from Select.
	Table struct {
		Values *algebra.Values
		Select *Select
		// Keys are bound on both sides, and so can be hashed.
		Keys algebra.VarSet
		// Inherits lists the variables that an enclosing EXISTS passes in.
		Inherits []algebra.Var
		Minus    bool
	}

	// Group runs Inner to its end and yields one solution for each group.
	Group struct {
		Inner      Pipeline
		Keys       []algebra.Var
		Aggregates []algebra.Aggregate
	}
)

func (Scan) step()      {}
func (Filter) step()    {}
func (Narrow) step()    {}
func (*Extend) step()   {}
func (*Optional) step() {}
func (*Union) step()    {}
func (*Graph) step()    {}
func (*Table) step()    {}
func (*Group) step()    {}

// A Select is a pipeline with the solution modifiers that follow it.
type Select struct {
	*algebra.Select
	Pipeline Pipeline
}
