package adapter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/trial"
)

const appSchema = `
CREATE TABLE customer (id integer PRIMARY KEY, code varchar(9) UNIQUE, name varchar(9), deleted_at timestamp NULL, updated_at timestamp NULL);
CREATE TABLE invoice (id integer PRIMARY KEY, customer_code varchar(9), status integer, FOREIGN KEY (customer_code) REFERENCES customer (code));
CREATE TABLE line (invoice_id integer, number integer, item varchar(9), PRIMARY KEY (invoice_id, number));
CREATE TABLE refund (id integer PRIMARY KEY, invoice_id integer, line_number integer, amount integer, FOREIGN KEY (invoice_id, line_number) REFERENCES line (invoice_id, number));
CREATE TABLE remark (id integer PRIMARY KEY, subject_type varchar(9), subject_id integer, customer_id integer, hidden boolean);
INSERT INTO customer (id, code, name, deleted_at) VALUES (1, 'a', 'Ann', NULL), (2, 'b', 'Bo', NULL), (3, NULL, 'Cy', NULL), (4, 'd', 'Di', '2024-01-01 00:00:00');
INSERT INTO invoice VALUES (1, 'a', 20), (2, 'a', 0), (3, 'b', 10), (4, 'd', 99);
INSERT INTO line VALUES (1, 1, 'axe'), (1, 2, 'bolt'), (2, 1, 'cup'), (2, 2, 'dish');
INSERT INTO refund VALUES (1, 1, 2, 5), (2, 2, 1, 6), (3, 2, 1, 7), (4, 2, NULL, 8);
INSERT INTO remark VALUES (1, 'Invoice', 1, 1, false), (2, 'Customer', 1, 1, NULL), (3, 'Customer', 2, 2, false), (4, 'Customer', 1, 1, true)`

const appOntology = `valueSets: {Status: [draft, sent, paid]}
entities:
  Customer:
    key: id
    softDelete: deletedAt
    properties:
      id: {type: integer, generate: next}
      code: {type: string, unique: true}
      name: string
      deletedAt: datetime
      updatedAt: {type: datetime, touch: true}
      furthest: {type: Status, rollup: {fn: max, path: invoices.status}}
  Invoice:
    key: id
    properties: {id: integer, status: Status}
    relations: {customer: {to: Customer, by: code, inverse: invoices}}
  Line:
    key: [invoice, number]
    properties: {number: integer, item: string, refunded: {type: integer, rollup: {fn: sum, path: refunds.amount}}}
    relations: {invoice: {to: Invoice, inverse: lines}}
    checks: [{check: "row.refunded < 20", message: Too much is refunded.}]
  Refund:
    key: id
    properties: {id: integer, invoiceId: integer, lineNumber: integer, amount: integer}
    relations: {line: {to: Line, on: {invoiceId: invoice, lineNumber: number}, inverse: refunds}}
    checks: [{check: "row.line == null || row.line.item != 'axe'", message: No axe is taken back.}]
  Remark:
    key: id
    softDelete: hidden
    properties: {id: integer, subjectType: string, subjectId: integer, hidden: boolean}
    relations:
      invoice: {to: Invoice, on: {subjectId: id}, where: {subjectType: Invoice}, inverse: remarks}
      customer: {to: Customer, on: {subjectId: id}, where: {subjectType: Customer}, inverse: remarks}
      author: {to: Customer, onDelete: cascade}`

const appRoles = `defaultRole: editor
roles:
  editor: {allow: {"*": {verbs: ["*"]}}}
  blind: {allow: {"*": {verbs: [find]}, Customer: {verbs: [find], hide: [code]}, Remark: {verbs: [find], hide: [subjectType]}}}
  self:
    identity: {entity: Customer, by: code}
    allow: {Invoice: {verbs: [find], scope: customer}, Remark: {verbs: [find, update], scope: customer}}`

func eachApp(t *testing.T, test func(t *testing.T, s *site.Site, url string)) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, _, url string) {
		testserver.Exec(t, url, appSchema)
		test(t, site.Open(t, "app", map[string]string{
			"domain.yaml": "name: App\nontology: o.yaml\nmapping: m.yaml\nsources: {primary: {url: '${env.URL}', managed: false}}\n" + appRoles,
			"o.yaml":      appOntology,
			"m.yaml": `{Invoice: {columns: {customer: customer_code, status: {codes: {draft: 0, sent: 10, paid: 20}}}},
				Line: {columns: {invoice: invoice_id}}, Remark: {columns: {author: customer_id}}}`,
		}, map[string]string{"URL": url}), url)
	})
}

func find(entity, rest string) string { return `{"op":"find","entity":"` + entity + `",` + rest + `}` }

func TestAnApplicationsRelations(t *testing.T) {
	eachApp(t, func(t *testing.T, s *site.Site, _ string) {
		// By a unique property.
		s.Expect(find("Invoice", `"filters":{"customer.name":"Ann"},"fields":["id","customer"]`), `[{"id":1,"customer":"a"},{"id":2,"customer":"a"}]`)
		s.Expect(find("Customer", `"fields":["id"],"relations":[{"rel":"invoices","fields":["id"],"limit":1}]`),
			`[{"id":1,"invoices":[{"id":1}]},{"id":2,"invoices":[{"id":3}]},{"id":3,"invoices":[]}]`)
		s.Expect(`{"op":"create","entity":"Invoice","data":{"id":5},"resolve":{"customer":{"filters":{"name":"Bo"}}}}`, `[{"id":5,"status":null,"customer":"b"}]`)
		s.Expect(`{"op":"create","entity":"Invoice","data":{"id":6},"resolve":{"customer":{"filters":{"name":"Cy"}}}}`, "refused invalid_value")

		// Over several properties.
		const items = `[{"id":1,"line":{"item":"bolt"}},{"id":2,"line":{"item":"cup"}},{"id":3,"line":{"item":"cup"}},{"id":4,"line":null}]`
		s.Expect(find("Refund", `"fields":["id"],"relations":[{"rel":"line","fields":["item"]}]`), items)
		s.Expect(find("Refund", `"filters":{"line.item":"cup"},"aggregate":{"fn":"sum","field":"amount"}`), "13")
		s.Expect(find("Line", `"fields":["refunded"],"relations":[{"rel":"refunds","fields":["id"],"limit":1,"relations":[{"rel":"line","fields":["item"]}]}]`),
			`[{"refunded":0,"refunds":[]},{"refunded":5,"refunds":[{"id":1,"line":{"item":"bolt"}}]},{"refunded":13,"refunds":[{"id":2,"line":{"item":"cup"}}]},{"refunded":0,"refunds":[]}]`)
		s.Expect(`{"op":"create","entity":"Refund","data":{"id":9,"invoiceId":1,"lineNumber":1,"amount":1}}`, "refused check_failed")
		s.Expect(`{"op":"create","entity":"Refund","data":{"id":9,"invoiceId":2,"lineNumber":1,"amount":7}}`, "refused check_failed")
		s.Expect(`{"op":"update","entity":"Refund","filters":{"id":1},"data":{"lineNumber":1}}`, "refused check_failed")
		if r := s.Expect(`{"op":"update","entity":"Refund","filters":{"id":1},"data":{"line":1}}`, "refused invalid_value"); !strings.Contains(r.Errors[0].Hint, "invoiceId, lineNumber") {
			t.Error(r.Errors)
		}

		// By a type and an id.
		s.Expect(find("Remark", `"fields":["id"],"relations":[{"rel":"invoice","fields":["id"]},{"rel":"customer","fields":["name"]}]`),
			`[{"id":1,"invoice":{"id":1},"customer":null},{"id":2,"invoice":null,"customer":{"name":"Ann"}},{"id":3,"invoice":null,"customer":{"name":"Bo"}}]`)
		s.Expect(find("Customer", `"fields":["id"],"relations":[{"rel":"remarks","fields":["id"]}]`), `[{"id":1,"remarks":[{"id":2}]},{"id":2,"remarks":[{"id":3}]},{"id":3,"remarks":[]}]`)
		s.Expect(find("Invoice", `"fields":["id"],"relations":[{"rel":"remarks","fields":[],"match":"some"}]`), `[{"id":1}]`)

		s.As("a", "self")
		s.Expect(find("Invoice", `"fields":["id"]`), `[{"id":1},{"id":2}]`)
		s.Expect(find("Remark", `"fields":["id"]`), `[{"id":2}]`)
		s.Expect(`{"op":"update","entity":"Remark","filters":{"id":2},"data":{"subjectType":"Invoice"}}`, "refused forbidden")

		// A relation would reveal the hidden property that it joins by.
		s.As("", "blind")
		s.Expect(find("Invoice", `"filters":{"id":1}`), `[{"id":1,"status":"paid"}]`)
		s.Expect(find("Invoice", `"relations":[{"rel":"remarks"}]`), "refused unknown_relation")
	})
}

func TestAnApplicationsConventions(t *testing.T) {
	eachApp(t, func(t *testing.T, s *site.Site, url string) {
		stored := func(query, want string) {
			t.Helper()
			if got := fmt.Sprint(testserver.Query(t, url, query)); got != want {
				t.Errorf("%s gives %s, want %s", query, got, want)
			}
		}

		// A value set that is stored as integers.
		s.Expect(find("Invoice", `"fields":["status"],"sort":{"field":"status"}`), `[{"status":"draft"},{"status":"sent"},{"status":"paid"},{"status":"99"}]`)
		s.Expect(find("Invoice", `"fields":["id"],"filters":{"status":{"gte":"sent","notIn":["paid","draft"]}}`), `[{"id":3},{"id":4}]`)
		s.Expect(find("Invoice", `"fields":["id"],"filters":{"status":{"contains":"A"}}`), `[{"id":1},{"id":2}]`)
		s.Expect(find("Invoice", `"filters":{"id":{"lt":4}},"aggregate":{"fn":"max","field":"status","by":["customer"]},"sort":{"field":"value"}`),
			`[{"customer":"b","value":"sent"},{"customer":"a","value":"paid"}]`)
		s.Expect(find("Invoice", `"filters":{"customer":"a"},"aggregate":{"fn":"count","by":["status"]}`), `[{"status":"draft","value":1},{"status":"paid","value":1}]`)
		s.Expect(find("Customer", `"filters":{"furthest":"paid"},"fields":["furthest"]`), `[{"furthest":"paid"}]`)
		s.Expect(`{"op":"update","entity":"Invoice","filters":{"id":2},"data":{"status":"sent"}}`, `[{"id":2,"status":"sent","customer":"a"}]`)
		stored("SELECT status FROM invoice WHERE id = 2", "[[10]]")

		// Soft deletes.
		s.Expect(find("Invoice", `"filters":{"id":4},"fields":["id"],"relations":[{"rel":"customer"}]`), `[{"id":4,"customer":null}]`)
		s.Expect(`{"op":"create","entity":"Invoice","data":{"id":7,"customer":"d"}}`, "refused not_found")
		s.Expect(`{"op":"update","entity":"Customer","filters":{"id":1},"data":{"deletedAt":"2024-01-01T00:00:00Z"}}`, "refused invalid_value")
		s.Expect(`{"op":"delete","entity":"Customer","filters":{"id":1}},`+find("Customer", `"aggregate":{"fn":"count"}`), "2")
		stored("SELECT id FROM customer WHERE deleted_at IS NOT NULL AND updated_at IS NOT NULL", "[[1]]")
		stored("SELECT id FROM remark WHERE hidden ORDER BY id", "[[1] [2] [4]]")
		stored("SELECT count(*) FROM invoice WHERE customer_code = 'a'", "[[2]]")
		s.As("a", "self")
		s.Expect(find("Invoice", `"fields":["id"]`), "[]")
		s.As("", "")

		// The time of the last change. A new id passes over those of marked rows.
		s.Expect(`{"op":"update","entity":"Customer","filters":{"id":2},"data":{"name":"Bo"}},{"op":"update","entity":"Customer","filters":{"id":3},"data":{"name":"Cyd"}},`+
			`{"op":"create","entity":"Customer","data":{"name":"Ed"}},`+find("Customer", `"fields":["id"],"filters":{"updatedAt":{"gte":"2025-06-02T12:00:00Z"}}`), `[{"id":3},{"id":5}]`)
	})
}

func TestAKeyWithAnUnknownCodeNamesItsOwnRow(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, _, url string) {
		testserver.Exec(t, url, "CREATE TABLE fee (status integer PRIMARY KEY, amount integer); INSERT INTO fee VALUES (0, 1), (99, 2)")
		s := site.Open(t, "app", map[string]string{
			"domain.yaml": "name: App\nontology: o.yaml\nmapping: m.yaml\nsources: {primary: {url: '${env.URL}', managed: false}}\n" +
				`defaultRole: editor
roles: {editor: {allow: {"*": {verbs: ["*"]}}}}`,
			"o.yaml": "{valueSets: {Status: [draft]}, entities: {Fee: {key: status, properties: {status: Status, amount: integer}}}}",
			"m.yaml": "Fee: {columns: {status: {codes: {draft: 0}}}}",
		}, map[string]string{"URL": url})
		s.Expect(`{"op":"delete","entity":"Fee","filters":{"amount":2}},`+find("Fee", `"fields":["status"]`), `[{"status":"draft"}]`)
	})
}

func TestAFractionIsNotReadAsAnInteger(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, _, url string) {
		testserver.Exec(t, url, `CREATE TABLE lot (id int PRIMARY KEY, pieces decimal(6, 2), weight double precision, depth float);
			INSERT INTO lot VALUES (1, 3, 4, 5), (2, 2.6, 3.6, 4.5)`)
		s := site.Open(t, "app", map[string]string{
			"domain.yaml": "name: App\nontology: o.yaml\nsources: {primary: {url: '${env.URL}', managed: false}}\ndefaultRole: r\nroles: {r: {allow: {Lot: {verbs: [find]}}}}",
			"o.yaml":      "entities: {Lot: {key: id, properties: {id: integer, pieces: integer, weight: integer, depth: integer}}}",
		}, map[string]string{"URL": url})
		for property, whole := range map[string]string{"pieces": "3", "weight": "4", "depth": "5"} {
			fields := `"fields":["` + property + `"]`
			s.Expect(find("Lot", fields+`,"filters":{"`+property+`":`+whole+`}`), `[{"`+property+`":`+whole+`}]`)
			if r := s.Send(trial.Batch(find("Lot", fields))); !strings.Contains(fmt.Sprint(r.Errors), "in Lot 2, the store holds or yields a value of "+property) {
				t.Errorf("%s: %v %v", property, r.Results, r.Errors)
			}
		}
	})
}
