// Package formula defines the functions of a [source.Call]: what each takes, the type that it
// gives, and its value. The planner, the evaluator and SQLite share these; other databases spell them.
package formula

import (
	"fmt"
	"slices"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An Invocation is a call with the values of its arguments. Of the call's own Args it needs only the properties.
type Invocation struct {
	source.Call
	Values []sif.Value
	Result *ontology.Property
	Zone   *time.Location
}

// A kind is the types that an argument may have.
type kind struct {
	name  string
	admit func(*ontology.Property) bool
}

var (
	number      = kind{"a number", func(p *ontology.Property) bool { return p.Type.Numeric() }}
	wholeNumber = kind{"a whole number", IsWhole}
	moment      = kind{"a date or a datetime", func(p *ontology.Property) bool { return p.Type.Temporal() }}
	text        = kind{"text", func(p *ontology.Property) bool { return p.Type.Textual() }}
	scalar      = kind{"anything but JSON", func(p *ontology.Property) bool { return p.Type != ontology.JSON }}
	document    = kind{"JSON", func(p *ontology.Property) bool { return p.Type == ontology.JSON }}
)

// IsWhole reports whether a property holds numbers without places.
func IsWhole(p *ontology.Property) bool {
	return p.Type == ontology.Integer || (p.Type == ontology.Decimal && p.Scale == 0 && !p.MorePlaces)
}

// A function is one row of the table. Its value is null if an argument is, unless takesNull is set.
type function struct {
	takes []kind
	// gives returns the type of the result. It is nil where the caller chooses that.
	gives     func(c source.Call) ontology.Property
	apply     func(Invocation) sif.Value
	takesNull bool
}

func always(t ontology.Type) func(source.Call) ontology.Property {
	return func(source.Call) ontology.Property { return ontology.Property{Type: t} }
}

func asFirst(c source.Call) ontology.Property { return typeOf(c.Args[0].Property) }

var functions = map[sif.Function]function{
	sif.Plus:      {takes: []kind{number, number}, gives: arithmeticType, apply: arithmetic},
	sif.Subtract:  {takes: []kind{number, number}, gives: arithmeticType, apply: arithmetic},
	sif.Multiply:  {takes: []kind{number, number}, gives: arithmeticType, apply: arithmetic},
	sif.Divide:    {takes: []kind{number, number}, gives: arithmeticType, apply: arithmetic},
	sif.Abs:       {takes: []kind{number}, gives: arithmeticType, apply: arithmetic},
	sif.Round:     {takes: []kind{number}, gives: always(ontology.Decimal), apply: round},
	sif.Elapsed:   {takes: []kind{moment, moment}, gives: always(ontology.Integer), apply: elapsed},
	sif.Shift:     {takes: []kind{moment, wholeNumber}, gives: asFirst, apply: shift},
	sif.Coalesce:  {takes: []kind{scalar, scalar}, gives: asFirst, apply: coalesce, takesNull: true},
	sif.Length:    {takes: []kind{text}, gives: always(ontology.Integer), apply: length},
	sif.Substring: {takes: []kind{text, wholeNumber, wholeNumber}, gives: always(ontology.String), apply: substring},

	source.Convert: {takes: []kind{scalar}, apply: convert},
	source.Cut:     {takes: []kind{moment}, gives: cutType, apply: cut},
	source.Part:    {takes: []kind{moment}, gives: always(ontology.Integer), apply: part},
	source.Ordinal: {takes: []kind{text}, gives: always(ontology.Integer), apply: ordinal},
	source.Match:   {takes: []kind{text}, gives: always(ontology.Boolean), apply: match},
	source.Extract: {takes: []kind{document}, apply: extract},
	source.Has:     {takes: []kind{document}, gives: always(ontology.Boolean), apply: has},
}

// Arity returns how many arguments a function takes.
func Arity(fn sif.Function) int { return len(functions[fn].takes) }

// A Mismatch says that an argument is of the wrong type.
type Mismatch struct {
	Argument int
	Needs    string
}

func (m *Mismatch) Error() string {
	return fmt.Sprintf("argument %d must be %s", m.Argument+1, m.Needs)
}

// Check reports the first argument that the function does not take, if any. The call has as many as [Arity] says.
func Check(c source.Call) *Mismatch {
	for i, k := range functions[c.Fn].takes {
		if !k.admit(c.Args[i].Property) {
			return &Mismatch{i, k.name}
		}
	}
	return nil
}

// Call returns a call that passes [Check] as a field, with the type that its function gives.
func Call(c source.Call) source.Field {
	result := functions[c.Fn].gives(c)
	return Typed(c, result)
}

// Typed returns a call as a field of some type.
func Typed(c source.Call, result ontology.Property) source.Field {
	result.Name = c.Args[0].Property.Name
	// A number or a time from an existing database stays as precise. Text that is worked out has no collation.
	result.Adopted = !result.Type.Textual() && slices.ContainsFunc(c.Args, func(f source.Field) bool { return f.Property.Adopted })
	return source.Field{Property: &result, Formula: c}
}

// typeOf returns what makes up the type of a property's values.
func typeOf(p *ontology.Property) ontology.Property {
	return ontology.Property{Name: p.Name, Type: p.Type, Scale: p.Scale, MorePlaces: p.MorePlaces, Adopted: p.Adopted, Values: p.Values}
}

// Like returns a new property of the same name and type, which belongs to no entity.
func Like(p *ontology.Property) *ontology.Property {
	like := typeOf(p)
	like.Adopted = p.Collated() || (p.Adopted && !p.Type.Textual())
	return &like
}

// Constant returns a value of a property's type as a field.
func Constant(p *ontology.Property, v sif.Value) source.Field {
	return source.Field{Property: p, Formula: source.Constant{Value: v}}
}

// ValueOf returns the value of a field, if that is constant.
func ValueOf(f source.Field) (_ sif.Value, constant bool) {
	c, ok := f.Formula.(source.Constant)
	return c.Value, ok && f.Via == nil
}

// Known reports whether the table has the function.
func Known(fn sif.Function) bool { return functions[fn].apply != nil }

// Apply returns the value of a call of a known function. It never fails: what has no value is null.
func Apply(in Invocation) sif.Value {
	f := functions[in.Fn]
	if !f.takesNull && slices.Contains(in.Values, nil) {
		return nil
	}
	return f.apply(in)
}

// Fold returns a call of constants as a constant, and any other field as it is.
func Fold(f source.Field, zone *time.Location) source.Field {
	c, isCall := f.Formula.(source.Call)
	if !isCall || f.Via != nil {
		return f
	}
	values := make([]sif.Value, len(c.Args))
	for i, arg := range c.Args {
		var constant bool
		values[i], constant = ValueOf(arg)
		if !constant {
			return f
		}
	}
	return Constant(f.Property, Apply(Invocation{Call: c, Values: values, Result: f.Property, Zone: zone}))
}

func coalesce(in Invocation) sif.Value {
	if in.Values[0] != nil {
		return in.Values[0]
	}
	return in.Values[1]
}

func convert(in Invocation) sif.Value {
	switch v := in.Values[0]; in.Result.Type {
	case ontology.Float:
		return asFloat(v)
	case ontology.Decimal:
		return round(in)
	case ontology.DateTime:
		return instant(clock(v, in.Zone), in.Zone)
	default:
		return v
	}
}
