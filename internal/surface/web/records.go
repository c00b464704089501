package web

import (
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

func (v *viewRequest) firstEntity() error {
	if all := v.entities(); len(all) > 0 {
		return v.redirect(v.base() + listLink(all[0]))
	}
	return fault.New(fault.NotFound, "", "the role %s has no records", v.role.Name)
}

// pathEntity returns the entity that the path names, if the caller may list it.
func (v *viewRequest) pathEntity() (*ontology.Entity, error) {
	name := v.PathValue("entity")
	e := v.d.Ontology.Entity(name)
	if e == nil || !v.role.Can(e, sif.Find) {
		return nil, fault.New(fault.NotFound, nearest.Hint(name, nearest.Names(v.entities())), "there is no entity %q", nearest.Clip(name))
	}
	return e, nil
}

func (v *viewRequest) records() error {
	e, err := v.pathEntity()
	switch {
	case err != nil:
		return err
	case v.URL.Query().Has("key"):
		return v.record(e)
	case v.param("field") != "":
		return v.addFilter()
	}
	return v.list(e)
}

// listView is the data of the template "records".
type listView struct {
	Entity  *ontology.Entity
	Address string
	Query   string
	// Shown are the properties in the table, and Unshown the others.
	Shown, Unshown []*ontology.Property
	// Filterable are those of both that are not masked.
	Filterable []*ontology.Property
	Filters    []filter
	Table      *table
	Pager      pager
	Problems   []problem
	Actions    []action
	Grouping   grouping
	// Grouped is set if the table holds groups. Ungrouped is then the address of the rows.
	Grouped    *grouped
	MoreGroups bool
	Ungrouped  string
	Download   string
	params     url.Values
}

// Kept returns the parameters that one of the list's forms carries along.
func (view listView) Kept(own ...string) []option { return keptParams(view.params, own...) }

// keptParams returns all parameters but the offset, and those that a form sets itself.
func keptParams(params url.Values, own ...string) (kept []option) {
	for _, name := range sortedKeys(params) {
		for _, value := range params[name] {
			if !slices.Contains(own, name) && name != "offset" {
				kept = append(kept, option{value, name})
			}
		}
	}
	return kept
}

const (
	listRows    = 25
	listColumns = 7
)

func (v *viewRequest) list(e *ontology.Entity) error {
	offset, err := v.intParam("offset")
	if err != nil {
		return err
	}
	view := listView{Entity: e, Address: listLink(e), Query: strings.TrimSpace(v.param("q")), Shown: v.chosenColumns(e), params: v.URL.Query()}
	view.Actions = v.createActions(e)
	if v.mayCreate(e) {
		view.Actions = append(view.Actions, action{Name: "Import", Href: listLink(e) + "/import", Icon: "upload"})
	}
	view.Unshown = slices.DeleteFunc(slices.Clone(v.role.Shown(e)), func(p *ontology.Property) bool { return slices.Contains(view.Shown, p) })
	view.Filterable = slices.DeleteFunc(slices.Concat(view.Shown, view.Unshown), func(p *ontology.Property) bool { return !v.role.Sees(e, p) })
	view.Grouping = v.groupingOf(e)
	switch {
	case len(view.Grouping.By)+len(view.Grouping.Measure) > 0:
		view.Ungrouped = v.currentURL("by", "", "measure", "")
		err = v.groupedList(e, &view)
	case v.param("download") != "":
		v.setParam("download", "")
		view.params = v.URL.Query()
		err = v.downloadRows(e, &view)
		if err == nil {
			return nil
		}
	default:
		view.Download = v.currentURL("download", "csv", "offset", "")
		err = v.listRows(e, &view, offset)
	}
	if _, refused := errors.AsType[sif.Errors](err); refused || fault.KindOf(err) == fault.Malformed {
		view.Problems = v.problems(err)
	} else if err != nil {
		return err
	}
	return v.renderPage(page{Title: humanize(e.Name), Section: listLink(e), Script: "records"}, "records", view)
}

// listRows completes a list's view with a page of its rows.
func (v *viewRequest) listRows(e *ontology.Entity, view *listView, offset int) error {
	op := sif.Op{Entity: e.Name, Fields: v.labelFields(e, view.Shown...), Offset: offset, Limit: new(v.pageSize(listRows))}
	op.Sort = v.listOrder(e)
	result, err := v.findListed(e, op, view)
	if err != nil {
		return err
	}
	sorted, descending := strings.CutPrefix(v.param("sort"), "-")
	view.Table = v.table(e, view.Shown, result.Rows)
	for i, p := range view.Shown {
		if !v.role.Sees(e, p) { // it is masked
			continue
		}
		c := &view.Table.Columns[i]
		c.Href = v.currentURL("sort", p.Name, "offset", "")
		if p.Name == sorted && descending {
			c.Sort = "descending"
		} else if p.Name == sorted {
			c.Sort = "ascending"
			c.Href = v.currentURL("sort", "-"+p.Name, "offset", "")
		}
	}
	view.Pager = v.pager("offset", offset, *op.Limit, len(result.Rows), 0, result.More)
	return nil
}

// downloadRows answers with all the rows of a list as CSV: with the columns that were chosen or, without a choice, with all.
func (v *viewRequest) downloadRows(e *ontology.Entity, view *listView) error {
	op := sif.Op{Op: sif.Find, Entity: e.Name, Sort: v.listOrder(e)}
	if v.URL.Query().Has("columns") {
		op.Fields = nearest.Names(view.Shown)
	}
	possible, err := v.narrowList(e, &op, view)
	if err != nil {
		return err
	} else if !possible {
		return fault.New(fault.Malformed, "", "no row holds this text")
	}
	return v.download(e.Name+".csv", tabular.CSV.MediaType(), func(w io.Writer) error {
		_, err := v.d.Export(v.Context(), v.who, app.ExportRequest{Batch: sif.Batch{Operations: []sif.Op{op}}}, w)
		return err
	})
}

func (v *viewRequest) listOrder(e *ontology.Entity) []sif.Sort {
	sorted, descending := strings.CutPrefix(v.param("sort"), "-")
	if sorted == "" {
		return nil
	}
	return v.sortBy(e, sorted, descending)
}

// narrowList gives a find the list's text and filters, and the view their chips. It reports false if no property can hold that text.
func (v *viewRequest) narrowList(e *ontology.Entity, op *sif.Op, view *listView) (possible bool, err error) {
	var search []anyOf
	if view.Query != "" {
		search = []anyOf{v.searchFilters(e, view.Query, view.Shown...)}
	}
	view.Filters, err = v.applyFilters(e, op, search...)
	return search == nil || search[0] != nil, err
}

// findListed runs a list's find with its text and its filters.
func (v *viewRequest) findListed(e *ontology.Entity, op sif.Op, view *listView) (sif.Result, error) {
	if possible, err := v.narrowList(e, &op, view); err != nil || !possible {
		return sif.Result{}, err
	}
	results, err := v.find(op)
	if err != nil {
		return sif.Result{}, err
	}
	return results[0], nil
}

// chosenColumns returns the properties that the parameter "columns" names or, without any, the usual ones.
func (v *viewRequest) chosenColumns(e *ontology.Entity) (chosen []*ontology.Property) {
	for _, name := range v.URL.Query()["columns"] {
		if p := e.Property(name); p != nil {
			chosen = v.visibleProperties(e, append(chosen, p)...)
		}
	}
	if chosen == nil {
		return v.columnsOf(e, listColumns, nil)
	}
	return chosen
}

// backToList returns the list of an entity or of a supertype from which the caller has come, as it was, or else the plain one.
func (v *viewRequest) backToList(e *ontology.Entity) string {
	from := v.referrer()
	name, isList := strings.CutPrefix(from.Path, v.base()+"records/")
	if listed := v.d.Ontology.Entity(name); isList && listed != nil && e.Is(listed) && !from.Query().Has("key") {
		return linkWith(listLink(listed), from.Query())
	}
	return listLink(e)
}
