package chat_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/surface/chat"
	"github.com/ontogate/ontogate/internal/surface/chat/model"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestReplicasShareAConversation(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "vet")
	settings := map[string]string{"ONTOGATE_STATE": testserver.Postgres(t)}
	one := newChat(t, config.OpenAI, settings, dir)
	other := newChat(t, config.Anthropic, settings, dir)
	one.Script(reply{Calls: calls{findRex}}, reply{Text: "A dog."})
	one.turn(t.Context(), "What is Rex?\x00", model.Finished, func(e chat.Event) {
		if e.Kind != chat.Began {
			return
		}
		if _, err := other.agent.Turn(t.Context(), other.d, other.who, e.Conversation, "Me too.", nil); !errors.Is(err, fault.Conflict) {
			t.Errorf("a second turn at the same time: %v", err)
		}
	})
	other.id = one.id
	other.holds(other.continues(), "What is Rex?", "A dog.")
	testspace.Must(t, one.d.Conversations(one.who).Delete(t.Context(), one.id))
	if _, err := chat.Load(t.Context(), other.d, other.who, one.id); !errors.Is(err, fault.NotFound) {
		t.Errorf("a deleted conversation: %v", err)
	}
}

func TestATurnThatNeverEndedIsClosed(t *testing.T) {
	withEach(t, nil, func(c *session) {
		c.Script(reply{Calls: calls{findRex, addClover}})
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = c.agent.Turn(c.Context(), c.d, c.who, "", "Add Clover.", func(e chat.Event) {
				if e.Kind == chat.Began {
					c.id = e.Conversation
				} else if e.Kind == chat.Called && e.Tool == addClover.Name {
					runtime.Goexit()
				}
			})
		}()
		<-ended
		c.holds(c.continues(), `"name":"Rex"`, "may or may not have run", "interrupted")
	})
}

func TestSettings(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t)
	for variables, want := range map[string]string{
		"":                                     "no model is set",
		"ANTHROPIC_API_KEY=a OPENAI_API_KEY=o": "anthropic claude-",
		"OPENAI_API_KEY=o":                     "openai gpt-",
		"ANTHROPIC_API_KEY=a ONTOGATE_CHAT_BASE_URL=http://127.0.0.1:1/v1 ONTOGATE_CHAT_MODEL=local": "openai local",
		"ONTOGATE_CHAT_BASE_URL=http://127.0.0.1:1/v1":                                               "chat.model is needed",
		"ONTOGATE_CHAT_PROVIDER=Anthropic OPENAI_API_KEY=o":                                          "ANTHROPIC_API_KEY is not set",
		"ONTOGATE_CHAT_MODEL=local":                                                                  "nothing says who serves it",
		"ONTOGATE_CHAT_WINDOW=8192":                                                                  "twice chat.maxTokens",
	} {
		env := map[string]string{}
		for _, v := range strings.Fields(variables) {
			name, value, _ := strings.Cut(v, "=")
			env[name] = value
		}
		var a *chat.Agent
		f, err := app.Read(dir, app.Options{Env: testspace.Env(env)})
		if err == nil {
			a, err = chat.New(f)
		}
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = a.Provider + " " + a.Model
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", variables, got, want)
		}
	}
}
