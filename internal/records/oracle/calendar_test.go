package oracle_test

import (
	"time"

	"github.com/ontogate/ontogate/sif"
)

// A calendar works with dates and instants in a zone.
type calendar struct {
	zone *time.Location
	now  time.Time
}

const day = 24 * time.Hour

var (
	durations = map[sif.Unit]time.Duration{sif.Second: time.Second, sif.Minute: time.Minute, sif.Hour: time.Hour, sif.Day: day, sif.Week: 7 * day}
	months    = map[sif.Unit]int{sif.Month: 1, sif.Quarter: 3, sif.Year: 12}
)

func byClock(unit sif.Unit) bool { return months[unit] > 0 || durations[unit] >= day }

// wall returns what the zone's clock shows, as a time in UTC.
func (c calendar) wall(t time.Time, k kind) time.Time {
	if k == date {
		return t
	}
	_, offset := t.In(c.zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// moment undoes wall. Of a time that the clock shows twice it gives the later, and one that it skips counts as if it had not.
func (c calendar) moment(wall time.Time) time.Time {
	_, before := wall.Add(-day).In(c.zone).Zone()
	_, after := wall.Add(day).In(c.zone).Zone()
	if t := wall.Add(-time.Duration(after) * time.Second); c.wall(t, instant).Equal(wall) {
		return t
	}
	return wall.Add(-time.Duration(before) * time.Second)
}

func (c calendar) cut(t time.Time, k kind, unit sif.Unit) time.Time {
	w := c.wall(t, k)
	switch unit {
	case sif.Hour:
		return t.Add(-w.Sub(w.Truncate(time.Hour)))
	case sif.Day:
		return w.Truncate(day)
	case sif.Week:
		return w.Truncate(day).AddDate(0, 0, 1-c.part(t, k, sif.Weekday))
	}
	return time.Date(w.Year(), w.Month()-(w.Month()-1)%time.Month(months[unit]), 1, 0, 0, 0, 0, time.UTC)
}

func (c calendar) part(t time.Time, k kind, unit sif.Unit) int {
	w := c.wall(t, k)
	return map[sif.Unit]int{sif.Weekday: (int(w.Weekday())+6)%7 + 1, sif.HourOfDay: w.Hour(), sif.MonthOfYear: int(w.Month())}[unit]
}

func (c calendar) shift(t time.Time, k kind, n int, unit sif.Unit) time.Time {
	if !byClock(unit) {
		return t.Add(time.Duration(n) * durations[unit])
	}
	w := c.wall(t, k).Add(time.Duration(n) * durations[unit])
	shifted := w.AddDate(0, n*months[unit], 0)
	if shifted.Day() != w.Day() {
		shifted = shifted.AddDate(0, 0, -shifted.Day())
	}
	if k == date {
		return shifted
	}
	return c.moment(shifted)
}

func (c calendar) elapsed(from time.Time, fromKind kind, to time.Time, toKind kind, unit sif.Unit) int {
	switch {
	case byClock(unit), fromKind == date && toKind == date:
		from = c.wall(from, fromKind)
		to = c.wall(to, toKind)
	default:
		from = c.first(from, fromKind)
		to = c.first(to, toKind)
	}
	if months[unit] == 0 {
		return int(to.Sub(from) / durations[unit])
	}
	if to.Before(from) {
		return -c.elapsed(to, date, from, date, unit)
	}
	n := 12*(to.Year()-from.Year()) + int(to.Month()-from.Month())
	if within := "02 15:04:05.000"; to.Format(within) < from.Format(within) {
		n--
	}
	return n / months[unit]
}

// first returns an instant as it is, and of a date its first moment.
func (c calendar) first(t time.Time, k kind) time.Time {
	if k == date {
		return c.moment(t)
	}
	return t
}
