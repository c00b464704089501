package sql

import (
	"fmt"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

var postgresSpelling = &spelling{
	toDecimal: "@::numeric", toFloat: "@::float8", toText: "(@)::text",
	floatToDecimal: "@::text::numeric", // a direct cast keeps only 15 digits
	quotient:       func(a, b string) string { return "div(" + a + ", " + b + ")" },

	dateToClock: "@::timestamp", instantToClock: "(@ AT TIME ZONE 'UTC')", clockToInstant: "(@ AT TIME ZONE 'UTC')", clockToDate: "(@)::date",
	inCalendar: "(CASE WHEN @ > '" + lastMoment + "' THEN '" + lastMoment + "' WHEN @ < '" + firstMoment + "' THEN '" + firstMoment + "' ELSE @ END)",
	clocks: &clockShifter{spell: func(moments, shifts string) string {
		return "(@ + (ARRAY[" + shifts + "])[width_bucket(floor(extract(epoch FROM @))::bigint, ARRAY[" + moments + "]::bigint[]) + 1] * interval '1 second')"
	}},
	cuts: map[sif.Unit]template{
		sif.Day: "(@)::date", sif.Week: "date_trunc('week', @)::date", sif.Month: "date_trunc('month', @)::date",
		sif.Quarter: "date_trunc('quarter', @)::date", sif.Year: "date_trunc('year', @)::date",
	},
	parts: map[sif.Unit]template{
		sif.Weekday: "date_part('isodow', @)::bigint", sif.HourOfDay: "date_part('hour', @)::bigint",
		sif.MonthOfYear: "date_part('month', @)::bigint", sif.Year: "date_part('year', @)::bigint",
	},
	backToHour: func(utc, local string) string {
		return "(" + utc + " - (" + local + " - date_trunc('hour', " + local + ")))"
	},
	elapsed: func(unit sif.Unit, from, to string) string {
		if months := formula.Months[unit]; months > 0 {
			return fmt.Sprintf("((date_part('year', age(%[1]s, %[2]s)) * 12 + date_part('month', age(%[1]s, %[2]s)))::bigint / %[3]d)", to, from, months)
		}
		return fmt.Sprintf("div(extract(epoch FROM %s - %s)::numeric, %d)::bigint", to, from, formula.Seconds[unit])
	},
	plus: func(unit sif.Unit, clock, count string) string {
		return fmt.Sprintf("(%s + (%s)::float8 * interval '%d months %d seconds')", clock, count, formula.Months[unit], formula.Seconds[unit])
	},

	matches: " ~ ", textEnd: "$",
	asciiSearch: func(text, pattern, exact string) string {
		return fmt.Sprintf(`(%[1]s COLLATE "C" ILIKE %[2]s OR (octet_length(%[1]s) <> length(%[1]s) AND %[3]s))`, text, pattern, exact)
	},
	extract: func(q *query, doc operand, keys []string, as ontology.Type) string {
		value := postgresJSON(q, doc)
		for _, key := range keys {
			value.text = "(" + value.text + " -> " + q.bind(key) + "::text)"
		}
		return value.as(as)
	},
	has: func(q *query, doc operand, element string) string {
		list := postgresJSON(q, doc)
		item := jsonValue{list.kind, "item"}
		test := item.as(ontology.String) + " = " + q.bind(element) + "::text"
		if number := formula.NumberIn(element); number != nil {
			test += " OR " + item.as(ontology.Decimal) + " = " + q.value(number) + "::numeric"
		}
		return fmt.Sprintf("EXISTS (SELECT 1 FROM %[1]s_array_elements(CASE %[1]s_typeof(%[2]s) WHEN 'array' THEN %[2]s END) items(item) WHERE %[3]s)", list.kind, list.text, test)
	},
}

// A jsonValue is an expression of the type json or jsonb.
type jsonValue struct{ kind, text string }

// unspeakable matches the escapes that the type json stores, and raises an error for when it is looked into: NUL, and half a surrogate pair.
const unspeakable = `\\u0000|\\u[dD][89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..)\\u[dD][c-fC-F]..`

func postgresJSON(q *query, doc operand) jsonValue {
	if doc.existing != nil && doc.existing.base == "jsonb" {
		return jsonValue{"jsonb", doc.raw}
	}
	if doc.existing != nil && doc.existing.base != "json" && doc.existing.base != "array" { // its text need not be JSON
		q.decline()
	}
	return jsonValue{"json", "regexp_replace(" + doc.exact() + ", '" + unspeakable + `', '\\ufffd', 'g')::json`}
}

func (v jsonValue) as(t ontology.Type) string {
	switch t {
	case ontology.JSON:
		return "NULLIF(" + v.text + "::text, 'null')"
	case ontology.Decimal:
		return fmt.Sprintf("CASE WHEN %[1]s::text ~ '%[2]s' THEN CASE WHEN abs(%[1]s::text::numeric) < %[3]g THEN round(%[1]s::text::numeric, %[4]d) END END",
			v.text, formula.JSONNumber, formula.MaxRounded, formula.JSONPlaces)
	}
	return fmt.Sprintf("CASE WHEN %[1]s_typeof(%[2]s) IN ('string', 'number', 'boolean') THEN %[2]s #>> '{}' END", v.kind, v.text)
}
