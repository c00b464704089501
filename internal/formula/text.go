package formula

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func length(in Invocation) sif.Value { return int64(utf8.RuneCountInString(sif.Format(in.Values[0]))) }

// substring takes a start from 1 and a length from 0, as the planner has made sure.
func substring(in Invocation) sif.Value {
	runes := []rune(sif.Format(in.Values[0]))
	start, _ := strconv.Atoi(sif.Format(in.Values[1]))
	count, _ := strconv.Atoi(sif.Format(in.Values[2]))
	runes = runes[min(start-1, len(runes)):]
	return string(runes[:min(count, len(runes))])
}

func ordinal(in Invocation) sif.Value {
	members := in.Args[0].Property.Values.Members
	if i := slices.Index(members, sif.Format(in.Values[0])); i >= 0 {
		return int64(i + 1)
	}
	return int64(len(members) + 1)
}

func match(in Invocation) sif.Value {
	last := len(in.Parts) - 1
	rest, found := strings.CutPrefix(source.Fold(sif.Format(in.Values[0])), source.Fold(in.Parts[0]))
	if last == 0 || !found {
		return found && rest == ""
	}
	for _, part := range in.Parts[1:last] {
		_, rest, found = strings.Cut(rest, source.Fold(part))
		if !found {
			return false
		}
	}
	return strings.HasSuffix(rest, source.Fold(in.Parts[last]))
}

// A number in JSON counts as one if it is spelt as JSONNumber says and lies below [MaxRounded]. It is rounded to JSONPlaces.
const (
	JSONNumber = `^-?[0-9]{1,40}([.][0-9]{1,40})?([eE][-+]?[0-9]{1,2})?$`
	JSONPlaces = 20
)

var jsonNumber = regexp.MustCompile(JSONNumber)

// NumberIn returns the decimal that the text of a JSON number stands for, or nil.
func NumberIn(text string) sif.Value {
	var d apd.Decimal
	if f, err := strconv.ParseFloat(text, 64); err != nil || math.Abs(f) >= MaxRounded || !jsonNumber.MatchString(text) || !Exact(&d, text) {
		return nil
	}
	Exact(&d, Decimal(&d, &ontology.Property{Scale: JSONPlaces}))
	return sif.Decimal(decimal.Pad(&d, 0))
}

func parseJSON(v sif.Value) *doc.Node {
	n, _ := doc.ParseJSON([]byte(sif.Format(v)), 4*doc.DefaultDepth) // it is nil for what is not JSON
	return n
}

func extract(in Invocation) sif.Value {
	n := parseJSON(in.Values[0])
	for _, key := range in.Parts {
		if n == nil || n.Kind != doc.Object {
			return nil
		}
		i := slices.IndexFunc(n.Items, func(m *doc.Node) bool { return m.Key == key })
		if i < 0 {
			return nil
		}
		n = n.Items[i]
	}
	return jsonAs(n, in.Result.Type)
}

func jsonAs(n *doc.Node, t ontology.Type) sif.Value {
	switch {
	case n == nil || n.Kind == doc.Null:
	case t == ontology.JSON:
		return sif.JSON(n.JSON())
	case t == ontology.Decimal && n.Kind == doc.Number:
		return NumberIn(n.Text)
	case t.Textual() && n.Scalar():
		return n.Text
	}
	return nil
}

func has(in Invocation) sif.Value {
	list := parseJSON(in.Values[0])
	number := NumberIn(in.Parts[0])
	return list != nil && list.Kind == doc.List && slices.ContainsFunc(list.Items, func(n *doc.Node) bool {
		return jsonAs(n, ontology.String) == in.Parts[0] || (number != nil && jsonAs(n, ontology.Decimal) == number)
	})
}
