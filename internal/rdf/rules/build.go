package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// maxClauses lets the solver keep a rule's open clauses in one machine word.
const maxClauses = 64

// A builder numbers a rule's variables and checks that each one gets a value.
type builder struct {
	*Rule
	variables map[string]int
	bound     map[int]bool
	// resources holds the variables that stand as a subject or a predicate, and so for no number.
	resources map[string]bool
	err       error
}

// build returns the rule, and one more for each rule in its head: since all
// are materialised, a nested rule is one with both bodies.
func build(file string, w parsedRule) (rules []*Rule, err error) {
	own := parsedRule{name: w.name, line: w.line, body: w.body}
	for _, c := range w.head {
		switch {
		case c.nested != nil:
			inner, err := build(file, parsedRule{cmp.Or(c.nested.name, w.name), c.line, c.nested.head, slices.Concat(w.body, c.nested.body)})
			if err != nil {
				return nil, err
			}
			rules = append(rules, inner...)
		case c.builtin == "table" || c.builtin == "tableAll": // hints for backward chaining, with no meaning of their own
		case c.builtin != "":
			return nil, &Error{file, c.line, fmt.Sprintf("%.40s cannot be used in a conclusion, which may only hold triples", c.builtin)}
		default:
			own.head = append(own.head, c)
		}
	}
	if len(w.head) == 0 {
		return nil, &Error{file, w.line, "the rule concludes nothing; give it a triple to conclude"}
	}
	if len(own.head) == 0 {
		return rules, nil
	}
	b := &builder{
		Rule:      &Rule{Name: w.name, File: file, Line: w.line, terms: []rdf.Term{wildcard: {}}},
		variables: map[string]int{}, bound: map[int]bool{}, resources: map[string]bool{},
	}
	b.build(own)
	return append(rules, b.Rule), b.err
}

func (b *builder) fail(line int, format string, args ...any) {
	if b.err == nil {
		b.err = &Error{b.File, line, fmt.Sprintf(format, args...)}
	}
}

func (b *builder) build(w parsedRule) {
	for _, c := range w.body {
		if c.builtin == "" {
			b.resources[c.args[0].variable] = true
			b.resources[c.args[1].variable] = true
		}
	}
	// Builtins that only test wait for the end, so that their place in the body does not matter.
	var tests []clause
	for _, c := range w.body {
		switch {
		case c.builtin == "":
			b.match(c)
		case c.builtin == "listContains":
			b.listContains(c)
		case c.builtin == "noValue" || builtins[c.builtin].test != nil:
			tests = append(tests, c)
		default:
			b.call(c)
		}
	}
	for _, c := range tests {
		if c.builtin == "noValue" {
			b.noValue(c)
		} else {
			b.call(c)
		}
	}
	for _, c := range w.head {
		b.head = append(b.head, pattern(b.inputs(c, c.args, "the conclusion")))
	}
	if len(b.body)+len(b.calls)+len(b.absent) > maxClauses {
		b.fail(w.line, "the rule has more than %d conditions; split it", maxClauses)
	}
}

func (b *builder) add(t rdf.Term) int {
	b.terms = append(b.terms, t)
	b.bound[len(b.terms)-1] = !t.IsZero()
	return len(b.terms) - 1
}

func (b *builder) position(n node) int {
	if n.variable == "" || n.variable == "*" {
		return b.add(n.term)
	}
	if _, ok := b.variables[n.variable]; !ok {
		b.variables[n.variable] = b.add(rdf.Term{})
	}
	return b.variables[n.variable]
}

func (b *builder) inputs(c clause, nodes []node, user string) []int {
	positions := make([]int, len(nodes))
	for i, n := range nodes {
		positions[i] = b.position(n)
		if !b.bound[positions[i]] {
			b.fail(c.line, "%s uses %.40s, which has no value there; match it in a pattern first", user, n.variable)
		}
	}
	return positions
}

// byValue returns a new variable that must equal the term at position in value, if not in spelling.
func (b *builder) byValue(position int) int {
	variable := b.add(rdf.Term{})
	b.calls = append(b.calls, call{builtin: builtins["equal"], inputs: []int{variable, position}})
	return variable
}

func (b *builder) match(c clause) {
	p := pattern{b.position(c.args[0]), b.position(c.args[1]), b.position(c.args[2])}
	// As in Jena, 7 matches "7"^^xsd:int, whether the rule spells it out or another pattern has matched it.
	if o := c.args[2]; xsd.Parse(o.term).IsNumeric() || o.variable != "" && b.bound[p[2]] && !b.resources[o.variable] {
		spelling := b.add(rdf.Term{})
		b.calls = append(b.calls, call{inputs: []int{p[2], spelling}, joins: true})
		p[2] = spelling
	}
	b.require(p)
}

func (b *builder) require(p pattern) {
	b.body = append(b.body, p)
	b.bound[p[0]] = true
	b.bound[p[1]] = true
	b.bound[p[2]] = true
}

func (b *builder) arity(c clause, least, most int) bool {
	n := len(c.args)
	switch {
	case least <= n && n <= most:
		return true
	case least == most:
		b.fail(c.line, "%s takes %d arguments, not %d", c.builtin, least, n)
	default:
		b.fail(c.line, "%s takes %d to %d arguments, not %d", c.builtin, least, most, n)
	}
	return false
}

func (b *builder) call(c clause) {
	f, ok := builtins[c.builtin]
	if !ok {
		names := append(slices.Sorted(maps.Keys(builtins)), "listContains", "noValue")
		b.fail(c.line, "the builtin %.40s is not supported. %s", c.builtin, nearest.Hint(c.builtin, names))
		return
	}
	if !b.arity(c, f.minArgs, f.maxArgs) {
		return
	}
	in, out := f.split(c.args)
	use := call{builtin: f, inputs: b.inputs(c, in, c.builtin)}
	if c.builtin == "regex" && in[1].variable == "" {
		if re, err := compileRegex(in[1].term.Value); err != nil {
			b.fail(c.line, "regex takes a pattern in RE2 syntax: %v", err)
		} else if re.NumSubexp() < len(out) {
			b.fail(c.line, "the pattern has %d groups, too few for %d variables", re.NumSubexp(), len(out))
		}
	}
	for _, n := range out {
		position := b.position(n)
		if b.bound[position] {
			position = b.byValue(position)
		}
		b.bound[position] = true
		use.outputs = append(use.outputs, position)
	}
	b.calls = append(b.calls, use)
}

func (b *builder) noValue(c clause) {
	if !b.arity(c, 2, 3) {
		return
	}
	var p pattern
	for i, n := range c.args {
		if position := b.position(n); b.bound[position] {
			p[i] = position
		}
	}
	b.absent = append(b.absent, p)
}

// listContains becomes patterns over the cells of the list, which two helper
// rules find. Lists then follow changes as everything else does. The helpers'
// predicate is a literal, which keeps their triples out of sight.
func (b *builder) listContains(c clause) {
	if !b.arity(c, 2, 2) {
		return
	}
	list := b.inputs(c, c.args[:1], c.builtin)[0]
	hasCell := b.add(rdf.NewString(fmt.Sprintf("cell %s:%d:%d", b.File, b.Line, len(b.terms))))
	first := b.add(rdf.First)
	rest := b.add(rdf.Rest)
	cell := b.add(rdf.Term{})
	next := b.add(rdf.Term{})
	var source []pattern
	if b.terms[list].IsZero() {
		source = slices.DeleteFunc(slices.Clone(b.body), func(p pattern) bool { return !slices.Contains(p[:], list) })
		if len(source) == 0 {
			b.fail(c.line, "listContains needs a list that a pattern matches")
		}
	}
	helper := func(head pattern, body ...pattern) *Rule {
		return &Rule{Name: b.Name, File: b.File, Line: b.Line, terms: slices.Clone(b.terms), head: []pattern{head}, body: body}
	}
	b.helpers = append(b.helpers,
		helper(pattern{list, hasCell, list}, source...),
		helper(pattern{list, hasCell, next}, pattern{list, hasCell, cell}, pattern{cell, rest, next}))
	b.require(pattern{list, hasCell, cell})
	b.require(pattern{cell, first, b.position(c.args[1])})
}
