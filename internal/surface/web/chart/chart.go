// Package chart lays out bar and line charts. Places are percentages of the plot, so that a chart fits any width.
package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Point is one value of a measure. Groups holds what it is the value of, and Text the number as it is shown.
type Point struct {
	Groups []string
	Text   string
}

func (p Point) value() (_ float64, isNumber bool) {
	v, err := strconv.ParseFloat(p.Text, 64)
	return v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
}

// A scale turns values into percentages.
type scale struct{ low, high float64 }

func (s scale) at(v float64) float64 {
	if s.high == s.low {
		return 0
	}
	return math.Round((v/2-s.low/2)/(s.high/2-s.low/2)*1e4) / 100 // halved, since a difference may overflow
}

// valueScale always holds zero, so that lengths and heights can be compared.
func valueScale(points []Point) (s scale) {
	for _, p := range points {
		if v, ok := p.value(); ok {
			s = scale{min(s.low, v), max(s.high, v)}
		}
	}
	return s
}

// Bars is a bar chart of one measure.
type Bars struct {
	Title string
	Bars  []Bar
	// Omitted counts the points that follow those drawn.
	Omitted int
}

// A Bar lies from X for Width. That of a null has no width.
type Bar struct {
	Label, Text string
	X, Width    float64
}

const maxBars = 40

// BarsOf draws the first of some points, in their order.
func BarsOf(title string, points []Point) Bars {
	chart := Bars{Title: title, Omitted: max(0, len(points)-maxBars)}
	points = points[:len(points)-chart.Omitted]
	s := valueScale(points)
	for _, p := range points {
		bar := Bar{Label: strings.Join(p.Groups, " · "), Text: p.Text}
		if v, ok := p.value(); ok {
			bar.X = s.at(min(v, 0))
			bar.Width = math.Round(100*(s.at(max(v, 0))-bar.X)) / 100
		}
		chart.Bars = append(chart.Bars, bar)
	}
	return chart
}

// Lines is a line chart of one measure. Y grows downwards.
type Lines struct {
	Title          string
	Series         []Series
	XTicks, YTicks []Tick
}

// A Series is one line. Its Name is empty if it is the only one, and its Path is in SVG's notation.
type Series struct {
	Name, Path string
	Dots       []Dot
}

// A Dot is a point of a series.
type Dot struct {
	X, Y  float64
	Label string
}

// A Tick is a label on an axis.
type Tick struct {
	At    float64
	Label string
}

// MaxSeries is how many lines can be told apart.
const MaxSeries = 6

// A placed is a point with its place in time.
type placed struct {
	Point
	x             float64
	label, series string
}

// LinesOf draws points over the first of their groups that is a time or a period, or else a number, with a line for each
// combination of the other groups. It returns nil if there is no such group, fewer than two places on it, or too many lines.
func LinesOf(title string, points []Point) *Lines {
	all := place(points, instant)
	if all == nil {
		all = place(points, number)
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.x, b.x) })
	if len(all) < 2 || all[0].x == all[len(all)-1].x {
		return nil
	}
	across := scale{all[0].x, all[len(all)-1].x}
	up, ticks := roundScale(valueScale(points))
	chart := &Lines{Title: title, YTicks: ticks, XTicks: xTicks(all, across)}
	var drawing []bool // of each series, whether its last point had a value
	for _, p := range all {
		i := slices.IndexFunc(chart.Series, func(s Series) bool { return s.Name == p.series })
		if i < 0 && len(chart.Series) == MaxSeries {
			return nil
		} else if i < 0 {
			i = len(chart.Series)
			chart.Series = append(chart.Series, Series{Name: p.series})
			drawing = append(drawing, false)
		}
		v, ok := p.value()
		if ok {
			chart.Series[i].add(Dot{X: across.at(p.x), Y: math.Round(100*(100-up.at(v))) / 100, Label: strings.Join(p.Groups, " · ") + ": " + p.Text}, drawing[i])
		}
		drawing[i] = ok
	}
	return chart
}

func (s *Series) add(d Dot, joined bool) {
	command := "M"
	if joined {
		command = "L"
	}
	s.Path += fmt.Sprintf("%s%g %g", command, d.X, d.Y)
	s.Dots = append(s.Dots, d)
}

// Null is the group of the rows that have no value.
const Null = "—"

// place puts points on the first group of which read takes every value. Those of the null group have no place.
func place(points []Point, read func(string) (float64, bool)) []placed {
	if len(points) == 0 {
		return nil
	}
groups:
	for axis := range points[0].Groups {
		var all []placed
		for _, p := range points {
			x, ok := read(p.Groups[axis])
			if !ok && p.Groups[axis] != Null {
				continue groups
			} else if ok {
				all = append(all, placed{p, x, p.Groups[axis], strings.Join(slices.Delete(slices.Clone(p.Groups), axis, axis+1), " · ")})
			}
		}
		if all != nil {
			return all
		}
	}
	return nil
}

func number(text string) (float64, bool) { return Point{Text: text}.value() }

// instant returns the start of a time or a period, in seconds.
func instant(text string) (float64, bool) {
	var year, part int
	if _, err := fmt.Sscanf(text, "%4d-Q%1d", &year, &part); err == nil {
		return float64(time.Date(year, time.Month(3*part-2), 1, 0, 0, 0, 0, time.UTC).Unix()), true
	}
	if _, err := fmt.Sscanf(text, "%4d-W%2d", &year, &part); err == nil {
		return float64(time.Date(year, 1, 7*part-3, 0, 0, 0, 0, time.UTC).Unix()), true
	}
	for _, layout := range []string{"2006-01", time.DateOnly, "2006-01-02 15:04 MST", "2006-01-02 15:04:05 MST", time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.Unix()), true
		}
	}
	return 0, false
}

// minTickGap is the distance between two labels of the horizontal axis that leaves room for both on a phone.
const minTickGap = 30

func xTicks(all []placed, across scale) (ticks []Tick) {
	last := all[len(all)-1]
	for _, p := range all {
		at := across.at(p.x)
		if len(ticks) == 0 || (at-ticks[len(ticks)-1].At >= minTickGap && 100-at >= minTickGap) {
			ticks = append(ticks, Tick{at, p.label})
		}
	}
	return append(ticks, Tick{100, last.label})
}

// roundScale widens a scale to multiples of 1, 2 or 5 times a power of ten, and returns those as ticks.
func roundScale(s scale) (_ scale, ticks []Tick) {
	rough := s.high/4 - s.low/4
	if rough < 1e-300 {
		return scale{0, 1}, []Tick{{100, "0"}}
	}
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	step := 10 * power
	for _, factor := range []float64{5, 2, 1} {
		if factor*power >= rough {
			step = factor * power
		}
	}
	first := math.Floor(s.low / step)
	last := math.Ceil(s.high / step)
	wide := scale{max(first*step, -math.MaxFloat64), min(last*step, math.MaxFloat64)}
	for n := first; n <= last && !math.IsInf(n*step, 0); n++ {
		ticks = append(ticks, Tick{100 - wide.at(n*step), short(n * step)})
	}
	return wide, ticks
}

// short writes a round number in few characters: 1.5k.
func short(v float64) string {
	suffixes := []string{"", "k", "M", "G", "T"}
	i := 0
	for ; math.Abs(v) >= 1000 && i < len(suffixes)-1; i++ {
		v /= 1000
	}
	return strconv.FormatFloat(v+0, 'g', 4, 64) + suffixes[i]
}
