package memory_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func (s *site) search(text string, limit int) sif.Hits {
	s.t.Helper()
	hits, err := s.Search(s.t.Context(), s.agent, text, memory.SearchOptions{Limit: limit})
	testspace.Must(s.t, err)
	return hits
}

// found spells the results.
func (s *site) found(text string) string {
	s.t.Helper()
	hits := s.search(text, 0)
	names := []string{}
	for _, h := range hits.Results {
		names = append(names, strings.TrimPrefix(h.URI, "https://fleet.example/"))
	}
	return strings.Join(names, " ")
}

func TestSearch(t *testing.T) {
	s := fleet(t)
	s.commit(`
:pad rdfs:label "note pad" . :hyphen rdfs:label "ink-jet printer" . :slash rdfs:label "TCP/IP stack" .
:cafe rdfs:label "Café Zoë" . :street rdfs:label "Hauptstraße" . :moscow rdfs:label "Московский вокзал"@ru .
:beijing rdfs:label "北京大学图书馆"@zh . :tokyo rdfs:label "東京タワー"@ja .
:z rdfs:label "anchor" . :a rdfs:comment "anchor" . :typo rdfs:label "anchar" .
:both rdfs:label "rope", "rope ladder" ; rdfs:comment "A rope of hemp." . :alt skos:altLabel "windlass" .
:cat rdfs:label "cat" . :long rdfs:label "navigation" . :n1 rdfs:label "berth 1234" .
:c rdfs:label "C" . :cpp rdfs:label "C++" . :csharp rdfs:label "C#" . :houses rdfs:label "Häuser"@de . :who rdfs:label "The Who" .`, "")
	for text, want := range map[string]string{
		"pads": "pad", "ink/jet": "hyphen", "ink jet": "hyphen", "ink-jet": "hyphen", "jet": "hyphen", "tcp/ip": "slash", "ip": "slash",
		"cafe zoe": "cafe", "CAFÉ": "cafe", "Cafe\u0301": "cafe", "hauptstrasse": "street",
		"МОСКОВСКИЙ": "moscow", "вакзал": "moscow", "大学": "beijing", "图书馆": "beijing", "タワー": "tokyo", "学大": "",
		"anchor": "z a", "anchoring": "z a", "anchir": "typo z a", "rope": "both", "ladder hemp": "both", "windlass": "alt",
		"cut": "", "rape": "both", "rapa": "", "navigatoin": "long", "nevigetion": "long", "nevigetian": "", "1235": "",
		"rope windlass zzzz": "alt both", "navigatio": "long", "windl": "alt", "atlantis": "atlantis", "vessel": "Vessel",
		"c": "c", "c++": "cpp", "C#": "csharp", "haus": "houses", "вокзалы": "moscow", "who has the cat?": "cat", "the who": "who",
		`"); DROP (*`: "",
	} {
		equal(t, text, s.found(text), want)
	}
	equal(t, "the matched text", s.search("hemp", 0).Results[0].Match, "A rope of hemp.")
	_, err := s.Search(t.Context(), s.agent, " -- ", all)
	equal(t, "no words", fault.KindOf(err), fault.Malformed)

	s.commit(`:pad rdfs:label "jotter" ; rdfs:comment "`+strings.Repeat("Lined paper. ", 200)+`Recycled." .`, `:pad rdfs:label "note pad" .`)
	equal(t, "a retracted label", s.found("pad")+s.another().found("pad"), "")
	equal(t, "its successor", s.found("jotter"), "pad")
	if match := s.search("recycled", 0).Results[0].Match; len(match) > 320 || !strings.Contains(match, "Recycled") {
		t.Errorf("the match in a long text is %q", match)
	}
}

func TestOpensWeighAndFade(t *testing.T) {
	t.Parallel()
	now := time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
	s := open(t, testspace.Dir(t, "testdata/fleet"), "fleet", app.Options{Now: func() time.Time { return now }})
	s.commit(`:a rdfs:label "buoy" . :b rdfs:label "buoy" . :c rdfs:comment "buoy" .`, "")
	unweighted := s.search("buoy", 0).Results
	expect := func(s *site, what string, resource int, weight float64) {
		t.Helper()
		want := weight * unweighted[resource].Score
		for _, h := range s.search("buoy", 0).Results {
			if h.URI[len(h.URI)-1] == "abc"[resource] && math.Abs(h.Score-want) > 1e-6 {
				t.Errorf("%s: the score is %v, want %v", what, h.Score, want)
			}
		}
	}
	for range 20 {
		expect(s, "after searches", 0, 1)
	}
	s.expect("SELECT * { GRAPH <ontogate://usage> { ?s ?p ?o } }", "")
	equal(t, "a tie", s.found("buoy"), "a b c")

	for range 5 {
		s.describe(":b")
	}
	expect(s, "after five opens", 1, 1.5)
	equal(t, "the one best", s.search("buoy", 1).Results[0].URI, "https://fleet.example/b")
	now = now.Add(30 * 24 * time.Hour)
	expect(s, "a half-life later", 1, 1+2.5/7.5)

	// Each process adds its own opens to the store, the last of them as it closes.
	other := s.another()
	other.describe(":b")
	testspace.Must(t, s.FlushUsage(t.Context()))
	testspace.Must(t, other.d.Workspace.Close())
	s.expect("SELECT ?s { GRAPH <ontogate://usage> { ?s og:score ?n FILTER (?n = 3.5) } }", ":b")
	expect(s, "with another's open", 1, 1+3.5/8.5)

	for range 2000 {
		s.describe(":c")
	}
	expect(s, "after very many opens", 2, 1+2000.0/2005)

	lasting := open(t, s.d.Workspace.Dir, "fleet", app.Options{
		Now: func() time.Time { return now.AddDate(10, 0, 0) }, Env: testspace.Env(map[string]string{"ONTOGATE_SEARCH_VIEW_HALF_LIFE": "0"}),
	})
	expect(lasting, "without decay", 1, 1+3.5/8.5)
}
