package app_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// historyShop opens a shop with the customers 1 and 2, who have the orders 1, 2 and 3.
func historyShop(t *testing.T) *app.Domain {
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/shop/domain.yaml", `
name: Shop
ontology: shop.yaml
seed: [seed.yaml]
defaultRole: staff
approvals: [{entity: Order, verbs: [delete]}]
roles:
  staff: {allow: {"*": {verbs: ["*"]}}, commands: "*"}
  packer: {allow: {Order: {verbs: [find], where: {total: {lt: 25}}}, Customer: {verbs: [find], hide: [email]}}}
`)
	testspace.Write(t, dir, "domains/shop/shop.yaml", `
entities:
  Customer: {properties: {name: string, email: string, city: string}}
  Order: {properties: {total: integer}, relations: {customer: {to: Customer, inverse: orders}}}
  Shelf: {key: [aisle, level], properties: {aisle: string, level: integer}}
commands:
  last_order:
    description: The last order of a customer.
    params: {customer: Customer}
    steps: [{op: find, entity: Shelf, as: shelves}]
    returns: {entity: Order, filters: {customer: "${customer}"}, fields: [total], sort: [{field: id, dir: desc}], limit: 1}
`)
	testspace.Write(t, dir, "domains/shop/seed.yaml", `
- {op: create, entity: Customer, data: {name: Ann, email: ann@example.org, city: Bern}}
- {op: create, entity: Customer, data: {name: Bob, email: bob@example.org, city: Bern}}
- {op: create, entity: Order, data: {total: 10, customer: 1}}
- {op: create, entity: Order, data: {total: 20, customer: 1}}
- {op: create, entity: Order, data: {total: 30, customer: 2}}
- {op: create, entity: Shelf, data: {aisle: "a,b", level: 2}}
`)
	return testspace.Domain(t, testspace.Open(t, dir, app.Options{}), "shop")
}

func TestARecordKeepsTheRowsThatItShowed(t *testing.T) {
	d := historyShop(t)
	for batch, want := range map[string]string{
		`[{op: find, entity: Customer}]`: "Customer 1 2",
		`[{op: find, entity: Order, fields: [total], sort: [{field: total, dir: desc}], limit: 2}]`:                               "Order 3 2",
		`[{op: find, entity: Order, filters: {customer.name: Bob}}]`:                                                              "Order 3",
		`[{op: find, entity: Order, filters: {total: 99}}]`:                                                                       "",
		`[{op: find, entity: Shelf, fields: [level]}]`:                                                                            `Shelf a\,b,2`,
		`[{op: find, entity: Order, filters: {id: 3}, relations: [{rel: customer, fields: [city]}]}]`:                             "Order 3; Customer 2",
		`[{op: find, entity: Customer, fields: [city], relations: [{rel: orders, fields: [total], limit: 1}]}]`:                   "Customer 1 2; Order 1 3",
		`[{op: find, entity: Order, filters: {total: {lt: 25}}, fields: [customer.email]}]`:                                       "Order 1 2; Customer 1",
		`[{op: find, entity: Order, filters: {id: 3}, compute: [{as: mail, fn: coalesce, of: [customer.email, customer.name]}]}]`: "Order 3; Customer 2",
		`[{op: find, entity: Order, aggregate: {fn: sum, field: total}}]`:                                                         "",
		`[{op: find, entity: Customer, aggregate: {fn: count, by: [city]}}]`:                                                      "",
		`[{op: find, entity: Order, aggregate: {fn: sum, field: total, by: [customer]}}]`:                                         "Customer 1 2",
		`[{op: find, entity: Customer, aggregate: {fn: sum, field: orders.total, by: [name, id]}}]`:                               "Customer 1 2",
		`[{op: find, entity: Customer, as: all}, {op: find, from: all, filters: {name: Bob}, fields: [email]}]`:                   "Customer 2",
		`[{op: call, command: last_order, args: {customer: 1}}]`:                                                                  "Order 2",
		`{dryRun: true, operations: [{op: update, entity: Customer, filters: {id: 2}, data: {city: Chur}}]}`:                      "Customer 2",
		`[{op: update, entity: Order, filters: {id: 1}, data: {total: 10}}, {op: find, entity: Customer, limit: 1}]`:              "Customer 1",
		`[{op: find, entity: Customer}, {op: update, entity: Order, filters: {id: 99}, data: {total: 1}}] # refused`:              "",
	} {
		response := testspace.Run(d, testspace.As(d, "", ""), batch)
		if (response.Status == sif.OK) == strings.HasSuffix(batch, "refused") {
			t.Errorf("%s: %s", batch, testspace.JSON(t, response))
			continue
		}
		page, err := d.Audit(t.Context(), testspace.As(d, "", ""), audit.Filter{Limit: 1})
		testspace.Must(t, err)
		var seen []string
		for _, s := range page.Records[0].Seen {
			seen = append(seen, s.Entity+" "+strings.Join(s.Keys, " "))
		}
		if got := strings.Join(seen, "; "); got != want {
			t.Errorf("%s\nkeeps %q, want %q", batch, got, want)
		}
	}
}

func TestTheHistoryOfARow(t *testing.T) {
	d := historyShop(t)
	staff := func(user string) access.Principal { return testspace.As(d, "staff", user) }
	packer := func(user string) access.Principal { return testspace.As(d, "packer", user) }
	testspace.Run(d, staff("reader"), `[{op: find, entity: Order, fields: [total]}]`)
	testspace.Run(d, staff("other"), `[{op: find, entity: Order, filters: {id: 3}}]`)
	testspace.Run(d, packer("pia"), `[{op: find, entity: Order}]`)
	testspace.Run(d, packer("paul"), `[{op: find, entity: Order}]`)
	proposal := testspace.Run(d, staff("agent"), `[{op: delete, entity: Order, filters: {id: 2}}]`).Proposal
	_, err := d.Inbox.Approve(t.Context(), staff("boss"), proposal, sif.Decision{})
	testspace.Must(t, err)

	history := func(who access.Principal, f audit.Filter) string {
		subject, err := d.AuditSubject(who, "Order", []string{"2"})
		testspace.Must(t, err)
		f.Limit = 10
		page, err := d.AuditOf(t.Context(), who, subject, f)
		testspace.Must(t, err)
		var events []string
		for _, r := range slices.Backward(page.Records) {
			if r.Status != string(sif.Pending) {
				events = append(events, strings.Join(strings.Fields(fmt.Sprintln(r.Kind, r.Proposer.User, r.Caller.User)), " "))
			}
		}
		return strings.Join(events, ", ")
	}
	for _, c := range []struct{ got, want string }{
		{history(staff(""), audit.Filter{}), "seed, read reader, read pia, read paul, decision agent boss"},
		{history(staff(""), audit.Filter{User: "agent"}), "decision agent boss"},
		{history(staff(""), audit.Filter{User: "boss"}), "decision agent boss"},
		{history(staff(""), audit.Filter{User: "agent", Role: "packer"}), ""},
		{history(packer("pia"), audit.Filter{}), "seed, read pia, decision agent boss"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
