package eval

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/functions"
	"github.com/ontogate/ontogate/internal/rdf/sparql/regex"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// call compiles the operators that are an error if any argument is.
func (f frame) call(e *algebra.Expr) compiled {
	if op, ok := functions.Binary[e.Op]; ok && len(e.Args) == 2 {
		a := f.value(e.Args[0])
		b := f.value(e.Args[1])
		return compiled{number: func() xsd.Value { return orError(op(a(), b())) }}
	}
	if op, ok := functions.Unary[e.Op]; ok {
		a := f.value(e.Args[0])
		return compiled{number: func() xsd.Value {
			v := a()
			return orError(op(v), v.IsNumeric())
		}}
	}
	if fn, ok := functions.Numbers[e.Op]; ok {
		return compiled{number: strict(f, e, func(a []rdf.Term) xsd.Value { return fn(a[0]) })}
	}
	if fn, ok := functions.Tests[e.Op]; ok {
		return compiled{test: strict(f, e, fn)}
	}
	switch e.Op {
	case "RAND":
		return compiled{number: func() xsd.Value { return xsd.FromFloat(rand.Float64()) }}
	case "REGEX":
		return compiled{test: strict(f, e, f.matches(e))}
	}
	return compiled{term: strict(f, e, f.termFunction(e))}
}

// strict evaluates the arguments of e and, if none is an error, calls fn.
func strict[T any](f frame, e *algebra.Expr, fn func([]rdf.Term) T) func() T {
	type variable struct {
		into *rdf.Term
		get  func() rdf.Term
	}
	var variables []variable
	args := make([]rdf.Term, len(e.Args))
	constantSize := 0
	for i, arg := range e.Args {
		if arg.Op == algebra.OpTerm {
			args[i] = arg.Term
			constantSize += len(arg.Term.Value)
		} else {
			variables = append(variables, variable{&args[i], f.term(arg)})
		}
	}
	return func() (result T) {
		size := constantSize
		for _, v := range variables {
			*v.into = v.get()
			if v.into.IsZero() {
				return result
			}
			// Long texts take time and room even if they are never bound.
			size += len(v.into.Value)
			if size > 1024 && (!f.poll() || !f.fits(3*size)) {
				return result
			}
		}
		return fn(args)
	}
}

func (f frame) termFunction(e *algebra.Expr) func([]rdf.Term) rdf.Term {
	switch e.Op {
	case "IRI", "URI":
		return func(a []rdf.Term) rdf.Term { return functions.IRI(f.query.Base, a[0]) }
	case "UUID":
		return func([]rdf.Term) rdf.Term { return rdf.NewIRI("urn:uuid:" + uuid()) }
	case "STRUUID":
		return func([]rdf.Term) rdf.Term { return rdf.NewString(uuid()) }
	case "NOW":
		return f.clock
	case "BNODE":
		return f.blankNode
	case "REPLACE":
		return f.replace(e)
	case algebra.OpCall:
		// The specification would have every call fail quietly, and the query
		// return nothing for no visible reason.
		if !functions.IsCast(e.Term.Value) || len(e.Args) != 1 {
			f.fail(fmt.Errorf("there is no function %s of %d arguments; only casts to XSD datatypes are called by IRI", e.Term, len(e.Args)))
			return func([]rdf.Term) rdf.Term { return rdf.Term{} }
		}
		return func(a []rdf.Term) rdf.Term {
			if t, ok := xsd.Cast(a[0], e.Term.Value); ok {
				return t
			}
			return rdf.Term{}
		}
	}
	fn, ok := functions.Terms[e.Op]
	if !ok {
		f.fail(fmt.Errorf("unknown operator %q", e.Op))
		return func([]rdf.Term) rdf.Term { return rdf.Term{} }
	}
	return fn
}

// uuid returns a random UUID, of version 4.
func uuid() string {
	a := rand.Uint64()&^0xF000 | 0x4000
	b := rand.Uint64()>>2 | 1<<63
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, a>>16&0xFFFF, a&0xFFFF, b>>48, b&(1<<48-1))
}

func (r *run) clock([]rdf.Term) rdf.Term {
	if r.now.IsZero() {
		now := r.opts.Now
		if now == nil {
			now = time.Now
		}
		r.now = rdf.NewLiteral(now().UTC().Format(time.RFC3339Nano), rdf.XSDDateTime)
	}
	return r.now
}

// blankNode returns a node that is in no graph: a new one, or the one for a
// string within the current solution.
func (r *run) blankNode(args []rdf.Term) rdf.Term {
	if r.blankPrefix == "" {
		r.blankPrefix = fmt.Sprintf("q%016x_", rand.Uint64())
	}
	switch {
	case len(args) == 0:
		r.blanks++
		return rdf.NewBlank(r.blankPrefix + strconv.FormatUint(r.blanks, 10))
	case functions.IsSimple(args[0]):
		return rdf.NewBlank(fmt.Sprintf("%s%d_%d", r.blankPrefix, r.ticks, r.intern(args[0])))
	}
	return rdf.Term{}
}

// pattern returns a function that compiles the second argument with the flags,
// and remembers the last one. A constant pattern that is wrong fails the query.
func (f frame) pattern(e *algebra.Expr, flagsAt int) func([]rdf.Term) *regex.Regex {
	var (
		source, flags rdf.Term
		re            *regex.Regex
		err           error
	)
	get := func(a []rdf.Term) *regex.Regex {
		want := rdf.NewString("")
		if len(a) > flagsAt {
			want = a[flagsAt]
		}
		if a[1] != source || want != flags {
			source = a[1]
			flags = want
			re = nil
			if functions.IsSimple(source) && functions.IsSimple(flags) && f.poll() {
				re, err = regex.Compile(source.Value, flags.Value)
			}
		}
		return re
	}
	get(each(e.Args, func(arg *algebra.Expr) rdf.Term { return arg.Term }))
	if err != nil {
		f.fail(err)
	}
	return get
}

func (f frame) matches(e *algebra.Expr) func([]rdf.Term) functions.Truth {
	pattern := f.pattern(e, 2)
	return func(a []rdf.Term) functions.Truth {
		re := pattern(a)
		if re == nil || !functions.IsString(a[0]) {
			return functions.Error
		}
		found := re.Match(f.ctx, a[0].Value)
		f.poll()
		return functions.Of(found)
	}
}

func (f frame) replace(e *algebra.Expr) func([]rdf.Term) rdf.Term {
	pattern := f.pattern(e, 3)
	return func(a []rdf.Term) rdf.Term {
		re := pattern(a)
		result := a[0]
		if re == nil || !functions.IsString(a[0]) || !functions.IsSimple(a[2]) {
			return rdf.Term{}
		}
		var err error
		result.Value, err = re.Replace(f.ctx, a[0].Value, a[2].Value, f.memory.Free()/2)
		if errors.Is(err, regex.ErrTooLong) {
			f.fits(f.memory.Free() + 1) // fails the run with ErrMemory
		}
		if !f.poll() || err != nil {
			return rdf.Term{}
		}
		return result
	}
}
