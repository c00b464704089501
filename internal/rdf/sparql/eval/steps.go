package eval

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/functions"
	"github.com/ontogate/ontogate/internal/rdf/sparql/optimizer"
)

// pipeline compiles steps. The terms of the variables in reads, and not just
// their IDs, will be needed by next.
func (f frame) pipeline(steps optimizer.Pipeline, next step, reads ...algebra.Var) step {
	read := algebra.SetOf(reads...)
	for _, s := range slices.Backward(steps) {
		next = f.step(s, next, read)
		if filter, ok := s.(optimizer.Filter); ok {
			read = algebra.ExprVars(filter.Expr)
		} else {
			read = algebra.VarSet{}
		}
	}
	return next
}

func (f frame) step(s optimizer.Step, next step, read algebra.VarSet) step {
	switch s := s.(type) {
	case optimizer.Scan:
		if s.Path != nil {
			return f.path(s.Triple, next)
		}
		return f.scan(s, next, read.Has(s.O.Var))
	case optimizer.Filter:
		return f.filter(s.Expr, next)
	case optimizer.Narrow:
		return f.narrow(s, next)
	case *optimizer.Extend:
		return f.extend(s, next)
	case *optimizer.Optional:
		return f.optional(s, next)
	case *optimizer.Union:
		return f.union(s, next)
	case *optimizer.Graph:
		return f.graph(s, next)
	case *optimizer.Table:
		return f.table(s, next)
	case *optimizer.Group:
		return f.group(s, next)
	}
	f.fail(fmt.Errorf("unknown step %T", s))
	return func() bool { return false }
}

func (f frame) narrow(s optimizer.Narrow, next step) step {
	cell := &f.row[s.Var]
	to := &f.row[s.To]
	return func() bool {
		t := f.dict.Term(*to)
		comparesByValue := t.Kind == rdf.Literal && !functions.IsString(t)
		if *cell != 0 || comparesByValue {
			return next()
		}
		*cell = *to
		more := next()
		*cell = 0
		return more
	}
}

func (f frame) extend(s *optimizer.Extend, next step) step {
	cell := &f.row[s.Var]
	value := f.id(s.Expr)
	return func() bool {
		n := value()
		if *cell != 0 {
			conflicts := n != 0 && n != *cell
			return conflicts || next()
		}
		*cell = n
		more := next()
		*cell = 0
		return more
	}
}

func (f frame) optional(s *optimizer.Optional, next step) step {
	var matched bool
	inner := f.pipeline(s.Inner, func() bool {
		matched = true
		return next()
	})
	return func() bool {
		matched = false
		return inner() && (matched || next())
	}
}

func (f frame) union(s *optimizer.Union, next step) step {
	branches := make([]step, len(s.Branches))
	for i, branch := range s.Branches {
		branches[i] = f.pipeline(branch, next)
	}
	return func() bool {
		for _, branch := range branches {
			if !f.tick() || !branch() {
				return false
			}
		}
		return true
	}
}

func (f frame) graph(s *optimizer.Graph, next step) step {
	f.active = new(*graph)
	name := f.cell(s.Name)
	inner := f.pipeline(s.Inner, next)
	enter := func() bool {
		*f.active = f.named(*name)
		return f.tick() && (*f.active == nil || inner())
	}
	if s.Name.Var == 0 {
		return enter
	}
	return func() bool {
		names := f.graphNames()
		if *name != 0 {
			return !f.dataset.listed[*name] || enter()
		}
		more := true
		for i := 0; more && i < len(names); i++ {
			*name = names[i]
			more = enter()
		}
		*name = 0
		return more
	}
}
