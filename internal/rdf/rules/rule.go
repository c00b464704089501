// Package rules materialises rules in Apache Jena's syntax over a graph.
//
// Parse reads rules, Compile orders them into a Program, and Program.Infer
// gives a Closure: an immutable snapshot that follows additions and
// retractions at the cost of their consequences, and explains what it holds.
package rules

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
)

// A Rule is one rule of a file. Forward and backward rules mean the same here.
type Rule struct {
	// Name is the rule's label, and may be empty.
	Name string
	// File and Line say where it starts.
	File string
	Line int

	// terms has an entry for each constant, and a zero Term for each variable.
	// Clauses refer to both by position.
	terms   []rdf.Term
	head    []pattern
	body    []pattern
	absent  []pattern // noValue; a place that nothing binds is the wildcard
	calls   []call
	helpers []*Rule // walk the lists of listContains
}

// A pattern is a subject, a predicate and an object, as positions in Rule.terms.
type pattern [3]int

// wildcard is the position of a variable that is never bound.
const wildcard = 0

// A call is a use of a builtin.
type call struct {
	builtin
	inputs, outputs []int
	// joins, in place of a builtin, makes the two inputs the same term or the same number. Either gives the other its values.
	joins bool
}

// Patterns returns what the rule matches, noValue included, and what it concludes. A variable is the zero Term.
func (r *Rule) Patterns() (reads, concludes []rdf.Triple) {
	triples := func(patterns []pattern) (all []rdf.Triple) {
		for _, p := range patterns {
			all = append(all, rdf.Triple{S: r.terms[p[0]], P: r.terms[p[1]], O: r.terms[p[2]]})
		}
		return all
	}
	return triples(slices.Concat(r.body, r.absent)), triples(r.head)
}

// computes reports whether r makes terms.
func (r *Rule) computes() bool {
	return slices.ContainsFunc(r.calls, func(c call) bool { return len(c.outputs) > 0 })
}

// String returns the rule's name or, if it has none, its place.
func (r *Rule) String() string {
	switch {
	case r.Name != "":
		return r.Name
	case r.File != "":
		return fmt.Sprintf("%s:%d", r.File, r.Line)
	}
	return fmt.Sprintf("line %d", r.Line)
}

// An Error says why a rule cannot be loaded or honoured.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.File == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Message)
	}
	return fmt.Sprintf("%s: line %d: %s", e.File, e.Line, e.Message)
}

func (r *Rule) errorf(format string, args ...any) *Error {
	return &Error{r.File, r.Line, fmt.Sprintf(format, args...)}
}
