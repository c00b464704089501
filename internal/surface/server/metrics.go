package server

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/ontogate/ontogate/internal/surface/api"
	"github.com/ontogate/ontogate/internal/surface/metrics"
)

// instrument serves /metrics from a mux, and counts, traces and logs all that next answers. It names a request
// by its route, since a path or a query may hold a secret.
func instrument(authenticator api.Authenticator, mux *http.ServeMux, next http.Handler) http.Handler {
	set := metrics.New(authenticator.Workspace)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if domain, err := authenticator.MetricsDomain(r); err != nil {
			authenticator.Fail(w, r, err)
		} else {
			set.Serve(w, r, domain)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
		ctx, span := authenticator.Workspace.Tracer.Start(ctx, "request", trace.WithSpanKind(trace.SpanKindServer))
		r = r.WithContext(ctx)
		answer := &statusRecorder{ResponseWriter: w}
		defer func() {
			route := cmp.Or(r.Pattern, "other")
			status := cmp.Or(answer.status, http.StatusOK)
			took := time.Since(start)
			set.Request(route, status, took)
			endSpan(span, route, status)
			authenticator.Workspace.Log.DebugContext(r.Context(), "request", "route", route, "status", status, "took", took, "from", r.RemoteAddr)
		}()
		next.ServeHTTP(answer, r)
	})
}

func endSpan(span trace.Span, route string, status int) {
	if !span.IsRecording() {
		return
	}
	span.SetName(route)
	span.SetAttributes(attribute.String("http.route", route[max(0, strings.Index(route, "/")):]), attribute.Int("http.response.status_code", status))
	if status >= http.StatusInternalServerError {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// A statusRecorder notes the status of a response.
type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = cmp.Or(r.status, status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *statusRecorder) Flush() { _ = http.NewResponseController(r.ResponseWriter).Flush() } // a client that has gone needs no more
