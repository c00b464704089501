package web

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// proposalView is the data of the template "proposal".
type proposalView struct {
	sif.Proposal
	List, Action string
	Address      string
	Rows         []change
	RowPager     pager
	Intent       string
	Sends        []delivery
	// Outdated says that it is pending and no longer current.
	Outdated bool
	// Standing says whether an approved batch can be undone, or has been.
	Standing app.UndoStanding
	// These are for the memory.
	Subjects    []subject
	Pager       pager
	Infer, Lose []triple
	Warnings    []warning
	Blocked     []problem
	EditAction  string // empty if the caller cannot edit it
	Editing     bool
	Revertible  bool
	RevertedBy  *journal.Change
	// CannotDecide says why the caller may not decide it. Refusal says why the caller's last attempt failed.
	CannotDecide string
	Reviewer     bool
	Refusal      []problem
	// labels are those that the proposal would give.
	labels map[rdf.Term]string
}

// A subject is the statements of a proposal about one resource.
type subject struct {
	Name       *cell
	New        bool
	URI, Field string
	Rename     input
	Lines      []line
	Whole      string // the address of all its statements, if some are left out
	Total      int
	Editable   bool
}

// A line is one statement of a proposal.
type line struct {
	triple
	Retracts, Deleted bool
	// Field names it in the form, whose Statement says which one it is.
	Field, Statement string
	Predicate        string
	Object           input
}

// An input is a form field: Value is shown, and a reset restores Was.
type input struct{ Name, Was, Value string }

// A warning is a finding about a proposal, with a link to the related resource or proposal.
type warning struct {
	sif.Finding
	Href, HrefName string
	// Merges says that renaming Subject to Related would make the two one.
	Merges bool
}

const (
	subjectsPerPage = 20
	// linesPerSubject is how many statements a subject shows among others, and linesOnPage how many alone.
	linesPerSubject = 25
	linesPerPage    = 200
	inferredShown   = 30
)

func (v *viewRequest) proposal(id string) (*proposalView, error) {
	p, err := v.d.Inbox.Get(v.Context(), v.who, id)
	if err != nil {
		return nil, err
	}
	view := &proposalView{Proposal: p, List: v.inboxLink("branches"), Action: v.inboxLink("branches"), Address: v.inboxLink("branches/" + p.ID), Reviewer: v.who.Reviewer}
	if !v.who.Reviewer {
		view.CannotDecide = "A reviewer decides this."
	} else if err := review.Entitled(v.who, &p, p.Rules); err != nil {
		view.CannotDecide = sentence(err.Error())
	}
	if len(p.Operations) > 0 {
		text, _ := doc.Marshal(p.Operations) // they were read from JSON
		view.Intent = pretty(parseJSON(text))
	}
	// The pane's links lead to the proposal's own page, however the pane came to be shown.
	own := *v
	own.Request = v.Clone(v.Context())
	own.URL = &url.URL{Path: v.base() + "branches/" + p.ID, RawQuery: v.URL.RawQuery}
	defer func() { v.references = own.references }()
	view.Outdated = outdated(p)
	for _, d := range p.Deliveries {
		view.Sends = append(view.Sends, deliveryOf(d))
	}
	if p.State == sif.StateApproved && p.Facts == nil {
		if view.Standing, err = v.d.UndoStanding(v.Context(), v.who, 0, p.ID); err != nil {
			return nil, err
		}
		view.Revertible = view.Standing.Possible
	}
	view.Rows, view.RowPager, err = own.changes(p.Changes)
	if err != nil || p.Facts == nil {
		return view, err
	}
	return view, own.facts(view)
}

func (v *viewRequest) facts(view *proposalView) error {
	m, err := v.d.Graph()
	if err != nil {
		return err
	}
	f := view.Facts
	pending := view.State == sif.StatePending
	view.labels = map[rdf.Term]string{}
	for _, s := range m.Namer(v.Context(), v.who).Nodes(slices.Concat(f.Infer, f.Add)) {
		if s.P.Term == rdf.Label {
			view.labels[s.S.Term] = s.O.Value
		}
	}
	if view.Kind == memory.Kind {
		if pending && view.CannotDecide == "" {
			view.EditAction = linkWith("branches/"+view.ID+"/edit", v.URL.Query())
		}
		if err := v.subjects(m, view); err != nil {
			return err
		}
	}
	list := func(triples []sif.Triple) (shown []triple) {
		for _, s := range m.Namer(v.Context(), v.who).Nodes(triples[:min(len(triples), inferredShown)]) {
			s.S.Label = cmp.Or(s.S.Label, view.labels[s.S.Term])
			s.O.Label = cmp.Or(s.O.Label, view.labels[s.O.Term])
			shown = append(shown, v.tripleOf(s))
		}
		return shown
	}
	view.Infer = list(f.Infer)
	view.Lose = list(f.Lose)
	if view.State == sif.StateApproved && v.seesMemory {
		if view.RevertedBy, err = m.RevertedBy(v.Context(), v.who, view.ID); err != nil {
			return err
		}
		view.Revertible = view.RevertedBy == nil && v.role.MemoryPropose
	}
	if len(f.Errors) > 0 {
		view.Blocked = v.problems(sif.Findings(f.Errors))
	}
	for _, finding := range f.Warnings {
		w := warning{Finding: finding}
		switch {
		case finding.Related == "":
		case !strings.Contains(finding.Related, ":"):
			w.Href = "branches/" + url.PathEscape(finding.Related)
			w.HrefName = "See that proposal"
		case finding.Code == sif.PossibleDuplicate:
			w.Href = link("describe", "uri", finding.Related)
			w.HrefName = "Compare"
			w.Merges = view.EditAction != ""
		}
		view.Warnings = append(view.Warnings, w)
	}
	return nil
}

// subjects fills in a page of subjects or, with the parameter "lines", a page of one subject's statements.
func (v *viewRequest) subjects(m *memory.Memory, view *proposalView) error {
	offset, err := v.intParam("offset")
	from, badFrom := v.intParam("lines")
	if err := cmp.Or(err, badFrom); err != nil {
		return err
	}
	size := v.pageSize(subjectsPerPage)
	limit := linesPerSubject
	singleSubject := v.URL.Query().Has("lines")
	if singleSubject {
		size = 1
		limit = linesPerPage
	}
	var subjects []memory.Subject
	total := 0
	if v.seesMemory {
		if subjects, total, err = m.Statements(v.Context(), v.who, view.ID, offset, size); err != nil {
			return err
		}
	} else { // a proposer who cannot read the memory has what the proposal itself holds
		subjects = []memory.Subject{{Add: m.Namer(v.Context(), v.who).Nodes(view.Facts.Add), Retract: m.Namer(v.Context(), v.who).Nodes(view.Facts.Retract)}}
	}
	view.Pager = v.pager("offset", offset, size, len(subjects), total, false)
	for i, s := range subjects {
		field := strconv.Itoa(i)
		s.Node.Label = cmp.Or(s.Node.Label, view.labels[s.Node.Term])
		out := subject{Name: v.nodeCell(s.Node, true), New: s.New, URI: s.Node.URI(), Field: field, Total: len(s.Add) + len(s.Retract), Editable: view.EditAction != ""}
		if len(s.Add) > 0 && s.Node.Kind == rdf.IRI {
			out.Rename = v.input("rename."+field, s.Node.Short)
		}
		if s.Node.IsZero() {
			out.Name = &cell{Text: "Statements"}
		} else if s.New {
			out.Name.Href = ""
		}
		for n := from; n < min(out.Total, from+limit); n++ {
			if n < len(s.Retract) {
				out.Lines = append(out.Lines, v.line(field+"."+strconv.Itoa(n), s.Retract[n], true))
			} else {
				out.Lines = append(out.Lines, v.line(field+"."+strconv.Itoa(n), s.Add[n-len(s.Retract)], false))
			}
		}
		if !s.Node.IsZero() {
			markChangedWords(out.Lines)
		}
		if singleSubject {
			view.Pager = v.pager("lines", from, limit, len(out.Lines), out.Total, false)
		} else if len(out.Lines) < out.Total {
			out.Whole = v.currentURL("offset", strconv.Itoa(offset+i), "lines", "0")
		}
		view.Subjects = append(view.Subjects, out)
	}
	view.Editing = v.PostForm.Has("revision")
	return nil
}

// markChangedWords compares each text that a subject loses with the one that it gains under the same predicate.
func markChangedWords(lines []line) {
	texts := map[string][]line{}
	for _, l := range lines {
		if l.O.Href == "" {
			texts[l.Predicate] = append(texts[l.Predicate], l)
		}
	}
	for _, pair := range texts {
		if len(pair) != 2 || !pair[0].Retracts || pair[1].Retracts {
			continue
		}
		if words := diffWords(pair[0].O.Text, pair[1].O.Text); len(words) > 1 {
			pair[0].O.Words = words.before()
			pair[1].O.Words = words.after()
		}
	}
}

// input keeps what was typed into a form that was refused.
func (v *viewRequest) input(name, was string) input {
	if v.PostForm.Has(name) {
		return input{name, was, v.PostForm.Get(name)}
	}
	return input{name, was, was}
}

func (v *viewRequest) line(field string, s memory.Statement, retracts bool) line {
	named, _ := json.Marshal(s.Triple) // it holds only text
	l := line{triple: v.tripleOf(s), Predicate: s.P.Short, Retracts: retracts, Field: field, Statement: string(named), Deleted: v.PostForm.Has("delete." + field)}
	if !v.seesMemory { // its statements are not grouped
		l.P.Text = s.S.Short + " " + l.P.Text
	}
	l.O = v.nodeCell(s.O, true)
	if !retracts {
		l.Object = v.input("object."+field, editable(s.O))
	}
	return l
}

// editable is what a reviewer types over: a literal's text, without its quotes and type, or a resource's name.
func editable(n memory.Node) string {
	if n.Kind == rdf.Literal {
		return n.Value
	}
	return n.Short
}
