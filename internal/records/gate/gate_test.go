package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func TestEachKindOfSourceHasItsCommitter(t *testing.T) {
	managed := &domain.Source{Config: source.Config{URL: "postgres://db", Managed: true}}
	adopted := &domain.Source{Config: source.Config{URL: "postgres://db"}, Receipts: "receipts"}
	for s, want := range map[*domain.Source]committer{
		managed: receiptCommitter{managed},
		adopted: receiptCommitter{adopted},
		{Config: source.Config{URL: "postgres://db"}}:             attemptCommitter{},
		{Config: source.Config{URL: domain.Graph, Managed: true}}: memoryCommitter{},
	} {
		if got := committerFor(s); got != want {
			t.Errorf("%+v: got %T", s, got)
		}
	}
}

func TestAnIdempotencyKeyIsItsCallersOwn(t *testing.T) {
	run := func(user, role, reason, entity string) *batchRun {
		r := &batchRun{who: access.Principal{Caller: sif.Caller{User: user, Role: role}}}
		r.request.Batch = sif.Batch{IdempotencyKey: "k", Reason: reason, Operations: []sif.Op{{Op: sif.Create, Entity: entity}}}
		r.setIdempotencyID()
		return r
	}
	first := run("ann", "staff", "once", "Tag")
	stored := &idempotencyRecord{ID: first.idempotencyID, BatchHash: first.batchHash}
	if run("bo", "staff", "", "Tag").idempotencyID == stored.ID || run("anns", "taff", "", "Tag").idempotencyID == stored.ID {
		t.Error("two callers share a key")
	}
	if _, err := run("ann", "staff", "again", "Tag").repeat(stored); err != nil {
		t.Errorf("a retry with another reason: %v", err)
	}
	if _, err := run("ann", "staff", "once", "Order").repeat(stored); err == nil {
		t.Error("other operations got the first answer")
	}
}

func TestARepeatedWriteIsADifference(t *testing.T) {
	pin := engine.Pin{Kind: engine.PinWrite, Op: sif.Update, Row: engine.RowRef{Entity: "Tag", Key: "1"}}
	other := engine.Pin{Kind: engine.PinRead, Row: pin.Row, Property: "name", Old: `"a"`}
	b := &proposalBody{Fingerprint: engine.Fingerprint{pin, other}}
	if d := b.compare(&rehearsal{Outcome: new(engine.Outcome), fingerprint: engine.Fingerprint{other, pin}}); d != nil {
		t.Errorf("the same pins in another order: %v", d.allLines())
	}
	got := b.compare(&rehearsal{Outcome: new(engine.Outcome), fingerprint: engine.Fingerprint{pin, pin}}).allLines()
	if want := []string{`reviewed: Tag 1: name is "a"`, "now: update Tag 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAProposalOfFormat1KeepsItsFactsAndItsRights(t *testing.T) {
	s := &review.Stored{Body: []byte(`{"format": 1, "request": {"batch": {"operations": []}, "action": "tell"},
		"facts": ["transition Tag 1 by Close"], "actions": ["tell: mail to ann@x"]}`)}
	var err error
	if s.Body, err = editBody(s, func(*proposalBody) {}); err != nil { // as an aborted attempt stores it again
		t.Fatal(err)
	}
	b, err := decodeBody(s)
	if err != nil || b.Request.Rights != engine.AuthorRights || describeDelivery(b.Deliveries[0].Delivery, false) != "tell" {
		t.Fatalf("got %+v, %v", b, err)
	}
	for to, stale := range map[string]bool{"ann@x": false, "eve@x": true} {
		run := &rehearsal{
			fingerprint: engine.Fingerprint{{Kind: engine.PinWrite, Op: sif.Transition, Transition: "Close", Row: engine.RowRef{Entity: "Tag", Key: "1"}}},
			Outcome:     &engine.Outcome{Deliveries: []engine.Delivery{{Action: "tell", Mail: &engine.Mail{To: []string{to}}}}},
		}
		if d := b.compare(run); (d != nil) != stale {
			t.Errorf("a mail to %s: got %v", to, d.allLines())
		}
	}
}

func TestNewerFormatsAreRefused(t *testing.T) {
	_, ofBody := decodeBody(&review.Stored{Body: fmt.Appendf(nil, `{"format": %d}`, bodyFormat+1)})
	_, ofReceipt := decodeReceipt(fmt.Appendf(nil, `{"format": %d}`, packedFormat+1))
	for _, err := range []error{ofBody, ofReceipt} {
		if err == nil || !strings.Contains(err.Error(), "upgrade ontogate") {
			t.Errorf("got %v", err)
		}
	}
}

func TestErrorsThatOnlyFollowFromAParseErrorAreLeftOut(t *testing.T) {
	at := func(index int, path string, code sif.Code) *sif.Error {
		return &sif.Error{Index: &index, Path: path, Code: code}
	}
	malformed := sif.Errors{at(1, "filters", sif.Malformed)}
	planned := sif.Errors{at(0, "filters", sif.TargetRequired), at(1, "filters", sif.InvalidValue), at(1, "", sif.TargetRequired), at(1, "data.x", sif.UnknownField)}
	if got := mergeErrors(malformed, planned); !slices.Equal(got, sif.Errors{planned[0], malformed[0], planned[3]}) {
		t.Errorf("got %v", got)
	}
}

func TestSummarize(t *testing.T) {
	o, err := ontology.Parse("shop.ontology.yaml", []byte("entities: {Line: {properties: {quantity: decimal, amount: decimal}}}"))
	if err != nil {
		t.Fatal(err)
	}
	change := func(op sif.Verb, entity string) sif.Change { return sif.Change{Op: op, Entity: entity, Label: "100%"} }
	worth := func(amount string) *sif.Row {
		return &sif.Row{Names: []string{"quantity", "amount"}, Values: []sif.Value{"1.00", amount}}
	}
	line := change(sif.Update, "Line")
	deleted := sif.Change{Op: sif.Delete, Entity: "Line", Before: worth("0.10")}
	repriced := func(id int64, from, to string) sif.Change {
		return sif.Change{Op: sif.Update, Entity: "Line", Key: sif.Row{Names: []string{"id"}, Values: []sif.Value{id}}, Before: worth(from), After: worth(to)}
	}
	deletes := []sif.Change{line, change(sif.Delete, "A"), change(sif.Delete, "B"), change(sif.Delete, "C"), deleted, deleted}
	for want, changes := range map[string][]sif.Change{
		"Issue Invoice INV-7, update 2 Line": {line, {Op: sif.Transition, Transition: "Issue", Entity: "Invoice", Label: "INV-7"}, line},
		"link Product.tags":                  {{Op: sif.Link, Entity: "Product", Relation: "tags"}},
		"delete D 100%, update Line 100%, create A 100%, and 3 more changes": {
			line, change(sif.Create, "A"), change(sif.Create, "B"), change(sif.Create, "C"), change(sif.Create, "C"), change(sif.Delete, "D"),
		},
		"delete A 100%, delete B 100%, delete C 100%, and 3 more changes that delete 2": deletes,
		"delete 3 Line (amount 0.30)":          {deleted, deleted, deleted},
		"update Line (amount 400.00 → 40.00)":  {{Op: sif.Update, Entity: "Line", Before: worth("400.00"), After: worth("40.00")}},
		"update Line (amount by -20.00)":       {{Op: sif.Update, Entity: "Line", Before: worth("50.00"), After: worth("30.00"), Provisional: []string{"amount"}}},
		"update Line (amount by -40.00)":       {repriced(1, "40.00", "30.00"), repriced(1, "30.00", "0.00")},
		"update 2 Line (amount 70.00 → 30.00)": {repriced(1, "40.00", "30.00"), repriced(2, "30.00", "0.00")},
		"create A 100%, update Line":           {{Op: sif.Update, Entity: "Line", Cause: "restock"}, change(sif.Create, "A")},
	} {
		if got := Summarize(o, changes); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
