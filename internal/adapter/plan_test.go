package adapter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

func TestSQLiteGoesFromACallerToTheirRowsWithoutAScan(t *testing.T) {
	s := site.At(t, testspace.Dir(t, "legal"), "legal", nil)
	s.Install()
	s.As("legal@meridian-foods.example", "client")
	conn, err := sqlite3.OpenFlags(s.Workspace.EmbeddedPath("legal", "primary"), sqlite3.OPEN_READONLY)
	testspace.Must(t, err)
	defer conn.Close()
	for _, find := range []string{
		`"entity":"Matter","fields":["title"]`,
		`"entity":"TimeEntry","fields":["description"]`,
		`"entity":"Hearing","aggregate":{"fn":"count"}`,
		`"entity":"Invoice","fields":["status"],"relations":[{"rel":"matter","fields":["status"]}]`,
	} {
		r := s.Send(trial.Batch(`{"op":"find",` + find + `}`))
		if r.Status != sif.OK || r.Trace[0].Rows == 0 {
			t.Fatalf("%s: %s", find, testspace.JSON(t, r))
		}
		plan, _, err := conn.Prepare("EXPLAIN QUERY PLAN " + r.Trace[0].Query)
		testspace.Must(t, err)
		derived := map[string]bool{"json_each": true}
		for plan.Step() {
			// A step is a verb and what it applies to.
			switch step := strings.Fields(plan.ColumnText(3)); step[0] {
			case "CO-ROUTINE", "MATERIALIZE":
				derived[step[1]] = true
			case "SCAN":
				if !derived[step[1]] {
					t.Errorf("%s in %s", step, r.Trace[0].Query)
				}
			}
		}
		testspace.Must(t, plan.Close())
	}
}

func TestAnAdoptedPostgresUsesItsOwnIndexes(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	testserver.Exec(t, url, `CREATE TABLE customer (id int PRIMARY KEY);
		CREATE TABLE sale (id int PRIMARY KEY, code text NOT NULL, email varchar(40), placed timestamp NOT NULL, customer_id int REFERENCES customer);
		INSERT INTO customer SELECT generate_series(1, 10);
		INSERT INTO sale SELECT i, md5(i::text), 'User' || i || '@x', timestamp '2024-01-01' + i * interval '1 hour', i % 10 + 1 FROM generate_series(1, 10000) i;
		CREATE INDEX by_code ON sale (code); CREATE INDEX by_email ON sale (lower(email) text_pattern_ops); CREATE INDEX by_customer ON sale (customer_id, placed); ANALYZE`)
	s, _ := adopted(t, url)
	for index, operation := range map[string]string{
		"by_code":     find("Sale", `"sort":{"field":"code"},"limit":5`),
		"by_email":    find("Sale", `"filters":{"email":{"startsWith":"USER777"}}`),
		"by_customer": find("Customer", `"relations":[{"rel":"sales","sort":{"field":"placed","dir":"desc"},"limit":5}]`),
	} {
		r := s.Send(trial.Batch(operation))
		if r.Status != sif.OK || len(r.Results[0].Rows) < 5 {
			t.Fatalf("%s: %s", operation, testspace.JSON(t, r))
		}
		last := r.Trace[len(r.Trace)-1]
		for i, arg := range last.Args {
			last.Query = strings.ReplaceAll(last.Query, fmt.Sprint("$", i+1), fmt.Sprintf("'%v'", arg))
		}
		plan := fmt.Sprint(testserver.Query(t, url, "EXPLAIN "+last.Query))
		if !strings.Contains(plan, index) || strings.Contains(plan, "Seq Scan on sale") || strings.Contains(plan, "WindowAgg") {
			t.Errorf("%s is planned as %s", last.Query, plan)
		}
	}
	s.Expect(find("Sale", `"filters":{"email":{"startsWith":"user_"}}`), "[]")
}
