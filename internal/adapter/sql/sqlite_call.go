package sql

import (
	"encoding/json"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// SQLite has no exact arithmetic and no time zones, so it calls the functions of package formula, through ontogate_call.

// A sqliteCall is the first argument of ontogate_call, as JSON. It describes the others.
type sqliteCall struct {
	Fn    sif.Function `json:"fn"`
	Unit  sif.Unit     `json:"unit,omitempty"`
	Parts []string     `json:"parts,omitempty"`
	// Types holds that of the result, and then those of the arguments.
	Types []sqliteType `json:"types"`
}

type sqliteType struct {
	Type       ontology.Type `json:"type"`
	Scale      int           `json:"scale,omitempty"`
	MorePlaces bool          `json:"morePlaces,omitempty"`
}

// sqliteCuts cut the text of a date, or of a time in UTC, without a call.
var sqliteCuts = map[sif.Unit]template{sif.Day: "SUBSTR(@, 1, 10)", sif.Month: "(SUBSTR(@, 1, 7) || '-01')", sif.Year: "(SUBSTR(@, 1, 4) || '-01-01')"}

func (*sqlite) instant(_ *query, o operand) string { return o.exact() }

func (*sqlite) asText(expr string) string { return "CAST(" + expr + " AS TEXT)" }

func (d *sqlite) call(q *query, c source.Call, args []operand, result *ontology.Property) string {
	if cut := sqliteCuts[c.Unit]; c.Fn == source.Cut && cut != "" && (args[0].property.Type == ontology.Date || d.zone.String() == "UTC") {
		return cut.apply(args[0].exact())
	}
	described := sqliteCall{Fn: c.Fn, Unit: c.Unit, Parts: c.Parts, Types: []sqliteType{{result.Type, result.Scale, result.MorePlaces}}}
	values := make([]string, len(args))
	for i, arg := range args {
		p := c.Args[i].Property
		described.Types = append(described.Types, sqliteType{p.Type, p.Scale, p.MorePlaces})
		values[i] = q.normal(arg)
	}
	text, err := json.Marshal(described)
	q.fail(err)
	return "ontogate_call(" + q.bind(string(text)) + ", " + strings.Join(values, ", ") + ")"
}

// apply is ontogate_call. A stored value that is not of its type counts as null.
func (d *sqlite) apply(ctx sqlite3.Context, arg ...sqlite3.Value) {
	in, known := ctx.GetAuxData(0).(*formula.Invocation)
	if !known {
		in = d.invocation(arg)
		if in == nil {
			return
		}
		ctx.SetAuxData(0, in)
	}
	for i, f := range in.Args {
		in.Values[i] = nil
		if v, ok := parse(f.Property, []byte(textOf(arg[i+1]))); ok && arg[i+1].Type() != sqlite3.NULL {
			in.Values[i] = v
		}
	}
	switch v := d.argument(formula.Apply(*in)).(type) {
	case string:
		ctx.ResultText(v)
	case int64:
		ctx.ResultInt64(v)
	case float64:
		ctx.ResultFloat(v)
	}
}

// invocation reads the description of a call, or returns nil.
func (d *sqlite) invocation(arg []sqlite3.Value) *formula.Invocation {
	var c sqliteCall
	if len(arg) == 0 || json.Unmarshal(arg[0].RawText(), &c) != nil || !formula.Known(c.Fn) || len(c.Types) != len(arg) || formula.Arity(c.Fn) != len(arg)-1 {
		return nil
	}
	fields := make([]source.Field, len(c.Types))
	for i, t := range c.Types {
		fields[i].Property = &ontology.Property{Type: t.Type, Scale: t.Scale, MorePlaces: t.MorePlaces}
	}
	return &formula.Invocation{
		Call: source.Call{Fn: c.Fn, Unit: c.Unit, Parts: c.Parts, Args: fields[1:]}, Values: make([]sif.Value, len(fields)-1), Result: fields[0].Property, Zone: d.zone,
	}
}
