// Package eval runs the plans of the optimiser.
//
// A plan is compiled to closures that share one row of term IDs. A step binds
// its variables in the row, calls the next step, and unbinds them again, so a
// solution costs no allocation and nothing is held that need not be.
package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/optimizer"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// DefaultMaxMemory is the memory limit where Options has none.
const DefaultMaxMemory = 256 << 20

// ErrMemory is wrapped by the error of a query that outgrew its limit.
var ErrMemory = errors.New("the query needs too much memory")

// Options tune one evaluation. The zero value is ready to use.
type Options struct {
	// Bindings gives variables, named without "?", a value throughout the
	// query. This is the way to pass a user's text to a query.
	Bindings map[string]rdf.Term
	// MaxMemory bounds, in bytes, what the query may hold: rows to sort, group,
	// join or tell apart, and the terms that it computes.
	MaxMemory int64
	// Budget, unless it is nil, is shared with other queries, and takes the place of MaxMemory.
	Budget *limit.Budget
	// Now is the clock of NOW(), and time.Now if nil.
	Now func() time.Time
	// From and FromNamed, if either is set, replace the query's own clauses,
	// as the SPARQL Protocol's parameters do.
	From, FromNamed []rdf.Term
}

type id = store.ID

// A step is a part of a pipeline together with all that follows it. It returns
// false to stop the pipeline, which is an error only if run.err is set.
type step func() bool

// A run is the state of one evaluation.
type run struct {
	ctx   context.Context
	query *algebra.Query
	plan  *optimizer.Plan
	opts  Options
	err   error

	// dict knows the terms of the data, and keeps those of the query to itself.
	dict    *store.Dict
	dataset dataset
	given   []id // Options.Bindings as a row

	// ticks counts the solutions made, and so also tells them apart.
	ticks, nextPoll uint64
	memory          *limit.Reservation

	now         rdf.Term
	blankPrefix string
	blanks      uint64
}

// A frame is what a step is compiled against.
type frame struct {
	*run
	row []id
	// fixed holds the variables that act as constants: those given, and those
	// that an enclosing EXISTS substitutes.
	fixed []id
	// active points at the graph that patterns match.
	active **graph
}

// start opens the dataset and plans the query, and returns the outermost frame. Unless there is an error, the caller must release its memory.
func start(ctx context.Context, q *algebra.Query, data Dataset, opts Options) (frame, error) {
	if opts.MaxMemory <= 0 {
		opts.MaxMemory = DefaultMaxMemory
	}
	if opts.Budget == nil {
		opts.Budget = limit.NewBudget(int(opts.MaxMemory))
	}
	if data.Default == nil {
		data.Default = store.New(store.NewDict(), nil)
	}
	r := &run{ctx: limit.Paced(ctx), query: q, opts: opts, memory: opts.Budget.Reserve(), dict: data.Default.Dict().Fork(), given: make([]id, len(q.Names))}
	r.poll()
	active := r.open(data)
	var given algebra.VarSet
	for v, name := range q.Names {
		if term := opts.Bindings[name]; name != "" && !term.IsZero() {
			r.given[v] = r.intern(term)
			given = given.With(algebra.Var(v))
		}
	}
	plan, err := optimizer.Optimize(q, active.stored, given)
	if err != nil {
		r.memory.Release()
		return frame{}, err
	}
	r.plan = plan
	return frame{r, append([]id(nil), r.given...), r.given, &active}, nil
}

// tick is called for each unit of work, and reports whether to go on.
func (r *run) tick() bool {
	r.ticks++
	return r.ticks < r.nextPoll || r.poll()
}

func (r *run) poll() bool {
	if r.ctx.Err() != nil {
		r.fail(context.Cause(r.ctx))
	}
	if r.err != nil {
		return false
	}
	r.nextPoll = r.ticks + 256
	return true
}

// fail keeps the first error, and stops the run at its next tick.
func (r *run) fail(err error) bool {
	if r.err == nil {
		r.err = err
		r.nextPoll = 0
	}
	return false
}

// fits reports whether there is room for n bytes, and fails the run if not.
func (r *run) fits(n int) bool {
	ok := r.charge(n)
	if ok {
		r.memory.Refund(n)
	}
	return ok
}

// charge counts n bytes against the memory limit. If they do not fit it fails the run, and reports false.
func (r *run) charge(n int) bool {
	err := r.memory.Charge(n)
	if err == nil {
		return true
	} else if errors.Is(err, fault.Busy) {
		return r.fail(err)
	}
	return r.fail(fmt.Errorf(
		"%w (more than %.4g MiB): narrow its patterns, join them on shared variables, or add a LIMIT",
		ErrMemory, float64(r.memory.Used()+r.memory.Free())/(1<<20)))
}

// push appends to a slice, and charges for a larger one while the old one is still there. It grows a slice before
// that is full, so past the limit it still has room to append, and callers need no check before the next tick.
func push[T any](r *run, list []T, items ...T) []T {
	need := len(list) + len(items)
	if need+need/64 > cap(list) {
		size := int(unsafe.Sizeof(items[0]))
		if room := max(need+need/2, 8); r.charge(room * size) {
			old := cap(list)
			list = grow(r, list, room)
			r.memory.Refund(old * size)
		}
	}
	return append(list, items...)
}

// grow copies a slice in parts, since one large copy cannot be interrupted, even by the garbage collector.
func grow[T any](r *run, list []T, room int) []T {
	larger := make([]T, 0, room)
	for part := range slices.Chunk(list, 1<<14) {
		larger = append(larger, part...)
		if len(part) < len(list) {
			r.poll()
		}
	}
	return larger
}

func (r *run) intern(t rdf.Term) id {
	before := r.dict.Len()
	n := r.dict.Intern(t)
	if int(n) > before {
		const overhead = 128 // an entry and a slot, in tables that double, beside their old copies
		r.charge(overhead + len(t.Value) + len(t.Lang))
	}
	return n
}

// cell returns where the ID of a node is kept: in the row, or apart for a constant.
func (f frame) cell(n algebra.Node) *id {
	if n.Var != 0 {
		return &f.row[n.Var]
	}
	return new(f.intern(n.Term))
}

func (f frame) gather(into []id, vars []algebra.Var) {
	for i, v := range vars {
		into[i] = f.row[v]
	}
}

func (f frame) scatter(from []id, vars []algebra.Var) {
	for i, v := range vars {
		f.row[v] = from[i]
	}
}
