package parser

import (
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
)

func (p *parser) newVar(name string) algebra.Var {
	p.countPart()
	p.query.Names = append(p.query.Names, name)
	return algebra.Var(len(p.query.Names) - 1)
}

func (p *parser) variable() algebra.Var {
	if p.tok.kind != tVar {
		p.unexpected("a variable")
	}
	name := p.advance().text
	v, ok := p.vars[name]
	if !ok {
		v = p.newVar(name)
		p.vars[name] = v
	}
	return v
}

// named lists the variables of s that the query spells out.
func (p *parser) named(s algebra.VarSet) (vars []algebra.Var) {
	for v := range s.All() {
		if p.query.Names[v] != "" {
			vars = append(vars, v)
		}
	}
	return vars
}

func (p *parser) atIRI() bool { return p.tok.kind == tIRI || p.tok.kind == tPrefixed }

func (p *parser) iriRef() string {
	if p.tok.kind != tIRI {
		p.unexpected("an IRI in angle brackets")
	}
	iri := rdf.Resolve(p.query.Base, p.tok.text)
	if !rdf.IsAbsolute(iri) {
		p.fail("the IRI <%s> is relative; write it in full or declare a BASE", iri)
	}
	if !rdf.ValidIRI(iri) {
		p.fail("%q is not a valid IRI", iri)
	}
	p.advance()
	return iri
}

func (p *parser) iri() rdf.Term {
	if !p.atIRI() {
		p.unexpected("an IRI")
	}
	if p.tok.kind == tIRI {
		return rdf.NewIRI(p.iriRef())
	}
	namespace, ok := p.prefixes[p.tok.extra]
	if !ok {
		namespace, ok = p.predeclared[p.tok.extra]
	}
	if !ok {
		p.fail("the prefix %[1]s: is not declared; add PREFIX %[1]s: <…>", p.tok.extra)
	}
	return rdf.NewIRI(namespace + p.advance().text)
}

// constant reads an IRI or a literal, or fails saying that want was expected.
func (p *parser) constant(want string) rdf.Term {
	switch {
	case p.atIRI():
		return p.iri()
	case p.tok.kind == tNumber:
		number := p.advance()
		return rdf.NewLiteral(number.text, number.extra)
	case p.at("TRUE"), p.at("FALSE"):
		return rdf.NewLiteral(strings.ToLower(p.advance().text), rdf.XSDBoolean)
	case strings.HasPrefix(p.src[p.tok.start:], "<<"):
		p.fail("<< … >> is SPARQL-star (SPARQL 1.2), which is not supported")
	case p.tok.kind != tString:
		p.unexpected(want)
	}
	text := p.advance().text
	switch {
	case p.tok.kind == tLang:
		return rdf.NewLangString(text, p.advance().text)
	case p.accept("^^"):
		return rdf.NewLiteral(text, p.iri().Value)
	}
	return rdf.NewString(text)
}

func (p *parser) varOrIRI() algebra.Node {
	if p.tok.kind == tVar {
		return algebra.Node{Var: p.variable()}
	}
	return algebra.Node{Term: p.iri()}
}

type blankUse struct {
	node algebra.Node
	bgp  int
}

// newBlank returns a blank node in a template, and in a pattern the nameless
// variable that a blank node amounts to there.
func (p *parser) newBlank() algebra.Node {
	if p.inTemplate {
		p.countPart()
		return algebra.Node{Term: rdf.NewBlank(strconv.Itoa(p.parts))}
	}
	return algebra.Node{Var: p.newVar("")}
}

func (p *parser) labelledBlank() algebra.Node {
	use, ok := p.blanks[p.tok.text]
	if !ok {
		if p.blanks == nil {
			p.blanks = map[string]blankUse{}
		}
		use = blankUse{p.newBlank(), p.bgp}
		p.blanks[p.tok.text] = use
	}
	if use.bgp != p.bgp {
		p.fail("_:%s is used in two basic graph patterns; use a variable", p.tok.text)
	}
	p.advance()
	return use.node
}
