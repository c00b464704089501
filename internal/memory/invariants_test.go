package memory_test

import (
	"fmt"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const ordersOntology = `
entities:
  Client:
    key: name
    properties: {name: string, paid: {type: decimal, rollup: {fn: sum, path: orders.paid}}}
    checks: [{check: "row.paid <= 1000", message: Over the limit., on: [update]}]
  Order:
    key: number
    properties:
      number: integer
      paid: {type: decimal, rollup: {fn: sum, path: payments.amount}}
      tagged: {type: integer, rollup: {fn: count, path: tags}}
    relations:
      client: {to: Client, inverse: orders}
      tags: {to: Tag, many: true, inverse: orders}
    checks:
      - {check: "row.paid >= 0", message: "More was refunded than paid, by ${-row.paid}.", on: [update]}
      - {check: "row.tagged <= 1", message: One tag at most., on: [update]}
  Payment:
    key: number
    properties: {number: integer, amount: decimal}
    relations: {order: {to: Order, inverse: payments}}
  Tag: {key: name, properties: {name: string}}
`

func payment(number, order, amount int) string {
	return fmt.Sprintf("payment:%d a shop:Payment ; shop:number %[1]d ; shop:order order:%d ; shop:amount %d.0 . ", number, order, amount)
}

func TestStatementsRespectChecksOverRollups(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testspace.Write(t, dir, "domains/shop/domain.yaml", "{name: Shop, ontology: o.yaml, memory: {entities: [Client, Order, Payment, Tag]}}")
	testspace.Write(t, dir, "domains/shop/o.yaml", ordersOntology)
	s := open(t, dir, "shop", app.Options{})
	s.commit(`client:a a shop:Client ; shop:name "a" . tag:x a shop:Tag ; shop:name "x" . tag:y a shop:Tag ; shop:name "y" .
		order:1 a shop:Order ; shop:number 1 ; shop:client client:a ; shop:tags tag:x . order:2 a shop:Order ; shop:number 2 .`+payment(1, 1, 100)+payment(2, 1, -60), "")
	const refunded = "More was refunded than paid"
	for _, c := range [][3]string{
		{payment(3, 1, -500), "", refunded + ", by 460.00"},
		{"payment:1 shop:amount 50.0 .", "payment:1 shop:amount 100.0 .", refunded},
		{"", payment(1, 1, 100), refunded},
		{"payment:1 shop:order order:2 .", "payment:1 shop:order order:1 .", refunded},
		{"order:3 a shop:Order ; shop:number 3 . " + payment(3, 3, -1), "", refunded},
		{payment(3, 1, 2000), "", "Over the limit"},
		{"order:1 shop:tags tag:y .", "", "One tag at most"},
	} {
		r := s.propose(sif.Facts{TTL: c[0], Retract: c[1]})
		equal(t, c[0]+c[1], codes(r.Errors), "check_failed")
		contains(t, sif.Findings(r.Errors).Error(), c[2])
	}
	s.intents("{op: create, entity: Payment, data: {number: 3, order: 1, amount: -500}}", "refused check_failed")
	s.commit(payment(3, 1, -500)+payment(4, 1, 500), "")

	first := s.stage(payment(5, 1, -30), "")
	second := s.stage(payment(6, 1, -30), "")
	s.wantCurrent(first)
	s.wantStale(second, refunded)

	// A check that is false already does not stand in the way of its repair.
	r, err := s.restore(s.person, sif.Facts{TTL: "order:9 a shop:Order ; shop:number 9 . " + payment(9, 9, -100)})
	testspace.Must(t, err)
	s.approve(r.Proposal)
	s.commit(payment(10, 9, 10), "")
}

func TestANumberIsNeverGivenTwice(t *testing.T) {
	s := team(t)
	const (
		create = "{op: create, entity: Decision, data: {title: New}}"
		remove = "{op: delete, entity: Decision, filters: {title: New}}"
		number = `SELECT ?n { [] t:title "New" ; t:number ?n }`
	)
	s.commit(`<urn:imported> a t:Decision ; t:number "ADR-050" ; t:title "New" ; t:status "proposed" .`, "")
	s.apply(remove)
	s.apply(create)
	s.expect(number, `"ADR-051"`)
	s.apply(remove + "," + create)
	s.expect(number, `"ADR-052"`)
	s.approve(s.revert(s.person, s.apply(remove)).Proposal)
	s.apply(remove)
	s.another().apply(create)
	s.expect(number, `"ADR-053"`)
}
