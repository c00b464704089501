package sql

import (
	"cmp"
	"slices"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
)

func (d *postgres) columnAccess(c *layout.Column, existing *Column) columnAccess {
	const byCodePoint = `@ COLLATE "C"`
	cast := template("@::" + postgresTypes[c.Type])
	a := columnAccess{parameter: cast}
	if existing == nil {
		if c.Type == ontology.JSON {
			a.value = cast
		} else if c.Name == "" && c.Type.Textual() {
			a.order = byCodePoint
		}
		return a
	}
	base := existing.base
	switch {
	case c.Type == ontology.JSON && base == "array":
		a.value = "to_json(@)::text"
		a.write = arrayOfJSON
	case c.Type == ontology.JSON:
		a.value = "NULLIF(@::text, 'null')"
	case c.Type == ontology.UUID && base == "uuid":
	case c.Type.Textual() || c.Type == ontology.UUID:
		a.parameter = "@::text"
		a.setPostgresOwn(existing)
		if (base == "text" || base == "varchar") && !existing.inexactEquality {
			if !existing.sortsByCodePoint {
				a.order = byCodePoint
			}
			break
		}
		a.value = `(@::text COLLATE "C")`
		if base == "inet" { // whose cast adds /32
			a.value = `(abbrev(@) COLLATE "C")`
		}
		if base == "text" || base == "varchar" || base == "bpchar" || base == "citext" || (base == "enum" && c.Values != nil) {
			a.indexProbe = "@"
		}
	case c.Type == ontology.DateTime && (base == "timestamp" || base == "date"):
		a = columnAccess{parameter: "@::timestamp", zone: d.zone}
		if base == "date" {
			a.value = a.parameter
		}
	case c.Type == ontology.Integer && existing.Type.Numeric() && base != "money": // a cast would round a fraction, which is a misfit
	case base == "float4":
		a.value = template(cast.apply("@::text")) // 0.1 as it prints, not as it is stored
	case base == "money":
		a.value = "@::numeric"
	case c.Type == ontology.Boolean && base != "bool":
		a.value = "(@::integer <> 0)"
	case c.Type != existing.Type:
		a.value = cast
	}
	if c.Type.Temporal() && existing.Type.Temporal() {
		a.clampedValue = template("CASE @ WHEN 'infinity' THEN '" + lastMoment + "' WHEN '-infinity' THEN '" + firstMoment + "' ELSE " + a.value.apply("@") + " END")
	}
	return a
}

// postgresOwnTypes holds the types that read as text and have operators of their own, with the cast that cuts no value.
// An empty cast is the type's own name, which may need its schema.
var postgresOwnTypes = map[string]string{
	"text": "text", "bpchar": "bpchar", "citext": "", "name": "text",
	"enum": "", "uuid": "uuid", "time": "time", "timetz": "timetz", "interval": "interval",
	"inet": "inet", "cidr": "inet", "macaddr": "macaddr", "bit": "varbit", "varbit": "varbit", "ltree": "",
}

func (a *columnAccess) setPostgresOwn(existing *Column) {
	cast, hasOperators := postgresOwnTypes[existing.base]
	if !hasOperators {
		return
	}
	a.ownParameter = template("@::" + cmp.Or(cast, existing.Native))
	a.typeOrder = existing.collation == ""
	a.noMinMax = slices.Contains([]string{"uuid", "macaddr", "bit", "varbit", "ltree"}, existing.base)
	a.lowerIndexed = existing.lowerIndexed
}

func (d *postgres) asKey(key *Column) template {
	var own columnAccess
	own.setPostgresOwn(key)
	if key.qualifiedCollation == "" {
		return own.ownParameter
	}
	return "(" + own.ownParameter + " COLLATE " + template(key.qualifiedCollation) + ")"
}
