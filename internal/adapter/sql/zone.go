package sql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Zone is the time zone of a database's sessions.
type Zone struct {
	// Name is as the database gives it, which need not be a name of the tz database.
	Name string
	// offsets are its seconds ahead of UTC at the [zoneProbes].
	offsets [2]int
}

// zoneProbes returns a time in this year's January and one in its July, in Unix seconds.
func zoneProbes() [2]int64 {
	year := time.Now().Year()
	return [2]int64{time.Date(year, 1, 15, 0, 0, 0, 0, time.UTC).Unix(), time.Date(year, 7, 15, 0, 0, 0, 0, time.UTC).Unix()}
}

// readZone runs a query that gives the zone's name, and its offsets at the two Unix times that the format takes.
func (t *tx) readZone(ctx context.Context, format string) (Zone, error) {
	probes := zoneProbes()
	rows, err := t.queryStrings(ctx, fmt.Sprintf(format, probes[0], probes[1]))
	if err != nil {
		return Zone{}, err
	}
	z := Zone{Name: rows[0][0]}
	for i := range z.offsets {
		if z.offsets[i], err = strconv.Atoi(rows[0][1+i]); err != nil {
			return Zone{}, err
		}
	}
	return z, nil
}

func (z Zone) isUTC() bool { return z.offsets == [2]int{} }

// Timezone returns the zone as a source's timezone is written, or nothing if it has summer time and no known name.
func (z Zone) Timezone() string {
	location, err := time.LoadLocation(z.Name)
	named := err == nil && strings.Contains(z.Name, "/") && !strings.HasPrefix(z.Name, "Etc/")
	for i, probe := range zoneProbes() {
		if named {
			_, offset := time.Unix(probe, 0).In(location).Zone()
			named = offset == z.offsets[i]
		}
	}
	switch {
	case named:
		return z.Name
	case z.isUTC():
		return "UTC"
	case z.offsets[0] == z.offsets[1]:
		return time.Now().In(time.FixedZone("", z.offsets[0])).Format("-07:00")
	}
	return ""
}

// storeZone returns the zone of the times that a source keeps without one.
func storeZone(config source.Config) *time.Location { return cmp.Or(config.StoreLocation, time.UTC) }

// zoneDrift reports a column of times without a zone, if the database is not in UTC and the source does not say what they mean.
func (s *Source) zoneDrift(catalog Catalog) []layout.Drift {
	if s.config.Managed || s.config.StoreLocation != nil || catalog.Zone.isUTC() {
		return nil
	}
	for _, t := range s.schema {
		existing := cmp.Or(catalog.table(t), new(Table))
		for _, c := range t.Columns {
			if found := existing.column(c.Name); found != nil && found.Zoneless {
				return []layout.Drift{{Entity: t.Entity, Property: c.Property, Breaking: true, Problem: fmt.Sprintf(
					"the column %s.%s has no time zone, and the database is in %s: give the source `timezone: %s`, or `timezone: UTC` if the application stores UTC",
					t.Name, c.Name, catalog.Zone.Name, cmp.Or(catalog.Zone.Timezone(), "ZONE"))}}
			}
		}
	}
	return nil
}

// onClock returns what a zone's clock shows at an instant, as a time in UTC. Other values, and the ends of the calendar, stay as they are.
func onClock(v sif.Value, zone *time.Location) sif.Value {
	t, isTime := v.(time.Time)
	if !isTime || zone == nil || isCalendarBound(t) {
		return v
	}
	_, offset := t.In(zone).Zone()
	return t.Add(time.Duration(offset) * time.Second)
}

// fromClock is the inverse of [onClock].
func fromClock(v sif.Value, zone *time.Location) sif.Value {
	t, isTime := v.(time.Time)
	if !isTime || zone == nil || zone == time.UTC || isCalendarBound(t) {
		return v
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone).UTC()
}

// shiftTable says how to get from one zone's clock to another's: the moments up to 2100 at which the difference
// changes, in Unix seconds on the first clock, and the differences around them, as lists for SQL. Both are
// empty if there is no difference. A server may have no zone data, or other data than ours.
func shiftTable(from, to *time.Location) (moments, shifts string) {
	if from.String() == to.String() {
		return "", ""
	}
	offsets := func(at time.Time) (clock, shift int) {
		_, clock = at.In(from).Zone()
		_, target := at.In(to).Zone()
		return clock, target - clock
	}
	at := time.Date(1800, 1, 1, 0, 0, 0, 0, time.UTC)
	_, current := offsets(at)
	moments = strconv.FormatInt(at.Unix(), 10)
	shifts = fmt.Sprintf("%d, %[1]d", current)
	for at.Year() < 2100 {
		at = slices.MinFunc([]time.Time{nextTransition(at, from), nextTransition(at, to)}, time.Time.Compare)
		if clock, shift := offsets(at); shift != current && at.Year() < 2100 {
			current = shift
			moments = fmt.Sprintf("%s, %d", moments, at.Unix()+int64(clock))
			shifts = fmt.Sprintf("%s, %d", shifts, shift)
		}
	}
	return moments, shifts
}

// nextTransition returns a time after at, and no later than the next change of the zone's offset.
func nextTransition(at time.Time, zone *time.Location) time.Time {
	_, end := at.In(zone).ZoneBounds()
	switch {
	case end.IsZero():
		return at.AddDate(400, 0, 0)
	case !end.After(at): // as happens on the last day of a leap year
		return at.Add(24 * time.Hour)
	}
	return end
}

// A clockShifter writes the SQL that takes a time from one zone's clock to another's. It is safe for concurrent use.
type clockShifter struct {
	spell     func(moments, shifts string) string
	templates sync.Map // by the two zones
}

func (s *clockShifter) shift(expr string, from, to *time.Location) string {
	zones := [2]*time.Location{from, to}
	known, ok := s.templates.Load(zones)
	if !ok {
		known = template("")
		if moments, shifts := shiftTable(from, to); moments != "" {
			known = template(s.spell(moments, shifts))
		}
		s.templates.Store(zones, known)
	}
	return known.(template).apply(expr)
}
