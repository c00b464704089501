// Package describe describes a domain to a caller: its entities, its business
// rules and the schema of a batch, each with only what the caller's role can see.
package describe

import (
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Domain is the vocabulary of some entities, as one role sees it.
type Domain struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Timezone    string    `json:"timezone"`
	Role        string    `json:"role"`
	Entities    []Entity  `json:"entities,omitzero"`
	Outline     []Outline `json:"outline,omitzero"`
	// Cut counts the entities that the outline leaves out.
	Cut      int       `json:"cut,omitempty"`
	Commands []Command `json:"commands,omitempty"`
	Rules    []Section `json:"rules,omitempty"`
}

// An Outline is the names that an entity has, without their details.
type Outline struct {
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Extends     string            `json:"extends,omitempty"`
	Verbs       []sif.Verb        `json:"verbs"`
	Properties  []string          `json:"properties,omitempty"`
	Relations   map[string]string `json:"relations,omitempty"` // their targets, by name
	Measures    []string          `json:"measures,omitempty"`
	Transitions []string          `json:"transitions,omitempty"`
}

// An Entity is all that a caller needs to read and write one kind of record.
type Entity struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitempty"`
	Extends     string     `json:"extends,omitempty"`
	Verbs       []sif.Verb `json:"verbs"`
	// Scoped says that the caller has only its own rows.
	Scoped bool `json:"scoped,omitempty"`
	// SomeRows lists the verbs that work on only some of the rows which the caller finds.
	SomeRows   []sif.Verb `json:"onlyOnSomeRows,omitempty"`
	Key        []string   `json:"key,omitempty"`
	Label      []string   `json:"label,omitempty"`
	Properties []Property `json:"properties"`
	Relations  []Relation `json:"relations,omitempty"`
	// Derived are used like properties, and Measures are asked for by name in an aggregate.
	Derived   []Definition `json:"derived,omitempty"`
	Measures  []Definition `json:"measures,omitempty"`
	Lifecycle *Lifecycle   `json:"lifecycle,omitempty"`
	Checks    []string     `json:"checks,omitempty"`
	// Approval lists the verbs and transitions that may wait for a person.
	Approval []string `json:"approval,omitempty"`
}

// A Property is a value of a row.
type Property struct {
	Name        string        `json:"name"`
	Type        ontology.Type `json:"type"`
	Description string        `json:"description,omitempty"`
	Values      []string      `json:"values,omitempty"`
	// Masked says that only a part of it is returned, and that it has no other use but in a create.
	Masked bool `json:"masked,omitempty"`
	// Required says that a create must give it; Automatic, that it is filled in otherwise.
	Required  bool   `json:"required,omitempty"`
	Automatic bool   `json:"automatic,omitempty"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
	Default   string `json:"default,omitempty"`
	Scale     int    `json:"scale,omitempty"`
	Min       string `json:"min,omitempty"`
	Max       string `json:"max,omitempty"`
	MaxLength int    `json:"maxLength,omitempty"`
	Pattern   string `json:"pattern,omitempty"`
}

// A Definition is a value that the domain's author has defined.
type Definition struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

func (d Definition) String() string { return d.Name }

// definitions returns the values of an entity that each row has, and those of many rows.
func definitions(role *access.Role, e *ontology.Entity) (derived, measures []Definition) {
	for _, d := range role.Definitions(e) {
		if d.OfRow() {
			derived = append(derived, Definition{d.Name, d.Description})
		} else {
			measures = append(measures, Definition{d.Name, d.Description})
		}
	}
	return derived, measures
}

// A Relation leads to the rows of another entity.
type Relation struct {
	Name        string `json:"name"`
	To          string `json:"to"`
	Description string `json:"description,omitempty"`
	Many        bool   `json:"many,omitempty"`
	// SetBy says how a batch changes it: "resolve", "link", or not from this side.
	SetBy    string `json:"setBy,omitempty"`
	Required bool   `json:"required,omitempty"`
}

// A Lifecycle holds the transitions that the role may run.
type Lifecycle struct {
	Property    string       `json:"property"`
	Initial     string       `json:"initial"`
	Transitions []Transition `json:"transitions,omitempty"`
}

// A Transition moves a row from one of some states to another.
type Transition struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	From        []string `json:"from"`
	To          string   `json:"to"`
	// Refusals are what its guards say when they do not hold.
	Refusals []string `json:"refusals,omitempty"`
	Then     []string `json:"then,omitempty"`
}

func heading(d *domain.Domain, role *access.Role) Domain {
	return Domain{ID: d.ID, Name: d.Name, Description: d.Description, Timezone: d.Location.String(), Role: role.Name}
}

// Whole describes every entity that the role has, with all its business rules.
func Whole(d *domain.Domain, role *access.Role) Domain {
	v := Describe(d, role, role.Entities())
	v.Commands = commands(role)
	v.Rules = Rules(d, role)
	return v
}

// Describe describes some of the role's entities, with the business rules that name them.
func Describe(d *domain.Domain, role *access.Role, entities []*ontology.Entity) Domain {
	v := heading(d, role)
	v.Entities = []Entity{}
	for _, e := range entities {
		v.Entities = append(v.Entities, describe(d, role, e))
	}
	v.Rules = sectionsAbout(Rules(d, role), d.Ontology, entities)
	return v
}

// Sketch outlines some of the role's entities, with the business rules that name none. Without members it gives only their names and verbs.
func Sketch(d *domain.Domain, role *access.Role, entities []*ontology.Entity, members bool) Domain {
	v := heading(d, role)
	v.Outline = []Outline{}
	v.Rules = sectionsAbout(Rules(d, role), d.Ontology, nil)
	for _, e := range entities {
		o := Outline{Name: e.Name, Description: e.Description, Extends: visibleParent(role, e), Verbs: role.Verbs(e)}
		if members {
			derived, measures := definitions(role, e)
			o.Properties = append(names(valueProperties(role, e)), nearest.Names(derived)...)
			o.Measures = nearest.Names(measures)
			o.Relations = map[string]string{}
			o.Transitions = transitionNames(role, e)
			for _, r := range role.Relations(e) {
				o.Relations[r.Name] = r.To.Name
			}
		}
		v.Outline = append(v.Outline, o)
	}
	return v
}

func visibleParent(role *access.Role, e *ontology.Entity) string {
	for p := e.Parent; p != nil; p = p.Parent {
		if role.Grant(p) != nil {
			return p.Name
		}
	}
	return ""
}

// valueProperties returns the properties that are not relations.
func valueProperties(role *access.Role, e *ontology.Entity) []*ontology.Property {
	return slices.DeleteFunc(slices.Clone(role.Shown(e)), func(p *ontology.Property) bool { return p.Relation != nil })
}

func names(properties []*ontology.Property) (list []string) {
	for _, p := range properties {
		list = append(list, p.Name)
	}
	return list
}

func transitionNames(role *access.Role, e *ontology.Entity) []string {
	return nearest.Names(role.Transitions(e))
}

func describe(d *domain.Domain, role *access.Role, e *ontology.Entity) Entity {
	visible := func(properties []*ontology.Property) []string {
		return names(slices.DeleteFunc(slices.Clone(properties), func(p *ontology.Property) bool { return !role.Shows(e, p) }))
	}
	v := Entity{
		Name: e.Name, Description: e.Description, Extends: visibleParent(role, e), Verbs: role.Verbs(e), Scoped: role.Grant(e).Scoped(),
		Key: visible(e.Key), Label: visible(e.Label), Properties: []Property{}, Lifecycle: lifecycle(d, role, e), Approval: approvals(d, role, e),
	}
	v.SomeRows = slices.DeleteFunc(role.Verbs(e), func(verb sif.Verb) bool { return !role.Grant(e).Narrows(verb) })
	v.Derived, v.Measures = definitions(role, e)
	for _, p := range valueProperties(role, e) {
		v.Properties = append(v.Properties, property(role, e, p))
	}
	for _, r := range role.Relations(e) {
		v.Relations = append(v.Relations, relation(role, e, r))
	}
	for _, c := range e.Checks {
		applies := func(verb sif.Verb) bool {
			return role.Can(e, verb) || (verb == sif.Update && len(role.Transitions(e)) > 0)
		}
		if message := refusal(d, e, c.Guard); slices.ContainsFunc(c.On, applies) && message != "" && !slices.Contains(v.Checks, message) {
			v.Checks = append(v.Checks, message)
		}
	}
	return v
}

func writable(role *access.Role, e *ontology.Entity, p *ontology.Property) bool {
	by := func(verb sif.Verb) bool { return role.Can(e, verb) && role.Writes(e, verb, p) }
	return (by(sif.Create) || by(sif.Update)) && (e.Lifecycle == nil || p != e.Lifecycle.Property)
}

func property(role *access.Role, e *ontology.Entity, p *ontology.Property) Property {
	v := Property{Name: p.Name, Type: p.Type, Description: p.Description, ReadOnly: !writable(role, e, p), Masked: role.Mask(e, p) != ""}
	if p.Values != nil {
		v.Values = slices.Clone(p.Values.Members)
	}
	if p.Name == ontology.TypeName {
		v.Values = nearest.Names(slices.DeleteFunc(e.Concrete(), func(kind *ontology.Entity) bool { return role.Grant(kind) == nil }))
	}
	if v.ReadOnly {
		return v
	}
	v.Automatic = p.Generate != "" || p.DefaultFrom != ""
	v.Default = sif.Format(p.Default)
	v.Required = p.Required && !v.Automatic && p.Default == nil
	v.Min = sif.Format(p.Min)
	v.Max = sif.Format(p.Max)
	v.MaxLength = p.MaxLength
	if p.Type == ontology.Decimal && !p.MorePlaces {
		v.Scale = p.Scale
	}
	if p.Pattern != nil {
		v.Pattern = p.Pattern.String()
	}
	return v
}

func relation(role *access.Role, e *ontology.Entity, r *ontology.Relation) Relation {
	v := Relation{Name: r.Name, To: r.To.Name, Description: r.Description, Many: r.Many}
	switch {
	case r.Stored() && writable(role, e, r.Local):
		v.SetBy = "resolve"
		v.Required = r.Local.Required && role.Owner(e) != r
	case r.Through != nil && (role.Links(e, r.To, r, sif.Link) || role.Links(e, r.To, r, sif.Unlink)):
		v.SetBy = "link"
	}
	return v
}

// refusal returns the message of a guard with … for its expressions, which may name what is hidden.
func refusal(d *domain.Domain, e *ontology.Entity, g *ontology.Guard) string {
	template, err := d.Exprs.Over(e).Template(g.Message)
	if err != nil { // which is a load error
		return ""
	}
	return template.Blank()
}

func lifecycle(d *domain.Domain, role *access.Role, e *ontology.Entity) *Lifecycle {
	if e.Lifecycle == nil || !role.Sees(e, e.Lifecycle.Property) {
		return nil
	}
	v := &Lifecycle{Property: e.Lifecycle.Property.Name, Initial: e.Lifecycle.Initial}
	for _, t := range role.Transitions(e) {
		step := Transition{Name: t.Name, Description: t.Description, From: t.From, To: t.To, Then: nearest.Names(t.Then)}
		for _, g := range t.Require {
			if g.Message != "" {
				step.Refusals = append(step.Refusals, refusal(d, e, g))
			}
		}
		v.Transitions = append(v.Transitions, step)
	}
	return v
}

func approvals(d *domain.Domain, role *access.Role, e *ontology.Entity) (list []string) {
	needsApproval := func(verb sif.Verb, transition string) bool {
		return slices.ContainsFunc(d.Approvals, func(a *domain.Approval) bool { return a.Matches(e, verb, transition) })
	}
	for _, verb := range role.Verbs(e) {
		if verb != sif.Transition && needsApproval(verb, "") {
			list = append(list, string(verb))
		}
	}
	for _, t := range role.Transitions(e) {
		if needsApproval(sif.Transition, t.Name) {
			list = append(list, t.Name)
		}
	}
	return list
}
