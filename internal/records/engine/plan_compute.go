package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// These keep a statement within what every store can parse.
const (
	maxComputed    = 32
	maxFormulaSize = 500 // nodes, with each name that it reads written out
	maxPlaces      = 28
)

// A computed is a value that a find or the author defines. It is planned when it is first named, once for rows and once for groups.
type computed struct {
	name, path string
	given      *sif.Computed
	planned    map[bool]*plannedTerm // by whether it is of the groups
}

type plannedTerm struct {
	term
	ok, done bool
}

func (c *computed) String() string { return c.name }

var plainName = regexp.MustCompile(`^[\pL][\pL\pN_]{0,99}$`)

// newName reports whether a find may define a name, and reports an error if not.
func (p *planner) newName(name, path string, taken []string) bool {
	switch {
	case name == "":
		p.fail(sif.Required, path, `Add "as": "someName".`, "this needs a name")
	case !plainName.MatchString(name):
		p.fail(sif.InvalidValue, path, "Start with a letter, and go on with letters, digits and underscores.", "%q cannot be a name", nearest.Clip(name))
	case slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }):
		p.fail(sif.Malformed, path, fmt.Sprintf("Choose another, such as %q.", name+"2"), "the name %s is taken", name)
	default:
		return true
	}
	return false
}

// declareComputed makes the names of a find's computed values known.
func (f *frame) declareComputed(given []sif.Computed) {
	if len(given) > maxComputed {
		f.fail(sif.LimitExceeded, "compute", "Remove some.", "there are %d computed values, and may be %d", len(given), maxComputed)
		return
	}
	for i := range given {
		c := &computed{name: given[i].As, path: fmt.Sprintf("compute[%d]", i), given: &given[i]}
		taken := slices.Concat(namespace{frame: f}.names(), nearest.Names(f.role.Shown(f.entity)), nearest.Names(f.role.Relations(f.entity)))
		if f.newName(c.name, at(c.path, "as"), taken) {
			f.computed = append(f.computed, c)
		}
	}
}

// define returns the term of a computed value that is named at a path.
func (ns namespace) define(c *computed, path string) (term, bool) {
	if c.planned == nil {
		c.planned = map[bool]*plannedTerm{}
	}
	t := c.planned[ns.grouped]
	switch {
	case t == nil:
		t = new(plannedTerm)
		c.planned[ns.grouped] = t
		inside := namespace{frame: ns.frame, grouped: ns.grouped, declared: ns.declared, toMany: true, windows: true}
		t.term, t.ok = inside.compute(c.given, c.path)
		t.done = true
		if t.ok {
			t.Property.Name = c.name
		}
	case !t.done:
		ns.fail(sif.Malformed, path, "Compute it from properties, measures, or values that do not read it.", "%s is computed from itself", c.name)
	}
	return t.term, t.ok
}

// definition returns the term of a measure or a derived value that the author has declared.
func (ns namespace) definition(d *ontology.Definition, path string) (term, bool) {
	ns.declared = true
	switch {
	case d.Measure != nil && ns.grouped:
		return ns.declaredMeasure(d, path)
	case d.Measure != nil && ns.groups != nil:
		ns.fail(sif.UnknownField, path, fmt.Sprintf(`List it in "measures" as {"as": %q}, and filter on it with "having".`, d.Name), "%s is a value of a group, and this is about rows", d.Name)
		return term{}, false
	case d.Measure != nil:
		ns.fail(sif.UnknownField, path, fmt.Sprintf(`Ask for it with "aggregate": {"measures": [{"as": %q}]}.`, d.Name), "%s is a measure of many rows", d.Name)
		return term{}, false
	case ns.derived == nil:
		ns.derived = map[*ontology.Definition]*computed{}
	}
	if ns.derived[d] == nil {
		ns.derived[d] = &computed{name: d.Name, path: path, given: d.Derived}
	}
	return ns.define(ns.derived[d], path)
}

// derivedOfRow returns a derived value at the end of a path, which each row must have by itself.
func (ns namespace) derivedOfRow(d *ontology.Definition, path string) (term, bool) {
	switch {
	case !d.OfRow():
		ns.fail(sif.UnknownField, path, fmt.Sprintf(`Start from "entity": %q, and ask for it in "measures" as {"as": %q}.`, d.Entity.Name, d.Name), "%s is a value of many rows", d.Name)
	case slices.Contains(ns.deriving, d):
		ns.fail(sif.Malformed, path, "", "%s is computed from itself", d.Name)
	default:
		ns.deriving = append(ns.deriving, d)
		defer func() { ns.deriving = ns.deriving[:len(ns.deriving)-1] }()
		return ns.resolve(d.Name, path)
	}
	return term{}, false
}

// options returns the fields besides as and fn that a function takes.
func options(fn sif.Function) []string {
	switch fn {
	case sif.Case:
		return []string{"cases", "else"}
	case sif.Round, sif.Divide:
		return []string{"of", "places"}
	case sif.Elapsed, sif.Shift:
		return []string{"of", "unit"}
	case sif.Rank, sif.DenseRank, sif.RowNumber:
		return []string{"sort", "per"}
	case sif.Running, sif.Previous, sif.Share:
		return []string{"of", "sort", "per"}
	case sif.Count, sif.Sum, sif.Avg, sif.Min, sif.Max:
		return []string{"of", "per"}
	default:
		return []string{"of"}
	}
}

func (ns namespace) compute(c *sif.Computed, path string) (t term, ok bool) {
	if !slices.Contains(sif.ComputeFunctions(), c.Fn) {
		ns.fail(sif.Malformed, at(path, "fn"), nearest.Hint(string(c.Fn), words(sif.ComputeFunctions())), "a computed value needs a valid fn")
		return t, false
	}
	if !ns.takesOnly(string(c.Fn), options(c.Fn), path, []givenField{
		{"of", len(c.Of) > 0}, {"unit", c.Unit != ""}, {"places", c.Places != nil}, {"cases", len(c.Cases) > 0},
		{"else", c.Else != nil}, {"per", len(c.Per) > 0}, {"sort", len(c.Sort) > 0},
	}) {
		return t, false
	}
	args, ok := ns.operands(c.Of, at(path, "of"))
	switch {
	case !ok:
	case c.Fn == sif.Case:
		t, ok = ns.choice(c, path)
	case slices.Contains(sif.WindowFunctions(), c.Fn):
		t, ok = ns.window(c, args, path)
	default:
		t, ok = ns.call(c, args, path)
	}
	switch {
	case !ok:
	case t.size > maxFormulaSize:
		ns.fail(sif.LimitExceeded, path, `Work out a part of it in a find of its own, and go on "from" that.`, "written out, this has more than %d parts", maxFormulaSize)
	case t.Property.Scale > ontology.MaxScale:
		ns.fail(sif.LimitExceeded, path, "Round its operands.", "this has %d decimal places, and may have %d", t.Property.Scale, ontology.MaxScale)
	default:
		return t, true
	}
	return t, false
}

func (ns namespace) operands(given []sif.Value, path string) (terms []term, ok bool) {
	if len(given) > maxFormulaSize {
		ns.fail(sif.LimitExceeded, path, "Remove some.", "there are %d operands, and may be %d", len(given), maxFormulaSize)
		return nil, false
	}
	ok = true
	for i, raw := range given {
		t, known := ns.operand(raw, fmt.Sprintf("%s[%d]", path, i))
		terms = append(terms, t)
		ok = ok && known
	}
	return terms, ok
}

// operand reads an item of "of", where text is a name unless it is a number or a date.
func (ns namespace) operand(raw sif.Value, path string) (term, bool) {
	text, isText := raw.(string)
	if !isText {
		return ns.literalOperand(raw, path)
	}
	if text == "" || !strings.ContainsAny(text[:1], "0123456789+-.") {
		return ns.resolve(text, path)
	}
	if t, ok := parseNumber(text); ok {
		return t, true
	}
	for _, typ := range []ontology.Type{ontology.Date, ontology.DateTime} {
		if t, ok := parseAs(typ, text); ok {
			return t, true
		}
	}
	ns.fail(sif.InvalidValue, path, `Write a date as 2024-03-01, a time as 2024-03-01T09:30:00Z, and text as {"value": "…"}.`, "%q is no name, number or date", nearest.Clip(text))
	return term{}, false
}

// literalOperand reads a value in which text is only text, or a [sif.Operand].
func (ns namespace) literalOperand(raw sif.Value, path string) (t term, ok bool) {
	switch v := raw.(type) {
	case sif.Operand:
		switch {
		case (v.Value != nil) == (v.From != "" || v.Field != ""):
			ns.fail(sif.Malformed, path, `Write {"field": …}, {"from": …, "field": …} or {"value": …}.`, "this operand does not name one thing")
			return t, false
		case v.From != "":
			return ns.single(v, path)
		case v.Field != "":
			return ns.resolve(v.Field, at(path, "field"))
		}
		return ns.literalOperand(v.Value, path)
	case string:
		t, ok = parseAs(ontology.String, v)
	case bool:
		t, ok = parseAs(ontology.Boolean, v)
	case sif.Date:
		t, ok = parseAs(ontology.Date, v)
	case time.Time:
		t, ok = parseAs(ontology.DateTime, v)
	default:
		t, ok = parseNumber(v)
	}
	if !ok {
		ns.fail(sif.InvalidValue, path, "Give a name, a number, a date or text. To build on another function, compute that first, under a name of its own.", "this cannot be an operand")
	}
	return t, ok
}
