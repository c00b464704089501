// Package standin is a scripted model for tests and screenshots. It speaks the wire
// protocols of Anthropic and of OpenAI, and refuses the histories that they refuse.
package standin

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/ontogate/ontogate/internal/config"
)

// Key is the only one that the server accepts.
const Key = "sk-stand-in"

// A Reply is the answer to one request.
type Reply struct {
	Text  string
	Calls []Call
	// Status, unless it is zero, is sent in place of a stream, with Text as the error's message.
	Status     int
	RetryAfter string
	// Ending is what happens once all the content has been sent.
	Ending Ending
	// InputTokens, unless it is zero, is what a reply over Chat Completions says that it has read.
	InputTokens int
	// Wait, unless it is nil, holds the reply back until it is closed.
	Wait <-chan struct{}
}

// A Call is a tool's name and its arguments.
type Call struct{ Name, Arguments string }

// An Ending is a way for a stream to end.
type Ending int

// The endings.
const (
	Whole      Ending = iota
	MaxTokens         // with that stop reason
	Cut               // cleanly, without a stop reason
	Overloaded        // with an error event
	Stall             // not until the client leaves
)

// A Request is what the server was sent, in the same terms for both protocols.
type Request struct {
	Body     string
	Messages []Message // without the system prompt
}

// A Message is a text, the ids of some calls, or the result of one.
type Message struct {
	Role, Text, Answers string
	Calls               []string
}

// A Server gives its replies in order, and status 400 once it has none left.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	replies  []Reply
	requests []Request
}

// Start starts a server on loopback.
func Start(replies ...Reply) *Server {
	s := &Server{replies: replies}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, r, r.Header.Get("Authorization") == "Bearer "+Key && r.Header.Get("Anthropic-Version") != "", readAnthropic, writeAnthropic)
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, r, r.Header.Get("Authorization") == "Bearer "+Key, readOpenAI, writeOpenAI)
	})
	mux.HandleFunc("POST /v1/responses", func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, r, r.Header.Get("Authorization") == "Bearer "+Key, readResponses, writeResponses)
	})
	s.Server = httptest.NewServer(mux)
	return s
}

// Env returns the variables that make a workspace use the server as that provider, or by [config.Responses].
func (s *Server) Env(provider string) map[string]string {
	env := map[string]string{"ONTOGATE_CHAT_PROVIDER": provider, "ONTOGATE_CHAT_MODEL": "stand-in"}
	if provider == config.Responses {
		env["ONTOGATE_CHAT_PROVIDER"] = config.OpenAI
		env["ONTOGATE_CHAT_API"] = provider
	}
	if provider == config.Anthropic {
		env["ONTOGATE_CHAT_BASE_URL"] = s.URL
		env["ANTHROPIC_API_KEY"] = Key
	} else {
		env["ONTOGATE_CHAT_BASE_URL"] = s.URL + "/v1"
		env["OPENAI_API_KEY"] = Key
	}
	return env
}

// Script adds replies.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = append(s.replies, replies...)
}

// Requests returns those that have come so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) next(r Request) (_ Reply, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	reply := Reply{Status: http.StatusBadRequest, Text: "the script has ended"}
	if len(s.replies) > 0 {
		reply = s.replies[0]
		s.replies = s.replies[1:]
	}
	return reply, len(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, known bool, read func([]byte) ([]Message, error), write func(stream, Reply, int)) {
	body, _ := io.ReadAll(r.Body) // one that is cut is not JSON
	messages, err := read(body)
	if err == nil {
		err = check(messages)
	}
	var reply Reply
	var n int
	switch {
	case !known:
		reply = Reply{Status: http.StatusUnauthorized, Text: "incorrect API key: " + r.Header.Get("Authorization")}
	case err != nil:
		reply = Reply{Status: http.StatusBadRequest, Text: err.Error()}
	default:
		reply, n = s.next(Request{string(body), messages})
	}
	if reply.Wait != nil {
		select {
		case <-reply.Wait:
		case <-r.Context().Done():
		}
	}
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", reply.RetryAfter)
		w.WriteHeader(reply.Status)
		fmt.Fprintf(w, `{"type":"error","error":{"type":"api_error","message":%s}}`, quote(reply.Text))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	write(stream{w, body}, reply, n)
	if reply.Ending == Stall {
		<-r.Context().Done()
	}
}

// check holds a history to the rules that both providers have.
func check(messages []Message) error {
	var open []string
	for i, m := range messages {
		switch {
		case m.Answers != "" && !slices.Contains(open, m.Answers):
			return fmt.Errorf("messages.%d: a result for no call", i)
		case m.Answers != "":
			open = slices.DeleteFunc(open, func(id string) bool { return id == m.Answers })
		case len(open) > 0:
			return fmt.Errorf("messages.%d: calls without results: %v", i, open)
		case strings.TrimSpace(m.Text) == "" && len(m.Calls) == 0:
			return fmt.Errorf("messages.%d: no content", i)
		default:
			open = slices.Clone(m.Calls)
		}
	}
	if len(open) > 0 || len(messages) == 0 || messages[0].Role != "user" || messages[len(messages)-1].Role == "assistant" {
		return fmt.Errorf("the messages must begin with the user's, and end with that or with all results")
	}
	return nil
}

type stream struct {
	w       http.ResponseWriter
	request []byte
}

func (s stream) send(format string, args ...any) {
	fmt.Fprintf(s.w, format+"\n\n", args...)
	_ = http.NewResponseController(s.w).Flush() // a client may leave
}

func quote(s string) []byte {
	text, _ := json.Marshal(s) // a string always can be
	return text
}

// pieces splits a text as a stream would, and quotes each piece.
func pieces(s string) (list [][]byte) {
	for piece := range slices.Chunk([]rune(s), 11) {
		list = append(list, quote(string(piece)))
	}
	return list
}
