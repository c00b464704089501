// Package tools holds the tools that a model can call, over MCP and in chat alike.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/sif"
)

// A Tool is one function that a model may call.
type Tool struct {
	Name, Title, Description string
	Schema                   *describe.Schema
	// ReadOnly says that it changes nothing; Destructive, that it may overwrite or remove
	// without a person; OpenWorld, that it may reach beyond the domain, by mail or webhook.
	ReadOnly, Destructive, OpenWorld bool

	run func(context.Context, call) (Result, error)
}

// A Result is what a model gets back.
type Result struct {
	JSON    json.RawMessage
	IsError bool
	// Batch is the whole answer to a batch, with the trace if that was asked for. It is nil for other tools.
	Batch *sif.Response
	// Committed says that a batch has written.
	Committed bool
}

// A Set is the tools that one role has in one version of a domain. It is safe for concurrent use.
type Set struct {
	Domain *app.Domain
	Role   *access.Role
	Tools  []Tool
	// unlisted holds tools that a model is not offered.
	unlisted []Tool
}

// setKey is the key of a role's set in [app.Domain.Derived].
type setKey struct{ role *access.Role }

// For returns the tools of a role. They are built once for each version of a domain.
func For(d *app.Domain, role *access.Role) *Set {
	if cached, ok := d.Derived.Load(setKey{role}); ok {
		return cached.(*Set)
	}
	s := &Set{Domain: d, Role: role}
	others := slices.Concat([]Tool{describeDomain()}, s.memory(), s.proposals())
	s.Tools = slices.Concat(s.records(others), s.commands(), others)
	d.Derived.Store(setKey{role}, s)
	return s
}

// Has reports whether the set has a tool of that name.
func (s *Set) Has(name string) bool { return index(s.Tools, name) >= 0 }

func index(tools []Tool, name string) int {
	return slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name })
}

// A call is one use of a tool by a principal.
type call struct {
	*Set
	who       access.Principal
	arguments json.RawMessage
	trace     bool
}

// Call runs a tool for a principal of the set's role. With trace, an administrator's
// [Result.Batch] has the native queries; the JSON for the model never has them.
func (s *Set) Call(ctx context.Context, who access.Principal, name string, arguments json.RawMessage, trace bool) (result Result) {
	defer func() {
		if cause := recover(); cause != nil {
			result = s.failure(fmt.Errorf("%s: panic: %v\n%s", name, cause, debug.Stack()))
		}
	}()
	tools := append(slices.Clip(s.Tools), s.unlisted...)
	i := index(tools, name)
	if i < 0 {
		return s.failure(fault.New(fault.Malformed, nearest.Hint(name, nearest.Names(s.Tools)), "there is no tool %q", nearest.Clip(name)))
	}
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	who.Reviewer = false // a model reviews nothing, whoever it works for
	result, err := tools[i].run(ctx, call{s, who, arguments, trace})
	if err != nil {
		return s.failure(err)
	}
	return result
}

func (t Tool) String() string { return t.Name }

func (s *Set) failure(err error) Result { return Failure(s.Domain.Workspace, err) }

// Failure returns an error as a result, in the form of a refused or failed batch.
func Failure(w *app.Workspace, err error) Result {
	text, _ := w.Explain(err).MarshalJSON() // it holds only strings
	return Result{JSON: text, IsError: true}
}

// answer returns a value as a result.
func answer(v any) (Result, error) {
	text, err := doc.Marshal(v)
	return Result{JSON: text}, err
}

// maxProblems bounds the answer to arguments that are wrong throughout.
const maxProblems = 100

func (c call) parseArguments() (*doc.Node, error) {
	root, err := c.Domain.Workspace.Config.Limits.ParseJSON(c.arguments)
	if err != nil && !errors.Is(err, fault.TooLarge) {
		err = fault.New(fault.Malformed, "Send one JSON object.", "the arguments cannot be read: %v", err)
	}
	return root, err
}

// read reads the arguments of a tool by the fields that it has.
func (c call) read(fields func(doc.Reader) doc.Fields) error {
	root, err := c.parseArguments()
	if err != nil {
		return err
	}
	r := doc.Reader{Problems: new(doc.Problems)}
	r.Object(root, fields(r))
	if problems, ok := errors.AsType[doc.Problems](r.Problems.Err()); ok {
		var errs sif.Errors
		for _, p := range problems[:min(len(problems), maxProblems)] {
			errs = append(errs, &sif.Error{Code: sif.Malformed, Message: p.Message, Hint: p.Hint})
		}
		return errs
	}
	return nil
}
