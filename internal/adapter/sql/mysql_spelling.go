package sql

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

var mysqlSpelling = &spelling{
	toDecimal: "CAST(@ AS DECIMAL(40, 0))", toFloat: "CAST(@ AS DOUBLE)", toText: "CAST(@ AS CHAR)",
	floatToDecimal: "CAST(CAST(@ AS CHAR) AS DECIMAL(65, 30))",
	quotient: func(a, b string) string { // DIV would overflow as a BIGINT
		return fmt.Sprintf("ROUND((%[1]s - MOD(%[1]s, %[2]s)) / %[2]s, 0)", a, b)
	},

	dateToClock: "CAST(@ AS DATETIME(6))", clockToInstant: "CAST(@ AS DATETIME(6))", clockToDate: "CAST(@ AS DATE)",
	clocks: &clockShifter{spell: func(moments, shifts string) string {
		return "(@ + INTERVAL ELT(INTERVAL(TO_SECONDS(@) - 62167219200, " + moments + ") + 1, " + shifts + ") SECOND)"
	}},
	cuts: map[sif.Unit]template{
		sif.Day: "CAST(@ AS DATE)", sif.Week: "(CAST(@ AS DATE) - INTERVAL WEEKDAY(@) DAY)", sif.Month: "CAST(DATE_FORMAT(@, '%Y-%m-01') AS DATE)",
		sif.Quarter: "(CAST(DATE_FORMAT(@, '%Y-01-01') AS DATE) + INTERVAL (QUARTER(@) - 1) QUARTER)", sif.Year: "CAST(DATE_FORMAT(@, '%Y-01-01') AS DATE)",
	},
	parts: map[sif.Unit]template{sif.Weekday: "(WEEKDAY(@) + 1)", sif.HourOfDay: "HOUR(@)", sif.MonthOfYear: "MONTH(@)", sif.Year: "YEAR(@)"},
	backToHour: func(utc, local string) string {
		return fmt.Sprintf("(%s - INTERVAL (MINUTE(%[2]s) * 60000000 + SECOND(%[2]s) * 1000000 + MICROSECOND(%[2]s)) MICROSECOND)", utc, local)
	},
	elapsed: func(unit sif.Unit, from, to string) string {
		return fmt.Sprintf("TIMESTAMPDIFF(%s, %s, %s)", mysqlUnits[unit], from, to)
	},
	plus: func(unit sif.Unit, clock, count string) string {
		return fmt.Sprintf("(%s + INTERVAL CAST(%s AS SIGNED) %s)", clock, count, mysqlUnits[unit])
	},

	matches: " REGEXP ", textEnd: `\z`,
	extract: mysqlExtract,
	has: func(q *query, doc operand, element string) string {
		candidates := []string{jsonString(element)}
		if formula.NumberIn(element) != nil || element == "true" || element == "false" {
			candidates = append(candidates, element)
		}
		return fmt.Sprintf("(JSON_TYPE(%[1]s) = 'ARRAY' AND JSON_OVERLAPS(%[1]s, %[2]s))", mysqlJSON(doc), q.bind("["+strings.Join(candidates, ",")+"]"))
	},
}

var mysqlUnits = map[sif.Unit]string{
	sif.Second: "SECOND", sif.Minute: "MINUTE", sif.Hour: "HOUR", sif.Day: "DAY", sif.Week: "WEEK", sif.Month: "MONTH", sif.Quarter: "QUARTER", sif.Year: "YEAR",
}

func jsonString(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // cannot fail on a string
	return strings.TrimSpace(b.String())
}

// mysqlJSON returns a document, or null if its functions would raise an error for it.
func mysqlJSON(doc operand) string {
	return template("IF(JSON_VALID(@), @, NULL)").apply(doc.exact())
}

func mysqlExtract(q *query, doc operand, keys []string, as ontology.Type) string {
	path := "$"
	for _, key := range keys {
		path += "." + jsonString(key)
	}
	value := "JSON_EXTRACT(" + mysqlJSON(doc) + ", " + q.bind(path) + ")"
	text := "CAST(" + value + " AS CHAR)"
	switch as {
	case ontology.JSON:
		return "NULLIF(" + text + ", 'null')"
	case ontology.Decimal:
		return fmt.Sprintf("CASE WHEN %[1]s REGEXP '%[2]s' AND ABS(CAST(%[1]s AS DOUBLE)) < %[3]g THEN CAST(%[1]s AS DECIMAL(65, %[4]d)) END",
			text, formula.JSONNumber, formula.MaxRounded, formula.JSONPlaces)
	}
	return "CASE WHEN JSON_TYPE(" + value + ") NOT IN ('NULL', 'OBJECT', 'ARRAY') THEN JSON_UNQUOTE(" + value + ") END"
}
