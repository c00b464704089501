package sif

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// A Value is what a property holds. Results, and all that a source is given or
// returns, use exactly these types, so that values compare with ==:
//
//	null                            nil
//	string, text, uuid, value set   string
//	integer                         int64
//	decimal                         Decimal
//	float                           float64
//	boolean                         bool
//	date                            Date
//	datetime                        time.Time, in UTC, to the millisecond
//	json                            JSON
//
// A batch may also give an int, a [json.Number], or any value as a string.
type Value = any

// A Decimal is an exact number in plain notation, with as many places as its property's scale: "-80.50".
type Decimal string

// A Date is a day of the calendar: "2024-03-01".
type Date string

// JSON is a JSON value, as compact text.
type JSON string

// MarshalJSON returns the text itself.
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(j), nil }

// maxSafeInteger is the largest integer that every JSON reader keeps exact.
const maxSafeInteger = 1 << 53

func appendValue(b []byte, v Value) ([]byte, error) {
	switch v := v.(type) {
	case nil:
		return append(b, "null"...), nil
	case string:
		return doc.AppendString(b, v), nil
	case int64:
		if v > maxSafeInteger || v < -maxSafeInteger {
			return append(strconv.AppendInt(append(b, '"'), v, 10), '"'), nil
		}
		return strconv.AppendInt(b, v, 10), nil
	case Decimal:
		return doc.AppendString(b, string(v)), nil
	case Date:
		return doc.AppendString(b, string(v)), nil
	case time.Time:
		return append(v.UTC().AppendFormat(append(b, '"'), time.RFC3339Nano), '"'), nil
	case JSON:
		return append(b, v...), nil
	case Row:
		return v.AppendJSON(b)
	case []Row:
		return appendRows(b, v)
	}
	text, err := json.Marshal(v)
	return append(b, text...), err
}

// Format returns a value as a result spells it, without quotes. Null is the empty string.
func Format(v Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case Decimal:
		return string(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case float64, Row, []Row:
		if text, err := appendValue(nil, v); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(v)
}

// valueOf returns what a node holds before the type of its property is known.
func valueOf(n *doc.Node) Value {
	switch n.Kind {
	case doc.Null:
		return nil
	case doc.Bool:
		return n.Text == "true"
	case doc.Number:
		return json.Number(n.Text)
	case doc.String:
		return n.Text
	}
	return JSON(n.JSON())
}
