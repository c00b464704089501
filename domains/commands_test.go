package domains_test

import (
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestAVisitIsBilledOnce(t *testing.T) {
	s := site.At(t, testspace.Dir(t, "vet"), "vet", nil)
	s.Install()
	const bill = `{"op":"call","command":"bill_visit","args":{"visit":1}}`
	s.Expect(`{"op":"create","entity":"Treatment","data":{"visit":1,"name":"Wormer","price":7,"quantity":2}},`+bill,
		`[{"number":"INV-2025-0001","total":"14.00","issuedOn":"2025-06-02","owner":"ann@mail.example","status":"issued"}]`)
	s.Expect(bill, "refused guard_failed")
}

func TestAMattersTimeIsBilledOnce(t *testing.T) {
	s := site.At(t, testspace.Dir(t, "legal"), "legal", nil)
	s.Install()
	const (
		bill     = `{"op":"call","command":"bill_matter","args":{"matter":"MTR-2023-001"}}`
		unbilled = `{"op":"find","entity":"TimeEntry","filters":{"matter":"MTR-2023-001"},"aggregate":{"measures":["unbilled"]}}`
	)
	before := s.Send("[" + unbilled + "]").Results[0].Rows[0].Get("unbilled")
	if total := s.Expect(bill+","+unbilled, `[{"unbilled":"0.00"}]`).Results[0].Rows[0].Get("total"); total != before {
		t.Errorf("%v was unbilled, and the invoice comes to %v", before, total)
	}
	s.Expect(bill, "refused check_failed")
}
