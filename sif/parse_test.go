package sif_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/ontogate/ontogate/sif"
)

// A batch that is read is written so that it reads the same again, since a proposal keeps it as JSON.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"reason": "r", "dryRun": "true", "operations": [{"op": "find", "entity": "A", "filters": {"a.b": {"in": [1, "2"], "ne": null}}, "either": [{"c": 1.10}],
		  "relations": [{"rel": "r", "fields": [], "match": "none", "sort": {"field": "f", "dir": "desc"}}], "aggregate": {"fn": "sum", "field": "f", "by": ["d:month"]}, "limit": "5"}]}`,
		`[{"op": "create", "entity": "A", "as": "a", "data": {"j": {"x": [1]}, "n": 9007199254740993}, "resolve": {"r": {"filters": {"n": "x"}}}}]`,
		`[{"op": "update", "entity": "A", "ref": "a", "expect": 0, "data": {"n": {"add": -3}}}, {"op": "link", "relation": "r", "from": {"ref": "a"}, "to": {"entity": "B", "filters": {"k": 1}}}]`,
		`{"operations": "[{\"op\": \"transition\", \"entity\": \"A\", \"transition\": \"T\", \"filters\": \"{}\"}]"}`,
		"- {op: delete, entity: A, filters: {d: 2024-01-02}}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, parse := range []func([]byte) (sif.Batch, error){sif.Parser{}.JSON, sif.Parser{}.YAML} {
			batch, err := parse(data)
			if errs, ok := errors.AsType[sif.Errors](err); ok && len(errs) > 0 {
				continue
			} else if err != nil {
				t.Fatalf("%q: %v", data, err)
			}
			first, err := json.Marshal(batch)
			if err != nil {
				t.Fatalf("%q: %v", data, err)
			}
			again, err := sif.Parser{Nesting: 999}.JSON(first)
			if second, _ := json.Marshal(again); err != nil || string(second) != string(first) {
				t.Fatalf("%q was written as\n%s, and then as\n%s: %v", data, first, second, err)
			}
		}
	})
}

func TestResponseSurvivesJSON(t *testing.T) {
	const text = `{"status":"ok","results":[{"op":"find","entity":"A","rows":[{"z":"9007199254740993","a":[{"d":"1.10"}],"f":0.1}],"more":true,"truncated":["a"]},` +
		`{"op":"find","entity":"A","value":null},{"op":"update","entity":"A","count":0,"rows":[]}]}`
	var r sif.Response
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(r); err != nil || string(again) != text {
		t.Errorf("got %s, %v", again, err)
	}
}
