// Package spans records OpenTelemetry spans. They hold names, counts and times, and never a value or a caller.
package spans

import (
	"context"
	"regexp"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/ontogate/ontogate/sif"
)

// Scope names ontogate as the maker of its spans.
const Scope = "ontogate"

// systems gives OpenTelemetry's name for each kind of SQL database, by the scheme of its URL.
var systems = map[string]string{
	"embedded": "sqlite", "sqlite": "sqlite", "postgres": "postgresql", "postgresql": "postgresql", "mysql": "mysql", "mariadb": "mariadb",
}

// mongoCall matches the collection and the method of a MongoDB statement, before its arguments.
var mongoCall = regexp.MustCompile(`^db\.[^(]*`)

// Statement adds a span for a native statement that has just ended, if the context's span is recorded.
// Scheme is that of the source's URL. Only SQL keeps its text, since the others have their values in it.
func Statement(ctx context.Context, scheme string, s sif.Statement) {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return
	}
	name := s.Source
	attributes := []attribute.KeyValue{
		attribute.String("ontogate.source", s.Source), attribute.Int("ontogate.operation", s.Index), attribute.Int("db.response.returned_rows", s.Rows),
	}
	switch {
	case systems[scheme] != "":
		text := withoutLiterals(s.Query)
		name, _, _ = strings.Cut(strings.TrimSpace(text), " ")
		attributes = append(attributes, attribute.String("db.system.name", systems[scheme]), attribute.String("db.query.text", text))
	case strings.HasPrefix(scheme, "mongodb"):
		name = mongoCall.FindString(s.Query)
		attributes = append(attributes, attribute.String("db.system.name", "mongodb"))
	}
	start := time.Now().Add(-time.Duration(s.Millis * float64(time.Millisecond)))
	_, span := parent.TracerProvider().Tracer(Scope).Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(start), trace.WithAttributes(attributes...))
	span.End()
}

// sqlToken matches quoted names and parameters, which stay, and comments, strings and numbers, which do not.
var sqlToken = regexp.MustCompile("\"[^\"]*\"|`[^`]*`|\\$\\d+|/\\*.*?\\*/|'(?:[^']|'')*'|\\b\\d[\\w.]*")

// maxText bounds a statement's text, which a long list can make very large.
const maxText = 4096

// withoutLiterals replaces what a statement has in place of a parameter, such as the items of a long list on MySQL.
func withoutLiterals(query string) string {
	text := sqlToken.ReplaceAllStringFunc(query, func(token string) string {
		switch token[0] {
		case '"', '`', '$':
			return token
		case '/':
			return ""
		}
		return "?"
	})
	return strings.ToValidUTF8(text[:min(len(text), maxText)], "")
}
