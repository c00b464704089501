package tools_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/internal/surface/tools"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestALargeDomainIsSearchedByWord(t *testing.T) {
	dir := testspace.Dir(t, "vet")
	ontology := `entities:
  ShipmentCategory: {properties: {name: string, secretMargin: decimal}}
  Parcel: {description: One box of a shipment, properties: {trackingNumber: string}, measures: {boxes: {fn: count}}}
`
	for i := range 900 {
		ontology += fmt.Sprintf("  LedgerTable%d: {description: Entries of one ledger, properties: {amount: decimal}}\n", i)
	}
	w := testspace.Open(t, dir, app.Options{})
	testspace.Write(t, dir, "domains/large/domain.yaml", `{name: Large, ontology: large.yaml, roles: {clerk: {allow: {"*": {verbs: [find]}, ShipmentCategory: {verbs: [find], hide: [secretMargin]}}}}}`)
	testspace.Write(t, dir, "domains/large/large.yaml", ontology)
	d := testspace.Domain(t, w, "large")
	for search, want := range map[string]string{
		"shipments": "[ShipmentCategory Parcel] of 2", "categories": "[ShipmentCategory] of 1", "traking number": "[Parcel] of 1", "boxes": "[Parcel] of 1",
		"margin": "[] of 0", "ledger 77": "[LedgerTable77 LedgerTable0] of 900", "": "[ShipmentCategory Parcel] of 902",
	} {
		result := tools.For(d, d.DefaultRole).Call(t.Context(), testspace.As(d, "", ""), "describe_domain", json.RawMessage(`{"search":"`+search+`"}`), false)
		var v describe.Domain
		testspace.Must(t, json.Unmarshal(result.JSON, &v))
		var first []string
		for _, o := range v.Outline[:min(2, len(v.Outline))] {
			first = append(first, o.Name)
		}
		if got := fmt.Sprint(first, " of ", len(v.Outline)+v.Cut); got != want || len(result.JSON) >= 40_000 {
			t.Errorf("%q gives %s in %d bytes, not %s", search, got, len(result.JSON), want)
		}
	}
}
