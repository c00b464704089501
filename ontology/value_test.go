package ontology_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// refused is the expected part of a ValueError, in place of a value.
type refused string

func TestParseAndValidate(t *testing.T) {
	const (
		bounded = "{type: decimal, min: -1.5, max: 10}"
		short   = "{type: string, maxLength: 2}"
		code    = "{type: string, pattern: '^[A-Z]+$'}"
	)
	for _, c := range []struct {
		definition string
		in, want   sif.Value
	}{
		{"integer", nil, nil},
		{"integer", " 12 ", int64(12)},
		{"integer", json.Number("1e3"), int64(1000)},
		{"integer", json.Number("9007199254740993"), int64(9007199254740993)},
		{"integer", 1.5, refused("is not a whole number")},
		{"integer", "9223372036854775808", refused("Integers have 64 bits")},
		{"integer", "1,000", refused("is not a number")},
		{"integer", true, refused("is not a number")},
		{"integer", []sif.Value{1}, refused("not a list or an object")},

		{"decimal", 7, sif.Decimal("7.00")},
		{"decimal", "-0", sif.Decimal("0.00")},
		{"decimal", "1.500", sif.Decimal("1.50")},
		{"decimal", "1.005", refused("has more than 2 decimal places")},
		{"decimal", "9999999999999999.99", sif.Decimal("9999999999999999.99")},
		{"decimal", "-10000000000000000", refused("at most 16 digits before the point")},
		{"decimal", "1e999999999", refused("is not a number")},
		{bounded, "-1.5", sif.Decimal("-1.50")},
		{bounded, "9", sif.Decimal("9.00")},
		{bounded, "-1.51", refused("The least is -1.50")},
		{bounded, "10.01", refused("The most is 10.00")},

		{"float", "-0", 0.0},
		{"float", "NaN", refused("is not a number")},
		{"float", "1e400", refused("is out of range")},
		{"boolean", "TRUE", true},
		{"boolean", 1, refused("Use true or false")},

		{"date", "2024-02-29", sif.Date("2024-02-29")},
		{"date", "2023-02-29", refused("is not a date")},
		{"date", "01/03/2024", refused("Write YYYY-MM-DD")},
		{"datetime", "2024-03-01 13:00:00.0019+01:00", time.Date(2024, 3, 1, 12, 0, 0, 1e6, time.UTC)},
		{"datetime", "2024-03-01T12:00:00", refused("with a zone")},
		{"datetime", "9999-12-31T23:00:00-02:00", refused("is not a datetime")},

		{"uuid", "0000000A-0000-4000-8000-000000000000", "0000000a-0000-4000-8000-000000000000"},
		{"uuid", "a", refused("is not a UUID")},
		{"json", sif.JSON(`{"b": 1.10, "a": [ ]}`), sif.JSON(`{"b":1.10,"a":[]}`)},
		{"json", sif.JSON("null"), nil},
		{"json", sif.JSON(`{"a":1,"a":2}`), refused("appears twice")},

		{"string", " a ", " a "},
		{"string", json.Number("1.10"), "1.10"},
		{"string", "a\x00", refused("NUL")},
		{"string", "\xff", refused("invalid UTF-8")},
		{short, "éé", "éé"},
		{short, "abc", refused("Use at most 2")},
		{code, "AB", "AB"},
		{code, "Ab", refused("It must match ^[A-Z]+$")},
		{"Species", "HORSE", "horse"},
		{"Species", "hors", refused("Did you mean horse?")},
	} {
		p := parse(t, []byte("valueSets: {Species: [dog, horse]}\n"+property(c.definition))).Entity("A").Property("p")
		got, err := p.Parse(c.in)
		if err == nil {
			err = p.Validate(got)
		}
		if part, ok := c.want.(refused); ok {
			if e, ok := errors.AsType[*ontology.ValueError](err); !ok || !strings.Contains(e.Error(), string(part)) {
				t.Errorf("%s %#v: got %#v, %v; want the error %q", c.definition, c.in, got, err, part)
			}
			continue
		}
		// The text tells -0 from 0, which == does not.
		if err != nil || got != c.want || fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s %#v: got %#v, %v; want %#v", c.definition, c.in, got, err, c.want)
		}
	}
}

func TestCompare(t *testing.T) {
	for _, ascending := range [][]sif.Value{
		{int64(-10), int64(9), int64(10)},
		{sif.Decimal("-10.0"), sif.Decimal("-9.50"), sif.Decimal("0.5"), sif.Decimal("9.99"), sif.Decimal("10")},
		{"", "Z", "a", "é"},
		{false, true},
		{time.Unix(0, 0), time.Unix(0, 5e8), time.Unix(1, 0)},
	} {
		for i, a := range ascending {
			for j, b := range ascending {
				if got := ontology.Compare(a, b); (got < 0) != (i < j) || (got > 0) != (i > j) {
					t.Errorf("Compare(%v, %v) is %d", a, b, got)
				}
			}
		}
	}
}

func TestAggregateTypes(t *testing.T) {
	money := &ontology.Property{Type: ontology.Decimal, Scale: 2}
	checkFacts(t, []fact{
		{"the scale of a sum", ontology.Aggregated(sif.Sum, money).Scale, "2"},
		{"the scale of an average", ontology.Aggregated(sif.Avg, money).Scale, "6"},
		{"the average of integers", ontology.Aggregated(sif.Avg, &ontology.Property{Type: ontology.Integer}).Type, "decimal"},
		{"a count of json", ontology.JSON.Allows(sif.Count), "true"},
		{"a sum of dates", ontology.Date.Allows(sif.Sum), "false"},
		{"an unknown function", ontology.Integer.Allows("mode"), "false"},
	})
}
