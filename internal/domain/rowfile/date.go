package rowfile

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

var (
	// clock is a time of day at the end of a text, perhaps with a zone.
	clock     = regexp.MustCompile(`(?i)(?:T|,?\s+(?:at\s+)?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\s*([AP]M)?\s*(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$`)
	weekday   = regexp.MustCompile(`(?i)^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\.?,?\s+`)
	ordinal   = regexp.MustCompile(`(?i)(\d)(st|nd|rd|th)\b`)
	twoDigits = regexp.MustCompile(`^\d\d?[-/. ]+\w+[-/. ]+\d\d$`)
	dateMarks = strings.NewReplacer("-", " ", "/", " ", ".", " ", ",", " ")

	// plainLayouts can be read in one way only, and orderedLayouts are those of each way of dateOrder.
	plainLayouts   = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2Jan2006"}
	orderedLayouts = [2]string{"2 1 2006", "1 2 2006"}
)

// readTime reads a date or a time with the day first and with the month first.
func (r *reader) readTime(kind ontology.Type, cell tabular.Cell) (read reading, _ *ontology.ValueError) {
	text := cell.Text
	if cell.Kind == tabular.Number {
		text = r.serialTime(cell.Value)
	}
	if v := readStandard(kind, text); v != nil {
		return reading{v, v}, nil
	}
	text = numberMarks.Replace(text)
	ofDay := clock.FindStringSubmatch(text)
	if ofDay != nil {
		text = strings.TrimSuffix(text, ofDay[0])
	}
	for way, day := range readDay(text) {
		if day.IsZero() {
			continue
		}
		var err *ontology.ValueError
		if read[way], err = r.valueAt(kind, day, ofDay); err != nil {
			return read, err
		}
	}
	switch {
	case read != (reading{}):
		return read, nil
	case twoDigits.MatchString(text):
		return read, &ontology.ValueError{Message: "does not say its century", Hint: "Write the year with four digits."}
	}
	return read, &ontology.ValueError{Message: "is not a date", Hint: "Write one such as 2024-03-01, or leave the cell empty."}
}

// readStandard reads what most files have, quickly. It returns nil for any other spelling.
func readStandard(kind ontology.Type, text string) sif.Value {
	if kind == ontology.Date {
		if _, err := time.Parse(time.DateOnly, text); err == nil {
			return sif.Date(text)
		}
	} else if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.UTC()
	}
	return nil
}

// serialTime spells a spreadsheet's count of days. It leaves a number that is none as it is.
func (r *reader) serialTime(number string) string {
	// Spreadsheets count a 29 February 1900, so only later days are certain.
	const first, last = 61, 2958465
	days, _ := strconv.ParseFloat(number, 64) // it is a number
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if r.source.From1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if days < first || days > last {
		return number
	}
	whole, part := math.Modf(days)
	ofDay := time.Duration(part * float64(24*time.Hour)).Round(time.Millisecond)
	return epoch.AddDate(0, 0, int(whole)).Add(ofDay).Format("2006-01-02 15:04:05.000")
}

// readDay returns the day by each way of dateOrder, or zero.
func readDay(text string) (days [2]time.Time) {
	text = ordinal.ReplaceAllString(weekday.ReplaceAllString(text, ""), "$1")
	text = strings.Replace(strings.Join(strings.Fields(dateMarks.Replace(text)), " "), "Sept ", "Sep ", 1)
	for _, layout := range plainLayouts {
		if day, err := time.Parse(layout, text); err == nil {
			return [2]time.Time{day, day}
		}
	}
	for way, layout := range orderedLayouts {
		days[way], _ = time.Parse(layout, text) // zero if it fails
	}
	return days
}

// valueAt returns the value for a day and the parts of a [clock], which are nil for midnight.
func (r *reader) valueAt(kind ontology.Type, day time.Time, parts []string) (sif.Value, *ontology.ValueError) {
	if parts == nil {
		parts = make([]string, clock.NumSubexp()+1)
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // zero if there are none
		return n
	}
	hour := number(parts[1])
	if half := strings.ToUpper(parts[5]); half == "PM" && hour < 12 {
		hour += 12
	} else if half == "AM" && hour == 12 {
		hour = 0
	}
	if hour > 23 || number(parts[2]) > 59 || number(parts[3]) > 59 {
		return nil, &ontology.ValueError{Message: "has no time of day", Hint: "Write one such as 09:30."}
	}
	at := func(zone *time.Location) time.Time {
		return time.Date(day.Year(), day.Month(), day.Day(), hour, number(parts[2]), number(parts[3]), number((parts[4] + "000000000")[:9]), zone)
	}
	wall := at(time.UTC)
	switch zone := strings.ReplaceAll(parts[6], ":", ""); {
	case kind == ontology.Date && !wall.Equal(day):
		return nil, &ontology.ValueError{Message: "has a time of day, which a date cannot keep", Hint: "Remove the time."}
	case kind == ontology.Date:
		return sif.Date(day.Format(time.DateOnly)), nil
	case zone == "":
		return local(at(r.Location), wall)
	case zone[0] == '+' || zone[0] == '-':
		offset := time.Duration(number(zone[:3]))*time.Hour + time.Duration(number(zone[:1]+zone[3:]))*time.Minute
		return wall.Add(-offset), nil
	}
	return wall, nil
}

// local returns a time of the domain's zone, unless the clocks there show its reading never or twice.
func local(t, wall time.Time) (sif.Value, *ontology.ValueError) {
	moments := map[time.Time]bool{}
	for _, near := range []time.Time{t.AddDate(0, 0, -1), t, t.AddDate(0, 0, 1)} {
		_, offset := near.Zone()
		moment := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := moment.In(t.Location()).Zone(); actual == offset {
			moments[moment] = true
		}
	}
	if len(moments) != 1 {
		return nil, &ontology.ValueError{Message: "falls into a change of the clocks in " + t.Location().String(), Hint: "Add its offset, such as +01:00."}
	}
	return t.UTC(), nil
}
