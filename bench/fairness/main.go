// Fairness measures the latency of a polite caller alone, and beside a greedy one of each kind.
// It fails if the polite one gets any error.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

var (
	binary   = flag.String("ontogate", "ontogate", "the program")
	postgres = flag.String("postgres", "", "an empty database")
	duration = flag.Duration("time", 20*time.Second, "for each side of each kind")
	only     = flag.String("only", "", "a pattern for the kinds to run")
)

const (
	// turns is how often quiet and greed take over from each other, so that both meet the same machine.
	turns = 4
	// politeInterval is the mean pause between two of the polite caller's requests.
	politeInterval = 8 * time.Millisecond
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A request is a POST under /api/domains/.
type request struct{ path, mediaType, body string }

func batch(domain, operations string) request {
	return request{domain + "/sif", "application/json", operations}
}

func lookup(domain string) request {
	return batch(domain, `[{"op": "find", "entity": "Item", "filters": {"id": 4711}}]`)
}

// A kind of greedy caller sends one request on several connections, again as soon as it has any answer.
type kind struct {
	name           string
	connections    int
	greedy, polite request
}

func kinds() []kind {
	const scan = `{"op": "find", "entity": "Item", "filters": {"name": {"contains": "zé"}}}`
	scans := strings.Repeat(scan+",", 198) + scan
	values := "[" + strings.Repeat("1,", 2_000_000) + "1]"
	join := request{"team/sparql", "application/sparql-query", "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i } ORDER BY ?c ?f ?i"}
	return []kind{
		{"a flood of lookups", 64, lookup("lite"), lookup("lite")},
		{"4 MB of values, as JSON", 8, batch("lite", values), lookup("lite")},
		{"the same, as YAML", 8, request{"lite/sif", "application/yaml", values}, lookup("lite")},
		{"refused batches of 3 MB", 8, batch("lite", `{"reason": "`+strings.Repeat("x", 3_000_000)+`", "operations": [`+scan+`]}`), lookup("lite")},
		{"a SPARQL cross join with ORDER BY", 8, join, lookup("lite")},
		{"scans on SQLite", 24, batch("lite", "["+scans+"]"), lookup("lite")},
		{"scans on PostgreSQL", 24, batch("pg", "["+scans+"]"), lookup("pg")},
		{"dry runs of a create and 199 scans, on SQLite", 8, batch("lite", `{"dryRun": true, "operations": [{"op": "create", "entity": "Item"}, `+scans+`]}`), lookup("lite")},
		{"writes for a receiver that hangs", 8, batch("hook", `[{"op": "create", "entity": "Call"}, {"op": "transition", "entity": "Call", "transition": "send"}]`), lookup("lite")},
	}
}

func main() {
	flag.Parse()
	w := newWorkspace()
	defer w.remove()
	fmt.Println("| greedy caller | connections | its answers | polite p99 alone | beside it | ratio | peak memory |\n|---|--:|---|--:|--:|--:|--:|")
	for _, k := range kinds() {
		if regexp.MustCompile(*only).MatchString(k.name) {
			k.measure(w)
		}
	}
}

func (k kind) measure(w *workspace) {
	s := w.serve()
	defer s.stop()
	polite := w.caller(s, "polite")
	greedy := w.caller(s, "greedy")
	polite.time(k.polite, time.Second)
	var alone, beside []time.Duration
	statuses := map[int]int{}
	var mu sync.Mutex
	for range turns {
		alone = append(alone, polite.time(k.polite, *duration/turns)...)
		ctx, hangUp := context.WithCancel(context.Background())
		var all sync.WaitGroup
		for range k.connections {
			all.Go(func() {
				for ctx.Err() == nil {
					status, _ := greedy.send(ctx, k.greedy)
					mu.Lock()
					statuses[status]++
					mu.Unlock()
				}
			})
		}
		beside = append(beside, polite.time(k.polite, *duration/turns)...)
		hangUp()
		all.Wait()
		time.Sleep(time.Second) // for the server to notice
	}
	var answers []string
	for _, status := range slices.Sorted(maps.Keys(statuses)) {
		if status != 0 {
			answers = append(answers, fmt.Sprintf("%d × %d", statuses[status], status))
		}
	}
	fmt.Printf("| %s | %d | %s | %.1f ms | %.1f ms | %.1f | %d MiB |\n",
		k.name, k.connections, strings.Join(answers, ", "), p99(alone), p99(beside), p99(beside)/p99(alone), s.peakMemory()>>20)
}

func p99(times []time.Duration) (millis float64) {
	slices.Sort(times)
	return times[len(times)*99/100].Seconds() * 1000
}

// A caller has a token for each domain, and connections of its own.
type caller struct {
	url    string
	tokens map[string]string
	client *http.Client
}

// send returns the status 0 if there is no answer.
func (c caller) send(ctx context.Context, r request) (status int, body []byte) {
	domain, _, _ := strings.Cut(r.path, "/")
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/api/domains/"+r.path, strings.NewReader(r.body))
	must(err)
	post.Header.Set("Content-Type", r.mediaType)
	post.Header.Set("Authorization", "Bearer "+c.tokens[domain])
	response, err := c.client.Do(post)
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body) // the polite caller looks at what it has got
	return response.StatusCode, body
}

// time sends a request at random moments, and returns how long each took.
func (c caller) time(r request, span time.Duration) (times []time.Duration) {
	for start := time.Now(); time.Since(start) < span; time.Sleep(rand.N(2 * politeInterval)) {
		sent := time.Now()
		status, body := c.send(context.Background(), r)
		times = append(times, time.Since(sent))
		if status != http.StatusOK || !bytes.Contains(body, []byte(`"id":4711`)) {
			log.Panicf("the polite caller got %d %s", status, body)
		}
	}
	return times
}
