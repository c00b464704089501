package syntax

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/ontogate/ontogate/internal/rdf"
)

// An xmlReader walks XML elements with their namespaces, base and language. It
// resolves prefixes itself, because an XML literal needs them as written.
// Its first error sticks and ends every walk.
type xmlReader struct {
	*document
	decoder *xml.Decoder
	err     error
}

// An element is an open XML element, with the namespaces, base and language in force in it.
type element struct {
	raw        xml.StartElement
	parent     *element
	namespaces map[string]string // those that it declares
	iri        string
	attributes []attribute // without those that belong to XML
	base, lang string
	line       int
	depth      int
}

type attribute struct{ iri, value string }

// maxEntityBytes bounds an entity's text, so that a small file cannot expand into a huge one.
const maxEntityBytes = 1024

func newXMLReader(in io.Reader, doc *document) *xmlReader {
	decoder := xml.NewDecoder(in)
	decoder.Entity = map[string]string{}
	decoder.CharsetReader = func(name string, in io.Reader) (io.Reader, error) {
		encoding, err := ianaindex.IANA.Encoding(name)
		if err != nil || encoding == nil {
			encoding, err = htmlindex.Get(name) // the names that browsers take, such as utf8
		}
		if err != nil {
			return nil, errors.New("unknown encoding; save the file as UTF-8")
		}
		return encoding.NewDecoder().Reader(in), nil
	}
	return &xmlReader{document: doc, decoder: decoder}
}

func (x *xmlReader) fail(format string, args ...any) {
	if x.err == nil {
		line, column := x.decoder.InputPos()
		x.err = &Error{line, column, fmt.Sprintf(format, args...)}
	}
}

// content visits what e holds, up to its end tag. A child element comes as an
// *element, whose content the visitor must read.
func (x *xmlReader) content(e *element, visit func(xml.Token)) {
	for x.err == nil {
		line, _ := x.decoder.InputPos()
		token, err := x.decoder.RawToken()
		if err != nil {
			x.handleReadError(e, err)
			return
		}
		switch token := token.(type) {
		case xml.StartElement:
			child := x.enter(e, token, line)
			if x.err == nil {
				visit(child)
			}
		case xml.EndElement:
			if token.Name != e.raw.Name {
				x.fail("</%.60s> does not close <%.60s>", qualifiedName(token.Name), qualifiedName(e.raw.Name))
			}
			return
		case xml.Directive:
			x.declareEntities(string(token))
		default:
			visit(token)
		}
	}
}

func (x *xmlReader) handleReadError(e *element, err error) {
	var syntaxErr *xml.SyntaxError
	switch {
	case errors.As(err, &syntaxErr):
		x.fail("this is not well-formed XML: %s", syntaxErr.Msg)
	case !errors.Is(err, io.EOF):
		x.err = err
	case e.parent != nil:
		x.fail("<%.60s>, which opens on line %d, is never closed", qualifiedName(e.raw.Name), e.line)
	}
}

// children visits the elements in e, which may hold no text.
func (x *xmlReader) children(e *element, visit func(*element)) {
	x.content(e, func(token xml.Token) {
		switch token := token.(type) {
		case *element:
			visit(token)
		case xml.CharData:
			x.refuseText(string(token))
		}
	})
}

func (x *xmlReader) refuseText(text string) {
	text = strings.Trim(text, " \t\r\n")
	if text != "" {
		x.fail("expected an XML element, found the text %.30q", text)
	}
}

var (
	entityDeclaration = regexp.MustCompile(`<!ENTITY\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')`)
	entityReference   = regexp.MustCompile(`&[^&;]+;`)
)

// declareEntities honours internal entities, with which OWL editors abbreviate namespaces.
func (x *xmlReader) declareEntities(doctype string) {
	for _, m := range entityDeclaration.FindAllStringSubmatch(doctype, -1) {
		text := m[2] + m[3]
		if len(text) <= maxEntityBytes {
			text = entityReference.ReplaceAllStringFunc(text, func(ref string) string {
				if known, ok := x.decoder.Entity[ref[1:len(ref)-1]]; ok {
					return known
				}
				return html.UnescapeString(ref)
			})
		}
		if len(text) > maxEntityBytes {
			x.fail("the entity %.60s is longer than the limit of %d bytes; write its text in place", m[1], maxEntityBytes)
			return
		}
		x.decoder.Entity[m[1]] = text
	}
}

func (x *xmlReader) enter(parent *element, raw xml.StartElement, line int) *element {
	e := &element{raw: raw, parent: parent, base: parent.base, lang: parent.lang, line: line, depth: parent.depth + 1}
	if e.depth > x.MaxDepth {
		x.fail("%s", x.tooDeep())
	}
	for _, a := range raw.Attr {
		switch {
		case a.Name == xml.Name{Local: "xmlns"}:
			e.declare("", a.Value)
		case a.Name.Space == "xmlns":
			e.declare(a.Name.Local, a.Value)
			x.declared[a.Name.Local] = a.Value
		case a.Name == xml.Name{Space: "xml", Local: "base"}:
			e.base = rdf.Resolve(parent.base, a.Value)
		case a.Name == xml.Name{Space: "xml", Local: "lang"}:
			e.lang = a.Value
			if langTagLength(e.lang) != len(e.lang) {
				x.fail(`%.30q is not a language tag such as "en-GB"`, e.lang)
			}
		}
	}
	e.iri = x.namespace(e, raw.Name.Space) + raw.Name.Local
	for _, a := range raw.Attr {
		switch {
		case strings.HasPrefix(strings.ToLower(cmp.Or(a.Name.Space, a.Name.Local)), "xml"):
		case a.Name.Space != "":
			e.attributes = append(e.attributes, attribute{x.namespace(e, a.Name.Space) + a.Name.Local, a.Value})
		case slices.Contains([]string{"ID", "about", "resource", "parseType", "type"}, a.Name.Local):
			e.attributes = append(e.attributes, attribute{rdf.NS + a.Name.Local, a.Value}) // as the first RDF specification allowed
		default:
			e.attributes = append(e.attributes, attribute{a.Name.Local, a.Value})
		}
	}
	return e
}

func (e *element) declare(prefix, namespace string) {
	if e.namespaces == nil {
		e.namespaces = map[string]string{}
	}
	e.namespaces[prefix] = namespace
}

func (x *xmlReader) namespace(e *element, prefix string) string {
	for ; e != nil; e = e.parent {
		if namespace, ok := e.namespaces[prefix]; ok {
			return namespace
		}
	}
	if prefix != "" {
		x.fail(`the prefix "%.60s" is not declared; add an attribute xmlns:%.60s="…"`, prefix, prefix)
	}
	return ""
}

// take removes an attribute of the RDF namespace, and returns its value.
func (e *element) take(local string) (string, bool) {
	for i, a := range e.attributes {
		if name, ok := strings.CutPrefix(a.iri, rdf.NS); ok && name == local {
			e.attributes = slices.Delete(e.attributes, i, i+1)
			return a.value, true
		}
	}
	return "", false
}

func (e *element) literal(text string) rdf.Term {
	if e.lang != "" {
		return rdf.NewLangString(text, e.lang)
	}
	return rdf.NewString(text)
}

func qualifiedName(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

var (
	canonicalText  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")
	canonicalValue = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "\t", "&#x9;", "\n", "&#xA;", "\r", "&#xD;")
)

// canonical writes e's content as Exclusive XML Canonicalization does, given
// the namespaces that are already declared in out.
func (x *xmlReader) canonical(out *strings.Builder, e *element, declared map[string]string) {
	x.content(e, func(token xml.Token) {
		switch token := token.(type) {
		case xml.CharData:
			out.WriteString(canonicalText.Replace(string(token)))
		case xml.Comment:
			fmt.Fprintf(out, "<!--%s-->", token)
		case xml.ProcInst:
			fmt.Fprintf(out, "<?%s?>", strings.TrimSpace(token.Target+" "+string(token.Inst)))
		case *element:
			x.canonical(out, token, x.canonicalTag(out, token, declared))
			fmt.Fprintf(out, "</%s>", qualifiedName(token.raw.Name))
		}
	})
}

func (x *xmlReader) canonicalTag(out *strings.Builder, e *element, outer map[string]string) map[string]string {
	used := map[string]string{e.raw.Name.Space: x.namespace(e, e.raw.Name.Space)}
	var attributes []xml.Attr
	for _, a := range e.raw.Attr {
		if a.Name.Space == "xmlns" || a.Name == (xml.Name{Local: "xmlns"}) {
			continue
		}
		attributes = append(attributes, a)
		if a.Name.Space != "" && a.Name.Space != "xml" {
			used[a.Name.Space] = x.namespace(e, a.Name.Space)
		}
	}
	namespaceOf := func(a xml.Attr) string {
		switch a.Name.Space {
		case "":
			return ""
		case "xml":
			return "http://www.w3.org/XML/1998/namespace"
		}
		return used[a.Name.Space]
	}
	slices.SortFunc(attributes, func(a, b xml.Attr) int {
		return cmp.Or(cmp.Compare(namespaceOf(a), namespaceOf(b)), cmp.Compare(a.Name.Local, b.Name.Local))
	})
	out.WriteString("<" + qualifiedName(e.raw.Name))
	declared := map[string]string{}
	maps.Copy(declared, outer)
	for _, prefix := range slices.Sorted(maps.Keys(used)) {
		if declared[prefix] != used[prefix] {
			declared[prefix] = used[prefix]
			fmt.Fprintf(out, ` %s="%s"`, strings.TrimSuffix("xmlns:"+prefix, ":"), canonicalValue.Replace(used[prefix]))
		}
	}
	for _, a := range attributes {
		fmt.Fprintf(out, ` %s="%s"`, qualifiedName(a.Name), canonicalValue.Replace(a.Value))
	}
	out.WriteString(">")
	return declared
}
