package describe

import "github.com/ontogate/ontogate/sif"

// This file teaches a model how to find. Every request to a model carries it, so it has one short example for each idea.

func text() *Schema    { return Of("string", "") }
func filters() *Schema { return Of("object", "") }

func sortKeys() *Schema {
	return List(Object(map[string]*Schema{"field": text(), "dir": oneOf("", sif.Asc, sif.Desc)}, "field"), "")
}

// selection returns the fields that say which rows are meant.
func (w enums) selection() map[string]*Schema {
	step := Object(map[string]*Schema{
		"rel": oneOf("", w.relations...), "entity": text(), "filters": filters(), "either": List(filters(), ""), "fields": List(text(), ""),
		"sort": sortKeys(), "limit": Of("integer", ""), "match": oneOf("", sif.Some, sif.None, sif.Optional), "relations": List(filters(), ""),
	}, "rel")
	return map[string]*Schema{
		"filters": Of("object", `All must hold: {"born":null,"owner.name":{"contains":"lee"},"n":{"gte":1,"lt":9},"paid":{"gt":{"field":"due"}}}. `+
			`Operators: eq ne gt gte lt lte in notIn; has (JSON list); in any case contains notContains containsInOrder notContainsInOrder startsWith endsWith eqIgnoreCase. `+
			`Anywhere, a dot follows a to-one relation or enters JSON, and a date, "today" or "now" may end in :hour :day :week :month :quarter :year :weekday :hourOfDay :monthOfYear.`),
		"either":    List(filters(), "One must hold."),
		"relations": List(step, `Related rows, nested. Filter on a to-many here: a step with filters keeps only rows with a match; "fields":[] returns none.`),
	}
}

// question returns the fields that say what a find works out and returns.
func question() map[string]*Schema {
	operand := &Schema{AnyOf: []*Schema{text(), Of("number", ""), filters()}}
	measure := Object(map[string]*Schema{
		"as": text(), "fn": oneOf("", sif.MeasureFunctions()...), "field": text(), "p": Of("number", ""), "filters": filters(), "either": List(filters(), ""),
	}, "as")
	computed := Object(map[string]*Schema{
		"as": text(), "fn": oneOf("", sif.ComputeFunctions()...), "of": List(operand, ""), "unit": oneOf("", sif.Units()...), "places": Of("integer", ""),
		"cases": List(filters(), `[{"filters":{…},"value":"big"}]`), "else": operand, "per": List(text(), ""), "sort": sortKeys(),
	}, "as", "fn")
	return map[string]*Schema{
		"fields": List(text(), ""), "sort": sortKeys(), "limit": Of("integer", ""), "offset": Of("integer", ""),
		"after": Of("string", `The "next" of the page before.`),
		"aggregate": Object(map[string]*Schema{
			"by":   List(text(), "Groups; alone, distinct values."),
			"fill": Of("boolean", "Add missing periods."),
			"measures": List(measure, `{"as":"paid","fn":"sum","field":"orders.total","filters":{"orders.status":"paid"}}. `+
				`Paths may be to-many; each related row counts once. count: rows, or "field":"orders". A declared one: {"as":"revenue"}.`),
		}),
		"compute": List(computed, `{"as":"rate","fn":"divide","of":["late","total"]}. of: names (properties, measures, other as), numbers, dates, today, now, {"value":"text"}. `+
			`elapsed [from,to] and shift [date,-7] go by whole units. rank to max are windows over rows or groups, by sort, within per. Usable in filters, by, measures, having, sort.`),
		"having": Of("object", `Filters on the result: {"total":{"gt":9},"place":{"lte":3}}.`),
		"as":     Of("string", `Names this find for later ones: "from":"a" in place of entity, or as an operand {"from":"a","field":"x"}, one value or, with in, a column.`),
		"from":   text(),
	}
}
