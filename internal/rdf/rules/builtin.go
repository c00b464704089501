package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// A builtin tests its arguments, or computes some from the others. It depends
// on nothing else, which is what lets a retraction find what it once concluded.
type builtin struct {
	minArgs, maxArgs int // arguments
	split            func(args []node) (inputs, outputs []node)
	test             func(in []rdf.Term) bool
	// compute returns nil if there is no result.
	compute func(in []rdf.Term, patterns regexCache) []rdf.Term
}

const maxArguments = 32

var builtins = map[string]builtin{
	"equal":       test(2, func(in []rdf.Term) bool { return sameValue(in[0], in[1]) }),
	"notEqual":    test(2, func(in []rdf.Term) bool { return !sameValue(in[0], in[1]) }),
	"lessThan":    comparison(-1),
	"le":          comparison(-1, 0),
	"greaterThan": comparison(1),
	"ge":          comparison(0, 1),

	"isLiteral":  test(1, func(in []rdf.Term) bool { return in[0].Kind == rdf.Literal }),
	"notLiteral": test(1, func(in []rdf.Term) bool { return in[0].Kind != rdf.Literal }),
	"isBNode":    test(1, func(in []rdf.Term) bool { return in[0].Kind == rdf.Blank }),
	"notBNode":   test(1, func(in []rdf.Term) bool { return in[0].Kind != rdf.Blank }),
	"isDType":    test(2, isDType),
	"notDType":   test(2, func(in []rdf.Term) bool { return !isDType(in) }),

	"sum":        arithmetic(xsd.Add),
	"difference": arithmetic(xsd.Sub),
	"product":    arithmetic(xsd.Mul),
	"quotient":   arithmetic(quotient),
	"min":        function(3, 3, extreme(-1)),
	"max":        function(3, 3, extreme(1)),
	"addOne": function(2, 2, func(in []rdf.Term) (rdf.Term, bool) {
		v, ok := xsd.Add(xsd.Parse(in[0]), xsd.FromInt(1))
		return v.Term(), ok
	}),

	"strConcat": function(1, maxArguments, func(in []rdf.Term) (rdf.Term, bool) { return rdf.NewString(concat(in)), true }),
	"uriConcat": function(1, maxArguments, func(in []rdf.Term) (rdf.Term, bool) {
		iri := concat(in)
		return rdf.NewIRI(iri), rdf.ValidIRI(iri)
	}),
	"regex":      {minArgs: 2, maxArgs: maxArguments, split: func(args []node) (in, out []node) { return args[:2], args[2:] }, compute: regex},
	"makeSkolem": {minArgs: 1, maxArgs: maxArguments, split: func(args []node) (in, out []node) { return args[1:], args[:1] }, compute: skolem},
}

func test(arguments int, f func([]rdf.Term) bool) builtin {
	return builtin{minArgs: arguments, maxArgs: arguments, split: func(args []node) (in, out []node) { return args, nil }, test: f}
}

// function makes a builtin whose last argument is its result.
func function(least, most int, f func([]rdf.Term) (rdf.Term, bool)) builtin {
	return builtin{
		minArgs: least, maxArgs: most,
		split: func(args []node) (in, out []node) { return args[:len(args)-1], args[len(args)-1:] },
		compute: func(in []rdf.Term, _ regexCache) []rdf.Term {
			if result, ok := f(in); ok {
				return []rdf.Term{result}
			}
			return nil
		},
	}
}

func sameValue(a, b rdf.Term) bool {
	if a == b || a.Kind != rdf.Literal {
		return a == b
	}
	order, ok := xsd.Compare(xsd.Parse(a), xsd.Parse(b))
	return ok && order == 0
}

func comparison(accepted ...int) builtin {
	return test(2, func(in []rdf.Term) bool {
		order, ok := xsd.Compare(instant(in[0]), instant(in[1]))
		return ok && slices.Contains(accepted, order)
	})
}

// instant returns the value of a term. A date is the dateTime at which it begins, so that the two have an order, as in Jena.
func instant(t rdf.Term) xsd.Value {
	v := xsd.Parse(t)
	if v.Kind == xsd.Date {
		v.Kind = xsd.DateTime
	}
	return v
}

// isDType asks, as Jena does, whether the value lies in the datatype: 7 is an xsd:int and an xsd:decimal.
func isDType(in []rdf.Term) bool {
	literal := in[0]
	datatype := in[1].Value
	v := xsd.Parse(literal)
	if literal.Kind != rdf.Literal || v.Kind == xsd.Invalid {
		return false
	}
	if literal.Datatype == datatype || datatype == rdf.RDFSNS+"Literal" {
		return true
	}
	exact := func(v xsd.Value) bool { return v.Kind == xsd.Integer || v.Kind == xsd.Decimal }
	return exact(v) && exact(xsd.Parse(rdf.NewLiteral(literal.Value, datatype)))
}

func arithmetic(op func(a, b xsd.Value) (xsd.Value, bool)) builtin {
	return function(3, 3, func(in []rdf.Term) (rdf.Term, bool) {
		v, ok := op(xsd.Parse(in[0]), xsd.Parse(in[1]))
		return v.Term(), ok
	})
}

// quotient drops the remainder when it divides two integers, as Jena does.
func quotient(a, b xsd.Value) (xsd.Value, bool) {
	v, ok := xsd.Div(a, b)
	if !ok || a.Kind != xsd.Integer || b.Kind != xsd.Integer {
		return v, ok
	}
	whole, ok := xsd.Cast(v.Term(), rdf.XSDInteger)
	return xsd.Parse(whole), ok
}

func extreme(sign int) func([]rdf.Term) (rdf.Term, bool) {
	return func(in []rdf.Term) (rdf.Term, bool) {
		order, ok := xsd.Compare(xsd.Parse(in[1]), xsd.Parse(in[0]))
		if order == sign {
			return in[1], ok
		}
		return in[0], ok
	}
}

func concat(in []rdf.Term) string {
	var text strings.Builder
	for _, t := range in {
		text.WriteString(t.Value)
	}
	return text.String()
}

// A regexCache holds compiled patterns, and nil for one that does not compile.
type regexCache map[string]*regexp.Regexp

// compileRegex anchors the pattern: Jena's regex matches the whole text.
func compileRegex(pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile(`^(?:` + pattern + `)$`)
}

func regex(in []rdf.Term, patterns regexCache) []rdf.Term {
	re, ok := patterns[in[1].Value]
	if !ok {
		re, _ = compileRegex(in[1].Value) // a bad pattern in the data matches nothing
		patterns[in[1].Value] = re
	}
	if re == nil {
		return nil
	}
	match := re.FindStringSubmatch(in[0].Value)
	if match == nil {
		return nil
	}
	groups := make([]rdf.Term, len(match)-1)
	for i, text := range match[1:] {
		groups[i] = rdf.NewString(text)
	}
	return groups
}

// skolem names a blank node after its arguments, so that it is the same in every process.
func skolem(in []rdf.Term, _ regexCache) []rdf.Term {
	var key []byte
	for _, t := range in {
		key = append(t.Append(key), ' ')
	}
	sum := sha256.Sum256(key)
	return []rdf.Term{rdf.NewBlank("sk" + hex.EncodeToString(sum[:16]))}
}
