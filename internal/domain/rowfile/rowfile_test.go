package rowfile_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/internal/domain/rowfile"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

var maker = &ontology.Entity{Name: "Maker", Properties: []*ontology.Property{{Name: "id", Type: ontology.Integer}}}

var part = &ontology.Entity{Name: "Part", Properties: []*ontology.Property{
	{Name: "name", Type: ontology.String}, {Name: "unitPrice", Type: ontology.Decimal}, {Name: "stock", Type: ontology.Integer, Default: int64(1)},
	{Name: "made", Type: ontology.Date}, {Name: "seen", Type: ontology.DateTime}, {Name: "sold", Type: ontology.Boolean}, {Name: "extra", Type: ontology.JSON},
	{Name: "maker", Type: ontology.Integer, Relation: &ontology.Relation{To: maker}},
}}

func read(t testing.TB, name, data string, opts rowfile.Options) (*rowfile.File, error) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	all := func(e *ontology.Entity) []*ontology.Property { return e.Properties }
	return rowfile.Read(name, []byte(data), rowfile.Target{Entity: part, Properties: all, Location: berlin, Limits: limit.Defaults()}, opts)
}

// A reading is a file, and its rows or the start of its error.
type reading struct {
	file, want string
	rowfile.Options
}

func (r reading) check(t *testing.T) {
	t.Helper()
	file, err := read(t, "", r.file, r.Options)
	var rows []string
	for _, row := range file.Rows {
		var cells []string
		for i, name := range row.Names {
			cells = append(cells, name+"="+sif.Format(row.Values[i]))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	if got := strings.Join(rows, "; "); (err == nil && got != r.want) || (err != nil && !strings.HasPrefix(err.Error(), r.want)) {
		t.Errorf("%.200q\n got %s %v\nwant %s", r.file, got, err, r.want)
	}
}

const nail = "name=Näil unitPrice=1.5"

var readings = []reading{
	{file: "name,unitPrice\nNäil,1.5", want: nail},
	{file: "\ufeffsep=;\r\nParts, as of today\r\n\r\n NAME ; Unit price ;;\r\n Näil ;1,5;;\r\n;;;\r\n", want: nail},
	{file: "part_name\tunit-price\rNäil\t€ 1,5\r", want: nail},
	{file: "name|unitPrice\nname|unitPrice\n\"Näil\"| \"1.5\"", want: nail},
	{file: "\xff\xfen\x00a\x00m\x00e\x00\n\x00\xe4\x00", want: "name=ä"},
	{file: "name\n\xe4", want: "row 2: the file is not text in UTF-8"},
	{file: "name\n\xe4", want: "name=ä", Options: rowfile.Options{Encoding: "latin1"}},
	{file: "name,sold\n5\" nail,Yes\nb,0", want: `name=5" nail sold=true; name=b sold=false`},
	{file: "name,sold\n\"a,1\nb,0\n", want: "row 2: a cell in double quotes does not end"},
	{file: "name,sold\na,b,1", want: "row 2: the header has 2 cells, and this row has 3"},
	{file: "name,sold\na,1\nb", want: "row 3: the header has 2 cells, and this row has 1"},
	{file: "a,1,2\nname,sold,stock\nb,1,2", want: "row 1: this stands above the header"},
	{file: "name,stock\n,\na,\n,\\N", want: "name=a; name= stock="},
	{file: "name,stock\na,1\nTotal,1\n", want: "row 3: the last row looks like a sum"},
	{file: "name,Name\na,b", want: `column Name: the column "name" gives name too`},
	{file: ",name\n0,a", want: "column A: Part has no property A"},
	{file: ",Title\n0,a", want: "name=a", Options: rowfile.Options{Columns: map[string]string{"A": "", "title": "name"}}},
	{file: "name\na", want: "column other: the file has no such column", Options: rowfile.Options{Columns: map[string]string{"other": ""}}},
	{file: "maker\nAcme", want: "maker._keyOrLabel=Acme"},
	{file: "maker_id\n7", want: "maker.id=7"},
	{file: "name\n", want: "the file has no rows"},
	{file: strings.Repeat("name,", 2001), want: "row 1: the row has more than 2000 columns"},
	{file: " \n", want: "the file is empty"},

	{file: "unitPrice;name\n1,234.5;\n(2);\n3-;\n−.5;\n1'000;\n12,34,567;\n1.250;", want: "unitPrice=1234.5 name=; unitPrice=-2 name=; unitPrice=-3 name=; unitPrice=-0.5 name=; unitPrice=1000 name=; unitPrice=1234567 name=; unitPrice=1.250 name="},
	{file: "stock\n1.250\n2.000.000", want: "stock=1250; stock=2000000"},
	{file: "unitPrice\n7\n1.250", want: `row 3, column unitPrice: "1.250" may be 1.250 or 1250 (invalid_value). Say which with --decimal-mark`},
	{file: "unitPrice\n1.250", want: "unitPrice=1250", Options: rowfile.Options{DecimalMark: "comma"}},
	{file: "unitPrice\n1.25", want: `row 2, column unitPrice: "1.25" cannot be read with --decimal-mark comma`, Options: rowfile.Options{DecimalMark: "comma"}},
	{file: "unitPrice\n1.5\n\"1,5\"\n1.250", want: `row 4, column unitPrice: "1.250" may be`},
	{file: "unitPrice\n$1\n£2", want: `row 3, column unitPrice: "£2" is in another currency`},
	{file: "unitPrice\n5%", want: `row 2, column unitPrice: "5%" is not a number`},
	{file: "stock\n1.23457E+11", want: `row 2, column stock: "1.23457E+11" may have lost`},

	{file: "made\n2024/3/1\n1 MAR 2024\n\"Friday, March 1st, 2024\"\n2024-03-01 00:00", want: strings.Repeat("; made=2024-03-01", 4)[2:]},
	{file: "made\n01.02.2024\n13.02.2024", want: "made=2024-02-01; made=2024-02-13"},
	{file: "made\n1/2/2024\n2/13/2024", want: "made=2024-01-02; made=2024-02-13"},
	{file: "made\n1/1/2024\n1/2/2024", want: `row 3, column made: "1/2/2024" may be 2024-02-01 or 2024-01-02 (invalid_value). Say which with --date-order`},
	{file: "made\n1/2/2024", want: "made=2024-01-02", Options: rowfile.Options{DateOrder: "mdy"}},
	{file: "made\n13/2/24", want: `row 2, column made: "13/2/24" does not say its century`},
	{file: "made\n2023-02-29", want: `row 2, column made: "2023-02-29" is not a date`},
	{file: "made\n2024-03-01 09:30", want: `row 2, column made: "2024-03-01 09:30" has a time of day`},
	{file: "seen\n2024-07-01 12:30 AM\n2024-07-01 09:00:01.5-0330\n2024-01-01", want: "seen=2024-06-30T22:30:00Z; seen=2024-07-01T12:30:01.5Z; seen=2023-12-31T23:00:00Z"},
	{file: "seen\n2024-10-27 02:30", want: `row 2, column seen: "2024-10-27 02:30" falls into a change of the clocks`},
	{file: "seen\n2024-03-31 02:30", want: `row 2, column seen: "2024-03-31 02:30" falls into a change of the clocks`},

	{file: `[{"Name": "Näil", "unit_price": 1.5}]`, want: nail},
	{file: `{"parts": [{"name": "Näil", "unitPrice": "1.5"}]}`, want: nail},
	{file: "{\"unitPrice\": \"1.250\"}\n\n{\"extra\": \"a\", \"name\": \" b\"}\n", want: `unitPrice=1.250; extra="a" name= b`},
	{file: "{\"name\": \"a\"}\n\n{\"made\": \"x\"}", want: `row 3, column made: "x" is not a date`},
	{file: `[{"name": "a"}, 7]`, want: "row 2: this is a number"},
	{file: `[{"name": "a"}`, want: "what starts in line 1 is not JSON: the file ends too early"},
	{file: `[{"name": "a"}] [{"name": "b"}]`, want: "what starts in line 1 is not JSON: more follows"},
	{file: "extra\nword", want: `row 2, column extra: "word" is not JSON`},
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, r := range readings {
		r.check(t)
	}
}

// workbook returns a file with the same rows in each of some sheets, after an empty one.
func workbook(t testing.TB, rows [][]any, sheets ...string) string {
	book := excelize.NewFile()
	for _, sheet := range sheets {
		_, err := book.NewSheet(sheet)
		for i := 0; i < len(rows) && err == nil; i++ {
			err = book.SetSheetRow(sheet, fmt.Sprint("B", i+2), &rows[i])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestWorkbooks(t *testing.T) {
	morning := time.Date(2024, 3, 1, 9, 30, 0, 0, time.UTC)
	rows := [][]any{
		{"Parts"}, {"Name", "Unit price", "Made", "Seen", "Sold"},
		{"007", 1.125, morning.Truncate(24 * time.Hour), morning, true}, {}, {12345678901234, 0.30000000000000004, "13.1.2024", "1 Mar 2024"},
	}
	const want = "name=007 unitPrice=1.125 made=2024-03-01 seen=2024-03-01T08:30:00Z sold=true; name=12345678901234 unitPrice=0.3 made=2024-01-13 seen=2024-02-29T23:00:00Z sold="
	for _, r := range []reading{
		{file: workbook(t, rows, "A"), want: want},
		{file: workbook(t, rows, "A", "B"), want: "several sheets have such columns: A, B"},
		{file: workbook(t, rows, "A", "B"), want: want, Options: rowfile.Options{Sheet: "b"}},
		{file: workbook(t, [][]any{{"unitPrice"}, {"1.125"}}, "A"), want: `row 3, column unitPrice: "1.125" may be`},
		{file: workbook(t, [][]any{{"name"}, {"#REF!"}}, "A"), want: "row 3, column B: the cell's formula has failed"},
		{file: workbook(t, rows, "A")[:900], want: "the file cannot be read as a workbook"},
	} {
		r.check(t)
	}
}

func FuzzRead(f *testing.F) {
	for _, r := range readings {
		f.Add(r.file)
	}
	f.Add(workbook(f, [][]any{{"name", "made"}, {"a", 45000}}, "A"))
	f.Fuzz(func(t *testing.T, data string) {
		file, err := read(t, "", data, rowfile.Options{})
		if err == nil && len(file.Rows) == 0 {
			t.Error("there is neither a row nor an error")
		}
		for _, row := range file.Rows {
			if len(row.Names) != len(row.Values) {
				t.Errorf("%v has the values %v", row.Names, row.Values)
			}
		}
	})
}

func FuzzTextComesBackAndIsNoFormula(f *testing.F) {
	for _, text := range []string{"", "'", "=1+1", "'=1", " @a", "\t", "-1", "-1-1", "＝1", `\N`, "a\r\nb", "\r", "a\"b", "name", "a;b", "Total"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return
		}
		var written bytes.Buffer
		columns := []tabular.Column{{Name: "name"}}
		if err := tabular.WriteCSV(&written, columns, []sif.Row{{Names: []string{"name"}, Values: []sif.Value{text}}}); err != nil {
			t.Fatal(err)
		}
		if cell := strings.TrimLeft(strings.TrimPrefix(written.String(), `"`), " \t\r\n"); strings.ContainsAny(cell[:1], "=@") {
			t.Errorf("%q is a formula", &written)
		}
		file, err := read(t, "parts.csv", "name\n"+written.String(), rowfile.Options{})
		if err != nil || file.Rows[0].Values[0] != text {
			t.Errorf("%q, as %q, came back as %v: %v", text, &written, file.Rows, err)
		}
	})
}
