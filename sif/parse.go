package sif

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
)

// maxErrors bounds the answer to a batch that is wrong throughout.
const maxErrors = 100

// Parse reads a batch from JSON: an object, or just its list of operations.
//
// It accepts the mistakes that have one meaning: a key or keyword in another
// letter case, "5" for 5, "true" for true, a JSON-encoded string for a list or
// an object, a lone item for a list, and null or "" for an optional field. The
// error is of type [Errors] and lists everything else; the batch then holds what
// could be read. Names and values are checked later, against an ontology.
func Parse(data []byte) (Batch, error) { return Parser{}.JSON(data) }

// A Parser reads batches as [Parse] does, within limits.
type Parser struct {
	// Nesting is how deeply lists and objects may nest. Zero means 128.
	Nesting int
	// Values is how many values a batch may have, lists and objects included. Zero means any number.
	Values int
}

// JSON reads a batch from JSON.
func (p Parser) JSON(data []byte) (Batch, error) { return p.parse(data, "JSON", (*doc.Parser).JSON) }

// YAML reads a batch from YAML.
func (p Parser) YAML(data []byte) (Batch, error) { return p.parse(data, "YAML", (*doc.Parser).YAML) }

func (p Parser) parse(data []byte, syntax string, parse func(*doc.Parser, []byte) (*doc.Node, error)) (Batch, error) {
	r := reader{nesting: p.Nesting}
	if r.nesting == 0 {
		r.nesting = doc.DefaultDepth
	}
	r.parser = doc.Parser{Depth: r.nesting, Values: p.Values}
	n, err := parse(&r.parser, data)
	if e, ok := errors.AsType[*doc.SyntaxError](err); ok && e.Limit != "" {
		return Batch{}, exceeded(e)
	}
	if err != nil {
		return Batch{}, Errors{{Code: Malformed, Message: fmt.Sprintf("the batch is not valid %s: %v", syntax, err), Hint: batchShape}}
	}
	b := r.batch(n)
	if r.tooMany != nil {
		return Batch{}, exceeded(r.tooMany)
	}
	if len(r.errs) > 0 {
		return b, r.errs
	}
	return b, nil
}

func exceeded(e *doc.SyntaxError) Errors {
	hint := "Split it."
	if e.Limit == "nesting" {
		hint = "Send a flatter batch."
	}
	return Errors{{Code: LimitExceeded, Message: e.Message + " (limits." + e.Limit + ")", Hint: hint}}
}

// UnmarshalJSON reads filters as they stand in a batch.
func (f *Filters) UnmarshalJSON(data []byte) error {
	return unmarshal(data, func(r *reader, n *doc.Node) { *f = r.filters(n, "filters") })
}

// UnmarshalJSON reads one operation as it stands in a batch.
func (op *Op) UnmarshalJSON(data []byte) error {
	return unmarshal(data, func(r *reader, n *doc.Node) { *op = r.op(n) })
}

func unmarshal(data []byte, read func(*reader, *doc.Node)) error {
	r := reader{nesting: doc.DefaultDepth}
	n, err := doc.ParseJSON(data, r.nesting)
	if err != nil {
		return err
	}
	read(&r, n)
	if len(r.errs) > 0 {
		return r.errs
	}
	return nil
}

// A reader turns a document into a batch, collecting errors as it goes.
type reader struct {
	nesting int
	level   int
	index   *int
	errs    Errors
	// parser also counts the values in JSON-encoded strings, and tooMany says that they were too many.
	parser  doc.Parser
	tooMany *doc.SyntaxError
}

func (r *reader) fail(path, hint, format string, args ...any) {
	if len(r.errs) < maxErrors {
		r.errs = append(r.errs, &Error{Index: r.index, Path: path, Code: Malformed, Message: fmt.Sprintf(format, args...), Hint: hint})
	}
}

func join(path, name string) string {
	if path == "" {
		return nearest.Clip(name)
	}
	return path + "." + nearest.Clip(name)
}

func absent(n *doc.Node) bool { return n.Kind == doc.Null || (n.Kind == doc.String && n.Text == "") }

// decoded opens a list or an object that was sent as a JSON-encoded string.
func (r *reader) decoded(n *doc.Node) *doc.Node {
	if text := strings.TrimSpace(n.Text); n.Kind == doc.String && text != "" && (text[0] == '[' || text[0] == '{') {
		r.parser.Depth = max(0, r.nesting-r.level)
		inner, err := r.parser.JSON([]byte(text))
		if err == nil {
			return inner
		}
		if e, ok := errors.AsType[*doc.SyntaxError](err); ok && e.Limit == "values" {
			r.tooMany = e
		}
	}
	return n
}

// members visits the members of what must be an object, and reports whether it is one.
func (r *reader) members(n *doc.Node, path string, visit func(m *doc.Node, path string)) bool {
	n = r.decoded(n)
	if n.Kind != doc.Object {
		r.fail(path, "", "expected an object, not %s", n.Kind)
		return false
	}
	r.level++
	for _, m := range n.Items {
		visit(m, join(path, m.Key))
	}
	r.level--
	return true
}

// object visits the members that are present, under their keys as the format spells them.
func (r *reader) object(n *doc.Node, path, what string, keys []string, visit func(key string, m *doc.Node, path string)) bool {
	var seen uint32
	return r.members(n, path, func(m *doc.Node, path string) {
		i := indexFold(keys, m.Key)
		switch {
		case i < 0:
			r.fail(path, nearest.Hint(m.Key, keys), "%s has no field %s", what, nearest.Clip(m.Key))
		case seen&(1<<i) != 0:
			r.fail(path, "Give it once.", "%s appears twice", keys[i])
		case !absent(m):
			seen |= 1 << i
			visit(keys[i], m, path)
		}
	})
}

// listOf reads a list, which is not nil even if it is empty.
func listOf[T any](r *reader, n *doc.Node, path string, read func(n *doc.Node, path string) T) []T {
	n = r.decoded(n)
	if n.Kind != doc.List {
		return []T{read(n, path)}
	}
	items := make([]T, 0, min(len(n.Items), 1024))
	for i, item := range n.Items {
		if len(r.errs) == maxErrors {
			break
		}
		items = append(items, read(item, path+"["+strconv.Itoa(i)+"]"))
	}
	return items
}

func (r *reader) text(n *doc.Node, path string) string {
	if !n.Scalar() {
		r.fail(path, "", "expected text, not %s", n.Kind)
	}
	return n.Text
}

func (r *reader) integer(n *doc.Node, path string) int {
	i, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(n.Text), ".0"))
	if err != nil {
		r.fail(path, "", "expected a whole number, not %s", nearest.Clip(string(n.JSON())))
	}
	return i
}

func (r *reader) boolean(n *doc.Node, path string) bool {
	return keyword(r, n, path, "true", "false") == "true"
}

func keyword[T ~string](r *reader, n *doc.Node, path string, words ...T) T {
	if i := indexFold(words, n.Text); i >= 0 {
		return words[i]
	}
	r.fail(path, nearest.Hint(n.Text, texts(words)), "%s is not valid here", nearest.Clip(string(n.JSON())))
	return ""
}

func indexFold[T ~string](words []T, word string) int {
	return slices.IndexFunc(words, func(w T) bool { return strings.EqualFold(string(w), word) })
}

func texts[T ~string](words []T) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = string(w)
	}
	return out
}
