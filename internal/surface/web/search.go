package web

import (
	"errors"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// searchView is the data of the template "search".
type searchView struct {
	Query      string
	HasRecords bool
	// Hits is nil for a caller who cannot read the memory.
	Hits  *sif.Hits
	Pager pager
	// Count words the number of hits.
	Count    string
	Problems []problem
	AsOf     asOfControl
}

const (
	hitsPerPage = 20
	foundRows   = 5
)

func (v *viewRequest) search() error {
	offset, err := v.intParam("offset")
	if err != nil {
		return err
	}
	view := searchView{Query: strings.TrimSpace(v.param("q")), AsOf: v.asOfControl()}
	view.HasRecords = len(v.entities()) > 0 && offset == 0 && view.AsOf.Value == ""
	if m := v.memory(); m != nil && view.Query != "" {
		size := v.pageSize(hitsPerPage)
		hits, total, err := m.SearchPage(v.Context(), v.who, view.Query, memory.SearchOptions{Limit: size, AsOf: view.AsOf.Value}, offset)
		view.Pager = v.pager("offset", offset, size, len(hits.Results), total, false)
		view.Count = count(total, "hit")
		if total == memory.MaxCountedHits {
			view.Count = "The best " + view.Count
		}
		view.Hits = &hits
		view.Problems = v.problems(err)
		for _, hit := range hits.Results {
			for i, class := range hit.Types {
				hit.Types[i] = humanize(localName(class))
			}
		}
	}
	return v.renderPage(page{Title: "Search", Section: "search"}, "search", view)
}

// searchRecords renders the rows that match a search. It loads after the page, because it may scan whole tables.
func (v *viewRequest) searchRecords() error {
	var found []related
	text := strings.TrimSpace(v.param("q"))
	for _, e := range v.entities() {
		if e.Parent != nil && v.role.Can(e.Parent, sif.Find) {
			continue
		}
		if section := v.rowsHolding(e, text); len(section.Table.Rows) > 0 || section.Problems != nil {
			found = append(found, section)
		}
	}
	return v.renderFragment("found", found)
}

// rowsHolding returns the first rows of an entity that hold a text, and their number.
func (v *viewRequest) rowsHolding(e *ontology.Entity, text string) related {
	section := related{Name: humanize(e.Name), All: link(listLink(e), "q", text), Table: new(table)}
	columns := v.columnsOf(e, 5, nil)
	op := sif.Op{Entity: e.Name, Either: v.searchFilters(e, text), Fields: v.labelFields(e, columns...), Limit: new(v.pageSize(foundRows))}
	if op.Either == nil {
		return section
	}
	results, err := v.find(op)
	if _, refused := errors.AsType[sif.Errors](err); refused && v.memory() != nil && v.inMemory(e) && len(e.Key) == 1 {
		// It has too many rows to scan. The memory's own search has their labels, and this one their keys.
		op.Either = nil
		op.Filters = sif.Filters{e.Key[0].Name: sif.Is(text)}
		if results, err = v.find(op); err != nil { // the text is no such key
			return section
		}
	}
	if err != nil {
		section.Problems = v.problems(err)
		return section
	}
	section.Table = v.table(e, columns, results[0].Rows)
	section.More = results[0].More
	if section.More {
		if counted, err := v.find(sif.Op{Entity: e.Name, Either: op.Either, Aggregate: &sif.Aggregate{Fn: sif.Count}}); err == nil { // the rows matter more
			section.Total, _ = strconv.Atoi(sif.Format(counted[0].Value)) // a count is an integer
		}
	}
	return section
}
