package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/surface/chat/model"
	"github.com/ontogate/ontogate/internal/surface/tools"
	"github.com/ontogate/ontogate/sif"
)

// The ways for a turn to end, besides those of a reply.
const (
	OutOfRounds model.Stop = "rounds"
	Cancelled   model.Stop = "cancelled"
	Failed      model.Stop = "failed"
)

// An Outcome is the result of a turn.
type Outcome struct {
	Conversation string     `json:"conversation"`
	Stop         model.Stop `json:"stop"`
	// Reply is the model's last message.
	Reply string `json:"reply"`
	// Notice says why a turn did not finish, and what it has written.
	Notice string      `json:"notice,omitempty"`
	Trace  []Step      `json:"trace"`
	Writes []Write     `json:"writes"`
	Usage  model.Usage `json:"usage"`
}

// An Event is something that happens during a turn.
type Event struct {
	Kind         EventKind `json:"-"`
	Conversation string    `json:"conversation,omitempty"`
	Text         string    `json:"text,omitempty"`
	*Step
}

// An EventKind says which fields of an event are set.
type EventKind string

// The kinds of event.
const (
	Began    EventKind = "conversation"
	Said     EventKind = "text"   // more of a reply
	Retrying EventKind = "retry"  // the text of the reply so far is to be discarded; Text says why
	Called   EventKind = "call"   // a step without its result
	Answered EventKind = "result" // the same step, complete
)

// A turn is the work on one message of a person's: replies and tool calls, until the model has answered.
type turn struct {
	*Agent
	history
	Outcome
	log    *slog.Logger
	set    *tools.Set
	who    access.Principal
	prompt model.Request
	// budget is how many bytes of messages a request may have.
	budget int
	emit   func(Event)
}

// Turn adds a person's message to a conversation, or to a new one if id is empty, and lets the model work until it has
// answered. An error means that the turn did not begin. After any other ending the conversation can go on.
func (a *Agent) Turn(ctx context.Context, d *app.Domain, who access.Principal, id, message string, emit func(Event)) (Outcome, error) {
	role, err := d.RoleOf(who)
	if err != nil {
		return Outcome{}, err
	}
	t := &turn{Agent: a, log: d.Workspace.Log, set: tools.For(d, role), who: who, emit: emit}
	if t.prompt, err = a.request(t.set, who); err != nil {
		return Outcome{}, err
	}
	t.budget = messageBudget(t.prompt, a.Window)
	switch {
	case strings.TrimSpace(message) == "":
		return Outcome{}, fault.New(fault.Malformed, "Write what you want to know or do.", "the message is empty")
	case t.budget < 1000:
		return Outcome{}, fault.New(fault.TooLarge, "Raise chat.window, and the model's own context if need be.", "the domain's tools and rules alone fill chat.window")
	case len(message) > t.budget:
		return Outcome{}, fault.New(fault.TooLarge, "Shorten it.", "the message has more than the %d bytes that fit chat.window", t.budget)
	}
	title := fmt.Sprintf("%.80s", strings.Join(strings.Fields(message), " "))
	if t.history, err = openHistory(ctx, d.Conversations(who), id, title); err != nil {
		return Outcome{}, err
	}
	defer t.writer.Close()
	t.who.Surface = Surface
	t.who.Conversation = t.writer.ID
	t.Outcome = Outcome{Conversation: t.writer.ID, Trace: []Step{}, Writes: []Write{}}
	if err := t.begin(ctx, message); err != nil {
		return Outcome{}, err
	}
	limit.Leave(ctx) // a turn mostly waits for its model, so each of its calls is admitted by itself
	emit(Event{Kind: Began, Conversation: t.writer.ID})
	if err := t.loop(ctx); err != nil {
		t.abort(ctx, err)
	}
	return t.Outcome, nil
}

// begin stores the person's message. If the process of the last turn died, it first ends that turn.
func (t *turn) begin(ctx context.Context, message string) error {
	if n := len(t.entries); n > 0 && (t.entries[n-1].Role != model.Assistant || len(t.entries[n-1].Calls) > 0) {
		if err := t.endWithNotice(ctx, sif.Unknown, "The turn was interrupted. The audit log has all that it wrote."); err != nil {
			return err
		}
	}
	return t.add(ctx, Entry{Message: model.Message{Role: model.User, Text: message}})
}

// endWithNotice gives each unanswered call a result and then adds a notice, so that every provider accepts the history.
func (t *turn) endWithNotice(ctx context.Context, status sif.Status, notice string) error {
	why := "this call was not run"
	if status == sif.Unknown {
		why = "this call may or may not have run"
	}
	text, _ := sif.Response{Status: status, Errors: sif.Errors{{Code: sif.Unavailable, Message: why}}}.MarshalJSON() // it holds only strings
	for _, call := range t.unanswered() {
		if err := t.add(ctx, Entry{Message: model.Message{Role: model.Result, Answers: call.ID, Text: string(text), IsError: true}}); err != nil {
			return err
		}
	}
	return t.add(ctx, Entry{Message: model.Message{Role: model.Assistant, Text: notice}, Notice: true})
}

// An earlyStop is the error that ends a turn before the model has answered. Its text is for the person.
type earlyStop struct {
	stop model.Stop
	why  string
}

func (e *earlyStop) Error() string { return e.why }

// abort records why the turn ended early, and what it had written by then.
func (t *turn) abort(ctx context.Context, cause error) {
	end, known := errors.AsType[*earlyStop](cause)
	unanswered := sif.Failed
	if !known { // a result may be what could not be stored
		t.log.Error("a conversation cannot be stored", "conversation", t.writer.ID, "error", cause)
		end = &earlyStop{Failed, "The conversation could not be stored."}
		unanswered = sif.Unknown
	}
	t.Stop = end.stop
	t.Notice = end.why + " " + describeWrites(t.Writes)
	_ = t.endWithNotice(ctx, unanswered, t.Notice) // if this fails, the next turn does it
}

var errCancelled = &earlyStop{Cancelled, "The turn was stopped."}

// loop asks the model and runs its calls, until it answers without any.
func (t *turn) loop(ctx context.Context) error {
	for range t.Rounds {
		reply, err := t.ask(ctx)
		if err != nil {
			return err
		}
		t.Usage.Add(reply.Usage)
		t.Reply = reply.Text
		if reply.Stop != model.Finished { // the last call may be incomplete, and the others may depend on it
			reply.Calls = nil
			reply.Native = nil
		}
		empty := strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0
		if !empty {
			if err := t.add(ctx, Entry{Message: reply.Message}); err != nil {
				return err
			}
		}
		switch {
		case reply.Stop == model.MaxTokens:
			return &earlyStop{reply.Stop, fmt.Sprintf("The reply was cut at %d tokens (chat.maxTokens), and no call in it was run.", t.MaxTokens)}
		case reply.Stop == model.Declined:
			return &earlyStop{reply.Stop, "The model's provider declined to answer."}
		case empty:
			return &earlyStop{Failed, "The model gave an empty reply."}
		case len(reply.Calls) == 0:
			t.Stop = model.Finished
			return nil
		}
		for _, call := range reply.Calls { // in order, since one may build on another
			if err := t.run(ctx, call); err != nil {
				return err
			}
		}
	}
	return &earlyStop{OutOfRounds, fmt.Sprintf("The model was stopped after %d rounds of calls (chat.rounds). Send a message to let it go on.", t.Rounds)}
}

func (t *turn) run(ctx context.Context, call model.Call) error {
	if ctx.Err() != nil {
		return errCancelled
	}
	t.emit(Event{Kind: Called, Step: new(StepOf(call, Entry{}))})
	// A call that has begun runs to its end, within limits.time, so that its outcome is known.
	entry, step := Run(context.WithoutCancel(ctx), t.set, t.who, call)
	t.Trace = append(t.Trace, step)
	if entry.Wrote != nil {
		t.Writes = append(t.Writes, *entry.Wrote)
	}
	err := t.add(ctx, entry)
	t.emit(Event{Kind: Answered, Step: &step})
	return err
}

// admitAndCall makes a call, and for a remote caller waits for its place first.
func admitAndCall(ctx context.Context, set *tools.Set, who access.Principal, call model.Call) tools.Result {
	if limit.Admitted(ctx) {
		limit.Leave(ctx)
		var err error
		if ctx, err = set.Domain.Admit(ctx, who); err != nil {
			return tools.Failure(set.Domain.Workspace, err)
		}
		defer limit.Leave(ctx)
	}
	return set.Call(ctx, who, call.Name, json.RawMessage(cmp.Or(strings.TrimSpace(call.Arguments), "{}")), true)
}

// Run makes one call as a turn does, and returns its result for the history and for people.
func Run(ctx context.Context, set *tools.Set, who access.Principal, call model.Call) (Entry, Step) {
	start := time.Now()
	result := admitAndCall(ctx, set, who, call)
	entry := Entry{
		Message: model.Message{Role: model.Result, Answers: call.ID, Text: string(result.JSON), IsError: result.IsError},
		Millis:  float64(time.Since(start).Microseconds()) / 1000,
	}
	if result.Batch != nil {
		entry.Queries = result.Batch.Trace
	}
	step := StepOf(call, entry)
	entry.Wrote = writeOf(step, result)
	return entry, step
}
