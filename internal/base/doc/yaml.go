package doc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// YAML reads one YAML document; an empty one is null. A scalar is a number or a boolean only
// if JSON would spell it that way, so 007, 1_000 and No stay text. Its error is a *SyntaxError.
func (p *Parser) YAML(data []byte) (*Node, error) {
	// The library builds its whole tree before it returns any of it.
	if MostValues(data) > p.room() {
		return nil, &SyntaxError{Line: 1, Limit: "values", Message: fmt.Sprintf("by its punctuation the YAML may have more than %d values, which JSON counts exactly", p.Values)}
	}
	// Aliases may repeat a document's parts, but not blow it up.
	c := yamlConverter{Parser: p, budget: 10_000 + 4*len(data)}
	root := &Node{Line: 1}
	dec := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := dec.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err != nil {
			return nil, yamlError(err, data, p.Depth)
		}
		for _, content := range document.Content {
			n, err := c.convert(content, 0)
			switch {
			case err != nil:
				return nil, err
			case root.Kind == Null:
				root = n
			case n.Kind != Null:
				return nil, &SyntaxError{Line: n.Line, Message: "a second YAML document starts here; keep one document in a file"}
			}
		}
	}
}

func yamlError(err error, data []byte, depth int) error {
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		if strings.Contains(e.Message, "max depth") {
			return tooDeep(max(1, e.Mark.Line), depth)
		}
		message := e.Message
		if e.ContextMsg != "" {
			message += " " + e.ContextMsg
		}
		line := max(1, e.Mark.Line)
		// Name the causes that an editor does not show.
		lines := strings.Split(string(data), "\n")
		last := min(line, len(lines))
		nearby := strings.Join(lines[max(0, last-2):last], "")
		if line <= len(lines) && strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t") {
			message = "the line is indented with a tab, and YAML needs spaces"
		} else if strings.Contains(nearby, "\u00a0") {
			message += "; this line or the one before has a no-break space where YAML may need a plain one"
		}
		return &SyntaxError{Line: line, Message: message}
	}
	return &SyntaxError{Line: 1, Message: err.Error()}
}

// A yamlConverter turns the library's nodes into ours. budget bounds the size of the result,
// which aliases could make exponential.
type yamlConverter struct {
	*Parser
	budget int
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

func (c *yamlConverter) convert(y *yaml.Node, level int) (*Node, error) {
	c.budget -= 1 + len(y.Value)/16
	if c.budget < 0 {
		return nil, &SyntaxError{Line: y.Line, Message: "aliases repeat too much of the document"}
	}
	if c.room() == 0 {
		return nil, c.tooMany(y.Line)
	}
	c.seen++
	n := &Node{Line: y.Line}
	switch {
	case y.Kind == yaml.AliasNode:
		return c.convert(y.Alias, level)
	case y.Kind == yaml.ScalarNode:
		n.Kind = scalarKind(y)
		n.Text = y.Value
		return n, nil
	case level == c.Depth:
		return nil, tooDeep(y.Line, c.Depth)
	case y.Kind == yaml.MappingNode:
		n.Kind = Object
		return n, c.members(n, y.Content, level+1)
	}
	n.Kind = List
	for _, child := range y.Content {
		item, err := c.convert(child, level+1)
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	return n, nil
}

func scalarKind(y *yaml.Node) Kind {
	switch {
	case y.ShortTag() == "!!null":
		return Null
	case y.Style != 0 && y.ShortTag() == "!!str":
		return String
	case y.Value == "true" || y.Value == "false":
		return Bool
	case jsonNumber.MatchString(y.Value):
		return Number
	}
	return String
}

func (c *yamlConverter) members(n *Node, content []*yaml.Node, level int) error {
	var merged []*Node
	for pair := range slices.Chunk(content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode {
			return &SyntaxError{Line: key.Line, Message: "a key must be plain text; quote a value that holds { or ["}
		}
		m, err := c.convert(pair[1], level)
		switch {
		case err != nil:
			return err
		case key.ShortTag() == "!!merge" && m.Kind == Object:
			merged = append(merged, m.Items...)
		default:
			m.Key = key.Value
			m.Line = key.Line
			n.Items = append(n.Items, m)
		}
	}
	for _, m := range merged {
		if n.Member(m.Key) == nil {
			n.Items = append(n.Items, m)
		}
	}
	return checkKeys(n)
}
