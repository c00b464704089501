package expr

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

const shop = `
valueSets: {Size: [small, large]}
entities:
  Order: {properties: {placed: date}}
  Line:
    properties: {price: decimal, big: decimal, quantity: integer, weight: float, size: Size, note: string, extra: json, paid: boolean}
    relations: {order: {to: Order, inverse: lines}, gift: {to: Order, inverse: gifts}}
`

type testRow struct {
	entity *ontology.Entity
	values map[string]sif.Value
}

func (r testRow) Entity() *ontology.Entity                      { return r.entity }
func (r testRow) Value(p *ontology.Property) (sif.Value, error) { return r.values[p.Name], nil }
func (r testRow) Related(rel *ontology.Relation) ([]Row, error) {
	if one, ok := r.values[rel.Name].(Row); ok {
		return []Row{one}, nil
	}
	related, _ := r.values[rel.Name].([]Row)
	return related, nil
}

func fixture(t *testing.T) (*Compiler, *ontology.Entity, *Vars) {
	o, err := ontology.Parse("shop.yaml", []byte(shop))
	if err != nil {
		t.Fatal(err)
	}
	order := testRow{o.Entity("Order"), map[string]sif.Value{"id": int64(7), "placed": sif.Date("2024-02-28")}}
	line := testRow{o.Entity("Line"), map[string]sif.Value{
		"price": sif.Decimal("0.10"), "big": sif.Decimal("9999999999999999.99"), "quantity": int64(3), "weight": 1.5,
		"size": "small", "order": order, "extra": sif.JSON(`{"tags":["a"],"n":2,"ids":[9007199254740993,0.1,null,true,{"a":1e21}]}`), "paid": true,
	}}
	now := time.Date(2024, 3, 1, 0, 30, 0, 0, time.FixedZone("ahead", 3600))
	return NewCompiler(o, now.Location()), line.entity, &Vars{Row: line, Caller: sif.Caller{User: "ann"}, Now: now}
}

func TestValues(t *testing.T) {
	c, line, vars := fixture(t)
	for text, want := range map[string]sif.Value{
		"${row.price * row.quantity}":                                       sif.Decimal("0.30"),
		"${row.quantity * row.price == 0.3}":                                true,
		"${0.1 + 0.2 == 0.3}":                                               true,
		"${row.big == 9999999999999999.99}":                                 true,
		"${row.big != 9999999999999999.98}":                                 true,
		"${-row.price - -0.5}":                                              sif.Decimal("0.40"),
		"${row.price / 4}":                                                  sif.Decimal("0.025"),
		"${100 / 0.5}":                                                      sif.Decimal("200"),
		"${row.quantity / 2}":                                               int64(1),
		"${row.weight * 2 > 2.9}":                                           true,
		"${row.quantity > 5 ? row.price : 0}":                               sif.Decimal("0"),
		"${row.paid ? 1 : 0}":                                               int64(1),
		"${int(row.price * 25)}":                                            int64(2),
		"${row.note == null && row.price != null}":                          true,
		"${has(row.note) || has(row.gift)}":                                 false,
		"${old == null && row.gift == null}":                                true,
		"${row.order}":                                                      int64(7),
		"${row.order == row.order}":                                         true,
		"${row.order.placed + duration('48h')}":                             sif.Date("2024-03-01"),
		"${today == date('2024-03-01')}":                                    true,
		"${now}":                                                            time.Date(2024, 2, 29, 23, 30, 0, 0, time.UTC),
		"${now >= today && today < now}":                                    true,
		"${now - today == duration('30m')}":                                 true,
		"${today + duration('30m') == now}":                                 true,
		"${today + duration('9h')}":                                         time.Date(2024, 3, 1, 8, 0, 0, 0, time.UTC),
		"${row.size in ['small']}":                                          true,
		"${row.extra.n * row.price}":                                        sif.Decimal("0.20"),
		"${row.extra.ids}":                                                  sif.JSON(`[9007199254740993,0.1,null,true,{"a":1e+21}]`),
		"${row.extra.ids[0] == 9007199254740992}":                           false,
		"${{'p': [row.price], 'on': today, 'n': 9007199254740993}}":         sif.JSON(`{"n":9007199254740993,"on":"2024-03-01","p":[0.10]}`),
		"${has(row.extra.n) && !has(row.extra.m) && 'a' in row.extra.tags}": true,
		"${row.extra.ids[2] == null && row.extra.ids[4].a > 1 && row.extra.n / 4 == 0.5}": true,
		"${row.extra.n == 2 && row.extra.tags.exists(t, t == 'a')}":                       true,
		"${row.extra.tags}":                             sif.JSON(`["a"]`),
		"${[1, 2].map(x, x + 1).size()}":                int64(2),
		"${caller.user} owes ${row.price} on ${today}.": "ann owes 0.10 on 2024-03-01.",
		"$${literal} ${'}'}":                            "${literal} }",
	} {
		template, err := c.Over(line).Template(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if got, err := template.Eval(vars); err != nil || got != want {
			t.Errorf("%s = %#v, %v; want %#v", text, got, err, want)
		}
	}
}

func TestListsAndMath(t *testing.T) {
	c, line, vars := fixture(t)
	order := vars.Row.(testRow).values["order"].(testRow)
	order.values["lines"] = []Row{
		testRow{line, map[string]sif.Value{"id": int64(1), "price": sif.Decimal("10.00"), "quantity": int64(2), "weight": 0.5, "big": sif.Decimal("1.10")}},
		testRow{line, map[string]sif.Value{"id": int64(2), "price": sif.Decimal("9.50"), "weight": 0.25}},
		testRow{line, map[string]sif.Value{"id": int64(3), "price": sif.Decimal("-0.25"), "quantity": int64(5)}},
	}
	const fails = "an error"
	for text, want := range map[string]sif.Value{
		"row.order.lines":                                sif.JSON("[1,2,3]"),
		"row.order.gifts.size()":                         int64(0),
		"row.order.lines[1] in row.order.lines":          true,
		"(row.order.lines + row.order.lines).distinct()": sif.JSON("[1,2,3]"),
		"row.order.gifts[0]":                             fails,
		"sum(row.order.lines.map(l, l.price))":           sif.Decimal("19.25"),
		"sum(row.order.lines.map(l, l.big))":             sif.Decimal("1.10"),
		"sum(row.order.lines.map(l, l.quantity))":        int64(7),
		"sum(row.order.lines.map(l, l.weight))":          0.75,
		"sum(row.order.gifts.map(l, l.price))":           sif.Decimal("0"),
		"sum(row.order.gifts.map(l, l.quantity))":        int64(0),
		"sum([row.price, 1])":                            sif.Decimal("1.10"),
		"sum([9223372036854775807, 1])":                  fails,
		"sum(row.extra.tags)":                            fails,
		"row.order.lines.map(l, l.price).sort()":         sif.JSON("[-0.25,9.50,10.00]"),
		"row.order.gifts.map(l, l.price).sort()":         sif.JSON("[]"),
		"row.order.lines.map(l, l.big).sort()":           fails,
		"row.order.lines.sortBy(l, l.price)":             sif.JSON("[3,2,1]"),
		"row.order.lines.sortBy(l, -l.price)[0].price":   sif.Decimal("10.00"),
		"row.order.gifts.sortBy(l, l.price)":             sif.JSON("[]"),
		"math.abs(-row.price)":                           sif.Decimal("0.10"),
		"math.abs(row.order.lines[1].big)":               fails,
		"math.ceil(row.price)":                           sif.Decimal("1"),
		"math.ceil(-row.price)":                          sif.Decimal("0"),
		"math.floor(-row.price)":                         sif.Decimal("-1"),
		"math.floor(row.big)":                            sif.Decimal("9999999999999999"),
		"math.round(2.5)":                                sif.Decimal("3"),
		"math.round(-2.345, 2)":                          sif.Decimal("-2.35"),
		"math.round(-0.004, 2)":                          sif.Decimal("0.00"),
		"math.round(row.weight)":                         2.0,
		"math.round(row.price, -1)":                      fails,
		"math.least(row.price, 1)":                       sif.Decimal("0.10"),
		"math.greatest(1, row.price)":                    sif.Decimal("1"),
		"math.least(row.price, row.big, 0.05)":           sif.Decimal("0.05"),
		"math.least(row.price, 5, row.quantity)":         sif.Decimal("0.10"),
		"math.greatest(0, row.price, row.quantity)":      sif.Decimal("3"),
		"math.greatest(0, 1, row.quantity)":              int64(3),
		"math.greatest(row.order.lines.map(l, l.price))": sif.Decimal("10.00"),
		"math.greatest(row.order.lines.map(l, l.big))":   fails,
		"math.least(row.order.gifts.map(l, l.price))":    fails,
	} {
		p, err := c.Compile(line, text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		got, err := p.Eval(vars)
		if err != nil {
			got = fails
		}
		if got != want {
			t.Errorf("%s = %#v, %v; want %#v", text, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	c, line, _ := fixture(t)
	for text, want := range map[string]string{
		"${row.prise > 0}":                    `Line has no property "prise". Did you mean price?`,
		"${row.order.plced}":                  `Order has no property "plced". Did you mean placed?`,
		"${price > 0}":                        "Did you mean row.price?",
		"${caller.usr}":                       "Did you mean user?",
		"${row.size == 'smal'}":               `size is never "smal". Did you mean small?`,
		"${row.size in ['huge']}":             `size is never "huge"`,
		"${row.order == 7}":                   "compare its key",
		"${row.order.placed == '2024-01-01'}": "date('2024-03-01')",
		"${row.note * 2}":                     "no matching overload",
		"${row.price":                         "never closed",
		"${env.HOME}":                         "URLs, headers and secrets only",
	} {
		if _, err := c.Over(line).Template(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestConditionsThatCannotBeEvaluatedFail(t *testing.T) {
	c, line, vars := fixture(t)
	ten := "[0,1,2,3,4,5,6,7,8,9]"
	for _, text := range []string{
		"row.price / 0 > 1", "row.gift.placed < today", "row.note.startsWith('a')", "row.note > 'a'",
		strings.Repeat(ten+".all(x, ", 7) + "x >= 0" + strings.Repeat(")", 7),
	} {
		p, err := c.Compile(line, text)
		if err != nil {
			t.Fatal(err)
		}
		if holds, err := p.Holds(vars); holds || err == nil {
			t.Errorf("%s = %v, %v; want an error", text, holds, err)
		}
	}
}

func TestReadsMissesNoPropertyOfTheRow(t *testing.T) {
	c, line, vars := fixture(t)
	for text, want := range map[string]string{
		"row.price":                     "price",
		"old.price":                     "",
		"row.order.placed":              "order",
		"(true ? row : old).price":      "price",
		"[row].map(r, r.price)[0]":      "price",
		"{'r': row}.r.price":            "price",
		"has(row.note) ? row.size : ''": "note size",
	} {
		p, err := c.Compile(line, text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got := strings.Join(p.Reads, " "); got != want {
			t.Errorf("%s reads %q, want %q", text, got, want)
		}
	}
	// Without its type a row gives no values, so nothing is read unnoticed.
	for _, text := range []string{"dyn(row).price", "dyn(row)['price']", "[row, 1][0].price", "entity.Line{}.price"} {
		if p, err := c.Compile(line, text); err == nil {
			if value, err := p.Eval(vars); err == nil {
				t.Errorf("%s gives %v, and reads %q", text, value, p.Reads)
			}
		}
	}
}

// An unreadableRow is a row whose store does not answer.
type unreadableRow struct{ testRow }

func (unreadableRow) Value(*ontology.Property) (sif.Value, error) {
	return nil, errors.New("no answer")
}

func TestRowsThatCannotBeReadAreNeitherEqualNorUnequal(t *testing.T) {
	c, line, vars := fixture(t)
	vars.Old = unreadableRow{testRow{entity: line}}
	for _, text := range []string{"row == old", "row != old"} {
		p, err := c.Compile(line, text)
		if err != nil {
			t.Fatal(err)
		}
		if holds, err := p.Holds(vars); err == nil {
			t.Errorf("%s is %t, want an error", text, holds)
		}
	}
}
