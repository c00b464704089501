package search

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// A Field is the part that a property plays in the document of its subject. The better one is the greater.
type Field uint8

// The fields. A resource is a document only if it has a Text or better, or is a term of the ontology.
const (
	Mention Field = iota + 1 // the name of a class or a row that it is stated to have
	Topic                    // a tag, a short value, or the name of what it is about
	Text
	Key
	Alias
	Label
)

// weights says how often a word of each field counts, in units of textWeight.
var weights = [...]uint16{Mention: 1, Topic: textWeight, Text: textWeight, Key: 3 * textWeight, Alias: 2 * textWeight, Label: 3 * textWeight}

const textWeight = 2

// A Schema says what of a graph is searched.
type Schema struct {
	Fields map[store.ID]Field
	// Terms are the ontology's classes and properties, which are also found by the last part of their IRI.
	Terms map[store.ID]bool
	// Language is that of the texts without a tag, and of queries.
	Language string
}

// A Source is a graph whose resources are documents. Stated is the part of it that is not inferred.
type Source struct {
	*Schema
	Graph, Stated *store.Graph
}

// A passage is one text of a document.
type passage struct {
	field          Field
	text, language string
}

// passages appends those of a resource, or nothing if it is no document. A text that it has twice counts once, in its better field.
func (src Source) passages(into []passage, resource store.ID) []passage {
	dict := src.Graph.Dict()
	start := len(into)
	isDocument := src.Terms[resource]
	if isDocument {
		into = append(into, passage{field: Key, text: Name(dict.Term(resource).Value)})
	}
	for _, t := range src.Graph.Match(resource, store.Any, store.Any) {
		field := src.Fields[t.P]
		if field == 0 || field == Mention && !src.Stated.Has(t) {
			continue
		}
		switch o := dict.Term(t.O); {
		case o.Kind == rdf.Literal:
			into = append(into, passage{field, o.Value, o.Lang})
			isDocument = isDocument || field >= Text
		case o.Kind == rdf.IRI && field < Text:
			into = append(into, passage{field: field, text: Name(o.Value)})
		}
	}
	if !isDocument {
		return into[:start]
	}
	own := into[start:]
	slices.SortFunc(own, func(a, b passage) int {
		if order := strings.Compare(a.text, b.text); order != 0 {
			return order
		} else if a.field != b.field {
			return int(b.field) - int(a.field)
		}
		return strings.Compare(a.language, b.language)
	})
	return into[:start+len(slices.CompactFunc(own, func(a, b passage) bool { return a.text == b.text }))]
}

// Text returns a resource's labels and texts as one, which is what its vector is made of.
func (src Source) Text(resource store.ID) string {
	passages := slices.DeleteFunc(src.passages(nil, resource), func(p passage) bool { return p.field < Text })
	slices.SortStableFunc(passages, func(a, b passage) int { return int(b.field) - int(a.field) })
	texts := make([]string, len(passages))
	for i, p := range passages {
		texts[i] = p.text
	}
	return strings.Join(texts, "\n")
}

// Name returns the last part of an IRI, with a space wherever a capital follows a small letter.
func Name(iri string) string {
	local := iri[strings.LastIndexAny(iri, "#/:")+1:]
	if decoded, err := url.PathUnescape(local); err == nil {
		local = decoded
	}
	var name strings.Builder
	previous := ' '
	for _, r := range local {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			name.WriteByte(' ')
		}
		name.WriteRune(r)
		previous = r
	}
	return name.String()
}
