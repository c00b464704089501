package oracle_test

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/sif"
)

// A value is nil, a *big.Rat, a float64, a string, a bool or a time.Time. A date is its midnight in UTC.
type value = any

type kind int

const (
	exact kind = iota // an integer or a decimal
	float
	text
	boolean
	date
	instant
	document // JSON, held as its text
)

// A valueType says how values compare, round and are written.
type valueType struct {
	kind     kind
	scale    int
	whole    bool     // an integer
	anyScale bool     // each value has the places that it needs
	rounded  bool     // a float whose last digits depend on the order of operations
	members  []string // of a value set
	period   sif.Unit // that a date or an instant is the start of
	target   *table   // whose key it is
}

var integer = valueType{kind: exact, whole: true}

func (t valueType) numeric() bool  { return t.kind == exact || t.kind == float }
func (t valueType) temporal() bool { return t.kind == date || t.kind == instant }

// common returns the type that holds the values of both.
func common(a, b valueType) valueType {
	if !slices.Equal(a.members, b.members) {
		a.members = nil
	}
	return valueType{
		kind: max(a.kind, b.kind), scale: max(a.scale, b.scale), whole: a.whole && b.whole, members: a.members,
		anyScale: a.anyScale || b.anyScale, rounded: a.rounded || b.rounded || (a.numeric() && a.kind != b.kind),
	}
}

func whole[N int | int64](n N) *big.Rat { return big.NewRat(int64(n), 1) }

func toInt(v value) int { return int(v.(*big.Rat).Num().Int64()) }

func toFloat(v value) float64 {
	if r, ok := v.(*big.Rat); ok {
		f, _ := r.Float64()
		return f
	}
	return v.(float64)
}

func toRat(v value) *big.Rat {
	if f, ok := v.(float64); ok {
		return new(big.Rat).SetFloat64(f)
	}
	return v.(*big.Rat)
}

func parseRat(s string) *big.Rat {
	r, _ := new(big.Rat).SetString(s)
	return r
}

// roundAway rounds halves away from zero, as FloatString does.
func roundAway(r *big.Rat, places int) *big.Rat { return parseRat(r.FloatString(places)) }

func roundEven(r *big.Rat, places int) *big.Rat {
	digits := r.FloatString(places)
	away := parseRat(digits)
	other := new(big.Rat).Sub(new(big.Rat).Add(r, r), away)
	if other.Cmp(roundAway(other, places)) == 0 && strings.ContainsAny(digits[len(digits)-1:], "13579") {
		return other
	}
	return away
}

// compare orders two values that are not nil.
func (t valueType) compare(a, b value) int {
	switch x := a.(type) {
	case string:
		if t.members != nil {
			return cmp.Compare(slices.Index(t.members, x), slices.Index(t.members, b.(string)))
		}
		return strings.Compare(x, b.(string))
	case bool:
		return strings.Compare(strconv.FormatBool(x), strconv.FormatBool(b.(bool)))
	case time.Time:
		return x.Compare(b.(time.Time))
	case *big.Rat:
		if y, ok := b.(*big.Rat); ok {
			return x.Cmp(y)
		}
	}
	return cmp.Compare(toFloat(a), toFloat(b))
}

// spell writes a value as a result does.
func (t valueType) spell(v value) string {
	switch v := v.(type) {
	case *big.Rat:
		if t.anyScale {
			places, _ := v.FloatPrec()
			return v.FloatString(places)
		}
		return v.FloatString(t.scale)
	case float64:
		return strconv.FormatFloat(v+0, 'f', -1, 64)
	case time.Time:
		switch {
		case t.kind == instant:
			return v.UTC().Format(time.RFC3339Nano)
		case t.period == sif.Month:
			return v.Format("2006-01")
		case t.period == sif.Quarter:
			return fmt.Sprintf("%d-Q%d", v.Year(), (v.Month()+2)/3)
		case t.period == sif.Year:
			return v.Format("2006")
		}
		return v.Format(time.DateOnly)
	}
	return fmt.Sprint(v)
}

// parseTime reads an instant, a date or a period.
func parseTime(s string) (time.Time, valueType, bool) {
	if year, quarter, ok := strings.Cut(s, "-Q"); ok {
		t, err := time.Parse("2006", year)
		return t.AddDate(0, 3*int(quarter[0]-'1'), 0), valueType{kind: date, period: sif.Quarter}, err == nil
	}
	for layout, typ := range map[string]valueType{
		time.RFC3339Nano: {kind: instant}, time.DateOnly: {kind: date}, "2006-01": {kind: date, period: sif.Month}, "2006": {kind: date, period: sif.Year},
	} {
		if t, err := time.Parse(layout, s); err == nil {
			return t, typ, true
		}
	}
	return time.Time{}, valueType{}, false
}
