// Package parser reads SPARQL 1.1 queries and updates, and translates them to the algebra
// (SPARQL 1.1 Query, sections 18.2 and 19).
package parser

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
)

const (
	// DefaultDepth is how deep brackets of any kind may nest, unless the options say otherwise.
	DefaultDepth = 128
	// MaxParts bounds the patterns, operators and variables of a query
	// together, and with them the work and the stack of every later stage.
	// The constants of VALUES and IN are free.
	MaxParts = 5000
)

// What an Error wraps when the text is valid SPARQL that is not run here.
var (
	ErrUpdate  = errors.New("this is SPARQL Update, and a query only reads")
	ErrService = errors.New("SERVICE is not accepted: a query never reaches another server")
)

// An Error says where a query is wrong and why. Lines and columns count from 1.
type Error struct {
	Line, Column int
	Message      string
	// TooDeep says that the query nests deeper than it may.
	TooDeep bool
	cause   error
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

func (e *Error) Unwrap() error { return e.cause }

// Options say what a query may take for granted. Its own BASE and PREFIX win.
type Options struct {
	Base     string
	Prefixes rdf.Prefixes
	// MaxDepth is zero for [DefaultDepth].
	MaxDepth int
}

// A parser is a recursive-descent parser with one token of look-ahead. Its fail methods
// panic with an *Error, which Parse recovers.
type parser struct {
	src string
	pos int
	tok token

	query       *algebra.Query
	predeclared rdf.Prefixes
	prefixes    rdf.Prefixes
	vars        map[string]algebra.Var
	scopes      algebra.Scopes

	// A blank node's label belongs to one basic graph pattern.
	blanks map[string]blankUse
	bgp    int // the one being read
	bgps   int

	// aggregates collects those of the query being read. It is nil where
	// none is allowed.
	aggregates *[]algebra.Aggregate
	inTemplate bool
	inData     bool // of an update, which is a list of statements and no work
	depth      int
	maxDepth   int
	parts      int
}

// Parse reads one query. Its error is an *Error.
func Parse(text string, opts Options) (q *algebra.Query, err error) {
	err = parse(text, opts, func(p *parser) {
		p.prologue()
		p.form()
		q = p.query
	})
	if err != nil {
		return nil, err
	}
	return q, nil
}

// parse runs read, which must take all of the text.
func parse(text string, opts Options, read func(*parser)) (err error) {
	p := &parser{
		src:         strings.TrimPrefix(text, "\ufeff"),
		query:       &algebra.Query{Base: opts.Base, Names: make([]string, 1, 8)},
		predeclared: opts.Prefixes,
		maxDepth:    cmp.Or(opts.MaxDepth, DefaultDepth),
		prefixes:    rdf.Prefixes{},
		vars:        map[string]algebra.Var{},
		scopes:      algebra.Scopes{},
	}
	// The descent unwinds by panic, which never leaves this function.
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r
			r.TooDeep = p.depth > p.maxDepth
		default:
			panic(r)
		}
	}()
	p.checkEncoding()
	p.advance()
	read(p)
	if p.tok.kind != tEOF {
		p.unexpected("the end of the query")
	}
	return nil
}

func (p *parser) checkEncoding() {
	if utf8.ValidString(p.src) {
		return
	}
	for i, r := range p.src {
		if r == utf8.RuneError && !strings.HasPrefix(p.src[i:], "\ufffd") {
			p.failAt(i, "the query is not valid UTF-8")
		}
	}
}

func (p *parser) prologue() {
	for {
		switch {
		case p.accept("BASE"):
			p.query.Base = p.iriRef()
		case p.accept("PREFIX"):
			if p.tok.kind != tPrefixed || p.tok.text != "" {
				p.unexpected("a prefix that ends with a colon")
			}
			prefix := p.advance().extra
			p.prefixes[prefix] = p.iriRef()
		default:
			return
		}
	}
}

func (p *parser) errorAt(offset int, message string) *Error {
	before := p.src[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Message: message}
}

func (p *parser) failAt(offset int, format string, args ...any) {
	panic(p.errorAt(offset, fmt.Sprintf(format, args...)))
}

func (p *parser) fail(format string, args ...any) { p.failAt(p.tok.start, format, args...) }

func (p *parser) refuse(cause error) {
	err := p.errorAt(p.tok.start, cause.Error())
	err.cause = cause
	panic(err)
}

func (p *parser) unexpected(want string) {
	if p.tok.kind == tEOF {
		p.fail("expected %s, found the end of the query", want)
	}
	p.fail("expected %s, found %.40q", want, p.src[p.tok.start:p.tok.end])
}

// at reports whether the current token is the given keyword or symbol.
func (p *parser) at(text string) bool { return p.tok.kind >= tWord && p.tok.text == text }

// accept consumes the current token if it is the given keyword or symbol, and reports whether it did.
func (p *parser) accept(text string) bool {
	if !p.at(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(`"` + text + `"`)
	}
}

func (p *parser) open(bracket string) {
	p.depth++
	if p.depth > p.maxDepth {
		p.fail("the query nests deeper than %d levels; flatten it", p.maxDepth)
	}
	p.expect(bracket)
}

func (p *parser) close(bracket string) {
	p.depth--
	p.expect(bracket)
}

// countPart counts one pattern, operator or variable towards MaxParts.
func (p *parser) countPart() {
	p.parts++
	if p.parts > MaxParts && !p.inData {
		p.fail("the query has more than %d patterns, operators and variables; put long lists in VALUES or IN", MaxParts)
	}
}
