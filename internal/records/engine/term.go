package engine

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A term is a value that a find names: a property, a path, a measure, or what is computed from those.
type term struct {
	source.Field
	reach
	display
	// inJSON says that it lies inside a JSON property, and so takes the type that its use asks for.
	inJSON bool
	// refers is the to-one relation whose target it holds the key of, and rows the to-many one whose rows it stands for.
	refers, rows *ontology.Relation
	// fraction holds the dividend and the divisor of a quotient of this frame for which no places are stated.
	fraction []term
}

// A reach is what a term or a condition depends on.
type reach struct {
	// depth is the block of its frame in which it can be read: a group's values and a window's lie in later ones than a row's.
	depth int
	// ofRow says that it differs from row to row. If not, it can be read in any block.
	ofRow bool
	// many is a to-many relation that it follows, or nil.
	many *ontology.Relation
	size int // of its formula, in nodes
}

func (r reach) and(other reach) reach {
	if r.many == nil {
		r.many = other.many
	}
	return reach{max(r.depth, other.depth), r.ofRow || other.ofRow, r.many, r.size + other.size}
}

// A display says how a value is shown, where its type does not.
type display struct {
	// period says that a date stands for the span of time that it starts.
	period sif.Unit
	// whole says that a decimal is made of integers, and is shown as one.
	whole bool
	// mask is set only on a column of a result, which nothing else may read.
	mask access.Mask
}

func (d display) show(v sif.Value) sif.Value {
	if d.mask != "" {
		return d.mask.Apply(v)
	}
	switch v := v.(type) {
	case sif.Decimal:
		if i, err := strconv.ParseInt(string(v), 10, 64); d.whole && err == nil {
			return i
		}
	case sif.Date:
		if d.period != "" {
			return periodName(v, d.period)
		}
	}
	return v
}

// periodName returns "2024", "2024-Q1", "2024-03", or the date that a week or a day starts on.
func periodName(start sif.Date, period sif.Unit) string {
	year := string(start[:len("2006")])
	switch period {
	case sif.Year:
		return year
	case sif.Quarter:
		month, _ := strconv.Atoi(string(start[len("2006-"):len("2006-01")]))
		return fmt.Sprintf("%s-Q%d", year, (month+2)/3)
	case sif.Month:
		return string(start[:len("2006-01")])
	}
	return string(start)
}

// parsePeriod is the inverse of [periodName].
func parsePeriod(name string) (term, bool) {
	period := map[int]sif.Unit{len("2006"): sif.Year, len("2006-01"): sif.Month}[len(name)]
	start := (name + "-01-01")[:min(len(name)+len("-01-01"), len(time.DateOnly))]
	if year, quarter, ok := strings.Cut(strings.ToUpper(name), "-Q"); ok {
		n, _ := strconv.Atoi(quarter)
		period = sif.Quarter
		start = fmt.Sprintf("%s-%02d-01", year, 3*n-2)
	}
	t, ok := parseAs(ontology.Date, start)
	t.period = period
	return t, ok && period != ""
}

func fieldTerm(f source.Field) term {
	return term{Field: f, reach: reach{ofRow: true, size: 1}, refers: f.Property.Relation}
}

func constant(p *ontology.Property, v sif.Value) term {
	return term{Field: formula.Constant(p, v), reach: reach{size: 1}}
}

// parseAs returns a constant of a type, if the value is one.
func parseAs(t ontology.Type, raw sif.Value) (term, bool) {
	p := &ontology.Property{Name: sif.Format(raw), Type: t, MorePlaces: t == ontology.Decimal}
	v, err := p.Parse(raw)
	if d, isDecimal := v.(sif.Decimal); isDecimal {
		_, places, _ := strings.Cut(string(d), ".")
		p.Scale = len(places)
		p.MorePlaces = false
	}
	return constant(p, v), err == nil && v != nil && p.Scale <= ontology.MaxScale
}

// parseNumber returns a number with the places that it needs.
func parseNumber(raw sif.Value) (term, bool) {
	if t, ok := parseAs(ontology.Integer, raw); ok {
		return t, true
	}
	return parseAs(ontology.Decimal, raw)
}

func (t term) kind() ontology.Type { return t.Property.Type }

func (t term) isWhole() bool { return t.whole || t.kind() == ontology.Integer }

// typeName says in a message what a term is.
func (t term) typeName() string {
	if t.isWhole() {
		return string(ontology.Integer)
	}
	return string(t.kind())
}

// span returns how long a date or a datetime lasts.
func (t term) span() sif.Unit {
	switch {
	case t.period != "":
		return t.period
	case t.kind() == ontology.Date:
		return sif.Day
	}
	return sif.Second
}

// with returns a term that is worked out from this one alone.
func (t term) with(f source.Field) term {
	t.size++
	return term{Field: f, reach: t.reach}
}

func (p *planner) zone() *time.Location { return p.engine.domain.Location }

// apply returns a function of one term.
func (p *planner) apply(t term, c source.Call) term {
	c.Args = []source.Field{t.Field}
	return t.with(formula.Fold(formula.Call(c), p.zone()))
}

// cut returns the period that a date or a datetime lies in.
func (p *planner) cut(t term, period sif.Unit) term {
	if t.span() != period {
		t = p.apply(t, source.Call{Fn: source.Cut, Unit: period})
	}
	t.period = period
	return t
}

// extract returns what lies under some keys of a JSON term, as a type.
func extract(t term, keys []string, as ontology.Type) term {
	c := source.Call{Fn: source.Extract, Args: []source.Field{t.Field}, Parts: keys}
	if inner, ok := t.Formula.(source.Call); ok && inner.Fn == source.Extract && t.Via == nil {
		c.Args = inner.Args
		c.Parts = append(append([]string{}, inner.Parts...), keys...)
	}
	t = t.with(formula.Typed(c, ontology.Property{Type: as, MorePlaces: as == ontology.Decimal}))
	t.inJSON = as == ontology.JSON
	return t
}

// asText returns what lies inside JSON as text, and any other term as it is.
func asText(t term) term {
	if t.inJSON {
		return extract(t, nil, ontology.String)
	}
	return t
}

// asNumber returns what lies inside JSON, or a year, as a number, and any other term as it is.
func (p *planner) asNumber(t term) term {
	switch {
	case t.inJSON:
		return extract(t, nil, ontology.Decimal)
	case t.period == sif.Year:
		return p.apply(t, source.Call{Fn: source.Part, Unit: sif.Year})
	}
	return t
}

// hasOrder reports whether a term is a member of a value set whose order is the author's.
func (t term) hasOrder() bool {
	return t.Property.Values != nil && t.Property.Name != ontology.TypeName
}

// ordinal returns the place of a member in its value set.
func (p *planner) ordinal(t term) term { return p.apply(t, source.Call{Fn: source.Ordinal}) }

// memberOrdinal is the ordinal of a member, and null for anything else that an existing column holds.
func (p *planner) memberOrdinal(t term) term {
	place := p.ordinal(t)
	if !t.Property.Adopted {
		return place
	}
	return place.with(onlyIf(source.Compare{Field: place.Field, Op: sif.Lte, Value: int64(len(t.Property.Values.Members))}, place.Field))
}

// member is the inverse of [planner.ordinal].
func member(ordinal term, of *ontology.Property) term {
	p := &ontology.Property{Name: of.Name, Type: ontology.String, Values: of.Values}
	choice := source.Choice{Else: formula.Constant(p, nil)}
	for i, name := range of.Values.Members {
		is := source.Compare{Field: ordinal.Field, Op: sif.Eq, Value: int64(i + 1)}
		choice.Branches = append(choice.Branches, source.Branch{When: is, Then: formula.Constant(p, name)})
	}
	return ordinal.with(source.Field{Property: new(*p), Formula: choice})
}
