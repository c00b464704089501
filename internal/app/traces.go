package app

import (
	"context"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/ontogate/ontogate/internal/base/spans"
	"github.com/ontogate/ontogate/internal/base/version"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

// traceFlushTimeout is how long a closing workspace tries to send its last spans.
const traceFlushTimeout = 3 * time.Second

// startTracing returns the workspace's tracer, and what sends its last spans. OpenTelemetry's
// own variables, such as OTEL_TRACES_SAMPLER and OTEL_EXPORTER_OTLP_HEADERS, say the rest.
func (f *Folder) startTracing(ctx context.Context) (_ trace.Tracer, stop func(), _ error) {
	if f.Config.TracesEndpoint == "" {
		return noop.Tracer{}, func() {}, nil
	}
	endpoint, _ := url.Parse(f.Config.TracesEndpoint) // the setting has been checked
	if strings.Trim(endpoint.Path, "/") == "" {
		endpoint.Path = "/v1/traces"
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint.String()))
	if err != nil {
		return nil, nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "ontogate"), attribute.String("service.version", version.String())), resource.WithFromEnv())
	if err != nil {
		return nil, nil, err
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(&loggingExporter{SpanExporter: exporter, log: f.Log}), sdk.WithResource(service))
	return provider.Tracer(spans.Scope), func() {
		ctx, cancel := context.WithTimeout(context.Background(), traceFlushTimeout)
		defer cancel()
		_ = provider.Shutdown(ctx) // spans are not worth a failure
	}, nil
}

// A loggingExporter reports to the workspace's log, once for a failure that lasts.
type loggingExporter struct {
	sdk.SpanExporter
	log     *slog.Logger
	failing atomic.Bool
}

func (e *loggingExporter) ExportSpans(ctx context.Context, batch []sdk.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, batch)
	failedBefore := e.failing.Swap(err != nil)
	if err != nil && !failedBefore {
		e.log.Warn("spans cannot be sent to traces.endpoint, and are dropped", "error", err)
	}
	return nil
}

// endSpan ends that of a batch. An error's message may repeat a value, so it has only the code.
func (d *Domain) endSpan(span trace.Span, who access.Principal, response sif.Response) {
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(attribute.String("ontogate.domain", d.ID), attribute.String("ontogate.surface", who.Surface), attribute.String("ontogate.status", string(response.Status)))
	if len(response.Errors) > 0 {
		span.SetAttributes(attribute.String("error.type", string(response.Errors[0].Code)))
	}
	if response.Status == sif.Failed || response.Status == sif.Unknown {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}
