package shacl

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ontogate/ontogate/internal/rdf/store"
)

// batchSize is how many focus nodes a worker takes at a time.
const batchSize = 1024

// Validate checks all of data, on as many cores as there are. The error is not
// nil only if validation could not be completed.
func (s *Shapes) Validate(ctx context.Context, data *store.Graph) (*Report, error) {
	type batch struct {
		shape   *shape
		nodes   []store.ID
		results []Result
	}
	var batches []batch
	first := s.bind(ctx, data)
	for _, shape := range s.all {
		for nodes := range slices.Chunk(first.focusNodes(shape), batchSize) {
			batches = append(batches, batch{shape: shape, nodes: nodes})
		}
	}
	if first.err != nil {
		return nil, first.err
	}
	var (
		taken   atomic.Int64
		workers sync.WaitGroup
	)
	errs := make([]error, min(runtime.GOMAXPROCS(0), len(batches)))
	for w := range errs {
		workers.Go(func() {
			v := first.on(data)
			for v.err == nil {
				i := taken.Add(1) - 1
				if i >= int64(len(batches)) {
					break
				}
				for _, node := range batches[i].nodes {
					batches[i].results = v.report(batches[i].results, batches[i].shape, node)
				}
			}
			errs[w] = v.err
		})
	}
	workers.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	report := &Report{}
	for _, b := range batches {
		report.Results = append(report.Results, b.results...)
	}
	return report, nil
}

// A validator checks nodes of one graph, on one goroutine.
type validator struct {
	*Shapes
	ctx  context.Context
	data *store.Graph
	// dict knows the terms of the data, and keeps those of the shapes to itself.
	dict *store.Dict
	ids  []store.ID // by ref

	err   error
	ticks uint

	// stack holds the value nodes of the shapes being checked.
	stack      []store.ID
	ancestors  map[store.ID][]store.ID
	selections map[*query][]store.ID
	verdicts   map[goal]*verdict
	solving    *solver
	// out is where results go. It is nil when only a verdict is wanted.
	out *output
}

// A goal is a node to be checked against a shape.
type goal struct {
	shape *shape
	node  store.ID
}

// An output gathers the results of one focus node.
type output struct {
	results []Result
	// depth counts the results that these are the details of.
	depth int
	// A recursive property shape is queued, and once for each node.
	queue  []goal
	queued map[goal]bool
}

func (s *Shapes) bind(ctx context.Context, data *store.Graph) *validator {
	v := &validator{Shapes: s, ctx: ctx, dict: data.Dict().Fork(), ids: make([]store.ID, len(s.terms))}
	for i, term := range s.terms {
		v.ids[i] = v.dict.Intern(term)
	}
	return v.on(data)
}

// on returns a fresh validator for a graph whose IDs mean the same as v's.
func (v *validator) on(data *store.Graph) *validator {
	return &validator{
		Shapes: v.Shapes, ctx: v.ctx, data: data, dict: v.dict, ids: v.ids,
		ancestors: map[store.ID][]store.ID{}, verdicts: map[goal]*verdict{}, selections: map[*query][]store.ID{},
	}
}

// tick is called for each unit of work, and reports whether to go on.
func (v *validator) tick() bool {
	if v.ticks%256 == 0 {
		v.poll()
	}
	v.ticks++
	return v.err == nil
}

func (v *validator) poll() {
	if v.ctx.Err() != nil {
		v.fail(context.Cause(v.ctx))
	}
}

func (v *validator) fail(err error) { v.err = cmp.Or(v.err, err) }

// report appends the results of node against s.
func (v *validator) report(into []Result, s *shape, node store.ID) []Result {
	outer := v.out
	out := output{results: into}
	if outer != nil {
		out.depth = outer.depth + 1
	}
	v.out = &out
	v.check(goal{s, node})
	for i := 0; i < len(out.queue); i++ {
		v.check(out.queue[i])
	}
	v.out = outer
	return out.results
}

// check runs the constraints of a shape. Without an output, it stops at the
// first that fails.
func (v *validator) check(g goal) bool {
	mark := len(v.stack)
	v.pushValues(g.shape.path, g.node)
	values := v.stack[mark:]
	ok := v.tick()
	for _, c := range g.shape.constraints {
		if !ok && v.out == nil || v.err != nil {
			break
		}
		if c.checkValues != nil {
			ok = c.checkValues(v, g, values) && ok
			continue
		}
		for _, value := range values {
			if !c.checkValue(v, value) {
				ok = false
				if v.out == nil {
					break
				}
				v.violateValue(g, c, value)
			}
		}
	}
	v.stack = v.stack[:mark]
	return ok
}

// descend checks a node against a property shape, whose results are its parent's.
func (v *validator) descend(g goal) bool {
	out := v.out
	switch {
	case out == nil:
		return v.conforms(g)
	case !g.shape.group.recursive:
		return v.check(g)
	case !out.queued[g] && !v.conforms(g):
		if out.queued == nil {
			out.queued = map[goal]bool{}
		}
		out.queue = append(out.queue, g)
		out.queued[g] = true
	}
	return true // with an output, only the results count
}
