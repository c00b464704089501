package sql

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/adapter/fold"
	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A calculator writes the functions of package formula for a database server, so that none can raise an error.
type calculator struct{ *spelling }

// A spelling is how one server writes the steps of those functions. A clock is a date and time without a zone.
type spelling struct {
	toDecimal, toFloat, toText, floatToDecimal template
	// quotient is the whole part of a division by what is not zero.
	quotient func(a, b string) string

	dateToClock, instantToClock, clockToInstant, clockToDate template
	// inCalendar keeps an existing column's date within the years 1 to 9999.
	inCalendar template
	clocks     *clockShifter
	// cuts and parts take a clock. backToHour takes a clock in UTC, and the same time on the local one.
	cuts, parts map[sif.Unit]template
	backToHour  func(utc, local string) string
	elapsed     func(unit sif.Unit, from, to string) string
	plus        func(unit sif.Unit, clock, count string) string

	// matches is the operator of regular expressions, and textEnd their anchor at the very end.
	matches, textEnd string
	// asciiSearch, if set, tries a LIKE pattern of ASCII, and the slower exact test only on other text.
	asciiSearch func(text, pattern, exact string) string
	extract     func(q *query, doc operand, keys []string, as ontology.Type) string
	has         func(q *query, doc operand, element string) string
}

func (c calculator) asText(expr string) string { return c.toText.apply(expr) }

func (c calculator) call(q *query, call source.Call, args []operand, result *ontology.Property) string {
	first := args[0]
	switch call.Fn {
	case sif.Plus, sif.Subtract, sif.Multiply, sif.Divide, sif.Abs:
		return c.arithmetic(q, call.Fn, args, result)
	case sif.Round:
		return c.round(first, result.Scale)
	case sif.Length:
		return "CHAR_LENGTH(" + q.text(first) + ")"
	case sif.Substring:
		start, _ := formula.ValueOf(call.Args[1])
		count, _ := formula.ValueOf(call.Args[2])
		return fmt.Sprintf("SUBSTR(%s, %d, %d)", q.text(first), start, count)
	case source.Match:
		glob, err := fold.Glob(call.Parts, c.textEnd)
		q.fail(err)
		return "(" + c.regexSearch(q, q.text(first), glob, call.Parts) + ")"
	case source.Extract:
		return c.extract(q, first, call.Parts, result.Type)
	case source.Has:
		return c.has(q, first, call.Parts[0])
	case source.Convert:
		return c.convert(q, first, result)
	}
	return c.calendar(q, call, args, result)
}

func (c calculator) convert(q *query, o operand, to *ontology.Property) string {
	switch to.Type {
	case ontology.Float:
		return c.float(o)
	case ontology.Decimal:
		return c.decimal(o)
	case ontology.DateTime:
		zone := layout.Location(q.t.config)
		return c.clockToInstant.apply(c.clocks.shift(c.clock(o, zone), zone, time.UTC))
	}
	return q.text(o)
}

func (c calculator) decimal(o operand) string {
	if o.property.Type == ontology.Integer {
		return c.toDecimal.apply("(" + o.exact() + ")")
	}
	return o.exact()
}

// float writes a number as it takes part in the arithmetic of floats.
func (c calculator) float(o operand) string {
	x := "(" + o.exact() + ")"
	if o.property.Type == ontology.Integer {
		return c.toFloat.apply(x)
	}
	return fmt.Sprintf("CASE WHEN ABS(%[1]s) < %[2]g THEN 0 WHEN ABS(%[1]s) < %[3]g THEN %[4]s END", x, 1/formula.MaxFloat, formula.MaxFloat, c.toFloat.apply(x))
}

var arithmeticOperators = map[sif.Function]string{sif.Plus: " + ", sif.Subtract: " - ", sif.Multiply: " * ", sif.Divide: " / "}

func (c calculator) arithmetic(q *query, fn sif.Function, args []operand, result *ontology.Property) string {
	number := c.decimal
	if result.Type == ontology.Float {
		number = c.float
	}
	a := number(args[0])
	if fn == sif.Abs {
		return "ABS(" + a + ")"
	}
	if q.d.traits().maxScale > 0 && fn == sif.Multiply && args[0].property.MorePlaces && args[1].property.MorePlaces {
		q.decline()
	}
	b := number(args[1])
	if fn == sif.Divide {
		b = "NULLIF(" + b + ", 0)"
	}
	if fn != sif.Divide || result.Type == ontology.Float {
		return "(" + a + arithmeticOperators[fn] + b + ")"
	}
	// A server would round the quotient to places of its own choice first. This cuts it after one more than it keeps.
	places := result.Scale + 1
	return fmt.Sprintf("ROUND(%s * %s, %d)", c.quotient("("+a+" * 1"+strings.Repeat("0", places)+")", b), lastPlace(places), result.Scale)
}

func (c calculator) round(o operand, scale int) string {
	if o.property.Type != ontology.Float {
		return fmt.Sprintf("ROUND(%s, %d)", c.decimal(o), scale)
	}
	x := "(" + o.exact() + ")"
	return fmt.Sprintf("CASE WHEN ABS(%s) < %g THEN ROUND(%s, %d) END", x, formula.MaxRounded, c.floatToDecimal.apply(x), scale)
}

// clock writes a date or a datetime as a zone's clock shows it.
func (c calculator) clock(o operand, zone *time.Location) string {
	x := "(" + o.orderedOrNull() + ")"
	if o.property.Adopted {
		x = c.inCalendar.apply(x)
	}
	switch {
	case o.property.Type == ontology.Date:
		return c.dateToClock.apply(x)
	case o.zone == nil:
		x = c.instantToClock.apply(x)
	}
	return c.clocks.shift(x, cmp.Or(o.zone, time.UTC), zone)
}

func (c calculator) instant(_ *query, o operand) string {
	if o.zone == nil {
		return o.orderedOrNull()
	}
	return c.clockToInstant.apply(c.clock(o, time.UTC))
}

func (c calculator) calendar(q *query, call source.Call, args []operand, result *ontology.Property) string {
	zone := layout.Location(q.t.config)
	if (call.Fn == sif.Elapsed || call.Fn == sif.Shift) && !formula.OnClock(call) {
		zone = time.UTC
	}
	clock := c.clock(args[0], zone)
	switch {
	case call.Fn == source.Cut && call.Unit == sif.Hour:
		return c.clockToInstant.apply(c.backToHour(c.clock(args[0], time.UTC), clock))
	case call.Fn == source.Cut && c.cuts[call.Unit] != "":
		return c.cuts[call.Unit].apply(clock)
	case call.Fn == source.Part && c.parts[call.Unit] != "":
		return c.parts[call.Unit].apply(clock)
	case call.Fn == sif.Elapsed:
		return c.elapsed(call.Unit, clock, c.clock(args[1], zone))
	case call.Fn != sif.Shift:
		q.decline()
		return ""
	}
	most := strconv.FormatInt(formula.MaxShift(call.Unit), 10)
	count := template("CASE WHEN @ BETWEEN -" + most + " AND " + most + " THEN @ END").apply(args[1].exact())
	shifted := template("CASE WHEN @ BETWEEN '0001-01-01' AND '9999-12-31 23:59:59.999999' THEN @ END").apply(c.plus(call.Unit, clock, count))
	if result.Type == ontology.Date {
		return c.clockToDate.apply(shifted)
	}
	return c.clockToInstant.apply(c.clocks.shift(shifted, zone, time.UTC))
}

func (c calculator) search(q *query, text, needle string, atStart bool) string {
	search, err := fold.New(needle, atStart)
	q.fail(err)
	search.Pattern = cmp.Or(search.Pattern, "^") // MySQL refuses an empty one
	if atStart {
		return c.regexSearch(q, text, search, []string{needle, ""})
	}
	return c.regexSearch(q, text, search, []string{"", needle, ""})
}

// regexSearch tests whether a text is made of some parts, with anything between them, for which search is the exact way.
func (c calculator) regexSearch(q *query, text string, search fold.Search, parts []string) string {
	expanded := text
	for _, e := range search.Expansions {
		expanded = fmt.Sprintf("REPLACE(%s, '%s', '%s')", expanded, e.From, e.To) // letters from Unicode's tables
	}
	exact := expanded + c.matches + q.bind(search.Pattern)
	escaped := make([]string, len(parts))
	for i, part := range parts {
		escaped[i] = likeEscapes.Replace(source.Fold(part))
	}
	pattern := strings.Join(escaped, "%")
	if c.asciiSearch == nil || len(pattern) != utf8.RuneCountInString(pattern) {
		return exact
	}
	return c.asciiSearch(text, q.bind(pattern), exact)
}
