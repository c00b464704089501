// Package chat is the chat loop: it lets a model call the same tools as MCP, as the person who is chatting.
package chat

import (
	"cmp"
	"errors"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/surface/chat/anthropic"
	"github.com/ontogate/ontogate/internal/surface/chat/model"
	"github.com/ontogate/ontogate/internal/surface/chat/openai"
)

// Surface is how the audit log names this interface.
const Surface = "chat"

// An Agent is a model with its settings. It holds no conversation, and is safe for concurrent use.
type Agent struct {
	config.Chat
	provider model.Provider
}

// ErrNoModel says that nothing about chat is configured.
var ErrNoModel = fault.New(fault.Conflict,
	"Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or chat.baseURL and chat.model for a local server, and start ontogate again.", "no model is set for chat")

var (
	keyNames      = map[string]string{config.Anthropic: "ANTHROPIC_API_KEY", config.OpenAI: "OPENAI_API_KEY"}
	defaultModels = map[string]string{config.Anthropic: "claude-sonnet-5-5", config.OpenAI: "gpt-6.1-terra"}
)

// New returns the agent that a workspace's settings and environment describe. It makes no request.
func New(f *app.Folder) (*Agent, error) {
	a := &Agent{Chat: f.Config.Chat}
	key := func(provider string) string {
		value, _ := f.Env(keyNames[provider])
		return value
	}
	switch {
	case a.Provider != "":
	case a.BaseURL == "" && key(config.Anthropic) != "":
		a.Provider = config.Anthropic
	case a.BaseURL != "" || key(config.OpenAI) != "":
		a.Provider = config.OpenAI
	case a.Model != "":
		return nil, fault.New(fault.Conflict, "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or chat.baseURL.", "chat.model is set, but nothing says who serves it")
	default:
		return nil, ErrNoModel
	}
	if key(a.Provider) == "" && a.BaseURL == "" {
		return nil, fault.New(fault.Conflict, "Set it, or take chat.provider out.", "chat.provider is %s, but %s is not set", a.Provider, keyNames[a.Provider])
	}
	a.Model = cmp.Or(a.Model, defaultModels[a.Provider])
	if a.Provider == config.Anthropic {
		a.provider = &anthropic.Provider{Key: key(a.Provider), BaseURL: cmp.Or(a.BaseURL, anthropic.OfficialURL)}
	} else {
		a.provider = &openai.Provider{Key: key(a.Provider), BaseURL: cmp.Or(a.BaseURL, openai.OfficialURL), Official: a.BaseURL == "", API: a.API}
	}
	return a, nil
}

// Check reports settings that ask for a model and do not give one.
func Check(f *app.Folder) error {
	if _, err := New(f); !errors.Is(err, ErrNoModel) {
		return err
	}
	return nil
}
