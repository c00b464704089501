// Package fault holds the errors that a person or a program can act on, in
// kinds that each surface turns into its own statuses and exit codes.
//
// Three types of error are written for callers. A [sif.Error] locates a mistake in a
// batch, a [sif.Findings] locates mistakes in proposed facts, and an [Error] is about
// any other request. Every other error may name tables, files or hosts, and is for the log.
package fault

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// A Kind is a class of error. Its text is the code that JSON shows.
type Kind string

// The kinds.
const (
	Malformed       Kind = "malformed"
	Unauthenticated Kind = "unauthenticated"
	Forbidden       Kind = "forbidden"
	NotFound        Kind = "not_found"
	Conflict        Kind = "conflict"
	Stale           Kind = "stale" // which is also a Conflict
	TooLarge        Kind = "limit_exceeded"
	Busy            Kind = "too_many_requests"
	Unavailable     Kind = "unavailable"
)

// An Error is safe to show to whoever made the request.
type Error struct {
	Kind    Kind   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// RetryAfter is how many seconds the caller should wait, if the kind is Busy.
	RetryAfter int `json:"-"`
}

// Retry returns the error of a request that is turned away for now, and may be sent again after a time.
func Retry(after time.Duration, format string, args ...any) error {
	seconds := max(1, int(math.Ceil(after.Seconds())))
	return &Error{Kind: Busy, Message: fmt.Sprintf(format, args...), Hint: fmt.Sprintf("Nothing was done. Send it again in %d s.", seconds), RetryAfter: seconds}
}

// New returns an error with a hint, which may be empty, on how to go on.
func New(kind Kind, hint, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return strings.TrimSuffix(e.Message, ".") + ". " + e.Hint
}

// Is makes errors.Is(err, kind) report whether err is of that kind.
func (e *Error) Is(target error) bool {
	return target == error(e.Kind) || (e.Kind == Stale && target == error(Conflict))
}

func (k Kind) Error() string { return strings.ReplaceAll(string(k), "_", " ") }

// KindOf returns the kind of an error, or "" if it has none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}
