package shacl

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/functions"
	"github.com/ontogate/ontogate/internal/rdf/sparql/regex"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// A constraint is one use of a constraint component in a shape.
type constraint struct {
	component rdf.Term
	// Either checkValue tests one value node, and want says what that must be, or checkValues
	// tests them together and adds its own results.
	checkValue  func(v *validator, value store.ID) bool
	want        string
	checkValues func(v *validator, g goal, values []store.ID) bool
	// explainedBy lists the shapes whose results are the details of a failure.
	explainedBy []*shape

	// What the constraint reads of the data, beyond value nodes and shapes:
	classes    []ref  // whether a value is an instance
	predicates []ref  // these properties of the focus node
	closed     bool   // the predicates of each value
	query      *query // anything
}

func (c *compiler) readConstraint(s *shape, name string, value rdf.Term) {
	con := &constraint{component: sh(strings.ToUpper(name[:min(1, len(name))]) + name[min(1, len(name)):] + "ConstraintComponent")}
	switch name {
	case "class":
		class := c.ref(c.iri(name, value))
		con.want = "must be an instance of " + c.prefixes.Format(value)
		con.classes = []ref{class}
		con.checkValue = func(v *validator, node store.ID) bool { return v.isInstance(node, v.ids[class]) }
	case "datatype":
		c.one(s.node, name)
		datatype := c.iri(name, value).Value
		con.onTerms("must be a valid "+c.prefixes.Format(value), func(t rdf.Term) bool {
			return t.Datatype == datatype && xsd.Parse(t).Kind != xsd.Invalid
		})
	case "nodeKind":
		c.nodeKind(con, value)
	case "minCount", "maxCount":
		c.cardinality(con, name, value)
	case "minExclusive", "minInclusive", "maxExclusive", "maxInclusive":
		c.valueRange(con, name, value)
	case "minLength", "maxLength":
		bound := c.bound(name, value)
		con.onTerms(fmt.Sprintf("must have %s characters", bound), func(t rdf.Term) bool {
			return t.Kind != rdf.Blank && bound.excess(utf8.RuneCountInString(t.Value)) <= 0
		})
	case "pattern":
		c.pattern(con, value, c.one(s.node, "flags").Value)
	case "languageIn":
		ranges := c.list(name, value)
		con.onTerms("must be in one of the languages "+c.listTerms(ranges, c.prefixes.Format), func(t rdf.Term) bool {
			return slices.ContainsFunc(ranges, func(r rdf.Term) bool { return functions.LangMatches(t.Lang, r.Value) })
		})
	case "uniqueLang":
		if c.flag(s.node, name) {
			con.checkValues = con.uniqueLang
		}
	case "in":
		members := c.list(name, value)
		allowed := map[rdf.Term]bool{}
		for _, member := range members {
			allowed[member] = true
		}
		con.onTerms("must be one of "+c.listTerms(members, c.prefixes.Format), func(t rdf.Term) bool { return allowed[t] })
	case "hasValue":
		c.hasValue(con, value)
	case "equals", "disjoint", "lessThan", "lessThanOrEquals":
		c.pair(con, name, value)
	case "closed":
		if c.flag(s.node, name) {
			c.closed(con, s)
		}
	case "not", "and", "or", "xone", "node":
		c.logical(con, s, name, value)
	case "property":
		c.property(con, s, value)
	case "qualifiedMinCount", "qualifiedMaxCount":
		c.qualified(con, s, name, value)
	case "sparql":
		c.sparqlConstraint(con, s, value)
	default:
		c.warnOfUnknown(name)
	}
	if con.checkValue != nil || con.checkValues != nil {
		s.constraints = append(s.constraints, con)
	}
}

func (con *constraint) onTerms(want string, ok func(rdf.Term) bool) {
	con.want = want
	con.checkValue = func(v *validator, value store.ID) bool { return ok(v.dict.Term(value)) }
}

// listTerms lists the first few terms.
func (c *compiler) listTerms(terms []rdf.Term, name func(rdf.Term) string) string {
	const most = 12
	var names []string
	for _, term := range terms[:min(most, len(terms))] {
		names = append(names, name(term))
	}
	if len(terms) > most {
		names = append(names, fmt.Sprintf("and %d more", len(terms)-most))
	}
	return strings.Join(names, ", ")
}

var nodeKinds = map[rdf.Term]struct {
	kinds []rdf.Kind
	want  string
}{
	sh("BlankNode"):          {[]rdf.Kind{rdf.Blank}, "a blank node"},
	sh("IRI"):                {[]rdf.Kind{rdf.IRI}, "an IRI"},
	sh("Literal"):            {[]rdf.Kind{rdf.Literal}, "a literal"},
	sh("BlankNodeOrIRI"):     {[]rdf.Kind{rdf.Blank, rdf.IRI}, "a blank node or an IRI"},
	sh("BlankNodeOrLiteral"): {[]rdf.Kind{rdf.Blank, rdf.Literal}, "a blank node or a literal"},
	sh("IRIOrLiteral"):       {[]rdf.Kind{rdf.IRI, rdf.Literal}, "an IRI or a literal"},
}

func (c *compiler) nodeKind(con *constraint, value rdf.Term) {
	allowed, ok := nodeKinds[value]
	c.require(ok, "nodeKind", value, "sh:IRI, sh:BlankNode, sh:Literal, sh:BlankNodeOrIRI, sh:BlankNodeOrLiteral or sh:IRIOrLiteral")
	con.onTerms("must be "+allowed.want, func(t rdf.Term) bool { return slices.Contains(allowed.kinds, t.Kind) })
}

// A bound is a least or a greatest count.
type bound struct {
	n     int
	upper bool
}

func (c *compiler) bound(name string, value rdf.Term) bound {
	return bound{c.count(name, value), strings.Contains(strings.ToLower(name), "max")}
}

// excess is positive by as much as count is out of bounds.
func (b bound) excess(count int) int {
	if b.upper {
		return count - b.n
	}
	return b.n - count
}

func (b bound) String() string {
	if b.upper {
		return fmt.Sprint("at most ", b.n)
	}
	return fmt.Sprint("at least ", b.n)
}

func (c *compiler) cardinality(con *constraint, name string, value rdf.Term) {
	bound := c.bound(name, value)
	con.checkValues = func(v *validator, g goal, values []store.ID) bool {
		excess := bound.excess(len(values))
		if excess <= 0 {
			return true
		}
		return v.violate(g, con, func(r *Result) {
			r.excess = excess
			r.Message = fmt.Sprintf("%s must have %s, and has %d", v.subject(g), valueCount(bound), len(values))
		})
	}
}

func valueCount(b bound) string {
	if b.n == 1 {
		return b.String() + " value"
	}
	return b.String() + " values"
}

var comparisons = map[string]struct{ op, words string }{
	"minExclusive": {">", "more than"}, "minInclusive": {">=", "at least"},
	"maxExclusive": {"<", "less than"}, "maxInclusive": {"<=", "at most"},
	"lessThan": {"<", "less than"}, "lessThanOrEquals": {"<=", "at most"},
}

func (c *compiler) valueRange(con *constraint, name string, value rdf.Term) {
	limit := xsd.Parse(value)
	holds := functions.Ordering(comparisons[name].op)
	c.require(value.Kind == rdf.Literal && limit.Kind != xsd.Invalid, name, value, "a valid literal")
	con.onTerms("must be "+comparisons[name].words+" "+c.prefixes.Format(value), func(t rdf.Term) bool {
		return holds(xsd.Parse(t), limit) == functions.True
	})
}

func (c *compiler) pattern(con *constraint, value rdf.Term, flags string) {
	re, err := regex.Compile(c.text("pattern", value), flags)
	if err != nil {
		c.fail("sh:pattern: %w", err)
	}
	con.want = "must match the pattern " + c.prefixes.Format(value)
	con.checkValue = func(v *validator, node store.ID) bool {
		t := v.dict.Term(node)
		if t.Kind != rdf.Blank && re.Match(v.ctx, t.Value) {
			return true
		}
		v.poll() // a match that was cut short is no verdict
		return false
	}
}

func (con *constraint) uniqueLang(v *validator, g goal, values []store.ID) bool {
	if len(values) < 2 {
		return true
	}
	counts := map[string]int{}
	for _, value := range values {
		counts[v.dict.Term(value).Lang]++
	}
	ok := true
	for _, value := range values {
		if lang := v.dict.Term(value).Lang; lang != "" && counts[lang] > 1 {
			ok = v.violate(g, con, func(r *Result) {
				r.aspect = lang
				r.excess = counts[lang]
				r.Message = fmt.Sprintf("%s must have at most 1 value in the language %q, and has %d", v.subject(g), lang, counts[lang])
			})
			delete(counts, lang)
		}
	}
	return ok
}

func (c *compiler) hasValue(con *constraint, value rdf.Term) {
	wanted := c.ref(value)
	con.checkValues = func(v *validator, g goal, values []store.ID) bool {
		if slices.Contains(values, v.ids[wanted]) {
			return true
		}
		return v.violate(g, con, func(r *Result) {
			r.Message = fmt.Sprintf("%s must have the value %s", v.subject(g), v.prefixes.Format(value))
		})
	}
}

// pair reads the constraints that compare the values with those of another property.
func (c *compiler) pair(con *constraint, name string, value rdf.Term) {
	other := c.ref(c.iri(name, value))
	otherName := c.prefixes.Format(value)
	con.predicates = []ref{other}
	switch name {
	case "equals", "disjoint":
		equals := name == "equals"
		con.want = "must not also be a value of " + otherName
		if equals {
			con.want = "must also be a value of " + otherName
		}
		con.checkValues = func(v *validator, g goal, values []store.ID) bool {
			ok := true
			for _, value := range values {
				if v.data.Has(store.Triple{S: g.node, P: v.ids[other], O: value}) != equals {
					ok = v.violateValue(g, con, value)
				}
			}
			if equals {
				ok = con.hasAll(v, g, values, other) && ok
			}
			return ok
		}
	default:
		holds := functions.Ordering(comparisons[name].op)
		con.checkValues = func(v *validator, g goal, values []store.ID) bool {
			ok := true
			for _, t := range v.data.Match(g.node, v.ids[other], store.Any) {
				limit := xsd.Parse(v.dict.Term(t.O))
				for _, value := range values {
					if v.tick() && holds(xsd.Parse(v.dict.Term(value)), limit) != functions.True {
						ok = v.violate(g, con, func(r *Result) {
							r.Value = v.dict.Term(value)
							r.Message = v.aboutValue(g, value, fmt.Sprintf("must be %s %s, its %s", comparisons[name].words, v.show(t.O), otherName))
						})
					}
				}
			}
			return ok
		}
	}
}

// hasAll is the half of sh:equals that looks for values of the other property.
func (con *constraint) hasAll(v *validator, g goal, values []store.ID, other ref) bool {
	ok := true
	sorted := slices.Sorted(slices.Values(values))
	for _, t := range v.data.Match(g.node, v.ids[other], store.Any) {
		if _, found := slices.BinarySearch(sorted, t.O); !found {
			ok = v.violate(g, con, func(r *Result) {
				r.Value = v.dict.Term(t.O)
				r.Message = fmt.Sprintf("%s must have the value %s, as its %s does", v.subject(g), v.show(t.O), v.show(t.P))
			})
		}
	}
	return ok
}

func (c *compiler) closed(con *constraint, s *shape) {
	var names []rdf.Term
	for _, property := range c.values(s.node, sh("property")) {
		if path := c.one(property, "path"); path.Kind == rdf.IRI && !slices.Contains(names, path) {
			names = append(names, path)
		}
	}
	if ignored := c.one(s.node, "ignoredProperties"); !ignored.IsZero() {
		names = append(names, c.list("ignoredProperties", ignored)...)
	}
	var allowed []ref
	for _, name := range names {
		allowed = append(allowed, c.ref(name))
	}
	hint := c.listTerms(names, c.prefixes.Format)
	con.closed = true
	con.checkValues = func(v *validator, g goal, values []store.ID) bool {
		ok := true
		for _, value := range values {
			for _, t := range v.data.Match(value, store.Any, store.Any) {
				if !slices.ContainsFunc(allowed, func(p ref) bool { return v.ids[p] == t.P }) {
					ok = v.violate(g, con, func(r *Result) {
						r.Path = &Path{IRI: v.dict.Term(t.P)}
						r.Value = v.dict.Term(t.O)
						r.Message = fmt.Sprintf("%s must not have %s; its properties are %s", v.show(value), v.show(t.P), hint)
					})
				}
			}
		}
		return ok
	}
}
