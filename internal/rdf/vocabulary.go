package rdf

// Namespaces of the standard vocabularies.
const (
	NS     = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
	RDFSNS = "http://www.w3.org/2000/01/rdf-schema#"
	OWLNS  = "http://www.w3.org/2002/07/owl#"
	XSDNS  = "http://www.w3.org/2001/XMLSchema#"
	SHNS   = "http://www.w3.org/ns/shacl#"
)

// Datatype IRIs.
const (
	LangString  = NS + "langString"
	XMLLiteral  = NS + "XMLLiteral"
	XSDString   = XSDNS + "string"
	XSDBoolean  = XSDNS + "boolean"
	XSDInteger  = XSDNS + "integer"
	XSDDecimal  = XSDNS + "decimal"
	XSDFloat    = XSDNS + "float"
	XSDDouble   = XSDNS + "double"
	XSDDate     = XSDNS + "date"
	XSDTime     = XSDNS + "time"
	XSDDateTime = XSDNS + "dateTime"
)

// Terms of the RDF and RDFS vocabularies.
var (
	Type          = NewIRI(NS + "type")
	First         = NewIRI(NS + "first")
	Rest          = NewIRI(NS + "rest")
	Nil           = NewIRI(NS + "nil")
	Label         = NewIRI(RDFSNS + "label")
	Comment       = NewIRI(RDFSNS + "comment")
	SubClassOf    = NewIRI(RDFSNS + "subClassOf")
	SubPropertyOf = NewIRI(RDFSNS + "subPropertyOf")
)
