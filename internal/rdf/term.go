// Package rdf holds the terms and statements of RDF 1.1. The packages below it
// read, store, query, validate and reason over them.
package rdf

import (
	"cmp"
	"strings"
)

// Kind tells IRIs, blank nodes and literals apart. The order is SPARQL's.
type Kind uint8

// The kinds of term. None is the kind of the zero Term.
const (
	None Kind = iota
	Blank
	IRI
	Literal
)

// A Term is an IRI, a blank node or a literal. Terms made by the constructors
// are the same RDF term exactly when they are ==. The zero Term stands for
// "absent": an unbound variable, or the default graph.
type Term struct {
	Kind Kind
	// Value is the IRI, the blank node's label, or the literal's lexical form as written.
	Value string
	// Datatype is set on every literal: XSDString for a plain one, LangString for a tagged one.
	Datatype string
	// Lang is a language tag in lower case.
	Lang string
}

// NewIRI returns the term for an absolute IRI.
func NewIRI(iri string) Term { return Term{Kind: IRI, Value: iri} }

// NewBlank returns the blank node with a label, given without "_:".
func NewBlank(label string) Term { return Term{Kind: Blank, Value: label} }

// NewString returns a plain literal.
func NewString(text string) Term { return Term{Kind: Literal, Value: text, Datatype: XSDString} }

// NewLiteral returns a typed literal. The lexical form is kept, valid or not.
func NewLiteral(lexical, datatype string) Term {
	return Term{Kind: Literal, Value: lexical, Datatype: datatype}
}

// NewLangString returns a literal with a language tag.
func NewLangString(text, lang string) Term {
	return Term{Kind: Literal, Value: text, Datatype: LangString, Lang: strings.ToLower(lang)}
}

// IsZero reports whether t is absent.
func (t Term) IsZero() bool { return t.Kind == None }

// Compare orders terms by kind and then by spelling, not by value.
func Compare(a, b Term) int {
	if a.Kind != b.Kind {
		return cmp.Compare(a.Kind, b.Kind)
	}
	if c := strings.Compare(a.Value, b.Value); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(a.Datatype, b.Datatype), strings.Compare(a.Lang, b.Lang))
}

// String returns t in N-Triples syntax, and "" for the zero Term.
func (t Term) String() string { return string(t.Append(nil)) }

// Append appends t to buf in N-Triples syntax.
func (t Term) Append(buf []byte) []byte {
	switch t.Kind {
	case IRI:
		return appendIRI(buf, t.Value)
	case Blank:
		return append(append(buf, "_:"...), t.Value...)
	case Literal:
		buf = appendQuoted(buf, t.Value)
		if t.Lang != "" {
			return append(append(buf, '@'), t.Lang...)
		}
		if t.Datatype != XSDString {
			return appendIRI(append(buf, "^^"...), t.Datatype)
		}
	}
	return buf
}

// appendIRI escapes what could end the IRI early, so that text stays text.
func appendIRI(buf []byte, iri string) []byte {
	buf = append(buf, '<')
	for i := range len(iri) {
		if c := iri[i]; forbiddenInIRI[c] {
			buf = appendEscape(buf, c)
		} else {
			buf = append(buf, c)
		}
	}
	return append(buf, '>')
}

func appendQuoted(buf []byte, text string) []byte {
	buf = append(buf, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			buf = append(buf, '\\', c)
		case c == '\n':
			buf = append(buf, `\n`...)
		case c == '\r':
			buf = append(buf, `\r`...)
		case c == '\t':
			buf = append(buf, `\t`...)
		case c < ' ' || c == 0x7f:
			buf = appendEscape(buf, c)
		default:
			buf = append(buf, c)
		}
	}
	return append(buf, '"')
}

func appendEscape(buf []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(buf, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
}

// A Triple is one statement.
type Triple struct{ S, P, O Term }

// String returns the statement as a line of N-Triples, without the line break.
func (t Triple) String() string { return Quad{Triple: t}.String() }

// A Quad is a statement in a graph. A zero G is the default graph.
type Quad struct {
	Triple
	G Term
}

// String returns the statement as a line of N-Quads, without the line break.
func (q Quad) String() string { return string(q.Append(nil)) }

// Append appends the statement to buf in N-Quads syntax, without the line break.
func (q Quad) Append(buf []byte) []byte {
	buf = append(q.S.Append(buf), ' ')
	buf = append(q.P.Append(buf), ' ')
	buf = append(q.O.Append(buf), ' ')
	if !q.G.IsZero() {
		buf = append(q.G.Append(buf), ' ')
	}
	return append(buf, '.')
}
