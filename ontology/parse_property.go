package ontology

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/base/serial"
	"github.com/ontogate/ontogate/sif"
)

var typeNames = []string{"string", "text", "integer", "decimal", "float", "boolean", "date", "datetime", "uuid", "json"}

// propertyOptions holds what can be read only once a property's type is known.
type propertyOptions struct {
	typ, scale, minScale, touch, min, max, maxLength, pattern, defaultValue, generate, rollup *doc.Node
	unique                                                                                    bool
}

// valueKeys returns the keys that a parameter has too.
func (o *propertyOptions) valueKeys(p *parser, prop *Property) doc.Fields {
	return doc.Fields{
		"type":        doc.Keep(&o.typ),
		"description": p.Text(&prop.Description),
		"required":    p.Bool(&prop.Required),
		"scale":       doc.Keep(&o.scale),
		"min":         doc.Keep(&o.min),
		"max":         doc.Keep(&o.max),
		"maxLength":   doc.Keep(&o.maxLength),
		"minScale":    doc.Keep(&o.minScale),
		"pattern":     doc.Keep(&o.pattern),
		"default":     doc.Keep(&o.defaultValue),
	}
}

func (p *parser) property(e *Entity, n *doc.Node) {
	if !p.newMember(e, n, "a property", n.Key) {
		return
	}
	prop := &Property{Name: n.Key, Entity: e, Pos: p.At(n)}
	o := propertyOptions{typ: n}
	e.Properties = append(e.Properties, prop)
	if !n.Scalar() {
		o.typ = nil
		fields := o.valueKeys(p, prop)
		maps.Copy(fields, doc.Fields{
			"renamedFrom": p.Text(&prop.RenamedFrom),
			"iri":         p.Text(&prop.IRI),
			"readOnly":    p.Bool(&prop.ReadOnly),
			"unique":      p.Bool(&o.unique),
			"compute":     p.Text(&prop.Compute),
			"touch":       doc.Keep(&o.touch),
			"generate":    doc.Keep(&o.generate),
			"rollup":      doc.Keep(&o.rollup),
		})
		p.Object(n, fields)
	}
	if !p.propertyType(prop, n, o.typ) {
		prop.Type = JSON // which expressions take for any type, so that one mistake is reported once
		return
	}
	p.bounds(prop, o)
	p.valueSource(prop, n, o)
	if o.unique {
		p.addUnique(e, n, []*Property{prop})
	}
}

func (p *parser) propertyType(prop *Property, n, typ *doc.Node) bool {
	if typ == nil {
		p.Fail(n, "Use one of: "+nearest.List(typeNames)+", or a value set.", "%s needs a type", prop.Name)
		return false
	}
	name := strings.ToLower(typ.Text)
	switch {
	case slices.Contains(typeNames, name):
		prop.Type = Type(name)
	case findByName(p.ValueSets, name) != nil:
		prop.Type = String
		prop.Values = findByName(p.ValueSets, name)
	case p.Entity(name) != nil:
		p.Fail(typ, "Declare it under relations, as {to: "+p.Entity(name).Name+"}.", "%s is an entity, not a type", typ.Text)
		return false
	default:
		p.Fail(typ, nearest.Hint(typ.Text, append(nearest.Names(p.ValueSets), typeNames...)), "there is no type %q", nearest.Clip(typ.Text))
		return false
	}
	if prop.Type == Decimal {
		prop.Scale = 2
	}
	return true
}

func (p *parser) bounds(prop *Property, o propertyOptions) {
	option := func(n *doc.Node, applies bool, read func(*doc.Node)) {
		if n != nil && !applies {
			p.Fail(n, "Remove it.", "%s does not apply to %s, whose type is %s", n.Key, prop.Name, prop.Type)
		} else {
			ifPresent(n, read)
		}
	}
	ordered := prop.Type.Numeric() || prop.Type.Temporal()
	option(o.scale, prop.Type == Decimal, p.Int(&prop.Scale, 0, MaxScale))
	option(o.minScale, prop.Type == Decimal, p.Int(&prop.Scale, 0, MaxScale))
	option(o.touch, prop.Type == DateTime, p.Bool(&prop.Touch))
	prop.ReadOnly = prop.ReadOnly || prop.Touch
	prop.MorePlaces = o.minScale != nil
	if o.scale != nil && o.minScale != nil {
		p.Fail(o.minScale, "Keep one of them.", "%s has both scale and minScale", prop.Name)
	}
	option(o.min, ordered, func(n *doc.Node) { prop.Min = p.constant(prop, n) })
	option(o.max, ordered, func(n *doc.Node) { prop.Max = p.constant(prop, n) })
	option(o.maxLength, prop.Type.Textual(), p.Int(&prop.MaxLength, 1, math.MaxInt32))
	option(o.pattern, prop.Type.Textual(), func(n *doc.Node) {
		var text string
		var err error
		p.Text(&text)(n)
		if prop.Pattern, err = regexp.Compile(text); err != nil {
			p.Fail(n, "", "the pattern of %s is not a regular expression: %v", prop.Name, err)
		}
	})
}

// constant reads a value of the property, within the bounds that it has so far.
func (p *parser) constant(prop *Property, n *doc.Node) sif.Value {
	var raw sif.Value = n.Text
	if prop.Type == JSON || !n.Scalar() {
		raw = sif.JSON(n.JSON())
	}
	v, err := prop.Parse(raw)
	if err == nil {
		err = prop.Validate(v)
	}
	if err != nil {
		p.Fail(n, "", "%s of %v", n.Key, err)
		return nil
	}
	return v
}

// valueSource reads where the property's value comes from when no intent gives it.
func (p *parser) valueSource(prop *Property, n *doc.Node, o propertyOptions) {
	var given []string
	for _, key := range []string{"default", "generate", "compute", "rollup"} {
		if m := n.Member(key); m != nil && m.Kind != doc.Null {
			given = append(given, key)
		}
	}
	switch {
	case len(given) > 1:
		p.Fail(n, "Keep one.", "%s has both %s", prop.Name, strings.Join(given, " and "))
	case o.defaultValue != nil:
		p.defaultValue(prop, o.defaultValue)
	case o.generate != nil:
		p.generator(prop, o.generate)
	case o.rollup != nil:
		if o.unique || prop.Required || prop.Min != nil || prop.Max != nil {
			p.Fail(n, "Use a check.", "the rollup %s cannot be required, unique or bounded", prop.Name)
		}
		prop.ReadOnly = true
		prop.Rollup = new(Rollup)
		p.deferred = append(p.deferred, func() { p.rollup(prop, o.rollup) })
	case prop.Compute != "":
		prop.ReadOnly = true
	}
}

func (p *parser) defaultValue(prop *Property, n *doc.Node) {
	if strings.Contains(n.Text, "${") {
		prop.DefaultFrom = n.Text
	} else {
		prop.Default = p.constant(prop, n)
	}
}

func (p *parser) generator(prop *Property, n *doc.Node) {
	fits := true
	prop.Generate = Generator(strings.ToLower(n.Text))
	switch prop.Generate {
	case GenerateDatabase:
	case GenerateNext:
		fits = prop.Type == Integer
	case GenerateUUID:
		fits = prop.Type == UUID || (prop.Type.Textual() && prop.Values == nil)
	default:
		prop.Generate = Generator(n.Text)
		fits = prop.Type.Textual() && prop.Values == nil
		if err := serial.Check(n.Text); err != nil {
			p.Fail(n, `Use uuid, next, database, or a pattern such as "INV-{year}-{seq:4}".`, "generate of %s: %v", prop.Name, err)
			return
		}
	}
	if !fits {
		p.Fail(n, "", "%s cannot generate %s, whose type is %s", n.Text, prop.Name, prop.Type)
	}
}

func (p *parser) rollup(prop *Property, n *doc.Node) {
	var path string
	var filters *doc.Node
	r := prop.Rollup
	prop.Rollup = nil // until it proves valid
	p.Object(n, doc.Fields{"fn": doc.Choice(p.Reader, &r.Fn, sif.Functions()...), "path": p.Text(&path), "filters": doc.Keep(&filters)})
	if !p.Need(n, "a rollup", "fn", "path") || r.Fn == "" {
		return
	}
	relation, field, hasField := strings.Cut(path, ".")
	r.Relation = lookup(p, n, relation, prop.Entity.Name+" has no relation", prop.Entity.Relations)
	if r.Relation == nil {
		return
	}
	if hasField {
		r.Of = lookup(p, n, field, r.Relation.To.Name+" has no property", r.Relation.To.Properties)
		if r.Of == nil {
			return
		}
	}
	switch {
	case !r.Relation.Many:
		p.Fail(n, "", "a rollup needs a to-many relation, and %s leads to one row", r.Relation.Name)
	case r.Of == nil && r.Fn != sif.Count:
		p.Fail(n, "Write "+r.Relation.Name+".PROPERTY.", "%s needs a property to work on", r.Fn)
	case r.Of != nil && !r.Of.Type.Allows(r.Fn):
		p.Fail(n, "", "%s cannot work on %s, whose type is %s", r.Fn, r.Of.Name, r.Of.Type)
	default:
		prop.Rollup = r
		ifPresent(filters, func(n *doc.Node) { p.rollupFilters(r, n) })
	}
}

// typeRollups checks that no rollup depends on itself, and that each is declared with the
// type that it yields.
func (p *parser) typeRollups() {
	var rollups []*Property
	for _, e := range p.Entities {
		for _, prop := range e.Properties {
			if prop.Entity == e && prop.Rollup != nil {
				rollups = append(rollups, prop)
			}
		}
	}
	for _, prop := range rollups {
		end := prop
		for range rollups {
			if end != nil && end.Rollup != nil {
				end = end.Rollup.Of
			}
		}
		yields := Aggregated(prop.Rollup.Fn, prop.Rollup.Of)
		switch {
		case end != nil && end.Rollup != nil:
			p.Problems.Add(prop.Pos, "", "the rollup %s depends on itself", prop.Name)
			prop.Rollup = nil
		case yields.Type != prop.Type:
			p.Problems.Add(prop.Pos, "Declare it so.", "the rollup %s yields the type %s, not %s", prop.Name, yields.Type, prop.Type)
		case prop.Rollup.Fn != sif.Avg && prop.Scale < yields.Scale:
			p.Problems.Add(prop.Pos, "Raise its scale.", "the rollup %s yields %d decimal places, not %d", prop.Name, yields.Scale, prop.Scale)
		}
	}
}
