package openai

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ontogate/ontogate/internal/surface/chat/model"
)

const useCompletionTokens = `{"error": {"message": "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`

// serve returns a provider whose server refuses a request with what refusal returns, and the count of its requests.
func serve(t *testing.T, refusal func(body string) string) (*Provider, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body) // a part of it fails the test too
		if text := refusal(string(body)); text != "" {
			http.Error(w, text, http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}]}`+"\n\n")
	}))
	t.Cleanup(server.Close)
	return &Provider{BaseURL: server.URL}, &requests
}

func TestMaxCompletionTokensIsSentOnceAskedFor(t *testing.T) {
	p, requests := serve(t, func(body string) string {
		if strings.Contains(body, `"max_tokens"`) || !strings.Contains(body, `"max_completion_tokens":9`) {
			return useCompletionTokens
		}
		return ""
	})
	for _, want := range []int32{2, 3} {
		reply, err := p.Reply(t.Context(), model.Request{MaxTokens: 9}, func(string) {})
		if err != nil || reply.Text != "Yes." || requests.Load() != want {
			t.Errorf("got %q, %v after %d requests, want %d", reply.Text, err, requests.Load(), want)
		}
	}
}

func TestRepeatedRefusalEnds(t *testing.T) {
	p, requests := serve(t, func(string) string { return useCompletionTokens })
	if _, err := p.Reply(t.Context(), model.Request{MaxTokens: 9}, func(string) {}); err == nil || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestGeminisOverflowIsRecognised(t *testing.T) {
	for _, count := range []string{"", "(1200293) "} {
		p, _ := serve(t, func(string) string {
			return `[{"error": {"code": 400, "message": "The input token count ` + count + `exceeds the maximum number of tokens allowed (1048576)."}}]`
		})
		_, err := p.Reply(t.Context(), model.Request{}, func(string) {})
		if e, ok := errors.AsType[*model.Error](err); !ok || !e.TooLong() {
			t.Errorf("%v is not taken for an overflow", err)
		}
	}
}

func TestReasoningGoesBackUnderItsName(t *testing.T) {
	for _, name := range []string{"reasoning", "reasoning_content"} {
		const event = `data: {"choices": [{"delta": {%q: %q}, "finish_reason": %q}]}` + "\n\n"
		reply, err := read(strings.NewReader(fmt.Sprintf(event, name, "Let me ", "")+fmt.Sprintf(event, name, "see.", "stop")), func(string) {})
		want := fmt.Sprintf(`{"role":"assistant","content":"",%q:"Let me see."}`, name)
		if err != nil || string(reply.Native) != want {
			t.Errorf("got %s, %v; want %s", reply.Native, err, want)
		}
	}
}

func TestAProxyWithoutResponsesGetsReasoningTurnedOff(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"reasoning_effort":"none"`) {
			http.Error(w, "To use function tools, use /v1/responses or set reasoning_effort to 'none'.", http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}]}`)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	if reply, err := (&Provider{BaseURL: server.URL}).Reply(t.Context(), model.Request{}, func(string) {}); err != nil || reply.Text != "Yes." {
		t.Errorf("got %q, %v", reply.Text, err)
	}
}

func TestAnOverflowInsideAResponseIsRecognised(t *testing.T) {
	_, err := readResponse(strings.NewReader(`data: {"type": "error", "error": {"code": "context_length_exceeded"}}`), func(string) {})
	if e, ok := errors.AsType[*model.Error](err); !ok || !e.TooLong() {
		t.Errorf("%v is not taken for an overflow", err)
	}
}
