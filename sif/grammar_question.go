package sif

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
)

var (
	aggregateKeys = []string{"by", "measures", "fill", "fn", "field", "p"}
	measureKeys   = []string{"as", "fn", "field", "p", "filters", "either"}
	computedKeys  = []string{"as", "fn", "of", "unit", "places", "cases", "else", "per", "sort"}
	operandKeys   = []string{"field", "from", "value"}
)

func (r *reader) aggregate(n *doc.Node, path string) *Aggregate {
	a := new(Aggregate)
	r.object(n, path, "an aggregate", aggregateKeys, func(key string, m *doc.Node, path string) {
		switch key {
		case "fn":
			a.Fn = keyword(r, m, path, MeasureFunctions()...)
		case "field":
			a.Field = r.text(m, path)
		case "p":
			a.P = valueOf(m)
		case "by":
			a.By = listOf(r, m, path, r.text)
		case "measures":
			a.Measures = listOf(r, m, path, r.measure)
		case "fill":
			a.Fill = r.boolean(m, path)
		}
	})
	return a
}

func (r *reader) measure(n *doc.Node, path string) (measure Measure) {
	n = r.decoded(n)
	if n.Kind == doc.String {
		return Measure{As: n.Text}
	}
	r.object(n, path, "a measure", measureKeys, func(key string, m *doc.Node, path string) {
		switch key {
		case "as":
			measure.As = r.text(m, path)
		case "fn":
			measure.Fn = keyword(r, m, path, MeasureFunctions()...)
		case "field":
			measure.Field = r.text(m, path)
		case "p":
			measure.P = valueOf(m)
		case "filters":
			measure.Filters = r.filters(m, path)
		case "either":
			measure.Either = listOf(r, m, path, r.filters)
		}
	})
	return measure
}

func (r *reader) computed(n *doc.Node, path string) (c Computed) {
	r.object(n, path, "a computed value", computedKeys, func(key string, m *doc.Node, path string) {
		switch key {
		case "as":
			c.As = r.text(m, path)
		case "fn":
			c.Fn = keyword(r, m, path, ComputeFunctions()...)
		case "of":
			c.Of = listOf(r, m, path, func(item *doc.Node, path string) Value { return r.operand(r.decoded(item), path) })
		case "unit":
			c.Unit = keyword(r, singular(m), path, Units()...)
		case "places":
			c.Places = new(r.integer(m, path))
		case "cases":
			c.Cases = listOf(r, m, path, r.branch)
		case "else":
			c.Else = r.operand(m, path)
		case "per":
			c.Per = listOf(r, m, path, r.text)
		case "sort":
			c.Sort = listOf(r, m, path, r.sort)
		}
	})
	return c
}

// singular turns "days" into "day".
func singular(n *doc.Node) *doc.Node {
	word := *n
	word.Text = strings.TrimSuffix(n.Text, "s")
	return &word
}

func (r *reader) branch(n *doc.Node, path string) (b Branch) {
	r.object(n, path, "a case", []string{"filters", "either", "value"}, func(key string, m *doc.Node, path string) {
		switch key {
		case "filters":
			b.Filters = r.filters(m, path)
		case "either":
			b.Either = listOf(r, m, path, r.filters)
		case "value":
			b.Value = r.operand(m, path)
		}
	})
	return b
}

// isOperand reports whether a node is an object that names a field or an earlier find.
func isOperand(n *doc.Node) bool {
	return n.Kind == doc.Object && slices.ContainsFunc(n.Items, func(m *doc.Node) bool { return indexFold([]string{"field", "from"}, m.Key) >= 0 })
}

// operand reads an [Operand] or a literal.
func (r *reader) operand(n *doc.Node, path string) Value {
	if n.Kind != doc.Object {
		return valueOf(n)
	}
	var o Operand
	r.object(n, path, "an operand", operandKeys, func(key string, m *doc.Node, path string) {
		switch key {
		case "field":
			o.Field = r.text(m, path)
		case "from":
			o.From = r.text(m, path)
		}
	})
	for _, m := range n.Items { // the empty text is a value here
		if strings.EqualFold(m.Key, "value") && (!absent(m) || o == Operand{}) {
			o.Value = valueOf(m)
		}
	}
	return o
}
