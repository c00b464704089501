package functions

import (
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// Beyond the specification, which has only xsd:dateTime, each field can be read
// from any datatype that has it.
var (
	year    = field(time.Time.Year, xsd.Date, xsd.GYearMonth, xsd.GYear)
	month   = field(func(t time.Time) int { return int(t.Month()) }, xsd.Date, xsd.GYearMonth, xsd.GMonthDay, xsd.GMonth)
	day     = field(time.Time.Day, xsd.Date, xsd.GMonthDay, xsd.GDay)
	hours   = field(time.Time.Hour, xsd.Time)
	minutes = field(time.Time.Minute, xsd.Time)
)

func field(get func(time.Time) int, kinds ...xsd.Kind) func(rdf.Term) xsd.Value {
	return func(term rdf.Term) xsd.Value {
		v := xsd.Parse(term)
		if v.Kind != xsd.DateTime && !slices.Contains(kinds, v.Kind) {
			return xsd.Value{}
		}
		t, _ := v.Time()
		return xsd.FromInt(int64(get(t)))
	}
}

func seconds(term rdf.Term) xsd.Value {
	v := xsd.Parse(term)
	if v.Kind != xsd.DateTime && v.Kind != xsd.Time {
		return xsd.Value{}
	}
	t, _ := v.Time()
	return xsd.Parse(rdf.NewLiteral(t.Format("05.999999999"), rdf.XSDDecimal))
}

// IsTime reports whether v is a point in time, of any precision.
func IsTime(v xsd.Value) bool { return xsd.DateTime <= v.Kind && v.Kind <= xsd.GDay }

func tz(a []rdf.Term) rdf.Term {
	v := xsd.Parse(a[0])
	if !IsTime(v) {
		return rdf.Term{}
	}
	if t, zoned := v.Time(); zoned {
		return rdf.NewString(t.Format("Z07:00"))
	}
	return rdf.NewString("")
}

func timezone(a []rdf.Term) rdf.Term {
	v := xsd.Parse(a[0])
	t, zoned := v.Time()
	if !IsTime(v) || !zoned {
		return rdf.Term{}
	}
	_, offset := t.Zone()
	return xsd.FromSeconds(int64(offset)).Term()
}
