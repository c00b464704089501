package adapter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

// The views show when their transaction began.
const shelvesSchema = `
CREATE DOMAIN label AS text NOT NULL;
CREATE TABLE shelf (id int PRIMARY KEY, name label);
CREATE TABLE book (id int PRIMARY KEY, shelf_id int, title label, price numeric);
CREATE INDEX ON book (shelf_id);
INSERT INTO shelf VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
INSERT INTO book VALUES (1, 1, 'x', 1), (2, 1, 'y', 2), (3, 3, 'p', 3), (4, 3, 'q', 4), (5, 3, 'r', 5), (6, 4, 's', 0.5);
CREATE VIEW rack AS SELECT id, now() AS began FROM shelf;
CREATE VIEW box AS SELECT id, shelf_id AS rack_id, now() AS began FROM book`

const shelvesOntology = `entities:
  Shelf: {key: id, properties: {id: integer, name: string}}
  Book: {key: id, properties: {id: integer, title: string, price: integer}, relations: {shelf: {to: Shelf, inverse: books}}}
  Rack: {key: id, readOnly: true, properties: {id: integer, began: datetime}}
  Box: {key: id, readOnly: true, properties: {id: integer, began: datetime}, relations: {rack: {to: Rack, inverse: boxes}}}`

func openShelves(t *testing.T, settings string) *site.Site {
	t.Parallel()
	url := testserver.Postgres(t)
	testserver.Exec(t, url, shelvesSchema)
	dir := t.TempDir()
	testspace.Write(t, dir, "ontogate.yaml", settings)
	testspace.Write(t, dir, "domains/app/o.yaml", shelvesOntology)
	testspace.Write(t, dir, "domains/app/m.yaml", "{Book: {columns: {shelf: shelf_id}}, Box: {columns: {rack: rack_id}}}")
	testspace.Write(t, dir, "domains/app/domain.yaml", `name: App
ontology: o.yaml
mapping: m.yaml
sources: {primary: {url: '${env.URL}', managed: false}}
defaultRole: reader
roles: {reader: {allow: {"*": {verbs: [find]}}}}`)
	return site.At(t, dir, "app", map[string]string{"URL": url})
}

func TestAPageAndItsChildrenAreOneQuery(t *testing.T) {
	s := openShelves(t, "")
	const books = `"fields":["name"],"relations":[{"rel":"books","fields":["title"],"sort":{"field":"title","dir":"desc"},"limit":2}]`
	const a, b, c = `{"name":"a","books":[{"title":"y"},{"title":"x"}]}`, `{"name":"b","books":[]}`, `{"name":"c","books":[{"title":"r"},{"title":"q"}]}`
	for _, page := range []struct{ clauses, rows, truncated string }{
		{`"limit":2`, a + "," + b, "[]"}, // the next shelf's books do not count
		{`"limit":3`, a + "," + b + "," + c, "[books]"},
		{`"limit":2,"offset":1,"sort":{"field":"name","dir":"desc"}`, c + "," + b, "[books]"},
		{`"filters":{"id":9}`, "", "[]"},
	} {
		r := s.Expect(find("Shelf", page.clauses+","+books), "["+page.rows+"]")
		if r.Status != sif.OK || fmt.Sprint(r.Results[0].Truncated) != page.truncated || len(r.Trace) != 1 {
			t.Errorf("%s: want truncated %s, in one query: %s", page.clauses, page.truncated, testspace.JSON(t, r))
		}
	}
}

func TestAChildThatCannotBeReadIsNamed(t *testing.T) {
	s := openShelves(t, "")
	const prices = `,"fields":["id"],"relations":[{"rel":"books","fields":["price"],"limit":1}]`
	s.Expect(find("Shelf", `"offset":2,"limit":1`+prices), `[{"id":3,"books":[{"price":3}]}]`)
	if r := s.Send(trial.Batch(find("Shelf", `"limit":4`+prices))); !strings.Contains(fmt.Sprint(r.Errors), "in Book 6") {
		t.Error(testspace.JSON(t, r))
	}
}

func TestOnlyThePagesChildrenCountAsHeld(t *testing.T) {
	s := openShelves(t, "limits: {rowsHeld: 4}")
	const books = `,"fields":["id"],"relations":[{"rel":"books","fields":["id"]}]`
	s.Expect(find("Shelf", `"limit":2`+books), `[{"id":1,"books":[{"id":1},{"id":2}]},{"id":2,"books":[]}]`)
	s.Expect(find("Shelf", `"limit":3`+books), "refused limit_exceeded")
}

func TestStepsThatAreNotJoinedShareTheirFindsSnapshot(t *testing.T) {
	s := openShelves(t, "")
	for _, operation := range []string{
		find("Rack", `"fields":["began"],"relations":[{"rel":"boxes","fields":["began"]}]`),
		find("Box", `"compute":[{"as":"place","fn":"rank","sort":{"field":"id"}}],"fields":["began","place"],"relations":[{"rel":"rack","fields":["began"]}]`),
	} {
		r := s.Send(trial.Batch(operation))
		if r.Status != sif.OK || len(r.Trace) != 2 {
			t.Fatal(testspace.JSON(t, r))
		}
		row := r.Results[0].Rows[0]
		if began, nested := testspace.JSON(t, row.Values[0]), testspace.JSON(t, row.Values[len(row.Values)-1]); !strings.Contains(nested, began) {
			t.Errorf("%s: the find began at %s, and its step at %s", operation, began, nested)
		}
	}
}
