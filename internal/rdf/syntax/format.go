// Package syntax reads and writes RDF: Turtle, TriG, N-Triples, N-Quads,
// JSON-LD and RDF/XML. Nothing is ever fetched.
package syntax

import (
	"fmt"
	"mime"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// A Format is a syntax, named by its usual file extension.
type Format string

// The formats.
const (
	Turtle   Format = "ttl"
	NTriples Format = "nt"
	NQuads   Format = "nq"
	TriG     Format = "trig"
	JSONLD   Format = "jsonld"
	RDFXML   Format = "rdf"
)

var formats = map[Format]struct {
	mediaType string
	aliases   []string
}{
	Turtle:   {"text/turtle", []string{"turtle", "shapes", "shacl", "n3"}},
	NTriples: {"application/n-triples", []string{"ntriples", "n-triples"}},
	NQuads:   {"application/n-quads", []string{"nquads", "n-quads"}},
	TriG:     {"application/trig", nil},
	JSONLD:   {"application/ld+json", []string{"json", "json-ld"}},
	RDFXML:   {"application/rdf+xml", []string{"owl", "xml", "rdfs", "rdfxml", "rdf+xml", "owx"}},
}

// FormatNamed returns the format with an extension, name or media type, in any letter case.
func FormatNamed(name string) (Format, bool) {
	if mediaType, _, err := mime.ParseMediaType(name); err == nil {
		name = mediaType
	}
	for f, known := range formats {
		if name == string(f) || name == known.mediaType || slices.Contains(known.aliases, name) {
			return f, true
		}
	}
	return "", false
}

// FormatOf returns the format that a file's extension stands for.
func FormatOf(path string) (Format, error) {
	if f, ok := FormatNamed(strings.TrimPrefix(filepath.Ext(path), ".")); ok {
		return f, nil
	}
	return "", fmt.Errorf("%s: the extension names no RDF syntax; use .ttl, .nt, .nq, .trig, .jsonld or .rdf", path)
}

// MediaType returns f's value for a Content-Type header.
func (f Format) MediaType() string { return formats[f].mediaType }

// FileURL returns the file: URL of path, the base IRI of what the file holds.
func FileURL(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/")}
	return u.String(), nil
}
