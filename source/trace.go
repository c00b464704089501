package source

import (
	"context"
	"time"

	"github.com/ontogate/ontogate/sif"
)

type tracerKey struct{}

// WithTracer returns a context in which [Trace] calls record.
func WithTracer(ctx context.Context, record func(sif.Statement)) context.Context {
	return context.WithValue(ctx, tracerKey{}, record)
}

// Trace reports a native query that began at start and read or changed that
// many rows. An adapter calls it once for each, from the goroutine that called
// the adapter. Administrators see the text: keep credentials out of it.
func Trace(ctx context.Context, query string, args []sif.Value, rows int, start time.Time) {
	if record, ok := ctx.Value(tracerKey{}).(func(sif.Statement)); ok {
		record(sif.Statement{Query: query, Args: args, Rows: rows, Millis: float64(time.Since(start).Microseconds()) / 1000})
	}
}

// Tracing reports whether [Trace] records anything, for an adapter whose queries are costly to spell.
func Tracing(ctx context.Context) bool { return ctx.Value(tracerKey{}) != nil }
