package rdf_test

import (
	"testing"

	"github.com/ontogate/ontogate/internal/rdf"
)

func TestTheLongestNamespaceThatFitsWins(t *testing.T) {
	prefixes := rdf.Prefixes{"z": "urn:a/", "a": "urn:a/", "long": "urn:a/b", "xsd": rdf.XSDNS}
	for term, want := range map[rdf.Term]string{
		rdf.NewIRI("urn:a/x"):                     "a:x",
		rdf.NewIRI("urn:a/bc"):                    "long:c",
		rdf.NewIRI("urn:a/b-c"):                   "a:b-c",
		rdf.NewIRI("urn:a/"):                      "a:",
		rdf.NewIRI("urn:a/x/y"):                   "<urn:a/x/y>",
		rdf.NewIRI("urn:"):                        "<urn:>",
		rdf.NewString("urn:a/x"):                  `"urn:a/x"`,
		rdf.NewLiteral("01", rdf.XSDInteger):      "01",
		rdf.NewLiteral("2024-01-02", rdf.XSDDate): `"2024-01-02"^^xsd:date`,
	} {
		if one, many := prefixes.Format(term), prefixes.Abbreviator().Format(term); one != want || many != want {
			t.Errorf("%v: got %s and %s, want %s", term, one, many, want)
		}
	}
}
