package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// A form gathers one intent from a person. It is previewed as a diff, and then sent through the gate like any other.
// It is the data of the template "form".
type form struct {
	Title, Description string
	// Back is the page that it belongs to, and Verb the name of the button that sends it.
	Back    item
	Verb    string
	Section string
	Fields  []*formField
	// Reads says that it writes nothing, and so needs no preview.
	Reads bool
	// op makes the intent from the values of the fields that are filled in or, in an edit, changed.
	op func(sif.Data) sif.Op
	// landing returns the page that shows what a write has done. If it is nil, the form's own page shows the result.
	landing func(sif.Result) string

	Action, Reason string
	Problems       []problem
	Preview        *preview
	Answer         *formAnswer
}

// A preview is what a form's intent would do.
type preview struct {
	app.Preview
	Rows  []change
	More  int
	Sends []delivery
	// Key is the idempotency key with which it is sent, and Intent tells the intent from any other.
	Key, Intent string
}

// A formAnswer is what a command has returned.
type formAnswer struct {
	Values []field
	Rows   *table
	More   bool
}

// serveForm shows a form, and takes each of its buttons.
func (v *viewRequest) serveForm(f *form) error {
	f.Action = v.URL.RequestURI()
	p := page{Title: f.Title, Section: f.Section, Script: "form"}
	if v.Method == http.MethodGet {
		return v.renderPage(p, "form", f)
	}
	if err := v.readForm(); err != nil {
		return err
	}
	p.Address = f.Action
	f.Reason = v.PostForm.Get("reason")
	for _, field := range f.Fields {
		field.fill(v.PostForm, field.Name)
	}
	if list := findField(f.Fields, v.PostForm.Get("add")); list != nil && list.Many {
		list.addItem().focus()
		return v.renderPage(p, "form", f)
	}
	data, valid := v.readFields(f.Fields)
	if valid {
		landing, err := v.carryOut(f, sif.Batch{Reason: strings.TrimSpace(f.Reason), Operations: []sif.Op{f.op(data)}})
		if err != nil {
			return err
		} else if landing != "" {
			return v.redirect(v.base() + landing)
		}
	}
	if f.Preview == nil && f.Answer == nil {
		p.status = http.StatusUnprocessableEntity
	}
	return v.renderPage(p, "form", f)
}

// carryOut sends a batch if it is the one that was previewed, and otherwise previews it. It returns the page to go on to, if any.
func (v *viewRequest) carryOut(f *form, batch sif.Batch) (landing string, _ error) {
	text, err := doc.Marshal(batch.Operations)
	if err != nil {
		return "", err
	}
	intent := fmt.Sprintf("%.16x", sha256.Sum256(text))
	s := app.Submission{Batch: batch, ReadOnly: f.Reads}
	if !f.Reads {
		s.Previewed = v.PostForm.Get("stamp")
		s.Batch.IdempotencyKey = v.PostForm.Get("send")
	}
	if f.Reads || (s.Previewed != "" && s.Batch.IdempotencyKey != "" && v.PostForm.Get("intent") == intent) {
		r := v.d.Submit(v.Context(), v.who, s)
		switch {
		case r.Proposal != "":
			return link("branches/"+r.Proposal, noticeParam, "proposed"), nil
		case r.Status == sif.OK && f.landing != nil:
			return f.landing(r.Results[0]), nil
		case r.Status == sif.OK:
			f.Answer = v.answerOf(r.Results[0])
			return "", nil
		}
		f.place(r.Errors)
		if r.Errors[0].Code != sif.Stale {
			return "", nil
		}
	}
	shown := v.d.Preview(v.Context(), v.who, batch)
	if shown.Status != sif.OK {
		f.place(shown.Errors)
		return "", nil
	}
	f.Preview = v.previewOf(shown)
	f.Preview.Intent = intent
	return "", nil
}

func (v *viewRequest) previewOf(shown app.Preview) *preview {
	p := &preview{Preview: shown, Key: "form " + review.NewID()}
	changes := shown.Shown.Changes
	p.More = max(0, len(changes)-changesPerPage)
	for _, c := range changes[:len(changes)-p.More] {
		p.Rows = append(p.Rows, v.change(c))
	}
	for _, d := range shown.Shown.Deliveries {
		p.Sends = append(p.Sends, deliveryOf(d))
	}
	return p
}

// place puts each error beside the field that it is about, or else above them all.
func (f *form) place(errs sif.Errors) {
	for _, e := range errs {
		_, path, _ := strings.Cut(strings.NewReplacer("[", ".", "]", "").Replace(e.Path), ".")
		if field := findField(f.Fields, fieldPrefix+path); field != nil {
			field.Problems = append(field.Problems, problem{Message: field.inWords(e)})
		} else {
			f.Problems = append(f.Problems, problem{Message: e.Message, Hint: hintForPeople(e)})
		}
	}
}

// hintForPeople drops a hint that says how to write an intent.
func hintForPeople(e *sif.Error) string {
	if strings.ContainsAny(e.Hint, `{"`) {
		return ""
	}
	return e.Hint
}

func (v *viewRequest) answerOf(r sif.Result) *formAnswer {
	a := &formAnswer{More: r.More}
	values := cmp.Or(r.Values, new(sif.Row))
	if r.Value != nil {
		values = &sif.Row{Names: []string{"value"}, Values: []sif.Value{r.Value}}
	}
	for i, name := range values.Names {
		a.Values = append(a.Values, field{Name: humanize(name), Value: &cell{Text: inZone(sif.Format(values.Values[i]), v.d.Location)}})
	}
	if len(r.Rows) == 0 {
		return a
	}
	text, _ := doc.Marshal(r.Rows) // they are the engine's own
	a.Rows = tableOf(parseJSON(text).Items)
	a.Rows.showTimesIn(v.d.Location)
	e := v.d.Ontology.Entity(r.Entity)
	for i := range a.Rows.Columns {
		a.Rows.Columns[i].Name = humanize(a.Rows.Columns[i].Name)
	}
	for i, row := range r.Rows {
		if e != nil && slices.Contains(v.entities(), e) {
			a.Rows.Rows[i][0].Href = v.rowLink(e, row)
		}
	}
	return a
}
