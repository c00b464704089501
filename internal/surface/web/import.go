package web

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/memory"
	terms "github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/sif"
)

// importView is the data of the template "import".
type importView struct {
	sif.Facts
	Corrects bool
	Prefixes string
	Response sif.FactsResponse
	Findings []finding
}

// A finding is an error or a warning, with the line of input that caused it.
type finding struct {
	sif.Finding
	Source string
}

// importForm offers to import facts or, with the parameter "retract", to correct one.
func (v *viewRequest) importForm() error {
	return v.showImport(importView{Facts: sif.Facts{TTL: v.param("retract"), Retract: v.param("retract")}})
}

func (v *viewRequest) showImport(view importView) error {
	m, err := v.d.Graph()
	if err != nil {
		return err
	} else if !v.role.MemoryPropose {
		return fault.New(fault.Forbidden, "", "the role %s cannot propose facts", v.role.Name)
	}
	view.Corrects = view.Retract != ""
	view.Prefixes = strings.Join(sortedKeys(m.Vocabulary().Prefixes), ": ") + ":"
	if v.Header.Get("X-Fragment") != "" { // the form stays, with the file that was chosen
		return v.renderFragment("import-outcome", view)
	}
	return v.renderPage(page{Title: "Import", Section: "import", Script: "import", Address: "import"}, "import", view)
}

func (v *viewRequest) importFacts() error {
	m, err := v.d.Graph()
	if err != nil || !v.role.MemoryPropose {
		return v.showImport(importView{}) // which says why not, before anything is uploaded
	}
	cleanUp, err := v.readUpload()
	if err != nil {
		return err
	}
	defer cleanUp()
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
		request.Add = memory.Text{Reader: file, Name: header.Filename, Format: terms.FormatOf(header.Filename)}
		sources[header.Filename] = file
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
	view.Findings = withSourceLines(append(view.Response.Errors, view.Response.Warnings...), sources)
	return v.showImport(view)
}

// withSourceLines gives findings the start of their lines, reading each source once.
func withSourceLines(findings []sif.Finding, sources map[string]io.ReadSeeker) []finding {
	quoted := make([]finding, len(findings))
	wanted := map[string]map[int][]*finding{}
	for i, f := range findings {
		quoted[i].Finding = f
		if wanted[f.Path] == nil {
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
