package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/ontogate/ontogate/internal/surface/chat/model"
)

// A responsesRequest is the body of POST /responses. The provider stores nothing, so each request has the whole history.
type responsesRequest struct {
	Model           string            `json:"model"`
	Instructions    string            `json:"instructions"`
	Input           []json.RawMessage `json:"input"`
	Tools           []function        `json:"tools,omitempty"`
	Stream          bool              `json:"stream"`
	Store           bool              `json:"store"`
	Include         []string          `json:"include,omitempty"`
	MaxOutputTokens int               `json:"max_output_tokens"`
	PromptCacheKey  string            `json:"prompt_cache_key,omitempty"`
}

// A function is a tool of a responsesRequest. Strict is on unless it is sent, and would make every field required.
type function struct {
	Type string `json:"type"`
	declaration
	Strict bool `json:"strict"`
}

// An item is a message, a call or a call's result, in the input or the output.
type item struct {
	Type      string `json:"type"`
	Role      string `json:"role,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`
	// Content is text in what we write, and a list of parts in what the model does.
	Content json.RawMessage `json:"content,omitempty"`
}

// toItems returns a message as the model wrote it, with its encrypted reasoning, or else as it is stored.
func toItems(m model.Message) (encoded []json.RawMessage, _ error) {
	if bytes.HasPrefix(m.Native, []byte("[")) {
		err := json.Unmarshal(m.Native, &encoded)
		return encoded, err
	}
	var items []item
	if m.Role == model.Result {
		items = append(items, item{Type: "function_call_output", CallID: m.Answers, Output: m.Text})
	} else if m.Text != "" {
		text, _ := json.Marshal(m.Text) // a string always encodes
		items = append(items, item{Type: "message", Role: string(m.Role), Content: text})
	}
	for _, c := range m.Calls {
		items = append(items, item{Type: "function_call", CallID: c.ID, Name: c.Name, Arguments: string(c.Object())})
	}
	for _, it := range items {
		text, err := json.Marshal(it)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, text)
	}
	return encoded, nil
}

// respond makes one request to the Responses API.
func (p *Provider) respond(ctx context.Context, r model.Request, q quirks, emit func(string)) (model.Reply, error) {
	request := responsesRequest{Model: r.Model, Instructions: r.System + "\n\n" + r.CallerContext, Stream: true, MaxOutputTokens: r.MaxTokens}
	if !q.noEncryptedReasoning {
		request.Include = []string{"reasoning.encrypted_content"}
	}
	if p.Official {
		request.PromptCacheKey = r.CacheKey
	}
	for _, t := range r.Tools {
		request.Tools = append(request.Tools, function{Type: "function", declaration: declaration{t.Name, t.Description, t.Schema}})
	}
	for _, m := range r.Messages {
		items, err := toItems(m)
		if err != nil {
			return model.Reply{}, err
		}
		request.Input = append(request.Input, items...)
	}
	stream, err := p.post(ctx, "/responses", request)
	if err != nil {
		return model.Reply{}, err
	}
	defer stream.Close()
	return readResponse(stream, emit)
}

// A responseEvent is the data of one event of the stream.
type responseEvent struct {
	Type     string          `json:"type"`
	Delta    string          `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response struct {
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
		Error json.RawMessage `json:"error"`
		Usage struct {
			Input   int `json:"input_tokens"`
			Output  int `json:"output_tokens"`
			Details struct {
				Cached int `json:"cached_tokens"`
			} `json:"input_tokens_details"`
		} `json:"usage"`
	} `json:"response"`
}

// readResponse assembles a reply from a stream of events.
func readResponse(stream io.Reader, emit func(string)) (model.Reply, error) {
	var text strings.Builder
	var output []json.RawMessage
	for event, err := range model.Events(stream) {
		if err != nil {
			return model.Reply{}, err
		}
		var e responseEvent
		if err := json.Unmarshal(event.Data, &e); err != nil {
			return model.Reply{}, &model.Error{Cause: err}
		}
		switch e.Type {
		case "response.output_text.delta", "response.refusal.delta":
			text.WriteString(e.Delta)
			emit(e.Delta)
		case "response.output_item.done":
			output = append(output, e.Item)
		case "error":
			return model.Reply{}, streamError(event.Data)
		case "response.failed":
			return model.Reply{}, streamError(e.Response.Error)
		case "response.completed", "response.incomplete":
			return finishResponse(e, text.String(), output)
		}
	}
	return model.Reply{}, &model.Error{Cause: model.ErrTruncated}
}

// streamError is [model.EventError], except that this API reports a request that is too long only inside its stream.
func streamError(data []byte) error {
	e := model.EventError(data)
	if bytes.Contains(data, []byte("context_length_exceeded")) {
		e.Status = http.StatusBadRequest
	}
	return e
}

func finishResponse(last responseEvent, text string, output []json.RawMessage) (r model.Reply, err error) {
	usage := last.Response.Usage
	r.Role = model.Assistant
	r.Text = text
	r.Usage = model.Usage{Input: usage.Input, Cached: usage.Details.Cached, Output: usage.Output}
	switch {
	case last.Type == "response.completed":
		r.Stop = model.Finished
	case last.Response.Incomplete.Reason == "content_filter":
		r.Stop = model.Declined
	default:
		r.Stop = model.MaxTokens
	}
	for _, encoded := range output {
		var it item
		if err := json.Unmarshal(encoded, &it); err != nil {
			return model.Reply{}, &model.Error{Cause: err}
		}
		if it.Type == "function_call" {
			r.Calls = append(r.Calls, model.Call{ID: it.CallID, Name: it.Name, Arguments: it.Arguments})
		}
	}
	r.Native, err = json.Marshal(output)
	return r, err
}
