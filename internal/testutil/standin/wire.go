package standin

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Signature comes with every reply that has calls, and has to go back with it.
const Signature = "c2lnbmVk"

// signed returns the signature of thinking that follows the first n messages of a request, or all if it has fewer.
// Anthropic refuses it after any others.
func signed(body []byte, n int) string {
	var r struct{ Messages []any }
	_ = json.Unmarshal(body, &r) // it has been read before
	return fmt.Sprintf("%s%.8x", Signature, sha256.Sum256(fmt.Append(nil, r.Messages[:min(n, len(r.Messages))])))
}

func readAnthropic(body []byte) (messages []Message, _ error) {
	var r struct {
		Stream    bool
		MaxTokens int `json:"max_tokens"`
		Tools     []struct {
			Schema struct{ Type string } `json:"input_schema"`
		}
		Messages []struct {
			Role    string
			Content []struct {
				Type, Text, ID, Signature string
				Input                     map[string]json.RawMessage
				Answers                   string `json:"tool_use_id"`
				Content                   []struct{ Text string }
			}
		}
	}
	if err := json.Unmarshal(body, &r); err != nil {
		return nil, err
	} else if !r.Stream || r.MaxTokens == 0 || len(r.Tools) == 0 || r.Tools[0].Schema.Type != "object" {
		return nil, errors.New("stream, max_tokens and tools with an object schema are needed")
	}
	for i, in := range r.Messages {
		m := Message{Role: in.Role}
		results := 0
		for _, block := range in.Content {
			m.Text += block.Text
			switch block.Type {
			case "thinking":
				if block.Signature != signed(body, i) {
					return nil, errors.New("a thinking block follows other messages than it did")
				}
			case "tool_use":
				m.Calls = append(m.Calls, block.ID)
				if block.Input == nil {
					return nil, errors.New("tool_use.input must be an object")
				}
			case "tool_result":
				results++
				if i == 0 || r.Messages[i-1].Role != "assistant" {
					return nil, errors.New("a tool_result must be in the message that follows its tool_use")
				}
				messages = append(messages, Message{Role: "tool", Answers: block.Answers, Text: block.Content[0].Text})
			}
		}
		if results == 0 {
			messages = append(messages, m)
		}
	}
	return messages, nil
}

func writeAnthropic(s stream, r Reply, n int) {
	event := func(name, fields string, args ...any) {
		s.send("event: %s\ndata: {\"type\":%[1]q%s}", name, fmt.Sprintf(fields, args...))
	}
	index := 0
	block := func(start, kind, field string, deltas [][]byte) {
		event("content_block_start", `,"index":%d,"content_block":%s`, index, start)
		for _, piece := range deltas {
			event("content_block_delta", `,"index":%d,"delta":{"type":%q,%q:%s}`, index, kind, field, piece)
		}
		event("content_block_stop", `,"index":%d`, index)
		index++
	}
	event("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"stand-in","content":[],"stop_reason":null,`+
		`"usage":{"input_tokens":10,"cache_creation_input_tokens":20,"cache_read_input_tokens":70,"output_tokens":1}}`, n)
	event("ping", "")
	stop := "end_turn"
	if len(r.Calls) > 0 {
		stop = "tool_use"
		block(`{"type":"thinking","thinking":"","signature":""}`, "signature_delta", "signature", pieces(signed(s.request, math.MaxInt)))
	}
	if r.Text != "" {
		block(`{"type":"text","text":""}`, "text_delta", "text", pieces(r.Text))
	}
	for i, c := range r.Calls {
		block(fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d_%d","name":%q,"input":{}}`, n, i, c.Name), "input_json_delta", "partial_json", pieces(c.Arguments))
	}
	switch r.Ending {
	case Overloaded:
		event("error", `,"error":{"type":"overloaded_error","message":"Overloaded"}`)
	case Whole, MaxTokens:
		if r.Ending == MaxTokens {
			stop = "max_tokens"
		}
		event("message_delta", `,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":5}`, stop)
		event("message_stop", "")
	}
}

// Reasoner is a model that, like OpenAI's newer ones, takes tools over Chat Completions only with its reasoning turned off.
const Reasoner = "reasoner"

func readOpenAI(body []byte) (messages []Message, _ error) {
	var r struct {
		Model  string
		Effort string `json:"reasoning_effort"`
		Stream bool
		Tools  []struct {
			Function struct{ Parameters struct{ Type string } }
		}
		Messages []struct {
			Role, Content string
			Answers       string `json:"tool_call_id"`
			Calls         []struct {
				ID       string
				Function struct{ Arguments string }
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(body, &r); err != nil {
		return nil, err
	} else if !r.Stream || len(r.Tools) == 0 || r.Tools[0].Function.Parameters.Type != "object" {
		return nil, errors.New("stream and tools with an object schema are needed")
	}
	if r.Model == Reasoner && r.Effort != "none" {
		return nil, errors.New("to use function tools, use /v1/responses or set reasoning_effort to 'none'")
	} else if r.Model != Reasoner && r.Effort != "" {
		return nil, errors.New("this model has no reasoning_effort")
	}
	for _, in := range r.Messages {
		m := Message{Role: in.Role, Text: in.Content, Answers: in.Answers}
		for _, c := range in.Calls {
			m.Calls = append(m.Calls, c.ID)
			if !json.Valid([]byte(c.Function.Arguments)) || !strings.HasPrefix(c.Function.Arguments, "{") {
				return nil, errors.New("function.arguments must be a JSON object")
			}
		}
		if m.Role != "system" {
			messages = append(messages, m)
		}
	}
	return messages, nil
}

func writeOpenAI(s stream, r Reply, n int) {
	chunk := func(finish, delta string, args ...any) {
		s.send(`data: {"id":"chatcmpl-%d","object":"chat.completion.chunk","model":"stand-in","choices":[{"index":0,"delta":%s,"finish_reason":%s}],"usage":null}`,
			n, fmt.Sprintf(delta, args...), finish)
	}
	s.send(": keep-alive")
	chunk("null", `{"role":"assistant","content":null}`)
	for _, piece := range pieces(r.Text) {
		chunk("null", `{"content":%s}`, piece)
	}
	stop := `"stop"`
	for i, c := range r.Calls { // all begin before any has its arguments
		stop = `"tool_calls"`
		chunk("null", `{"tool_calls":[{"index":%d,"id":"call_%d_%[1]d","type":"function","function":{"name":%[3]q,"arguments":""},`+
			`"extra_content":{"google":{"thought_signature":%q}}}]}`, i, n, c.Name, Signature)
	}
	for i, c := range r.Calls {
		for _, piece := range pieces(c.Arguments) {
			chunk("null", `{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, piece)
		}
	}
	switch r.Ending {
	case Overloaded:
		s.send(`data: {"error":{"type":"server_error","message":"The server is overloaded"}}`)
	case Whole, MaxTokens:
		if r.Ending == MaxTokens {
			stop = `"length"`
		}
		chunk(stop, "{}")
		s.send(`data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":70}}}`, cmp.Or(r.InputTokens, 100))
		s.send("data: [DONE]")
	}
}
