package doc

import (
	"fmt"
	"math"
)

// A Parser reads documents within limits, which it applies before a document can take much memory.
type Parser struct {
	// Depth is how deeply lists and objects may nest.
	Depth int
	// Values is how many values all its documents may have together, or zero for any number.
	Values int

	seen int
}

// ParseJSON is [Parser.JSON] for any number of values.
func ParseJSON(data []byte, depth int) (*Node, error) { return (&Parser{Depth: depth}).JSON(data) }

// ParseYAML is [Parser.YAML] for any number of values.
func ParseYAML(data []byte, depth int) (*Node, error) { return (&Parser{Depth: depth}).YAML(data) }

// room returns how many more values may come.
func (p *Parser) room() int {
	if p.Values == 0 {
		return math.MaxInt
	}
	return p.Values - p.seen
}

func (p *Parser) tooMany(line int) error {
	return &SyntaxError{Line: line, Message: fmt.Sprintf("there are more than %d values", p.Values), Limit: "values"}
}

func tooDeep(line, depth int) error {
	return &SyntaxError{Line: line, Message: fmt.Sprintf("lists and objects nest more than %d deep", depth), Limit: "nesting"}
}

// MostValues returns how many values a text can have at most, as JSON or as YAML, without parsing it:
// each but the first follows a punctuation mark, and one mark brings at most a key and its value.
func MostValues(data []byte) int {
	marks := 0
	for i, c := range data {
		switch c {
		case ',', ':', '?', '[', '{':
			marks++
		case '-': // a space of any kind follows the one that starts an item
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' {
				marks++
			}
		}
	}
	return 1 + 2*marks
}
