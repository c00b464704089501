package mcp_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/app/scaffold"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// portable has only the keywords that Anthropic, OpenAI and Gemini all take. Decoding refuses any other, and a list of types.
type portable struct {
	Type        string              `json:"type"`
	Description string              `json:"description"`
	Enum        []string            `json:"enum"`
	Items       *portable           `json:"items"`
	Properties  map[string]portable `json:"properties"`
	Required    []string            `json:"required"`
	Open        bool                `json:"additionalProperties"`
	AnyOf       []portable          `json:"anyOf"`
}

var portableName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,62}$`)

func (s portable) lint(t *testing.T, path string, depth int) {
	for _, alternative := range s.AnyOf {
		alternative.lint(t, path, depth+1)
	}
	switch {
	case s.AnyOf != nil:
		if s.Type != "" || s.Description != "" || depth == 0 {
			t.Errorf("%s has more than its anyOf", path)
		}
	case s.Type == "object" && depth > 0 && len(s.Properties) == 0 && !s.Open:
		t.Errorf("%s is an object that Gemini would send empty", path)
	case !slices.Contains([]string{"object", "array", "string", "integer", "number", "boolean"}, s.Type), depth == 0 && s.Type != "object":
		t.Errorf("%s has the type %q", path, s.Type)
	case (s.Type == "array") != (s.Items != nil):
		t.Errorf("%s: an array, and only that, has items", path)
	case s.Enum != nil && (s.Type != "string" || len(s.Enum) == 0 || len(s.Enum) > 1000 || len(slices.Compact(slices.Sorted(slices.Values(s.Enum)))) < len(s.Enum)):
		t.Errorf("%s has the enum %v", path, s.Enum)
	case depth > 10:
		t.Errorf("%s is too deep", path)
	case s.Items != nil:
		s.Items.lint(t, path+"[]", depth+1)
	}
	for _, name := range s.Required {
		if _, ok := s.Properties[name]; !ok {
			t.Errorf("%s requires %s, which it lacks", path, name)
		}
	}
	for name, member := range s.Properties {
		member.lint(t, path+"."+name, depth+1)
		if !portableName.MatchString(strings.TrimPrefix(name, "_")) {
			t.Errorf("%s has the name %q", path, name)
		}
	}
}

func listTools(t *testing.T, d *app.Domain, role string) []*sdk.Tool {
	list, err := ways[2].connect(t, d, sif.Caller{Role: role, User: "someone"}).ListTools(t.Context(), nil)
	testspace.Must(t, err)
	for _, tool := range list.Tools {
		var schema portable
		dec := json.NewDecoder(strings.NewReader(testspace.JSON(t, tool.InputSchema)))
		dec.DisallowUnknownFields()
		testspace.Must(t, dec.Decode(&schema))
		schema.lint(t, tool.Name, 0)
		if !portableName.MatchString(tool.Name) || tool.Description == "" || len(tool.Description) > 1024 || tool.Annotations == nil {
			t.Errorf("the tool is %s", testspace.JSON(t, tool))
		}
	}
	return list.Tools
}

func TestSchemasArePortableAndAdmitTheExamples(t *testing.T) {
	t.Parallel()
	w := testspace.Open(t, testspace.Dir(t, scaffold.Templates()...), app.Options{})
	for _, name := range scaffold.Templates() {
		d := testspace.Domain(t, w, name)
		for _, role := range d.Roles {
			tools := listTools(t, d, role.Name)
			isCommand := func(tool *sdk.Tool) bool { return d.Ontology.Command(tool.Name) != nil }
			size := len(testspace.JSON(t, sdk.ListToolsResult{Tools: slices.DeleteFunc(slices.Clone(tools), isCommand)}))
			t.Logf("%s as %s: %d bytes", name, role, size)
			writes := slices.ContainsFunc(tools, func(tool *sdk.Tool) bool { return !tool.Annotations.ReadOnlyHint })
			if size >= 16_000 || (size >= 8000 && !writes) {
				t.Errorf("the tools of %s as %s have %d bytes", name, role, size)
			}
			for _, example := range d.ExamplesFor(t.Context(), testspace.As(d, role.Name, "someone")) {
				takes := "read_sif"
				arguments := testspace.JSON(t, sif.Batch{Operations: example.Operations})
				if first := example.Operations[0]; first.Op == sif.Call {
					takes = first.Command
					arguments = testspace.JSON(t, first.Args)
				} else if slices.ContainsFunc(example.Operations, func(op sif.Op) bool { return op.Op != sif.Find }) {
					takes = "submit_sif"
				}
				i := slices.IndexFunc(tools, func(tool *sdk.Tool) bool { return tool.Name == takes })
				var schema jsonschema.Schema
				var batch any
				testspace.Must(t, json.Unmarshal([]byte(testspace.JSON(t, tools[i].InputSchema)), &schema))
				testspace.Must(t, json.Unmarshal([]byte(arguments), &batch))
				resolved, err := schema.Resolve(nil)
				testspace.Must(t, err)
				if err := resolved.Validate(batch); err != nil {
					t.Errorf("%s as %s: %v", example.Title, role, err)
				}
			}
		}
	}
}

func TestToolListsAreSmall(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "legal")
	ontology := "entities:\n"
	for i := range 200 {
		ontology += fmt.Sprintf(`  WarehouseRecord%d:
    properties: {name: string, amount: decimal, due: date}
    relations: {parentRecord%[1]d: {to: WarehouseRecord%[2]d, inverse: childRecords%[1]d}, peers%[1]d: {to: WarehouseRecord%[3]d, many: true, inverse: peersOf%[1]d}}
    lifecycle: {property: status, initial: open, transitions: {CloseRecord%[1]d: {from: [open], to: closed}, ReopenRecord%[1]d: {from: [closed], to: open}}}
`, i, (i+1)%200, (i+7)%200)
	}
	w := testspace.Open(t, dir, app.Options{})
	testspace.Write(t, dir, "domains/large/domain.yaml", `{name: Large, ontology: large.yaml, roles: {editor: {allow: {"*": {verbs: ["*"]}}}, reader: {allow: {"*": {verbs: [find]}}}}, defaultRole: reader}`)
	testspace.Write(t, dir, "domains/large/large.yaml", ontology)
	for _, c := range []struct {
		domain, role, has string
		most              int
	}{{"legal", "manager", "MatterNote", 16_000}, {"large", "editor", "WarehouseRecord199", 16_000}, {"large", "reader", "read_sif", 8000}} {
		list := testspace.JSON(t, sdk.ListToolsResult{Tools: listTools(t, testspace.Domain(t, w, c.domain), c.role)})
		t.Logf("%s as %s: %d bytes", c.domain, c.role, len(list))
		if len(list) >= c.most || !strings.Contains(list, c.has) || strings.Contains(list, "submit_sif") != (c.role != "reader") {
			t.Errorf("%s as %s has %d bytes: %s", c.domain, c.role, len(list), list)
		}
	}
}
