package parser

import (
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
)

// A tripleBlock gathers triple patterns.
type tripleBlock struct {
	*parser
	triples []algebra.Triple
	unions  []algebra.Pattern // from paths with alternatives
	paths   bool              // whether property paths are allowed
}

// template reads the braces after CONSTRUCT.
func (p *parser) template() []algebra.Triple {
	b := tripleBlock{parser: p}
	p.open("{")
	for !p.at("}") {
		if p.at("GRAPH") {
			p.fail("only the default graph can be written; leave out GRAPH")
		}
		b.sameSubject()
		if !p.accept(".") && !p.at("GRAPH") {
			break
		}
	}
	p.close("}")
	return b.triples
}

func (b *tripleBlock) sameSubject() {
	before := len(b.triples) + len(b.unions)
	subject := b.node("a subject")
	if len(b.triples)+len(b.unions) == before || b.atVerb() {
		b.properties(subject)
	}
}

func (b *tripleBlock) atVerb() bool {
	return b.tok.kind == tVar || b.atIRI() || b.at("a") || b.paths && (b.at("^") || b.at("!") || b.at("("))
}

func (b *tripleBlock) properties(subject algebra.Node) {
	for {
		if !b.atVerb() {
			b.unexpected("a predicate")
		}
		t := algebra.Triple{S: subject}
		switch {
		case b.tok.kind == tVar:
			t.P.Var = b.variable()
		case b.paths:
			t.Path = b.path()
		default:
			t.P.Term = b.link().IRI
		}
		for more := true; more; more = b.accept(",") {
			t.O = b.node("an object")
			b.add(t)
		}
		if !b.at(";") {
			return
		}
		for b.at(";") {
			b.advance()
		}
		if !b.atVerb() {
			return
		}
	}
}

// patterns empties the block and returns what is to be joined.
func (b *tripleBlock) patterns() []algebra.Pattern {
	list := b.unions
	if b.triples != nil {
		list = append(list, &algebra.BGP{Triples: b.triples})
	}
	b.triples = nil
	b.unions = nil
	return list
}

// add turns the path operators that keep duplicates into plain patterns
// (section 18.2.2.4), so that those that remain are all sets of pairs.
func (b *tripleBlock) add(t algebra.Triple) {
	path := t.Path
	switch {
	case path == nil, path.Kind > algebra.Alternative: // a repetition or a negated set stays a path
		b.countPart()
		b.triples = append(b.triples, t)
	case path.Kind == algebra.Link:
		b.add(algebra.Triple{S: t.S, P: algebra.Node{Term: path.IRI}, O: t.O})
	case path.Kind == algebra.Inverse:
		b.add(algebra.Triple{S: t.O, Path: path.Parts[0], O: t.S})
	case path.Kind == algebra.Alternative:
		union := &algebra.Union{}
		for _, part := range path.Parts {
			branch := tripleBlock{parser: b.parser}
			branch.add(algebra.Triple{S: t.S, Path: part, O: t.O})
			union.Parts = append(union.Parts, join(branch.patterns()))
		}
		b.unions = append(b.unions, union)
	default: // a Sequence, the only kind left
		for i, part := range path.Parts {
			next := t.O
			if i < len(path.Parts)-1 {
				next = b.newBlank()
			}
			b.add(algebra.Triple{S: t.S, Path: part, O: next})
			t.S = next
		}
	}
}

func (b *tripleBlock) node(want string) algebra.Node {
	switch {
	case b.tok.kind == tVar:
		return algebra.Node{Var: b.variable()}
	case b.tok.kind == tBlank:
		return b.labelledBlank()
	case b.at("["):
		b.open("[")
		node := b.newBlank()
		if !b.at("]") {
			b.properties(node)
		}
		b.close("]")
		return node
	case b.at("("):
		return b.collection()
	}
	return algebra.Node{Term: b.constant(want)}
}

func (b *tripleBlock) collection() algebra.Node {
	b.open("(")
	cell := func() algebra.Node {
		if b.at(")") {
			return algebra.Node{Term: rdf.Nil}
		}
		return b.newBlank()
	}
	head := cell()
	for current := head; !b.at(")"); {
		b.add(algebra.Triple{S: current, P: algebra.Node{Term: rdf.First}, O: b.node("a member of the list")})
		next := cell()
		b.add(algebra.Triple{S: current, P: algebra.Node{Term: rdf.Rest}, O: next})
		current = next
	}
	b.close(")")
	return head
}

func (p *parser) path() *algebra.Path {
	return p.pathList(algebra.Alternative, "|", func() *algebra.Path {
		return p.pathList(algebra.Sequence, "/", p.pathStep)
	})
}

func (p *parser) pathList(kind algebra.PathKind, separator string, part func() *algebra.Path) *algebra.Path {
	first := part()
	if !p.at(separator) {
		return first
	}
	list := wrap(kind, first)
	for p.accept(separator) {
		p.countPart()
		list.Parts = append(list.Parts, part())
	}
	return list
}

func wrap(kind algebra.PathKind, parts ...*algebra.Path) *algebra.Path {
	return &algebra.Path{Kind: kind, Parts: parts}
}

func (p *parser) pathStep() (path *algebra.Path) {
	inverse := p.accept("^")
	switch {
	case p.accept("!"):
		path = p.negatedSet()
	case p.at("("):
		p.open("(")
		path = p.path()
		p.close(")")
	default:
		path = p.link()
	}
	switch {
	case p.accept("?"):
		path = wrap(algebra.ZeroOrOne, path)
	case p.accept("*"):
		path = wrap(algebra.ZeroOrMore, path)
	case p.accept("+"):
		path = wrap(algebra.OneOrMore, path)
	}
	if inverse {
		return wrap(algebra.Inverse, path)
	}
	return path
}

func (p *parser) link() *algebra.Path {
	if p.accept("a") {
		return &algebra.Path{IRI: rdf.Type}
	}
	return &algebra.Path{IRI: p.iri()}
}

func (p *parser) negatedSet() *algebra.Path {
	forward := wrap(algebra.Negated)
	backward := wrap(algebra.Negated)
	member := func() {
		set := forward
		if p.accept("^") {
			set = backward
		}
		p.countPart()
		set.Parts = append(set.Parts, p.link())
	}
	if p.accept("(") {
		for more := !p.at(")"); more; more = p.accept("|") {
			member()
		}
		p.expect(")")
	} else {
		member()
	}
	switch {
	case backward.Parts == nil:
		return forward
	case forward.Parts == nil:
		return wrap(algebra.Inverse, backward)
	}
	return wrap(algebra.Alternative, forward, wrap(algebra.Inverse, backward))
}
