package ontology

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/sif"
)

const (
	// MaxDigits is how many digits a decimal may have, its places included, unless it is [Property.Adopted].
	MaxDigits = 18
	// MaxScale is how many places an adopted decimal may have.
	MaxScale = 100
	// maxAverageScale is the most places that every store can calculate with.
	maxAverageScale = 30
)

// A ValueError says why a value does not fit a property, and what would.
type ValueError struct{ Message, Hint string }

func (e *ValueError) Error() string { return strings.TrimSpace(e.Message + ". " + e.Hint) }

func (p *Property) valueError(v sif.Value, problem, hint string) error {
	return &ValueError{Message: fmt.Sprintf("%s: %q %s", p.Name, nearest.Clip(sif.Format(v)), problem), Hint: hint}
}

var uuidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Parse returns v as the Go type that [sif.Value] gives for the property,
// exactly or not at all. Nil stays nil. The error is a *[ValueError].
func (p *Property) Parse(v sif.Value) (sif.Value, error) {
	if v == nil {
		return nil, nil
	}
	if p.Type == JSON {
		return p.parseJSON(v)
	}
	switch v.(type) {
	case string, bool, int, int32, int64, float64, json.Number, sif.Decimal, sif.Date, time.Time:
	default:
		return nil, &ValueError{Message: fmt.Sprintf("%s takes one %s value, not a list or an object", p.Name, p.Type)}
	}
	text := sif.Format(v)
	if p.Type.Textual() {
		return p.parseText(text)
	}
	text = strings.TrimSpace(text)
	switch p.Type {
	case Integer, Decimal, Float:
		return p.parseNumber(text)
	case Boolean:
		if word := strings.ToLower(text); word == "true" || word == "false" {
			return word == "true", nil
		}
		return nil, p.valueError(v, "is not a boolean", "Use true or false.")
	case Date:
		if t, err := time.Parse(time.DateOnly, text); err == nil && t.Year() > 0 {
			return sif.Date(text), nil
		}
		return nil, p.valueError(v, "is not a date", "Write YYYY-MM-DD, such as 2024-03-01.")
	case DateTime:
		t, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1))
		t = t.UTC()
		if !p.Adopted {
			t = time.UnixMilli(t.UnixMilli()).UTC()
		}
		if err == nil && t.Year() > 0 && t.Year() <= 9999 {
			return t, nil
		}
		return nil, p.valueError(v, "is not a datetime", "Write RFC 3339 with a zone, such as 2024-03-01T09:30:00Z.")
	}
	text = strings.ToLower(text)
	if uuidPattern.MatchString(text) {
		return text, nil
	}
	return nil, p.valueError(v, "is not a UUID", "Write 32 hexadecimal digits in groups of 8-4-4-4-12.")
}

func (p *Property) parseText(text string) (sif.Value, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, p.valueError(text, "holds a NUL character or invalid UTF-8", "Remove it.")
	}
	if p.Values == nil {
		return text, nil
	}
	for _, member := range p.Values.Members {
		if strings.EqualFold(member, text) {
			return member, nil
		}
	}
	return nil, p.valueError(text, "is not one of its values", nearest.Hint(text, p.Values.Members))
}

func (p *Property) parseNumber(text string) (sif.Value, error) {
	if p.Type == Integer {
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return i, nil
		}
	}
	if name := decimal.NonFinite(text); name != "" && p.Adopted && p.Type != Integer {
		return sif.Decimal(name), nil
	}
	d, err := decimal.Parse(text)
	if err != nil {
		return nil, p.valueError(text, "is not a number", "Write digits with an optional sign and decimal point, such as -1234.5.")
	}
	if p.Type == Float {
		f, err := d.Float64()
		if err != nil || math.IsInf(f, 0) {
			return nil, p.valueError(text, "is out of range", "")
		}
		return f + 0, nil // adding zero turns -0 into 0
	}
	if p.MorePlaces {
		return sif.Decimal(decimal.Pad(d, p.Scale)), nil
	}
	exact, ok := decimal.Exact(d, p.Scale)
	switch {
	case !ok && p.Type == Integer:
		return nil, p.valueError(text, "is not a whole number", "")
	case !ok:
		return nil, p.valueError(text, fmt.Sprintf("has more than %d decimal places", p.Scale), "Round it first: nothing is rounded for you.")
	case p.Type == Decimal:
		return sif.Decimal(exact), nil
	}
	i, err := strconv.ParseInt(exact, 10, 64)
	if err != nil {
		return nil, p.valueError(text, "is out of range", "Integers have 64 bits.")
	}
	return i, nil
}

func (p *Property) parseJSON(v sif.Value) (sif.Value, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, p.valueError(v, "is not JSON", "")
	}
	n, err := doc.ParseJSON(text, doc.DefaultDepth)
	if err != nil {
		return nil, p.valueError(v, "is not JSON", err.Error())
	}
	if n.Kind == doc.Null {
		return nil, nil
	}
	return sif.JSON(n.JSON()), nil
}

// Validate checks a parsed value against the bounds that hold for what is
// written. Nil passes. The error is a *[ValueError].
func (p *Property) Validate(v sif.Value) error {
	switch v := v.(type) {
	case nil:
		return nil
	case string:
		if n := utf8.RuneCountInString(v); p.MaxLength > 0 && n > p.MaxLength {
			return p.valueError(v, fmt.Sprintf("has %d characters", n), fmt.Sprintf("Use at most %d.", p.MaxLength))
		}
		if p.Pattern != nil && !p.Pattern.MatchString(v) {
			return p.valueError(v, "does not have the required form", fmt.Sprintf("It must match %s.", p.Pattern))
		}
	case sif.Decimal:
		whole, _, _ := strings.Cut(strings.TrimLeft(string(v), "-0"), ".")
		if v == decimal.NaN && (p.Min != nil || p.Max != nil) {
			return p.valueError(v, "is not within its bounds", "")
		}
		if len(whole)+p.Scale > MaxDigits && p.Scale <= MaxDigits && !p.Adopted {
			return p.valueError(v, "is too large", fmt.Sprintf("Use at most %d digits before the point.", MaxDigits-p.Scale))
		}
	}
	if p.Min != nil && Compare(v, p.Min) < 0 {
		return p.valueError(v, "is too small", fmt.Sprintf("The least is %s.", sif.Format(p.Min)))
	}
	if p.Max != nil && Compare(v, p.Max) > 0 {
		return p.valueError(v, "is too large", fmt.Sprintf("The most is %s.", sif.Format(p.Max)))
	}
	return nil
}

// Compare orders two parsed values of one type, neither nil: text by code point, false before true, and NaN last.
func Compare(a, b sif.Value) int {
	if order := cmp.Compare(infinityOrder(a), infinityOrder(b)); order != 0 {
		return order
	}
	switch a := a.(type) {
	case int64:
		return compareAs(a, b, cmp.Compare)
	case float64:
		return compareAs(a, b, cmp.Compare)
	case time.Time:
		return compareAs(a, b, time.Time.Compare)
	case sif.Decimal:
		return compareAs(a, b, func(a, b sif.Decimal) int { return decimal.Compare(string(a), string(b)) })
	case string:
		return compareAs(a, b, strings.Compare)
	}
	return strings.Compare(sif.Format(a), sif.Format(b))
}

// infinityOrder is zero for all but the numbers that are not finite, which are decimals even in a float's place.
func infinityOrder(v sif.Value) int {
	d, _ := v.(sif.Decimal)
	switch d {
	case "-" + decimal.Infinity:
		return -1
	case decimal.Infinity:
		return 1
	case decimal.NaN:
		return 2
	}
	return 0
}

func compareAs[T any](a T, b sif.Value, compare func(a, b T) int) int {
	other, _ := b.(T)
	return compare(a, other)
}

// Aggregated describes the result of a function over a property, which is nil
// for a count of rows. The average of integers or decimals is a decimal with
// four more places, but no more than 30 unless its values have.
func Aggregated(fn sif.Function, of *Property) *Property {
	switch {
	case fn == sif.Count || fn == sif.CountDistinct:
		return &Property{Name: "value", Type: Integer}
	case fn == sif.Avg && of.Type != Float:
		return &Property{Name: "value", Type: Decimal, Scale: max(of.Scale, min(of.Scale+4, maxAverageScale)), Adopted: of.Adopted}
	}
	return &Property{Name: "value", Type: of.Type, Scale: of.Scale, MorePlaces: of.MorePlaces, Adopted: of.Adopted, Values: of.Values}
}

// Allows reports whether the function can aggregate values of the type.
func (t Type) Allows(fn sif.Function) bool {
	switch fn {
	case sif.Sum, sif.Avg, sif.Median, sif.Percentile:
		return t.Numeric()
	case sif.Min, sif.Max:
		return t.Numeric() || t.Temporal() || t.Textual()
	}
	return fn == sif.Count || (fn == sif.CountDistinct && t != JSON)
}
