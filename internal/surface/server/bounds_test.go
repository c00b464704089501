//go:build linux

package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testprocess"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

// In these tests one caller is greedy. The caps on time are far above what they take, and below what they would take without the bound.

const mib = 1 << 20

// A bounded is a server with one domain, d.
type bounded struct {
	*testprocess.Process
	t *testing.T
}

// workspaceOf returns a program whose domain d has these files.
func workspaceOf(t *testing.T, domain, ontology string, env map[string]string) testprocess.Program {
	testmode.Slow(t)
	t.Parallel()
	dir := testspace.Dir(t, "team")
	testspace.Write(t, dir, "domains/d/domain.yaml", "name: D\nontology: d.yaml\n"+domain)
	testspace.Write(t, dir, "domains/d/d.yaml", ontology)
	return testprocess.Program{Dir: dir, Env: env}
}

func serveBounded(t *testing.T, program testprocess.Program, commands ...string) bounded {
	for _, command := range commands {
		if p := program.Start(t, strings.Fields(command)...); p.Wait(t) != 0 {
			t.Fatal(p.Output())
		}
	}
	return bounded{program.Serve(t), t}
}

func (b bounded) batch(user, text string) (int, string) {
	return b.Send("POST /api/domains/d/sif", strings.NewReader(text), "Content-Type", yaml, "X-User-Id", user)
}

// within fails the test unless a batch succeeds in time.
func (b bounded) within(most time.Duration, user, text string) string {
	b.t.Helper()
	start := time.Now()
	status, answer := b.batch(user, text)
	if took := time.Since(start); status != http.StatusOK || took > most {
		b.t.Errorf("%.80s took %s: %d %.300s", text, took, status, answer)
	}
	return answer
}

func (b bounded) peaksBelow(most int) {
	b.t.Helper()
	peak := b.PeakMemory(b.t)
	b.t.Logf("the process has held %d MiB", peak/mib)
	if peak > most {
		b.t.Errorf("that is more than %d MiB", most/mib)
	}
}

const items = "entities: {Item: {properties: {name: string}}}"

func TestABodyOfManyValuesTakesLittleMemory(t *testing.T) {
	b := serveBounded(t, workspaceOf(t, "", items, nil))
	list := "[" + strings.Repeat("1,", 2_000_000) + "1]"
	call := `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": {"operations": %s}}}`
	before := b.PeakMemory(t)
	for _, c := range []struct{ path, mediaType, body, want string }{
		{"/api/domains/d/sif", "application/json", list, "limits.values"},
		{"/api/domains/d/sif", yaml, list, "limits.values"},
		{"/api/domains/d/sif", yaml, strings.Repeat("-\n", 2_000_000), "limits.values"},
		{"/api/domains/d/sif", "application/json", `{"operations": "` + list + `"}`, "limits.values"},
		{"/api/domains/d/proposals/approve", "application/json", list, "limits.values"},
		{"/mcp/d", "application/json", fmt.Sprintf(call, "read_sif", list), "limits.values"},
		{"/mcp/d", "application/json", fmt.Sprintf(call, "describe_domain", list), "limits.values"},
		{"/mcp/d", "application/json", list, "not one JSON-RPC request"},
	} {
		if _, text := b.Send("POST "+c.path, strings.NewReader(c.body), "Content-Type", c.mediaType); !strings.Contains(text, c.want) {
			t.Errorf("%s, %.40q: %.300s", c.path, c.body, text)
		}
	}
	b.t.Logf("it began with %d MiB", before/mib)
	b.peaksBelow(before + 100e6)
}

func TestQueriesTogetherStayWithinTheBudget(t *testing.T) {
	b := serveBounded(t, workspaceOf(t, "", items, map[string]string{"ONTOGATE_LIMITS_QUERY_BYTES": "128MiB"}), "provision seed team")
	ask := func(user, query string) (int, string) {
		return b.Send("POST /api/domains/team/sparql", strings.NewReader(query), "Content-Type", sparql, "X-User-Id", user)
	}
	ask("", "ASK {}")
	before := b.PeakMemory(t)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			status, text := ask(fmt.Sprint(i), "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l } ORDER BY ?c ?f ?i")
			if (status != http.StatusRequestEntityTooLarge && status != http.StatusTooManyRequests) || !strings.Contains(text, "limits.queryBytes") {
				t.Errorf("%d %.300s", status, text)
			}
		})
	}
	if status, text := ask("polite", "SELECT * { ?a ?b ?c } ORDER BY ?c"); status != http.StatusOK {
		t.Errorf("a small query beside them: %d %.300s", status, text)
	}
	all.Wait()
	b.peaksBelow(before + (128+16)*mib)
}

func TestRefusalsStoreLittleAndPagesEndBySize(t *testing.T) {
	b := serveBounded(t, workspaceOf(t, "", items, map[string]string{"ONTOGATE_LIMITS_RATE": "100000"}))
	post := func(body string) (int, string) { return b.Post("d/sif", "application/json", body) }
	large := strings.Repeat("x", 3_000_000)
	const find = `"operations": [{"op": "find", "entity": "Item"}]`
	for i := range 40 {
		field := []string{"reason", "idempotencyKey"}[i%2]
		if status, text := post(fmt.Sprintf(`{%q: %q, %s}`, field, large, find)); status != http.StatusUnprocessableEntity || !strings.Contains(text, field+" has more than") {
			t.Fatalf("%d %.300s", status, text)
		}
	}
	post("{" + strings.Repeat(" ", mib) + find + "}")
	if _, log := b.Send("GET /api/domains/d/audit", nil); len(log) > mib || strings.Count(log, `"sha256"`) != 40 || !strings.Contains(log, `"intent":{"operations":[{"op":"find"`) {
		t.Errorf("the log has %d bytes: %.1000s", len(log), log)
	}
	for path, body := range map[string]string{"team/memory/ingest": `{"ttl": "note:a a t:Note ; rdfs:label 'a' .", "reason": %q}`, "d/proposals/x/reject": `{"comment": %q}`} {
		if status, text := b.Post(path, "application/json", fmt.Sprintf(body, large)); status < 400 || !strings.Contains(text, "has more than 16384 bytes") {
			t.Errorf("%s: %d %.300s", path, status, text)
		}
	}

	for range 60 {
		post(fmt.Sprintf(`[{"op": "find", "entity": "Item", "filters": {"name": %q}}]`, large[:100_000]))
	}
	records := 0
	for next := ""; next != "0"; {
		var page struct {
			Records []json.RawMessage
			Next    int
		}
		_, text := b.Send("GET /api/domains/d/audit?kind=read&limit=1000&before="+next, nil)
		testspace.Must(t, json.Unmarshal([]byte(text), &page))
		if len(text) > limit.PageBytes+mib/2 {
			t.Errorf("a page has %d bytes", len(text))
		}
		records += len(page.Records)
		next = fmt.Sprint(page.Next)
	}
	if records != 101 {
		t.Errorf("the pages have %d records", records)
	}
	b.peaksBelow(256 * mib)
}

const slowAndFast = "entities: {Slow: {properties: {name: string}}, Fast: {properties: {name: string}}}"

func TestHeavyReadsLeaveConnectionsToOthers(t *testing.T) {
	url := testserver.Postgres(t)
	testserver.Exec(t, url, "CREATE TABLE fast (id bigint PRIMARY KEY, name text); CREATE VIEW slow AS SELECT 1::bigint AS id, pg_sleep(20)::text AS name")
	b := serveBounded(t, workspaceOf(t, fmt.Sprintf("sources: {primary: {url: %q, managed: false, readOnly: true}}", url), slowAndFast, map[string]string{"ONTOGATE_LIMITS_TIME": "9s"}))
	var turnedAway atomic.Int32
	for range 24 {
		go func() {
			if status, text := b.batch("greedy", "[{op: find, entity: Slow}]"); status == http.StatusTooManyRequests && strings.Contains(text, "limits.concurrency") {
				turnedAway.Add(1)
			}
		}()
	}
	testspace.Eventually(t, "all but its share are turned away", func() bool { return turnedAway.Load() == 16 })
	b.within(3*time.Second, "polite", "[{op: find, entity: Fast}]")
	b.peaksBelow(256 * mib)
}

func TestALockedTableGivesItsConnectionsBack(t *testing.T) {
	url := testserver.Postgres(t)
	testserver.Exec(t, url, "CREATE TABLE fast (id bigint PRIMARY KEY, name text); CREATE TABLE slow (LIKE fast INCLUDING ALL)")
	b := serveBounded(t, workspaceOf(t, fmt.Sprintf("sources: {primary: {url: %q, managed: false, pool: 2, lockTimeout: 200ms}}", url), slowAndFast, nil))
	b.within(time.Minute, "", "[{op: find, entity: Slow}]")
	other, err := pgx.Connect(t.Context(), url)
	testspace.Must(t, err)
	defer other.Close(t.Context())
	_, err = other.Exec(t.Context(), "BEGIN; LOCK TABLE slow")
	testspace.Must(t, err)
	var all sync.WaitGroup
	for i := range 6 {
		all.Go(func() {
			if status, text := b.batch(fmt.Sprint(i), "[{op: find, entity: Slow}]"); status != http.StatusServiceUnavailable || !strings.Contains(text, "lockTimeout") {
				t.Errorf("%d %s", status, text)
			}
		})
	}
	b.within(10*time.Second, "polite", "[{op: find, entity: Fast}]")
	all.Wait()
	if n := testserver.Query(t, url, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ontogate'"); n[0][0] != "2" {
		t.Errorf("the pool has %v connections", n)
	}
}

// serveManyItems returns a server on SQLite, and a dry run that holds its write lock for longer than limits.time.
func serveManyItems(t *testing.T, env map[string]string) (b bounded, file, dryRun string) {
	file = "sqlite:" + filepath.Join(t.TempDir(), "items.db")
	b = serveBounded(t, workspaceOf(t, fmt.Sprintf("sources: {primary: {url: %q}}", file), items, env), "provision install d")
	testserver.Exec(t, file, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) INSERT INTO item SELECT i, printf('%0100d', i) FROM n")
	return b, file, "{dryRun: true, operations: [{op: create, entity: Item}" + strings.Repeat(", {op: find, entity: Item, filters: {name: {contains: zé}}}", 199) + "]}"
}

const createItem = "[{op: create, entity: Item}]"

func TestAWriterWhoHangsUpFreesTheLock(t *testing.T) {
	b, _, dryRun := serveManyItems(t, map[string]string{"ONTOGATE_LIMITS_LOCK_TIME": "1m"})
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, b.URL+"/api/domains/d/sif", strings.NewReader(dryRun))
	testspace.Must(t, err)
	r.Header.Set("Content-Type", yaml)
	if response, err := http.DefaultClient.Do(r); err == nil {
		response.Body.Close()
		t.Fatal("the dry run has ended:", response.Status)
	}
	b.within(5*time.Second, "polite", createItem)
	b.peaksBelow(256 * mib)
}

func TestALongWriterGivesWay(t *testing.T) {
	b, _, dryRun := serveManyItems(t, map[string]string{"ONTOGATE_LIMITS_LOCK_TIME": "300ms"})
	var ended atomic.Int32
	for range 4 {
		go func() {
			defer ended.Add(1)
			if _, text := b.batch("greedy", dryRun); !strings.Contains(text, "limits.lockTime") {
				t.Errorf("%.300s", text)
			}
		}()
	}
	testspace.Eventually(t, "the dry runs have ended", func() bool {
		b.within(5*time.Second, "polite", createItem)
		return ended.Load() == 4
	})
}

func TestAReceiverThatHangsDelaysNoOther(t *testing.T) {
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(hanging.Close)
	var received atomic.Int32
	healthy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received.Add(1) }))
	t.Cleanup(healthy.Close)
	b := serveBounded(t, workspaceOf(t, "", fmt.Sprintf(`
entities: {Item: {properties: {name: string}, lifecycle: {property: state, initial: new, transitions: {send: {from: new, to: sent, then: [hanging, healthy]}}}}}
actions: {hanging: {webhook: {url: %q}}, healthy: {webhook: {url: %q}}}`, hanging.URL, healthy.URL), nil))
	start := time.Now()
	for round := range int32(2) { // the second while the other lane is under way
		b.within(time.Minute, "", "["+strings.Repeat("{op: create, entity: Item},", 100)+"{op: transition, entity: Item, transition: send, filters: {state: new}, expect: 100}]")
		if t.Failed() {
			return
		}
		testspace.Eventually(t, "the healthy receiver has all", func() bool { return received.Load() == 100*(round+1) })
	}
	if took := time.Since(start); took > 20*time.Second {
		t.Errorf("that took %s", took)
	}
	b.peaksBelow(256 * mib)
}

func TestAWriteThatAnMCPClientCancelsIsNotCommitted(t *testing.T) {
	url := testserver.Postgres(t)
	b := serveBounded(t, workspaceOf(t, fmt.Sprintf("sources: {primary: {url: %q, lockTimeout: 1m}}", url), items, nil), "provision install d")
	b.within(time.Minute, "", "[{op: find, entity: Item}]")
	other, err := pgx.Connect(t.Context(), url)
	testspace.Must(t, err)
	defer other.Close(t.Context())
	_, err = other.Exec(t.Context(), "BEGIN; LOCK TABLE item")
	testspace.Must(t, err)
	send := func(session, message string) string {
		_, text := b.Send("POST /mcp/d", strings.NewReader(message), "Content-Type", "application/json", "Mcp-Protocol-Version", "2025-11-25", "Mcp-Session-Id", session)
		return text
	}
	answers := map[string]chan string{"cancelled": make(chan string, 1), "kept": make(chan string, 1)}
	for name, answer := range answers { // two clients with one credential, and the same id
		go func() {
			answer <- send(name, fmt.Sprintf(`{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "submit_sif",
				"arguments": {"operations": [{"op": "create", "entity": "Item", "data": {"name": %q}}]}}}`, name))
		}()
	}
	testspace.Eventually(t, "both writes wait", func() bool {
		return testserver.Query(t, url, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")[0][0] == "2"
	})
	send("cancelled", `{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}`)
	if text := <-answers["cancelled"]; !strings.Contains(text, "cancelled, and nothing was written") {
		t.Error(text)
	}
	_, err = other.Exec(t.Context(), "ROLLBACK")
	testspace.Must(t, err)
	<-answers["kept"]
	if rows := fmt.Sprint(testserver.Query(t, url, "SELECT name FROM item")); rows != "[[kept]]" {
		t.Error(rows)
	}
	b.peaksBelow(256 * mib)
}

func TestACallerPastItsRateIsToldWhenToComeBack(t *testing.T) {
	b := serveBounded(t, workspaceOf(t, "", items, map[string]string{"ONTOGATE_LIMITS_RATE": "1"}))
	const call = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "describe_domain"%s}}`
	for i, c := range []struct {
		method, path, body, holds string
		status                    int
	}{
		{"GET", "/api/domains/d", "", `"retryAfter":1`, http.StatusTooManyRequests},
		{"GET", "/d/d/ontology", "", "limits.rate", http.StatusTooManyRequests},
		{"POST", "/mcp/d", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`, `"code":-32000`, http.StatusTooManyRequests},
		{"POST", "/mcp/d", fmt.Sprintf(call, ""), `"retryAfter":1`, http.StatusOK},
		{"POST", "/mcp/d", fmt.Sprintf(call, strings.Repeat(" ", mib)), `"retryAfter":1`, http.StatusOK},
	} {
		first := true
		testspace.Eventually(t, c.path+" is refused", func() bool {
			r, err := http.NewRequest(c.method, b.URL+c.path, strings.NewReader(c.body))
			testspace.Must(t, err)
			r.Header = http.Header{"Content-Type": {"application/json"}, "X-User-Id": {fmt.Sprint(i)}}
			response, err := http.DefaultClient.Do(r)
			testspace.Must(t, err)
			defer response.Body.Close()
			text, _ := io.ReadAll(response.Body)
			refused := strings.Contains(string(text), "limits.rate")
			wrong := response.StatusCode != c.status || !strings.Contains(string(text), c.holds) || (c.status != http.StatusOK && response.Header.Get("Retry-After") != "1")
			if refused && (first || wrong) {
				t.Errorf("%s: %d %v %.400s", c.path, response.StatusCode, response.Header, text)
			}
			first = false
			return refused
		})
	}
}
