package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testprocess"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

// comments is Turtle without an end.
type comments struct{}

var comment = "#" + strings.Repeat(".", 4094) + "\n"

func (comments) Read(p []byte) (int, error) { return copy(p, comment), nil }

// TestEachLimitAtItsEdge holds the server to 512 MiB, and tries each limit at and past its edge.
func TestEachLimitAtItsEdge(t *testing.T) {
	testmode.Slow(t)
	t.Parallel()
	dir := testspace.Dir(t, "team")
	most := limit.Defaults()
	file := "sqlite:" + filepath.Join(dir, "tree.db")
	testspace.Write(t, dir, "domains/tree/domain.yaml", fmt.Sprintf(`{name: Tree, ontology: tree.yaml, sources: {primary: {url: %q, managed: true}},
  approvals: [{entity: Node, verbs: [create]}]}`, file))
	testspace.Write(t, dir, "domains/tree/tree.yaml", `
entities:
  Node:
    properties: {name: string}
    relations: {parent: {to: Node, inverse: children}}`)
	// The defaults of these five, and of the time, would only take longer to reach.
	env := map[string]string{"ONTOGATE_LIMITS_PENDING_PROPOSALS": "5", "ONTOGATE_LIMITS_VALUES": "10000", "ONTOGATE_LIMITS_QUERY_BYTES": "16MiB", "ONTOGATE_LIMITS_UPLOAD_BYTES": "16MiB"}
	env["ONTOGATE_LIMITS_IMPORT_ROWS"] = "2000"
	program := testprocess.Program{Dir: dir, Env: env, Ulimit: "-d 524288"}
	for _, command := range []string{"provision install tree", "provision seed team"} {
		if p := program.Start(t, strings.Fields(command)...); p.Wait(t) != 0 {
			t.Fatal(p.Output())
		}
	}
	// Nodes 1 to 100 have 999 children each, and node 100 one more.
	testserver.Exec(t, file, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100001)
		INSERT INTO node (id, name, parent) SELECT i, printf('%0200d', i), CASE WHEN i > 100 THEN min(100, 1 + (i - 101) / 999) END FROM n`)
	p := program.Serve(t)
	hurried := testprocess.Program{Dir: dir, Env: map[string]string{"ONTOGATE_LIMITS_TIME": "200ms", "ONTOGATE_LIMITS_IMPORT_TIME": "1ms"}, Ulimit: program.Ulimit}.Serve(t)

	type answer struct {
		status int
		text   string
	}
	pair := func(status int, text string) answer { return answer{status, text} }
	batch := func(format string, args ...any) answer {
		return pair(p.Post("tree/sif", yaml, fmt.Sprintf(format, args...)))
	}
	tried := map[string]bool{"rate": true, "concurrency": true, "lockTime": true} // these are between callers, in bounds_test.go
	refused := func(name string, send func() answer) {
		t.Helper()
		start := time.Now()
		if a := send(); a.status < 400 || !strings.Contains(a.text, "(limits."+name+")") {
			t.Errorf("past limits.%s: %d %.300s\n%s", name, a.status, a.text, p.Output())
		}
		tried[name] = true
		t.Logf("%s is refused in %s", name, time.Since(start).Round(time.Millisecond))
	}
	edge := func(name string, n int, send func(n int) answer) {
		t.Helper()
		if a := send(n); a.status == 0 || a.status >= 300 {
			t.Errorf("at limits.%s: %d %.300s", name, a.status, a.text)
		}
		refused(name, func() answer { return send(n + 1) })
	}
	const find = `{"op": "find", "entity": "Node", "limit": 1}`
	edge("requestBytes", most.RequestBytes, func(n int) answer {
		return pair(p.Post("tree/sif", "application/json", "["+find+strings.Repeat(" ", n-len(find)-2)+"]"))
	})
	edge("uploadBytes", 16<<20, func(n int) answer { // in chunks, so that the server must count
		return pair(p.Send("POST /api/domains/team/memory/lint", io.LimitReader(comments{}, int64(n)), "Content-Type", "text/turtle"))
	})
	refused("uploadBytes", func() answer { // by the length that is announced
		conn, err := net.Dial("tcp", strings.TrimPrefix(hurried.URL, "http://"))
		testspace.Must(t, err)
		defer conn.Close()
		fmt.Fprintf(conn, "POST /api/domains/team/memory/ingest HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/turtle\r\nContent-Length: %d\r\n\r\n", most.UploadBytes+1)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testspace.Must(t, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return answer{response.StatusCode, string(text)}
	})
	edge("values", 10_000, func(n int) answer {
		list := `{"op": "find", "entity": "Node", "filters": {"id": {"in": [7` + strings.Repeat(",7", 993) + `]}}},` // a thousand values
		return pair(p.Post("tree/sif", "application/json", "["+strings.Repeat(list, 9)+strings.Replace(list[:len(list)-1], ",7", "", 10_001-n)+"]"))
	})
	edge("operations", most.Operations, func(n int) answer { return batch("[%s]", strings.Repeat(find+",", n)) })
	edge("relationDepth", most.RelationDepth, func(n int) answer {
		return batch("[{op: find, entity: Node, limit: 1%s%s}]", strings.Repeat(", relations: [{rel: parent", n), strings.Repeat("}]", n))
	})
	edge("inList", most.InList, func(n int) answer {
		return batch("[{op: find, entity: Node, filters: {id: {in: [%s]}}}]", strings.Repeat("7,", n))
	})
	edge("rows", most.Rows, func(n int) answer { return batch("[{op: find, entity: Node, limit: %d}]", n) })
	edge("rowsWritten", most.RowsWritten, func(n int) answer {
		return batch("[{op: update, entity: Node, filters: {id: {gt: %d}}, expect: %d, data: {name: x}}]", 100001-n, n)
	})
	nodes := func(n int) string { return "name\n" + strings.Repeat("x\n", n) }
	edge("importRows", 2000, func(n int) answer { return pair(p.Post("tree/import/Node?dryRun", "text/csv", nodes(n))) })
	refused("importTime", func() answer { return pair(hurried.Post("tree/import/Node", "text/csv", nodes(5000))) })
	edge("rowsHeld", most.RowsHeld, func(n int) answer {
		return batch("[{op: find, entity: Node, limit: 100, fields: [id], relations: [{rel: children, fields: [id], limit: %d}]}]", 999+n-most.RowsHeld)
	})
	for range 4 {
		batch("[{op: create, entity: Node}]")
	}
	edge("pendingProposals", 5, func(int) answer { return batch("[{op: create, entity: Node}]") })

	nest := func(open, inner, end string, n int) string {
		return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
	}
	edge("nesting", most.Nesting, func(n int) answer { return pair(p.Post("team/sparql", sparql, "ASK "+nest("{", "", "}", n))) })
	for _, mediaType := range []string{"application/json", yaml} {
		if _, text := p.Post("tree/sif", mediaType, nest("[", "", "]", most.Nesting)); !strings.Contains(text, "malformed") {
			t.Errorf("at limits.nesting, in %s: %s", mediaType, text)
		}
		refused("nesting", func() answer { return pair(p.Post("tree/sif", mediaType, nest("[", "", "]", most.Nesting+1))) })
	}
	refused("nesting", func() answer {
		return pair(p.Post("team/memory/lint", "text/turtle", "note:a t:about "+nest("[ t:about ", "note:b", "]", most.Nesting+1)+" ."))
	})

	const everything = "{ ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l FILTER(?c != ?l && ?f != ?i) }"
	refused("queryBytes", func() answer { return pair(p.Post("team/sparql", sparql, "SELECT * "+everything+" ORDER BY ?c ?l")) })
	refused("time", func() answer { return pair(hurried.Post("team/sparql", sparql, "SELECT (COUNT(*) AS ?n) "+everything)) })
	refused("time", func() answer {
		return pair(hurried.Post("tree/sif", yaml, "["+strings.Repeat("{op: find, entity: Node, filters: {name: {contains: zz}}},", most.Operations)+"]"))
	})

	// These three cut an answer, and say so.
	a := batch("[{op: find, entity: Node, fields: [id], relations: [{rel: children, fields: [name]}]}]")
	tried["defaultRows"] = strings.Count(a.text, `"children":`) == most.DefaultRows && strings.Contains(a.text, `"more":true`)
	tried["stepRows"] = strings.Count(a.text, `"name":`) == most.DefaultRows*most.StepRows && strings.Contains(a.text, `"truncated":["`)
	_, text := p.Send("POST /mcp/tree", strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
		"params": {"name": "read_sif", "arguments": {"operations": [{"op": "find", "entity": "Node", "limit": 1000}]}}}`),
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	tried["resultBytes"] = strings.Contains(text, `"cut":`) && len(text) < 3*most.ResultBytes // as text, and as structured content

	for _, key := range config.Keys() {
		if name, isLimit := strings.CutPrefix(key, "limits."); isLimit && !tried[name] {
			t.Errorf("%s was not seen to hold", key)
		}
	}
	if a := batch("[%s]", find); a.status != http.StatusOK {
		t.Errorf("afterwards: %v\n%s", a, p.Output())
	}
}
