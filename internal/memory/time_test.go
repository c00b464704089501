package memory_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestChangesAreListedBriefly(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	s := open(t, testspace.Dir(t, "testdata/fleet"), "fleet", app.Options{Now: func() time.Time { return now }})
	first := s.commit(harbour+":ada :tons 5 .", "")
	now = now.AddDate(0, 0, 1)
	second := s.approve(s.propose(sif.Facts{TTL: ":ada :tons 6 .", Retract: ":ada :tons 5 .", Reason: "weighed"}).Proposal).ID
	for _, since := range []string{"2026-03-02", first, "1h", "2026-03-01 12:00:01"} {
		list, err := s.Changes(t.Context(), s.agent, since, 0)
		testspace.Must(t, err)
		equal(t, since, testspace.JSON(t, list),
			`{"changes":[{"id":"`+second+`","at":"2026-03-02T12:00:00Z","by":"bot","approvedBy":"ann","reason":"weighed","added":[":ada :tons 6"],"retracted":[":ada :tons 5"]}]}`)
	}
	list, err := s.Changes(t.Context(), s.agent, "", 1)
	testspace.Must(t, err)
	contains(t, testspace.JSON(t, list), `:oslo a :Port ; rdfs:label \"Oslo\"`, "and 1 more statements", `"next":"`+first)
	_, err = s.QueryAsOf(t.Context(), s.agent, "ASK {}", "last Tuesday")
	contains(t, fmt.Sprint(err), "neither a time nor a change")
}

func TestAnEditRebuildsTheGraphOnlyIfItMust(t *testing.T) {
	testmode.Slow(t)
	s := notebook(t, false, app.Options{})
	var notes strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&notes, "og:note-n%d a og:Note ; og:text 'Note %[1]d' .", i)
	}
	s.commit(notes.String(), "")
	w := s.d.Workspace
	next := func(file, old, with string) *site {
		testspace.Edit(t, w.Dir, "domains/team/"+file, old, with)
		edited := *s
		testspace.Eventually(t, "the edit is served", func() bool {
			edited.d = testspace.Domain(t, w, "team")
			edited.Memory, _ = edited.d.Graph()
			if edited.Held() == 0 {
				t.Fatal("a version is served before its graph is there, so a read would wait")
			}
			return edited.d != s.d
		})
		return &edited
	}
	before := s
	s = next("team_prompt.txt", "online shop", "online store")
	held := before.Held()
	s.commit(`service:auth t:alias "sso" .`, "")
	equal(t, "the two versions share one graph", before.Held() > held && before.Held() == s.Held(), true)

	before = s
	s = next("memory/ontology.rules", "[subClass:", "[(?s t:owner ?t) -> (?t t:runs ?s)]\n[subClass:")
	s.expect("SELECT ?t { ?t t:runs service:auth }", "team:platform")
	before.expect("SELECT ?t { ?t t:runs service:auth }", "")
}
