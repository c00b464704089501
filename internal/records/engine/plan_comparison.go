package engine

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A test is one operator of a condition, with what it compares to.
type test struct {
	op   sif.Operator
	path string
	// raw is the value as it is given, unless right is set: that is the term which an operand names.
	raw   sif.Value
	right *term
}

var negations = map[sif.Operator]sif.Operator{sif.Ne: sif.Eq, sif.NotIn: sif.In, sif.NotContains: sif.Contains, sif.NotContainsInOrder: sif.ContainsInOrder}

func (ns namespace) test(op sif.Operator, raw sif.Value, path string) (test, bool) {
	t := test{op: op, path: path, raw: raw}
	if op != sif.Eq {
		t.path = at(path, string(op))
	}
	o, isOperand := raw.(sif.Operand)
	switch {
	case !slices.Contains(sif.Operators(), op):
		ns.fail(sif.Malformed, t.path, nearest.Hint("", words(sif.Operators())), "%s is not an operator", nearest.Clip(string(op)))
		return t, false
	case !isOperand || op == sif.In || op == sif.NotIn:
		return t, true
	case o.Value != nil && o.From == "" && o.Field == "":
		t.raw = o.Value
		return t, true
	}
	right, ok := ns.literalOperand(o, t.path)
	t.right = &right
	return t, ok
}

// comparison plans one test of a term, and reports whether it holds for null.
func (ns namespace) comparison(left term, t test) (_ source.Cond, ifNull bool) {
	if positive, negated := negations[t.op]; negated {
		t.op = positive
		cond, null := ns.comparison(left, t)
		return not(cond), !null
	}
	switch {
	case t.op == sif.Eq && t.raw == nil:
		return source.IsNull{Field: left.Field}, true
	case t.op == sif.Has:
		return ns.has(left, t), false
	case left.kind() == ontology.JSON && !left.inJSON:
		ns.fail(sif.Unsupported, t.path, fmt.Sprintf(`Name a value inside it, as in %q, or look for an element of a list with "has". null and {"ne": null} work too.`,
			left.Property.Name+".someKey"), "%s holds JSON, which cannot be compared", left.Property.Name)
		return noRows, false
	case t.op == sif.In:
		return ns.among(left, t)
	case slices.Contains([]sif.Operator{sif.Contains, sif.ContainsInOrder, sif.StartsWith, sif.EndsWith, sif.EqIgnoreCase}, t.op):
		return ns.search(asText(left), t), false
	case t.right != nil:
		return ns.compare(left, t.op, *t.right, t.path), false
	case left.inJSON && t.op != sif.Eq && isQuotedNumber(t.raw):
		return ns.compareEitherWay(left, t), false
	}
	left = ns.typedBy(left, t.raw)
	right, ok := ns.literal(left, t.raw, t.path)
	switch v, _ := formula.ValueOf(right.Field); {
	case !ok:
	case v != nil:
		return ns.compare(left, t.op, right, t.path), false
	case t.op == sif.Eq:
		return source.IsNull{Field: left.Field}, true
	default:
		ns.failNull(t)
	}
	return noRows, false
}

func (ns namespace) failNull(t test) {
	ns.fail(sif.InvalidValue, t.path, `To find rows without a value, write null or {"ne": null}.`, "%s needs a value, not null", t.op)
}

func isQuotedNumber(v sif.Value) bool {
	text, quoted := v.(string)
	return quoted && formula.NumberIn(text) != nil
}

// compareEitherWay compares what lies inside JSON with a number in quotes: as a number if it is one, and otherwise as text.
func (ns namespace) compareEitherWay(left term, t test) source.Cond {
	number := ns.asNumber(left)
	numeric, _ := ns.comparison(number, t)
	textual, _ := ns.comparison(asText(left), t)
	return source.Or{numeric, source.All(source.IsNull{Field: number.Field}, textual)}
}

// typedBy returns what lies inside JSON as a number if it is compared with numbers, and otherwise as text.
func (ns namespace) typedBy(left term, values ...sif.Value) term {
	isText := func(v sif.Value) bool {
		_, quoted := v.(string)
		return v != nil && (quoted || formula.NumberIn(sif.Format(v)) == nil)
	}
	if !left.inJSON || slices.ContainsFunc(values, isText) {
		return asText(left)
	}
	return ns.asNumber(left)
}

// literal reads a value that is compared with a term. It is not ok if that is invalid, or a template that is only being checked.
func (ns namespace) literal(left term, raw sif.Value, path string) (term, bool) {
	if left.kind().Temporal() {
		text := strings.TrimSpace(sif.Format(raw))
		word, suffix, hasSuffix := strings.Cut(text, ":")
		if t, ok := ns.clock(word); ok && hasSuffix {
			return ns.dateUnit(t, suffix, path)
		} else if ok {
			return t, true
		}
		if t, ok := parseAs(ontology.Date, text); ok {
			return t, true
		}
		if t, ok := parsePeriod(text); ok && left.period != "" {
			return t, true
		}
	}
	if left.kind() != ontology.Float && left.kind().Numeric() && left.Property.Entity == nil { // what is worked out has no scale to keep to
		if t, ok := parseNumber(raw); ok {
			return t, true
		}
	}
	v, ok := ns.value(left.Property, raw, path)
	if left.period != "" { // a time within the period stands for it
		return constant(formula.Like(left.Property), v.value), ok
	}
	return constant(left.Property, v.value), ok
}

// align brings two terms to one type, or reports that they have none. Of two spans of time, the shorter becomes the longer.
func (ns namespace) align(left, right term, path string) (_, _ term, ok bool) {
	switch {
	case left.Property == right.Property:
		return left, right, true
	case left.kind().Temporal() && right.kind().Temporal() && formula.Shorter(left.span(), right.span()):
		left = ns.cut(left, right.span())
	case left.kind().Temporal() && right.kind().Temporal() && left.span() != right.span():
		right = ns.cut(right, left.span())
	case left.kind().Numeric() || right.kind().Numeric():
		left = ns.asNumber(left)
		right = ns.asNumber(right)
	}
	left = asText(left)
	right = asText(right)
	if v, constant := formula.ValueOf(right.Field); constant && left.kind().Numeric() && right.kind().Numeric() {
		if exact, err := left.Property.Parse(v); err == nil { // left stays as it is, for its index
			right.Field = formula.Constant(left.Property, exact)
		}
	}
	common, ok := formula.Common(left.Property, right.Property)
	if !ok {
		ns.fail(sif.InvalidValue, path, "Compare it with a value of its own type.", "the type of %s is %s, and that of %s is %s",
			nearest.Clip(left.Property.Name), left.typeName(), nearest.Clip(right.Property.Name), right.typeName())
		return left, right, false
	}
	left.Field = formula.As(left.Field, common, ns.zone())
	right.Field = formula.As(right.Field, common, ns.zone())
	return left, right, true
}

// compare plans Eq, Gt, Gte, Lt or Lte.
func (ns namespace) compare(left term, op sif.Operator, right term, path string) source.Cond {
	left, right, ok := ns.align(left, right, path)
	if !ok {
		return noRows
	}
	if set := left.Property.Values; op != sif.Eq && left.hasOrder() && right.Property.Values == set {
		if v, constant := formula.ValueOf(right.Field); constant {
			return ns.beyondMember(left.Field, op, v)
		}
		left = ns.ordinal(left)
		right = ns.ordinal(right)
	}
	return formula.Comparison(source.Versus{Left: left.Field, Op: op, Right: right.Field, Collated: ns.collates(left.Field)}, ns.zone())
}

// beyondMember returns the condition that a member of a value set compares so with another, in their declared order.
func (p *planner) beyondMember(f source.Field, op sif.Operator, bound sif.Value) source.Cond {
	var members []sif.Value
	for _, m := range f.Property.Values.Members {
		members = append(members, m)
	}
	split := slices.Index(members, bound)
	if op == sif.Gt || op == sif.Lte {
		split++
	}
	switch {
	case split < 0:
		return noRows
	case op == sif.Lt || op == sif.Lte:
		return p.oneOf(f, members[:split])
	case f.Property.Adopted: // what its set lacks comes last
		return source.All(not(source.IsNull{Field: f}), not(p.oneOf(f, members[:split])))
	}
	return p.oneOf(f, members[split:])
}

func (p *planner) collates(f source.Field) bool {
	return !p.exact && !p.claimed && f.Property.Collated()
}

func (p *planner) oneOf(f source.Field, values []sif.Value) source.Cond {
	if p.collates(f) {
		return collatedAmong(f, values)
	}
	return exec.Among(f, values)
}

// list returns the items of a list. A Go caller may give a slice of any type.
func (ns namespace) list(t test, most int) (items []sif.Value, ok bool) {
	list := reflect.ValueOf(t.raw)
	switch {
	case list.Kind() != reflect.Slice && t.op == sif.In:
		ns.fail(sif.InvalidValue, t.path, `Write […], or {"from": …, "field": …} for a column of an earlier find.`, "in and notIn take a list")
	case list.Kind() != reflect.Slice:
		ns.fail(sif.InvalidValue, t.path, "Write […].", "%s takes a list", t.op)
	case list.Len() > most && t.op == sif.In:
		ns.report(t.path, limit.Exceeded("inList", "Split it over several finds.", "the list has %d values, and may have %d", list.Len(), most))
	case list.Len() > most:
		ns.fail(sif.LimitExceeded, t.path, "Remove some.", "the list has %d values, and may have %d", list.Len(), most)
	default:
		for i := range list.Len() {
			items = append(items, list.Index(i).Interface())
		}
		return items, true
	}
	return nil, false
}

func (ns namespace) among(left term, t test) (_ source.Cond, ifNull bool) {
	if o, ok := t.raw.(sif.Operand); ok && o.From != "" {
		return ns.amongEarlier(left, o, t.path), false
	}
	items, _ := ns.list(t, ns.limits.InList)
	left = ns.typedBy(left, items...)
	var values []sif.Value
	var others source.Or // for what is no value of left's own type, such as a whole day
	for i, item := range items {
		path := fmt.Sprintf("%s[%d]", t.path, i)
		right, ok := ns.literal(left, item, path)
		if v, _ := formula.ValueOf(right.Field); !ok || v == nil {
			ifNull = ifNull || ok
			continue
		}
		cond := ns.compare(left, sif.Eq, right, path)
		if c, plain := cond.(source.Compare); plain && c.Op == sif.Eq && c.Field.Property == left.Property {
			values = append(values, c.Value)
		} else {
			others = append(others, cond)
		}
	}
	if ifNull {
		others = append(others, source.IsNull{Field: left.Field})
	}
	if others == nil {
		return ns.oneOf(left.Field, values), false
	}
	return append(source.Or{ns.oneOf(left.Field, values)}, others...), ifNull
}

func (ns namespace) amongEarlier(left term, o sif.Operand, path string) source.Cond {
	right, block, ok := ns.earlierColumn(o, path)
	if ok {
		left, right, ok = ns.align(left, right, path)
	}
	if !ok {
		return noRows
	}
	formula.Add(block, right.Field)
	return source.Member{Field: left.Field, Of: block, Collated: ns.collates(left.Field)}
}

// maxParts keeps a search for several texts from taking time that grows with a high power of a text's length.
const maxParts = 4

// search plans a test for a part of a text.
func (ns namespace) search(left term, t test) source.Cond {
	if !left.kind().Textual() {
		hint := "Use eq, in, or a range with gte and lt."
		if left.kind() == ontology.Boolean {
			hint = "Write true or false."
		}
		ns.fail(sif.InvalidValue, t.path, hint, "%s works on text, and the type of %s is %s", t.op, left.Property.Name, left.typeName())
		return noRows
	}
	items := []sif.Value{t.raw}
	ok := true
	if t.op == sif.ContainsInOrder {
		items, ok = ns.list(t, maxParts)
	}
	var parts []string
	for _, item := range items {
		part, isText := ns.needle(left, item, t)
		parts = append(parts, part)
		ok = ok && isText
	}
	switch {
	case !ok:
		return noRows
	case t.op == sif.Contains || t.op == sif.StartsWith:
		return source.Compare{Field: left.Field, Op: t.op, Value: parts[0], Collated: ns.collates(left.Field)}
	case t.op == sif.ContainsInOrder:
		parts = slices.Concat([]string{""}, parts, []string{""})
	case t.op == sif.EndsWith:
		parts = []string{"", parts[0]}
	}
	return isTrue(ns.apply(left, source.Call{Fn: source.Match, Parts: parts}))
}

// needle reads the text that a test looks for. A part of a value is not one of its set.
func (ns namespace) needle(left term, raw sif.Value, t test) (string, bool) {
	if t.right != nil {
		ns.fail(sif.InvalidValue, t.path, "Write the text itself, or compare the two with eq.", "%s looks for a text that is written out", t.op)
		return "", false
	}
	v, ok := ns.value(&ontology.Property{Name: left.Property.Name, Type: ontology.Text}, raw, t.path)
	if ok && v.value == nil {
		ns.failNull(t)
	}
	return sif.Format(v.value), v.value != nil
}

func (ns namespace) has(left term, t test) source.Cond {
	if left.kind() != ontology.JSON {
		hint := "Use eq or in."
		if left.kind().Textual() {
			hint = "Use contains."
		}
		ns.fail(sif.InvalidValue, t.path, hint, "has works on a list in JSON, and the type of %s is %s", left.Property.Name, left.typeName())
		return noRows
	}
	element, ok := ns.needle(left, t.raw, t)
	if !ok {
		return noRows
	}
	return isTrue(ns.apply(left, source.Call{Fn: source.Has, Parts: []string{element}}))
}

func isTrue(t term) source.Cond { return source.Compare{Field: t.Field, Op: sif.Eq, Value: true} }
