package adapter_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/records/adopt"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

// A nativeColumn is a type as a database declares it, with values as SQL spells them.
type nativeColumn struct{ declaration, values string }

const (
	words      = `'ann'; 'Ann'; 'Bob'; 'bob '; 'Émile'; 'emile'; 'zed'; '_x'; '10'; '9'`
	moments    = `'2024-03-01 11:00:00.123400'; '2024-03-01 11:00:00.123900'; '1999-12-31 23:59:59'; '2024-07-01 00:00:00.5'`
	days       = `'2024-03-01'; '1999-12-31'; '2024-10-05'`
	timesOfDay = `'09:30:00'; '10:00:00'; '23:59:59'`
	uuids      = `'6f1c1e0e-3b0a-4c58-9a3e-2f6c1b7d8e90'; '00000000-ffff-4c58-9a3e-2f6c1b7d8e90'; 'a0000000-0000-1000-8000-000000000000'`
	wide       = `21.50; -0.000000000000000000000000000001; 12345678901234567890123456789012345.5`
)

var mysqlColumns = []nativeColumn{
	{"varchar(20)", words}, {"varchar(20) COLLATE utf8mb4_bin", words}, {"varchar(20) COLLATE utf8mb4_unicode_ci", words},
	{"varchar(20) CHARACTER SET latin1", words}, {"varchar(20) CHARACTER SET utf8mb3", words}, {"text", words},
	{"char(9)", strings.ReplaceAll(words, " ';", "';")}, // it drops trailing spaces, which its collation may not ignore
	{"enum('low', 'medium', 'high')", `'low'; 'high'; 'medium'`}, {"set('red', 'green')", `'red'; 'green'; 'red,green'`},
	{"time", timesOfDay + `; '100:00:00'; '-01:00:00'`}, {"year", `1999; 2024`},
	{"tinyint(1)", `0; 1`}, {"tinyint(1)", `0; 1; 2`}, {"bigint", `-9223372036854775807; 9; 100`}, {"int unsigned", `9; 4294967295`}, {"bit(4)", `5; 12`},
	{"decimal(65, 30)", wide}, {"decimal(10, 2)", `9; 100.25; -3.10`}, {"double", `0.1; 1e300; -2.5`},
	{"date", days}, {"datetime(6)", moments}, {"timestamp(6) NULL", moments}, {"datetime", `'2024-03-01 11:00:00'; '1999-12-31 23:59:59'`},
}

var nativeColumns = map[string][]nativeColumn{
	"sqlite": {
		{"text", words}, {"text COLLATE nocase", words}, {"varchar(20) COLLATE rtrim", words + `; 'bob'`},
		{"integer", `9; 100; -30`}, {"real", `0.1; 1e300; -2.5`}, {"decimal(10, 2)", `9; 100.25; -3.10`},
		{"boolean", `0; 1`}, {"boolean", `'t'; 'f'`}, {"boolean", `'true'; 'false'`}, {"date", days},
		{"datetime", `'2024-03-01 11:00:00'; '1999-12-31 23:59:59'`},                                                         // SQLite's own
		{"datetime", `'2024-03-01 11:00:00.123400'; '2024-03-01 11:00:00.123900'; '2024-03-01 11:00:00'`},                    // Django and Rails
		{"datetime", `'2024-03-01 11:00:00.033 +00:00'; '2024-03-01 08:59:59.000 +00:00'`},                                   // Sequelize
		{"datetime", `'2024-03-01T11:00:00.033Z'; '2024-03-01T08:59:59.000Z'`},                                               // JavaScript
		{"datetime", `'2024-03-01T11:00:00.033+00:00'; '2024-03-01T08:59:59.000+00:00'`},                                     // Prisma's driver adapters
		{"datetime", `1709290800033; 86400000`}, {"timestamp", `1709290800; 946684799`}, {"datetime", `2460371; 2460370.75`}, // Prisma, unixepoch and julianday
	},
	"postgres": {
		{"text", words}, {`text COLLATE "C"`, words}, {`text COLLATE "sv-x-icu"`, words}, {"text COLLATE caseless", words},
		{"varchar(20)", words}, {"char(9)", words}, {"citext", words}, {"email", words}, {"priority", `'low'; 'high'; 'medium'`},
		{"time", timesOfDay}, {"timetz", `'09:30:00+00'; '10:00:00+05'`}, {"interval", `'9 days'; '10 days'; '240 hours'; '-1 minute'`},
		{"inet", `'10.0.0.9'; '10.0.0.10'; '9.0.0.0/8'`}, {"cidr", `'10.0.0.0/8'; '9.0.0.0/8'`}, {"macaddr", `'08:00:2b:01:02:03'; '00:00:2b:01:02:04'`},
		{"bit(3)", `'101'; '011'`}, {"varbit", `'1'; '011'`}, {"uuid", uuids}, {"boolean", `true; false`},
		{"smallint", `9; 100`}, {"bigint", `-9223372036854775807; 9; 100`}, {"float8", `0.1; 1e300; 'NaN'; '-Infinity'`}, {"real", `0.5; -2.5`},
		{"numeric(65, 30)", wide}, {"numeric", `1.5; 0.123456789012345678901234; 'NaN'`}, {"numeric(10, 2)", `9; 100.25; -3.10`}, {"money", `'9.00'; '100.25'`},
		{"date", days}, {"timestamp", moments}, {"timestamptz", moments + `; '1800-01-01 00:00:00'`},
	},
	"mysql":   mysqlColumns,
	"mariadb": append(slices.Clone(mysqlColumns), nativeColumn{"uuid", uuids}, nativeColumn{"inet6", `'::9'; '::10'; '2001:db8::1'`}),
}

const postgresTypes = `CREATE EXTENSION citext; CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
	CREATE TYPE priority AS ENUM ('low', 'medium', 'high'); CREATE DOMAIN email AS varchar(20);
	DO 'BEGIN EXECUTE format(''ALTER DATABASE %I SET timezone = %L'', current_database(), ''America/New_York''); END'`

// adopted returns the domain that init makes of a database, with its editor as the caller and no approval rule.
func adopted(t *testing.T, url string) (*site.Site, *adopt.Adoption) {
	t.Helper()
	return adoptedWith(t, url, func(map[string]string) {})
}

func adoptedWith(t *testing.T, url string, edit func(files map[string]string)) (*site.Site, *adopt.Adoption) {
	t.Helper()
	a, err := adopt.Database(t.Context(), "app", url, nil, nil)
	testspace.Must(t, err)
	files := map[string]string{}
	for _, f := range a.Files {
		files[f.Path] = string(f.Data)
	}
	files["domain.yaml"], _, _ = strings.Cut(files["domain.yaml"], "approvals:")
	edit(files)
	s := site.Open(t, "app", files, map[string]string{a.Variable: url})
	s.As("ed", "editor")
	return s, a
}

func eachSQL(t *testing.T, test func(t *testing.T, kind, url string)) {
	for kind, database := range testserver.SQL {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url := database(t)
			if kind == "postgres" {
				testserver.Exec(t, url, postgresTypes)
			}
			test(t, kind, url)
		})
	}
}

// A comparer asks ontogate and the database itself about one column of the table thing.
type comparer struct {
	*site.Site
	t           *testing.T
	url, column string
	about       string
}

// cells returns one value of each row that a find gives.
func (c comparer) cells(find, name string) (values []sif.Value) {
	c.t.Helper()
	r := c.Send(trial.Batch(`{"op":"find","entity":"Thing",` + strings.ReplaceAll(find, "@", c.column) + `}`))
	if r.Status != sif.OK {
		c.t.Fatalf("%s: %s: %v\n%v", c.about, find, r.Errors, r.Trace)
	}
	if r.Results[0].Rows == nil {
		return []sif.Value{r.Results[0].Value}
	}
	for _, row := range r.Results[0].Rows {
		values = append(values, row.Get(name))
	}
	return values
}

// A question is a find, the name of one value in its rows, and the select list and rest of a query for those values and their ranks.
type question struct{ find, name, query string }

// same asks the database all at once, as each call takes a connection.
func (c comparer) same(questions ...question) {
	c.t.Helper()
	var queries []string
	for i, q := range questions {
		queries = append(queries, fmt.Sprintf("SELECT %d, %s", i, strings.ReplaceAll(q.query, "@", c.column)))
	}
	want := make([][]string, len(questions))
	for _, row := range testserver.Query(c.t, c.url, strings.Join(queries, " UNION ALL ")+" ORDER BY 1, 3") {
		i, _ := strconv.Atoi(row[0])
		want[i] = append(want[i], row[1])
	}
	for i, q := range questions {
		var got []string
		for _, v := range c.cells(q.find, q.name) {
			got = append(got, sif.Format(v))
		}
		if !slices.Equal(got, want[i]) {
			c.t.Errorf("%s: %s gives %v, and %s gives %v", c.about, q.find, got, q.query, want[i])
		}
	}
}

// isMySQLEnum reports whether a column sorts by the order of its members but compares as text. A value set goes by that order in both.
func (c comparer) isMySQLEnum() bool { return strings.HasPrefix(c.about, "enum(") }

func (c comparer) filters(literals []string, read []sif.Value) {
	var questions []question
	for i, literal := range literals {
		column := "@"
		bound := literal
		if c.isMySQLEnum() {
			column = "@ + 0"
			bound = "(SELECT min(@ + 0) FROM thing WHERE @ = " + literal + ")"
		}
		value := testspace.JSON(c.t, read[i])
		for operator, condition := range map[string]string{
			`"eq":` + value: "@ = " + literal, `"gt":` + value: column + " > " + bound, `"lte":` + value: column + " <= " + bound,
			`"notIn":[` + value + "," + testspace.JSON(c.t, read[0]) + "]": "@ IS NULL OR @ NOT IN (" + literal + ", " + literals[0] + ")",
		} {
			questions = append(questions, question{`"filters":{"@":{` + operator + `}}`, "id", "id, id FROM thing WHERE " + condition})
		}
	}
	c.same(questions...)
}

func (c comparer) aggregates(declaration string, read []sif.Value) {
	c.same(
		question{`"sort":{"field":"@"}`, "id", "id, row_number() OVER (ORDER BY @ IS NULL, @, id) FROM thing"},
		question{`"sort":{"field":"@","dir":"desc"}`, "id", "id, row_number() OVER (ORDER BY @ IS NULL, @ DESC, id) FROM thing"},
		question{`"aggregate":{"fn":"sum","field":"id","by":["@"]},"sort":{"field":"@"}`, "value", "sum(id), row_number() OVER (ORDER BY @ IS NULL, @) FROM thing GROUP BY @"},
	)
	if !c.Ontology.Entity("Thing").Property(c.column).Type.Allows(sif.Max) {
		return
	}
	greatest := "(SELECT max(@) FROM thing)"
	if slices.Contains([]string{"macaddr", "bit(3)", "bit(4)", "varbit"}, declaration) || c.isMySQLEnum() { // which have no max of their own
		greatest = "(SELECT @ FROM thing WHERE @ IS NOT NULL ORDER BY @ DESC LIMIT 1)"
	}
	got := c.cells(`"aggregate":{"fn":"max","field":"@"}`, "")[0]
	rows := testserver.Query(c.t, c.url, strings.ReplaceAll("SELECT id FROM thing WHERE @ = "+greatest, "@", c.column))
	if !slices.Contains(slices.Concat(rows...), strconv.Itoa(slices.Index(read, got)+1)) {
		c.t.Errorf("%s: the max is %v, and should be that of a row among %v", c.about, got, rows)
	}
}

func TestAnAdoptedDatabaseGivesItsOwnAnswers(t *testing.T) {
	t.Parallel()
	const rows = 12
	eachSQL(t, func(t *testing.T, kind, url string) {
		columns := nativeColumns[kind]
		definitions := []string{"id integer PRIMARY KEY"}
		inserts := make([]string, rows)
		for i, column := range columns {
			definitions = append(definitions, fmt.Sprintf("c%d %s", i, column.declaration))
			literals := append(strings.Split(column.values, "; "), slices.Repeat([]string{"NULL"}, rows)...)
			for row := range inserts {
				inserts[row] = cmp.Or(inserts[row], strconv.Itoa(row+1)) + ", " + literals[row]
			}
		}
		testserver.Exec(t, url, "CREATE TABLE thing ("+strings.Join(definitions, ", ")+"); INSERT INTO thing VALUES ("+strings.Join(inserts, "), (")+")")
		s, _ := adopted(t, url)
		for i, column := range columns {
			c := comparer{s, t, url, fmt.Sprint("c", i), column.declaration + " with " + column.values}
			read := c.cells(`"fields":["@"]`, c.column)
			c.filters(strings.Split(column.values, "; "), read)
			c.aggregates(column.declaration, read)
		}

		// What is read can be written, and is then stored as the application stored it.
		for _, row := range s.Send(trial.Batch(`{"op":"find","entity":"Thing"}`)).Results[0].Rows {
			original := row.Get("id").(int64)
			row.Values[slices.Index(row.Names, "id")] = original + 100
			if r := s.Send(trial.Batch(`{"op":"create","entity":"Thing","data":` + testspace.JSON(t, row) + `}`)); r.Status != sif.OK {
				t.Fatalf("%s: %v", testspace.JSON(t, row), r.Errors)
			}
			both := testserver.Query(t, url, fmt.Sprintf("SELECT * FROM thing WHERE id IN (%d, %d) ORDER BY id", original, original+100))
			for i, column := range columns {
				stored := both[0][i+1]
				copied := both[1][i+1]
				if copied != stored && (column.declaration != "numeric" || strings.TrimRight(copied, "0") != stored) {
					t.Errorf("%s: %s was written back as %s", column.declaration, stored, copied)
				}
			}
		}
	})
}
