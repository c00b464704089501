package eval

import (
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/optimizer"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// An accumulator computes one aggregate for all groups, which it knows by number.
type accumulator struct {
	// open makes an empty state for a group, and forgets any later groups.
	open   func(group int)
	add    func(group int)
	result func(group int) id
}

func (f frame) group(s *optimizer.Group, next step) step {
	accumulators := make([]accumulator, len(s.Aggregates))
	outputs := slices.Clone(s.Keys)
	for i, a := range s.Aggregates {
		accumulators[i] = f.accumulator(a)
		outputs = append(outputs, a.Var)
	}
	groups := rowSet{run: f.run, width: len(s.Keys)}
	key := make([]id, len(s.Keys))
	current := 0
	enter := func() {
		var isNew bool
		current, isNew = groups.add(key...)
		if isNew {
			for _, a := range accumulators {
				a.open(current)
			}
		}
	}
	source := f.source(s.Inner, func() bool {
		// Solutions tend to come in runs of one key.
		same := groups.len > 0
		for i, v := range s.Keys {
			same = same && key[i] == f.row[v]
			key[i] = f.row[v]
		}
		if !same {
			enter()
		}
		for i := range accumulators {
			accumulators[i].add(current)
		}
		return true
	})
	before := make([]id, len(outputs))
	return func() bool {
		groups.reset()
		if len(s.Keys) == 0 {
			enter() // without GROUP BY there is one group, even of no solutions
		}
		more := source()
		f.gather(before, outputs)
		for n := 0; more && n < groups.len; n++ {
			f.scatter(groups.row(n), s.Keys)
			for i, a := range accumulators {
				f.row[s.Aggregates[i].Var] = a.result(n)
			}
			more = f.tick() && next()
		}
		f.scatter(before, outputs)
		return more
	}
}

// fold builds an accumulator from a state and what each solution does to it.
// The value of a solution is zero where its expression is an error.
func fold[S any](f frame, a algebra.Aggregate, add func(*S, id), result func(*S) id) accumulator {
	var states []S
	value := func() id { return 1 }
	vars := a.Star
	if a.Expr != nil {
		value = f.id(a.Expr)
	}
	key := make([]id, 2+len(vars))
	seen := rowSet{run: f.run, width: len(key)}
	return accumulator{
		open: func(group int) {
			if group == 0 {
				seen.reset()
			}
			var empty S
			states = push(f.run, states[:group], empty)
		},
		add: func(group int) {
			n := value()
			if a.Distinct {
				key[0] = id(group)
				key[1] = n
				f.gather(key[2:], vars)
				if _, isNew := seen.add(key...); !isNew {
					return
				}
			}
			add(&states[group], n)
		},
		result: func(group int) id { return result(&states[group]) },
	}
}

func (f frame) accumulator(a algebra.Aggregate) accumulator {
	switch a.Func {
	case "COUNT":
		return fold(f, a, func(count *int64, n id) {
			if n != 0 {
				*count++
			}
		},
			func(count *int64) id { return f.intern(xsd.FromInt(*count).Term()) })
	case "SAMPLE":
		return fold(f, a, func(sample *id, n id) { *sample = max(*sample, n) }, func(sample *id) id { return *sample })
	case "MIN":
		return f.extreme(a, -1)
	case "MAX":
		return f.extreme(a, 1)
	case "SUM", "AVG":
		return f.sum(a)
	case "GROUP_CONCAT":
		return f.groupConcat(a)
	}
	f.fail(fmt.Errorf("unknown aggregate function %q", a.Func))
	return accumulator{} // never called: a run that has failed does not start
}

func (f frame) extreme(a algebra.Aggregate, sign int) accumulator {
	return fold(f, a, func(best *sortKey, n id) {
		if key := f.sortKey(n); n != 0 && (best.id == 0 || sign*f.compare(key, *best) > 0) {
			*best = key
		}
	}, func(best *sortKey) id { return best.id })
}

func (f frame) sum(a algebra.Aggregate) accumulator {
	type state struct {
		total xsd.Value
		count int64
	}
	return fold(f, a, func(s *state, n id) {
		s.count++
		if s.count == 1 {
			s.total = xsd.FromInt(0)
		}
		s.total = orError(xsd.Add(s.total, xsd.Parse(f.dict.Term(n))))
	}, func(s *state) id {
		switch {
		case s.count == 0:
			return f.intern(xsd.FromInt(0).Term())
		case a.Func == "AVG":
			return f.intern(orError(xsd.Div(s.total, xsd.FromInt(s.count))).Term())
		}
		return f.intern(s.total.Term())
	})
}

func (f frame) groupConcat(a algebra.Aggregate) accumulator {
	type state struct {
		text            []byte
		started, failed bool
	}
	separator := []byte(a.Separator)
	return fold(f, a, func(s *state, n id) {
		term := f.dict.Term(n)
		s.failed = s.failed || term.Kind <= rdf.Blank
		if s.failed {
			return
		}
		if s.started {
			s.text = push(f.run, s.text, separator...)
		}
		s.text = push(f.run, s.text, []byte(term.Value)...)
		s.started = true
	}, func(s *state) id {
		s.failed = s.failed || !f.fits(len(s.text))
		if s.failed {
			return 0
		}
		text := string(s.text)
		f.memory.Refund(cap(s.text))
		s.text = nil
		return f.intern(rdf.NewString(text))
	})
}
