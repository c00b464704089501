package chat_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/surface/chat"
	"github.com/ontogate/ontogate/internal/surface/chat/model"
	"github.com/ontogate/ontogate/internal/testutil/standin"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

type (
	reply = standin.Reply
	calls = []standin.Call
)

var (
	findRex   = standin.Call{Name: "read_sif", Arguments: `{"operations":[{"op":"find","entity":"Pet","filters":{"name":"Rex"}}]}`}
	allPets   = standin.Call{Name: "read_sif", Arguments: `{"operations":[{"op":"find","entity":"Pet"}]}`}
	addClover = standin.Call{Name: "submit_sif", Arguments: `{"operations":[{"op":"create","entity":"Pet","data":{"name":"Clover","species":"rabbit"},"resolve":{"owner":{"filters":{"name":"Ann Lee"}}}}]}`}
)

// A session is a conversation with the vet's agent.
type session struct {
	*testing.T
	*standin.Server
	d      *app.Domain
	agent  *chat.Agent
	who    access.Principal
	id     string
	events []chat.Event
}

func newChat(t *testing.T, provider string, settings map[string]string, dir string) *session {
	c := &session{T: t, Server: standin.Start()}
	t.Cleanup(c.Close)
	env := c.Env(provider)
	maps.Copy(env, settings)
	w := testspace.Open(t, dir, app.Options{Env: testspace.Env(env)})
	c.d = testspace.Domain(t, w, "vet")
	c.who = testspace.As(c.d, "", "june")
	var err error
	c.agent, err = chat.New(w.Folder)
	testspace.Must(t, err)
	return c
}

func withEach(t *testing.T, settings map[string]string, test func(*session)) {
	t.Parallel()
	for _, provider := range []string{config.Anthropic, config.OpenAI, config.Responses} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(newChat(t, provider, settings, testspace.Dir(t, "vet")))
		})
	}
}

func (c *session) turn(ctx context.Context, message string, want model.Stop, watch func(chat.Event)) chat.Outcome {
	c.Helper()
	c.events = nil
	outcome, err := c.agent.Turn(ctx, c.d, c.who, c.id, message, func(e chat.Event) {
		c.events = append(c.events, e)
		watch(e)
	})
	testspace.Must(c, err)
	if outcome.Stop != want {
		c.Fatalf("got %s, want the stop %s", testspace.JSON(c, outcome), want)
	}
	c.id = outcome.Conversation
	return outcome
}

func (c *session) say(message string, want model.Stop, script ...reply) chat.Outcome {
	c.Helper()
	c.Script(script...)
	return c.turn(c.Context(), message, want, func(chat.Event) {})
}

// continues shows that the provider accepts the history, and returns what it was sent.
func (c *session) continues() string {
	c.Helper()
	c.say("And now?", model.Finished, reply{Text: "Fine."})
	return fmt.Sprint(c.last().Messages)
}

func (c *session) last() standin.Request { return c.Requests()[len(c.Requests())-1] }

func (c *session) count(kind chat.EventKind) int {
	return len(slices.DeleteFunc(slices.Clone(c.events), func(e chat.Event) bool { return e.Kind != kind }))
}

func (c *session) wantClovers(n int) {
	c.Helper()
	if got := len(testspace.Want(c, c.d, sif.OK, "operations: [{op: find, entity: Pet, filters: {name: Clover}}]").Results[0].Rows); got != n {
		c.Errorf("there are %d pets named Clover, want %d", got, n)
	}
}

func (c *session) holds(text string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.Errorf("%q is not in %.2000s", part, text)
		}
	}
}

func TestParallelCalls(t *testing.T) {
	withEach(t, nil, func(c *session) {
		outcome := c.say("Add Clover, and find Rex.", model.Finished, reply{Text: "One moment.", Calls: calls{addClover, findRex}}, reply{Text: "Clover is in – and Rex is a dog."})
		c.wantClovers(1)
		c.holds(testspace.JSON(c, outcome), `"reply":"Clover is in – and Rex is a dog."`, "INSERT INTO", "SELECT", `"status":"ok","summary":"create Pet"`,
			`"usage":{"input":200,"cached":140,"output":10}`)
		if c.count(chat.Said) < 3 || c.count(chat.Called) != 2 || c.count(chat.Answered) != 2 {
			c.Errorf("the events were %s", testspace.JSON(c, c.events))
		}
		sent := c.last()
		c.holds(sent.Messages[2].Text, "Clover")
		c.holds(sent.Messages[3].Text, "Rex")
		c.holds(sent.Body, standin.Signature, strings.Fields(c.d.Prompt)[2], "# Business rules", "privateNotes", `user id \"june\"`)
		if strings.Contains(sent.Body, "SELECT") {
			c.Error("the model was shown SQL")
		}
		if first := c.Requests()[0].Body; c.agent.Provider == config.Anthropic && strings.Count(first, `"cache_control":{"type":"ephemeral"}`) != 2 {
			c.Errorf("want a breakpoint on the system prompt and one on the request: %s", first)
		}
		page, err := c.d.Audit(c.Context(), c.who, audit.Filter{Conversation: c.id, Limit: 9})
		testspace.Must(c, err)
		if len(page.Records) != 2 || page.Records[0].Surface != chat.Surface || page.Records[0].Caller != c.who.Caller {
			c.Errorf("the audit log has %s", testspace.JSON(c, page))
		}
		c.holds(c.continues(), "Add Clover", "Rex is a dog")
	})
}

func TestACommandIsCalled(t *testing.T) {
	t.Parallel()
	c := newChat(t, config.Anthropic, nil, testspace.Dir(t, "vet", "retail"))
	c.d = testspace.Domain(t, c.d.Workspace, "retail")
	c.who = testspace.As(c.d, "customer", "ines")
	cancel := standin.Call{Name: "cancel_order", Arguments: `{"order":"A-1002","reason":"no longer needed"}`}
	outcome := c.say("Cancel A-1002.", model.Finished, reply{Calls: calls{cancel}}, reply{Text: "Done."})
	c.holds(c.last().Messages[2].Text, `"status":"cancelled"`)
	if len(outcome.Writes) != 1 {
		c.Errorf("got %s", testspace.JSON(c, outcome))
	}
}

func TestARefusedIntentIsFixed(t *testing.T) {
	withEach(t, nil, func(c *session) {
		misspelt := standin.Call{Name: "submit_sif", Arguments: strings.Replace(addClover.Arguments, "species", "speceis", 1)}
		unreadable := standin.Call{Name: "submit_sif", Arguments: strings.TrimSuffix(addClover.Arguments, "}")}
		outcome := c.say("Add Clover.", model.Finished,
			reply{Calls: calls{misspelt, unreadable, {Name: "approve"}, {Name: "describe_domain"}}}, reply{Calls: calls{addClover}}, reply{Text: "Done."})
		c.holds(fmt.Sprint(c.Requests()[1].Messages), "Did you mean species?", "malformed", "there is no tool", "outline")
		c.wantClovers(1)
		if !outcome.Trace[0].IsError || outcome.Trace[4].IsError || len(outcome.Writes) != 1 {
			c.Errorf("got %s", testspace.JSON(c, outcome))
		}
	})
}

func TestRateLimitsAndOverload(t *testing.T) {
	withEach(t, nil, func(c *session) {
		limited := reply{Status: 429, RetryAfter: "0.01"}
		overloaded := reply{Status: 529, RetryAfter: "0.01"}
		outcome := c.say("Hello", model.Finished, reply{Text: "Hel", Ending: standin.Overloaded}, limited, overloaded, reply{Text: "Hello."})
		if outcome.Reply != "Hello." || c.count(chat.Retrying) != 3 {
			c.Errorf("got %q after %d retries", outcome.Reply, c.count(chat.Retrying))
		}
		c.holds(c.say("Again", chat.Failed, overloaded, overloaded, overloaded, overloaded).Notice, "overloaded", "Nothing was written")
		c.holds(c.say("Again", chat.Failed, reply{Status: 429, RetryAfter: "3600"}).Notice, "rate limit")
		c.continues()
		if len(c.Requests()) != 10 {
			c.Errorf("%d requests were made, want 10", len(c.Requests()))
		}
	})
}

func TestAWrongKeyIsNotRepeated(t *testing.T) {
	withEach(t, map[string]string{"ANTHROPIC_API_KEY": "sk-wrong", "OPENAI_API_KEY": "sk-wrong"}, func(c *session) {
		notice := c.say("Hello", chat.Failed).Notice
		c.holds(notice, "_API_KEY")
		if strings.Contains(notice, "sk-wrong") || c.count(chat.Retrying) > 0 {
			c.Errorf("got %q after %d retries", notice, c.count(chat.Retrying))
		}
	})
}

func TestNoCallOfACutStreamRuns(t *testing.T) {
	withEach(t, nil, func(c *session) {
		outcome := c.say("Add Clover.", model.Finished, reply{Text: "Adding.", Calls: calls{addClover}, Ending: standin.Cut}, reply{Text: "Which owner?"})
		c.wantClovers(0)
		if len(outcome.Trace) > 0 || c.count(chat.Retrying) != 1 || strings.Contains(c.continues(), "Adding.") {
			c.Errorf("got %s", testspace.JSON(c, outcome))
		}
	})
}

func TestMaxTokens(t *testing.T) {
	withEach(t, nil, func(c *session) {
		half := standin.Call{Name: "submit_sif", Arguments: addClover.Arguments[:40]}
		outcome := c.say("Add two.", model.MaxTokens, reply{Text: "First", Calls: calls{addClover, half}, Ending: standin.MaxTokens})
		c.wantClovers(0)
		c.holds(outcome.Reply+outcome.Notice, "First", "chat.maxTokens")
		c.say("Try again.", model.MaxTokens, reply{Calls: calls{half}, Ending: standin.MaxTokens})
		c.say("Hello?", chat.Failed, reply{})
		c.holds(c.continues(), "no call in it was run")
	})
}

func TestCancellation(t *testing.T) {
	withEach(t, nil, func(c *session) {
		stopAt := func(kind chat.EventKind, script reply) chat.Outcome {
			ctx, cancel := context.WithCancel(c.Context())
			defer cancel()
			c.Script(script)
			return c.turn(ctx, "Add Clover twice.", chat.Cancelled, func(e chat.Event) {
				if e.Kind == kind {
					cancel()
				}
			})
		}
		stopAt(chat.Said, reply{Text: "Let me see", Calls: calls{addClover}, Ending: standin.Stall})
		c.wantClovers(0)
		c.holds(stopAt(chat.Called, reply{Calls: calls{addClover, addClover}}).Notice, "This did commit: create Pet.")
		c.wantClovers(1)
		c.holds(c.continues(), "this call was not run")
	})
}

func TestFailureAfterAWrite(t *testing.T) {
	withEach(t, nil, func(c *session) {
		remove := standin.Call{Name: "submit_sif", Arguments: `{"operations":[{"op":"delete","entity":"Pet","filters":{"name":"Clover"}}]}`}
		rehearse := standin.Call{Name: "submit_sif", Arguments: `{"dryRun":true,` + addClover.Arguments[1:]}
		outcome := c.say("Add Clover, then remove it.", chat.Failed, reply{Calls: calls{rehearse, addClover, findRex, remove}}, reply{Status: 400, Text: "no credit"})
		c.wantClovers(1)
		if len(outcome.Writes) != 2 {
			c.Fatalf("the writes are %v", outcome.Writes)
		}
		c.holds(c.continues(), "This did commit: create Pet.", "This waits for review as "+outcome.Writes[1].Proposal)
	})
}

func TestRoundsAreCapped(t *testing.T) {
	withEach(t, map[string]string{"ONTOGATE_CHAT_ROUNDS": "2"}, func(c *session) {
		c.holds(c.say("Loop.", chat.OutOfRounds, reply{Calls: calls{findRex}}, reply{Calls: calls{findRex}}).Notice, "chat.rounds")
		c.continues()
	})
}

func TestLongHistoriesFitTheWindow(t *testing.T) {
	const window = 12000
	withEach(t, map[string]string{"ONTOGATE_CHAT_WINDOW": fmt.Sprint(window), "ONTOGATE_CHAT_MAX_TOKENS": "500"}, func(c *session) {
		for i := range 20 {
			c.say(fmt.Sprintf("Question %d.", i), model.Finished, reply{Calls: calls{allPets}}, reply{Text: "Here they are."})
		}
		if sent := fmt.Sprint(c.last().Messages); strings.Contains(sent, "Question 0.") || !strings.Contains(sent, "Question 18.") || !strings.Contains(sent, "left out") {
			c.Errorf("the last request had %s", sent)
		}
		c.say("One long turn.", model.Finished, reply{Calls: append(calls{addClover}, slices.Repeat(calls{allPets}, 25)...)}, reply{Text: "Done."})
		c.holds(c.last().Messages[2].Text, "Clover")
		c.holds(c.last().Messages[3].Text, "left out")
		for _, r := range c.Requests() {
			if len(r.Body) > 4*window {
				c.Fatalf("a request had %d bytes", len(r.Body))
			}
		}
	})
}

func TestThinkingGoesBackOnlyAfterWhatItFollowed(t *testing.T) {
	t.Parallel()
	c := newChat(t, config.Anthropic, map[string]string{"ONTOGATE_CHAT_WINDOW": "12000", "ONTOGATE_CHAT_MAX_TOKENS": "500"}, testspace.Dir(t, "vet"))
	c.say("Look twice.", model.Finished, reply{Calls: calls{allPets}}, reply{Calls: slices.Repeat(calls{allPets}, 25)}, reply{Text: "Done."})
	if sent := c.last(); !strings.Contains(sent.Messages[2].Text, "left out") || strings.Count(sent.Body, standin.Signature) != 1 {
		t.Errorf("want the first result left out, and only the thinking that came before it: %v", sent.Messages[:3])
	}
}

func TestAModelThatReasonsWithToolsOnlyOverResponses(t *testing.T) {
	t.Parallel()
	for api, want := range map[string]string{"": `"encrypted_content"`, config.Completions: `"reasoning_effort":"none"`} {
		c := newChat(t, config.OpenAI, map[string]string{"ONTOGATE_CHAT_MODEL": standin.Reasoner, "ONTOGATE_CHAT_API": api}, testspace.Dir(t, "vet"))
		c.say("Find Rex.", model.Finished, reply{Calls: calls{findRex}}, reply{Text: "A dog."})
		c.holds(c.last().Body, want)
		if c.count(chat.Retrying) > 0 {
			t.Error("the person was told of a retry")
		}
	}
}

func TestARequestThatTheServerHasCutRunsNoCall(t *testing.T) {
	t.Parallel()
	c := newChat(t, config.OpenAI, nil, testspace.Dir(t, "vet"))
	for _, tokens := range []int{2048, 2050} { // a context, and half of the next
		outcome := c.say("Add Clover.", chat.Failed, reply{Calls: calls{addClover}, InputTokens: tokens})
		c.holds(outcome.Notice, fmt.Sprintf("cut the request to %d tokens", tokens), "OLLAMA_CONTEXT_LENGTH")
		if len(outcome.Trace) > 0 {
			t.Error("its call was run")
		}
	}
	c.say("Hello.", model.Finished, reply{Text: "Hello.", InputTokens: len(c.last().Body) / 4})
}

func TestAWindowSmallerThanItsSetting(t *testing.T) {
	withEach(t, nil, func(c *session) {
		c.say("An old question.", model.Finished, reply{Calls: calls{allPets}}, reply{Text: "Here."})
		c.say("A new one.", model.Finished, reply{Status: 400, Text: "prompt is too long: 210000 tokens > 200000 maximum"}, reply{Text: "Yes."})
		if sent := c.last().Messages; len(sent) != 1 {
			c.Errorf("the second attempt had %v", sent)
		}
	})
}

func TestTheAgentIsItsCaller(t *testing.T) {
	t.Parallel()
	c := newChat(t, config.OpenAI, nil, testspace.Dir(t, "vet"))
	c.say("Mine.", model.Finished, reply{Text: "Yours."})
	staffs := c.id
	c.id = ""
	c.who = access.Principal{Caller: sif.Caller{User: "fiona@mail.example", Role: "owner"}}
	all := testspace.JSON(t, c.say("Show all pets.", model.Finished, reply{Calls: calls{allPets}}, reply{Text: "Haggis."})) + c.last().Body
	for _, hidden := range []string{`"Rex"`, "privateNotes", "SELECT"} {
		if strings.Contains(all, hidden) {
			t.Errorf("an owner's chat holds %s", hidden)
		}
	}
	c.holds(all, `"name":"Haggis"`)
	_, turn := c.agent.Turn(t.Context(), c.d, c.who, staffs, "Let me in.", func(chat.Event) {})
	_, load := chat.Load(t.Context(), c.d, c.who, staffs)
	for _, err := range []error{turn, load, c.d.Conversations(c.who).Delete(t.Context(), staffs)} {
		if !errors.Is(err, fault.NotFound) {
			t.Errorf("someone else's conversation: %v", err)
		}
	}
	if list, err := chat.Conversations(t.Context(), c.d, c.who); err != nil || len(list) != 1 || list[0].Title != "Show all pets." {
		t.Errorf("the owner's conversations are %v, %v", list, err)
	}
}
