package adopt_test

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// askQuestions sends our batch for each public question about a database, and wants the answer of one of its reference queries.
func askQuestions(t *testing.T, s *site.Site, database, address string) {
	file, err := os.Open(filepath.Join(testserver.Dataset(t, "questions"), "questions.csv"))
	testspace.Must(t, err)
	defer file.Close()
	questions, err := csv.NewReader(file).ReadAll()
	testspace.Must(t, err)
	batches := questionBatches(t)
	for _, q := range questions[1:] {
		id := q[0]
		if q[1] != database || !strings.HasPrefix(batches[id], "[") {
			continue
		}
		r := s.Submit(t.Context(), s.Who, app.Submission{Text: []byte(batches[id]), YAML: true})
		if r.Status != sif.OK {
			t.Errorf("question %s: %s", id, testspace.JSON(t, r))
			continue
		}
		got := cellsOf(r.Results[len(r.Results)-1])
		references := referenceQueries(atNoon(q[4]))
		if !slices.ContainsFunc(references, func(query string) bool { return answers(t, address, query, got) }) {
			t.Errorf("question %s:\n got %v\nwant %v", id, got, testserver.Query(t, address, references[0]))
		}
	}
}

var clockFunction = regexp.MustCompile(`CURRENT_DATE|CURRENT_TIMESTAMP|NOW\(\)`)

// atNoon makes SQL go by the clock of a site. Some rows are dated from the day of loading.
func atNoon(sql string) string {
	return clockFunction.ReplaceAllStringFunc(sql, func(function string) string {
		if function == "CURRENT_DATE" {
			return "DATE '" + site.Noon.Format(time.DateOnly) + "'"
		}
		return "TIMESTAMPTZ '" + site.Noon.Format(time.RFC3339) + "'"
	})
}

func questionBatches(t *testing.T) map[string]string {
	text, err := os.ReadFile("testdata/questions.txt")
	testspace.Must(t, err)
	batches := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if id, batch, _ := strings.Cut(line, " "); id != "#" {
			batches[id] = batch
		}
	}
	return batches
}

func TestNearlyEveryPublicQuestionHasABatch(t *testing.T) {
	batches := questionBatches(t)
	answered := 0
	for id := 1; id <= 112; id++ {
		if line := batches[strconv.Itoa(id)]; strings.HasPrefix(line, "[") {
			answered++
		} else if line == "" {
			t.Errorf("question %d has neither a batch nor a reason", id)
		}
	}
	if answered < 111 {
		t.Errorf("%d questions have a batch, and the manual says 111", answered)
	}
}

var (
	columnChoice = regexp.MustCompile(`\{([^}]+)\}`)
	finalLimit   = regexp.MustCompile(`LIMIT (\d+)\s*$`)
	finalOrder   = regexp.MustCompile(`ORDER BY [^()]*$`)
)

// referenceQueries writes out the alternatives of a reference: {a,b} stands for either column or both, and {} repeats the choice.
func referenceQueries(text string) (queries []string) {
	for query := range strings.SplitSeq(text, ";") {
		m := columnChoice.FindStringSubmatch(query)
		switch {
		case m != nil:
			for _, choice := range append(strings.Split(m[1], ","), m[1]) {
				queries = append(queries, strings.NewReplacer(m[0], choice, "{}", choice).Replace(query))
			}
		case strings.TrimSpace(query) != "":
			queries = append(queries, query)
		}
	}
	return queries
}

func cellsOf(r sif.Result) (rows [][]sif.Value) {
	if r.Rows == nil {
		return [][]sif.Value{{r.Value}}
	}
	for _, row := range r.Rows {
		rows = append(rows, row.Values)
	}
	return rows
}

// answers reports whether some rows are those of a query. Which of several tied rows a LIMIT keeps is not defined, so any may be kept.
// If the query has an order, the rows must agree with it in one column, since tied ones may differ in the others.
func answers(t *testing.T, address, query string, got [][]sif.Value) bool {
	want := testserver.Query(t, address, finalLimit.ReplaceAllString(query, "FETCH FIRST $1 ROWS WITH TIES"))
	count := len(want)
	if m := finalLimit.FindStringSubmatch(query); m != nil {
		limit, _ := strconv.Atoi(m[1])
		count = min(count, limit)
	}
	if len(got) != count {
		return false
	}
	unmatched := slices.Clone(want)
	for _, row := range got {
		i := slices.IndexFunc(unmatched, func(other []string) bool { return slices.EqualFunc(row, other, sameCell) })
		if i < 0 {
			return false
		}
		unmatched = slices.Delete(unmatched, i, i+1)
	}
	if count == 0 || !finalOrder.MatchString(query) {
		return true
	}
	for column := range want[0] {
		if slices.EqualFunc(got, want[:count], func(a []sif.Value, b []string) bool { return sameCell(a[column], b[column]) }) {
			return true
		}
	}
	return false
}

// sameCell compares a number to four places, and a month with its first day.
func sameCell(got sif.Value, want string) bool {
	text := sif.Format(got)
	if n, err := strconv.ParseFloat(want, 64); err == nil && got != nil {
		ours, err := strconv.ParseFloat(text, 64)
		return err == nil && math.Abs(ours-n) <= 0.00005
	}
	want = strings.TrimSuffix(want, "T00:00:00Z")
	return text == want || text+"-01" == want || (got == nil && want == "null")
}
