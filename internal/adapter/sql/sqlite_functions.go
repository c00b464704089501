package sql

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-sqlite3"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/source"
)

// register adds to a connection the functions that SQLite lacks: exact decimals, case
// folding and time zones.
func (d *sqlite) register(conn *sqlite3.Conn) error {
	const pure = sqlite3.DETERMINISTIC | sqlite3.INNOCUOUS
	scalar := func(name string, args int, fn sqlite3.ScalarFunction) error {
		return conn.CreateFunction(name, args, pure, func(ctx sqlite3.Context, arg ...sqlite3.Value) {
			if arg[0].Type() != sqlite3.NULL {
				fn(ctx, arg...)
			}
		})
	}
	var folded []byte
	search := func(has func(text, needle []byte) bool) sqlite3.ScalarFunction {
		return func(ctx sqlite3.Context, arg ...sqlite3.Value) {
			folded = appendFolded(folded[:0], arg[0].RawText())
			ctx.ResultBool(has(folded, arg[1].RawText()))
		}
	}
	// A value that is not what it should be is passed on, for decode to report. The second argument is the format of numbers.
	timeFunction := func(zone *time.Location, layout string) sqlite3.ScalarFunction {
		return func(ctx sqlite3.Context, arg ...sqlite3.Value) {
			text := textOf(arg[0])
			if t, ok := parseSQLiteTime(text, arg[1].Text(), d.storeZone); ok {
				text = t.In(zone).Format(layout)
			}
			ctx.ResultText(text)
		}
	}
	return errors.Join(
		conn.CreateCollation("ontogate_decimal", func(a, b []byte) int { return decimal.Compare(string(a), string(b)) }),
		scalar("ontogate_contains", 2, search(bytes.Contains)),
		scalar("ontogate_starts", 2, search(bytes.HasPrefix)),
		scalar("ontogate_time", 2, timeFunction(time.UTC, d.timeLayout)),
		scalar("ontogate_date", 2, timeFunction(d.storeZone, time.DateOnly)),
		conn.CreateFunction("ontogate_call", -1, sqlite3.DETERMINISTIC|sqlite3.DIRECTONLY, d.apply),
		scalar("ontogate_round", 2, func(ctx sqlite3.Context, arg ...sqlite3.Value) { ctx.ResultText(rounded(arg[0], arg[1].Int())) }),
		conn.CreateWindowFunction("ontogate_sum", 1, pure, func() sqlite3.AggregateFunction { return new(sum) }),
		conn.CreateWindowFunction("ontogate_avg", 2, pure, func() sqlite3.AggregateFunction { return new(average) }),
	)
}

// appendFolded is [source.Fold], without an allocation for ASCII text. to must be empty.
func appendFolded(to, text []byte) []byte {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return append(to[:0], source.Fold(string(text))...)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		to = append(to, c)
	}
	return to
}

func textOf(v sqlite3.Value) string {
	if v.Type() == sqlite3.FLOAT {
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return v.Text()
}

// rounded returns a number as a canonical decimal, rounded half to even. Other text is returned as it is.
func rounded(v sqlite3.Value, scale int) string {
	text := textOf(v)
	_, places, point := strings.Cut(text, ".")
	if len(places) <= scale {
		padded := text
		if !point && scale > 0 {
			padded += "."
		}
		padded += strings.Repeat("0", scale-len(places))
		if isCanonicalDecimal(padded, scale) {
			return padded
		}
	}
	if d, err := decimal.Parse(text); err == nil {
		return decimal.Round(d, scale)
	}
	return text
}

// sum is the aggregate function ontogate_sum, which adds decimals exactly.
type sum struct {
	sumOrAverage, term apd.Decimal
	count              int64
}

func (s *sum) Step(ctx sqlite3.Context, arg ...sqlite3.Value) {
	if arg[0].Type() == sqlite3.NULL {
		return
	}
	if units, places, ok := smallDecimal(arg[0].RawText()); ok {
		s.term.SetFinite(units, -places)
	} else {
		d, err := decimal.Parse(arg[0].Text())
		if err != nil {
			ctx.ResultError(err)
			return
		}
		s.term.Set(d)
	}
	s.count++
	if _, err := apd.BaseContext.Add(&s.sumOrAverage, &s.sumOrAverage, &s.term); err != nil {
		ctx.ResultError(err)
	}
}

// Inverse makes it a window function. It is never called, since every frame starts at its partition's first row.
func (*sum) Inverse(ctx sqlite3.Context, _ ...sqlite3.Value) { ctx.ResultError(errors.ErrUnsupported) }

func (s *sum) Value(ctx sqlite3.Context) {
	ctx.ResultText(decimal.Round(&s.sumOrAverage, int(-s.sumOrAverage.Exponent)))
}

// smallDecimal reads a plain number whose digits fit an int64, as stored ones do.
func smallDecimal(text []byte) (units int64, places int32, ok bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	point := bytes.IndexByte(digits, '.')
	for i, c := range digits {
		if i == point {
			places = int32(len(digits) - i - 1)
			continue
		}
		if c < '0' || c > '9' {
			return 0, 0, false
		}
		units = units*10 + int64(c-'0')
	}
	if negative {
		units = -units
	}
	return units, places, len(digits) > 0 && len(digits) <= 18
}

// average is the aggregate function ontogate_avg. Its second argument is the scale of the result.
type average struct {
	sum
	scale int
}

func (a *average) Step(ctx sqlite3.Context, arg ...sqlite3.Value) {
	a.sum.Step(ctx, arg...)
	a.scale = arg[1].Int()
}

func (a *average) Value(ctx sqlite3.Context) {
	if a.count > 0 {
		ctx.ResultText(decimal.Average(&a.sumOrAverage, a.count, a.scale))
	}
}
