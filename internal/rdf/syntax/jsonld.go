package syntax

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/piprate/json-gold/ld"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// A jsonldParser turns an expanded document into statements. json-gold expands
// it; its own conversion is not used, because that relabels blank nodes and
// drops without a word every statement with an IRI that it dislikes.
type jsonldParser struct {
	*document
	err error
}

func readJSONLD(in io.Reader, doc *document) error {
	text, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	if err := checkJSON(text, doc); err != nil {
		return err
	}
	var input any
	if err := json.Unmarshal(text, &input); err != nil {
		return &Error{Message: err.Error()}
	}
	expanded, err := expand(input, doc)
	if err != nil {
		return err
	}
	p := &jsonldParser{document: doc}
	for _, node := range expanded {
		p.object(node, rdf.Term{})
	}
	return p.err
}

// checkJSON finds what decoding would get wrong in silence, or could not place.
func checkJSON(text []byte, doc *document) error {
	at := func(offset int64, message string) error {
		before := text[:max(offset-1, 0)]
		line := before[bytes.LastIndexByte(before, '\n')+1:]
		return &Error{bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(line) + 1, message}
	}
	if !utf8.Valid(text) {
		return &Error{Message: "the text is not UTF-8; save the file in that encoding"}
	}
	type level struct {
		keys   map[string]bool // nil in an array
		tokens int
	}
	stack := []level{{}}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		top := &stack[len(stack)-1]
		top.tokens++
		switch token := token.(type) {
		case json.Delim:
			switch token {
			case '{':
				stack = append(stack, level{keys: map[string]bool{}})
			case '[':
				stack = append(stack, level{})
			default:
				stack = stack[:len(stack)-1]
			}
			if len(stack)-1 > doc.MaxDepth {
				return at(decoder.InputOffset(), doc.tooDeep())
			}
		case string:
			if top.keys != nil && top.tokens%2 == 1 {
				if top.keys[token] {
					return at(decoder.InputOffset(), fmt.Sprintf("the key %.60q appears twice; put its values in one array", token))
				}
				top.keys[token] = true
			}
		case json.Number:
			if f, err := token.Float64(); err != nil || math.Abs(f) >= 1<<53 && !strings.ContainsAny(string(token), "eE") {
				return at(decoder.InputOffset(), fmt.Sprintf(`the number %.40s would lose digits; write it as {"@value": "…", "@type": "…"}`, token))
			}
		}
	}
	var syntaxErr *json.SyntaxError
	if err := json.Unmarshal(text, new(json.RawMessage)); errors.As(err, &syntaxErr) {
		return at(syntaxErr.Offset, "this is not JSON: "+err.Error())
	}
	return nil
}

// An offlineLoader has the contexts that it was given, and remembers one that it lacked.
type offlineLoader struct {
	contexts rdf.Documents[[]byte]
	missing  string
}

func (l *offlineLoader) LoadDocument(url string) (*ld.RemoteDocument, error) {
	text, found := l.contexts.Find(url)
	if !found {
		l.missing = url
		return nil, errors.ErrUnsupported
	}
	document := &ld.RemoteDocument{DocumentURL: url}
	return document, json.Unmarshal(text, &document.Document)
}

func expand(input any, doc *document) (expanded []any, err error) {
	// json-gold asserts types without checking them, and so panics on some malformed documents.
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{Message: "this is not valid JSON-LD: a keyword has a value of the wrong type"}
		}
	}()
	switch input := input.(type) {
	case []any:
	case map[string]any:
		context, _ := input["@context"].(map[string]any)
		for prefix, value := range context {
			if namespace, _ := value.(string); usableInJSONLD(prefix, namespace) {
				doc.declared[prefix] = namespace
			}
		}
	default:
		return nil, &Error{1, 1, "a JSON-LD document is an object or an array"}
	}
	loader := &offlineLoader{contexts: doc.Contexts}
	predeclared := map[string]any{}
	for prefix, namespace := range doc.Prefixes {
		if usableInJSONLD(prefix, namespace) {
			predeclared[prefix] = namespace
		}
	}
	opts := ld.NewJsonLdOptions(doc.Base)
	opts.DocumentLoader = loader
	opts.SafeMode = true
	opts.ExpandContext = predeclared
	expanded, err = ld.NewJsonLdProcessor().Expand(input, opts)
	var ldErr *ld.JsonLdError
	switch {
	case err == nil:
		return expanded, nil
	case loader.missing != "":
		return nil, &Error{Message: fmt.Sprintf("the context <%.200s> is never fetched; put its definitions in the document, or map its URL to a file", loader.missing)}
	case errors.As(err, &ldErr) && ldErr.Code == ld.InvalidProperty:
		return nil, &Error{Message: `a key is neither an IRI nor defined in "@context", so its values would be lost; define it, or set "@vocab"`}
	}
	return nil, &Error{Message: fmt.Sprintf("this is not valid JSON-LD: %.300s", err)}
}

// usableInJSONLD reports whether a context that maps prefix to namespace makes it a prefix.
func usableInJSONLD(prefix, namespace string) bool {
	return isPrefix(prefix) && prefix != "" && rdf.ValidIRI(namespace) &&
		strings.ContainsAny(namespace[len(namespace)-1:], ":/?#[]@") && !strings.HasPrefix(namespace, prefix+":")
}

func (p *jsonldParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = &Error{Message: fmt.Sprintf(format, args...)}
	}
}

func (p *jsonldParser) add(s, pred, o, graph rdf.Term) {
	if s.Kind == rdf.Literal {
		p.fail("the value %v cannot have properties", s)
	}
	if p.err == nil {
		p.err = p.emit(Statement{Quad: rdf.Quad{Triple: rdf.Triple{S: s, P: pred, O: o}, G: graph}})
	}
}

func (p *jsonldParser) iri(value any) rdf.Term {
	iri, _ := value.(string)
	if !rdf.ValidIRI(iri) {
		p.fail(`%.60q is not an absolute IRI; write it in full, with spaces as %%20, or set "@base"`, iri)
	}
	return rdf.NewIRI(iri)
}

func (p *jsonldParser) id(value any) rdf.Term {
	if id, _ := value.(string); strings.HasPrefix(id, "_:") {
		return p.labelledBlank(id[2:])
	}
	return p.iri(value)
}

// object states what an expanded node, list or value says, and returns its term.
func (p *jsonldParser) object(item any, graph rdf.Term) rdf.Term {
	fields, _ := item.(map[string]any)
	if _, ok := fields["@value"]; ok {
		return p.value(fields)
	}
	if members, ok := fields["@list"]; ok {
		list := rdf.Nil
		for _, member := range slices.Backward(ld.Arrayify(members)) {
			cell := p.freshBlank()
			p.add(cell, rdf.First, p.object(member, graph), graph)
			p.add(cell, rdf.Rest, list, graph)
			list = cell
		}
		return list
	}
	var node rdf.Term
	if id, ok := fields["@id"]; ok {
		node = p.id(id)
	} else {
		node = p.freshBlank()
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		for _, value := range ld.Arrayify(fields[key]) {
			p.field(node, key, value, graph)
		}
	}
	return node
}

func (p *jsonldParser) field(node rdf.Term, key string, value any, graph rdf.Term) {
	switch key {
	case "@type":
		p.add(node, rdf.Type, p.id(value), graph)
	case "@graph":
		p.object(value, node)
	case "@included":
		p.object(value, graph)
	case "@reverse":
		reverse, _ := value.(map[string]any)
		for _, property := range slices.Sorted(maps.Keys(reverse)) {
			for _, subject := range ld.Arrayify(reverse[property]) {
				p.add(p.object(subject, graph), p.iri(property), node, graph)
			}
		}
	default:
		if !ld.IsKeyword(key) {
			p.add(node, p.iri(key), p.object(value, graph), graph)
		}
	}
}

func (p *jsonldParser) value(fields map[string]any) rdf.Term {
	if fields["@type"] == "@json" {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(fields["@value"]) // it was decoded from JSON
		return rdf.NewLiteral(strings.TrimSuffix(text.String(), "\n"), rdf.NS+"JSON")
	}
	var literal rdf.Term
	switch value := fields["@value"].(type) {
	case bool:
		literal = xsd.FromBool(value).Term()
	case float64:
		plain := strconv.FormatFloat(value+0, 'f', -1, 64) // adding zero turns -0 into 0
		switch {
		case fields["@type"] == rdf.XSDDecimal:
			literal = rdf.NewLiteral(plain, rdf.XSDDecimal)
		case fields["@type"] != rdf.XSDDouble && value == math.Trunc(value) && math.Abs(value) < 1e21:
			literal = rdf.NewLiteral(plain, rdf.XSDInteger)
		default:
			literal = xsd.FromFloat(value).Term()
		}
	case string:
		literal = rdf.NewString(value)
	default:
		p.fail(`"@value" must be a string, a number or a boolean`)
	}
	if lang, ok := fields["@language"].(string); ok {
		if lang == "" || langTagLength(lang) != len(lang) {
			p.fail(`%.30q is not a language tag such as "en-GB"`, lang)
		}
		return rdf.NewLangString(literal.Value, lang)
	}
	if datatype, ok := fields["@type"]; ok {
		literal.Datatype = p.iri(datatype).Value
	}
	return literal
}
