package web

import (
	"net/url"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A history is the newest audit records of one row.
type history struct {
	Events []event
	All    string
	// last is the newest change, or nil.
	last *sif.Change
}

const historyRows = 10

// history returns that of a row, which need not exist any more.
func (v *viewRequest) history(e *ontology.Entity, key []string) (*history, error) {
	subject, err := v.d.AuditSubject(v.who, e.Name, key)
	if err != nil {
		return nil, err
	}
	log, err := v.d.WritesOf(v.Context(), v.who, subject, audit.Filter{Limit: historyRows})
	h := &history{All: linkWith("audit", url.Values{"entity": {e.Name}, "key": key})}
	for _, r := range log.Records {
		entry := v.eventOf(r)
		if r.Payload != nil {
			own := slices.DeleteFunc(slices.Clone(r.Changes), func(c sif.Change) bool { return !subject.Includes(c) })
			entry.Summary = verbOf(own[0])
			for _, c := range own {
				if c.Before != nil && c.After != nil {
					entry.Changes = append(entry.Changes, v.change(c))
				}
			}
			if len(h.Events) == 0 {
				h.last = &own[len(own)-1]
			}
		}
		h.Events = append(h.Events, entry)
	}
	return h, err
}

// deletedRecord shows a row as it last was, with its history. If the caller's log does not end in its delete, it returns missing.
func (v *viewRequest) deletedRecord(e *ontology.Entity, key []string, missing error) error {
	if !v.mayReadAudit() || slices.Contains(key, "") {
		return missing
	}
	h, err := v.history(e, key)
	switch {
	case fault.KindOf(err) == fault.Malformed:
		return missing
	case err != nil:
		return err
	case h.last == nil || h.last.Op != sif.Delete:
		return missing
	}
	row := *h.last.Before
	view := recordView{Entity: e, Label: v.label(e, row), List: v.backToList(e), State: &cell{Text: "deleted", Class: "badge bad"}, History: h}
	for i, name := range row.Names {
		if name != ontology.TypeName {
			view.Fields = append(view.Fields, field{Name: humanize(name), Value: v.value(e, e.Property(name), row.Values[i])})
		}
	}
	return v.renderPage(page{Title: view.Label, Section: listLink(e)}, "record", view)
}
