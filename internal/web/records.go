package web

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/audit"
	"github.com/ontogate/ontogate/internal/fault"
	"github.com/ontogate/ontogate/internal/nearest"
	"github.com/ontogate/ontogate/internal/web/diagram"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (v *visit) firstEntity() error {
	if all := v.entities(); len(all) > 0 {
		return v.redirect(v.base() + listLink(all[0]))
	}
	return fault.New(fault.NotFound, "", "the role %s has no records", v.role.Name)
}

func (v *visit) records() error {
	name := v.PathValue("entity")
	e := v.d.Ontology.Entity(name)
	if e == nil || !v.role.Can(e, sif.Find) {
		return fault.New(fault.NotFound, nearest.Hint(name, nearest.Names(v.entities())), "there is no entity %q", nearest.Clip(name))
	} else if v.URL.Query().Has("key") {
		return v.record(e)
	}
	return v.list(e)
}

type listView struct {
	Entity     *ontology.Entity
	Address    string
	Query      string
	Searchable bool
	Properties []*ontology.Property
	Operators  []option
	Filters    []filter
	// Kept are the parameters that the forms carry along.
	Kept     []option
	Table    *table
	Pager    pager
	Problems []problem
}

type option struct{ Value, Name string }

// A filter is one condition of a list, with the address of the list without it.
type filter struct{ Text, Without string }

var operators = []option{
	{"eq", "is"}, {"ne", "is not"}, {"contains", "contains"}, {"startsWith", "starts with"},
	{"gte", "is at least"}, {"lte", "is at most"}, {"gt", "is above"}, {"lt", "is below"}, {"null", "is empty"},
}

const listRows = 25

func (v *visit) list(e *ontology.Entity) error {
	if field := v.param("field"); field != "" { // the form that adds a filter
		return v.redirect(v.here("field", "", "op", "", "value", "", field+"."+v.param("op"), cmp.Or(v.param("value"), map[bool]string{true: "true"}[v.param("op") == "null"])))
	}
	offset, err := v.number("offset")
	if err != nil {
		return err
	}
	columns := v.columnsOf(e, 7, nil)
	view := listView{Entity: e, Address: listLink(e), Query: v.param("q"), Searchable: len(v.containing(e, "")) > 0, Properties: v.role.Properties(e), Operators: operators}
	op := sif.Op{Entity: e.Name, Fields: v.naming(e, columns...), Offset: offset, Limit: new(v.pageSize(listRows))}
	if view.Query != "" {
		op.Either = v.containing(e, view.Query)
	}
	sorted, descending := strings.CutPrefix(v.param("sort"), "-")
	if sorted != "" {
		op.Sort = []sif.Sort{{Field: sorted, Dir: map[bool]sif.Direction{true: sif.Desc, false: sif.Asc}[descending]}}
	}
	v.filter(e, &op, &view)
	results, err := v.find(op)
	if _, refused := errors.AsType[sif.Errors](err); refused {
		view.Problems, results = v.problems(err), []sif.Result{{}}
	} else if err != nil {
		return err
	}
	view.Table = v.table(e, columns, results[0].Rows)
	for i, p := range columns {
		c := &view.Table.Columns[i]
		if c.Href = v.here("sort", p.Name, "offset", ""); p.Name == sorted && descending {
			c.Sort = "descending"
		} else if p.Name == sorted {
			c.Sort, c.Href = "ascending", v.here("sort", "-"+p.Name, "offset", "")
		}
	}
	view.Pager = v.pager("offset", offset, *op.Limit, len(results[0].Rows), 0, results[0].More)
	return v.show(page{Title: words(e.Name), Section: listLink(e)}, "records", view)
}

// containing returns the conditions that look for a text in a row's key, label and other short texts.
func (v *visit) containing(e *ontology.Entity, text string) (either []sif.Filters) {
	for _, p := range v.role.Properties(e) {
		if p.Type.Textual() && p.Values == nil && p.Relation == nil && p.Rollup == nil && p.Name != ontology.TypeName {
			either = append(either, sif.Filters{p.Name: {sif.Contains: strings.TrimSpace(text)}})
		}
	}
	return either
}

// filter adds the parameters that are written PROPERTY.OPERATOR, or RELATION.has for a key at its other end.
func (v *visit) filter(e *ontology.Entity, op *sif.Op, view *listView) {
	query := v.URL.Query()
	for _, param := range sortedKeys(query) {
		value := query.Get(param)
		if param != "q" && param != "offset" {
			view.Kept = append(view.Kept, option{value, param})
		}
		dot := strings.LastIndex(param, ".") // the name may be a path
		if dot < 0 {
			continue
		}
		name, operator := param[:dot], param[dot+1:]
		text, condition := operator+" "+value, sif.Condition{sif.Operator(operator): value}
		if i := slices.IndexFunc(operators, func(o option) bool { return o.Value == operator }); operator == "null" {
			text, condition = operators[i].Name, sif.Is(nil)
		} else if i >= 0 {
			text = operators[i].Name + " " + value
		}
		view.Filters = append(view.Filters, filter{words(name) + " " + text, v.here(param, "", "offset", "")})
		if r := e.Relation(name); operator == "has" && r != nil && len(r.To.Key) == 1 {
			op.Relations = append(op.Relations, sif.Step{Rel: name, Filters: sif.Filters{r.To.Key[0].Name: sif.Is(value)}, Fields: []string{}})
			continue
		}
		if op.Filters == nil {
			op.Filters = sif.Filters{}
		}
		for operator, value := range op.Filters[name] {
			condition[operator] = value
		}
		op.Filters[name] = condition
	}
}

type recordView struct {
	Entity      *ontology.Entity
	Label, List string
	State       *cell
	Fields      []field
	Lifecycle   *diagram.Picture
	Open        []*ontology.Transition
	Related     []related
	// History is nil for a visitor who cannot read the log.
	History  *history
	Describe string
}

type field struct {
	Name, Description string
	Value             *cell
}

type related struct {
	Name, All string
	Table     *table
	More      bool
	Problems  []problem
}

type history struct {
	Events []event
	All    string
}

const relatedRows = 6

func (v *visit) record(e *ontology.Entity) error {
	key, op := v.URL.Query()["key"], sif.Op{Entity: e.Name, Filters: sif.Filters{}}
	missing := fault.New(fault.NotFound, "It may have been deleted, or not be yours to see.", "there is no %s %s", e.Name, nearest.Clip(strings.Join(key, ", ")))
	if len(key) != len(e.Key) {
		return missing
	}
	for i, p := range e.Key {
		op.Filters[p.Name] = sif.Is(key[i])
	}
	results, err := v.find(op)
	if _, refused := errors.AsType[sif.Errors](err); refused || (err == nil && len(results[0].Rows) == 0) {
		return missing
	} else if err != nil {
		return err
	}
	row := results[0].Rows[0]
	if kind := v.d.Ontology.Entity(sif.Format(row.Get(ontology.TypeName))); kind != nil && kind != e && v.rowLink(kind, row) != "" {
		return v.redirect(v.base() + v.rowLink(kind, row))
	}
	view := recordView{Entity: e, Label: v.label(e, row), List: listLink(e)}
	for _, p := range v.role.Properties(e) {
		if c := v.value(e, p, row.Get(p.Name)); e.Lifecycle != nil && p == e.Lifecycle.Property {
			view.State, view.Lifecycle = c, v.lifecycle(e, c.Text)
			view.Open = slices.DeleteFunc(slices.Clone(v.role.Transitions(e)), func(t *ontology.Transition) bool { return !slices.Contains(t.From, c.Text) })
		} else if p.Name != ontology.TypeName {
			view.Fields = append(view.Fields, field{words(p.Name), p.Description, c})
		}
	}
	for _, r := range v.role.Relations(e) {
		if !r.Stored() && r.Name != "" && v.role.Can(r.To, sif.Find) {
			view.Related = append(view.Related, v.related(op, row, r))
		}
	}
	if m := v.memory(); m != nil && v.inMemory(e) {
		key := source.Row{}
		for _, p := range e.Key {
			key[p.Name] = row.Get(p.Name)
		}
		view.Describe = link("describe", "uri", m.Vocabulary().Binding.Mint(e, key).Value)
	}
	if v.oversees() {
		if view.History, err = v.history(e, row); err != nil {
			return err
		}
	}
	return v.show(page{Title: view.Label, Section: listLink(e)}, "record", view)
}

// related reads one relation by itself, so that a source that is away takes only its own rows off the page.
func (v *visit) related(of sif.Op, row sif.Row, r *ontology.Relation) related {
	columns := v.columnsOf(r.To, 6, r.Remote)
	section := related{Name: words(r.Name), Table: new(table)}
	fields, limit := v.naming(r.To, columns...), new(v.pageSize(relatedRows))
	// A find stops at its limit, where a step would first number all the related rows.
	if r.Remote != nil && v.role.Sees(r.To, r.Remote) && row.Get(r.Local.Name) != nil {
		key := row.Get(r.Local.Name)
		results, err := v.find(sif.Op{Entity: r.To.Name, Filters: sif.Filters{r.Remote.Name: sif.Is(key)}, Fields: fields, Limit: limit})
		if section.Problems = v.problems(err); err == nil {
			section.Table, section.More = v.table(r.To, columns, results[0].Rows), results[0].More
			section.All = link(listLink(r.To), r.Remote.Name+".eq", sif.Format(key))
		}
		return section
	}
	if !r.Many {
		limit = nil
	}
	of.Fields, of.Relations = sortedKeys(of.Filters), []sif.Step{{Rel: r.Name, Fields: fields, Limit: limit}}
	results, err := v.find(of)
	if section.Problems = v.problems(err); err != nil || len(results[0].Rows) == 0 {
		return section
	}
	switch found := results[0].Rows[0].Get(r.Name).(type) {
	case []sif.Row:
		section.Table, section.More = v.table(r.To, columns, found), len(results[0].Truncated) > 0
	case sif.Row:
		section.Table = v.table(r.To, columns, []sif.Row{found})
	}
	if r.Inverse.Name != "" && len(r.From.Key) == 1 {
		section.All = link(listLink(r.To), r.Inverse.Name+".has", sif.Format(row.Get(r.From.Key[0].Name)))
	}
	return section
}

func (v *visit) history(e *ontology.Entity, row sif.Row) (*history, error) {
	var key []sif.Value
	for _, p := range e.Key {
		key = append(key, row.Get(p.Name))
	}
	name := audit.RowName(e.Name, key...)
	log, err := v.d.Audit(v.Context(), v.who, audit.Filter{Row: name, Limit: 10})
	h := new(history)
	if log.Next != 0 {
		h.All = link("audit", "row", name)
	}
	for _, r := range log.Records {
		entry := eventOf(r)
		if r.Payload != nil {
			own := slices.DeleteFunc(slices.Clone(r.Changes), func(c sif.Change) bool { return audit.RowName(c.Entity, c.Key.Values...) != name })
			if len(own) == 0 {
				continue
			}
			entry.Summary = verbOf(own[0])
			for _, c := range own {
				if c.Before != nil && c.After != nil {
					entry.Changes = append(entry.Changes, v.change(c))
				}
			}
		}
		h.Events = append(h.Events, entry)
	}
	return h, err
}
