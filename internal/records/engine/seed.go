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
	file string
	node *doc.Node
}

func (s seedOperation) run(t *Tx) (sif.Result, error) {
	result, err := s.operation.run(t)
	if e := refusal(err); e != nil {
		return result, doc.Problems{{Position: doc.Position{File: s.file, Line: s.node.LineOf(e.Path)}, Message: e.Message, Hint: e.Hint}}
	} else if err != nil {
		err = fmt.Errorf("%s:%d: %w", s.file, s.node.Line, err)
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
	p.expand = e.evaluator(e.domain.Exprs.Over(nil), &expr.Vars{Now: v.now}, nil)
	for _, seed := range seeds {
		for i := range seed.Operations {
			node := seed.Node.Items[i]
			p.errs = nil
			w, isWrite := p.operation(&seed.Operations[i]).(*write)
			for _, e := range p.shownErrors() {
				problems.Add(doc.Position{File: seed.File, Line: node.LineOf(e.Path)}, e.Hint, "%s", e.Message)
			}
			if len(p.errs) == 0 && !isWrite {
				problems.Add(doc.Position{File: seed.File, Line: node.Line}, "Remove it.", "a seed has no use for a %s", seed.Operations[i].Op)
			} else if len(p.errs) == 0 {
				if err := p.bind(w); err != nil {
					problems.Add(doc.Position{File: seed.File, Line: node.Line}, "", "%v", err)
				}
				plan := planOf(w.store)
				plan.ops = append(plan.ops, seedOperation{w, seed.File, node})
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
