package sql

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// decode reads a cell as a value of the property.
func decode(p *ontology.Property, cell []byte) (sif.Value, error) {
	if cell == nil {
		return nil, nil
	}
	if p.Type.Temporal() && bytes.HasPrefix(cell, []byte("0000-00-00")) { // MySQL's zero date
		return nil, nil
	}
	v, ok := parse(p, cell)
	if !ok && p.Type.Temporal() {
		if end := infinities[string(cell)]; end != "" {
			if p.Type == ontology.Date {
				end = end[:len(time.DateOnly)]
			}
			v, ok = parse(p, []byte(end))
		}
	}
	if !ok {
		return nil, layout.Misfit(p)
	}
	return v, nil
}

// The ends of the calendar, as which PostgreSQL's infinities read.
const (
	firstMoment = "0001-01-01 00:00:00.000Z"
	lastMoment  = "9999-12-31 23:59:59.999Z"
)

var infinities = map[string]string{"-infinity": firstMoment, "infinity": lastMoment}

// isCalendarBound reports whether a date or datetime is on the first or last day of the calendar.
func isCalendarBound(v sif.Value) bool {
	day := sif.Format(v)[:len(time.DateOnly)]
	return strings.HasPrefix(firstMoment, day) || strings.HasPrefix(lastMoment, day)
}

// parse reads a cell that is not null, and reports whether it fits the property's type.
func parse(p *ontology.Property, cell []byte) (sif.Value, bool) {
	switch p.Type {
	case ontology.Integer:
		return parseInteger(cell)
	case ontology.Decimal:
		return parseDecimal(string(cell), p.Scale)
	case ontology.Float:
		f, err := strconv.ParseFloat(string(cell), 64)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return parseDecimal(strings.TrimPrefix(string(cell), "+"), 0)
		}
		return f + 0, err == nil
	case ontology.Boolean:
		b, err := strconv.ParseBool(string(cell))
		return b, err == nil
	case ontology.Date:
		text := string(cell)
		_, err := time.Parse(time.DateOnly, text)
		return sif.Date(text), err == nil
	case ontology.DateTime:
		return parseDateTime(cell)
	case ontology.JSON:
		var compact bytes.Buffer
		if err := json.Compact(&compact, cell); err != nil || compact.String() == "null" {
			return nil, err == nil
		}
		return sif.JSON(compact.String()), true
	}
	return string(cell), true
}

// parseInteger also takes a number whose places are all zero, as a decimal column or a sum has them.
func parseInteger(cell []byte) (sif.Value, bool) {
	if point := bytes.IndexByte(cell, '.'); point >= 0 && len(bytes.TrimRight(cell[point+1:], "0")) == 0 {
		cell = cell[:point]
	}
	i, err := strconv.ParseInt(string(cell), 10, 64)
	return i, err == nil
}

// parseDecimal pads a number to its scale. One that an existing table holds
// with more places keeps them: nothing is cut.
func parseDecimal(text string, scale int) (sif.Value, bool) {
	if isCanonicalDecimal(text, scale) {
		return sif.Decimal(text), true
	}
	if name := decimal.NonFinite(text); name != "" {
		return sif.Decimal(name), true
	}
	d, err := decimal.Parse(text)
	if err != nil {
		return nil, false
	}
	return sif.Decimal(decimal.Pad(d, scale)), true
}

// isCanonicalDecimal reports whether text is a number as [sif.Decimal] spells it.
func isCanonicalDecimal(text string, scale int) bool {
	digits, negative := strings.CutPrefix(text, "-")
	whole, places, point := strings.Cut(digits, ".")
	if len(places) != scale || point != (scale > 0) || whole == "" || (whole[0] == '0' && (len(whole) > 1 || negative)) {
		return false
	}
	for i := range len(digits) {
		if (digits[i] < '0' || digits[i] > '9') && i != len(whole) {
			return false
		}
	}
	return true
}

// parseDateTime reads a time as each of the databases prints it. One without an offset is in UTC.
func parseDateTime(cell []byte) (sif.Value, bool) {
	var offset time.Duration
	if i := bytes.LastIndexAny(cell, "+-"); i > len(time.DateOnly) {
		unit := time.Hour
		for part := range bytes.SplitSeq(cell[i+1:], []byte(":")) { // before 1900 it may have seconds
			n, err := strconv.Atoi(string(part))
			if err != nil {
				return nil, false
			}
			offset += time.Duration(n) * unit
			unit /= 60
		}
		if cell[i] == '-' {
			offset = -offset
		}
		cell = cell[:i]
	}
	var buffer [40]byte
	text := append(append(buffer[:0], bytes.TrimSuffix(cell, []byte("Z"))...), 'Z')
	if len(text) > len(time.DateOnly) {
		text[len(time.DateOnly)] = 'T'
	}
	var t time.Time
	err := t.UnmarshalText(text)
	return t.Add(-offset).UTC(), err == nil
}

// driverValue returns a value as a driver takes it. timeLayout is the database's format for a datetime.
func driverValue(v sif.Value, timeLayout string) any {
	switch v := v.(type) {
	case bool:
		if v {
			return int64(1)
		}
		return int64(0)
	case sif.Decimal:
		return string(v)
	case sif.Date:
		return string(v)
	case sif.JSON:
		return string(v)
	case time.Time:
		return v.UTC().Format(timeLayout)
	}
	return v
}
