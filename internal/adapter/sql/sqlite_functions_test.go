package sql

import (
	"fmt"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/source"
)

func TestSQLiteFunctions(t *testing.T) {
	s, err := Open(source.Config{URL: testserver.SQLite(t), Managed: true, Location: time.FixedZone("east", 13*60*60)})
	must(t, err)
	defer s.Close()
	evaluate := func(expression string) (result string, err error) {
		err = s.withConnection(t.Context(), func(tx *tx) error {
			rows, err := tx.queryStrings(t.Context(), "SELECT coalesce(("+expression+"), 'null')")
			if err == nil {
				result = rows[0][0]
			}
			return err
		})
		return result, err
	}
	over := func(aggregate, values string) string { return "SELECT " + aggregate + " FROM (VALUES " + values + ")" }
	for _, c := range [][2]string{
		{"ontogate_round('0.125', 2)", "0.12"},
		{"ontogate_round('0.135', 2)", "0.14"},
		{"ontogate_round('-0.001', 2)", "0.00"},
		{"ontogate_round(0.1 + 0.2, 2)", "0.30"},
		{"ontogate_round(7, 2)", "7.00"},
		{"ontogate_round('2.5', 0)", "2"},
		{"ontogate_round('n/a', 2)", "n/a"}, // for decode to report
		{"ontogate_round(NULL, 2)", "null"},

		{over("ontogate_sum(column1)", "('0.10'), ('0.20'), (NULL)"), "0.30"},
		{over("ontogate_sum(column1)", "('9999999999999999.99'), ('9999999999999999.99')"), "19999999999999999.98"},
		{over("ontogate_sum(column1)", "('99999999999999999999'), ('-0.5')"), "99999999999999999998.5"},
		{over("ontogate_sum(column1)", "(NULL)"), "0"},
		{over("ontogate_avg(column1, 2)", "('0.01'), ('0.02')"), "0.02"},
		{over("ontogate_avg(column1, 2)", "('0.02'), ('0.03'), (NULL)"), "0.02"},
		{over("ontogate_avg(column1, 2)", "(NULL)"), "null"},

		{"'10.00' > '9.50' COLLATE ontogate_decimal", "1"},
		{"'-10.00' < '-9.50' COLLATE ontogate_decimal", "1"},
		{"'1.5' = '1.500' COLLATE ontogate_decimal", "1"},

		{"ontogate_contains('Große Straße', 'strasse')", "1"},
		{"ontogate_contains('abc', 'a_c')", "0"},
		{"ontogate_starts('ABC', 'ab')", "1"},
		{"ontogate_starts('ABC', 'bc')", "0"},

		{"ontogate_time('2024-03-01 13:00:00+01:00', '')", "2024-03-01T12:00:00.000Z"},
		{"ontogate_time(1709294400, 'unixSeconds')", "2024-03-01T12:00:00.000Z"},
		{"ontogate_time(1709294400001, 'unixMillis')", "2024-03-01T12:00:00.001Z"},
		{"ontogate_time(86400000, 'unixMillis')", "1970-01-02T00:00:00.000Z"},
		{"ontogate_time(1709294400, '')", "1709294400"}, // for decode to report
		{"ontogate_time(julianday('2024-03-01 12:00'), 'julianDay')", "2024-03-01T12:00:00.000Z"},
	} {
		if got, err := evaluate(c[0]); err != nil || got != c[1] {
			t.Errorf("%s: got %q, %v; want %q", c[0], got, err, c[1])
		}
	}
	if got, err := evaluate(over("ontogate_sum(column1)", "('1'), ('n/a')")); err == nil {
		t.Errorf("the sum of text that is no number is %s", got)
	}
}

func TestWholeNumbersReadAsTheRestOfTheirColumn(t *testing.T) {
	url := testserver.SQLite(t)
	testserver.Exec(t, url, `CREATE TABLE event (id INTEGER PRIMARY KEY, julian DATETIME, unix DATETIME);
		INSERT INTO event VALUES (1, julianday('2024-03-01 12:00'), 2460371), (2, julianday('2024-03-01 18:00'), 1709294400)`)
	o, err := ontology.Parse("o.yaml", []byte("entities: {Event: {properties: {julian: datetime, unix: datetime}}}"))
	must(t, err)
	s, err := Open(source.Config{URL: url, Entities: o.Entities})
	must(t, err)
	defer s.Close()
	tx, err := s.Begin(t.Context(), source.ReadOnce)
	must(t, err)
	defer tx.Rollback()
	e := o.Entity("Event")
	rows, err := tx.Find(t.Context(), &source.Query{
		Entity: e, Fields: []source.Field{field(e, "julian"), field(e, "unix")}, Sort: []source.Order{{Field: field(e, "id")}}, Limit: 2,
	})
	must(t, err)
	const want = "[[2024-03-01 12:00:00 +0000 UTC 1970-01-29 11:26:11 +0000 UTC] [2024-03-01 18:00:00 +0000 UTC 2024-03-01 12:00:00 +0000 UTC]]"
	if got := fmt.Sprint(rows); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
