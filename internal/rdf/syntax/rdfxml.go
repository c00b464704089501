package syntax

import (
	"encoding/xml"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
)

// An rdfxmlParser follows the grammar in section 7 of RDF 1.1 XML Syntax.
type rdfxmlParser struct {
	*xmlReader
	ids map[string]bool
}

// Names in the RDF namespace that belong to the syntax, or once did.
var syntaxNames = []string{"RDF", "ID", "about", "parseType", "resource", "nodeID", "datatype", "aboutEach", "aboutEachPrefix", "bagID"}

func readRDFXML(in io.Reader, doc *document) error {
	p := &rdfxmlParser{newXMLReader(in, doc), map[string]bool{}}
	roots := 0
	p.children(&element{base: doc.Base}, func(root *element) {
		roots++
		switch {
		case root.iri == rdf.NS+"RDF":
			p.children(root, func(e *element) { p.node(e) })
		case root.iri == rdf.OWLNS+"Ontology" && !slices.ContainsFunc(root.attributes, isRDFAttribute):
			p.fail("this is OWL/XML, which is not a syntax of RDF; save the ontology as RDF/XML or Turtle")
		default:
			p.node(root)
		}
	})
	if roots != 1 {
		p.fail("expected one root element, such as rdf:RDF, found %d", roots)
	}
	return p.err
}

func isRDFAttribute(a attribute) bool { return strings.HasPrefix(a.iri, rdf.NS) }

func (p *rdfxmlParser) add(s, pred, o rdf.Term, line int) {
	if p.err == nil {
		p.err = p.emit(Statement{rdf.Quad{Triple: rdf.Triple{S: s, P: pred, O: o}}, line})
	}
}

// name returns an element's or attribute's IRI, unless the syntax reserves it.
func (p *rdfxmlParser) name(iri, role string, alsoReserved ...string) rdf.Term {
	local, isRDF := strings.CutPrefix(iri, rdf.NS)
	if isRDF && (slices.Contains(syntaxNames, local) || slices.Contains(alsoReserved, local)) {
		p.fail("rdf:%s cannot be used as %s here", local, role)
	}
	if !rdf.ValidIRI(iri) {
		p.fail("%.60q cannot be used as %s, as it is not an absolute IRI; give it a namespace", iri, role)
	}
	return rdf.NewIRI(iri)
}

func (p *rdfxmlParser) resolve(e *element, ref string) rdf.Term {
	iri := rdf.Resolve(e.base, ref)
	if !rdf.ValidIRI(iri) {
		p.fail("%.60q is not an absolute IRI; write it in full, with spaces as %%20, or declare xml:base", iri)
	}
	return rdf.NewIRI(iri)
}

func (p *rdfxmlParser) checkNCName(name string) string {
	valid := name != ""
	for i, r := range name {
		valid = valid && (rdf.IsNameStart(r) || r == '_' || i > 0 && (rdf.IsNameChar(r) || r == '.'))
	}
	if !valid {
		p.fail("%.60q is not an XML name, which rdf:ID and rdf:nodeID need", name)
	}
	return name
}

// id takes the element's rdf:ID, and returns the zero Term if it has none.
func (p *rdfxmlParser) id(e *element) rdf.Term {
	id, ok := e.take("ID")
	if !ok {
		return rdf.Term{}
	}
	node := p.resolve(e, "#"+p.checkNCName(id))
	if p.ids[node.Value] {
		p.fail("rdf:ID %.60q is used twice; use rdf:about to say more of the same resource", id)
	}
	p.ids[node.Value] = true
	return node
}

// reference takes the IRI in one attribute or else the rdf:nodeID. Given both,
// it leaves the second, to be refused as a property.
func (p *rdfxmlParser) reference(e *element, attribute string) rdf.Term {
	if ref, ok := e.take(attribute); ok {
		return p.resolve(e, ref)
	}
	if label, ok := e.take("nodeID"); ok {
		return p.labelledBlank(p.checkNCName(label))
	}
	return rdf.Term{}
}

func (p *rdfxmlParser) node(e *element) rdf.Term {
	class := p.name(e.iri, "a node element", "li")
	subject := p.id(e)
	if subject.IsZero() {
		subject = p.reference(e, "about")
	}
	if subject.IsZero() {
		subject = p.freshBlank()
	}
	if e.iri != rdf.NS+"Description" {
		p.add(subject, rdf.Type, class, e.line)
	}
	p.propertyAttributes(e, subject)
	p.properties(e, subject)
	return subject
}

func (p *rdfxmlParser) propertyAttributes(e *element, subject rdf.Term) {
	for _, a := range e.attributes {
		if predicate := p.name(a.iri, "an attribute", "li", "Description"); predicate == rdf.Type {
			p.add(subject, predicate, p.resolve(e, a.value), e.line)
		} else {
			p.add(subject, predicate, e.literal(a.value), e.line)
		}
	}
}

func (p *rdfxmlParser) properties(parent *element, subject rdf.Term) {
	items := 0
	p.children(parent, func(e *element) {
		predicate := p.name(e.iri, "a property element", "Description")
		statement := p.id(e)
		if e.iri == rdf.NS+"li" {
			items++
			predicate = rdf.NewIRI(rdf.NS + "_" + strconv.Itoa(items))
		}
		object := p.object(e)
		p.add(subject, predicate, object, e.line)
		if !statement.IsZero() {
			p.add(statement, rdf.Type, rdf.NewIRI(rdf.NS+"Statement"), e.line)
			p.add(statement, rdf.NewIRI(rdf.NS+"subject"), subject, e.line)
			p.add(statement, rdf.NewIRI(rdf.NS+"predicate"), predicate, e.line)
			p.add(statement, rdf.NewIRI(rdf.NS+"object"), object, e.line)
		}
	})
}

// object reads the rest of a property element.
func (p *rdfxmlParser) object(e *element) rdf.Term {
	if parseType, ok := e.take("parseType"); ok {
		return p.parsedAs(parseType, e)
	}
	datatype, typed := e.take("datatype")
	object := p.reference(e, "resource")
	if !object.IsZero() || len(e.attributes) > 0 {
		if typed {
			p.fail("rdf:datatype cannot be used with other attributes")
		}
		if object.IsZero() {
			object = p.freshBlank()
		}
		p.propertyAttributes(e, object)
		p.children(e, func(*element) { p.fail("a property element whose attributes give its object must be empty") })
		return object
	}
	var text strings.Builder
	p.content(e, func(token xml.Token) {
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case *element:
			if typed || !object.IsZero() {
				p.fail("a property element holds one value; repeat the property for another")
			}
			object = p.node(token)
		}
	})
	switch {
	case !object.IsZero():
		p.refuseText(text.String())
		return object
	case typed:
		return rdf.NewLiteral(text.String(), p.resolve(e, datatype).Value)
	}
	return e.literal(text.String())
}

func (p *rdfxmlParser) parsedAs(parseType string, e *element) rdf.Term {
	if len(e.attributes) > 0 {
		p.fail("rdf:parseType cannot be used with the attribute <%.80s>", e.attributes[0].iri)
	}
	switch parseType {
	case "Resource":
		node := p.freshBlank()
		p.properties(e, node)
		return node
	case "Collection":
		var members []rdf.Term
		p.children(e, func(member *element) { members = append(members, p.node(member)) })
		list := rdf.Nil
		for _, member := range slices.Backward(members) {
			cell := p.freshBlank()
			p.add(cell, rdf.First, member, e.line)
			p.add(cell, rdf.Rest, list, e.line)
			list = cell
		}
		return list
	}
	var literal strings.Builder
	p.canonical(&literal, e, nil)
	return rdf.NewLiteral(literal.String(), rdf.XMLLiteral)
}
