package web

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/audit"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/review"
	"github.com/ontogate/ontogate/sif"
)

type overviewView struct {
	ID, Name, Description string
	Waiting               string
	Proposals             []sif.Proposal
	Memory                *memory.Stats
	HasRecords, Oversees  bool
	Events                []event
	Origin                string
	NoAuth, MCP           bool
}

func (v *visit) overview() error {
	view := overviewView{
		ID: v.d.ID, Name: v.d.Name, Description: v.d.Description, HasRecords: len(v.entities()) > 0, Oversees: v.oversees(),
		Origin: v.Origin(v.Request), NoAuth: v.NoAuth, MCP: v.Workspace.Config.MCP,
	}
	n, counted, err := v.d.Waiting(v.Context(), v.who)
	list, unlisted := v.d.Inbox.List(v.Context(), v.who, review.Filter{State: sif.StatePending, Limit: 5})
	if err := cmp.Or(err, unlisted); err != nil {
		return err
	}
	if view.Waiting, view.Proposals = thousands(max(n, len(list.Proposals))), list.Proposals; !counted && list.Next != 0 {
		view.Waiting += "+"
	}
	if m := v.memory(); m != nil {
		stats, err := m.Stats(v.Context(), v.who)
		if view.Memory = &stats; err != nil {
			return err
		}
	}
	if view.Oversees {
		log, err := v.d.Audit(v.Context(), v.who, audit.Filter{SkipBrowsing: Surface, Limit: 6})
		if view.Events = eventsOf(log.Records); err != nil {
			return err
		}
	}
	return v.show(page{Title: "Overview", Section: "./"}, "overview", view)
}

// counts follows its page, since counting takes as long as the tables are.
func (v *visit) counts() error {
	var items []item
	for _, e := range v.entities() {
		n := "—" // its source is away, or cannot count
		if results, err := v.find(sif.Op{Entity: e.Name, Aggregate: &sif.Aggregate{Fn: sif.Count}}); err == nil {
			rows, _ := strconv.Atoi(sif.Format(results[0].Value)) // a count is an integer
			n = thousands(rows)
		}
		items = append(items, item{Name: words(e.Name), Href: listLink(e), Count: n})
	}
	return v.fragment("counts", items)
}

type searchView struct {
	Query      string
	HasRecords bool
	// Hits is nil for a visitor who cannot read the memory.
	Hits     *sif.Hits
	Problems []problem
}

func (v *visit) search() error {
	view := searchView{Query: strings.TrimSpace(v.param("q")), HasRecords: len(v.entities()) > 0}
	if m := v.memory(); m != nil && view.Query != "" {
		hits, err := m.Search(v.Context(), v.who, view.Query, v.pageSize(20))
		view.Hits, view.Problems = &hits, v.problems(err)
		for _, list := range [][]sif.Hit{hits.Results, hits.Suggestions} {
			for _, hit := range list {
				for i, class := range hit.Types {
					hit.Types[i] = words(localName(class))
				}
			}
		}
	}
	return v.show(page{Title: "Search", Section: "search"}, "search", view)
}

// searchRecords follows its page, since it may have to read whole tables.
func (v *visit) searchRecords() error {
	var found []related
	text := v.param("q")
	for _, e := range v.entities() {
		columns, either := v.columnsOf(e, 5, nil), v.containing(e, text)
		inMemory := v.memory() != nil && v.inMemory(e)
		if len(either) == 0 || inMemory || (e.Parent != nil && v.role.Can(e.Parent, sif.Find)) {
			continue
		}
		results, err := v.find(sif.Op{Entity: e.Name, Either: either, Fields: v.naming(e, columns...), Limit: new(v.pageSize(5))})
		if err != nil {
			found = append(found, related{Name: words(e.Name), Table: new(table), Problems: v.problems(err)})
		} else if len(results[0].Rows) > 0 {
			found = append(found, related{Name: words(e.Name), All: link(listLink(e), "q", text), Table: v.table(e, columns, results[0].Rows), More: results[0].More})
		}
	}
	return v.fragment("found", found)
}
