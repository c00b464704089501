package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func rentalFiles(descriptor string) map[string]string {
	return map[string]string{"domain.yaml": "name: Rentals\nontology: o.yaml\nseed: [seed.yaml]\n" + descriptor, "o.yaml": `
entities:
  Store: {key: name, properties: {name: string}}
  Address: {properties: {street: string}}
  Customer:
    properties:
      name: string
      card: string
      credit: {type: decimal, default: 10}
      visits: {type: integer, default: 3}
      seenAt: datetime
      seenOn: date
      extra: json
      owed: {type: decimal, rollup: {fn: sum, path: rentals.fee}}
    relations: {store: Store, address: {to: Address, inverse: customers}}
  Rental:
    properties: {fee: decimal}
    relations: {store: Store, customer: {to: Customer, inverse: rentals, onDelete: cascade}}
    lifecycle: {initial: paid, transitions: {Refund: {from: [paid], to: refunded}}}
`, "seed.yaml": `
- {op: create, entity: Store, data: {name: north}}
- {op: create, entity: Store, data: {name: south}}
- {op: create, entity: Address, data: {street: theirs}}
- {op: create, entity: Customer, data: {name: Ann, store: north, card: "4111"}}
- {op: create, entity: Customer, data: {name: Bo, store: south}}
- {op: create, entity: Customer, data: {name: Cy, store: south, address: 1}}
- {op: create, entity: Rental, data: {store: north, customer: 2, fee: 5}}
- {op: create, entity: Rental, data: {store: south, customer: 2, fee: 5}}
- {op: create, entity: Rental, data: {store: south, customer: 3, fee: 5}}
`}
}

func openRentals(t *testing.T, descriptor string) *site.Site {
	s := site.Open(t, "rentals", rentalFiles(descriptor), nil)
	s.Install()
	return s
}

func TestApprovalByAmount(t *testing.T) {
	s := openRentals(t, `approvals:
  - {entity: Rental, transitions: [Refund], over: {sum: fee, limit: 10}}
  - {entity: Rental, verbs: [create], when: "row.store != null", over: {sum: fee, limit: 100}}
  - {entity: Customer, verbs: [update], over: {sum: credit, limit: 50}}
  - {entity: Customer, verbs: [delete], over: {sum: owed, limit: 7}}
  - {entity: "*", verbs: [update], over: {rows: 2}}
`)
	refund := func(n int) string {
		return fmt.Sprintf(`{"op":"transition","entity":"Rental","transition":"Refund","filters":{"id":{"lte":%d}},"expect":%[1]d}`, n)
	}
	update := func(id int, data string) string {
		return fmt.Sprintf(`{"op":"update","entity":"Customer","filters":{"id":%d},"data":{%s}}`, id, data)
	}
	rent := func(data string) string { return `{"op":"create","entity":"Rental","data":{` + data + `}}` }
	const name = `"name":"X"`
	for _, c := range []struct {
		waits      bool
		operations []string
	}{
		{false, []string{refund(2)}},
		{true, []string{refund(3)}},
		{false, []string{rent(`"store":"north","fee":100`), rent(`"fee":100`), rent(`"store":"north"`)}},
		{true, []string{rent(`"store":"north","fee":100`), rent(`"store":"north","fee":-0.01`)}},
		{false, []string{update(1, `"credit":60`)}},
		{true, []string{update(1, `"credit":{"add":30}`), update(2, `"credit":{"add":-30}`)}},
		{false, []string{update(1, name), update(1, name), update(2, name)}},
		{true, []string{update(1, name), update(2, name), update(3, name)}},
		{false, []string{`{"op":"delete","entity":"Customer","filters":{"id":3}}`}},
		{true, []string{`{"op":"delete","entity":"Customer","filters":{"id":2}}`}},
	} {
		if r := s.Send(`{"dryRun":true,"operations":[` + strings.Join(c.operations, ",") + `]}`); r.Status != sif.OK || r.NeedsApproval != c.waits {
			t.Errorf("%s: %s, %v, needsApproval is %t", c.operations, r.Status, r.Errors, r.NeedsApproval)
		}
	}
	if p := s.Approve(refund(3)); len(p.Rules) != 1 || p.Rules[0].Why != "Refund of Rental with fee over 10 in all" {
		t.Error(p.Rules)
	}
}

func TestAnUpdateMultipliesAndStamps(t *testing.T) {
	s := openRentals(t, "")
	update := func(data string) string {
		return `{"op":"update","entity":"Customer","filters":{"id":1},"data":{` + data + `}}`
	}
	s.Expect(update(`"credit":{"multiply":1.1255},"visits":{"multiply":"1.6"},"seenOn":{"now":true},"seenAt":{"now":true},"extra":{"now":true}`)+
		`,{"op":"find","entity":"Customer","filters":{"seenAt":"today"},"fields":["credit","visits","seenOn","extra"]}`,
		`[{"credit":"11.26","visits":5,"seenOn":"2025-06-02","extra":{"now":true}}]`)
	for _, data := range []string{`"name":{"multiply":2}`, `"credit":{"multiply":"x"}`, `"credit":{"multiply":null}`, `"credit":{"multiply":1e30}`, `"name":{"now":true}`, `"seenOn":{"now":false}`} {
		s.Expect(update(data), "refused invalid_value")
	}
}

const clerks = `defaultRole: owner
roles:
  owner: {allow: {"*": {verbs: ["*"]}}}
  clerk:
    identity: Store
    allow:
      Store: {verbs: [find], scope: self}
      Customer: {verbs: ["*"], scope: [store, rentals.store], show: [name, store, address]}
      Address: {verbs: ["*"], scope: customers.store}
  tenant:
    identity: Store
    allow: {"*": {verbs: [find], scope: [self, store]}}
`

func TestScopesForABusiness(t *testing.T) {
	s := openRentals(t, clerks)
	s.As("north", "clerk")
	s.Expect(`{"op":"find","entity":"Customer"}`, `[{"id":1,"name":"Ann","store":"north","address":null},{"id":2,"name":"Bo","store":"south","address":null}]`)
	s.Expect(`{"op":"find","entity":"Customer","filters":{"card":"4111"}}`, "refused unknown_field")
	s.Expect(`{"op":"update","entity":"Customer","filters":{"id":3},"data":{"name":"X"}}`, "refused not_found")

	s.As("north", "tenant")
	s.Expect(`{"op":"find","entity":"Rental","fields":["id","store.name","customer.name"]}`, `[{"id":1,"store.name":"north","customer.name":null}]`)
	s.Expect(`{"op":"find","entity":"Address"}`, "refused unknown_entity")
	if _, warnings := checkBank(t, rentalFiles(clerks)); !strings.Contains(warnings, "tenant does not have Address") {
		t.Error(warnings)
	}
}

func TestANewRowMustBeInScopeWhenItsBatchEnds(t *testing.T) {
	s := openRentals(t, clerks)
	s.As("north", "clerk")
	const (
		address  = `{"op":"create","entity":"Address","as":"a","data":{"street":"new"}}`
		customer = `,{"op":"create","entity":"Customer","as":"c","data":{"name":"Di"},"resolve":{"address":{"ref":"a"}}}`
	)
	if r := s.Expect(`{"op":"find","entity":"Store"},`+address+`,{"op":"find","entity":"Store"}`, "refused forbidden"); *r.Errors[0].Index != 1 {
		t.Error(testspace.JSON(t, r.Errors))
	}
	s.Expect(address+`,{"op":"delete","ref":"a"}`, "refused forbidden")
	s.Expect(address+customer+`,{"op":"delete","ref":"c"}`, "refused forbidden")
	s.Expect(`{"op":"create","entity":"Customer","data":{"address":1}}`, "refused not_found")
	s.Expect(address+`,{"op":"update","ref":"a","data":{"street":"newer"}}`+customer+`,{"op":"find","entity":"Address","fields":["street"]}`, `[{"street":"newer"}]`)
}

func TestMistakesInAmountsAndScopes(t *testing.T) {
	role := func(allow string) string { return "roles: {r: {identity: Store, allow: {" + allow + "}}}" }
	for descriptor, want := range map[string]string{
		"approvals: [{entity: Rental, over: {sum: fee}}]":                     `needs "limit"`,
		"approvals: [{entity: Rental, over: {sum: status, limit: 1}}]":        "no number",
		"approvals: [{entity: Rental, over: {sum: fee, limit: lots}}]":        "is not a number",
		"approvals: [{entity: Rental, over: {rows: 1, sum: fee, limit: 1}}]":  "both rows and sum",
		"approvals: [{entity: Rental, over: {}}]":                             "no amount",
		`approvals: [{entity: "*", over: {sum: fee, limit: 1}}]`:              "needs one entity",
		role("Customer: {verbs: [find], scope: []}"):                          "the scope is empty",
		role("Customer: {verbs: [find], scope: [store, all]}"):                `no relation "all"`,
		role("Customer: {verbs: [find], scope: all, show: name, hide: card}"): "both hide and show",
		role(`"*": {verbs: [find], scope: stor}`):                             "no entity has",
	} {
		if problems, _ := checkBank(t, rentalFiles(descriptor)); !strings.Contains(problems, want) {
			t.Errorf("%s: %s", descriptor, problems)
		}
	}
}
