package chat

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/surface/chat/model"
)

// replyTimeout ends a stream that has stalled.
const replyTimeout = 10 * time.Minute

// ask gets one complete reply. A retry is always safe, since no call runs before its reply is complete.
func (t *turn) ask(ctx context.Context) (model.Reply, error) {
	for attempt := 1; ; attempt++ {
		request := t.prompt
		request.Messages = truncateHistory(t.entries, t.budget)
		limited, cancel := context.WithTimeout(ctx, replyTimeout)
		reply, err := t.provider.Reply(limited, request, func(text string) { t.emit(Event{Kind: Said, Text: text}) })
		stalled := errors.Is(limited.Err(), context.DeadlineExceeded)
		cancel()
		if err == nil {
			return reply, nil
		} else if ctx.Err() != nil {
			return reply, errCancelled
		}
		t.log.Warn("the model did not answer", "conversation", t.writer.ID, "attempt", attempt, "error", err)
		failure, ok := errors.AsType[*model.Error](err)
		if !ok {
			return reply, &earlyStop{Failed, "The request to the model could not be made. The cause is in the server's log."}
		}
		why, remedy := t.explain(failure)
		delay, retry := failure.RetryDelay(attempt)
		if stalled || !retry {
			return reply, &earlyStop{Failed, why + " " + remedy}
		}
		t.emit(Event{Kind: Retrying, Text: why})
		if failure.TooLong() {
			sent := 0
			for _, m := range request.Messages {
				sent += size(m)
			}
			t.budget = sent / 2
		}
		select {
		case <-ctx.Done():
			return reply, errCancelled
		case <-time.After(delay):
		}
	}
}

// explain describes a failure without quoting the provider, whose message may hold a part of the key.
func (t *turn) explain(e *model.Error) (why, remedy string) {
	const logged = "The cause is in the server's log."
	const ollama = "For Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768 or more, and set chat.window to the same."
	cut, wasCut := errors.AsType[*model.CutError](e)
	switch {
	case wasCut:
		return fmt.Sprintf("The model's server has cut the request to %d tokens, of about %d, so its reply was discarded.", cut.Tokens, cut.Bytes/4), "Give the model a longer context. " + ollama
	case e.TooLong() && t.BaseURL != "" && t.Provider == config.OpenAI:
		return "The conversation is too long for the model.", "Start a new one, and set chat.window to what the model has. " + ollama
	case e.TooLong():
		return "The conversation is too long for the model.", "Start a new one, and set chat.window to what the model has."
	case e.Status == 0:
		return "The model could not be reached, or its reply broke off.", logged
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		return "The model's provider refused the key.", "Check " + keyNames[t.Provider] + "."
	case e.Status == http.StatusNotFound:
		return fmt.Sprintf("The provider has no model %q at that address.", t.Model), "Check chat.model and chat.baseURL."
	case e.Status == http.StatusTooManyRequests:
		return "The provider's rate limit or quota is reached.", "Try again later."
	case e.Transient():
		return "The model's provider is overloaded or failing.", "Try again shortly."
	}
	return fmt.Sprintf("The model's provider refused the request with status %d.", e.Status), logged
}
