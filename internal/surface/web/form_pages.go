package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// This file makes a form for each thing that a role can do, and the buttons that lead to them.

func commandLink(c *ontology.Command) string { return "commands/" + url.PathEscape(c.Name) }

func (v *viewRequest) commandForm() error {
	c := v.d.Ontology.Command(v.PathValue("name"))
	if !slices.Contains(v.role.Commands, c) {
		return fault.New(fault.NotFound, nearest.Hint(v.PathValue("name"), nearest.Names(v.role.Commands)), "there is no command %q", nearest.Clip(v.PathValue("name")))
	}
	f := &form{Title: humanize(c.Name), Description: c.Description, Verb: humanize(c.Name), Section: commandLink(c), Reads: !c.Writes()}
	for _, p := range c.Params {
		f.Fields = append(f.Fields, v.paramField(p))
		if key := v.param(p.Name); key != "" && p.Row != nil {
			if row := v.rowBy(p.Row, p.Row.Key[0], key); row != nil {
				f.Back = item{Name: v.label(p.Row, *row), Href: v.rowLink(p.Row, *row)}
			}
		}
	}
	v.presetFromAddress(f.Fields)
	f.op = func(args sif.Data) sif.Op { return sif.Op{Op: sif.Call, Command: c.Name, Args: args} }
	return v.serveForm(f)
}

// presetFromAddress fills in the rows that the address names, as that of a button on a row's page does.
func (v *viewRequest) presetFromAddress(fields []*formField) {
	for _, f := range fields {
		key := v.param(f.property.Name)
		if f.Many {
			f = f.Parts[0]
		}
		if key != "" && f.rows != nil {
			v.preset(f, key)
		}
	}
}

// writableFields returns a field for each property that a create, or else an update, may give a value.
func (v *viewRequest) writableFields(e *ontology.Entity, verb sif.Verb) (fields []*formField) {
	for _, p := range v.role.Shown(e) {
		derived := p.Compute != "" || p.Rollup != nil || p.Name == ontology.TypeName || p.Generate != "" || p.Touch || p == e.SoftDelete
		fixed := (e.Lifecycle != nil && p == e.Lifecycle.Property) || (verb == sif.Update && slices.Contains(e.Key, p))
		owner := verb == sif.Create && p.Relation != nil && p.Relation == v.role.Owner(e)
		if !derived && !fixed && !owner && v.role.Writes(e, verb, p) {
			fields = append(fields, v.propertyField(p))
		}
	}
	return fields
}

// mayWrite reports whether the caller may use a verb on an entity whose store takes writes.
func (v *viewRequest) mayWrite(e *ontology.Entity, verb sif.Verb) bool {
	return v.role.Can(e, verb) && len(e.Key) > 0 && !v.d.Home(e).ReadOnly
}

func (v *viewRequest) mayCreate(e *ontology.Entity) bool {
	return !e.Abstract && v.mayWrite(e, sif.Create)
}

// creatableEntity returns the entity that the path names, if the caller may create its rows.
func (v *viewRequest) creatableEntity() (*ontology.Entity, error) {
	e := v.d.Ontology.Entity(v.PathValue("entity"))
	if e == nil || !v.mayCreate(e) {
		return nil, fault.New(fault.NotFound, "", "the role %s creates no %q", v.role.Name, nearest.Clip(v.PathValue("entity")))
	}
	return e, nil
}

func (v *viewRequest) createForm() error {
	e, err := v.creatableEntity()
	if err != nil {
		return err
	}
	f := &form{Title: "New " + strings.ToLower(humanize(e.Name)), Description: e.Description, Verb: "Create", Section: listLink(e), Fields: v.writableFields(e, sif.Create)}
	v.presetFromAddress(f.Fields)
	f.op = func(data sif.Data) sif.Op { return sif.Op{Op: sif.Create, Entity: e.Name, Data: data} }
	if v.hasRowPages(e) {
		f.Back = item{Name: humanize(e.Name), Href: listLink(e)}
		f.landing = func(r sif.Result) string {
			if len(r.Rows) == 0 {
				return withNotice(listLink(e), "created")
			}
			return withNotice(cmp.Or(v.rowLink(e, r.Rows[0]), listLink(e)), "created")
		}
	}
	return v.serveForm(f)
}

// rowForm serves a form about the row that the address names, which complete finishes. The intent that it gets has that row as its target.
func (v *viewRequest) rowForm(complete func(f *form, e *ontology.Entity, row sif.Row, target sif.Op) error) error {
	e, err := v.pathEntity()
	if err != nil {
		return err
	}
	target, row, err := v.rowInAddress(e)
	if err != nil {
		return err
	}
	f := &form{Section: listLink(e), Back: item{Name: v.label(e, row), Href: v.rowLink(e, row)}}
	f.landing = func(sif.Result) string { return withNotice(f.Back.Href, "saved") }
	if err := complete(f, e, row, target); err != nil {
		return err
	}
	return v.serveForm(f)
}

func (v *viewRequest) editForm() error {
	return v.rowForm(func(f *form, e *ontology.Entity, row sif.Row, op sif.Op) error {
		if !v.mayWrite(e, sif.Update) {
			return fault.New(fault.Forbidden, "", "the role %s may not update %s", v.role.Name, e.Name)
		}
		f.Title = "Edit " + f.Back.Name
		f.Verb = "Save"
		f.Fields = v.writableFields(e, sif.Update)
		for _, field := range f.Fields {
			v.preset(field, row.Get(field.property.Name))
			field.Was = new(field.Text)
			field.Required = field.property.Required && field.Text != ""
			if field.rows == nil {
				field.Placeholder = ""
			}
		}
		op.Op = sif.Update
		f.op = func(data sif.Data) sif.Op {
			op.Data = data
			return op
		}
		return nil
	})
}

func (v *viewRequest) transitionForm() error {
	return v.rowForm(func(f *form, e *ontology.Entity, _ sif.Row, op sif.Op) error {
		i := slices.IndexFunc(v.role.Transitions(e), func(t *ontology.Transition) bool { return t.Name == v.param("name") })
		if i < 0 {
			return fault.New(fault.NotFound, "", "%s has no transition %q", e.Name, nearest.Clip(v.param("name")))
		}
		t := v.role.Transitions(e)[i]
		f.Verb = humanize(t.Name)
		f.Title = f.Verb + " " + f.Back.Name
		f.Description = t.Description
		op.Op = sif.Transition
		op.Transition = t.Name
		f.op = func(sif.Data) sif.Op { return op }
		return nil
	})
}

func (v *viewRequest) deleteForm() error {
	return v.rowForm(func(f *form, e *ontology.Entity, _ sif.Row, op sif.Op) error {
		f.Verb = "Delete"
		f.Title = "Delete " + f.Back.Name
		op.Op = sif.Delete
		f.op = func(sif.Data) sif.Op { return op }
		f.landing = func(sif.Result) string { return withNotice(listLink(e), "deleted") }
		return nil
	})
}

func (v *viewRequest) linkForm() error   { return v.pairForm(sif.Link, "Add to ") }
func (v *viewRequest) unlinkForm() error { return v.pairForm(sif.Unlink, "Remove from ") }

func (v *viewRequest) pairForm(verb sif.Verb, title string) error {
	return v.rowForm(func(f *form, e *ontology.Entity, _ sif.Row, target sif.Op) error {
		r := e.Relation(v.param("relation"))
		if !v.mayLink(e, r, verb) {
			return fault.New(fault.NotFound, "", "the role %s cannot %s %q", v.role.Name, verb, nearest.Clip(v.param("relation")))
		}
		key := r.To.Key[0]
		other := v.propertyField(&ontology.Property{Name: r.To.Name, Type: key.Type, Required: true})
		v.namesRow(other, r.To, key)
		f.Verb = humanize(string(verb))
		f.Title = title + strings.ToLower(humanize(r.Name))
		f.Fields = []*formField{other}
		f.op = func(data sif.Data) sif.Op {
			to := &sif.Lookup{Entity: r.To.Name, Filters: sif.Filters{key.Name: sif.Is(data[r.To.Name])}}
			return sif.Op{Op: verb, Relation: r.Name, From: &sif.Lookup{Entity: e.Name, Filters: target.Filters}, To: to}
		}
		return nil
	})
}

func (v *viewRequest) mayLink(e *ontology.Entity, r *ontology.Relation, verb sif.Verb) bool {
	return slices.Contains(v.role.Relations(e), r) && r.Through != nil && v.role.Links(e, r.To, r, verb) && !v.d.Home(r.Through[0].To).ReadOnly
}

// An action is a button that leads to a form. One whose form has no field posts, so that it opens with its preview.
type action struct {
	Name, Href, Icon, Title string
	Posts                   bool
}

// rowFormLink returns the address of one of a row's forms.
func (v *viewRequest) rowFormLink(e *ontology.Entity, row sif.Row, name string, pairs ...string) string {
	_, key, _ := strings.Cut(v.rowLink(e, row), "?")
	query, _ := url.ParseQuery(key) // it has just been encoded
	return linkWith(listLink(e)+"/"+name, query, pairs...)
}

// rowActions returns what the caller can do with a row: the transitions that are open, the commands that take it, and edit and delete.
func (v *viewRequest) rowActions(e *ontology.Entity, row sif.Row, open []*ontology.Transition) (actions []action) {
	for _, t := range open {
		if v.mayWrite(e, sif.Transition) {
			actions = append(actions, action{Name: humanize(t.Name), Href: v.rowFormLink(e, row, "transition", "name", t.Name), Icon: "arrow", Title: t.Description, Posts: true})
		}
	}
	for _, c := range v.role.Commands {
		if i := slices.IndexFunc(c.Params, func(p *ontology.Param) bool { return p.Row != nil && e.Is(p.Row) }); i >= 0 {
			href := link(commandLink(c), c.Params[i].Name, sif.Format(row.Get(e.Key[0].Name)))
			actions = append(actions, action{Name: humanize(c.Name), Href: href, Icon: "bolt", Title: c.Description})
		}
	}
	if v.mayWrite(e, sif.Update) && v.writableFields(e, sif.Update) != nil {
		actions = append(actions, action{Name: "Edit", Href: v.rowFormLink(e, row, "edit"), Icon: "edit"})
	}
	if v.mayWrite(e, sif.Delete) {
		actions = append(actions, action{Name: "Delete", Href: v.rowFormLink(e, row, "delete"), Icon: "trash", Posts: true})
	}
	return actions
}

// createActions returns a button for each type of an entity that the caller can create. The pairs are preset in its form.
func (v *viewRequest) createActions(e *ontology.Entity, pairs ...string) (actions []action) {
	for _, kind := range e.Concrete() {
		if v.mayWrite(kind, sif.Create) {
			actions = append(actions, action{Name: "New " + strings.ToLower(humanize(kind.Name)), Href: link(listLink(kind)+"/new", pairs...), Icon: "plus"})
		}
	}
	return actions
}

// relationActions returns the buttons that add to the rows of a relation, or take from them.
func (v *viewRequest) relationActions(e *ontology.Entity, row sif.Row, r *ontology.Relation) (actions []action) {
	if r.Through == nil && r.On == nil && r.Many && row.Get(r.Local.Name) != nil {
		return v.createActions(r.To, r.Remote.Name, sif.Format(row.Get(r.Local.Name)))
	}
	if v.mayLink(e, r, sif.Link) {
		actions = append(actions, action{Name: "Add", Href: v.rowFormLink(e, row, "link", "relation", r.Name), Icon: "plus"})
	}
	if v.mayLink(e, r, sif.Unlink) {
		actions = append(actions, action{Name: "Remove", Href: v.rowFormLink(e, row, "unlink", "relation", r.Name), Icon: "cross"})
	}
	return actions
}
