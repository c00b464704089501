package api

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/ontogate/ontogate/internal/agent"
	"github.com/ontogate/ontogate/internal/doc"
)

func chatRoutes() []Route {
	return []Route{
		{Method: http.MethodPost, Path: "/chat", Summary: "Send a message to the chat agent", handle: chat},
		{Method: http.MethodGet, Path: "/conversations", Summary: "List the caller's newest conversations", handle: func(r *request) (any, error) {
			list, err := agent.Conversations(r.Context(), r.d, r.who)
			return conversationList{list}, err
		}},
		{Method: http.MethodGet, Path: "/conversations/{id}", Summary: "One of the caller's conversations, with its messages", handle: func(r *request) (any, error) {
			return agent.Load(r.Context(), r.d, r.who, r.PathValue("id"))
		}},
	}
}

type conversationList struct {
	Conversations []agent.Conversation `json:"conversations"`
}

const eventStream = "text/event-stream"

func chat(r *request) (any, error) {
	a, err := agent.New(r.d.Workspace.Folder)
	if err != nil {
		return nil, err
	}
	var message, conversation string
	if err := r.read(func(in doc.Reader) doc.Fields {
		return doc.Fields{"message": in.Text(&message), "conversation": in.Text(&conversation)}
	}); err != nil {
		return nil, err
	}
	streamed := strings.Contains(r.Header.Get("Accept"), eventStream)
	outcome, err := a.Turn(r.Context(), r.d, r.who, conversation, message, func(e agent.Event) {
		if streamed {
			r.event(string(e.Kind), e)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case streamed:
		r.event("done", outcome)
		return nil, nil
	case outcome.Stop == agent.Failed:
		return reply{http.StatusServiceUnavailable, outcome}, nil
	}
	return outcome, nil
}

// event sends one server-sent event. A client that has gone cancels the request, and needs no more.
func (r *request) event(name string, body any) {
	text, err := doc.Marshal(body)
	if err != nil {
		panic(fmt.Errorf("encode an event: %w", err))
	}
	r.w.Header().Set("Content-Type", eventStream)
	r.w.Header().Set("Cache-Control", "no-store")
	r.w.Header().Set("X-Accel-Buffering", "no")
	fmt.Fprintf(r.w, "event: %s\ndata: %s\n\n", name, text)
	_ = http.NewResponseController(r.w).Flush()
}
