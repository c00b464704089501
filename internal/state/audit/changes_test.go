package audit_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

func TestManyChangesAreSealedAsFewAre(t *testing.T) {
	row := sif.Row{Names: []string{"id", "name"}, Values: []sif.Value{json.Number("7"), `"a" <b>`}}
	payload := audit.Payload{Source: "primary", Seen: []sif.Seen{{Entity: "Pet", Keys: []string{"7"}}}, Changes: slices.Repeat([]sif.Change{
		{Op: sif.Create, Entity: "Pet", Key: row, After: &row},
		{Op: sif.Create, Entity: "Pet", Key: row, After: &row, Label: "Rex", Provisional: []string{"id"}},
		{Op: sif.Create, Entity: "Pet", Key: row, After: &row, Cause: "stamp"},
		{Op: sif.Delete, Entity: "Pet", Key: row, Before: &row},
	}, 50)}
	entry := audit.Entry{Payload: &payload}
	var read audit.Payload
	if err := entry.Seal(); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(entry.Sealed.Text, &read); err != nil || !reflect.DeepEqual(read, payload) {
		t.Errorf("%v: %.600s", err, entry.Sealed.Text)
	}
}
