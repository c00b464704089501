package memory_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func withEmbeddings(url string) app.Options {
	return app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_EMBEDDINGS_BASE_URL": url, "ONTOGATE_EMBEDDINGS_MODEL": "wordllama", "ONTOGATE_EMBEDDINGS_API_KEY": "key"})}
}

// A relay stands before the real endpoint, to count the texts that it is sent and to refuse some.
type relay struct {
	texts atomic.Int64
	down  atomic.Bool
	url   string
}

func newRelay(t *testing.T) *relay {
	target, err := url.Parse(testserver.Embeddings(t))
	testspace.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	r := new(relay)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		var asked struct{ Input []string }
		switch {
		case r.down.Load() || json.Unmarshal(body, &asked) != nil || request.Header.Get("Authorization") != "Bearer key":
			w.WriteHeader(http.StatusServiceUnavailable)
		case bytes.Contains(body, []byte("indigestible text")):
			w.WriteHeader(http.StatusBadRequest)
		default:
			r.texts.Add(int64(len(asked.Input)))
			request.Body = io.NopCloser(bytes.NewReader(body))
			proxy.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func TestSearchByMeaning(t *testing.T) {
	endpoint := newRelay(t)
	s := notebook(t, true, withEmbeddings(endpoint.url))
	first := func(s *site, text string) string { return s.uris(text, memory.SearchOptions{Limit: 1}) }
	shared := s.remember(sif.Note{Text: "Dogs are welcome in the office"}, sif.OK)
	refused := s.remember(sif.Note{Text: "An indigestible text"}, sif.OK)
	private := s.remember(sif.Note{Text: "I drink espresso", Private: true}, sif.OK)
	equal(t, "no word in common", first(s, "can I bring my puppy?"), shared.URI)
	equal(t, "a private note", first(s, "coffee"), private.URI)
	equal(t, "another's", strings.Contains(s.as("eve").uris("coffee", all), private.URI), false)
	equal(t, "a text that the endpoint refuses", first(s, "indigestible"), refused.URI)
	for _, key := range []string{"ADR-001", "ADR-002", "ADR-003", "ADR-004"} {
		equal(t, "a key", first(s, key), "decision:"+key)
	}
	equal(t, "a filter", s.uris("puppy", memory.SearchOptions{Class: "Person", Limit: 1})[:7], "person:")

	s.propose(sif.Facts{Forget: []string{private.URI}})
	var left int
	_, err := s.d.Workspace.DB.Get(t.Context(), "SELECT count(*) FROM ontogate_memory_vectors WHERE owner <> ''", nil, &left)
	testspace.Must(t, err)
	equal(t, "the vectors of a forgotten note", left, 0)

	sent := endpoint.texts.Load()
	equal(t, "in another process", first(s.another(), "can I bring my puppy?"), shared.URI)
	equal(t, "what that embeds: its query, and a probe beside the refused text", endpoint.texts.Load()-sent, 2)

	endpoint.down.Store(true)
	hits, err := s.Search(t.Context(), s.agent, "dog", memory.SearchOptions{Brief: true})
	testspace.Must(t, err)
	equal(t, "without the endpoint", hits.Results[0].URI, shared.URI)
	contains(t, fmt.Sprint(hits.Notices), "by words alone")
}

func readCSV(t *testing.T, name string) [][]string {
	text, err := os.ReadFile(filepath.Join(testserver.Dataset(t, "retrieval"), name))
	testspace.Must(t, err)
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	testspace.Must(t, err)
	return rows[1:]
}

// A text of BANKING77 is relevant to a query of the same category.
func TestTheFirstHitIsMostlyRelevant(t *testing.T) {
	texts := readCSV(t, "texts.csv")
	queries := readCSV(t, "queries.csv")
	s := fleet(t)
	var notes strings.Builder
	for i, row := range texts {
		fmt.Fprintf(&notes, "og:note-%d a og:Note ; og:text %s ; og:source %q .\n", i, rdf.NewString(row[0]), row[1])
	}
	s.commit(notes.String(), "")
	fused := open(t, s.d.Workspace.Dir, "fleet", withEmbeddings(testserver.Embeddings(t)))
	testspace.Must(t, fused.Embed(t.Context()))
	for searcher, least := range map[*site]float64{s: 0.74, fused: 0.83} {
		relevant := 0
		for _, q := range queries {
			if hits := searcher.recall(q[0], memory.SearchOptions{Limit: 1}); len(hits) > 0 && hits[0].Source == q[1] {
				relevant++
			}
		}
		share := float64(relevant) / float64(len(queries))
		t.Logf("%.3f, of at least %.2f", share, least)
		if share < least {
			t.Fail()
		}
	}
}
