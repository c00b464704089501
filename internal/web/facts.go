package web

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/ontogate/ontogate/internal/fault"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/journal"
	terms "github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/sif"
)

// A triple is a statement as it is shown.
type triple struct{ S, P, O *cell }

func tripleOf(s memory.Statement) triple {
	return triple{nodeCell(s.S, false), &cell{Text: predicate(s.P)}, nodeCell(s.O, false)}
}

func localName(iri string) string { return cmp.Or(iri[strings.LastIndexAny(iri, "#/:")+1:], iri) }

func predicate(n memory.Node) string {
	if n.Term == rdf.Type {
		return "is a"
	}
	return strings.ToLower(words(cmp.Or(n.Label, localName(n.Value))))
}

func nameOf(n memory.Node) string {
	if n.Kind == rdf.Literal {
		return n.Value
	}
	return cmp.Or(n.Label, n.Short)
}

// nodeCell shows a term. An IRI is never a link itself, whatever its scheme: it leads to its description.
// An exact cell keeps the IRI in sight, since two resources may have one label.
func nodeCell(n memory.Node, exact bool) *cell {
	c := &cell{Text: nameOf(n)}
	switch {
	case n.IsZero():
		return null()
	case n.Kind != rdf.Literal:
		if c.Href = link("describe", "uri", n.URI()); exact && n.Label != "" {
			c.Note = n.Short
		}
	case n.Lang != "":
		c.Note = "@" + n.Lang
	case n.Datatype != rdf.XSDString:
		c.Note = localName(n.Datatype)
	}
	return c
}

// seeded reports whether a change came with the domain's files, and so has no proposal.
func seeded(c journal.Change) bool {
	return c.ID == "seed" || c.ID == "seed-rows"
}

type assertionsView struct {
	Stats     memory.Stats
	Classes   []classView
	Class     *memory.Class
	Instances *table
	Pager     pager
	Changes   []journal.Change
	Proposes  bool
}

type classView struct {
	Name, Href string
	Instances  int
	Current    bool
	Below      []classView
}

func (v *visit) assertions() error {
	m, err := v.d.Graph()
	offset, badOffset := v.number("offset")
	if err := cmp.Or(err, badOffset); err != nil {
		return err
	}
	view := assertionsView{Proposes: v.role.MemoryPropose}
	classes, err := m.Classes(v.Context(), v.who)
	if err != nil {
		return err
	}
	chosen := m.Vocabulary().Expand(v.param("class"))
	var tree func([]memory.Class) []classView
	tree = func(classes []memory.Class) (views []classView) {
		for _, c := range classes {
			current := view.Class == nil && (c.Value == chosen || (v.param("class") == "" && c.Instances > 0))
			if current {
				view.Class = &c
			}
			views = append(views, classView{nameOf(c.Node), link("assertions", "class", c.Short), c.Instances, current, tree(c.Subclasses)})
		}
		return views
	}
	if view.Classes = tree(classes); view.Class != nil || v.param("class") != "" {
		if view.Class != nil {
			chosen = view.Class.Value
		}
		size := v.pageSize(listRows)
		nodes, total, err := m.Instances(v.Context(), v.who, chosen, offset, size)
		if err != nil {
			return err
		}
		view.Instances, view.Pager = &table{Columns: []column{{Name: "Name"}, {Name: "IRI"}}}, v.pager("offset", offset, size, len(nodes), total, false)
		for _, n := range nodes {
			name := nodeCell(n, false)
			name.Class = "strong"
			view.Instances.Rows = append(view.Instances.Rows, []*cell{name, {Text: n.Short, Class: "mono muted"}})
		}
	}
	if view.Stats, err = m.Stats(v.Context(), v.who); err != nil {
		return err
	}
	if view.Changes, _, err = m.History(v.Context(), v.who, 0, v.pageSize(5)); err != nil {
		return err
	}
	return v.show(page{Title: "Assertions", Section: "assertions"}, "assertions", view)
}

// A download sets its headers with its first byte, so that an error before that is still a page.
type download struct {
	w               http.ResponseWriter
	name, mediaType string
	begun           bool
}

func (d *download) Write(b []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", d.mediaType)
		d.w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", d.name))
	}
	return d.w.Write(b)
}

func (v *visit) download(name, mediaType string, write func(io.Writer) error) error {
	d := &download{w: v.w, name: name, mediaType: mediaType}
	err := write(d)
	if err != nil && d.begun {
		panic(http.ErrAbortHandler) // or a part would pass for the whole
	} else if err == nil {
		_, err = d.Write(nil)
	}
	return err
}

func (v *visit) export() error {
	m, err := v.d.Graph()
	if err != nil {
		return err
	}
	format, ok := syntax.FormatNamed(cmp.Or(v.param("format"), "ttl"))
	if !ok {
		return fault.New(fault.Malformed, "Use ttl, nt, nq, trig or jsonld.", "there is no such format")
	}
	return v.download(v.d.ID+"."+string(format), format.MediaType(), func(w io.Writer) error { return m.Export(v.Context(), v.who, w, format) })
}

type importView struct {
	sif.Facts
	Corrects bool
	Prefixes string
	Response sif.FactsResponse
	Findings []finding
}

// A finding has the line that it is about.
type finding struct {
	sif.Finding
	Source string
}

// importForm offers to import facts or, with the parameter "retract", to correct one.
func (v *visit) importForm() error {
	return v.showImport(importView{Facts: sif.Facts{TTL: v.param("retract"), Retract: v.param("retract")}})
}

func (v *visit) showImport(view importView) error {
	m, err := v.d.Graph()
	if err != nil {
		return err
	} else if !v.role.MemoryPropose {
		return fault.New(fault.Forbidden, "", "the role %s cannot propose facts", v.role.Name)
	}
	view.Corrects, view.Prefixes = view.Retract != "", strings.Join(sortedKeys(m.Vocabulary().Prefixes), ": ")+":"
	return v.show(page{Title: "Import", Section: "import", Address: "import"}, "import", view)
}

func (v *visit) importFacts() error {
	m, err := v.d.Graph()
	if err != nil || !v.role.MemoryPropose {
		return v.showImport(importView{}) // which says why not, before anything is uploaded
	}
	limits := v.Workspace.Config.Limits
	v.Body = http.MaxBytesReader(v.w, v.Body, int64(limits.UploadBytes+limits.RequestBytes))
	if err := v.ParseMultipartForm(int64(limits.RequestBytes)); err != nil {
		return unreadable(err, limits.UploadBytes, "limits.uploadBytes")
	}
	defer v.MultipartForm.RemoveAll() //nolint:errcheck // they are temporary files
	text := func(name string) string { return lineBreaks.Replace(v.PostForm.Get(name)) }
	view := importView{Facts: sif.Facts{TTL: text("ttl"), Retract: text("retract"), Reason: text("reason")}}
	request := memory.Turtle(view.Facts)
	sources := map[string]io.ReadSeeker{"ttl": strings.NewReader(view.TTL), "retract": strings.NewReader(view.Retract)}
	if file, header, err := v.FormFile("file"); err == nil {
		defer file.Close()
		if strings.TrimSpace(view.TTL) != "" {
			view.Findings = []finding{{Finding: sif.Finding{Message: "there is a file and there are statements to add", Hint: "Propose one at a time."}}}
			return v.showImport(view)
		}
		request.Add, sources[header.Filename] = memory.Text{Reader: file, Name: header.Filename, Format: terms.FormatOf(header.Filename)}, file
	}
	request.Lint = v.PostForm.Has("lint")
	view.Response, err = m.Propose(v.Context(), v.who, request)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		view.Response.Errors = []sif.Finding{{Message: refusal.Message, Hint: refusal.Hint}}
	} else if err != nil {
		return err
	} else if view.Response.Status == sif.Pending {
		return v.redirect(v.base() + "branches/" + view.Response.Proposal)
	}
	view.Findings = quote(append(view.Response.Errors, view.Response.Warnings...), sources)
	return v.showImport(view)
}

// quote gives findings the start of their lines, reading each source once.
func quote(findings []sif.Finding, sources map[string]io.ReadSeeker) []finding {
	quoted := make([]finding, len(findings))
	wanted := map[string]map[int][]*finding{}
	for i, f := range findings {
		if quoted[i].Finding = f; wanted[f.Path] == nil {
			wanted[f.Path] = map[int][]*finding{}
		}
		if f.Line > 0 {
			wanted[f.Path][f.Line] = append(wanted[f.Path][f.Line], &quoted[i])
		}
	}
	for name, source := range sources {
		_, err := source.Seek(0, io.SeekStart)
		lines := bufio.NewScanner(source) // it stops at a line that is too long to show
		for n, left := 1, len(wanted[name]); err == nil && left > 0 && lines.Scan(); n++ {
			if len(wanted[name][n]) > 0 {
				left--
			}
			for _, f := range wanted[name][n] {
				f.Source = fmt.Sprintf("%.300s", bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))))
			}
		}
	}
	return quoted
}
