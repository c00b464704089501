package eval

import (
	"context"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// Select passes each solution to yield, in the order of q.Select.Vars.
func Select(ctx context.Context, q *algebra.Query, data Dataset, opts Options, yield func([]rdf.Term) error) error {
	f, err := start(ctx, q, data, opts)
	if err != nil {
		return err
	}
	defer f.memory.Release()
	terms := make([]rdf.Term, len(q.Select.Vars))
	last := make([]id, len(q.Select.Vars))
	f.selection(f.plan.Select, func(row []id) bool {
		for i, n := range row {
			if n != last[i] {
				last[i] = n
				terms[i] = f.dict.Term(n)
			}
		}
		return f.check(yield(terms))
	})()
	return f.err
}

// check fails the run if err is not nil, and reports whether to go on.
func (r *run) check(err error) bool { return err == nil || r.fail(err) }

// Ask reports whether q has a solution.
func Ask(ctx context.Context, q *algebra.Query, data Dataset, opts Options) (found bool, err error) {
	f, err := start(ctx, q, data, opts)
	if err != nil {
		return false, err
	}
	defer f.memory.Release()
	f.selection(f.plan.Select, func([]id) bool {
		found = true
		return false
	})()
	return found, f.err
}

// solutions calls visit with each solution in a row of its own, since sorting
// has ended the pipeline by then.
func (f frame) solutions(visit func(solution frame) step) {
	solution := f
	solution.row = append([]id(nil), f.given...)
	next := visit(solution)
	f.selection(f.plan.Select, func(row []id) bool {
		solution.scatter(row, f.plan.Select.Vars)
		return next()
	})()
}

// Construct passes each distinct, valid triple of the template to yield.
func Construct(ctx context.Context, q *algebra.Query, data Dataset, opts Options, yield func(rdf.Triple) error) error {
	f, err := start(ctx, q, data, opts)
	if err != nil {
		return err
	}
	defer f.memory.Release()
	seen := rowSet{run: f.run, width: 3}
	f.solutions(func(f frame) step {
		blanks := map[rdf.Term]*id{}
		cell := func(n algebra.Node) *id {
			if n.Term.Kind != rdf.Blank {
				return f.cell(n)
			}
			if blanks[n.Term] == nil {
				blanks[n.Term] = new(id)
			}
			return blanks[n.Term]
		}
		template := make([][3]*id, len(q.Template))
		for i, t := range q.Template {
			template[i] = [3]*id{cell(t.S), cell(t.P), cell(t.O)}
		}
		return func() bool {
			for _, blank := range blanks {
				*blank = f.intern(f.blankNode(nil))
			}
			for _, cells := range template {
				t := store.Triple{S: *cells[0], P: *cells[1], O: *cells[2]}
				if t.S == 0 || t.O == 0 || f.dict.Kind(t.S) == rdf.Literal || f.dict.Kind(t.P) != rdf.IRI {
					continue
				}
				_, isNew := seen.add(t.S, t.P, t.O)
				if !f.tick() {
					return false
				}
				if isNew && !f.check(yield(f.dict.Decode(t))) {
					return false
				}
			}
			return true
		}
	})
	return f.err
}

// Describe passes to yield the triples of the default graph about each
// resource, and about the blank nodes that those lead to.
func Describe(ctx context.Context, q *algebra.Query, data Dataset, opts Options, yield func(rdf.Triple) error) error {
	f, err := start(ctx, q, data, opts)
	if err != nil {
		return err
	}
	defer f.memory.Release()
	resources := rowSet{run: f.run, width: 1}
	for _, n := range q.Describe {
		if n.Var == 0 {
			resources.add(f.intern(n.Term))
		}
	}
	f.solutions(func(f frame) step {
		return func() bool {
			for _, n := range q.Describe {
				if f.row[n.Var] != 0 {
					resources.add(f.row[n.Var])
				}
			}
			return true
		}
	})
	for i := 0; i < resources.len && f.tick(); i++ {
		f.match(*f.active, resources.row(i)[0], store.Any, store.Any, func(t store.Triple) bool {
			if f.dict.Kind(t.O) == rdf.Blank {
				resources.add(t.O)
			}
			return f.tick() && f.check(yield(f.dict.Decode(t)))
		})
	}
	return f.err
}
