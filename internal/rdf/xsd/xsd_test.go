package xsd

import (
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/rdf"
)

// literal reads "datatype lexical form".
func literal(s string) rdf.Term {
	datatype, lexical, _ := strings.Cut(s, " ")
	return rdf.NewLiteral(lexical, rdf.XSDNS+datatype)
}

func show(t rdf.Term, ok bool) string {
	if !ok {
		return "error"
	}
	return strings.TrimPrefix(t.Datatype, rdf.XSDNS) + " " + t.Value
}

func TestCanonicalForms(t *testing.T) {
	for in, want := range map[string]string{
		"integer +007": "integer 7", "byte -128": "integer -128", "byte 128": "error", "integer 1.0": "error", "integer ": "error",
		"unsignedLong 18446744073709551615": "integer 18446744073709551615", "positiveInteger 0": "error",
		"decimal 01.50": "decimal 1.5", "decimal -0.": "decimal 0.0", "decimal .": "error", "decimal 1e3": "error",
		"decimal 12345678901234567890.10": "decimal 12345678901234567890.1",
		"double 100":                      "double 1.0E2", "double 1.": "double 1.0E0", "double -INF": "double -INF", "double inf": "error",
		"double 0x1p2": "error", "double 1e": "error", "float 0.1": "float 1.0E-1", "boolean 1": "boolean true", "boolean TRUE": "error",
		"date 2024-02-29": "date 2024-02-29", "date 2023-02-29": "error", "date -0044-03-15Z": "date -0044-03-15Z",
		"dateTime 2024-12-31T24:00:00+00:00": "dateTime 2025-01-01T00:00:00Z", "dateTime 2024-01-01T10:00": "error",
		"dateTime 2024-01-01T10:00:00.50-05:30": "dateTime 2024-01-01T10:00:00.5-05:30", "dateTimeStamp 2024-01-01T10:00:00": "error",
		"time 23:00:00+14:01": "error", "gMonthDay --02-29": "gMonthDay --02-29", "gYear 12024": "gYear 12024",
		"duration -P1Y2DT3.5S": "duration -P1Y2DT3.5S", "duration P1DT": "error", "dayTimeDuration P1M": "error", "hexBinary abc": "error",
	} {
		v := Parse(literal(in))
		if got := show(v.Term(), v.Kind != Invalid); got != want {
			t.Errorf("%s: got %s, want %s", in, got, want)
		}
	}
}

func TestCompare(t *testing.T) {
	for _, c := range [][3]string{
		{"integer 1", "=", "decimal 1.00"}, {"decimal 0.1", "=", "float 0.1"}, {"double NaN", "?", "double NaN"},
		{"integer 9007199254740993", ">", "integer 9007199254740992"}, {"decimal 0.000000000000000001", "<", "integer 999999999999999999"},
		{"integer 1", "?", "string 1"}, {"string a", "<", "string b"}, {"boolean 0", "<", "boolean true"},
		{"dateTime 2024-01-01T12:00:00Z", "=", "dateTime 2024-01-01T07:00:00-05:00"},
		{"dateTime 2024-01-01T12:00:00Z", "?", "dateTime 2024-01-01T13:00:00"},
		{"dateTime 2024-01-01T12:00:00Z", "<", "dateTime 2024-01-02T13:00:00"},
		{"duration P1Y", "=", "duration P12M"}, {"duration P1M", "?", "duration P30D"}, {"duration P1M", ">", "duration P27D"},
	} {
		got := "?"
		if order, ok := Compare(Parse(literal(c[0])), Parse(literal(c[2]))); ok {
			got = "<=>"[order+1 : order+2]
		}
		if got != c[1] {
			t.Errorf("%s %s %s, want %s", c[0], got, c[2], c[1])
		}
	}
}

func TestArithmetic(t *testing.T) {
	unary := func(f func(Value) Value) func(a, _ Value) (Value, bool) {
		return func(a, _ Value) (Value, bool) { return f(a), true }
	}
	ops := map[string]func(a, b Value) (Value, bool){
		"+": Add, "-": Sub, "*": Mul, "/": Div,
		"round": unary(Value.Round), "floor": unary(Value.Floor), "ceil": unary(Value.Ceil), "abs": unary(Value.Abs),
	}
	long := "integer " + strings.Repeat("9", MaxDigits)
	for _, c := range [][4]string{
		{"decimal 0.1", "+", "decimal 0.2", "decimal 0.3"}, {"integer 1", "-", "double 3", "double -2.0E0"},
		{"long 9223372036854775807", "+", "integer 1", "integer 9223372036854775808"},
		{"integer 4294967296", "*", "integer 4294967296", "integer 18446744073709551616"}, {long, "*", long, "error"},
		{"integer 1", "/", "integer 4", "decimal 0.25"}, {"integer 100", "/", "integer 1", "decimal 100.0"},
		{"integer 1", "/", "integer 0", "error"}, {"double 1", "/", "integer 0", "double INF"}, {"string 1", "+", "integer 1", "error"},
		{"decimal -2.5", "round", "", "decimal -2.0"}, {"decimal 2.5", "round", "", "decimal 3.0"}, {"double 2.4", "round", "", "double 2.0E0"},
		{"decimal -0.5", "floor", "", "decimal -1.0"}, {"decimal -0.5", "ceil", "", "decimal 0.0"}, {"integer -3", "abs", "", "integer 3"},
	} {
		v, ok := ops[c[1]](Parse(literal(c[0])), Parse(literal(c[2])))
		if got := show(v.Term(), ok); got != c[3] {
			t.Errorf("%.40s %s %.40s = %.40s, want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestCast(t *testing.T) {
	for _, c := range [][3]string{
		{"string  12 ", "integer", "integer 12"}, {"string 1.5", "integer", "error"}, {"double -7.9", "integer", "integer -7"},
		{"double NaN", "decimal", "error"}, {"integer 300", "byte", "error"}, {"boolean true", "double", "double 1.0E0"},
		{"decimal 0.0", "boolean", "boolean false"}, {"double 1.0E0", "string", "string 1"}, {"decimal 2.50", "string", "string 2.5"},
		{"dateTime 2024-03-01T10:00:00Z", "date", "date 2024-03-01Z"}, {"date 2024-03-01", "time", "error"}, {"integer 2024", "gYear", "error"},
	} {
		if got := show(Cast(literal(c[0]), rdf.XSDNS+c[1])); got != c[2] {
			t.Errorf("%s as %s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"decimal -1.50", "double 1e9", "dateTime 2024-01-01T10:00:00.5+01:00", "duration P1Y", "gDay ---31"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		v := Parse(literal(s))
		if _, ordered := Compare(v, v); !ordered {
			return
		}
		if c, ok := Compare(v, Parse(v.Term())); c != 0 || !ok {
			t.Errorf("%s differs from its canonical form %v", s, v.Term())
		}
	})
}
