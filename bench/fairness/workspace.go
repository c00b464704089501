package main

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver"
)

// A workspace has 200,000 items on SQLite and on PostgreSQL, the team's memory, and a receiver that hangs.
type workspace struct {
	dir    string
	tokens map[string]map[string]string // by user and domain
}

func newWorkspace() *workspace {
	dir, err := os.MkdirTemp("", "ontogate-bench-")
	must(err)
	w := &workspace{dir, map[string]map[string]string{"polite": {}, "greedy": {}}}
	w.run("init", "team", "--template", "team")
	w.run("provision", "seed", "team")
	file := filepath.Join(dir, "items.db")
	for _, d := range []struct{ name, url, driver, address string }{{"lite", "sqlite:" + file, "sqlite3", file}, {"pg", *postgres, "pgx", *postgres}} {
		w.addDomain(d.name, d.url, "entities: {Item: {properties: {name: string}}}")
		db, err := sql.Open(d.driver, d.address)
		must(err)
		_, err = db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) INSERT INTO item (id, name) SELECT i, 'item number ' || i FROM n; ANALYZE`)
		must(err)
		must(db.Close())
	}
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does it see its client leave
		<-r.Context().Done()
	}))
	w.addDomain("hook", "embedded", fmt.Sprintf(`
entities: {Call: {lifecycle: {property: state, initial: new, transitions: {send: {from: new, to: sent, then: [tell]}}}}}
actions: {tell: {webhook: {url: %q}}}`, hanging.URL))
	for user, tokens := range w.tokens {
		for domain, role := range map[string]string{"lite": "all", "pg": "all", "hook": "all", "team": "agent"} {
			var created struct{ Token string }
			must(json.Unmarshal(w.run("token", "create", domain, "--role", role, "--user", user), &created))
			tokens[domain] = created.Token
		}
	}
	return w
}

func (w *workspace) addDomain(name, url, ontology string) {
	folder := filepath.Join(w.dir, "domains", name)
	must(os.MkdirAll(folder, 0o777))
	must(os.WriteFile(filepath.Join(folder, "domain.yaml"), fmt.Appendf(nil, `{name: %s, ontology: o.yaml, roles: {all: {allow: {"*": {verbs: ["*"]}}}}, sources: {primary: {url: %q}}}`, name, url), 0o666))
	must(os.WriteFile(filepath.Join(folder, "o.yaml"), []byte(ontology), 0o666))
	w.run("provision", "install", name)
}

func (w *workspace) command(args ...string) *exec.Cmd {
	return exec.Command(*binary, append([]string{"-C", w.dir}, args...)...)
}

func (w *workspace) run(args ...string) []byte {
	cmd := w.command(args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(err)
	return out
}

func (w *workspace) remove() { must(os.RemoveAll(w.dir)) }

func (w *workspace) caller(s server, user string) caller {
	return caller{s.url, w.tokens[user], &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
}

// A server is a process of ontogate.
type server struct {
	cmd *exec.Cmd
	url string
}

func (w *workspace) serve() server {
	cmd := w.command("serve", "--addr", "127.0.0.1:0")
	output, err := cmd.StderrPipe()
	must(err)
	must(cmd.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if m := regexp.MustCompile(`serving.*(http://[\d.:]+)`).FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }() // until it ends
			return server{cmd, m[1]}
		}
	}
	log.Panic("the server has not started")
	return server{}
}

func (s server) stop() {
	must(s.cmd.Process.Kill())
	_ = s.cmd.Wait() // it was killed
}

func (s server) peakMemory() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	must(err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	must(err)
	return kib << 10
}
