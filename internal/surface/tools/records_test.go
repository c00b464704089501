package tools_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/tools"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestLargeResultIsCutAtARowAndMarked(t *testing.T) {
	w := testspace.Open(t, testspace.Dir(t, "legal"), app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_LIMITS_RESULT_BYTES": "2KB"})})
	d := testspace.Domain(t, w, "legal")
	result := tools.For(d, d.DefaultRole).Call(t.Context(), testspace.As(d, "", ""), "read_sif",
		json.RawMessage(`[{"op": "find", "entity": "TimeEntry"}, {"op": "find", "entity": "Staff", "fields": ["name"]}]`), true)
	var r sif.Response
	testspace.Must(t, json.Unmarshal(result.JSON, &r))
	entries := r.Results[0]
	staff := r.Results[1]
	if len(result.JSON) > 2000 || len(result.JSON) < 1700 || len(entries.Rows)+entries.Cut != 17 || !entries.More || len(staff.Rows) != 6 || staff.More {
		t.Errorf("got %d bytes: %s", len(result.JSON), result.JSON)
	}
	if len(result.Batch.Results[0].Rows) != 17 || len(result.Batch.Trace) == 0 || strings.Contains(string(result.JSON), "SELECT") {
		t.Errorf("the whole answer is %s", testspace.JSON(t, result.Batch))
	}
	rest := tools.For(d, d.DefaultRole).Call(t.Context(), testspace.As(d, "", ""), "read_sif", json.RawMessage(`[{"op": "find", "entity": "TimeEntry", "after": "`+entries.Next+`"}]`), false)
	if got, want := testspace.JSON(t, rest.Batch.Results[0].Rows), testspace.JSON(t, result.Batch.Results[0].Rows[len(entries.Rows):]); got != want {
		t.Errorf("after the cut come %s, not %s", got, want)
	}
}

func TestAnnotationsFollowTheRole(t *testing.T) {
	dir := testspace.Dir(t, "vet", "legal")
	testspace.Edit(t, dir, "domains/vet/domain.yaml", "roles:", "roles:\n  reader: {allow: {Pet: {verbs: [find]}}}\n  clerk: {allow: {Owner: {verbs: [create]}}}")
	w := testspace.Open(t, dir, app.Options{})
	for caller, want := range map[[2]string][3]bool{
		{"vet", "reader"}: {true, false, false}, {"vet", "clerk"}: {false, false, false}, {"vet", "staff"}: {false, true, false}, {"legal", "manager"}: {false, true, true},
	} {
		d := testspace.Domain(t, w, caller[0])
		if submit := tools.For(d, d.Role(caller[1])).Tools[0]; [3]bool{submit.ReadOnly, submit.Destructive, submit.OpenWorld} != want {
			t.Errorf("%v: %s is read-only %t, destructive %t, open %t", caller, submit, submit.ReadOnly, submit.Destructive, submit.OpenWorld)
		}
	}
}
