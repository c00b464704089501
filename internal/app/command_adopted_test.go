package app_test

import (
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestCommandsOnSubtypes(t *testing.T) {
	t.Parallel()
	s := site.Open(t, "fleet", map[string]string{
		"domain.yaml": `
name: Fleet
ontology: fleet.yaml
defaultRole: staff
roles:
  staff: {allow: {"*": {verbs: ["*"]}}, commands: ["*"]}
  driver: {allow: {Vehicle: {verbs: [find]}, Truck: {verbs: []}}, commands: [service]}
approvals: [{entity: Truck, verbs: [delete]}]
`,
		"fleet.yaml": `
entities:
  Depot: {key: name, properties: {name: string}}
  Vehicle:
    abstract: true
    key: plate
    properties: {plate: string, services: {type: integer, default: 0}}
    relations: {depot: {to: Depot, inverse: vehicles}}
  Car: {extends: Vehicle, properties: {seats: integer}}
  Truck:
    extends: Vehicle
    properties: {axles: integer}
    checks: [{check: row.services < 2, message: A truck is serviced once.}]
commands:
  service:
    params: {vehicle: Vehicle}
    steps: [{op: update, ref: vehicle, data: {services: {add: 1}}}]
    returns: {ref: vehicle}
  add_axle:
    params: {truck: Truck}
    steps: [{op: update, ref: truck, data: {axles: {add: 1}}}]
    returns: {ref: truck, fields: [axles]}
  scrap:
    params: {depot: Depot, kind: string}
    steps:
      - {for: v, in: depot.vehicles, steps: [{when: v._type == kind, op: delete, ref: v}]}
    returns: {values: {left: depot.vehicles.size()}}
`,
	}, nil)
	s.Install()
	s.Expect(`{"op": "create", "entity": "Depot", "data": {"name": "north"}},
		{"op": "create", "entity": "Car", "data": {"plate": "C1", "seats": 4, "depot": "north"}},
		{"op": "create", "entity": "Truck", "data": {"plate": "T1", "axles": 2, "depot": "north"}},
		{"op": "find", "entity": "Vehicle", "aggregate": {"fn": "count"}}`, "2")
	s.Expect(callOf("service", `"vehicle": "T1"`), `[{"_type":"Truck","plate":"T1","services":1,"depot":"north","axles":2}]`)
	s.Expect(callOf("service", `"vehicle": "T1"`), "refused check_failed")
	s.Expect(callOf("add_axle", `"truck": "C1"`), "refused not_found")
	s.Expect(callOf("add_axle", `"truck": "T1"`), `[{"axles":3}]`)

	s.As("bo", "driver")
	s.Expect(callOf("service", `"vehicle": "T1"`), "refused not_found")
	s.Expect(callOf("service", `"vehicle": "C1"`), `[{"_type":"Car","plate":"C1","services":1,"seats":4}]`)

	s.As("", "")
	s.Approve(callOf("scrap", `"depot": "north", "kind": "Truck"`))
	if got := testspace.JSON(t, s.Send("["+callOf("scrap", `"depot": "north", "kind": "Car"`)+"]").Results); !strings.Contains(got, `{"left":0}`) {
		t.Error(got)
	}
}

func TestCommandsOnCompositeKeysAndSoftDeletes(t *testing.T) {
	for name, newURL := range map[string]func(testing.TB) string{"sqlite": testserver.SQLite, "postgres": testserver.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkCommandsOnCarts(t, newURL(t))
		})
	}
}

func checkCommandsOnCarts(t *testing.T, url string) {
	testserver.Exec(t, url, `CREATE TABLE cart (id INTEGER PRIMARY KEY, gone BOOLEAN);
		CREATE TABLE line (cart INTEGER REFERENCES cart, place INTEGER, quantity INTEGER, gone BOOLEAN, PRIMARY KEY (cart, place));
		INSERT INTO cart VALUES (1, false), (2, true), (3, NULL);
		INSERT INTO line VALUES (1, 2, 20, false), (1, 1, 10, false), (1, 3, 30, true), (3, 1, 5, NULL)`)
	s := site.Open(t, "carts", map[string]string{
		"domain.yaml": `
name: Carts
ontology: carts.yaml
sources: {primary: {url: "${env.CARTS}", managed: false}}
approvals: [{entity: Cart, verbs: [delete]}]
`,
		"carts.yaml": `
entities:
  Cart: {key: id, softDelete: gone, properties: {id: integer, gone: boolean}}
  Line:
    key: [cart, place]
    softDelete: gone
    properties: {place: integer, quantity: integer, gone: boolean}
    relations: {cart: {to: Cart, inverse: lines, onDelete: cascade}}
commands:
  add:
    params: {cart: Cart, place: integer}
    steps:
      - {op: create, entity: Line, data: {cart: "${cart}", place: "${place}", quantity: 1}, as: line}
      - {op: update, ref: line, data: {quantity: "${sum(cart.lines.map(l, l.quantity))}"}}
    returns: {ref: line, fields: [cart, place, quantity]}
  remove:
    params: {cart: Cart, place: integer}
    steps:
      - {op: find, entity: Line, filters: {cart: "${cart}", place: "${place}"}, as: found}
      - {check: found.size() == 1, message: There is no such line.}
      - {op: delete, ref: "found[0]"}
      - {for: l, in: cart.lines, steps: [{op: update, ref: l, data: {quantity: {add: 1}}}]}
    returns: {entity: Line, filters: {cart: "${cart}"}, fields: [place, quantity]}
  abandon:
    params: {cart: Cart}
    steps: [{op: delete, ref: cart}]
    returns: {ref: cart}
  touch_deleted:
    params: {cart: Cart}
    steps:
      - let: {first: "cart.lines[0]"}
      - {op: delete, ref: first}
      - {op: update, ref: first, data: {quantity: 0}}
`,
	}, map[string]string{"CARTS": url})
	s.Expect(callOf("add", `"cart": 2, "place": 1`), "refused not_found")
	s.Expect(callOf("add", `"cart": 1, "place": 4`), `[{"cart":1,"place":4,"quantity":31}]`)
	s.Expect(callOf("add", `"cart": 1, "place": 3`), "refused conflict") // a marked row keeps its key
	s.Expect(callOf("remove", `"cart": 1, "place": 3`), "refused check_failed")
	s.Expect(callOf("remove", `"cart": 1, "place": 1`), `[{"place":2,"quantity":21},{"place":4,"quantity":32}]`)
	s.Expect(callOf("touch_deleted", `"cart": 1`), "refused not_found")
	s.Approve(callOf("abandon", `"cart": 1`))
	s.Expect(callOf("abandon", `"cart": 1`), "refused not_found")
	s.Expect(`{"op": "find", "entity": "Line", "fields": ["cart", "place", "quantity"]}`, `[{"cart":3,"place":1,"quantity":5}]`)
}
