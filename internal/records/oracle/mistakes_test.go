package oracle_test

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

var (
	// scalars matches the names and values in a batch, and floats a number with many places.
	scalars = regexp.MustCompile(`"[^"\\]*"|-?[0-9][0-9.]*`)
	floats  = regexp.MustCompile(`:-?[0-9]+\.[0-9]{9,}(e-?[0-9]+)?`)

	oddities = []string{
		`null`, `true`, `[]`, `{}`, `""`, `"."`, `":"`, `0`, `-1`, `1e30`, `0.0000000000000000000000001`, `9223372036854775807`, `"today"`, `"now"`, `"now:hour"`,
		`"today:year"`, `"0001-01-01"`, `"9999-12-31"`, `"2024-Q1"`, `"profile"`, `"profile.age"`, `"sales"`, `"tags"`, `"customer.sales.total"`, `"revenue"`,
		`"perPiece"`, `"status"`, `"placed:year"`, `{"value":"paid"}`, `{"field":"id"}`, `{"from":"f1"}`,
	}
)

// A valid question with a word or two replaced is refused, or has one answer whoever works it out.
func TestAGarbledQuestionIsRefusedOrAnsweredAlike(t *testing.T) {
	w := newWorld(t, "America/New_York", 1)
	evaluator := w.shop(t, functions)
	databases := []*trial.Domain{w.shop(t, database(testserver.SQLite)), w.shop(t, database(testserver.Postgres))}
	if testmode.Full() {
		databases = append(databases, w.shop(t, database(testserver.MySQL)), w.shop(t, database(testserver.MariaDB)))
	}
	words := oddities
	for _, fn := range append(sif.ComputeFunctions(), sif.MeasureFunctions()...) {
		words = append(words, strconv.Quote(string(fn)))
	}
	answered := 0
	for _, q := range w.questions(testmode.Rounds(10, 60, 1000)) {
		r := rand.New(rand.NewPCG(q.number, 3))
		for range 20 {
			text := batch(t, q.ops...)
			for range 1 + r.IntN(2) {
				at := pick(r, scalars.FindAllStringIndex(text, -1)...)
				text = text[:at[0]] + pick(r, pick(r, words...), pick(r, scalars.FindAllString(text, -1)...)) + text[at[1]:]
			}
			want := evaluator.Submit(t.Context(), text)
			if want.Status == sif.Refused {
				continue
			}
			answered++
			for i, d := range databases {
				got := d.Submit(t.Context(), text)
				if a, b := gist(t, got), gist(t, want); a != b || want.Status != sif.OK {
					t.Errorf("database %d, question %d: %s\n got %.300s %v\nwant %.300s %v", i, q.number, text, a, got.Errors, b, want.Errors)
				}
			}
		}
	}
	if answered == 0 {
		t.Error("all were refused")
	}
}

// gist leaves out the last digits of floats.
func gist(t *testing.T, r sif.Response) string {
	return floats.ReplaceAllStringFunc(trial.Gist(t, r), func(number string) string {
		f, _ := strconv.ParseFloat(number[1:], 64)
		return ":" + strconv.FormatFloat(f, 'g', 9, 64)
	})
}
