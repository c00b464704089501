package describe

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Schema is the part of JSON Schema that the tool formats of Anthropic, OpenAI and Gemini
// share: no references, items for every array, and either one type or nothing but AnyOf.
type Schema struct {
	Type        string             `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	// Open admits members of any name. Gemini would otherwise send an object without properties empty.
	Open  bool      `json:"additionalProperties,omitempty"`
	AnyOf []*Schema `json:"anyOf,omitempty"`
}

// Of returns the schema of a value of that type.
func Of(typ, description string) *Schema {
	return &Schema{Type: typ, Description: description, Open: typ == "object"}
}

// List returns the schema of an array.
func List(items *Schema, description string) *Schema {
	return &Schema{Type: "array", Description: description, Items: items}
}

// Object returns the schema of an object.
func Object(properties map[string]*Schema, required ...string) *Schema {
	return &Schema{Type: "object", Properties: properties, Required: required}
}

func oneOf[T ~string](description string, members ...T) *Schema {
	s := Of("string", description)
	for _, m := range members {
		s.Enum = append(s.Enum, string(m))
	}
	return s
}

// enums holds the names that a schema lists. Where a list is nil, the schema accepts any string.
type enums struct {
	verbs                                             []sif.Verb
	entities, transitions, relations, links, commands []string
	// rankable says that some property can be searched by similar.
	rankable bool
}

// Batch returns the whole schema of the batches that a role can send.
func Batch(role *access.Role) *Schema { return enumsOf(role, false).batch(true) }

// ReadBatch returns the schema of the batches that only find. It has at most so many bytes, if leaving out names can achieve that.
func ReadBatch(role *access.Role, most int) *Schema { return enumsOf(role, true).within(most, true) }

// WriteBatch is [Batch] within so many bytes, for a model that has [ReadBatch] too: it refers to that for how to find.
func WriteBatch(role *access.Role, most int) *Schema {
	w := enumsOf(role, false)
	return w.within(most, !w.has(sif.Find))
}

// within drops the enum of relations first, then that of transitions, then that of entities.
func (w enums) within(most int, teaches bool) *Schema {
	for _, enum := range []*[]string{&w.relations, &w.links, &w.transitions, &w.entities} {
		if text, _ := json.Marshal(w.batch(teaches)); len(text) <= most {
			break
		}
		*enum = nil
	}
	return w.batch(teaches)
}

func enumsOf(role *access.Role, findOnly bool) (w enums) {
	for _, e := range role.Entities() {
		verbs := slices.DeleteFunc(role.Verbs(e), func(v sif.Verb) bool { return findOnly && v != sif.Find })
		if findOnly && len(verbs) == 0 {
			continue
		}
		w.verbs = append(w.verbs, verbs...)
		w.entities = append(w.entities, e.Name)
		w.rankable = w.rankable || slices.ContainsFunc(role.Properties(e), func(p *ontology.Property) bool { return p.Rankable })
		w.transitions = append(w.transitions, nearest.Names(role.Transitions(e))...)
		for _, r := range role.Relations(e) {
			w.relations = append(w.relations, r.Name)
			if relation(role, e, r).SetBy == "link" {
				w.links = append(w.links, r.Name)
			}
		}
	}
	w.verbs = slices.DeleteFunc(sif.Verbs(), func(v sif.Verb) bool { return !slices.Contains(w.verbs, v) })
	if !findOnly {
		w.commands = nearest.Names(role.Commands)
	}
	for _, list := range []*[]string{&w.transitions, &w.relations, &w.links} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return w
}

// Verbs returns the verbs that a role has on any entity.
func Verbs(role *access.Role) []sif.Verb { return enumsOf(role, false).verbs }

func (w enums) has(verbs ...sif.Verb) bool {
	return slices.ContainsFunc(verbs, func(v sif.Verb) bool { return slices.Contains(w.verbs, v) })
}

// batch explains filters and finds only if it teaches.
func (w enums) batch(teaches bool) *Schema {
	fields := map[string]*Schema{"operations": List(w.operation(teaches), "")}
	if w.has(sif.Verbs()[1:]...) || len(w.commands) > 0 {
		maps.Copy(fields, BatchOptions(""))
	}
	return Object(fields, "operations")
}

// BatchOptions returns the fields that a batch which writes has besides its operations, with a prefix to their names.
func BatchOptions(prefix string) map[string]*Schema {
	return map[string]*Schema{
		prefix + "reason":         Of("string", "Why. A reviewer reads it."),
		prefix + "dryRun":         Of("boolean", "Return the results and change nothing."),
		prefix + "idempotencyKey": Of("string", "A repeat with the same key returns the first result."),
	}
}

func (w enums) operation(teaches bool) *Schema {
	fields := map[string]*Schema{"op": oneOf("", w.verbs...), "entity": oneOf("", w.entities...)}
	add := func(applies bool, more map[string]*Schema) {
		if applies {
			maps.Copy(fields, more)
		}
	}
	add(true, w.selection())
	add(w.has(sif.Find), question())
	add(w.has(sif.Find) && w.rankable, map[string]*Schema{"similar": Of("object", `Nearest first: {"field":"note","text":"late delivery"}.`)})
	if !teaches {
		for name, s := range fields {
			if name != "op" && name != "entity" {
				fields[name] = outline(s)
			}
		}
		fields["filters"].Description = "This and all that a find takes are as in read_sif."
	}
	add(w.has(sif.Create, sif.Update), map[string]*Schema{
		"data":    Of("object", `create, update: values by property. A to-one relation takes its target's key. In an update {"add": -3} or {"multiply": 1.1} changes a number. {"now": true} is a date or a time.`),
		"resolve": Of("object", `create, update: sets to-one relations by lookup: {"owner": {"filters": {"name": "x"}}} or {"owner": {"ref": "a"}}.`),
	})
	add(w.has(sif.Create), map[string]*Schema{
		"as": Of("string", "Names a created row for a later ref, or a find for a later from."), "ref": Of("string", "The target is the row created under this name."),
		"rows":       List(Of("object", ""), "create: several rows, in place of data."),
		"onExisting": oneOf("create: what becomes of a row that matches on the key, or on the unique properties in on.", sif.UpdateExisting, sif.SkipExisting),
		"on":         List(text(), ""),
	})
	add(w.has(sif.Update, sif.Delete, sif.Transition), map[string]*Schema{
		"expect": Of("integer", "update, delete, transition: how many rows filters must match; 1 if left out."),
	})
	add(w.has(sif.Transition), map[string]*Schema{"transition": oneOf("", w.transitions...)})
	end := Object(map[string]*Schema{"entity": text(), "filters": filters(), "ref": text(), "expect": Of("integer", "")})
	add(w.has(sif.Link, sif.Unlink), map[string]*Schema{
		"relation": oneOf("link, unlink: joins the rows in from and to. One end may expect several.", w.links...), "from": {AnyOf: []*Schema{end, text()}}, "to": end,
	})
	add(len(w.commands) > 0, map[string]*Schema{
		"op": oneOf("", append(slices.Clone(w.verbs), sif.Call)...), "command": oneOf("", w.commands...), "args": Of("object", "call: the command's arguments, as for its tool."),
	})
	return Object(fields, "op")
}

// outline returns a schema without its descriptions and the members of its objects.
func outline(s *Schema) *Schema {
	if s.Items != nil {
		return List(outline(s.Items), "")
	}
	return Of(s.Type, "")
}
