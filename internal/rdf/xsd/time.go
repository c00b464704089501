package xsd

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timeLayouts gives each kind's fields: year, month, day, hour, minute (n) and second.
var timeLayouts = [...]struct{ name, fields, goLayout string }{
	DateTime:   {"dateTime", "y-m-dTh:n:s", "2006-01-02T15:04:05.999999999"},
	Date:       {"date", "y-m-d", "2006-01-02"},
	Time:       {"time", "h:n:s", "15:04:05.999999999"},
	GYearMonth: {"gYearMonth", "y-m", "2006-01"},
	GYear:      {"gYear", "y", "2006"},
	GMonthDay:  {"gMonthDay", "--m-d", "--01-02"},
	GMonth:     {"gMonth", "--m", "--01"},
	GDay:       {"gDay", "---d", "---02"},
}

var timeKinds = func() map[string]Kind {
	kinds := map[string]Kind{}
	for kind := DateTime; kind <= GDay; kind++ {
		kinds[timeLayouts[kind].name] = kind
	}
	return kinds
}()

const maxZoneMinutes = 14 * 60

// A timeScanner consumes a lexical form, and remembers any mistake until the end.
type timeScanner struct {
	rest string
	bad  bool
}

func (s *timeScanner) take(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *timeScanner) expect(c byte) {
	if !s.take(c) {
		s.bad = true
	}
}

func (s *timeScanner) digits() string {
	i := 0
	for i < len(s.rest) && '0' <= s.rest[i] && s.rest[i] <= '9' {
		i++
	}
	digits := s.rest[:i]
	s.rest = s.rest[i:]
	return digits
}

func (s *timeScanner) twoDigits(lo, hi int) int {
	d := s.digits()
	if len(d) != 2 {
		s.bad = true
		return lo
	}
	n := int(d[0]-'0')*10 + int(d[1]-'0')
	s.bad = s.bad || n < lo || n > hi
	return n
}

func (s *timeScanner) year() int {
	negative := s.take('-')
	d := s.digits()
	year, err := strconv.Atoi(d)
	s.bad = s.bad || err != nil || len(d) < 4 || len(d) > 9 || len(d) > 4 && d[0] == '0'
	if negative {
		return -year
	}
	return year
}

// nanoseconds reads the digits after a decimal point.
func nanoseconds(digits string) (n int32) {
	for i := range 9 {
		n *= 10
		if i < len(digits) {
			n += int32(digits[i] - '0')
		}
	}
	return n
}

// parsePlainDate reads the form that nearly every date has, 2026-03-02, and reports false for any other.
func parsePlainDate(text string) (Value, bool) {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return Value{}, false
	}
	digits := 0
	for i := range len(text) {
		if c := text[i] - '0'; c <= 9 {
			digits = 10*digits + int(c)
		} else if i != 4 && i != 7 {
			return Value{}, false
		}
	}
	month := digits / 100 % 100
	day := digits % 100
	midnight := time.Date(digits/10000, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return Value{Kind: Date, n: midnight.Unix()}, 1 <= month && month <= 12 && 1 <= day && (day <= 28 || midnight.Day() == day)
}

func parseTime(text string, kind Kind) Value {
	s := timeScanner{rest: text}
	v := Value{Kind: kind}
	year := 1972 // a leap year, for --02-29
	month := 1
	day := 1
	hour := 0
	minute := 0
	second := 0
	fields := timeLayouts[kind].fields
	for i := range len(fields) {
		switch c := fields[i]; c {
		case 'y':
			year = s.year()
		case 'm':
			month = s.twoDigits(1, 12)
		case 'd':
			day = s.twoDigits(1, 31)
		case 'h':
			hour = s.twoDigits(0, 24)
		case 'n':
			minute = s.twoDigits(0, 59)
		case 's':
			second = s.twoDigits(0, 59)
			if s.take('.') {
				fraction := s.digits()
				v.frac = nanoseconds(fraction)
				s.bad = s.bad || fraction == ""
			}
		default:
			s.expect(c)
		}
	}
	v.zoned = s.rest != ""
	if v.zoned && !s.take('Z') {
		west := s.take('-')
		if !west {
			s.expect('+')
		}
		offset := 60 * s.twoDigits(0, 14)
		s.expect(':')
		offset += s.twoDigits(0, 59)
		v.zone = int16(offset)
		s.bad = s.bad || offset > maxZoneMinutes
		if west {
			v.zone = -v.zone
		}
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	noSuchDay := day > 28 && midnight.Day() != day
	pastMidnight := hour == 24 && minute+second+int(v.frac) > 0
	if s.bad || s.rest != "" || noSuchDay || pastMidnight {
		return Value{Kind: Invalid}
	}
	if kind == Time {
		hour %= 24
	}
	v.n = midnight.Unix() + int64(hour*3600+(minute-int(v.zone))*60+second)
	return v
}

// Time returns a date or time in its own zone. One written without a zone is read as UTC.
func (v Value) Time() (t time.Time, hasZone bool) {
	t = time.Unix(v.n, int64(v.frac)).UTC()
	if v.zone != 0 {
		t = t.In(time.FixedZone("", int(v.zone)*60))
	}
	return t, v.zoned
}

func (v Value) formatTime() string {
	t, zoned := v.Time()
	if zoned {
		return t.Format(timeLayouts[v.Kind].goLayout + "Z07:00")
	}
	return t.Format(timeLayouts[v.Kind].goLayout)
}

// compareTimes is XML Schema's partial order: a time without a zone may be in any.
func compareTimes(a, b Value) (int, bool) {
	shifted := func(seconds int64) int { return cmp.Or(cmp.Compare(a.n+seconds, b.n), cmp.Compare(a.frac, b.frac)) }
	if a.zoned == b.zoned {
		return shifted(0), true
	}
	if c := shifted(-maxZoneMinutes * 60); c == shifted(maxZoneMinutes*60) {
		return c, true
	}
	return 0, false
}

var durationSyntax = regexp.MustCompile(
	`^(-?)P(?:(\d{1,9})Y)?(?:(\d{1,10})M)?(?:(\d{1,12})D)?(?:T(?:(\d{1,13})H)?(?:(\d{1,15})M)?(?:(\d{1,17})(?:\.(\d+))?S)?)?$`)

func parseDuration(text, datatype string) Value {
	m := durationSyntax.FindStringSubmatch(text)
	if m == nil || strings.HasSuffix(text, "P") || strings.HasSuffix(text, "T") ||
		datatype == "dayTimeDuration" && m[2]+m[3] != "" || datatype == "yearMonthDuration" && m[4]+m[5]+m[6]+m[7] != "" {
		return Value{Kind: Invalid}
	}
	field := func(i int) int64 {
		n, _ := strconv.ParseInt(m[i], 10, 64) // an absent field is 0
		return n
	}
	v := Value{Kind: Duration, text: text, months: field(2)*12 + field(3), frac: nanoseconds(m[8])}
	v.n = ((field(4)*24+field(5))*60+field(6))*60 + field(7)
	if m[1] == "-" {
		v.months = -v.months
		v.n = -v.n
		v.frac = -v.frac
	}
	return v
}

// compareDurations adds both to the four dates that XML Schema names, between
// them the starts of the longest and shortest runs of months.
func compareDurations(a, b Value) (int, bool) {
	order := 0
	for i, start := range [...][2]int{{1696, 9}, {1697, 2}, {1903, 3}, {1903, 7}} {
		end := func(v Value) int64 {
			return time.Date(start[0], time.Month(start[1]+int(v.months)), 1, 0, 0, 0, 0, time.UTC).Unix() + v.n
		}
		c := cmp.Or(cmp.Compare(end(a), end(b)), cmp.Compare(a.frac, b.frac))
		if i > 0 && c != order {
			return 0, false
		}
		order = c
	}
	return order, true
}
