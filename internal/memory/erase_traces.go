package memory

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Traces are all statements that were ever asserted, proposed or privately noted. An erasure learns from them what is a resource's.
type Traces struct {
	m     *Memory
	dict  *store.Dict
	graph *store.Graph
	// own holds the resource, the blank nodes that only it leads to, and the notes that are about it alone.
	own map[store.ID]bool
}

// Traces reads them, whoever asks.
func (m *Memory) Traces(ctx context.Context) (*Traces, error) {
	dict := store.NewDict()
	var all []store.Triple
	ids, err := m.log.Unlogged(ctx, m.opts.DB)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		statements, err := m.log.Load(ctx, m.opts.DB, id, dict)
		if err != nil {
			return nil, err
		}
		all = append(append(all, statements.Add...), statements.Remove...)
	}
	err = m.log.Read(ctx, m.opts.DB, 0, dict, func(_ journal.Change, statements store.Change) error {
		all = append(all, statements.Add...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = m.opts.DB.Query(ctx, "SELECT iri, note FROM ontogate_memory_notes WHERE domain = $1", state.Args(m.log.Domain), func(row state.Scanner) error {
		var n privateNote
		var text []byte
		if err := row.Scan(&n.iri, &text); err != nil {
			return err
		}
		err := json.Unmarshal(text, &n.Note)
		for _, t := range n.triples() {
			all = append(all, dict.Encode(t))
		}
		return err
	})
	return &Traces{m: m, dict: dict, graph: store.New(dict, all), own: map[store.ID]bool{}}, err
}

// Resolve returns the resource that a name stands for. It refuses a term of the vocabulary.
func (t *Traces) Resolve(name string) (rdf.Term, error) {
	resource := t.m.resource(name)
	if t.m.vocab.Knows(resource) || t.m.vocab.KnowsClass(resource) {
		return resource, fault.New(fault.Malformed, "Name a resource that statements are about.", "%s is a term of the ontology", nearest.Clip(name))
	}
	return resource, nil
}

// ResourceOf returns the resource that is a row, or stands for it.
func (t *Traces) ResourceOf(e *ontology.Entity, key source.Row) rdf.Term {
	return t.m.vocab.Binding.Rows(t.graph, t.graph).Name(e, key)
}

// RowOf returns the entity and the key of the row that a resource is or was, or nil.
func (t *Traces) RowOf(resource rdf.Term) (_ *ontology.Entity, key []sif.Value) {
	rows := t.m.vocab.Binding.Rows(t.graph, t.graph)
	id := t.dict.Intern(resource)
	for _, root := range t.m.vocab.Binding.Held {
		for _, e := range root.Concrete() {
			if e.Link != nil || !t.graph.Has(t.dict.Encode(rdf.Triple{S: resource, P: rdf.Type, O: rows.Class(e)})) {
				continue
			}
			for _, p := range e.Key {
				key = append(key, rows.Value(e, id, p.Name))
			}
			if len(key) > 0 && !slices.Contains(key, nil) {
				return root, key
			}
			key = nil
		}
		if root.Link == nil && len(root.Key) == 1 { // a row that only a batch has proposed
			if value := rows.ParseKey(root, resource); value != nil {
				return root, []sif.Value{value}
			}
		}
	}
	return nil, nil
}

// SurveyOwn makes a resource the subject's, and tells a survey of its values.
func (t *Traces) SurveyOwn(resource rdf.Term, subject *erasure.Subject, survey *erasure.Survey) {
	id := t.dict.Intern(resource)
	about := t.dict.Intern(vocabulary.About)
	own := []store.ID{id}
	for _, note := range subjects(t.graph.Match(store.Any, about, id)) {
		if t.graph.Count(note, about, store.Any) == 1 && t.graph.Has(t.dict.Encode(rdf.Triple{S: t.dict.Term(note), P: rdf.Type, O: vocabulary.Note})) {
			own = append(own, note)
		}
	}
	for i := 0; i < len(own); i++ {
		if t.own[own[i]] {
			continue
		}
		t.own[own[i]] = true
		term := t.dict.Term(own[i])
		if t.graph.Count(own[i], store.Any, store.Any)+t.graph.Count(store.Any, store.Any, own[i]) > 0 {
			subject.AddResource(fullName(term), t.spellings(term)...)
		} else {
			subject.AddResource(fullName(term), term.Value)
		}
		for _, statement := range t.graph.Match(own[i], store.Any, store.Any) {
			switch kind := t.dict.Kind(statement.O); {
			case kind == rdf.Literal:
				survey.AddOwn(t.value(statement))
			case kind == rdf.Blank && t.graph.Count(store.Any, store.Any, statement.O) == 1:
				own = append(own, statement.O)
			}
		}
	}
}

// spellings returns how requests and answers may write a resource.
func (t *Traces) spellings(resource rdf.Term) []string {
	if resource.Kind != rdf.IRI {
		return nil
	}
	return []string{resource.Value, t.m.abbreviator.Format(resource), strings.TrimPrefix(resource.Value, t.m.vocab.Base)}
}

// folder returns what the IRIs of resources of one kind are taken to start with.
func folder(resource rdf.Term) string {
	return resource.Value[:strings.LastIndexAny(resource.Value, "/#:")+1]
}

func (t *Traces) value(statement store.Triple) erasure.Value {
	s := t.dict.Decode(statement)
	words := t.m.vocab
	v := erasure.Value{Property: t.m.abbreviator.Format(s.P), Among: folder(s.S), Text: s.O.Value, Kind: erasure.Free}
	switch {
	case !isText(s.O):
		v.Kind = erasure.Plain
	case slices.Contains(words.Labels, s.P) || slices.Contains(words.Keys, s.P) || slices.Contains(words.Aliases, s.P):
		v.Kind = erasure.Name
	}
	return v
}

// SurveyOthers tells a survey of the values of all other resources.
func (t *Traces) SurveyOthers(survey *erasure.Survey) {
	for statement := range t.graph.Scan(store.Any, store.Any, store.Any) {
		if !t.own[statement.S] && t.dict.Kind(statement.O) == rdf.Literal && survey.Concerns(t.dict.Term(statement.O).Value) {
			survey.AddOther(t.value(statement))
		}
	}
}

// SpareSiblings keeps the IRIs of the subject's kind whole: that of person:ann-marie, when person:ann is erased.
func (t *Traces) SpareSiblings(resource rdf.Term, subject *erasure.Subject) {
	seen := maps.Clone(t.own)
	for statement := range t.graph.Scan(store.Any, store.Any, store.Any) {
		for _, id := range [...]store.ID{statement.S, statement.O} {
			if seen[id] || t.dict.Kind(id) != rdf.IRI {
				continue
			}
			seen[id] = true
			if other := t.dict.Term(id); strings.HasPrefix(other.Value, folder(resource)) && subject.StandsIn(other.Value) {
				for _, spelling := range t.spellings(other) {
					subject.Spare(spelling)
				}
			}
		}
	}
}

// Words returns the IRIs of the vocabulary, which no erasure may change.
func (m *Memory) Words() []string {
	v := m.vocab
	return slices.Concat([]string{v.Base, vocabulary.NotePrefix}, slices.Collect(maps.Values(v.Prefixes)), slices.Collect(maps.Keys(v.Classes)), slices.Collect(maps.Keys(v.Properties)))
}
