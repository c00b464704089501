// Package xsd gives literals their values: it parses, compares, computes with
// and casts between the XML Schema datatypes. Terms keep their lexical form;
// a Value is derived from one where it is needed.
package xsd

import (
	"cmp"
	"encoding/base64"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/ontogate/ontogate/internal/rdf"
)

// Kind is a value space. The numeric kinds are in the order of type promotion.
type Kind uint8

// The kinds of value.
const (
	Unknown Kind = iota // not a literal, or of a datatype whose values are not known here
	Invalid             // a lexical form that its datatype does not allow
	String
	LangString
	Boolean
	Integer // xsd:integer and the types derived from it
	Decimal
	Float
	Double
	DateTime
	Date
	Time
	GYearMonth
	GYear
	GMonthDay
	GMonth
	GDay
	Duration
)

// A Value is the value of a literal. The zero Value is Unknown.
type Value struct {
	Kind  Kind
	zoned bool
	zone  int16 // minutes east of UTC
	// frac is a decimal's scale, or the nanoseconds of a time or duration.
	frac int32
	// n is a boolean, a decimal's coefficient, a float's bits, or seconds.
	n      int64
	months int64
	big    *apd.Decimal // in place of n and frac, for a number too long for them
	text   string
}

// Parse returns the value of t.
func Parse(t rdf.Term) Value {
	name, ok := strings.CutPrefix(t.Datatype, rdf.XSDNS)
	if !ok {
		if t.Datatype != rdf.LangString {
			return Value{}
		}
		return valid(Value{Kind: LangString, text: t.Value}, t.Lang != "")
	}
	s := t.Value
	switch name {
	case "string":
		return Value{Kind: String, text: s}
	case "integer":
		return parseDecimal(s, Integer)
	case "decimal":
		return parseDecimal(s, Decimal)
	case "double":
		return parseFloat(s, Double)
	case "float":
		return parseFloat(s, Float)
	case "boolean":
		return valid(FromBool(s == "true" || s == "1"), s == "true" || s == "false" || s == "1" || s == "0")
	case "date":
		if v, ok := parsePlainDate(s); ok {
			return v
		}
		return parseTime(s, Date)
	case "dateTime":
		return parseTime(s, DateTime)
	case "dateTimeStamp":
		v := parseTime(s, DateTime)
		return valid(v, v.zoned)
	case "duration", "yearMonthDuration", "dayTimeDuration":
		return parseDuration(s, name)
	}
	if kind, ok := timeKinds[name]; ok {
		return parseTime(s, kind)
	}
	if r, ok := integerRanges[name]; ok {
		v := parseDecimal(s, Integer)
		return valid(v, v.Kind == Integer && compareNumbers(v, r[0]) >= 0 && compareNumbers(v, r[1]) <= 0)
	}
	if allows, ok := lexicalSpaces[name]; ok {
		return valid(Value{}, allows(s))
	}
	return Value{}
}

func valid(v Value, ok bool) Value {
	if !ok {
		return Value{Kind: Invalid}
	}
	return v
}

// lexicalSpaces checks the datatypes whose values no operator here uses.
var lexicalSpaces = map[string]func(string) bool{
	"normalizedString": func(s string) bool { return !strings.ContainsAny(s, "\t\r\n") },
	"token":            regexp.MustCompile(`^([^\t\r\n ]+( [^\t\r\n ]+)*)?$`).MatchString,
	"language":         regexp.MustCompile(`^[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*$`).MatchString,
	"hexBinary":        regexp.MustCompile(`^([0-9a-fA-F]{2})*$`).MatchString,
	"base64Binary": func(s string) bool {
		_, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(s, " ", ""))
		return err == nil
	},
}

// FromBool returns an xsd:boolean.
func FromBool(b bool) Value {
	if b {
		return Value{Kind: Boolean, n: 1}
	}
	return Value{Kind: Boolean}
}

// FromInt returns an xsd:integer.
func FromInt(n int64) Value { return Value{Kind: Integer, n: n} }

// FromFloat returns an xsd:double.
func FromFloat(f float64) Value { return fromFloat(f, Double) }

// IsNumeric reports whether v is an Integer, a Decimal, a Float or a Double.
func (v Value) IsNumeric() bool { return Integer <= v.Kind && v.Kind <= Double }

func (v Value) isTime() bool { return DateTime <= v.Kind && v.Kind <= GDay }

// Bool returns SPARQL's effective boolean value, and false for a kind that has none.
func (v Value) Bool() bool {
	switch v.Kind {
	case String, LangString:
		return v.text != ""
	case Boolean, Integer, Decimal:
		return v.n != 0 || v.big != nil && !v.big.IsZero()
	case Float, Double:
		return v.Float() != 0 && !math.IsNaN(v.Float())
	}
	return false
}

// Compare orders two values. It reports false if they have no order: they are
// of different value spaces, one is NaN, or it hangs on a missing time zone or
// on the length of a month.
func Compare(a, b Value) (int, bool) {
	switch {
	case a.IsNumeric() && b.IsNumeric():
		if a.Kind >= Float && math.IsNaN(a.Float()) || b.Kind >= Float && math.IsNaN(b.Float()) {
			return 0, false
		}
		return compareNumbers(a, b), true
	case a.Kind != b.Kind:
		return 0, false
	case a.Kind == String:
		return strings.Compare(a.text, b.text), true
	case a.Kind == Boolean:
		return cmp.Compare(a.n, b.n), true
	case a.isTime():
		return compareTimes(a, b)
	case a.Kind == Duration:
		return compareDurations(a, b)
	}
	return 0, false
}

// Position places a number or a time on a line, and reports false for NaN and for any other value. Of two that [Compare]
// orders, the lesser never has the greater position, and equal ones have the same. It is as coarse as the coarsest numeric type.
func (v Value) Position() (float32, bool) {
	if v.IsNumeric() {
		return float32(v.Float()), !math.IsNaN(v.Float())
	}
	return float32(v.n), v.isTime()
}

// Term returns the literal that writes v in canonical form. It is the zero Term
// for Unknown, Invalid and LangString, which a Value does not hold in full.
func (v Value) Term() rdf.Term {
	switch v.Kind {
	case String:
		return rdf.NewString(v.text)
	case Boolean:
		return rdf.NewLiteral(strconv.FormatBool(v.n != 0), rdf.XSDBoolean)
	case Integer:
		return rdf.NewLiteral(v.plainDecimal(), rdf.XSDInteger)
	case Decimal:
		s := v.plainDecimal()
		if !strings.Contains(s, ".") {
			s += ".0"
		}
		return rdf.NewLiteral(s, rdf.XSDDecimal)
	case Float:
		return rdf.NewLiteral(v.scientific(), rdf.XSDFloat)
	case Double:
		return rdf.NewLiteral(v.scientific(), rdf.XSDDouble)
	case Duration:
		if v.text == "" { // computed, and so without months
			return rdf.NewLiteral(v.formatDayTime(), rdf.XSDNS+"dayTimeDuration")
		}
		return rdf.NewLiteral(v.text, rdf.XSDNS+"duration")
	}
	if v.isTime() {
		return rdf.NewLiteral(v.formatTime(), rdf.XSDNS+timeLayouts[v.Kind].name)
	}
	return rdf.Term{}
}
