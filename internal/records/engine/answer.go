package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An opError is an error of one operation of a batch.
type opError struct {
	index int
	err   error
}

func (e *opError) Error() string { return fmt.Sprintf("operations[%d]: %v", e.index, e.err) }
func (e *opError) Unwrap() error { return e.err }

// Answer turns what went wrong with a batch into what its caller is told. A
// store's own words go to the log, since they may name tables and hosts.
func (e *Engine) Answer(err error) sif.Response {
	r, forCallers := fault.Response(err)
	if !forCallers {
		r = e.storeFailure(err)
	}
	_, located := errors.AsType[sif.Errors](err)
	if op, ok := errors.AsType[*opError](err); ok && !located {
		r.Errors[0].Index = &op.index
		r.Errors[0].Path = pathOf(err, r.Errors[0].Path)
	}
	return r
}

// Failed reports whether an error is a store's failure of that kind.
func Failed(err error, kind source.Failure) bool {
	failure, ok := errors.AsType[*source.Error](err)
	return ok && failure.Failure == kind
}

// storeFailure words an error that was not written for callers.
func (e *Engine) storeFailure(err error) sif.Response {
	if !errors.Is(err, context.Canceled) {
		e.opts.Log.Warn("a store did not take a batch", "domain", e.domain.ID, "error", err)
	}
	r := sif.Response{Status: sif.Failed}
	problem := sif.Error{Code: sif.Unavailable}
	failure, classified := errors.AsType[*source.Error](err)
	switch {
	case Failed(err, source.Uncertain):
		r.Status = sif.Unknown
		problem.Message = "the store's answer to the write was lost, so it may or may not have happened"
		problem.Hint = "Look before you write again. With an idempotencyKey, sending the same batch again is safe."
	case errors.Is(err, context.DeadlineExceeded):
		r.Retryable = true
		problem = *limit.Exceeded("time", "Nothing was written. Narrow the batch, or try again later.", "the batch took more than %s", e.opts.Limits.Time)
	case errors.Is(err, context.Canceled):
		r.Retryable = true
		problem.Message = "the request was cancelled, and nothing was written"
	case classified:
		r.Status, r.Retryable, problem = explain(failure)
	default:
		problem.Message = "a store failed, and nothing was written"
		problem.Hint = "The cause is in the server's log."
	}
	r.Errors = sif.Errors{&problem}
	return r
}

func explain(f *source.Error) (_ sif.Status, retryable bool, _ sif.Error) {
	say := func(code sif.Code, message, hint string) sif.Error {
		return sif.Error{Code: code, Message: cmp.Or(f.Message, message), Hint: hint}
	}
	switch f.Failure {
	case source.Duplicate:
		return sif.Refused, false, say(sif.Conflict, "a row with such a value exists already", "Find it, or choose another value.")
	case source.Referenced:
		return sif.Refused, false, say(sif.Conflict, "the store's own relations forbid this write", "Other rows may refer to this one.")
	case source.Rejected:
		return sif.Refused, false, say(sif.InvalidValue, "the store refuses a value by a rule of its own", "")
	case source.Denied:
		return sif.Refused, false, say(sif.Forbidden, "the store forbids this to the caller", "")
	case source.Unsupported:
		return sif.Refused, false, say(sif.Unsupported, "the store cannot answer this", "")
	case source.Contended:
		return sif.Failed, true, say(sif.Unavailable, "other batches kept changing the same rows, and nothing was written", "Try again.")
	case source.Behind:
		return sif.Failed, false, say(sif.Unavailable, "the store does not match the ontology", "")
	}
	return sif.Failed, true, say(sif.Unavailable, "a store cannot be reached, and nothing was written", "Try again later.")
}

// refuse returns the error of a batch that breaks a rule while it runs.
func refuse(code sif.Code, path, hint, format string, args ...any) error {
	return &sif.Error{Code: code, Path: path, Message: fmt.Sprintf(format, args...), Hint: hint}
}

// refusal returns the error if it is a refusal, as opposed to a store's failure.
func refusal(err error) *sif.Error {
	if errs, ok := errors.AsType[sif.Errors](err); ok {
		return errs[0]
	}
	e, _ := errors.AsType[*sif.Error](err)
	return e
}
