package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/memory"
	terms "github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/sif"
)

// notesView is the data of the template "notes".
type notesView struct {
	Query, Tag string
	Outdated   bool
	AsOf       asOfControl
	Notes      []note
	Pager      pager
	Problems   []problem
	// Draft is what the form for a new note holds, and Refusal why that was not remembered.
	Draft            sif.Note
	Refusal          []problem
	Writes, HasOwner bool
}

// A note is a hit with its links.
type note struct {
	sif.Hit
	Href  string
	About []*cell
}

func (v *viewRequest) notes() error { return v.showNotes(notesView{}, http.StatusOK) }

func (v *viewRequest) showNotes(view notesView, status int) error {
	m, err := v.d.Graph()
	offset, badOffset := v.intParam("offset")
	if err := cmp.Or(err, badOffset); err != nil {
		return err
	}
	view.Query = strings.TrimSpace(v.param("q"))
	view.Tag = v.param("tag")
	view.Outdated = v.param("outdated") != ""
	view.AsOf = v.asOfControl()
	view.Writes = v.role.MemoryPropose && view.AsOf.Value == ""
	view.HasOwner = v.who.User != ""
	size := v.pageSize(hitsPerPage)
	opts := memory.SearchOptions{Class: terms.Note.Value, Tag: view.Tag, Outdated: view.Outdated, AsOf: view.AsOf.Value, Limit: size}
	hits, total, err := m.SearchPage(v.Context(), v.who, view.Query, opts, offset)
	if fault.KindOf(err) == fault.Forbidden {
		return err
	}
	view.Problems = v.problems(err)
	view.Pager = v.pager("offset", offset, size, len(hits.Results), total, false)
	namer := m.Namer(v.Context(), v.who)
	for _, hit := range hits.Results {
		n := note{Hit: hit, Href: v.describeLink(hit.URI)}
		for _, about := range hit.About {
			n.About = append(n.About, v.nodeCell(namer.Node(rdf.NewIRI(m.Vocabulary().Expand(about))), false))
		}
		view.Notes = append(view.Notes, n)
	}
	return v.renderPage(page{Title: "Notes", Section: "notes", Address: v.URL.RequestURI(), status: status}, "notes", view)
}

// changeNotes remembers, shares or forgets a note.
func (v *viewRequest) changeNotes() error {
	m, err := v.d.Graph()
	if err := cmp.Or(err, v.readForm()); err != nil {
		return err
	}
	var view notesView
	var response sif.FactsResponse
	done := "saved"
	switch form := v.PostForm; {
	case form.Has("forget"):
		done = "deleted"
		response, err = m.Propose(v.Context(), v.who, memory.Turtle(sif.Facts{Forget: form["forget"], Reason: "Forget a note"}))
	case form.Has("share"):
		response, err = m.Remember(v.Context(), v.who, sif.Note{Share: form.Get("share")})
	default:
		view.Draft = sif.Note{
			Text: lineBreaks.Replace(form.Get("text")), About: commaList(form.Get("about")), Tags: commaList(form.Get("tags")),
			Source: strings.TrimSpace(form.Get("source")), Expires: form.Get("expires"), Private: form.Has("private"),
		}
		response, err = m.Remember(v.Context(), v.who, view.Draft)
	}
	switch {
	case err != nil:
	case response.Status == sif.Refused:
		err = sif.Findings(response.Errors)
	case response.Status == sif.Pending:
		return v.redirect(v.base() + link("branches/"+response.Proposal, noticeParam, "proposed"))
	case response.Status == sif.Unchanged && view.Draft.Text != "":
		err = fault.New(fault.Conflict, "", "a note says that already")
	default:
		return v.redirect(v.base() + link("notes", noticeParam, done))
	}
	view.Refusal = v.problems(err)
	return v.showNotes(view, http.StatusUnprocessableEntity)
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if trimmed := strings.TrimSpace(item); trimmed != "" {
			items = append(items, trimmed)
		}
	}
	return items
}
