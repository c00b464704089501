//go:build unix

package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testprocess"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

// A fleet is two replicas, whose callers turn to the other when one fails them.
type fleet struct {
	t        *testing.T
	replicas [2]atomic.Pointer[testprocess.Process]

	mu      sync.Mutex
	done    map[string][]string // what has been acknowledged, by kind of caller
	retries int
}

// insist repeats a request until a replica gives an answer that is not a failure. It returns which replica that was.
func (f *fleet) insist(first int, path, mediaType, body string) (replica, status int, text string) {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(50 * time.Millisecond) {
		status, text = f.replicas[first%2].Load().Post(path, mediaType, body)
		if status != 0 && status != http.StatusServiceUnavailable {
			break
		}
		f.mu.Lock()
		first++
		f.retries++
		f.mu.Unlock()
	}
	return first % 2, status, text
}

// propose returns the id of the proposal that a request makes.
func (f *fleet) propose(first int, path, mediaType, body string) string {
	var answer struct{ Proposal string }
	if _, status, text := f.insist(first, path, mediaType, body); status != http.StatusAccepted || json.Unmarshal([]byte(text), &answer) != nil {
		f.t.Errorf("%s: %d %s", body, status, text)
	}
	return answer.Proposal
}

// approve has two reviewers approve at once, each at a replica of its own.
func (f *fleet) approve(domain, id string) {
	var reviewers sync.WaitGroup
	var successes atomic.Int32
	for i := range 2 {
		reviewers.Go(func() {
			_, status, text := f.insist(i, domain+"/proposals/"+id+"/approve", "application/json", "")
			if status == http.StatusOK {
				successes.Add(1)
			}
			if status != http.StatusOK && status != http.StatusConflict { // the end shows whether it was applied
				f.t.Errorf("approve %s: %d %s", id, status, text)
			}
		})
	}
	reviewers.Wait()
	if successes.Load() > 1 {
		f.t.Errorf("the proposal %s was approved twice", id)
	}
}

const sparql = "application/sparql-query"

var callers = map[string]func(f *fleet, first int, name string){
	"write": func(f *fleet, first int, name string) {
		if _, status, text := f.insist(first, "ledger/sif", yaml, entry(name, 1, name)); status != http.StatusOK {
			f.t.Errorf("write %s: %d %s", name, status, text)
		}
	},
	"approval": func(f *fleet, first int, name string) {
		f.approve("ledger", f.propose(first, "ledger/sif", yaml, entry(name, 500, name)))
	},
	"fact": func(f *fleet, first int, name string) {
		f.approve("notes", f.propose(first, "notes/memory/ingest", "text/turtle", fmt.Sprintf(":n%s a :Pitfall .", name)))
		for replica := range 2 {
			if _, _, text := f.insist(replica, "notes/sparql", sparql, fmt.Sprintf("ASK { :n%s a :Note }", name)); !strings.Contains(text, "true") {
				f.t.Errorf("after its approval, %s is not known: %s", name, text)
			}
		}
	},
	"read": func(f *fleet, first int, name string) {
		if _, status, text := f.insist(first, "ledger/sif", yaml, "[{op: find, entity: Entry, limit: 5}]"); status != http.StatusOK {
			f.t.Errorf("read %s: %d %s", name, status, text)
		}
		time.Sleep(250 * time.Millisecond)
	},
}

// progress waits until every kind of caller has been answered some more times.
func (f *fleet) progress(what string) {
	f.mu.Lock()
	before := maps.Clone(f.done)
	f.mu.Unlock()
	testspace.Eventually(f.t, "callers get on "+what, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.t.Failed() || !slices.ContainsFunc(slices.Collect(maps.Keys(callers)), func(kind string) bool { return len(f.done[kind]) < len(before[kind])+16 })
	})
}

func TestReplicasOutliveAKillACrashAndAFailoverOfPostgres(t *testing.T) {
	testmode.Slow(t)
	t.Parallel()
	cluster := testserver.NewCluster(t)
	records := cluster.Database()
	stateStore := cluster.Database()
	standby := cluster.Standby()
	both := func(url string) string {
		return strings.Replace(url, cluster.Address(), standby.Address()+","+cluster.Address(), 1)
	}
	l := newLedger(t, map[string]string{"LEDGER": both(records) + "&target_session_attrs=primary", "ONTOGATE_STATE": both(stateStore)})
	testspace.Write(t, l.dir, "domains/notes/domain.yaml", "name: Notes\nmemory: {ontologies: [notes.ttl], rules: [notes.rules]}")
	testspace.Write(t, l.dir, "domains/notes/notes.ttl", `@prefix : <https://notes.example/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
		:Note a owl:Class . :Pitfall a owl:Class .`)
	testspace.Write(t, l.dir, "domains/notes/notes.rules", "@prefix n: <https://notes.example/> .\n[note: (?x rdf:type n:Pitfall) -> (?x rdf:type n:Note)]")
	f := &fleet{t: t, done: map[string][]string{}}
	start := func(i int) { // on a machine of its own, which has only the domains' files
		dir := t.TempDir()
		testspace.Must(t, os.CopyFS(filepath.Join(dir, app.DomainsDir), os.DirFS(filepath.Join(l.dir, app.DomainsDir))))
		f.replicas[i].Store(testprocess.Program{Dir: dir, Env: l.env}.Serve(t))
	}
	start(0)
	start(1)

	var running sync.WaitGroup
	var stopping atomic.Bool
	stop := func() {
		stopping.Store(true)
		running.Wait()
	}
	defer stop()
	for i := range 64 {
		kind := []string{"write", "approval", "fact", "read"}[i/16]
		running.Go(func() {
			for n := 0; !stopping.Load(); n++ {
				name := fmt.Sprint(i, "-", n)
				callers[kind](f, i+n, name)
				f.mu.Lock()
				f.done[kind] = append(f.done[kind], name)
				f.mu.Unlock()
			}
		})
	}
	f.progress("at first")
	f.replicas[0].Load().Kill()
	f.progress("with one replica")
	start(0)
	f.progress("with two again")
	cluster.Crash()
	testspace.Eventually(t, "the replica is not ready", func() bool {
		status, _ := f.replicas[1].Load().Send("GET /readyz", nil)
		return status != http.StatusOK
	})
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		if status, text := f.replicas[1].Load().Send("GET "+path, nil); status != want {
			t.Errorf("without PostgreSQL, %s answers %d %s", path, status, text)
		}
	}
	cluster.Start()
	f.progress("after the crash")
	cluster.Crash()
	standby.Promote()
	f.progress("after the failover")
	stop()
	t.Logf("%d writes, %d approvals, %d facts and %d reads, with %d retries", len(f.done["write"]), len(f.done["approval"]), len(f.done["fact"]), len(f.done["read"]), f.retries)

	const facts = `SELECT ?s ?change { ?s a :Note GRAPH <ontogate://provenance> { [] rdf:subject ?s ; prov:wasGeneratedBy ?change } } ORDER BY ?s`
	var answers [2]string
	for i := range answers {
		p := f.replicas[i].Load()
		_, answers[i] = p.Post("notes/sparql?format=tsv", sparql, facts)
		if status := p.Stop(t); status != 0 {
			t.Errorf("a replica ends with %d:\n%s", status, p.Output())
		}
	}
	if answers[0] != answers[1] || strings.Count(answers[0], "\n") != 1+len(f.done["fact"]) {
		t.Errorf("%d facts were approved, and the memories hold\n%s\nand\n%s", len(f.done["fact"]), answers[0], answers[1])
	}
	l.inspect(func(d *app.Domain) {
		entries := slices.Concat(f.done["write"], f.done["approval"])
		l.verify(d, entries...)
		if len(rows(t, d)) != len(entries) {
			t.Errorf("%d entries were acknowledged, and %d are stored", len(entries), len(rows(t, d)))
		}
		_, err := testspace.Domain(t, d.Workspace, "notes").VerifyAudit(t.Context(), "")
		testspace.Must(t, err)
	})
}

func TestAWriteToAStandbySaysSo(t *testing.T) {
	testmode.Slow(t)
	t.Parallel()
	cluster := testserver.NewCluster(t)
	l := newLedger(t, map[string]string{"LEDGER": cluster.Database(), "ONTOGATE_STATE": cluster.Database()})
	standby := cluster.Standby()
	onStandby := func(variable string) *testprocess.Process {
		env := maps.Clone(l.env)
		env[variable] = strings.Replace(env[variable], cluster.Address(), standby.Address(), 1)
		return testprocess.Program{Dir: l.dir, Env: env}.Serve(t)
	}
	p := onStandby("LEDGER")
	if status, text := p.Post("ledger/sif", yaml, "[{op: find, entity: Entry}]"); status != http.StatusOK {
		t.Errorf("a read of a standby: %d %s", status, text)
	}
	if status, text := p.Post("ledger/sif", yaml, entry("a", 1, "a")); status != http.StatusServiceUnavailable || !strings.Contains(text, "is a standby") {
		t.Errorf("a write to a standby: %d %s", status, text)
	}
	p = onStandby("ONTOGATE_STATE")
	if status, text := p.Send("GET /readyz", nil); status != http.StatusServiceUnavailable {
		t.Errorf("with its state on a standby, /readyz answers %d %s", status, text)
	}
	p.Post("ledger/sif", yaml, "[{op: find, entity: Entry}]")
	testspace.Eventually(t, "the log names the cause", func() bool { return strings.Contains(p.Output(), "it is a standby") })
}

func TestAFileUnderPostgresGetsAWarning(t *testing.T) {
	t.Parallel()
	p := testprocess.Program{Dir: testspace.Dir(t, "vet", "team"), Env: map[string]string{"ONTOGATE_STATE": testserver.Postgres(t)}}.Serve(t)
	if log := p.Output(); strings.Count(log, "replicas would not share") != 1 || !strings.Contains(log, "domain=vet source=primary") {
		t.Error(log)
	}
}
