package fault

import (
	"errors"

	"github.com/ontogate/ontogate/sif"
)

// Response puts an error that was written for callers into the form of a batch
// that was refused or has failed. For any other error, ok is false.
func Response(err error) (_ sif.Response, ok bool) {
	if errs, ok := errors.AsType[sif.Errors](err); ok {
		return sif.Response{Status: sif.Refused, Errors: errs}, true
	}
	if e, ok := errors.AsType[*sif.Error](err); ok {
		own := *e // some are shared variables
		return sif.Response{Status: sif.Refused, Errors: sif.Errors{&own}}, true
	}
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return sif.Response{}, false
	}
	r := sif.Response{Status: sif.Refused, Errors: sif.Errors{{Code: sif.Code(e.Kind), Message: e.Message, Hint: e.Hint}}}
	if e.Kind == Unavailable || e.Kind == Busy {
		r.RetryAfter = e.RetryAfter
		r.Status = sif.Failed
		r.Retryable = true
	}
	return r, true
}

// FromResponse is the inverse of [Response], for a request that ran a batch without having sent it.
func FromResponse(r sif.Response) error {
	e := r.Errors[0]
	kind := Kind(e.Code)
	if kind != Forbidden && kind != Conflict && kind != NotFound {
		kind = Unavailable
	}
	return &Error{Kind: kind, Message: e.Message, Hint: e.Hint}
}
