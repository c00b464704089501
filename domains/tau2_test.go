package domains_test

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/ontogate/ontogate/sif"
)

// This file reads the data of τ²-bench, and puts it into the words of the retail domain.

type benchShop struct {
	Products map[string]struct {
		Name     string
		Variants map[string]struct {
			Available bool
			Price     float64
		}
	}
	Users  map[string]benchUser
	Orders map[string]benchOrder
}

type benchAddress struct{ Address1, Address2, City, State, Zip, Country string }

func (a benchAddress) ours() address {
	return address{a.Address1, a.Address2, a.City, a.State, a.Zip, a.Country}
}

type benchUser struct {
	Address benchAddress
	Email   string
	Orders  []string
	Methods map[string]struct {
		Source  string
		Balance *float64
	} `json:"payment_methods"`
}

type benchOrder struct {
	Address benchAddress
	Status  string
	Items   []struct {
		ID    string `json:"item_id"`
		Price float64
	}
	Payments []struct {
		Kind   string `json:"transaction_type"`
		Amount float64
		Method string `json:"payment_method_id"`
	} `json:"payment_history"`
	Reason         string   `json:"cancel_reason"`
	Exchanged      []string `json:"exchange_items"`
	ExchangedFor   []string `json:"exchange_new_items"`
	ExchangeMethod string   `json:"exchange_payment_method_id"`
	Difference     *float64 `json:"exchange_price_difference"`
	Returned       []string `json:"return_items"`
	ReturnMethod   string   `json:"return_payment_method_id"`
}

type benchArguments struct {
	benchAddress
	User     string   `json:"user_id"`
	Order    string   `json:"order_id"`
	Items    []string `json:"item_ids"`
	NewItems []string `json:"new_item_ids"`
	Method   string   `json:"payment_method_id"`
	Reason   string
}

type benchTask struct {
	Task, User string
	Calls      []struct {
		Name      string
		Arguments benchArguments
		Accepted  bool
	}
	After benchShop
}

var (
	statuses = map[string]string{"pending (item modified)": "amended", "return requested": "returning", "exchange requested": "exchanging"}
	kinds    = map[string]string{"credit_card": "card", "gift_card": "gift card", "paypal": "paypal"}
)

// own returns the key of the task's copy of a row.
func (t benchTask) own(key string) string {
	if key == "" {
		return ""
	}
	return t.Task + "/" + key
}

func cents(amount *float64) string {
	if amount == nil {
		return ""
	}
	return strconv.FormatFloat(*amount, 'f', 2, 64)
}

func (shop benchShop) seed(tasks []benchTask) (ops []sif.Op) {
	create := func(entity string, data sif.Data) {
		ops = append(ops, sif.Op{Op: sif.Create, Entity: entity, Data: data})
	}
	for id, p := range shop.Products {
		create("Product", sif.Data{"id": id, "name": p.Name})
		for item, v := range p.Variants {
			create("Item", sif.Data{"id": item, "product": id, "price": cents(&v.Price), "available": v.Available})
		}
	}
	for _, t := range tasks {
		u := shop.Users[t.User]
		customer := t.own(t.User)
		create("Customer", sif.Data{"id": customer, "name": t.User, "email": u.Email, "address": u.Address.ours()})
		for id, m := range u.Methods {
			create("PaymentMethod", sif.Data{"id": t.own(id), "customer": customer, "kind": kinds[m.Source], "balance": m.Balance})
		}
		for _, number := range u.Orders {
			o := shop.Orders[number]
			create("Order", sif.Data{"number": t.own(number), "customer": customer, "address": o.Address.ours(), "status": o.Status})
			for _, item := range o.Items {
				create("Line", sif.Data{"order": t.own(number), "item": item.ID, "price": cents(&item.Price)})
			}
			for _, p := range o.Payments {
				create("Payment", sif.Data{"order": t.own(number), "method": t.own(p.Method), "kind": p.Kind, "amount": cents(&p.Amount)})
			}
		}
	}
	return ops
}

// translate returns the command that stands for a tool of the benchmark, with its arguments.
func (t benchTask) translate(tool string, a benchArguments) (string, sif.Data) {
	order := t.own(a.Order)
	method := t.own(a.Method)
	var changes []sif.Data
	for i, item := range a.NewItems {
		changes = append(changes, sif.Data{"item": a.Items[i], "newItem": item})
	}
	switch tool {
	case "cancel_pending_order":
		return "cancel_order", sif.Data{"order": order, "reason": a.Reason}
	case "modify_user_address":
		return "change_customer_address", sif.Data{"customer": t.own(a.User), "address": a.ours()}
	case "modify_pending_order_address":
		return "change_order_address", sif.Data{"order": order, "address": a.ours()}
	case "modify_pending_order_payment":
		return "change_order_payment", sif.Data{"order": order, "method": method}
	case "modify_pending_order_items":
		return "change_order_items", sif.Data{"order": order, "changes": changes, "method": method}
	case "exchange_delivered_order_items":
		return "exchange_items", sif.Data{"order": order, "changes": changes, "method": method}
	}
	return "return_items", sif.Data{"order": order, "items": a.Items, "method": method}
}

// expect adds the rows of the task's customer as they are after it, in the form of [shopState].
func (t benchTask) expect(shop benchShop, state map[string]string) {
	u, changed := t.After.Users[t.User]
	if !changed {
		u = shop.Users[t.User]
	}
	state[t.own(t.User)] = fmt.Sprint(u.Address.ours())
	for id, m := range u.Methods {
		state[t.own(id)] = cents(m.Balance)
	}
	for _, number := range u.Orders {
		o, changed := t.After.Orders[number]
		if !changed {
			o = shop.Orders[number]
		}
		want := orderState{
			Status: cmp.Or(statuses[o.Status], o.Status), Address: o.Address.ours(), Reason: o.Reason, Difference: cents(o.Difference),
			SettleBy: t.own(cmp.Or(o.ExchangeMethod, o.ReturnMethod)), Returned: o.Returned, Exchanged: o.Exchanged, ExchangedFor: o.ExchangedFor,
		}
		for _, item := range o.Items {
			want.Lines = append(want.Lines, item.ID+" "+cents(&item.Price))
		}
		for _, p := range o.Payments {
			want.Payments = append(want.Payments, p.Kind+" "+cents(&p.Amount)+" "+t.own(p.Method))
		}
		state[t.own(number)] = want.String()
	}
}
