package parser

import (
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
)

// ParseUpdate reads the operations of SPARQL 1.1 Update that change the statements of the default graph. Its error is an *Error.
func ParseUpdate(text string, opts Options) (operations []algebra.Modification, err error) {
	err = parse(text, opts, func(p *parser) {
		for more := true; more; more = p.accept(";") {
			p.prologue()
			if p.tok.kind == tEOF {
				return
			}
			p.query = &algebra.Query{Base: p.query.Base, Names: make([]string, 1)}
			p.vars = map[string]algebra.Var{}
			p.scopes = algebra.Scopes{}
			operations = append(operations, p.modification())
		}
	})
	if err != nil {
		return nil, err
	}
	return operations, nil
}

func (p *parser) modification() (m algebra.Modification) {
	where := join(nil)
	switch deletes := p.at("DELETE"); {
	case !deletes && !p.at("INSERT") && slices.ContainsFunc(updateKeywords, p.at):
		p.fail("%s is about whole graphs; use INSERT DATA, DELETE DATA, or DELETE and INSERT with WHERE", p.tok.text)
	case !p.accept("DELETE") && !p.accept("INSERT"):
		p.unexpected("INSERT or DELETE")
	case p.accept("DATA"):
		if triples := p.data(deletes); deletes {
			m.Delete = triples
		} else {
			m.Insert = triples
		}
	case deletes && p.accept("WHERE"):
		m.Delete = p.updateTemplate(true)
		where = &algebra.BGP{Triples: m.Delete}
	default:
		if deletes {
			m.Delete = p.updateTemplate(true)
		}
		if !deletes || p.accept("INSERT") {
			m.Insert = p.updateTemplate(false)
		}
		p.expect("WHERE")
		where = p.group()
	}
	p.query.Select = &algebra.Select{Input: where, Vars: p.named(p.scopes.Of(where).Possible), Limit: -1}
	m.Where = p.query
	return m
}

// data reads statements without variables, of any number.
func (p *parser) data(deletes bool) []algebra.Triple {
	start := p.tok.start
	parts := p.parts
	p.inData = true
	triples := p.updateTemplate(deletes)
	p.inData = false
	p.parts = parts + 1
	if len(p.query.Names) > 1 {
		p.failAt(start, "DATA cannot hold a variable; leave out DATA, and add a WHERE")
	}
	if slices.ContainsFunc(triples, func(t algebra.Triple) bool { return t.S.Term.Kind == rdf.Literal }) {
		p.failAt(start, "a literal cannot be the subject of a statement")
	}
	return triples
}

func (p *parser) updateTemplate(deletes bool) []algebra.Triple {
	start := p.tok.start
	p.inTemplate = true
	triples := p.template()
	p.inTemplate = false
	p.blanks = nil
	if deletes && slices.ContainsFunc(triples, func(t algebra.Triple) bool { return t.S.Term.Kind == rdf.Blank || t.O.Term.Kind == rdf.Blank }) {
		p.failAt(start, "DELETE cannot name a blank node; match it with a variable")
	}
	return triples
}
