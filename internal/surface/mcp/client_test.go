package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/testprocess"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestMain(m *testing.M) { testprocess.Main(m) }

type agent struct {
	t *testing.T
	*sdk.ClientSession
	changed chan struct{}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

// A way is a transport, and a revision of the protocol.
type way struct{ transport, version string }

var ways = []way{{"stdio", "2025-11-25"}, {"stdio", "2026-07-28"}, {"http", "2024-11-05"}, {"http", "2026-07-28"}}

func (way way) connect(t *testing.T, d *app.Domain, caller sif.Caller) agent {
	cmd := testprocess.Program{Dir: d.Workspace.Dir}.Command("mcp", d.ID, "--role", caller.Role, "--user", caller.User)
	cmd.Stderr = t.Output()
	var transport sdk.Transport = &sdk.CommandTransport{Command: cmd}
	if way.transport == "http" {
		s := httptest.NewServer(server.Handler(d.Workspace, server.Options{}))
		t.Cleanup(s.Close)
		token, err := d.CreateToken(t.Context(), testspace.As(d, "", ""), &auth.Token{Caller: caller, Reviewer: true, Admin: true}, 0)
		testspace.Must(t, err)
		transport = &sdk.StreamableClientTransport{Endpoint: s.URL + "/mcp/" + d.ID, HTTPClient: &http.Client{Transport: bearer(token)}}
	}
	a := agent{t: t, changed: make(chan struct{}, 9)}
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { a.changed <- struct{}{} },
	})
	var err error
	a.ClientSession, err = client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: way.version})
	testspace.Must(t, err)
	t.Cleanup(func() { testspace.Must(t, a.Close()) })
	if got := a.InitializeResult().ProtocolVersion; got != way.version {
		t.Fatalf("the session speaks %s", got)
	}
	return a
}

func eachWay(t *testing.T, test func(*testing.T, way, *app.Domain)) {
	for _, way := range ways {
		t.Run(way.transport+" "+way.version, func(t *testing.T) {
			t.Parallel()
			test(t, way, testspace.Domain(t, testspace.Open(t, testspace.Dir(t, "legal"), app.Options{}), "legal"))
		})
	}
}

// call returns a tool's text, which must hold each of some texts, and be an error just if it lists some.
func (a agent) call(tool, arguments string, holds ...string) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	testspace.Must(a.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	var parsed any
	testspace.Must(a.t, json.Unmarshal([]byte(text), &parsed))
	if testspace.JSON(a.t, parsed) != testspace.JSON(a.t, result.StructuredContent) || result.IsError != strings.Contains(text, `"errors":`) {
		a.t.Errorf("the text is %s, the structure %v, and isError %t", text, result.StructuredContent, result.IsError)
	}
	for _, want := range holds {
		if !strings.Contains(text, want) {
			a.t.Errorf("%s %.300s\n got %s\nwant %s", tool, arguments, text, want)
		}
	}
	return text
}

func (a agent) submit(tool, operations string, holds ...string) (r sif.Response) {
	a.t.Helper()
	testspace.Must(a.t, json.Unmarshal([]byte(a.call(tool, `{"operations": [`+operations+`]}`, holds...)), &r))
	return r
}

var manager = sif.Caller{Role: "manager", User: "assistant"}

func TestAgentWorksOnLegal(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, way way, d *app.Domain) {
		a := way.connect(t, d, manager)
		a.call("describe_domain", `{}`, `"name":"Matter"`, `"today":"20`, "GENERAL")
		a.call("describe_domain", `{"entities": ["matter"]}`, `"from":["conflict_check"]`, "INTAKE")
		a.call("describe_domain", `{"entities": ["Mater"]}`, "Did you mean Matter?")

		found := a.submit("read_sif", `{"op": "find", "entity": "Matter", "filters": {"matterNumber": "MTR-2023-001"}, "relations": [{"rel": "notes"}]}`, `"status":"active"`)
		if notes := sif.Format(found.Results[0].Rows[0].Get("notes")); strings.Count(notes, `"aboutMatter":"MTR-2023-001"`) != 3 {
			t.Errorf("the notes are %s", notes)
		}

		const counts = `{"op": "find", "entity": "TimeEntry", "aggregate": {"fn": "count"}}, {"op": "find", "entity": "Task", "aggregate": {"fn": "count"}}`
		const work = `{"op": "create", "entity": "TimeEntry", "data": {"matter": "MTR-2023-001", "hours": 3.5}, "resolve": {"timekeeper": {"filters": {"name": "Derek Okafor"}}}},
			{"op": "create", "entity": "Task", "data": {"matter": "MTR-2023-001", "title": "Index"}, "resolve": {"assignee": {"filters": {"name": "Sofia Ramirez"}}}}`
		a.submit("submit_sif", strings.Replace(work, "Ramirez", "Ramos", 1), `"index":1`, "not_found")
		a.submit("submit_sif", strings.Replace(work, "Okafor", "Okoro", 1), `"index":0`, "not_found")
		a.submit("read_sif", work, "Use submit_sif")
		a.submit("read_sif", counts, `"value":17`, `"value":8`)
		a.submit("submit_sif", work, `"hours":"3.50"`, `"amount":"1680.00"`, `"assignee":"sofia@`)
		a.submit("read_sif", counts, `"value":18`, `"value":9`)

		a.submit("submit_sif", `{"op": "transition", "entity": "Matter", "filters": {"matterNumber": "MTR-2023-001"}, "transition": "Engage"}`,
			"illegal_transition", "is active", "only from conflict_check", "Hold (to on_hold)")
		a.submit("read_sif", `{"op": "find", "entity": "Task", "filters": {"id": 9007199254740993}, "limit": 9007199254740993}`, "9007199254740993")
		a.call("submit_sif", `{"reason": "`+strings.Repeat("x", 5<<20)+`"}`, "limits.requestBytes")
	})
}

func TestAgentCallsACommand(t *testing.T) {
	t.Parallel()
	d := testspace.Domain(t, testspace.Open(t, testspace.Dir(t, "retail"), app.Options{}), "retail")
	a := way{"http", "2026-07-28"}.connect(t, d, sif.Caller{Role: "customer", User: "ines"})
	a.call("cancel_order", `{"order": "A-1003", "reason": "no longer needed"}`, "not_found")
	a.call("cancel_order", `{"order": "A-1002", "reason": "no longer needed", "_reason": "She asked"}`, `"status":"cancelled"`, `"kind":"refund"`)
}

func TestAgentSeesOnlyItsOwnProposals(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, way way, d *app.Domain) {
		a := way.connect(t, d, manager)
		others := testspace.Want(t, d, sif.Pending, "[{op: delete, entity: Task, filters: {id: 1}}]").Proposal
		own := a.submit("submit_sif", `{"op": "delete", "entity": "Task", "filters": {"id": 2}}`, `"status":"pending"`).Proposal
		if list := a.call("proposal_status", `{}`, own); strings.Contains(list, others) {
			t.Errorf("it lists %s", list)
		}
		a.call("proposal_status", `{"id": "`+others+`"}`, "not_found")
		_, err := d.Inbox.Approve(t.Context(), testspace.As(d, "", "miriam"), own, sif.Decision{Comment: "Go ahead"})
		testspace.Must(t, err)
		a.call("proposal_status", `{"id": "`+own+`"}`, `"state":"approved"`, "Go ahead", `"count":1`)

		mistaken := a.submit("submit_sif", `{"op": "delete", "entity": "Task", "filters": {"id": 3}}`, `"status":"pending"`).Proposal
		a.call("proposal_withdraw", `{"id": "`+others+`"}`, "not_found")
		a.call("proposal_withdraw", `{"id": "`+own+`"}`, "is approved, not pending")
		a.call("proposal_withdraw", `{"id": "`+mistaken+`", "comment": "The wrong task"}`, `"state":"withdrawn"`)
		a.call("proposal_status", `{"id": "`+mistaken+`"}`, `"state":"withdrawn"`, "The wrong task")
	})
}

func TestAllThatARoleIsShownIsItsOwn(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, way way, d *app.Domain) {
		shown := func(caller sif.Caller) string {
			a := way.connect(t, d, caller)
			tools, err := a.ListTools(t.Context(), nil)
			testspace.Must(t, err)
			if slices.ContainsFunc(tools.Tools, func(tool *sdk.Tool) bool { return strings.Contains(tool.Name, "approve") }) || tools.CacheScope != "private" {
				t.Errorf("the tools are %s", testspace.JSON(t, tools))
			}
			all := testspace.JSON(t, tools) + a.call("describe_domain", `{}`) + a.call("describe_domain", `{"entities": ["Client", "Matter", "Staff"]}`)
			for _, uri := range []string{"ontogate://ontology", "ontogate://rules"} {
				resource, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
				testspace.Must(t, err)
				all += resource.Contents[0].Text
			}
			persona, err := a.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "persona"})
			testspace.Must(t, err)
			if !strings.Contains(testspace.JSON(t, persona), "practice assistant") {
				t.Errorf("the persona is %v", persona)
			}
			return all + a.call("read_sif", `{"operations": [{"op": "find", "entity": "Matter"}]}`)
		}
		all := shown(manager)
		own := shown(sif.Caller{Role: "client", User: "legal@meridian-foods.example"})
		for _, secret := range []string{"ConflictCheck", "MatterNote", "strategy", "creditNote", "hourlyRate", "Vasquez", `"delete"`} {
			if !strings.Contains(all, secret) || strings.Contains(own, secret) {
				t.Errorf("%s: the manager sees it: %t; the client: %t", secret, strings.Contains(all, secret), strings.Contains(own, secret))
			}
		}
	})
}

func TestClientIsToldOfAnEdit(t *testing.T) {
	t.Parallel()
	for _, way := range ways[:2] {
		dir := testspace.Dir(t, "vet")
		a := way.connect(t, testspace.Domain(t, testspace.Open(t, dir, app.Options{}), "vet"), sif.Caller{Role: "staff"})
		testspace.Edit(t, dir, "domains/vet/vet.ontology.yaml", "MarkMissed", "NoShow")
		testspace.Eventually(t, "the client is told", func() bool { return len(a.changed) > 0 })
		tools, err := a.ListTools(t.Context(), nil)
		testspace.Must(t, err)
		if !strings.Contains(testspace.JSON(t, tools), "NoShow") {
			t.Errorf("the tools are %s", testspace.JSON(t, tools))
		}
	}
}
