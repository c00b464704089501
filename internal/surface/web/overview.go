package web

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// overviewView is the data of the template "overview".
type overviewView struct {
	ID, Name, Description string
	Waiting               string
	Proposals             []sif.Proposal
	Memory                *memory.Stats
	HasRecords, Oversees  bool
	HasMeasures           bool
	Events                []event
	Origin                string
	NoAuth, MCP           bool
	// Mistakes are those of the domain's files as they are now, for an administrator.
	Mistakes doc.Problems
}

func (v *viewRequest) overview() error {
	view := overviewView{
		ID: v.d.ID, Name: v.d.Name, Description: v.d.Description, HasRecords: len(v.entities()) > 0, Oversees: v.mayReadAudit(),
		Origin: v.Origin(v.Request), NoAuth: v.NoAuth, MCP: v.Workspace.Config.MCP,
	}
	view.HasMeasures = slices.ContainsFunc(v.entities(), func(e *ontology.Entity) bool { return len(v.declaredMeasures(e)) > 0 })
	if v.who.Admin {
		view.Mistakes = app.ProblemsOf(v.d.ID, v.Workspace.Status(v.d.ID).Err)
	}
	pulse, err := v.pulse()
	list, listErr := v.d.Inbox.Search(v.Context(), v.who, review.Query{Filter: review.Filter{State: sif.StatePending, Limit: 5}})
	if err := cmp.Or(err, listErr); err != nil {
		return err
	}
	view.Waiting = thousands(pulse.Waiting)
	view.Proposals = list.Proposals
	if m := v.memory(); m != nil {
		stats, err := m.Stats(v.Context(), v.who)
		if err != nil {
			return err
		}
		view.Memory = &stats
	}
	if view.Oversees {
		log, err := v.d.Audit(v.Context(), v.who, audit.Filter{SkipBrowsing: Surface, Limit: 6})
		if err != nil {
			return err
		}
		view.Events = v.eventsOf(log.Records)
	}
	return v.renderPage(page{Title: "Overview", Section: "./"}, "overview", view)
}

// counts renders the number of rows of each entity. It loads after the overview, because large tables are slow to count.
func (v *viewRequest) counts() error {
	var view struct {
		Items    []item
		Problems []problem
	}
	for _, e := range v.entities() {
		n := "—" // its source is unavailable, or has too many rows to count
		if results, err := v.find(sif.Op{Entity: e.Name, Aggregate: &sif.Aggregate{Fn: sif.Count}}); err == nil {
			rows, _ := strconv.Atoi(sif.Format(results[0].Value)) // a count is an integer
			n = thousands(rows)
		} else if outage := v.problems(err)[0]; errors.Is(err, fault.Unavailable) && !slices.Contains(view.Problems, outage) {
			view.Problems = append(view.Problems, outage)
		}
		view.Items = append(view.Items, item{Name: humanize(e.Name), Href: listLink(e), Count: n})
	}
	return v.renderFragment("counts", view)
}
