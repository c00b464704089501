package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An inquiry finds out, from what the stores hold, which values a row or a resource has had.
type inquiry struct {
	*Domain
	subject *erasure.Subject
	survey  *erasure.Survey
	report  *Erased
	// root is nil unless the subject is a row. Held lists its texts.
	root *ontology.Entity
	key  []sif.Value
	held []heldValue
	// traces is nil in a domain without a memory.
	traces   *memory.Traces
	resource rdf.Term
}

// A heldValue is a value with the properties that it is made of: one, or those of a label.
type heldValue struct {
	erasure.Value
	properties []*ontology.Property
	parts      []string
}

// subjectOf returns what recognises the values that a request names, and reports on them.
func (d *Domain) subjectOf(ctx context.Context, r EraseRequest, report *Erased) (_ *erasure.Subject, err error) {
	q := &inquiry{Domain: d, subject: erasure.NewSubject(), survey: erasure.NewSurvey(), report: report}
	if strings.TrimSpace(r.Text) != "" {
		return q.subject, q.ofText(ctx, r.Text)
	}
	if d.memory != nil {
		if q.traces, err = d.memory.Traces(ctx); err != nil {
			return nil, err
		}
	}
	if r.Key != "" {
		err = q.nameRow(r.Entity, r.Key)
	} else {
		err = q.nameResource(r.URI)
	}
	if err != nil {
		return nil, err
	}
	return q.subject, q.run(ctx, r.Key != "")
}

func (q *inquiry) ofText(ctx context.Context, text string) error {
	if len(erasure.Fold(text)) < erasure.MinPhrase {
		return fault.New(fault.Malformed, "Give more of it.", "a text to erase needs at least %d letters or digits", erasure.MinPhrase)
	}
	q.subject.AddText(text)
	words := q.words()
	if i := slices.IndexFunc(words, q.subject.StandsIn); i >= 0 {
		return fault.New(fault.Malformed, "Give more of the text, or erase its row.", "the text is part of %s, which the domain's own data is written in", nearest.Clip(words[i]))
	}
	if slices.ContainsFunc(q.Sources, func(s *domain.Source) bool { return s.URL != domain.Graph }) {
		q.notice("Rows that hold the text in their source keep it there.")
	}
	return q.noteCallers(ctx, []string{text})
}

// words returns the names that stored data is written in.
func (q *inquiry) words() []string {
	words := []string{erasure.Marker, string(sif.Call), "asc", "desc"}
	for _, verb := range sif.Verbs() {
		words = append(words, string(verb))
	}
	for _, operator := range sif.Operators() {
		words = append(words, string(operator))
	}
	for _, function := range sif.Functions() {
		words = append(words, string(function))
	}
	for _, e := range q.Ontology.Entities {
		words = slices.Concat(words, []string{e.Name}, nearest.Names(e.Properties), nearest.Names(e.Relations))
		for _, p := range e.Properties {
			if p.Values != nil {
				words = append(words, p.Values.Members...)
			}
		}
	}
	if q.memory != nil {
		words = append(words, q.memory.Words()...)
	}
	return words
}

func (q *inquiry) noteCallers(ctx context.Context, names []string) error {
	users, err := audit.Callers(ctx, q.Workspace.DB, q.ID, names)
	if len(users) > 0 {
		q.notice("A user goes by this name. It stays wherever it says who acted: in the audit log's chain, in proposals and in tokens.")
	}
	return err
}

func (q *inquiry) notice(format string, args ...any) {
	q.report.Notices = append(q.report.Notices, fmt.Sprintf(format, args...))
}

func (q *inquiry) nameRow(entity, key string) (err error) {
	e := q.Ontology.Entity(entity)
	switch {
	case entity == "":
		return errKeyAlone
	case e == nil:
		return errNoEntity(entity, q.Ontology.Entities)
	case len(e.Key) == 0:
		return fault.New(fault.Malformed, "Erase its values as texts.", "%s has no key", e.Name)
	}
	if q.key, err = parseKey(e, []string{key}); err != nil {
		return err
	}
	q.root = e.Root()
	if q.traces != nil {
		q.resource = q.traces.ResourceOf(q.root, q.keyValues())
	}
	return nil
}

func (q *inquiry) keyValues() source.Row {
	values := source.Row{}
	for i, p := range q.root.Key {
		values[p.Name] = q.key[i]
	}
	return values
}

func (q *inquiry) nameResource(name string) (err error) {
	if _, err := q.Graph(); err != nil {
		return err
	}
	q.resource, err = q.traces.Resolve(name)
	q.root, q.key = q.traces.RowOf(q.resource)
	return err
}

// run goes through the stores twice: for the subject's values, and then for those of others that are like them.
// AskSource says that the source must have let go of the row, as the memory need not of a resource.
func (q *inquiry) run(ctx context.Context, askSource bool) error {
	if q.root != nil {
		q.subject.SetRow(q.row(), q.key)
		if err := q.surveyOwnImages(ctx); err != nil {
			return err
		}
	}
	if askSource {
		if err := q.checkSource(ctx); err != nil {
			return err
		}
	}
	if q.traces != nil {
		q.traces.SurveyOwn(q.resource, q.subject, q.survey)
		q.traces.SurveyOthers(q.survey)
	}
	for _, word := range q.words() {
		q.survey.Reserve(word)
	}
	if err := q.surveyOtherRows(ctx); err != nil {
		return err
	}
	var names []string
	for _, v := range q.held {
		if len(v.properties) == 1 && q.survey.Identifies(v.Value) {
			q.subject.AddIdentifier(v.properties[0].Name, v.Text)
		}
		names = append(names, v.Text)
	}
	q.report.Everywhere, q.report.Shared = q.survey.Teach(q.subject)
	if q.traces != nil {
		q.traces.SpareSiblings(q.resource, q.subject)
	}
	return q.noteCallers(ctx, names)
}

func (q *inquiry) row() erasure.Row {
	row := erasure.Row{Relations: map[string]string{}, Params: map[string][]string{}}
	for _, e := range q.root.Tree() {
		row.Family = append(row.Family, strings.ToLower(e.Name))
	}
	for _, p := range q.root.Key {
		row.Key = append(row.Key, strings.ToLower(p.Name))
	}
	for _, e := range q.Ontology.Entities {
		for _, r := range e.Relations {
			row.Relations[strings.ToLower(e.Name+"."+r.Name)] = strings.ToLower(r.To.Name)
		}
	}
	for _, c := range q.Ontology.Commands {
		if paths := q.rowParams(c.Params, ""); paths != nil {
			row.Params[strings.ToLower(c.Name)] = paths
		}
	}
	return row
}

// rowParams returns the paths of the parameters that take a row of the subject's family.
func (q *inquiry) rowParams(params []*ontology.Param, prefix string) (paths []string) {
	for _, p := range params {
		path := prefix + strings.ToLower(p.Name)
		if p.Row != nil && p.Row.Root() == q.root {
			paths = append(paths, path)
		}
		paths = append(paths, q.rowParams(p.Fields, path+".")...)
	}
	return paths
}

// watch visits the values in the stored images of the subject's row, or in those of others.
func (q *inquiry) watch(ctx context.Context, by *erasure.Subject, own bool, visit func(heldValue)) error {
	p := q.newPass(erasure.Erasure{Domain: q.ID, Subject: by})
	p.Preview = true
	p.Watch = func(image erasure.Image) {
		if e := q.Ontology.Entity(image.Entity); e != nil && image.Own == own {
			for _, v := range valuesOf(e, image.Values) {
				visit(v)
			}
		}
	}
	return p.Run(ctx, q.documentStores()...)
}

func (q *inquiry) surveyOwnImages(ctx context.Context) error {
	known := map[erasure.Value]bool{}
	add := func(v heldValue) {
		q.survey.AddOwn(v.Value)
		if v.Kind != erasure.Plain && v.Text != erasure.Marker && !known[v.Value] {
			known[v.Value] = true
			q.held = append(q.held, v)
		}
	}
	for i, p := range q.root.Key {
		if v := valueOf(q.root, p, sif.Format(q.key[i])); v.Kind != erasure.Plain && p.Relation == nil {
			add(v)
		}
	}
	return q.watch(ctx, q.subject, true, add)
}

// checkSource refuses a row that has been neither deleted nor anonymised. What an anonymised row holds now is no secret.
func (q *inquiry) checkSource(ctx context.Context) error {
	row, err := q.engine.StoredRow(ctx, q.root, q.keyValues())
	if err != nil {
		return fault.FromResponse(q.engine.Answer(err))
	}
	if row == nil {
		if q.root.SoftDelete != nil {
			q.notice("A delete of %s only marks the row, so its source may still hold the values.", q.root.Name)
		}
		return nil
	}
	var named, renamed bool
	for _, v := range q.held {
		current := slices.EqualFunc(v.properties, v.parts, func(p *ontology.Property, part string) bool { return sif.Format(row[p.Name]) == part })
		if current {
			q.survey.Share(v.Text)
		}
		named = named || v.Kind == erasure.Name
		renamed = renamed || v.Kind == erasure.Name && !current
	}
	if named && !renamed || q.memory != nil && q.memory.Vocabulary().Binding.Holds(q.root) {
		return fault.New(fault.Conflict, "Delete it first, or overwrite what identifies it: that write is logged too.", "this row of %s is still in its source", q.root.Name)
	}
	q.notice("The row is still in its source, and what it holds now stays there.")
	return nil
}

// surveyOtherRows asks the stores and the source whether other rows have the subject's texts.
func (q *inquiry) surveyOtherRows(ctx context.Context) error {
	if err := q.watch(ctx, q.survey.Probe(q.subject), false, func(v heldValue) { q.survey.AddOther(v.Value) }); err != nil {
		return err
	}
	for _, v := range q.held {
		values, valid := v.parse()
		if !valid || !q.survey.Alone(v.Value) {
			continue
		}
		shared, err := q.engine.OthersHave(ctx, q.keyValues(), v.properties, values)
		if err != nil {
			return fault.FromResponse(q.engine.Answer(err))
		} else if shared {
			q.survey.Share(v.Text)
		}
	}
	return nil
}

// parse returns the value as a source can be asked for it, if it can.
func (v heldValue) parse() (_ source.Row, valid bool) {
	values := source.Row{}
	for i, p := range v.properties {
		value, err := p.Parse(v.parts[i])
		if err != nil || p.Type == ontology.JSON {
			return nil, false
		}
		values[p.Name] = value
	}
	return values, true
}

// valuesOf returns a row's own values in an image. It leaves out those that are of other rows, or worked out from them.
func valuesOf(e *ontology.Entity, image *doc.Node) (values []heldValue) {
	for _, m := range image.Items {
		p := propertyOf(e, m.Key)
		if p == nil || p.Relation != nil || p.Rollup != nil || p.Name == ontology.TypeName {
			continue
		}
		for _, text := range scalars(m, p.Type == ontology.JSON) {
			if v := valueOf(e, p, text); v.Kind != erasure.Plain || !slices.Contains(e.Key, p) {
				values = append(values, v)
			}
		}
	}
	label := heldValue{Value: erasure.Value{Property: e.Root().Name + "'s label", Among: e.Root().Name, Kind: erasure.Name}, properties: e.Label}
	for _, p := range e.Label {
		if m := image.Member(p.Name); m != nil && m.Kind == doc.String && p.Type.Textual() && p.Relation == nil {
			label.parts = append(label.parts, m.Text)
		}
	}
	if len(label.parts) > 1 && len(label.parts) == len(e.Label) {
		label.Text = strings.Join(label.parts, " ")
		values = append(values, label)
	}
	return values
}

// propertyOf also knows those of subtypes, which a row of a result may have.
func propertyOf(e *ontology.Entity, name string) *ontology.Property {
	for _, member := range e.Tree() {
		for _, p := range member.Properties {
			if strings.EqualFold(p.Name, name) || p.RenamedFrom == name {
				return p
			}
		}
	}
	return nil
}

func scalars(n *doc.Node, nested bool) (texts []string) {
	if n.Kind == doc.String || n.Kind == doc.Number {
		return []string{n.Text}
	}
	for i := 0; nested && i < len(n.Items); i++ {
		texts = append(texts, scalars(n.Items[i], true)...)
	}
	return texts
}

func valueOf(e *ontology.Entity, p *ontology.Property, text string) heldValue {
	family := e.Root().Name
	v := heldValue{erasure.Value{Property: family + "." + p.Name, Among: family, Text: text, Kind: erasure.Free}, []*ontology.Property{p}, []string{text}}
	isOnly := func(set []*ontology.Property) bool { return slices.Equal(set, v.properties) }
	switch {
	case !p.Type.Textual() && p.Type != ontology.JSON, p.Values != nil, p.Generate != "":
		v.Kind = erasure.Plain
	case isOnly(e.Key) || isOnly(e.Label) || slices.ContainsFunc(e.Root().Unique, isOnly):
		v.Kind = erasure.Name
	}
	return v
}
