package domains_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/surface/tools"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// tool calls a tool as a model would, for the site's caller.
func tool(t *testing.T, s *site.Site, name, arguments string) tools.Result {
	return tools.For(s.Domain, s.Role(s.Who.Role)).Call(t.Context(), s.Who, name, json.RawMessage(arguments), false)
}

func TestACustomerCannotBreakTheShopsPolicy(t *testing.T) {
	for kind, address := range map[string]func(testing.TB) string{"SQLite": testserver.SQLite, "MongoDB": testserver.Mongo} {
		t.Run(kind, func(t *testing.T) {
			s := site.At(t, testspace.Dir(t, "retail"), "retail", map[string]string{"RETAIL_URL": address(t)})
			s.Install()
			before := shopState(t, s)
			s.As("ines", "customer")
			s.Expect(`{"op":"create","entity":"Payment","data":{"order":"A-1002","method":"ines-gift","kind":"refund","amount":500}}`, "refused forbidden")
			s.Expect(`{"op":"update","entity":"PaymentMethod","filters":{"id":"ines-gift"},"data":{"balance":{"add":500}}}`, "refused forbidden")
			const shirt = `{"item":"shirt-l-white","newItem":"shirt-l-indigo"}`
			swap := func(changes string) string {
				return `{"order":"A-1002","method":"ines-gift","changes":[` + changes + `]}`
			}
			for _, c := range [][3]string{
				{"cancel_order", `{"order":"A-1003","reason":"no longer needed"}`, `"path":"args.order","code":"not_found"`},
				{"cancel_order", `{"order":"A-1001","reason":"no longer needed"}`, "Cancel of Order is legal only from pending"},
				{"cancel_order", `{"order":"A-1002","reason":"no longer needed","amount":500}`, "cancel_order takes no amount"},
				{"change_order_payment", `{"order":"A-1002","method":"theo-paypal"}`, `"path":"args.method","code":"not_found"`},
				{"change_order_items", swap(`{"item":"shirt-l-white","newItem":"shoe-42"}`), "the same product"},
				{"change_order_items", swap(`{"item":"shirt-l-white","newItem":"shirt-s-indigo"}`), "an available variant"},
				{"change_order_items", swap(shirt + "," + shirt), "does not hold those items"},
				{"change_order_items", swap(shirt + `,{"item":"kettle-steel","newItem":"kettle-copper"}`), "The gift card is short by 36.50."},
				{"return_items", `{"order":"A-1001","items":["shoe-41","shoe-41"],"method":"ines-card"}`, "so many of the item shoe-41"},
			} {
				if r := tool(t, s, c[0], c[1]); !r.IsError || !strings.Contains(string(r.JSON), c[2]) {
					t.Errorf("%s %s: %s", c[0], c[1], r.JSON)
				}
			}
			if after := shopState(t, s); !reflect.DeepEqual(after, before) {
				t.Errorf("the shop went from %v to %v", before, after)
			}

			// Of an order that was paid twice and refunded once, only what is left is paid back.
			s.Expect(`{"op":"call","command":"change_order_payment","args":{"order":"A-1002","method":"ines-card"}},
				{"op":"call","command":"cancel_order","args":{"order":"A-1002","reason":"no longer needed"}},
				{"op":"find","entity":"Order","filters":{"number":"A-1002"},"fields":["paid","customer.name"]}`, `[{"paid":"0.00","customer.name":"Ines Duarte"}]`)
			s.Expect(`{"op":"find","entity":"PaymentMethod","filters":{"kind":"gift card"},"fields":["balance"]}`, `[{"balance":"107.90"}]`)
		})
	}
}

// shopState words all that a command can change, by the row's key.
func shopState(t *testing.T, s *site.Site) map[string]string {
	who := s.Who
	defer func() { s.Who = who }()
	s.As("", "staff")
	state := map[string]string{}
	find := func(entity, rest string, each func(sif.Row)) {
		for after := ""; ; {
			r := s.Send(fmt.Sprintf(`[{"op":"find","entity":%q,"limit":100,"after":%q%s}]`, entity, after, rest))
			if r.Status != sif.OK {
				t.Fatal(r.Errors)
			}
			for _, row := range r.Results[0].Rows {
				each(row)
			}
			after = r.Results[0].Next
			if after == "" {
				return
			}
		}
	}
	text := func(row sif.Row, name string) string { return sif.Format(row.Get(name)) }
	addressOf := func(row sif.Row) (a address) {
		testspace.Must(t, json.Unmarshal([]byte(text(row, "address")), &a))
		return a
	}
	find("Customer", "", func(row sif.Row) { state[text(row, "id")] = fmt.Sprint(addressOf(row)) })
	find("PaymentMethod", "", func(row sif.Row) { state[text(row, "id")] = text(row, "balance") })
	find("Order", `,"relations":["lines","payments"]`, func(row sif.Row) {
		o := orderState{Status: text(row, "status"), Address: addressOf(row), Reason: text(row, "cancelReason"), Difference: text(row, "difference"), SettleBy: text(row, "settleBy")}
		for _, line := range row.Get("lines").([]sif.Row) {
			o.Lines = append(o.Lines, text(line, "item")+" "+text(line, "price"))
			if line.Get("returned") == true {
				o.Returned = append(o.Returned, text(line, "item"))
			}
			if line.Get("exchangeFor") != nil {
				o.Exchanged = append(o.Exchanged, text(line, "item"))
				o.ExchangedFor = append(o.ExchangedFor, text(line, "exchangeFor"))
			}
		}
		for _, p := range row.Get("payments").([]sif.Row) {
			o.Payments = append(o.Payments, text(p, "kind")+" "+text(p, "amount")+" "+text(p, "method"))
		}
		state[text(row, "number")] = o.String()
	})
	return state
}

type address struct {
	Line1   string `json:"line1"`
	Line2   string `json:"line2"`
	City    string `json:"city"`
	State   string `json:"state"`
	Zip     string `json:"zip"`
	Country string `json:"country"`
}

type orderState struct {
	Status, Reason, Difference, SettleBy               string
	Address                                            address
	Lines, Payments, Returned, Exchanged, ExchangedFor []string
}

func (o orderState) String() string {
	type plain orderState
	for _, unordered := range [][]string{o.Returned, o.Exchanged, o.ExchangedFor} {
		slices.Sort(unordered)
	}
	return fmt.Sprintf("%+v", plain(o))
}

// TestTheTasksOfTau2Bench replays the calls of the retail tasks of τ²-bench. Each task has its own copy of its customer's rows.
func TestTheTasksOfTau2Bench(t *testing.T) {
	shop, tasks := readBenchmark(t)
	for kind, address := range map[string]func(testing.TB) string{"SQLite": testserver.SQLite, "PostgreSQL": testserver.Postgres} {
		t.Run(kind, func(t *testing.T) {
			dir := testspace.Dir(t, "retail")
			testspace.Write(t, dir, "domains/retail/seed.yaml", testspace.JSON(t, shop.seed(tasks)))
			s := site.At(t, dir, "retail", map[string]string{"RETAIL_URL": address(t)})
			s.Install()
			want := map[string]string{}
			for _, task := range tasks {
				s.As(task.own(task.User), "customer")
				for _, call := range task.Calls {
					name, arguments := task.translate(call.Name, call.Arguments)
					if r := tool(t, s, name, testspace.JSON(t, arguments)); (r.Batch.Status == sif.OK) != call.Accepted {
						t.Errorf("task %s, %s: %s", task.Task, name, r.JSON)
					}
				}
				task.expect(shop, want)
			}
			got := shopState(t, s)
			for _, key := range slices.Sorted(maps.Keys(want)) {
				if got[key] != want[key] {
					t.Errorf("%s:\n got %s\nwant %s", key, got[key], want[key])
				}
			}
			if len(tasks) != 104 || len(got) != len(want) {
				t.Errorf("%d tasks left %d rows, not %d", len(tasks), len(got), len(want))
			}
		})
	}
}

func readBenchmark(t *testing.T) (shop benchShop, tasks []benchTask) {
	dir := testserver.Dataset(t, "retail")
	text, err := os.ReadFile(filepath.Join(dir, "db.json"))
	testspace.Must(t, err)
	testspace.Must(t, json.Unmarshal(text, &shop))
	text, err = os.ReadFile(filepath.Join(dir, "tasks.jsonl"))
	testspace.Must(t, err)
	for line := range strings.Lines(string(text)) {
		var task benchTask
		testspace.Must(t, json.Unmarshal([]byte(line), &task))
		tasks = append(tasks, task)
	}
	return shop, tasks
}
