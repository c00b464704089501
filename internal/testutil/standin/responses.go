package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// readResponses holds a request to the rules of OpenAI's Responses API when nothing is stored.
func readResponses(body []byte) (messages []Message, _ error) {
	var r struct {
		Stream  bool
		Store   *bool
		Include []string
		Tools   []struct {
			Name       string
			Strict     *bool
			Parameters struct{ Type string }
		}
		Input []struct {
			Type, ID, Role, Output string
			CallID                 string `json:"call_id"`
			Encrypted              string `json:"encrypted_content"`
			Content                json.RawMessage
		}
	}
	switch err := json.Unmarshal(body, &r); {
	case err != nil:
		return nil, err
	case !r.Stream || r.Store == nil || *r.Store || !slices.Contains(r.Include, "reasoning.encrypted_content"):
		return nil, errors.New("stream, store: false and the encrypted reasoning are needed")
	case len(r.Tools) == 0 || r.Tools[0].Name == "" || r.Tools[0].Parameters.Type != "object" || r.Tools[0].Strict == nil || *r.Tools[0].Strict:
		return nil, errors.New("tools with an object schema and strict: false are needed")
	}
	reasoned := false
	for _, in := range r.Input {
		var text string
		var parts []struct{ Text string }
		if json.Unmarshal(in.Content, &text) != nil && json.Unmarshal(in.Content, &parts) == nil {
			text = parts[0].Text
		}
		switch in.Type {
		case "reasoning":
			reasoned = in.Encrypted == Signature
		case "message":
			messages = append(messages, Message{Role: in.Role, Text: text})
		case "function_call_output":
			reasoned = false
			messages = append(messages, Message{Role: "tool", Answers: in.CallID, Text: in.Output})
		case "function_call":
			if in.ID != "" && !reasoned {
				return nil, fmt.Errorf("the item %s was provided without its required reasoning item", in.ID)
			}
			if len(messages) == 0 || messages[len(messages)-1].Role != "assistant" {
				messages = append(messages, Message{Role: "assistant"})
			}
			last := &messages[len(messages)-1]
			last.Calls = append(last.Calls, in.CallID)
		default:
			return nil, fmt.Errorf("there is no item of type %q", in.Type)
		}
	}
	return messages, nil
}

func writeResponses(s stream, r Reply, n int) {
	event := func(name, fields string, args ...any) {
		s.send("event: %s\ndata: {\"type\":%[1]q,%s}", name, fmt.Sprintf(fields, args...))
	}
	event("response.created", `"response":{"id":"resp_%d","status":"in_progress","error":null,"incomplete_details":null,"usage":null}`, n)
	if len(r.Calls) > 0 {
		event("response.output_item.done", `"item":{"id":"rs_%d","type":"reasoning","summary":[],"encrypted_content":%q}`, n, Signature)
	}
	for _, piece := range pieces(r.Text) {
		event("response.output_text.delta", `"item_id":"msg_%d","delta":%s`, n, piece)
	}
	if r.Text != "" {
		event("response.output_item.done", `"item":{"id":"msg_%d","type":"message","role":"assistant","content":[{"type":"output_text","text":%s,"annotations":[]}]}`, n, quote(r.Text))
	}
	for i, c := range r.Calls {
		for _, piece := range pieces(c.Arguments) {
			event("response.function_call_arguments.delta", `"item_id":"fc_%d_%d","delta":%s`, n, i, piece)
		}
		event("response.output_item.done", `"item":{"id":"fc_%d_%d","type":"function_call","call_id":"call_%[1]d_%[2]d","name":%q,"arguments":%s}`, n, i, c.Name, quote(c.Arguments))
	}
	const usage = `"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":70},"output_tokens":5}`
	switch r.Ending {
	case Overloaded:
		event("response.failed", `"response":{"status":"failed","error":{"code":"server_error","message":"The server is overloaded"}}`)
	case MaxTokens:
		event("response.incomplete", `"response":{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},%s}`, usage)
	case Whole:
		event("response.completed", `"response":{"status":"completed",%s}`, usage)
	}
}
