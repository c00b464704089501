package chart_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/surface/web/chart"
)

// points reads "group/group=value" for each.
func points(texts string) (all []chart.Point) {
	for text := range strings.FieldsSeq(texts) {
		groups, value, _ := strings.Cut(text, "=")
		all = append(all, chart.Point{Groups: strings.Split(groups, "/"), Text: value})
	}
	return all
}

func TestBarsStartAtZero(t *testing.T) {
	for given, want := range map[string]string{
		"a=5 b=10":         "[{a 5 0 50} {b 10 0 100}]",
		"a=-10 b/c=30 d=—": "[{a -10 0 25} {b · c 30 25 75} {d — 0 0}]",
		"a=0 b=NaN":        "[{a 0 0 0} {b NaN 0 0}]",
		"a=-1e308 b=1e308": "[{a -1e308 0 50} {b 1e308 50 50}]",
	} {
		if got := fmt.Sprint(chart.BarsOf("", points(given)).Bars); got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
	if many := chart.BarsOf("", points(strings.Repeat("a=1 ", 45))); len(many.Bars) != 40 || many.Omitted != 5 {
		t.Errorf("of 45 points %d are drawn, and %d are said to be left out", len(many.Bars), many.Omitted)
	}
}

func TestLinesRunThroughTime(t *testing.T) {
	for given, want := range map[string]string{
		"2024-01-05=40 2024-01-01=0 2024-01-02=10":         ":M0 100L25 75L100 0",
		"2023-Q4=1 2024-Q1=— 2024-Q2=2 —=1":                ":M0 50M100 0",
		"a/2024-01=-2 b/2024-01=2 a/2024-02=0":             "a:M0 100L100 50 b:M0 0",
		"2022=0 2024=0":                                    ":M0 100L100 100",
		"cat=1 dog=2":                                      "",
		"2024-01=1":                                        "",
		"1/a=1 1/b=1 1/c=1 1/d=1 1/e=1 1/f=1 2/too_many=1": "",
	} {
		var paths []string
		if lines := chart.LinesOf("", points(given)); lines != nil {
			for _, s := range lines.Series {
				paths = append(paths, s.Name+":"+s.Path)
			}
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
	if got := fmt.Sprint(chart.LinesOf("", points("1=300 2=1700")).YTicks); got != "[{100 0} {75 500} {50 1k} {25 1.5k} {0 2k}]" {
		t.Errorf("the ticks are %s", got)
	}
}
