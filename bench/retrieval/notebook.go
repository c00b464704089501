package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/embedding"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/sif"
)

// A notebook is a workspace of notes, opened once without embeddings and once with them.
type notebook struct {
	words, fused ranker
	// waited is the time that the endpoint has taken, in nanoseconds.
	waited  atomic.Int64
	dir     string
	relay   *httptest.Server
	domains []*app.Domain
}

func newNotebook(ctx context.Context, texts []sample, endpoint embedding.Endpoint) *notebook {
	dir, err := os.MkdirTemp("", "ontogate-bench-")
	must(err)
	folder := filepath.Join(dir, app.DomainsDir, "notes")
	must(os.MkdirAll(folder, 0o700))
	must(os.WriteFile(filepath.Join(folder, "domain.yaml"), []byte("name: Notes\nmemory: {ontologies: notes.ttl}\n"), 0o600))
	must(os.WriteFile(filepath.Join(folder, "notes.ttl"), []byte("<https://example.org/Topic> a owl:Class ."), 0o600))
	n := &notebook{dir: dir}
	n.startRelay(endpoint.BaseURL)

	d := n.open(ctx, "", "")
	var ttl strings.Builder
	for i, s := range texts {
		fmt.Fprintf(&ttl, "og:note-%d a og:Note ; og:text %s ; og:source %q .\n", i, rdf.NewString(s.text), s.category)
	}
	who := d.Local(sif.Caller{User: "agent"}, app.CLI)
	response, err := graph(d).Propose(ctx, who, memory.Turtle(sif.Facts{TTL: ttl.String(), Reason: "From BANKING77."}))
	must(err)
	_, err = d.Inbox.Approve(ctx, who, response.Proposal, sif.Decision{})
	must(err)
	n.words = searcher(ctx, d)

	d = n.open(ctx, n.relay.URL, endpoint.Model)
	must(graph(d).Embed(ctx))
	n.fused = searcher(ctx, d)
	return n
}

func (n *notebook) startRelay(baseURL string) {
	target, err := url.Parse(baseURL)
	must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = n
	n.relay = httptest.NewServer(proxy)
}

// RoundTrip times the endpoint up to the head of its answer. The relay's own time is thus counted as the search's.
func (n *notebook) RoundTrip(request *http.Request) (*http.Response, error) {
	start := time.Now()
	defer func() { n.waited.Add(int64(time.Since(start))) }()
	return http.DefaultTransport.RoundTrip(request)
}

func (n *notebook) open(ctx context.Context, baseURL, model string) *app.Domain {
	env := map[string]string{"ONTOGATE_LIMITS_RATE": "1000000", "ONTOGATE_EMBEDDINGS_BASE_URL": baseURL, "ONTOGATE_EMBEDDINGS_MODEL": model}
	w, err := app.Open(ctx, n.dir, app.Options{Env: func(name string) (string, bool) { return env[name], env[name] != "" }})
	must(err)
	d, err := w.Acquire("notes")
	must(err)
	n.domains = append(n.domains, d)
	return d
}

func (n *notebook) close() {
	for _, d := range n.domains {
		must(d.Workspace.Close())
	}
	n.relay.Close()
	must(os.RemoveAll(n.dir))
}

func graph(d *app.Domain) *memory.Memory {
	m, err := d.Graph()
	must(err)
	return m
}

func searcher(ctx context.Context, d *app.Domain) ranker {
	who := d.Local(sif.Caller{User: "agent"}, app.CLI)
	return func(query string) (categories []string) {
		hits, err := graph(d).Search(ctx, who, query, memory.SearchOptions{Limit: depth})
		must(err)
		if len(hits.Notices) > 0 {
			must(fmt.Errorf("a search fell short: %s", hits.Notices))
		}
		for _, hit := range hits.Results {
			categories = append(categories, hit.Source)
		}
		return categories
	}
}
