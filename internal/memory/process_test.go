package memory_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/testutil/testprocess"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestMain(m *testing.M) { testprocess.Main(m) }

func (s *site) program(dieAt string) testprocess.Program {
	return testprocess.Program{Dir: s.d.Workspace.Dir, DieAt: dieAt, Env: map[string]string{"ONTOGATE_STATE": s.d.Workspace.Config.State}}
}

func (s *site) approveElsewhere(id string) {
	s.t.Helper()
	if out, err := s.program("").Command("review", "approve", s.d.ID, id, "--user", "ann").CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, out)
	}
}

// An agent is an MCP client with a server process of its own.
type agent struct {
	*sdk.ClientSession
	t      *testing.T
	server *exec.Cmd
}

func (s *site) connect(args ...string) *agent {
	a := &agent{t: s.t, server: s.program("").Command(append([]string{"mcp", s.d.ID, "--user", "bot"}, args...)...)}
	var err error
	a.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(s.t.Context(), &sdk.CommandTransport{Command: a.server}, nil)
	testspace.Must(s.t, err)
	s.t.Cleanup(func() { _ = a.Close() }) // it may have been killed
	return a
}

// call takes the arguments as names and values, and returns the result's text and whether that is an error.
func (a *agent) call(tool string, pairs ...any) (string, bool) {
	a.t.Helper()
	arguments := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[fmt.Sprint(pairs[i])] = pairs[i+1]
	}
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	testspace.Must(a.t, err)
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

func result[T any](a *agent, tool string, pairs ...any) (v T) {
	a.t.Helper()
	text, failed := a.call(tool, pairs...)
	if err := json.Unmarshal([]byte(text), &v); err != nil || failed {
		a.t.Fatalf("%s: %s", tool, text)
	}
	return v
}

func TestAnAgentRemembersOverMCP(t *testing.T) {
	t.Parallel()
	s := open(t, testspace.Dir(t, "team"), "team", app.Options{})
	a := s.connect()
	// sees says what search, SPARQL and find know of a service, and of its need for the database.
	sees := func(service string) string {
		hits := result[sif.Hits](a, "memory_search", "text", service)
		ask := result[struct{ Boolean bool }](a, "memory_query", "sparql", "ASK { service:"+service+" t:dependsOn service:orders-db }")
		found := result[sif.Response](a, "read_sif", "operations", json.RawMessage(`[{"op": "find", "entity": "Service", "filters": {"name": "`+service+`"},
			"relations": [{"rel": "dependsOn", "filters": {"name": "orders-db"}}]}]`))
		return fmt.Sprint(len(hits.Results), ask.Boolean, len(found.Results[0].Rows))
	}
	turtle := result[sif.FactsResponse](a, "memory_ingest", "reason", "deploy/fraud.yaml",
		"ttl", `service:fraud a t:Service ; t:name "fraud" ; t:owner team:money ; t:dependsOn service:payments .`)
	intents := result[sif.Response](a, "submit_sif", "operations", json.RawMessage(`[
		{"op": "create", "entity": "Service", "as": "new", "data": {"name": "wishlist", "owner": "shop"}},
		{"op": "link", "relation": "dependsOn", "from": {"ref": "new"}, "to": {"entity": "Service", "filters": {"name": "inventory"}}}]`))
	for service, id := range map[string]string{"fraud": turtle.Proposal, "wishlist": intents.Proposal} {
		equal(t, service+" while it waits", sees(service), "1 false 0")
		s.approveElsewhere(id)
		equal(t, service+" once it is approved", sees(service), "1 true 1")
		equal(t, "its status", result[sif.Proposal](a, "proposal_status", "id", id).State, sif.StateApproved)
	}

	d := result[memory.Description](a, "memory_describe", "uri", "service:wishlist", "why", true)
	why := d.Outgoing[len(d.Outgoing)-1]
	equal(t, "why", fmt.Sprintln(why.Label, why.Rule, why.Why[0].Object, why.Why[0].Change, why.Why[1].Change),
		"orders-db transitive service:inventory "+intents.Proposal+" seed-rows\n")
	equal(t, "by whom", d.Changes[intents.Proposal].Proposer.User+" "+d.Changes[intents.Proposal].Approver.User, "bot ann")

	s.approveElsewhere(result[sif.FactsResponse](a, "memory_ingest", "retract", "service:fraud t:dependsOn service:payments .").Proposal)
	equal(t, "after a retraction", sees("fraud"), "1 false 0")
	waiting := result[sif.FactsResponse](a, "memory_ingest", "ttl", "service:fraud t:dependsOn service:ledger .").Proposal

	testspace.Must(t, a.server.Process.Kill())
	a = s.connect()
	equal(t, "after a kill", sees("fraud")+", "+sees("wishlist"), "1 false 0, 1 true 1")
	equal(t, "what was retracted", result[memory.Description](a, "memory_describe", "uri", "service:fraud", "why", true).Retracted[0].Label, "payments")
	s.approveElsewhere(waiting)
	equal(t, "what was waiting", sees("fraud"), "1 true 1")
}

func TestToolsAndResources(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "team")
	testspace.Write(t, dir, "ontogate.yaml", "limits: {resultBytes: 4000}")
	s := open(t, dir, "team", app.Options{})
	a := s.connect()
	reader := s.connect("--role", "reader")
	for client, want := range map[*agent]string{a: "changes describe ingest! lint query remember! search", reader: "changes describe query search"} {
		var names []string
		for tool, err := range client.Tools(t.Context(), nil) {
			testspace.Must(t, err)
			if name, ok := strings.CutPrefix(tool.Name, "memory_"); ok {
				names = append(names, name+map[bool]string{false: "!"}[tool.Annotations.ReadOnlyHint])
			}
		}
		equal(t, "tools", strings.Join(names, " "), want)
	}
	outline := result[struct{ Memory vocabulary.Outline }](a, "describe_domain").Memory
	equal(t, "a prefix in the outline", outline.Prefixes["service"], "https://team.example/Service/")
	equal(t, "a class", s.Vocabulary().Outline(true).Classes["t:Pitfall"], "a kind of t:Note; A mistake that is easy to make.")
	for uri, want := range map[string]string{"ontogate://ontology": "t:ServiceShape", "ontogate://rules": "[transitive:"} {
		read, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
		testspace.Must(t, err)
		contains(t, read.Contents[1].Text, want)
	}
	long, _ := a.call("memory_describe", "uri", "service:checkout", "why", true)
	contains(t, long, `"more":true`)
	for _, c := range []struct {
		tool, name, value, want string
		failed                  bool
	}{
		{"memory_query", "sparql", "SELECT * { ?s ?p ?o }", `"more":true`, false},
		{"memory_query", "sparql", "CONSTRUCT WHERE { ?s ?p ?o }", `"more":true`, false},
		{"memory_query", "sparql", "DESCRIBE service:auth", "t:tier", false},
		{"memory_describe", "uri", "service:checkout", `"is t:dependsOn of":["service:storefront"]`, false},
		{"memory_lint", "ttl", `service:auth t:alias "sso" .`, `"status":"ok"`, false},
		{"memory_lint", "ttl", "service:auth a t:Servce .", "Did you mean t:Service?", true},
		{"memory_query", "sparql", "INSERT DATA { service:a a t:Service }", "Propose the facts", true},
		{"memory_describe", "uri", "service:nope", "not_found", true},
		{"memory_search", "query", "auth", "text", true},
	} {
		text, failed := a.call(c.tool, c.name, c.value)
		contains(t, text, c.want)
		if failed != c.failed || len(text) > 4000 || !json.Valid([]byte(text)) {
			t.Errorf("%s %s: failed is %v, with %d bytes", c.tool, c.value, failed, len(text))
		}
	}
}

// onEachStore runs a test on team, with its state in SQLite and in PostgreSQL.
func onEachStore(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for name, state := range map[string]func(testing.TB) string{"sqlite": func(testing.TB) string { return "embedded" }, "postgres": testserver.Postgres} {
		t.Run(name, func(t *testing.T) {
			test(t, open(t, testspace.Dir(t, "team"), "team", app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_STATE": state(t)})}))
		})
	}
}

func TestAnApprovalThatIsKilledAppliesOnceOrNotAtAll(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		for i, step := range []string{"facts validated", "facts committed"} {
			for _, id := range []string{
				s.stage(fmt.Sprintf(`service:auth t:alias "alias %d" .`, i), ""),
				s.intents(fmt.Sprintf("{op: create, entity: Incident, data: {title: Outage %d, severity: sev3, service: auth}}", i), "pending").Proposal,
			} {
				before := len(s.describe("service:auth").Changes)
				if s.program(step).Command("review", "approve", "team", id).Run() == nil {
					t.Fatal("the process never reached the step " + step)
				}
				equal(t, step, fmt.Sprint(s.show(id).State, len(s.describe("service:auth").Changes)-before), []string{"pending0", "approved1"}[i])
				if _, err := s.d.Inbox.Approve(t.Context(), s.person, id, sif.Decision{}); (err == nil) != (i == 0) {
					t.Errorf("the approval after %s: %v", step, err)
				}
			}
		}
		s.expect("SELECT (count(*) AS ?n) { { ?i t:service service:auth } UNION { service:auth t:alias ?a } }", "4")
		testspace.Must(t, s.FlushUsage(t.Context()))
		s.another().expect("SELECT ?s { GRAPH <ontogate://usage> { ?s og:score [] } }", "service:auth")
		_, err := s.d.VerifyAudit(t.Context(), "")
		testspace.Must(t, err)
	})
}

// serve starts a server process, and returns the address of the domain there.
func (s *site) serve() string { return s.program("").Serve(s.t).URL + "/api/domains/" + s.d.ID }

// send returns the status, the type and the body of a response. The headers are names and values.
func send(method, url, body string, headers ...string) (int, string, string) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err.Error()
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, "", err.Error()
	}
	return response.StatusCode, response.Header.Get("Content-Type"), string(text)
}

func TestFiftyProposalsFromTwoProcessesAllSurvive(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		servers := []string{s.serve(), s.serve()}
		var agents sync.WaitGroup
		for i := range 50 {
			agents.Go(func() {
				path := "/memory/ingest"
				body := fmt.Sprintf(`{"ttl": "service:s%d a t:Service ; t:name 's%[1]d' ; t:language 'Zig' ."}`, i)
				if i%4 > 1 {
					path = "/sif"
					body = fmt.Sprintf(`[{"op": "create", "entity": "Service", "data": {"name": "s%d", "language": "Zig"}}]`, i)
				}
				status, _, text := send(http.MethodPost, servers[i%2]+path, body)
				var staged struct{ Proposal string }
				if json.Unmarshal([]byte(text), &staged) == nil && status == http.StatusAccepted {
					status, _, text = send(http.MethodPost, servers[1-i%2]+"/proposals/"+staged.Proposal+"/approve", "")
				}
				if status == http.StatusOK { // the process that did not approve it knows it at once
					status, _, text = send(http.MethodGet, servers[i%2]+fmt.Sprint("/memory/describe?uri=service:s", i), "")
				}
				if status != http.StatusOK {
					t.Errorf("proposal %d: %d %s", i, status, text)
				}
			})
		}
		agents.Wait()
		s.expect(`SELECT (count(*) AS ?n) { ?s t:language "Zig" }`, "50")
		_, err := s.d.VerifyAudit(t.Context(), "")
		testspace.Must(t, err)
	})
}
