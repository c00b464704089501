package syntax

import (
	"bufio"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// An UnwritableError says that a graph has a term which a syntax cannot hold. Nothing has been written.
type UnwritableError struct{ Term rdf.Term }

func (e *UnwritableError) Error() string {
	return fmt.Sprintf("RDF/XML cannot hold %.100s; use another syntax, such as Turtle", e.Term)
}

// writeRDFXML writes one rdf:Description for each subject.
func writeRDFXML(out *bufio.Writer, g *store.Graph) error {
	dict := g.Dict()
	prefixes := map[string]string{rdf.NS: "rdf"}
	elements := map[store.ID]string{}
	header := `<?xml version="1.0" encoding="utf-8"?>` + "\n<rdf:RDF xmlns:rdf=" + quoteXML(rdf.NS)
	for t := range g.Scan(store.Any, store.Any, store.Any) {
		if o := dict.Term(t.O); strings.ContainsFunc(o.Value, notInXML) {
			return &UnwritableError{o}
		}
		if elements[t.P] != "" {
			continue
		}
		namespace, local := splitXMLName(dict.Term(t.P).Value)
		if local == "" {
			return &UnwritableError{dict.Term(t.P)}
		}
		if prefixes[namespace] == "" {
			prefixes[namespace] = fmt.Sprint("ns", len(prefixes))
			header += "\n  xmlns:" + prefixes[namespace] + "=" + quoteXML(namespace)
		}
		elements[t.P] = prefixes[namespace] + ":" + local
	}
	fmt.Fprintf(out, "%s>\n", header)
	for _, subject := range sortedSubjects(dict, g) {
		fmt.Fprintf(out, "  <rdf:Description %s>\n", referenceXML("about", dict.Term(subject)))
		for _, t := range sortedFacts(dict, g, subject) {
			switch o := dict.Term(t.O); {
			case o.Kind != rdf.Literal:
				fmt.Fprintf(out, "    <%s %s/>\n", elements[t.P], referenceXML("resource", o))
			case o.Lang != "":
				fmt.Fprintf(out, "    <%s xml:lang=%s>%s</%[1]s>\n", elements[t.P], quoteXML(o.Lang), escapeXML(o.Value))
			case o.Datatype != rdf.XSDString:
				fmt.Fprintf(out, "    <%s rdf:datatype=%s>%s</%[1]s>\n", elements[t.P], quoteXML(o.Datatype), escapeXML(o.Value))
			default:
				fmt.Fprintf(out, "    <%s>%s</%[1]s>\n", elements[t.P], escapeXML(o.Value))
			}
		}
		fmt.Fprintln(out, "  </rdf:Description>")
	}
	fmt.Fprintln(out, "</rdf:RDF>")
	return nil
}

func notInXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

// splitXMLName returns the longest end of an IRI that is an XML name, and what goes before it.
func splitXMLName(iri string) (namespace, local string) {
	start := len(iri)
	for i := len(iri); i > 0; {
		r, size := utf8.DecodeLastRuneInString(iri[:i])
		if !rdf.IsNameChar(r) && r != '.' {
			break
		}
		i -= size
		if rdf.IsNameStart(r) || r == '_' {
			start = i
		}
	}
	return iri[:start], iri[start:]
}

// referenceXML returns the attribute for a resource. A blank node's label may start with a digit, which an XML name may not.
func referenceXML(attribute string, t rdf.Term) string {
	if t.Kind != rdf.Blank {
		return "rdf:" + attribute + "=" + quoteXML(t.Value)
	}
	if before, _ := splitXMLName(t.Value); before != "" || strings.HasPrefix(t.Value, "_") {
		t.Value = "_" + hex.EncodeToString([]byte(t.Value))
	}
	return "rdf:nodeID=" + quoteXML(t.Value)
}

func escapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // into memory
	return escaped.String()
}

func quoteXML(text string) string { return `"` + escapeXML(text) + `"` }
