package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/surface/mcp"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const (
	modern     = "2026-07-28"
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	countPets  = `"name":"read_sif","arguments":{"operations":[{"op":"find","entity":"Pet","aggregate":{"fn":"count"}}]}`
)

func vet(t testing.TB, opts app.Options) *app.Domain {
	return testspace.Domain(t, testspace.Open(t, testspace.Dir(t, "vet"), opts), "vet")
}

// rpc returns a request with the id 1, whose params have these members.
func rpc(method string, members ...string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s}}`, method, strings.Trim(strings.Join(members, ","), ","))
}

// overStdio returns the lines that a session writes for some input, without the answer to [hello].
func overStdio(t *testing.T, d *app.Domain, in string) (lines []string) {
	var out strings.Builder
	testspace.Must(t, mcp.Stdio(t.Context(), d.Workspace, d.ID, testspace.As(d, "", ""), strings.NewReader(in), &out))
	for line := range strings.Lines(out.String()) {
		if !strings.HasPrefix(line, `{"jsonrpc":"2.0","id":0,`) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// overHTTP posts a body, with headers as pairs of a name and a value.
func overHTTP(ctx context.Context, t testing.TB, d *app.Domain, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	testspace.Must(t, new(mcp.HTTP).Serve(w, r, d, testspace.As(d, "", "")))
	return w
}

func modernHeaders(method, name string) []string {
	return []string{"Mcp-Protocol-Version", modern, "Mcp-Method", method, "Mcp-Name", name}
}

func TestEveryTransportAndRevisionAnswersAlike(t *testing.T) {
	t.Parallel()
	d := vet(t, app.Options{})
	const modernMembers = `,"resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":{"name":"ontogate"`
	for _, c := range []struct {
		method, name, params, want string
		modernStatus               int
	}{
		{"tools/call", "read_sif", countPets, `"isError":false`, 200},
		{"tools/call", "read_sif", `"name":"read_sif","arguments":7`, `"isError":true`, 200},
		{"tools/call", "describe_domain", `"name":"describe_domain"`, `"outline"`, 200},
		{"tools/call", "reed_sif", `"name":"reed_sif"`, `-32602,"message":"there is no tool \"reed_sif\". Did you mean read_sif?`, 400},
		{"tools/call", "", ``, `-32602`, 400},
		{"tools/call", "7", `"name":7`, `-32602,"message":"params.name cannot be a JSON number`, 400},
		{"tools/list", "", ``, `"ttlMs":0,"cacheScope":"private"`, 200},
		{"tools/list", "", `"cursor":"next"`, `-32602`, 400},
		{"prompts/list", "", ``, `"name":"persona"`, 200},
		{"prompts/get", "other", `"name":"other"`, `-32602`, 400},
		{"resources/list", "", ``, `"uri":"ontogate://rules"`, 200},
		{"resources/templates/list", "", ``, `"resourceTemplates":[]`, 200},
		{"resources/read", "ontogate://rule", `"uri":"ontogate://rule"`, `Did you mean ontogate://rules?`, 400},
		{"tools/delete", "", `"name":7`, `-32601`, 404},
	} {
		request := rpc(c.method, c.params)
		legacy := overStdio(t, d, hello+request)[0]
		if !strings.Contains(legacy, c.want) {
			t.Errorf("%s\n got %.300s\nwant %s", request, legacy, c.want)
		}
		for _, revision := range []string{"", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
			if w := overHTTP(t.Context(), t, d, request, "Mcp-Protocol-Version", revision); w.Code != 200 || w.Body.String() != legacy {
				t.Errorf("%s over HTTP in %q: got %d %.300s", request, revision, w.Code, w.Body)
			}
		}
		request = rpc(c.method, c.params, modernMeta)
		if c.modernStatus == 200 {
			legacy = strings.TrimSuffix(legacy, "}}") + modernMembers
		}
		got := overStdio(t, d, request)[0]
		if !strings.HasPrefix(got, legacy) {
			t.Errorf("%s\n got %.300s\nwant %.300s", request, got, legacy)
		}
		if w := overHTTP(t.Context(), t, d, request, modernHeaders(c.method, c.name)...); w.Code != c.modernStatus || w.Body.String() != got {
			t.Errorf("%s over HTTP: got %d %.300s", request, w.Code, w.Body)
		}
	}
}

func TestTheRulesOfEachRevision(t *testing.T) {
	t.Parallel()
	d := vet(t, app.Options{})
	future := strings.Replace(modernMeta, modern, "2099-01-01", 1)
	for _, c := range []struct {
		request string
		headers []string
		status  int
		want    string
	}{
		{rpc("initialize", `"protocolVersion":"2024-11-05"`), nil, 200, `"protocolVersion":"2024-11-05"`},
		{rpc("initialize", `"protocolVersion":"2026-07-28"`), nil, 200, `"protocolVersion":"2025-11-25"`},
		{rpc("ping"), nil, 200, `"result":{}`},
		{rpc("server/discover"), nil, 200, "-32601"},
		{rpc("ping", modernMeta), modernHeaders("ping", ""), 404, "-32601"},
		{rpc("initialize", modernMeta), modernHeaders("initialize", ""), 404, "-32601"},
		{rpc("server/discover", modernMeta), modernHeaders("server/discover", ""), 200, `"supportedVersions":["2026-07-28",`},
		{rpc("tools/list", future), []string{"Mcp-Protocol-Version", "2099-01-01"}, 400, `"2024-11-05"],"requested":"2099-01-01"}`},
		{rpc("tools/list", `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`), modernHeaders("tools/list", ""), 400, "-32602"},
		{rpc("tools/list"), modernHeaders("tools/list", ""), 400, "-32602"},
		{rpc("subscriptions/listen", modernMeta), modernHeaders("subscriptions/listen", ""), 400, "-32602"},
		{
			rpc("subscriptions/listen", modernMeta, `"notifications":{"resourceSubscriptions":["ontogate://rules"]}`), modernHeaders("subscriptions/listen", ""),
			200, `acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1},"notifications":{}}`,
		},
		{`{"jsonrpc":"2.0","id":"a\"b","method":"ping"}`, nil, 200, `"id":"a\"b"`},
		{`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`, nil, 200, `"id":9007199254740993`},
		{`{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}`, nil, 200, "-32602"},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, nil, 400, `"id":null,"error":{"code":-32600`},
		{`{"jsonrpc":"1.0","id":1,"method":"ping"}`, nil, 400, `"id":1,"error":{"code":-32600`},
		{`{"jsonrpc":`, nil, 400, `"id":null,"error":{"code":-32700`},
		{`[]`, nil, 400, "-32600"},
		{`[` + rpc("ping") + `]`, []string{"Mcp-Protocol-Version", "2025-06-18"}, 400, "-32600"},
		{`"` + strings.Repeat("x", 5<<20) + `"`, nil, 413, "limits.requestBytes"},
	} {
		if got := overStdio(t, d, c.request)[0]; !strings.Contains(got, c.want) {
			t.Errorf("%.200s on stdio\n got %.300s\nwant %s", c.request, got, c.want)
		}
		if w := overHTTP(t.Context(), t, d, c.request, c.headers...); w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%.200s over HTTP\n got %d %.300s\nwant %d %s", c.request, w.Code, w.Body, c.status, c.want)
		}
	}
}

func TestHTTPHeadersAndBatches(t *testing.T) {
	t.Parallel()
	d := vet(t, app.Options{})
	call := rpc("tools/call", countPets, modernMeta)
	const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	for _, c := range []struct {
		request string
		headers []string
		status  int
		want    string
	}{
		{call, modernHeaders("tools/call", "=?base64?cmVhZF9zaWY=?="), 200, `"isError":false`},
		{call, modernHeaders("tools/call", "=?base64?!?="), 400, "-32020"},
		{call, modernHeaders("tools/call", "describe_domain"), 400, "-32020"},
		{call, modernHeaders("tools/call", ""), 400, "-32020"},
		{call, modernHeaders("tools/list", "read_sif"), 400, "-32020"},
		{call, []string{"Mcp-Protocol-Version", "2025-11-25"}, 400, "-32020"},
		{call, nil, 400, "-32020"},
		{rpc("ping"), []string{"Mcp-Protocol-Version", "1900-01-01"}, 400, "-32022"},
		{rpc("ping"), []string{"Content-Type", "text/plain"}, 415, "application/json"},
		{initialized, nil, 202, ""},
		{"[" + initialized + "]", nil, 202, ""},
		{"[" + rpc("ping") + "," + initialized + ",7]", nil, 200, `[{"jsonrpc":"2.0","id":1,"result":{}},{"jsonrpc":"2.0","id":null,"error"`},
	} {
		w := overHTTP(t.Context(), t, d, c.request, c.headers...)
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.want) || (c.want == "") != (w.Body.Len() == 0) {
			t.Errorf("%s %v\n got %d %.300s\nwant %d %s", c.request, c.headers, w.Code, w.Body, c.status, c.want)
		}
	}
	w := httptest.NewRecorder()
	testspace.Must(t, new(mcp.HTTP).Serve(w, httptest.NewRequest(http.MethodGet, "/", nil), d, testspace.As(d, "", "")))
	if w.Code != http.StatusMethodNotAllowed || w.Header().Get("Allow") != "POST" {
		t.Errorf("GET: %d %v", w.Code, w.Header())
	}
}

func TestADisconnectCancelsOnlyAModernRequest(t *testing.T) {
	t.Parallel()
	allow := func(ctx context.Context, _ sif.Plan) (sif.Ruling, error) { return sif.Ruling{Allow: true}, ctx.Err() }
	d := vet(t, app.Options{Authorizers: []access.Authorizer{allow}})
	gone, disconnect := context.WithCancel(t.Context())
	disconnect()
	if got := overHTTP(gone, t, d, rpc("tools/call", countPets)).Body.String(); !strings.Contains(got, `"isError":false`) {
		t.Errorf("legacy: %s", got)
	}
	if got := overHTTP(gone, t, d, rpc("tools/call", countPets, modernMeta), modernHeaders("tools/call", "read_sif")...).Body.String(); !strings.Contains(got, `"isError":true`) {
		t.Errorf("modern: %s", got)
	}
}

func TestTheSDKsClientGetsAnUnknownToolAsAnError(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, way way, d *app.Domain) {
		a := way.connect(t, d, manager)
		_, err := a.CallTool(t.Context(), &sdk.CallToolParams{Name: "approve"})
		if e, ok := errors.AsType[*jsonrpc.Error](err); !ok || e.Code != jsonrpc.CodeInvalidParams {
			t.Errorf("got %v", err)
		}
		a.call("describe_domain", `{}`, `"name":"Matter"`)
	})
}

// FuzzMessages checks that whatever a client sends, each answer is JSON.
func FuzzMessages(f *testing.F) {
	d := vet(f, app.Options{})
	f.Add(hello + rpc("tools/call", countPets))
	f.Add(rpc("subscriptions/listen", modernMeta, `"notifications":{"toolsListChanged":true}`))
	f.Add(`{"id":"1","method":"tools/call","params":{"a":[}}`)
	f.Fuzz(func(t *testing.T, in string) {
		for _, line := range overStdio(t, d, in) {
			if !json.Valid([]byte(line)) {
				t.Errorf("the session wrote %s", line)
			}
		}
		if body := overHTTP(t.Context(), t, d, in).Body.Bytes(); len(body) > 0 && !json.Valid(body) {
			t.Errorf("the response is %s", body)
		}
	})
}
