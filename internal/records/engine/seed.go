package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A seedOperation is an operation of a seed file, whose errors name its line.
type seedOperation struct {
	operation
	seed domain.Seed
	// index is its place among the seed's operations.
	index int
}

func (s seedOperation) problem(e *sif.Error) doc.Problem { return s.seed.Problem(s.index, e) }

func (s seedOperation) run(t *Tx) (sif.Result, error) {
	result, err := s.operation.run(t)
	if e := refusal(err); e != nil {
		e.Path = pathOf(err, e.Path)
		return result, doc.Problems{s.problem(e)}
	} else if err != nil {
		at := s.problem(new(sif.Error)).Position
		err = fmt.Errorf("%s:%d: %w", at.File, at.Line, err)
	}
	return result, err
}

// PlanSeeds returns a plan for each source that the seeds or a fixture write to,
// in the order in which they first do. Later plans may refer to the rows of earlier ones.
func (e *Engine) PlanSeeds(seeds []domain.Seed) (plans []*Plan, problems doc.Problems) {
	v := e.seedView()
	created := map[*write]*record{}
	planOf := func(s *store) *Plan {
		i := slices.IndexFunc(plans, func(p *Plan) bool { return p.writes == s })
		if i < 0 {
			i = len(plans)
			plans = append(plans, &Plan{view: v, writes: s, created: created})
		}
		return plans[i]
	}
	for _, s := range e.domain.Sources {
		if s.Fixture != "" {
			planOf(e.stores[s])
		}
	}
	p := v.planner()
	for _, seed := range seeds {
		p.imported = seed.Rows != nil
		p.expand = nil
		if !p.imported {
			p.expand = e.evaluator(e.domain.Exprs.Over(nil), &expr.Vars{Now: v.now}, nil)
		}
		for i := range seed.Operations {
			p.errs = nil
			w, isWrite := p.operation(&seed.Operations[i]).(*write)
			for _, e := range p.shownErrors() {
				problems = append(problems, seed.Problem(i, e))
			}
			if len(p.errs) == 0 && !isWrite {
				problems = append(problems, seed.Problem(i, &sif.Error{Message: "a seed has no use for a " + string(seed.Operations[i].Op), Hint: "Remove it."}))
			} else if len(p.errs) == 0 {
				if err := p.bind(w); err != nil {
					problems = append(problems, seed.Problem(i, &sif.Error{Message: err.Error()}))
				}
				plan := planOf(w.store)
				plan.ops = append(plan.ops, seedOperation{w, seed, i})
				plan.imported = plan.imported || p.imported
			}
		}
	}
	return plans, problems
}

// A fixtureRunner is the transaction of a store that can load a file in its own language.
type fixtureRunner interface {
	RunFixture(ctx context.Context, name string, data []byte) (int, error)
}

// RunFixture loads a native seed file, and returns how many rows that added.
func (t *Tx) RunFixture(name string, data []byte) (int, error) {
	tx, err := t.session.Tx(t.ctx)
	if err != nil {
		return 0, err
	}
	runner, ok := tx.(fixtureRunner)
	if !ok {
		return 0, errors.New("this kind of store takes no native fixture")
	}
	return runner.RunFixture(source.WithTracer(t.ctx, func(sif.Statement) {}), name, data)
}
