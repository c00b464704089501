package web

import (
	"cmp"
	"encoding/json"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/surface/chat"
	"github.com/ontogate/ontogate/internal/surface/chat/model"
	"github.com/ontogate/ontogate/internal/surface/tools"
	"github.com/ontogate/ontogate/sif"
)

// chatView is the data of the template "chat".
type chatView struct {
	// Model is empty if none is set. Console says that the page takes intents and not messages.
	Model         string
	Console       bool
	Conversation  chat.Conversation
	Conversations []chat.Conversation
	Examples      []example
	Messages      []message
	Steps         []stepView
	Name          string
	// MemoryAlone says that there is a memory to read, and no entity to send an intent about.
	MemoryAlone bool
}

// An example is a prompt or a batch that the empty chat suggests.
type example struct {
	Title, Text string
	Writes      bool
}

// A message is one item of a conversation as it is shown.
type message struct {
	ID   string
	Kind string // user, assistant, notice, step or usage
	Text string
	HTML template.HTML
	Step *stepView
}

func (v *viewRequest) chat() (err error) {
	view := chatView{Console: true, Name: v.d.Name, MemoryAlone: v.memory() != nil && len(v.role.Entities()) == 0}
	if a, err := chat.New(v.Workspace.Folder); err == nil {
		view.Model = a.Model
		view.Console = v.URL.Query().Has("console")
	}
	if view.Conversations, err = chat.Conversations(v.Context(), v.d, v.who); err != nil {
		return err
	}
	if id := v.param("c"); id != "" {
		if v.URL.Query().Has("stopped") {
			v.d.Conversations(v.who).Await(v.Context(), id)
			return v.redirect(v.base() + link("chat", "c", id))
		}
		if view.Conversation, err = chat.Load(v.Context(), v.d, v.who, id); err != nil {
			return err
		}
		view.replay(v.d.Location)
	}
	for _, e := range v.examples() {
		text := cmp.Or(e.Prompt, e.Title)
		if view.Console {
			batch, err := doc.Marshal(sif.Batch{Operations: e.Operations})
			if err != nil {
				return err
			}
			text = pretty(parseJSON(batch))
		}
		view.Examples = append(view.Examples, example{e.Title, text, slices.ContainsFunc(e.Operations, func(op sif.Op) bool { return v.d.Ontology.Writes(op.Op, op.Command) })})
	}
	return v.renderPage(page{Title: "Chat", Section: "chat", Script: "chat", Fills: true}, "chat", view)
}

// examples returns those of the domain or, so that there is always something to try, a look at its first entities.
func (v *viewRequest) examples() []domain.Example {
	examples := v.d.ExamplesFor(v.Context(), v.who)
	entities := v.entities()
	if len(examples) > 0 {
		return examples
	}
	for _, e := range entities[:min(4, len(entities))] {
		examples = append(examples, domain.Example{Title: "Some rows of " + e.Name, Operations: []sif.Op{{Op: sif.Find, Entity: e.Name, Limit: new(v.pageSize(5))}}})
	}
	return examples
}

// replay shows a stored conversation as it looked when it was held.
func (view *chatView) replay(zone *time.Location) {
	var calls []model.Call
	for i, e := range view.Conversation.Entries {
		m := message{ID: "m" + strconv.Itoa(i), Kind: string(e.Role), Text: e.Text}
		switch {
		case e.Role == model.Result && len(calls) > 0:
			step := stepViewOf(m.ID, chat.StepOf(calls[0], e), zone)
			m.Kind = "step"
			m.Step = &step
			view.Steps = append(view.Steps, step)
			calls = calls[1:]
		case e.Notice:
			m.Kind = "notice"
		case e.Role == model.Assistant:
			m.HTML = markdown(e.Text)
			calls = e.Calls
		}
		if strings.TrimSpace(m.Text) != "" {
			view.Messages = append(view.Messages, m)
		}
	}
}

// A patch is one line of a streamed NDJSON answer. Its HTML replaces the element with the same id, or is appended to a pane.
type patch struct {
	Pane         string        `json:"pane,omitempty"`
	HTML         template.HTML `json:"html,omitempty"`
	Conversation string        `json:"conversation,omitempty"`
	Waiting      string        `json:"waiting,omitempty"` // the new number beside the inbox
}

func (v *viewRequest) patch(p patch) {
	v.w.Header().Set("Content-Type", "application/x-ndjson")
	v.w.Header().Set("X-Accel-Buffering", "no")
	// A client that has gone cancels the request, and needs no more.
	_ = json.NewEncoder(v.w).Encode(p)
	_ = http.NewResponseController(v.w).Flush()
}

func (v *viewRequest) patchMessage(m message) {
	v.patch(patch{Pane: "messages", HTML: v.html("message", m)})
}

func (v *viewRequest) patchStep(id string, s chat.Step) {
	step := stepViewOf(id, s, v.d.Location)
	v.patchMessage(message{ID: id, Kind: "step", Step: &step})
	v.patch(patch{Pane: "steps", HTML: v.html("step", step)})
	if step.Proposal != "" {
		v.waiting = nil
		v.patch(patch{Waiting: v.pendingCount()})
	}
}

func newElementID() string { return "m" + review.NewID() }

// A turnStream sends the events of a chat turn to the browser as patches.
type turnStream struct {
	*viewRequest
	question   string
	id         string // of the reply or the step being streamed
	text       strings.Builder
	nextRender time.Time
}

func (v *viewRequest) sendMessage() error {
	a, err := chat.New(v.Workspace.Folder)
	if err := cmp.Or(err, v.readForm()); err != nil {
		return err
	}
	n := &turnStream{viewRequest: v, question: lineBreaks.Replace(v.PostForm.Get("text")), id: newElementID()}
	outcome, err := a.Turn(v.Context(), v.d, v.who, v.PostForm.Get("conversation"), n.question, n.onEvent)
	if err != nil {
		return err
	}
	n.endReply()
	if outcome.Notice != "" {
		v.patchMessage(message{ID: newElementID(), Kind: "notice", Text: outcome.Notice})
	}
	if u := outcome.Usage; u.Input > 0 {
		v.patchMessage(message{ID: newElementID(), Kind: "usage", Text: thousands(u.Input) + " tokens in (" + thousands(u.Cached) + " cached), " + thousands(u.Output) + " out"})
	}
	return nil
}

func (n *turnStream) onEvent(e chat.Event) {
	switch e.Kind {
	case chat.Began:
		n.patch(patch{Conversation: e.Conversation})
		n.patchMessage(message{ID: newElementID(), Kind: "user", Text: n.question})
	case chat.Said:
		// The whole reply is rendered each time, so a longer reply is rendered less often.
		n.text.WriteString(e.Text)
		if time.Now().After(n.nextRender) {
			n.showReply()
			n.nextRender = time.Now().Add(40*time.Millisecond + time.Duration(n.text.Len())*20*time.Microsecond)
		}
	case chat.Retrying:
		n.text.Reset()
		n.patchMessage(message{ID: n.id, Kind: "usage", Text: e.Text + " Trying again…"})
	case chat.Called:
		n.endReply()
		n.patchStep(n.id, *e.Step)
	case chat.Answered:
		n.patchStep(n.id, *e.Step)
		n.id = newElementID()
	}
}

func (n *turnStream) showReply() {
	n.patchMessage(message{ID: n.id, Kind: "assistant", HTML: markdown(n.text.String())})
}

func (n *turnStream) endReply() {
	if strings.TrimSpace(n.text.String()) != "" {
		n.showReply()
		n.id = newElementID()
	}
	n.text.Reset()
	n.nextRender = time.Time{}
}

// runConsole is the console: it hands a batch to the tool that a model would call.
func (v *viewRequest) runConsole() error {
	if err := v.readForm(); err != nil {
		return err
	}
	id := newElementID()
	who := v.who
	who.Conversation = "console"
	set := tools.For(v.d, v.role)
	_, step := chat.Run(v.Context(), set, who, model.Call{ID: id, Name: set.ForBatch(), Arguments: v.PostForm.Get("text")})
	v.patchMessage(message{ID: newElementID(), Kind: "user", Text: cmp.Or(v.PostForm.Get("title"), "Your own batch")})
	v.patchStep(id, step)
	if view := stepViewOf(id, step, v.d.Location); view.Status != sif.Pending {
		v.patch(patch{Pane: "messages", HTML: v.html("answer", view)})
	}
	return nil
}

func (v *viewRequest) deleteConversation() error {
	if err := v.readForm(); err != nil {
		return err
	}
	if err := v.d.Conversations(v.who).Delete(v.Context(), v.PostForm.Get("conversation")); err != nil {
		return err
	}
	return v.redirect(v.base() + "chat")
}
