package server_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestATraceLeadsFromARequestToItsStatementsWithoutValues(t *testing.T) {
	for kind, want := range map[string]string{"sqlite": "INSERT()SELECT()", "postgres": "INSERT()SELECT()", "mysql": "INSERT()SELECT()", "mongodb": "db.item.insertOne()db.item."} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			var sent []byte // messages that follow each other merge
			collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				mu.Lock()
				defer mu.Unlock()
				if r.URL.Path == "/v1/traces" {
					sent = append(sent, body...)
				}
			}))
			defer collector.Close()
			dir := testspace.Dir(t)
			testspace.Write(t, dir, "domains/d/domain.yaml", fmt.Sprintf("{name: D, ontology: d.yaml, sources: {primary: {url: %q}}}", testserver.Databases[kind](t)))
			testspace.Write(t, dir, "domains/d/d.yaml", "entities: {Item: {properties: {name: string}}}")
			w := testspace.Open(t, dir, app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_TRACES_ENDPOINT": collector.URL})})
			listener := httptest.NewServer(server.Handler(w, server.Options{NoAuth: true}))
			const traceID, parentID, secret = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331", "confidential"
			many := secret
			for i := range 600 { // which MySQL gets in the statement's text
				many += fmt.Sprint(", ", secret, i)
			}
			site{t, w, listener.URL, listener.Client()}.want(200, secret,
				fmt.Sprintf("POST /api/domains/d/sif [{op: create, entity: Item, data: {name: %s}}, {op: find, entity: Item, filters: {name: {in: [%s]}}}]", secret, many),
				"Content-Type: application/yaml", "X-User-Id: "+secret, "Traceparent: 00-"+traceID+"-"+parentID+"-01")
			listener.Close()
			testspace.Must(t, w.Close())

			var data tracepb.TracesData
			testspace.Must(t, proto.Unmarshal(sent, &data))
			children := map[string][]*tracepb.Span{}
			for _, resource := range data.GetResourceSpans() {
				for _, s := range resource.GetScopeSpans()[0].GetSpans() {
					if hex.EncodeToString(s.GetTraceId()) == traceID {
						children[hex.EncodeToString(s.GetParentSpanId())] = append(children[hex.EncodeToString(s.GetParentSpanId())], s)
					}
				}
			}
			var describe func(parent string) string
			describe = func(parent string) (tree string) {
				for _, s := range children[parent] {
					tree += s.GetName() + "(" + describe(hex.EncodeToString(s.GetSpanId())) + ")"
				}
				return tree
			}
			if got := describe(parentID); !strings.HasPrefix(got, "POST /api/domains/{domain}/sif(batch(") || !strings.Contains(got, want) {
				t.Errorf("the trace is %s", got)
			}
			if bytes.Contains(sent, []byte(secret)) || bytes.Contains(bytes.ToLower(sent), []byte(hex.EncodeToString([]byte(secret)))) {
				t.Errorf("a span has a value: %v", &data)
			}
		})
	}
}
