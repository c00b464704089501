package web

import (
	"errors"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/surface/web/diagram"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// recordView is the data of the template "record".
type recordView struct {
	Entity      *ontology.Entity
	Label, List string
	State       *cell
	Fields      []field
	Lifecycle   *diagram.Picture
	Open        []*ontology.Transition
	Related     []related
	Actions     []action
	// History is nil for a caller who cannot read the log.
	History  *history
	Describe string
}

// A field is one named value of a row or a tool call.
type field struct {
	Name, Description string
	Value             *cell
}

// A related is the first rows of a relation or a search, with a link to all of them.
type related struct {
	Name, All string
	Table     *table
	More      bool
	// Total is how many rows there are in all, or zero if they have not been counted.
	Total    int
	Problems []problem
	Actions  []action
}

const relatedRows = 6

// rowInAddress returns the row that the parameter "key" names, and an intent without a verb that has it as its target.
func (v *viewRequest) rowInAddress(e *ontology.Entity) (sif.Op, sif.Row, error) {
	key := v.URL.Query()["key"]
	op := sif.Op{Entity: e.Name, Filters: sif.Filters{}}
	missing := fault.New(fault.NotFound, "It may have been deleted, or not be yours to see.", "there is no %s %s", e.Name, nearest.Clip(strings.Join(key, ", ")))
	if len(key) != len(e.Key) || len(key) == 0 {
		return op, sif.Row{}, missing
	}
	for i, p := range e.Key {
		op.Filters[p.Name] = sif.Is(key[i])
	}
	results, err := v.find(op)
	if _, refused := errors.AsType[sif.Errors](err); refused || (err == nil && len(results[0].Rows) == 0) {
		return op, sif.Row{}, missing
	} else if err != nil {
		return op, sif.Row{}, err
	}
	return op, results[0].Rows[0], nil
}

func (v *viewRequest) record(e *ontology.Entity) error {
	key := v.URL.Query()["key"]
	op, row, err := v.rowInAddress(e)
	if errors.Is(err, fault.NotFound) {
		return v.deletedRecord(e, key, err)
	} else if err != nil {
		return err
	}
	if kind := v.d.Ontology.Entity(sif.Format(row.Get(ontology.TypeName))); kind != nil && kind != e && v.rowLink(kind, row) != "" {
		return v.redirect(v.base() + v.rowLink(kind, row))
	}
	view := recordView{Entity: e, Label: v.label(e, row), List: v.backToList(e)}
	for _, p := range v.role.Shown(e) {
		if c := v.value(e, p, row.Get(p.Name)); e.Lifecycle != nil && p == e.Lifecycle.Property {
			view.State = c
			view.Lifecycle = v.lifecycle(e, c.Text)
			view.Open = slices.DeleteFunc(slices.Clone(v.role.Transitions(e)), func(t *ontology.Transition) bool { return !slices.Contains(t.From, c.Text) })
		} else if p.Name != ontology.TypeName {
			view.Fields = append(view.Fields, field{humanize(p.Name), p.Description, c})
		}
	}
	for _, r := range v.role.Relations(e) {
		if !r.Stored() && r.Name != "" && v.role.Can(r.To, sif.Find) {
			section := v.related(op, row, r)
			section.Actions = v.relationActions(e, row, r)
			view.Related = append(view.Related, section)
		}
	}
	view.Actions = v.rowActions(e, row, view.Open)
	if m := v.memory(); m != nil && v.inMemory(e) {
		key := source.Row{}
		for _, p := range e.Key {
			key[p.Name] = row.Get(p.Name)
		}
		view.Describe = link("describe", "uri", m.Vocabulary().Binding.Mint(e, key).Value)
	}
	if v.mayReadAudit() {
		for i, p := range e.Key { // a database may have matched another spelling
			key[i] = sif.Format(row.Get(p.Name))
		}
		if view.History, err = v.history(e, key); err != nil {
			return err
		}
	}
	return v.renderPage(page{Title: view.Label, Section: listLink(e)}, "record", view)
}

// related reads one relation in a batch of its own, so that an unavailable source fails only its section of the page.
func (v *viewRequest) related(of sif.Op, row sif.Row, r *ontology.Relation) related {
	columns := v.columnsOf(r.To, 6, r.Remote)
	section := related{Name: humanize(r.Name), Table: new(table)}
	fields := v.labelFields(r.To, columns...)
	limit := new(v.pageSize(relatedRows))
	// A find stops at its limit, where a step would first number all the related rows.
	if r.Remote != nil && r.On == nil && v.role.Sees(r.To, r.Remote) && row.Get(r.Local.Name) != nil {
		key := row.Get(r.Local.Name)
		results, err := v.find(sif.Op{Entity: r.To.Name, Filters: sif.Filters{r.Remote.Name: sif.Is(key)}, Fields: fields, Limit: limit})
		section.Problems = v.problems(err)
		if err == nil {
			section.Table = v.table(r.To, columns, results[0].Rows)
			section.More = results[0].More
			section.All = link(listLink(r.To), r.Remote.Name+".eq", sif.Format(key))
		}
		return section
	}
	if !r.Many {
		limit = nil
	}
	of.Fields = sortedKeys(of.Filters)
	of.Relations = []sif.Step{{Rel: r.Name, Fields: fields, Limit: limit}}
	results, err := v.find(of)
	section.Problems = v.problems(err)
	if err != nil || len(results[0].Rows) == 0 {
		return section
	}
	switch found := results[0].Rows[0].Get(r.Name).(type) {
	case []sif.Row:
		section.Table = v.table(r.To, columns, found)
		section.More = len(results[0].Truncated) > 0
	case sif.Row:
		section.Table = v.table(r.To, columns, []sif.Row{found})
	}
	if r.Inverse.Name != "" && len(r.From.Key) == 1 {
		section.All = link(listLink(r.To), r.Inverse.Name+".has", sif.Format(row.Get(r.From.Key[0].Name)))
	}
	return section
}
