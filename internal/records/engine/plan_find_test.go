package engine_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// openClinic returns two patients with a visit each, under some further lines of the descriptor.
func openClinic(t *testing.T, descriptor string) *trial.Domain {
	const clinic = `entities:
  Patient:
    key: ssn
    properties: {ssn: string, name: string}
  Visit:
    properties:
      fee: integer
      secret: integer
    relations: {patient: {to: Patient, inverse: visits}}
    measures: {secrets: {fn: sum, field: secret}}
    derived: {doubled: {fn: multiply, of: [secret, 2]}}`
	files := map[string]string{"o.yaml": clinic, "domain.yaml": "name: Clinic\nontology: o.yaml\n" + descriptor}
	d := trial.Load(t, files, nil, func(c source.Config) source.Source {
		s, err := source.Serve(trial.MemTables(c))(t.Context(), c)
		if err != nil {
			t.Fatal(err)
		}
		return s
	})
	for i, name := range []string{"Ann", "Bob"} {
		d.Must(t, fmt.Sprintf(`[{"op": "create", "entity": "Patient", "data": {"ssn": "ssn-%d", "name": %q}}]`, i, name))
		d.Must(t, fmt.Sprintf(`[{"op": "create", "entity": "Visit", "data": {"patient": "ssn-%d", "fee": %d, "secret": 7}}]`, i, 10+i))
	}
	return d
}

func TestALaterFindSeesThePageThatAnEarlierOneReturns(t *testing.T) {
	d := openClinic(t, "")
	const batch = `[{"op": "find", "entity": "Patient", "as": "page", %s "limit": 1, "after": %q},
		{"op": "find", "entity": "Visit", "fields": ["fee"], "filters": {"patient": {"in": {"from": "page", "field": "ssn"}}}}]`
	next := d.Must(t, fmt.Sprintf(batch, `"fields": ["ssn"],`, "")).Results[0].Next
	d.Expect(t, fmt.Sprintf(batch, `"fields": ["ssn"],`, next), `[{"fee":11}]`)
	d.Expect(t, fmt.Sprintf(batch, "", next), "refused malformed")
}

func TestASingleValueHasNoPages(t *testing.T) {
	openClinic(t, "").Expect(t, `[{"op": "find", "entity": "Visit", "aggregate": {"fn": "count"}, "after": "x"}]`, "refused malformed")
}

func TestMistakesBeyondThoseShownStillStopPlanning(t *testing.T) {
	d := openClinic(t, "")
	wrong := `{"op": "find", "entity": "Visit", "fields": [` + strings.Repeat(`"nothing",`, 120) + `"id"]}`
	r := d.Submit(t.Context(), trial.Batch(wrong, `{"op": "find", "entity": "Visit", "compute": [{"as": "part", "fn": "share"}]}`))
	if r.Status != sif.Refused || len(r.Errors) != 100 {
		t.Errorf("got %s with %d errors", r.Status, len(r.Errors))
	}
}

func TestTheHintForAPathThroughSeveralListsRuns(t *testing.T) {
	d := openClinic(t, "")
	r := d.Submit(t.Context(), `[{"op": "find", "entity": "Visit", "filters": {"patient.visits.patient.visits.patient.name": "Bob"}}]`)
	_, steps, _ := strings.Cut(r.Errors[0].Hint, "use ")
	steps, _, _ = strings.Cut(steps, ". To count")
	found := d.Must(t, `[{"op": "find", "entity": "Visit", `+strings.Replace(steps, "…", `"Bob"`, 1)+`}]`).Results[0].Rows
	if len(found) != 1 || found[0].Get("fee") != int64(11) {
		t.Errorf("%s gives %v", steps, found)
	}
}

func TestACursorShowsNoKeyThatTheAuthorizerWasNotAskedAbout(t *testing.T) {
	d := openClinic(t, "")
	d.Authorizers = append(d.Authorizers, func(_ context.Context, plan sif.Plan) (sif.Ruling, error) {
		return sif.Ruling{Allow: !slices.ContainsFunc(plan.Uses, func(u sif.Use) bool { return slices.Contains(u.Fields, "ssn") })}, nil
	})
	d.Limit(limit.Defaults())
	d.Expect(t, `[{"op": "find", "entity": "Patient", "fields": ["ssn"]}]`, "refused forbidden")
	for _, batch := range []string{
		`[{"op": "find", "entity": "Patient", "fields": ["name"], "limit": 1, "after": %q}]`,
		`[{"op": "find", "entity": "Patient", "as": "all"}, {"op": "find", "from": "all", "fields": ["name"], "limit": 1, "after": %q}]`,
	} {
		results := d.Must(t, fmt.Sprintf(batch, "")).Results
		next := results[len(results)-1].Next
		if content, _ := base64.RawURLEncoding.DecodeString(next); strings.Contains(string(content), "ssn-") {
			t.Errorf("the cursor holds %q", content)
		}
		d.Expect(t, fmt.Sprintf(batch, next), `[{"name":"Bob"}]`)
	}
}

func TestFollowingARelationUsesThePropertyThatRefers(t *testing.T) {
	d := openClinic(t, "")
	d.Authorizers = append(d.Authorizers, func(_ context.Context, plan sif.Plan) (sif.Ruling, error) {
		return sif.Ruling{Allow: !slices.ContainsFunc(plan.Uses, func(u sif.Use) bool { return u.Entity == "Visit" && slices.Contains(u.Fields, "patient") })}, nil
	})
	d.Limit(limit.Defaults())
	d.Must(t, `[{"op": "find", "entity": "Visit", "fields": ["fee"]}, {"op": "find", "entity": "Patient"}]`)
	for _, find := range []string{
		`"Visit", "fields": ["patient.ssn"]`,
		`"Visit", "fields": ["fee"], "relations": ["patient"]`,
		`"Patient", "relations": [{"rel": "visits", "fields": ["fee"]}]`,
		`"Patient", "aggregate": {"by": ["name"], "fn": "sum", "field": "visits.fee"}`,
	} {
		d.Expect(t, `[{"op": "find", "entity": `+find+`}]`, "refused forbidden")
	}
}

func TestNoPartOfAQuestionReadsAHiddenProperty(t *testing.T) {
	d := openClinic(t, `defaultRole: staff
roles:
  staff: {allow: {"*": {verbs: ["*"]}}}
  clerk: {allow: {Patient: {verbs: [find]}, Visit: {verbs: [find], hide: [secret]}}}`)
	for _, find := range []string{
		`"entity": "Visit", "filters": {"fee": {"gt": {"field": "@"}}}`,
		`"entity": "Visit", "compute": [{"as": "x", "fn": "abs", "of": ["@"]}]`,
		`"entity": "Visit", "compute": [{"as": "x", "fn": "case", "cases": [{"filters": {"@": 7}, "value": 1}]}]`,
		`"entity": "Visit", "compute": [{"as": "x", "fn": "rowNumber", "per": ["@"]}]`,
		`"entity": "Visit", "having": {"@": 7}`,
		`"entity": "Patient", "aggregate": {"by": ["visits.@"]}`,
		`"entity": "Patient", "aggregate": {"measures": [{"as": "x", "fn": "count", "filters": {"visits.@": 7}}]}`,
		`"entity": "Visit", "as": "a"}, {"op": "find", "from": "a", "fields": ["@"]`,
		`"entity": "Visit", "as": "a"}, {"op": "find", "entity": "Visit", "filters": {"fee": {"in": {"from": "a", "field": "@"}}}`,
		`"entity": "Visit", "aggregate": {"measures": [{"as": "secrets"}]}`,
	} {
		for _, name := range []string{"secret", "doubled"} {
			batch := `[{"op": "find", ` + strings.ReplaceAll(find, "@", name) + `}]`
			d.Caller.Role = "staff"
			d.Must(t, batch)
			d.Caller.Role = "clerk"
			if r := d.Submit(t.Context(), batch); r.Status != sif.Refused {
				t.Errorf("%s: %s", batch, trial.Gist(t, r))
			}
		}
	}
}
