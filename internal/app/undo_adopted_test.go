package app_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

// applicationKeys spell a key that only the database may number, and applicationTriggers count the versions of an item.
var (
	applicationKeys = map[string]string{
		"sqlite": "integer PRIMARY KEY AUTOINCREMENT", "postgres": "integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "mysql": "integer AUTO_INCREMENT PRIMARY KEY",
	}
	applicationTriggers = map[string]string{
		"sqlite": "CREATE TRIGGER versions AFTER UPDATE OF price ON item BEGIN UPDATE item SET version = version + 1 WHERE id = new.id; END",
		"postgres": `CREATE FUNCTION versions() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.version = old.version + 1; RETURN new; END';
			CREATE TRIGGER versions BEFORE UPDATE ON item FOR EACH ROW EXECUTE FUNCTION versions()`,
		"mysql": "CREATE TRIGGER versions BEFORE UPDATE ON item FOR EACH ROW SET new.version = old.version + 1",
	}
)

const applicationOntology = `entities:
  Item:
    key: id
    properties:
      id: {type: integer, generate: database, readOnly: true}
      price: integer
      doubled: {type: integer, readOnly: true}
      version: integer
  Memo:
    key: id
    softDelete: gone
    properties: {id: integer, body: string, gone: boolean}
`

func TestAnUndoInAnApplicationsDatabase(t *testing.T) {
	t.Parallel()
	for kind, newDatabase := range testserver.SQL {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url := newDatabase(t)
			dialect := testserver.Dialect(kind)
			testserver.Exec(t, url, `CREATE TABLE item (id `+applicationKeys[dialect]+`, price integer, doubled integer GENERATED ALWAYS AS (price * 2) STORED,
					version integer NOT NULL DEFAULT 1, shelf varchar(9) DEFAULT 'none');
				CREATE TABLE memo (id integer PRIMARY KEY, body varchar(9), gone boolean, author varchar(9));
				INSERT INTO item (price, shelf) VALUES (5, 'top'), (7, 'top');
				INSERT INTO memo VALUES (1, 'keep', NULL, 'ann');`+applicationTriggers[dialect])
			dir := testspace.Dir(t)
			testspace.Write(t, dir, "domains/stock/o.yaml", applicationOntology)
			testspace.Write(t, dir, "domains/stock/domain.yaml", fmt.Sprintf("{name: Stock, ontology: o.yaml, sources: {primary: {url: %q, managed: false}}}", url))
			d := testspace.Domain(t, testspace.Open(t, dir, app.Options{}), "stock")
			wantRows := func(query string, want ...[]string) {
				t.Helper()
				if got := testserver.Query(t, url, query); !slices.EqualFunc(got, want, slices.Equal) {
					t.Errorf("%s gave %q, want %q", query, got, want)
				}
			}

			wrote(t, d, "al", "[{op: update, entity: Item, filters: {id: 2}, data: {price: 8}}]")
			wrote(t, d, "al", "[{op: update, entity: Item, filters: {id: 2}, data: {price: 9}}]")
			wrote(t, d, "al", "[{op: create, entity: Item, data: {price: 1}}]")
			wrote(t, d, "al", "[{op: update, entity: Item, filters: {id: 3}, data: {price: 2}}]")
			wrote(t, d, "al", "[{op: delete, entity: Item, filters: {id: 1}}, {op: delete, entity: Memo, filters: {id: 1}}]")
			wantRows("SELECT count(*) FROM memo WHERE gone", []string{"1"})
			p := undone(t, d, app.UndoRequest{By: "al", Since: time.Unix(1, 0)})

			wantRows("SELECT id, price, doubled, version, shelf FROM item ORDER BY id", []string{"1", "5", "10", "1", "none"}, []string{"2", "7", "14", "5", "top"})
			wantRows("SELECT id, body, author FROM memo WHERE gone IS NULL", []string{"1", "keep", "ann"})
			wantText(t, "the proposal", p.Irreversible, "what the database set by itself: Item.doubled, Item.version", "the columns of Item that the domain does not map")
		})
	}
}
