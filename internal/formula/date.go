package formula

import (
	"slices"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Seconds holds the lengths of the units that have one, and Months those of the others.
var (
	Seconds = map[sif.Unit]int64{sif.Second: 1, sif.Minute: 60, sif.Hour: 3600, sif.Day: 86400, sif.Week: 7 * 86400}
	Months  = map[sif.Unit]int64{sif.Month: 1, sif.Quarter: 3, sif.Year: 12}
)

// Shorter reports whether one span of time is shorter than another.
func Shorter(a, b sif.Unit) bool { return slices.Index(sif.Units(), a) < slices.Index(sif.Units(), b) }

// MaxShift returns by how many units a date may be shifted: 4,000 years, which no database overflows on.
func MaxShift(unit sif.Unit) int64 {
	const years = 4000
	if Months[unit] > 0 {
		return years * 12 / Months[unit]
	}
	return years * 365 * Seconds[sif.Day] / Seconds[unit]
}

// OnClock reports whether a call of Elapsed or Shift goes by the domain's clock, where a day may
// have 23 or 25 hours. That is so for days and longer units, and wherever a date takes part.
func OnClock(c source.Call) bool {
	return !Shorter(c.Unit, sif.Day) || slices.ContainsFunc(c.Args, func(f source.Field) bool { return f.Property.Type == ontology.Date })
}

// clock returns what a zone's clock shows at a datetime, or at the start of a date, as a time in UTC.
func clock(v sif.Value, zone *time.Location) time.Time {
	t, isTime := v.(time.Time)
	if !isTime {
		t, _ = time.Parse(time.DateOnly, sif.Format(v)) // a date has been parsed before
		return t
	}
	_, offset := t.In(zone).Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

// instant is the inverse of clock. A time that is skipped is read as before the change, and one that repeats as after it.
func instant(shown time.Time, zone *time.Location) sif.Value {
	by := func(near time.Time) time.Time {
		_, offset := near.In(zone).Zone()
		return shown.Add(-time.Duration(offset) * time.Second)
	}
	t := by(shown.AddDate(0, 0, 1))
	if !clock(t, zone).Equal(shown) {
		t = by(shown.AddDate(0, 0, -1))
	}
	return inCalendar(t, ontology.DateTime)
}

// inCalendar returns a time as a value of a type, or null outside the years 1 to 9999.
func inCalendar(t time.Time, typ ontology.Type) sif.Value {
	switch {
	case t.Year() < 1 || t.Year() > 9999:
		return nil
	case typ == ontology.Date:
		return sif.Date(t.Format(time.DateOnly))
	}
	return t
}

func cutType(c source.Call) ontology.Property {
	if c.Unit == sif.Hour {
		return ontology.Property{Type: ontology.DateTime}
	}
	return ontology.Property{Type: ontology.Date}
}

func weekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func cut(in Invocation) sif.Value {
	t := clock(in.Values[0], in.Zone)
	switch months := int(Months[in.Unit]); {
	case in.Unit == sif.Hour:
		return inCalendar(clock(in.Values[0], time.UTC).Add(-t.Sub(t.Truncate(time.Hour))), ontology.DateTime)
	case in.Unit == sif.Week:
		t = t.AddDate(0, 0, 1-weekday(t))
	case months > 0:
		t = time.Date(t.Year(), time.Month((int(t.Month())-1)/months*months+1), 1, 0, 0, 0, 0, time.UTC)
	}
	return inCalendar(t, ontology.Date)
}

func part(in Invocation) sif.Value {
	t := clock(in.Values[0], in.Zone)
	switch in.Unit {
	case sif.Weekday:
		return int64(weekday(t))
	case sif.HourOfDay:
		return int64(t.Hour())
	case sif.MonthOfYear:
		return int64(t.Month())
	default:
		return int64(t.Year())
	}
}

func (in Invocation) clockZone() *time.Location {
	if OnClock(in.Call) {
		return in.Zone
	}
	return time.UTC
}

func elapsed(in Invocation) sif.Value {
	from := clock(in.Values[0], in.clockZone())
	to := clock(in.Values[1], in.clockZone())
	if to.Before(from) {
		return -wholeUnits(to, from, in.Unit)
	}
	return wholeUnits(from, to, in.Unit)
}

// wholeUnits counts the units from a time to a later one. A month is over once its day and time have come again.
func wholeUnits(from, to time.Time, unit sif.Unit) int64 {
	if Months[unit] == 0 {
		seconds := to.Unix() - from.Unix()
		if to.Nanosecond() < from.Nanosecond() {
			seconds--
		}
		return seconds / Seconds[unit]
	}
	intoMonth := func(t time.Time) time.Duration { return t.Sub(time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)) }
	months := int64(to.Year()-from.Year())*12 + int64(to.Month()-from.Month())
	if intoMonth(to) < intoMonth(from) {
		months--
	}
	return months / Months[unit]
}

func shift(in Invocation) sif.Value {
	n, err := (&ontology.Property{Type: ontology.Integer}).Parse(in.Values[1])
	units, _ := n.(int64)
	if err != nil || units > MaxShift(in.Unit) || units < -MaxShift(in.Unit) {
		return nil
	}
	t := clock(in.Values[0], in.clockZone())
	if Months[in.Unit] == 0 {
		t = time.Unix(t.Unix()+units*Seconds[in.Unit], int64(t.Nanosecond())).UTC()
	} else { // the 31st becomes the last day of a shorter month
		month := t.Month() + time.Month(units*Months[in.Unit])
		last := time.Date(t.Year(), month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		t = time.Date(t.Year(), month, min(t.Day(), last), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
	}
	if in.Result.Type == ontology.Date {
		return inCalendar(t, ontology.Date)
	}
	return instant(t, in.clockZone())
}

// NextPeriod returns the start of the period after the one that starts at a value, or nil at the end of the calendar.
func NextPeriod(start sif.Value, p *ontology.Property, unit sif.Unit, zone *time.Location) sif.Value {
	one := Constant(&ontology.Property{Type: ontology.Integer}, int64(1))
	next, _ := ValueOf(Fold(Call(source.Call{Fn: sif.Shift, Unit: unit, Args: []source.Field{Constant(p, start), one}}), zone))
	return next
}
