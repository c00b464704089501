// Package openai speaks OpenAI's two APIs: Responses, and Chat Completions as Gemini, Ollama, vLLM and llama.cpp also serve it.
//
// It uses no client library because those drop the fields of a tool call that they
// do not know, and Gemini refuses a call that comes back without its signature.
package openai

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/surface/chat/model"
)

// OfficialURL is OpenAI's own address.
const OfficialURL = "https://api.openai.com/v1"

// A Provider is one account at one address.
type Provider struct {
	Key, BaseURL string
	// Official says that it is OpenAI's own server, which has fields that others refuse.
	Official bool
	// API is the one to use. If it is empty, that is Responses at OpenAI, and elsewhere once the server asks for it.
	API string

	mu     sync.Mutex
	quirks quirks
}

// quirks are what a server has asked for by refusing a request. No list tells which models need which.
type quirks struct {
	// wantsResponses says that the model reasons with tools only over the Responses API, and lacksResponses that the server has none.
	wantsResponses, lacksResponses bool
	// reasoningOff says that over Chat Completions the model takes tools only with its reasoning turned off.
	reasoningOff bool
	// completionTokens says that max_tokens is refused, as Azure does. Other servers ignore its successor, and then have no limit.
	completionTokens bool
	// noEncryptedReasoning says that the model does not reason, and refuses to be asked for that.
	noEncryptedReasoning bool
}

// Reply is part of [model.Provider].
func (p *Provider) Reply(ctx context.Context, r model.Request, emit func(string)) (model.Reply, error) {
	p.mu.Lock()
	q := p.quirks
	p.mu.Unlock()
	send := p.complete
	if p.usesResponses(q) {
		send = p.respond
	}
	reply, err := send(ctx, r, q, emit)
	if err == nil && !p.Official {
		err = checkWhole(r, reply.Usage)
	}
	refusal, refused := errors.AsType[*model.Error](err)
	if !refused || refusal.Transient() {
		return reply, err
	}
	next := p.adapt(q, refusal)
	if next == q {
		return reply, err
	}
	p.mu.Lock()
	p.quirks = next
	p.mu.Unlock()
	return p.Reply(ctx, r, emit)
}

func (p *Provider) usesResponses(q quirks) bool {
	return p.API == config.Responses || (p.API == "" && (p.Official || (q.wantsResponses && !q.lacksResponses)))
}

// adapt returns the quirks with which a refused request may succeed. It only ever sets one, so retries end.
func (p *Provider) adapt(q quirks, refusal *model.Error) quirks {
	says := func(text string) bool { return strings.Contains(refusal.Error(), text) }
	switch {
	case p.usesResponses(q) && says("reasoning.encrypted_content"), p.usesResponses(q) && says("Encrypted content is not supported"):
		q.noEncryptedReasoning = true
	case p.usesResponses(q):
		q.lacksResponses = q.lacksResponses || (q.wantsResponses && refusal.Status == http.StatusNotFound)
	case p.API == "" && !q.wantsResponses && says("v1/responses"):
		q.wantsResponses = true
	case says("set reasoning_effort to 'none'"):
		q.reasoningOff = true
	case says("Use 'max_completion_tokens' instead"):
		q.completionTokens = true
	}
	return q
}

func (p *Provider) post(ctx context.Context, path string, request any) (io.ReadCloser, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return model.Post(ctx, strings.TrimSuffix(p.BaseURL, "/")+path, p.Key, nil, body)
}

// checkWhole refuses the reply to a request of which the server has read only a part. Ollama cuts
// one to its context, or to half of it, and says so only by the tokens that it counts.
//
// Text has about four bytes to a token. A server may spell the tools more briefly than we do,
// so those count only if the tokens end where a context usually does.
func checkWhole(r model.Request, usage model.Usage) error {
	text := len(r.System) + len(r.CallerContext)
	for _, m := range r.Messages {
		text += len(m.Text)
	}
	all := text
	for _, t := range r.Tools {
		all += len(t.Description) + len(t.Schema)
	}
	const smallestContext, slack = 1024, 4
	atEdge := (usage.Input+slack)%smallestContext <= 2*slack
	if usage.Input+slack < smallestContext || (text <= 10*usage.Input && (!atEdge || all <= 5*usage.Input)) {
		return nil
	}
	return &model.Error{Status: http.StatusOK, Cause: &model.CutError{Tokens: usage.Input, Bytes: all}}
}
