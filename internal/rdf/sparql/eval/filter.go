package eval

import (
	"slices"
	"unsafe"

	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/functions"
)

func (f frame) filter(e *algebra.Expr, next step) step {
	test := f.test(e)
	vars := slices.DeleteFunc(slices.Collect(algebra.ExprVars(e).All()), func(v algebra.Var) bool { return v == 0 })
	if len(vars) != 1 || !isPure(e) {
		return func() bool { return test() != functions.True || next() }
	}
	cell := &f.row[vars[0]]
	var memo verdicts
	return func() bool {
		passes, known := memo.get(*cell)
		if !known {
			passes = test() == functions.True
			memo.put(f.run, *cell, passes)
		}
		return !passes || next()
	}
}

// isPure reports whether an expression depends on nothing but its variables.
func isPure(e *algebra.Expr) bool {
	return !slices.Contains([]string{algebra.OpExists, "RAND", "UUID", "STRUUID", "BNODE"}, e.Op) &&
		!slices.ContainsFunc(e.Args, func(arg *algebra.Expr) bool { return !isPure(arg) })
}

// verdicts is a direct-mapped cache of what a filter has made of terms. Dates, amounts and codes repeat, and reading
// one costs far more than its ID. It is made once the filter has seen enough terms to pay for it.
type verdicts struct {
	seen int
	// last serves where equal terms come in a row, as they do from an index by value.
	last  verdict
	slots []verdict
}

type verdict struct {
	term   id
	passes bool
}

const verdictBits, verdictsAfter = 14, 2048

func (c *verdicts) slot(term id) *verdict { return &c.slots[uint32(term)*0x9E3779B1>>(32-verdictBits)] }

func (c *verdicts) get(term id) (passes, known bool) {
	v := &c.last
	if v.term != term && c.slots != nil {
		v = c.slot(term)
	}
	return v.passes, v.term == term && term != 0
}

func (c *verdicts) put(r *run, term id, passes bool) {
	const bytes = int(unsafe.Sizeof(verdict{})) << verdictBits
	c.seen++
	c.last = verdict{term, passes}
	if c.seen == verdictsAfter && r.memory.Free() > 16*bytes && r.charge(bytes) {
		c.slots = make([]verdict, 1<<verdictBits)
	}
	if c.slots != nil {
		*c.slot(term) = c.last
	}
}
