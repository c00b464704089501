package web

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// rowImport is the data of the templates "import-rows" and "import-rows-outcome".
type rowImport struct {
	Entity *ontology.Entity
	List   string
	// Matches are the unique sets by which a row of the file can be one that exists.
	Matches []option
	Updates bool

	app.Imported
	Problems  []problem
	Columns   []question
	Questions []question
	Preview   *preview
}

// A question is a select with its label. One without options is a field for text.
type question struct {
	Label, Name, Chosen string
	Options             []option
}

// fileQuestions settle what a file does not say by itself. Each is asked once the file needs it.
var fileQuestions = []question{
	{Label: "Dates such as 01/02/2024", Name: "dateOrder", Options: []option{{"", "Choose"}, {"dmy", "Day first: 1 February"}, {"mdy", "Month first: January 2"}}},
	{Label: "Numbers such as 1.250", Name: "decimalMark", Options: []option{{"", "Choose"}, {"point", "A point is the decimal mark"}, {"comma", "A comma is the decimal mark"}}},
	{Label: "The sheet's name", Name: "sheet"},
	{Label: "The encoding, such as windows-1252", Name: "encoding"},
}

// flagAdvice matches the sentences of a hint that are for the command line.
var flagAdvice = regexp.MustCompile(`(^|[.?] )[^.?]* --[a-z].*`)

func (v *viewRequest) newRowImport() (*rowImport, error) {
	e, err := v.creatableEntity()
	if err != nil {
		return nil, err
	}
	view := &rowImport{Entity: e, Updates: v.mayWrite(e, sif.Update)}
	if v.role.Can(e, sif.Find) {
		view.List = listLink(e)
	}
	for _, set := range append([][]*ontology.Property{e.Key}, e.Unique...) {
		if !slices.ContainsFunc(set, func(p *ontology.Property) bool { return !v.role.Reads(e, p) }) {
			names := nearest.Names(set)
			view.Matches = append(view.Matches, option{strings.Join(names, ","), humanize(strings.Join(names, " and "))})
		}
	}
	return view, nil
}

func (v *viewRequest) importRowsForm() error {
	view, err := v.newRowImport()
	if err != nil {
		return err
	}
	return v.renderPage(page{Title: "Import " + strings.ToLower(humanize(view.Entity.Name)) + " rows", Section: view.List, Script: "import"}, "import-rows", view)
}

// importRows writes a file's rows if they do what their preview showed, and otherwise previews them.
func (v *viewRequest) importRows() error {
	view, err := v.newRowImport()
	if err != nil {
		return err
	}
	cleanUp, err := v.readUpload()
	if err != nil {
		return err
	}
	defer cleanUp()
	if stamp, key := v.PostForm.Get("stamp"), v.PostForm.Get("send"); stamp != "" && key != "" {
		done, err := v.importUpload(app.ImportRequest{Previewed: stamp, IdempotencyKey: key})
		switch r := done.Response; {
		case err != nil:
			return err
		case r.Proposal != "":
			return v.redirect(v.base() + link("branches/"+r.Proposal, noticeParam, "proposed"))
		case r.Status == sif.OK:
			return v.redirect(v.base() + withNotice(view.List, "imported"))
		}
		view.Problems = fileProblems(done.Response.Errors)
	}
	view.Imported, err = v.importUpload(app.ImportRequest{Previews: true})
	if err != nil {
		return err
	}
	if view.Response.Status == sif.OK {
		view.Preview = v.previewOf(view.Shown)
	} else {
		view.Problems = fileProblems(view.Response.Errors)
	}
	view.ask(v.role.Shown(view.Entity), v.PostForm)
	return v.renderFragment("import-rows-outcome", view)
}

// importUpload completes a request with the file and the choices of the form, and carries it out.
func (v *viewRequest) importUpload(r app.ImportRequest) (app.Imported, error) {
	file, header, err := v.FormFile("file")
	if err != nil {
		return app.Imported{}, fault.New(fault.Malformed, "Choose one.", "there is no file")
	}
	defer file.Close()
	form := v.PostForm
	r.Entity = v.PathValue("entity")
	r.Name = header.Filename
	r.File = file
	r.Reason = strings.TrimSpace(form.Get("reason"))
	r.OnExisting = sif.OnExisting(form.Get("onExisting"))
	if r.OnExisting != "" {
		r.On = commaList(form.Get("on"))
	}
	r.FileOptions = app.FileOptions{DateOrder: form.Get("dateOrder"), DecimalMark: form.Get("decimalMark"), Sheet: form.Get("sheet"), Encoding: strings.TrimSpace(form.Get("encoding"))}
	if err := r.MapColumns(slices.DeleteFunc(slices.Clone(form["column"]), func(pair string) bool { return pair == "" }), nil); err != nil {
		return app.Imported{}, err
	}
	return v.d.Import(v.Context(), v.who, r), nil
}

func fileProblems(errs sif.Errors) (problems []problem) {
	for _, e := range errs {
		problems = append(problems, problem{Place: e.Path, Message: e.Message, Hint: flagAdvice.ReplaceAllString(e.Hint, "$1")})
	}
	return problems
}

// ask adds a question for each column of the file, and those that the file has raised. They keep what the form has chosen.
func (view *rowImport) ask(properties []*ontology.Property, form url.Values) {
	for _, c := range view.Imported.Columns {
		m := question{Label: c.Heading, Name: "column"}
		if i := slices.IndexFunc(form["column"], func(pair string) bool { return pair == c.Heading+"="+c.Property }); i >= 0 {
			m.Chosen = form["column"][i]
		} else {
			m.Options = []option{{"", cmp.Or(humanize(strings.ReplaceAll(c.Property, ".", " ")), "Choose")}}
		}
		for _, p := range properties {
			if p.Name != c.Property || m.Chosen != "" {
				m.Options = append(m.Options, option{c.Heading + "=" + p.Name, humanize(p.Name)})
			}
		}
		m.Options = append(m.Options, option{c.Heading + "=", "Leave it out"})
		view.Columns = append(view.Columns, m)
	}
	for _, q := range fileQuestions {
		q.Chosen = form.Get(q.Name)
		if q.Chosen != "" || q.Name == view.Needs {
			view.Questions = append(view.Questions, q)
		}
	}
}
