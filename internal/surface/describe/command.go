package describe

import (
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Command is a named operation that the role may call.
type Command struct {
	Name        string  `json:"name"`
	Description string  `json:"description,omitempty"`
	ReadOnly    bool    `json:"readOnly,omitempty"`
	Params      *Schema `json:"params"`
}

func commands(role *access.Role) (list []Command) {
	for _, c := range role.Commands {
		list = append(list, Command{c.Name, c.Description, !c.Writes(), Params(c.Params)})
	}
	return list
}

// Params returns the schema of the arguments for some parameters.
func Params(params []*ontology.Param) *Schema {
	s := Object(map[string]*Schema{})
	for _, p := range params {
		s.Properties[p.Name] = param(p)
		if p.Required {
			s.Required = append(s.Required, p.Name)
		}
	}
	return s
}

func param(p *ontology.Param) *Schema {
	s := valueSchema(p.Property)
	switch {
	case p.Row != nil:
		key := p.Row.Key[0]
		s = valueSchema(&ontology.Property{Type: key.Type})
		s.Description = fmt.Sprintf("The %s of one %s.", key.Name, p.Row.Name)
	case p.Fields != nil:
		s = Params(p.Fields)
	}
	if p.Many && p.MaxItems > 0 {
		s = List(s, fmt.Sprintf("%d to %d items.", p.MinItems, p.MaxItems))
	} else if p.Many {
		s = List(s, "")
	}
	s.Description = strings.TrimSpace(p.Description + " " + s.Description)
	return s
}

var (
	jsonTypes = map[ontology.Type]string{ontology.Integer: "integer", ontology.Float: "number", ontology.Boolean: "boolean", ontology.JSON: "object"}
	spellings = map[ontology.Type]string{ontology.Date: "YYYY-MM-DD.", ontology.DateTime: "RFC 3339, with a zone.", ontology.UUID: "A UUID."}
)

// valueSchema words the bounds of a value, since not every provider takes the keywords for them.
func valueSchema(p *ontology.Property) *Schema {
	notes := []string{spellings[p.Type]}
	note := func(applies bool, format string, v sif.Value) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, sif.Format(v)))
		}
	}
	note(p.Type == ontology.Decimal && p.MorePlaces, "A decimal number.%s", nil)
	note(p.Type == ontology.Decimal && !p.MorePlaces, "A decimal with up to %s places.", p.Scale)
	note(p.Min != nil, "At least %s.", p.Min)
	note(p.Max != nil, "At most %s.", p.Max)
	note(p.MaxLength > 0, "Up to %s characters.", p.MaxLength)
	note(p.Pattern != nil, "It matches %s.", p.Pattern)
	note(p.Default != nil, "By default %s.", p.Default)
	typ, known := jsonTypes[p.Type]
	if !known {
		typ = "string"
	}
	s := Of(typ, strings.TrimSpace(strings.Join(notes, " ")))
	if p.Values != nil {
		s.Enum = p.Values.Members
	}
	return s
}

// Signature words parameters in few characters: "order: Order.number, items: [{item: Item.id}], note?: text".
func Signature(params []*ontology.Param) string {
	parts := make([]string, len(params))
	for i, p := range params {
		typ := string(p.Type)
		switch {
		case p.Row != nil:
			typ = p.Row.Name + "." + p.Row.Key[0].Name
		case p.Fields != nil:
			typ = "{" + Signature(p.Fields) + "}"
		case p.Values != nil:
			typ = strings.Join(p.Values.Members, "|")
		}
		if p.Many {
			typ = "[" + typ + "]"
		}
		parts[i] = p.Name + "?: " + typ
		if p.Required {
			parts[i] = p.Name + ": " + typ
		}
	}
	return strings.Join(parts, ", ")
}
