package web

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/sif"
)

// A browser sends each line break of a field as CRLF.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")

func (v *viewRequest) edit() error {
	m, err := v.d.Graph()
	if err := cmp.Or(err, v.readForm()); err != nil {
		return err
	}
	e, err := v.readEdit(m)
	if err != nil {
		return err
	}
	id := v.PathValue("id")
	p, err := m.Edit(v.Context(), v.who, id, e)
	if err != nil {
		if fault.KindOf(err) == fault.Conflict { // the fields may no longer be those of the same statements
			clear(v.PostForm)
		}
		return v.showInbox(id, nil, err)
	}
	clear(v.PostForm)
	return v.showInbox(id, &flash{Done: "Saved and checked as revision " + strconv.Itoa(p.Revision)}, nil)
}

func (v *viewRequest) readEdit(m *memory.Memory) (e sif.Edit, err error) {
	form := v.PostForm
	errWrongForm := fault.New(fault.Malformed, "Reload the page.", "the form is not that of a proposal")
	e.Revision, err = strconv.Atoi(form.Get("revision"))
	if err != nil || e.Revision < 1 {
		return e, errWrongForm
	}
	e.Rename = map[string]string{}
	if from, into, merges := strings.Cut(form.Get("merge"), " "); merges {
		e.Merge = map[string]string{from: "<" + into + ">"}
	}
	for name := range form {
		kind, field, _ := strings.Cut(name, ".")
		if to := strings.TrimSpace(form.Get(name)); kind == "rename" && m.Vocabulary().Expand(to) != form.Get("subject."+field) {
			e.Rename[form.Get("subject."+field)] = to
		}
		if kind != "statement" {
			continue
		}
		var t sif.Triple
		if err := json.Unmarshal([]byte(form.Get(name)), &t); err != nil {
			return e, errWrongForm
		}
		was := m.Namer(v.Context(), v.who).Nodes([]sif.Triple{t})[0].O
		typed := lineBreaks.Replace(form.Get("object." + field))
		switch {
		case form.Has("delete." + field):
			e.Delete = append(e.Delete, t)
		case !form.Has("object."+field) || typed == lineBreaks.Replace(editable(was)):
		case was.Kind == rdf.Literal:
			was.Value = typed
			e.Replace = append(e.Replace, sif.Replacement{Triple: t, With: was.String()})
		case webAddress(strings.TrimSpace(typed)) != nil:
			e.Replace = append(e.Replace, sif.Replacement{Triple: t, With: rdf.NewIRI(strings.TrimSpace(typed)).String()})
		default:
			e.Replace = append(e.Replace, sif.Replacement{Triple: t, With: typed})
		}
	}
	for from := range e.Merge {
		delete(e.Rename, from)
	}
	return e, nil
}
