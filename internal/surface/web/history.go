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
	// Readers is the address of the list of those who were shown it.
	Readers string
	// last is the newest change, or nil.
	last *sif.Change
}

// A reader is a caller who was shown a row through one interface.
type reader struct {
	audit.Record
	Times int
}

// A history has the newest historyRows writes, and the callers of the newest readRows reads.
const historyRows, readRows = 10, 100

// history returns that of a row, which need not exist any more.
func (v *viewRequest) history(e *ontology.Entity, key []string) (*history, error) {
	subject, err := v.d.AuditSubject(v.who, e.Name, key)
	if err != nil {
		return nil, err
	}
	log, err := v.d.WritesOf(v.Context(), v.who, subject, audit.Filter{Limit: historyRows})
	if err != nil {
		return nil, err
	}
	h := &history{All: linkWith("audit", url.Values{"entity": {e.Name}, "key": key})}
	h.Readers = linkWith(listLink(e)+"/readers", url.Values{"key": key})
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
	if len(h.Events) > 0 {
		standing, err := v.d.UndoStanding(v.Context(), v.who, h.Events[0].Seq, "")
		h.Events[0].Undoable = standing.Possible
		return h, err
	}
	return h, nil
}

// readers renders who was shown a row lately, the latest first. It loads after the row's page.
func (v *viewRequest) readers() error {
	subject, err := v.d.AuditSubject(v.who, v.PathValue("entity"), v.URL.Query()["key"])
	if err != nil {
		return err
	}
	log, err := v.d.ReadsOf(v.Context(), v.who, subject, audit.Filter{Limit: readRows})
	if err != nil {
		return err
	}
	view := struct {
		Readers []reader
		// Partial is how many reads were looked at, if there are more.
		Partial int
	}{}
	for _, r := range log.Records {
		i := slices.IndexFunc(view.Readers, func(other reader) bool { return who(other.Caller) == who(r.Caller) && other.Surface == r.Surface })
		if i < 0 {
			i = len(view.Readers)
			view.Readers = append(view.Readers, reader{Record: r})
		}
		view.Readers[i].Times++
	}
	if log.Next != 0 {
		view.Partial = len(log.Records)
	}
	return v.renderFragment("readers", view)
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
