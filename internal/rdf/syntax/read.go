package syntax

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
)

// DefaultMaxDepth is how deeply brackets or elements may nest unless Options say otherwise.
const DefaultMaxDepth = 128

// Options adjust reading. The zero value reads a document that stands by itself.
type Options struct {
	// Base resolves relative IRIs. Without one, a relative IRI is an error.
	Base string
	// Prefixes are declared before a Turtle, TriG or JSON-LD document starts. It may redeclare them.
	Prefixes rdf.Prefixes
	// KeepLabel chooses the blank node labels that stay as written. If it is nil, none does.
	KeepLabel func(label string) bool
	// BlankPrefix, followed by a count, labels all other blank nodes. It defaults
	// to a random one, so that no two readings share a blank node.
	BlankPrefix string
	// Contexts holds the JSON-LD contexts that a document may name. Any other is an error.
	Contexts rdf.Documents[[]byte]
	// MaxDepth limits nesting.
	MaxDepth int
}

// A Statement is a quad and the line on which its object starts. JSON-LD has
// no lines to give, and leaves 0.
type Statement struct {
	rdf.Quad
	Line int
}

// An Error is a mistake in a document. Line and Column count from 1, and are 0 if unknown.
type Error struct {
	Line, Column int
	Message      string
}

const tooDeep = "nesting is deeper than the limit of "

// TooDeep reports whether the document nests deeper than it may.
func (e *Error) TooDeep() bool { return strings.HasPrefix(e.Message, tooDeep) }

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Read calls emit for each statement of a document, and returns the prefixes
// that the document declares. It stops at the first error: an *Error, or what r
// or emit returned. A statement's strings may pin a block of the input, so to
// keep a few out of many, intern or clone them.
func Read(r io.Reader, f Format, opts Options, emit func(Statement) error) (rdf.Prefixes, error) {
	if opts.Base != "" && !rdf.ValidIRI(opts.Base) {
		return nil, fmt.Errorf("the base %q is not an absolute IRI, such as https://example.org/", opts.Base)
	}
	opts.MaxDepth = cmp.Or(opts.MaxDepth, DefaultMaxDepth)
	if opts.BlankPrefix == "" {
		opts.BlankPrefix = "b" + strings.ToLower(rand.Text()[:16]) + "_"
	}
	in := bufio.NewReader(r)
	start, err := in.Peek(len(byteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == byteOrderMark {
		_, _ = in.Discard(len(start)) // they are in the buffer
	}
	doc := &document{Options: opts, emit: emit, declared: rdf.Prefixes{}, blanks: map[string]rdf.Term{}}
	switch f {
	case Turtle, TriG, NTriples, NQuads:
		err = readTurtle(in, f, doc)
	case RDFXML:
		err = readRDFXML(in, doc)
	case JSONLD:
		err = readJSONLD(in, doc)
	default:
		err = fmt.Errorf("%q is not an RDF syntax", f)
	}
	return doc.declared, err
}

// Parse returns the triples of a document that has no named graphs.
func Parse(text string, f Format, opts Options) ([]rdf.Triple, error) {
	var triples []rdf.Triple
	_, err := Read(strings.NewReader(text), f, opts, func(s Statement) error {
		if !s.G.IsZero() {
			return &Error{s.Line, 1, fmt.Sprintf("found the named graph %v where only the default graph can be used", s.G)}
		}
		triples = append(triples, s.Triple)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return triples, nil
}

const byteOrderMark = "\uFEFF"

// A document is what every reader keeps while it reads one.
type document struct {
	Options
	emit       func(Statement) error
	declared   rdf.Prefixes
	blanks     map[string]rdf.Term
	blankCount int
}

func (d *document) freshBlank() rdf.Term {
	d.blankCount++
	return rdf.NewBlank(d.BlankPrefix + strconv.Itoa(d.blankCount))
}

func (d *document) labelledBlank(label string) rdf.Term {
	node, ok := d.blanks[label]
	if ok {
		return node
	}
	if d.KeepLabel != nil && rdf.IsLocalName(label) && d.KeepLabel(label) {
		return rdf.NewBlank(label)
	}
	node = d.freshBlank()
	d.blanks[strings.Clone(label)] = node
	return node
}

func (d *document) tooDeep() string {
	return fmt.Sprintf(tooDeep+"%d; name the inner nodes and describe them separately", d.MaxDepth)
}

// langTagLength measures the language tag at the start of s.
func langTagLength(s string) (n int) {
	digits := false // allowed after the first subtag
	for i := range len(s) {
		switch c := s[i]; {
		case 'a' <= c|0x20 && c|0x20 <= 'z' || digits && '0' <= c && c <= '9':
			n = i + 1
		case c == '-' && n == i && n > 0:
			digits = true
		default:
			return n
		}
	}
	return n
}
