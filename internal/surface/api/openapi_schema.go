package api

import (
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/sif"
)

// A jsonSchema without any keyword stands for any value.
type jsonSchema struct {
	Ref         string                 `json:"$ref,omitempty"`
	Type        string                 `json:"type,omitempty"`
	Format      string                 `json:"format,omitempty"`
	Description string                 `json:"description,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Others      *jsonSchema            `json:"additionalProperties,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
}

func enum[T ~string](members ...T) *jsonSchema {
	s := &jsonSchema{Type: "string"}
	for _, m := range members {
		s.Enum = append(s.Enum, string(m))
	}
	return s
}

// fixedSchemas holds the types whose JSON does not follow from their kind.
var fixedSchemas = map[reflect.Type]*jsonSchema{
	reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
	reflect.TypeFor[json.RawMessage](): {},
	reflect.TypeFor[sif.Row]():         {Type: "object", Description: "Values and related rows, by the ontology's names. Decimals, and integers beyond 2^53, are strings."},
	reflect.TypeFor[sif.Condition]():   {Description: "A value that must be equal, or an object of operators such as gte, in or contains."},
	reflect.TypeFor[sif.Claims]():      {Type: "object", Others: &jsonSchema{Type: "string"}},
	reflect.TypeFor[sif.Verb]():        enum(append(sif.Verbs(), sif.Call)...),
	reflect.TypeFor[sif.State]():       enum(sif.States()...),
	reflect.TypeFor[sif.Status]():      enum(sif.OK, sif.Pending, sif.Unchanged, sif.Refused, sif.Failed, sif.Unknown),
}

// components derives schemas from the Go types that are encoded, and keeps those of named structs by their name.
type components map[string]*jsonSchema

func (c components) of(t reflect.Type) *jsonSchema {
	if s := fixedSchemas[t]; s != nil {
		return s
	}
	switch t.Kind() {
	case reflect.Pointer:
		return c.of(t.Elem())
	case reflect.Bool:
		return &jsonSchema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &jsonSchema{Type: "integer"}
	case reflect.Float64:
		return &jsonSchema{Type: "number"}
	case reflect.String:
		return &jsonSchema{Type: "string"}
	case reflect.Slice:
		return &jsonSchema{Type: "array", Items: c.of(t.Elem())}
	case reflect.Map:
		return &jsonSchema{Type: "object", Others: c.of(t.Elem())}
	case reflect.Struct:
		return c.object(t)
	}
	return new(jsonSchema)
}

func (c components) object(t reflect.Type) *jsonSchema {
	s := &jsonSchema{Type: "object", Properties: map[string]*jsonSchema{}}
	name := componentName(t)
	if name == "" {
		c.fields(s, t, true)
		return s
	}
	if c[name] == nil {
		c[name] = s
		// A type that encodes itself is sure to write only its first field.
		c.fields(s, t, true)
		if t.Implements(reflect.TypeFor[json.Marshaler]()) {
			s.Required = s.Required[:1]
		}
	}
	if t == reflect.TypeFor[sif.Op]() { // in a find, it is a name
		c[name].Properties["from"] = &jsonSchema{AnyOf: []*jsonSchema{c.of(reflect.TypeFor[sif.Lookup]()), {Type: "string"}}}
	}
	return &jsonSchema{Ref: "#/components/schemas/" + name}
}

// componentName puts the package before a type's name, unless that is sif or this one.
func componentName(t reflect.Type) string {
	title := func(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
	switch pkg := path.Base(t.PkgPath()); {
	case t.Name() == "":
		return ""
	case pkg == "sif" || pkg == "api" || pkg == "app":
		return title(t.Name())
	default:
		return title(pkg) + title(t.Name())
	}
}

func (c components) fields(s *jsonSchema, t reflect.Type, present bool) {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Pointer:
			c.fields(s, f.Type.Elem(), false)
		case f.Anonymous && name == "":
			c.fields(s, f.Type, present)
		case name != "-" && name != "":
			s.Properties[name] = c.of(f.Type)
			if present && options == "" && !slices.Contains(s.Required, name) {
				s.Required = append(s.Required, name)
			}
		}
	}
}
