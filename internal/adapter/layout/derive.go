package layout

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/source"
)

// maxNameLength is the longest identifier that every store keeps whole.
const maxNameLength = 63

// Derive returns the schema that a source needs. It fails if two things would share a name.
func Derive(config source.Config) (Schema, error) {
	var schema Schema
	for _, e := range config.Entities {
		t, err := deriveTable(config, e)
		if err != nil {
			return nil, err
		}
		clash := first(schema, func(other *Table) bool { return strings.EqualFold(other.Name, t.Name) })
		if clash != nil && config.Managed {
			return nil, fmt.Errorf("%s and %s would both be stored as %s: rename one", clash.Entity, e.Name, t.Name)
		}
		schema = append(schema, t)
	}
	for i, e := range config.Entities {
		schema[i].addRelationConstraints(schema, e)
		schema[i].addDeclaredIndexes(e)
	}
	return schema, nil
}

func deriveTable(config source.Config, e *ontology.Entity) (*Table, error) {
	mapping := config.Mappings[e.Name]
	t := &Table{Entity: e.Name, Name: derivedName(e.Name)}
	if t.Internal() {
		t.Name = derivedName("_ontogate_" + config.Domain + "_" + config.Name + e.Name)
	}
	if mapping.Table != "" {
		t.Namespace, t.Name = splitName(mapping.Table)
		if strings.HasPrefix(config.URL, "mongodb") { // where a dot is part of the name
			t.Namespace = ""
			t.Name = mapping.Table
		}
	}
	if config.Managed && t.Namespace == "public" && !strings.Contains(config.URL, "search_path") {
		t.Namespace = "" // which is where the URL points
	}
	if t.Namespace != "" && config.Managed {
		return nil, fmt.Errorf("%s is mapped into the schema %s, but a managed source keeps its tables where its URL points: "+
			"drop the qualifier, or set managed: false", e.Name, t.Namespace)
	}
	for _, p := range e.Stored() {
		c := deriveColumn(e, p, mapping.Columns[p.Name])
		if clash := t.Named(c.Name); clash != nil && config.Managed {
			return nil, fmt.Errorf("%s and %s of %s would both be stored as %s: rename one", clash.Property, p.Name, e.Name, c.Name)
		}
		if c.Expression != "" && config.Managed {
			return nil, fmt.Errorf("%s.%s is mapped to an expression, which needs managed: false; use compute instead", e.Name, p.Name)
		}
		t.Columns = append(t.Columns, c)
	}
	if len(e.Key) > 0 {
		t.addConstraint(Constraint{Kind: Key}, "", e.Key...)
	}
	for _, set := range e.Unique {
		t.addConstraint(Constraint{Kind: Unique}, "", set...)
	}
	return t, nil
}

func deriveColumn(root *ontology.Entity, p *ontology.Property, mapped source.Column) *Column {
	c := &Column{
		Property: p.Name, Name: cmp.Or(unquote(mapped.Name), derivedName(p.Name)), Type: p.Type, Scale: p.Scale,
		Required: p.Required && p.Entity == root, Expression: mapped.Expression, Native: mapped.Type,
		Adopted: p.Adopted, Codes: mapped.Codes, Format: mapped.Format, Blank: mapped.BlankIsNull, Vector: unquote(mapped.Vector),
	}
	if p.Relation != nil {
		c.Target = p.Relation.To.Root().Name
	}
	anyValue := false
	var formulas []string
	for _, t := range root.Tree() { // siblings may declare the property, each in its own way
		own := t.Property(p.Name)
		if own == nil {
			continue
		}
		anyValue = anyValue || own.Values == nil
		if !anyValue {
			c.Values = append(c.Values, own.Values.Members...)
		}
		if own.Required && !c.Required && !t.Abstract {
			c.RequiredIn = append(c.RequiredIn, t.Name)
		}
		if own.Compute != "" && own.Entity == t {
			formulas = append(formulas, own.Compute)
		}
	}
	slices.Sort(c.Values)
	slices.Sort(c.RequiredIn)
	c.Values = slices.Compact(c.Values)
	c.Compute = strings.Join(formulas, "; ")
	if anyValue {
		c.Values = nil
	}
	return c
}

// addRelationConstraints gives each to-one relation an index and, within the source, a foreign key.
func (t *Table) addRelationConstraints(schema Schema, e *ontology.Entity) {
	for _, p := range e.Stored() {
		if p.Relation == nil {
			continue
		}
		c := t.Column(p.Name)
		if !t.Leads(c.Name) {
			columns := []*ontology.Property{p}
			if len(e.Key) == 1 { // the default order, so that a page of related rows needs no sort
				columns = append(columns, e.Key[0])
			}
			t.addConstraint(Constraint{Kind: Index}, "", columns...)
		}
		if target := schema.Table(c.Target); target != nil {
			key := target.Constraints[0]
			t.addConstraint(Constraint{Kind: Reference, Table: target.Name, Column: key.Columns[0]}, key.Name, p)
		}
	}
}

// addDeclaredIndexes adds the ontology's indexes, each followed by the key as a relation's is,
// but for those that the table has anyway.
func (t *Table) addDeclaredIndexes(e *ontology.Entity) {
	for _, set := range e.Indexes {
		properties := set
		if len(e.Key) == 1 && !slices.Contains(set, e.Key[0]) {
			properties = slices.Concat(set, e.Key)
		}
		exists := slices.ContainsFunc(t.Constraints, func(c Constraint) bool {
			have := t.Properties(c.Columns)
			return c.Kind != Reference && (slices.Equal(have, nearest.Names(set)) || slices.Equal(have, nearest.Names(properties)))
		})
		if !exists {
			t.addConstraint(Constraint{Kind: Index, Declared: len(set)}, "declared", properties...)
		}
	}
}

// addConstraint adds a constraint, named with a digest of its definition. dependsOn is the
// name of the key that a foreign key points at, so that a change of the key renames it too.
func (t *Table) addConstraint(c Constraint, dependsOn string, properties ...*ontology.Property) {
	definition := fmt.Sprintln(t.Name, c.Kind, dependsOn)
	for _, p := range properties {
		column := t.Column(p.Name)
		c.Columns = append(c.Columns, column.Name)
		definition += fmt.Sprintln(column.Name, column.Type, column.Scale, c.Kind == Unique && column.Required)
	}
	c.Name = withDigest(t.Name+"_"+strings.Join(c.Columns, "_")+"_"+string(c.Kind), definition)
	t.Constraints = append(t.Constraints, c)
}

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	afterCaps = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
	nonWord   = regexp.MustCompile(`[^a-z0-9_]`)
	qualified = regexp.MustCompile("^(\"(?:[^\"]|\"\")+\"|`(?:[^`]|``)+`|[^.\"`]+)\\.(.+)$")
)

// Snake returns a name in snake_case.
func Snake(name string) string {
	name = wordStart.ReplaceAllString(afterCaps.ReplaceAllString(name, "${1}_$2"), "${1}_$2")
	return nonWord.ReplaceAllString(strings.ToLower(name), "_")
}

func derivedName(name string) string {
	if snake := Snake(name); len(snake) <= maxNameLength {
		return snake
	}
	return withDigest(Snake(name), name)
}

// withDigest appends a short digest of a text to a name, which it cuts to fit maxNameLength.
func withDigest(name, of string) string {
	digest := sha256.Sum256([]byte(of))
	return fmt.Sprintf("%s_%x", strings.ToValidUTF8(name[:min(len(name), maxNameLength-9)], ""), digest[:4])
}

// splitName reads a table's name as a mapping has it: pets, public."Pets".
func splitName(text string) (namespace, name string) {
	if m := qualified.FindStringSubmatch(text); m != nil {
		return unquote(m[1]), unquote(m[2])
	}
	return "", unquote(text)
}

func unquote(name string) string {
	for _, quote := range []string{`"`, "`"} {
		if len(name) > 2 && strings.HasPrefix(name, quote) && strings.HasSuffix(name, quote) {
			return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
		}
	}
	return name
}
