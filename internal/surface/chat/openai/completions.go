package openai

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/ontogate/ontogate/internal/surface/chat/model"
)

// A request is the body of POST /chat/completions.
type request struct {
	Model         string            `json:"model"`
	Messages      []json.RawMessage `json:"messages"`
	Tools         []tool            `json:"tools,omitempty"`
	Stream        bool              `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int    `json:"max_tokens,omitempty"`
	MaxCompletionTokens int    `json:"max_completion_tokens,omitempty"`
	PromptCacheKey      string `json:"prompt_cache_key,omitempty"`
	ReasoningEffort     string `json:"reasoning_effort,omitempty"`
}

// A tool is an entry of a request's tools.
type tool struct {
	Type     string      `json:"type"`
	Function declaration `json:"function"`
}

// A declaration describes a function to the model.
type declaration struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// A message is an entry of a request's messages.
type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	reasoning
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

// reasoning is what a model thought before it answered. It goes back under the name that it came with.
type reasoning struct {
	ReasoningContent string `json:"reasoning_content,omitempty"`
	Reasoning        string `json:"reasoning,omitempty"` // Ollama's name
}

// A toolCall is a call in an assistant's message. Extra carries Gemini's thought signature.
type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

func toWire(m model.Message) message {
	w := message{Role: string(m.Role), Content: m.Text, ToolCallID: m.Answers}
	for _, c := range m.Calls {
		call := toolCall{ID: c.ID, Type: "function"}
		call.Function.Name = c.Name
		call.Function.Arguments = string(c.Object())
		w.ToolCalls = append(w.ToolCalls, call)
	}
	return w
}

// complete makes one request to the Chat Completions API.
func (p *Provider) complete(ctx context.Context, r model.Request, q quirks, emit func(string)) (_ model.Reply, err error) {
	body := request{Model: r.Model, Stream: true, MaxTokens: r.MaxTokens}
	body.StreamOptions.IncludeUsage = true
	if p.Official || q.completionTokens {
		body.MaxTokens = 0
		body.MaxCompletionTokens = r.MaxTokens
	}
	if p.Official {
		body.PromptCacheKey = r.CacheKey
	}
	if q.reasoningOff {
		body.ReasoningEffort = "none"
	}
	for _, t := range r.Tools {
		body.Tools = append(body.Tools, tool{"function", declaration{t.Name, t.Description, t.Schema}})
	}
	for _, m := range append([]model.Message{{Role: "system", Text: r.System + "\n\n" + r.CallerContext}}, r.Messages...) {
		text := m.Native
		if !bytes.HasPrefix(text, []byte("{")) { // it has none, or that of the other API
			if text, err = json.Marshal(toWire(m)); err != nil {
				return model.Reply{}, err
			}
		}
		body.Messages = append(body.Messages, text)
	}
	stream, err := p.post(ctx, "/chat/completions", body)
	if err != nil {
		return model.Reply{}, err
	}
	defer stream.Close()
	return read(stream, emit)
}
