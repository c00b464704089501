package app_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const depotOntology = `entities:
  Maker:
    key: code
    label: name
    properties: {code: string, name: string}
  Part:
    properties:
      serial: {type: string, unique: true, required: true}
      note: text
      stock: {type: integer, default: 5, min: 0}
      weight: {type: decimal, scale: 3}
      ratio: float
      sold: boolean
      made: date
      seen: datetime
      extra: json
      twice: {type: integer, compute: "row.stock == null ? 0 : row.stock * 2"}
    relations:
      maker: {to: Maker, inverse: parts}
    checks: [{check: "row.note != 'scrap'", message: No scrap.}]
`

// openDepot opens a domain whose makers are seeded from a file. More is added to its descriptor.
func openDepot(t *testing.T, url, more string, env map[string]string) *app.Domain {
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/depot/domain.yaml", fmt.Sprintf("name: Depot\ntimezone: Europe/Berlin\nontology: depot.yaml\nseed: [makers.csv]\nsources: {primary: {url: %q, managed: true}}\n%s", url, more))
	testspace.Write(t, dir, "domains/depot/depot.yaml", depotOntology)
	testspace.Write(t, dir, "domains/depot/makers.csv", "Code;Name\nac;Acme\nb1;Bolt\nb2;Bolt\nx;${now}\n")
	return testspace.Domain(t, testspace.Open(t, dir, app.Options{Env: testspace.Env(env)}), "depot")
}

func importText(t *testing.T, d *app.Domain, r app.ImportRequest, text string) app.Imported {
	r.File = strings.NewReader(text)
	return d.Import(t.Context(), testspace.As(d, "", ""), r)
}

func wantImported(t *testing.T, got app.Imported, want string) {
	t.Helper()
	if text := fmt.Sprintf("%s %d/%d/%d %v", got.Response.Status, got.Created, got.Updated, got.Skipped, got.Response.Errors); !strings.HasPrefix(text, want) {
		t.Fatalf("got %s\nwant %s", text, want)
	}
}

func exportText(t *testing.T, d *app.Domain, format tabular.Format, find string) string {
	t.Helper()
	var out bytes.Buffer
	_, err := d.Export(t.Context(), testspace.As(d, "", ""), app.ExportRequest{Text: []byte(find), YAML: true, Format: format}, &out)
	testspace.Must(t, err)
	return out.String()
}

func manyParts(n int) string {
	var text strings.Builder
	text.WriteString("Serial,Stock,Maker\n")
	for i := range n {
		fmt.Fprintf(&text, "s%d,%d,Acme\n", i, i)
	}
	return text.String()
}

var (
	parts  = app.ImportRequest{Entity: "Part"}
	upsert = app.ImportRequest{Entity: "Part", OnExisting: sif.UpdateExisting, On: []string{"serial"}}
)

const awkwardParts = `[
{"serial": "=1+1", "note": "a\r\nb, \"c\"\n", "stock": null, "weight": "1.250", "ratio": 2.125, "sold": true, "made": "2024-02-29", "seen": "2024-03-01T09:30:00.123Z", "extra": {"a": [1, "=x"]}, "maker": "b1"},
{"serial": " 007 ", "note": "", "weight": "-0.001", "ratio": 1e-7, "extra": "text"},
{"serial": "'@home", "note": "\\N", "stock": 4000000000000000001, "weight": "999.000", "extra": -5, "maker": "Acme"},
{"serial": "'tis", "note": "\t-2+3;é", "sold": false, "extra": 1.250}]`

func TestImportAndExportOnEachStore(t *testing.T) {
	t.Parallel()
	stores := maps.Clone(testserver.SQL)
	stores["mongo"] = testserver.Mongo
	for kind, newDatabase := range stores {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			d := openDepot(t, newDatabase(t), "", map[string]string{"ONTOGATE_LIMITS_ROWS": "700"})
			const all = "[{op: find, entity: Part, fields: [serial, note, stock, weight, ratio, sold, made, seen, extra, twice, maker], sort: {field: serial}}]"
			wantImported(t, importText(t, d, parts, awkwardParts), "ok 4/0/0")
			want := exportText(t, d, tabular.JSONLines, all)
			for _, format := range tabular.Formats() {
				wantImported(t, importText(t, d, app.ImportRequest{Entity: "Part", OnExisting: sif.UpdateExisting}, exportText(t, d, format, "[{op: find, entity: Part}]")), "ok 0/0/4")
				file := exportText(t, d, format, all)
				testspace.Want(t, d, sif.OK, "[{op: delete, entity: Part, filters: {id: {gt: 0}}, expect: 4}]")
				wantImported(t, importText(t, d, parts, file), "ok 4/0/0")
				if got := exportText(t, d, tabular.JSONLines, all); got != want {
					t.Errorf("through %s, the rows\n%s became\n%s", format, want, got)
				}
			}

			many := manyParts(1500)
			wantImported(t, importText(t, d, parts, many+"s7,1,ac\n"), "refused 0/0/0 row 1502, column Serial: there is already")
			wantImported(t, importText(t, d, parts, many), "ok 1500/0/0")
			wantImported(t, importText(t, d, upsert, "serial,stock\ns1,1\ns2,7\nnew,\ns3,\n"), "ok 1/1/2")
			const sums = "[{op: find, entity: Part, filters: {stock: {lt: 2000}}, aggregate: {by: [maker], fn: sum, field: twice}, sort: {field: value}}]"
			if got := exportText(t, d, tabular.CSV, sums); got != "maker,value\n,30\nac,2248510\n" {
				t.Errorf("the sums are %s", got)
			}
			for find, lines := range map[string]int{all: 1506, "[{op: find, entity: Part, limit: 900}]": 901, "[{op: find, entity: Part, filters: {serial: none}}]": 1} {
				if got := strings.Count(strings.Replace(exportText(t, d, tabular.CSV, find), "a\r\nb, \"\"c\"\"\n", "", 1), "\n"); got != lines {
					t.Errorf("%s has %d lines, not %d", find, got, lines)
				}
			}
		})
	}
}

func TestAMistakeNamesItsPlaceAndWritesNothing(t *testing.T) {
	t.Parallel()
	d := openDepot(t, testserver.SQLite(t), "", map[string]string{"ONTOGATE_LIMITS_IMPORT_ROWS": "4"})
	for file, want := range map[string]string{
		"Serial,Stock\na,1\n\nb,-1":        "row 4, column Stock: stock: \"-1\" is too small",
		"Serial,Note\na,\"x\ny\"\nb,scrap": "row 4: No scrap",
		"Serial,Note\na,x\n,y":             "row 3, column Serial: serial cannot be null",
		"Serial,Maker\na,Acme\nb,Bolt":     `row 3, column Maker: 2 rows of Maker have the code or name "Bolt"`,
		"Serial,Maker name\na,ac":          `row 2, column Maker name: no Maker has the name "ac"`,
		"Serial,Twice\na,10\nb,11":         "row 3, column Twice: twice cannot be written",
		"Serial,Colour\na,red":             "column Colour: Part has no property Colour",
		"Serial\na\nb\nc\nd\ne":            "the file has more than 4 rows (limits.importRows)",
		`[{"serial": "a"}, {"stock": 1}]`:  "row 2, column serial: Part needs serial",
	} {
		wantImported(t, importText(t, d, parts, file), "refused 0/0/0 "+want)
	}
	wantImported(t, importText(t, d, app.ImportRequest{Entity: "Prat"}, "a"), "refused 0/0/0 there is no entity Prat")
	wantImported(t, importText(t, d, app.ImportRequest{Entity: "Part", DryRun: true}, "serial\na"), "ok 1/0/0")
	if got := exportText(t, d, tabular.CSV, "[{op: find, entity: Part, aggregate: {fn: count}}]"); got != "value\n0\n" {
		t.Errorf("the count is %s", got)
	}
}

func TestAnImportIsOneProposalAndCanBeUndone(t *testing.T) {
	t.Parallel()
	d := openDepot(t, testserver.SQLite(t), "approvals: [{entity: Part, verbs: [create], over: {rows: 3}}]", nil)
	who := testspace.As(d, "", "")
	const all = "[{op: find, entity: Part}]"
	wantImported(t, importText(t, d, parts, "serial,stock\ns1,9"), "ok 1/0/0")
	before := exportText(t, d, tabular.CSV, all)

	request := upsert
	request.Name = filepath.Join("some", "parts.csv")
	pending := importText(t, d, request, manyParts(1200))
	wantImported(t, pending, "pending 1199/1/0")
	proposal, err := d.Inbox.Approve(t.Context(), who, pending.Response.Proposal, sif.Decision{})
	testspace.Must(t, err)
	page, err := d.Audit(t.Context(), who, audit.Filter{Limit: 1})
	testspace.Must(t, err)
	record := page.Records[0]
	if proposal.Reason != "Import of parts.csv" || len(record.Changes) != 1200 || !strings.Contains(string(record.Intent), `"rows":1200`) || len(record.Intent) > 400 {
		t.Fatalf("%q has %d changes, and the intent %.500s", proposal.Reason, len(record.Changes), record.Intent)
	}

	undone, err := d.Undo(t.Context(), who, app.UndoRequest{Records: []int64{record.Seq}})
	testspace.Must(t, err)
	_, err = d.Inbox.Approve(t.Context(), who, undone.Proposals[0], sif.Decision{})
	testspace.Must(t, err)
	if after := exportText(t, d, tabular.CSV, all); after != before {
		t.Errorf("the undo has left %.500s", after)
	}

	pending = importText(t, d, parts, awkwardParts)
	_, err = d.Inbox.Approve(t.Context(), who, pending.Response.Proposal, sif.Decision{})
	testspace.Must(t, err)
	wantImported(t, importText(t, d, upsert, awkwardParts), "ok 0/0/4")
}

func TestImportAndExportKeepToTheRole(t *testing.T) {
	t.Parallel()
	d := testspace.Domain(t, testspace.Open(t, testspace.Dir(t, shop), app.Options{}), "shop")
	ann := testspace.As(d, "customer", "ann@x")
	for _, c := range [][3]string{
		{"Order", "note\na\nb", "ok 2/0/0"},
		{"Order", "note,customer\na,Ann\nb,Bo", "refused 0/0/0 row 3, column customer: no Customer"},
		{"Order", "note,flag\na,b", "refused 0/0/0 column flag: Order has no property flag"},
		{"Product", "sku\na", "refused 0/0/0 the role customer may not create Product"},
	} {
		wantImported(t, d.Import(t.Context(), ann, app.ImportRequest{Entity: c[0], File: strings.NewReader(c[1])}), c[2])
	}
	var out bytes.Buffer
	rows, err := d.Export(t.Context(), ann, app.ExportRequest{Batch: sif.Batch{Operations: []sif.Op{{Op: sif.Find, Entity: "Order"}}}}, &out)
	if err != nil || rows != 4 || strings.Contains(out.String(), "flag") {
		t.Errorf("%d rows, %v: %s", rows, err, &out)
	}
	for find, want := range map[string]string{
		"[{op: delete, entity: Order}]":                                    "an export is of one find",
		"[{op: find, entity: Order, relations: [{rel: lines, limit: 1}]}]": "would lack rows",
	} {
		out.Reset()
		if _, err := d.Export(t.Context(), ann, app.ExportRequest{Text: []byte(find), YAML: true}, &out); err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("%s: %v, after %s", find, err, &out)
		}
	}
}

func TestImportIntoAnApplicationsDatabase(t *testing.T) {
	t.Parallel()
	for kind, newDatabase := range testserver.SQL {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url := newDatabase(t)
			testserver.Exec(t, url, `CREATE TABLE item (id `+applicationKeys[testserver.Dialect(kind)]+`, price integer CHECK (price <> 13),
				doubled integer GENERATED ALWAYS AS (price * 2) STORED, version integer NOT NULL DEFAULT 1);
				CREATE TABLE memo (id integer PRIMARY KEY, body varchar(9), gone boolean)`)
			dir := testspace.Dir(t)
			testspace.Write(t, dir, "domains/shop/domain.yaml", fmt.Sprintf("name: Shop\nontology: shop.yaml\nsources: {primary: {url: %q, managed: false}}", url))
			testspace.Write(t, dir, "domains/shop/shop.yaml", applicationOntology)
			d := testspace.Domain(t, testspace.Open(t, dir, app.Options{}), "shop")
			items := app.ImportRequest{Entity: "Item"}
			imported := importText(t, d, items, `{"price": 1} {"price": 2} {"price": 3, "version": 7} {"price": 4}`)
			wantImported(t, imported, "ok 4/0/0")
			const want = `[{"id":1,"price":1,"doubled":2,"version":1},{"id":2,"price":2,"doubled":4,"version":1},{"id":3,"price":3,"doubled":6,"version":7},{"id":4,"price":4,"doubled":8,"version":1}]`
			if got := testspace.JSON(t, imported.Response.Results[0].Rows); got != want {
				t.Errorf("got %s", got)
			}
			wantImported(t, importText(t, d, items, "price\n12\n13\n14\n"), "refused 0/0/0 row 3")
			items.OnExisting = sif.UpdateExisting
			wantImported(t, importText(t, d, items, "id,price\n1,1\n2,5\n,6\n"), "ok 1/1/1")
		})
	}
}

func TestASeedOfRowsIsChecked(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, shop)
	testspace.Edit(t, dir, "domains/shop/domain.yaml", "[seed.yaml]", "[seed.yaml, products.csv, Order.json, stuff.csv]")
	testspace.Write(t, dir, "domains/shop/products.csv", "SKU,Price\na,1\nb,lots\n")
	testspace.Write(t, dir, "domains/shop/Order.json", `[{"customer": "Ann", "status": "placed"}, {"customer": "Bo", "status": "lost"}]`)
	testspace.Write(t, dir, "domains/shop/stuff.csv", "a\n1\n")
	files, err := app.Read(dir, app.Options{})
	testspace.Must(t, err)
	_, err = files.Check("shop")
	for _, want := range []string{`products.csv:3: column Price: "lots" is not a number`, `Order.json:2: column status: status: "lost"`, "stuff.csv: the name of this file"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %s in %v", want, err)
		}
	}
}

// Its text does not compress, so that its receipt takes several rows.
func TestALargeImportReachesTheAuditLog(t *testing.T) {
	testmode.Slow(t)
	t.Parallel()
	noise := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	file := []byte("serial,note\n")
	for chunk := range slices.Chunk(noise, 20<<10) {
		file = fmt.Appendf(file, "s%x,n%x\n", chunk[:8], chunk)
	}
	for kind, newDatabase := range map[string]func(testing.TB) string{"postgres": testserver.Postgres, "mariadb": testserver.MariaDB, "mongo": testserver.Mongo} {
		t.Run(kind, func(t *testing.T) {
			url := newDatabase(t)
			d := openDepot(t, url, "", nil)
			wantImported(t, importText(t, d, parts, string(file)), "ok 256/0/0")
			page, err := d.Audit(t.Context(), testspace.As(d, "", ""), audit.Filter{Limit: 1})
			testspace.Must(t, err)
			if changes := page.Records[0].Changes; len(changes) != 256 || changes[255].After.Get("note") != fmt.Sprintf("n%x", noise[255*20<<10:]) {
				t.Errorf("the record has %d changes, or lacks a value", len(changes))
			}
			if kind == "postgres" && testserver.Query(t, url, "SELECT count(*) FROM _ontogate_depot_primary_receipts WHERE length(payload) > 10000")[0][0] != "0" {
				t.Error("parts of the receipt are left")
			}
		})
	}
}

func TestRowsAndMasks(t *testing.T) {
	t.Parallel()
	d := openDepot(t, testserver.SQLite(t), `roles: {clerk: {allow: {"*": {verbs: ["*"]}, Part: {verbs: ["*"], mask: {serial: last4}}}}}`, nil)
	wantImported(t, importText(t, d, parts, "serial\nsecret-1234"), "ok 1/0/0")
	file := exportText(t, d, tabular.CSV, "[{op: find, entity: Part, fields: [id, serial]}]")
	if file != "id,serial\n1,••••1234\n" {
		t.Errorf("the export is %s", file)
	}
	byKey := app.ImportRequest{Entity: "Part", OnExisting: sif.UpdateExisting}
	wantImported(t, importText(t, d, byKey, file), "refused 0/0/0 row 2, column serial: this is a masked value")
	wantImported(t, importText(t, d, byKey, "id,serial\n1,secret-1234"), "refused 0/0/0 row 2, column serial: Part 1 exists, and its serial is masked")
	wantImported(t, importText(t, d, upsert, "serial\nsecret-1234"), "refused 0/0/0 on: serial of Part is masked")
}

func TestEachImportedRowRunsItsActions(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, shop)
	testspace.Edit(t, dir, "domains/shop/shop.ontology.yaml", "properties: {name: string}}", "properties: {name: string}, then: {create: [useSaws]}}")
	testspace.Edit(t, dir, "domains/shop/shop.ontology.yaml", "actions:", "actions:\n  useSaws: {operations: [{op: update, entity: Product, filters: {sku: saw}, data: {stock: {add: -3}}}]}")
	d := testspace.Domain(t, testspace.Open(t, dir, app.Options{}), "shop")
	tags := app.ImportRequest{Entity: "Tag", OnExisting: sif.SkipExisting}
	wantImported(t, importText(t, d, tags, "name\na\nb\nc\nd"), "refused 0/0/0 row 5")
	wantImported(t, importText(t, d, tags, "name\na\nsale\nb"), "ok 2/0/1")
	if got := exportText(t, d, tabular.CSV, "[{op: find, entity: Product, filters: {sku: saw}, fields: [stock]}]"); got != "stock\n4\n" {
		t.Errorf("got %s", got)
	}
}

func TestImportIntoTheMemory(t *testing.T) {
	t.Parallel()
	d := testspace.Domain(t, testspace.Open(t, testspace.Dir(t, "team"), app.Options{}), "team")
	teams := app.ImportRequest{Entity: "Team", OnExisting: sif.UpdateExisting}
	wantImported(t, importText(t, d, teams, "name,mission\nred,ghp_"+strings.Repeat("aB3x", 9)), "refused 0/0/0 the batch holds what looks like")
	pending := importText(t, d, teams, "name,mission\nred,Break\nblue,Mend")
	wantImported(t, pending, "pending 2/0/0")
	_, err := d.Inbox.Approve(t.Context(), testspace.As(d, "", "reviewer"), pending.Response.Proposal, sif.Decision{})
	testspace.Must(t, err)
	wantImported(t, importText(t, d, teams, "name,mission\nred,Break\nblue,Build"), "pending 0/1/1")
}
