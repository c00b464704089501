package ontology

import (
	"time"

	"github.com/ontogate/ontogate/sif"
)

// A Guard is a condition that a write must meet. One of Check, Find, Ask and
// HTTP is set; with none, it is the Go function registered under its name.
type Guard struct {
	Name    string // empty for a check written in place
	Message string // what the caller is told when it does not hold; it may hold ${…}
	Pos     Position

	Check string // a CEL expression

	Find  *sif.Op // its values may hold ${…}
	Match sif.Match

	Ask    string            // a SPARQL ASK query on the memory
	Bind   map[string]string // its variables' values, which may hold ${…}
	Answer bool              // the answer that lets the write pass

	HTTP *Endpoint
}

// A Check applies a guard to the writes of an entity's rows.
type Check struct {
	Guard *Guard
	On    []sif.Verb // of Create, Update and Delete; a transition is an update
}

// An Action follows a transition or a write. One of Steps, Webhook and Email is set;
// with none, it is the Go function registered under its name.
type Action struct {
	Name string
	Pos  Position

	Steps   []*Step
	Webhook *Endpoint
	Email   *Email

	// A delivery is given up after Retries more attempts, or once it is as old as Expires.
	Retries int
	Expires time.Duration
}

// An Endpoint is an HTTP address. Its fields may hold ${env.NAME}.
type Endpoint struct {
	URL     string
	Secret  string // signs each request, as Standard Webhooks says
	Headers map[string]string
}

// An Email is a plain-text message. Its fields may hold ${…}.
type Email struct {
	To      []string
	Subject string
	Body    string
}

func (g *Guard) String() string  { return g.Name }
func (a *Action) String() string { return a.Name }
