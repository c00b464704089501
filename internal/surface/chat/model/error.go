package model

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

const (
	maxAttempts    = 4
	initialBackoff = 500 * time.Millisecond
	// maxRetryAfter is the longest that a person is kept waiting because a provider asks for it.
	maxRetryAfter = 30 * time.Second
)

// An Error is an attempt that gave no complete reply.
type Error struct {
	// Status is that of HTTP, or zero if the connection failed or the stream ended early.
	Status int
	// RetryAfter is how long the provider asks its client to wait.
	RetryAfter time.Duration
	// Cause may quote the provider, and so a part of a key. It is for the log.
	Cause error
}

// ErrTruncated is the cause of a stream that ended before its stop reason.
var ErrTruncated = errors.New("the stream ended before the reply did")

// A CutError is the cause of a reply that cannot be trusted, because the server has read only a part of the request.
type CutError struct{ Tokens, Bytes int }

func (e *CutError) Error() string {
	return fmt.Sprintf("the server has read %d tokens of a request of %d bytes", e.Tokens, e.Bytes)
}

// EventError returns the error for an error event inside a stream. The request
// was accepted, so the failure is the provider's and counts as transient.
func EventError(data []byte) *Error {
	return &Error{Status: http.StatusServiceUnavailable, Cause: errors.New(string(data))}
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return e.Cause.Error()
	}
	return "status " + strconv.Itoa(e.Status) + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// Transient reports whether the same request may succeed later.
func (e *Error) Transient() bool {
	switch e.Status {
	case 0, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	return e.Status >= http.StatusInternalServerError
}

var tooLong = regexp.MustCompile(`(?i)prompt is too long|context[ _](length|window|size)|input token count.* exceeds the maximum`)

// TooLong reports whether the request did not fit the model's window. Providers say so only in words.
func (e *Error) TooLong() bool {
	return e.Status == http.StatusRequestEntityTooLarge || (e.Status == http.StatusBadRequest && tooLong.MatchString(e.Cause.Error()))
}

// RetryDelay reports whether to try again after this attempt, counted from 1, and how long to wait
// first: as long as the provider asks, or else an exponential backoff with jitter.
// A request that was [Error.TooLong] is retried at once, and the caller must shorten it.
func (e *Error) RetryDelay(attempt int) (delay time.Duration, retry bool) {
	switch {
	case attempt >= maxAttempts || e.RetryAfter > maxRetryAfter:
		return 0, false
	case !e.Transient():
		return 0, e.TooLong()
	case e.RetryAfter > 0:
		return e.RetryAfter, true
	}
	backoff := initialBackoff << (attempt - 1)
	return backoff - rand.N(backoff/4), true
}
