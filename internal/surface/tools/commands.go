package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// maxCommandTools is how many commands a role has as tools of their own. Models choose badly among more.
const maxCommandTools = 20

// batchArguments are the fields of a batch, which a command's tool takes with a _ before their names.
var batchArguments = describe.BatchOptions("_")

func (s *Set) commands() (tools []Tool) {
	if len(s.Role.Commands) > maxCommandTools {
		return []Tool{s.anyCommand()}
	}
	for _, command := range s.Role.Commands {
		title := strings.ReplaceAll(command.Name, "_", " ")
		t := s.commandTool(describe.Params(command.Params), command)
		t.Name = command.Name
		t.Title = strings.ToUpper(title[:1]) + title[1:]
		t.Description = cmp.Or(command.Description, t.Title+".")
		t.run = func(ctx context.Context, c call) (Result, error) {
			return c.callCommand(ctx, func(arguments []*doc.Node) []*doc.Node {
				return []*doc.Node{{Key: "command", Kind: doc.String, Text: command.Name}, {Key: "args", Kind: doc.Object, Items: arguments}}
			})
		}
		tools = append(tools, t)
	}
	return tools
}

// anyCommand is the one tool that stands for many commands.
func (s *Set) anyCommand() Tool {
	name := &describe.Schema{Type: "string", Enum: nearest.Names(s.Role.Commands)}
	t := s.commandTool(describe.Object(map[string]*describe.Schema{"command": name, "args": describe.Of("object", "")}, "command"), s.Role.Commands...)
	t.Name = "call_command"
	t.Title = "Call a command"
	t.Description = "Calls one of the domain's commands, with its arguments in args."
	name.Description = "A ? marks the arguments that may be left out."
	for _, command := range s.Role.Commands {
		name.Description += strings.TrimRight(fmt.Sprintf("\n%s(%s) %s", command.Name, describe.Signature(command.Params), command.Description), " ")
	}
	t.run = func(ctx context.Context, c call) (Result, error) {
		return c.callCommand(ctx, func(arguments []*doc.Node) []*doc.Node { return arguments })
	}
	return t
}

// commandTool returns a tool with the annotations of some commands.
func (s *Set) commandTool(schema *describe.Schema, commands ...*ontology.Command) Tool {
	t := Tool{Schema: schema, ReadOnly: !slices.ContainsFunc(commands, (*ontology.Command).Writes)}
	if t.ReadOnly {
		return t
	}
	maps.Copy(schema.Properties, batchArguments)
	t.OpenWorld = s.hasExternalEffects()
	for _, c := range commands {
		t.Destructive = t.Destructive || slices.ContainsFunc(ontology.Intents(c.Steps), func(op sif.Op) bool { return overwrites(op.Op) })
	}
	return t
}

// callCommand submits a batch of one call, whose fields are made from the arguments that are not the batch's.
func (c call) callCommand(ctx context.Context, fields func(arguments []*doc.Node) []*doc.Node) (Result, error) {
	root, err := c.parseArguments()
	if err != nil {
		return Result{}, err
	}
	if root.Kind != doc.Object {
		return Result{}, sif.Errors{{Code: sif.Malformed, Message: fmt.Sprintf("the arguments are %s", root.Kind), Hint: "Send one JSON object."}}
	}
	batch := &doc.Node{Kind: doc.Object}
	var arguments []*doc.Node
	for _, m := range root.Items {
		if batchArguments[m.Key] == nil {
			arguments = append(arguments, m)
			continue
		}
		m.Key = m.Key[1:]
		batch.Items = append(batch.Items, m)
	}
	op := &doc.Node{Kind: doc.Object, Items: append([]*doc.Node{{Key: "op", Kind: doc.String, Text: string(sif.Call)}}, fields(arguments)...)}
	batch.Items = append(batch.Items, &doc.Node{Key: "operations", Kind: doc.List, Items: []*doc.Node{op}})
	c.arguments = batch.JSON()
	return c.submit(ctx, false)
}
